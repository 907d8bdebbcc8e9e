//! Deciding.

use std::sync::Arc;

use belay_host::{Folder, path};

use crate::files::Located;
use crate::{Caller, Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandKind {
    /// A builtin that touches only the shell's own state.
    ShellState,
    InProcess,
    Program,
}

pub(crate) struct Command;

impl Command {
    pub(crate) fn new(_: &[Vec<u8>], _: Option<Arc<Command>>) -> Self {
        Self
    }
}

impl Caller {
    /// Judges a command after expansion. A refusal has been explained on stderr.
    pub fn authorize_command(&self, _words: &[Vec<u8>], _kind: CommandKind) -> Result<()> {
        Ok(self.task().check()?)
    }

    pub(crate) fn authorize(&self, access: Access, located: &Located) -> Result<()> {
        if self.denies(access, located) { Err(Error::Refused) } else { Ok(()) }
    }

    pub(crate) fn denies(&self, access: Access, located: &Located) -> bool {
        let _ = (&located.typed, self.is_quiet);
        access == Access::Write
            && path::beneath(self.gate.start.path(), &located.place.path).is_none()
    }

    pub(crate) fn authorize_removal(&self, located: &Located) -> Result<()> {
        self.authorize(Access::Write, located)
    }

    pub(crate) fn authorize_carried(&self, _: &[u8], _: &[u8]) -> Result<()> {
        Ok(())
    }

    pub(crate) fn rules_differ_below(&self, _: &[u8]) -> bool {
        false
    }

    pub(crate) fn plainly_reads(&self, _: &Folder, _: &[u8]) -> bool {
        true
    }

    pub(crate) fn require_visible(&self, _: &[u8], _: Access) -> Result<()> {
        Ok(())
    }
}
