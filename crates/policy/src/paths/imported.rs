//! How far a path rule from another tool's settings reaches.
//!
//! There, a rule such as "do not read `*.pem`" binds the agent's own tools and no program. Here it
//! binds programs too, except on the files that they cannot work without. A rule that is passed
//! over grants nothing: the other rules then decide.

use super::PathRules;
use super::table::{Probe, Table};
use crate::names;
use crate::rule::{Actor, Aim, Reach};
use crate::{Access, Rule};

/// The folders of a project that belong to git and to the package managers.
const TOOL_FOLDERS: [&[u8]; 6] =
    [b".git", b"node_modules", b"site-packages", b".venv", b"venv", b"__pycache__"];

impl PathRules {
    /// Whether `rule`, which is in `table` and matches `name`, counts for the file at `real`.
    pub(super) fn reaches(
        &self,
        (table, rule): (&Table, &Rule),
        access: Access,
        name: &Probe,
        real: &Probe,
    ) -> bool {
        let is_in_reach = match rule.reach {
            Reach::Everywhere => true,
            Reach::BeyondWorkspace => !names::is_within(name.path, &self.places.anchors.workspace),
            Reach::BeyondPreset => !self.preset_grants(access, real),
            Reach::WithinItsGroup => self.is_narrower_than_its_group(table, rule),
        };
        is_in_reach
            && match (rule.aim, self.actor) {
                (Aim::Everyone, _) | (_, Actor::FileTool) | (Aim::Agent, Actor::Utility) => true,
                (Aim::Agent, Actor::Program) => {
                    !self.is_needed_by_programs(table, rule, access, name.path)
                }
                (Aim::Agent, Actor::Git) | (Aim::FileTools, _) => false,
            }
    }

    /// Whether the folder that a `!` entry names lies within something that its group refuses. Only
    /// then is it the narrower rule, which wins.
    fn is_narrower_than_its_group(&self, table: &Table, exception: &Rule) -> bool {
        let is_of_group = |rule: &Rule| {
            !rule.is_negated() && (rule.layer, rule.stage) == (exception.layer, exception.stage)
        };
        let globs = self.places.globs(exception);
        globs.iter().all(|glob| self.matching(table, &Probe::new(&glob.prefix)).any(is_of_group))
    }

    fn is_needed_by_programs(
        &self,
        table: &Table,
        rule: &Rule,
        access: Access,
        path: &[u8],
    ) -> bool {
        let workspace = &self.places.anchors.workspace[..];
        if self.common_git_folder_holds(path) {
            return true;
        }
        if !self.places.is_in_project(path) {
            // Programs need the system's files, so a broad rule such as `*.pem` spares those. A
            // rule that names one place among them, such as `/etc/ssl/private`, still holds.
            let picks_out =
                |prefix: &[u8]| self.is_of_the_system(Access::Read, names::parent(prefix));
            return self.is_of_the_system(access, path)
                && !self.places.globs(rule).iter().any(|glob| picks_out(&glob.prefix));
        }
        let folders = std::iter::once(path).chain(names::ancestors(path));
        let outermost = folders
            .take_while(|&folder| folder != workspace)
            .filter(|&folder| TOOL_FOLDERS.contains(&names::last_name(folder)))
            .last();
        // A `.git` or `node_modules` is spared, unless the rule refuses the folder that holds it.
        outermost.map(names::parent).is_some_and(|above| {
            above == workspace || !self.matching(table, &Probe::new(above)).any(|it| it == rule)
        })
    }

    fn common_git_folder_holds(&self, path: &[u8]) -> bool {
        self.places.common_git_folder().is_some_and(|folder| names::is_within(path, folder))
    }

    /// Whether it is the system's, a toolchain's or scratch.
    fn is_of_the_system(&self, access: Access, path: &[u8]) -> bool {
        access == Access::Read && names::is_within(path, b"/proc")
            || !names::is_within(path, &self.places.anchors.workspace)
                && self.preset_grants(access, &Probe::new(path))
    }
}
