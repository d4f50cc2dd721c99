//! A join whose table does not fit in memory.
//!
//! The side to build is dealt into buckets by hash. The probing side is cut into segments, and only its keys
//! and their positions are dealt. Each bucket sends its matches back to their segments, where a second join,
//! on the position, puts them beside their rows. So the rows come in the same order as from one table.

use std::sync::Arc;

use arrow_array::types::Int64Type;
use serde::{Deserialize, Serialize};
use shoal_core::exchange::chained;
use shoal_core::{Batch, Column, Context, Graph, Kernel, Nature, Outcome, Part, Pile, Port, Result, Value};

use super::table::{JoinTable, Keeps, Matching, Output};
use crate::column::{Ordering, numbers, slice_batch};
use crate::exec::{DEALT_ROWS, Deliver, Divide, Piling, Route, Scatter, blank_of, most_buckets, whole};

/// Takes the probing piles, and plans the rest.
#[derive(Serialize, Deserialize)]
pub struct Dividing {
    pub matching: Matching,
    pub build: Pile,
}

#[typetag::serde]
impl Kernel for Dividing {
    fn name(&self) -> Arc<str> {
        "join".into()
    }

    fn nature(&self) -> Nature {
        Nature::Plans
    }

    fn run(&self, inputs: Vec<Value>, context: &dyn Context) -> Result<Outcome> {
        let (mut graph, keys, bytes) =
            (Graph::default(), Vec::from_iter(0..self.matching.keys), context.task_bytes());
        let count = (self.build.size() / bytes * 5 / 4 + 1).min(most_buckets(context));
        let scatter = Arc::new(Scatter { keys: keys.clone(), route: Route::Hash { count, salt: 0 } });
        let runs = self.build.clone().runs(bytes, DEALT_ROWS);
        let dealt: Vec<Port> = runs.into_iter().map(|run| graph.add_on(scatter.clone(), [run])).collect();
        let buckets = graph.add_many(Arc::new(Deliver), &dealt, count);

        let segments = inputs.into_iter().map(|probe| Ok(probe.into_pile()?.runs(bytes / 2, DEALT_ROWS)));
        let segments = segments.collect::<Result<Vec<_>>>()?;
        let deal = |segment: &Pile| {
            let mut keys = segment.pick(&keys);
            keys.number_rows(0);
            graph.add_on(scatter.clone(), [keys])
        };
        let dealt: Vec<Port> = segments.iter().flatten().map(deal).collect();

        let (searching, placing) = self.halves()?;
        let (searching, placing, asked) =
            (Arc::new(searching), Arc::new(placing), graph.exchange(&dealt, count));
        let search = |(bucket, asked)| graph.add(searching.clone(), &[bucket, asked]);
        let found: Vec<Port> = buckets.into_iter().zip(asked).map(search).collect();
        let mut matches = graph.exchange(&found, dealt.len()).into_iter();
        let output = |segments: Vec<Pile>| {
            let place = |(segment, matches): (Pile, Port)| {
                let segment = graph.constant(segment);
                graph.add(placing.clone(), &[segment, matches])
            };
            let placed: Vec<Port> = segments.into_iter().zip(&mut matches).map(place).collect();
            graph.chain(&placed)
        };
        let outputs = segments.into_iter().map(output).collect();
        Ok(Outcome::Grow(Box::new(graph), outputs))
    }
}

impl Dividing {
    /// Between the two, a match is a position and then the built columns.
    fn halves(&self) -> Result<(Searching, Placing)> {
        let (Matching { keys, keeps, outputs }, built) = (&self.matching, self.matching.built_columns());
        let searching = Matching {
            keys: *keys,
            keeps: if keeps.lists_pairs() { Keeps::Pairs } else { Keeps::Matched },
            outputs: [Output::Probe(*keys)]
                .into_iter()
                .chain(built.iter().copied().map(Output::Build))
                .collect(),
        };
        let mut positions = 1..;
        let after_position = |output: &Output| match output {
            Output::Probe(column) => Output::Probe(column + 1),
            Output::Build(_) => Output::Build(positions.next().unwrap_or_default()),
            other => other.clone(),
        };
        let matching =
            Matching { keys: 1, keeps: *keeps, outputs: outputs.iter().map(after_position).collect() };
        let mut no_matches = blank_of(&self.build.pick(&built))?.load()?;
        no_matches.columns.insert(0, Column::Range(0..0));
        Ok((Searching(searching), Placing { matching, no_matches, are_sorted: false }))
    }
}

/// Takes a bucket, and a list of the keys that each segment has for it. Gives each segment's matches.
#[derive(Serialize, Deserialize)]
struct Searching(Matching);

#[typetag::serde]
impl Kernel for Searching {
    fn name(&self) -> Arc<str> {
        "join".into()
    }

    fn nature(&self) -> Nature {
        Nature::Deals
    }

    fn run(&self, mut inputs: Vec<Value>, context: &dyn Context) -> Result<Outcome> {
        let (bucket, asked) = (inputs.remove(0).into_pile()?, inputs[0].as_list()?);
        let mut found = vec![Pile::default(); asked.len()];
        // No hash divides the rows of one key, so a bucket may need several tables.
        for run in bucket.runs(context.task_bytes(), 1 << 31) {
            let table = JoinTable::new(whole(run)?, &self.0, false)?;
            for (keys, found) in asked.iter().zip(&mut found) {
                let mut piling = Piling::new(context);
                table.probe(keys.clone().into_pile()?, &self.0, &mut piling, context)?;
                found.parts.extend(piling.finish()?.parts.into_iter().filter(|part| part.rows > 0));
            }
        }
        Ok(Value::List(found.into_iter().map(Value::from).collect()).into())
    }
}

/// Takes a segment and its matches.
#[derive(Clone, Serialize, Deserialize)]
struct Placing {
    matching: Matching,
    no_matches: Batch,
    are_sorted: bool,
}

#[typetag::serde]
impl Kernel for Placing {
    fn name(&self) -> Arc<str> {
        "join".into()
    }

    fn run(&self, mut inputs: Vec<Value>, context: &dyn Context) -> Result<Outcome> {
        let (segment, bytes) = (inputs.remove(0), context.task_bytes());
        let mut matches = chained(inputs)?;
        matches.parts.retain(|part| part.rows > 0);
        if matches.size() > bytes && !self.are_sorted {
            let mut graph = Graph::default();
            let (segment, matches) = (graph.constant(segment), graph.constant(matches));
            let by_position = Divide::sorting(vec![0], Ordering::ascending(1), self.no_matches.columns.len());
            let sorted = by_position.add_to(&mut graph, &[matches], 1, None)[0];
            let placed = graph.add(Arc::new(Self { are_sorted: true, ..self.clone() }), &[segment, sorted]);
            return Ok(Outcome::Grow(Box::new(graph), vec![placed]));
        }
        let mut segment = whole(segment.into_pile()?)?;
        segment.columns.insert(0, Column::Range(0..segment.rows as i64));
        let mut runs = matches.runs(bytes, usize::MAX);
        runs.extend(runs.is_empty().then(|| Part::from(self.no_matches.clone()).into()));
        let (mut piling, mut done, last_run) = (Piling::new(context), 0, runs.len() - 1);
        for (number, run) in runs.into_iter().enumerate() {
            let run = whole(run)?;
            let positions = numbers::<Int64Type>(&run.columns[0])?;
            // One row's matches may go on from the run before.
            let goes_on =
                done > 0 && self.matching.keeps.lists_pairs() && positions.value(0) as usize == done - 1;
            let end =
                if number == last_run { segment.rows } else { positions.value(run.rows - 1) as usize + 1 };
            let rows = Part::from(slice_batch(&segment, done - usize::from(goes_on)..end)?);
            JoinTable::new(run, &self.matching, false)?.probe(
                rows.into(),
                &self.matching,
                &mut piling,
                context,
            )?;
            done = end;
        }
        Ok(piling.finish()?.into())
    }
}
