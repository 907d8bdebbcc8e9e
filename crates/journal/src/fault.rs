//! The points at which tests fail a write or kill the writer. Outside tests they are nothing.

#[cfg(not(test))]
#[inline]
pub(crate) fn point() -> belay_host::Result<()> {
    Ok(())
}

#[cfg(test)]
pub(crate) use injected::*;

#[cfg(test)]
mod injected {
    use std::cell::Cell;
    use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub(crate) enum Fault {
        Kill,
        /// One write fails.
        Glitch,
        /// Every write fails from then on.
        FullDisk,
    }

    struct Killed;

    thread_local! {
        static PLANNED: Cell<Option<(Fault, usize)>> = const { Cell::new(None) };
        static HAS_STRUCK: Cell<bool> = const { Cell::new(false) };
    }

    pub(crate) fn point() -> belay_host::Result<()> {
        let Some((fault, countdown)) = PLANNED.get() else { return Ok(()) };
        if countdown > 0 {
            PLANNED.set(Some((fault, countdown - 1)));
            return Ok(());
        }
        HAS_STRUCK.set(true);
        match fault {
            Fault::Kill => resume_unwind(Box::new(Killed)),
            Fault::Glitch => PLANNED.set(None),
            Fault::FullDisk => {}
        }
        Err(belay_host::Errno::NOSPC)
    }

    /// Runs `work` with a fault at the given point, and tells whether it got that far.
    pub(crate) fn inject(fault: Fault, at: usize, work: impl FnOnce()) -> bool {
        PLANNED.set(Some((fault, at)));
        let ended = catch_unwind(AssertUnwindSafe(work));
        PLANNED.set(None);
        match ended {
            Err(panic) if !panic.is::<Killed>() => resume_unwind(panic),
            _ => HAS_STRUCK.take(),
        }
    }
}
