//! Rules about hosts, addresses and Unix sockets.

use core::net::{IpAddr, Ipv4Addr};

use crate::paths::{self, PathGlob, Places};
use crate::rule::{self, Fallback, Part, Subject};
use crate::{Decision, Effect, Rule};

/// What a program wants to connect to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Address<'a> {
    /// A host name, before it is looked up.
    Host { name: &'a str, port: u16 },
    /// An address that was dialled directly.
    Ip { address: IpAddr, port: u16 },
    /// What an allowed name resolved to. A public address passes unless a rule refuses it; a
    /// private, loopback or link-local one is judged as if it had been dialled.
    Resolved { address: IpAddr, port: u16 },
    /// The real path of a Unix socket.
    Unix(&'a [u8]),
}

static PUBLIC: Rule =
    Rule::built_in(Subject::Network, Part::Allow, "a public address of an allowed name");

pub(crate) struct NetworkRules {
    entries: Vec<(Pattern, Rule)>,
    fallback: Fallback,
}

enum Pattern {
    Internet(Hosts, Option<u16>),
    Unix(Vec<PathGlob>),
}

enum Hosts {
    Any,
    Name(String),
    /// Every name that ends in this, which starts with a dot.
    Beneath(String),
    /// IPv4 ranges are kept in their IPv6-mapped form.
    Range {
        bits: u128,
        length: u32,
    },
}

impl NetworkRules {
    pub fn new(rules: &[Rule], places: &Places) -> NetworkRules {
        let entries = rules
            .iter()
            .filter(|rule| rule.list.subject == Subject::Network && rule.list.part != Part::Default)
            .filter_map(|rule| {
                let pattern = match rule.body().strip_prefix("unix:") {
                    Some(path) => Pattern::Unix(places.socket_globs(path, rule.tightens())),
                    None => parse_internet(rule.body()).ok()?,
                };
                Some((pattern, rule.clone()))
            });
        NetworkRules {
            entries: entries.collect(),
            fallback: Fallback::find(rules, Subject::Network),
        }
    }

    pub fn decide(&self, address: Address) -> Decision<'_> {
        let found = rule::first_list_to_match(|effect| {
            let matching = self.entries.iter().rev().filter(move |(pattern, rule)| {
                rule.list.part == effect.into() && pattern.matches(address)
            });
            matching.map(|(_, rule)| rule)
        });
        found.unwrap_or_else(|| match address {
            Address::Resolved { address, .. } if is_public(address) => {
                PUBLIC.decides(Effect::Allow)
            }
            _ => self.fallback.decision(),
        })
    }
}

impl Pattern {
    fn matches(&self, address: Address) -> bool {
        match (self, address) {
            (Pattern::Unix(globs), Address::Unix(path)) => {
                globs.iter().any(|glob| glob.matches(path))
            }
            (Pattern::Internet(hosts, wanted), Address::Host { name, port }) => {
                wanted.is_none_or(|wanted| wanted == port) && hosts.has_name(name)
            }
            // `*` was judged with the name, and is not a rule for the address behind it.
            (Pattern::Internet(Hosts::Any, _), Address::Resolved { .. }) => false,
            (
                Pattern::Internet(hosts, wanted),
                Address::Ip { address, port } | Address::Resolved { address, port },
            ) => wanted.is_none_or(|wanted| wanted == port) && hosts.has_address(address),
            _ => false,
        }
    }
}

impl Hosts {
    fn has_name(&self, name: &str) -> bool {
        if let Ok(address) = name.trim_matches(['[', ']']).parse() {
            return self.has_address(address);
        }
        let name = name.trim_end_matches('.').to_ascii_lowercase();
        match self {
            Hosts::Any => true,
            Hosts::Name(wanted) => name == *wanted,
            Hosts::Beneath(suffix) => name.ends_with(suffix),
            Hosts::Range { .. } => false,
        }
    }

    fn has_address(&self, address: IpAddr) -> bool {
        // Dialling the unspecified address reaches this machine.
        let dialled = match address.to_canonical() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(address) if address.is_unspecified() => {
                core::net::Ipv6Addr::LOCALHOST.into()
            }
            other => other,
        };
        match self {
            Hosts::Any => true,
            Hosts::Name(name) => name == "localhost" && dialled.is_loopback(),
            Hosts::Beneath(_) => false,
            Hosts::Range { bits, length } => [address, dialled]
                .into_iter()
                .any(|address| (mapped_bits(address) ^ bits).leading_zeros() >= *length),
        }
    }
}

fn mapped_bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_ipv6_mapped().to_bits(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

fn is_public(address: IpAddr) -> bool {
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

pub(crate) fn check_pattern(pattern: &str) -> Result<(), String> {
    match pattern.strip_prefix("unix:") {
        Some(path) => paths::check_pattern(path),
        None => parse_internet(pattern).map(drop),
    }
}

fn parse_internet(pattern: &str) -> Result<Pattern, String> {
    if pattern.contains("://") {
        return Err("it is a URL: give only the host, like \"example.com:443\"".into());
    }
    let (host, port) = match pattern.rsplit_once(':') {
        Some((host, port)) if host.ends_with(']') || !host.contains(':') => (host, port),
        _ => (pattern, "*"),
    };
    let port = match port.parse() {
        Ok(port @ 1..) => Some(port),
        _ if port == "*" => None,
        _ => return Err(format!("{port:?} is not a port from 1 to 65535")),
    };
    let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    Ok(Pattern::Internet(parse_hosts(bracketed.unwrap_or(host))?, port))
}

fn parse_hosts(text: &str) -> Result<Hosts, String> {
    let (address, length) = text.split_once('/').map_or((text, None), |(a, b)| (a, Some(b)));
    if let Ok(address) = address.parse::<IpAddr>() {
        let width = if address.is_ipv4() { 32 } else { 128 };
        let length = length.map_or(Some(width), |length| length.parse::<u32>().ok());
        let length = length.filter(|length| *length <= width);
        let length = length.ok_or_else(|| format!("the length after `/` must be 0 to {width}"))?;
        return Ok(Hosts::Range { bits: mapped_bits(address), length: length + (128 - width) });
    }
    if text == "*" {
        return Ok(Hosts::Any);
    }
    let text = text.trim_end_matches('.').to_ascii_lowercase();
    let domain = text.strip_prefix("*.");
    let name = domain.unwrap_or(&text);
    let is_label = |label: &str| {
        !label.is_empty()
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    if !name.split('.').all(is_label) || name.split('.').all(|label| label.parse::<u64>().is_ok()) {
        return Err(
            "write a host, host:port, *.domain, an address, a CIDR range or unix:PATH".into()
        );
    }
    Ok(if domain.is_some() { Hosts::Beneath(format!(".{name}")) } else { Hosts::Name(text) })
}
