//! The task stream, in a bounded number of bars however many tasks there were.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hashbrown::HashMap;
use serde::Serialize;
use shoal_runtime::events::TaskEvent;

/// After such a pause, the live stream starts afresh.
const PAUSE: Duration = Duration::from_secs(10);

/// Its lane, its name, when it starts and ends in microseconds, how many tasks it stands for, and whether they failed.
#[derive(Serialize)]
struct Bar(usize, usize, u64, u64, u32, bool);

#[derive(Default, Serialize)]
pub struct Stream {
    /// What the bars' times count from.
    start: f64,
    /// Each a worker and a thread.
    lanes: Vec<(u32, u32)>,
    names: Vec<Arc<str>>,
    bars: Vec<Bar>,
}

/// When the latest spell of work began.
pub fn latest_spell(tasks: &VecDeque<TaskEvent>) -> Option<SystemTime> {
    let mut start = tasks.back()?.span.start;
    for task in tasks.iter().rev() {
        if task.span.end() + PAUSE < start {
            break;
        }
        start = start.min(task.span.start);
    }
    Some(start)
}

impl Stream {
    /// Of the tasks that started since then, in about `most_bars` or fewer, besides those of failed tasks.
    pub fn of(tasks: &VecDeque<TaskEvent>, since: SystemTime, most_bars: usize) -> Self {
        let shown = || tasks.iter().filter(|task| task.span.start >= since);
        let (mut count, mut start, mut end) = (0, None::<SystemTime>, since);
        let (mut stream, mut lanes, mut names) = (Self::default(), HashMap::new(), HashMap::new());
        for TaskEvent { span, .. } in shown() {
            (count, start, end) = (
                count + 1,
                Some(start.map_or(span.start, |start| start.min(span.start))),
                end.max(span.end()),
            );
            lanes.entry((span.worker, span.thread)).or_insert_with_key(|&lane| {
                stream.lanes.push(lane);
                (stream.lanes.len() - 1, [None::<usize>; 2])
            });
        }
        let Some(start) = start else { return stream };
        stream.start = crate::snapshot::seconds(start);
        let micros = |time: SystemTime| time.duration_since(start).unwrap_or_default().as_micros() as u64;
        let grain =
            if count <= most_bars { 0 } else { 1 + micros(end) * lanes.len() as u64 / most_bars as u64 };
        for TaskEvent { name, span, failed, .. } in shown() {
            let Some((lane, latest)) = lanes.get_mut(&(span.worker, span.thread)) else { continue };
            let (from, to, latest) =
                (micros(span.start), micros(span.end()), &mut latest[usize::from(*failed)]);
            match latest.map(|bar| &mut stream.bars[bar]).filter(|bar| (bar.2..bar.2 + grain).contains(&to)) {
                Some(bar) => (bar.3, bar.4) = (bar.3.max(to), bar.4 + 1),
                None => {
                    let name = *names.entry(name).or_insert_with(|| {
                        stream.names.push(name.clone());
                        stream.names.len() - 1
                    });
                    *latest = Some(stream.bars.len());
                    stream.bars.push(Bar(*lane, name, from, to, 1, *failed));
                }
            }
        }
        stream
    }
}

#[cfg(test)]
mod tests {
    use shoal_runtime::events::Span;

    use super::*;

    fn task(number: u32) -> TaskEvent {
        let start = SystemTime::UNIX_EPOCH + Duration::from_micros(10) * number;
        let span = Span { worker: 0, thread: number % 4, start, duration: Duration::from_micros(30) };
        TaskEvent { name: "step".into(), run: 1, span, failed: number == 777 }
    }

    #[test]
    fn many_tasks_make_few_bars_that_count_them_all() {
        let stream = Stream::of(&(0..100_000).map(task).collect(), SystemTime::UNIX_EPOCH, 1000);
        assert!(stream.bars.len() < 1100);
        assert_eq!(stream.bars.iter().map(|bar| bar.4).sum::<u32>(), 100_000);
        assert_eq!(stream.bars.iter().filter(|bar| bar.5).map(|bar| bar.4).sum::<u32>(), 1);
    }

    #[test]
    fn the_latest_spell_starts_after_the_last_pause() {
        let tasks = VecDeque::from([1, 2, 5_000_000, 5_000_001].map(task));
        assert_eq!(latest_spell(&tasks), Some(tasks[2].span.start));
    }
}
