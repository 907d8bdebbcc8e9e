//! The real folders that patterns are tied to: the workspace, the home folder, scratch and the
//! toolchains on `PATH`. It turns a rule's text into patterns for absolute paths.

use std::sync::{Arc, OnceLock};

use super::pattern::{PathGlob, Start, split_start};
use crate::names;
use crate::rule::{Dialect, Subject};
use crate::{Preset, Rule, glob};

/// The facts about a session that give patterns their meaning.
#[derive(Clone, Debug, Default)]
pub struct Anchors {
    /// The workspace's real path.
    pub workspace: Vec<u8>,
    pub workspace_as_spelled: Vec<u8>,
    /// The workspace is `/` or the home folder, and the user did not name it.
    pub workspace_read_only: bool,
    pub home: Option<Vec<u8>>,
    /// The entries of `PATH`.
    pub path_folders: Vec<Vec<u8>>,
    /// The private `TMPDIR`; empty if there is none. Usable even beneath a private folder.
    pub scratch: Vec<u8>,
    /// The real path of what holds the private folders for tools; empty if there are none.
    pub tool_folders: Vec<u8>,
    /// For `~/.cache` and its like: the usual path, and the one that the user's variables put in
    /// its place.
    pub moved_folders: Vec<(Vec<u8>, Vec<u8>)>,
    /// The files of settings that git reads in every repository.
    pub git_configs: Vec<Vec<u8>>,
    /// Never writable. Nor may a folder above one be renamed or removed.
    pub protected: Vec<Vec<u8>>,
    /// Protected, and never readable.
    pub private: Vec<Vec<u8>>,
    /// Treated as part of the workspace: a linked worktree's common git folder.
    pub extra_writable: Vec<Vec<u8>>,
    /// Where an untrusted file's patterns start: at what would be the workspace if it were trusted.
    pub untrusted_workspace: Option<Vec<u8>>,
}

/// Looks at the host's symbolic links, and at what else points to files, on a policy's behalf.
pub trait Links: Send + Sync {
    /// Resolves as much of `path` as exists. `None` if it goes through no link.
    fn resolve(&self, path: &[u8]) -> Option<Resolution>;

    /// The path of each link in `folder` that leads to an executable file.
    fn links_to_programs(&self, _folder: &[u8]) -> Vec<Vec<u8>> {
        Vec::new()
    }

    /// The content of the small regular file at a real path.
    fn read_settings(&self, _real: &[u8]) -> Option<Vec<u8>> {
        None
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolution {
    pub real: Vec<u8>,
    /// The real location of each link that was followed.
    pub links: Vec<Vec<u8>>,
}

/// A host with no symbolic links.
#[derive(Clone, Copy, Debug)]
pub struct NoLinks;

impl Links for NoLinks {
    fn resolve(&self, _path: &[u8]) -> Option<Resolution> {
        None
    }
}

/// What a toolchain keeps beside its `bin` folder.
const BESIDE_BIN: &[&str] = &[
    "lib",
    "lib64",
    "libexec",
    "include",
    "share",
    "ssl",
    "pyvenv.cfg",
    "conda-meta", // C, Python
    "conf",
    "boot",
    "jmods",
    "release", // Java, Maven
    "pkg",
    "go.env",
    "VERSION", // Go
];

/// The [`Anchors`] of one policy, with their real paths looked up on first use.
pub(crate) struct Places {
    pub(super) anchors: Anchors,
    pub(super) preset: Preset,
    pub(super) links: Arc<dyn Links>,
    has_scratch: bool,
    untrusted_layer: usize,
    real_home: OnceLock<Option<Vec<u8>>>,
    real_scratch: OnceLock<Vec<u8>>,
}

impl Places {
    pub fn new(
        mut anchors: Anchors,
        links: Arc<dyn Links>,
        preset: Preset,
        programs: bool,
        untrusted_layer: usize,
    ) -> Places {
        let absolute = anchors.home.take().filter(|home| home.starts_with(b"/"));
        anchors.home = absolute.map(|home| names::join(b"/", &home));
        if anchors.workspace_as_spelled.is_empty() {
            anchors.workspace_as_spelled.clone_from(&anchors.workspace);
        }
        let has_scratch = (programs || preset != Preset::Locked) && !anchors.scratch.is_empty();
        let (real_home, real_scratch) = Default::default();
        Places { anchors, preset, links, has_scratch, untrusted_layer, real_home, real_scratch }
    }

    pub(super) fn resolve(&self, path: &[u8]) -> Option<Resolution> {
        let is_known_real = names::is_within(&self.anchors.workspace, path);
        if is_known_real { None } else { self.links.resolve(path) }
    }

    pub(super) fn real(&self, path: &[u8]) -> Vec<u8> {
        self.resolve(path).map_or_else(|| path.to_vec(), |resolution| resolution.real)
    }

    pub(super) fn home(&self) -> Option<&[u8]> {
        self.real_home.get_or_init(|| Some(self.real(self.anchors.home.as_ref()?))).as_deref()
    }

    /// The home folder as `~` gives it, and under its real name if that is another.
    pub fn home_names(&self) -> impl Iterator<Item = &[u8]> {
        let spelled = self.anchors.home.as_deref();
        spelled.into_iter().chain(self.home().filter(move |&real| Some(real) != spelled))
    }

    pub fn common_git_folder(&self) -> Option<&[u8]> {
        self.anchors.extra_writable.first().map(Vec::as_slice)
    }

    /// The private `TMPDIR`, if this policy has one.
    pub(super) fn scratch(&self) -> Option<&[u8]> {
        // Only the folder above it is resolved. A script could have replaced the `TMPDIR` itself
        // with a link, and whatever that led to would become writable.
        let scratch = &self.anchors.scratch;
        let resolve = || names::join(&self.real(names::parent(scratch)), names::last_name(scratch));
        self.has_scratch.then(|| &self.real_scratch.get_or_init(resolve)[..])
    }

    pub(super) fn is_in_scratch(&self, real: &[u8]) -> bool {
        self.scratch().is_some_and(|scratch| names::is_within(real, scratch))
            || self.is_in_tool_folders(real)
    }

    /// What holds the private folders for tools, if this policy has them.
    pub fn tool_folders(&self) -> Option<&[u8]> {
        let top = &self.anchors.tool_folders[..];
        (self.preset != Preset::Locked && !top.is_empty()).then_some(top)
    }

    pub(super) fn is_in_tool_folders(&self, real: &[u8]) -> bool {
        self.tool_folders().is_some_and(|top| names::is_within(real, top))
    }

    /// Where `glob` applies as well, if it lies in a folder that the user keeps elsewhere.
    pub(super) fn moved(&self, glob: &PathGlob) -> Option<PathGlob> {
        self.anchors.moved_folders.iter().find_map(|(usual, actual)| {
            Some(glob.moved_to(names::join(actual, names::strip_folder(&glob.prefix, usual)?)))
        })
    }

    /// Whether `real` is the project's. An unnamed `/` or home folder is not a project.
    pub(super) fn is_in_project(&self, real: &[u8]) -> bool {
        !self.anchors.workspace_read_only && names::is_within(real, &self.anchors.workspace)
    }

    /// `typed` with the workspace or home folder at its start under its real name.
    pub(super) fn respell(&self, typed: &[u8]) -> Option<Vec<u8>> {
        let workspace = (&self.anchors.workspace_as_spelled[..], &self.anchors.workspace[..]);
        let home = self.anchors.home.as_deref().zip(self.home());
        let mut aliases = [Some(workspace), home].into_iter().flatten();
        aliases.find_map(|(spelled, real)| {
            let rest = names::strip_folder(typed, spelled).filter(|_| spelled != real)?;
            Some(names::join(real, rest))
        })
    }

    /// Everything that `rule`'s pattern stands for, before any link in it is followed.
    pub(super) fn globs(&self, rule: &Rule) -> Vec<PathGlob> {
        let Anchors { workspace, untrusted_workspace, extra_writable, .. } = &self.anchors;
        let own = untrusted_workspace.as_ref().filter(|_| rule.layer == self.untrusted_layer);
        let workspace = own.unwrap_or(workspace);
        if let Dialect::LiteralPath(path) = &rule.dialect {
            return vec![literal_glob(path, workspace)];
        }
        let mut globs = self.anchor(rule.body(), workspace, !rule.list.part.grants());
        if rule.is_from_preset() && rule.body().starts_with('~') {
            let moved: Vec<_> = globs.iter().filter_map(|glob| self.moved(glob)).collect();
            globs.extend(moved);
        }
        // In a linked worktree `.git` is only a pointer, and the repository is what needs the guard.
        if rule.list.subject == Subject::Remove && rule.body() == "./.git" {
            globs.extend(extra_writable.iter().cloned().map(PathGlob::literal));
        }
        let exact = rule.dialect == Dialect::ExactPath || rule.list.subject == Subject::Remove;
        globs.iter_mut().for_each(|glob| glob.exact = exact);
        globs
    }

    /// The socket paths that a `unix:` rule names. Only a refusal follows links.
    pub fn socket_globs(&self, pattern: &str, tightens: bool) -> Vec<PathGlob> {
        let mut globs = self.anchor(pattern, &self.anchors.workspace, tightens);
        if tightens {
            let linked: Vec<_> =
                globs.iter().map(|glob| glob.moved_to(self.real(&glob.prefix))).collect();
            globs.extend(linked);
        }
        globs
    }

    fn anchor(
        &self,
        pattern: &str,
        workspace: &[u8],
        bare_name_is_anywhere: bool,
    ) -> Vec<PathGlob> {
        let mut globs = Vec::new();
        for_each_alternative(pattern, |start, rest| match start {
            Start::Root => globs.push(PathGlob::new(b"/", rest)),
            Start::Home => globs.extend(self.home().map(|home| PathGlob::new(home, rest))),
            Start::Workspace => globs.push(PathGlob::new(workspace, rest)),
            Start::AboveWorkspace => {
                globs.extend(names::ancestors(workspace).map(|folder| PathGlob::new(folder, rest)));
            }
            Start::AnyDepth => {
                let folder = if bare_name_is_anywhere { b"/" } else { workspace };
                let rest = if rest == "**" { rest.into() } else { ["**/", rest].concat() };
                globs.push(PathGlob::new(folder, &rest));
            }
        });
        globs
    }

    /// What `rule`'s pattern stands for as the user would name it, with links left unresolved.
    pub(super) fn globs_as_spelled(&self, rule: &Rule) -> Vec<PathGlob> {
        // `..` leads out of the real folder, not out of a link to it.
        let workspace_for = |relative: &[u8]| match relative.starts_with(b"..") {
            true => &self.anchors.workspace,
            false => &self.anchors.workspace_as_spelled,
        };
        if let Dialect::LiteralPath(path) = &rule.dialect {
            return vec![literal_glob(path, workspace_for(path))];
        }
        let mut globs = Vec::new();
        for_each_alternative(rule.body(), |start, rest| {
            let folder = match start {
                Start::Root => Some(&b"/"[..]),
                Start::Home => self.anchors.home.as_deref(),
                Start::Workspace | Start::AnyDepth => Some(&workspace_for(rest.as_bytes())[..]),
                Start::AboveWorkspace => None,
            };
            globs.extend(folder.map(|folder| PathGlob::new(folder, rest)));
        });
        globs
    }

    /// The absolute entries of `PATH`, tidied.
    pub(super) fn path_folders(&self) -> impl Iterator<Item = Vec<u8>> {
        let absolute = self.anchors.path_folders.iter().filter(|folder| folder.starts_with(b"/"));
        absolute.map(|folder| names::join(b"/", folder))
    }

    /// What must be readable for the programs in a folder on `PATH` to work.
    pub(super) fn toolchain_globs(&self, folder: &[u8]) -> Vec<PathGlob> {
        if self.is_too_wide(folder) {
            return Vec::new();
        }
        let mut paths = vec![folder.to_vec()];
        let parent = names::parent(folder);
        if names::last_name(folder) == b"bin" && !self.is_too_wide(parent) {
            paths.extend(BESIDE_BIN.iter().map(|name| names::join(parent, name.as_bytes())));
            if names::last_name(parent).starts_with(b"go") {
                paths.push(names::join(parent, b"src"));
            }
        }
        paths.into_iter().map(PathGlob::literal).collect()
    }

    /// What must be readable for a program that a link on `PATH` leads to. Its folder may be any of
    /// the user's, so only what is plainly a part of an installation is added.
    pub(super) fn program_globs(&self, program: &[u8]) -> Vec<PathGlob> {
        let folder = names::parent(program);
        let packages = names::ancestors(program).filter(|it| it.ends_with(b"/node_modules")).last();
        let mut globs = match packages {
            Some(packages) if !self.is_too_wide(packages) => {
                vec![PathGlob::literal(packages.into())]
            }
            _ if names::last_name(folder) == b"bin" => self.toolchain_globs(folder),
            _ if self.is_too_wide(folder) => Vec::new(),
            _ => ["lib", "lib64", "libexec", "*.so*"].map(|it| PathGlob::new(folder, it)).into(),
        };
        globs.push(PathGlob::literal(program.into()));
        globs
    }

    /// Whether `folder` holds the user's own files, and so cannot be just a toolchain.
    pub(super) fn is_too_wide(&self, folder: &[u8]) -> bool {
        let holds_home = |home| {
            names::is_within(home, folder) || names::strip_folder(folder, home) == Some(b"/.local")
        };
        names::is_within(&self.anchors.workspace, folder)
            || self.home().into_iter().chain(self.anchors.home.as_deref()).any(holds_home)
    }
}

fn literal_glob(path: &[u8], workspace: &[u8]) -> PathGlob {
    PathGlob::literal(names::join(if path.starts_with(b"/") { b"/" } else { workspace }, path))
}

fn for_each_alternative(pattern: &str, mut visit: impl FnMut(Start, &str)) {
    let mut split_and_visit = |pattern: &str| {
        let (start, rest) = split_start(pattern);
        visit(start, rest);
    };
    if pattern.contains('{') {
        // A layer holds only patterns that were checked.
        glob::alternatives(pattern).iter().flatten().for_each(|pattern| split_and_visit(pattern));
    } else {
        split_and_visit(pattern);
    }
}
