//! Writes a layer as a `belay.toml`, saying where that cannot decide quite as the layer does.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use belay_text::is_unsafe_to_show;

use crate::rule::{Aim, Dialect, Fallback, Part, Reach, Stage, Subject};
use crate::settings::Setting;
use crate::units::{format_duration, format_size};
use crate::{Access, Anchors, Effect, Layer, List, NoLinks, Policy, Preset, Rule, commands, glob};

impl Layer {
    /// The layer as a policy file. Comments at its top name whatever could not be carried over.
    pub fn to_toml(&self) -> String {
        let mut export = Export { layer: self, tables: BTreeMap::new(), notes: BTreeSet::new() };
        export.add_settings();
        for subject in Subject::ALL {
            subject.parts().iter().for_each(|&part| export.add_list(List::new(subject, part)));
        }
        export.finish()
    }
}

const TABLE_ORDER: &[&str] = &[
    "", "commands", "read", "write", "remove", "network", "env", "secrets", "agent", "exec",
    "undo", "limits",
];

/// Files that programs cannot do without: git's own, and the bundles of certificates. Each row has
/// sample paths to test an imported rule with, and the `!` entry to add if it refuses one.
const NEEDED: [(&[&str], &str); 2] = [
    (&["/work/.git/HEAD", "/work/.git/index.lock"], "!./.git"),
    (
        &["/etc/ssl/cert.pem", "/etc/ssl/certs/ca.crt", "/work/.venv/certifi/cacert.pem"],
        "!/{etc/{ssl,pki/tls}/{certs,cert.pem},etc/pki/ca-trust,usr/{lib/ssl,share/ca-certificates},**/certifi}",
    ),
];

struct Export<'a> {
    layer: &'a Layer,
    /// The keys and written values of each table. The top level's name is empty.
    tables: BTreeMap<&'static str, Vec<(&'static str, String)>>,
    notes: BTreeSet<String>,
}

impl Export<'_> {
    fn set(&mut self, table: &'static str, key: &'static str, value: String) {
        let keys = self.tables.entry(table).or_default();
        keys.retain(|(earlier, _)| *earlier != key);
        keys.push((key, value));
    }

    fn note(&mut self, rule: &Rule, difference: &str) {
        self.notes.insert(format!("{} {:?} {difference}", rule.list, rule.text));
    }

    fn add_settings(&mut self) {
        self.set("", "version", "1".into());
        if let Some(preset) = self.layer.named_preset {
            self.set("", "preset", quoted(preset.name()));
        }
        if let Some(folder) = &self.layer.workspace {
            self.notes
                .insert(format!("the workspace was {folder:?}: keep this file in that folder"));
        }
        let time = |duration| quoted(&format_duration(duration));
        for &setting in &self.layer.settings {
            let (table, key, value) = match setting {
                Setting::Timeout(duration) => ("", "timeout", time(duration)),
                Setting::Programs(enabled) => ("", "programs", enabled.to_string()),
                Setting::Confine(mode) => ("", "confine", quoted(mode.name())),
                Setting::KeepJobs(enabled) => ("", "keep_jobs", enabled.to_string()),
                Setting::ExecMaxArgs(count) => ("exec", "max_args", count.to_string()),
                Setting::ExecStrictArgs(enabled) => ("exec", "strict_args", enabled.to_string()),
                Setting::ExecNoShell(enabled) => ("exec", "no_shell", enabled.to_string()),
                Setting::ExecTimeout(duration) => ("exec", "timeout", time(duration)),
                Setting::UndoMaxSize(bytes) => ("undo", "max_size", quoted(&format_size(bytes))),
                Setting::UndoMaxAge(duration) => ("undo", "max_age", time(duration)),
                Setting::Limit(limit, amount) => ("limits", limit.key(), limit.spell(amount)),
            };
            self.set(table, key, value);
        }
    }

    fn add_list(&mut self, list: List) {
        let mut rules: Vec<&Rule> =
            self.layer.rules.iter().filter(|rule| rule.list == list).collect();
        let value = match (list.part, rules.last()) {
            (Part::Default, _) => self.default_of(list).map(|effect| quoted(effect.name())),
            (_, None) => None,
            (Part::Hosts, _) => Some(table_of_bindings(&rules)),
            (Part::Toolchains, Some(rule)) => Some(rule.text.to_string()),
            _ => {
                rules.retain(|rule| !refuses_everything_outside(rule) && !self.is_overruled(rule));
                // A `!` takes back every earlier entry that it matches. Some rules are written with
                // a `!` after them, so they go first, where it cannot reach the others.
                rules.sort_by_key(|rule| {
                    (rule.reach != Reach::BeyondPreset, !allows_bare_program(rule))
                });
                Some(self.array(list, &rules)).filter(|_| !rules.is_empty())
            }
        };
        if let Some(value) = value {
            self.set(list.table(), list.key(), value);
        }
    }

    /// The strictest effect that an import gives to everything beyond the preset's grants.
    fn effect_outside(&self, subject: Subject) -> Option<Effect> {
        let has_entry = |&effect: &Effect| {
            let list = List::new(subject, effect);
            self.layer
                .rules
                .iter()
                .any(|rule| rule.list == list && refuses_everything_outside(rule))
        };
        Effect::STRICTEST_FIRST.into_iter().find(has_entry)
    }

    fn default_of(&self, list: List) -> Option<Effect> {
        let is_set = self.layer.rules.iter().any(|rule| rule.list == list);
        let own = is_set.then(|| Fallback::find(&self.layer.rules, list.subject).effect);
        own.max(self.effect_outside(list.subject))
    }

    /// Whether a rule must be left out, with a note. Either our format cannot express it, or it is
    /// an allow that lost to a rule for every file, and would win now that this is only a
    /// `default`.
    fn is_overruled(&mut self, rule: &Rule) -> bool {
        let is_beaten = |subject| self.effect_outside(subject).is_some();
        if rule.aim == Aim::FileTools {
            self.note(rule, "is left out: it was for the agent's file tools alone");
            return true;
        }
        let is_overruled = rule.list.part == Part::Allow
            && rule.list.subject.is_about_paths()
            && (is_beaten(rule.list.subject) || is_beaten(Subject::Read));
        if is_overruled {
            self.note(rule, "is left out, since a rule for every file overruled it");
        }
        is_overruled
    }

    fn array(&mut self, list: List, rules: &[&Rule]) -> String {
        let is_limited =
            |rule: &Rule| rule.reach == Reach::BeyondPreset && list.part != Part::Allow;
        let mut entries = Vec::new();
        for (position, rule) in rules.iter().enumerate() {
            if rule.reach == Reach::WithinItsGroup {
                self.note(rule, "now also takes back the entries before it that lie within it");
            }
            entries.extend(self.entries_for(rule));
            if is_limited(rule) && !rule.is_negated() {
                self.note(rule, "now also reaches any system folder or scratch within it");
            }
            if is_limited(rule) && rules.get(position + 1).is_none_or(|next| !is_limited(next)) {
                entries.push("!.".into());
            }
            if rule.is_negated() && rule.stage == Some(Stage::Tightening) && is_limited(rules[0]) {
                self.note(rule, "now also takes back the entries made from external_directory");
            }
        }
        if rules.iter().any(|rule| rule.aim == Aim::Agent && list.part != Part::Allow) {
            entries.extend(self.exceptions_for_programs(list));
        }
        let mut lines: Vec<String> =
            entries.iter().map(|entry| format!("  {},\n", quoted(entry))).collect();
        let is_import = rules.iter().any(|rule| rule.stage.is_some());
        if is_import
            && list.part != Part::Allow
            && entries.iter().any(|entry| entry.starts_with('!'))
        {
            self.notes.insert(format!(
                "a \"!\" in {list} now also takes back entries of your user policy"
            ));
            lines.extend(self.restored_guards(list));
        }
        format!("[\n{}]", lines.concat())
    }

    /// An imported rule spares the files that programs need, and a rule in `belay.toml` does not.
    /// So these `!` entries are added, although they open the files to the agent too.
    fn exceptions_for_programs(&mut self, list: List) -> Vec<String> {
        self.notes.insert(format!(
            "{list} now binds programs in installed packages and system folders too"
        ));
        let anchors = Anchors { workspace: "/work".into(), ..Anchors::default() };
        let layers = vec![Layer::preset(Preset::Workspace), self.layer.clone()];
        let policy = Policy::new(layers, None, &anchors, Arc::new(NoLinks));
        let access = if list.subject == Subject::Read { Access::Read } else { Access::Write };
        let is_refused = |path: &&str| {
            let rule = policy.decide_path(access, path.as_bytes(), None).rule;
            rule.list == list && rule.aim == Aim::Agent && !refuses_everything_outside(rule)
        };
        let mut exceptions = Vec::new();
        for (_, exception) in NEEDED.iter().filter(|(samples, _)| samples.iter().any(is_refused)) {
            self.notes.insert(format!("{list} {exception:?} is added, so that programs work"));
            exceptions.push((*exception).to_owned());
        }
        exceptions
    }

    /// An import's `!` cannot lift the preset's guards, but a file's can, so they are said again.
    fn restored_guards(&mut self, list: List) -> Vec<String> {
        let preset = Layer::preset(Preset::Workspace);
        let (exceptions, guards): (Vec<_>, Vec<_>) = preset
            .rules
            .iter()
            .filter(|rule| rule.list == list)
            .partition(|rule| rule.is_negated());
        for exception in exceptions {
            self.note(exception, "of the preset no longer applies");
        }
        let heading = "  # The preset's own, which a \"!\" above must not lift\n";
        let heading = guards.first().map(|_| heading.to_owned());
        heading
            .into_iter()
            .chain(guards.iter().map(|rule| format!("  {},\n", quoted(&rule.text))))
            .collect()
    }

    fn entries_for(&mut self, rule: &Rule) -> Vec<String> {
        match &rule.dialect {
            Dialect::CommandLine => return self.entries_for_line(rule),
            Dialect::LiteralPath(path) => {
                let start = if path.starts_with(b"/") { "" } else { "./" };
                return vec![format!("{start}{}", glob::escape(&rule.text))];
            }
            Dialect::ExactPath => {
                self.notes.insert(
                    "a path pattern that matches a folder now covers what is beneath it".into(),
                );
            }
            Dialect::Native | Dialect::Description => {}
        }
        vec![rule.text.to_string()]
    }

    fn entries_for_line(&mut self, rule: &Rule) -> Vec<String> {
        let escape = |word: &str| match word {
            "" => "''".into(),
            // An operator that was quoted in the original must stay a plain word.
            _ if !word.contains(['\'', '"']) && commands::first_operator(word).is_some() => {
                format!("\\{word}")
            }
            _ => glob::escape_except(word, "*?{}").replace('\'', r"\'").replace('"', "\\\""),
        };
        let words: Vec<String> = rule.body().split(' ').map(escape).collect();
        let last = words.len() - 1;
        let mut written = Vec::new();
        for (position, word) in words.iter().enumerate() {
            let inner = if position == last { word.trim_end_matches('*') } else { word };
            if word != "*" && inner.contains('*') {
                self.note(rule, "has a `*` within a word, which no longer spans several words");
            }
            written.push(match word.as_str() {
                "*" if position < last => "* **".into(),
                _ if position == last && word != "*" && word.ends_with('*') => format!("{word} *"),
                _ => word.clone(),
            });
        }
        let entry = format!("{}{}", if rule.is_negated() { "!" } else { "" }, written.join(" "));
        if allows_bare_program(rule) {
            return vec![entry.clone(), format!("!{entry} * *")];
        }
        if is_bare_program(rule) && rule.is_negated() {
            self.note(rule, "is left out: one word would now stand for any arguments");
            return Vec::new();
        }
        if is_bare_program(rule) {
            self.note(rule, "now matches with any arguments too");
        }
        vec![entry]
    }

    fn finish(self) -> String {
        let ignored = self.layer.warnings.iter().chain(&self.layer.notes);
        let ignored = ignored.map(|remark| remark.message().to_owned());
        let notes: BTreeSet<String> = self.notes.into_iter().chain(ignored).collect();
        let mut text = String::new();
        if !notes.is_empty() {
            text += "# Not carried over exactly:\n";
            text.extend(notes.iter().map(|note| format!("# - {note}\n")));
        }
        for (table, keys) in TABLE_ORDER.iter().filter_map(|table| self.tables.get_key_value(table))
        {
            text.extend((!table.is_empty()).then(|| format!("\n[{table}]\n")));
            text.extend(keys.iter().map(|(key, value)| format!("{key} = {value}\n")));
        }
        text
    }
}

fn table_of_bindings(rules: &[&Rule]) -> String {
    let mut hosts: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (name, host) in rules.iter().filter_map(|rule| rule.text.rsplit_once('=')) {
        hosts.entry(name).or_default().push(quoted(host));
    }
    let keys = hosts.iter().map(|(name, all)| format!("{} = [{}]", quoted(name), all.join(", ")));
    format!("{{ {} }}", keys.collect::<Vec<_>>().join(", "))
}

/// Whether an imported rule refuses everything but what the preset grants. `belay.toml` can say
/// that only as a `default`.
fn refuses_everything_outside(rule: &Rule) -> bool {
    rule.reach == Reach::BeyondPreset && rule.text == "/" && rule.list.part != Part::Allow
}

/// An imported `ls` matches only `ls` with no arguments. Ours matches any.
fn is_bare_program(rule: &Rule) -> bool {
    rule.dialect == Dialect::CommandLine && !rule.text.contains(' ') && !rule.text.ends_with('*')
}

fn allows_bare_program(rule: &Rule) -> bool {
    is_bare_program(rule) && rule.list.part == Part::Allow
}

fn quoted(text: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        ..='\u{ffff}' if is_unsafe_to_show(character) => format!("\\u{:04X}", u32::from(character)),
        _ if is_unsafe_to_show(character) => format!("\\U{:08X}", u32::from(character)),
        _ => character.into(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
