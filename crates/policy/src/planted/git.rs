//! Where git takes its settings and hooks from.

use bstr::ByteSlice;

use super::{Setting, git_config};
use crate::built_in::PLANTED_CODE;
use crate::names::{ancestors, is_within, join, last_name, parent, strip_folder};

/// A file that decides which settings git reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GitFile {
    Config,
    /// A `.git` that is a file, or a `commondir`: it names the folder that has the settings.
    Pointer,
}

impl GitFile {
    /// `common` is the git folder of a workspace that is a linked worktree, which may have any name.
    pub fn at(real: &[u8], common: Option<&[u8]>) -> Option<GitFile> {
        let kind = match last_name(real) {
            b".git" => return Some(GitFile::Pointer),
            b"config" | b"config.worktree" => GitFile::Config,
            b"commondir" => GitFile::Pointer,
            _ => return None,
        };
        is_git_folder(parent(real), common).then_some(kind)
    }
}

/// Whether the folder's name marks it as a repository's, a submodule's or a worktree's git folder.
/// The settings and hooks in such a folder are guarded, so a pointer may safely name it.
pub fn is_git_folder(folder: &[u8], common: Option<&[u8]>) -> bool {
    names_within_git(folder, common).any(|names| match names[..] {
        [] | [b"worktrees", _] => true,
        // A submodule's name may have slashes, so any depth counts. But beneath `refs`, a file
        // called `config` is only a branch.
        [b"modules", _, ..] => !names.contains(&&b"refs"[..]),
        _ => false,
    })
}

/// Whether a symbolic link at `real` could stand in for the git folder of a submodule or a worktree.
pub fn may_supply_git_settings(real: &[u8], target: &[u8], common: Option<&[u8]>) -> bool {
    // git tests whether links work by making one to a name in the same folder. That is harmless,
    // since its target is under the same guards.
    let stays_beside = !target.contains(&b'/') && !matches!(target, b"." | b".." | b"refs");
    names_within_git(real, common).any(|names| match names[..] {
        [b"modules" | b"worktrees"] => true,
        [b"modules" | b"worktrees", ..] => !stays_beside,
        _ => false,
    })
}

/// The folder that the [`GitFile::Pointer`] at `real` names, as it is written.
pub fn folder_named_by<'a>(real: &[u8], content: &'a [u8]) -> Option<&'a [u8]> {
    let line = content.trim_end_with(|character| matches!(character, '\n' | '\r'));
    if last_name(real) == b".git" { line.strip_prefix(b"gitdir: ") } else { Some(line) }
}

/// The files that a config includes, under any condition, and the folders of hooks that it names.
pub fn paths_in_git_config(content: &[u8]) -> (Vec<Vec<u8>>, Vec<Vec<u8>>) {
    let (mut includes, mut hooks) = (Vec::new(), Vec::new());
    for Setting { name, value } in git_config::parse(content).unwrap_or_default() {
        if is_include(&name) {
            includes.push(value);
        } else if name == b"core.hookspath" && !value.is_empty() && value != b"/dev/null" {
            hooks.push(value);
        }
    }
    (includes, hooks)
}

/// Why git reads a path that its settings name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GitPath {
    Include,
    Other,
}

/// Each path that a config has git read, under any condition. None is a key or a login.
pub(crate) fn paths_that_git_reads(content: &[u8]) -> Vec<(GitPath, Vec<u8>)> {
    const OTHERS: &str = "core.excludesfile core.attributesfile core.hookspath commit.template \
        init.templatedir blame.ignorerevsfile mailmap.file diff.orderfile gpg.ssh.allowedsignersfile";
    let classify = |Setting { name, value }| match is_include(&name) {
        true => Some((GitPath::Include, value)),
        false => {
            OTHERS.split(' ').any(|it| it.as_bytes() == name).then_some((GitPath::Other, value))
        }
    };
    git_config::parse(content).unwrap_or_default().into_iter().filter_map(classify).collect()
}

fn is_include(name: &[u8]) -> bool {
    name == b"include.path" || name.starts_with(b"includeif.") && name.ends_with(b".path")
}

/// The files and folders that hold hooks, when `core.hooksPath` names `folder` for a work tree.
pub fn places_of_hooks(folder: &[u8], work_tree: &[u8]) -> Vec<Vec<u8>> {
    // husky names `.husky/_`, whose scripts run those in `.husky`.
    let folder = if last_name(folder) == b"_" { parent(folder) } else { folder };
    match is_within(work_tree, folder) {
        true => PLANTED_CODE.list("hooks").iter().map(|it| join(folder, it.as_bytes())).collect(),
        false => vec![folder.to_vec()],
    }
}

/// For each repository's git folder at or above `path`, the names that lead from it to `path`.
fn names_within_git<'a>(
    path: &'a [u8],
    common: Option<&'a [u8]>,
) -> impl Iterator<Item = Vec<&'a [u8]>> {
    let tops = [path].into_iter().chain(ancestors(path));
    tops.filter(move |top| top.ends_with(b".git") || Some(*top) == common)
        .filter_map(move |top| Some(strip_folder(path, top)?.split_str("/").skip(1).collect()))
}
