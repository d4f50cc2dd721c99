//! Closures that run later, in parallel.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use shoal_core::host::ForeignObject;
use shoal_core::{Context, Error, Foreign, Kernel, Outcome, Plan, Result, Value};
use shoal_delayed::Delayed;

/// A value that a closure will give. Clones share it, so in one computation the closure runs once.
pub struct Task<T>(Plan, PhantomData<fn() -> T>);

/// A task that calls `work`. The event log knows it by its `name`.
pub fn delayed<T: Send + Sync + 'static>(
    name: &str,
    work: impl Fn() -> Result<T> + Send + Sync + 'static,
) -> Task<T> {
    Task::new(name, Vec::new(), move |_, _| work())
}

impl<T: Send + Sync + 'static> Task<T> {
    pub(crate) fn new(
        name: &str,
        inputs: Vec<Plan>,
        work: impl Fn(&[Value], &dyn Context) -> Result<T> + Send + Sync + 'static,
    ) -> Self {
        let work = move |inputs: &[Value], context: &dyn Context| {
            Ok(Value::Foreign(Foreign::new(Held(Arc::new(work(inputs, context)?)))))
        };
        Self(Delayed::new(Closure(name.into(), Box::new(work)), inputs).plan(), PhantomData)
    }

    /// A task that calls `work` with this one's value.
    pub fn then<U: Send + Sync + 'static>(
        &self,
        name: &str,
        work: impl Fn(&T) -> Result<U> + Send + Sync + 'static,
    ) -> Task<U> {
        Task::new(name, vec![self.plan()], move |inputs, _| work(held::<T>(&inputs[0])?))
    }

    /// A task that calls `work` with the values of this one and another.
    pub fn with<O: Send + Sync + 'static, U: Send + Sync + 'static>(
        &self,
        other: &Task<O>,
        name: &str,
        work: impl Fn(&T, &O) -> Result<U> + Send + Sync + 'static,
    ) -> Task<U> {
        let inputs = vec![self.plan(), other.plan()];
        Task::new(name, inputs, move |inputs, _| work(held::<T>(&inputs[0])?, held::<O>(&inputs[1])?))
    }

    /// A task that calls `work` with the values of many, in order.
    pub fn combine<U: Send + Sync + 'static>(
        tasks: &[Self],
        name: &str,
        work: impl Fn(&[&T]) -> Result<U> + Send + Sync + 'static,
    ) -> Task<U> {
        Task::new(name, tasks.iter().map(Self::plan).collect(), move |inputs, _| {
            work(
                &inputs
                    .iter()
                    .map(|input| held::<T>(input).map(AsRef::as_ref))
                    .collect::<Result<Vec<_>>>()?,
            )
        })
    }

    /// Its plan, to [`compute`](crate::compute) beside others or on another executor.
    pub fn plan(&self) -> Plan {
        self.0.clone()
    }

    /// Its value, from what that plan gave.
    pub fn value_of(computed: &Value) -> Result<Arc<T>> {
        held(computed).cloned()
    }

    /// Runs it on this process's threads. The first error, or panic, of any task ends the run.
    pub fn compute(&self) -> Result<T> {
        let value = Self::value_of(&crate::compute_alone(self.plan())?)?;
        Arc::into_inner(value).ok_or_else(|| Error::bug("a result is still shared"))
    }
}

impl<T> Clone for Task<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

struct Held<T>(Arc<T>);

impl<T: Send + Sync + 'static> ForeignObject for Held<T> {}

impl<T> fmt::Display for Held<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(std::any::type_name::<T>())
    }
}

fn held<T: Send + Sync + 'static>(value: &Value) -> Result<&Arc<T>> {
    match value {
        Value::Foreign(object) if let Some(Held(inner)) = object.downcast() => Ok(inner),
        other => Err(Error::InvalidType(format!("{other:.80?} is no {}", std::any::type_name::<T>()))),
    }
}

type Work = dyn Fn(&[Value], &dyn Context) -> Result<Value> + Send + Sync;

struct Closure(Arc<str>, Box<Work>);

const STAYS_HERE: &str = "a Rust closure cannot go to another process";

impl Serialize for Closure {
    fn serialize<S: Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        Err(ser::Error::custom(STAYS_HERE))
    }
}

impl<'de> Deserialize<'de> for Closure {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(de::Error::custom(STAYS_HERE))
    }
}

#[typetag::serde]
impl Kernel for Closure {
    fn name(&self) -> Arc<str> {
        self.0.clone()
    }

    fn run(&self, inputs: Vec<Value>, context: &dyn Context) -> Result<Outcome> {
        self.1(&inputs, context).map(Outcome::One)
    }
}
