//! The host's network interfaces and their addresses.

#![allow(unsafe_code, reason = "only the C library lists interfaces on every platform")]

use std::ffi::CStr;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::{Result, errno_of};

#[derive(Clone, Debug, Default)]
pub struct Interface {
    pub index: u32,
    pub name: String,
    /// The kernel's `IFF_` bits.
    pub flags: u32,
    pub addresses: Vec<InterfaceAddress>,
    pub link: Link,
}

/// What Linux tells about the link beneath an interface, as it words it.
#[derive(Clone, Debug, Default)]
pub struct Link {
    pub mtu: Option<String>,
    pub state: Option<String>,
    pub queue_length: Option<String>,
    /// The `ARPHRD_` number.
    pub kind: Option<String>,
    pub address: Option<String>,
    pub broadcast: Option<String>,
}

#[derive(Clone, Debug)]
pub struct InterfaceAddress {
    pub address: IpAddr,
    pub prefix_length: u32,
    pub broadcast: Option<IpAddr>,
    /// The interface's name, or an alias such as `eth0:1`.
    pub label: String,
}

/// In the order of their indexes.
pub fn interfaces() -> Result<Vec<Interface>> {
    let mut first = std::ptr::null_mut();
    // SAFETY: the argument is a writable pointer.
    if unsafe { libc::getifaddrs(&mut first) } != 0 {
        return Err(errno_of(&std::io::Error::last_os_error()));
    }
    let mut interfaces = Vec::new();
    let mut next = first;
    // SAFETY: each pointer is null or a record of the list, which is not freed until below.
    while let Some(record) = unsafe { next.as_ref() } {
        // SAFETY: the record is as `getifaddrs` made it.
        unsafe { add(record, &mut interfaces) };
        next = record.ifa_next;
    }
    // SAFETY: this is the list from `getifaddrs`, and nothing refers to it any more.
    unsafe { libc::freeifaddrs(first) };
    interfaces.sort_by_key(|interface| interface.index);
    Ok(interfaces)
}

/// # Safety
///
/// The record's pointers must be valid, as `getifaddrs` leaves them.
unsafe fn add(record: &libc::ifaddrs, interfaces: &mut Vec<Interface>) {
    #[cfg(target_os = "linux")]
    let other_end = record.ifa_ifu;
    #[cfg(not(target_os = "linux"))]
    let other_end = record.ifa_dstaddr;
    // SAFETY: the name is a C string, and each address is null or whole.
    let (label, index, [address, mask, other_end]) = unsafe {
        (
            CStr::from_ptr(record.ifa_name).to_string_lossy().into_owned(),
            libc::if_nametoindex(record.ifa_name),
            [record.ifa_addr, record.ifa_netmask, other_end].map(|address| ip_address(address)),
        )
    };
    let name = label.split(':').next().unwrap_or_default();
    let place = interfaces.iter().position(|known| known.name == name).unwrap_or_else(|| {
        let (flags, addresses) = (record.ifa_flags, Vec::new());
        interfaces.push(Interface { index, name: name.into(), flags, addresses, link: link(name) });
        interfaces.len() - 1
    });
    let Some(address) = address else { return };
    let prefix_length = mask.map_or(0, |mask| match mask {
        IpAddr::V4(mask) => mask.to_bits().count_ones(),
        IpAddr::V6(mask) => mask.to_bits().count_ones(),
    });
    let can_broadcast = record.ifa_flags & libc::IFF_BROADCAST as u32 != 0;
    let broadcast =
        other_end.filter(|other| can_broadcast && *other != address && !other.is_unspecified());
    interfaces[place].addresses.push(InterfaceAddress { address, prefix_length, broadcast, label });
}

/// # Safety
///
/// `address` must be null, or point at a whole socket address of the family that it states.
unsafe fn ip_address(address: *const libc::sockaddr) -> Option<IpAddr> {
    // SAFETY: the family tells which structure is there.
    unsafe {
        match i32::from(address.as_ref()?.sa_family) {
            libc::AF_INET => {
                let bits = address.cast::<libc::sockaddr_in>().read_unaligned().sin_addr.s_addr;
                Some(Ipv4Addr::from(bits.to_ne_bytes()).into())
            }
            libc::AF_INET6 => {
                let bytes = address.cast::<libc::sockaddr_in6>().read_unaligned().sin6_addr.s6_addr;
                Some(Ipv6Addr::from(bytes).into())
            }
            _ => None,
        }
    }
}

fn link(name: &str) -> Link {
    let fact = |file| {
        let text = std::fs::read_to_string(format!("/sys/class/net/{name}/{file}")).ok()?;
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    };
    Link {
        mtu: fact("mtu"),
        state: fact("operstate"),
        queue_length: fact("tx_queue_len"),
        kind: fact("type"),
        address: fact("address"),
        broadcast: fact("broadcast"),
    }
}
