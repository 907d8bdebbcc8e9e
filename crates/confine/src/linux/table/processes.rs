//! The calls that start a process or a program, or that act on another process.

use libc::*;
use linux_raw_sys::general as number;

use super::super::filter::argument;
use super::files::{at, here};
use super::refused::NEW_NAMESPACES;
use super::{Action, Setup, Supervision, Table};

const IOPRIO_WHO_PROCESS: u32 = 1;

pub fn add(table: &mut Table, setup: Setup) {
    let new_namespace = (argument(0).has_any(NEW_NAMESPACES), Action::Fail(EPERM));
    // Without the tracer, a served `fork` could fail with `EINTR`, which ends a shell.
    let fork = if setup.can_trace { setup.serve(|call, _| call.fork()) } else { Action::Pass };
    let new_thread = (argument(0).has_any(CLONE_THREAD), Action::Pass);
    table.choose(number::__NR_clone, &[new_namespace, new_thread], fork);
    table.always(calls!(; __NR_fork __NR_vfork), fork);
    add_tracing(table, setup);
    // These need the right to trace the other process, which Landlock keeps within one tree. In an
    // agent's tree that would let a helper read the agent's memory, so there they fail.
    table.always(
        calls! {
            __NR_process_vm_readv __NR_process_vm_writev __NR_process_madvise __NR_pidfd_getfd
            __NR_kcmp __NR_get_robust_list __NR_move_pages __NR_migrate_pages
        },
        if setup.is_agent { Action::Fail(EPERM) } else { Action::Pass },
    );

    let mut serve = |calls: &[u32], handler| table.always(calls, setup.serve(handler));
    serve(calls!(__NR_execve), |call, [a, b, c, ..]| call.execute(here(a), [b, c], 0));
    serve(calls!(__NR_execveat), |call, [a, b, c, d, e, _]| call.execute(at(a, b), [c, d], e));
    serve(calls!(__NR_kill), |call, [a, b, ..]| call.kill(a as i32, b as i32));
    serve(calls!(__NR_setpriority), |call, [a, b, ..]| {
        call.on_one_process(a as i32 == PRIO_PROCESS as i32, b as i32)
    });
    serve(calls!(__NR_ioprio_set), |call, [a, b, ..]| {
        call.on_one_process(a as u32 == IOPRIO_WHO_PROCESS, b as i32)
    });

    // The first argument of the rest is a process or a thread, and for some zero is the caller.
    let on_one_process = setup.serve(|call, [a, ..]| call.on_one_process(true, a as i32));
    table.always(calls!(__NR_pidfd_open), on_one_process);
    for &call in calls! {
        __NR_prlimit64 __NR_sched_setaffinity __NR_sched_setattr __NR_sched_setparam
        __NR_sched_setscheduler
    } {
        table.choose(call, &[(argument(0).is(0), Action::Pass)], on_one_process);
    }
    let (by_id, by_descriptor) = match setup.leaves_signals_to_landlock() {
        // Landlock keeps signals within the tree.
        true => (
            Action::Pass,
            setup.serve(|call, [a, b, ..]| call.kill_by_descriptor(a as i32, b as i32)),
        ),
        // `pidfd_send_signal` fails here, since its descriptor could be swapped after a check.
        // Programs fall back on `kill`.
        false => (on_one_process, setup.if_full(Action::Fail(ENOSYS))),
    };
    table.always(calls!(__NR_tkill __NR_tgkill __NR_rt_sigqueueinfo __NR_rt_tgsigqueueinfo), by_id);
    table.always(calls!(__NR_pidfd_send_signal), by_descriptor);
}

/// These are served only to learn which processes the keeper must trace, and which to let go of.
fn add_tracing(table: &mut Table, setup: Setup) {
    if setup.supervision == Supervision::Relayed {
        // A program that traced another would get to decide its calls, in the keeper's place.
        table.always(calls!(__NR_ptrace), Action::Fail(EPERM));
        return table.always(calls!(__NR_rt_sigaction), Action::Pass);
    }
    if !setup.can_trace || setup.supervision == Supervision::Unavailable {
        return table.always(calls!(__NR_rt_sigaction __NR_ptrace), Action::Pass);
    }
    // A handler for these signals is no reason to trace. All but SIGINT are caused by the thread
    // itself, and so never break off a call. Every Python program handles SIGINT, and raises an
    // exception that replaces the call's error anyway.
    let harmless =
        [SIGINT, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGSYS, SIGPIPE, SIGXFSZ];
    let only_looks = argument(1).is(0);
    let passed = [only_looks].into_iter().chain(harmless.map(|signal| argument(0).is(signal)));
    table.choose(
        number::__NR_rt_sigaction,
        &passed.map(|test| (test, Action::Pass)).collect::<Vec<_>>(),
        Action::Serve(|call, [_, b, ..]| call.set_handler(b)),
    );
    if setup.is_agent {
        return table.always(calls!(__NR_ptrace), Action::Fail(EPERM));
    }
    let attach = Action::Serve(|call, [_, b, ..]| call.attach_to(b as i32));
    let requests = [
        (argument(0).is(PTRACE_TRACEME), Action::Serve(|call, _| call.be_traced())),
        (argument(0).is(PTRACE_ATTACH), attach),
        (argument(0).is(PTRACE_SEIZE), attach),
    ];
    table.choose(number::__NR_ptrace, &requests, Action::Pass);
}
