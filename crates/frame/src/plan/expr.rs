//! Expressions: one value for each row, or one for all.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array, LargeStringArray};
use hashbrown::{HashMap, HashSet};
use parking_lot::Mutex;
use shoal_core::{Column, Error, Result, Token, TokenMap};

use super::{Rows, Step};
use crate::column::{ColumnExt, Kind, slice, to_numeric};
use crate::functions::{Function, Operand};

/// Counts the times that a source has changed its mind about a type.
static TYPES_VERSION: AtomicU64 = AtomicU64::new(1);

/// Makes every expression work out its dtype again.
pub fn types_changed() {
    TYPES_VERSION.fetch_add(1, Ordering::SeqCst);
}

/// A column computed row by row, or a scalar. Cloning is cheap, and equal expressions are computed once.
#[derive(Clone)]
pub struct Expr(Arc<Node>);

struct Node {
    kind: ExprKind,
    token: Token,
    /// The source or stage whose rows it follows, unless it is a scalar.
    base: Option<Rows>,
    rank: u32,
    depth: u32,
    /// Some step on the way to it may choose its dtype by the values in each batch.
    is_unsteady: bool,
    typed: Mutex<Option<Typed>>,
}

#[derive(Clone)]
struct Typed {
    version: u64,
    /// The expression's value on no rows.
    example: Operand,
    is_delegated: bool,
}

pub enum ExprKind {
    /// A column of the base.
    Column(usize),
    Literal(Column),
    /// A column of a stage that has one partition. Unless it is a list, it has one row.
    Broadcast {
        stage: Rows,
        column: usize,
        is_list: bool,
    },
    Call(Function, Vec<Expr>),
    /// An expression that must be evaluated after exactly this many filters, and no later.
    Early([Expr; 1], usize),
}

impl Expr {
    fn new(kind: ExprKind, token: Token, base: Option<Rows>, rank: u32, depth: u32) -> Self {
        let is_unsteady = match (&kind, base.as_ref().map(Rows::step)) {
            (ExprKind::Call(function, arguments), Some(_)) => {
                function.may_widen() || arguments.iter().any(Self::is_unsteady)
            }
            (ExprKind::Early([inner], _), _) => inner.is_unsteady(),
            (&ExprKind::Column(column), Some(Step::Stage(stage))) => {
                stage.may_widen(column) || stage.origin(column).is_some_and(Self::is_unsteady)
            }
            _ => false,
        };
        Self(Arc::new(Node { kind, token, base, rank, depth, is_unsteady, typed: Mutex::new(None) }))
    }

    pub(crate) fn column(base: &Rows, column: usize) -> Self {
        let token = base.token().derive("column", column);
        Self::new(ExprKind::Column(column), token, Some(base.clone()), base.rank(), base.depth())
    }

    pub(crate) fn broadcast(stage: &Rows, column: usize, is_list: bool) -> Self {
        let token = stage.token().derive(if is_list { "list" } else { "scalar" }, column);
        Self::new(
            ExprKind::Broadcast { stage: stage.clone(), column, is_list },
            token,
            None,
            stage.rank(),
            stage.depth(),
        )
    }

    /// A constant: a column of one row, or a list for a function that takes one.
    pub fn literal(value: Column) -> Result<Self> {
        let token = Token::of(&value)?;
        Ok(Self::new(ExprKind::Literal(value), token, None, 0, 0))
    }

    /// A function of expressions over the same rows. It fails now if their types do not suit it.
    pub fn call(function: impl Into<Function>, arguments: impl Into<Vec<Self>>) -> Result<Self> {
        let (function, arguments) = (function.into(), arguments.into());
        let base = arguments.iter().find_map(|argument| argument.0.base.clone());
        if !arguments.iter().all(|argument| base.as_ref().is_none_or(|base| argument.follows(base))) {
            return Err(Error::InvalidArgument(
                "these columns belong to different frames; align them first".into(),
            ));
        }
        let token = Token::of(&(&function, arguments.iter().map(Self::token).collect::<Vec<_>>()))?;
        let most = |of: fn(&Self) -> u32| arguments.iter().map(of).max().unwrap_or(0);
        let (rank, depth) = (most(Self::rank), most(Self::depth));
        let call = Self::new(ExprKind::Call(function, arguments), token, base, rank, depth);
        call.typed()?;
        Ok(call)
    }

    /// The same values, for rows that are about to be filtered after `filters` earlier filters. Some
    /// functions turn integers into floats if any row needs it, and in pandas they stay so when that
    /// row is dropped, so those must see the rows first.
    pub(crate) fn before_filter(&self, filters: usize) -> Result<Self> {
        let is_early = |part: &Self| matches!(part.kind(), ExprKind::Early(..));
        if let ExprKind::Column(_) = self.kind() {
            return Ok(self.clone());
        }
        Ok(if self.chooses_dtype(&is_early, false)? { self.early(filters) } else { self.clone() })
    }

    fn early(&self, filters: usize) -> Self {
        let (kind, token) = (ExprKind::Early([self.clone()], filters), self.token().derive("early", filters));
        Self::new(kind, token, self.0.base.clone(), self.rank(), self.depth())
    }

    /// The expressions over other rows, with these in place of their columns. `moved` tells how many filters
    /// there come before what a count of filters here comes before.
    pub(crate) fn replaced<'a>(
        exprs: impl IntoIterator<Item = &'a Self>,
        columns: &HashMap<usize, Self>,
        moved: impl Fn(usize) -> usize,
    ) -> Result<Vec<Self>> {
        let (exprs, mut new) = (Vec::from_iter(exprs), TokenMap::<Self>::new());
        for part in Self::parts_above(exprs.iter().copied(), &Self::is_scalar) {
            let replacement = match part.kind() {
                ExprKind::Column(column) => {
                    columns.get(column).cloned().ok_or_else(|| Error::bug("a column is lost"))?
                }
                ExprKind::Call(function, arguments) if !part.is_scalar() => Self::call(
                    function.clone(),
                    Vec::from_iter(arguments.iter().map(|argument| new[&argument.token()].clone())),
                )?,
                ExprKind::Early([inner], filters) if !part.is_scalar() => {
                    new[&inner.token()].early(moved(*filters))
                }
                _ => part.clone(),
            };
            new.insert(part.token(), replacement);
        }
        Ok(exprs.into_iter().map(|expr| new[&expr.token()].clone()).collect())
    }

    pub(crate) fn is_unsteady(&self) -> bool {
        self.0.is_unsteady
    }

    /// The column that most decides its values.
    fn main_column(&self) -> Option<(&Rows, usize)> {
        let mut expr = self;
        loop {
            match expr.kind() {
                ExprKind::Column(column) => return Some((expr.base()?, *column)),
                _ => expr = expr.arguments().iter().find(|argument| !argument.is_scalar())?,
            }
        }
    }

    /// What `explain` calls it, as an output of a stage.
    pub(crate) fn name(&self) -> Arc<str> {
        self.main_column()
            .and_then(|(base, column)| base.names().get(column).cloned())
            .unwrap_or_else(|| "<value>".into())
    }

    /// The column that its values come from, as far back as stages copy them.
    fn first_column(&self) -> Option<(&Rows, usize)> {
        let (mut base, mut column) = self.main_column()?;
        while let Step::Stage(stage) = base.step()
            && let Some(earlier) = stage.origin(column).and_then(Self::main_column)
        {
            (base, column) = earlier;
        }
        Some((base, column))
    }

    /// How many values its source says that it can have.
    pub(crate) fn span(&self) -> Option<f64> {
        let (base, column) = self.first_column()?;
        let Step::Scan(source) = base.step() else { return None };
        source.distinct(column).map(|distinct| distinct.min(base.estimate()))
    }

    /// A guess at how many values it can have, before any filter.
    pub(crate) fn distinct(&self) -> f64 {
        self.span().unwrap_or_else(|| self.first_column().map_or(1.0, |(base, _)| base.estimate()))
    }

    /// Whether some part may be integers in one batch and floats in another.
    pub(crate) fn may_widen(&self) -> Result<bool> {
        self.chooses_dtype(&|_| false, true)
    }

    /// Whether one of its own functions turns integers into floats if any row that it sees needs it.
    pub(crate) fn widens_here(&self) -> bool {
        self.chooses_dtype(&|_| false, false).unwrap_or(true)
    }

    fn chooses_dtype(&self, given: &dyn Fn(&Self) -> bool, counts_columns: bool) -> Result<bool> {
        for part in Self::parts_above([self], given) {
            let is_by_value = match (part.kind(), part.base().map(Rows::step)) {
                (ExprKind::Call(function, _), Some(_)) => function.may_widen(),
                (ExprKind::Column(_), _) => counts_columns && part.is_unsteady(),
                _ => false,
            };
            if is_by_value && matches!(part.dtype()?, Kind::Number(numeric) if !numeric.is_float()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Names it by what it computes.
    pub fn token(&self) -> Token {
        self.0.token
    }

    /// Whether it is one value for all rows.
    pub fn is_scalar(&self) -> bool {
        self.0.base.is_none()
    }

    /// An empty column of its dtype, as far as that is known.
    pub fn meta(&self) -> Result<Column> {
        slice(&self.typed()?.example.column, 0..0)
    }

    /// What it holds, as far as that is known.
    pub fn dtype(&self) -> Result<Kind> {
        Ok(self.typed()?.example.kind())
    }

    pub(crate) fn kind(&self) -> &ExprKind {
        &self.0.kind
    }

    fn arguments(&self) -> &[Self] {
        match self.kind() {
            ExprKind::Call(_, arguments) => arguments,
            ExprKind::Early(inner, _) => inner,
            _ => &[],
        }
    }

    pub(crate) fn base(&self) -> Option<&Rows> {
        self.0.base.as_ref()
    }

    pub(crate) fn rank(&self) -> u32 {
        self.0.rank
    }

    pub(crate) fn depth(&self) -> u32 {
        self.0.depth
    }

    /// Whether it can be evaluated on the rows of `base`.
    pub(crate) fn follows(&self, base: &Rows) -> bool {
        self.0.base.as_ref().is_none_or(|own| own.token() == base.token())
    }

    /// Whether its outermost function has no native kernel for its types.
    pub(crate) fn is_delegated(&self) -> Result<bool> {
        Ok(self.typed()?.is_delegated)
    }

    /// Every distinct part of some expressions, each after its arguments.
    pub(crate) fn parts<'a>(exprs: impl IntoIterator<Item = &'a Self>) -> Vec<&'a Self> {
        Self::parts_above(exprs, &|_| false)
    }

    /// The same, without looking inside the parts that are `given`.
    pub(crate) fn parts_above<'a>(
        exprs: impl IntoIterator<Item = &'a Self>,
        given: &dyn Fn(&Self) -> bool,
    ) -> Vec<&'a Self> {
        let mut stack: Vec<_> = exprs.into_iter().map(|expr| (expr, false)).collect();
        stack.reverse();
        let (mut parts, mut seen) = (Vec::new(), HashSet::new());
        while let Some((expr, is_opened)) = stack.pop() {
            if is_opened {
                parts.push(expr);
            } else if seen.insert(expr.token()) {
                stack.push((expr, true));
                if !given(expr) {
                    stack.extend(expr.arguments().iter().rev().map(|argument| (argument, false)));
                }
            }
        }
        parts
    }

    /// The columns of their base that some expressions read.
    pub(crate) fn columns<'a>(exprs: impl IntoIterator<Item = &'a Self>) -> BTreeSet<usize> {
        let column =
            |part: &Self| if let ExprKind::Column(column) = part.kind() { Some(*column) } else { None };
        Self::parts(exprs).into_iter().filter_map(column).collect()
    }

    fn typed(&self) -> Result<Typed> {
        let version = TYPES_VERSION.load(Ordering::SeqCst);
        let current = |expr: &Self| expr.0.typed.lock().clone().filter(|typed| typed.version >= version);
        if let Some(typed) = current(self) {
            return Ok(typed);
        }
        // No lock is held while typing, as that may call the host.
        let mut stack = vec![self];
        while let Some(&expr) = stack.last() {
            let arguments = expr.arguments();
            let examples: Option<Vec<_>> =
                arguments.iter().map(|argument| Some(current(argument)?.example)).collect();
            match examples {
                None => stack.extend(arguments.iter().filter(|argument| current(argument).is_none())),
                Some(examples) => {
                    let (example, is_delegated) = expr.example(&examples)?;
                    *expr.0.typed.lock() = Some(Typed { version, example, is_delegated });
                    stack.pop();
                }
            }
        }
        self.0.typed.lock().clone().ok_or_else(|| Error::bug("an expression has no type"))
    }

    fn example(&self, arguments: &[Operand]) -> Result<(Operand, bool)> {
        let (column, is_scalar) = match (self.kind(), &self.0.base) {
            (ExprKind::Call(function, _), _) => {
                let (Operand { column, is_scalar }, is_delegated) = function.apply(arguments)?;
                return Ok((
                    Operand { column: if is_scalar { column } else { slice(&column, 0..0)? }, is_scalar },
                    is_delegated,
                ));
            }
            (ExprKind::Early(..), _) => return Ok((arguments[0].clone(), false)),
            (ExprKind::Literal(value), _) => (value.clone(), true),
            (ExprKind::Column(column), base) => {
                (base.as_ref().ok_or_else(|| Error::bug("no base"))?.meta(*column)?, false)
            }
            (ExprKind::Broadcast { stage, column, is_list }, _) => {
                let meta = stage.meta(*column)?;
                match meta.kind() {
                    Kind::Number(numeric) if !is_list => {
                        let one: ArrayRef = Arc::new(Int64Array::from(vec![1]));
                        (Column::Plain(to_numeric(&one, numeric)?), true)
                    }
                    // Any other scalar stands in as an empty column, so that no value is made up.
                    _ => (meta, *is_list),
                }
            }
        };
        Ok((Operand { column, is_scalar }, false))
    }
}

impl Drop for Node {
    // The default would recurse once for each step of a long chain of operations.
    fn drop(&mut self) {
        let ExprKind::Call(_, unowned) = &mut self.kind else { return };
        while let Some(mut argument) = unowned.pop() {
            if let Some(Node { kind: ExprKind::Call(_, arguments), .. }) = Arc::get_mut(&mut argument.0) {
                unowned.append(arguments);
            }
        }
    }
}

macro_rules! literal_from {
    ($($native:ty => $array:ty),*) => {$(
        impl From<$native> for Expr {
            fn from(value: $native) -> Self {
                let token = Token::of_bytes(format!("{} {value:?}", stringify!($native)).as_bytes());
                Self::new(ExprKind::Literal(Column::plain(<$array>::from(vec![value]))), token, None, 0, 0)
            }
        }
    )*};
}

literal_from!(bool => BooleanArray, i64 => Int64Array, f64 => Float64Array, &str => LargeStringArray);
