//! The questions that file calls put to the policy, about places that have been resolved already.

use belay_host::{Errno, FileKind};
use belay_policy::{Access, Actor, Decision, Effect, Grant, is_secret_in_procfs, programs};

use super::Request;
use crate::files::Located;
use crate::{Caller, Result};

/// What a call is about to put at a place.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum NewEntry {
    File,
    Folder,
    Link,
}

impl From<FileKind> for NewEntry {
    fn from(kind: FileKind) -> Self {
        match kind {
            FileKind::Folder => Self::Folder,
            FileKind::Link => Self::Link,
            _ => Self::File,
        }
    }
}

impl Located {
    pub(super) fn request(&self, access: Access) -> Request<'_> {
        let is_folder = self.place.metadata.is_some_and(|metadata| metadata.is_folder());
        Request::Path { access, real: &self.place.path, typed: self.typed.as_deref(), is_folder }
    }
}

impl Caller {
    /// Judges reading or writing a file. A read is of the real content, so it asks if the file
    /// holds secrets.
    pub(crate) fn authorize(&self, access: Access, located: &Located) -> Result<()> {
        let is_read = access == Access::Read && located.place.metadata.is_some();
        let Some((file, view)) = is_read.then(|| self.listed(located)).flatten() else {
            return self.authorize_by(access, located, self.decide(access, located));
        };
        self.authorize_view(located, view)?;
        self.authorize_unmasked(
            &file,
            &located.place,
            "this would show its secrets, where reading it in the shell gives placeholders",
        )
    }

    pub(super) fn authorize_by(
        &self,
        access: Access,
        located: &Located,
        decision: Decision,
    ) -> Result<()> {
        let Located { place, .. } = located;
        if access == Access::Read {
            if is_secret_in_procfs(&place.name) && place.folder.is_procfs() {
                if self.process.is_some() && place.name == b"environ" {
                    // Fail in silence: `ps` tries this for every process, and does without.
                    return Err(Errno::ACCESS.into());
                }
                // The built-in rule knows these files under `/proc`, but procfs can be mounted
                // anywhere.
                let usual = [b"/proc/self/", &place.name[..]].concat();
                return self.settle(located.request(access), self.decide_path(access, &usual));
            }
            if decision.effect != Effect::Allow && self.is_probe(located) {
                self.note_hidden(located);
                return Err(Errno::NOENT.into());
            }
        }
        self.settle(located.request(access), decision)
    }

    /// Judges a file by its names alone.
    pub(crate) fn authorize_named(&self, access: Access, real: &[u8], typed: &[u8]) -> Result<()> {
        let typed = (typed != real).then_some(typed);
        let decision = self.rights().decide_path(access, real, typed);
        self.settle(Request::Path { access, real, typed, is_folder: false }, decision)
    }

    /// Judges putting an entry at a place, whether or not something is there.
    pub(crate) fn authorize_new(&self, located: &Located, entry: NewEntry) -> Result<()> {
        let (access, real, typed) = (Access::Write, &located.place.path, located.typed.as_deref());
        let mut decision = self.decide(access, located);
        if decision.effect != Effect::Allow && self.is_optional_file(real, decision) {
            return self
                .quietly()
                .settle(located.request(access), decision)
                .map_err(|_| Errno::ACCESS.into());
        }
        if entry == NewEntry::Link {
            decision = stricter(decision, self.rights().decide_new_link(real));
        }
        self.settle(
            Request::Path { access, real, typed, is_folder: entry == NewEntry::Folder },
            decision,
        )
    }

    pub(crate) fn authorize_removal(&self, located: &Located) -> Result<()> {
        self.authorize(Access::Write, located)?;
        let decision = self.rights().decide_remove(&located.place.path);
        match decision.effect {
            Effect::Allow => Ok(()),
            _ => self.settle(Request::Remove(&located.place.path), decision),
        }
    }

    pub(crate) fn authorize_unsaved(&self, real: &[u8], is_own: bool, cause: &str) -> Result<()> {
        self.settle(Request::Unsaved { real, is_own, cause }, self.rights().decide_unsaved())
    }

    /// Judges a write that would have git or an editor run something, for the reason given.
    pub(crate) fn authorize_planting(&self, real: &[u8], cause: &str) -> Result<()> {
        self.authorize_planting_as(&Grant::path(Access::Write, real, false), real, cause)
    }

    /// Like [`Caller::authorize_planting`], but a yes covers only `grant`.
    pub(crate) fn authorize_planting_as(
        &self,
        grant: &Grant,
        real: &[u8],
        cause: &str,
    ) -> Result<()> {
        self.settle(Request::Guarded { real, grant, cause }, self.rights().decide_planting())
    }

    /// Judges changing a file of a cached package. A yes covers the whole `package`.
    pub(crate) fn authorize_package_change(&self, real: &[u8], package: &[u8]) -> Result<()> {
        let cause = "other projects use this package";
        let grant = &Grant::path(Access::Write, package, package != real);
        let request = Request::Guarded { real, grant, cause };
        self.settle(request, self.rights().decide_cached_package())
    }

    /// Judges an entry that goes from `old` to `new` because a folder above it is renamed.
    ///
    /// A rename must not bring a file out from under a rule. So if it is easier to read at `new`,
    /// the move counts as reading it.
    pub(crate) fn authorize_carried(&self, old: &[u8], new: &[u8], entry: NewEntry) -> Result<()> {
        let is_folder = entry == NewEntry::Folder;
        let settle = |access, real, decision: Decision| match decision.effect {
            Effect::Allow => Ok(()),
            _ => self.settle(Request::Path { access, real, typed: None, is_folder }, decision),
        };
        // Check for programs too: an imported rule may bind this caller at the new place, and spare
        // them.
        for rights in [self.rights(), self.run.rights.for_actor(Actor::Program)] {
            let [before, after] = [old, new].map(|at| rights.decide_path(Access::Read, at, None));
            // Going from a named rule to the `default` is a loosening even if both ask, because an
            // approval of the new folder, or shared scratch, would lift the `default`.
            if after.effect < before.effect
                || (after.rule.is_default() && !before.rule.is_default())
            {
                settle(Access::Read, old, before)?;
                break;
            }
        }
        let (before, mut after) =
            (self.decide_path(Access::Write, old), self.decide_path(Access::Write, new));
        if entry == NewEntry::Link {
            after = stricter(after, self.rights().decide_new_link(new));
        }
        // If the same guard holds at both places, as for a hook in a repository that is moved, the
        // move changes nothing that it guards.
        if before.effect == Effect::Ask && before == after && !before.rule.is_default() {
            return Ok(());
        }
        settle(Access::Write, old, before)?;
        settle(Access::Write, new, after)
    }

    pub(crate) fn rules_differ_below(&self, folder: &[u8]) -> bool {
        self.rights().may_differ_below(folder)
    }

    /// Whether a real path may be read with nothing to ask, log, mask or hide, so that a faster way
    /// of opening it is safe.
    pub(crate) fn plainly_reads(&self, path: &[u8]) -> bool {
        let is_special = path.starts_with(b"/proc")
            || path.starts_with(b"/dev")
            || is_secret_in_procfs(belay_host::path::file_name(path))
            || path.ends_with(b"/cmdline")
            || programs::process_described_by(path).is_some();
        self.gate().audit.is_none()
            && !is_special
            && self.decide_path(Access::Read, path).effect == Effect::Allow
            && self.rights().secret_file(path, None).is_none()
    }

    pub(crate) fn denies(&self, access: Access, located: &Located) -> bool {
        self.verdict(located.request(access), self.decide(access, located)).effect == Effect::Deny
    }

    /// Refuses where even a file's existence is hidden.
    pub(crate) fn require_visible(&self, real: &[u8], access: Access) -> Result<()> {
        if self.rights().may_see(real) {
            return Ok(());
        }
        let decision = Decision { effect: Effect::Deny, ..self.decide_path(access, real) };
        self.settle(Request::Path { access, real, typed: None, is_folder: false }, decision)
    }

    pub(super) fn decide(&self, access: Access, located: &Located) -> Decision<'_> {
        self.rights().decide_path(access, &located.place.path, located.typed.as_deref())
    }

    fn decide_path(&self, access: Access, real: &[u8]) -> Decision<'_> {
        self.rights().decide_path(access, real, None)
    }
}

fn stricter<'p>(first: Decision<'p>, second: Decision<'p>) -> Decision<'p> {
    let weight = |decision: &Decision| (decision.effect, !decision.rule.is_default());
    if weight(&second) > weight(&first) { second } else { first }
}
