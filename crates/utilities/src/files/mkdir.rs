//! `mkdir`

use belay_gate::{Errno, Error};

use super::mode::{ModeChange, SET_ID};
use super::names::leading_folders;
use super::outcome::{Explain, each_operand};
use crate::support::quote;
use crate::{Context, Failure, Result, Utility, options};

pub(super) const MKDIR: Utility = Utility {
    name: "mkdir",
    summary: "make folders",
    usage: "[OPTION]... FOLDER...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Mode = "-m --mode=MODE", "give the folder this mode, written as for chmod";
    Parents = "-p --parents", "make missing folders above it, and accept one that exists";
    Verbose = "-v --verbose", "report each folder that is made";
}}

struct Mkdir<'a> {
    context: &'a Context<'a>,
    mode: Option<ModeChange>,
    makes_parents: bool,
    is_verbose: bool,
}

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    let mode = parsed.value(Flag::Mode).map(|text| {
        ModeChange::read(context, text)?
            .ok_or_else(|| Failure::fatal(format_args!("invalid mode {}", quote::curly(text))))
    });
    let mkdir = Mkdir {
        context,
        mode: mode.transpose()?,
        makes_parents: parsed.has(Flag::Parents),
        is_verbose: parsed.has(Flag::Verbose),
    };
    each_operand(context, &parsed.operands, |name| mkdir.make(name))
}

fn cannot_create(name: &[u8], error: Error) -> Failure {
    Failure::because(format_args!("cannot create directory {}", quote::curly(name)), error)
}

impl Mkdir<'_> {
    fn make(&self, name: &[u8]) -> Result {
        let caller = &self.context.caller;
        let wanted =
            self.mode.as_ref().map(|change| match change.apply(0o777, true, caller.umask()) {
                // As in GNU, `+t` alone does not open a folder to everyone.
                0o1777 => change.apply(0o755, true, caller.umask()),
                mode => mode,
            });
        let create = || caller.make_folder(name, wanted.unwrap_or(0o777));
        let mut created = create();
        if self.makes_parents && matches!(created, Err(Error::Os(errno)) if errno != Errno::EXIST) {
            leading_folders(name).try_for_each(|parent| self.make_parent(parent))?;
            created = create();
        }
        match created {
            Err(Error::Os(Errno::EXIST))
                if self.makes_parents && caller.metadata(name).is_ok_and(|it| it.is_folder()) =>
            {
                return Ok(());
            }
            created => created.map_err(|error| cannot_create(name, error))?,
        }
        self.announce(name)?;
        wanted.map_or(Ok(()), |wanted| self.adjust(name, |mode| mode & SET_ID | wanted))
    }

    fn make_parent(&self, name: &[u8]) -> Result {
        const OWNER_CAN_FILL: u32 = 0o300;
        let caller = &self.context.caller;
        match caller.make_folder(name, 0o777) {
            Ok(()) if caller.umask() & OWNER_CAN_FILL == 0 => self.announce(name),
            Ok(()) => self.announce(name).and(self.adjust(name, |mode| mode | OWNER_CAN_FILL)),
            Err(Error::Os(Errno::EXIST)) => match caller.metadata(&[name, b"/."].concat()) {
                Ok(_) => Ok(()),
                Err(Error::Os(Errno::NOENT)) => Err(cannot_create(name, Errno::EXIST.into())),
                Err(error) => Err(cannot_create(name, error)),
            },
            Err(error) => Err(cannot_create(name, error)),
        }
    }

    /// Gives a new folder the bits that the umask or the kernel held back.
    fn adjust(&self, name: &[u8], change: impl Fn(u32) -> u32) -> Result {
        let caller = &self.context.caller;
        let adjusted = caller.metadata(name).and_then(|metadata| match change(metadata.mode) {
            mode if mode == metadata.mode => Ok(()),
            mode => caller.set_mode(name, mode, true),
        });
        adjusted.explain(|| format!("cannot change permissions of {}", quote::curly(name)))
    }

    fn announce(&self, name: &[u8]) -> Result {
        if self.is_verbose {
            writeln!(self.context.out, "mkdir: created directory {}", quote::always(name))?;
        }
        Ok(())
    }
}
