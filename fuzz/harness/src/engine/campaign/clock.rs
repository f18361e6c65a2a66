//! When a run began, and when it is to end.

use std::time::{Duration, Instant};

use super::Budget;

pub(super) struct Clock {
    start: Instant,
    /// A run without one must repeat exactly.
    limit: Option<Duration>,
}

impl Clock {
    pub fn start(budget: Budget) -> Self {
        let limit = if let Budget::Time(time) = budget { Some(time) } else { None };
        Self { start: Instant::now(), limit }
    }

    pub fn is_timed(&self) -> bool {
        self.limit.is_some()
    }

    pub fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    /// Whether it is too late to start more work.
    pub fn is_up(&self) -> bool {
        self.limit.is_some_and(|limit| self.elapsed() >= limit)
    }

    /// When the work in hand is dropped, finished or not.
    pub fn deadline(&self) -> Option<Instant> {
        let limit = self.limit?;
        self.start.checked_add(limit.saturating_add(grace(limit)))
    }
}

fn grace(limit: Duration) -> Duration {
    (limit / 10).clamp(Duration::from_secs(1), Duration::from_secs(10))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_overstays_by_a_second_or_a_tenth_and_never_by_more_than_ten() {
        for (limit, end) in [(2, 3), (60, 66), (3600, 3610)] {
            let clock = Clock::start(Budget::Time(Duration::from_secs(limit)));
            assert_eq!(clock.deadline(), Some(clock.start + Duration::from_secs(end)));
        }
        assert_eq!(Clock::start(Budget::Cases(1)).deadline(), None);
    }
}
