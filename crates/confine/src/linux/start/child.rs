//! Between the clone and the exec: the child arranges its descriptors and confines itself.
//!
//! If any step fails, the program does not run. The child shares belay's memory: no allocation, no
//! locks, no `errno`, no panics.

use std::os::fd::RawFd;

use libc::*;

use super::super::raw::{self, Outcome, system_call};
use super::super::tracer::Relay;
use super::channel::{Tag, send};
use super::{Arrangement, Plan};

/// What root keeps: owning and reaching files, changing user, signalling, and low ports.
const KEPT_CAPABILITIES: u32 = 0b100_1111_1011;

pub extern "C" fn main(plan: *mut c_void) -> c_int {
    // SAFETY: the keeper passes on the plan that it was given.
    let plan = unsafe { &*plan.cast::<Plan>() };
    let mut channel = plan.channel;
    let Err((tag, errno)) = become_program(plan, &mut channel);
    let _ = send(channel, tag, [errno, 0], None);
    127
}

fn become_program(
    plan: &Plan,
    channel: &mut RawFd,
) -> Result<std::convert::Infallible, (Tag, i32)> {
    let because = |tag| move |errno| (tag, errno);
    let process = settle_in(plan).map_err(because(Tag::CannotStart))?;
    if let Some([_, far_end]) = plan.relay {
        Relay::await_tracer(far_end).map_err(because(Tag::CannotSupervise))?;
    }
    if let Some(ruleset) = plan.ruleset {
        restrict(ruleset).map_err(because(Tag::CannotConfine))?;
    }
    arrange_descriptors(plan, channel).map_err(because(Tag::CannotStart))?;
    for signal in 1..=64 {
        raw::reset_signal(signal, plan.ignored_signals >> (signal - 1) & 1 != 0);
    }
    let listener = install_filter(plan).map_err(because(Tag::CannotSupervise))?;
    send(*channel, Tag::Confined, [process as i32, 0], listener)
        .map_err(because(Tag::CannotStart))?;
    // Close the child's copy of the listener. If belay died now, that copy would keep the listener
    // alive, and the exec below would wait for ever.
    listener.into_iter().for_each(raw::close);
    // Last, since the steps above need descriptors that a low limit would deny them.
    for (resource, limits) in &plan.resource_limits {
        // SAFETY: the two numbers have the layout of a limit, and the old one is not asked for.
        unsafe { system_call!(SYS_prlimit64, 0, *resource, limits.as_ptr(), 0) }
            .map_err(because(Tag::CannotStart))?;
    }
    raw::set_signal_mask(0);
    let (file, arguments, environment) =
        (plan.file.as_ptr(), plan.arguments.as_ptr(), plan.environment.as_ptr());
    // SAFETY: a C string, and two arrays of them that end in null, all owned by the plan.
    let failure = unsafe { system_call!(SYS_execve, file, arguments, environment) };
    Err((Tag::CannotExecute, failure.err().unwrap_or(EINVAL)))
}

/// Takes on the folder, the umask and the terminal, and arranges to die with the keeper. Returns
/// the child's process id.
fn settle_in(plan: &Plan) -> Outcome {
    // SAFETY: these calls take only numbers, but for the pointer to the group's.
    unsafe {
        system_call!(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL)?;
        system_call!(SYS_fchdir, plan.folder)?;
        if let Some(umask) = plan.umask {
            system_call!(SYS_umask, umask)?;
        }
        let process = system_call!(SYS_getpid)?;
        if let Some(terminal) = plan.terminal {
            let group = process as pid_t;
            system_call!(SYS_setpgid, 0, 0)?;
            system_call!(SYS_ioctl, terminal, TIOCSPGRP, &raw const group)?;
        }
        Ok(process)
    }
}

fn restrict(ruleset: RawFd) -> Outcome {
    const CAPABILITY_VERSION: u32 = 0x2008_0522;
    let (header, mut sets) = ([CAPABILITY_VERSION, 0], [0u32; 6]);
    // SAFETY: the arrays have the layout of a capability header, and of two sets of three masks.
    unsafe {
        system_call!(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1)?;
        system_call!(SYS_capget, &raw const header, &raw mut sets)?;
        if sets != [0; 6] {
            let kept = [sets[0] & KEPT_CAPABILITIES, sets[1] & KEPT_CAPABILITIES, 0, 0, 0, 0];
            system_call!(SYS_capset, &raw const header, &raw const kept)?;
        }
        system_call!(SYS_landlock_restrict_self, ruleset, 0)
    }
}

/// Leaves open across the exec exactly the descriptors that the plan lists.
fn arrange_descriptors(plan: &Plan, channel: &mut RawFd) -> Outcome {
    let Arrangement { parked, given, channel: parked_channel } = &plan.descriptors;
    let put = |&(number, source): &(RawFd, RawFd), flags: c_int| {
        // SAFETY: the call takes only numbers, and the child has a descriptor table of its own.
        match unsafe { system_call!(SYS_dup3, source, number, flags) } {
            // The source is open, so it is the number that lies beyond the limit.
            Err(EBADF) => Err(EMFILE),
            outcome => outcome.map(drop),
        }
    };
    parked.iter().try_for_each(|pair| put(pair, O_CLOEXEC))?;
    *channel = *parked_channel;
    raw::close_from(0, true)?;
    given.iter().try_for_each(|pair| put(pair, 0)).map(|()| 0)
}

/// Returns the listener, if one is wanted.
fn install_filter(plan: &Plan) -> Result<Option<RawFd>, i32> {
    if plan.filter.is_empty() {
        return Ok(None);
    }
    let program =
        sock_fprog { len: plan.filter.len() as u16, filter: plan.filter.as_ptr().cast_mut() };
    let install = |flags: c_ulong| {
        // Older kernels slow a filtered process down with mitigations unless told not to.
        let flags = flags | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // SAFETY: the program points at the plan's instructions, and gives their number.
        unsafe { system_call!(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &raw const program) }
    };
    // With `WAIT_KILLABLE_RECV`, a call that the supervisor has received is not broken off by a
    // signal. Otherwise it could be restarted after it was performed, and so be done twice.
    let listening = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    let listener = match install(if plan.wants_listener { listening } else { 0 }) {
        // That flag came with Linux 5.19.
        Err(EINVAL) if plan.may_repeat_calls => install(SECCOMP_FILTER_FLAG_NEW_LISTENER),
        outcome => outcome,
    }?;
    Ok(plan.wants_listener.then_some(listener as RawFd))
}
