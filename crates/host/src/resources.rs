//! The limits on a process's resources, which `ulimit` shows and programs start with.

pub use rustix::process::Resource;

/// Stands for no limit.
pub const UNLIMITED: u64 = u64::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    pub soft: u64,
    pub hard: u64,
}

/// What the host process runs under.
pub fn limit_of(resource: Resource) -> Limit {
    let limit = rustix::process::getrlimit(resource);
    Limit { soft: limit.current.unwrap_or(UNLIMITED), hard: limit.maximum.unwrap_or(UNLIMITED) }
}

/// The resource that bash knows by this option letter, if this system has it.
pub fn by_letter(letter: u8) -> Option<Resource> {
    Some(match letter {
        b'c' => Resource::Core,
        b'd' => Resource::Data,
        b'f' => Resource::Fsize,
        b'l' => Resource::Memlock,
        b'n' => Resource::Nofile,
        b's' => Resource::Stack,
        b't' => Resource::Cpu,
        b'u' => Resource::Nproc,
        b'v' => Resource::As,
        #[cfg(target_os = "linux")]
        b'R' => Resource::Rttime,
        #[cfg(target_os = "linux")]
        b'e' => Resource::Nice,
        #[cfg(target_os = "linux")]
        b'i' => Resource::Sigpending,
        #[cfg(target_os = "linux")]
        b'm' => Resource::Rss,
        #[cfg(target_os = "linux")]
        b'q' => Resource::Msgqueue,
        #[cfg(target_os = "linux")]
        b'r' => Resource::Rtprio,
        #[cfg(target_os = "linux")]
        b'x' => Resource::Locks,
        _ => return None,
    })
}
