//! Calls that survive the interpreter's shutdown.
//!
//! Before 3.14, Python ends a thread that wants the GIL during shutdown by unwinding its stack, which
//! aborts the process when it reaches Rust. Here such a thread sleeps instead, as later Pythons make it.
//!
//! Invariant: `PyObject_Call` is declared as CPython defines it, apart from being allowed to unwind.
#![allow(unsafe_code)]

use pyo3::ffi::PyObject;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

type Call = unsafe extern "C-unwind" fn(*mut PyObject, *mut PyObject, *mut PyObject) -> *mut PyObject;

#[allow(clashing_extern_declarations, reason = "PyO3's own declaration cannot unwind")]
unsafe extern "C-unwind" {
    fn PyObject_Call(
        function: *mut PyObject,
        arguments: *mut PyObject,
        keywords: *mut PyObject,
    ) -> *mut PyObject;
}

struct SleepForever;

impl Drop for SleepForever {
    fn drop(&mut self) {
        loop {
            std::thread::park();
        }
    }
}

/// `function(*arguments, **keywords)`
pub fn call<'py>(
    function: &Bound<'py, PyAny>,
    arguments: &Bound<'py, PyTuple>,
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    // Through a pointer, or the optimiser would merge the two declarations and drop the guard.
    let (call, guard) = (std::hint::black_box(PyObject_Call as Call), SleepForever);
    // SAFETY: the references prove that this thread is attached and that the objects are alive.
    let result = unsafe {
        call(function.as_ptr(), arguments.as_ptr(), keywords.map_or(std::ptr::null_mut(), Bound::as_ptr))
    };
    std::mem::forget(guard);
    // SAFETY: the result is a new reference, or null with an exception set.
    unsafe { Bound::from_owned_ptr_or_err(function.py(), result) }
}
