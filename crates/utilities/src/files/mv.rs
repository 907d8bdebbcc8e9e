//! `mv`

use belay_gate::{Errno, Error};

use super::backup::Backup;
use super::copy::overwrite::{Clash, Clobber, Overwrite, arrow};
use super::copy::{Copier, Preserve, Target};
use super::destination::Destination;
use super::names::{temporary_beside, trim_slashes};
use super::outcome::{Explain, each_operand, if_present, stdin_is_terminal};
use super::remove::Remover;
use crate::support::quote;
use crate::{Context, Failure, Result, Utility, options};

pub(super) const MV: Utility = Utility {
    name: "mv",
    summary: "move or rename files and folders",
    usage: "[OPTION]... SOURCE... NAME | FOLDER",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Force = "-f --force", "never prompt";
    Interactive = "-i --interactive", "prompt before replacing";
    NoClobber = "-n --no-clobber", "replace nothing";
    Update = "-u --update", "replace only what is older";
    Into = "-t --target-directory=FOLDER", "move into FOLDER";
    AsName = "-T --no-target-directory", "treat the last operand as a NAME";
    StripSlashes = "--strip-trailing-slashes", "drop slashes from the end of each source";
    Verbose = "-v --verbose", "report each move";
    Backup = "-b", "keep what is replaced";
    BackupAs = "--backup[=CONTROL]", "keep it, named as none, simple, existing or numbered";
    Suffix = "-S --suffix=SUFFIX", "end the name of a simple backup with SUFFIX";
}}

struct Mover<'a> {
    context: &'a Context<'a>,
    overwrite: Overwrite,
    is_verbose: bool,
    /// For moves to another file system.
    copier: Copier<'a>,
}

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    let (sources, destination) =
        Destination::of(&context.caller, &parsed, [Flag::Into, Flag::AsName], true)?;
    let overwrite = Overwrite {
        clobber: match parsed.last_of(&[Flag::Force, Flag::Interactive, Flag::NoClobber]) {
            Some(Flag::Interactive) => Clobber::Ask,
            Some(Flag::NoClobber) => Clobber::Never,
            None if stdin_is_terminal(context) => Clobber::AskIfProtected,
            _ => Clobber::Always,
        },
        only_if_newer: parsed.has(Flag::Update),
        backup: Backup::from_options(
            context,
            &parsed,
            [Flag::Backup, Flag::BackupAs, Flag::Suffix],
        )?,
        is_move: true,
        ..Overwrite::default()
    };
    overwrite.require_consistent()?;
    let is_verbose = parsed.has(Flag::Verbose);
    let mut copier = Copier::new(context);
    (copier.preserve, copier.is_verbose, copier.overwrite.is_move) =
        (Preserve::ALL, is_verbose, true);
    let mut mover = Mover { context, overwrite, is_verbose, copier };
    each_operand(context, sources, |source| {
        let source = if parsed.has(Flag::StripSlashes) { trim_slashes(source) } else { source };
        mover.move_one(source, &destination.name_for(source))
    })
}

impl Mover<'_> {
    fn move_one(&mut self, source: &[u8], target: &[u8]) -> Result {
        let caller = &self.context.caller;
        let new = caller.link_metadata(source).about("cannot stat", source)?;
        let old = if_present(caller.link_metadata(target)).about("cannot stat", target)?;
        let mut backup = None;
        if let Some(old) = &old {
            if !self.overwrite.permits(self.context, &Clash { source, new: &new, target, old })? {
                return Ok(());
            }
            backup =
                self.overwrite.backup.as_ref().map(|rule| rule.make(caller, target)).transpose()?;
        }
        let moved = self.transfer(source, target, old.is_some(), backup.as_deref());
        match (&moved, backup) {
            (Ok(true), _) => drop(self.overwrite.made.insert(target.to_vec())),
            (_, Some(backup)) => {
                caller.rename_new(&backup, target).about("cannot un-backup", target)?
            }
            (_, None) => {}
        }
        moved.map(drop)
    }

    /// False means that it failed, and that this has been reported.
    fn transfer(
        &mut self,
        source: &[u8],
        target: &[u8],
        replaces: bool,
        backup: Option<&[u8]>,
    ) -> Result<bool> {
        let caller = &self.context.caller;
        let renamed = match self.overwrite.clobber {
            Clobber::Never => caller.rename_new(source, target),
            _ => caller.rename(source, target),
        };
        match renamed {
            Err(Error::Os(Errno::XDEV)) => return self.copy_across(source, target, replaces),
            Err(Error::Os(Errno::INVAL)) => {
                let (from, to) = (quote::always(source), quote::always(target));
                let message = format!("cannot move {from} to a subdirectory of itself, {to}");
                return Err(Failure::fatal(message));
            }
            renamed => renamed.explain(|| cannot_move(source, target))?,
        }
        if self.is_verbose {
            writeln!(self.context.out, "renamed {}", arrow(source, target, backup))?;
        }
        Ok(true)
    }

    /// Neither the source nor what it replaces is touched until the copy is whole.
    fn copy_across(&mut self, source: &[u8], target: &[u8], replaces: bool) -> Result<bool> {
        let mut remover = Remover::new(self.context);
        (remover.is_recursive, remover.ignores_missing) = (true, true);
        let staging = if replaces { temporary_beside(target) } else { target.to_vec() };
        let is_whole = self.copier.copy(source, &Target::new(target, &staging))?;
        if replaces {
            self.copier.forget_copies();
            let placed =
                if is_whole { self.context.caller.rename(&staging, target) } else { Ok(()) };
            remover.remove(&staging)?;
            placed.explain(|| cannot_move(source, target))?;
        }
        if is_whole {
            remover.is_verbose = self.is_verbose;
            remover.remove(source)?;
        }
        Ok(is_whole)
    }
}

fn cannot_move(source: &[u8], target: &[u8]) -> String {
    format!("cannot move {} to {}", quote::always(source), quote::always(target))
}
