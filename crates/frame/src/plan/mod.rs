//! Logical plans, what a computation needs of them, and their lowering to tasks.

mod demand;
mod explain;
mod expr;
mod lower;
mod rows;

pub use demand::Demand;
pub use explain::explain;
pub use expr::{Expr, ExprKind, types_changed};
pub use lower::{partition_plans, plan, whole};
pub use rows::{Feed, Partitions, Rows, ScanRequest, Source, Stage, Step};
