//! What a `find` command line asks for.

use std::cmp::Ordering;

use belay_gate::{FileId, FileKind, Permission, Timestamp};

use super::exec::Command;
use super::template::Template;
use crate::matching::{Regex, Wildcard};
use crate::support::walk::Follow;

pub(super) struct Search<'a> {
    pub starts: Vec<&'a [u8]>,
    pub expression: Expression,
    pub settings: Settings,
    pub commands: Vec<Command<'a>>,
    /// The files that actions write to.
    pub outputs: Vec<&'a [u8]>,
    pub warnings: Vec<String>,
}

pub(super) struct Settings {
    pub follow: Follow,
    pub min_depth: usize,
    pub max_depth: usize,
    pub contents_first: bool,
    pub stays_on_device: bool,
    pub ignores_vanished: bool,
}

pub(super) enum Expression {
    All(Vec<Expression>),
    Any(Vec<Expression>),
    /// Each in turn, with the value of the last.
    List(Vec<Expression>),
    Not(Box<Expression>),
    Test(Test),
    Action(Action),
}

pub(super) enum Test {
    Constant(bool),
    Name(Wildcard),
    Path(Wildcard),
    LinkText(Wildcard),
    Regex(Regex),
    Kind(Vec<FileKind>),
    /// The kind on the other side of a link from the one that the walk sees.
    OtherKind(Vec<FileKind>),
    Empty,
    Access(Permission),
    Number(Quantity, Ordering, u64),
    /// A time after the first bound and no later than the second, in nanoseconds.
    Time(Clock, i128, i128),
    /// The bits for other files and for folders.
    Mode(ModeMatch, [u32; 2]),
    SameFile(FileId),
    NoUser,
    NoGroup,
}

#[derive(Clone, Copy)]
pub(super) enum Quantity {
    /// In units of this many bytes, rounded up.
    Size(u64),
    Links,
    Inode,
    User,
    Group,
}

#[derive(Clone, Copy)]
pub(super) enum ModeMatch {
    Exactly,
    All,
    Any,
}

#[derive(Clone, Copy)]
pub(super) enum Clock {
    Accessed,
    Changed,
    Modified,
}

pub(super) enum Action {
    /// To stdout, or to one of [`Search::outputs`].
    Print(Option<usize>, Printed),
    /// One of [`Search::commands`].
    Run(usize),
    Delete,
    Prune,
    Quit,
}

pub(super) enum Printed {
    Path { terminator: u8 },
    Template(Template),
    Listing,
}

impl Clock {
    pub(super) fn named(letter: u8) -> Option<Self> {
        match letter {
            b'a' => Some(Self::Accessed),
            b'c' => Some(Self::Changed),
            b'm' | b't' => Some(Self::Modified),
            _ => None,
        }
    }

    pub(super) fn of(self, metadata: &belay_gate::Metadata) -> Timestamp {
        match self {
            Self::Accessed => metadata.accessed,
            Self::Changed => metadata.changed,
            Self::Modified => metadata.modified,
        }
    }
}

pub(super) const SECOND: i128 = 1_000_000_000;

pub(super) fn nanoseconds(time: Timestamp) -> i128 {
    i128::from(time.seconds) * SECOND + i128::from(time.nanoseconds)
}

impl Expression {
    /// Whether it deletes whatever it is given, as `rm -r` would.
    pub(super) fn deletes_everything(&self) -> bool {
        let Self::All(steps) = self else { return matches!(self, Self::Action(Action::Delete)) };
        let passes = |step: &&Self| {
            matches!(step, Self::Test(Test::Constant(true)) | Self::Action(Action::Print(..)))
        };
        steps.iter().find(|step| !passes(step)).is_some_and(Self::deletes_everything)
    }
}
