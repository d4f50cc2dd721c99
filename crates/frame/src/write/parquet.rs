//! Writes one Parquet file.

use std::fs::File;
use std::io;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding as PageEncoding};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::schema::types::ColumnPath;
use shoal_core::{Batch, Column, Error, Result};

use super::{Encoding, Paths};
use crate::column::{ColumnExt, Groups, concat_batches, slice, to_arrow};

/// Rows wait until there are this many. A file stays closed until then, so that a task with thousands
/// of small folders to fill has few open.
const FIRST_ROWS: usize = 1 << 17;
/// Row groups of this size keep every core of a reader busy.
const GROUP_ROWS: usize = 1 << 19;

pub fn codec(name: Option<&str>) -> Result<Compression> {
    Ok(match name.map(str::to_lowercase).as_deref() {
        None | Some("none" | "uncompressed") => Compression::UNCOMPRESSED,
        Some("snappy") => Compression::SNAPPY,
        Some("gzip") => Compression::GZIP(Default::default()),
        Some("brotli") => Compression::BROTLI(Default::default()),
        Some("zstd") => Compression::ZSTD(Default::default()),
        Some("lz4") => Compression::LZ4_RAW,
        Some(other) => {
            return Err(Error::InvalidArgument(format!(
                "compression={other:?} is not supported; choose snappy, gzip, brotli, zstd, lz4 or None"
            )));
        }
    })
}

pub struct ParquetFile<'a> {
    paths: Paths,
    names: &'a [String],
    codec: Compression,
    metadata: &'a [(String, String)],
    waiting: Vec<Batch>,
    writer: Option<(ArrowWriter<File>, SchemaRef)>,
}

impl<'a> ParquetFile<'a> {
    pub fn new(
        paths: Paths,
        names: &'a [String],
        codec: Compression,
        metadata: &'a [(String, String)],
    ) -> Self {
        Self { paths, names, codec, metadata, waiting: Vec::new(), writer: None }
    }

    fn failed(&self, error: ParquetError) -> Error {
        let source = match error {
            ParquetError::External(source) => {
                source.downcast().map_or_else(io::Error::other, |source| *source)
            }
            other => io::Error::other(other),
        };
        Error::at(&self.paths.shown)(source)
    }

    /// Opens the file with the types and encodings that suit its first rows.
    fn open(&self, first: &Batch) -> Result<(ArrowWriter<File>, SchemaRef)> {
        let metadata = self.metadata.iter().map(|(key, value)| KeyValue::new(key.clone(), value.clone()));
        let mut properties = WriterProperties::builder()
            .set_compression(self.codec)
            .set_max_row_group_row_count(Some(GROUP_ROWS))
            .set_write_batch_size(4096)
            .set_key_value_metadata(Some(metadata.collect()));
        let mut fields = Vec::new();
        for (name, column) in self.names.iter().zip(&first.columns) {
            let data_type = match slice(column, 0..0)?.array()?.data_type().clone() {
                // Parquet has no seconds.
                DataType::Timestamp(TimeUnit::Second, zone) => {
                    DataType::Timestamp(TimeUnit::Millisecond, zone)
                }
                other => other,
            };
            let sample = slice(column, 0..column.len().min(8192))?;
            // Building a dictionary only to give it up is most of the cost of writing such a column.
            if Groups::by(std::slice::from_ref(&sample), sample.len())?.count > sample.len() * 3 / 4 {
                let path = ColumnPath::new(vec![name.clone()]);
                properties = properties.set_column_dictionary_enabled(path.clone(), false);
                if matches!(column, Column::Range(_)) || matches!(data_type, DataType::Timestamp(..)) {
                    properties = properties.set_column_encoding(path, PageEncoding::DELTA_BINARY_PACKED);
                }
            }
            fields.push(Field::new(name, data_type, true));
        }
        let schema = Arc::new(Schema::new_with_metadata(
            fields,
            self.metadata.iter().cloned().collect::<std::collections::HashMap<_, _>>(),
        ));
        let writer = ArrowWriter::try_new(self.paths.create()?, schema.clone(), Some(properties.build()));
        Ok((writer.map_err(|error| self.failed(error))?, schema))
    }

    fn flush(&mut self) -> Result<()> {
        let batch = concat_batches(&std::mem::take(&mut self.waiting))?;
        let (mut writer, schema) = self.writer.take().map_or_else(|| self.open(&batch), Ok)?;
        if batch.rows > 0 {
            let arrays =
                batch.columns.iter().zip(schema.fields()).map(|(column, field)| self.conform(column, field));
            let options = RecordBatchOptions::new().with_row_count(Some(batch.rows));
            let records =
                RecordBatch::try_new_with_options(schema.clone(), arrays.collect::<Result<_>>()?, &options)?;
            writer.write(&records).map_err(|error| self.failed(error))?;
        }
        self.writer = Some((writer, schema));
        Ok(())
    }

    /// A column in the file's type, which later rows may not have had if a function chose it by value.
    fn conform(&self, column: &Column, field: &Field) -> Result<arrow_array::ArrayRef> {
        let array = to_arrow(column)?;
        if array.data_type() == field.data_type() {
            return Ok(array);
        }
        let cast = arrow_cast::cast(&array, field.data_type())
            .ok()
            .filter(|_| array.data_type().is_string() == field.data_type().is_string());
        cast.filter(|cast| arrow_cast::cast(cast, array.data_type()).is_ok_and(|back| back.to_data() == array.to_data())).ok_or_else(|| {
            let (path, name, first, later) = (self.paths.shown.display(), field.name(), field.data_type(), array.data_type());
            Error::InvalidType(format!("{path}: the column {name:?} starts as {first} and turns into {later}; give it one dtype with astype"))
        })
    }
}

impl Encoding for ParquetFile<'_> {
    fn push(&mut self, batch: Batch) -> Result<()> {
        self.waiting.push(batch);
        if self.writer.is_some() || self.waiting.iter().map(|batch| batch.rows).sum::<usize>() >= FIRST_ROWS {
            self.flush()?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.flush()?;
        self.writer
            .take()
            .map_or(Ok(()), |(writer, _)| writer.close().map(drop).map_err(|error| self.failed(error)))
    }
}
