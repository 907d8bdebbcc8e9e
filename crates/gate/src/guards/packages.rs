//! The guard on packages: one in a toolchain's cache changes only through its own package manager.
//!
//! Other projects run these packages outside belay. What the manager does is scratch, and is not
//! journalled. Any other program may add a new package, and may remove one, which is journalled. If
//! it changes one, that asks. A manager is known by its program's name, so this is a guard rail and
//! no boundary.

use std::collections::{BTreeSet, HashMap, HashSet};

use belay_host::{Errno, Place, path, process};
use belay_policy::{InCache, programs};
use parking_lot::Mutex;

use crate::journal::Intent;
use crate::text::as_path;
use crate::{Caller, Result};

#[derive(Default)]
pub(super) struct Packages {
    /// The threads that were found to be managers.
    managers: Mutex<HashMap<u32, Manager>>,
    /// The paths that something other than a manager added in this session. It may go on changing
    /// those.
    added: Mutex<HashSet<Vec<u8>>>,
    /// The packages that it removed. Putting another in the same place counts as a change.
    removed: Mutex<BTreeSet<Vec<u8>>>,
}

struct Manager {
    cache: Vec<u8>,
    executable: Vec<u8>,
}

impl Packages {
    pub(super) fn forget_managers(&self) {
        self.managers.lock().clear();
    }

    fn was_removed(&self, real: &[u8]) -> bool {
        let (removed, start) = (self.removed.lock(), path::join(real, b""));
        path::ancestors(real).any(|above| removed.contains(above))
            || removed.range(start.clone()..).next().is_some_and(|next| next.starts_with(&start))
    }
}

impl Caller {
    /// Judges a change for what it does to cached packages. Gives, for its source and for its
    /// target, whether that must be journalled even though it is scratch.
    pub(crate) fn guard_packages(&self, intent: Intent) -> Result<[bool; 2]> {
        Ok(match intent {
            Intent::Create { at, is_folder } => [self.add_to_cache(at, is_folder)?; 2],
            Intent::Write(at) | Intent::Append(at) => [self.change_in_cache(at)?; 2],
            Intent::Attributes(at) => [self.foreign_cache(at).is_some(); 2],
            Intent::Remove(at) => [self.remove_from_cache(at, false); 2],
            // A hard link would let the package be changed under another name, unseen. On `EXDEV`,
            // programs copy the file instead.
            Intent::Link(from, _) if self.foreign_cache(from).is_some() => {
                return Err(Errno::XDEV.into());
            }
            Intent::Link(_, to) => [false, self.add_to_cache(to, false)?],
            Intent::Move(from, to) => {
                let to_is_kept = match to.metadata {
                    Some(_) => self.change_in_cache(to)?,
                    None => self.add_to_cache(to, false)?,
                };
                [self.remove_from_cache(from, true), to_is_kept]
            }
        })
    }

    /// Judges a write that another process is about to make.
    pub(crate) fn guard_package_ahead(&self, real: &[u8]) -> Result<()> {
        let package = self.rights().package_cache(real).map(|found| found.package());
        match package.filter(|package| as_path(package).exists()) {
            Some(package) => self.authorize_package_change(real, package),
            None => Ok(()),
        }
    }

    /// Whether a write to this file of a project could change a cached package too.
    pub(crate) fn may_be_linked_to_cache(&self, at: &Place) -> bool {
        at.metadata.is_some_and(|it| it.links > 1)
            && programs::is_in_installed_package(&at.path)
            && self.rights().guards_content(&at.path)
    }

    fn add_to_cache(&self, at: &Place, is_empty_folder: bool) -> Result<bool> {
        let Some(found) = self.cache_of_others(at) else { return Ok(false) };
        let packages = &self.run.guards.packages;
        let is_in_old_package =
            found.package() != at.path && !packages.added.lock().contains(found.package());
        if is_in_old_package && programs::is_bytecode_cache(&at.path) {
            return Err(Errno::ACCESS.into());
        }
        if is_in_old_package || !is_empty_folder && packages.was_removed(&at.path) {
            return self.authorize_package_change(&at.path, found.package()).map(|()| true);
        }
        // A folder that replaces a removed one is journalled too. Undo must take it away before it
        // can put the old one back.
        let is_replacement = packages.was_removed(&at.path);
        if !is_replacement {
            packages.added.lock().insert(at.path.clone());
        }
        Ok(is_replacement)
    }

    fn change_in_cache(&self, at: &Place) -> Result<bool> {
        let Some(found) = self.foreign_cache(at) else { return Ok(false) };
        self.authorize_package_change(&at.path, found.package()).map(|()| true)
    }

    fn remove_from_cache(&self, at: &Place, is_whole_tree: bool) -> bool {
        let packages = &self.run.guards.packages;
        let Some(found) = self.foreign_cache(at) else { return false };
        if is_whole_tree || at.metadata.is_some_and(|it| !it.is_folder()) {
            packages.removed.lock().insert(found.package().to_vec());
        }
        true
    }

    /// The cache that holds `at`, unless the caller is its manager or the session added that entry.
    fn foreign_cache<'a>(&'a self, at: &'a Place) -> Option<InCache<'a>> {
        self.cache_of_others(at)
            .filter(|_| !self.run.guards.packages.added.lock().contains(&at.path))
    }

    fn cache_of_others<'a>(&'a self, at: &'a Place) -> Option<InCache<'a>> {
        self.rights().package_cache(&at.path).filter(|found| !self.manages(found, &at.path))
    }

    fn manages(&self, found: &InCache, real: &[u8]) -> bool {
        let Some(thread) = self.process.as_ref().map(|own| own.thread()) else { return false };
        // The executable is checked every time, since `cargo run` execs the program that it built,
        // in the same process.
        let Some(executable) = process::executable(thread) else { return false };
        let managers = &self.run.guards.packages.managers;
        let is_known = |it: &Manager| it.cache == found.top && it.executable == executable;
        if managers.lock().get(&thread).is_some_and(is_known) {
            return true;
        }
        let is_manager = |id| {
            process::executable(id)
                .is_some_and(|file| found.cache.is_managed_by(&file, &process::arguments(id)))
        };
        if is_manager(thread) {
            managers.lock().insert(thread, Manager { cache: found.top.to_vec(), executable });
            return true;
        }
        // Some children of a manager work for it: git, Python writing bytecode, and a package's
        // build steps, which run in the cache. The project's own scripts, which it also starts, do
        // not count.
        let works_in_cache = || {
            process::working_folder(thread)
                .is_some_and(|it| path::beneath(found.top, &it).is_some())
        };
        (programs::is_git(&executable) || programs::is_bytecode_cache(real) || works_in_cache())
            && process::ancestors(thread)
                .take_while(|&above| !self.gate().own_processes.is_keeper(above))
                .any(is_manager)
    }
}
