//! Items through the exchange. The host deals them into buckets as bytes, which are kept like any column.

use std::sync::Arc;

use arrow_array::LargeBinaryArray;
use arrow_array::cast::AsArray;
use shoal_core::exchange::chained;
use shoal_core::{
    Batch, Column, Context, Error, Foreign, Lowering, Node, Pile, Plan, Port, Result, Token, TokenMap, Value,
};

use crate::chain::Source;
use crate::part::Drain;
use crate::{Part, Sink};

/// Deals partitions with a sink, and gives `count` new ones. Each reads `each` buckets, one at a time, with
/// a function that makes an iterable of a list of bytes.
pub fn shuffle(
    parts: &[Arc<Part>],
    sink: &Arc<Sink>,
    store: &Arc<Sink>,
    count: usize,
    each: usize,
    read: &Foreign,
) -> Vec<Arc<Part>> {
    let drains =
        Vec::from_iter(parts.iter().map(|part| Drain::new(part.clone(), sink.clone(), store.clone())));
    let inputs = drains.iter().flat_map(|drain| drain.inputs().iter().cloned()).collect();
    let rank = drains.iter().map(Drain::rank).max().unwrap_or(0);
    let dealing: Plan =
        Arc::new(Dealing { token: Token::unique(), rank, drains, inputs, buckets: count * each });
    let buckets = |part: usize| {
        (part * each..(part + 1) * each)
            .map(|number| Arc::new(Bucket([dealing.clone()], number)) as Plan)
            .collect()
    };
    (0..count).map(|part| Part::of(Source::Buckets(each, read.clone()), buckets(part))).collect()
}

/// Hands a list of bytes to the memory budget.
pub(crate) fn keep(buckets: &Value, context: &dyn Context) -> Result<Value> {
    let empty = Value::from(Pile::default());
    let keep = |bucket: &Value| match bucket.as_bytes()? {
        [] => Ok(empty.clone()),
        bytes => Ok(Pile::from(
            context.keep(Batch::new(vec![Column::plain(LargeBinaryArray::from_iter_values([bytes]))]))?,
        )
        .into()),
    };
    buckets.as_list()?.iter().map(keep).collect::<Result<_>>().map(Value::List)
}

/// The list of the bytes that were dealt to one bucket.
pub(crate) fn load(bucket: &Value) -> Result<Value> {
    let bytes = |batch: Result<Batch>| match &batch?.columns[..] {
        [Column::Plain(array)] => Ok(Value::Bytes(array.as_binary::<i64>().value(0).into())),
        _ => Err(Error::bug("a bucket holds no bytes")),
    };
    chained([bucket.clone()])?.batches().map(bytes).collect::<Result<_>>().map(Value::List)
}

/// The ports of each shuffle's buckets.
#[derive(Default)]
struct Buckets(TokenMap<Vec<Port>>);

struct Dealing {
    token: Token,
    rank: u32,
    drains: Vec<Drain>,
    inputs: Vec<Plan>,
    buckets: usize,
}

impl Node for Dealing {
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
        self.drains.iter().try_for_each(|drain| drain.announce(lowering))
    }

    fn lower(&self, _: &[Port], lowering: &mut Lowering) -> Result<Port> {
        let dealt = self.drains.iter().map(|drain| drain.pieces(lowering)).collect::<Result<Vec<_>>>()?;
        let ports = lowering.graph.exchange(&dealt.concat(), self.buckets);
        Ok(lowering.planner::<Buckets>().0.entry(self.token).or_insert(ports)[0])
    }
}

struct Bucket([Plan; 1], usize);

impl Node for Bucket {
    fn token(&self) -> Token {
        self.0[0].token().derive("bucket", self.1)
    }

    fn rank(&self) -> u32 {
        self.0[0].rank()
    }

    fn inputs(&self) -> &[Plan] {
        &self.0
    }

    fn announce(&self, _: &mut Lowering) -> Result<()> {
        Ok(())
    }

    fn lower(&self, _: &[Port], lowering: &mut Lowering) -> Result<Port> {
        Ok(lowering.planner::<Buckets>().0[&self.0[0].token()][self.1])
    }
}
