//! The seccomp filter: which calls pass, which fail, and which come to the supervisor.

use libc::*;

use super::numbers::*;

/// A `prctl` option that only this filter answers, by which a nested belay knows where it is.
pub const PROBE: u32 = 0x6265_6c61;
pub const PROBE_ANSWER: c_int = EOWNERDEAD;

/// A spare argument that marks the message which hands over the listener. Nobody could answer it.
pub const HANDOVER: u32 = PROBE;

const F_SETOWN_EX: u32 = 15;
const RWF_NOAPPEND: c_int = 0x20;
const FIOSETOWN: u32 = 0x8901;
const SIOCSPGRP: u32 = 0x8902;
const FS_IOC_FSSETXATTR: u32 = 0x401c_5820;
const FS_IOC_ENABLE_VERITY: u32 = 0x4080_6685;
const FS_IOC_SET_ENCRYPTION_POLICY: u32 = 0x800c_6613;
const NEW_NAMESPACES: c_int = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET;

const ALLOW: u32 = SECCOMP_RET_ALLOW;
const NOTIFY: u32 = SECCOMP_RET_USER_NOTIF;

const fn fail(errno: c_int) -> u32 {
    SECCOMP_RET_ERRNO | errno as u32
}

/// A test on the low half of an argument, which is all that the kernel reads of an `int`.
#[derive(Clone, Copy)]
enum Test {
    Is(u32, u32),
    IsNot(u32, u32),
    HasAny(u32, c_int),
}

/// The first test that holds gives the action.
struct Rule {
    call: c_long,
    tests: Vec<(Test, u32)>,
    otherwise: u32,
}

#[derive(Default)]
struct Rules(Vec<Rule>);

impl Rules {
    fn always(&mut self, action: u32, calls: &[c_long]) {
        calls.iter().for_each(|&call| self.choose(call, &[], action));
    }

    fn choose(&mut self, call: c_long, tests: &[(Test, u32)], otherwise: u32) {
        if call >= 0 {
            self.0.push(Rule { call, tests: tests.to_vec(), otherwise });
        }
    }
}

/// With no supervisor, what it would have judged is left to Landlock.
pub fn build(
    is_supervised: bool,
    scopes_signals: bool,
    judges_datagrams: bool,
) -> Vec<sock_filter> {
    let mut rules = Rules::default();
    add_closed_doors(&mut rules);
    if is_supervised {
        add_file_calls(&mut rules);
        add_network_calls(&mut rules, judges_datagrams);
        add_process_calls(&mut rules, scopes_signals);
        add_fcntl(&mut rules, scopes_signals);
    }
    rules.0.sort_by_key(|rule| rule.call);
    let mut program = vec![
        load(4),
        jump(BPF_JEQ, AUDIT_ARCH, 1, 0),
        finish(fail(ENOSYS)),
        load(0),
        // The x32 calls have a high bit set, so this covers them too.
        jump(BPF_JGT, LAST_REVIEWED as u32, 0, 1),
        finish(fail(ENOSYS)),
    ];
    program.extend(search(&rules.0));
    program
}

/// Ways round the supervisor, and ways to the user's terminal and the rest of the machine.
fn add_closed_doors(rules: &mut Rules) {
    use Test::*;
    // Their arguments are out of the filter's sight. Programs fall back on the older calls.
    rules.always(fail(ENOSYS), &[SYS_openat2, SYS_clone3, SYS_io_uring_setup, USELIB]);
    rules.always(fail(ENOSYS), &[SYS_add_key, SYS_request_key, SYS_keyctl]);
    rules.always(fail(EPERM), &[SYS_open_by_handle_at, SYS_chroot, SYS_pivot_root, SYS_setns]);
    rules.always(fail(EPERM), &[SYS_mount, SYS_umount2, SYS_open_tree, SYS_move_mount, SYS_fsopen]);
    rules.always(fail(EPERM), &[SYS_bpf, SYS_perf_event_open, SYS_userfaultfd, SYS_fanotify_init]);
    for call in [SYS_clone, SYS_unshare] {
        rules.choose(call, &[(HasAny(0, NEW_NAMESPACES), fail(EPERM))], ALLOW);
    }
    let new_listener = HasAny(1, SECCOMP_FILTER_FLAG_NEW_LISTENER as c_int);
    rules.choose(SYS_seccomp, &[(new_listener, fail(EBUSY))], ALLOW);
    // A process that is not dumpable would hide its arguments from the supervisor.
    let options = [(Is(0, PR_SET_DUMPABLE as u32), fail(0)), (Is(0, PROBE), fail(PROBE_ANSWER))];
    rules.choose(SYS_prctl, &options, ALLOW);
    let requests = [
        TIOCSTI as u32,
        TIOCLINUX as u32,
        FIOSETOWN,
        SIOCSPGRP,
        FS_IOC_SETFLAGS as u32,
        FS_IOC_SETVERSION as u32,
        FS_IOC_FSSETXATTR,
        FS_IOC_ENABLE_VERITY,
        FS_IOC_SET_ENCRYPTION_POLICY,
    ];
    rules.choose(SYS_ioctl, &requests.map(|request| (Is(1, request), fail(EPERM))), ALLOW);
}

fn add_file_calls(rules: &mut Rules) {
    // Such a descriptor cannot be injected, and gives nothing that `stat` would not.
    rules.choose(OPEN, &[(Test::HasAny(1, O_PATH), ALLOW)], NOTIFY);
    rules.choose(SYS_openat, &[(Test::HasAny(2, O_PATH), ALLOW)], NOTIFY);
    rules.always(NOTIFY, &[CREAT, MKDIR, SYS_mkdirat, MKNOD, SYS_mknodat, SYS_umask]);
    rules.always(NOTIFY, &[LINK, SYS_linkat, SYMLINK, SYS_symlinkat]);
    rules.always(NOTIFY, &[UNLINK, RMDIR, SYS_unlinkat, RENAME, RENAMEAT, SYS_renameat2]);
    rules.always(NOTIFY, &[CHMOD, SYS_fchmod, SYS_fchmodat, FCHMODAT2]);
    rules.always(NOTIFY, &[CHOWN, LCHOWN, SYS_fchown, SYS_fchownat]);
    rules.always(NOTIFY, &[UTIME, UTIMES, FUTIMESAT, SYS_utimensat]);
    rules.always(NOTIFY, &[SYS_truncate, SYS_ftruncate]);
    let only_reserves = [0, FALLOC_FL_KEEP_SIZE as u32].map(|mode| (Test::Is(1, mode), ALLOW));
    rules.choose(SYS_fallocate, &only_reserves, NOTIFY);
    rules.choose(SYS_pwritev2, &[(Test::HasAny(5, RWF_NOAPPEND), NOTIFY)], ALLOW);
    // The journal does not keep attributes. Programs are used to file systems that have none.
    rules.always(fail(EOPNOTSUPP), &[SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr]);
    rules.always(fail(EOPNOTSUPP), &[SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr]);
}

fn add_network_calls(rules: &mut Rules, judges_datagrams: bool) {
    use Test::*;
    rules.always(NOTIFY, &[SYS_socket, SYS_connect, SYS_bind, SYS_listen]);
    // A fast open connects without `connect`.
    let fast_open = |flags| (HasAny(flags, MSG_FASTOPEN), fail(EOPNOTSUPP));
    let addressed = if judges_datagrams { NOTIFY } else { ALLOW };
    rules.choose(SYS_sendto, &[fast_open(3), (Is(5, 0), ALLOW)], addressed);
    rules.choose(SYS_sendmsg, &[fast_open(2), (Is(3, HANDOVER), ALLOW)], addressed);
    rules.choose(SYS_sendmmsg, &[fast_open(3)], addressed);
}

fn add_process_calls(rules: &mut Rules, scopes_signals: bool) {
    use Test::*;
    rules.always(NOTIFY, &[SYS_execve, SYS_execveat, SYS_kill, SYS_pidfd_open]);
    rules.always(NOTIFY, &[SYS_setpriority, SYS_ioprio_set]);
    let on_a_process = [
        SYS_prlimit64,
        SYS_sched_setaffinity,
        SYS_sched_setattr,
        SYS_sched_setparam,
        SYS_sched_setscheduler,
    ];
    on_a_process.iter().for_each(|&call| rules.choose(call, &[(Is(0, 0), ALLOW)], NOTIFY));
    if !scopes_signals {
        rules.always(NOTIFY, &[SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo]);
        rules.always(fail(ENOSYS), &[SYS_pidfd_send_signal]);
    }
}

/// It can aim signals at another process, and let a descriptor that only appends write anywhere.
fn add_fcntl(rules: &mut Rules, scopes_signals: bool) {
    use Test::*;
    let owners = [(Is(1, F_SETOWN as u32), NOTIFY), (Is(1, F_SETOWN_EX), fail(EPERM))];
    let keeps_appending = [(IsNot(1, F_SETFL as u32), ALLOW), (HasAny(2, O_APPEND), ALLOW)];
    let tests = [if scopes_signals { &[] } else { &owners[..] }, &keeps_appending].concat();
    rules.choose(SYS_fcntl, &tests, NOTIFY);
}

/// A binary search for the call's number, which is in the accumulator.
fn search(rules: &[Rule]) -> Vec<sock_filter> {
    let mut code = Vec::new();
    if rules.len() > 4 {
        let (low, high) = rules.split_at(rules.len() / 2);
        let low = search(low);
        code.push(jump(BPF_JGE, high[0].call as u32, 0, 1));
        code.push(instruction(BPF_JMP | BPF_JA, low.len() as u32));
        code.extend(low);
        code.extend(search(high));
        return code;
    }
    for rule in rules {
        code.push(jump(BPF_JEQ, rule.call as u32, 0, 3 * rule.tests.len() as u8 + 1));
        for &(test, action) in &rule.tests {
            let (argument, skip_unless_it_holds) = match test {
                Test::Is(argument, value) => (argument, jump(BPF_JEQ, value, 0, 1)),
                Test::IsNot(argument, value) => (argument, jump(BPF_JEQ, value, 1, 0)),
                Test::HasAny(argument, bits) => (argument, jump(BPF_JSET, bits as u32, 0, 1)),
            };
            code.extend([load(16 + 8 * argument), skip_unless_it_holds, finish(action)]);
        }
        code.push(finish(rule.otherwise));
    }
    code.push(finish(ALLOW));
    code
}

fn instruction(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

/// Loads a word of `seccomp_data`: the number is at 0, the architecture at 4, the arguments from 16.
fn load(offset: u32) -> sock_filter {
    instruction(BPF_LD | BPF_W | BPF_ABS, offset)
}

fn jump(comparison: u32, value: u32, if_true: u8, if_false: u8) -> sock_filter {
    sock_filter { jt: if_true, jf: if_false, ..instruction(BPF_JMP | comparison | BPF_K, value) }
}

fn finish(action: u32) -> sock_filter {
    instruction(BPF_RET | BPF_K, action)
}
