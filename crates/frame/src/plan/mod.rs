//! Logical plans, what a computation needs of them, and their lowering to tasks.

mod demand;
mod explain;
mod expr;
mod feed;
mod join_order;
mod key_filters;
mod lower;
mod need;
mod predicates;
mod rewrite;
mod rows;

pub use demand::{Demand, Effort};
pub use explain::explain;
pub use expr::{Expr, ExprKind, types_changed};
pub use feed::Feed;
pub use lower::{partition_plans, plan};
pub use need::{Need, StandIn};
pub use predicates::filtered;
pub use rows::{Filterable, Partitions, Rows, ScanRequest, Source, Stage, Step};
