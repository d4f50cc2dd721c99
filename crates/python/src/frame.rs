//! Frames and expressions. Labels stay in Python; the names here are for `explain`.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyInt, PyString};
use shoal::core::{Error, Role};
use shoal::frame::column::{ColumnExt, Kind};
use shoal::frame::{
    self, Alignment, Function, Generated, Grouping, JoinKind, Order, Ordering, PartitionCall, Reach, Request,
    Rolling, Running, Sampling, Statistic, Timeseries, WindowFunction,
};

use crate::columns::Table;
use crate::compute::{Executor, Plan};
use crate::error::Result;
use crate::host::foreign;
use crate::task::Converter;

/// A column computed row by row, or a scalar.
#[pyclass(frozen, from_py_object, module = "shoal._engine")]
#[derive(Clone)]
pub struct Expr(pub frame::Expr);

fn exprs(exprs: Vec<Expr>) -> Vec<frame::Expr> {
    exprs.into_iter().map(|expr| expr.0).collect()
}

fn wrapped(exprs: &[frame::Expr]) -> Vec<Expr> {
    exprs.iter().cloned().map(Expr).collect()
}

fn shared(names: Vec<String>) -> Vec<Arc<str>> {
    names.into_iter().map(Arc::from).collect()
}

#[pymethods]
impl Expr {
    /// A constant from a plain Python value, unless it needs converting to a column first.
    #[staticmethod]
    fn plain(value: &Bound<'_, PyAny>) -> Option<Self> {
        let expr = if value.is_exact_instance_of::<PyBool>() {
            value.extract::<bool>().ok()?.into()
        } else if value.is_exact_instance_of::<PyInt>() {
            value.extract::<i64>().ok()?.into()
        } else if value.is_exact_instance_of::<PyFloat>() {
            value.extract::<f64>().ok()?.into()
        } else {
            value.cast_exact::<PyString>().ok()?.to_str().ok()?.into()
        };
        Some(Self(expr))
    }

    /// A constant from a table of one column.
    #[staticmethod]
    fn literal(table: &Table) -> Result<Self> {
        Ok(Self(frame::Expr::literal(table.batch()?.columns.remove(0))?))
    }

    #[staticmethod]
    #[pyo3(signature = (name, arguments, function=None))]
    fn call(name: &str, arguments: Vec<Self>, function: Option<Py<PyAny>>) -> Result<Self> {
        let function = function
            .map_or_else(|| name.into(), |function| Function::Foreign(name.into(), foreign(function)));
        Ok(Self(frame::Expr::call(function, exprs(arguments))?))
    }

    #[getter]
    fn is_scalar(&self) -> bool {
        self.0.is_scalar()
    }

    /// What it holds, as far as that is known, without the cost of building a pandas dtype.
    #[getter]
    fn kind(&self) -> Result<&'static str> {
        Ok(match self.0.dtype()? {
            Kind::Bool => "bool",
            Kind::Number(numeric) => {
                if numeric.is_float() {
                    "float"
                } else {
                    "integer"
                }
            }
            Kind::Text => "text",
            Kind::Timestamp(..) => "timestamp",
            Kind::Duration(_) => "duration",
            Kind::Category => "category",
            Kind::Foreign => "foreign",
        })
    }

    /// Whether it is sure to have the same dtype, as only columns of native values can be.
    fn has_dtype_of(&self, other: &Self) -> Result<bool> {
        let (own, other) = (self.0.meta()?, other.0.meta()?);
        let is_native = !matches!(own.kind(), Kind::Category | Kind::Foreign);
        Ok(is_native && own.kind() == other.kind() && own.is_masked() == other.is_masked())
    }

    /// Whether it holds `datetime.date` objects, as days.
    #[getter]
    fn is_date(&self) -> Result<bool> {
        Ok(self.0.meta()?.storage().is_some_and(|storage| storage.is_temporal())
            && self.0.dtype()? == Kind::Foreign)
    }

    #[getter]
    fn is_masked(&self) -> Result<bool> {
        Ok(self.0.meta()?.is_masked())
    }

    fn meta(&self) -> Result<Table> {
        Ok(shoal::core::Table::from(self.0.meta()?).into())
    }
}

/// A column's name, the column, and a statistic's name, parameter, `skipna` and `min_count`.
type RequestFields = (String, Expr, (String, Option<f64>, bool, i64));

type GeneratedFields<'py> = (String, Option<f64>, Option<(PyRef<'py, Table>, bool)>);

fn requests(requests: Vec<RequestFields>) -> Vec<Request> {
    let request = |(name, column, (statistic, parameter, skipna, min_count)): RequestFields| {
        let plain = parameter
            .map_or_else(|| Statistic::new(&statistic), |parameter| Statistic::with(&statistic, parameter));
        (name.into(), column.0, Statistic { propagates_missing: !skipna, min_count, ..plain })
    };
    requests.into_iter().map(request).collect()
}

fn grouping(dropna: bool, order: &str) -> Result<Grouping> {
    let order = match order {
        "first-seen" => Order::FirstSeen,
        "key" => Order::ByKey,
        "ascending" => Order::Ascending,
        "descending" => Order::Descending,
        _ => return Err(Error::bug("an unknown order").into()),
    };
    Ok(Grouping { drops_missing: dropna, order })
}

/// Rows, with an index and columns that are expressions over them.
#[pyclass(frozen, module = "shoal._engine")]
pub struct Frame(pub frame::Frame);

fn frames(frames: &[PyRef<'_, Frame>]) -> Vec<frame::Frame> {
    frames.iter().map(|frame| frame.0.clone()).collect()
}

#[pymethods]
impl Frame {
    #[staticmethod]
    fn from_tables(tables: Vec<PyRef<'_, Table>>, levels: usize, names: Vec<String>) -> Self {
        Self(frame::Frame::from_tables(
            tables.iter().map(|table| table.share()).collect(),
            levels,
            shared(names),
        ))
    }

    #[staticmethod]
    fn from_tasks(
        tasks: Vec<Bound<'_, PyAny>>,
        meta: &Table,
        levels: usize,
        names: Vec<String>,
    ) -> Result<Self> {
        let mut converter = Converter::default();
        let plans = tasks.iter().map(|task| converter.plan(task)).collect::<Result<_>>()?;
        Ok(Self(frame::Frame::from_plans(plans, meta.batch()?, levels, shared(names))?))
    }

    #[staticmethod]
    fn from_scalars(labels: &Table, names: Vec<String>, columns: Vec<Vec<Expr>>) -> Result<Self> {
        let columns = shared(names).into_iter().zip(columns.into_iter().map(exprs)).collect();
        Ok(Self(frame::Frame::from_scalars(labels.batch()?, columns)?))
    }

    #[staticmethod]
    fn of_scalar(scalar: Expr) -> Result<Self> {
        Ok(Self(frame::Frame::of_scalar(scalar.0)?))
    }

    #[staticmethod]
    fn align(
        operands: Vec<PyRef<'_, Self>>,
        outer: bool,
        are_divided_alike: bool,
        sort: bool,
    ) -> Result<Vec<Self>> {
        let alignment = if !outer {
            Alignment::Left
        } else if sort {
            Alignment::Outer
        } else {
            Alignment::Union
        };
        Ok(frame::Frame::align(&frames(&operands), alignment, are_divided_alike)?
            .into_iter()
            .map(Self)
            .collect())
    }

    #[staticmethod]
    fn map_partitions(
        operands: Vec<PyRef<'_, Self>>,
        name: String,
        function: Py<PyAny>,
        meta: &Table,
        levels: usize,
        names: Vec<String>,
        has_effects: bool,
    ) -> Result<Self> {
        let call = PartitionCall {
            name,
            function: foreign(function),
            meta: meta.batch()?,
            levels,
            names: shared(names),
            has_effects,
        };
        Ok(Self(frame::Frame::map_partitions(&frames(&operands), call)?))
    }

    #[getter]
    fn index(&self) -> Vec<Expr> {
        wrapped(self.0.index())
    }

    #[getter]
    fn columns(&self) -> Vec<Expr> {
        wrapped(self.0.columns())
    }

    #[getter]
    fn names(&self) -> Vec<&str> {
        self.0.names().iter().map(AsRef::as_ref).collect()
    }

    #[getter]
    fn npartitions(&self) -> usize {
        self.0.partitions()
    }

    #[getter]
    fn token(&self) -> Result<u128> {
        Ok(self.0.token()?.into())
    }

    fn column(&self, position: usize) -> Option<Expr> {
        self.0.columns().get(position).cloned().map(Expr)
    }

    fn unknown_column(&self, name: &str) -> String {
        self.0.unknown_column(name).to_string()
    }

    fn select(&self, names: Vec<String>, columns: Vec<Expr>) -> Result<Self> {
        Ok(Self(self.0.select(shared(names).into_iter().zip(exprs(columns)))?))
    }

    fn with_index(&self, index: Vec<Expr>) -> Result<Self> {
        Ok(Self(self.0.with_index(exprs(index))?))
    }

    fn filter(&self, predicate: Expr) -> Result<Self> {
        Ok(Self(self.0.filter(predicate.0)?))
    }

    fn regroup(&self, groups: Vec<Vec<usize>>) -> Result<Self> {
        Ok(Self(self.0.regroup(groups)?))
    }

    fn head(&self, rows: usize) -> Result<Self> {
        Ok(Self(self.0.head(rows)?))
    }

    fn tail(&self, rows: usize) -> Result<Self> {
        Ok(Self(self.0.tail(rows)?))
    }

    #[staticmethod]
    fn concat(operands: Vec<PyRef<'_, Self>>) -> Result<Self> {
        Ok(Self(frame::Frame::concat(&frames(&operands))?))
    }

    fn split(&self, counts: Vec<usize>) -> Result<Self> {
        Ok(Self(self.0.split(counts)?))
    }

    fn sample(&self, fraction: f64, replace: bool, seed: u64) -> Result<Self> {
        let sampling = if replace {
            Sampling::WithReplacement(fraction)
        } else {
            Sampling::WithoutReplacement(fraction)
        };
        Ok(Self(self.0.sample(sampling, seed)?))
    }

    fn portion(&self, from: f64, to: f64, shuffles: bool, seed: u64) -> Result<Self> {
        Ok(Self(self.0.sample(Sampling::Portion { from, to, shuffles }, seed)?))
    }

    fn numbered(&self) -> Result<Self> {
        Ok(Self(self.0.numbered()?))
    }

    fn with_places(&self) -> Result<Self> {
        Ok(Self(self.0.with_places()?))
    }

    fn back_in_place(&self, places: Expr, npartitions: usize) -> Result<Self> {
        Ok(Self(self.0.back_in_place(places.0, npartitions)?))
    }

    fn look_up(&self, keys: Vec<Expr>, table: &Self, table_keys: Vec<Expr>) -> Result<Self> {
        Ok(Self(self.0.look_up(&exprs(keys), &table.0, exprs(table_keys))?))
    }

    fn distinct(&self, name: &str, column: Expr) -> Result<Expr> {
        Ok(Expr(self.0.distinct(name.into(), column.0, grouping(false, "first-seen")?)?))
    }

    /// Each column has a function's name, its degrees of freedom, and the least number of values.
    fn windows(
        &self,
        before: i64,
        after: i64,
        ticks: Option<i64>,
        columns: Vec<(Expr, String, f64, usize)>,
    ) -> Result<Self> {
        let column = |(column, name, ddof, least): (Expr, String, f64, usize)| {
            let statistic = match &*name {
                "shift" => return Ok((column.0, WindowFunction::Shift)),
                "sum" => Rolling::Sum,
                "mean" => Rolling::Mean,
                "min" => Rolling::Min,
                "max" => Rolling::Max,
                "var" => Rolling::Var(ddof),
                "std" => Rolling::Std(ddof),
                _ => return Err(Error::bug("an unknown window function")),
            };
            Ok((column.0, WindowFunction::Rolling(statistic, least)))
        };
        let reach = ticks.map_or(Reach::Rows(before, after), Reach::Ticks);
        Ok(Self(
            self.0.windows(reach, columns.into_iter().map(column).collect::<std::result::Result<_, _>>()?)?,
        ))
    }

    fn running(&self, name: &str, keys: Vec<Expr>, columns: Vec<Expr>) -> Result<Self> {
        let running = match name {
            "cumsum" => Running::Sum,
            "cumprod" => Running::Product,
            "cummin" => Running::Min,
            "cummax" => Running::Max,
            "ffill" => Running::Last,
            _ => return Err(Error::bug("an unknown running total").into()),
        };
        Ok(Self(self.0.running(running, &exprs(keys), &exprs(columns))?))
    }

    fn is_cut_like(&self, other: &Self) -> bool {
        self.0.is_cut_like(&other.0)
    }

    fn cut_like(&self, other: &Self) -> Result<Self> {
        Ok(Self(self.0.cut_like(&other.0)?))
    }

    fn partition_sizes(&self) -> Result<Plan> {
        Ok(Plan(self.0.partition_sizes()?))
    }

    fn bounds(&self, column: Expr) -> Result<Option<Table>> {
        Ok(self.0.bounds(&column.0)?.map(|bounds| shoal::core::Table::from(bounds).into()))
    }

    /// Each column is a name, and a Poisson mean, a table of choices and whether they are categories, or neither.
    #[staticmethod]
    fn timeseries(
        start: &Table,
        step: i64,
        bounds: Vec<u64>,
        columns: Vec<GeneratedFields<'_>>,
        seed: u64,
    ) -> Result<Self> {
        let column = |(name, mean, choices): GeneratedFields<'_>| {
            let generated = match choices {
                None => mean.map_or(Generated::Uniform, Generated::Poisson),
                Some((values, are_categories)) => Generated::Choice(
                    values.batch()?.columns.remove(0).into(),
                    if are_categories { Role::Categories } else { Role::Compression },
                ),
            };
            Ok((name, generated))
        };
        let (start, columns) =
            (start.batch()?.columns.remove(0), columns.into_iter().map(column).collect::<Result<_>>()?);
        Ok(Self(frame::Frame::timeseries(Timeseries { start, step, bounds, columns, seed })?))
    }

    fn shuffle(&self, keys: Vec<Expr>, npartitions: usize) -> Result<Self> {
        Ok(Self(self.0.shuffle(exprs(keys), npartitions)?))
    }

    fn sort(
        &self,
        keys: Vec<(Expr, bool)>,
        nulls_first: bool,
        npartitions: usize,
        bounds: Option<&Table>,
    ) -> Result<Self> {
        let (keys, descending) = keys.into_iter().unzip();
        Ok(Self(self.0.sort(
            exprs(keys),
            Ordering { descending, nulls_first },
            npartitions,
            bounds.map(|bounds| bounds.share().load()).transpose()?,
        )?))
    }

    fn sort_bounds(&self, keys: Vec<(Expr, bool)>, nulls_first: bool, npartitions: usize) -> Result<Plan> {
        let (keys, descending) = keys.into_iter().unzip();
        Ok(Plan(self.0.sort_bounds(exprs(keys), Ordering { descending, nulls_first }, npartitions)?))
    }

    #[pyo3(signature = (right, left_keys, right_keys, how, broadcast=None))]
    fn join(
        &self,
        right: &Self,
        left_keys: Vec<Expr>,
        right_keys: Vec<Expr>,
        how: &str,
        broadcast: Option<bool>,
    ) -> Result<Self> {
        let kind = match how {
            "inner" => JoinKind::Inner,
            "left" => JoinKind::Left,
            "right" => JoinKind::Right,
            "outer" => JoinKind::Outer,
            "leftsemi" => JoinKind::Semi,
            "left_anti" => JoinKind::LeftOnly,
            "right_anti" => JoinKind::RightOnly,
            _ => return Err(Error::InvalidArgument(format!("{how:?} is not a kind of join")).into()),
        };
        Ok(Self(self.0.join_by(&right.0, exprs(left_keys), exprs(right_keys), kind, broadcast)?))
    }

    fn carry(&self, name: &str, function: Py<PyAny>, backwards: bool) -> Result<Self> {
        Ok(Self(self.0.carry(name, foreign(function), backwards)?))
    }

    fn size(&self) -> Result<Expr> {
        Ok(Expr(self.0.size()?))
    }

    fn reduce(&self, items: Vec<RequestFields>) -> Result<Vec<Expr>> {
        Ok(wrapped(&self.0.reduce(&requests(items))?))
    }

    fn group_by(
        &self,
        keys: Vec<(String, Expr)>,
        items: Vec<RequestFields>,
        dropna: bool,
        order: &str,
    ) -> Result<Self> {
        let keys = keys.into_iter().map(|(name, key)| (name.into(), key.0)).collect();
        Ok(Self(self.0.group_by(keys, &requests(items), grouping(dropna, order)?)?))
    }

    fn value_counts(&self, dropna: bool, order: &str) -> Result<Self> {
        Ok(Self(self.0.value_counts(grouping(dropna, order)?)?))
    }

    fn uniform(&self, column: Expr) -> Result<Expr> {
        Ok(Expr(self.0.uniform(column.0)?))
    }

    fn categorize(&self, name: &str, column: Expr) -> Result<Expr> {
        Ok(Expr(self.0.categorize(name.into(), column.0)?))
    }

    fn describe(&self, quantiles: Vec<(String, f64)>) -> Result<Self> {
        Ok(Self(self.0.describe(&quantiles)?))
    }

    fn meta(&self) -> Result<Table> {
        Ok(shoal::core::Table::from(self.0.meta()?).into())
    }

    fn is_settled(&self) -> Result<bool> {
        Ok(self.0.is_settled()?)
    }

    fn has_effects(&self) -> Result<bool> {
        Ok(self.0.has_effects()?)
    }

    fn settle(&self, py: Python<'_>, executor: &Executor) -> Result<()> {
        Ok(py.detach(|| self.0.settle(executor))?)
    }

    fn plan(&self) -> Result<Plan> {
        Ok(Plan(self.0.plan()?))
    }

    fn plan_of_partitions(&self) -> Result<Plan> {
        Ok(Plan(self.0.plan_of_partitions()?))
    }

    fn partition_plans(&self) -> Result<Vec<Plan>> {
        Ok(self.0.partition_plans()?.into_iter().map(Plan).collect())
    }

    /// With the figures of the computation numbered `run`, if there is one.
    #[pyo3(signature = (run=None))]
    fn explain(&self, py: Python<'_>, run: Option<u64>) -> Result<String> {
        let computation =
            run.and_then(|run| shoal::runtime::events::read(|log| log.computation(run).cloned()));
        let measured = |key| {
            let computation = computation.as_ref()?;
            Some(shoal::dashboard::words::figures(&computation.steps[computation.position(key)?]))
        };
        Ok(py.detach(|| self.0.explain_with(&measured))?)
    }
}
