//! Copying a tree, for `cp` and for `mv` between file systems.

mod attributes;
mod entry;
pub(super) mod overwrite;

use std::collections::HashMap;

use belay_gate::{At, Directory, Errno, FileId, Metadata, path};

pub(super) use attributes::Preserve;
use overwrite::{Clash, Overwrite, arrow};

use super::outcome::{Explain, carry_on, if_present};
use crate::support::quote;
use crate::support::walk::{Follow, Node, Step, Walk};
use crate::{Context, Failure, Result};

const OWNER_ALL: u32 = 0o700;

/// What is made for a source that is not a folder.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    Copy,
    HardLink,
    SymbolicLink,
}

pub(super) struct Copier<'a> {
    context: &'a Context<'a>,
    pub method: Method,
    pub follow: Follow,
    pub is_recursive: bool,
    pub is_verbose: bool,
    pub stays_on_device: bool,
    pub preserve: Preserve,
    pub overwrite: Overwrite,
    /// Where each file with several names was first copied to.
    first_copies: HashMap<FileId, Vec<u8>>,
}

/// Where something is copied to.
#[derive(Clone)]
pub(super) struct Target {
    /// The name for messages.
    shown: Vec<u8>,
    /// The name to act on, which differs while a move is being put together.
    path: Vec<u8>,
    parent: Option<Directory>,
}

impl Target {
    pub(super) fn new(shown: &[u8], path: &[u8]) -> Self {
        Self { shown: shown.to_vec(), path: path.to_vec(), parent: None }
    }

    fn at(&self) -> At<'_> {
        match &self.parent {
            Some(parent) => parent.at(path::file_name(&self.path)),
            None => At::from(&self.path),
        }
    }
}

/// A destination folder that is being filled.
struct Filling {
    target: Target,
    directory: Directory,
    id: FileId,
    source: Metadata,
    is_new: bool,
}

impl Filling {
    fn target_for(&self, name: &[u8]) -> Target {
        Target {
            shown: path::join(&self.target.shown, name),
            path: path::join(&self.target.path, name),
            parent: Some(self.directory.clone()),
        }
    }
}

impl<'a> Copier<'a> {
    pub(super) fn new(context: &'a Context<'a>) -> Self {
        Self {
            context,
            method: Method::Copy,
            follow: Follow::Never,
            is_recursive: true,
            is_verbose: false,
            stays_on_device: false,
            preserve: Preserve::default(),
            overwrite: Overwrite::default(),
            first_copies: HashMap::new(),
        }
    }

    /// Reports each failure itself, and tells whether there was none.
    pub(super) fn copy(&mut self, source: &[u8], top: &Target) -> Result<bool> {
        let context = self.context;
        let mut walk = Walk::new(&context.caller, source, self.follow);
        if self.is_verbose {
            walk = walk.by_inode();
        }
        let mut open: Vec<Filling> = Vec::new();
        let mut is_whole = true;
        while let Some(step) = walk.step()? {
            let outcome = match step {
                Step::Visit(node) => {
                    let depth = open.len();
                    let outcome = self.visit(&node, source, top, &mut open);
                    if open.len() == depth {
                        walk.skip();
                    }
                    outcome
                }
                Step::Leave(_) => self.finish_folder(open.pop()),
                Step::Unreadable(node, error) => {
                    carry_on(context, self.finish_folder(open.pop()))?;
                    Err(error).about("cannot access", &node.path)
                }
                Step::Missing(path, error) => Err(error).about("cannot stat", &path),
                Step::Cycle(node, _) => Err(Failure::fatal(format_args!(
                    "cannot copy cyclic symbolic link {}",
                    quote::always(&node.path)
                ))),
            };
            is_whole &= carry_on(context, outcome)?.is_some();
        }
        if is_whole {
            self.overwrite.made.insert(top.shown.clone());
        }
        Ok(is_whole)
    }

    /// Stops linking to earlier copies, because they have been renamed.
    pub(super) fn forget_copies(&mut self) {
        self.first_copies.clear();
    }

    /// A folder that is to be filled is added to `open`.
    fn visit(
        &mut self,
        node: &Node,
        start: &[u8],
        top: &Target,
        open: &mut Vec<Filling>,
    ) -> Result {
        let caller = &self.context.caller;
        let follows =
            self.follow == Follow::Always || (self.follow == Follow::Start && node.depth == 0);
        let source = caller.metadata_of(node.at(), follows).about("cannot stat", &node.path)?;
        if source.is_folder() && !self.is_recursive {
            let name = quote::always(&node.path);
            return Err(Failure::fatal(format!("-r not specified; omitting directory {name}")));
        }
        if open.first().is_some_and(|outermost| outermost.id == source.id) {
            let (from, to) = (quote::always(start), quote::always(&top.shown));
            return Err(Failure::fatal(format!(
                "cannot copy a directory, {from}, into itself, {to}"
            )));
        }
        let target =
            open.last().map_or_else(|| top.clone(), |folder| folder.target_for(node.name()));
        let existing = match open.last() {
            Some(folder) if folder.is_new => None,
            _ => self.look_at(&target, &source)?,
        };
        if let Some(old) = &existing {
            if self.method == Method::HardLink && old.id == source.id {
                return Ok(());
            }
            let clash = Clash { source: &node.path, new: &source, target: &target.shown, old };
            if !self.overwrite.permits(self.context, &clash)? {
                return Ok(());
            }
        }
        if !source.is_folder() {
            return self.copy_entry(node, &source, &target, existing);
        }
        let filling = self.start_folder(node, source, target, existing.is_none())?;
        if self.stays_on_device && node.is_mount_point(caller) {
            return self.finish_folder(Some(filling));
        }
        open.push(filling);
        Ok(())
    }

    /// What is at the destination. A link is followed only if data would be written through it.
    fn look_at(&self, target: &Target, source: &Metadata) -> Result<Option<Metadata>> {
        let follows = self.copies_data(source)
            && self.overwrite.backup.is_none()
            && !self.overwrite.removes_first;
        let caller = &self.context.caller;
        let found = match caller.metadata_of(target.at(), follows) {
            Err(error) if error.errno() == Errno::LOOP && self.overwrite.forces => {
                caller.remove_file(target.at()).map(|()| None)
            }
            found => if_present(found),
        };
        found.about("cannot stat", &target.shown)
    }

    fn copies_data(&self, source: &Metadata) -> bool {
        let is_stream = !self.is_recursive && !source.is_link() && !source.is_folder();
        self.method == Method::Copy && (source.is_file() || is_stream)
    }

    fn start_folder(
        &self,
        node: &Node,
        source: Metadata,
        target: Target,
        is_new: bool,
    ) -> Result<Filling> {
        let caller = &self.context.caller;
        if is_new {
            let mode = self.preserve.creation_mode(&source) | OWNER_ALL;
            caller
                .make_folder(target.at(), mode)
                .about("cannot create directory", &target.shown)?;
            if self.is_verbose && self.overwrite.is_move {
                writeln!(self.context.out, "created directory {}", quote::always(&target.shown))?;
            } else {
                self.announce(node, &target, None)?;
            }
        }
        let opened = caller.open_directory(target.at(), false);
        let opened = opened.and_then(|directory| Ok((directory.metadata()?.id, directory)));
        let (id, directory) = opened.about("cannot access", &target.shown)?;
        Ok(Filling { target, directory, id, source, is_new })
    }

    fn finish_folder(&self, folder: Option<Filling>) -> Result {
        let Some(Filling { target, source, is_new, .. }) = folder else { return Ok(()) };
        let caller = &self.context.caller;
        let lent = OWNER_ALL & !self.preserve.creation_mode(&source);
        if is_new && lent != 0 && !self.preserve.mode {
            let made = caller.metadata(target.at());
            let restored =
                made.and_then(|made| caller.set_mode(target.at(), made.mode & !lent, false));
            restored.about("setting permissions for", &target.shown)?;
        }
        self.preserve.apply(caller, &source, &target)
    }

    fn announce(&self, node: &Node, target: &Target, backup: Option<&[u8]>) -> Result {
        if self.is_verbose {
            let verb = if self.overwrite.is_move { "copied " } else { "" };
            writeln!(self.context.out, "{verb}{}", arrow(&node.path, &target.shown, backup))?;
        }
        Ok(())
    }
}
