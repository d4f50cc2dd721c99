//! What the user could change, where the engine cannot.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::Serialize;
use shoal_runtime::events::{Computation, Log, StepTotals};

use crate::words::{count, duration, size};

const REPEATED_SCANS: usize = 3;
const REPEATED_CSV_SCANS: usize = 5;
/// A partition is out of line when it is this many times the mean of the others.
const SKEW: u64 = 5;

/// One thing to change.
#[derive(Debug, Serialize)]
pub struct Advice {
    /// One of "repeated-scan", "csv", "large-partitions", "skew", "gil" and "delegated".
    pub kind: &'static str,
    /// What was measured, and what to do.
    pub text: String,
    /// The user's lines that asked for the work.
    pub lines: Vec<Arc<str>>,
    /// The time at stake, summed over threads.
    pub seconds: f64,
}

impl Advice {
    /// Less than this is not worth anyone's attention.
    pub const LEAST_COST: Duration = Duration::from_millis(500);

    fn new(kind: &'static str, text: String, cost: Duration, computations: &[&Computation]) -> Self {
        let mut lines =
            Vec::from_iter(computations.iter().filter_map(|computation| computation.origin.clone()));
        lines.sort();
        lines.dedup();
        Self { kind, text, lines, seconds: cost.as_secs_f64() }
    }
}

/// The advice on the computations since then that is worth at least `least_cost`, the most costly first.
pub fn advise(log: &Log, since: SystemTime, least_cost: Duration) -> Vec<Advice> {
    let computations =
        Vec::from_iter(log.computations.iter().filter(|computation| computation.start >= since));
    let mut all = repeated_scans(&computations);
    for computation in computations {
        let on_steps =
            computation.steps.iter().flat_map(|step| [large_partitions(step), skew(step), delegated(step)]);
        let found = on_steps.chain([interpreter_lock(computation)]).flatten();
        all.extend(found.map(|(kind, text, cost)| Advice::new(kind, text, cost, &[computation])));
    }
    all.retain(|advice| advice.seconds >= least_cost.as_secs_f64());
    all.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    // A line in a loop would say the same each time round.
    let mut said = hashbrown::HashSet::new();
    all.retain(|advice| said.insert((advice.kind, advice.lines.clone())));
    all
}

fn repeated_scans(computations: &[&Computation]) -> Vec<Advice> {
    let mut scans = BTreeMap::<_, (&StepTotals, Vec<&Computation>, Vec<Duration>)>::new();
    for &computation in computations {
        for (files, step) in computation.steps.iter().filter_map(|step| Some((step.label.files?, step))) {
            let (_, readers, times) = scans.entry(files).or_insert((step, Vec::new(), Vec::new()));
            if !readers.last().is_some_and(|last| std::ptr::eq(*last, computation)) {
                readers.push(computation);
            }
            times.push(step.time.saturating_sub(step.readings.delegated.iter().map(|own| own.1).sum()));
        }
    }
    let mut all = Vec::new();
    for (step, readers, times) in scans.into_values() {
        let (scan, total) =
            (step.label.detail.as_ref().unwrap_or(&step.label.name), times.iter().sum::<Duration>());
        if readers.len() >= REPEATED_SCANS {
            let repeats = total - times.iter().copied().max().unwrap_or_default();
            let text = format!(
                "{} each ran “{scan}”, and the repeats took {}. Pass the results to one shoal.compute(a, b, …), or persist() the columns that they need.",
                count(readers.len() as u64, "computation"),
                duration(repeats),
            );
            all.push(Advice::new("repeated-scan", text, repeats, &readers));
        }
        if times.len() >= REPEATED_CSV_SCANS && &*step.label.name == "read_csv" {
            let text = format!(
                "“{scan}” parsed the same text {} times, in {}. Write it once with to_parquet, since read_parquet reads only the columns and row groups that a query needs.",
                times.len(),
                duration(total),
            );
            all.push(Advice::new("csv", text, total, &readers));
        }
    }
    all
}

type Finding = Option<(&'static str, String, Duration)>;

fn large_partitions(step: &StepTotals) -> Finding {
    (!step.oversized.is_zero()).then(|| {
        let text = format!(
            "{} was handed partitions of up to {}, too large for the memory budget, and spent {} on them. Use repartition(partition_size=…), a smaller blocksize or smaller chunks.",
            step.label.name,
            size(step.partition_bytes.1),
            duration(step.oversized),
        );
        ("large-partitions", text, step.oversized)
    })
}

fn skew(step: &StepTotals) -> Finding {
    let (all, largest) = step.partition_bytes;
    let others = (all - largest).checked_div(step.ended.saturating_sub(1)).filter(|_| step.pending == 0)?;
    (largest > SKEW * others).then(|| {
        let text = format!(
            "One partition of {} had {}, and the others {} on average; its slowest task took {} of {}. Even them out with repartition(partition_size=…), or use keys that are less skewed.",
            step.label.name,
            size(largest),
            size(others),
            duration(step.longest),
            duration(step.time),
        );
        ("skew", text, step.longest - step.time.div_f64(step.ended as f64).min(step.longest))
    })
}

fn delegated(step: &StepTotals) -> Finding {
    let (function, time) = step.readings.delegated.iter().max_by_key(|delegated| delegated.1)?;
    (*time > step.time / 4).then(|| {
        let text = format!(
            "{function} has no native kernel for these arguments or dtypes, so pandas ran it, in {} of the {} that {} took. explain() marks such steps with [pandas]; look for a native method, or convert object columns.",
            duration(*time),
            duration(step.time),
            step.label.name,
        );
        ("delegated", text, *time)
    })
}

fn interpreter_lock(computation: &Computation) -> Finding {
    let step = computation.steps.iter().filter(|step| step.runs_in_host).max_by_key(|step| step.time)?;
    (computation.contended > computation.end.duration_since(computation.start).ok()? / 3).then(|| {
        let text = format!(
            "For {}, the tasks of {} took turns under Python's GIL while a core idled. Use scheduler=\"processes\", or a Client with one thread for each worker process.",
            duration(computation.contended),
            step.label.name,
        );
        ("gil", text, computation.contended)
    })
}

#[cfg(test)]
mod tests {
    use shoal_runtime::events::{self, Event, Measures, Span, TaskEvent};

    use super::*;

    /// Whether the lock is contended depends on the machine's load, so only a made-up log can show this for sure.
    fn kinds_after(contended: Duration) -> Vec<&'static str> {
        let mut log = Log::default();
        log.add(Event::Opened { run: 1, origin: Some("job.py:3".into()) });
        let span = Span { worker: 0, thread: 1, start: events::now(), duration: Duration::from_secs(9) };
        let task = TaskEvent { name: "spin".into(), run: 1, span, failed: false };
        log.add(Event::Ended(task, Measures { runs_in_host: true, ..Measures::default() }));
        log.add(Event::Contended { run: 1, time: contended });
        let advice = advise(&log, SystemTime::UNIX_EPOCH, Advice::LEAST_COST);
        assert!(
            advice.iter().all(|advice| advice.text.contains("spin") && advice.lines == ["job.py:3".into()])
        );
        advice.iter().map(|advice| advice.kind).collect()
    }

    #[test]
    fn a_run_that_mostly_waited_for_the_lock_gets_advice() {
        assert_eq!(kinds_after(Duration::from_secs(8)), ["gil"]);
    }

    #[test]
    fn one_that_waited_a_little_gets_none() {
        assert!(kinds_after(Duration::from_secs(1)).is_empty());
    }
}
