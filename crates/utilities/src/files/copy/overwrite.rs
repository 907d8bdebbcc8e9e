//! Whether `cp` or `mv` may replace what is at the destination.

use std::collections::HashSet;

use belay_gate::{Caller, FileId, Metadata, Permission};

use crate::files::backup::Backup;
use crate::files::destination::{is_same_entry, same_file};
use crate::files::mode::permission_letters;
use crate::files::outcome::confirm;
use crate::support::quote;
use crate::{Context, Failure, Result};

#[derive(Clone, Copy, Default, PartialEq)]
pub(in crate::files) enum Clobber {
    #[default]
    Always,
    Never,
    Ask,
    AskIfProtected,
}

#[derive(Default)]
pub(in crate::files) struct Overwrite {
    pub clobber: Clobber,
    pub only_if_newer: bool,
    pub backup: Option<Backup>,
    pub is_move: bool,
    /// A destination that cannot be opened is removed.
    pub forces: bool,
    /// Every destination is removed rather than written through.
    pub removes_first: bool,
    /// What earlier operands became, which a later one must not replace.
    pub made: HashSet<Vec<u8>>,
}

/// A source and the existing file that it would replace.
pub(in crate::files) struct Clash<'a> {
    pub source: &'a [u8],
    pub new: &'a Metadata,
    pub target: &'a [u8],
    pub old: &'a Metadata,
}

impl Overwrite {
    pub fn require_consistent(&self) -> Result {
        if self.backup.is_some() && self.clobber == Clobber::Never {
            return Err(Failure::usage("options --backup and --no-clobber are mutually exclusive"));
        }
        Ok(())
    }

    /// False means to leave it as it is, which is no failure.
    pub fn permits(&self, context: &Context, clash: &Clash) -> Result<bool> {
        let Clash { source, new, target, old } = *clash;
        if self.clobber != Clobber::Never && self.would_destroy_source(&context.caller, clash) {
            return Err(same_file(source, target));
        }
        if self.only_if_newer && !new.is_folder() && old.modified >= new.modified {
            return Ok(false);
        }
        if (self.is_move || !new.is_folder()) && !self.is_wanted(context, clash)? {
            return Ok(false);
        }
        let (from, to) = (|| quote::always(source), || quote::always(target));
        let is_moved_aside = self.is_move && self.backup.is_some();
        let objection = match (new.is_folder(), old.is_folder()) {
            (true, false) if !is_moved_aside => {
                format!("cannot overwrite non-directory {} with directory {}", to(), from())
            }
            (false, true) if !is_moved_aside => {
                format!("cannot overwrite directory {} with non-directory", to())
            }
            (_, false)
                if self.made.contains(target)
                    && !self.backup.as_ref().is_some_and(Backup::is_numbered) =>
            {
                format!("will not overwrite just-created {} with {}", to(), from())
            }
            _ if self.backup_is_source(&context.caller, clash) => {
                let verb = if self.is_move { "moved" } else { "copied" };
                format!("backing up {} might destroy source;  {} not {verb}", to(), from())
            }
            _ => return Ok(true),
        };
        Err(Failure::fatal(objection))
    }

    fn would_destroy_source(&self, caller: &Caller, clash: &Clash) -> bool {
        let Clash { source, new, target, old } = *clash;
        // Pipes in memory have no identity.
        if old.id == FileId::default() {
            return false;
        }
        if new.id != old.id {
            let leads_to_target =
                || caller.quietly().metadata(source).is_ok_and(|it| it.id == old.id);
            return new.is_link() && self.backup.is_none() && leads_to_target();
        }
        let is_unlinked_first =
            self.backup.is_some() || (!self.is_move && (self.removes_first || new.is_link()));
        let is_direct = caller.link_metadata(source).is_ok_and(|it| it.id == old.id);
        !is_unlinked_first || !is_direct || new.is_folder() || is_same_entry(caller, source, target)
    }

    fn backup_is_source(&self, caller: &Caller, clash: &Clash) -> bool {
        self.backup.as_ref().is_some_and(|backup| {
            is_same_entry(caller, &backup.name_for(caller, clash.target), clash.source)
        })
    }

    fn is_wanted(&self, context: &Context, &Clash { target, old, .. }: &Clash) -> Result<bool> {
        if matches!(self.clobber, Clobber::Always | Clobber::Never) {
            return Ok(self.clobber == Clobber::Always);
        }
        let name = quote::always(target);
        let (mode, letters) = (old.mode, permission_letters(old.mode));
        let question = if old.is_link() || context.caller.can(target, Permission::WRITE_OK) {
            if self.clobber == Clobber::AskIfProtected {
                return Ok(true);
            }
            format!("overwrite {name}")
        } else if self.is_move || self.forces || self.removes_first {
            format!("replace {name}, overriding mode {mode:04o} ({letters})")
        } else {
            format!("unwritable {name} (mode {mode:04o}, {letters}); try anyway")
        };
        confirm(context, question)
    }
}

/// `'source' -> 'target'`, as `-v` shows it.
pub(in crate::files) fn arrow(source: &[u8], target: &[u8], backup: Option<&[u8]>) -> String {
    let backup = backup.map(|name| format!(" (backup: {})", quote::always(name)));
    format!("{} -> {}{}", quote::always(source), quote::always(target), backup.unwrap_or_default())
}
