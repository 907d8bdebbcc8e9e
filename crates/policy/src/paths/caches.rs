//! The package managers' caches, which `presets/package-caches.toml` lists.
//!
//! All workspaces share a cache, and its changes are not saved for undo. So the gate asks when
//! anything but the cache's own manager changes a package in it.

use super::{PathGlob, PathRules};
use crate::built_in::{Constant, PACKAGE_CACHES};
use crate::glob::{self, Mode};
use crate::names;
use crate::programs;

/// The cache of one ecosystem.
pub struct Cache {
    folders: Vec<PathGlob>,
    packages: Vec<String>,
    managers: Vec<String>,
}

/// Where a path lies in a cache.
#[derive(Clone, Copy)]
pub struct InCache<'a> {
    pub cache: &'a Cache,
    /// The top of the cache.
    pub top: &'a [u8],
    path: &'a [u8],
}

impl Cache {
    /// Whether the process with this executable and these arguments is a manager of the cache.
    pub fn is_managed_by(&self, executable: &[u8], words: &[Vec<u8>]) -> bool {
        programs::names_of_process(executable, words).iter().any(|name| {
            self.managers.iter().any(|known| glob::matches(known.as_bytes(), name, Mode::Text))
        })
    }
}

impl<'a> InCache<'a> {
    /// The package that the path is a part of. Outside any, that is the path itself.
    pub fn package(&self) -> &'a [u8] {
        let is_package = |folder: &&[u8]| {
            let Some([_slash, within @ ..]) = names::strip_folder(folder, self.top) else {
                return false;
            };
            self.cache.packages.iter().any(|it| glob::matches(it.as_bytes(), within, Mode::Path))
        };
        names::ancestors(self.path).filter(is_package).last().unwrap_or(self.path)
    }
}

impl PathRules {
    pub fn package_cache<'a>(&'a self, real: &'a [u8]) -> Option<InCache<'a>> {
        if self.places.is_in_project(real)
            || self.places.is_in_scratch(real)
            || !self.is_scratch(real)
        {
            return None;
        }
        let caches = self.caches.get_or_init(|| {
            PACKAGE_CACHES.entries().iter().map(|(_, table)| self.read_cache(table)).collect()
        });
        let found = caches.iter().find_map(|cache| {
            // To remove or move `~/.npm` is to do so with the cache beneath it.
            let touches =
                |folder: &&PathGlob| folder.matches(real) || folder.could_match_beneath(real);
            let folder = cache.folders.iter().find(touches)?;
            let top = names::ancestors(real).take_while(|above| folder.matches(above)).last();
            Some(InCache { cache, top: top.unwrap_or(real), path: real })
        });
        found.filter(|_| self.is_under_guards(real))
    }

    fn read_cache(&self, table: &Constant) -> Cache {
        let list = |key| glob::all_alternatives(table.list(key));
        let in_home =
            |pattern: String| Some(PathGlob::new(self.places.home()?, pattern.strip_prefix('~')?));
        let usual = list("folders").into_iter().filter_map(in_home);
        let folders = usual.flat_map(|glob| [self.places.moved(&glob), Some(glob)]).flatten();
        Cache {
            folders: folders.map(|glob| glob.moved_to(self.places.real(&glob.prefix))).collect(),
            packages: list("packages"),
            managers: list("managers"),
        }
    }
}
