//! The folders in which tools keep caches, state and settings, as `presets/tool-folders.toml` lists
//! them, and which of the user's entries there a workspace shares.
//!
//! Sharing only decides what a tool finds. Whether it may use what it finds is for the rules.

use super::index::SystemTier;
use super::{PathGlob, PathRules};
use crate::built_in::{Constant, TOOL_FOLDERS};
use crate::names;
use crate::rule::Part;
use crate::{Access, Effect, glob};

/// A kind of folder that tools find through a variable.
#[derive(Clone, Copy)]
pub struct ToolFolder {
    /// The name of the private folder, such as `cache`.
    pub name: &'static str,
    pub variable: &'static str,
    /// Where the user's is by default, from the home folder. Some kinds have no default.
    pub usual: Option<&'static str>,
    table: &'static Constant,
}

impl ToolFolder {
    pub fn all() -> impl Iterator<Item = ToolFolder> {
        section("private").iter().map(|(name, table)| ToolFolder {
            name,
            variable: table.get("variable").map_or("", Constant::text),
            usual: table.get("usual").map(Constant::text),
            table,
        })
    }

    /// Variables that belay sets so that a tool goes on using the user's data folder. Each comes
    /// with the tool's place in that folder.
    pub fn pinned() -> impl Iterator<Item = (&'static str, &'static str)> {
        section("pinned").iter().map(|(variable, place)| (*variable, place.text()))
    }

    /// Variables that point a tool to packages that the user has already. Each comes with their
    /// place in the home folder, and is set only if that exists.
    pub fn if_present() -> impl Iterator<Item = (&'static str, &'static str)> {
        section("if-present").iter().map(|(variable, place)| (*variable, place.text()))
    }
}

fn section(name: &str) -> &'static [(&'static str, Constant)] {
    TOOL_FOLDERS.get(name).map_or(&[], Constant::entries)
}

/// How much of an entry of the user's a tool finds in the private folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Share {
    Whole,
    /// Some of what lies beneath it.
    Part,
    Nothing,
}

/// What is shared of one folder of the user's.
pub struct Sharing {
    /// The answer for an entry that `listed` matches. Any other gets the opposite.
    if_listed: Share,
    listed: Vec<PathGlob>,
    caches: Vec<Vec<u8>>,
}

impl Sharing {
    pub fn of(&self, path: &[u8]) -> Share {
        if self.listed.iter().any(|glob| glob.matches(path)) {
            self.if_listed
        } else if self.listed.iter().any(|glob| glob.could_match_beneath(path)) {
            Share::Part
        } else if self.if_listed == Share::Whole {
            Share::Nothing
        } else {
            Share::Whole
        }
    }

    pub fn is_everything(&self) -> bool {
        self.if_listed == Share::Nothing && self.listed.is_empty()
    }

    /// The preset's caches directly in the folder, which all workspaces share. They need not exist.
    pub fn caches(&self) -> &[Vec<u8>] {
        &self.caches
    }
}

impl PathRules {
    /// What is shared of `users`, which is the user's own folder of that kind.
    pub fn sharing(&self, kind: ToolFolder, users: &[u8]) -> Sharing {
        if self.decide(Access::Write, users, None).effect == Effect::Allow {
            return Sharing { if_listed: Share::Nothing, listed: Vec::new(), caches: Vec::new() };
        }
        for (key, if_listed) in [("shared", Share::Whole), ("unshared", Share::Nothing)] {
            if let Some(list) = kind.table.get(key) {
                let patterns = glob::all_alternatives(list.items());
                let listed = patterns.iter().map(|pattern| PathGlob::new(users, pattern)).collect();
                return Sharing { if_listed, listed, caches: Vec::new() };
            }
        }
        let (mut listed, mut caches) = (Vec::new(), Vec::new());
        for grants in [self.grants(), self.system_grants(SystemTier::AsSpelled)] {
            for (glob, position) in grants.read.entries().iter().chain(grants.write.entries()) {
                let rule = &self.rules[*position];
                // A grant for the whole folder is passed over. It can only be for reading here, and
                // would share entries that their tools then could not write.
                if names::is_within(&glob.prefix, users)
                    && !glob.matches(users)
                    && !rule.is_negated()
                {
                    listed.push(glob.clone());
                    if rule.list.part == Part::Scratch
                        && rule.is_from_preset()
                        && glob.rest.is_empty()
                        && kind.name == "cache"
                        && names::parent(&glob.prefix) == users
                        && self.is_scratch(&glob.prefix)
                    {
                        caches.push(glob.prefix.clone());
                    }
                }
            }
        }
        Sharing { if_listed: Share::Whole, listed, caches }
    }
}
