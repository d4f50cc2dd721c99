//! Chooses the order of neighbouring inner joins.
//!
//! The joins are taken apart into a region: leaves, sets of keys that must be equal, and filters. Then the
//! two trees whose join looks cheapest are joined, until one is left.

use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::Mutex;
use shoal_core::{Column, Error, Lowering, Result, Token};

use super::key_filters::add_key_filter;
use super::predicates::filtered;
use super::rewrite::Filters;
use super::{Expr, ExprKind, Feed, Need, Rows, ScanRequest, Source, StandIn, Step};
use crate::column::Kind;
use crate::exec::{Collect, Scan};
use crate::stages::{Join, JoinSide};

/// A set of leaves is a word's bits, and choosing takes time with the cube of their number.
const MOST_LEAVES: usize = 24;

/// Expressions over leaves, each with its leaf's number. They are the columns of the leaves' product, so
/// that an expression over several leaves can be written down.
#[derive(Default)]
struct Slots(Mutex<Vec<(usize, Expr)>>);

impl Source for Slots {
    fn describe(&self) -> String {
        "product".into()
    }

    fn meta(&self, slot: usize) -> Result<Column> {
        let expr = self.0.lock()[slot].1.clone();
        expr.meta()
    }

    fn estimate(&self) -> f64 {
        0.0
    }

    fn scans(&self, _: &ScanRequest<'_>, _: &mut Lowering) -> Result<Vec<Arc<dyn Scan>>> {
        Err(Error::bug("a product was read"))
    }
}

pub struct Region<'a> {
    is_private: &'a dyn Fn(&Rows) -> bool,
    slots: Arc<Slots>,
    product: Rows,
    leaves: Vec<Rows>,
    /// Sets of slots that are equal in every row.
    classes: Vec<Vec<usize>>,
    terms: Vec<Expr>,
}

/// Some leaves, joined.
struct Tree {
    leaves: u32,
    rows: Rows,
    slots: HashMap<usize, Expr>,
    estimate: f64,
}

impl<'a> Region<'a> {
    pub fn reorder(
        rows: &Rows,
        join: &Join,
        need: &Need,
        filters: &Filters,
        is_private: &'a dyn Fn(&Rows) -> bool,
    ) -> Result<Option<StandIn>> {
        let slots = Arc::new(Slots::default());
        let product = Rows::scan(slots.clone(), Token::unique(), Vec::new(), 1);
        let mut region =
            Self { is_private, slots, product, leaves: Vec::new(), classes: Vec::new(), terms: Vec::new() };
        let Some(outputs) = region.open(join, &need.outputs)? else { return Ok(None) };
        region.terms.extend(Expr::replaced(&filters.movable, &outputs, |filters| filters)?);
        let tree = region.assemble(rows)?;
        let (positions, outputs): (Vec<usize>, Vec<Expr>) = outputs.into_iter().unzip();
        let columns =
            positions.into_iter().zip(Expr::replaced(&outputs, &tree.slots, |filters| filters)?).collect();
        let fixed = Expr::replaced(&filters.fixed, &columns, |filters| filters)?;
        let rows = fixed.into_iter().try_fold(tree.rows, |rows, predicate| rows.filter(predicate))?;
        Ok(Some(StandIn { rows, columns, absorbed: filters.count }))
    }

    /// Takes a join in, and gives some of its outputs in terms of slots.
    fn open(&mut self, join: &Join, outputs: &[usize]) -> Result<Option<HashMap<usize, Expr>>> {
        let sources =
            outputs.iter().map(|&output| Some((output, join.source(output)?))).collect::<Option<Vec<_>>>();
        let Some(sources) = sources else { return Ok(None) };
        let (mut lifted, mut keys) = (HashMap::new(), Vec::new());
        for (position, side) in join.sides.iter().enumerate() {
            let own = || sources.iter().filter(|(_, (of, _))| *of == position);
            let exprs = side.keys.iter().chain(own().map(|(_, (_, expr))| *expr)).cloned().collect();
            let Some(mut exprs) = self.lift(&side.rows, exprs)? else { return Ok(None) };
            lifted.extend(own().map(|(output, _)| *output).zip(exprs.split_off(side.keys.len())));
            keys.push(exprs);
        }
        for (one, other) in keys[0].iter().zip(&keys[1]) {
            let Some((one, other)) = self.as_slot(one)?.zip(self.as_slot(other)?) else { return Ok(None) };
            let has_either = |class: &mut Vec<usize>| class.contains(&one) || class.contains(&other);
            let mut class: Vec<usize> =
                self.classes.extract_if(.., has_either).flatten().chain([one, other]).collect();
            class.sort_unstable();
            class.dedup();
            self.classes.push(class);
        }
        Ok((self.leaves.len() <= MOST_LEAVES).then_some(lifted))
    }

    /// Expressions over some rows in terms of slots. The rows become a leaf, unless they are a join to take in.
    fn lift(&mut self, rows: &Rows, exprs: Vec<Expr>) -> Result<Option<Vec<Expr>>> {
        let mut feed = Feed { observes_order: false, ..Feed::new(rows, exprs.clone(), Collect::all()) };
        while let Step::Stage(stage) = feed.rows.base().step()
            && (self.is_private)(feed.rows.base())
        {
            let need = Need::of(feed.rows.base(), &[&feed]);
            if let Some(stand_in) = stage.stand_in(&need) {
                feed = stand_in.redirect(&feed)?;
                continue;
            }
            let predicates = feed.rows.predicates();
            let is_plain = |expr: &Expr| {
                !expr.is_scalar()
                    && Expr::parts([expr]).iter().all(|part| !matches!(part.kind(), ExprKind::Early(..)))
            };
            let can_move =
                |filter: &&Expr| filter.is_total() && filter.dtype().is_ok_and(|kind| kind == Kind::Bool);
            let can_open = !need.partitions
                && feed.all_exprs().all(is_plain)
                && predicates.iter().all(can_move)
                && !feed.exprs.iter().any(|expr| expr.widens_here());
            let Some(join) = stage.as_join().filter(|join| join.is_free() && can_open) else { break };
            let Some(outputs) = self.open(join, &need.outputs)? else { return Ok(None) };
            let terms = predicates.into_iter().flat_map(|filter| filter.terms("and"));
            self.terms.extend(Expr::replaced(terms, &outputs, |filters| filters)?);
            return Expr::replaced(&feed.exprs, &outputs, |filters| filters).map(Some);
        }
        self.leaves.push(rows.clone());
        Ok(Some(
            exprs
                .into_iter()
                .map(|expr| Expr::column(&self.product, self.slot(self.leaves.len() - 1, expr)))
                .collect(),
        ))
    }

    fn slot(&self, leaf: usize, expr: Expr) -> usize {
        let mut slots = self.slots.0.lock();
        slots.iter().position(|known| known.0 == leaf && known.1.token() == expr.token()).unwrap_or_else(
            || {
                slots.push((leaf, expr));
                slots.len() - 1
            },
        )
    }

    /// A key must be something that one leaf can compute for all of its rows.
    fn as_slot(&self, key: &Expr) -> Result<Option<usize>> {
        if let ExprKind::Column(slot) = key.kind() {
            return Ok(Some(*slot));
        }
        let Some(leaf) = self.only_leaf(key).filter(|_| key.is_total()) else { return Ok(None) };
        Ok(Expr::replaced([key], &self.slots_of(leaf), |filters| filters)?
            .pop()
            .map(|key| self.slot(leaf, key)))
    }

    fn slots_of(&self, leaf: usize) -> HashMap<usize, Expr> {
        let slots = self.slots.0.lock();
        slots
            .iter()
            .enumerate()
            .filter(|(_, slot)| slot.0 == leaf)
            .map(|(number, slot)| (number, slot.1.clone()))
            .collect()
    }

    fn leaves_of(&self, slots: impl IntoIterator<Item = usize>) -> u32 {
        let known = self.slots.0.lock();
        slots.into_iter().fold(0, |leaves, slot| leaves | 1 << known[slot].0)
    }

    /// The leaf that can evaluate an expression alone. A scalar there has other rules for dtypes than a column.
    fn only_leaf(&self, expr: &Expr) -> Option<usize> {
        let slots = Expr::columns([expr]);
        let has_scalar = slots.iter().any(|&slot| self.slots.0.lock()[slot].1.is_scalar());
        let leaves = self.leaves_of(slots);
        (leaves.is_power_of_two() && !has_scalar).then(|| leaves.trailing_zeros() as usize)
    }

    /// What a choice between conditions on several leaves demands of one of them.
    fn implied(&self, term: &Expr, leaf: usize) -> Result<Option<Expr>> {
        let own = |choice: &Expr| {
            Expr::chain(
                "and",
                choice.terms("and").into_iter().filter(|term| self.only_leaf(term) == Some(leaf)).cloned(),
            )
        };
        let choices = term.terms("or").into_iter().map(own).collect::<Result<Option<Vec<_>>>>()?;
        choices.map_or(Ok(None), |choices| Expr::chain("or", choices))
    }

    fn leaf(&self, leaf: usize) -> Result<Tree> {
        let terms = self.terms.iter().map(|term| match self.only_leaf(term) {
            Some(only) => Ok((only == leaf).then(|| term.clone())),
            None => self.implied(term, leaf),
        });
        let (terms, slots) = (terms.collect::<Result<Vec<_>>>()?, self.slots_of(leaf));
        let terms = Expr::replaced(terms.iter().flatten(), &slots, |filters| filters)?;
        let (numbers, mut exprs): (Vec<usize>, Vec<Expr>) = slots.into_iter().unzip();
        let rows = filtered(&self.leaves[leaf], terms, &mut exprs)?;
        Ok(Tree {
            leaves: 1 << leaf,
            estimate: rows.estimate(),
            rows,
            slots: numbers.into_iter().zip(exprs).collect(),
        })
    }

    fn assemble(mut self, original: &Rows) -> Result<Tree> {
        let mut trees = (0..self.leaves.len()).map(|leaf| self.leaf(leaf)).collect::<Result<Vec<_>>>()?;
        let shares =
            Vec::from_iter(trees.iter().map(|leaf| leaf.estimate / leaf.rows.base().estimate().max(1.0)));
        let mut terms = std::mem::take(&mut self.terms);
        terms.retain(|term| self.only_leaf(term).is_none());
        while trees.len() > 1 {
            let pairs = (0..trees.len()).flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
            let costed = pairs.filter_map(|(one, other)| {
                let estimate = self.estimate(&trees[one], &trees[other])?;
                let (first, second) = (&trees[one], &trees[other]);
                let haste = self.haste(first, second, &shares) + self.haste(second, first, &shares);
                Some((estimate + first.estimate.min(second.estimate) + haste, estimate, one, other))
            });
            let cheapest = costed.min_by(|one, other| one.0.total_cmp(&other.0));
            let (_, estimate, one, other) = cheapest.ok_or_else(|| Error::bug("a join has no keys"))?;
            let pair = [trees.remove(other), trees.remove(one)];
            let mut tree = self.join(pair, estimate, original)?;
            let is_due = |term: &mut Expr| self.leaves_of(Expr::columns([&*term])) & !tree.leaves == 0;
            let due: Vec<Expr> = terms.extract_if(.., is_due).collect();
            tree.estimate *= due.iter().map(Expr::selectivity).product::<f64>();
            tree.rows = filtered(&tree.rows, Expr::replaced(&due, &tree.slots, |filters| filters)?, &mut [])?;
            trees.push(tree);
        }
        Ok(trees.remove(0))
    }

    /// A leaf that is computed, as by a group-by, costs less the fewer keys it is asked for. This is the work
    /// that is wasted by joining it before the filters of all other leaves, which pass these `shares`, have applied.
    fn haste(&self, leaf: &Tree, other: &Tree, shares: &[f64]) -> f64 {
        if !leaf.leaves.is_power_of_two() || !matches!(leaf.rows.base().step(), Step::Stage(_)) {
            return 0.0;
        }
        let share_of = |leaves: u32| {
            shares
                .iter()
                .enumerate()
                .filter(|(at, _)| leaves >> at & 1 == 1)
                .map(|share| share.1)
                .product::<f64>()
        };
        let scanned =
            self.leaves.iter().enumerate().filter(|(_, rows)| matches!(rows.base().step(), Step::Scan(_)));
        let scanned = scanned.fold(0, |all, (at, _)| all | 1 << at);
        leaf.rows.source_rows() * (share_of(other.leaves & scanned) - share_of(scanned))
    }

    /// The classes that have slots in both trees.
    fn shared(&self, one: &Tree, other: &Tree) -> impl Iterator<Item = &Vec<usize>> {
        let has = |tree: &Tree, class: &[usize]| class.iter().any(|slot| tree.slots.contains_key(slot));
        self.classes.iter().filter(move |class| has(one, class) && has(other, class))
    }

    /// The rows that two trees would give, if they have keys to be joined on.
    fn estimate(&self, one: &Tree, other: &Tree) -> Option<f64> {
        let domain = |class: &Vec<usize>| {
            class.iter().map(|&slot| self.slots.0.lock()[slot].1.clone().distinct()).fold(f64::MAX, f64::min)
        };
        let combinations = self.shared(one, other).map(domain).reduce(|all, domain| all * domain)?;
        // Several keys have no more combinations than a table that holds them all has rows.
        let holders =
            self.shared(one, other).fold(u32::MAX, |all, class| all & self.leaves_of(class.iter().copied()));
        let is_composite = self.shared(one, other).nth(1).is_some();
        let holders =
            self.leaves.iter().enumerate().filter(|(leaf, _)| is_composite && holders >> leaf & 1 == 1);
        let combinations = holders.map(|(_, rows)| rows.base().estimate()).fold(combinations, f64::min);
        Some(one.estimate * other.estimate / combinations.max(1.0))
    }

    fn join(&self, mut pair: [Tree; 2], estimate: f64, original: &Rows) -> Result<Tree> {
        pair.sort_by(|one, other| other.estimate.total_cmp(&one.estimate));
        let mut keys = [Vec::new(), Vec::new()];
        for class in self.shared(&pair[0], &pair[1]) {
            let [own, others] = pair.each_ref().map(|tree| {
                let mut slots: Vec<usize> =
                    class.iter().copied().filter(|slot| tree.slots.contains_key(slot)).collect();
                // Slots of several leaves were made equal when those were joined.
                if !self.leaves_of(slots.iter().copied()).is_power_of_two() {
                    slots.truncate(1);
                }
                slots
            });
            let with_first = own.iter().map(|&slot| [slot, others[0]]);
            for slots in with_first.chain(others[1..].iter().map(|&slot| [own[0], slot])) {
                (0..2).for_each(|side| keys[side].push(pair[side].slots[&slots[side]].clone()));
            }
        }
        let (mut numbers, mut names) = (Vec::new(), Vec::new());
        let sides = [0, 1].map(|side| {
            let Tree { rows, slots, .. } = &pair[side];
            let mut own = Vec::from_iter(slots.keys().copied());
            own.sort_unstable();
            let columns: Vec<Expr> = own.iter().map(|slot| slots[slot].clone()).collect();
            names.extend(columns.iter().map(Expr::name));
            numbers.extend(own);
            JoinSide { rows: rows.clone(), keys: std::mem::take(&mut keys[side]), columns }
        });
        let mut join = Join::inner(sides);
        add_key_filter(&mut join)?;
        let rows = join.into_rows(names, Some(original))?;
        let slots = numbers.into_iter().zip(rows.columns()).collect();
        Ok(Tree { leaves: pair[0].leaves | pair[1].leaves, rows, slots, estimate })
    }
}
