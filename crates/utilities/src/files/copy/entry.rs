//! Copying one thing that is not a folder.

use belay_gate::{Create, Errno, Error, FileKind, Metadata, Open, Stream, Task, Whence, path};

use super::{Copier, Method, Target};
use crate::files::names::folder_name;
use crate::files::outcome::Explain;
use crate::support::quote;
use crate::support::walk::{Follow, Node};
use crate::{Failure, Result};

impl Copier<'_> {
    pub(super) fn copy_entry(
        &mut self,
        node: &Node,
        source: &Metadata,
        target: &Target,
        existing: Option<Metadata>,
    ) -> Result {
        let caller = &self.context.caller;
        let mut backup = None;
        let mut exists = existing.is_some();
        if let Some(old) = existing {
            if let Some(rule) = &self.overwrite.backup {
                backup = Some(rule.make(caller, &target.path)?);
                exists = false;
            } else if self.must_unlink(source, &old) {
                self.unlink(target)?;
                exists = false;
            }
        }
        self.announce(node, target, backup.as_deref())?;
        let created = self.create(node, source, target, exists);
        if let (Err(_), Some(backup)) = (&created, backup) {
            caller.rename(&backup, target.at()).about("cannot un-backup", &target.shown)?;
        }
        created?;
        if self.preserve.links && (source.links > 1 || self.follow != Follow::Never) {
            self.first_copies.entry(source.id).or_insert_with(|| target.path.clone());
        }
        Ok(())
    }

    fn must_unlink(&self, source: &Metadata, old: &Metadata) -> bool {
        match self.method {
            _ if self.overwrite.removes_first => true,
            Method::Copy if self.preserve.links && old.links > 1 => true,
            Method::Copy => !self.copies_data(source) || self.first_copies.contains_key(&source.id),
            Method::HardLink | Method::SymbolicLink => self.overwrite.forces,
        }
    }

    fn unlink(&self, target: &Target) -> Result {
        self.context.caller.remove_file(target.at()).about("cannot remove", &target.shown)?;
        if self.is_verbose {
            writeln!(self.context.out, "removed {}", quote::always(&target.shown))?;
        }
        Ok(())
    }

    fn create(&self, node: &Node, source: &Metadata, target: &Target, exists: bool) -> Result {
        let caller = &self.context.caller;
        let link_to = |kind, other: &[u8]| {
            let (name, other) = (quote::always(&target.shown), quote::always(other));
            format!("cannot create {kind} link {name} to {other}")
        };
        match (self.method, self.first_copies.get(&source.id)) {
            (Method::HardLink, _) => {
                let linked = caller.hard_link(node.at(), target.at(), node.followed);
                return linked.explain(|| link_to("hard", &node.path));
            }
            (Method::SymbolicLink, _) => {
                self.require_reachable(&node.path, target)?;
                let linked = caller.make_link(&node.path, target.at());
                return linked.explain(|| link_to("symbolic", &node.path));
            }
            (Method::Copy, Some(first)) => {
                return caller
                    .hard_link(first, target.at(), false)
                    .explain(|| link_to("hard", first));
            }
            (Method::Copy, None) => {}
        }
        match source.kind {
            _ if self.copies_data(source) => self.copy_data(node, source, target, exists)?,
            FileKind::Link => {
                let text =
                    caller.read_link(node.at()).about("cannot read symbolic link", &node.path)?;
                let linked = caller.make_link(&text, target.at());
                linked.about("cannot create symbolic link", &target.shown)?;
            }
            FileKind::Fifo => {
                let made = caller.make_fifo(target.at(), self.preserve.creation_mode(source));
                made.about("cannot create fifo", &target.shown)?;
            }
            _ => Err(Errno::PERM.into()).about("cannot create special file", &target.shown)?,
        }
        self.preserve.apply(caller, source, target)
    }

    /// A link that holds a relative name as it was typed works only in the working folder.
    fn require_reachable(&self, source: &[u8], target: &Target) -> Result {
        let id = |folder: &[u8]| self.context.caller.metadata(folder).map(|metadata| metadata.id);
        match (id(folder_name(&target.path)), id(b".")) {
            (Ok(there), Ok(here)) if there != here && !path::is_absolute(source) => {
                Err(Failure::fatal(format_args!(
                    "{}: can make relative symbolic links only in current directory",
                    quote::if_needed(&target.shown)
                )))
            }
            _ => Ok(()),
        }
    }

    fn copy_data(&self, node: &Node, source: &Metadata, target: &Target, exists: bool) -> Result {
        let name = || quote::always(&node.path);
        let input = self.context.caller.open_read(node.at());
        let input = input.explain(|| format!("cannot open {} for reading", name()))?;
        if input.metadata_at_open().is_some_and(|opened| opened.id != source.id) {
            let message =
                format!("skipping file {}, as it was replaced while being copied", name());
            return Err(Failure::fatal(message));
        }
        let output = self.open_target(source, target, exists)?;
        let has_holes = source.is_file() && source.blocks < source.size / 512;
        let copied = match has_holes && output.kind() == FileKind::File {
            true => copy_around_holes(&input, &output, self.context.task()),
            false => input.copy_to(&output, self.context.task()),
        };
        copied.explain(|| format!("error copying {} to {}", name(), quote::always(&target.shown)))
    }

    fn open_target(&self, source: &Metadata, target: &Target, exists: bool) -> Result<Stream> {
        let caller = &self.context.caller;
        if exists {
            match caller.open(target.at(), Open { create: Create::Never, ..Open::REPLACE }) {
                Err(Error::Os(_)) if self.overwrite.forces => self.unlink(target)?,
                opened => return opened.about("cannot create regular file", &target.shown),
            }
        }
        let mode = self.preserve.creation_mode(source);
        let opened = match caller.open(target.at(), Open { mode, ..Open::NEW }) {
            Err(Error::Os(Errno::EXIST)) if caller.read_link(target.at()).is_ok() => {
                let name = quote::always(&target.shown);
                return Err(Failure::fatal(format!("not writing through dangling symlink {name}")));
            }
            Err(Error::Os(Errno::ISDIR)) => Err(Errno::NOTDIR.into()),
            opened => opened,
        };
        opened.about("cannot create regular file", &target.shown)
    }
}

/// Keeps a sparse file sparse, where the file system tells where its data is.
fn copy_around_holes(input: &Stream, output: &Stream, task: &Task) -> belay_gate::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    let mut position = 0;
    loop {
        position = match input.seek(Whence::Data(position)) {
            Ok(start) => output.seek(Whence::Start(start))?,
            Err(Error::Os(Errno::NXIO)) => break,
            Err(_) => return input.copy_to(output, task),
        };
        match input.read(&mut buffer, task)? {
            // Files such as those of sysfs are shorter than they say.
            0 => return output.set_length(position),
            count => {
                output.write_all(&buffer[..count], task)?;
                position += count as u64;
            }
        }
    }
    output.set_length(input.metadata()?.size)
}
