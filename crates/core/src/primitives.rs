//! The shapes of work that every collection lowers to.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Context, Graph, Kernel, Nature, Outcome, Port, Result, Value};

/// A task that gives a value known in advance.
#[derive(Serialize, Deserialize)]
pub struct Constant(pub Value);

#[typetag::serde]
impl Kernel for Constant {
    fn name(&self) -> Arc<str> {
        "constant".into()
    }

    fn nature(&self) -> Nature {
        Nature::Arranges
    }

    fn run(&self, _: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        Ok(self.0.clone().into())
    }
}

/// Merges neighbours, at most `fan_in` at a time and in order, and passes the last few to `finish`.
pub fn tree_reduce(
    graph: &mut Graph,
    mut level: Vec<Port>,
    fan_in: usize,
    merge: &Arc<dyn Kernel>,
    finish: Arc<dyn Kernel>,
) -> Port {
    while level.len() > fan_in {
        level = level.chunks(fan_in).map(|neighbours| graph.add(merge.clone(), neighbours)).collect();
    }
    graph.add(finish, &level)
}
