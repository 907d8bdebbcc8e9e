//! Removing a tree, for `rm` and for `mv` between file systems.

use belay_gate::{Errno, Error, Permission};

use super::mode::kind_in_words;
use super::names::{ends_in_dots, trim_spare_slashes};
use super::outcome::{Explain, carry_on, confirm};
use crate::support::quote;
use crate::support::walk::{Follow, Node, Step, Walk};
use crate::{Context, Failure, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Prompts {
    Never,
    /// For a file that may not be written.
    IfProtected,
    Always,
}

pub(super) struct Remover<'a> {
    context: &'a Context<'a>,
    pub prompts: Prompts,
    pub ignores_missing: bool,
    pub is_recursive: bool,
    pub removes_empty_folders: bool,
    pub is_verbose: bool,
    pub stays_on_device: bool,
    pub spares_root: bool,
}

/// What became of one step of the walk.
#[derive(PartialEq)]
enum Fate {
    Handled,
    /// It stays, so the folders above it are not tried.
    Kept,
}

impl<'a> Remover<'a> {
    pub(super) fn new(context: &'a Context<'a>) -> Self {
        Self {
            context,
            prompts: Prompts::Never,
            ignores_missing: false,
            is_recursive: false,
            removes_empty_folders: false,
            is_verbose: false,
            stays_on_device: false,
            spares_root: true,
        }
    }

    /// Reports each failure itself.
    pub(super) fn remove(&self, start: &[u8]) -> Result {
        let mut walk = Walk::new(&self.context.caller, trim_spare_slashes(start), Follow::Never);
        // The open folders above this depth hold something that stays.
        let mut kept_depth = 0;
        while let Some(step) = walk.step()? {
            let (depth, outcome) = match &step {
                Step::Visit(node) if node.is_folder() => {
                    (node.depth, self.approach(node, &mut walk))
                }
                Step::Visit(node) => (node.depth, self.remove_entry(node, None)),
                Step::Leave(node) if node.depth < kept_depth => (node.depth, Ok(Fate::Kept)),
                Step::Leave(node) => (node.depth, self.remove_entry(node, None)),
                Step::Unreadable(node, error) => {
                    (node.depth, self.remove_entry(node, Some(*error)))
                }
                Step::Missing(path, error) => (0, self.failed(path, *error)),
                Step::Cycle(node, _) => (node.depth, Ok(Fate::Kept)),
            };
            if carry_on(self.context, outcome)? != Some(Fate::Handled) {
                walk.skip();
                kept_depth = depth;
            }
        }
        Ok(())
    }

    /// Decides whether to go into a folder.
    fn approach(&self, node: &Node, walk: &mut Walk) -> Result<Fate> {
        let name = || quote::always(&node.path);
        if !self.is_recursive && !self.removes_empty_folders {
            return self.failed(&node.path, Errno::ISDIR.into());
        }
        if !self.is_recursive && self.has_entries(node) {
            return self.failed(&node.path, Errno::NOTEMPTY.into());
        }
        if node.depth == 0 && ends_in_dots(&node.path) {
            let message = format!("refusing to remove '.' or '..' directory: skipping {}", name());
            return Err(Failure::fatal(message));
        }
        if !self.is_recursive {
            walk.skip();
            return self.remove_entry(node, None);
        }
        if self.spares_root && refuse_root(self.context, node)? {
            return Ok(Fate::Kept);
        }
        if self.stays_on_device && node.is_mount_point(&self.context.caller) {
            let message = format!("skipping {}, since it's on a different device", name());
            return Err(Failure::fatal(message));
        }
        if (node.depth == 0 || node.name() == b".git")
            && let Err(error) = self.announce(node)
        {
            walk.skip();
            return self.failed(&node.path, error);
        }
        let may_ask = self.prompts != Prompts::Never && self.has_entries(node);
        Ok(if may_ask && !self.agrees("descend into", node)? { Fate::Kept } else { Fate::Handled })
    }

    fn announce(&self, node: &Node) -> belay_gate::Result<()> {
        let caller = &self.context.caller;
        if node.path.ends_with(b"/") {
            // Through `link/` it is the target that would be emptied.
            return caller.announce_removal(&caller.real_path(node.at())?);
        }
        caller.announce_removal(node.at())
    }

    fn has_entries(&self, node: &Node) -> bool {
        let directory = self.context.caller.quietly().open_directory(node.at(), false);
        directory.and_then(|directory| directory.entries()).is_ok_and(|all| !all.is_empty())
    }

    /// A folder that could not be listed may still be empty. If not, `unreadable` is the reason.
    fn remove_entry(&self, node: &Node, unreadable: Option<Error>) -> Result<Fate> {
        if !self.agrees("remove", node)? {
            return Ok(Fate::Handled);
        }
        let caller = &self.context.caller;
        let (removed, kind) = match node.is_folder() {
            true => (caller.remove_folder(node.at()), "directory "),
            false => (caller.remove_file(node.at()), ""),
        };
        if let Err(error) = removed {
            return self.failed(&node.path, unreadable.unwrap_or(error));
        }
        if self.is_verbose {
            writeln!(self.context.out, "removed {kind}{}", quote::always(&node.path))?;
        }
        Ok(Fate::Handled)
    }

    fn failed(&self, path: &[u8], error: Error) -> Result<Fate> {
        match error {
            Error::Os(Errno::NOENT | Errno::NOTDIR) if self.ignores_missing => Ok(Fate::Handled),
            error => Err(error).about("cannot remove", path),
        }
    }

    fn agrees(&self, verb: &str, node: &Node) -> Result<bool> {
        if self.prompts == Prompts::Never {
            return Ok(true);
        }
        let caller = &self.context.caller;
        let metadata = node.metadata(caller).about("cannot remove", &node.path)?;
        let is_protected = !metadata.is_link() && !caller.can(node.at(), Permission::WRITE_OK);
        if !is_protected && self.prompts == Prompts::IfProtected {
            return Ok(true);
        }
        let protection = if is_protected { "write-protected " } else { "" };
        let (kind, name) = (kind_in_words(&metadata), quote::always(&node.path));
        confirm(self.context, format_args!("{verb} {protection}{kind} {name}"))
    }
}

/// Says so and fails when a walk starts at `/`.
pub(super) fn refuse_root(context: &Context, node: &Node) -> Result<bool> {
    let is_root = node.depth == 0
        && node.is_folder()
        && context.caller.real_path(node.at()).is_ok_and(|real| real == b"/");
    if is_root {
        let alias = if node.path == b"/" { "" } else { " (same as '/')" };
        let name = quote::always(&node.path);
        context.fail(format_args!("it is dangerous to operate recursively on {name}{alias}"))?;
        context.fail("use --no-preserve-root to override this failsafe")?;
    }
    Ok(is_root)
}
