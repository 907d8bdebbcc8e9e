//! The files that git's settings name: included settings, and hooks outside `.git/hooks`.
//!
//! They are looked up for the workspace and for each repository above a path that is written. What
//! is found here only ever adds a guard, so it does no harm that a script can write the files.

use std::collections::HashMap;
use std::fs;
use std::sync::Arc;

use belay_host::{Resolver, Trail, path};
use belay_policy::planted::{self, Format};
use parking_lot::Mutex;

use super::Reviewed;
use crate::text::{as_bytes, as_path};
use crate::{Caller, Gate};

const MOST_FOLDERS: usize = 1 << 14;
const MOST_CONFIGS: usize = 256;

/// For each folder that was written in, what the repositories at or above it name.
#[derive(Default)]
pub(super) struct Repositories(Mutex<HashMap<Vec<u8>, Vec<Arc<Named>>>>);

/// The files that one repository's settings name. Each is listed both as written and by its real
/// path, so that it is guarded under either.
#[derive(Default)]
struct Named {
    configs: Vec<Vec<u8>>,
    /// Folders of hooks, and the files that hooks link to.
    hooks: Vec<Vec<u8>>,
}

impl Repositories {
    pub(super) fn forget(&self) {
        self.0.lock().clear();
    }

    fn find<T>(
        &self,
        caller: &Caller,
        real: &[u8],
        test: impl Fn(&Named) -> Option<T>,
    ) -> Option<T> {
        let mut known = self.0.lock();
        if known.len() > MOST_FOLDERS {
            known.clear();
        }
        [path::parent(real)?, &caller.gate().workspace].into_iter().find_map(|folder| {
            let unknown = path::ancestors(folder).take_while(|it| !known.contains_key(*it));
            for top in unknown.collect::<Vec<_>>().into_iter().rev() {
                let above = path::parent(top).and_then(|parent| known.get(parent));
                let mut all = above.cloned().unwrap_or_default();
                all.extend(Named::read(caller, top));
                known.insert(top.to_vec(), all);
            }
            known.get(folder)?.iter().find_map(|named| test(named))
        })
    }
}

impl Caller {
    pub(super) fn named_by_git_as(&self, real: &[u8]) -> Option<Reviewed> {
        self.run.guards.repositories.find(self, real, |named| {
            if named.configs.iter().any(|config| config == real) {
                return Some(Reviewed::Settings(Format::GitConfig));
            }
            let is_hook = named.hooks.iter().any(|hooks| path::beneath(hooks, real).is_some());
            (is_hook && !real.ends_with(b".sample")).then_some(Reviewed::Hook)
        })
    }

    /// Whether `real` is in the place of a folder above a file that git's settings name.
    pub(super) fn leads_to_file_named_by_git(&self, real: &[u8]) -> bool {
        let leads = |named: &Named| {
            let mut all = named.configs.iter().chain(&named.hooks);
            all.any(|file| path::beneath(real, file).is_some()).then_some(())
        };
        self.run.guards.repositories.find(self, real, leads).is_some()
    }
}

impl Named {
    /// Reads the settings of the repository whose work tree is `top`. The workspace is read even if
    /// it is no repository, since the user's global settings may name files in it.
    fn read(caller: &Caller, top: &[u8]) -> Option<Arc<Self>> {
        let gate = caller.gate();
        let dot_git = path::join(top, b".git");
        if top != gate.workspace && as_path(&dot_git).symlink_metadata().is_err() {
            return None;
        }
        let follow = |pointer: &[u8]| {
            let content = read_small_file(pointer)?;
            let named = planted::folder_named_by(pointer, &content)?;
            Some(real_path(gate, path::parent(pointer)?, named))
        };
        let own = follow(&dot_git).unwrap_or(dot_git);
        let common = follow(&path::join(&own, b"commondir")).unwrap_or_else(|| own.clone());
        let mut pending =
            vec![path::join(&common, b"config"), path::join(&own, b"config.worktree")];
        pending.extend(gate.git_configs.iter().cloned());
        let mut named = Self::default();
        named.add_hooks(gate, top, &path::join(&common, b"hooks"));
        while let Some(config) = pending.pop().filter(|_| named.configs.len() < MOST_CONFIGS) {
            if named.configs.contains(&config) {
                continue;
            }
            // Settings that the script removed still count, since it may put them back with no ask.
            let versions =
                read_small_file(&config).into_iter().chain(caller.removed_content(&config));
            let (mut includes, mut hooks) = (Vec::new(), Vec::new());
            for (files, folders) in versions.map(|content| planted::paths_in_git_config(&content)) {
                includes.extend(files);
                hooks.extend(folders);
            }
            let folder = path::parent(&config)?;
            pending.extend(includes.iter().map(|file| as_git_reads(gate, folder, file)));
            for folder in &hooks {
                named.add_hooks(gate, top, &as_git_reads(gate, top, folder));
            }
            named.configs.extend([real_path(gate, b"/", &config), config]);
        }
        // Users name this in order to have no settings, and what is written to it is never read.
        named.configs.retain(|config| config != b"/dev/null");
        Some(named.into())
    }

    fn add_hooks(&mut self, gate: &Gate, top: &[u8], folder: &[u8]) {
        let real = real_path(gate, b"/", folder);
        let entries = fs::read_dir(as_path(&real)).into_iter().flatten().flatten();
        let links = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_symlink()));
        let targets = links.map(|link| real_path(gate, b"/", as_bytes(&link.path())));
        self.hooks.extend(targets.filter(|target| !as_path(target).is_dir()));
        for folder in [folder, &real] {
            self.hooks.extend(planted::places_of_hooks(folder, top));
        }
    }
}

/// A path in git's settings, which starts at the home folder or else at `base`.
fn as_git_reads(gate: &Gate, base: &[u8], written: &[u8]) -> Vec<u8> {
    match (written.strip_prefix(b"~/"), &gate.home) {
        (Some(rest), Some(home)) => path::tidy(home, rest),
        _ => path::tidy(base, written),
    }
}

/// Where `written` leads from `folder`, as far as it exists.
pub(super) fn real_path(gate: &Gate, folder: &[u8], written: &[u8]) -> Vec<u8> {
    let whole =
        if path::is_absolute(written) { written.into() } else { path::join(folder, written) };
    if belay_host::is_free_of_links(&whole) {
        return path::tidy(b"/", &whole);
    }
    path::tidy(b"/", &Resolver::default().real_path(&gate.start, &whole, &mut Trail::default()))
}

fn read_small_file(file: &[u8]) -> Option<Vec<u8>> {
    as_path(file).metadata().ok().filter(|it| it.is_file() && it.len() < 16 << 20)?;
    fs::read(as_path(file)).ok()
}
