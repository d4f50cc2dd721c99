//! Reads and writes the chunks of Zarr arrays. zarrs has the codecs, and `shoal-storage` moves the bytes.
//!
//! Values are in C order and in this machine's byte order, however they are stored.

mod chunks;
mod overlap;
mod source;

pub use chunks::{Chunks, Encoded};
pub use overlap::Slice;
