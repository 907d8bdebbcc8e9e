//! One source of rules: a preset, a file or flags.

use std::time::Duration;

use crate::rule::{Dialect, Part, Subject};
use crate::settings::Setting;
use crate::{Access, Diagnostic, Effect, List, Preset, Rule, Source};
use crate::{commands, glob, network, paths, variables};

/// Rules and settings that are parsed, but not yet tied to a workspace.
#[derive(Clone, Debug)]
pub struct Layer {
    /// The source of rules that are added by method calls.
    pub(crate) source: Source,
    pub(crate) rules: Vec<Rule>,
    pub(crate) settings: Vec<Setting>,
    pub(crate) named_preset: Option<Preset>,
    pub(crate) workspace: Option<String>,
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) notes: Vec<Diagnostic>,
}

impl Layer {
    /// An empty layer, whose rules will name `source_label` as their source.
    pub fn new(source_label: &str) -> Layer {
        Layer::from_source(Source::Label(source_label.into()))
    }

    pub(crate) fn from_source(source: Source) -> Layer {
        Layer {
            source,
            rules: Vec::new(),
            settings: Vec::new(),
            named_preset: None,
            workspace: None,
            warnings: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Where belay is looser than an imported file asks.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// What else such a file holds that is not applied, like rules for other tools.
    pub fn notes(&self) -> &[Diagnostic] {
        &self.notes
    }

    /// The preset that the file asks to sit on. For an import, `workspace`.
    pub fn named_preset(&self) -> Option<Preset> {
        self.named_preset
    }

    /// The workspace that the file names, as written. Only Terminal's format does.
    pub fn workspace(&self) -> Option<&str> {
        self.workspace.as_deref()
    }

    /// Appends a pattern to the list that has this key in a policy file, such as `read.deny`.
    pub fn add(&mut self, key: &str, pattern: &str) -> Result<(), String> {
        let list = List::named(key).ok_or_else(|| format!("there is no list {key}"))?;
        let rule = Rule::new(list, pattern.to_owned(), self.source.clone());
        list.check_pattern(rule.body()).map_err(|why| format!("{key} {pattern:?}: {why}"))?;
        self.rules.push(rule);
        Ok(())
    }

    /// Allows a folder whose name has no wildcards. A relative one starts at the workspace.
    pub fn allow_folder(&mut self, access: Access, path: &[u8]) {
        let text = String::from_utf8_lossy(path).into_owned();
        let rule = Rule::new(List::new(access, Effect::Allow), text, self.source.clone());
        self.rules.push(Rule { dialect: Dialect::LiteralPath(path.into()), ..rule });
    }

    /// Takes a folder, named by an absolute path, back out of those that were allowed before it.
    pub fn except_folder(&mut self, access: Access, path: &[u8]) {
        let text = format!("!{}", String::from_utf8_lossy(path));
        let rule = Rule::new(List::new(access, Effect::Allow), text, self.source.clone());
        self.rules.push(Rule { dialect: Dialect::LiteralPath(path.into()), ..rule });
    }

    /// Allows one command, with any arguments. The name may start with `rshell:`.
    pub fn allow_command(&mut self, name: &str) {
        let pattern = commands::quote_word(name.strip_prefix("rshell:").unwrap_or(name));
        let list = List::new(Subject::Commands, Effect::Allow);
        self.rules.push(Rule::new(list, pattern, self.source.clone()));
    }

    pub fn set_command_default(&mut self, effect: Effect) {
        self.rules.push(Rule::default_of(Subject::Commands, effect, self.source.clone()));
    }

    pub fn set_programs(&mut self, enabled: bool) {
        self.settings.push(Setting::Programs(enabled));
    }

    /// Sets the deadline of a run, and of `belay exec`.
    pub fn set_timeout(&mut self, timeout: Option<Duration>) {
        let timeout = timeout.unwrap_or_default();
        self.settings.extend([Setting::Timeout(timeout), Setting::ExecTimeout(timeout)]);
    }

    pub fn set_keep_jobs(&mut self, enabled: bool) {
        self.settings.push(Setting::KeepJobs(enabled));
    }
}

impl List {
    /// Says what is wrong with a pattern that is meant for this list.
    pub(crate) fn check_pattern(self, pattern: &str) -> Result<(), String> {
        match (self.subject, self.part) {
            (Subject::Commands, _) => commands::check_pattern(pattern),
            (Subject::Network, _) | (_, Part::Network) => network::check_pattern(pattern),
            (Subject::Env, _) | (_, Part::Env) => variables::check_pattern(pattern),
            (_, Part::Hosts) => network::check_binding(pattern),
            (_, Part::Reveal) if pattern.contains(['=', '$', ',', '{']) => {
                Err("give one bare name an entry, like \"DATABASE_URL\"".into())
            }
            (_, Part::Reveal) => Ok(()),
            (_, Part::Shared)
                if glob::has_wildcard(pattern.as_bytes()) || !pattern.starts_with('/') =>
            {
                Err("a shared folder is an absolute path with no wildcards".into())
            }
            _ => paths::check_pattern(pattern),
        }
    }
}
