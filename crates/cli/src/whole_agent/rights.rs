//! The two levels of rights: the agent's own, and the plain ones of all that it starts.

use std::path::Path;
use std::sync::Arc;

use belay_agents::Rights;
use belay_gate::user_files::as_text;
use belay_gate::{AgentRights, Gate};
use belay_policy::{Effect, Layer, Policy, literal_pattern};

use crate::Result;

/// A shorter value, such as the name of a region, is likely to turn up in other variables by chance.
const SHORTEST_KEY: usize = 16;

/// The files that one session needs besides the profile's.
pub struct SessionFiles<'a> {
    /// Readable by all, and writable by none: belay itself, and the session's folder.
    pub fixed: [&'a Path; 2],
    pub program: &'a Path,
    /// The pseudo-terminal that the agent has, and the user's own.
    pub terminals: Option<[&'a str; 2]>,
}

pub fn levels(gate: &Gate, profile: Option<&Rights>, files: &SessionFiles) -> Result<AgentRights> {
    let none = Rights::default();
    let rights = profile.unwrap_or(&none);
    let literal = |path: &Path| as_text(path).map(literal_pattern);
    let fixed = [literal(files.fixed[0])?, literal(files.fixed[1])?];
    let program = [literal(&files.program.canonicalize()?)?];
    let terminals = files.terminals.into_iter().flatten().filter(|path| !path.is_empty());
    let terminals: Vec<_> = terminals.map(literal_pattern).collect();
    let (own_terminal, users_terminal) = terminals.split_at(terminals.len().min(1));
    let journalled: Vec<_> = rights.settings.iter().map(|it| format!("!{it}")).collect();

    let shared = gate.policy().with(&layer(&[
        ("read.allow", &rights.shared_read),
        ("read.allow", &fixed),
        ("write.scratch", &rights.shared_write),
        ("write.shared", &rights.shared_new),
        ("write.deny", &fixed),
        ("read.deny", users_terminal),
        ("write.deny", users_terminal),
    ])?);
    let own = shared.with(&layer(&[("read.deny", &rights.hidden)])?).for_agent(&layer(&[
        ("agent.read", &rights.read),
        ("agent.read", &program),
        ("agent.write", own_terminal),
        ("agent.write", &rights.state),
        ("agent.write", &rights.settings),
        ("write.scratch", &journalled),
        ("write.allow", &rights.settings),
        ("agent.write", &rights.login),
        ("agent.network", &rights.hosts),
        ("agent.env", &rights.keys),
    ])?);
    let plain = shared.with(&layer(&[
        ("read.deny", &rights.login),
        ("write.deny", &rights.login),
        ("env.deny", &rights.keys),
        ("read.deny", own_terminal),
        ("write.deny", own_terminal),
    ])?);
    let probes = layer(&[
        ("read.deny", &rights.quiet_paths),
        ("read.deny", &rights.hidden),
        ("network.deny", &rights.quiet_hosts),
    ])?;
    let probes = profile.map(|_| gate.policy().only_denying(&probes));
    Ok(AgentRights { own: own.into(), plain: plain.into(), probes })
}

fn layer(lists: &[(&str, &[String])]) -> Result<Layer> {
    let mut layer = Layer::new("belay run");
    for (key, patterns) in lists {
        patterns.iter().try_for_each(|pattern| layer.add(key, pattern))?;
    }
    Ok(layer)
}

/// The variables that the agent gets, and nothing that it starts does.
pub struct Keys {
    given: Vec<(Vec<u8>, Vec<u8>)>,
    own: Arc<Policy>,
    plain: Arc<Policy>,
}

impl Keys {
    pub fn among(environment: &[(Vec<u8>, Vec<u8>)], own: Arc<Policy>, plain: Arc<Policy>) -> Self {
        let mut keys = Self { given: Vec::new(), own, plain };
        keys.given = environment.iter().filter(|(name, _)| keys.is_name(name)).cloned().collect();
        keys
    }

    fn is_name(&self, name: &[u8]) -> bool {
        let passes = |policy: &Policy| policy.decide_variable(name).effect == Effect::Allow;
        !passes(&self.plain) && passes(&self.own)
    }

    /// The agent may have read a key from its own settings, so what it passes is judged by name too.
    pub fn include(&self, name: &[u8], value: &[u8], is_from_agent: bool) -> bool {
        let holds = |(_, key): &(Vec<u8>, Vec<u8>)| {
            key.len() >= SHORTEST_KEY && bstr::ByteSlice::contains_str(value, key)
        };
        self.given.iter().any(holds) || (is_from_agent && self.is_name(name))
    }
}
