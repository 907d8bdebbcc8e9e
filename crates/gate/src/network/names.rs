//! Host names for programs that ignore the proxy, on a closed network.
//!
//! The gate answers their DNS queries itself. A name that a rule allows is looked up, and its addresses
//! are remembered, so that a connection to one is judged by that name. Any other name must never reach
//! a resolver, since the name alone can carry data out. It gets a *token*: a made-up address, by which
//! the name is judged once a connection gives the port.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::{IpAddr, Ipv4Addr};

use belay_host::{File, system};
use belay_policy::{Address, Effect, Host, HostPattern};
use parking_lot::Mutex;

use super::dns::{Query, Wanted};
use crate::{Caller, Result, printable};

/// Tokens lie in 240.0.0.0/5, which is reserved, and routed nowhere.
const TOKENS: u32 = 0xf000_0000;
const TOKEN_BITS: u32 = 0x07ff_ffff;
const MOST_ADDRESSES: usize = 1 << 16;
const MOST_NAMES_EACH: usize = 16;

/// What programs read as `/etc/resolv.conf`. It has no search list, or they would ask about names
/// with suffixes that no rule mentions. The gate's own lookup applies the machine's list. The
/// server's address does not matter, since every query comes to the gate.
const RESOLVER_SETTINGS: &[u8] =
    b"# belay answers this program's queries.\nnameserver 127.0.0.1\nsearch .\n";

/// The names for which programs were given each address, the latest first.
#[derive(Default)]
pub(crate) struct GivenAddresses(Mutex<HashMap<IpAddr, Vec<String>>>);

pub(crate) fn is_token(address: IpAddr) -> bool {
    matches!(address, IpAddr::V4(address) if address.to_bits() & !TOKEN_BITS == TOKENS)
}

impl GivenAddresses {
    pub(crate) fn names_of(&self, address: IpAddr) -> Vec<String> {
        self.0.lock().get(&address).cloned().unwrap_or_default()
    }

    fn note(&self, address: IpAddr, name: &str) {
        let mut all = self.0.lock();
        if all.len() >= MOST_ADDRESSES {
            // An address that is forgotten is judged as a bare one, which allows no more.
            all.clear();
        }
        let names = all.entry(address).or_default();
        names.retain(|other| other != name);
        names.truncate(MOST_NAMES_EACH - 1);
        names.insert(0, name.into());
    }

    /// The token for a name. It is a hash of the name, so that a token which a program has cached
    /// from another session never stands for a different host.
    fn token_for(&self, name: &str) -> IpAddr {
        let mut hasher = DefaultHasher::new();
        loop {
            name.hash(&mut hasher);
            let token = Ipv4Addr::from_bits(TOKENS | hasher.finish() as u32 & TOKEN_BITS).into();
            if self.names_of(token).iter().all(|other| other == name) {
                self.note(token, name);
                return token;
            }
        }
    }
}

impl Caller {
    /// What a program gets in place of the file that it has opened at `path`, if that is the resolver's.
    pub fn resolver_settings(&self, path: &[u8]) -> Result<Option<File>> {
        let is_replaced =
            path == b"/etc/resolv.conf" && !self.rights().is_network_open() && !self.is_file_tool();
        Ok(is_replaced.then(|| File::holding(RESOLVER_SETTINGS)).transpose()?)
    }

    /// The reply to a DNS message, unless it is no query.
    pub fn answer_query(&self, message: &[u8]) -> Result<Option<Vec<u8>>> {
        let Some(query) = Query::parse(message) else { return Ok(None) };
        if query.wanted == Wanted::Records {
            let line = format!(
                "belay: {} has no records here but its addresses: other lookups work only when the network is open\n",
                printable(&query.name)
            );
            let _ = self.write(2, line.as_bytes());
        }
        let addresses = match (Host::parse(&query.name), query.wanted) {
            (Some(Host::Name(name)), Wanted::Ipv4 | Wanted::Ipv6) => {
                self.addresses_to_give(&name)?
            }
            _ => Vec::new(),
        };
        Ok(Some(query.reply(&addresses)))
    }

    fn addresses_to_give(&self, name: &str) -> Result<Vec<IpAddr>> {
        let gate = self.gate();
        // The session's servers hear only loopback, so that is where the machine's own name leads.
        if Host::Name(name.into()).is_local()
            || system::uname().node.eq_ignore_ascii_case(name.as_bytes())
        {
            return Ok(vec![Ipv4Addr::LOCALHOST.into()]);
        }
        // RFC 6761 has every resolver say at once that there is no such name.
        if name.rsplit('.').next() == Some("invalid") {
            return Ok(Vec::new());
        }
        match self.mildest_effect_for(name) {
            Effect::Allow => {
                let mut found = gate.resolver.look_up_recent(name, self.task())?;
                found.retain(|&address| !is_token(address));
                found.iter().for_each(|&it| gate.given_addresses.note(Host::reached_by(it), name));
                Ok(found)
            }
            Effect::Ask => Ok(vec![gate.given_addresses.token_for(name)]),
            Effect::Deny => self.refuse_name(name).map(|()| Vec::new()),
        }
    }

    /// The mildest effect for `name` on any port. Port 0 stands for all that no rule names.
    fn mildest_effect_for(&self, name: &str) -> Effect {
        let policy = self.rights();
        let ports =
            policy.granted_hosts().chain(policy.limited_hosts()).filter_map(HostPattern::port);
        let effect = |port| policy.decide_address(Address::Host { name, port }).effect;
        ports.map(effect).fold(effect(0), Effect::min)
    }
}

/// The names that the machine's hosts file gives an address. Programs read that file by themselves.
pub(crate) fn listed_names_of(address: IpAddr) -> Vec<String> {
    let text = std::fs::read_to_string("/etc/hosts").unwrap_or_default();
    names_in(&text, address)
}

fn names_in(hosts: &str, address: IpAddr) -> Vec<String> {
    let lines = hosts.lines().filter_map(|line| line.split('#').next());
    let names = lines.flat_map(|line| {
        let mut words = line.split_whitespace();
        let is_wanted = words.next().and_then(|first| first.parse().ok()) == Some(address);
        words.filter(move |_| is_wanted)
    });
    names.map(str::to_ascii_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hosts_file_names_an_address_outside_its_comments() {
        let hosts = "192.0.2.1 A.test b # c\n# 192.0.2.1 d\n192.0.2.10 e\n192.0.2.1\tf";
        assert_eq!(names_in(hosts, [192, 0, 2, 1].into()), ["a.test", "b", "f"]);
    }
}
