//! The guard on content: which files are judged by what a write puts in them, and that judgement.
//!
//! These are files that make git, an editor or an agent run code outside belay. Every way of giving
//! one new content must end in [`Caller::review`]. `files/drafts.rs` brings writes here, and
//! `files/arrivals.rs` renames and hard links.

use std::collections::HashMap;

use belay_host::{Place, path};
use belay_policy::planted::{self, Format, GitFile, Setting};
use belay_policy::{Access, Effect, Grant};
use parking_lot::Mutex;

use super::Reviewed;
use super::repositories::real_path;
use crate::state::key_of;
use crate::text::{as_path, shortened};
use crate::{Caller, Result, printable};

/// What reviewed files held when this script removed them, by path. git and husky remove a file
/// and then write it anew, and what they put back as it was is nothing new.
pub(super) type RemovedContents = Mutex<HashMap<Vec<u8>, Vec<u8>>>;

const GIT_CONFIG: Reviewed = Reviewed::Settings(Format::GitConfig);

impl Caller {
    /// Why the file at `real` is judged by its content, if it is.
    pub(crate) fn reviewed_as(&self, real: &[u8]) -> Option<Reviewed> {
        let in_workspace = path::beneath(&self.gate().workspace, real);
        if in_workspace.is_none() && !self.has_content_guard(real) {
            return None;
        }
        let is_in_bare_repository =
            || path::file_name(real) == b"config" && as_path(real).with_file_name("HEAD").is_file();
        let kind = match GitFile::at(real, self.rights().common_git_folder()) {
            Some(GitFile::Config) => GIT_CONFIG,
            Some(GitFile::Pointer) => Reviewed::GitPointer,
            None if let Some(format) = in_workspace.and_then(Format::of_project_file) => {
                Reviewed::Settings(format)
            }
            None if is_in_bare_repository() && !path::components(real).any(|it| it == b"refs") => {
                GIT_CONFIG
            }
            None => self.named_by_git_as(real)?,
        };
        // A hook that a rule already asks about needs no second ask.
        let asks_by_path = || {
            let decision = self.rights().decide_path(Access::Write, real, None);
            decision.effect != Effect::Allow && !decision.rule.is_default()
        };
        (self.has_content_guard(real) && !(kind == Reviewed::Hook && asks_by_path()))
            .then_some(kind)
    }

    /// Judges replacing `old` by `new` in the file at `real`, and gives the content to store.
    pub(crate) fn review(
        &self,
        kind: Reviewed,
        real: &[u8],
        old: &[u8],
        new: Vec<u8>,
    ) -> Result<Vec<u8>> {
        // The writer saw a masked view, so compare with that. Otherwise every placeholder would
        // look like a change.
        let old = &self.as_seen(real, old)[..];
        let objection = match kind {
            _ if new == old || new.is_empty() => None,
            Reviewed::Settings(format) => match format.planted(old, &new) {
                Ok(added) => return self.authorize_settings(real, &added).map(|()| new),
                Err(fault) => Some(format!("its settings cannot be checked: {fault}")),
            },
            Reviewed::GitPointer => self.objection_to_pointer(real, &new),
            Reviewed::Hook => Some("git runs it as a hook".into()),
        };
        objection.map_or(Ok(()), |cause| self.authorize_planting(real, &cause))?;
        Ok(new)
    }

    /// The ask shows each setting, and a yes covers no other.
    fn authorize_settings(&self, real: &[u8], added: &[Setting]) -> Result<()> {
        const MOST_SHOWN: usize = 20;
        if added.is_empty() {
            return Ok(());
        }
        let shown = |text: &[u8]| shortened(printable(text), 500);
        let list = |show: &dyn Fn(&Setting) -> String| {
            let mut items: Vec<_> = added.iter().take(MOST_SHOWN).map(show).collect();
            items.extend(
                (added.len() > MOST_SHOWN).then(|| format!("{} more", added.len() - MOST_SHOWN)),
            );
            items.join(", ")
        };
        let digests = added.iter().map(|it| key_of(&it.name) + &key_of(&it.value));
        let digest = key_of(digests.collect::<String>().as_bytes());
        let grant = Grant::settings(real, &list(&|it| shown(&it.name)), &digest);
        let settings = list(&|it| format!("{} to {}", shown(&it.name), shown(&it.value)));
        self.authorize_planting_as(&grant, real, &format!("it sets {settings}"))
    }

    /// Judges a write whose content belay will not see. It asks, except for a skill or a prompt:
    /// those are edited often, and few of them name code to run.
    pub(crate) fn review_unseen(&self, real: &[u8]) -> Result<()> {
        match self.reviewed_as(real) {
            None | Some(Reviewed::Settings(Format::PromptHeader)) => Ok(()),
            Some(_) => self.authorize_planting(real, "what it would hold cannot be checked"),
        }
    }

    /// Judges putting a symbolic link at `real`. What it leads to could be changed unseen.
    pub(crate) fn review_link(&self, real: &[u8], target: &[u8]) -> Result<()> {
        let common = self.rights().common_git_folder();
        let supplies_code = self.reviewed_as(real).is_some()
            || self.has_content_guard(real)
                && (real.ends_with(b".git")
                    || planted::may_supply_git_settings(real, target, common)
                    || self.leads_to_file_named_by_git(real));
        match supplies_code {
            true => self.authorize_planting(real, "a link here supplies settings or hooks"),
            false => Ok(()),
        }
    }

    /// To be called once a reviewed file has changed, since it may now name other files.
    pub(crate) fn note_reviewed_change(&self) {
        self.run.guards.repositories.forget();
    }

    /// To be called before a file is removed.
    pub(crate) fn remember_content(&self, place: &Place) {
        const MOST_BYTES: usize = 4 << 20;
        if self.reviewed_as(&place.path).is_some()
            && let Ok(content) = crate::files::content_at(&place.folder, &place.name)
        {
            let mut removed = self.run.guards.removed_contents.lock();
            if removed.values().map(Vec::len).sum::<usize>() + content.len() <= MOST_BYTES {
                removed.insert(place.path.clone(), content);
            }
        }
    }

    /// What the file at `real` held when this script removed it.
    pub(crate) fn removed_content(&self, real: &[u8]) -> Option<Vec<u8>> {
        self.run.guards.removed_contents.lock().get(real).cloned()
    }

    /// Whether the guard applies at `real`. It does not in scratch outside the workspace, where the
    /// guard on packages takes its place.
    fn has_content_guard(&self, real: &[u8]) -> bool {
        let is_in_workspace = path::beneath(&self.gate().workspace, real).is_some();
        (is_in_workspace || !self.rights().is_scratch(real)) && self.rights().guards_content(real)
    }

    /// A pointer is harmless if the settings and hooks that it leads to are guarded themselves.
    fn objection_to_pointer(&self, real: &[u8], content: &[u8]) -> Option<String> {
        let named = planted::folder_named_by(real, content)?;
        let folder = real_path(self.gate(), path::parent(real)?, named);
        let is_guarded = !named.contains(&0)
            && planted::is_git_folder(&folder, self.rights().common_git_folder())
            && self.has_content_guard(&path::join(&folder, b"config"));
        (!is_guarded).then(|| {
            format!("it makes git take settings from {}", shortened(printable(folder), 500))
        })
    }
}
