//! Bags of Rust values.

use std::collections::HashMap;
use std::hash::Hash;
use std::path::PathBuf;
use std::sync::Arc;

use shoal_bag::{Span, Text};
use shoal_core::Result;
use shoal_storage::Compression;

use crate::Task;

const PIECE_BYTES: u64 = 16 << 20;
/// A partition looks whether its run has been stopped after this many items.
const CHECKPOINT_EVERY: usize = 1 << 12;

/// Hands each of its items to a function.
type Partition<T> = Arc<dyn Fn(&mut dyn FnMut(T) -> Result<()>) -> Result<()> + Send + Sync>;

/// Items in partitions. A chain of steps is one loop for each partition, which runs again for each result.
pub struct Bag<T>(Vec<Partition<T>>);

impl Bag<String> {
    /// The lines of the UTF-8 files that paths and glob patterns name, without their ends. A compressed file is
    /// known by its name's ending.
    pub fn read_text(patterns: &[PathBuf]) -> Result<Self> {
        let text =
            Arc::new(Text { encoding: None, delimiter: None, is_searchable: true, includes_path: false });
        let whole = |file: shoal_storage::FileRef| Span {
            compression: Compression::of(&file.path),
            bytes: 0..file.size,
            file,
        };
        let partition = |span: Span| -> Partition<String> {
            let text = text.clone();
            Arc::new(move |emit| text.lines(&span, &mut |line| emit(line.trim_end_matches('\n').into())))
        };
        let spans =
            shoal_storage::expand(patterns)?.into_iter().flat_map(|file| text.cut(&whole(file), PIECE_BYTES));
        Ok(Self(spans.map(partition).collect()))
    }
}

impl<T: 'static> Bag<T> {
    /// These items, in at most so many partitions.
    pub fn from_vec(items: Vec<T>, partitions: usize) -> Self
    where
        T: Clone + Send + Sync,
    {
        let (size, items) = (items.len().div_ceil(partitions.max(1)).max(1), Arc::new(items));
        let partition = |start: usize| -> Partition<T> {
            let items = items.clone();
            Arc::new(move |emit| items[start..].iter().take(size).cloned().try_for_each(emit))
        };
        Self((0..items.len()).step_by(size).map(partition).collect())
    }

    fn step<U>(
        &self,
        step: impl Fn(T, &mut dyn FnMut(U) -> Result<()>) -> Result<()> + Send + Sync + 'static,
    ) -> Bag<U> {
        let step = Arc::new(step);
        let partition = |before: &Partition<T>| -> Partition<U> {
            let (before, step) = (before.clone(), step.clone());
            Arc::new(move |emit| before(&mut |item| step(item, emit)))
        };
        Bag(self.0.iter().map(partition).collect())
    }

    /// What `function` makes of each item.
    pub fn map<U: 'static>(&self, function: impl Fn(T) -> U + Send + Sync + 'static) -> Bag<U> {
        self.step(move |item, emit| emit(function(item)))
    }

    /// The same, for a function whose error ends the computation.
    pub fn try_map<U: 'static>(&self, function: impl Fn(T) -> Result<U> + Send + Sync + 'static) -> Bag<U> {
        self.step(move |item, emit| emit(function(item)?))
    }

    /// The items that pass a test.
    pub fn filter(&self, keeps: impl Fn(&T) -> bool + Send + Sync + 'static) -> Self {
        self.step(move |item, emit| if keeps(&item) { emit(item) } else { Ok(()) })
    }

    /// All the items that `function` makes of each.
    pub fn flat_map<I: IntoIterator<Item: 'static>>(
        &self,
        function: impl Fn(T) -> I + Send + Sync + 'static,
    ) -> Bag<I::Item> {
        self.step(move |item, emit| function(item).into_iter().try_for_each(emit))
    }

    /// Adds each partition's items to a default state, and then merges those states in order.
    pub fn fold<S: Default + Send + Sync + 'static>(
        &self,
        add: impl Fn(&mut S, T) + Send + Sync + 'static,
        merge: impl Fn(&mut S, &S) + Send + Sync + 'static,
    ) -> Task<S> {
        let add = Arc::new(add);
        let fold = |partition: &Partition<T>| {
            let (partition, add) = (partition.clone(), add.clone());
            Task::new("fold", Vec::new(), move |_, context| {
                let (mut state, mut count) = (S::default(), 0_usize);
                partition(&mut |item| {
                    add(&mut state, item);
                    count += 1;
                    if count.is_multiple_of(CHECKPOINT_EVERY) { context.checkpoint() } else { Ok(()) }
                })?;
                Ok(state)
            })
        };
        Task::combine(&Vec::from_iter(self.0.iter().map(fold)), "merge", move |states| {
            let mut all = S::default();
            states.iter().for_each(|state| merge(&mut all, state));
            Ok(all)
        })
    }

    /// The number of items.
    pub fn count(&self) -> Task<u64> {
        self.fold(|count, _| *count += 1, |count, other| *count += other)
    }

    /// How often each item occurs.
    pub fn frequencies(&self) -> Task<HashMap<T, u64>>
    where
        T: Clone + Eq + Hash + Send + Sync,
    {
        self.fold(
            |counts: &mut HashMap<T, u64>, item| *counts.entry(item).or_default() += 1,
            |counts, other| {
                other.iter().for_each(|(item, count)| *counts.entry(item.clone()).or_default() += count)
            },
        )
    }

    /// All items, in order.
    pub fn collect(&self) -> Task<Vec<T>>
    where
        T: Clone + Send + Sync,
    {
        self.fold(Vec::push, |all, other| all.extend_from_slice(other))
    }
}
