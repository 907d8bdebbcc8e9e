//! The questions that network calls put to the policy.
//!
//! A connection is judged by the name that the program meant, where that is known, and then by the
//! address that will really be dialled. A server that the session itself started is always allowed.

use std::net::SocketAddr;

use belay_host::{Errno, path};
use belay_policy::{
    Access, Address, Decision, Effect, Host, HostPattern, KeyAgent, Preset, Source,
};

use super::{Purpose, Request, Way};
use crate::network::{WhoAnswers, is_token, listed_names_of};
use crate::{Answerer, Caller, Result, printable};

/// How many of the rules' names are looked up to see whether an address is one of theirs.
const MOST_NAMES: usize = 64;

impl Caller {
    /// Judges a name that a program has given the proxy.
    pub(crate) fn authorize_name(&self, name: &str, port: u16) -> Result<()> {
        self.settle(Request::Reach(name, Some(port), Way::Named), self.decide_name(name, port))
    }

    /// Judges an address that a program has given the proxy.
    pub(crate) fn authorize_given_address(
        &self,
        to: SocketAddr,
        answerer: WhoAnswers,
    ) -> Result<()> {
        self.authorize_address(to, Way::Named, answerer)
    }

    /// Judges a connection that a program makes by itself, and says which address to dial for it.
    pub fn authorize_dial(&self, to: SocketAddr, answerer: WhoAnswers) -> Result<SocketAddr> {
        let Some(name) = self.name_meant_by(to, answerer) else {
            return self.authorize_address(to, Way::Dialled, answerer).map(|()| to);
        };
        self.authorize_name(&name, to.port())?;
        let mut found = vec![to];
        if is_token(to.ip()) {
            let addresses = self.gate().resolver.look_up_recent(&name, self.task())?;
            found =
                addresses.into_iter().map(|it| (Host::reached_by(it), to.port()).into()).collect();
            // A token is an IPv4 address, so the program's socket is IPv4 too. Prefer an address
            // that it can reach.
            found.sort_by_key(SocketAddr::is_ipv6);
        }
        if found.is_empty() {
            let _ = self.write(2, format!("belay: the name {name} does not resolve\n").as_bytes());
            return Err(Errno::HOSTUNREACH.into());
        }
        Ok(self.authorize_resolved(&name, &found, answerer)?[0])
    }

    /// The name by which to judge a connection, if the program had its address from one.
    fn name_meant_by(&self, to: SocketAddr, answerer: WhoAnswers) -> Option<String> {
        let given = self.gate().given_addresses.names_of(to.ip());
        if is_token(to.ip()) {
            return given.into_iter().next();
        }
        let is_settled = !self.decide_dial(to).rule.is_default() || self.rights().is_network_open();
        if is_settled
            || to.ip().is_loopback() && (given.is_empty() || answerer(to) != Answerer::Stranger)
        {
            return None;
        }
        let names = given.iter().cloned().chain(listed_names_of(to.ip()));
        let mut allowed =
            names.filter(|name| self.decide_name(name, to.port()).effect == Effect::Allow);
        allowed.next().or_else(|| given.first().cloned())
    }

    /// Explains that a name is denied on every port.
    pub(crate) fn refuse_name(&self, name: &str) -> Result<()> {
        let settled =
            self.settle(Request::Reach(name, None, Way::Named), self.decide_name(name, 0));
        Ok(settled.or_else(|error| error.unless_stopped().map(drop))?)
    }

    /// Judges where a datagram goes, on a closed network. With nobody there it is `ECONNREFUSED`.
    pub fn authorize_local_datagram(&self, to: SocketAddr, answerer: WhoAnswers) -> Result<()> {
        match to.ip().is_loopback() {
            true => self.authorize_address(to, Way::Named, answerer),
            false => self.authorize_socket("UDP"),
        }
    }

    /// Judges where a datagram goes, on an open network.
    pub fn authorize_datagram(&self, to: SocketAddr) -> Result<()> {
        self.settle_address(to, Way::Named, self.decide_dial(to))
    }

    fn authorize_address(&self, to: SocketAddr, way: Way, answerer: WhoAnswers) -> Result<()> {
        let (policy, decision, port) = (self.rights(), self.decide_dial(to), to.port());
        let is_allowed = decision.effect == Effect::Allow;
        // On an open network, a program could get round a rule for a name by looking it up itself
        // and dialling the address. So the restricted names are resolved here too, and compared.
        let is_merely_open = is_allowed && decision == policy.decide_address(Address::Anywhere);
        let names = policy.limited_hosts().filter_map(HostPattern::name).take(MOST_NAMES);
        let names: Vec<_> = names
            .filter(|name| is_merely_open && self.decide_name(name, port).effect != Effect::Allow)
            .collect();
        if is_allowed && names.is_empty() {
            return self.settle_address(to, way, decision);
        }
        match answerer(to) {
            Answerer::OwnServer => self.settle_address(to, way, self.decide_own_server()),
            // A client that polls for its own server to come up must not set off an ask.
            Answerer::Nobody if !is_allowed => Err(Errno::CONNREFUSED.into()),
            _ => match self.gate().resolver.name_at(to.ip(), &names, self.task())? {
                Some(name) => {
                    let request = Request::Reach(name, Some(port), Way::At(to.ip()));
                    self.settle(request, self.decide_name(name, port))
                }
                None => self.settle_address(to, way, decision),
            },
        }
    }

    /// Gives those addresses of an allowed name that may be dialled. It asks only when there would
    /// be none.
    pub(crate) fn authorize_resolved(
        &self,
        name: &str,
        found: &[SocketAddr],
        answerer: WhoAnswers,
    ) -> Result<Vec<SocketAddr>> {
        let (way, mut candidates) = (Way::ResolvedFrom(name), Vec::new());
        for &to in found {
            let resolved = Address::Resolved { address: to.ip(), port: to.port() };
            let mut decision = self.rights().decide_address(resolved);
            if decision.rule.is_default() && self.is_agents_host(name, to.port()) {
                decision = self.decide_name(name, to.port());
            }
            match (decision.effect != Effect::Allow).then(|| answerer(to)) {
                Some(Answerer::OwnServer) => {
                    self.settle_address(to, way, self.decide_own_server())?;
                    return Ok(vec![to]);
                }
                Some(Answerer::Nobody) => {}
                _ => candidates.push((to, decision)),
            }
        }
        let mildest = candidates.iter().copied().min_by_key(|(_, decision)| decision.effect);
        candidates.retain(|&(to, decision)| {
            let request = Request::Reach(&to.ip().to_string(), Some(to.port()), way);
            self.outcome_without_asking(request, decision, Purpose::Foreseeing)
                .is_some_and(|outcome| outcome.permits())
        });
        if candidates.is_empty() {
            candidates.push(mildest.ok_or(Errno::CONNREFUSED)?);
        }
        for &(to, decision) in &candidates {
            // The audit log has a line for the name already, and needs none for each of its public
            // addresses.
            if decision.effect != Effect::Allow || *decision.rule.source() != Source::BuiltIn {
                self.settle_address(to, way, decision)?;
            }
        }
        Ok(candidates.into_iter().map(|(to, _)| to).collect())
    }

    fn decide_name(&self, name: &str, port: u16) -> Decision<'_> {
        self.rights().decide_address(Address::Host { name, port })
    }

    fn decide_dial(&self, to: SocketAddr) -> Decision<'_> {
        self.rights().decide_address(Address::Ip { address: to.ip(), port: to.port() })
    }

    fn decide_own_server(&self) -> Decision<'_> {
        self.rights().decide_address(Address::OwnServer)
    }

    fn settle_address(&self, to: SocketAddr, way: Way, decision: Decision) -> Result<()> {
        self.settle(Request::Reach(&to.ip().to_string(), Some(to.port()), way), decision)
    }

    /// Judges pinging a host. Under `locked`, allowing the command is enough, unless a rule names
    /// the host.
    pub fn authorize_ping(&self, host: &[u8]) -> Result<()> {
        let name = &String::from_utf8_lossy(host);
        let decision = self.decide_name(name, 0);
        if self.rights().preset() == Preset::Locked && decision.rule.is_default() {
            return Ok(());
        }
        self.settle(Request::Reach(name, None, Way::Named), decision)
    }

    /// Judges making a socket whose traffic belay cannot judge by address. It needs an open
    /// network, and never asks, since no answer could be limited to one host.
    pub fn authorize_socket(&self, kind: &'static str) -> Result<()> {
        let decision = self.rights().decide_address(Address::Anywhere);
        let effect = if decision.effect == Effect::Allow { Effect::Allow } else { Effect::Deny };
        self.settle(Request::Socket(kind), Decision { effect, ..decision })
    }

    /// Judges connecting to a Unix socket that has a name and no file.
    pub fn authorize_abstract_socket(&self, name: &[u8], is_own: bool) -> Result<()> {
        let address = if is_own { Address::OwnServer } else { Address::Abstract(name) };
        let request = Request::Reach(&format!("unix:@{}", printable(name)), None, Way::Named);
        self.settle(request, self.rights().decide_address(address))
    }

    /// Judges connecting to the Unix socket at `real`. One in the workspace or in scratch needs no
    /// rule.
    ///
    /// It gives a key agent if only signing with that was allowed. The program must then get the
    /// relay, and not the socket itself.
    pub(crate) fn authorize_socket_file(&self, real: &[u8]) -> Result<Option<KeyAgent>> {
        let gate = self.gate();
        let decision = self.rights().decide_address(Address::Unix(real));
        let is_unnamed = decision.rule.is_default();
        let is_near = || {
            let is_writable =
                self.rights().decide_path(Access::Write, real, None).effect == Effect::Allow;
            let is_within =
                path::beneath(&gate.workspace, real).is_some() || self.rights().is_scratch(real);
            is_within && is_writable || self.run.shared_scratch_allows(Access::Write, real)
        };
        let request = Request::Reach(&format!("unix:{}", printable(real)), None, Way::Named);
        if let Some(agent) = self.key_agent_at(real)
            && (is_unnamed || decision.rule.is_from_preset())
            && (self.is_users_ssh_agent(real) || !is_near())
            && self.earlier_answer(request).is_none()
        {
            let request = Request::Reach(agent.pattern(), None, Way::KeyAgentAt(real));
            let decision = self.rights().decide_address(Address::KeyAgent(agent));
            return self.settle(request, decision).map(|()| Some(agent));
        }
        if decision.effect != Effect::Allow && is_unnamed {
            if is_near() {
                return Ok(None);
            }
            if self.rights().reads_as_absent(real) {
                return Err(Errno::NOENT.into());
            }
        }
        self.settle(request, decision).map(|()| None)
    }
}
