//! What stands between the embedding code and belay's own.

use std::panic::{AssertUnwindSafe, catch_unwind};

use belay_gate::stack;

pub(super) const INTERNAL_ERROR: &str = "internal error";

/// Runs `work` with room on the stack, however small the caller's is. `None` means that it panicked.
pub(super) fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(|| stack::with_room(|_| work()))).ok()
}

/// The same for work that can fail, as a panic then does.
pub(super) fn guarded_or<T, E>(
    error: fn(String) -> E,
    work: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    guarded(work).unwrap_or_else(|| Err(error(INTERNAL_ERROR.into())))
}
