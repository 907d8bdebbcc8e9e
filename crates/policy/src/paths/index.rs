//! Builds the tables of path rules, following the links in them where that is safe.
//!
//! A rule that tightens always follows links. A rule that allows follows one only if no script
//! could have made it, or a script could point an allowed name at any file.

use super::pattern::PathGlob;
use super::table::{Probe, Table};
use super::{PathRules, Resolution};
use crate::names;
use crate::rule::{Part, Subject};
use crate::{Access, Effect, List, Preset, Rule};

/// The allow lists of one tier. Grants are searched in tiers, the user's and the workspace first,
/// so that the later ones, which are slower to build, are often not needed.
#[derive(Default)]
pub(super) struct Grants {
    pub read: Table,
    pub write: Table,
}

impl Grants {
    pub fn of(&self, access: Access) -> &Table {
        match access {
            Access::Read => &self.read,
            Access::Write => &self.write,
        }
    }

    fn for_rule(&mut self, rule: &Rule) -> &mut Table {
        if rule.list.subject == Subject::Read { &mut self.read } else { &mut self.write }
    }
}

/// belay's own files, which no rule can open up, under each name that leads to them.
pub(super) struct Reserved {
    pub private: Vec<Vec<u8>>,
    /// Holds the private paths too.
    pub protected: Vec<Vec<u8>>,
    /// The links on the way to a protected path. Replacing one would redirect it.
    pub links: Vec<Vec<u8>>,
}

/// The tiers of a preset's grants outside the workspace, which most scripts never need.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SystemTier {
    AsSpelled,
    ThroughLinks,
    /// The writable part of `ThroughLinks`. Starting a program needs only this, and so does not
    /// have to resolve every readable folder.
    WritesThroughLinks,
}

fn is_grant(rule: &Rule) -> bool {
    rule.list.subject.is_about_paths() && matches!(rule.list.part, Part::Allow | Part::Scratch)
}

/// Whether this is the preset's grant of the workspace.
pub(super) fn is_workspace_grant(rule: &Rule) -> bool {
    is_grant(rule) && rule.is_from_preset() && rule.text == "."
}

fn is_system_grant(rule: &Rule) -> bool {
    is_grant(rule) && rule.is_from_preset() && !is_workspace_grant(rule)
}

impl PathRules {
    fn rules_where(&self, wanted: impl Fn(&Rule) -> bool) -> impl Iterator<Item = (usize, &Rule)> {
        self.rules.iter().enumerate().filter(move |(_, rule)| wanted(rule))
    }

    /// The user's grants and the workspace.
    pub(super) fn grants(&self) -> &Grants {
        self.grants.get_or_init(|| {
            let mut grants = Grants::default();
            for (position, rule) in
                self.rules_where(|rule| is_grant(rule) && !is_system_grant(rule))
            {
                let globs = match is_workspace_grant(rule) {
                    true => self.workspace_globs(rule),
                    false => self.globs_and_targets(rule),
                };
                grants.for_rule(rule).extend(globs, position);
            }
            grants
        })
    }

    /// Whether this is the preset's grant to write the workspace, where that is not given because
    /// the workspace is `/` or the home folder.
    pub(super) fn is_withheld(&self, rule: &Rule) -> bool {
        is_workspace_grant(rule)
            && rule.list.subject == Subject::Write
            && self.places.anchors.workspace_read_only
    }

    fn workspace_globs(&self, rule: &Rule) -> Vec<PathGlob> {
        let anchors = &self.places.anchors;
        let folders = std::iter::once(&anchors.workspace).chain(&anchors.extra_writable);
        folders.filter(|_| !self.is_withheld(rule)).cloned().map(PathGlob::literal).collect()
    }

    pub(super) fn system_grants(&self, tier: SystemTier) -> &Grants {
        self.system_grants[tier as usize].get_or_init(|| {
            let mut grants = Grants::default();
            self.add_toolchains(&mut grants.read, tier);
            let is_in_tier = |rule: &Rule| {
                tier != SystemTier::WritesThroughLinks || rule.list.subject == Subject::Write
            };
            for (position, rule) in self.rules_where(|it| is_system_grant(it) && is_in_tier(it)) {
                let mut globs = self.places.globs(rule);
                if tier != SystemTier::AsSpelled {
                    globs = globs.iter().filter_map(|glob| self.target(glob, rule)).collect();
                }
                grants.for_rule(rule).extend(globs, position);
            }
            grants
        })
    }

    /// `read.toolchains` and its position, if it is on.
    pub(super) fn toolchains_rule(&self) -> Option<(usize, &Rule)> {
        let setting = self.rules_where(|rule| rule.list.part == Part::Toolchains).last();
        setting.filter(|(_, rule)| rule.text == "true")
    }

    fn add_toolchains(&self, table: &mut Table, tier: SystemTier) {
        let Some((position, rule)) = self.toolchains_rule() else { return };
        for folder in self.places.path_folders().map(PathGlob::literal) {
            let folder = match tier {
                SystemTier::AsSpelled => Some(folder),
                SystemTier::ThroughLinks => self.target(&folder, rule),
                SystemTier::WritesThroughLinks => None,
            };
            let globs =
                folder.iter().flat_map(|folder| self.places.toolchain_globs(&folder.prefix));
            table.extend(globs, position);
        }
    }

    /// The table of a list that grants nothing: `deny`, `ask` or `optional`.
    pub(super) fn build_table(&self, list: List) -> Table {
        let mut table = Table::default();
        for (position, rule) in self.rules_where(|rule| rule.list == list) {
            let mut globs = match list.part {
                Part::Optional if rule.body().starts_with("...") => self.places.globs(rule),
                _ => self.globs_and_targets(rule),
            };
            if rule.is_from_preset() && list.subject == Subject::Write {
                globs.extend(self.guards_in_common_folders(&globs));
            }
            table.extend(globs, position);
        }
        table
    }

    /// A worktree's common folder is a `.git` under any name, and is guarded like one.
    fn guards_in_common_folders(&self, guards: &[PathGlob]) -> Vec<PathGlob> {
        let within_git = guards.iter().filter_map(|guard| guard.rest.strip_prefix(b"**/*.git/"));
        let in_each_folder = within_git.flat_map(|rest| {
            let folders = self.places.anchors.extra_writable.iter().cloned();
            folders.map(|folder| PathGlob { rest: rest.into(), ..PathGlob::literal(folder) })
        });
        in_each_folder.collect()
    }

    fn globs_and_targets(&self, rule: &Rule) -> Vec<PathGlob> {
        let mut globs = self.places.globs(rule);
        let targets: Vec<_> = globs.iter().filter_map(|glob| self.target(glob, rule)).collect();
        globs.extend(targets);
        globs
    }

    /// Where `glob` leads, if it is written through a link that `rule` may follow.
    fn target(&self, glob: &PathGlob, rule: &Rule) -> Option<PathGlob> {
        let Resolution { real, links } = self.places.resolve(&glob.prefix)?;
        let is_safe = rule.tightens() || !links.iter().any(|link| self.could_be_planted(link));
        is_safe.then(|| glob.moved_to(real))
    }

    /// Whether a script, in this run or an earlier one, could have put a link at `link`.
    pub(super) fn could_be_planted(&self, link: &[u8]) -> bool {
        let folder = names::parent(link);
        self.fallback(Access::Write).effect == Effect::Allow
            || self.places.preset != Preset::Locked && self.places.is_in_project(folder)
            || self.places.is_in_scratch(folder)
            || self.ever_writable().matches(&Probe::new(folder)).next().is_some()
            || self.shared_folders().iter().any(|shared| self.could_be_made_in(shared, link))
    }

    /// Whether a script could have made `link` in a shared folder such as `/tmp`. Anything there
    /// may be a script's work, except the entry that holds the workspace or the home folder.
    fn could_be_made_in(&self, shared: &[u8], link: &[u8]) -> bool {
        let Some(entry) = names::ancestors(link).find(|&folder| names::parent(folder) == shared)
        else {
            return names::parent(link) == shared;
        };
        let mut users_own =
            self.places.home().into_iter().chain([&self.places.anchors.workspace[..]]);
        !users_own.any(|folder| names::is_within(folder, entry))
    }

    /// Every place that some rule lets scripts write, with all links followed and no refusal
    /// applied. It errs on the wide side, since it is used to decide what cannot be trusted.
    pub(super) fn ever_writable(&self) -> &Table {
        self.ever_writable.get_or_init(|| {
            let mut table = Table::default();
            let is_write_grant = |rule: &Rule| {
                is_grant(rule) && rule.list.subject == Subject::Write && !rule.is_negated()
            };
            for (position, rule) in self.rules_where(is_write_grant) {
                let globs = match is_workspace_grant(rule) {
                    true => self.workspace_globs(rule),
                    false => self.places.globs(rule),
                };
                let real = globs.iter().map(|glob| glob.moved_to(self.places.real(&glob.prefix)));
                table.extend(real, position);
            }
            table
        })
    }

    /// The real folders of `write.shared`.
    pub(super) fn shared_folders(&self) -> &[Vec<u8>] {
        self.shared_folders.get_or_init(|| {
            let mut folders = Vec::new();
            for (_, rule) in self.rules_where(|rule| rule.list.part == Part::Shared) {
                for glob in self.places.globs(rule) {
                    // The preset's entries follow links, because those are the system's, like
                    // macOS's `/tmp`. A user's entry does not, since a script could have replaced
                    // it with a link.
                    let real = match rule.is_from_preset() || rule.is_negated() {
                        true => self.places.real(&glob.prefix),
                        false => glob.prefix,
                    };
                    folders.retain(|folder| *folder != real);
                    folders.extend((!rule.is_negated()).then_some(real));
                }
            }
            folders
        })
    }

    pub(super) fn reserved(&self) -> &Reserved {
        self.reserved.get_or_init(|| {
            let mut links = Vec::new();
            let mut with_real_names = |paths: &[Vec<u8>]| {
                let mut all = paths.to_vec();
                for resolution in paths.iter().filter_map(|path| self.places.resolve(path)) {
                    all.push(resolution.real);
                    links.extend(resolution.links);
                }
                all
            };
            let private = with_real_names(&self.places.anchors.private);
            let protected =
                [with_real_names(&self.places.anchors.protected), private.clone()].concat();
            Reserved { private, protected, links }
        })
    }
}
