//! Whether a path went through a *planted* link: one that a script could have made.
//!
//! A name that is trusted for who chose it, such as `$SSH_AUTH_SOCK`, must not pass that trust on to
//! whatever such a link leads to.

use belay_host::Trail;
use belay_policy::{Access, Effect, Policy};

use crate::Caller;

impl Caller {
    /// Whether this is the agent's own process, and its path went through a link that a helper could
    /// have made. Any link in a folder like `/tmp` counts, since the agent's login is at stake.
    pub(crate) fn follows_planted_link(&self, trail: &Trail) -> bool {
        self.rights_of_helpers().is_some_and(|helpers| {
            has_writable_link(trail, helpers, |link| helpers.shared_scratch(link).is_some())
        })
    }

    /// Whether this caller could have made one of the links. In a folder like `/tmp` that is only
    /// the workspace's own entries, since users keep a link to their ssh-agent there for tmux.
    pub(crate) fn could_have_planted(&self, trail: &Trail) -> bool {
        has_writable_link(trail, self.rights(), |link| {
            self.run.shared_scratch_allows(Access::Write, link)
        })
    }
}

/// `is_shared` says whether a link is writable for lying in a shared folder, which no rule shows.
fn has_writable_link(trail: &Trail, rights: &Policy, is_shared: impl Fn(&[u8]) -> bool) -> bool {
    let is_allowed = |link| rights.decide_path(Access::Write, link, None).effect == Effect::Allow;
    trail.links.iter().any(|link| is_allowed(link) || is_shared(link))
}
