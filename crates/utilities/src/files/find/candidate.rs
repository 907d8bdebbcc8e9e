//! One file that `find` has come to, and the tests on it.

use std::cell::OnceCell;

use belay_gate::{Errno, Error, FileKind, Metadata};

use super::expression::{ModeMatch, Quantity, Settings, Test, nanoseconds};
use crate::files::accounts::Accounts;
use crate::files::names::base_name;
use crate::support::quote;
use crate::support::walk::{Follow, Node};
use crate::{Context, Result};

pub(super) struct Candidate<'a> {
    pub context: &'a Context<'a>,
    pub settings: &'a Settings,
    pub accounts: &'a Accounts,
    pub start: &'a [u8],
    pub node: &'a Node,
    pub metadata: OnceCell<Option<Metadata>>,
}

/// Reports trouble with a file. What the policy refuses below a starting point counts as absent.
pub(super) fn complain(context: &Context, path: &[u8], error: Error, is_start: bool) -> Result {
    match error {
        Error::Refused if !is_start => Ok(()),
        error => context.report(quote::curly(path), error),
    }
}

impl Candidate<'_> {
    /// Looks the first time that it is needed. A failure has been reported.
    pub(super) fn metadata(&self) -> Result<Option<&Metadata>> {
        if self.metadata.get().is_none() {
            let metadata = self.reported(self.node.metadata(&self.context.caller))?;
            self.metadata.get_or_init(|| metadata);
        }
        Ok(self.metadata.get().and_then(Option::as_ref))
    }

    fn reported<T>(&self, outcome: belay_gate::Result<T>) -> Result<Option<T>> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(Error::Os(Errno::NOENT)) if self.settings.ignores_vanished => Ok(None),
            Err(error) => {
                complain(self.context, &self.node.path, error, self.node.depth == 0).map(|()| None)
            }
        }
    }

    pub(super) fn link_text(&self) -> Result<Option<Vec<u8>>> {
        if self.node.kind != FileKind::Link {
            return Ok(None);
        }
        self.reported(self.context.caller.read_link(self.node.at()))
    }

    /// The kind of what it leads to.
    pub(super) fn target_kind(&self) -> belay_gate::Result<FileKind> {
        match self.node.kind {
            FileKind::Link => Ok(self.context.caller.quietly().metadata(self.node.at())?.kind),
            kind => Ok(kind),
        }
    }

    pub(super) fn passes(&self, test: &Test) -> Result<bool> {
        let node = self.node;
        Ok(match test {
            Test::Constant(value) => *value,
            Test::Name(pattern) if node.depth == 0 => pattern.matches(base_name(&node.path)),
            Test::Name(pattern) => pattern.matches(node.name()),
            Test::Path(pattern) => pattern.matches(&node.path),
            Test::Regex(regex) => regex.is_match(&node.path)?,
            Test::LinkText(pattern) => self.link_text()?.is_some_and(|text| pattern.matches(&text)),
            Test::Kind(kinds) => kinds.contains(&node.kind),
            Test::OtherKind(kinds) => self.other_kind()?.is_some_and(|kind| kinds.contains(&kind)),
            Test::Access(permission) => self.context.caller.can(node.at(), *permission),
            Test::Empty if node.is_folder() => {
                let directory = self.context.caller.open_directory(node.at(), node.followed);
                self.reported(directory.and_then(|it| it.entries()))?
                    .is_some_and(|all| all.is_empty())
            }
            test => self.metadata()?.is_some_and(|metadata| self.describes(test, metadata)),
        })
    }

    fn other_kind(&self) -> Result<Option<FileKind>> {
        self.reported(match self.target_kind() {
            _ if self.node.followed || self.settings.follow == Follow::Always => {
                self.context.caller.link_metadata(self.node.at()).map(|metadata| metadata.kind)
            }
            Err(Error::Os(Errno::NOENT | Errno::NOTDIR)) => Ok(FileKind::Link),
            kind => kind,
        })
    }

    fn describes(&self, test: &Test, metadata: &Metadata) -> bool {
        match *test {
            Test::Empty => metadata.is_file() && metadata.size == 0,
            Test::Number(quantity, order, number) => {
                let own = match quantity {
                    Quantity::Size(unit) => metadata.size.div_ceil(unit),
                    Quantity::Links => metadata.links,
                    Quantity::Inode => metadata.id.inode,
                    Quantity::User => metadata.user.into(),
                    Quantity::Group => metadata.group.into(),
                };
                own.cmp(&number) == order
            }
            Test::Time(clock, after, until) => {
                (after + 1..=until).contains(&nanoseconds(clock.of(metadata)))
            }
            Test::Mode(how, bits) => {
                let bits = bits[usize::from(metadata.is_folder())];
                match how {
                    ModeMatch::Exactly => metadata.mode == bits,
                    ModeMatch::All => metadata.mode & bits == bits,
                    ModeMatch::Any => bits == 0 || metadata.mode & bits != 0,
                }
            }
            Test::SameFile(id) => metadata.id == id,
            Test::NoUser => self.accounts.user(metadata.user).is_none(),
            Test::NoGroup => self.accounts.group(metadata.group).is_none(),
            _ => false,
        }
    }
}
