//! A session for putting things right. It must be had even when a policy file is faulty, since the
//! step to undo may be the one that broke it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use belay_shell::{Builder, Session};

use crate::arguments::{Arguments, start};
use crate::files::shown;
use crate::flags::Flag;
use crate::{Result, warn};

/// Nobody knows what the faulty file keeps from scripts, or how much history it keeps.
const POLICY: &str = "
read.deny = ['/']
undo.max_age = '0'
undo.max_size = '1000000GiB'
";

/// It is not for running scripts. `workspace` is absolute, and replaces the one that would be found.
pub(super) fn session(arguments: &Arguments, workspace: Option<&Path>) -> Result<Session> {
    let placed = |builder: Builder| match workspace {
        Some(workspace) => builder.workspace(workspace).current_dir("/"),
        None => builder,
    };
    let fault = match start(&placed(arguments.builder()?)) {
        Ok(session) => return Ok(session),
        Err(fault) => fault,
    };
    let Ok(session) = placed(arguments.apply_to(Session::builder())?).policy_text(POLICY).build()
    else {
        return Err(fault);
    };
    let own = Path::new(OsStr::from_bytes(session.gate().workspace()));
    let is_named = workspace.is_some() || arguments.has(Flag::Workspace);
    if !is_named && let Some(other) = other_project(&session, own) {
        let (own, other) = (shown(own), shown(other));
        let advice = format!("The workspace may be {other} or {own}: name it with --workspace");
        return Err(format!("{fault}\n{advice}").into());
    }
    warn(format_args!("{fault}\nGoing on without the policy, in {}", shown(own)));
    Ok(session)
}

/// A folder that the policy files might have made the workspace, and that has been one.
fn other_project(session: &Session, own: &Path) -> Option<PathBuf> {
    let state = session.gate().state();
    let is_project = |folder: &&Path| {
        let kept = state.workspace_folder(folder.as_os_str().as_bytes());
        *folder != own && folder.join("belay.toml").exists() && kept.is_ok_and(|it| it.exists())
    };
    std::env::current_dir().ok()?.ancestors().find(is_project).map(Into::into)
}
