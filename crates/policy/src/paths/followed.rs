//! What the user's own set-up points to: the files that git's settings name, the programs that
//! links on `PATH` lead to, and the settings that are links into a folder of dotfiles.
//!
//! A pointer is believed only if no script could have written it, or a link on the way from it.
//! All this takes many system calls, so it is looked up only for a read that nothing else allows.

use super::pattern::PathGlob;
use super::table::{Probe, Table};
use super::{PathRules, Resolution};
use crate::names;
use crate::planted::{self, GitPath};
use crate::rule::Part;
use crate::{Access, Rule};

const MOST_GIT_CONFIGS: usize = 64;
/// They have thousands of links, which stay among the system's files.
const SYSTEM_FOLDERS: [&[u8]; 4] = [b"/usr/bin", b"/usr/sbin", b"/bin", b"/sbin"];

/// What is readable only because the user's set-up points to it.
#[derive(Default)]
pub(super) struct Followed {
    pub readable: Table,
    /// The real paths of the files that git's settings include.
    pub git_configs: Vec<Vec<u8>>,
}

impl PathRules {
    pub(super) fn followed(&self) -> &Followed {
        self.followed.get_or_init(|| {
            let mut followed = Followed::default();
            if let Some((position, _)) = self.toolchains_rule() {
                let named = self.named_by_git(&mut followed.git_configs);
                followed.readable.extend(named.into_iter().map(PathGlob::literal), position);
                followed.readable.extend(self.linked_programs(), position);
            }
            followed
        })
    }

    pub(super) fn followed_grant(&self, real: &Probe) -> Option<&Rule> {
        may_be_followed(real.path).then(|| self.matching(&self.followed().readable, real).next())?
    }

    /// The files that git's settings name. The settings files themselves, with those that they
    /// include, are also put in `included`.
    fn named_by_git(&self, included: &mut Vec<Vec<u8>>) -> Vec<Vec<u8>> {
        let mut pending = self.places.anchors.git_configs.clone();
        let mut named = Vec::new();
        while let Some(config) = pending.pop().filter(|_| included.len() < MOST_GIT_CONFIGS) {
            let Some(real) = self.beyond_scripts(&config).filter(|it| !included.contains(it))
            else {
                continue;
            };
            let Some(content) = self.places.links.read_settings(&real) else { continue };
            included.push(real.clone());
            named.push(real);
            for (kind, written) in planted::paths_that_git_reads(&content) {
                let path = match (written.strip_prefix(b"~/"), self.places.home()) {
                    (Some(rest), Some(home)) => names::join(home, rest),
                    _ if written.starts_with(b"/") => names::join(b"/", &written),
                    _ if kind == GitPath::Include => names::join(names::parent(&config), &written),
                    // git takes a relative path from the repository that it works in, which is not
                    // known here.
                    _ => continue,
                };
                match kind {
                    GitPath::Include => pending.push(path),
                    GitPath::Other => named.extend(
                        self.beyond_scripts(&path).filter(|it| !self.places.is_too_wide(it)),
                    ),
                }
            }
        }
        named
    }

    fn linked_programs(&self) -> Vec<PathGlob> {
        let folders = self.places.path_folders().filter(|it| !SYSTEM_FOLDERS.contains(&&it[..]));
        let links = folders.flat_map(|folder| self.places.links.links_to_programs(&folder));
        let mut programs: Vec<_> = links.filter_map(|link| self.beyond_scripts(&link)).collect();
        programs.retain(|program| self.system_grant(Access::Read, &Probe::new(program)).is_none());
        programs.iter().flat_map(|program| self.places.program_globs(program)).collect()
    }

    /// The real path, unless a script could have written the file or a link on the way to it.
    fn beyond_scripts(&self, path: &[u8]) -> Option<Vec<u8>> {
        let Resolution { real, links } = (self.places.resolve(path))
            .unwrap_or_else(|| Resolution { real: path.to_vec(), links: Vec::new() });
        let is_open = links.iter().chain([&real]).any(|it| self.could_be_planted(it))
            || self.ever_writable().matches(&Probe::new(&real)).next().is_some();
        (!is_open).then_some(real)
    }

    /// The name under which the preset lists a secret file, if that name is a link to `real`.
    pub(super) fn listed_name_of(&self, real: &[u8]) -> Option<Vec<u8>> {
        let linked = self.linked_settings.get_or_init(|| {
            let named = self.secret_files().entries().iter().filter(|(_, position)| {
                let rule = &self.rules[*position];
                rule.list.part == Part::Settings
                    && rule.is_from_preset()
                    && rule.text.starts_with('~')
            });
            let follow = |(glob, _): &(PathGlob, usize)| {
                Some((glob.prefix.clone(), self.places.resolve(&glob.prefix)?.real))
            };
            named.filter_map(follow).collect()
        });
        linked
            .iter()
            .find_map(|(name, target)| Some(names::join(name, names::strip_folder(real, target)?)))
    }
}

/// False for the kernel's own files. Programs try those all the time and no setting points there,
/// so they are not worth the lookups.
pub(super) fn may_be_followed(real: &[u8]) -> bool {
    ![&b"/proc"[..], b"/sys", b"/dev"].iter().any(|top| names::is_within(real, top))
}
