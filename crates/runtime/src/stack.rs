//! Room on the stack, whatever the size of the thread that belay was called on.

use std::cell::Cell;

use rustix::process::{Resource, getrlimit};

/// Enough to parse, expand, print and drop the deepest tree that any of the parsers accepts.
const RESERVE: usize = if cfg!(debug_assertions) { 4 << 20 } else { 1 << 20 };
/// How far the stack may grow before what is left is looked at again.
const STRIDE: usize = 64 << 10;

thread_local! {
    /// The stack position at which the reserve was last checked, or zero if it never was.
    static MARK: Cell<usize> = const { Cell::new(0) };
    static IS_ROOMY_MAIN_THREAD: bool = belay_host::system::is_main_thread()
        && getrlimit(Resource::Stack).current.is_none_or(|size| size >= 2 * RESERVE as u64);
}

/// Runs `work` with the reserve beneath it, on a new stretch of stack if need be.
///
/// Now and then `work` is told by how much the stack has grown, so that it can be accounted for.
#[inline]
pub fn with_room<T>(work: impl FnOnce(usize) -> T) -> T {
    if MARK.get().wrapping_sub(position()) < STRIDE { work(0) } else { with_new_mark(work) }
}

#[cold]
#[inline(never)]
fn with_new_mark<T>(work: impl FnOnce(usize) -> T) -> T {
    let outer = OuterMark(MARK.get());
    let growth = outer.0.saturating_sub(position()).min(RESERVE);
    let marked = || {
        MARK.set(position());
        work(growth)
    };
    // Finding the end of the main thread's stack means reading /proc, which would slow every start.
    if outer.0 == 0 && IS_ROOMY_MAIN_THREAD.with(|it| *it) {
        return marked();
    }
    stacker::maybe_grow(RESERVE, 4 * RESERVE, marked)
}

struct OuterMark(usize);

impl Drop for OuterMark {
    fn drop(&mut self) {
        MARK.set(self.0);
    }
}

/// About where the stack pointer is.
#[inline(always)]
fn position() -> usize {
    let local = 0u8;
    (&raw const local).addr()
}
