//! Finds files and reads their bytes, without knowing their formats.

mod compression;
mod file;

pub use compression::Compression;
pub use file::{FileRef, expand};
