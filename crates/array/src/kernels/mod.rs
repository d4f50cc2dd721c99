//! Loops over tiles, compiled for several instruction sets and chosen at run time.

pub mod elementwise;
pub mod fold;
mod math;
