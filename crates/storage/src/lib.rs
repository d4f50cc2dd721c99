//! Finds, reads and writes files, without knowing their formats.

mod commit;
mod compression;
mod file;
mod find;
pub mod remote;

pub use commit::{Commit, Mode, PartNames, Staging};
pub use compression::{Compression, FileWriter};
pub use file::{FileRef, Reader};
pub use find::{Folders, Location, expand, expand_folders, find};
