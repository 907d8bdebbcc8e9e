//! The gate's side of the network: routes for the proxy, answers to DNS queries, and the relay to
//! key agents.
//!
//! A name is never looked up before it has been allowed, since a lookup alone can carry data out. A
//! secret never goes to a server that a script could have started.

mod announce;
mod dns;
mod key_agents;
mod names;
mod resolver;
mod roots;
mod trust;
mod upstream;

use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::sync::Arc;

use belay_host::Errno;
use belay_policy::{Address, Confine, Effect, Host, Policy, Preset};
use belay_proxy::{NoRoute, Origin, Route, ViaUpstream};
use belay_secrets::Secret;
pub(crate) use key_agents::{SSH_SOCKET_VARIABLE, ssh_agent_socket};
pub(crate) use names::{GivenAddresses, is_token, listed_names_of};
pub(crate) use resolver::Resolver;
pub(crate) use trust::Trust;
pub(crate) use upstream::Upstreams;

use crate::{Caller, Error, Gate};

/// Where programs are told that the proxy is. Nothing listens there: the supervisor recognises the
/// address. The port is a privileged one, so that no ordinary process can pose as the proxy.
pub const PROXY: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 1023));

/// Who would answer a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answerer {
    /// It is a loopback port that nothing listens on.
    Nobody,
    /// A server that the session started.
    OwnServer,
    /// Anything else, on this machine or beyond it.
    Stranger,
}

/// Finds out who would answer at an address. That costs system calls, so it is called only when the
/// answer matters.
pub(crate) type WhoAnswers<'a> = &'a dyn Fn(SocketAddr) -> Answerer;

impl Gate {
    /// Whether programs that run under `policy` are led to the proxy.
    pub fn has_proxy_under(&self, policy: &Policy) -> bool {
        let has_limits = || policy.limited_hosts().next().is_some();
        let is_needed = || match policy.decide_address(Address::Anywhere).effect {
            Effect::Allow => {
                has_limits()
                    || self.upstreams.logins().next().is_some()
                    || self.has_credentials(policy)
            }
            // Under `locked`, scripts start with no variables. The proxy's are added only if some
            // rule names a host.
            Effect::Deny if policy.preset() == Preset::Locked => {
                has_limits() || policy.granted_hosts().next().is_some()
            }
            _ => true,
        };
        policy.programs() && policy.confine() == Confine::Full && is_needed()
    }
}

impl Caller {
    /// Judges a request to the proxy, and says whether what answers there may be given a secret.
    pub fn route(
        &self,
        (host, port): (&Host, u16),
        is_tunnel: bool,
        answerer: WhoAnswers,
    ) -> Result<Route, NoRoute> {
        let mut route = self.find_way((host, port), is_tunnel, answerer)?;
        let may_go = |secret: &Secret| {
            let origins = [true, false].map(|is_tls| Origin { host, port, is_tls });
            origins.into_iter().any(|to| self.decide_send(secret, to).is_some())
        };
        if self.known_secrets().iter().any(may_go) {
            // A secret goes only to a server that is there already and is not the session's. A
            // script could read the value at its own, or start one on a free port.
            let is_foreign = |to: &SocketAddr| answerer(*to) == Answerer::Stranger;
            let foreign: Vec<_> = route.addresses.iter().copied().filter(is_foreign).collect();
            if !foreign.is_empty() {
                (route.addresses, route.opener) = (foreign, Some(Arc::clone(self.gate().opener())));
            }
        }
        Ok(route)
    }

    /// Judges a connection that goes through no proxy, and gives the addresses to try.
    pub fn addresses_to_dial(
        &self,
        host: &Host,
        port: u16,
        answerer: WhoAnswers,
    ) -> crate::Result<Vec<SocketAddr>> {
        let look_up = || -> crate::Result<Vec<SocketAddr>> {
            let found = self.gate().resolver.look_up(host, self.task())?;
            Ok(found.into_iter().map(|address| (Host::reached_by(address), port).into()).collect())
        };
        match host {
            Host::Name(name) if name != "localhost" => {
                self.authorize_name(name, port)?;
                match &look_up()?[..] {
                    [] => Err(Errno::HOSTUNREACH.into()),
                    found => self.authorize_resolved(name, found, answerer),
                }
            }
            _ => {
                let heard = look_up()?.into_iter().find(|&to| answerer(to) != Answerer::Nobody);
                Ok(vec![self.authorize_dial(heard.ok_or(Errno::CONNREFUSED)?, answerer)?])
            }
        }
    }

    /// A name is looked up only once it has been allowed.
    fn find_way(
        &self,
        (host, port): (&Host, u16),
        is_tunnel: bool,
        answerer: WhoAnswers,
    ) -> Result<Route, NoRoute> {
        let refused = |error| self.no_route(error, &[host.with_port(port)]);
        match host {
            // This is judged by address alone, as it is for a program that dials it directly.
            Host::Name(name) if name == "localhost" => {
                let mut found = self.addresses_of(host, port, "the name")?.into_iter();
                let heard = found.find(|&to| answerer(to) != Answerer::Nobody);
                let address = heard.ok_or(Error::Os(Errno::CONNREFUSED))?.ip();
                return self.find_way((&Host::Address(address), port), is_tunnel, answerer);
            }
            Host::Name(name) => self.authorize_name(name, port).map_err(refused)?,
            Host::Address(address) => {
                self.authorize_given_address((*address, port).into(), answerer).map_err(refused)?
            }
        }
        if let Some(upstream) = self.gate().upstreams.serving(host, port, is_tunnel) {
            let upstream = upstream.map_err(NoRoute::Failed)?;
            let addresses =
                self.addresses_of(&upstream.host, upstream.port, "the upstream proxy")?;
            let via = ViaUpstream { authorization: upstream.authorization() };
            return Ok(Route { addresses, upstream: Some(via), opener: None });
        }
        let found = self.addresses_of(host, port, "the name")?;
        let Host::Name(name) = host else {
            return Ok(Route { addresses: found, upstream: None, opener: None });
        };
        let addresses = self.authorize_resolved(name, &found, answerer).map_err(|error| {
            self.no_route(error, &found.iter().map(SocketAddr::to_string).collect::<Vec<_>>())
        })?;
        Ok(Route { addresses, upstream: None, opener: None })
    }

    fn addresses_of(&self, host: &Host, port: u16, what: &str) -> Result<Vec<SocketAddr>, NoRoute> {
        let found = self.gate().resolver.look_up(host, self.task())?;
        if found.is_empty() {
            return Err(NoRoute::Failed(format!("{what} does not resolve")));
        }
        Ok(found.into_iter().map(|address| (Host::reached_by(address), port).into()).collect())
    }

    fn no_route(&self, error: Error, subjects: &[String]) -> NoRoute {
        if error != Error::Refused {
            return error.into();
        }
        let line = self.run.refusals.latest_about(subjects).map(|refusal| refusal.to_string());
        NoRoute::Refused(line.unwrap_or_else(|| "the policy refuses this connection".into()))
    }
}
