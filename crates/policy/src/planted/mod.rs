//! Code that is planted for the user to run unawares: the settings, in files that are otherwise
//! ordinary, which make git or an editor run a command. `presets/planted-code.toml` lists them.
//!
//! Only what a write adds is reported, so a command that the user set up never causes an ask.

mod git;
mod git_config;
mod header;
mod json;

use std::sync::LazyLock;

pub use git::{GitFile, folder_named_by, is_git_folder, may_supply_git_settings};
pub(crate) use git::{GitPath, paths_that_git_reads};
pub use git::{paths_in_git_config, places_of_hooks};
pub use git_config::parse as parse_git_config;

use crate::built_in::PLANTED_CODE;
use crate::glob::{self, Mode};

/// One setting of a file. Its name has all its parts, joined by dots.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    pub name: Vec<u8>,
    pub value: Vec<u8>,
}

/// A kind of file that holds settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    GitConfig,
    EditorJson,
    /// The YAML at the top of a skill or a prompt.
    PromptHeader,
}

fn patterns(key: &str) -> Vec<String> {
    glob::all_alternatives(PLANTED_CODE.list(key))
}

impl Format {
    /// The format of an editor's or an agent's file, by its path from the workspace.
    pub fn of_project_file(relative: &[u8]) -> Option<Format> {
        static FILES: LazyLock<[(Format, Vec<String>); 2]> = LazyLock::new(|| {
            [
                (Format::EditorJson, patterns("editor-files")),
                (Format::PromptHeader, patterns("prompt-files")),
            ]
        });
        let matches = |pattern: &String| glob::matches(pattern.as_bytes(), relative, Mode::Path);
        FILES.iter().find(|(_, files)| files.iter().any(matches)).map(|(format, _)| *format)
    }

    /// The settings that run code, and that `new` has but `old` has not.
    ///
    /// Content that cannot be read is an error, since another reader may make something of it.
    pub fn planted(self, old: &[u8], new: &[u8]) -> Result<Vec<Setting>, String> {
        let known = self.parse(old).unwrap_or_default();
        let known: std::collections::HashSet<_> = known.iter().collect();
        let mut settings = self.parse(new)?;
        // `git clone --mirror` makes a bare repository, whose pushes are meant to overwrite.
        if settings.iter().any(|it| it.name == b"core.bare" && it.value == b"true") {
            settings
                .retain(|it| !(it.name.starts_with(b"remote.") && it.name.ends_with(b".mirror")));
        }
        settings.retain(|it| !known.contains(it) && self.runs_code(it));
        Ok(settings)
    }

    fn parse(self, content: &[u8]) -> Result<Vec<Setting>, String> {
        match self {
            Format::GitConfig => git_config::parse(content),
            Format::EditorJson => json::parse(content),
            Format::PromptHeader => Ok(header::keys_among(PLANTED_CODE.list("prompt"), content)),
        }
    }

    fn runs_code(self, setting: &Setting) -> bool {
        static GIT: LazyLock<Vec<String>> = LazyLock::new(|| patterns("git"));
        static EDITOR: LazyLock<Vec<String>> = LazyLock::new(|| patterns("editor"));
        let (name, value) = (setting.name.to_ascii_lowercase(), setting.value.to_ascii_lowercase());
        // git splits an alias at any kind of blank.
        let value: Vec<_> =
            value.iter().map(|&it| if it.is_ascii_whitespace() { b' ' } else { it }).collect();
        let matches = |pattern: &&String| {
            let body = pattern.strip_prefix('!').unwrap_or(pattern);
            let (wanted_name, wanted_value) = body.split_once('=').unwrap_or((body, "*"));
            glob::matches(wanted_name.as_bytes(), &name, Mode::Text)
                && glob::matches(wanted_value.as_bytes(), &value, Mode::Text)
        };
        let list = match self {
            Format::GitConfig => &GIT,
            Format::EditorJson => &EDITOR,
            Format::PromptHeader => return true,
        };
        list.iter().rfind(matches).is_some_and(|pattern| !pattern.starts_with('!'))
    }
}
