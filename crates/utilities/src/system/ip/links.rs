//! `ip address` and `ip link`.

use std::net::IpAddr;

use belay_gate::diagnostics::{Family, Interface, InterfaceAddress};

use super::{Style, unsupported};
use crate::files::outcome::Explain;
use crate::{Context, Failure, Result};

const UP: u32 = 1;
const RUNNING: u32 = 0x40;
const FLAGS: [(u32, &str); 12] = [
    (0x8, "LOOPBACK"),
    (0x2, "BROADCAST"),
    (0x10, "POINTOPOINT"),
    (0x1000, "MULTICAST"),
    (0x80, "NOARP"),
    (0x200, "ALLMULTI"),
    (0x100, "PROMISC"),
    (0x400, "MASTER"),
    (0x800, "SLAVE"),
    (UP, "UP"),
    (0x1_0000, "LOWER_UP"),
    (0x2_0000, "DORMANT"),
];

pub(super) fn show(
    context: &Context,
    style: &Style,
    filter: &[&str],
    with_addresses: bool,
) -> Result {
    let (only_up, device) = match *filter {
        [] => (false, None),
        ["up"] => (true, None),
        ["dev", name] | [name] => (false, Some(name)),
        ["up", "dev", name] | ["dev", name, "up"] => (true, Some(name)),
        _ => return Err(unsupported(filter)),
    };
    let mut interfaces =
        context.caller.network_interfaces().explain(|| "cannot list interfaces".into())?;
    interfaces.retain(|interface| device.is_none_or(|name| name == interface.name));
    if let (Some(name), []) = (device, &interfaces[..]) {
        return Err(Failure::fatal(format_args!("Device \"{name}\" does not exist.")));
    }
    for interface in interfaces.iter_mut().filter(|interface| !only_up || interface.flags & UP != 0)
    {
        interface
            .addresses
            .retain(|it| style.family.is_none_or(|family| family == Family::of(it.address)));
        let text = match with_addresses {
            true if style.family.is_some() && interface.addresses.is_empty() => continue,
            true => with_its_addresses(interface, style),
            false => link_alone(interface, style),
        };
        context.out.write(text.as_bytes())?;
    }
    Ok(())
}

fn link_alone(interface: &Interface, style: &Style) -> String {
    if style.is_brief {
        let address = labelled("", &interface.link.address);
        return format!("{}{address} {} \n", brief_start(interface), flags(interface));
    }
    let separator = if style.is_one_line { '\\' } else { '\n' };
    format!("{}{separator}{}\n", heading(interface), hardware(interface))
}

fn with_its_addresses(interface: &Interface, style: &Style) -> String {
    let Interface { index, name, addresses, .. } = interface;
    let each =
        |line: &dyn Fn(&InterfaceAddress) -> String| addresses.iter().map(line).collect::<String>();
    if style.is_brief {
        format!(
            "{} {}\n",
            brief_start(interface),
            each(&|it| format!("{}/{} ", it.address, it.prefix_length))
        )
    } else if style.is_one_line {
        each(&|it| format!("{index}: {name}{}", address_line(it)))
    } else if style.family.is_some() {
        format!("{}\n{}", heading(interface), each(&address_line))
    } else {
        link_alone(interface, style) + &each(&address_line)
    }
}

/// Nothing when the fact is not known.
fn labelled(label: &str, fact: &Option<impl std::fmt::Display>) -> String {
    fact.as_ref().map(|fact| format!("{label} {fact}")).unwrap_or_default()
}

fn state(interface: &Interface) -> String {
    interface.link.state.as_deref().unwrap_or("unknown").to_uppercase()
}

fn brief_start(interface: &Interface) -> String {
    format!("{:16} {:14}", interface.name, state(interface))
}

fn flags(interface: &Interface) -> String {
    let no_carrier = (interface.flags & (UP | RUNNING) == UP).then_some("NO-CARRIER");
    let set = FLAGS.iter().filter(|(bit, _)| interface.flags & bit != 0).map(|(_, name)| *name);
    format!("<{}>", no_carrier.into_iter().chain(set).collect::<Vec<_>>().join(","))
}

fn heading(interface: &Interface) -> String {
    let Interface { index, name, link, .. } = interface;
    let (mtu, queue) = (labelled(" mtu", &link.mtu), labelled(" qlen", &link.queue_length));
    format!("{index}: {name}: {}{mtu} state {}{queue}", flags(interface), state(interface))
}

fn hardware(Interface { link, .. }: &Interface) -> String {
    let kind = match link.kind.as_deref() {
        Some("1") => "ether".into(),
        Some("772") => "loopback".into(),
        Some("65534") | None => "none".into(),
        Some(number) => format!("[{number}]"),
    };
    format!("    link/{kind}{}{}", labelled("", &link.address), labelled(" brd", &link.broadcast))
}

fn address_line(
    InterfaceAddress { address, prefix_length, broadcast, label }: &InterfaceAddress,
) -> String {
    let scope = match address {
        _ if address.is_loopback() => "host",
        IpAddr::V6(address) if address.is_unicast_link_local() => "link",
        _ => "global",
    };
    let (family, label) = if address.is_ipv4() { ("inet", &label[..]) } else { ("inet6", "") };
    format!(
        "    {family} {address}/{prefix_length}{} scope {scope} {label}\n",
        labelled(" brd", broadcast)
    )
}
