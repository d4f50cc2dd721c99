//! Bags: partitions of Python's values, and chains of steps over them.
//!
//! The first steps over lines of text run here if they can be translated. Whatever the translation is
//! unsure of, an error included, starts again in the host with the real functions, so the answer is the host's.

mod chain;
mod columns;
mod groups;
mod interpreter;
mod item;
mod json;
mod machine;
mod part;
mod shuffle;
mod sink;
mod take;
mod text;

pub use chain::{Kind, Step};
pub use interpreter::{Entry, Flow, Interpreter, State, install};
pub use item::{Constant, Item};
pub use machine::{Lookup, Op, Program};
pub use part::Part;
pub use shuffle::shuffle;
pub use sink::{Reduction, Sink};
pub use take::take;
pub use text::{Span, Text};
