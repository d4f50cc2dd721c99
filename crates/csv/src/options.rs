//! What the user says about a CSV file.

use serde::{Deserialize, Serialize};
use shoal_core::Numeric;
use shoal_storage::Compression;

use crate::DateFormat;

/// The words that pandas reads as missing.
pub const DEFAULT_MISSING: [&str; 19] = [
    "", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN", "<NA>", "N/A",
    "NA", "NULL", "NaN", "None", "n/a", "nan", "null",
];

/// How to split a file into records and fields, and how its numbers are written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Options {
    /// An ASCII byte. Without one, the top of the first file decides.
    pub separator: Option<u8>,
    /// An ASCII byte, or none if fields are never quoted.
    pub quote: Option<u8>,
    /// The decimal mark. Without one it is a point, or a comma where a detected separator allows.
    pub decimal: Option<u8>,
    /// The mark between groups of digits.
    pub thousands: Option<u8>,
    /// Which record names the columns.
    pub header: Header,
    /// How many fields a record has, when the user names the columns.
    pub width: Option<usize>,
    /// Records to pass over.
    pub skips: Skips,
    /// What to do with a record that has too many fields.
    pub bad_lines: BadLines,
    /// Empty fields after the last column are no fault.
    pub allow_trailing_separators: bool,
    /// How the files are compressed.
    pub compression: Compressed,
    /// The encoding, unless it is strict UTF-8.
    pub encoding: Option<Encoding>,
    /// More words for true.
    pub true_values: Vec<String>,
    /// More words for false.
    pub false_values: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            separator: None,
            quote: Some(b'"'),
            decimal: None,
            thousands: None,
            header: Header::Infer,
            width: None,
            skips: Skips::default(),
            bad_lines: BadLines::Error,
            allow_trailing_separators: false,
            compression: Compressed::ByExtension,
            encoding: None,
            true_values: Vec::new(),
            false_values: Vec::new(),
        }
    }
}

/// Which record names the columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Header {
    /// The first, unless it looks like a title, which is an error.
    Infer,
    /// This one, counting from zero those that are neither blank nor skipped.
    Row(usize),
    /// None: the first record is data.
    Absent,
}

/// Records to pass over, numbered from zero with blank lines counted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Skips {
    /// How many at the top.
    pub first: u64,
    /// Which others, in ascending order.
    pub listed: Vec<u64>,
}

impl Skips {
    /// The number after the last record to skip.
    pub fn end(&self) -> u64 {
        self.listed.last().map_or(0, |last| last + 1).max(self.first)
    }

    pub(crate) fn contains(&self, record: u64) -> bool {
        record < self.first || self.listed.binary_search(&record).is_ok()
    }
}

/// What to do with a record that has too many fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BadLines {
    /// Fail.
    Error,
    /// Drop it, and report it in the [`Summary`](crate::Summary).
    Warn,
    /// Drop it.
    Skip,
}

/// How files are compressed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Compressed {
    /// As each file's extension says.
    ByExtension,
    /// All in this format, or not at all.
    As(Option<Compression>),
}

/// A text encoding that the host decodes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Encoding {
    /// The host's name for it.
    pub name: String,
    /// The host's name for what to do with bytes that do not decode.
    pub errors: String,
    /// Every ASCII byte stands for itself, so records can be found without decoding.
    pub extends_ascii: bool,
}

/// What the user says about one column.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ColumnSpec {
    /// The column's position in the first file.
    pub position: usize,
    /// Its name, for messages.
    pub name: String,
    /// Its type.
    pub declared: Declared,
    /// Integers and booleans with gaps keep their type, as pandas' nullable dtypes do.
    pub masked: bool,
    /// The words that mean a missing value.
    pub missing: Vec<String>,
}

impl ColumnSpec {
    /// A column with pandas' defaults.
    pub fn inferred(position: usize, name: String) -> Self {
        let missing = DEFAULT_MISSING.map(String::from).to_vec();
        Self { position, name, declared: Declared::Inferred, masked: false, missing }
    }
}

/// A column's type, as far as the user gave one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Declared {
    /// The narrowest type that holds every value.
    Inferred,
    /// As `Inferred`, but integers are floats.
    AssumeMissing,
    /// Dates if every value has this format, and text otherwise.
    Date(DateFormat),
    /// Numbers of this type.
    Number(Numeric),
    /// Booleans.
    Bool,
    /// Text.
    Text,
}
