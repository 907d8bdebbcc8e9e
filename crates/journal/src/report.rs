//! What the journal tells its users. A path is from the workspace if it lies in it, else absolute.

use std::fmt;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize, Serializer};

use crate::error::{Error, shown};

/// What happened to a file or folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChangeKind {
    /// It was not there before.
    Created,
    /// Its content, mode, owner or time changed.
    Modified,
    /// It is there no longer.
    Deleted,
    /// It moved, and may have been modified too. What is in a folder goes along unlisted.
    Renamed,
}

impl ChangeKind {
    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Modified => "modified",
            Self::Deleted => "deleted",
            Self::Renamed => "renamed",
        }
    }
}

/// How many files and folders changed in each way. It displays as `2 created, 1 deleted`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Changes {
    /// See [`ChangeKind::Created`].
    pub created: u64,
    /// See [`ChangeKind::Modified`].
    pub modified: u64,
    /// See [`ChangeKind::Deleted`].
    pub deleted: u64,
    /// See [`ChangeKind::Renamed`].
    pub renamed: u64,
}

impl Changes {
    /// Whether nothing changed.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.created += other.created;
        self.modified += other.modified;
        self.deleted += other.deleted;
        self.renamed += other.renamed;
    }
}

impl FromIterator<ChangeKind> for Changes {
    fn from_iter<I: IntoIterator<Item = ChangeKind>>(kinds: I) -> Self {
        let mut changes = Self::default();
        for kind in kinds {
            *match kind {
                ChangeKind::Created => &mut changes.created,
                ChangeKind::Modified => &mut changes.modified,
                ChangeKind::Deleted => &mut changes.deleted,
                ChangeKind::Renamed => &mut changes.renamed,
            } += 1;
        }
        changes
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        use ChangeKind::*;
        let counts = [self.created, self.modified, self.deleted, self.renamed];
        let kinds = counts.into_iter().zip([Created, Modified, Deleted, Renamed]);
        let parts = kinds
            .filter(|(count, _)| *count > 0)
            .map(|(count, kind)| format!("{count} {}", kind.name()));
        let text = parts.collect::<Vec<_>>().join(", ");
        f.pad(if text.is_empty() { "no changes" } else { &text })
    }
}

/// One changed file or folder.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileChange {
    /// What happened to it.
    pub kind: ChangeKind,
    /// Where it is, or was if it was deleted: from the workspace if it lies in it, else absolute.
    pub path: PathBuf,
    /// Where it was, if that differs.
    pub from: Option<PathBuf>,
    /// Whether it is a folder.
    pub is_folder: bool,
    /// The `.git`, or the folder of dependencies, build output or caches, that it is or lies in.
    pub group: Option<PathBuf>,
}

/// Whether a step's changes are in force.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StepState {
    /// It has not ended.
    Running,
    /// They are.
    Done,
    /// Some paths have been restored.
    PartlyUndone,
    /// It can be redone.
    Undone,
}

impl StepState {
    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Done => "done",
            Self::PartlyUndone => "partly_undone",
            Self::Undone => "undone",
        }
    }
}

/// One run that changed something.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// Counted from 1 in each workspace.
    pub number: u64,
    /// When it made its first change.
    pub time: SystemTime,
    /// The start of the script. Escape control characters before showing it on a terminal.
    pub command: Vec<u8>,
    /// What it changed.
    pub changes: Changes,
    /// Whether those changes are in force.
    pub state: StepState,
    /// Its process was killed. What it had done by then can be undone.
    pub interrupted: bool,
    /// How many files it changed that could not be saved.
    pub unsaved: u64,
    /// The build output that it replaced or deleted has been dropped, to keep within the budget.
    pub build_output_dropped: bool,
    /// How many of the large files that it saved have been dropped, to keep within the budget.
    pub dropped: u64,
    /// Part of its record is lost, so an undo may miss some of its changes.
    pub damaged: bool,
    /// It changed only caches, so an undo that names no step passes over it.
    pub only_caches: bool,
    /// The steps that one prompt of the user caused share a turn. Otherwise each has its own.
    pub turn: u64,
    /// The start of that prompt. Escape control characters before showing it on a terminal.
    pub prompt: Option<String>,
    /// The session that made it.
    pub session: Option<String>,
    /// The first few paths that it changed. A folder ends in `/`, and stands for what is in it.
    pub files: Vec<PathBuf>,
}

/// A workspace's history.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Log {
    /// Newest first.
    pub steps: Vec<Step>,
    /// The latest step that was dropped for its age or for room.
    pub dropped_through: Option<u64>,
    /// The bytes of the budget that are in use.
    pub size: u64,
}

/// What an undo or a redo did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Restored {
    /// The steps, in the order in which they were undone or redone.
    pub steps: Vec<u64>,
    /// What it changed to do so.
    pub files: Vec<FileChange>,
    /// The conflicts that it was forced through. The opposite command brings those versions back.
    pub forced: Vec<Conflict>,
    /// What it had to leave as it is.
    pub skipped: Vec<Skipped>,
    /// The files in which it kept later edits.
    #[serde(serialize_with = "lossy_paths")]
    pub merged: Vec<PathBuf>,
    /// What else the user should hear.
    pub notes: Vec<String>,
    /// Nothing was changed: this is what would happen.
    pub dry_run: bool,
}

/// A process that has a file open for writing. It displays as a line for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Holder {
    /// From the workspace if it lies in it, else absolute.
    pub path: PathBuf,
    /// Its id, if it could be found.
    pub process: Option<u32>,
    /// The job or program, in words that may change.
    pub who: String,
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{}: open for writing in {}",
            shown(self.path.as_os_str().as_encoded_bytes()),
            self.who
        )
    }
}

/// A path that is no longer as the step left it. It displays as a line for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Conflict {
    /// From the workspace if it lies in it, else absolute.
    pub path: PathBuf,
    /// What has happened to it, in words that may change.
    pub reason: &'static str,
}

/// A path that could not be restored. It displays as a line for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skipped {
    /// From the workspace if it lies in it, else absolute.
    pub path: PathBuf,
    /// Why, in words that may change.
    pub reason: &'static str,
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", shown(self.path.as_os_str().as_encoded_bytes()), self.reason)
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", shown(self.path.as_os_str().as_encoded_bytes()), self.reason)
    }
}

/// Why the history could not be read, or an undo or a redo was not made.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum UndoError {
    /// Files have changed since the step. Nothing was changed.
    Conflicts(Vec<Conflict>),
    /// Files of this step are open for writing in another process. Nothing was changed.
    InUse(u64, Vec<Holder>),
    /// There is no such step, or nothing to undo or redo in it.
    NotFound(String),
    /// A file or the store could not be read or written. What had been done is taken back.
    Failed(String),
}

impl fmt::Display for UndoError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NotFound(message) | Self::Failed(message) => f.write_str(message),
            Self::Conflicts(conflicts) => {
                f.write_str("nothing was changed, because of later changes:")?;
                write_lines(f, conflicts)
            }
            Self::InUse(step, holders) => {
                write!(f, "nothing was changed, because files of step {step} are in use:")?;
                write_lines(f, holders)?;
                f.write_str("\nEnd that first, or leave these files out with --path.")
            }
        }
    }
}

fn write_lines(f: &mut fmt::Formatter, items: &[impl fmt::Display]) -> fmt::Result {
    const LISTED: usize = 20;
    items.iter().take(LISTED).try_for_each(|item| write!(f, "\n  {item}"))?;
    match items.len().saturating_sub(LISTED) {
        0 => Ok(()),
        more => write!(f, "\n  and {more} more"),
    }
}

impl std::error::Error for UndoError {}

impl From<Error> for UndoError {
    fn from(error: Error) -> Self {
        Self::Failed(error.to_string())
    }
}

fn lossy_paths<S: Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(paths.iter().map(|path| path.to_string_lossy()))
}
