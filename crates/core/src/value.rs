//! What tasks take and give.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Column, Error, Foreign, Result, Table};

/// One input or output of a task. Cloning shares the contents.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Value {
    /// Rows of a dataframe.
    Table(Arc<Table>),
    /// An object of the host language.
    Foreign(Foreign),
    /// Several values that travel together.
    List(Arc<[Value]>),
    /// Bytes, often an encoded description.
    Bytes(Arc<[u8]>),
    /// A name or other short text.
    Text(Arc<str>),
    /// A count or a position.
    Integer(i64),
}

impl Value {
    /// Roughly the bytes that spilling it would free. The host's own objects are never spilled.
    pub fn size(&self) -> usize {
        match self {
            Self::Table(table) => {
                let columns = table.batches.iter().flat_map(|batch| &batch.columns);
                columns.filter(|column| !matches!(column, Column::Foreign(..))).map(Column::size).sum()
            }
            Self::List(values) => values.iter().map(Self::size).sum(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Foreign(_) | Self::Text(_) | Self::Integer(_) => 0,
        }
    }

    /// The table inside, moved out if nothing else holds it.
    pub fn into_table(self) -> Result<Table> {
        match self {
            Self::Table(table) => Ok(Arc::unwrap_or_clone(table)),
            other => Err(other.unexpected("a table")),
        }
    }

    /// The values inside a list.
    pub fn as_list(&self) -> Result<&[Value]> {
        match self {
            Self::List(values) => Ok(values),
            other => Err(other.unexpected("a list")),
        }
    }

    /// The bytes inside.
    pub fn as_bytes(&self) -> Result<&[u8]> {
        match self {
            Self::Bytes(bytes) => Ok(bytes),
            other => Err(other.unexpected("bytes")),
        }
    }

    fn unexpected(&self, wanted: &str) -> Error {
        Error::bug(format_args!("expected {wanted}, got {self:.80?}"))
    }
}

impl From<Table> for Value {
    fn from(table: Table) -> Self {
        Self::Table(Arc::new(table))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}
