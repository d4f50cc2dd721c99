//! What tasks take and give.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::meter::Amount;
use crate::{Column, Error, Foreign, Pile, Result, Table};

/// One input or output of a task. Cloning shares the contents.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Value {
    /// Rows of a dataframe.
    Table(Arc<Table>),
    /// Rows that may be on disk.
    Pile(Arc<Pile>),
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
    /// The rows inside, in memory. They are moved out if nothing else holds them.
    pub fn into_table(self) -> Result<Table> {
        match self {
            Self::Table(table) => Ok(Arc::unwrap_or_clone(table)),
            other => other.into_pile()?.load(),
        }
    }

    /// The rows inside, wherever they are.
    pub fn into_pile(self) -> Result<Pile> {
        match self {
            Self::Table(table) => Ok(Arc::unwrap_or_clone(table).into()),
            Self::Pile(pile) => Ok(Arc::unwrap_or_clone(pile)),
            other => Err(other.unexpected("rows")),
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

    /// The rows inside, and roughly their size. Other values count as nothing.
    pub fn amount(&self) -> Amount {
        let (rows, bytes) = match self {
            Self::Table(table) => {
                (table.rows(), table.batches.iter().flat_map(|batch| &batch.columns).map(Column::size).sum())
            }
            Self::Pile(pile) => (pile.rows(), pile.size()),
            _ => (0, 0),
        };
        Amount { rows: rows as u64, bytes: bytes as u64 }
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

impl From<Pile> for Value {
    fn from(pile: Pile) -> Self {
        Self::Pile(Arc::new(pile))
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}
