//! `ip route`, from the kernel's main table.

use std::cmp::Reverse;
use std::net::{IpAddr, Ipv6Addr};

use belay_gate::diagnostics::{Family, Report};

use super::{Style, unsupported};
use crate::system::procfs::{self, address, harmless, hexadecimal};
use crate::{Context, Failure, Result};

const REJECTS: u32 = 0x200;
const LOCAL: u32 = 0x8000_0000;

struct Route {
    network: IpAddr,
    prefix_length: u32,
    gateway: IpAddr,
    device: String,
    metric: u32,
    flags: u32,
}

pub(super) fn show(context: &Context, style: &Style, filter: &[&str]) -> Result {
    let (only_default, device) = match *filter {
        [] => (false, None),
        ["default"] => (true, None),
        ["dev", name] => (false, Some(name)),
        _ => return Err(unsupported(filter)),
    };
    for route in read(context, style.family.unwrap_or(Family::V4))? {
        if (!only_default || route.prefix_length == 0)
            && device.is_none_or(|name| name == route.device)
        {
            writeln!(context.out, "{}", route.describe(device.is_none()))?;
        }
    }
    Ok(())
}

/// Only looks in the table: nothing is sent.
pub(super) fn get(context: &Context, words: &[&str]) -> Result {
    let target = match *words {
        [] => return Err(Failure::fatal("need at least a destination address")),
        ["to", target] | [target] => target,
        _ => return Err(unsupported(words)),
    };
    let invalid =
        |_| Failure::fatal(format_args!("an address is expected rather than \"{target}\""));
    let target: IpAddr = target.parse().map_err(invalid)?;
    let interfaces = context.caller.network_interfaces()?;
    if target.is_loopback()
        || interfaces.iter().flat_map(|it| &it.addresses).any(|own| own.address == target)
    {
        return writeln!(context.out, "local {target} dev lo src {target} ");
    }
    let routes = read(context, Family::of(target))?;
    let covering =
        routes.iter().filter(|route| shares_prefix(route.network, target, route.prefix_length));
    let best = covering.min_by_key(|route| (Reverse(route.prefix_length), route.metric));
    let route = best.filter(|route| !route.is_dead_end());
    let route = route.ok_or_else(|| Failure::fatal_with(2, "Network is unreachable"))?;
    let next_hop = if route.gateway.is_unspecified() { target } else { route.gateway };
    let own = interfaces.iter().filter(|it| it.name == route.device).flat_map(|it| &it.addresses);
    let source = own
        .filter(|own| Family::of(own.address) == Family::of(target))
        .min_by_key(|own| !shares_prefix(own.address, next_hop, own.prefix_length));
    let source = source.map(|own| format!("src {} ", own.address)).unwrap_or_default();
    writeln!(context.out, "{target} {}dev {} {source}", route.via(), route.device)
}

fn read(context: &Context, family: Family) -> Result<Vec<Route>> {
    let procfs = procfs::open(context)?;
    Ok(match family {
        Family::V4 => {
            let table = procfs::required_text(&procfs, Report::Routes(family), "routes")?;
            table.lines().filter_map(Route::v4).collect()
        }
        Family::V6 => {
            procfs::text(&procfs, Report::Routes(family))?.lines().filter_map(Route::v6).collect()
        }
    })
}

/// From the top bit down.
fn bits(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => u128::from(address.to_bits()) << 96,
        IpAddr::V6(address) => address.to_bits(),
    }
}

fn shares_prefix(left: IpAddr, right: IpAddr, length: u32) -> bool {
    (bits(left) ^ bits(right)).leading_zeros() >= length
}

impl Route {
    fn v4(line: &str) -> Option<Self> {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let [device, network, gateway, flags, _, _, metric, mask, ..] = fields[..] else {
            return None;
        };
        Some(Self {
            network: address(network)?,
            prefix_length: hexadecimal(mask)?.count_ones(),
            gateway: address(gateway)?,
            device: harmless(device),
            metric: metric.parse::<i64>().ok()? as u32,
            flags: hexadecimal(flags)?,
        })
    }

    /// The IPv6 file also holds the local table and a last resort, which are left out.
    fn v6(line: &str) -> Option<Self> {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let [network, length, _, _, gateway, metric, _, _, flags, device] = fields[..] else {
            return None;
        };
        let address = |text| Some(Ipv6Addr::from_bits(u128::from_str_radix(text, 16).ok()?).into());
        let route = Self {
            network: address(network)?,
            prefix_length: hexadecimal(length)?,
            gateway: address(gateway)?,
            device: harmless(device),
            metric: hexadecimal(metric)?,
            flags: hexadecimal(flags)?,
        };
        (route.flags & LOCAL == 0 && !route.network.is_multicast() && route.metric != u32::MAX)
            .then_some(route)
    }

    fn is_dead_end(&self) -> bool {
        self.flags & REJECTS != 0 || self.device == "*"
    }

    fn via(&self) -> String {
        if self.gateway.is_unspecified() { String::new() } else { format!("via {} ", self.gateway) }
    }

    fn describe(&self, names_device: bool) -> String {
        let mut text = match (self.prefix_length, self.network) {
            (0, _) => "default ".into(),
            (32, IpAddr::V4(_)) | (128, _) => format!("{} ", self.network),
            (length, network) => format!("{network}/{length} "),
        };
        if self.is_dead_end() {
            text.insert_str(
                0,
                if self.flags & REJECTS == 0 { "blackhole " } else { "unreachable " },
            );
        } else {
            text += &self.via();
            if names_device {
                text += &format!("dev {} ", self.device);
            }
            if self.network.is_ipv4() && self.gateway.is_unspecified() {
                text += "scope link ";
            }
        }
        if self.metric != 0 {
            text += &format!("metric {} ", self.metric);
        }
        text
    }
}
