//! What the gate remembers for as long as one command runs.
//!
//! Commands nest, as when `xargs` or `timeout` runs another. An answer that was given for an outer
//! command holds for those within it.

use std::sync::Arc;

use belay_policy::Grant;
use parking_lot::Mutex;

use super::Outcome;
use super::offer::AskedFolders;
use super::setbacks::Setbacks;
use crate::text::abridged;
use crate::{Caller, Lease, Process, command_line};

/// One running command, and the answers that last as long as it does.
pub(crate) struct Command {
    what: Doing,
    outer: Option<Arc<Command>>,
    pub(super) answers: Mutex<Vec<(Grant, Outcome, Lease)>>,
    /// The files that a hook has approved for this tool call to write.
    pub(super) announced: Mutex<Vec<Vec<u8>>>,
    pub(super) asked_folders: AskedFolders,
    pub(super) setbacks: Setbacks,
}

enum Doing {
    Words(Vec<Vec<u8>>),
    /// What an agent does by itself, with the label of the tool call if it is in one.
    ToolCall(Option<Vec<u8>>),
}

impl Command {
    pub(crate) fn new(words: &[Vec<u8>], outer: Option<Arc<Command>>) -> Self {
        Self::doing(Doing::Words(abridged(words)), outer)
    }

    pub(crate) fn tool_call(label: Option<&[u8]>, outer: Option<Arc<Command>>) -> Self {
        Self::doing(Doing::ToolCall(label.map(Vec::from)), outer)
    }

    fn doing(what: Doing, outer: Option<Arc<Command>>) -> Self {
        Self {
            what,
            outer,
            answers: Mutex::default(),
            announced: Mutex::default(),
            asked_folders: AskedFolders::default(),
            setbacks: Setbacks::default(),
        }
    }

    pub(super) fn is_tool_call(&self) -> bool {
        matches!(self.what, Doing::ToolCall(_))
    }

    pub(super) fn is_named_tool_call(&self) -> bool {
        matches!(self.what, Doing::ToolCall(Some(_)))
    }

    /// How an ask names it.
    pub(super) fn describe(&self, process: Option<&dyn Process>) -> Vec<u8> {
        match &self.what {
            Doing::Words(words) => command_line(words),
            Doing::ToolCall(Some(label)) => label.clone(),
            Doing::ToolCall(None) => {
                command_line(&abridged(&process.map(Process::arguments).unwrap_or_default()))
            }
        }
    }
}

impl Caller {
    /// The running command, and those that it runs within.
    pub(super) fn commands(&self) -> impl Iterator<Item = &Command> {
        std::iter::successors(self.command.as_deref(), |inner| inner.outer.as_deref())
    }
}
