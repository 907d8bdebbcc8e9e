//! A program's socket in the supervisor's hands, and the addresses that go with it.
//!
//! Nothing here blocks in the kernel, where neither a cancel nor the program's signals could reach it.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Duration;

use belay_gate::{Errno, Readiness, Task};
use belay_host::OpenFlags;
use belay_policy::Host;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{AddressFamily, Shutdown, SocketAddrUnix, SocketType, sockopt};

use super::super::raw::checked;
use super::waiting::GLANCE;
use super::{Call, Result};

pub enum Destination {
    /// What the address reaches, in the spelling that is judged.
    Inet(SocketAddr),
    Path(Vec<u8>),
    /// A Unix socket with no file. An empty name asks the kernel to choose one.
    Abstract(Vec<u8>),
    /// A netlink address, or `AF_UNSPEC`, which undoes a connection.
    Other,
}

/// An address, copied out of the program once.
pub struct Address(Vec<u8>);

impl Address {
    pub fn destination(&self) -> Result<Destination> {
        Ok(match self.as_written()? {
            Destination::Inet(to) => {
                Destination::Inet((Host::reached_by(to.ip()), to.port()).into())
            }
            other => other,
        })
    }

    /// As [`Address::destination`], but the unspecified address stays what it is.
    pub fn as_written(&self) -> Result<Destination> {
        let (family, rest) = self.0.split_first_chunk().ok_or(Errno::INVAL)?;
        let bytes = |range: std::ops::Range<usize>| rest.get(range).ok_or(Errno::INVAL);
        let number = |range| {
            Ok::<_, Errno>(
                bytes(range)?.iter().fold(0, |number, &byte| number << 8 | u128::from(byte)),
            )
        };
        let inet = |address: IpAddr| {
            number(0..2).map(|port| Destination::Inet((address, port as u16).into()))
        };
        Ok(match (i32::from(u16::from_ne_bytes(*family)), rest) {
            (libc::AF_INET, _) => inet(Ipv4Addr::from_bits(number(2..6)? as u32).into())?,
            (libc::AF_INET6, _) => inet(Ipv6Addr::from_bits(number(6..22)?).into())?,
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

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn is_ipv6(&self) -> bool {
        self.0.starts_with(&(libc::AF_INET6 as u16).to_ne_bytes())
    }

    /// An internet address of the same family and scope, which leads to `to`.
    pub fn aimed_at(mut self, to: SocketAddr) -> Self {
        let is_six = self.is_ipv6();
        self.0[2..4].copy_from_slice(&to.port().to_be_bytes());
        match to.ip() {
            IpAddr::V4(four) if !is_six => self.0[4..8].copy_from_slice(&four.octets()),
            IpAddr::V4(four) => self.0[8..24].copy_from_slice(&four.to_ipv6_mapped().octets()),
            IpAddr::V6(six) => self.0[8..24].copy_from_slice(&six.octets()),
        }
        self
    }

    /// Every interface, and a port of the kernel's choosing.
    pub fn unspecified(family: AddressFamily) -> Self {
        let rest = if family == AddressFamily::INET { 14 } else { 26 };
        Self([&family.as_raw().to_ne_bytes()[..], &[0; 26][..rest]].concat())
    }
}

pub struct Socket {
    pub fd: OwnedFd,
    pub origin: Origin,
}

/// How the supervisor came by a program's socket.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// It was taken with `pidfd_getfd`, which can be done again at any time.
    Borrowed,
    /// The supervisor made it for the program and kept a copy, which serves only this once.
    Copy,
    /// It is a new socket, which must be put in the place of the program's descriptor `number`.
    Substitute { number: i32, closes_on_exec: bool },
}

impl Socket {
    pub fn connect(&self, address: &Address) -> std::result::Result<(), Errno> {
        let (fd, start, length) = (self.fd.as_raw_fd(), address.0.as_ptr(), address.0.len());
        // SAFETY: the address goes with its length, and the kernel checks its content.
        checked(unsafe { libc::connect(fd, start.cast(), length as u32) }).map(drop)
    }

    /// Connects a socket that does not block. If the outcome is known straight away, as on
    /// loopback, it is given now, since a socket that was not borrowed cannot be asked again.
    pub fn connect_at_once(&self, address: &Address) -> Result<()> {
        Ok(match self.connect(address) {
            Err(Errno::INPROGRESS) if !self.is_borrowed() && self.is_ready() => {
                self.connect(address)
            }
            outcome => outcome,
        }?)
    }

    /// Connects without ever blocking in the kernel, where a cancel could not reach.
    /// An error of `go_on` ends the wait.
    pub fn connect_and_wait(
        &self,
        address: &Address,
        task: &Task,
        go_on: impl Fn() -> Result<()>,
    ) -> Result<()> {
        let flags = rustix::fs::fcntl_getfl(&self.fd)?;
        loop {
            rustix::fs::fcntl_setfl(&self.fd, flags | OpenFlags::NONBLOCK)?;
            let attempt = self.connect(address);
            rustix::fs::fcntl_setfl(&self.fd, flags)?;
            match attempt {
                Err(Errno::INPROGRESS | Errno::ALREADY) if !self.is_ready() => {
                    if !task.wait_for(&self.fd, Readiness::Writable, Some(GLANCE))? {
                        go_on()?;
                    }
                }
                // The next attempt gives the outcome.
                Err(Errno::INPROGRESS | Errno::ALREADY) => {}
                // A Unix server's queue is full.
                Err(Errno::AGAIN) => {
                    task.sleep(Duration::from_millis(2))?;
                    go_on()?;
                }
                outcome => return Ok(outcome?),
            }
        }
    }

    fn is_ready(&self) -> bool {
        poll(&mut [PollFd::new(&self.fd, PollFlags::OUT)], Some(&Timespec::default())) == Ok(1)
    }

    pub fn bind(&self, address: &Address) -> std::result::Result<(), Errno> {
        let (fd, start, length) = (self.fd.as_raw_fd(), address.0.as_ptr(), address.0.len());
        // SAFETY: as above.
        checked(unsafe { libc::bind(fd, start.cast(), length as u32) }).map(drop)
    }

    /// Whatever its address, it then hears only what comes from this machine.
    pub fn keep_to_loopback(&self) -> std::result::Result<(), Errno> {
        const LOOPBACK: [u8; 3] = *b"lo\0";
        let (fd, level, option) = (self.fd.as_raw_fd(), libc::SOL_SOCKET, libc::SO_BINDTODEVICE);
        let (mut device, mut length) = ([0u8; libc::IFNAMSIZ], libc::IFNAMSIZ as u32);
        // SAFETY: each name goes with its length.
        unsafe {
            checked(libc::getsockopt(fd, level, option, device.as_mut_ptr().cast(), &mut length))?;
            // Only root may change the device once it is set. So this fails for a socket that is
            // tied to another device, which then cannot listen.
            if !device.starts_with(&LOOPBACK) {
                checked(libc::setsockopt(fd, level, option, LOOPBACK.as_ptr().cast(), 3))?;
            }
        }
        Ok(())
    }

    /// For a UDP socket: from now on the kernel lets nothing be sent through it, and drops whatever
    /// comes for it from another machine. Neither can be taken back.
    pub fn make_mute(&self) -> std::result::Result<(), Errno> {
        use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, SKF_AD_HATYPE, SKF_AD_OFF};
        self.shut_for_writing()?;
        let step = |code: u32, k, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
        let mut steps = [
            step(BPF_LD | BPF_ABS, (SKF_AD_OFF + SKF_AD_HATYPE) as u32, 0),
            step(BPF_JMP | BPF_JEQ, libc::ARPHRD_LOOPBACK.into(), 1),
            step(BPF_RET, u32::MAX, 0),
            step(BPF_RET, 0, 0),
        ];
        let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
        self.set_option(libc::SO_ATTACH_FILTER, &filter)?;
        self.set_option(libc::SO_LOCK_FILTER, &1)
    }

    pub fn shut_for_writing(&self) -> std::result::Result<(), Errno> {
        match rustix::net::shutdown(&self.fd, Shutdown::Write) {
            // On an unconnected socket the kernel returns this error, but shuts it all the same.
            Err(Errno::NOTCONN) => Ok(()),
            outcome => outcome,
        }
    }

    fn set_option<T>(&self, option: i32, value: &T) -> std::result::Result<(), Errno> {
        let (fd, start, length) = (self.fd.as_raw_fd(), std::ptr::from_ref(value), size_of::<T>());
        // SAFETY: the value goes with its length, and the kernel only reads it.
        checked(unsafe {
            libc::setsockopt(fd, libc::SOL_SOCKET, option, start.cast(), length as u32)
        })
        .map(drop)
    }

    pub fn kind(&self) -> std::result::Result<SocketType, Errno> {
        sockopt::socket_type(&self.fd)
    }

    pub fn inode(&self) -> std::result::Result<u64, Errno> {
        Ok(rustix::fs::fstat(&self.fd)?.st_ino)
    }

    pub fn abstract_name(&self) -> Option<Vec<u8>> {
        let address = SocketAddrUnix::try_from(rustix::net::getsockname(&self.fd).ok()?).ok()?;
        address.abstract_name().map(Vec::from)
    }

    pub fn family(&self) -> std::result::Result<AddressFamily, Errno> {
        sockopt::socket_domain(&self.fd)
    }

    pub fn local_address(&self) -> Option<SocketAddr> {
        let address: SocketAddr = rustix::net::getsockname(&self.fd).ok()?.try_into().ok()?;
        Some((address.ip().to_canonical(), address.port()).into())
    }

    pub fn is_borrowed(&self) -> bool {
        self.origin == Origin::Borrowed
    }
}

pub fn is_inet(family: AddressFamily) -> bool {
    [AddressFamily::INET, AddressFamily::INET6].contains(&family)
}

impl Call<'_> {
    pub fn address(&self, at: u64, length: u32) -> Result<Address> {
        if length as usize > size_of::<libc::sockaddr_storage>() {
            return Err(Errno::INVAL.into());
        }
        let mut bytes = vec![0; length as usize];
        self.target.read(at, &mut bytes)?;
        Ok(Address(bytes))
    }
}
