//! System call numbers that the `libc` crate lacks, and those that only x86-64 has.

use libc::c_long;

pub const FCHMODAT2: c_long = 452;
/// The last call that has been reviewed. Later ones fail as they would on an older kernel.
pub const LAST_REVIEWED: c_long = 456;

#[cfg(target_arch = "x86_64")]
pub const AUDIT_ARCH: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
pub const AUDIT_ARCH: u32 = 0xc000_00b7;

/// Where a call does not exist, it gets a number that no program can use.
macro_rules! legacy {
    ($($name:ident = $number:literal,)*) => {
        $(pub const $name: c_long = if cfg!(target_arch = "x86_64") { $number } else { -$number };)*
    };
}

legacy! {
    OPEN = 2,
    RENAME = 82,
    MKDIR = 83,
    RMDIR = 84,
    CREAT = 85,
    LINK = 86,
    UNLINK = 87,
    SYMLINK = 88,
    CHMOD = 90,
    CHOWN = 92,
    LCHOWN = 94,
    UTIME = 132,
    MKNOD = 133,
    USELIB = 134,
    UTIMES = 235,
    FUTIMESAT = 261,
}

pub const RENAMEAT: c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };
