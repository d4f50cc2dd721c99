//! CSV bytes to Arrow columns and back, with pandas' rules for fields, missing values and types.
//!
//! [`Format::discover`] reads the top of a file. [`Format::read`] then streams any span of it as
//! [`Records`], whose fields stay bytes until a [`ColumnReader`] converts or checks them.

mod cell;
mod column;
mod cut;
mod date;
mod format;
mod input;
mod options;
mod reader;
mod records;
mod simd;
mod sniff;
mod texts;
mod tokenizer;
mod types;
pub mod verify;
pub mod write;

pub use cell::parse_number;
pub use column::ColumnReader;
pub use date::{DateFormat, parse_dates};
pub use format::{Format, Summary};
pub use input::Input;
pub use options::{
    BadLines, ColumnSpec, Compressed, DEFAULT_MISSING, Declared, Encoding, Header, Options, Skips,
};
pub use reader::RECORD_LIMIT;
pub use records::{Records, Row};
pub use types::{ColumnType, Conflict, Seen};
