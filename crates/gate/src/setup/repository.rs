//! What the git repository says about the workspace.
//!
//! A script can write these files, so nothing in them is believed unless it is confirmed from a
//! place that the script could not write.

use std::fs;
use std::path::{Path, PathBuf};

use belay_host::path;

use crate::state::base_folder;
use crate::text::{as_bytes, as_path};
use crate::user_files::is_open_to_all;

/// The top of the repository that holds `start`. The search stops below the home folder, since a
/// repository there holds dotfiles and is no project.
pub(super) fn top_level(start: &[u8], home: Option<&[u8]>) -> Option<Vec<u8>> {
    let mut folders =
        path::ancestors(start).take_while(|&folder| folder != b"/" && Some(folder) != home);
    let is_top = |folder: &&[u8]| {
        let git = as_path(folder).join(".git");
        git.metadata().is_ok_and(|found| found.is_file() || git.join("HEAD").exists())
            && !is_open_to_all(as_path(folder))
    };
    folders.find(is_top).map(Vec::from)
}

/// The git folder of a linked worktree or a submodule, if it points back at the workspace.
pub(super) fn linked_git_folder(workspace: &[u8]) -> Option<Vec<u8>> {
    let workspace = as_path(workspace);
    let own = pointer(&workspace.join(".git"), "gitdir:")?;
    let granted = if pointer(&own.join("gitdir"), "") == Some(workspace.join(".git")) {
        own.parent().filter(|parent| parent.ends_with("worktrees"))?.parent()?
    } else if pointer(&own.join("config"), "worktree =").as_deref() == Some(workspace) {
        &own
    } else {
        return None;
    };
    let is_git_folder = granted.join("HEAD").is_file() && granted.join("objects").is_dir();
    (is_git_folder && !is_open_to_all(granted)).then(|| as_bytes(granted).to_vec())
}

/// The files of settings that git reads in every repository.
pub(super) fn global_configs(home: Option<&[u8]>) -> Vec<Vec<u8>> {
    let named = ["GIT_CONFIG_SYSTEM", "GIT_CONFIG_GLOBAL"].into_iter().filter_map(std::env::var_os);
    let files = (named.map(PathBuf::from).filter(|file| file.is_absolute()))
        .chain(["/etc/gitconfig".into()])
        .chain(base_folder("XDG_CONFIG_HOME", ".config").map(|it| it.join("git/config")))
        .chain(home.map(|home| as_path(home).join(".gitconfig")));
    files.map(|file| path::tidy(b"/", as_bytes(&file))).collect()
}

/// The real path that follows `label` on a line of `file`.
fn pointer(file: &Path, label: &str) -> Option<PathBuf> {
    file.symlink_metadata()
        .ok()
        .filter(|metadata| metadata.is_file() && metadata.len() < 1 << 20)?;
    let content = fs::read(file).ok()?;
    let mut lines = content.split(|&byte| byte == b'\n');
    let target = lines.find_map(|line| line.trim_ascii().strip_prefix(label.as_bytes()))?;
    file.parent()?.join(as_path(target.trim_ascii())).canonicalize().ok()
}
