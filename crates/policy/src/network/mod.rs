//! Rules about hosts, addresses and Unix sockets.
//!
//! A name is judged before it is looked up, and each address that it resolves to is judged again.
//! So an allowed name cannot lead to this machine or a private network unless a rule allows that
//! too.

mod group;
mod host;
mod pattern;

use core::net::IpAddr;

pub use group::Group;
pub use host::Host;
pub use pattern::HostPattern;

use crate::glob::{self, Mode};
use crate::paths::{self, PathGlob, Places};
use crate::rule::{self, Fallback, Part, Subject};
use crate::{Decision, Effect, Rule};

/// What a program wants to connect to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Address<'a> {
    /// A host in any spelling, before it is looked up.
    Host { name: &'a str, port: u16 },
    /// An address that was dialled directly.
    Ip { address: IpAddr, port: u16 },
    /// What an allowed name resolved to. A public address passes unless a rule refuses it; a
    /// private, loopback or link-local one is judged as if it had been dialled.
    Resolved { address: IpAddr, port: u16 },
    /// The real path of a Unix socket.
    Unix(&'a [u8]),
    /// The name of a Unix socket that has no file.
    Abstract(&'a [u8]),
    /// The user's agent, for listing keys and signing.
    KeyAgent(KeyAgent),
    /// A server that the session started.
    OwnServer,
    /// Any host and port that no rule names.
    Anywhere,
}

/// A program of the user's that holds private keys, and signs with them for others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyAgent {
    Ssh,
    Gpg,
}

impl KeyAgent {
    /// How a rule names it.
    pub fn pattern(self) -> &'static str {
        match self {
            Self::Ssh => "@ssh-agent",
            Self::Gpg => "@gpg-agent",
        }
    }

    pub fn name(self) -> &'static str {
        &self.pattern()[1..]
    }

    fn named(pattern: &str) -> Option<Self> {
        [Self::Ssh, Self::Gpg].into_iter().find(|agent| agent.pattern() == pattern)
    }
}

static PUBLIC: Rule =
    Rule::built_in(Subject::Network, Part::Allow, "a public address of an allowed name");
static OWN_SERVER: Rule =
    Rule::built_in(Subject::Network, Part::Allow, "a server that the session started");

pub(crate) struct NetworkRules {
    /// A group has an entry for each of its hosts.
    entries: Vec<(Pattern, Rule)>,
    fallback: Fallback,
}

enum Pattern {
    Internet(HostPattern),
    Unix(Vec<PathGlob>),
    Abstract(String),
    KeyAgent(KeyAgent),
}

impl NetworkRules {
    pub fn new(rules: &[Rule], places: &Places) -> NetworkRules {
        let fallback = Fallback::find(rules, Subject::Network);
        // The preset's network guards are for a network that is open by default. On a closed one
        // they would turn a deny into an ask, or ask about a host that the user has allowed.
        let is_open = fallback.decision().effect == Effect::Allow;
        let entries = rules
            .iter()
            .filter(|rule| is_open || !rule.is_from_preset())
            .filter(|rule| rule.list.subject == Subject::Network && rule.list.part != Part::Default)
            .flat_map(|rule| patterns(rule, places).into_iter().map(|each| (each, rule.clone())));
        NetworkRules { entries: entries.collect(), fallback }
    }

    pub fn decide(&self, address: Address) -> Decision<'_> {
        let dialled = |address| Some(Host::Address(Host::reached_by(address)));
        let (host, port) = match address {
            Address::OwnServer => return OWN_SERVER.decides(Effect::Allow),
            Address::Host { name, port } => (Host::parse(name), port),
            Address::Ip { address, port } | Address::Resolved { address, port } => {
                (dialled(address), port)
            }
            _ => (None, 0),
        };
        let matches = |pattern: &Pattern| match (pattern, address) {
            (Pattern::Unix(globs), Address::Unix(path)) => {
                globs.iter().any(|glob| glob.matches(path))
            }
            (Pattern::Abstract(pattern), Address::Abstract(name)) => {
                glob::matches(pattern.as_bytes(), name, Mode::Text)
            }
            (Pattern::KeyAgent(named), Address::KeyAgent(agent)) => *named == agent,
            (
                Pattern::Internet(_),
                Address::Unix(_) | Address::Abstract(_) | Address::KeyAgent(_),
            ) => false,
            // `*` has already been applied to the name. Applied to the resolved address too, it
            // would let any name lead to a private one.
            (Pattern::Internet(hosts), _) if hosts.has_any_host() => {
                hosts.has_port(port) && !matches!(address, Address::Resolved { .. })
            }
            (Pattern::Internet(hosts), _) => {
                host.as_ref().is_some_and(|host| hosts.matches(host, port))
            }
            _ => false,
        };
        let found = rule::first_list_to_match(|effect| {
            let entries = self.entries.iter().rev();
            let listed = entries.filter(move |(_, rule)| rule.list.part == effect.into());
            listed.filter(|(pattern, _)| matches(pattern)).map(|(_, rule)| rule)
        });
        found.unwrap_or_else(|| match address {
            Address::Resolved { address, .. } if host::is_public(address) => {
                PUBLIC.decides(Effect::Allow)
            }
            _ => self.fallback.decision(),
        })
    }

    /// The hosts of the entries that tighten, or of those that do not.
    pub fn hosts(&self, tightens: bool) -> impl Iterator<Item = &HostPattern> {
        self.entries.iter().filter_map(move |(pattern, rule)| match pattern {
            Pattern::Internet(hosts) if rule.tightens() == tightens => Some(hosts),
            _ => None,
        })
    }
}

fn patterns(rule: &Rule, places: &Places) -> Vec<Pattern> {
    let text = rule.body();
    if let Some(agent) = KeyAgent::named(text) {
        vec![Pattern::KeyAgent(agent)]
    } else if let Some(name) = text.strip_prefix("unix:@") {
        vec![Pattern::Abstract(name.into())]
    } else if let Some(path) = text.strip_prefix("unix:") {
        vec![Pattern::Unix(places.socket_globs(path, rule.tightens()))]
    } else {
        host_patterns(text).into_iter().map(Pattern::Internet).collect()
    }
}

/// What a pattern for hosts, or the name of a group, stands for.
pub(crate) fn host_patterns(text: &str) -> Vec<HostPattern> {
    match text.starts_with('@') {
        true => Group::named(text).into_iter().flat_map(Group::patterns).collect(),
        false => text.parse().into_iter().collect(),
    }
}

/// Splits the value of an entry of `[secrets.hosts]` into whether it starts with `!`, whether it
/// has `http://`, and the pattern for hosts.
pub(crate) fn split_binding(entry: &str) -> (bool, bool, &str) {
    let hosts = entry.trim_start_matches('!');
    let plain = hosts.strip_prefix("http://");
    (entry.starts_with('!'), plain.is_some(), plain.unwrap_or(hosts))
}

/// Checks an entry of `[secrets.hosts]`.
pub(crate) fn check_binding(entry: &str) -> Result<(), String> {
    let (name, hosts) = entry.rsplit_once('=').ok_or("write NAME=HOST")?;
    let (.., hosts) = split_binding(hosts);
    if name.is_empty() || name.contains(['*', '$', '!']) {
        return Err("the key is the exact name of one secret, as `belay policy` lists it".into());
    }
    check_pattern(hosts)?;
    match hosts.starts_with("unix:")
        || KeyAgent::named(hosts).is_some()
        || host_patterns(hosts).iter().any(HostPattern::has_any_host)
    {
        true => Err("name the hosts that may have the secret, like \"api.example.com\"".into()),
        false => Ok(()),
    }
}

pub(crate) fn check_pattern(pattern: &str) -> Result<(), String> {
    match pattern.strip_prefix("unix:") {
        Some(name) if name.starts_with('@') => Ok(()),
        Some(path) => paths::check_pattern(path),
        None if KeyAgent::named(pattern).is_some() => Ok(()),
        None if pattern.starts_with('@') => Group::named(pattern).map(drop).ok_or_else(|| {
            let names: Vec<_> = Group::all().iter().map(|group| &*group.name).collect();
            format!("the groups are {}", names.join(", "))
        }),
        None => pattern.parse::<HostPattern>().map(drop),
    }
}
