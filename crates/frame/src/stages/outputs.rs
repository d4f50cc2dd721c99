//! A list of what a sink gave in each task.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_core::{Column, Context, Error, Graph, Kernel, Nature, Outcome, Port, Result, Token, Value};

use crate::plan::{Feed, Need, Partitions, Rows, Stage};

/// A stage whose one partition is that list, and not a table.
pub fn outputs(description: String, feed: Feed, has_effects: bool) -> Result<Rows> {
    let settings = Token::of(&(&feed.sink, feed.keeps_partitions))?;
    Rows::stage(Outputs { description, feed, has_effects }, settings, Vec::new(), Partitions::New(1))
}

struct Outputs {
    description: String,
    feed: Feed,
    has_effects: bool,
}

impl Stage for Outputs {
    fn describe(&self) -> String {
        self.description.clone()
    }

    fn meta(&self, _: usize) -> Result<Column> {
        Err(Error::bug("a list has no columns"))
    }

    fn feeds(&self, _: &Need) -> Vec<Feed> {
        vec![self.feed.clone()]
    }

    fn has_effects(&self) -> bool {
        self.has_effects
    }

    fn lower(&self, _: &Need, inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        Ok(vec![graph.add(Arc::new(List), &inputs[0])])
    }
}

#[derive(Serialize, Deserialize)]
struct List;

#[typetag::serde]
impl Kernel for List {
    fn name(&self) -> Arc<str> {
        "list".into()
    }

    fn nature(&self) -> Nature {
        Nature::Arranges
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        Ok(Value::List(inputs.into()).into())
    }
}
