//! `belay_shell._native`: the Rust library, with the GIL released and results as its own JSON.
//!
//! Each call blocks. The Python half gives a session a thread, and so makes the waits interruptible.

#![cfg(feature = "extension")]

mod convert;
mod job;
mod options;
mod session;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;

pyo3::create_exception!(belay_shell, Error, PyException, "Something could not even start.");
pyo3::create_exception!(belay_shell, UndoError, Error, "The history could not be read or changed.");

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Error, UndoError, job::Job, options::RunOptions, session::Session};
}
