//! The calls that open or change a file.
//!
//! The letters are the call's arguments in order, as its man page lists them.

use libc::{AT_FDCWD, AT_REMOVEDIR, AT_SYMLINK_NOFOLLOW, EACCES, EPERM};
use libc::{F_SETFL, F_SETOWN, RWF_NOAPPEND};
use libc::{O_ACCMODE, O_APPEND, O_CREAT, O_PATH, O_TRUNC, O_WRONLY};
use linux_raw_sys::general as number;

use super::super::calls::{Handler, Name, TimeUnit};
use super::super::filter::argument;
use super::super::landlock::ABI_WITH_TRUNCATION;
use super::{Action, Setup, Supervision, Table};

const NO_FOLLOW: u64 = AT_SYMLINK_NOFOLLOW as u64;

pub fn at(folder: u64, path: u64) -> Name {
    Name { folder: folder as i32, path }
}

pub fn here(path: u64) -> Name {
    Name { folder: AT_FDCWD, path }
}

pub fn add(table: &mut Table, setup: Setup) {
    add_opening(table, setup);
    add_entries(table, setup);
    add_attributes(table, setup);
    add_overwriting(table, setup);
}

fn add_opening(table: &mut Table, setup: Setup) {
    let mut open = |calls: &[u32], flags, handler: Handler| {
        // An `O_PATH` descriptor cannot be injected into a process. It passes, since it gives
        // nothing that `stat` would not.
        let mut cases = vec![(argument(flags).has_any(O_PATH), Action::Pass)];
        if setup.supervision != Supervision::Full && setup.landlock_abi < ABI_WITH_TRUNCATION {
            // Before ABI 3, Landlock lets `O_TRUNC` empty a file that is not opened for writing.
            let mode = argument(flags).masked(O_ACCMODE | O_TRUNC);
            let tests = [mode.is(O_TRUNC), mode.is(O_ACCMODE | O_TRUNC)];
            cases.extend(tests.map(|test| (test, Action::Fail(EACCES))));
        }
        calls.iter().for_each(|&call| table.choose(call, &cases, setup.serve(handler)));
    };
    open(calls!(__NR_openat), 2, |call, [a, b, c, d, ..]| call.open(at(a, b), c as i32, d as u32));
    open(calls!(; __NR_open), 1, |call, [a, b, c, ..]| call.open(here(a), b as i32, c as u32));
    let mut serve = |calls: &[u32], handler| table.always(calls, setup.serve(handler));
    serve(calls!(; __NR_creat), |call, [a, b, ..]| {
        call.open(here(a), O_CREAT | O_WRONLY | O_TRUNC, b as u32)
    });
    serve(calls!(__NR_umask), |call, _| call.set_umask());
}

fn add_entries(table: &mut Table, setup: Setup) {
    let mut serve = |calls: &[u32], handler| table.always(calls, setup.serve(handler));
    serve(calls!(__NR_mkdirat), |call, [a, b, c, ..]| call.make_folder(at(a, b), c as u32));
    serve(calls!(; __NR_mkdir), |call, [a, b, ..]| call.make_folder(here(a), b as u32));
    serve(calls!(__NR_mknodat), |call, [a, b, c, ..]| call.make_node(at(a, b), c as u32));
    serve(calls!(; __NR_mknod), |call, [a, b, ..]| call.make_node(here(a), b as u32));
    serve(calls!(__NR_symlinkat), |call, [a, b, c, ..]| call.make_link(a, at(b, c)));
    serve(calls!(; __NR_symlink), |call, [a, b, ..]| call.make_link(a, here(b)));
    serve(calls!(__NR_linkat), |call, [a, b, c, d, e, _]| {
        call.hard_link(at(a, b), at(c, d), e as i32)
    });
    serve(calls!(; __NR_link), |call, [a, b, ..]| call.hard_link(here(a), here(b), 0));
    serve(calls!(__NR_unlinkat), |call, [a, b, c, ..]| call.remove(at(a, b), c));
    serve(calls!(; __NR_unlink), |call, [a, ..]| call.remove(here(a), 0));
    serve(calls!(; __NR_rmdir), |call, [a, ..]| call.remove(here(a), AT_REMOVEDIR as u64));
    serve(calls!(__NR_renameat2), |call, [a, b, c, d, e, _]| {
        call.rename(at(a, b), at(c, d), e as u32)
    });
    serve(calls!(__NR_renameat), |call, [a, b, c, d, ..]| call.rename(at(a, b), at(c, d), 0));
    serve(calls!(; __NR_rename), |call, [a, b, ..]| call.rename(here(a), here(b), 0));
}

/// Landlock has no right for any of these, bar truncation in its later versions.
fn add_attributes(table: &mut Table, setup: Setup) {
    let truncate: Handler = |call, [a, b, ..]| call.truncate(call.subject(here(a), 0)?, b);
    let truncate = match setup.landlock_abi < ABI_WITH_TRUNCATION {
        true => setup.serve_blind_spot(truncate),
        false => setup.serve(truncate),
    };
    table.always(calls!(__NR_truncate), truncate);

    let mut serve = |calls: &[u32], handler| table.always(calls, setup.serve_blind_spot(handler));
    serve(calls!(__NR_fchmodat2), |call, [a, b, c, d, ..]| {
        call.set_mode(call.subject(at(a, b), d)?, c)
    });
    serve(calls!(__NR_fchmodat), |call, [a, b, c, ..]| {
        call.set_mode(call.subject(at(a, b), 0)?, c)
    });
    serve(calls!(; __NR_chmod), |call, [a, b, ..]| call.set_mode(call.subject(here(a), 0)?, b));
    serve(calls!(__NR_fchmod), |call, [a, b, ..]| call.set_mode(call.open_subject(a)?, b));
    serve(calls!(__NR_fchownat), |call, [a, b, c, d, e, _]| {
        call.set_owner(call.subject(at(a, b), e)?, c, d)
    });
    serve(calls!(; __NR_chown), |call, [a, b, c, ..]| {
        call.set_owner(call.subject(here(a), 0)?, b, c)
    });
    serve(calls!(; __NR_lchown), |call, [a, b, c, ..]| {
        call.set_owner(call.subject(here(a), NO_FOLLOW)?, b, c)
    });
    serve(calls!(__NR_fchown), |call, [a, b, c, ..]| call.set_owner(call.open_subject(a)?, b, c));
    serve(calls!(__NR_utimensat), |call, [a, b, c, d, ..]| {
        call.set_times(at(a, b), d, c, TimeUnit::Nanoseconds)
    });
    serve(calls!(; __NR_futimesat), |call, [a, b, c, ..]| {
        call.set_times(at(a, b), 0, c, TimeUnit::Microseconds)
    });
    serve(calls!(; __NR_utimes), |call, [a, b, ..]| {
        call.set_times(here(a), 0, b, TimeUnit::Microseconds)
    });
    serve(calls!(; __NR_utime), |call, [a, b, ..]| {
        call.set_times(here(a), 0, b, TimeUnit::Seconds)
    });
}

/// When a file is opened only to append, the journal notes its length and does not save its
/// content. These are all the calls by which that descriptor could still change the content, so
/// each has it saved first.
fn add_overwriting(table: &mut Table, setup: Setup) {
    let overwrite = setup.serve(|call, [a, ..]| call.overwrite_open_file(a as i32));
    table.always(calls!(__NR_ftruncate), overwrite);
    table.always(
        calls!(__NR_fallocate),
        setup.serve(|call, [a, b, _, d, ..]| call.allocate(a as i32, b as i32, d)),
    );
    let ignores_append = argument(5).has_any(RWF_NOAPPEND);
    table.choose(number::__NR_pwritev2, &[(ignores_append, overwrite)], Action::Pass);
    table.always(calls!(__NR_io_submit), setup.serve(|call, [_, b, c, ..]| call.submit_io(b, c)));

    let command = argument(1);
    let mut cases = Vec::new();
    if !setup.leaves_signals_to_landlock() {
        // These choose the process that gets `SIGIO`. The second names it in memory, where it could
        // be changed after a check, so it is refused.
        let set_owner = setup.serve(|call, [_, _, c, ..]| call.on_one_process(true, c as i32));
        cases.push((command.is(F_SETOWN), set_owner));
        cases.push((command.is(number::F_SETOWN_EX), setup.if_full(Action::Fail(EPERM))));
    }
    cases.push((command.is_not(F_SETFL), Action::Pass));
    cases.push((argument(2).has_any(O_APPEND), Action::Pass));
    table.choose(number::__NR_fcntl, &cases, overwrite);
}
