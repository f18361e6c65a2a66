//! Lays a function's text before and after a pass side by side.

use serde::Serialize;
use similar::{Algorithm, DiffTag, capture_diff_slices};

#[derive(Serialize)]
pub(super) struct Row {
    before: String,
    after: String,
    is_changed: bool,
}

/// With no text after the pass, as when it crashed, nothing is marked.
pub(super) fn side_by_side(before: &str, after: &str) -> Vec<Row> {
    let (old, new): (Vec<_>, Vec<_>) = (before.lines().collect(), after.lines().collect());
    let mut rows = Vec::new();
    for (tag, left, right) in
        capture_diff_slices(Algorithm::Patience, &old, &new).iter().map(|op| op.as_tag_tuple())
    {
        let (left, right) = (&old[left], &new[right]);
        let line =
            |side: &[&str], index: usize| side.get(index).copied().unwrap_or_default().to_owned();
        let is_changed = tag != DiffTag::Equal && !new.is_empty();
        rows.extend((0..left.len().max(right.len())).map(|index| Row {
            before: line(left, index),
            after: line(right, index),
            is_changed,
        }));
    }
    rows
}
