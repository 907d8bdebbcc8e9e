//! Where the proxy may send a secret: what `[secrets.hosts]` binds, and the usual pairs that ask.
//!
//! No rule under `[network]` has a say here, so a host that is merely allowed gets nothing.

use super::Policy;
use crate::built_in::{Constant, USUAL_HOSTS};
use crate::network::{host_patterns, split_binding};
use crate::rule::{Part, Subject};
use crate::{Decision, Effect, Host, Rule};

static USUAL: Rule =
    Rule::built_in(Subject::Network, Part::Ask, "the first use of a credential asks first");

/// What may be known of a secret in order to judge it.
#[derive(Clone, Copy, Debug)]
pub struct SecretLabel<'a> {
    pub name: &'a str,
    /// The `host` or `host:port` that it came with.
    pub host: Option<&'a str>,
    /// Its placeholder. That keeps a prefix such as `ghp_`, which tells what kind of secret it is.
    pub placeholder: &'a [u8],
}

impl Policy {
    /// Judges sending a secret to a host. With `None` it does not go there, and nobody is asked.
    pub fn decide_credential(
        &self,
        secret: SecretLabel,
        (host, port): (&Host, u16),
        is_tls: bool,
    ) -> Option<Decision<'_>> {
        let is_in = |hosts: &str| host_patterns(hosts).iter().any(|it| it.matches(host, port));
        // An entry with no port allows plain HTTP only on port 80. Otherwise a secret could go
        // unencrypted to the host's port 443.
        let is_in_plain = |hosts: &str| {
            is_in(hosts) && (port == 80 || !host_patterns(hosts).iter().any(|it| it.has_port(0)))
        };
        let is_its_own =
            secret.host.is_some_and(|own| if is_tls { is_in(own) } else { is_in_plain(own) });
        // A name such as netrc's `password` stands for a different secret at each host. A binding
        // for that name must not send one host's password to another.
        let is_anothers =
            secret.name.contains(char::is_lowercase) && secret.host.is_some_and(|own| !is_in(own));
        let entry = self.bindings().rev().find_map(|(name, entry, rule)| {
            let (is_negated, is_plain, hosts) = split_binding(entry);
            let applies = match (is_plain, is_tls) {
                (true, false) => is_in_plain(hosts),
                (false, true) => is_in(hosts),
                (false, false) => is_negated && is_in(hosts),
                (true, true) => false,
            };
            (name == secret.name && applies && !is_anothers).then_some((is_negated, rule))
        });
        let is_usual = || {
            let mut hosts = secret.kinds().flat_map(|kind| kind.list("hosts"));
            is_its_own || (is_tls && hosts.any(|hosts| is_in(hosts)))
        };
        match entry {
            Some((is_negated, rule)) => (!is_negated).then(|| rule.decides(Effect::Allow)),
            None => is_usual().then(|| USUAL.decides(Effect::Ask)),
        }
    }

    /// Whether a secret is bound to this machine, which programs would not reach through the proxy.
    pub fn binds_to_loopback(&self) -> bool {
        self.bindings()
            .map(|(_, entry, _)| split_binding(entry))
            .any(|(is_negated, _, hosts)| !is_negated && is_local(hosts.trim_start_matches("*.")))
    }
}

impl SecretLabel<'_> {
    /// Whether it is known to belong with some host other than this machine, so that a first use
    /// there would ask.
    pub fn has_usual_host(self) -> bool {
        self.host.is_some_and(|own| !is_local(own)) || self.kinds().next().is_some()
    }

    fn kinds(self) -> impl Iterator<Item = &'static Constant> {
        USUAL_HOSTS.entries().iter().map(|(_, kind)| kind).filter(move |kind| {
            let starts_so = |start: &&str| self.placeholder.starts_with(start.as_bytes());
            kind.list("names").contains(&self.name) || kind.list("starts").iter().any(starts_so)
        })
    }
}

fn is_local(host: &str) -> bool {
    Host::parse_with_port(host, Some(80)).is_some_and(|(host, _)| host.is_local())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_known_by_its_name_or_its_start() {
        let is_known = |name, placeholder: &str| {
            SecretLabel { name, host: None, placeholder: placeholder.as_bytes() }.has_usual_host()
        };
        assert!(is_known("GITHUB_TOKEN", "0123") && is_known("MINE", "ghp_0123"));
        assert!(!is_known("MY_GITHUB_TOKEN", "0ghp_123"));
    }

    #[test]
    fn every_usual_host_is_one_name_on_the_port_of_https() {
        for hosts in USUAL_HOSTS.entries().iter().flat_map(|(_, kind)| kind.list("hosts")) {
            let [pattern] = &host_patterns(hosts)[..] else { panic!("{hosts}") };
            assert!(pattern.name().is_some() && pattern.has_port(443) && !pattern.has_port(80));
        }
    }
}
