//! Finds, reads and writes files, without knowing their formats.

mod commit;
mod compression;
mod file;

pub use commit::{Commit, Mode, PartNames, Staging};
pub use compression::{Compression, FileWriter};
pub use file::{FileRef, expand, expand_folders};
