//! Reductions, group-bys and summaries of a frame.

use std::sync::Arc;

use arrow_array::LargeStringArray;
use shoal_core::{Batch, Column, Error, Numeric, Result};

use crate::column::{ColumnExt, Kind};
use crate::plan::{Expr, Rows};
use crate::stages::{self, Side};
use crate::{Frame, Grouping, Order, Statistic};

const UNORDERED: Grouping = Grouping { drops_missing: false, order: Order::FirstSeen };

/// A column, what plans call it, and a statistic to take of it.
pub type Request = (Arc<str>, Expr, Statistic);

impl Frame {
    /// One scalar for each request. All are computed in one pass.
    pub fn reduce(&self, requests: &[Request]) -> Result<Vec<Expr>> {
        let mut parts = Parts::new(self, Vec::new(), Grouping::default());
        let recipes = requests.iter().map(|request| parts.recipe(request)).collect::<Result<Vec<_>>>()?;
        let (stages, places) = parts.build()?;
        let scalars: Vec<Expr> =
            places.iter().map(|&(stage, column)| Expr::broadcast(&stages[stage], column, false)).collect();
        recipes.iter().map(|recipe| recipe.cook(&scalars)).collect()
    }

    /// One row for each distinct set of keys, which become the index, and one column for each request.
    pub fn group_by(
        &self,
        keys: Vec<(Arc<str>, Expr)>,
        requests: &[Request],
        grouping: Grouping,
    ) -> Result<Self> {
        self.check_own(keys.iter().map(|key| &key.1))?;
        let levels = keys.len();
        let mut parts = Parts::new(self, keys, grouping);
        let recipes = requests.iter().map(|request| parts.recipe(request)).collect::<Result<Vec<_>>>()?;
        let (stages, places) = parts.build()?;
        // Every stage lists the same groups in the same order, so they go side by side.
        let (mut sides, mut names, mut firsts) = (Vec::new(), Vec::new(), Vec::new());
        for rows in &stages {
            let Self { index, columns, .. } = Self::over(rows.clone(), levels);
            let skipped = if sides.is_empty() { 0 } else { levels };
            firsts.push(names.len() - skipped);
            names.extend_from_slice(&rows.names()[skipped..]);
            sides.push(Side { rows: rows.clone(), index: index[skipped..].to_vec(), columns });
        }
        let rows = if let [only] = &stages[..] { only.clone() } else { stages::zip(sides, None, names)? };
        let outputs = rows.columns();
        let results: Vec<Expr> =
            places.iter().map(|&(stage, column)| outputs[firsts[stage] + column].clone()).collect();
        let columns = requests
            .iter()
            .zip(&recipes)
            .map(|(request, recipe)| Ok((request.0.clone(), recipe.cook(&results)?)));
        Self::over(rows, levels).select(columns.collect::<Result<Vec<_>>>()?)
    }

    /// The number of rows, as a scalar.
    pub fn size(&self) -> Result<Expr> {
        Ok(self.reduce(&[("rows".into(), true.into(), Statistic::new("size"))])?.remove(0))
    }

    /// How often each distinct row of the columns occurs. The columns become the index.
    pub fn value_counts(&self, grouping: Grouping) -> Result<Self> {
        let keys = self.names.iter().cloned().zip(self.columns.iter().cloned()).collect();
        self.group_by(keys, &[("count".into(), true.into(), Statistic::new("size"))], grouping)
    }

    /// A column as a category, whose categories are its sorted distinct values.
    pub fn categorize(&self, name: Arc<str>, column: Expr) -> Result<Expr> {
        Expr::call("categorize", [column.clone(), self.distinct(name, column, Grouping::default())?])
    }

    /// A column's distinct values, as a list for a function that takes one.
    pub fn distinct(&self, name: Arc<str>, column: Expr, grouping: Grouping) -> Result<Expr> {
        self.check_own([&column])?;
        Ok(Expr::broadcast(
            &stages::aggregate(&self.rows, vec![column], Vec::new(), grouping, 0, vec![name])?,
            0,
            true,
        ))
    }

    /// A column with one dtype in all batches, for a step that shows whether a number is an integer. If the
    /// dtype depends on the values, that takes one more pass.
    pub fn uniform(&self, column: Expr) -> Result<Expr> {
        if column.is_scalar()
            || !matches!(column.dtype()?, Kind::Number(numeric) if !numeric.is_float())
            || !column.may_widen()?
        {
            return Ok(column);
        }
        let has_floats = self.reduce(&[(
            "is_float".into(),
            Expr::call("is_float", [column.clone()])?,
            Statistic::new("any"),
        )])?;
        Expr::call("float_if", [vec![column], has_floats].concat())
    }

    /// pandas' `describe` of every column, with these labelled quantiles.
    pub fn describe(&self, quantiles: &[(String, f64)]) -> Result<Self> {
        let (mut requests, mut labels) = (Vec::new(), Vec::new());
        for (name, column) in self.names.iter().zip(&self.columns) {
            let summary = summary_of(&column.dtype()?, quantiles);
            labels.push(summary.iter().map(|(label, _)| label.clone()).collect::<Vec<_>>());
            requests
                .extend(summary.into_iter().map(|(_, statistic)| (name.clone(), column.clone(), statistic)));
        }
        let mut scalars = self.reduce(&requests)?.into_iter();
        let mut summaries = Vec::new();
        for ((name, column), labels) in self.names.iter().zip(&self.columns).zip(labels) {
            let mut cells: Vec<(String, Expr)> = labels.into_iter().zip(&mut scalars).collect();
            if cells[1].0 == "unique" {
                cells.extend(
                    ["top".to_owned(), "freq".to_owned()].into_iter().zip(self.most_common(name, column)?),
                );
            }
            summaries.push(cells);
        }

        let mut by_length: Vec<_> = summaries.iter().collect();
        by_length.sort_by_key(|cells| cells.len());
        let mut labels: Vec<&str> = Vec::new();
        for (label, _) in by_length.into_iter().flatten() {
            labels.extend((!labels.contains(&label.as_str())).then_some(label.as_str()));
        }
        let column = |cells: &Vec<(String, Expr)>| {
            let cell = |label: &&str| {
                cells.iter().find(|cell| cell.0 == *label).map_or(f64::NAN.into(), |cell| cell.1.clone())
            };
            labels.iter().map(cell).collect()
        };
        let columns = self.names.iter().cloned().zip(summaries.iter().map(column)).collect();
        Self::from_scalars(Batch::new(vec![Column::plain(LargeStringArray::from(labels))]), columns)
    }

    /// A column's most common value and its count.
    fn most_common(&self, name: &Arc<str>, column: &Expr) -> Result<Vec<Expr>> {
        let counts = self
            .select([(name.clone(), column.clone())])?
            .value_counts(Grouping { drops_missing: true, order: Order::Descending })?;
        counts.reduce(
            &counts
                .exprs()
                .into_iter()
                .map(|expr| (name.clone(), expr, Statistic::new("first")))
                .collect::<Vec<_>>(),
        )
    }
}

fn summary_of(kind: &Kind, quantiles: &[(String, f64)]) -> Vec<(String, Statistic)> {
    let named = |name: &str| (name.to_owned(), Statistic::new(name));
    let before: &[&str] = match kind {
        Kind::Number(_) | Kind::Duration(_) => &["count", "mean", "std", "min"],
        Kind::Timestamp(..) => &["count", "mean", "min"],
        _ => return vec![named("count"), ("unique".into(), Statistic::new("nunique"))],
    };
    let quantiles =
        quantiles.iter().map(|(label, fraction)| (label.clone(), Statistic::with("quantile", *fraction)));
    before.iter().map(|name| named(name)).chain(quantiles).chain([named("max")]).collect()
}

/// The plain statistics that some requests come down to, and the stages that compute them.
struct Parts<'a> {
    frame: &'a Frame,
    keys: Vec<(Arc<str>, Expr)>,
    grouping: Grouping,
    parts: Vec<Request>,
}

/// How to make one request's answer, from parts given by their positions.
struct Recipe {
    result: usize,
    /// A function that gives the result its dtype, and a part that has the input's.
    restore: Option<(&'static str, usize)>,
    /// What no objects at all add or multiply up to. A state cannot start from it, as text plus 0 fails.
    identity: Option<i64>,
    /// The count of values, and what it must reach for the answer not to be missing.
    least_counts: Vec<(usize, Least)>,
}

/// A stage, and a column of it.
type Place = (usize, usize);

/// Parts that one stage computes. If they have it to themselves: their statistic and their column.
type Together<'a> = (&'a str, Option<&'a Expr>, Vec<&'a Request>);

enum Least {
    Part(usize),
    Number(i64),
}

impl Recipe {
    fn cook(&self, parts: &[Expr]) -> Result<Expr> {
        let mut result = parts[self.result].clone();
        if let Some((function, witness)) = self.restore {
            result = Expr::call(function, [result, parts[witness].clone()])?;
        }
        if let Some(identity) = self.identity {
            result = Expr::call("fill_objects", [result, identity.into()])?;
        }
        for &(count, ref least) in &self.least_counts {
            let least = match *least {
                Least::Part(part) => parts[part].clone(),
                Least::Number(number) => number.into(),
            };
            result =
                Expr::call("missing_unless", [result, Expr::call("ge", [parts[count].clone(), least])?])?;
        }
        // A statistic that does not suit its column's dtype fails here, where it is written.
        result.meta()?;
        Ok(result)
    }
}

impl<'a> Parts<'a> {
    fn new(frame: &'a Frame, keys: Vec<(Arc<str>, Expr)>, grouping: Grouping) -> Self {
        Self { frame, keys, grouping, parts: Vec::new() }
    }

    fn recipe(&mut self, (name, column, statistic): &Request) -> Result<Recipe> {
        self.frame.check_own([column])?;
        let is_grouped = !self.keys.is_empty();
        let mut part = |statistic: Statistic| {
            self.parts.push((format!("{}({name})", statistic.name).into(), column.clone(), statistic));
            self.parts.len() - 1
        };
        let is_quantile = matches!(&*statistic.name, "median" | "quantile");
        if is_quantile && !(0.0..=1.0).contains(&statistic.parameter) {
            return Err(Error::InvalidArgument(format!(
                "a quantile must be between 0 and 1, not {}",
                statistic.parameter
            )));
        }
        let result = part(Statistic::with(
            if is_quantile { "quantile" } else { &statistic.name },
            statistic.parameter,
        ));
        let restore = match (column.dtype()?, &*statistic.name) {
            (kind, "var") if kind.time_unit().is_some() => {
                return Err(Error::InvalidType(format!(
                    "{name} holds times, which have no variance; take std instead"
                )));
            }
            (kind, "std" | "sem") if kind.time_unit().is_some() => Some("restore_distance"),
            (kind, "mean" | "median" | "quantile") if kind.time_unit().is_some() => Some("restore_value"),
            (_, "count" | "size") if is_grouped && column.meta()?.is_masked() => Some("restore_count"),
            (Kind::Number(Numeric::F32), "sum" | "prod" | "mean" | "median" | "var" | "std" | "sem") => {
                Some("restore_value")
            }
            (Kind::Number(numeric), "sum" | "prod") if is_grouped && numeric.bits() < 64 => {
                Some("restore_value")
            }
            _ => None,
        };
        let restore = restore.map(|function| (function, part(Statistic::new("example"))));
        let identity = match (column.dtype()?, &*statistic.name) {
            (Kind::Foreign, "sum") => Some(0),
            (Kind::Foreign, "prod") => Some(1),
            _ => None,
        };
        let mut least_counts = Vec::new();
        if statistic.propagates_missing {
            least_counts.push((part(Statistic::new("count")), Least::Part(part(Statistic::new("size")))));
        }
        if statistic.min_count > 0 {
            least_counts.push((part(Statistic::new("count")), Least::Number(statistic.min_count)));
        }
        Ok(Recipe { result, restore, identity, least_counts })
    }

    /// The stages, and where each part is among them.
    fn build(self) -> Result<(Vec<Rows>, Vec<Place>)> {
        let Self { frame, keys, grouping, parts } = self;
        let (key_names, keys): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
        // Counting distinct values takes stages of its own, and so do the quantiles of a whole column.
        let mut batches: Vec<Together<'_>> = Vec::new();
        let mut places = Vec::new();
        for part @ (_, column, statistic) in &parts {
            let is_apart = statistic.name == "nunique" || statistic.name == "quantile" && keys.is_empty();
            let (kind, own) = if is_apart { (&*statistic.name, Some(column)) } else { ("", None) };
            let known = batches
                .iter()
                .position(|batch| batch.0 == kind && batch.1.map(Expr::token) == own.map(Expr::token));
            let stage = known.unwrap_or_else(|| {
                batches.push((kind, own, Vec::new()));
                batches.len() - 1
            });
            places.push((stage, keys.len() + batches[stage].2.len()));
            batches[stage].2.push(part);
        }
        if batches.is_empty() {
            batches.push(("", None, Vec::new()));
        }
        let fractions = |parts: &[&Request]| parts.iter().map(|part| part.2.parameter).collect::<Vec<_>>();
        let pilot = |(kind, column, parts): &Together<'_>| match column.filter(|_| *kind == "quantile") {
            Some(column) => stages::pilot(&frame.rows, column, &fractions(parts)),
            None => Ok(None),
        };
        let pilots = batches.iter().map(pilot).collect::<Result<Vec<_>>>()?;
        // The other statistics wait for the pilots too, so that one pass serves all.
        let least_rank = pilots.iter().flatten().map(Expr::rank).max().unwrap_or(0);
        let stage = |((kind, column, parts), brackets): (Together<'_>, Option<Expr>)| {
            let names: Vec<_> =
                key_names.iter().cloned().chain(parts.iter().map(|part| part.0.clone())).collect();
            match (kind, column) {
                ("quantile", Some(column)) => {
                    stages::quantiles(&frame.rows, column.clone(), fractions(&parts), brackets, names)
                }
                (_, Some(column)) => {
                    let by = keys.iter().chain([column]).cloned().collect();
                    let by_names = key_names.iter().cloned().chain(["<value>".into()]).collect();
                    let distinct =
                        stages::aggregate(&frame.rows, by, Vec::new(), UNORDERED, least_rank, by_names)?;
                    let mut keys = distinct.columns();
                    let value = keys.pop().ok_or_else(|| Error::bug("no values"))?;
                    let count = |part: &&Request| {
                        (
                            value.clone(),
                            Statistic::new(if part.2.parameter == 0.0 { "count" } else { "size" }),
                        )
                    };
                    stages::aggregate(&distinct, keys, parts.iter().map(count).collect(), grouping, 0, names)
                }
                (_, None) => {
                    let items = parts.iter().map(|part| (part.1.clone(), part.2.clone())).collect();
                    stages::aggregate(&frame.rows, keys.clone(), items, grouping, least_rank, names)
                }
            }
        };
        Ok((batches.into_iter().zip(pilots).map(stage).collect::<Result<_>>()?, places))
    }
}
