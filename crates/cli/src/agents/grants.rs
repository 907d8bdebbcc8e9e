//! The rules that are added to the policy for one call of an agent.

use std::path::Path;

use belay_shell::Builder;
use serde_json::Value;

use crate::files::locate;

/// Each entry is a key of the policy file, and a pattern to append to its list.
#[derive(Default)]
pub(super) struct Grants(Vec<(&'static str, String)>);

impl Grants {
    pub fn add(&mut self, list: &'static str, patterns: &[&str]) {
        self.0.extend(patterns.iter().map(|&pattern| (list, pattern.into())));
    }

    /// A policy cannot spell a path that is not UTF-8, so such a one gets no rule.
    pub fn add_path(&mut self, list: &'static str, path: &Path) {
        let pattern = path.to_str().filter(|_| path.is_absolute());
        self.0.extend(pattern.map(|path| (list, belay_policy::literal_pattern(path))));
    }

    /// Gemini CLI takes its environment, and so belay's, from the project's `.env` when it starts.
    pub fn guard_gemini(&mut self) {
        if std::env::var_os("GEMINI_CLI").is_some() {
            self.add("write.ask", &["./.env"]);
        }
    }

    pub fn apply(mut self, builder: Builder) -> Builder {
        self.0.sort_by_key(|(list, _)| *list);
        let line = |entries: &[(&str, String)]| {
            // JSON's lists of strings are TOML's too.
            let patterns: Value = entries.iter().map(|(_, pattern)| &pattern[..]).collect();
            format!("{} = {patterns}\n", entries[0].0)
        };
        match self.0.is_empty() {
            true => builder,
            false => builder
                .policy_text(self.0.chunk_by(|a, b| a.0 == b.0).map(line).collect::<String>()),
        }
    }
}

/// Keeps scripts from replacing what the agent will start next time.
pub fn for_server(builder: Builder) -> Builder {
    let started_as = std::env::args_os().next();
    let link = started_as.and_then(|name| locate(&name).ok());
    let mut grants = Grants::default();
    grants.guard_gemini();
    grants.apply(link.into_iter().chain(std::env::current_exe()).fold(builder, Builder::protect))
}
