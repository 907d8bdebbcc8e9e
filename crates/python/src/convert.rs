//! Values on their way in from Python, and out to it.

use std::fmt::Display;
use std::time::Duration;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::Serialize;

/// A result's JSON, and its stdout and stderr as they were written.
pub type Captured = (String, Vec<u8>, Vec<u8>);

pub fn json(value: &impl Serialize) -> PyResult<String> {
    serde_json::to_string(value).map_err(error)
}

pub fn error(cause: impl Display) -> PyErr {
    crate::Error::new_err(cause.to_string())
}

pub fn duration(seconds: f64) -> PyResult<Duration> {
    match seconds >= 0.0 {
        true => Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)),
        false => Err(PyValueError::new_err(format!("{seconds} is not a number of seconds"))),
    }
}

/// Calls into Python from one of belay's threads, where an exception can only be reported.
pub fn call_back<T>(
    function: &Py<PyAny>,
    call: impl FnOnce(&Bound<PyAny>) -> PyResult<T>,
) -> Option<T> {
    let attempt = |py: Python| {
        let function = function.bind(py);
        call(function).map_err(|error| error.write_unraisable(py, Some(function))).ok()
    };
    Python::try_attach(attempt).flatten()
}
