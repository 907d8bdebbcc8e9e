//! The agents, and the format of the files in `profiles/` that describe them.
//!
//! In a profile, `{a,b}` stands for each of its choices, and `${NAME}` for one of the profile's
//! `folders` or a variable of the user's. `${uid}` is the user's id, and `${project}` the workspace's
//! path with a dash for all but letters and digits, as Claude Code names its folders. An entry that names an unset variable is left out.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::Deserialize;

use crate::Rights;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agent {
    ClaudeCode,
    Opencode,
    Gemini,
    Codex,
}

impl Agent {
    pub const ALL: [Self; 4] = [Self::ClaudeCode, Self::Opencode, Self::Gemini, Self::Codex];

    /// Takes either of an agent's two names.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|agent| agent.name() == name || agent.program() == name)
    }

    /// As `belay init` takes it, and as a shim's record holds it.
    pub const fn name(self) -> &'static str {
        ["claude-code", "opencode", "gemini", "codex"][self as usize]
    }

    /// The command that starts it.
    pub const fn program(self) -> &'static str {
        ["claude", "opencode", "gemini", "codex"][self as usize]
    }

    /// The command line that goes on with its latest conversation, inside belay.
    pub fn resume_command(self) -> String {
        format!("belay run {} {}", self.program(), self.profile().programs.resume)
    }

    pub fn profile(self) -> &'static Profile {
        static PARSED: [OnceLock<Profile>; 4] = [const { OnceLock::new() }; 4];
        let text = match self {
            Self::ClaudeCode => include_str!("../profiles/claude.toml"),
            Self::Opencode => include_str!("../profiles/opencode.toml"),
            Self::Gemini => include_str!("../profiles/gemini.toml"),
            Self::Codex => include_str!("../profiles/codex.toml"),
        };
        PARSED[self as usize].get_or_init(|| toml::from_str(text).expect("a profile is valid"))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// What people call the agent.
    pub title: String,
    /// For each name, the first choice whose variables are set counts.
    pub(crate) folders: BTreeMap<String, Vec<String>>,
    pub(crate) programs: Programs,
    pub(crate) rights: Rights,
    /// More rights, each for when the variable of that name is set.
    #[serde(default)]
    pub(crate) when: BTreeMap<String, Rights>,
    pub(crate) named: Named,
    pub(crate) hooks: HookNames,
    pub(crate) tools: BTreeMap<String, ToolArguments>,
}

impl Profile {
    pub(crate) fn shell_tools(&self) -> impl Iterator<Item = &str> {
        let shells = self.tools.iter().filter(|(_, tool)| matches!(tool, ToolArguments::Shell(_)));
        shells.map(|(name, _)| name.as_str())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Programs {
    /// The file names of the agent and of its launchers.
    pub names: Vec<String>,
    /// How the arguments begin when the agent starts a part of itself.
    pub relaunches: Vec<Vec<String>>,
    /// Helpers that it tries in passing, and that would ask. Each is a name, and arguments that it has.
    pub skipped: Vec<Vec<String>>,
    /// First arguments that start no conversation, so that belay adds no options to them.
    pub plain_commands: Vec<String>,
    /// The arguments with which it goes on with its latest conversation.
    pub resume: String,
    /// Options that would turn belay's hooks off, or move the work to a process outside belay.
    pub refused_options: Vec<String>,
}

/// Where the user names more hosts and keys. A key path has dots between its names, and `*` for any.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Named {
    /// Variables that hold a URL.
    pub url_variables: Vec<String>,
    /// The user's and the machine's settings. A project's are never listed: it could name any host.
    pub files: Vec<String>,
    /// Key paths of URLs in those files.
    pub urls: Vec<String>,
    /// Key paths of the names of variables that hold a key.
    pub key_names: Vec<String>,
    /// Key paths of tables of variables that the agent sets for itself.
    pub variables: Vec<String>,
}

/// The agent's names for the events of [`Kind`](crate::hooks::Kind).
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct HookNames {
    pub start: Vec<String>,
    pub prompt: Vec<String>,
    pub before: Vec<String>,
    pub permission: Vec<String>,
    pub after: Vec<String>,
    pub stop: Vec<String>,
}

/// What a tool does, and the arguments that say to what.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ToolArguments {
    Shell(String),
    /// It is a file tool of `belay mcp`, which judges it as it does a script. The argument is the path.
    Served(String),
    Reads(Vec<String>),
    /// It shows names in a folder, by default the working one.
    Lists(Vec<String>),
    /// It shows the content of files in a folder, by default the working one.
    Searches(Vec<String>),
    Writes(Vec<String>),
    /// It reads and writes.
    Edits(Vec<String>),
    /// The argument is a patch in Codex's format.
    Patch(String),
    /// The argument is a URL, or text with URLs in it.
    Fetches(String),
    /// It runs a subagent, whose calls come as events of their own.
    Delegates,
    /// The same, and it attaches each file that this argument names as `@PATH`, with no event.
    DelegatesWithFiles(String),
}
