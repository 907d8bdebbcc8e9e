//! The calls that fail: ways round the supervisor, and ways to the rest of the machine.

use libc::*;
use linux_raw_sys::general::{__NR_prctl, __NR_seccomp, __NR_unshare};

use super::super::filter::argument;
use super::{Action, Table};

/// A `prctl` option that only this filter answers, by which a nested belay knows where it is.
pub const PROBE: u32 = 0x6265_6c61;
pub const PROBE_ANSWER: c_int = EOWNERDEAD;

/// The namespaces that no program may make. In them, paths, process ids, addresses and IPC ids
/// would not mean what they mean to belay.
pub const NEW_NAMESPACES: c_int =
    CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC;

pub fn add(table: &mut Table) {
    let mut fail = |errno, calls: &[u32]| table.always(calls, Action::Fail(errno));
    // Their arguments are in memory, which a filter cannot read. Programs fall back on older calls.
    fail(
        ENOSYS,
        calls! {
            __NR_openat2 __NR_clone3 __NR_io_uring_setup __NR_io_uring_enter __NR_io_uring_register
        },
    );
    // The user's keyrings, a security label, and hastening the end of another process.
    fail(
        ENOSYS,
        calls! {
            __NR_add_key __NR_request_key __NR_keyctl __NR_lsm_set_self_attr __NR_process_mrelease
        },
    );
    // Obsolete, or never implemented.
    fail(
        ENOSYS,
        calls! {
            __NR_lookup_dcookie __NR_nfsservctl;
            __NR_uselib __NR__sysctl __NR_create_module __NR_get_kernel_syms __NR_query_module
            __NR_getpmsg __NR_putpmsg __NR_afs_syscall __NR_tuxcall __NR_security __NR_vserver
            __NR_epoll_ctl_old __NR_epoll_wait_old
        },
    );
    // Undo could not take back a change of attributes. Programs cope, as some file systems have none.
    fail(
        EOPNOTSUPP,
        calls! {
            __NR_setxattr __NR_lsetxattr __NR_fsetxattr __NR_setxattrat __NR_removexattr
            __NR_lremovexattr __NR_fremovexattr __NR_removexattrat __NR_file_setattr
        },
    );
    // These open a file without a path, or change what a path means.
    fail(
        EPERM,
        calls! {
            __NR_open_by_handle_at __NR_fanotify_init __NR_fanotify_mark __NR_chroot __NR_pivot_root
            __NR_setns __NR_mount __NR_umount2 __NR_open_tree __NR_open_tree_attr __NR_move_mount
            __NR_mount_setattr __NR_fsopen __NR_fsconfig __NR_fsmount __NR_fspick
        },
    );
    // These reach into the kernel, or administer the machine.
    fail(
        EPERM,
        calls! {
            __NR_bpf __NR_perf_event_open __NR_userfaultfd __NR_init_module __NR_finit_module
            __NR_delete_module __NR_kexec_load __NR_kexec_file_load __NR_reboot __NR_swapon __NR_swapoff
            __NR_acct __NR_quotactl __NR_quotactl_fd __NR_settimeofday __NR_clock_settime
            __NR_sethostname __NR_setdomainname __NR_vhangup;
            __NR_iopl __NR_ioperm
        },
    );

    let new_namespace = (argument(0).has_any(NEW_NAMESPACES), Action::Fail(EPERM));
    table.choose(__NR_unshare, &[new_namespace], Action::Pass);
    // The kernel gives a call to the newest filter's listener, so a program with its own could
    // answer in the supervisor's place.
    let new_listener = argument(1).has_any(SECCOMP_FILTER_FLAG_NEW_LISTENER as u32);
    table.choose(__NR_seccomp, &[(new_listener, Action::Fail(EBUSY))], Action::Pass);
    let options = [
        (argument(0).is(PROBE), Action::Fail(PROBE_ANSWER)),
        (argument(0).is_not(PR_SET_DUMPABLE), Action::Pass),
        // The supervisor cannot read the memory of a process that is not dumpable. This claims
        // success, because programs such as ssh-agent will not go on without it.
        (argument(1).is(0), Action::Fail(0)),
    ];
    table.choose(__NR_prctl, &options, Action::Pass);
}
