//! Answers the proxy's questions about a program's requests, by putting them to the gate.

use std::sync::Weak;

use belay_gate::{Caller, Error, Task};
use belay_policy::Host;
use belay_proxy::{Credential, NoRoute, Origin, Route, Router};
use belay_secrets::Secret;

use super::super::target::Target;
use super::TreeState;

pub struct Routes {
    /// Weak, because connections are closed when the tree's state is dropped.
    pub tree: Weak<TreeState>,
    /// The thread that made the connection.
    pub dialler: Target,
    /// It is of the agent's own process.
    pub is_own: bool,
}

impl Routes {
    fn caller(&self, task: &Task) -> Option<Caller> {
        Some(self.tree.upgrade()?.acting(self.is_own, task))
    }
}

impl Router for Routes {
    fn route(&self, to: (&Host, u16), is_tunnel: bool, task: &Task) -> Result<Route, NoRoute> {
        let tree = self.tree.upgrade().ok_or(NoRoute::Gone)?;
        let caller = tree.acting(self.is_own, task);
        let servers = &tree.session.servers.tcp;
        let routed =
            servers.inform(caller.gate(), |answerer| caller.route(to, is_tunnel, answerer));
        let route = routed.map_err(Error::Os)??;
        for &address in route.addresses.iter().filter(|_| !self.is_own) {
            if servers.is_agents_address(address).map_err(Error::Os)? {
                return Err(NoRoute::Refused("only the agent may reach its own server".into()));
            }
        }
        // The agent's own traffic is never opened. What it sends its model is full of placeholders,
        // which must not be turned into real values.
        Ok(Route { opener: route.opener.filter(|_| !self.is_own), ..route })
    }

    fn credentials(&self, to: Origin, task: &Task) -> Vec<Credential> {
        self.caller(task).map(|caller| caller.credentials(to)).unwrap_or_default()
    }

    fn may_send(&self, secret: &Secret, to: Origin, task: &Task) -> bool {
        self.caller(task).is_some_and(|caller| caller.may_send(secret, to))
    }

    fn expects_trust(&self, task: &Task) -> bool {
        self.caller(task).is_some_and(|caller| caller.expects_trust(&self.dialler.arguments()))
    }

    fn report_failed_handshake(&self, to: Origin, cause: &str, task: &Task) {
        self.caller(task).inspect(|caller| caller.report_failed_handshake(to, cause));
    }
}
