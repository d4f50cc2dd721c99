//! The language that embeds Shoal, and its objects.

use std::any::Any;
use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::{Error, Result, Token, Value};

/// An object of the host language.
pub trait ForeignObject: Any + Send + Sync + fmt::Display {}

/// A shared handle on an object of the host language. Only the [`Host`] can look inside.
#[derive(Clone)]
pub struct Foreign(Arc<dyn ForeignObject>);

impl Foreign {
    /// Wraps an object.
    pub fn new(object: impl ForeignObject) -> Self {
        Self(Arc::new(object))
    }

    /// The object, if it is a `T`.
    pub fn downcast<T: ForeignObject>(&self) -> Option<&T> {
        (&*self.0 as &dyn Any).downcast_ref()
    }
}

impl fmt::Display for Foreign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Foreign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What the engine asks of the language that embeds it.
pub trait Host: Send + Sync {
    /// Calls a function. The last `keywords.len()` arguments are passed by name.
    fn call(&self, function: &Foreign, arguments: Vec<Value>, keywords: &[String]) -> Result<Value>;

    /// Calls one of the host's own helpers, which stand in where there is no native kernel.
    fn delegate(&self, helper: &str, arguments: Vec<Value>) -> Result<Value>;

    /// Turns an object into bytes.
    fn pickle(&self, object: &Foreign) -> Result<Vec<u8>>;

    /// The same for an array, unless it holds objects that a copy would not stand in for.
    fn pickle_by_value(&self, array: &Foreign) -> Result<Option<Vec<u8>>>;

    /// Undoes [`Host::pickle`].
    fn unpickle(&self, bytes: &[u8]) -> Result<Foreign>;

    /// Names an object by its contents.
    fn token(&self, object: &Foreign) -> Result<Token>;

    /// Runs a worker thread's whole life, so that the host can keep state for it.
    fn adopt_thread(&self, life: &mut (dyn FnMut() + Send));

    /// Runs `work` under the host's interpreter lock, so that many calls take it once.
    fn with_lock(&self, work: &mut dyn FnMut());

    /// Fails if the user has asked to stop. It takes the interpreter lock.
    fn check_interrupt(&self) -> Result<()>;

    /// An exception, with the calls that led to it.
    fn traceback(&self, exception: &Foreign) -> Result<String>;

    /// The host's name for this thread.
    fn thread(&self) -> Result<u64>;

    /// The user's functions that one of the host's threads is in, outermost first.
    fn stack(&self, thread: u64) -> Result<Vec<String>>;
}

static HOST: OnceLock<Box<dyn Host>> = OnceLock::new();

/// Sets the process's host. A process has one interpreter, so later calls change nothing.
pub fn install(host: impl Host + 'static) {
    HOST.get_or_init(|| Box::new(host));
}

/// The process's host, if Shoal is embedded.
pub fn installed() -> Option<&'static dyn Host> {
    HOST.get().map(AsRef::as_ref)
}

/// The process's host, for work that cannot be done without one.
pub fn get() -> Result<&'static dyn Host> {
    installed().ok_or_else(|| {
        Error::Unsupported("this step has no native kernel for these types, and needs Python".into())
    })
}
