//! Lazy function calls.

mod call;

use std::sync::Arc;

use shoal_core::{Kernel, Lowering, Node, Plan, Port, Result, Token};

pub use call::{Argument, Call};

/// A kernel that runs once its inputs have been computed.
pub struct Delayed {
    token: Token,
    kernel: Arc<dyn Kernel>,
    inputs: Vec<Plan>,
    rank: u32,
    has_effects: bool,
}

impl Delayed {
    /// A task that may have effects, so that no two are taken for the same.
    pub fn new(kernel: impl Kernel + 'static, inputs: Vec<Plan>) -> Self {
        Self::named(Token::unique(), kernel, inputs)
    }

    /// A task that is interchangeable with any other of the same token.
    pub fn named(token: Token, kernel: impl Kernel + 'static, inputs: Vec<Plan>) -> Self {
        let rank = inputs.iter().map(|input| input.rank()).max().unwrap_or(0);
        Self { token, kernel: Arc::new(kernel), inputs, rank, has_effects: true }
    }

    /// Declares that nobody could tell if the task ran twice.
    pub fn without_effects(mut self) -> Self {
        self.has_effects = false;
        self
    }

    /// The task as a plan.
    pub fn plan(self) -> Plan {
        Arc::new(self)
    }
}

impl Node for Delayed {
    fn token(&self) -> Token {
        self.token
    }

    fn rank(&self) -> u32 {
        self.rank
    }

    fn inputs(&self) -> &[Plan] {
        &self.inputs
    }

    fn take_inputs(&mut self) -> Vec<Plan> {
        std::mem::take(&mut self.inputs)
    }

    fn announce(&self, lowering: &mut Lowering) -> Result<()> {
        lowering.has_effects |= self.has_effects;
        Ok(())
    }

    fn lower(&self, inputs: &[Port], lowering: &mut Lowering) -> Result<Port> {
        Ok(lowering.graph.add(self.kernel.clone(), inputs))
    }
}

impl Drop for Delayed {
    // The default would recurse once for each link of a chain.
    fn drop(&mut self) {
        let mut unowned = self.take_inputs();
        while let Some(mut plan) = unowned.pop() {
            if let Some(node) = Arc::get_mut(&mut plan) {
                unowned.append(&mut node.take_inputs());
            }
        }
    }
}
