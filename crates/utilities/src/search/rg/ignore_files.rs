//! The ignore files in force at a point of a walk. They are read through the gate.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use belay_gate::{At, Caller, Directory, Entry, Task, path};
use bstr::ByteSlice;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::flags::Flag;
use super::globs::Globs;
use super::settings::unrestricted;
use crate::support::options::Parsed;
use crate::{Context, Failure, Result};

const MAX_FILE_SIZE: usize = 4 << 20;
/// In order of precedence. The last two are git's.
const NAMES: [&[u8]; 4] = [b".rgignore", b".ignore", b".gitignore", b".git/info/exclude"];
const FIRST_OF_GIT: usize = 2;

/// The rules of one folder.
struct Level {
    /// How much of an absolute path leads to the folder's entries.
    prefix_length: usize,
    rules: [Option<Rules>; 4],
    is_repository: bool,
}

pub(super) struct IgnoreFiles {
    caller: Caller,
    reads_dot: bool,
    reads_git: bool,
    reads_parents: bool,
    requires_repository: bool,
    /// The user's rules for every repository.
    global: Option<Rules>,
    /// Those of `--ignore-file`.
    given: Vec<Rules>,
    levels: Vec<Level>,
}

pub(super) fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

type Rules = Globs<Gitignore>;

/// `None` also when the task has been stopped, which the walk finds at its next step.
fn compile(text: &[u8], task: &Task) -> Option<Rules> {
    let lines = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).to_vec();
    let rules = Globs::new([text], task, move || {
        let mut builder = GitignoreBuilder::new(".");
        for line in lines.lines() {
            // As in git, a line that is not a valid glob matches nothing.
            let _ = builder.add_line(None, &line.to_str_lossy());
        }
        builder.build()
    });
    rules.ok()
}

/// Whether `rules` ignore the path, if they speak of it at all.
fn verdict(rules: &Rules, path: &[u8], is_folder: bool) -> Option<bool> {
    let found = rules.matcher.matched(as_path(path), is_folder);
    (!found.is_none()).then(|| found.is_ignore())
}

fn global_rules(context: &Context, caller: &Caller) -> Option<Rules> {
    let read = |path: Vec<u8>| caller.read_file(&path, MAX_FILE_SIZE).ok();
    let home = context.variable("HOME")?;
    let configuration = context.variable("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty());
    let configuration = configuration.unwrap_or_else(|| path::join(&home, b".config"));
    let named_in = |text: Vec<u8>| {
        let mut settings = text.lines().filter_map(|line| line.split_once_str("="));
        let (_, value) =
            settings.find(|(key, _)| key.trim_ascii().eq_ignore_ascii_case(b"excludesfile"))?;
        Some(value.trim_ascii().replace("\"", "").replacen("~", &home, 1))
    };
    let files = [path::join(&home, b".gitconfig"), path::join(&configuration, b"git/config")];
    let named = files.into_iter().filter_map(read).find_map(named_in);
    compile(
        &read(named.unwrap_or_else(|| path::join(&configuration, b"git/ignore")))?,
        caller.task(),
    )
}

impl IgnoreFiles {
    pub fn new(context: &Context, parsed: &Parsed<Flag>, has_folder: bool) -> Result<Self> {
        let reads = |unless| {
            has_folder
                && !parsed.has(unless)
                && !parsed.has(Flag::NoIgnore)
                && unrestricted(parsed) == 0
        };
        let mut given = Vec::new();
        for name in parsed.values(Flag::IgnoreFile).rev() {
            let text = context.caller.read_file(name, MAX_FILE_SIZE);
            given.extend(compile(
                &text.map_err(|error| Failure::because(name.as_bstr(), error))?,
                context.task(),
            ));
        }
        let (caller, reads_git) = (context.caller.quietly(), reads(Flag::NoIgnoreGit));
        Ok(Self {
            reads_dot: reads(Flag::NoIgnoreDot),
            reads_git,
            reads_parents: reads(Flag::NoIgnoreParent),
            requires_repository: !parsed.has(Flag::NoRequireGit),
            global: (reads_git && reads(Flag::NoIgnoreGlobal))
                .then(|| global_rules(context, &caller))
                .flatten(),
            given,
            levels: Vec::new(),
            caller,
        })
    }

    /// Begins a walk from the folder with this real path.
    pub fn start(&mut self, real_path: &[u8]) {
        self.levels.clear();
        for folder in
            path::ancestors(real_path).skip(1).filter(|_| self.reads_dot || self.reads_git)
        {
            let is_repository = self.caller.metadata(&path::join(folder, b".git")).is_ok();
            let read = |name: &[u8]| {
                self.reads_parents.then(|| self.read(At::from(&path::join(folder, name))))?
            };
            self.levels.insert(0, self.level(folder, is_repository, read));
        }
    }

    pub fn enter(&mut self, absolute: &[u8], directory: &Directory, entries: &[Entry]) {
        let has = |name: &[u8]| entries.iter().any(|entry| entry.name == name);
        let read = |name: &[u8]| {
            has(path::components(name).next()?).then(|| self.read(directory.at(name)))?
        };
        self.levels.push(self.level(absolute, has(b".git"), read));
    }

    pub fn leave(&mut self) {
        self.levels.pop();
    }

    fn read(&self, at: At) -> Option<Rules> {
        compile(&self.caller.read_file(at, MAX_FILE_SIZE).ok()?, self.caller.task())
    }

    fn level(
        &self,
        folder: &[u8],
        is_repository: bool,
        read: impl Fn(&[u8]) -> Option<Rules>,
    ) -> Level {
        let is_read =
            [self.reads_dot, self.reads_dot, self.reads_git, self.reads_git && is_repository];
        let rules = std::array::from_fn(|kind| is_read[kind].then(|| read(NAMES[kind]))?);
        Level { prefix_length: folder.len() + usize::from(folder != b"/"), rules, is_repository }
    }

    /// Whether an entry of the innermost folder is ignored, if any rule speaks of it.
    pub fn ignores(&self, absolute: &[u8], as_shown: &[u8], is_folder: bool) -> Option<bool> {
        let repository = self.levels.iter().rposition(|level| level.is_repository);
        let git_from = repository.or((!self.requires_repository).then_some(0));
        let in_folders = (0..NAMES.len()).find_map(|kind| {
            let levels = &self.levels[if kind < FIRST_OF_GIT { 0 } else { git_from? }..];
            levels.iter().rev().find_map(|level| {
                verdict(
                    level.rules[kind].as_ref()?,
                    absolute.get(level.prefix_length..)?,
                    is_folder,
                )
            })
        });
        let mut others = self.global.iter().filter(|_| git_from.is_some()).chain(&self.given);
        in_folders.or_else(|| others.find_map(|rules| verdict(rules, as_shown, is_folder)))
    }
}
