//! Delayed calls. They stay Python objects until they are computed, so that the garbage collector
//! can see a cycle that runs through one.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use shoal::core::{Token, TokenMap};
use shoal::delayed::{Argument, Call, Delayed};

use crate::compute::Plan;
use crate::error::Result;
use crate::host::foreign;

/// How deep containers are searched for lazy values.
const DEEPEST: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    User,
    /// Shoal's own code, which could run twice unseen.
    Internal,
    /// Rebuilds a container, within the task that takes it.
    Container,
}

/// A call. Any argument that is a `Task` or a `Plan` stands for its result.
#[pyclass(frozen, subclass, module = "shoal._engine")]
pub struct Task {
    #[pyo3(get, name = "_function")]
    function: Py<PyAny>,
    /// The positional arguments, then one for each keyword.
    arguments: Box<[Py<PyAny>]>,
    #[pyo3(get, name = "_keywords")]
    keywords: Vec<String>,
    #[pyo3(get, name = "_name")]
    name: Py<PyString>,
    /// Whatever the subclass wants to keep.
    #[pyo3(get, name = "_details")]
    details: Option<Py<PyAny>>,
    token: Token,
    role: Role,
}

#[pymethods]
impl Task {
    #[new]
    #[pyo3(signature = (function, name, arguments, keywords=None, details=None, token=None, *, traverse=true, internal=false))]
    #[allow(clippy::too_many_arguments, reason = "one Python signature")]
    fn new(
        function: Py<PyAny>,
        name: Py<PyString>,
        arguments: Bound<'_, PyTuple>,
        keywords: Option<Bound<'_, PyDict>>,
        details: Option<Py<PyAny>>,
        token: Option<u128>,
        traverse: bool,
        internal: bool,
    ) -> PyResult<Self> {
        let (mut arguments, mut names) = (arguments, Vec::new());
        if let Some(keywords) = keywords.filter(|keywords| !keywords.is_empty()) {
            names = keywords.keys().extract()?;
            arguments =
                PyTuple::new(arguments.py(), arguments.iter().chain(keywords.values()).collect::<Vec<_>>())?;
        }
        if traverse
            && !arguments
                .iter_borrowed()
                .all(|argument| is_atom(&argument) || argument.is_instance_of::<Self>())
        {
            arguments = lazy_items(&arguments, &mut Vec::new())?.unwrap_or(arguments);
        }
        let (token, role) = (
            token.map_or_else(Token::unique, Token::from),
            if internal { Role::Internal } else { Role::User },
        );
        Ok(Self { function, arguments: unbound(&arguments), keywords: names, name, details, token, role })
    }

    #[getter(_arguments)]
    fn arguments<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.arguments)
    }

    #[getter(_is_container)]
    fn is_container(&self) -> bool {
        self.role == Role::Container
    }

    #[getter(_token)]
    fn token(&self) -> u128 {
        self.token.into()
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyTuple>> {
        let Self { function, name, keywords, details, token, .. } = this.get();
        let arguments = this.get().arguments(this.py())?;
        let fields = (this.get_type(), function, name, arguments, keywords, details, u128::from(*token));
        (this.py().import("shoal.delayed")?.getattr("_restore")?, fields).into_pyobject(this.py())
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> std::result::Result<(), PyTraverseError> {
        visit.call(&self.function)?;
        self.arguments.iter().try_for_each(|argument| visit.call(argument))?;
        visit.call(&self.details)
    }
}

/// Not a tuple, which would be one more object for the garbage collector to visit.
fn unbound(items: &Bound<'_, PyTuple>) -> Box<[Py<PyAny>]> {
    items.iter().map(Bound::unbind).collect()
}

fn is_atom(object: &Bound<'_, PyAny>) -> bool {
    object.is_exact_instance_of::<PyInt>()
        || object.is_exact_instance_of::<PyString>()
        || object.is_exact_instance_of::<PyFloat>()
        || object.is_none()
        || object.is_exact_instance_of::<PyBool>()
        || object.is_exact_instance_of::<PyBytes>()
}

/// The items with a task in place of each that is lazy, if any is. `open` holds the containers that
/// are being searched, so that one which contains itself is left as it is.
fn lazy_items<'py>(
    items: &Bound<'py, PyAny>,
    open: &mut Vec<usize>,
) -> PyResult<Option<Bound<'py, PyTuple>>> {
    let mut changed = Vec::new();
    for (position, item) in items.try_iter()?.enumerate() {
        changed.extend(lazy_form(&item?, open)?.map(|form| (position, form)));
    }
    if changed.is_empty() {
        return Ok(None);
    }
    let mut all = items.try_iter()?.collect::<PyResult<Vec<_>>>()?;
    changed.into_iter().for_each(|(position, form)| all[position] = form);
    PyTuple::new(items.py(), all).map(Some)
}

fn lazy_form<'py>(object: &Bound<'py, PyAny>, open: &mut Vec<usize>) -> PyResult<Option<Bound<'py, PyAny>>> {
    static TAKE_APART: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let (py, address) = (object.py(), object.as_ptr() as usize);
    if is_atom(object) || open.contains(&address) {
        return Ok(None);
    } else if object.is_instance_of::<Task>() || object.is_exact_instance_of::<Plan>() {
        return Ok(Some(object.clone()));
    } else if open.len() == DEEPEST {
        return Err(pyo3::exceptions::PyRecursionError::new_err(format!(
            "an argument is nested more than {DEEPEST} deep; wrap it in delayed(..., traverse=False)"
        )));
    }
    let parts = TAKE_APART.import(py, "shoal._containers", "argument_parts")?.call1((object,))?;
    if parts.is_none() || parts.is_instance_of::<Task>() {
        return Ok((!parts.is_none()).then_some(parts));
    }
    let (rebuild, items): (Py<PyAny>, Bound<'_, PyAny>) = parts.extract()?;
    open.push(address);
    let items = lazy_items(&items, open);
    open.pop();
    let container = |items: Bound<'_, PyTuple>| {
        let name = pyo3::intern!(py, "container").clone().unbind();
        let (arguments, token) = (unbound(&items), Token::unique());
        let task = Task {
            function: rebuild,
            arguments,
            keywords: Vec::new(),
            name,
            details: None,
            token,
            role: Role::Container,
        };
        Bound::new(py, task).map(Bound::into_any)
    };
    items?.map(container).transpose()
}

/// Turns tasks into plans, each once.
#[derive(Default)]
pub struct Converter {
    plans: TokenMap<shoal::core::Plan>,
}

impl Converter {
    /// The plan of a `Task` or a `Plan`.
    pub fn plan(&mut self, root: &Bound<'_, PyAny>) -> Result<shoal::core::Plan> {
        if let Ok(plan) = root.cast_exact::<Plan>() {
            return Ok(plan.get().0.clone());
        }
        let root = root.cast::<Task>().map_err(PyErr::from)?;
        // Chains can be a million long, so the stack is explicit.
        let mut stack = vec![(root.clone(), false)];
        while let Some((task, inputs_are_done)) = stack.pop() {
            let token = task.get().token;
            if inputs_are_done {
                let mut inputs = Vec::new();
                let delayed = Delayed::named(token, self.call(&task, &mut inputs)?, inputs);
                self.plans.insert(
                    token,
                    if task.get().role == Role::User { delayed } else { delayed.without_effects() }.plan(),
                );
            } else if !self.plans.contains_key(&token) {
                stack.push((task.clone(), true));
                push_inputs(&task, &mut stack);
            }
        }
        Ok(self.plans[&root.get().token].clone())
    }

    fn call(&self, task: &Bound<'_, Task>, inputs: &mut Vec<shoal::core::Plan>) -> Result<Call> {
        let (py, task) = (task.py(), task.get());
        let mut arguments = Vec::with_capacity(task.arguments.len());
        for argument in task.arguments.iter().map(|argument| argument.bind(py)) {
            let input = match (argument.cast::<Task>(), argument.cast_exact::<Plan>()) {
                (Ok(nested), _) if nested.get().role == Role::Container => {
                    arguments.push(Argument::Nested(Box::new(self.call(nested, inputs)?)));
                    continue;
                }
                (Ok(input), _) => Some(self.plans[&input.get().token].clone()),
                (_, plan) => plan.ok().map(|plan| plan.get().0.clone()),
            };
            arguments.push(if input.is_some() {
                Argument::Input
            } else {
                Argument::Literal(foreign(argument.clone().unbind()))
            });
            inputs.extend(input);
        }
        let (name, function) = (task.name.to_string_lossy(py).into(), foreign(task.function.clone_ref(py)));
        Ok(Call { name, function, arguments, keywords: task.keywords.clone() })
    }
}

fn push_inputs<'py>(task: &Bound<'py, Task>, stack: &mut Vec<(Bound<'py, Task>, bool)>) {
    for input in
        task.get().arguments.iter().filter_map(|argument| argument.bind(task.py()).cast::<Task>().ok())
    {
        if input.get().role == Role::Container {
            push_inputs(input, stack)
        } else {
            stack.push((input.clone(), false))
        }
    }
}
