//! Spreads work over the cores, for the steps before a plan exists and after its graph has run.

use std::num::NonZeroUsize;

use parking_lot::Mutex;
use shoal_core::Result;

/// Applies `work` to every item, in order. If it is `worthwhile`, other threads help.
pub fn map_in_parallel<T: Send, R: Send>(
    items: Vec<T>,
    worthwhile: bool,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if !worthwhile {
        return items.into_iter().map(work).collect();
    }
    let threads = std::thread::available_parallelism().map_or(1, NonZeroUsize::get).min(items.len());
    let (queue, results) = (Mutex::new(items.into_iter().enumerate()), Mutex::new(Vec::new()));
    let take_turns = || {
        while let Some((position, item)) = std::iter::from_fn(|| queue.lock().next()).next() {
            let result = work(item);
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
