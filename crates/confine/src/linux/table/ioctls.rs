//! `ioctl`, of which only listed requests are allowed.
//!
//! Each file system has requests of its own, and many change files through a read-only descriptor
//! without Landlock noticing. That is how btrfs makes and deletes whole subvolumes. A filter cannot
//! tell what a descriptor is open to, so it goes by the request's number alone. The second byte of
//! that names a family of drivers: see the kernel's `userspace-api/ioctl/ioctl-number.rst`.

use libc::{EOPNOTSUPP, EPERM};
use linux_raw_sys::general::__NR_ioctl;
use linux_raw_sys::ioctl::*;

use super::super::filter::argument;
use super::{Action, Table};

/// Requests that fail with `EPERM`: the dangerous ones within [`FAMILIES`], and the two by which
/// `chattr` sets a file's flags.
const FORBIDDEN: [u32; 7] = [
    // Typing into the terminal, and taking over the console.
    TIOCSTI,
    TIOCLINUX,
    TIOCCONS,
    // Aiming `SIGIO` at another process.
    FIOSETOWN,
    SIOCSPGRP,
    FS_IOC_SETFLAGS,
    FS_IOC_FSSETXATTR,
];

/// The requests to a file system that are allowed. All but the first two only read metadata.
const FOR_FILE_SYSTEMS: [u32; 17] = [
    // Reflink copies. The kernel wants a target that is open for writing, and not only to append.
    FICLONE,
    FICLONERANGE,
    FIGETBSZ,
    FS_IOC_FIEMAP,
    FS_IOC_GETFLAGS,
    FS_IOC_GETVERSION,
    FS_IOC_FSGETXATTR,
    FS_IOC_GETFSLABEL,
    FS_IOC_MEASURE_VERITY,
    FS_IOC_GET_ENCRYPTION_POLICY_EX,
    BTRFS_IOC_FS_INFO,
    BTRFS_IOC_SPACE_INFO,
    BTRFS_IOC_SUBVOL_GETFLAGS,
    BTRFS_IOC_GET_SUBVOL_INFO,
    F2FS_IOC_GET_FEATURES,
    BLKSSZGET,
    BLKGETSIZE64,
];

/// Families that no file system answers. The policy decides which devices can be opened at all.
const FAMILIES: &[&[u8]] = &[
    // Terminals, and requests for any descriptor such as `FIONREAD`.
    b"T",
    // Sockets, wireless interfaces, epoll and pidfds.
    b"\x89\x8b\x8a\xff",
    // Graphics and computing: DRM, dma-buf, sync files, AMD's KFD, and NVIDIA's two drivers.
    b"db>KF\x00",
    // KVM, the entropy pool, video, sound, USB, input and human interface devices.
    b"\xaeRVAUEH",
];

pub fn add(table: &mut Table) {
    let request = argument(1);
    let forbidden = FORBIDDEN.map(|number| (request.is(number), Action::Fail(EPERM)));
    let families = FAMILIES.iter().copied().flatten();
    let in_family = families.map(|&family| request.masked(0xff00).is(u32::from(family) << 8));
    let allowed = in_family.chain(FOR_FILE_SYSTEMS.map(|number| request.is(number)));
    let cases: Vec<_> =
        forbidden.into_iter().chain(allowed.map(|test| (test, Action::Pass))).collect();
    // As on a file system that lacks the feature, which programs know how to do without.
    table.choose(__NR_ioctl, &cases, Action::Fail(EOPNOTSUPP));
}
