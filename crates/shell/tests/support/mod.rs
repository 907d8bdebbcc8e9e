//! What the tests of limits share.

use belay_shell::{Preset, Session};
use rustix::process::{Resource, Rlimit, setrlimit};
use tempfile::TempDir;

/// What a limit or the deadline fails to stop ends this whole program, at one of the caps.
pub fn session(limits: &str) -> (TempDir, Session) {
    for (resource, cap) in [(Resource::Data, 2 << 30), (Resource::Cpu, 300)] {
        setrlimit(resource, Rlimit { current: Some(cap), maximum: Some(cap) }).unwrap();
    }
    let top = tempfile::tempdir_in("/var/tmp").unwrap();
    std::fs::create_dir(top.path().join("work")).unwrap();
    let builder = Session::builder().preset(Preset::Workspace).programs(false);
    let builder = builder.workspace(top.path().join("work")).state_dir(top.path().join("state"));
    let session = builder.policy_text(format!("[limits]\n{limits}")).build().unwrap();
    (top, session)
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..bytes.len().min(2000)]).into_owned()
}

pub fn lines(scripts: &str) -> impl Iterator<Item = &str> {
    scripts.lines().map(str::trim).filter(|script| !script.is_empty())
}
