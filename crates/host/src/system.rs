//! Facts about the host process and machine: ids, names, clocks.

use std::sync::OnceLock;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

pub use crate::accounts::{User, group_by_name, group_name, user_by_id, user_by_name};
use crate::{Timestamp, platform};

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

pub fn is_main_thread() -> bool {
    platform::is_main_thread()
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

#[derive(Clone, Copy, Debug)]
pub struct ProcessorTime {
    pub user: Duration,
    pub system: Duration,
}

/// What the host process has used, and what the programs that have ended did.
#[allow(unsafe_code, reason = "rustix has no getrusage")]
pub fn processor_times() -> [ProcessorTime; 2] {
    let duration = |it: libc::timeval| Duration::new(it.tv_sec as u64, it.tv_usec as u32 * 1000);
    [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].map(|whose| {
        // SAFETY: the structure is all numbers, and the call writes only to it.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            libc::getrusage(whose, &mut usage);
            usage
        };
        ProcessorTime { user: duration(usage.ru_utime), system: duration(usage.ru_stime) }
    })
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

/// How many logins utmp records. The file is read directly, as `getutxent` keeps global state.
pub fn login_count() -> usize {
    let records = std::fs::read("/var/run/utmp").unwrap_or_default();
    let kind = std::mem::offset_of!(libc::utmpx, ut_type);
    let is_login = |record: &&[u8]| record[kind..].starts_with(&libc::USER_PROCESS.to_ne_bytes());
    records.chunks_exact(size_of::<libc::utmpx>()).filter(is_login).count()
}

/// The major and minor number of a device, as [`FileId`](crate::FileId) has it.
pub fn device_numbers(device: u64) -> (u32, u32) {
    (rustix::fs::major(device as _), rustix::fs::minor(device as _))
}

pub fn page_size() -> u64 {
    rustix::param::page_size() as u64
}
