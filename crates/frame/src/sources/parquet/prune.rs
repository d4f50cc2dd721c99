//! Leaves out the files, row groups and pages that statistics show no filter would keep a row of.

use std::ops::Range;

use arrow_array::{Array, ArrayRef, UInt32Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use parquet::file::statistics::Statistics;
use shoal_core::{Batch, Column, Result};

use super::ParquetSource;
use super::footer::{Footer, corrupt};
use super::scan::Wanted;
use crate::column::{ColumnExt, Kind, concat, from_arrow, slice, take, with_nulls};
use crate::exec::{Layout, Program};
use crate::functions::{Operand, native};
use crate::plan::{Expr, ExprKind};

/// The least and greatest value in each of some runs of rows.
struct Bounds {
    least: Column,
    greatest: Column,
    known: Option<NullBuffer>,
}

impl Bounds {
    fn new(least: &ArrayRef, greatest: &ArrayRef, like: &Column) -> Option<Self> {
        let like = match like {
            _ if like.kind() == Kind::Foreign => return None,
            Column::Coded(coded) => &coded.values,
            _ => like,
        };
        let convert = |array: &ArrayRef| from_arrow(&with_nulls(array, None).ok()?, like).ok();
        let known = NullBuffer::union(least.logical_nulls().as_ref(), greatest.logical_nulls().as_ref());
        let (least, greatest) = (convert(least)?, convert(greatest)?);
        // Old writers let a NaN into the statistics, which then say nothing.
        let numbers = NullBuffer::union(least.validity().ok()?.as_ref(), greatest.validity().ok()?.as_ref());
        Some(Self { least, greatest, known: NullBuffer::union(known.as_ref(), numbers.as_ref()) })
    }

    fn test(&self, comparison: &str, value: &Column) -> Option<BooleanBuffer> {
        let compare = |name, bound: &Column| {
            let operands = [
                Operand { column: bound.clone(), is_scalar: false },
                Operand { column: value.clone(), is_scalar: true },
            ];
            Some(native(name, &operands).ok()??.flags().ok()?.into_parts().0)
        };
        let may = match comparison {
            "lt" | "le" => compare(comparison, &self.least)?,
            "gt" | "ge" => compare(comparison, &self.greatest)?,
            _ => &compare("le", &self.least)? & &compare("ge", &self.greatest)?,
        };
        Some(self.known.as_ref().map_or_else(|| may.clone(), |known| &may | &!known.inner()))
    }
}

/// For each run of rows, whether any could pass a filter, unless the bounds cannot tell.
fn may_pass(predicate: &Expr, bounds_of: &dyn Fn(usize) -> Option<Bounds>) -> Option<BooleanBuffer> {
    let ExprKind::Call(function, arguments) = predicate.kind() else { return None };
    let [left, right] = &arguments[..] else { return None };
    match (function.name(), left.kind(), right.kind()) {
        ("and", ..) => [left, right]
            .into_iter()
            .filter_map(|side| may_pass(side, bounds_of))
            .reduce(|one, other| &one & &other),
        ("or", ..) => Some(&may_pass(left, bounds_of)? | &may_pass(right, bounds_of)?),
        // Categories have an order of their own.
        ("lt" | "le" | "gt" | "ge", ..) if left.dtype().ok()? == Kind::Category => None,
        (name @ ("lt" | "le" | "gt" | "ge" | "eq"), ExprKind::Column(column), ExprKind::Literal(value)) => {
            bounds_of(*column)?.test(name, value)
        }
        ("isin", ExprKind::Column(column), ExprKind::Literal(list))
            if list.len() <= 64 && list.validity().ok()?.is_none() =>
        {
            let bounds = bounds_of(*column)?;
            let each = (0..list.len()).map(|at| bounds.test("eq", &slice(list, at..at + 1).ok()?));
            each.reduce(|one, other| Some(&one? | &other?))?
        }
        _ => None,
    }
}

impl ParquetSource {
    /// For each row group, the ranges of its rows that must be read, and the footer to read them by.
    pub(super) fn select(&self, predicates: &[&Expr]) -> Result<Vec<(Vec<Range<usize>>, Footer)>> {
        let conjuncts: Vec<&Expr> = predicates.iter().flat_map(|predicate| predicate.terms("and")).collect();
        let (files, mut kept) = (self.files_that_pass(&conjuncts), Vec::new());
        for (file, footer) in self.dataset.footers.iter().enumerate() {
            let mut groups = match files.value(file) {
                true => BooleanBuffer::new_set(footer.metadata().num_row_groups()),
                false => BooleanBuffer::new_unset(footer.metadata().num_row_groups()),
            };
            let mut paged = Vec::new();
            for conjunct in conjuncts.iter().filter(|_| files.value(file)) {
                if let Some(may) = may_pass(conjunct, &|column| self.group_bounds(footer, column)) {
                    groups = &groups & &may;
                    let only_column = Vec::from_iter(Expr::columns([*conjunct]));
                    if let ([_], Some(Wanted::Field(field))) =
                        (&only_column[..], only_column.first().map(|&column| self.wanted(column)))
                    {
                        paged.extend(footer.has_page_index(&field.0).then_some((*conjunct, field)));
                    }
                }
            }
            let footer = if paged.is_empty() || groups.count_set_bits() == 0 {
                footer.clone()
            } else {
                Footer::read(&footer.file, true)?
            };
            for (group, rows) in footer.group_rows().enumerate() {
                let mut ranges =
                    Vec::from_iter((groups.value(group) && rows > 0).then_some(0..rows as usize));
                for (conjunct, field) in paged.iter().filter(|_| groups.value(group)) {
                    ranges = pages_that_pass(&footer, group, conjunct, field)?
                        .map_or(ranges.clone(), |pages| intersect(&ranges, &pages));
                }
                kept.push((ranges, footer.clone()));
            }
        }
        Ok(kept)
    }

    /// Evaluates the filters that read only columns that go by file.
    fn files_that_pass(&self, conjuncts: &[&Expr]) -> BooleanBuffer {
        let first = 1 + self.fields.len();
        let Some(base) = conjuncts.iter().find_map(|conjunct| conjunct.base()) else {
            return BooleanBuffer::new_set(self.dataset.footers.len());
        };
        let mut layout = Layout::default();
        layout.set_columns(base, &Vec::from_iter(first..first + self.by_file.columns.len()));
        let files = Batch { rows: self.dataset.footers.len(), ..self.by_file.clone() };
        let goes_by_file = |conjunct: &&&Expr| {
            let is_known = |part: &&Expr| !matches!(part.kind(), ExprKind::Broadcast { .. });
            Expr::columns([**conjunct]).first() >= Some(&first)
                && Expr::parts([**conjunct]).iter().all(is_known)
        };
        // One that fails here may rely on an earlier filter, and gets its turn on the rows.
        let passes = |conjunct: &&Expr| {
            Program::compile([*conjunct], &layout).and_then(|program| Ok(program.keep(&files, &[])?.0)).ok()
        };
        conjuncts
            .iter()
            .filter(goes_by_file)
            .filter_map(passes)
            .fold(BooleanBuffer::new_set(files.rows), |all, one| &all & &one)
    }

    fn group_bounds(&self, footer: &Footer, column: usize) -> Option<Bounds> {
        let Wanted::Field((name, like)) = self.wanted(column) else { return None };
        let (statistics, groups) = (footer.statistics(&name)?, footer.metadata().row_groups());
        Bounds::new(
            &statistics.row_group_mins(groups).ok()?,
            &statistics.row_group_maxes(groups).ok()?,
            &like,
        )
    }

    /// The least and greatest value in one row group, of a column that is signed integers without gaps.
    pub(super) fn integer_bounds(&self, footer: &Footer, column: usize, group: usize) -> Option<(i64, i64)> {
        let Wanted::Field((name, like)) = self.wanted(column) else { return None };
        let is_signed = like.storage()?.is_signed_integer()
            && footer.reader.schema().field_with_name(&name).ok()?.data_type().is_signed_integer();
        match footer
            .chunk(&name, group)?
            .statistics()
            .filter(|statistics| is_signed && statistics.null_count_opt() == Some(0))?
        {
            Statistics::Int32(own) => Some(((*own.min_opt()?).into(), (*own.max_opt()?).into())),
            Statistics::Int64(own) => Some((*own.min_opt()?, *own.max_opt()?)),
            _ => None,
        }
    }

    /// How many integers lie between a column's least and greatest at the two ends of the files.
    pub(super) fn span(&self, column: usize) -> Option<f64> {
        let (mut least, mut most) = (i64::MAX, i64::MIN);
        for footer in [self.dataset.footers.first()?, self.dataset.footers.last()?] {
            for group in [footer.metadata().num_row_groups().checked_sub(1)?, 0] {
                let bounds = self.integer_bounds(footer, column, group)?;
                (least, most) = (least.min(bounds.0), most.max(bounds.1));
            }
        }
        Some(most.abs_diff(least) as f64 + 1.0)
    }

    /// The least value of each partition's first group and the greatest of its last, if every group
    /// has statistics, none has a gap, and each starts after the one before ends.
    pub(super) fn partition_bounds(&self, column: usize) -> Result<Option<(Column, Column)>> {
        let Wanted::Field((name, _)) = self.wanted(column) else { return Ok(None) };
        let is_exact = |bounds: &Bounds| bounds.known.as_ref().is_none_or(|known| known.null_count() == 0);
        let bounds: Option<Vec<_>> = self
            .dataset
            .footers
            .iter()
            .map(|footer| self.group_bounds(footer, column).filter(is_exact))
            .collect();
        let Some(bounds) =
            bounds.filter(|_| !self.dataset.has_nulls(&name) && !self.partitions.iter().any(Range::is_empty))
        else {
            return Ok(None);
        };
        let (least, greatest) =
            (concat(bounds.iter().map(|own| &own.least))?, concat(bounds.iter().map(|own| &own.greatest))?);
        let operand = |column: &Column, rows| {
            Ok::<_, shoal_core::Error>(Operand { column: slice(column, rows)?, is_scalar: false })
        };
        let count = self.groups.len();
        let in_order = native("le", &[operand(&greatest, 0..count - 1)?, operand(&least, 1..count)?])?;
        if in_order.map(|flags| flags.flags()).transpose()?.is_none_or(|flags| flags.false_count() > 0) {
            return Ok(None);
        }
        let pick = |column: &Column, group: fn(&Range<usize>) -> usize| {
            take(
                column,
                &UInt32Array::from_iter_values(self.partitions.iter().map(|groups| group(groups) as u32)),
            )
        };
        Ok(Some((pick(&least, |groups| groups.start)?, pick(&greatest, |groups| groups.end - 1)?)))
    }
}

fn pages_that_pass(
    footer: &Footer,
    group: usize,
    conjunct: &Expr,
    (name, like): &super::Holding,
) -> Result<Option<Vec<Range<usize>>>> {
    let (Some(statistics), Some(index)) = (footer.statistics(name), footer.metadata().page_index()) else {
        return Ok(None);
    };
    let (index, failed) = (&**index, corrupt(&footer.file));
    let least = statistics.data_page_mins(index, [&group]).map_err(&failed)?;
    let greatest = statistics.data_page_maxes(index, [&group]).map_err(&failed)?;
    let counts =
        statistics.data_page_row_counts(index, footer.metadata().row_groups(), [&group]).map_err(&failed)?;
    let Some((counts, may)) = counts.zip(may_pass(conjunct, &|_| Bounds::new(&least, &greatest, like)))
    else {
        return Ok(None);
    };
    let starts: Vec<usize> = [0]
        .into_iter()
        .chain(counts.values().iter().scan(0, |end, &rows| {
            *end += rows as usize;
            Some(*end)
        }))
        .collect();
    let is_whole = may.len() == counts.len() && counts.null_count() == 0 && !counts.is_empty();
    Ok(is_whole.then(|| may.set_slices().map(|(first, end)| starts[first]..starts[end]).collect()))
}

fn intersect(some: &[Range<usize>], others: &[Range<usize>]) -> Vec<Range<usize>> {
    let overlaps = some
        .iter()
        .flat_map(|one| others.iter().map(|other| one.start.max(other.start)..one.end.min(other.end)));
    overlaps.filter(|overlap| !overlap.is_empty()).collect()
}
