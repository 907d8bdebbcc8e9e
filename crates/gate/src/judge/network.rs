//! The questions that network calls put to the policy.

use belay_host::{Errno, path};
use belay_policy::{Access, Address, Decision, Effect, Preset};

use super::Request;
use crate::{Caller, Gate, Result};

impl Gate {
    /// Whether an address that no rule names may be reached.
    pub fn is_network_open(&self) -> bool {
        self.decide_host("", 0).effect == Effect::Allow
    }

    fn decide_host(&self, host: &str, port: u16) -> Decision<'_> {
        self.policy.decide_address(match host.parse() {
            Ok(address) => Address::Ip { address, port },
            Err(_) => Address::Host { name: host, port },
        })
    }
}

impl Caller {
    /// `host` is a name or an address. Port 0 stands for none.
    pub fn authorize_host(&self, host: &str, port: u16) -> Result<()> {
        let request = Request::Reach(host, Some(port).filter(|&port| port != 0));
        self.settle(request, self.gate.decide_host(host, port))
    }

    /// Under `locked`, allowing the command is enough.
    pub fn authorize_ping(&self, host: &[u8]) -> Result<()> {
        let host = String::from_utf8_lossy(host);
        if self.gate.policy.preset() == Preset::Locked
            && self.gate.decide_host(&host, 0).rule.is_default()
        {
            return Ok(());
        }
        self.authorize_host(&host, 0)
    }

    /// Judges making a socket whose traffic cannot be judged by address. There is nothing to ask.
    pub fn authorize_socket(&self, kind: &'static str) -> Result<()> {
        let decision = self.gate.decide_host("", 0);
        let effect = if decision.effect == Effect::Allow { Effect::Allow } else { Effect::Deny };
        self.settle(Request::Socket(kind), Decision { effect, ..decision })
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
        self.settle(Request::Reach(&format!("unix:{}", crate::printable(real)), None), decision)
    }
}
