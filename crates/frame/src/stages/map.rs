//! A function of the host's, called on each partition.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_core::{
    Batch, Column, Context, Foreign, Graph, Kernel, Outcome, Port, Result, Token, Value, host, meter,
};

use crate::plan::{Feed, Need, Partitions, Rows, Stage};

/// Calls `function` with a partition's number and its table from each feed. A feed of one partition
/// goes to every call. The function gives a table like `meta`.
pub fn map(
    name: &str,
    function: Foreign,
    feeds: Vec<Feed>,
    meta: Batch,
    names: Vec<Arc<str>>,
    has_effects: bool,
) -> Result<Rows> {
    let settings = Token::of(&("map", &function))?;
    let widest = feeds.iter().rev().max_by_key(|feed| feed.rows.partitions()).map(|feed| feed.rows.clone());
    let partitions = widest.as_ref().map_or(Partitions::New(1), Partitions::Like);
    Rows::stage(Map { name: name.into(), function, feeds, meta, has_effects }, settings, names, partitions)
}

struct Map {
    name: Arc<str>,
    function: Foreign,
    feeds: Vec<Feed>,
    meta: Batch,
    has_effects: bool,
}

impl Stage for Map {
    fn describe(&self) -> String {
        format!("{} [{}] on each partition", self.name, if self.has_effects { "Python" } else { "pandas" })
    }

    fn meta(&self, column: usize) -> Result<Column> {
        Ok(self.meta.columns[column].clone())
    }

    fn feeds(&self, _: &Need) -> Vec<Feed> {
        self.feeds.clone()
    }

    fn has_effects(&self) -> bool {
        self.has_effects
    }

    fn lower(&self, _: &Need, inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        let call = |partition: usize| {
            let tables: Vec<Port> =
                inputs.iter().map(|ports| ports[partition.min(ports.len() - 1)]).collect();
            graph.add(
                Arc::new(CallOnPartition {
                    name: self.name.clone(),
                    function: self.function.clone(),
                    partition,
                    is_delegated: !self.has_effects,
                }),
                &tables,
            )
        };
        Ok((0..inputs.iter().map(Vec::len).max().unwrap_or(1)).map(call).collect())
    }
}

#[derive(Serialize, Deserialize)]
struct CallOnPartition {
    name: Arc<str>,
    function: Foreign,
    partition: usize,
    /// It is not the user's own code.
    is_delegated: bool,
}

#[typetag::serde]
impl Kernel for CallOnPartition {
    fn name(&self) -> Arc<str> {
        self.name.clone()
    }

    fn runs_in_host(&self) -> bool {
        true
    }

    fn run(&self, mut inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        inputs.insert(0, Value::Integer(self.partition as i64));
        let call = || host::get()?.call(&self.function, inputs, &[]).map(Outcome::One);
        if self.is_delegated { meter::delegated(&self.name, call) } else { call() }
    }
}
