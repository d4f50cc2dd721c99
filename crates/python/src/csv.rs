//! `read_csv`, in two steps: the header must be known before options can be matched to columns.

use pyo3::prelude::*;
use shoal::core::{Error, Numeric};
use shoal::csv::{
    BadLines, ColumnSpec, Compressed, DateFormat, Declared, Encoding, Format, Header, Options, Skips,
};
use shoal::frame::{self, CsvOptions};
use shoal::storage::FileRef;

use crate::error::Result;
use crate::files::File;
use crate::frame::{Expr, Frame};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Layout {
    separator: Option<u8>,
    quote: Option<u8>,
    decimal: Option<u8>,
    thousands: Option<u8>,
    has_header: bool,
    header_row: Option<usize>,
    width: Option<usize>,
    skip_first: u64,
    skip_listed: Vec<u64>,
    on_bad_lines: String,
    allow_trailing_separators: bool,
    compression: Option<String>,
    encoding: Option<(String, String, bool)>,
    true_values: Vec<String>,
    false_values: Vec<String>,
}

impl TryFrom<Layout> for Options {
    type Error = Error;

    fn try_from(layout: Layout) -> shoal::core::Result<Self> {
        let Layout {
            separator,
            quote,
            decimal,
            thousands,
            width,
            allow_trailing_separators,
            true_values,
            false_values,
            ..
        } = layout;
        Ok(Self {
            header: if layout.has_header {
                layout.header_row.map_or(Header::Infer, Header::Row)
            } else {
                Header::Absent
            },
            skips: Skips { first: layout.skip_first, listed: layout.skip_listed },
            bad_lines: match &*layout.on_bad_lines {
                "error" => BadLines::Error,
                "warn" => BadLines::Warn,
                "skip" => BadLines::Skip,
                other => {
                    return Err(Error::InvalidArgument(format!(
                        "on_bad_lines must be \"error\", \"warn\" or \"skip\", not {other:?}"
                    )));
                }
            },
            compression: match layout.compression.as_deref() {
                Some("infer") => Compressed::ByExtension,
                name => Compressed::As(name.map(str::parse).transpose()?),
            },
            encoding: layout.encoding.map(|(name, errors, extends_ascii)| Encoding {
                name,
                errors,
                extends_ascii,
            }),
            separator,
            quote,
            decimal,
            thousands,
            width,
            allow_trailing_separators,
            true_values,
            false_values,
        })
    }
}

#[derive(FromPyObject)]
struct Spec {
    position: usize,
    name: String,
    /// "inferred", "assume-missing", "bool", "text", or NumPy's name for a number type.
    declared: String,
    masked: bool,
    missing: Option<Vec<String>>,
    /// A format and a date that is written in it.
    date: Option<(String, String)>,
}

impl From<Spec> for ColumnSpec {
    fn from(spec: Spec) -> Self {
        let date = spec.date.and_then(|(pattern, example)| DateFormat::new(&pattern, &example));
        let declared = date.map(Declared::Date).or(Numeric::named(&spec.declared).map(Declared::Number));
        let declared = declared.unwrap_or(match &*spec.declared {
            "inferred" => Declared::Inferred,
            "assume-missing" => Declared::AssumeMissing,
            "bool" => Declared::Bool,
            _ => Declared::Text,
        });
        let default = Self::inferred(spec.position, spec.name);
        Self { declared, masked: spec.masked, missing: spec.missing.unwrap_or(default.missing), ..default }
    }
}

/// CSV files whose first header has been read.
#[pyclass(frozen, module = "shoal._engine")]
pub struct CsvFiles {
    files: Vec<FileRef>,
    format: Format,
}

#[pymethods]
impl CsvFiles {
    #[classattr]
    const DEFAULT_MISSING: [&str; 19] = shoal::csv::DEFAULT_MISSING;

    #[new]
    fn new(py: Python<'_>, files: Vec<PyRef<'_, File>>, layout: Layout) -> Result<Self> {
        let files = Vec::from_iter(files.iter().map(|file| file.0.clone()));
        py.detach(|| Ok(Self { format: Format::discover(&files, layout.try_into()?)?, files }))
    }

    #[getter]
    fn paths(&self) -> Vec<&std::ffi::OsStr> {
        self.files.iter().map(|file| file.path.as_os_str()).collect()
    }

    #[getter]
    fn header(&self) -> Option<Vec<String>> {
        self.format.names.clone()
    }

    #[getter]
    fn width(&self) -> usize {
        self.format.first_width
    }

    fn first_value(&self, py: Python<'_>, position: usize, missing: Vec<String>) -> Result<Option<String>> {
        Ok(py.detach(|| self.format.first_value(&self.files, position, &missing))?)
    }

    /// Whether the engine reads dates in this format.
    #[staticmethod]
    fn reads_dates(pattern: &str, example: &str) -> bool {
        DateFormat::new(pattern, example).is_some()
    }

    /// The frame, and the number of each row's file.
    fn read(
        &self,
        py: Python<'_>,
        columns: Vec<Spec>,
        is_subset: bool,
        blocksize: Option<u64>,
    ) -> Result<(Frame, Expr)> {
        let required = is_subset.then(|| columns.iter().map(|column| column.position).collect());
        let options =
            CsvOptions { columns: Some(columns.into_iter().map(ColumnSpec::from).collect()), blocksize };
        let mut format = self.format.clone();
        format.required = required;
        let (frame, file) = py.detach(|| frame::Frame::read_csv(self.files.clone(), format, options))?;
        Ok((Frame(frame), Expr(file)))
    }
}
