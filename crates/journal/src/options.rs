//! What a caller can ask of `log`, `diff`, `undo` and `redo`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use belay_host::path;

use crate::tree::{NodeId, Tree};

type Progress = Arc<dyn Fn(u64, u64) + Send + Sync>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Scope {
    #[default]
    Latest,
    Step(u64),
    /// Every step after this one.
    Since(u64),
    /// Both ends are included.
    Range(u64, u64),
    /// Without a number, the latest.
    Turn(Option<u64>),
}

/// Whose steps are meant where none is named.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Whose {
    #[default]
    Unsaid,
    Anyone,
    Session(String),
    /// Not even a step that is named can be another session's, and nothing can be forced.
    Only(String),
}

impl Whose {
    pub(crate) fn session(&self) -> Option<&str> {
        match self {
            Self::Session(session) | Self::Only(session) => Some(session),
            Self::Unsaid | Self::Anyone => None,
        }
    }
}

/// Real paths, at or beneath which a change must lie. With none, every change does.
pub(crate) struct Paths(Vec<Vec<u8>>);

impl Paths {
    pub(crate) fn new(workspace: &[u8], given: &[PathBuf]) -> Self {
        Self(
            given
                .iter()
                .map(|it| path::tidy(workspace, it.as_os_str().as_encoded_bytes()))
                .collect(),
        )
    }

    pub(crate) fn is_all(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn cover(&self, real: &[u8]) -> bool {
        self.is_all() || self.0.iter().any(|top| path::beneath(top, real).is_some())
    }

    pub(crate) fn cover_node(&self, tree: &Tree, node: NodeId) -> bool {
        let places = || [tree.path_before(node), tree.path_now(node)].into_iter().flatten();
        self.is_all() || places().any(|real| self.cover(&real))
    }

    pub(crate) fn meet(&self, tree: &Tree) -> bool {
        (0..tree.nodes.len()).any(|node| tree.change(node).is_some() && self.cover_node(tree, node))
    }
}

/// Which steps to list. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct LogOptions {
    pub(crate) limit: Option<usize>,
    pub(crate) paths: Vec<PathBuf>,
}

impl LogOptions {
    /// The same as the default.
    pub fn new() -> Self {
        Self::default()
    }

    /// No more than this many of the latest.
    pub fn limit(self, count: usize) -> Self {
        Self { limit: Some(count), ..self }
    }

    /// Only those that changed something at or beneath the paths given, which start at the workspace.
    pub fn path(mut self, path: impl AsRef<Path>) -> Self {
        self.paths.push(path.as_ref().to_owned());
        self
    }
}

/// Which changes to show. The default is the step that a plain undo would take back.
#[derive(Clone, Debug, Default)]
pub struct DiffOptions {
    pub(crate) scope: Scope,
    pub(crate) whose: Whose,
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) detail: Detail,
    pub(crate) has_undone: bool,
    /// Whether the policy's rules for reading are ignored. The session applies this, since the
    /// journal knows no policy.
    #[doc(hidden)]
    pub is_unfiltered: bool,
}

/// For which files a diff reads the content.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Detail {
    /// Every one.
    #[default]
    All,
    /// Those that have no [`group`](crate::FileChange::group).
    Ungrouped,
    /// None.
    Names,
}

impl DiffOptions {
    /// The same as the default.
    pub fn new() -> Self {
        Self::default()
    }

    /// This step alone.
    pub fn step(self, number: u64) -> Self {
        Self { scope: Scope::Step(number), ..self }
    }

    /// What these steps and those between them amount to.
    pub fn steps(self, first: u64, last: u64) -> Self {
        Self { scope: Scope::Range(first, last), ..self }
    }

    /// What a turn's steps amount to, by default the latest turn's.
    pub fn turn(self, number: Option<u64>) -> Self {
        Self { scope: Scope::Turn(number), ..self }
    }

    /// Only what lies at or beneath the paths given, which start at the workspace.
    pub fn path(mut self, path: impl AsRef<Path>) -> Self {
        self.paths.push(path.as_ref().to_owned());
        self
    }

    /// Reads less.
    pub fn detail(self, detail: Detail) -> Self {
        Self { detail, ..self }
    }

    /// Counts the steps of a range or turn that are undone. Otherwise they count only if all are.
    pub fn with_undone(self, has_undone: bool) -> Self {
        Self { has_undone, ..self }
    }

    /// Leaves nothing out for the policy's sake. It is for the user's eyes.
    pub fn unfiltered(self, is_unfiltered: bool) -> Self {
        Self { is_unfiltered, ..self }
    }

    /// The latest step is this session's, or there is none.
    #[doc(hidden)]
    pub fn only_session(self, session: &str) -> Self {
        Self { whose: Whose::Only(session.into()), ..self }
    }

    /// The latest step is this session's, if it has one.
    #[doc(hidden)]
    pub fn for_session(self, session: &str) -> Self {
        Self { whose: Whose::Session(session.into()), ..self }
    }
}

/// What to undo or redo. The default is the session's own latest step, or its latest undo.
#[derive(Clone, Default)]
pub struct UndoOptions {
    pub(crate) scope: Scope,
    pub(crate) whose: Whose,
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) is_forced: bool,
    pub(crate) is_dry_run: bool,
    pub(crate) progress: Option<Progress>,
}

impl UndoOptions {
    /// The same as the default.
    pub fn new() -> Self {
        Self::default()
    }

    /// This step alone, whichever session made it.
    pub fn step(self, number: u64) -> Self {
        Self { scope: Scope::Step(number), ..self }
    }

    /// Goes back to how this step left things, by undoing every later one. Zero undoes them all.
    pub fn to(self, number: u64) -> Self {
        Self { scope: Scope::Since(number), ..self }
    }

    /// All the steps of a turn, by default the latest.
    pub fn turn(self, number: Option<u64>) -> Self {
        Self { scope: Scope::Turn(number), ..self }
    }

    /// Takes the latest step or turn of the whole workspace, as `belay undo` does.
    pub fn any_session(self) -> Self {
        Self { whose: Whose::Anyone, ..self }
    }

    /// Only what lies at or beneath the paths given, which start at the workspace.
    pub fn path(mut self, path: impl AsRef<Path>) -> Self {
        self.paths.push(path.as_ref().to_owned());
        self
    }

    /// Goes on in spite of later changes, which are saved first.
    pub fn force(self, is_forced: bool) -> Self {
        Self { is_forced, ..self }
    }

    /// Changes nothing, and gives the result or the error that the real thing would.
    pub fn dry_run(self, is_dry_run: bool) -> Self {
        Self { is_dry_run, ..self }
    }

    /// Is told, as each step's work goes on, how many of how many files are done.
    pub fn progress(self, report: impl Fn(u64, u64) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(report)), ..self }
    }

    /// Whether [`UndoOptions::only_session`] holds.
    #[doc(hidden)]
    pub fn is_an_agents(&self) -> bool {
        matches!(self.whose, Whose::Only(_))
    }

    /// For an agent: no other session's step can be reached, and nothing can be forced.
    #[doc(hidden)]
    pub fn only_session(self, session: &str) -> Self {
        Self { whose: Whose::Only(session.into()), ..self }
    }

    /// The latest step is this session's, unless something else has been said.
    #[doc(hidden)]
    pub fn for_session(self, session: &str) -> Self {
        let whose =
            if self.whose == Whose::Unsaid { Whose::Session(session.into()) } else { self.whose };
        Self { whose, ..self }
    }
}

impl fmt::Debug for UndoOptions {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = f.debug_struct("UndoOptions");
        fields.field("scope", &self.scope).field("whose", &self.whose).field("paths", &self.paths);
        fields.field("is_forced", &self.is_forced).field("is_dry_run", &self.is_dry_run);
        fields.finish_non_exhaustive()
    }
}
