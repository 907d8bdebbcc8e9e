//! Finding the history for `log`, `diff`, `undo` and `redo`, even where the user's folder is gone.

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use belay_gate::path;
use belay_gate::state::State;
use belay_shell::Session;

use super::rescue;
use crate::arguments::Arguments;
use crate::files::shown;
use crate::flags::Flag;
use crate::{Result, warn};

pub(super) fn session(arguments: &Arguments) -> Result<Session> {
    let mut workspace =
        arguments.value(Flag::Workspace).map(Path::new).map(absolute).transpose()?;
    // A step may have removed the current folder, or closed it.
    if env::current_dir().is_err() || Path::new(".").metadata().is_err() {
        let here = real_name(Path::new("."))?;
        let gone = "the current folder is gone or closed; name the workspace with --workspace";
        workspace = Some(workspace.or_else(|| nearest_history(&here)).ok_or(gone)?);
        env::set_current_dir("/")?;
    }
    let session = rescue::session(arguments, workspace.as_deref())?;
    let own = Path::new(OsStr::from_bytes(session.gate().workspace()));
    if workspace.is_none()
        && let Some(above) = nearest_history(own).filter(|found| found != own)
    {
        let above = shown(above);
        warn(format_args!("this workspace has no history, but {above} has: see --workspace"));
    }
    Ok(session)
}

fn nearest_history(from: &Path) -> Option<PathBuf> {
    let state = State::new(None);
    let has_history = |folder: &&Path| state.has_history(folder.as_os_str().as_bytes());
    from.ancestors().find(has_history).map(PathBuf::from)
}

/// The journal knows real paths. The last name is not followed, and the path need not exist.
pub(super) fn real_name(path: &Path) -> Result<PathBuf> {
    let path = absolute(path)?;
    let real = |above: &Path| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?));
    let found = path.ancestors().skip(1).find_map(real).unwrap_or_else(|| path.clone());
    let tidy = path::tidy(b"/", found.as_os_str().as_bytes());
    Ok(OsStr::from_bytes(&tidy).into())
}

/// The shell still knows the name of a folder that has been removed.
fn absolute(path: &Path) -> Result<PathBuf> {
    if path.as_os_str().is_empty() {
        return Err("a path cannot be empty".into());
    }
    let remembered = || env::var_os("PWD").map(PathBuf::from).filter(|path| path.is_absolute());
    let current = env::current_dir().ok().or_else(remembered);
    let current = current.or_else(|| path.is_absolute().then(PathBuf::new));
    Ok(current.ok_or("the current folder is gone; give --workspace an absolute path")?.join(path))
}
