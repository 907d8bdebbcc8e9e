//! Fitting belay into the agents that people use: standing in for bash, and setting that up.

mod grants;
pub mod init;
mod settings;
pub mod stand_in;
mod wrapper;

pub use grants::for_server;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Agent {
    ClaudeCode,
    Opencode,
    Gemini,
    Codex,
}

/// As `belay init` takes them, in the order of [`Agent`].
pub const NAMES: &[&str] = &["claude-code", "opencode", "gemini", "codex"];

impl Agent {
    fn named(name: &str) -> Option<Self> {
        let all = [Self::ClaudeCode, Self::Opencode, Self::Gemini, Self::Codex];
        all.into_iter().find(|agent| agent.name() == name)
    }

    fn name(self) -> &'static str {
        NAMES[self as usize]
    }
}
