//! A socket that sends echo requests to one address, and can send nothing else.

use std::hash::{BuildHasher, RandomState};
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use rustix::io::FdFlags;
use rustix::net::{AddressFamily, SendFlags, SocketType, ipproto};

use crate::{Errno, Result, errno_of};

/// The header and the data of each request.
pub const MESSAGE_LENGTH: usize = 64;

#[derive(Debug)]
pub struct EchoSocket {
    fd: OwnedFd,
    is_v6: bool,
    /// Tells our replies from others, which a raw socket sees too.
    token: [u8; 8],
}

#[derive(Clone, Copy, Debug)]
pub struct Reply {
    pub sequence: u16,
    pub hops_left: Option<u8>,
}

impl EchoSocket {
    /// Uses a datagram socket, which needs no privilege where the host offers it, or else a raw one.
    ///
    /// The kernel refuses a broadcast address, because the socket never asks to broadcast.
    pub fn connect(address: IpAddr) -> Result<Self> {
        let (family, protocol) = match address {
            IpAddr::V4(_) => (AddressFamily::INET, ipproto::ICMP),
            IpAddr::V6(_) => (AddressFamily::INET6, ipproto::ICMPV6),
        };
        let open = |kind| {
            #[cfg(target_os = "linux")]
            return rustix::net::socket_with(
                family,
                kind,
                rustix::net::SocketFlags::CLOEXEC,
                Some(protocol),
            );
            #[cfg(not(target_os = "linux"))]
            return rustix::net::socket(family, kind, Some(protocol));
        };
        let fd = open(SocketType::DGRAM).or_else(|_| open(SocketType::RAW))?;
        rustix::io::fcntl_setfd(&fd, FdFlags::CLOEXEC)?;
        rustix::io::ioctl_fionbio(&fd, true)?;
        rustix::net::connect(&fd, &SocketAddr::new(address, 0))?;
        let token = RandomState::new().hash_one(address).to_ne_bytes();
        let socket = Self { fd, is_v6: address.is_ipv6(), token };
        socket.ask_for_hop_counts();
        Ok(socket)
    }

    pub fn send(&self, sequence: u16) -> Result<()> {
        let mut message = [0; MESSAGE_LENGTH];
        message[0] = if self.is_v6 { 128 } else { 8 };
        message[4..6].copy_from_slice(&self.token[..2]);
        message[6..8].copy_from_slice(&sequence.to_be_bytes());
        message[8..16].copy_from_slice(&self.token);
        // For IPv6 the kernel fills it in.
        if !self.is_v6 {
            let sum = checksum(&message);
            message[2..4].copy_from_slice(&sum.to_be_bytes());
        }
        rustix::net::send(&self.fd, &message, SendFlags::empty()).map(drop)
    }

    /// Takes one waiting packet. `None` when there is none, or it is not a reply to us.
    pub fn receive(&self) -> Result<Option<Reply>> {
        let mut packet = [0; 256];
        let (length, hops_left) = match self.receive_with_hops(&mut packet) {
            Err(Errno::AGAIN | Errno::INTR) => return Ok(None),
            received => received?,
        };
        // A raw socket gives the IPv4 header too. Its first four bits are 4, as those of no ICMP
        // reply are.
        let has_header = !self.is_v6 && packet[0] >> 4 == 4;
        let start = if has_header { usize::from(packet[0] & 15) * 4 } else { 0 };
        let message = packet.get(start..length).filter(|message| {
            message.get(8..16) == Some(&self.token)
                && message[0] == if self.is_v6 { 129 } else { 0 }
        });
        Ok(message.map(|message| Reply {
            sequence: u16::from_be_bytes([message[6], message[7]]),
            hops_left,
        }))
    }
}

#[allow(unsafe_code, reason = "rustix has no control message for hop counts")]
impl EchoSocket {
    /// If it fails, replies come without a count.
    fn ask_for_hop_counts(&self) {
        let (level, option) = match self.is_v6 {
            true => (libc::IPPROTO_IPV6, libc::IPV6_RECVHOPLIMIT),
            false => (libc::IPPROTO_IP, libc::IP_RECVTTL),
        };
        let on: libc::c_int = 1;
        // SAFETY: the descriptor is open, and the value is an `int` of the length given.
        unsafe {
            libc::setsockopt(
                self.fd.as_raw_fd(),
                level,
                option,
                (&raw const on).cast(),
                size_of_val(&on) as _,
            );
        }
    }

    fn receive_with_hops(&self, packet: &mut [u8]) -> Result<(usize, Option<u8>)> {
        let mut control = [0_u64; 8];
        let mut piece = libc::iovec { iov_base: packet.as_mut_ptr().cast(), iov_len: packet.len() };
        // SAFETY: a header of zeros is valid, and asks for nothing.
        let mut header: libc::msghdr = unsafe { std::mem::zeroed() };
        (header.msg_iov, header.msg_iovlen) = (&raw mut piece, 1);
        (header.msg_control, header.msg_controllen) =
            (control.as_mut_ptr().cast(), size_of_val(&control) as _);
        // SAFETY: the header points at two live buffers, with their lengths.
        let length = unsafe { libc::recvmsg(self.fd.as_raw_fd(), &mut header, 0) };
        let length =
            usize::try_from(length).map_err(|_| errno_of(&std::io::Error::last_os_error()))?;
        // SAFETY: the first control message is null or starts `control`, which is aligned and has
        // room for an `int` after it. The count is the only kind that was asked for.
        let hops = unsafe {
            let first = libc::CMSG_FIRSTHDR(&header);
            (!first.is_null())
                .then(|| libc::CMSG_DATA(first).cast::<libc::c_int>().read_unaligned())
        };
        Ok((length, hops.and_then(|hops| hops.try_into().ok())))
    }
}

impl AsFd for EchoSocket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.fd.as_fd()
    }
}

fn checksum(message: &[u8; MESSAGE_LENGTH]) -> u16 {
    let add = |sum: u16, pair: &[u8; 2]| {
        let (sum, carries) = sum.overflowing_add(u16::from_be_bytes(*pair));
        sum + u16::from(carries)
    };
    !message.as_chunks().0.iter().fold(0, add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_checksum_carries_round() {
        let mut message = [0; MESSAGE_LENGTH];
        message[..4].copy_from_slice(&[0xff, 0xfe, 0x00, 0x05]);
        assert_eq!(checksum(&message), !4);
    }
}
