//! Arrays to and from pyarrow, through Arrow's C data interface.
//!
//! Invariant: a capsule named `arrow_schema` or `arrow_array` points to that struct, as the
//! interface requires of whoever made it. An array is moved out once, and left marked as released.
#![allow(unsafe_code)]

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi, to_ffi};
use arrow_array::{ArrayRef, make_array};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use shoal::core::Error;

use crate::error::Result;

/// An array that `pyarrow.array` takes without a copy.
#[pyclass(frozen, module = "shoal._engine")]
pub struct Exported(pub ArrayRef);

#[pymethods]
impl Exported {
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> Result<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        // The interface lets a producer keep its own type, and leaves any cast to the consumer.
        drop(requested_schema);
        let (array, schema) = to_ffi(&self.0.to_data()).map_err(Error::from)?;
        Ok((
            PyCapsule::new_with_value(py, schema, c"arrow_schema")?,
            PyCapsule::new_with_value(py, array, c"arrow_array")?,
        ))
    }
}

/// The array of an object that has `__arrow_c_array__`.
pub fn import(object: &Bound<'_, PyAny>) -> Result<ArrayRef> {
    let (schema, array): (Bound<'_, PyCapsule>, Bound<'_, PyCapsule>) =
        object.call_method0("__arrow_c_array__")?.extract()?;
    let schema = schema.pointer_checked(Some(c"arrow_schema"))?.cast::<FFI_ArrowSchema>();
    let array = array.pointer_checked(Some(c"arrow_array"))?.cast::<FFI_ArrowArray>();
    // SAFETY: the names were checked, and both capsules live until the end of this function.
    let mut data = unsafe { from_ffi(FFI_ArrowArray::from_raw(array.as_ptr()), schema.as_ref()) }
        .map_err(Error::from)?;
    data.align_buffers();
    Ok(make_array(data))
}
