//! A bag's partitions as plans. Steps are fused into whatever reads them, unless several do.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_core::{
    Context, Foreign, Kernel, Lowering, Node, Outcome, Plan, Port, Result, Token, TokenMap, Value, host,
};

use crate::chain::{Chain, Source};
use crate::{Kind, Program, Reduction, Sink, Span, Step, Text, interpreter};

/// Where nothing can tell, text is read in pieces of this size, so that one large file keeps all cores busy.
const PIECE_BYTES: u64 = 32 << 20;
/// Python's steps are slower, and their results wait in memory.
const HOST_PIECE_BYTES: u64 = 4 << 20;

/// One partition.
pub struct Part {
    token: Token,
    origin: Origin,
    /// What the source or the step reads.
    inputs: Vec<Plan>,
}

enum Origin {
    Source(Source),
    Step(Arc<Part>, Arc<Step>),
}

impl Part {
    pub(crate) fn of(source: Source, inputs: Vec<Plan>) -> Arc<Self> {
        Arc::new(Self { token: Token::unique(), origin: Origin::Source(source), inputs })
    }

    /// The lines of some spans.
    pub fn of_text(text: Arc<Text>, spans: Vec<Span>) -> Arc<Self> {
        Self::of(Source::Text(text, spans), Vec::new())
    }

    /// The items of an iterable that can be read many times.
    pub fn of_items(items: Foreign) -> Arc<Self> {
        Self::of(Source::Held(items), Vec::new())
    }

    /// The items of the iterables that some plans give, one after another.
    pub fn of_plans(plans: Vec<Plan>) -> Arc<Self> {
        Self::of(Source::Inputs(plans.len()), plans)
    }

    /// The items after a step.
    pub fn then(self: &Arc<Self>, step: Arc<Step>, inputs: Vec<Plan>) -> Arc<Self> {
        Arc::new(Self { token: Token::unique(), origin: Origin::Step(self.clone(), step), inputs })
    }

    /// Names it.
    pub fn token(&self) -> Token {
        self.token
    }

    /// The plan of a sink's result. `store` is the sink for items that several sinks read.
    pub fn drain(self: &Arc<Self>, sink: Arc<Sink>, store: Arc<Sink>) -> Plan {
        Arc::new(Drain::new(self.clone(), sink, store))
    }

    /// Itself, and what it is made from, back to the source.
    fn lineage(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        std::iter::successors(Some(self), |part| {
            if let Origin::Step(parent, _) = &part.origin { Some(parent) } else { None }
        })
    }
}

type NativeReduction = Option<Arc<Reduction<Program>>>;

#[derive(Default)]
struct Planner {
    readers: TokenMap<usize>,
    programs: TokenMap<Option<Arc<Program>>>,
    reductions: Vec<(Arc<Sink>, NativeReduction)>,
}

impl Planner {
    fn program(&mut self, step: &Step) -> Result<Option<Arc<Program>>> {
        if let Some(known) = self.programs.get(&step.token) {
            return Ok(known.clone());
        }
        let program = match step.kind {
            Kind::Flatten => Some(Program::new(Vec::new(), 0)),
            Kind::Map | Kind::Filter(_) if step.inputs == 0 => {
                interpreter::get()?.translate(&step.function, 1)?
            }
            _ => None,
        };
        Ok(self.programs.entry(step.token).or_insert(program.map(Arc::new)).clone())
    }

    fn reduction(&mut self, sink: &Arc<Sink>) -> Result<Option<Arc<Reduction<Program>>>> {
        if let Some(known) = self.reductions.iter().rfind(|known| Arc::ptr_eq(&known.0, sink)) {
            return Ok(known.1.clone());
        }
        let reduction =
            sink.reduction.as_ref().map(Reduction::translate).transpose()?.flatten().map(Arc::new);
        self.reductions.push((sink.clone(), reduction.clone()));
        Ok(reduction)
    }
}

pub struct Drain {
    token: Token,
    part: Arc<Part>,
    sink: Arc<Sink>,
    store: Arc<Sink>,
    inputs: Vec<Plan>,
    rank: u32,
}

impl Drain {
    pub fn new(part: Arc<Part>, sink: Arc<Sink>, store: Arc<Sink>) -> Self {
        let inputs = Vec::from_iter(part.lineage().flat_map(|part| part.inputs.iter().cloned()));
        let rank = inputs.iter().map(|input| input.rank()).max().unwrap_or(0);
        let token = if Arc::ptr_eq(&sink, &store) { part.token } else { Token::unique() };
        Self { token, part, sink, store, inputs, rank }
    }

    /// The kernel, and what it reads.
    fn chain(&self, lowering: &mut Lowering) -> Result<(Chain, Vec<Plan>)> {
        let (mut lineage, optimizes) = (Vec::from_iter(self.part.lineage()), lowering.options.optimize);
        lineage.reverse();
        let planner = lowering.planner::<Planner>();
        let Origin::Source(source) = &lineage[0].origin else { unreachable!("a lineage ends at its source") };
        let steps = Vec::from_iter(lineage.iter().filter_map(|part| {
            if let Origin::Step(_, step) = &part.origin { Some(step.clone()) } else { None }
        }));
        let is_text = optimizes && matches!(source, Source::Text(..));
        let translations =
            steps.iter().filter(|_| is_text).map_while(|step| planner.program(step).transpose());
        let programs = translations.collect::<Result<Vec<_>>>()?;
        // Nobody can tell if translated steps run twice, and that is quicker than storing their items.
        let is_shared = |&at: &usize| {
            at > programs.len()
                && lineage[at].token != self.token
                && planner.readers.get(&lineage[at].token) > Some(&1)
        };
        let inputs_from = |start: usize| lineage[start..].iter().flat_map(|part| part.inputs.iter().cloned());
        let sink = self.sink.clone();
        if let Some(shared) = (0..lineage.len()).rfind(is_shared) {
            let stored = lineage[shared].drain(self.store.clone(), self.store.clone());
            let chain = Chain {
                source: Source::Inputs(1),
                steps: steps[shared..].into(),
                programs: Vec::new(),
                sink,
                reduction: None,
            };
            return Ok((chain, [stored].into_iter().chain(inputs_from(shared + 1)).collect()));
        }
        let reduction =
            if is_text && programs.len() == steps.len() { planner.reduction(&sink)? } else { None };
        Ok((Chain { source: source.clone(), steps, programs, sink, reduction }, inputs_from(0).collect()))
    }

    /// The results of its pieces, if it may be read in several.
    pub fn pieces(&self, lowering: &mut Lowering) -> Result<Vec<Port>> {
        let (chain, inputs) = self.chain(lowering)?;
        let inputs = inputs.iter().map(|input| lowering.port(input)).collect::<Result<Vec<_>>>()?;
        let can_be_cut = (self.sink.join.is_some() || self.sink.deals)
            && chain.steps.iter().all(|step| step.kind != Kind::Whole);
        let size = if chain.programs.len() == chain.steps.len() && !self.sink.deals {
            PIECE_BYTES
        } else {
            HOST_PIECE_BYTES
        };
        let sources = match &chain.source {
            Source::Text(text, spans)
                if can_be_cut
                    && spans.iter().map(|span| span.bytes.end - span.bytes.start).sum::<u64>() > size =>
            {
                let pieces = |span: &Span| {
                    text.cut(
                        span,
                        (span.bytes.end - span.bytes.start)
                            .div_ceil((span.bytes.end - span.bytes.start).div_ceil(size).max(1)),
                    )
                };
                spans.iter().flat_map(pieces).map(|span| Source::Text(text.clone(), vec![span])).collect()
            }
            whole => vec![whole.clone()],
        };
        Ok(sources
            .into_iter()
            .map(|source| lowering.graph.add(Arc::new(Chain { source, ..chain.clone() }), &inputs))
            .collect())
    }
}

impl Node for Drain {
    fn token(&self) -> Token {
        self.token
    }

    fn rank(&self) -> u32 {
        self.rank
    }

    fn inputs(&self) -> &[Plan] {
        &self.inputs
    }

    fn announce(&self, lowering: &mut Lowering) -> Result<()> {
        lowering.has_effects = true;
        let readers = &mut lowering.planner::<Planner>().readers;
        for part in self.part.lineage() {
            let count = readers.entry(part.token).or_default();
            *count += 1;
            if *count > 1 {
                break;
            }
        }
        Ok(())
    }

    fn lower(&self, _: &[Port], lowering: &mut Lowering) -> Result<Port> {
        Ok(match (&self.pieces(lowering)?[..], &self.sink.join) {
            (pieces @ [_, _, ..], Some(join)) => lowering.graph.add(Arc::new(Join(join.clone())), pieces),
            (pieces, _) => pieces[0],
        })
    }
}

#[derive(Serialize, Deserialize)]
struct Join(Foreign);

#[typetag::serde(name = "BagJoin")]
impl Kernel for Join {
    fn name(&self) -> Arc<str> {
        "join-pieces".into()
    }

    fn run(&self, inputs: Vec<Value>, _: &dyn Context) -> Result<Outcome> {
        host::get()?.call(&self.0, vec![Value::List(inputs.into())], &[]).map(Outcome::One)
    }
}
