//! Records to columns, with the dtypes that pandas would give a list of them.

use arrow_array::builder::LargeStringBuilder;
use arrow_array::{BooleanArray, Float64Array, Int64Array};
use bumpalo::Bump;
use shoal_core::{Batch, Column, Table};

use crate::{Item, State};

/// Records with keys as varied as this are better left to pandas.
const MOST_COLUMNS: usize = 200;

enum Builder {
    /// So many missing values, and no other yet.
    Blank(usize),
    Bools(Vec<bool>),
    Integers(Vec<i64>),
    Floats(Vec<f64>),
    Texts(LargeStringBuilder),
}

impl Builder {
    fn takes(&self, item: Item<'_>) -> bool {
        matches!(
            (self, item),
            (Self::Blank(0) | Self::Bools(_), Item::Bool(_))
                | (
                    Self::Blank(_) | Self::Integers(_) | Self::Floats(_),
                    Item::None | Item::Int(_) | Item::Float(_)
                )
                | (Self::Blank(_) | Self::Texts(_), Item::None | Item::Text(_))
        )
    }

    /// The item must be one that it takes.
    fn push(&mut self, item: Item<'_>) {
        match (&mut *self, item) {
            (Self::Blank(count), Item::None) => *count += 1,
            (Self::Bools(flags), Item::Bool(flag)) => flags.push(flag),
            (Self::Integers(integers), Item::Int(integer)) => integers.push(integer),
            (Self::Floats(floats), Item::Float(float)) => floats.push(float),
            (Self::Floats(floats), Item::Int(integer)) => floats.push(integer as f64),
            (Self::Floats(floats), _) => floats.push(f64::NAN),
            (Self::Texts(texts), Item::Text(text)) => texts.append_value(text),
            (Self::Texts(texts), _) => texts.append_null(),
            _ => {
                *self = self.widened(item);
                self.push(item);
            }
        }
    }

    fn widened(&self, item: Item<'_>) -> Self {
        match (self, item) {
            (Self::Integers(integers), _) => {
                Self::Floats(integers.iter().map(|&integer| integer as f64).collect())
            }
            (Self::Blank(0), Item::Int(_)) => Self::Integers(Vec::new()),
            (_, Item::Bool(_)) => Self::Bools(Vec::new()),
            (Self::Blank(count), Item::Text(_)) => {
                let mut texts = LargeStringBuilder::new();
                texts.append_nulls(*count);
                Self::Texts(texts)
            }
            (Self::Blank(count), _) => Self::Floats(vec![f64::NAN; *count]),
            _ => unreachable!("it takes the item"),
        }
    }

    fn finish(&mut self) -> Column {
        match self {
            Self::Blank(count) => Column::plain(Float64Array::from(vec![f64::NAN; *count])),
            Self::Bools(flags) => Column::plain(BooleanArray::from(std::mem::take(flags))),
            Self::Integers(integers) => Column::plain(Int64Array::from(std::mem::take(integers))),
            Self::Floats(floats) => Column::plain(Float64Array::from(std::mem::take(floats))),
            Self::Texts(texts) => Column::plain(texts.finish()),
        }
    }
}

/// The columns of dictionaries, or else of lists and tuples of one length.
#[derive(Default)]
pub struct Columns {
    names: Vec<String>,
    /// Other keys than the names are left out.
    is_closed: bool,
    /// A number in such a column would have to be written as Python writes it.
    are_text: Vec<bool>,
    are_dicts: bool,
    builders: Vec<Builder>,
    /// For each column, how many records have `None` in it, and do not just lack it.
    nones: Vec<usize>,
    rows: usize,
}

impl Columns {
    pub fn new(wanted: Option<Vec<(String, bool)>>) -> Self {
        let is_closed = wanted.is_some();
        let (names, are_text) = wanted.into_iter().flatten().unzip();
        Self { is_closed, names, are_text, ..Self::default() }
    }

    pub fn push<'a>(&mut self, record: Item<'a>, arena: &'a Bump) -> Option<()> {
        let record = record.opened(arena)?;
        let (is_dict, mut row) = (matches!(record, Item::Dict(_)), bumpalo::collections::Vec::new_in(arena));
        match record {
            _ if self.rows > 0 && is_dict != self.are_dicts => return None,
            Item::Dict(pairs) => {
                row.resize(self.names.len(), None);
                for (usual, &(key, value)) in pairs.iter().enumerate() {
                    let is_usual = self.names.get(usual).is_some_and(|name| name == key);
                    match if is_usual { Some(usual) } else { self.names.iter().position(|name| name == key) }
                    {
                        Some(position) => row[position] = Some(value),
                        None if self.is_closed => {}
                        None if self.names.len() == MOST_COLUMNS => return None,
                        None => {
                            self.names.push(key.into());
                            row.push(Some(value));
                        }
                    }
                }
            }
            Item::List(items) | Item::Tuple(items)
                if self.rows == 0 || items.len() == self.builders.len() =>
            {
                row.extend(items.iter().copied().map(Some))
            }
            _ => return None,
        }
        for position in self.builders.len()..row.len() {
            let is_text = self.are_text.get(position) == Some(&true);
            self.builders.push(if is_text {
                Builder::Texts(LargeStringBuilder::new())
            } else {
                Builder::Blank(self.rows)
            });
        }
        self.nones.resize(row.len(), 0);
        for ((builder, nones), field) in self.builders.iter_mut().zip(&mut self.nones).zip(row) {
            let item = field.map_or(Some(Item::None), |item| item.opened(arena))?;
            *nones += usize::from(field.is_some() && matches!(item, Item::None));
            builder.takes(item).then(|| builder.push(item))?;
        }
        (self.rows, self.are_dicts) = (self.rows + 1, is_dict);
        Some(())
    }

    /// The labels are `None` unless the records were dictionaries.
    pub fn finish<'a>(&'a mut self, arena: &'a Bump) -> State<'a> {
        let table = Table::from(Batch {
            columns: self.builders.iter_mut().map(Builder::finish).collect(),
            rows: self.rows,
        });
        let names = self.names.iter().take(self.builders.len()).map(|name| Item::Text(name));
        let labels = if self.are_dicts { Item::List(arena.alloc_slice_fill_iter(names)) } else { Item::None };
        let are_none =
            arena.alloc_slice_fill_iter(self.nones.iter().map(|&nones| Item::Bool(nones == self.rows)));
        State::Columns(Item::Tuple(arena.alloc([labels, Item::List(are_none)])), table)
    }
}
