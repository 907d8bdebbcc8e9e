//! Compiling globs, which the library does in one step and with much memory.

use belay_gate::{Lease, Task};

use crate::support::aside::aside;
use crate::{Failure, Result};

/// Compiled globs, and the memory that they take.
pub(super) struct Globs<T> {
    pub matcher: T,
    _lease: Lease,
}

impl<T: Send + 'static> Globs<T> {
    /// Has the library `build` something from the globs in `texts`.
    pub fn new<'t>(
        texts: impl IntoIterator<Item = &'t [u8]>,
        task: &Task,
        build: impl FnOnce() -> std::result::Result<T, ignore::Error> + Send + 'static,
    ) -> Result<Self> {
        const SLOW_SIZE: usize = 4 << 20;
        let cost = |byte: &u8| if b"*?[{".contains(byte) { 2048 } else { 128 };
        let size = texts.into_iter().flatten().map(cost).sum();
        let lease = task.hold(size)?;
        aside(size > SLOW_SIZE, task, move |_| {
            build().map(|matcher| Self { matcher, _lease: lease })
        })?
        .map_err(Failure::fatal)
    }
}
