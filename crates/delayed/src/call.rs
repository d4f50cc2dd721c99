//! The kernel that calls a function of the host language.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_core::{Context, Error, Foreign, Kernel, Outcome, Result, Value, host};

/// A call of a foreign function.
#[derive(Serialize, Deserialize)]
pub struct Call {
    /// What the event log calls the task.
    pub name: Arc<str>,
    /// The function.
    pub function: Foreign,
    /// The positional arguments, then one for each keyword.
    pub arguments: Vec<Argument>,
    /// The names of the last arguments.
    pub keywords: Vec<String>,
}

/// Where an argument comes from.
#[derive(Serialize, Deserialize)]
pub enum Argument {
    /// It was known when the call was written.
    Literal(Foreign),
    /// It is the task's next input.
    Input,
    /// It is a container of lazy values, rebuilt by this call within the same task.
    Nested(Box<Call>),
}

impl Call {
    fn evaluate(&self, inputs: &mut impl Iterator<Item = Value>) -> Result<Value> {
        let mut arguments = Vec::with_capacity(self.arguments.len());
        for argument in &self.arguments {
            arguments.push(match argument {
                Argument::Literal(object) => Value::Foreign(object.clone()),
                Argument::Input => inputs.next().ok_or_else(|| Error::bug("a call lacks an input"))?,
                Argument::Nested(call) => call.evaluate(inputs)?,
            });
        }
        host::get()?.call(&self.function, arguments, &self.keywords)
    }
}

#[typetag::serde]
impl Kernel for Call {
    fn name(&self) -> Arc<str> {
        self.name.clone()
    }

    fn runs_in_host(&self) -> bool {
        true
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        self.evaluate(&mut inputs.into_iter()).map(Outcome::One)
    }
}
