//! What a session is made from.

use serde::Deserialize;

use super::values::{Bytes, Seconds};
use super::{Failure, FailureKind};
use crate::Builder;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Settings {
    preset: Option<String>,
    workspace: Option<Bytes>,
    cwd: Option<Bytes>,
    policy_file: Option<Bytes>,
    policy_text: Option<String>,
    find_policy_files: bool,
    allow_read: Vec<Bytes>,
    allow_write: Vec<Bytes>,
    allow_paths: Vec<Bytes>,
    mode: Option<String>,
    allow_services: Vec<String>,
    proc_path: Option<Bytes>,
    host_prefix: Option<Bytes>,
    allow_commands: Option<Vec<String>>,
    allow_all_commands: bool,
    programs: Option<bool>,
    timeout: Option<Seconds>,
    env: Vec<(Bytes, Bytes)>,
    audit: Option<Bytes>,
    state_dir: Option<Bytes>,
}

impl Settings {
    pub fn builder(self) -> Result<Builder, Failure> {
        let preset = self.preset.map(|name| name.parse()).transpose()?;
        let mut it = preset.into_iter().fold(Builder::default(), Builder::preset);
        it = paths(self.workspace).fold(it, Builder::workspace);
        it = paths(self.cwd).fold(it, Builder::current_dir);
        it = paths(self.policy_file).fold(it, Builder::policy_file);
        it = self.policy_text.into_iter().fold(it, Builder::policy_text);
        it = if self.find_policy_files { it.find_policy_files() } else { it };
        it = paths(self.allow_read).fold(it, Builder::allow_read);
        it = paths(self.allow_write).fold(it, Builder::allow_write);
        it = paths(self.allow_paths).fold(it, Builder::allow_path);
        it = it.remediation(is_remediation(self.mode.as_deref())?);
        it = self.allow_services.into_iter().fold(it, Builder::allow_service);
        it = paths(self.proc_path).fold(it, Builder::proc_path);
        it = paths(self.host_prefix).fold(it, Builder::host_prefix);
        it = self.allow_commands.into_iter().fold(it, Builder::allow_commands);
        it = if self.allow_all_commands { it.allow_all_commands() } else { it };
        it = self.programs.into_iter().fold(it, Builder::programs);
        it = self.timeout.into_iter().fold(it, |it, timeout| it.timeout(timeout.0));
        it = self.env.into_iter().fold(it, |it, (name, value)| it.env(name.0, value.0));
        it = paths(self.audit).fold(it, Builder::audit);
        Ok(paths(self.state_dir).fold(it, Builder::state_dir))
    }
}

fn is_remediation(mode: Option<&str>) -> Result<bool, Failure> {
    match mode {
        None | Some("read-only") => Ok(false),
        Some("remediation") => Ok(true),
        Some(_) => Err(Failure::new(FailureKind::Value, "`mode` must be read-only or remediation")),
    }
}

pub(super) fn paths(
    given: impl IntoIterator<Item = Bytes>,
) -> impl Iterator<Item = std::path::PathBuf> {
    given.into_iter().map(Bytes::path)
}
