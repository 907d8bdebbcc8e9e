//! The kinds of request that the gate judges, with how each is shown and how a yes to it is
//! remembered.

use std::fmt;
use std::net::IpAddr;

use belay_policy::{Access, CommandKind, Grant, Policy};

use crate::command_line;
use crate::text::abridged;

/// The usual limit of Linux on a command's arguments. Nothing longer is put to the user.
const HUGE: usize = 2 << 20;

/// What a refusal or an ask is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Reading a file, or listing or entering a folder.
    Read,
    /// Creating, changing or deleting a file.
    Write,
    /// Removing or renaming a guarded folder, such as the workspace's `.git`.
    Remove,
    /// Changing a file in a way that cannot be undone, because its old state cannot be saved.
    Overwrite,
    /// Running a command.
    Run,
    /// Reaching a host on the network.
    Connect,
    /// Sending a secret to a host, in place of its placeholder.
    Send,
}

impl Action {
    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Remove => "remove",
            Self::Overwrite => "overwrite",
            Self::Run => "run",
            Self::Connect => "connect",
            Self::Send => "send",
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One thing that a script or a program wants to do.
#[derive(Clone, Copy, Debug)]
pub(super) enum Request<'a> {
    Path {
        access: Access,
        real: &'a [u8],
        typed: Option<&'a [u8]>,
        is_folder: bool,
    },
    /// A write that the rules allow, but that a guard objects to. A yes is remembered as `grant`.
    Guarded {
        real: &'a [u8],
        grant: &'a Grant,
        cause: &'a str,
    },
    /// Reading a secret file as it is, because it cannot be masked.
    Unmasked {
        real: &'a [u8],
        cause: &'a str,
    },
    /// Giving scripts the real values of these secrets.
    Reveal(&'a [String]),
    Remove(&'a [u8]),
    /// A change that the journal cannot save. `is_own` says that the cause lies with this file,
    /// such as its size, so that a yes covers it alone.
    Unsaved {
        real: &'a [u8],
        is_own: bool,
        cause: &'a str,
    },
    Run(&'a [Vec<u8>], CommandKind),
    Reach(&'a str, Option<u16>, Way<'a>),
    /// Making a socket of this kind.
    Socket(&'static str),
    /// The name of a secret, and the URL of the host that would get it.
    Send(&'a str, &'a str),
}

/// How a program came to a host, which the explanation of a refusal depends on.
#[derive(Clone, Copy, Debug)]
pub(super) enum Way<'a> {
    Named,
    /// It did not use the proxy.
    Dialled,
    /// The address is what this allowed name resolves to.
    ResolvedFrom(&'a str),
    /// The program gave this address, which the name resolves to.
    At(IpAddr),
    /// It is a key agent, whose socket has this path.
    KeyAgentAt(&'a [u8]),
}

impl Request<'_> {
    pub(super) fn action(self) -> Action {
        match self {
            Self::Path { access: Access::Read, .. } => Action::Read,
            Self::Path { access: Access::Write, .. } | Self::Guarded { .. } => Action::Write,
            Self::Unmasked { .. } | Self::Reveal(_) => Action::Read,
            Self::Remove(_) => Action::Remove,
            Self::Unsaved { .. } => Action::Overwrite,
            Self::Run(..) => Action::Run,
            Self::Reach(..) | Self::Socket(_) => Action::Connect,
            Self::Send(..) => Action::Send,
        }
    }

    /// Whether it is too large to be shown whole, or stored.
    pub(super) fn is_huge(self) -> bool {
        match self {
            Self::Run(words, _) => words.iter().map(|word| word.len() + 1).sum::<usize>() > HUGE,
            Self::Reach(host, ..) => host.len() > HUGE,
            _ => false,
        }
    }

    /// The real path, the command line or the host.
    pub(super) fn subject(self) -> Vec<u8> {
        match self {
            Self::Run(words, _) if self.is_huge() => command_line(&abridged(words)),
            Self::Reach(host, ..) if self.is_huge() => abridged(&[host]).concat(),
            Self::Path { real, .. }
            | Self::Guarded { real, .. }
            | Self::Unmasked { real, .. }
            | Self::Remove(real)
            | Self::Unsaved { real, .. } => real.to_vec(),
            Self::Reveal(names) => format!("the real value of {}", names.join(", ")).into(),
            Self::Run(words, _) => command_line(words),
            Self::Reach(host, None, _) => host.into(),
            Self::Reach(host, Some(port), _) if host.contains(':') => {
                format!("[{host}]:{port}").into()
            }
            Self::Reach(host, Some(port), _) => format!("{host}:{port}").into(),
            Self::Socket(kind) => format!("anything by a {kind} socket").into(),
            Self::Send(name, url) => format!("{name} to {url}").into(),
        }
    }

    /// What a yes would be remembered as.
    pub(super) fn grant(self) -> Grant {
        match self {
            Self::Path { access, real, is_folder, .. } => Grant::path(access, real, is_folder),
            Self::Guarded { grant, .. } => grant.clone(),
            Self::Unmasked { real, .. } => Grant::path(Access::Read, real, false),
            Self::Reveal(names) => Grant::reveal(names),
            Self::Remove(real) => Grant::remove(real),
            Self::Unsaved { real, is_own, .. } => Grant::unsaved(is_own.then_some(real)),
            Self::Run(words, _) => Grant::command(words),
            Self::Reach(host, port, _) => Grant::address(host, port),
            Self::Socket(kind) => Grant::address(kind, None),
            Self::Send(name, url) => Grant::credential(name, url),
        }
    }

    pub(super) fn is_answered_by(self, grant: &Grant, policy: &Policy) -> bool {
        match self {
            Self::Path { access, real, typed, .. } => {
                policy.is_answered_by(grant, access, real, typed)
            }
            // A launcher, such as rustup's `cargo`, starts the real program for the same act.
            Self::Run(words, CommandKind::Descendant) => grant.covers_relaunch(words),
            Self::Unsaved { .. } if *grant == Grant::unsaved(None) => true,
            _ => *grant == self.grant(),
        }
    }
}
