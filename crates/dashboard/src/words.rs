//! Figures as people read them.

use std::time::Duration;

use shoal_runtime::events::StepTotals;

/// Such as "12 ms" or "3.4 s".
pub fn duration(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ 1.0.. => format!("{seconds:.1} s"),
        seconds @ 0.01.. => format!("{:.0} ms", 1e3 * seconds),
        seconds => format!("{:.2} ms", 1e3 * seconds),
    }
}

/// Such as "1.5 MiB".
pub fn size(bytes: u64) -> String {
    match (bytes.max(1).ilog2() / 10).min(4) as usize {
        0 => format!("{bytes} B"),
        power => format!("{:.1} {}iB", bytes as f64 / (1u64 << (10 * power)) as f64, &" KMGT"[power..=power]),
    }
}

/// Such as "1 task" or "2 tasks".
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// What was measured of a step.
pub fn figures(step: &StepTotals) -> String {
    let work = format!("{} in {}", duration(step.time), count(step.ended, "task"));
    format!("{}, {}, {work}", count(step.gave.rows, "row"), size(step.gave.bytes))
}
