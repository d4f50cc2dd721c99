//! Spreads work over threads, for the steps before a plan exists and after its graph has run.

use std::num::NonZeroUsize;

use parking_lot::Mutex;

use crate::Result;

/// Applies `work` to every item, in order. If it is `worthwhile`, the other cores help.
pub fn map_in_parallel<T: Send, R: Send>(
    items: Vec<T>,
    worthwhile: bool,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    map_on_threads(items, if worthwhile { cores() } else { 1 }, work)
}

/// Applies `work` to every item, in order, on up to this many threads. An error leaves the rest undone.
pub fn map_on_threads<T: Send, R: Send>(
    items: Vec<T>,
    threads: usize,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let threads = threads.min(items.len());
    if threads <= 1 {
        return items.into_iter().map(work).collect();
    }
    let (queue, results) = (Mutex::new(items.into_iter().enumerate()), Mutex::new(Vec::new()));
    let take_turns = || {
        while let Some((position, item)) = std::iter::from_fn(|| queue.lock().next()).next() {
            let result = work(item);
            if result.is_err() {
                queue.lock().by_ref().for_each(drop);
            }
            results.lock().push((position, result));
        }
    };
    std::thread::scope(|scope| {
        (1..threads).for_each(|_| drop(scope.spawn(take_turns)));
        take_turns();
    });
    let mut results = results.into_inner();
    results.sort_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}
