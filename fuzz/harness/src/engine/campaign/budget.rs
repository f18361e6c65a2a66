//! How much a run may do, and how a timed one shares its time out.

use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug)]
pub enum Budget {
    Time(Duration),
    /// Over all lanes and all shards.
    Cases(u64),
}

/// One worker's account of its time. A run with no time limit must repeat exactly, so it is refused nothing.
#[derive(Clone)]
pub(super) struct Allowance {
    start: Instant,
    limit: Option<Duration>,
    /// The time spent reducing failures that were probably nothing new.
    pub on_familiar: Duration,
    /// The time spent with rules on that are known to crash or hang.
    pub on_risky: Duration,
    /// How many findings in a row were no news.
    pub fruitless: u32,
}

impl Allowance {
    pub fn start(budget: Budget) -> Self {
        let limit = if let Budget::Time(time) = budget { Some(time) } else { None };
        let (on_familiar, on_risky) = (Duration::ZERO, Duration::ZERO);
        Self { start: Instant::now(), limit, on_familiar, on_risky, fruitless: 0 }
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
        let grace = (limit / 10).clamp(Duration::from_secs(1), Duration::from_secs(10));
        self.start.checked_add(limit.saturating_add(grace))
    }

    /// Familiar failures get a third of the time, falling to a tenth while they bring nothing new.
    pub fn allows_familiar(&self) -> bool {
        !self.is_up() && self.is_within_one_in(3 + self.fruitless.min(7), self.on_familiar)
    }

    /// A rule that often crashes or hangs would eat the run, so such rules get an eighth of it.
    pub fn allows_risky(&self) -> bool {
        self.is_within_one_in(8, self.on_risky)
    }

    fn is_within_one_in(&self, parts: u32, spent: Duration) -> bool {
        !self.is_timed() || parts * spent < self.elapsed()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A run that has spent `spent` of its first 60 seconds on familiar failures, and as much on risky rules.
    fn after_a_minute(budget: Budget, spent: u64, fruitless: u32) -> Allowance {
        let (start, spent) = (Instant::now() - Duration::from_secs(60), Duration::from_secs(spent));
        Allowance {
            start,
            on_familiar: spent,
            on_risky: spent,
            fruitless,
            ..Allowance::start(budget)
        }
    }

    #[test]
    fn a_run_overstays_by_a_second_or_a_tenth_and_never_by_more_than_ten() {
        for (limit, end) in [(2, 3), (60, 66), (3600, 3610)] {
            let run = Allowance::start(Budget::Time(Duration::from_secs(limit)));
            assert_eq!(run.deadline(), Some(run.start + Duration::from_secs(end)));
        }
        assert_eq!(Allowance::start(Budget::Cases(1)).deadline(), None);
    }

    #[test]
    fn only_a_timed_run_rations_its_time() {
        let [hour, minute] = [3600, 60].map(|limit| Budget::Time(Duration::from_secs(limit)));
        for (budget, spent, fruitless, familiar_and_risky) in [
            (hour, 7, 0, (true, true)),
            (hour, 19, 0, (true, false)),
            (hour, 21, 0, (false, false)),
            (hour, 19, 1, (false, false)),
            (hour, 5, 99, (true, true)),
            (hour, 7, 99, (false, true)),
            (minute, 0, 0, (false, true)),
            (Budget::Cases(1), 60, 99, (true, true)),
        ] {
            let run = after_a_minute(budget, spent, fruitless);
            assert_eq!((run.allows_familiar(), run.allows_risky()), familiar_and_risky, "{spent}");
        }
    }
}
