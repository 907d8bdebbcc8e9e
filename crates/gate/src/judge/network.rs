//! The questions that network calls put to the policy.

use std::net::SocketAddr;

use belay_host::{Errno, path};
use belay_policy::{Access, Address, Decision, Effect, Host, Preset, Source};

use super::{Request, Way};
use crate::{Answerer, Caller, Result, printable};

/// How many of the rules' names are looked up to see whether an address is one of theirs.
const MOST_NAMES: usize = 64;

impl Caller {
    /// Judges a host that a program has named to the proxy.
    pub(crate) fn authorize_host(&self, host: &Host, port: u16) -> Result<()> {
        match host {
            Host::Address(address) => self.authorize_address((*address, port).into(), Way::Named),
            Host::Name(name) => self.authorize_name(name, port, Way::Named),
        }
    }

    fn authorize_name(&self, name: &str, port: u16, way: Way) -> Result<()> {
        let decision = self.gate.policy.decide_address(Address::Host { name, port });
        self.settle(Request::Reach(name, Some(port), way), decision)
    }

    /// Judges a connection that a program makes by itself.
    pub fn authorize_dial(&self, to: SocketAddr, answerer: Answerer) -> Result<()> {
        match answerer {
            Answerer::OwnServer => self.settle_address(to, Way::Dialled, self.decide_own_server()),
            // A client that polls for its own server to come up must not set off an ask.
            Answerer::Nobody if self.decide_dial(to).effect != Effect::Allow => {
                Err(Errno::CONNREFUSED.into())
            }
            _ => self.authorize_address(to, Way::Dialled),
        }
    }

    /// Judges where a datagram goes, on an open network.
    pub fn authorize_datagram(&self, to: SocketAddr) -> Result<()> {
        self.settle_address(to, Way::Named, self.decide_dial(to))
    }

    fn authorize_address(&self, to: SocketAddr, way: Way) -> Result<()> {
        let (policy, decision) = (&self.gate.policy, self.decide_dial(to));
        // On an open network a program can look a name up by itself, to get round its rule.
        if decision.effect == Effect::Allow && decision == policy.decide_address(Address::Anywhere)
        {
            let port = to.port();
            let names = policy.limited_hosts().filter_map(|hosts| hosts.name()).filter(|name| {
                policy.decide_address(Address::Host { name, port }).effect != Effect::Allow
            });
            let found = self.gate.resolver.name_at(to.ip(), names.take(MOST_NAMES), self.task())?;
            if let Some(name) = found {
                return self.authorize_name(name, port, Way::At(to.ip()));
            }
        }
        self.settle_address(to, way, decision)
    }

    /// Gives those addresses of an allowed `name`, or of loopback, that may be dialled. It asks
    /// only when there would be none.
    pub(crate) fn authorize_addresses(
        &self,
        found: &[SocketAddr],
        name: Option<&str>,
        answerer: &dyn Fn(SocketAddr) -> Answerer,
    ) -> Result<Vec<SocketAddr>> {
        let way = name.map_or(Way::Named, Way::ResolvedFrom);
        let mut candidates = Vec::new();
        for &to in found {
            let decision = match name {
                Some(_) => self
                    .gate
                    .policy
                    .decide_address(Address::Resolved { address: to.ip(), port: to.port() }),
                None => self.decide_dial(to),
            };
            match answerer(to) {
                Answerer::OwnServer => {
                    return self
                        .settle_address(to, way, self.decide_own_server())
                        .map(|()| vec![to]);
                }
                Answerer::Nobody if decision.effect != Effect::Allow => {}
                _ => candidates.push((to, decision)),
            }
        }
        let mildest = candidates.iter().copied().min_by_key(|(_, decision)| decision.effect);
        candidates.retain(|&(to, decision)| {
            let request = Request::Reach(&to.ip().to_string(), Some(to.port()), way);
            self.outcome_without_asking(request, decision).is_some_and(|outcome| outcome.permits())
        });
        if candidates.is_empty() {
            candidates.push(mildest.ok_or(Errno::CONNREFUSED)?);
        }
        for &(to, decision) in &candidates {
            // The name's own line in the audit log stands for its public addresses.
            if decision.effect != Effect::Allow || *decision.rule.source() != Source::BuiltIn {
                self.settle_address(to, way, decision)?;
            }
        }
        Ok(candidates.into_iter().map(|(to, _)| to).collect())
    }

    fn decide_dial(&self, to: SocketAddr) -> Decision<'_> {
        self.gate.policy.decide_address(Address::Ip { address: to.ip(), port: to.port() })
    }

    fn decide_own_server(&self) -> Decision<'_> {
        self.gate.policy.decide_address(Address::OwnServer)
    }

    fn settle_address(&self, to: SocketAddr, way: Way, decision: Decision) -> Result<()> {
        self.settle(Request::Reach(&to.ip().to_string(), Some(to.port()), way), decision)
    }

    /// Under `locked`, allowing the command is enough.
    pub fn authorize_ping(&self, host: &[u8]) -> Result<()> {
        let name = &String::from_utf8_lossy(host);
        let decision = self.gate.policy.decide_address(Address::Host { name, port: 0 });
        if self.gate.policy.preset() == Preset::Locked && decision.rule.is_default() {
            return Ok(());
        }
        self.settle(Request::Reach(name, None, Way::Named), decision)
    }

    /// Judges making a socket whose traffic cannot be judged by address. There is nothing to ask.
    pub fn authorize_socket(&self, kind: &'static str) -> Result<()> {
        let decision = self.gate.policy.decide_address(Address::Anywhere);
        let effect = if decision.effect == Effect::Allow { Effect::Allow } else { Effect::Deny };
        self.settle(Request::Socket(kind), Decision { effect, ..decision })
    }

    /// Judges connecting to a Unix socket that has a name and no file.
    pub fn authorize_abstract_socket(&self, name: &[u8], is_own: bool) -> Result<()> {
        let address = if is_own { Address::OwnServer } else { Address::Abstract(name) };
        let request = Request::Reach(&format!("unix:@{}", printable(name)), None, Way::Named);
        self.settle(request, self.gate.policy.decide_address(address))
    }

    /// Sockets in the workspace and in scratch need no rule.
    pub(crate) fn authorize_socket_file(&self, real: &[u8]) -> Result<()> {
        let gate = &*self.gate;
        let decision = gate.policy.decide_address(Address::Unix(real));
        if decision.effect != Effect::Allow && decision.rule.is_default() {
            let is_writable =
                gate.policy.decide_path(Access::Write, real, None).effect == Effect::Allow;
            let is_near =
                path::beneath(&gate.workspace, real).is_some() || gate.policy.is_scratch(real);
            if is_near && is_writable || gate.shared_scratch_allows(Access::Write, real) {
                return Ok(());
            }
            if gate.policy.reads_as_absent(real) {
                return Err(Errno::NOENT.into());
            }
        }
        self.settle(
            Request::Reach(&format!("unix:{}", printable(real)), None, Way::Named),
            decision,
        )
    }
}
