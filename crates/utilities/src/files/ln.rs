//! `ln`

use std::collections::HashSet;

use belay_gate::{Errno, Error, Metadata};

use super::backup::Backup;
use super::canonical::{MustExist, canonical};
use super::destination::{Destination, is_same_entry, same_file};
use super::names::{folder_name, relative, temporary_beside};
use super::outcome::{Explain, confirm, each_operand};
use crate::support::quote;
use crate::{Context, Failure, Result, Utility, options};

pub(super) const LN: Utility = Utility {
    name: "ln",
    summary: "make links to files",
    usage: "[OPTION]... TARGET... [NAME | FOLDER]",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Symbolic = "-s --symbolic", "make symbolic links, not hard ones";
    Force = "-f --force", "replace what is there";
    Interactive = "-i --interactive", "prompt before replacing";
    NoDereference = "-n --no-dereference", "treat a link to a folder as a NAME";
    Relative = "-r --relative", "write the target as a way from the link's folder";
    Logical = "-L --logical", "link to what a symbolic TARGET leads to";
    Physical = "-P --physical", "link to a symbolic TARGET itself";
    Into = "-t --target-directory=FOLDER", "make the links in FOLDER";
    AsName = "-T --no-target-directory", "treat the last operand as a NAME";
    Verbose = "-v --verbose", "report each link";
    Backup = "-b", "keep what is replaced";
    BackupAs = "--backup[=CONTROL]", "keep it, named as none, simple, existing or numbered";
    Suffix = "-S --suffix=SUFFIX", "end the name of a simple backup with SUFFIX";
}}

struct Linker<'a> {
    context: &'a Context<'a>,
    is_symbolic: bool,
    is_relative: bool,
    follows: bool,
    is_verbose: bool,
    replaces: Option<Flag>,
    backup: Option<Backup>,
    /// The hard links made so far, which may be a file's last name.
    made: HashSet<Vec<u8>>,
}

fn main(context: &Context) -> Result {
    use Flag::*;
    let parsed = context.parse::<Flag>()?;
    let (sources, destination) = match &parsed.operands[..] {
        only @ [_] if !parsed.has(Into) && !parsed.has(AsName) => (only, Destination::Folder(b".")),
        _ => Destination::of(&context.caller, &parsed, [Into, AsName], !parsed.has(NoDereference))?,
    };
    if parsed.has(Relative) && !parsed.has(Symbolic) {
        return Err(Failure::fatal("cannot do --relative without --symbolic"));
    }
    let mut linker = Linker {
        context,
        is_symbolic: parsed.has(Symbolic),
        is_relative: parsed.has(Relative),
        follows: parsed.last_of(&[Logical, Physical]) == Some(Logical),
        is_verbose: parsed.has(Verbose),
        replaces: parsed.last_of(&[Force, Interactive]),
        backup: super::backup::Backup::from_options(context, &parsed, [Backup, BackupAs, Suffix])?,
        made: HashSet::new(),
    };
    each_operand(context, sources, |source| linker.link(source, &destination.name_for(source)))
}

impl Linker<'_> {
    fn link(&mut self, source: &[u8], name: &[u8]) -> Result {
        let caller = &self.context.caller;
        if !self.is_symbolic
            && caller
                .metadata_of(source, self.follows)
                .about("failed to access", source)?
                .is_folder()
        {
            let source = quote::if_needed(source);
            return Err(Failure::fatal(format!("{source}: hard link not allowed for directory")));
        }
        let target = if self.is_relative { self.way_to(source, name)? } else { source.to_vec() };
        let may_replace = self.replaces.is_some() || self.backup.is_some();
        let mut kept = None;
        let created = match self.create(&target, name) {
            Err(Error::Os(Errno::EXIST)) if may_replace => {
                let existing = caller.link_metadata(name).about("failed to access", name)?;
                if !self.may_replace(source, name, &existing)? {
                    return Ok(());
                }
                self.replace(&target, name, &mut kept)?
            }
            created => created,
        };
        created.map_err(|error| self.failure(&target, name, error))?;
        if !self.is_symbolic {
            self.made.insert(name.to_vec());
        }
        if self.is_verbose {
            let kept = kept.map(|kept| quote::always(&kept) + " ~ ").unwrap_or_default();
            writeln!(self.context.out, "{kept}{}", self.arrow(name, &target))?;
        }
        Ok(())
    }

    fn way_to(&self, source: &[u8], name: &[u8]) -> Result<Vec<u8>> {
        let resolve = |path| {
            canonical(&self.context.caller, path, MustExist::None).about("failed to access", path)
        };
        Ok(relative(&resolve(folder_name(name))?, &resolve(source)?))
    }

    fn create(&self, target: &[u8], name: &[u8]) -> belay_gate::Result<()> {
        match self.is_symbolic {
            true => self.context.caller.make_link(target, name),
            false => self.context.caller.hard_link(target, name, self.follows),
        }
    }

    fn may_replace(&self, source: &[u8], name: &[u8], existing: &Metadata) -> Result<bool> {
        let caller = &self.context.caller;
        if existing.is_folder() {
            let name = quote::if_needed(name);
            return Err(Failure::fatal(format_args!("{name}: cannot overwrite directory")));
        }
        if self.made.contains(name) && !self.backup.as_ref().is_some_and(Backup::is_numbered) {
            let (name, source) = (quote::always(name), quote::always(source));
            return Err(Failure::fatal(format!(
                "will not overwrite just-created {name} with {source}"
            )));
        }
        let would_lose_it = match self.backup {
            Some(_) => !self.is_symbolic,
            None => self.replaces == Some(Flag::Force),
        };
        let original = caller.quietly().metadata_of(source, self.is_symbolic || self.follows);
        if would_lose_it
            && original.is_ok_and(|original| original.id == existing.id)
            && (existing.links == 1 || is_same_entry(caller, source, name))
        {
            return Err(same_file(source, name));
        }
        Ok(self.replaces != Some(Flag::Interactive)
            || confirm(self.context, format_args!("replace {}", quote::always(name)))?)
    }

    /// The link is made under another name first, so that `name` survives a failure.
    fn replace(
        &self,
        target: &[u8],
        name: &[u8],
        kept: &mut Option<Vec<u8>>,
    ) -> Result<belay_gate::Result<()>> {
        let caller = &self.context.caller;
        let temporary = temporary_beside(name);
        if let Err(error) = self.create(target, &temporary) {
            return Ok(Err(error));
        }
        let backup = self.backup.as_ref().map(|backup| backup.make(caller, name)).transpose();
        let renamed = backup.map(|backup| {
            *kept = backup;
            caller.rename(&temporary, name)
        });
        // It is still there after a failure, and when both names were already one file.
        let _ = caller.remove_file(&temporary);
        renamed
    }

    fn arrow(&self, name: &[u8], target: &[u8]) -> String {
        let arrow = if self.is_symbolic { "->" } else { "=>" };
        format!("{} {arrow} {}", quote::always(name), quote::always(target))
    }

    fn failure(&self, target: &[u8], name: &[u8], error: Error) -> Failure {
        let (kind, names_both) = match (self.is_symbolic, error.errno()) {
            (true, errno) => ("symbolic", errno == Errno::NAMETOOLONG || target.is_empty()),
            (false, Errno::EXIST | Errno::NOSPC | Errno::DQUOT | Errno::ROFS) => ("hard", false),
            (false, _) => ("hard", true),
        };
        let names = if names_both { self.arrow(name, target) } else { quote::always(name) };
        Failure::because(format_args!("failed to create {kind} link {names}"), error)
    }
}
