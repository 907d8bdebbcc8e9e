//! The keeper's life: start the child, reap the tree, and kill it when told to or when belay dies.
//!
//! It shares belay's memory: no allocation, no locks, no `errno`, no panics.

use std::os::fd::RawFd;
use std::sync::atomic::Ordering::SeqCst;

use libc::*;

use super::super::processes;
use super::super::raw::{self, system_call};
use super::super::tracer::Relay;
use super::channel::{Tag, send};
use super::{Plan, child};

pub extern "C" fn main(argument: *mut c_void) -> c_int {
    // SAFETY: `Keeper::start` passes a plan, and keeps it for as long as this process lives.
    let plan = unsafe { &*argument.cast::<Plan>() };
    raw::close(plan.other_end);
    raw::reset_signal(SIGCHLD, false);
    // The keeper can sleep until the child's exec, unless it must start tracing the child before
    // that.
    let flags = CLONE_VM | SIGCHLD | if plan.relay.is_some() { 0 } else { CLONE_VFORK };
    // SAFETY: the name is a C string. The child has its own stack and only reads the plan. If the
    // clone fails it sets the errno of the thread that started the keeper, which is waiting for us.
    let program = unsafe {
        let _ = system_call!(SYS_prctl, PR_SET_NAME, belay_gate::KEEPER_NAME.as_ptr());
        let take_terminal = |terminal| {
            system_call!(SYS_setsid).and_then(|_| system_call!(SYS_ioctl, terminal, TIOCSCTTY, 0))
        };
        let prepared = plan.terminal.map_or(Ok(0), take_terminal);
        match prepared.and_then(|_| system_call!(SYS_prctl, PR_SET_CHILD_SUBREAPER, 1)) {
            Ok(_) => clone(child::main, plan.stacks[1], flags, argument),
            Err(_) => -1,
        }
    };
    if program == -1 {
        let _ = send(plan.channel, Tag::CannotStart, [EAGAIN, 0], None);
        return 1;
    }
    plan.relay.into_iter().for_each(|[own_end, _]| Relay(own_end).begin(program));
    // SAFETY: these calls take only numbers.
    unsafe {
        // Out of belay's process group, so as to outlive a kill of the whole group.
        let _ = system_call!(SYS_setpgid, 0, 0);
        let _ = system_call!(SYS_dup3, plan.channel, CHANNEL, 0);
        let _ = plan.relay.map(|[own_end, _]| system_call!(SYS_dup3, own_end, RELAY.0, 0));
    }
    let relay = plan.relay.map(|_| RELAY);
    let _ = raw::close_from(relay.map_or(CHANNEL, |relay| relay.0) + 1, false);
    watch(program, plan, relay);
    0
}

const CHANNEL: RawFd = 0;
const RELAY: Relay = Relay(1);

/// Returns when no process of the tree is left.
fn watch(program: pid_t, plan: &Plan, relay: Option<Relay>) {
    let child_ended = 1u64 << (SIGCHLD - 1);
    // SAFETY: the set is the kernel's size, which is given.
    let signals =
        unsafe { system_call!(SYS_signalfd4, -1isize, &raw const child_ended, 8, SFD_NONBLOCK) };
    let signals = signals.map_or(-1, |fd| fd as RawFd);
    let mut is_killing = signals == -1;
    while reap(program, plan, relay) {
        if is_killing {
            kill_children();
        }
        // A child that dies leaves its own children to the keeper, so killing takes rounds.
        let round = timespec { tv_sec: 0, tv_nsec: 5_000_000 };
        let limit = if is_killing { &raw const round } else { std::ptr::null() };
        let requests = if is_killing { [-1; 2] } else { [CHANNEL, relay.map_or(-1, |it| it.0)] };
        let watched = [signals, requests[0], requests[1]];
        let mut watched = watched.map(|fd| pollfd { fd, events: POLLIN, revents: 0 });
        let mut discarded = [0u8; 128];
        // SAFETY: each buffer goes with its length, and the limit is null or a `timespec`.
        unsafe {
            let _ = system_call!(SYS_ppoll, &raw mut watched, watched.len(), limit, 0, 8);
            let _ = system_call!(SYS_read, signals, &raw mut discarded, discarded.len());
        }
        is_killing |= watched[1].revents != 0 && !plan.board.serve_request(CHANNEL);
        is_killing |= watched[2].revents != 0 && !RELAY.take_answer();
    }
}

/// Collects the children that have ended, and resumes the traced threads that have stopped. Reports
/// the program's end, and says whether any child is left.
fn reap(program: pid_t, plan: &Plan, relay: Option<Relay>) -> bool {
    let stops = if plan.terminal.is_some() { WUNTRACED } else { 0 };
    let mut program_status = None;
    let any_left = loop {
        let mut status = 0;
        // SAFETY: the status is an `int`, and no usage is asked for.
        match unsafe {
            system_call!(SYS_wait4, -1isize, &raw mut status, WNOHANG | __WALL | stops, 0)
        } {
            Ok(0) => break true,
            Ok(traced)
                if status >> 16 == PTRACE_EVENT_SECCOMP
                    && let Some(relay) = relay =>
            {
                relay.pass_on_call(traced as pid_t)
            }
            Ok(stopped) if WIFSTOPPED(status) => {
                let is_suspended = plan.board.resume(stopped as pid_t, status);
                if is_suspended && stops != 0 && stopped == program as usize {
                    let _ = send(CHANNEL, Tag::Stopped, [0, 0], None);
                }
            }
            Ok(ended) if ended == program as usize => program_status = Some(status),
            Ok(ended) => _ = plan.board.hold.settle(ended as pid_t, false),
            Err(_) => break false,
        }
    };
    if let Some(status) = program_status {
        plan.written.store(bytes_written().unwrap_or(u64::MAX), SeqCst);
        let _ = send(CHANNEL, Tag::Exited, [status, any_left.into()], None);
    }
    any_left
}

/// The bytes written by all the processes that the keeper has reaped. belay could not read this
/// once the keeper had gone.
fn bytes_written() -> Option<u64> {
    let mut text = [0u8; 256];
    // SAFETY: the path is a C string, and the buffer goes with its length.
    let length = unsafe {
        let fd = system_call!(SYS_openat, AT_FDCWD, c"/proc/self/io".as_ptr(), O_RDONLY).ok()?;
        let length = system_call!(SYS_read, fd, &raw mut text, text.len());
        raw::close(fd as RawFd);
        length.ok()?
    };
    processes::bytes_written(str::from_utf8(text.get(..length)?).ok()?)
}

/// Only children are killed, because their ids cannot go to others before the keeper reaps them.
fn kill_children() {
    let _ = raw::for_each_number_in(c"/proc", |process, _| {
        if process > 0 && is_child(process) {
            // SAFETY: the call takes only numbers.
            let _ = unsafe { system_call!(SYS_kill, process, SIGKILL) };
        }
    });
}

fn is_child(process: pid_t) -> bool {
    let only_look = WEXITED | WNOHANG | WNOWAIT | __WALL;
    // SAFETY: with null for the information and the usage, the call writes nothing.
    unsafe { system_call!(SYS_waitid, P_PID, process, 0, only_look, 0) }.is_ok()
}
