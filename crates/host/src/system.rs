//! Facts about the host process and machine: ids, names, clocks.

use std::ffi::{CStr, CString, c_char, c_int};
use std::mem::MaybeUninit;
use std::sync::OnceLock;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

use crate::{Timestamp, platform};

#[derive(Clone, Debug)]
pub struct User {
    pub id: u32,
    pub name: Vec<u8>,
    pub home: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct Uname {
    pub system: Vec<u8>,
    pub node: Vec<u8>,
    pub release: Vec<u8>,
    pub version: Vec<u8>,
    pub machine: Vec<u8>,
}

pub fn process_id() -> u32 {
    std::process::id()
}

pub fn parent_process_id() -> u32 {
    std::os::unix::process::parent_id()
}

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

pub fn group_id() -> u32 {
    rustix::process::getegid().as_raw()
}

pub fn uname() -> Uname {
    let names = rustix::system::uname();
    Uname {
        system: names.sysname().to_bytes().to_vec(),
        node: names.nodename().to_bytes().to_vec(),
        release: names.release().to_bytes().to_vec(),
        version: names.version().to_bytes().to_vec(),
        machine: names.machine().to_bytes().to_vec(),
    }
}

pub fn processors() -> usize {
    static COUNT: OnceLock<usize> = OnceLock::new();
    *COUNT.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}

/// The umask of the host process when it was first asked for.
pub fn umask() -> u32 {
    static UMASK: OnceLock<u32> = OnceLock::new();
    *UMASK.get_or_init(|| platform::peek_umask().unwrap_or(0o022))
}

pub fn now() -> Timestamp {
    let time = clock_gettime(ClockId::Realtime);
    Timestamp { seconds: time.tv_sec, nanoseconds: time.tv_nsec as u32 }
}

/// Nanoseconds on a clock that never goes back.
pub fn ticks() -> u64 {
    nanoseconds(ClockId::Monotonic)
}

/// [`ticks`], up to a few milliseconds late, and cheap enough to read in every loop.
#[inline]
pub fn coarse_ticks() -> u64 {
    #[cfg(target_os = "linux")]
    return nanoseconds(ClockId::MonotonicCoarse);
    #[cfg(not(target_os = "linux"))]
    return ticks();
}

/// Processor time that the host process has used.
pub fn processor_time() -> Duration {
    Duration::from_nanos(nanoseconds(ClockId::ProcessCPUTime))
}

/// The bytes of memory that the host process occupies, where that can be learnt.
pub fn resident_memory() -> Option<usize> {
    platform::resident_memory()
}

#[inline]
fn nanoseconds(clock: ClockId) -> u64 {
    let time = clock_gettime(clock);
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The compiled zone data for a name such as `Europe/Oslo`, or for the machine's own zone.
pub fn time_zone_data(name: Option<&str>) -> Option<Vec<u8>> {
    let path = match name {
        None | Some("/etc/localtime") => "/etc/localtime".to_owned(),
        Some(name) if name.contains("..") => return None,
        Some(name) => {
            format!("/usr/share/zoneinfo/{}", name.trim_start_matches("/usr/share/zoneinfo/"))
        }
    };
    std::fs::read(path).ok().filter(|data| data.starts_with(b"TZif"))
}

#[allow(unsafe_code, reason = "only the C library knows every source of accounts")]
mod accounts {
    use super::*;

    pub fn user_by_id(id: u32) -> Option<User> {
        // SAFETY: `look_up` passes a record, a buffer of that length and a result, all writable.
        look_up(
            |record, text, length, found| unsafe {
                libc::getpwuid_r(id, record, text, length, found)
            },
            user,
        )
    }

    pub fn user_by_name(name: &[u8]) -> Option<User> {
        let name = CString::new(name).ok()?;
        // SAFETY: as in `user_by_id`, and the name is a C string that outlives the call.
        look_up(
            |record, text, length, found| unsafe {
                libc::getpwnam_r(name.as_ptr(), record, text, length, found)
            },
            user,
        )
    }

    pub fn group_name(id: u32) -> Option<Vec<u8>> {
        // SAFETY: as in `user_by_id`.
        look_up(
            |record, text, length, found| unsafe {
                libc::getgrgid_r(id, record, text, length, found)
            },
            |group: &libc::group| field(group.gr_name),
        )
    }

    pub fn group_by_name(name: &[u8]) -> Option<u32> {
        let name = CString::new(name).ok()?;
        // SAFETY: as in `user_by_name`.
        look_up(
            |record, text, length, found| unsafe {
                libc::getgrnam_r(name.as_ptr(), record, text, length, found)
            },
            |group: &libc::group| group.gr_gid,
        )
    }

    fn user(record: &libc::passwd) -> User {
        User { id: record.pw_uid, name: field(record.pw_name), home: field(record.pw_dir) }
    }

    fn field(text: *const c_char) -> Vec<u8> {
        if text.is_null() {
            return Vec::new();
        }
        // SAFETY: a field of a record points at a C string in `look_up`'s buffer, which is alive.
        unsafe { CStr::from_ptr(text) }.to_bytes().to_vec()
    }

    fn look_up<Record, T>(
        call: impl Fn(*mut Record, *mut c_char, usize, *mut *mut Record) -> c_int,
        read: impl FnOnce(&Record) -> T,
    ) -> Option<T> {
        let mut text = vec![0; 1024];
        let mut record = MaybeUninit::uninit();
        let mut found = std::ptr::null_mut();
        while call(record.as_mut_ptr(), text.as_mut_ptr(), text.len(), &mut found) == libc::ERANGE {
            text.resize(text.len() * 2, 0);
        }
        // SAFETY: the result is null, or points at `record`, which the call has filled in.
        unsafe { found.as_ref() }.map(read)
    }
}

pub use accounts::{group_by_name, group_name, user_by_id, user_by_name};
