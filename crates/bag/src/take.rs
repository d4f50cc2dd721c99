//! The first items of a bag, from no more partitions than it takes.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_core::{Context, Graph, Kernel, Lowering, Nature, Node, Outcome, Plan, Port, Result, Token, Value};

use crate::interpreter;

/// The list of as many of these lists as hold `count` items together, or of all. There must be at least one.
pub fn take(lists: Vec<Plan>, count: Option<usize>) -> Plan {
    Arc::new(Take {
        token: Token::unique(),
        rank: lists.iter().map(|list| list.rank()).max().unwrap_or(0),
        lists,
        count,
    })
}

struct Take {
    token: Token,
    rank: u32,
    lists: Vec<Plan>,
    count: Option<usize>,
}

impl Node for Take {
    fn token(&self) -> Token {
        self.token
    }

    fn rank(&self) -> u32 {
        self.rank
    }

    fn inputs(&self) -> &[Plan] {
        &self.lists
    }

    fn announce(&self, _: &mut Lowering) -> Result<()> {
        Ok(())
    }

    fn lower(&self, lists: &[Port], lowering: &mut Lowering) -> Result<Port> {
        let taking = Taking { found: Vec::new(), lacking: self.count.unwrap_or(0), unread: 0 };
        Ok(if self.count.is_some() {
            taking.add(&mut lowering.graph, lists)
        } else {
            lowering.graph.add(Arc::new(taking), lists)
        })
    }
}

#[derive(Serialize, Deserialize)]
struct Taking {
    found: Vec<Value>,
    lacking: usize,
    unread: usize,
}

impl Taking {
    /// Reads one list at first, and more at a time the longer the search lasts.
    fn add(mut self, graph: &mut Graph, lists: &[Port]) -> Port {
        let (now, later) = lists.split_at((self.found.len() / 4).clamp(1, lists.len()));
        self.unread = later.len();
        graph.add_deferring(Arc::new(self), now, later)
    }
}

#[typetag::serde]
impl Kernel for Taking {
    fn name(&self) -> Arc<str> {
        "take".into()
    }

    fn nature(&self) -> Nature {
        if self.unread == 0 { Nature::Arranges } else { Nature::Works }
    }

    fn run(&self, lists: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        let count = lists
            .iter()
            .filter(|_| self.unread > 0)
            .map(|list| interpreter::get()?.length(list))
            .sum::<Result<usize>>()?;
        let found = [&self.found[..], &lists].concat();
        if count >= self.lacking || self.unread == 0 {
            return Ok(Value::List(found.into()).into());
        }
        let (mut graph, unread) = Graph::importing(self.unread);
        let port = Self { found, lacking: self.lacking - count, unread: 0 }.add(&mut graph, &unread);
        Ok(Outcome::Grow(graph.into(), vec![port]))
    }
}
