//! The registers of a thread that is about to take a signal, and how they decide whether its call
//! starts again. The kernel's side is `arch_do_signal_or_restart`, in each architecture's `signal.c`.
//!
//! This runs in the keeper: no allocation, no locks, no `errno`, no panics.

use libc::*;

use super::super::raw::system_call;

pub struct Registers {
    thread: pid_t,
    values: user_regs_struct,
}

impl Registers {
    pub fn of(thread: pid_t) -> Option<Self> {
        // SAFETY: it is a plain C structure, for which all zeros is a valid value.
        let mut registers = Self { thread, values: unsafe { std::mem::zeroed() } };
        registers.transfer(PTRACE_GETREGSET as _).then_some(registers)
    }

    fn transfer(&mut self, request: c_long) -> bool {
        let (start, length) = ((&raw mut self.values).cast(), size_of::<user_regs_struct>());
        let mut buffer = iovec { iov_base: start, iov_len: length };
        // SAFETY: the buffer goes with its length, and has the layout of this set of registers.
        unsafe { system_call!(SYS_ptrace, request, self.thread, NT_PRSTATUS, &raw mut buffer) }
            .is_ok()
    }
}

#[cfg(target_arch = "x86_64")]
use super::super::listener::{RESTART_ALWAYS, RESTART_IF_ASKED, RESTART_IF_UNHANDLED};

/// On x86-64 the call's result is still one of the kernel's restart codes at this point, so the
/// tracer can swap it for another.
#[cfg(target_arch = "x86_64")]
impl Registers {
    pub fn call(&self) -> (u32, [u64; 6]) {
        let user_regs_struct { orig_rax, rdi, rsi, rdx, r10, r8, r9, .. } = self.values;
        (orig_rax as u32, [rdi, rsi, rdx, r10, r8, r9])
    }

    /// For a thread that is about to make a call. Says whether it worked.
    pub fn skip_call(mut self, result: c_long) -> bool {
        (self.values.orig_rax, self.values.rax) = (u64::MAX, result as u64);
        self.transfer(PTRACE_SETREGSET as _)
    }

    pub fn broken_off_call(&self) -> Option<(u32, [u64; 6])> {
        self.call_that_failed_with(RESTART_IF_ASKED).map(|_| self.call())
    }

    pub fn restart(self) {
        self.fail_with(RESTART_ALWAYS);
    }

    /// A traced thread is woken even by a signal that it ignores, and a few calls, such as `semop`,
    /// then fail outright. This has them fail only if a handler runs.
    #[allow(non_upper_case_globals, reason = "the names are the C library's")]
    pub fn undo_needless_failure(self) {
        match self.call_that_failed_with(EINTR) {
            // `close` must not be repeated: the descriptor is closed even when it fails.
            None | Some(SYS_close) => {}
            // A restart would begin the timeout anew. Event loops expect `EINTR` here, and know how
            // much time is left.
            Some(SYS_epoll_wait | SYS_epoll_pwait) if self.values.r10 as i32 >= 0 => {}
            Some(SYS_epoll_pwait2) if self.values.r10 != 0 => {}
            Some(_) => self.fail_with(RESTART_IF_UNHANDLED),
        }
    }

    fn call_that_failed_with(&self, errno: c_int) -> Option<c_long> {
        // The number is negative if the thread is in no call.
        let (call, result) = (self.values.orig_rax as c_long, self.values.rax as c_long);
        (call >= 0 && result == -c_long::from(errno)).then_some(call)
    }

    fn fail_with(mut self, errno: c_int) {
        self.values.rax = -c_long::from(errno) as u64;
        self.transfer(PTRACE_SETREGSET as _);
    }
}

/// On aarch64 the kernel has already moved the program counter back, to repeat the call. For a
/// handler without `SA_RESTART` it then undoes that, unless the tracer has changed the counter.
#[cfg(target_arch = "aarch64")]
impl Registers {
    pub fn call(&self) -> (u32, [u64; 6]) {
        let [a, b, c, d, e, f, _, _, call, ..] = self.values.regs;
        (call as u32, [a, b, c, d, e, f])
    }

    /// For a thread that is about to make a call. Says whether it worked.
    pub fn skip_call(mut self, result: c_long) -> bool {
        const NT_ARM_SYSTEM_CALL: c_int = 0x404;
        let mut no_call: c_int = -1;
        let mut buffer = iovec { iov_base: (&raw mut no_call).cast(), iov_len: size_of::<c_int>() };
        self.values.regs[0] = result as u64;
        // SAFETY: the buffer goes with its length.
        unsafe {
            system_call!(
                SYS_ptrace,
                PTRACE_SETREGSET,
                self.thread,
                NT_ARM_SYSTEM_CALL,
                &raw mut buffer
            )
        }
        .is_ok()
            && self.transfer(PTRACE_SETREGSET as _)
    }

    pub fn broken_off_call(&self) -> Option<(u32, [u64; 6])> {
        const SYSTEM_CALL_INSTRUCTION: u32 = 0xd400_0001;
        let mut code = 0u64;
        // SAFETY: the call writes one word.
        unsafe {
            system_call!(SYS_ptrace, PTRACE_PEEKTEXT, self.thread, self.values.pc, &raw mut code)
        }
        .ok()?;
        (code as u32 == SYSTEM_CALL_INSTRUCTION).then(|| self.call())
    }

    /// Flips a bit in the counter's top byte. The processor ignores that byte, but the kernel sees
    /// a change, and so leaves the restart in place.
    pub fn restart(mut self) {
        self.values.pc ^= 1 << 56;
        self.transfer(PTRACE_SETREGSET as _);
    }

    /// A call that has failed cannot be repeated, since its result has replaced its first argument.
    pub fn undo_needless_failure(self) {}
}
