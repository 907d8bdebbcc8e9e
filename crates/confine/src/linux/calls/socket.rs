//! A program's socket in the supervisor's hands, and the addresses that go with it.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV6};
use std::os::fd::{AsRawFd, OwnedFd};

use belay_gate::Errno;
use rustix::net::{AddressFamily, SocketFlags, SocketType, sockopt};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags};

use super::super::checked;
use super::{Call, Result};

pub enum Destination {
    Inet(SocketAddr),
    Path(Vec<u8>),
    /// A Unix socket with no file. An empty name asks the kernel to choose one.
    Abstract(Vec<u8>),
    /// Netlink, or the dissolving of a connection.
    Other,
}

/// An address, copied out of the program once.
pub struct Address(Vec<u8>);

impl Address {
    pub fn destination(&self) -> Result<Destination> {
        let (family, rest) = self.0.split_first_chunk().ok_or(Errno::INVAL)?;
        let bytes = |range: std::ops::Range<usize>| rest.get(range).ok_or(Errno::INVAL);
        let number = |range| {
            Ok::<_, Errno>(
                bytes(range)?.iter().fold(0, |number, &byte| number << 8 | u128::from(byte)),
            )
        };
        Ok(match (i32::from(u16::from_ne_bytes(*family)), rest) {
            (libc::AF_INET, _) => Destination::Inet(
                (Ipv4Addr::from_bits(number(2..6)? as u32), number(0..2)? as u16).into(),
            ),
            (libc::AF_INET6, _) => {
                let address = Ipv6Addr::from_bits(number(6..22)?);
                Destination::Inet(SocketAddrV6::new(address, number(0..2)? as u16, 0, 0).into())
            }
            (libc::AF_UNIX, [] | [0, ..]) => {
                Destination::Abstract(rest.get(1..).unwrap_or_default().into())
            }
            (libc::AF_UNIX, _) => {
                Destination::Path(rest.iter().copied().take_while(|&byte| byte != 0).collect())
            }
            _ => Destination::Other,
        })
    }

    pub fn unix(path: &str) -> Self {
        Self([&(libc::AF_UNIX as u16).to_ne_bytes(), path.as_bytes(), &[0]].concat())
    }

    /// Every interface, and a port of the kernel's choosing.
    pub fn unspecified(family: AddressFamily) -> Self {
        Self([&family.as_raw().to_ne_bytes()[..], &[0; 26]].concat())
    }
}

pub struct Socket {
    pub fd: OwnedFd,
    /// It is a stand-in, which must take the place of the program's own.
    replaces: Option<(i32, bool)>,
}

impl Socket {
    pub fn connect(&self, address: &Address) -> std::result::Result<(), Errno> {
        let (fd, start, length) = (self.fd.as_raw_fd(), address.0.as_ptr(), address.0.len());
        // SAFETY: the address goes with its length, and the kernel checks its content.
        checked(unsafe { libc::connect(fd, start.cast(), length as u32) }).map(drop)
    }

    pub fn bind(&self, address: &Address) -> std::result::Result<(), Errno> {
        let (fd, start, length) = (self.fd.as_raw_fd(), address.0.as_ptr(), address.0.len());
        // SAFETY: as above.
        checked(unsafe { libc::bind(fd, start.cast(), length as u32) }).map(drop)
    }

    /// Whatever its address, it then hears only what comes from this machine.
    pub fn keep_to_loopback(&self) -> std::result::Result<(), Errno> {
        let (fd, name) = (self.fd.as_raw_fd(), c"lo".as_ptr());
        // SAFETY: the name goes with its length.
        let result = unsafe {
            libc::setsockopt(fd, libc::SOL_SOCKET, libc::SO_BINDTODEVICE, name.cast(), 3)
        };
        checked(result).map(drop)
    }

    pub fn family(&self) -> std::result::Result<AddressFamily, Errno> {
        sockopt::socket_domain(&self.fd)
    }

    pub fn local_address(&self) -> Option<SocketAddr> {
        rustix::net::getsockname(&self.fd).ok()?.try_into().ok()
    }

    pub fn is_borrowed(&self) -> bool {
        self.replaces.is_none()
    }
}

impl Call<'_> {
    pub(super) fn address(&self, at: u64, length: u32) -> Result<Address> {
        if length as usize > size_of::<libc::sockaddr_storage>() {
            return Err(Errno::INVAL.into());
        }
        let mut bytes = vec![0; length as usize];
        self.target.read(at, &mut bytes)?;
        Ok(Address(bytes))
    }

    /// The program's own socket or, where a container bars borrowing it, a new one like it.
    pub(super) fn take_socket(&self, number: i32) -> Result<Socket> {
        let process = Pid::from_raw(self.target.process()).ok_or(Errno::SRCH)?;
        let borrowed =
            rustix::process::pidfd_open(process, PidfdFlags::empty()).and_then(|process| {
                rustix::process::pidfd_getfd(process, number, PidfdGetfdFlags::empty())
            });
        let socket = match borrowed {
            Ok(fd) => Socket { fd, replaces: None },
            Err(Errno::BADF) => return Err(Errno::BADF.into()),
            Err(_) => self.socket_like(number)?,
        };
        self.changer().map(|_| socket)
    }

    fn socket_like(&self, number: i32) -> Result<Socket> {
        let (flags, _) = self.target.descriptor(number)?;
        let mut name = [0; 32];
        let link = self.target.own(format_args!("fd/{number}"));
        let length = rustix::fs::getxattr(link, "system.sockprotoname", &mut name)
            .map_err(|_| Errno::NOTSOCK)?;
        let (family, kind) = match &name[..length] {
            b"TCP\0" => (AddressFamily::INET, SocketType::STREAM),
            b"TCPv6\0" => (AddressFamily::INET6, SocketType::STREAM),
            b"UDP\0" => (AddressFamily::INET, SocketType::DGRAM),
            b"UDPv6\0" => (AddressFamily::INET6, SocketType::DGRAM),
            b"UNIX-STREAM\0" => (AddressFamily::UNIX, SocketType::STREAM),
            b"UNIX\0" => (AddressFamily::UNIX, SocketType::SEQPACKET),
            b"NETLINK\0" => (AddressFamily::NETLINK, SocketType::RAW),
            _ => return Err(Errno::OPNOTSUPP.into()),
        };
        let blocking = if flags & libc::O_NONBLOCK == 0 {
            SocketFlags::empty()
        } else {
            SocketFlags::NONBLOCK
        };
        let fd = rustix::net::socket_with(family, kind, SocketFlags::CLOEXEC | blocking, None)?;
        // The option that servers miss most, and that does no harm.
        sockopt::set_socket_reuseaddr(&fd, true)?;
        Ok(Socket { fd, replaces: Some((number, flags & libc::O_CLOEXEC != 0)) })
    }

    pub(super) fn give_back(&self, socket: &Socket) -> Result<()> {
        let Some((number, closes_on_exec)) = socket.replaces else { return Ok(()) };
        Ok(self.supervisor.listener.replace(self.id, &socket.fd, number, closes_on_exec)?)
    }
}
