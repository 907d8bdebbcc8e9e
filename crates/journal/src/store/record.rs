//! The records of an entry, as they are stored: one JSON value to a line.

use belay_host::{FileKind, Metadata, TimeChange, Timestamp};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Changes;
use crate::error::{At, Result};
use crate::reach::{Present, insist};

/// Paths are real, and as they were when the record was written. An `original` counts the `Found`
/// records that have no `same_as`, from zero, and is also the name of the saved content.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Record {
    Begin(Header),
    /// What was at a name before the entry first touched it.
    Found {
        path: Text,
        state: State,
        zone: Zone,
        same_as: Option<usize>,
    },
    /// The mode, owner or times are about to be set.
    Touched {
        original: usize,
    },
    Saved {
        original: usize,
        content: Content,
    },
    /// Stands or falls with the change: it is taken back if that fails.
    Edit(Edit),
    /// Any record after an `Edit` shows that the change was made.
    Done,
    /// An undo has made a file anew, in the place of the one with inode `was`.
    Remade {
        was: u64,
        is: u64,
    },
    /// What was at a name in the end.
    After {
        path: Text,
        state: Option<State>,
        is_rewritten: bool,
    },
    End(Summary),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    /// The number of the step that this is, or that it concerns.
    pub step: u64,
    /// In seconds since 1970.
    pub time: i64,
    pub command: Text,
    pub purpose: Purpose,
}

/// `batch` is the first entry that the same command made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Purpose {
    Run,
    /// `only` lists the nodes that were restored, if some of the step is left.
    Undo {
        batch: u64,
        only: Option<Vec<usize>>,
    },
    Redo {
        undo: u64,
        is_forced: bool,
    },
    /// Takes back an entry of an undo or a redo that did not finish.
    Rollback {
        entry: u64,
    },
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub changes: Changes,
    /// Files whose content was given up with the user's leave.
    pub unsaved: u64,
    /// What it counts for in the budget, and how much of that is build output.
    pub size: u64,
    pub build_size: u64,
    pub has_build_output: bool,
    /// It was sealed by a later process.
    pub was_interrupted: bool,
}

/// A change to the names in a folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Edit {
    pub action: Action,
    /// The original that the change removes, if a hard link in the store is what saves it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub linked: Option<usize>,
    /// The file that the change removes, if it lives on under another name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remains: Option<State>,
}

/// The inodes tell a later process whether the change was made.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    Create {
        path: Text,
        is_folder: bool,
    },
    /// A new name for an original.
    Link {
        path: Text,
        original: usize,
    },
    /// Something arrives from scratch, with all that is in it.
    Import {
        path: Text,
        inode: u64,
    },
    Move {
        from: Text,
        to: Text,
        inode: u64,
    },
    Remove {
        path: Text,
        inode: u64,
    },
}

/// Where the old content of a regular file is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Content {
    /// In the file, which has not been opened for writing.
    Untouched,
    /// At the start of the file, which has only been appended to.
    Prefix {
        digest: Option<u64>,
    },
    Stored,
    Lost,
}

/// Whether a file is build output, which the budget gives up first.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Zone {
    Plain,
    Build,
    /// It lies among build output, but was moved there.
    MovedIn,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    File,
    Folder,
    Link(Text),
    Fifo,
    /// A device or a socket, which is never restored.
    Other,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct State {
    pub kind: Kind,
    pub mode: u32,
    pub owner: (u32, u32),
    pub size: u64,
    pub inode: u64,
    pub links: u64,
    pub accessed: Time,
    pub modified: Time,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<u64>,
    /// Someone else changed it between a kill and the recovery.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_foreign: bool,
}

impl State {
    pub(crate) fn of(present: &Present) -> Result<Self> {
        let Present { folder, name, metadata } = present;
        let Metadata { mode, size, links, user, group, .. } = *metadata;
        let kind = match metadata.kind {
            FileKind::File => Kind::File,
            FileKind::Folder => Kind::Folder,
            FileKind::Fifo => Kind::Fifo,
            FileKind::Link => {
                Kind::Link(Text(insist(folder, || folder.read_link(name)).at(&present.path())?))
            }
            _ => Kind::Other,
        };
        Ok(Self {
            kind,
            mode,
            owner: (user, group),
            size,
            inode: metadata.id.inode,
            links,
            accessed: metadata.accessed.into(),
            modified: metadata.modified.into(),
            digest: None,
            is_foreign: false,
        })
    }

    pub(crate) fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }

    pub(crate) fn has_access_of(&self, other: &Self) -> bool {
        (self.mode, self.owner) == (other.mode, other.owner)
    }
}

/// Seconds since 1970, and nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Time(i64, u32);

impl From<Timestamp> for Time {
    fn from(time: Timestamp) -> Self {
        Self(time.seconds, time.nanoseconds)
    }
}

impl From<Time> for TimeChange {
    fn from(Time(seconds, nanoseconds): Time) -> Self {
        Self::To(Timestamp { seconds, nanoseconds })
    }
}

/// Bytes: a string where they are UTF-8, else an array of numbers.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Text(pub Vec<u8>);

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        match str::from_utf8(&self.0) {
            Ok(text) => text.serialize(serializer),
            Err(_) => self.0.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        // serde_json reads either form as a C string, and neither a path nor a script has a NUL.
        Ok(Self(std::ffi::CString::deserialize(deserializer)?.into_bytes()))
    }
}
