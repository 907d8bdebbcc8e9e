//! Read-only facts about the host, for `ps`, `df`, `ping` and their like.
//!
//! These need no readable path, so allowing the command is what allows them. That is safe because
//! a script can name no file here: it chooses among fixed ones, and `environ` is not among them.

mod logs;
mod mounts;
mod open_files;
mod services;
mod undo_space;

use std::net::IpAddr;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

pub use belay_host::DiskUsage;
use belay_host::icmp::EchoSocket;
pub use belay_host::icmp::{MESSAGE_LENGTH, Reply};
pub use belay_host::interfaces::{Interface, InterfaceAddress};
use belay_host::{Errno, Folder, OpenFlags, Readiness, errno_of};
use belay_policy::{Address, Effect, Host};

pub use logs::{LogEntry, LogQuery, LogSource, SystemLogs};
pub use mounts::Mount;
pub use open_files::{FileFacts, Holding, OpenFile};
pub(crate) use services::Services;
pub use services::unit_name;

use crate::text::as_path;
use crate::{Caller, Gate, Result, Stream, Task};

const LARGEST_FILE: usize = 256 << 20;

/// A file of procfs.
#[derive(Clone, Copy, Debug)]
pub enum Report {
    ProcessStat(u32),
    ProcessStatus(u32),
    CommandLine(u32),
    /// This and the next are private to the process's session: see [`Procfs::may_inspect`].
    Mappings(u32),
    MappingDetails(u32),
    SystemStat,
    Load,
    Paging,
    BootId,
    Uptime,
    Memory,
    HighestProcessId,
    Tcp(Family),
    Udp(Family),
    UnixSockets,
    SocketCounts(Family),
    Routes(Family),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    V4,
    V6,
}

impl Family {
    pub fn of(address: IpAddr) -> Self {
        if address.is_ipv4() { Self::V4 } else { Self::V6 }
    }
}

impl Report {
    fn place(self) -> (String, &'static str) {
        let network =
            |family, v4, v6| ("net".to_owned(), if family == Family::V4 { v4 } else { v6 });
        match self {
            Self::ProcessStat(id) => (id.to_string(), "stat"),
            Self::ProcessStatus(id) => (id.to_string(), "status"),
            Self::CommandLine(id) => (id.to_string(), "cmdline"),
            Self::SystemStat => (String::new(), "stat"),
            Self::Mappings(id) => (id.to_string(), "maps"),
            Self::MappingDetails(id) => (id.to_string(), "smaps"),
            Self::Load => (String::new(), "loadavg"),
            Self::Paging => (String::new(), "vmstat"),
            Self::BootId => ("sys/kernel/random".to_owned(), "boot_id"),
            Self::Uptime => (String::new(), "uptime"),
            Self::Memory => (String::new(), "meminfo"),
            Self::HighestProcessId => ("sys/kernel".to_owned(), "pid_max"),
            Self::Tcp(family) => network(family, "tcp", "tcp6"),
            Self::Udp(family) => network(family, "udp", "udp6"),
            Self::UnixSockets => ("net".to_owned(), "unix"),
            Self::SocketCounts(family) => network(family, "sockstat", "sockstat6"),
            Self::Routes(family) => network(family, "route", "ipv6_route"),
        }
    }
}

/// The folder that the session takes for procfs.
pub struct Procfs {
    root: Folder,
    caller: Caller,
}

impl Procfs {
    /// Lowest first.
    pub fn process_ids(&self) -> Result<Vec<u32>> {
        let entries = self.root.entries()?;
        let mut ids: Vec<u32> = entries
            .iter()
            .filter_map(|entry| str::from_utf8(&entry.name).ok()?.parse().ok())
            .collect();
        ids.sort_unstable();
        Ok(ids)
    }

    pub fn read(&self, report: Report) -> Result<Vec<u8>> {
        let (folder, name) = report.place();
        let folder = self.enter(&folder)?;
        match report {
            Report::CommandLine(_) if let Some(name) = self.caller.masked_arguments(&folder) => {
                Ok(name)
            }
            Report::Mappings(id) | Report::MappingDetails(id) if !self.may_inspect(id) => {
                Err(Errno::ACCESS.into())
            }
            _ => self.content(&folder, name.as_bytes()),
        }
    }

    /// Whether the files that a process has open or mapped may be shown. They are as private as
    /// its arguments.
    pub fn may_inspect(&self, id: u32) -> bool {
        self.enter(&id.to_string()).is_ok_and(|folder| self.caller.may_see(&folder, b"fd"))
    }

    /// Opens a folder of procfs. `net` and `self` are links, and are followed only in a real
    /// procfs: in a copy of one, a script may have made them.
    fn enter(&self, path: &str) -> belay_host::Result<Folder> {
        match path {
            "net" | "self" if self.root.is_procfs() => {
                resolved_folder(&self.root.path_of(path.as_bytes()))
            }
            _ => belay_host::path::components(path.as_bytes())
                .try_fold(self.root.clone(), |above, name| above.enter(name)),
        }
    }

    fn content(&self, folder: &Folder, name: &[u8]) -> Result<Vec<u8>> {
        let file = folder.open(name, OpenFlags::RDONLY, 0)?;
        if !file.at_open().is_file() {
            return Err(Errno::INVAL.into());
        }
        let task = self.caller.task();
        Stream::from_file(file, task)?.read_to_end(LARGEST_FILE, task)
    }
}

impl Gate {
    /// Whether the session was told to describe another procfs than the one that programs see.
    pub fn has_own_procfs(&self) -> bool {
        self.proc_path != b"/proc"
    }
}

fn resolved_folder(path: &[u8]) -> belay_host::Result<Folder> {
    let real = std::fs::canonicalize(as_path(path)).map_err(|error| errno_of(&error))?;
    Folder::at_real_path(real.as_os_str().as_bytes())
}

/// An address that the policy lets the caller ping.
#[derive(Clone, Copy, Debug)]
pub struct PingTarget(IpAddr);

impl PingTarget {
    pub fn address(self) -> IpAddr {
        self.0
    }

    pub fn is_one_host(self) -> bool {
        let is_broadcast = matches!(self.0, IpAddr::V4(address) if address.is_broadcast());
        !(is_broadcast || self.0.is_multicast() || self.0.is_unspecified())
    }

    pub fn connect(self) -> Result<Pinger> {
        if !self.is_one_host() {
            return Err(Errno::ACCESS.into());
        }
        Ok(Pinger(EchoSocket::connect(self.0)?))
    }
}

pub struct Pinger(EchoSocket);

impl Pinger {
    pub fn send(&self, sequence: u16) -> Result<()> {
        Ok(self.0.send(sequence)?)
    }

    /// Waits for a reply for at most `limit`. It may return early without one.
    pub fn receive(&self, limit: Duration, task: &Task) -> Result<Option<Reply>> {
        task.wait_for(&self.0, Readiness::Readable, Some(limit))?;
        Ok(self.0.receive()?)
    }
}

impl Caller {
    pub fn procfs(&self) -> Result<Procfs> {
        Ok(Procfs { root: resolved_folder(&self.gate().proc_path)?, caller: self.clone() })
    }

    pub fn network_interfaces(&self) -> Result<Vec<Interface>> {
        Ok(belay_host::interfaces::interfaces()?)
    }

    /// Has `host` judged, and only then looks it up. `None` when it has no such address.
    pub fn ping_target(&self, host: &[u8], family: Option<Family>) -> Result<Option<PingTarget>> {
        self.authorize_ping(host)?;
        let text = String::from_utf8_lossy(host);
        // `Host::parse` would turn `0.0.0.0` into loopback. It is kept as written, so that `ping`
        // refuses it.
        let written =
            text.parse().ok().map(|address: IpAddr| Host::Address(address.to_canonical()));
        let Some(host) = written.or_else(|| Host::parse(&text)) else { return Ok(None) };
        let mut addresses = self.gate().resolver.look_up(&host, self.task())?.into_iter();
        let Some(address) =
            addresses.find(|&address| family.is_none_or(|family| family == Family::of(address)))
        else {
            return Ok(None);
        };
        // An allowed name does not lift a rule that denies the address behind it.
        let decision = self.rights().decide_address(Address::Ip { address, port: 0 });
        if decision.effect == Effect::Deny && !decision.rule.is_default() {
            self.authorize_ping(address.to_string().as_bytes())?;
        }
        Ok(Some(PingTarget(address)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_for_many_hosts_is_no_target() {
        let is_one_host = |text: &str| PingTarget(text.parse().expect("an address")).is_one_host();
        for many in ["255.255.255.255", "224.0.0.1", "ff02::1", "0.0.0.0", "::"] {
            assert!(!is_one_host(many), "{many}");
        }
        assert!(is_one_host("127.0.0.1") && is_one_host("::1"));
    }
}
