//! What is special about judging an agent under `belay run`.
//!
//! An agent has two policies: one for its own process, which includes its login and its model's
//! host, and a lesser one for its *helpers*, which are all that it starts. A helper must never gain
//! the agent's rights. Agents also *probe*: they try many files and hosts that they can do without,
//! and those fail in silence.

use std::sync::Arc;

use belay_host::{Errno, Trail, path};
use belay_policy::{Access, Address, Effect, Policy};
use bstr::ByteSlice;

use super::Request;
use crate::files::Located;
use crate::text::as_path;
use crate::{Caller, Error, Gate, Result, Run};

/// The rights of an agent's tree of processes.
pub struct AgentRights {
    /// Those of the agent's own process.
    pub own: Arc<Policy>,
    /// Those of everything that the agent's own process starts.
    pub plain: Arc<Policy>,
    /// Denies what a known agent and its helpers only try in passing, such as telemetry.
    pub probes: Option<Policy>,
}

/// The side of an agent that a run serves: its own process, or its helpers.
#[derive(Clone)]
pub(crate) struct AgentSide {
    rights: Arc<AgentRights>,
    is_own: bool,
}

impl Caller {
    /// How a probe fails, with nobody asked and nothing said. `None` for any other request.
    pub(super) fn failure_of_probe(&self, request: Request) -> Option<Error> {
        // A helper's request with no process comes from a hook that judges a tool call. The model
        // asked for that on purpose, so it is no probe.
        let side =
            self.run.agent_side.as_ref().filter(|side| side.is_own || self.process.is_some())?;
        let probes = side.rights.probes.as_ref()?;
        let (decision, failure) = match request {
            // Runtimes list each folder above the project or a plugin, looking for settings.
            Request::Path { access: Access::Read, real, is_folder: true, .. }
                if side.is_own || path::beneath(real, &self.gate().workspace).is_some() =>
            {
                return Some(Errno::ACCESS.into());
            }
            // Claude Code reads a file again after a tool or `cat` has, to notice changes.
            Request::Path { access: Access::Read, real, .. }
                if side.is_own && self.gate().used_by_approval.lock().contains(real) =>
            {
                return Some(Errno::ACCESS.into());
            }
            Request::Path { access, real, .. } => {
                let errno = if access == Access::Read { Errno::NOENT } else { Errno::ACCESS };
                (probes.decide_path(Access::Read, real, None), errno.into())
            }
            // A helper, such as `npx` for an MCP server, may really need what the agent only probes.
            Request::Reach(name, Some(port), _) if side.is_own => {
                (probes.decide_address(Address::Host { name, port }), Error::Refused)
            }
            _ => return None,
        };
        (decision.effect == Effect::Deny).then_some(failure)
    }

    /// Whether the agent is only probing a file that it may not read. Such a file reads as empty,
    /// and does not fail: the agent has seen that it exists, and Gemini CLI drops its hooks if it
    /// then cannot open it.
    pub(crate) fn probes_in_vain(&self, at: &Located) -> bool {
        let (real, typed) = (&at.place.path, at.typed.as_deref());
        let request = Request::Path { access: Access::Read, real, typed, is_folder: false };
        let is_refused = || {
            let decision = self.rights().decide_path(Access::Read, real, typed);
            self.verdict(request, decision).effect != Effect::Allow
        };
        self.rights_of_helpers().is_some()
            && at.place.metadata.is_some_and(|it| it.is_file())
            && self.failure_of_probe(request).is_some()
            && is_refused()
    }

    /// Whether the agent needs this in order to write a file that was approved through its hook.
    /// That covers a temporary file beside it, and a new folder above it.
    pub(super) fn serves_announced_write(&self, request: Request) -> bool {
        let Request::Path { access, real, is_folder, .. } = request else { return false };
        let serves = |file: &Vec<u8>| match is_folder {
            true => {
                access == Access::Write
                    && path::beneath(real, file).is_some()
                    && !as_path(real).exists()
            }
            false => {
                let rest = path::file_name(real).split_once_str(path::file_name(file));
                path::parent(real) == path::parent(file)
                    && rest.is_some_and(|(_, end)| end.contains_str(".tmp"))
            }
        };
        self.rights_of_helpers().is_some()
            && self.commands().any(|it| it.announced.lock().iter().any(serves))
    }

    /// Notes a file that an approval let one of the agent's tools use.
    pub(crate) fn note_use(&self, real: &[u8]) {
        if self.run.agent_side.is_some()
            && self.rights().decide_path(Access::Read, real, None).effect != Effect::Allow
        {
            self.gate().used_by_approval.lock().insert(real.into());
        }
    }

    /// Notes that the tool call in progress may write this file.
    pub(crate) fn announce_write(&self, real: Vec<u8>) {
        self.command.iter().for_each(|command| command.announced.lock().push(real.clone()));
    }

    /// Judges a path with the helpers' rights, if the agent reached it by a link that a helper
    /// could have made. Otherwise a script could link `CLAUDE.md` to the agent's login, and the
    /// agent would send that to the model.
    pub(crate) fn authorize_links(
        &self,
        access: Access,
        at: &Located,
        trail: &Trail,
    ) -> Result<()> {
        let Some(plain) = self.rights_of_helpers() else { return Ok(()) };
        let allows = |policy: &Policy, access, real: &[u8]| {
            policy.decide_path(access, real, None).effect == Effect::Allow
        };
        let is_borrowed = self.follows_planted_link(trail)
            && allows(self.rights(), access, &at.place.path)
            && !allows(plain, access, &at.place.path);
        match is_borrowed {
            true => self.in_run(self.run.for_helpers()).authorize(access, at),
            false => Ok(()),
        }
    }

    /// Whether only the agent's own rights allow this name. The user chose it as the model's host, so
    /// it may be a gateway with a private address.
    pub(super) fn is_agents_host(&self, name: &str, port: u16) -> bool {
        let allows = |policy: &Policy| {
            policy.decide_address(Address::Host { name, port }).effect == Effect::Allow
        };
        self.rights_of_helpers().is_some_and(|plain| allows(self.rights()) && !allows(plain))
    }

    /// Whether the agent's own tools run inside belay, and get this file masked.
    pub(crate) fn masks_for_agent(&self, real: &[u8], typed: Option<&[u8]>) -> bool {
        self.run
            .agent_side
            .as_ref()
            .is_some_and(|it| it.rights.own.secret_file(real, typed).is_some())
    }

    /// For an agent's own process alone: the lesser rights of what it starts.
    pub(crate) fn rights_of_helpers(&self) -> Option<&Policy> {
        self.run.agent_side.as_ref().filter(|side| side.is_own).map(|side| &*side.rights.plain)
    }
}

impl Run {
    /// The run of an agent's own process.
    pub fn for_agent(gate: Arc<Gate>, rights: AgentRights) -> Arc<Self> {
        let mut run = Arc::unwrap_or_clone(Self::with_rights(gate, Arc::clone(&rights.own)));
        run.agent_side = Some(AgentSide { rights: rights.into(), is_own: true });
        run.into()
    }

    /// The same line of work, under the rights of what the agent starts. They make one step together.
    pub fn for_helpers(&self) -> Arc<Self> {
        let mut run = self.clone();
        if let Some(side) = &mut run.agent_side {
            (side.is_own, run.rights) = (false, Arc::clone(&side.rights.plain));
        }
        run.into()
    }
}
