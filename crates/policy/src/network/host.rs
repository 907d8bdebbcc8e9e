//! Brings every spelling of a host to one form.
//!
//! A rule is matched against that form, and the connection is made to it. So `0x7f.1` cannot be
//! judged as a name and then reach loopback.

use core::fmt;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// A name or an address, as it is judged and as it is reached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Host {
    /// In lower case, with no dot at its end.
    Name(String),
    Address(IpAddr),
}

impl Host {
    /// Reads every spelling that a resolver would, such as `Example.COM.`, `[::1]` and `0x7f.1`.
    pub fn parse(text: &str) -> Option<Host> {
        if let Some(bracketed) = text.strip_prefix('[') {
            return Some(Host::dialled(bracketed.strip_suffix(']')?.parse::<Ipv6Addr>().ok()?));
        }
        if let Ok(address) = text.parse::<IpAddr>() {
            return Some(Host::dialled(address));
        }
        let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
        if name.rsplit('.').next().is_some_and(is_numeral) {
            return short_ipv4(&name).map(Host::dialled);
        }
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        (name.len() <= 253 && name.split('.').all(is_label)).then_some(Host::Name(name))
    }

    /// Reads `host:port`, or a host alone if there is a `default` port.
    pub fn parse_with_port(text: &str, default: Option<u16>) -> Option<(Host, u16)> {
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, _)) if host.contains(':') && !host.ends_with(']') => return None,
            Some((host, "")) => (host, default),
            Some((host, port)) => (host, port.parse().ok().filter(|_| !port.starts_with('+'))),
            None => (text, default),
        };
        Some((Host::parse(host)?, port.filter(|&port| port != 0)?))
    }

    fn dialled(address: impl Into<IpAddr>) -> Host {
        Host::Address(Host::reached_by(address.into()))
    }

    /// What dialling `address` reaches: a mapped one is IPv4, and the unspecified one is loopback.
    pub fn reached_by(address: IpAddr) -> IpAddr {
        match address.to_canonical() {
            IpAddr::V4(any) if any.is_unspecified() => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(any) if any.is_unspecified() => Ipv6Addr::LOCALHOST.into(),
            other => other,
        }
    }

    /// Whether it means this machine, with no need to look it up.
    pub fn is_local(&self) -> bool {
        match self {
            Host::Name(name) => name == "localhost" || name.ends_with(".localhost"),
            Host::Address(address) => address.is_loopback(),
        }
    }

    /// `host:port`, with an IPv6 address in brackets.
    pub fn with_port(&self, port: u16) -> String {
        match self {
            Host::Address(IpAddr::V6(address)) => format!("[{address}]:{port}"),
            _ => format!("{self}:{port}"),
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Host::Name(name) => name.fmt(formatter),
            Host::Address(address) => address.fmt(formatter),
        }
    }
}

fn digits_and_radix(label: &str) -> (&str, u32) {
    match label.strip_prefix("0x") {
        Some(digits) => (digits, 16),
        None => (label, if label.starts_with('0') { 8 } else { 10 }),
    }
}

fn is_numeral(label: &str) -> bool {
    let (digits, radix) = digits_and_radix(label);
    !label.is_empty() && digits.chars().all(|digit| digit.is_digit(radix.max(10)))
}

/// One to four numbers, of which the last fills the remaining bytes, as `inet_aton` has it.
fn short_ipv4(text: &str) -> Option<Ipv4Addr> {
    let number = |label| {
        let (digits, radix) = digits_and_radix(label);
        u32::from_str_radix(digits, radix).ok().filter(|_| is_numeral(label))
    };
    let numbers: Vec<u32> = text.split('.').map(number).collect::<Option<_>>()?;
    let (last, leading) = numbers.split_last().filter(|_| numbers.len() <= 4)?;
    let mut octets = last.to_be_bytes();
    for (octet, &number) in octets.iter_mut().zip(leading) {
        *octet = u8::try_from(number).ok().filter(|_| *octet == 0)?;
    }
    Some(octets.into())
}

/// Whether an address is on the internet at large.
pub(super) fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            let is_reserved = matches!(
                address.octets(),
                [0 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
            );
            !(is_reserved
                || address.is_private()
                || address.is_loopback()
                || address.is_link_local())
        }
        IpAddr::V6(address) => match address.octets() {
            // NAT64 and 6to4 carry an IPv4 address.
            [0, 0x64, 0xff, 0x9b, 0, 0, .., a, b, c, d] | [0x20, 0x02, a, b, c, d, ..] => {
                is_public([a, b, c, d].into())
            }
            [first, ..] => first >> 5 == 1,
        },
    }
}
