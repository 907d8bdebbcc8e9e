//! Makes system calls without the C library.
//!
//! The keeper shares its memory with belay, `errno` included, so a failing call through the C
//! library would change `errno` under one of belay's threads. Nothing here but [`checked`] touches
//! it.

use std::ffi::CStr;
use std::os::fd::RawFd;

use belay_gate::Errno;
use libc::c_long;

/// The error is a positive errno.
pub type Outcome = Result<usize, i32>;

/// Makes a system call. Each argument is a number or a pointer.
macro_rules! system_call {
    ($call:expr $(, $argument:expr)*) => {{
        let mut arguments = [0usize; 6];
        arguments.iter_mut().zip([$($argument as usize,)* 0]).for_each(|(slot, value)| *slot = value);
        $crate::platform::raw::enter($call, arguments)
    }};
}
pub(super) use system_call;

/// # Safety
///
/// The arguments must be valid for the call, as the kernel defines it.
pub unsafe fn enter(call: c_long, [a, b, c, d, e, f]: [usize; 6]) -> Outcome {
    let result: isize;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: this is the kernel's calling convention, and the caller vouches for the arguments.
    unsafe {
        std::arch::asm!(
            "syscall", inlateout("rax") call as isize => result,
            in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d, in("r8") e, in("r9") f,
            lateout("rcx") _, lateout("r11") _, options(nostack),
        );
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!(
            "svc 0", in("x8") call, inlateout("x0") a as isize => result,
            in("x1") b, in("x2") c, in("x3") d, in("x4") e, in("x5") f, options(nostack),
        );
    }
    if (-4095..0).contains(&result) { Err(-result as i32) } else { Ok(result as usize) }
}

/// Returns the mask that the thread had.
pub fn set_signal_mask(mask: u64) -> u64 {
    let mut old = 0u64;
    // SAFETY: both sets are the kernel's size, which is given.
    let _ = unsafe {
        system_call!(libc::SYS_rt_sigprocmask, libc::SIG_SETMASK, &raw const mask, &raw mut old, 8)
    };
    old
}

/// Gives a signal its default action, or with `ignores` none.
pub fn reset_signal(signal: i32, ignores: bool) {
    let action = [if ignores { libc::SIG_IGN } else { libc::SIG_DFL }, 0, 0, 0];
    // SAFETY: the array has the layout of the kernel's `sigaction`, and names no handler.
    let _ = unsafe { system_call!(libc::SYS_rt_sigaction, signal, &raw const action, 0, 8) };
}

pub fn close(fd: RawFd) {
    // SAFETY: the callers have a descriptor table of their own, in which nothing is owned.
    let _ = unsafe { system_call!(libc::SYS_close, fd) };
}

/// The result of a C call that returns -1 for failure.
pub fn checked(result: impl Into<i64>) -> Result<i64, Errno> {
    match result.into() {
        -1 => Err(belay_host::errno_of(&std::io::Error::last_os_error())),
        value => Ok(value),
    }
}

/// Calls `visit` with each name in a folder of procfs that is a number, and the folder's descriptor.
pub fn for_each_number_in(folder: &CStr, visit: impl Fn(i32, RawFd)) -> Outcome {
    const NAME_OFFSET: usize = 19;
    let mut entries = [0u8; 4096];
    // SAFETY: the path is a C string.
    let fd = unsafe {
        system_call!(libc::SYS_openat, libc::AT_FDCWD, folder.as_ptr(), libc::O_DIRECTORY)
    }?;
    while let Ok(length @ 1..) =
        // SAFETY: the buffer goes with its length.
        unsafe { system_call!(libc::SYS_getdents64, fd, &raw mut entries, entries.len()) }
    {
        let mut rest = entries.get(..length).unwrap_or_default();
        while let (Some(&[low, high]), Some(name)) = (rest.get(16..18), rest.get(NAME_OFFSET..)) {
            let digits = name.iter().take_while(|byte| byte.is_ascii_digit()).take(9);
            let number = digits.map(|digit| i32::from(digit - b'0')).reduce(|a, b| a * 10 + b);
            number.into_iter().for_each(|number| visit(number, fd as RawFd));
            rest = rest.get(usize::from(u16::from_ne_bytes([low, high]))..).unwrap_or_default();
        }
    }
    close(fd as RawFd);
    Ok(0)
}

/// Closes every descriptor from `first` on, or with `on_exec` has the next exec close them.
pub fn close_from(first: RawFd, on_exec: bool) -> Outcome {
    let flags = if on_exec { libc::CLOSE_RANGE_CLOEXEC } else { 0 };
    // SAFETY: the call takes only numbers, and the callers have a descriptor table of their own.
    unsafe { system_call!(libc::SYS_close_range, first, u32::MAX, flags) }.or_else(|_| {
        // The call came with Linux 5.9, and its flag with 5.11.
        for_each_number_in(c"/proc/self/fd", |fd, listing| match on_exec {
            _ if fd < first || fd == listing => {}
            true => {
                // SAFETY: as above.
                let _ =
                    unsafe { system_call!(libc::SYS_fcntl, fd, libc::F_SETFD, libc::FD_CLOEXEC) };
            }
            false => close(fd),
        })
    })
}
