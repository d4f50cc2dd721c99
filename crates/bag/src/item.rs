//! Python's plain values, as native steps see them.

use bumpalo::Bump;
use serde::{Deserialize, Serialize};

use crate::machine::{Builtin, Lookup};

/// A value that lives as long as its chunk of text.
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "Python's own types")]
pub enum Item<'a> {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(&'a str),
    List(&'a [Item<'a>]),
    Tuple(&'a [Item<'a>]),
    /// Of pairs with the same key, the last counts.
    Dict(&'a [(&'a str, Item<'a>)]),
    /// Valid JSON that has not been read yet.
    Json(&'a str),
    /// A function, and whether its first argument lies below it on the stack. It never leaves a program.
    Builtin(Builtin, bool),
    /// One of the user's containers. It never leaves a program.
    Lookup(&'a Lookup),
}

/// A value that cannot change, and that outlives any chunk.
#[derive(Clone, Serialize, Deserialize)]
#[allow(missing_docs, reason = "Python's own types")]
pub enum Constant {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Box<str>),
    Tuple(Box<[Constant]>),
}

impl Constant {
    /// The same value.
    #[inline]
    pub fn item<'a>(&'a self, arena: &'a Bump) -> Item<'a> {
        if let Self::Text(text) = self { Item::Text(text) } else { self.copied(arena) }
    }

    /// The same value, in the arena.
    #[inline]
    pub(crate) fn copied<'a>(&self, arena: &'a Bump) -> Item<'a> {
        match self {
            Self::None => Item::None,
            Self::Bool(flag) => Item::Bool(*flag),
            Self::Int(integer) => Item::Int(*integer),
            Self::Float(float) => Item::Float(*float),
            Self::Text(text) => Item::Text(arena.alloc_str(text)),
            Self::Tuple(items) => {
                Item::Tuple(arena.alloc_slice_fill_iter(items.iter().map(|item| item.copied(arena))))
            }
        }
    }
}

/// Starts the key of anything but text, in which it cannot occur.
const MARK: u8 = 0xff;

impl<'a> Item<'a> {
    /// The same value, with its outermost JSON read.
    #[inline]
    pub(crate) fn opened(self, arena: &'a Bump) -> Option<Self> {
        if let Self::Json(text) = self { crate::json::loads(text, arena) } else { Some(self) }
    }

    /// The same value, with all JSON in it read that can be.
    pub(crate) fn whole(self, arena: &'a Bump) -> Self {
        let each =
            |items: &'a [Self]| &*arena.alloc_slice_fill_iter(items.iter().map(|item| item.whole(arena)));
        match self.opened(arena).unwrap_or(self) {
            Self::List(items) => Self::List(each(items)),
            Self::Tuple(items) => Self::Tuple(each(items)),
            Self::Dict(pairs) => Self::Dict(
                arena.alloc_slice_fill_iter(pairs.iter().map(|&(key, value)| (key, value.whole(arena)))),
            ),
            other => other,
        }
    }

    /// The value, if the host has one like it.
    pub(crate) fn plain(self) -> Option<Self> {
        (!matches!(self, Self::Builtin(..) | Self::Lookup(_))).then_some(self)
    }

    pub(crate) fn constant(self, arena: &'a Bump) -> Option<Constant> {
        Some(match self.opened(arena)? {
            Self::None => Constant::None,
            Self::Bool(flag) => Constant::Bool(flag),
            Self::Int(integer) => Constant::Int(integer),
            Self::Float(float) => Constant::Float(float),
            Self::Text(text) => Constant::Text(text.into()),
            Self::Tuple(items) => {
                Constant::Tuple(items.iter().map(|item| item.constant(arena)).collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    #[inline]
    pub(crate) fn is_true(self) -> Option<bool> {
        Some(match self {
            Self::None => false,
            Self::Bool(flag) => flag,
            Self::Int(integer) => integer != 0,
            Self::Float(float) => float != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::List(items) | Self::Tuple(items) => !items.is_empty(),
            Self::Dict(pairs) => !pairs.is_empty(),
            _ => return None,
        })
    }

    /// Bytes that are equal just when the values are the same key of a dictionary.
    #[inline]
    pub(crate) fn key(self, arena: &'a Bump) -> Option<&'a [u8]> {
        match self.opened(arena)? {
            Self::Text(text) => Some(text.as_bytes()),
            other => other.marked_key(arena),
        }
    }

    fn marked_key(self, arena: &'a Bump) -> Option<&'a [u8]> {
        let marked = |kind: u8, [a, b, c, d, e, f, g, h]: [u8; 8]| {
            Some(&arena.alloc([MARK, kind, a, b, c, d, e, f, g, h])[..])
        };
        match self {
            Self::None => Some(&[MARK]),
            Self::Bool(flag) => marked(b'i', i64::from(flag).to_le_bytes()),
            Self::Int(integer) => marked(b'i', integer.to_le_bytes()),
            // A NaN is the same key only as its very self.
            Self::Float(float) if float.is_nan() => None,
            Self::Float(float) if float as i64 as f64 == float && float < i64::MAX as f64 => {
                marked(b'i', (float as i64).to_le_bytes())
            }
            Self::Float(float) => marked(b'f', float.to_le_bytes()),
            Self::Tuple(items) => {
                let mut bytes = bumpalo::vec![in arena; MARK, b'('];
                for key in items.iter().map(|item| item.key(arena)) {
                    bytes.extend_from_slice_copy(&key?.len().to_le_bytes());
                    bytes.extend_from_slice_copy(key?);
                }
                Some(bytes.into_bump_slice())
            }
            _ => None,
        }
    }
}
