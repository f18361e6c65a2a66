//! A chart of the number of findings over time.

use std::time::Duration;

use mirdiff_harness::Collection;
use serde::Serialize;

const WIDTH: f64 = 520.0;
const HEIGHT: f64 = 120.0;

#[derive(Serialize)]
pub(super) struct Timeline {
    /// SVG path data for a line that steps up at each finding.
    steps: String,
    /// Where each step is, and its signature.
    marks: Vec<(f64, f64, String)>,
    /// From the start of the first run to the end of the last.
    span: String,
}

pub(super) fn draw(collection: &Collection) -> Option<Timeline> {
    let runs =
        || collection.runs.iter().filter_map(|run| Some((run.record.started?, run.record.seconds)));
    let start = runs().map(|(started, _)| started).reduce(f64::min)?;
    let span = runs().map(|(started, seconds)| started + seconds - start).fold(0.001, f64::max);
    let mut times: Vec<_> = collection.first_seen().into_iter().collect();
    times.sort_by(|a, b| a.1.total_cmp(&b.1));
    let place = |(index, &(signature, time)): (usize, &(&str, f64))| {
        let (x, y) = (
            (time - start) / span * WIDTH,
            (1.0 - (index + 1) as f64 / times.len() as f64) * HEIGHT,
        );
        (x.round(), y.round(), signature.to_owned())
    };
    let marks: Vec<_> = times.iter().enumerate().map(place).collect();
    let steps: String = marks.iter().map(|(x, y, _)| format!("H{x}V{y}")).collect();
    let seconds = Duration::try_from_secs_f64(span).unwrap_or_default().as_secs_f64();
    let span = match seconds {
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    };
    (!marks.is_empty()).then(|| Timeline {
        steps: format!("M0 {HEIGHT}{steps}H{WIDTH}"),
        marks,
        span,
    })
}
