//! Where a chain's items end. The host accumulates them, unless a native reduction can.

use bumpalo::Bump;
use serde::{Deserialize, Serialize};
use shoal_core::{Foreign, Result};

use crate::columns::Columns;
use crate::groups::Groups;
use crate::machine::Machine;
use crate::{Constant, Item, Program, State, interpreter};

/// What is done with a partition's items.
#[derive(Serialize, Deserialize)]
pub struct Sink {
    /// What the event log calls it.
    pub name: String,
    /// Makes an accumulator.
    pub start: Foreign,
    /// Makes one result of those of consecutive pieces, if a partition may be read in pieces.
    pub join: Option<Foreign>,
    /// What the accumulator does, if that is known here.
    pub reduction: Option<Reduction<Foreign>>,
    /// The accumulator calls the user's functions.
    pub is_users: bool,
    /// It wants no more items than this.
    pub limit: Option<usize>,
    /// The result is a list of bytes, one for each bucket of a shuffle.
    pub deals: bool,
}

/// A reduction that has a native form. `F` is a function.
#[derive(Serialize, Deserialize)]
pub enum Reduction<F> {
    /// How many items there are.
    Count,
    /// How often each occurs.
    Frequencies,
    /// For each key, a fold of its items, from the initial value or else from the first.
    #[allow(missing_docs)]
    FoldBy { key: F, fold: F, initial: Option<Constant> },
    /// The columns of a dataframe: all, or those with these names, each with whether it must be text.
    Columns(Option<Vec<(String, bool)>>),
}

impl Reduction<Foreign> {
    pub(crate) fn translate(&self) -> Result<Option<Reduction<Program>>> {
        Ok(match self {
            Self::Count => Some(Reduction::Count),
            Self::Frequencies => Some(Reduction::Frequencies),
            Self::Columns(names) => Some(Reduction::Columns(names.clone())),
            Self::FoldBy { key, fold, initial } => {
                let functions =
                    interpreter::get()?.translate(key, 1)?.zip(interpreter::get()?.translate(fold, 2)?);
                functions.map(|(key, fold)| Reduction::FoldBy { key, fold, initial: initial.clone() })
            }
        })
    }
}

/// A native reduction under way. Each kind uses one of the fields.
pub struct Reducing {
    count: i64,
    counts: Groups<i64>,
    totals: Groups<Constant>,
    columns: Columns,
}

impl Reducing {
    pub fn new(reduction: &Reduction<Program>) -> Self {
        let names = if let Reduction::Columns(names) = reduction { names.clone() } else { None };
        Self { count: 0, counts: Groups::new(), totals: Groups::new(), columns: Columns::new(names) }
    }

    /// Takes an item, unless it is unsure of it.
    #[inline]
    pub fn push<'a>(
        &mut self,
        reduction: &'a Reduction<Program>,
        item: Item<'a>,
        machine: &mut Machine<'a>,
    ) -> Option<()> {
        let arena = machine.arena;
        match reduction {
            Reduction::Count => self.count += 1,
            Reduction::Frequencies => {
                self.counts.update(item, arena, |count| Some(count.unwrap_or(&0) + 1))?
            }
            Reduction::Columns(_) => self.columns.push(item, arena)?,
            Reduction::FoldBy { key, fold, initial } => {
                self.totals.update(machine.run(key, &[item])?, arena, |total| {
                    match total.or(initial.as_ref()) {
                        Some(total) => machine.run(fold, &[total.copied(arena), item])?.constant(arena),
                        None => item.constant(arena),
                    }
                })?
            }
        }
        Some(())
    }

    pub fn state<'a>(&'a mut self, reduction: &Reduction<Program>, arena: &'a Bump) -> State<'a> {
        match reduction {
            Reduction::Count => State::Item(Item::Int(self.count)),
            Reduction::Frequencies => State::Item(self.counts.pairs(arena, |count| Item::Int(*count))),
            Reduction::FoldBy { .. } => State::Item(self.totals.pairs(arena, |total| total.item(arena))),
            Reduction::Columns(_) => self.columns.finish(arena),
        }
    }
}
