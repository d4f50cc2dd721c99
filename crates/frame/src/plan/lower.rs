//! Turns the frames of a computation into tasks.

use std::rc::Rc;
use std::sync::Arc;

use hashbrown::HashMap;
use shoal_core::{Error, Kernel, Label, Lowering, Node, Plan, Port, Result, Token, TokenMap};

use super::demand::{Demand, Effort};
use super::{Expr, ExprKind, Feed, Rows, ScanRequest, Step};
use crate::exec::{Branch, Layout, Pipeline, Program, Project, Work};

/// The plan of a stage that has one partition.
pub fn plan(stage: Rows) -> Plan {
    let demand = Demand::of(std::slice::from_ref(&stage), Effort::None);
    let has_effects = demand.each_stage().any(|stage| stage.has_effects());
    let inputs = demand.each_stage().flat_map(|stage| stage.plans().iter().cloned()).collect();
    Arc::new(StageNode { stage, inputs, has_effects })
}

/// A plan for each partition of a stage.
pub fn partition_plans(stage: &Rows) -> Vec<Plan> {
    let whole = plan(stage.clone());
    let node = |partition| {
        Arc::new(PartitionNode { stage: stage.clone(), whole: [whole.clone()], partition }) as Plan
    };
    (0..stage.partitions()).map(node).collect()
}

struct StageNode {
    stage: Rows,
    inputs: Vec<Plan>,
    has_effects: bool,
}

impl Node for StageNode {
    fn token(&self) -> Token {
        self.stage.token()
    }

    fn rank(&self) -> u32 {
        self.stage.rank()
    }

    fn inputs(&self) -> &[Plan] {
        &self.inputs
    }

    fn announce(&self, lowering: &mut Lowering) -> Result<()> {
        lowering.has_effects |= self.has_effects;
        lowering.planner::<Planner>().roots.push(self.stage.clone());
        Ok(())
    }

    fn lower(&self, _: &[Port], lowering: &mut Lowering) -> Result<Port> {
        Ok(stage_ports(&self.stage, lowering)?[0])
    }
}

struct PartitionNode {
    stage: Rows,
    whole: [Plan; 1],
    partition: usize,
}

impl Node for PartitionNode {
    fn token(&self) -> Token {
        self.stage.token().derive("partition", self.partition)
    }

    fn rank(&self) -> u32 {
        self.stage.rank()
    }

    fn inputs(&self) -> &[Plan] {
        &self.whole
    }

    fn announce(&self, _: &mut Lowering) -> Result<()> {
        Ok(())
    }

    fn lower(&self, _: &[Port], lowering: &mut Lowering) -> Result<Port> {
        Ok(stage_ports(&self.stage, lowering)?[self.partition])
    }
}

/// What the frames of one computation share.
#[derive(Default)]
struct Planner {
    roots: Vec<Rows>,
    demand: Option<Rc<Demand>>,
    stage_ports: TokenMap<Rc<[Port]>>,
    feed_ports: HashMap<usize, Vec<Port>>,
}

fn demand(lowering: &mut Lowering) -> Rc<Demand> {
    let effort = if lowering.options.optimize { Effort::Rewrite } else { Effort::None };
    let Planner { roots, demand, .. } = lowering.planner();
    demand.get_or_insert_with(|| Rc::new(Demand::of(roots, effort))).clone()
}

fn stage_ports(rows: &Rows, lowering: &mut Lowering) -> Result<Rc<[Port]>> {
    if let Some(ports) = lowering.planner::<Planner>().stage_ports.get(&rows.token()) {
        return Ok(ports.clone());
    }
    let demand = demand(lowering);
    let (Step::Stage(stage), Some(wanted)) = (rows.step(), demand.stages.get(&rows.token())) else {
        return Err(Error::bug("a stage was not announced"));
    };
    let mut inputs = Vec::new();
    for feed in wanted.feeds.clone() {
        if !lowering.planner::<Planner>().feed_ports.contains_key(&feed) {
            lower_pass(&demand, demand.pass_of[feed], lowering)?;
        }
        inputs.extend(lowering.planner::<Planner>().feed_ports.remove(&feed));
    }
    if !stage.plans().is_empty() {
        inputs.push(stage.plans().iter().map(|plan| lowering.port(plan)).collect::<Result<_>>()?);
    }
    let first_task = lowering.graph.tasks.len();
    let ports: Rc<[Port]> = stage.lower(&wanted.need, inputs, &mut lowering.graph)?.into();
    lowering.graph.label_from(first_task, label(rows.token(), rows.describe()));
    lowering.planner::<Planner>().stage_ports.insert(rows.token(), ports.clone());
    Ok(ports)
}

fn label(key: Token, detail: String) -> Label {
    let name = detail.split([' ', ':']).next().unwrap_or_default().into();
    Label { key, name, detail: Some(detail.into()), files: None }
}

/// What the event log knows a pass by.
pub fn pass_key(demand: &Demand, position: usize) -> Token {
    demand.passes[position].base.token().derive("pass", position)
}

fn pass_label(demand: &Demand, position: usize) -> Label {
    let (pass, key) = (&demand.passes[position], pass_key(demand, position));
    if let Step::Scan(source) = pass.base.step() {
        return Label {
            files: source.reads_files().then(|| pass.base.token()),
            ..label(key, source.describe())
        };
    }
    let filters = demand.feeds_of(pass).any(|feed| !feed.rows.predicates().is_empty());
    label(key, if filters { "filter and compute columns" } else { "compute columns" }.into())
}

/// Adds one fused task for each piece of the base, with one output for each feed.
fn lower_pass(demand: &Demand, position: usize, lowering: &mut Lowering) -> Result<()> {
    let (pass, label) = (&demand.passes[position], pass_label(demand, position));
    let optimize = lowering.options.optimize;
    let feeds: Vec<&Feed> = demand.feeds_of(pass).collect();
    let (mut layout, broadcast_ports) = broadcasts(demand, &feeds, lowering)?;
    let pushed = if optimize { demand.pushed_filters(pass)? } else { Vec::new() };
    let after_pushed = || feeds.iter().flat_map(|feed| feed.all_exprs().skip(pushed.len()));
    let columns = match demand.stages.get(&pass.base.token()) {
        Some(stage) => stage.need.outputs.clone(),
        None if optimize => Vec::from_iter(Expr::columns(after_pushed())),
        None => (0..pass.base.names().len()).collect(),
    };
    let filter_columns: Vec<Vec<usize>> =
        pushed.iter().map(|&filter| Vec::from_iter(Expr::columns([filter]))).collect();
    let compile_filter = |(&filter, columns): (&&Expr, &Vec<usize>)| {
        layout.set_columns(&pass.base, columns);
        Program::compile([filter], &layout)
    };
    let filters = pushed.iter().zip(&filter_columns).map(compile_filter).collect::<Result<_>>()?;

    let mut by_rows: Vec<Vec<usize>> = Vec::new();
    for (output, feed) in feeds.iter().enumerate() {
        match by_rows.iter_mut().find(|outputs| feeds[outputs[0]].rows.token() == feed.rows.token()) {
            Some(outputs) => outputs.push(output),
            None => by_rows.push(vec![output]),
        }
    }
    let compile_branch = |outputs: Vec<usize>| {
        layout.set_columns(&pass.base, &columns);
        let predicates = feeds[outputs[0]].rows.predicates();
        let sinks =
            outputs.iter().map(|&output| (output, &feeds[output].exprs[..], feeds[output].sink.clone()));
        Branch::compile(&predicates, pushed.len(), sinks.collect(), &mut layout)
    };
    let branches = by_rows.into_iter().map(compile_branch).collect::<Result<_>>()?;
    let name = label.name.clone();
    let work = Arc::new(Work { name, broadcasts: broadcast_ports.len(), filters, branches });

    let each_alone = || (0..pass.base.partitions()).map(|partition| vec![partition]).collect();
    let mut tasks = Vec::new();
    if let Step::Scan(source) = pass.base.step() {
        let groups =
            pass.groups.clone().or_else(|| feeds.iter().any(|feed| feed.keeps_partitions).then(each_alone));
        let predicates = if optimize { demand.shared_filters(pass) } else { Vec::new() };
        let sieve = |term: &Expr| match term.as_key_filter().map(|(key, sieve)| (key.kind(), sieve))? {
            (&ExprKind::Column(column), sieve) => Some((column, layout.broadcasts[&sieve.token()].0)),
            _ => None,
        };
        let request = ScanRequest {
            sieves: predicates
                .iter()
                .flat_map(|predicate| predicate.terms("and"))
                .filter_map(sieve)
                .collect(),
            columns: &columns,
            filters: filter_columns,
            predicates: &predicates,
            groups: groups.as_deref(),
            needs_true_row_numbers: source
                .row_numbers()
                .is_some_and(|column| demand.needs_true_row_numbers(pass, column)),
            limit: feeds[0].limit.filter(|_| optimize && feeds[0].rows.predicates().len() == pushed.len()),
        };
        tasks.extend(source.scans(&request, lowering)?.into_iter().map(|scan| (Some(scan), Vec::new())));
    } else {
        let ports = stage_ports(&pass.base, lowering)?;
        let groups: Vec<Vec<usize>> = match pass.groups.clone() {
            None => (0..ports.len()).map(|port| vec![port]).collect(),
            Some(groups) if demand.stages[&pass.base.token()].need.partitions => groups,
            Some(_) => vec![(0..ports.len()).collect()],
        };
        tasks.extend(
            groups.iter().map(|group| (None, group.iter().map(|&partition| ports[partition]).collect())),
        );
    }

    let project =
        projection(&feeds, &columns).map(|outputs| Arc::new(Project { name: work.name.clone(), outputs }));
    let mut ports = vec![Vec::with_capacity(tasks.len()); feeds.len()];
    let first_task = lowering.graph.tasks.len();
    for (piece, (scan, partitions)) in tasks.into_iter().enumerate() {
        let inputs = [&broadcast_ports[..], &partitions].concat();
        let kernel: Arc<dyn Kernel> = match &project {
            Some(project) if scan.is_none() => project.clone(),
            _ => Arc::new(Pipeline { work: work.clone(), scan, piece }),
        };
        let outputs = lowering.graph.add_many(kernel, &inputs, feeds.len());
        ports.iter_mut().zip(outputs).for_each(|(ports, output)| ports.push(output));
    }
    lowering.graph.label_from(first_task, label);
    lowering.planner::<Planner>().feed_ports.extend(pass.feeds.iter().copied().zip(ports));
    Ok(())
}

/// Where each feed's columns are among those of its base, if the feeds do nothing but pick them.
fn projection(feeds: &[&Feed], columns: &[usize]) -> Option<Vec<Vec<usize>>> {
    let position = |expr: &Expr| match expr.kind() {
        ExprKind::Column(column) => columns.binary_search(column).ok(),
        _ => None,
    };
    let only_picks = |feed: &Feed| feed.sink.changes_nothing() && feed.rows.predicates().is_empty();
    feeds.iter().map(|feed| only_picks(feed).then(|| feed.exprs.iter().map(position).collect())?).collect()
}

/// The ports of the stages that the feeds broadcast from, and where each scalar is among them.
fn broadcasts(demand: &Demand, feeds: &[&Feed], lowering: &mut Lowering) -> Result<(Layout, Vec<Port>)> {
    let (mut layout, mut ports, mut inputs) = (Layout::default(), Vec::new(), TokenMap::new());
    for part in Expr::parts(feeds.iter().flat_map(|feed| feed.all_exprs())) {
        if let ExprKind::Broadcast { stage, column, .. } = part.kind() {
            let port = stage_ports(stage, lowering)?[0];
            let input = *inputs.entry(stage.token()).or_insert_with(|| {
                ports.push(port);
                ports.len() - 1
            });
            let position = demand.stages[&stage.token()].need.outputs.binary_search(column);
            layout
                .broadcasts
                .insert(part.token(), (input, position.map_err(|_| Error::bug("a scalar was pruned"))?));
        }
    }
    Ok((layout, ports))
}
