//! Chooses what a yes to an ask would cover, so that one cause needs one answer. For a file in
//! another repository, say, it offers that repository.
//!
//! An offer always covers the request that it was made for. It is wider than that only outside the
//! workspace, where no rule names the path, and the ask then says so. It is never all of `/`, of
//! the home folder, or of a folder that many tools or users share.

use std::collections::{HashMap, HashSet};

use belay_host::path;
use belay_policy::{Access, Decision, Effect, Grant, offers};
use parking_lot::Mutex;

use super::Request;
use crate::secrets::Listed;
use crate::text::as_path;
use crate::user_files::{is_open_to_all, path_folders};
use crate::{Caller, printable};

const MOST_REMEMBERED: usize = 1 << 12;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Offer {
    pub grant: Grant,
    /// What it covers, in words, if that is not just what was asked for.
    pub unit: Option<String>,
}

/// For each folder, the first two files in it that were asked about, for reading or for writing.
/// Repeated asks in one folder make the offer cover the folder.
#[derive(Default)]
pub(crate) struct AskedFolders(Mutex<HashMap<AccessToFolder, Vec<Vec<u8>>>>);

type AccessToFolder = (Access, Vec<u8>);

impl AskedFolders {
    pub(crate) fn forget(&self) {
        self.0.lock().clear();
    }

    fn note(&self, access: Access, real: &[u8]) {
        let mut asked = self.0.lock();
        if let Some(folder) = path::parent(real).filter(|_| asked.len() < MOST_REMEMBERED) {
            let files = asked.entry((access, folder.into())).or_default();
            if files.len() < 2 && files.iter().all(|file| file != real) {
                files.push(real.into());
            }
        }
    }

    /// How many other files of its folder came before this one.
    fn count_before(&self, access: Access, real: &[u8]) -> usize {
        let asked = self.0.lock();
        let files = path::parent(real).and_then(|folder| asked.get(&(access, folder.into())));
        files.into_iter().flatten().take_while(|file| *file != real).count()
    }
}

/// The entries that were made under an approval of temporary files. That approval covers only
/// these, and no file that was there before.
#[derive(Default)]
pub(crate) struct TemporaryEntries(Mutex<HashSet<Vec<u8>>>);

impl Caller {
    pub(super) fn offer(&self, request: Request) -> Offer {
        let wider = match request {
            Request::Path { access, real, is_folder, .. } => self.units(access, real, is_folder),
            _ => Vec::new(),
        };
        let found = wider.into_iter().find(|offer| self.answers(&offer.grant, request));
        found.unwrap_or_else(|| self.plain_offer(request, |folder| self.holds_home(folder)))
    }

    /// The narrowest offer, for a path that a program may only have looked at in passing. It never
    /// covers the content of a folder above the workspace.
    pub(super) fn least_offer(&self, request: Request) -> Offer {
        self.plain_offer(request, |folder| {
            self.holds_home(folder) || path::beneath(folder, &self.gate().workspace).is_some()
        })
    }

    /// Just what was asked for. Of a folder that `is_too_wide`, it covers nothing inside.
    fn plain_offer(&self, request: Request, is_too_wide: impl Fn(&[u8]) -> bool) -> Offer {
        let grant = match request {
            Request::Path { access, real, is_folder: true, .. } if is_too_wide(real) => {
                Grant::path(access, real, false)
            }
            Request::Path { access: Access::Read, real, typed, .. }
                if let Some((file, view)) = Listed::find(self.rights(), real, typed)
                    && view.rule.is_default() =>
            {
                if !file.can_be_parsed() {
                    let unit = Some(format!(
                        "{} with its secrets, which cannot be masked",
                        printable(real)
                    ));
                    return Offer { grant: request.grant(), unit };
                }
                Grant::masked_view(real)
            }
            _ => request.grant(),
        };
        Offer { grant, unit: None }
    }

    /// To be called when a request is put to someone.
    pub(super) fn note_asked(&self, request: Request) {
        if let Request::Path { access, real, .. } = request {
            self.run.guards.asked_folders.note(access, real);
            self.command.iter().for_each(|command| command.asked_folders.note(access, real));
        }
    }

    /// Whether an approval answers a request.
    pub(super) fn answers(&self, grant: &Grant, request: Request) -> bool {
        match (grant.temporary_folder(), request) {
            (Some(folder), Request::Path { real, .. }) => {
                let entry = path::ancestors(real).find(|it| path::parent(it) == Some(folder));
                let whole = Grant::path(Access::Write, folder, true);
                request.is_answered_by(&whole, self.rights())
                    && entry.is_some_and(|entry| self.claim_temporary(entry))
            }
            (None, Request::Path { access: Access::Write, real, is_folder: false, .. }) => {
                let folder = grant.path_for(Access::Write).filter(|approved| *approved != real);
                request.is_answered_by(grant, self.rights())
                    && !folder.is_some_and(|folder| self.runs_by_itself(folder, real))
            }
            _ => request.is_answered_by(grant, self.rights()),
        }
    }

    /// Whether an approval of temporary files covers `entry`. A new one with a random name is
    /// covered from now on.
    fn claim_temporary(&self, entry: &[u8]) -> bool {
        let mut own = self.gate().temporary_entries.0.lock();
        if own.len() >= MOST_REMEMBERED {
            own.retain(|entry| exists(entry));
        }
        own.contains(entry) || self.is_new_temporary(entry) && own.insert(entry.into())
    }

    fn is_new_temporary(&self, real: &[u8]) -> bool {
        offers::is_temporary_name(path::file_name(real), self.makes_private_entry) && !exists(real)
    }

    /// What could be offered in place of the path, the best first.
    fn units(&self, access: Access, real: &[u8], is_folder: bool) -> Vec<Offer> {
        let Some(parent) = path::parent(real) else { return Vec::new() };
        let is_temporary = access == Access::Write && self.is_new_temporary(real);
        let mut folders = Vec::new();
        if self.may_widen(access, real) {
            folders.extend(self.named_unit(if is_folder && !is_temporary { real } else { parent }));
            let is_repeat = self.run.guards.asked_folders.count_before(access, real) > 1
                || self.command.iter().any(|it| it.asked_folders.count_before(access, real) > 0);
            // A folder directly under `/`, such as `/var`, is too much to offer.
            let is_deep = path::components(parent).count() > 1;
            let is_meant = (is_temporary || is_repeat) && is_deep && self.may_offer(parent);
            folders.extend(is_meant.then_some(("folder", parent)));
        }
        let whole = |(kind, folder): (&str, &[u8])| Offer {
            grant: Grant::path(access, folder, true),
            unit: (folder != real).then(|| format!("the {kind} {}", printable(folder))),
        };
        let temporary = is_temporary.then(|| Offer {
            grant: Grant::temporary(parent),
            unit: Some(format!("new temporary files in {}", printable(parent))),
        });
        folders.into_iter().map(whole).chain(temporary).collect()
    }

    /// Whether a file in an approved folder could run code outside belay, so that the folder's
    /// approval must not cover writing it. That is a program on `PATH`, or a file that the preset
    /// would guard if the folder, or its parent, were the workspace.
    fn runs_by_itself(&self, approved: &[u8], real: &[u8]) -> bool {
        let workspace = &self.gate().workspace;
        let is_guarded_from = |top: &[u8]| {
            let twin = path::join(workspace, path::beneath(top, real)?);
            let Decision { effect, rule } = self.rights().decide_path(Access::Write, &twin, None);
            Some(effect == Effect::Ask && rule.is_from_preset() && !rule.is_default())
        };
        let is_on_path = |folder: &[u8]| {
            folder != approved && path_folders().iter().any(|it| as_path(it) == as_path(folder))
        };
        path::beneath(workspace, real).is_none()
            && (path::ancestors(approved).take(2).any(|top| is_guarded_from(top) == Some(true))
                || path::parent(real).is_some_and(is_on_path))
    }

    /// Whether more than the path itself may be offered. Not if a rule names it, since that rule
    /// was written to ask about just that. A rule for reading counts for writes too, which keeps
    /// folders such as `~/.ssh` out.
    fn may_widen(&self, access: Access, real: &[u8]) -> bool {
        let read = self.rights().decide_path(Access::Read, real, None);
        path::beneath(&self.gate().workspace, real).is_none()
            && self.rights().decide_path(access, real, None).rule.is_default()
            && (read.effect == Effect::Allow || read.rule.is_default())
    }

    /// The tool's folder, the repository or the project that `start` is, or lies in.
    fn named_unit<'p>(&self, start: &'p [u8]) -> Option<(&'static str, &'p [u8])> {
        let folders: Vec<_> = path::ancestors(start).take_while(|it| self.may_offer(it)).collect();
        let holds = |folder: &[u8], name: &str| exists(&path::join(folder, name.as_bytes()));
        let is_tools = |folder: &&[u8]| {
            self.gate().home.as_ref().is_some_and(|home| offers::is_tool_folder(folder, home))
        };
        let has_work_tree = |folder: &&[u8]| holds(folder, ".git");
        let is_bare =
            |folder: &&[u8]| ["HEAD", "objects", "refs"].iter().all(|it| holds(folder, it));
        let is_project =
            |folder: &&[u8]| offers::project_files().iter().any(|it| holds(folder, it));
        let nearest_first = || folders.iter().copied();
        let repository = || {
            let is_top =
                |it: &&[u8]| has_work_tree(it) || is_bare(it) && path::file_name(it) != b".git";
            nearest_first().find(is_top).or_else(|| nearest_first().find(is_bare))
        };
        (nearest_first().find(is_tools).map(|folder| ("tool's folder", folder)))
            .or_else(|| repository().map(|folder| ("repository", folder)))
            // A project's packages and dependencies have such files too, so the outermost counts.
            .or_else(|| nearest_first().rfind(is_project).map(|folder| ("project", folder)))
    }

    /// Whether a folder may be offered for the sake of something in it.
    fn may_offer(&self, folder: &[u8]) -> bool {
        let gate = self.gate();
        path::beneath(folder, &gate.workspace).is_none()
            && !self.holds_home(folder)
            && !gate.home.as_ref().is_some_and(|home| offers::holds_tools(folder, home))
            && !is_open_to_all(as_path(folder))
    }

    fn holds_home(&self, folder: &[u8]) -> bool {
        path::beneath(folder, self.gate().home.as_deref().unwrap_or(b"/")).is_some()
    }
}

fn exists(real: &[u8]) -> bool {
    as_path(real).symlink_metadata().is_ok()
}
