//! A state that is handed from each partition to the next: a running total, or the rows that a window needs.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_core::{Column, Context, Foreign, Graph, Kernel, Outcome, Pile, Port, Result, Token, Value, host};

use crate::exec::blank_of;
use crate::plan::{Expr, Feed, Need, Partitions, Rows, Stage};

/// Each partition is the state that reaches it: empty for the first, and then what `function` makes of
/// the state and the rows of the one before.
pub fn carry(
    rows: &Rows,
    exprs: Vec<Expr>,
    names: Vec<Arc<str>>,
    name: &str,
    function: Foreign,
    is_backwards: bool,
) -> Result<Rows> {
    let step = Advance { name: name.into(), function };
    let settings = Token::of(&("carry", &step, is_backwards))?;
    Rows::stage(
        Carry { feed: Feed::partitions(rows, exprs), step, is_backwards },
        settings,
        names,
        Partitions::Like(rows),
    )
}

struct Carry {
    feed: Feed,
    step: Advance,
    is_backwards: bool,
}

impl Stage for Carry {
    fn describe(&self) -> String {
        format!(
            "carry {} [pandas] {}",
            self.step.name,
            if self.is_backwards { "backwards" } else { "forwards" }
        )
    }

    fn meta(&self, column: usize) -> Result<Column> {
        self.feed.exprs[column].meta()
    }

    fn feeds(&self, _: &Need) -> Vec<Feed> {
        vec![self.feed.clone()]
    }

    fn lower(&self, _: &Need, mut inputs: Vec<Vec<Port>>, graph: &mut Graph) -> Result<Vec<Port>> {
        let (mut partitions, step) = (inputs.remove(0), Arc::new(self.step.clone()));
        if self.is_backwards {
            partitions.reverse();
        }
        let mut states = vec![graph.add(Arc::new(NoRows), &partitions[..1])];
        for (position, &partition) in partitions[..partitions.len() - 1].iter().enumerate() {
            states.push(graph.add(step.clone(), &[states[position], partition]));
        }
        if self.is_backwards {
            states.reverse();
        }
        Ok(states)
    }
}

#[derive(Serialize, Deserialize)]
struct NoRows;

#[typetag::serde]
impl Kernel for NoRows {
    fn name(&self) -> Arc<str> {
        "carry".into()
    }

    fn run(&self, mut inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        Ok(Pile::from(blank_of(&inputs.remove(0).into_pile()?)?).into())
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Advance {
    name: Arc<str>,
    function: Foreign,
}

#[typetag::serde]
impl Kernel for Advance {
    fn name(&self) -> Arc<str> {
        self.name.clone()
    }

    fn runs_in_host(&self) -> bool {
        true
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        host::get()?.call(&self.function, inputs, &[]).map(Outcome::One)
    }
}
