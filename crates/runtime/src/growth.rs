//! Decides how many threads a run of waiting tasks gets. It only sees the readings that it is given.

use std::time::Duration;

const MOST_THREADS: usize = 64;
/// A wider pool must finish this many times as many tasks in a second to be kept.
const WORTHWHILE: f64 = 1.2;
/// How long to wait for tasks to end before growing without knowing the throughput.
const PATIENCE: Duration = Duration::from_millis(300);
/// One look at the load can mislead, so there must have been room for this long.
const CALM: Duration = Duration::from_millis(90);
/// How long a width that did not help stays ruled out at most, since the tasks may change. The first
/// rests are shorter, since a few tasks of uneven length can mislead.
const LONGEST_REST: Duration = Duration::from_secs(10);

/// Which width a task started under.
#[derive(Clone, Copy, Default)]
pub struct Level(usize);

/// The load since the last reading.
#[allow(missing_docs, reason = "the rest need no words")]
pub struct Reading {
    pub elapsed: Duration,
    /// Tasks are ready, and every thread is taken.
    pub is_backlogged: bool,
    pub idle_cores: f64,
    /// Threads are queueing for the interpreter lock, which more threads would only lengthen.
    pub lock_is_contended: bool,
    /// The share of the memory budget in use.
    pub memory_used: f64,
}

#[derive(Clone, Copy, Default)]
struct Timings {
    tasks: usize,
    total: Duration,
}

/// Doubles the width while that raises the throughput, and halves it when the machine fills up.
pub struct Growth {
    base: usize,
    /// One entry for each doubling so far, and one for the base width.
    levels: Vec<Timings>,
    unchanged_for: Duration,
    room_for: Duration,
    resting_for: Duration,
    next_rest: Duration,
}

impl Growth {
    /// Starts at this width, and never goes below it.
    pub fn new(base: usize) -> Self {
        Self {
            base,
            levels: vec![Timings::default()],
            unchanged_for: Duration::ZERO,
            room_for: Duration::ZERO,
            resting_for: Duration::ZERO,
            next_rest: PATIENCE / 2,
        }
    }

    /// The level that a task starts under now.
    pub fn level(&self) -> Level {
        Level(self.levels.len() - 1)
    }

    /// Counts a task towards its level's throughput.
    pub fn task_ended(&mut self, started_under: Level, duration: Duration) {
        if let Some(timings) = self.levels.get_mut(started_under.0) {
            timings.tasks += 1;
            timings.total += duration;
        }
    }

    /// Takes a reading, and returns the width to use from now on.
    pub fn adjust(&mut self, reading: &Reading) -> usize {
        self.unchanged_for += reading.elapsed;
        self.resting_for = self.resting_for.saturating_sub(reading.elapsed);
        let top = self.level().0;
        let is_crowded = reading.idle_cores < 0.1 || reading.memory_used > 0.7;
        let has_room = reading.idle_cores > 0.5 && !reading.lock_is_contended && reading.memory_used < 0.5;
        self.room_for = if has_room { self.room_for + reading.elapsed } else { Duration::ZERO };
        let is_patient = self.unchanged_for < PATIENCE;
        if let Some(useless) = (1..=top).find(|&level| self.is_no_faster(level)) {
            (self.resting_for, self.next_rest) = (self.next_rest, LONGEST_REST.min(8 * self.next_rest));
            self.move_to(useless - 1);
        } else if is_crowded && top > 0 && !is_patient {
            self.move_to(top - 1);
        } else if self.room_for >= CALM
            && reading.is_backlogged
            && self.resting_for.is_zero()
            && self.width(top) < MOST_THREADS
            && (self.throughput(top).is_some() || !is_patient)
        {
            self.move_to(top + 1);
        }
        self.width(self.level().0)
    }

    fn move_to(&mut self, level: usize) {
        self.levels.resize(level + 1, Timings::default());
        self.unchanged_for = Duration::ZERO;
    }

    fn width(&self, level: usize) -> usize {
        (self.base << level).min(MOST_THREADS.max(self.base))
    }

    /// By Little's law, which needs no window of time: tasks at once over the time of each.
    fn throughput(&self, level: usize) -> Option<f64> {
        let Timings { tasks, total } = self.levels[level];
        let new_threads = self.width(level) - level.checked_sub(1).map_or(0, |below| self.width(below));
        (tasks >= new_threads).then(|| (self.width(level) * tasks) as f64 / total.as_secs_f64())
    }

    fn is_no_faster(&self, level: usize) -> bool {
        let compared = self.throughput(level).zip(self.throughput(level - 1));
        let expected = WORTHWHILE.min(self.width(level) as f64 / self.width(level - 1) as f64 * 0.9);
        compared.is_some_and(|(wider, narrower)| wider < narrower * expected)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const IDLE: Reading = Reading {
        elapsed: Duration::from_millis(100),
        is_backlogged: true,
        idle_cores: 2.0,
        lock_is_contended: false,
        memory_used: 0.1,
    };

    /// The width after five seconds of tasks whose milliseconds depend on the width.
    fn settled_width(growth: &mut Growth, reading: &Reading, millis: impl Fn(usize) -> usize) -> usize {
        (0..50).fold(growth.width(growth.level().0), |width, _| {
            (0..width)
                .for_each(|_| growth.task_ended(growth.level(), Duration::from_millis(millis(width) as u64)));
            growth.adjust(reading)
        })
    }

    #[test]
    fn waiting_tasks_get_the_most_threads() {
        for base in [1, 2, 6, 60] {
            assert_eq!(settled_width(&mut Growth::new(base), &IDLE, |_| 100), MOST_THREADS);
        }
    }

    #[test]
    fn growth_stops_at_the_width_of_a_shared_resource() {
        assert_eq!(settled_width(&mut Growth::new(2), &IDLE, |width| 10 * width.max(8)), 8);
    }

    #[test]
    fn a_lucky_start_does_not_stop_growth_for_long() {
        let mut growth = Growth::new(2);
        (0..2).for_each(|_| growth.task_ended(growth.level(), Duration::from_millis(5)));
        assert_eq!(growth.adjust(&IDLE), 4);
        assert_eq!(settled_width(&mut growth, &IDLE, |_| 100), MOST_THREADS);
    }

    #[test]
    fn tasks_that_have_not_ended_get_threads_slowly() {
        let mut growth = Growth::new(2);
        assert_eq!([(); 7].map(|()| growth.adjust(&IDLE)), [2, 2, 4, 4, 4, 8, 8]);
    }

    #[test]
    fn busy_cores_a_contended_lock_or_scarce_memory_prevent_growth() {
        let readings = [
            Reading { idle_cores: 0.2, ..IDLE },
            Reading { lock_is_contended: true, ..IDLE },
            Reading { memory_used: 0.6, ..IDLE },
            Reading { is_backlogged: false, ..IDLE },
        ];
        for reading in readings {
            assert_eq!(settled_width(&mut Growth::new(2), &reading, |_| 100), 2);
        }
    }

    #[test]
    fn the_pool_shrinks_when_memory_fills() {
        let mut growth = Growth::new(2);
        settled_width(&mut growth, &IDLE, |_| 100);
        assert_eq!(settled_width(&mut growth, &Reading { memory_used: 0.9, ..IDLE }, |_| 100), 2);
    }
}
