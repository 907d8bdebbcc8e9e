//! What the readers of other tools' formats share.

use super::document::{Document, Outcome};
use super::native;
use crate::rule::{Dialect, Reach, Stage, Subject};
use crate::{Effect, Layer, List, Preset, Rule, commands, glob};

/// An imported pattern in our terms, not yet in a list.
#[derive(Clone)]
pub(super) struct Pattern {
    pub text: String,
    pub dialect: Dialect,
    pub reach: Reach,
}

impl Pattern {
    pub fn new(text: impl Into<String>, reach: Reach) -> Pattern {
        Pattern { text: text.into(), dialect: Dialect::Native, reach }
    }

    /// Every file but the system's and scratch, without which no program could even start.
    pub fn every_file() -> Vec<Pattern> {
        vec![Pattern::new(".", Reach::Everywhere), Pattern::new("/", Reach::BeyondPreset)]
    }
}

pub(super) struct Import<'a> {
    pub document: &'a Document<'a>,
    pub layer: &'a mut Layer,
}

impl<'a> Import<'a> {
    pub fn new(document: &'a Document<'a>, layer: &'a mut Layer) -> Import<'a> {
        layer.named_preset = Some(Preset::Workspace);
        Import { document, layer }
    }

    pub fn warn(&mut self, offset: usize, message: impl Into<String>) {
        self.layer.warnings.push(self.document.problem(offset, message));
    }

    pub fn warn_meaningless(&mut self, offset: usize, name: &str) {
        self.warn(offset, format!("`{name}` has no meaning in belay and is ignored"));
    }

    pub fn set_default(&mut self, subject: Subject, effect: Effect, offset: usize) {
        self.layer.rules.push(Rule::default_of(subject, effect, self.document.source_at(offset)));
    }

    pub fn add(&mut self, list: List, pattern: Pattern, stage: Stage, offset: usize) -> Outcome {
        let Pattern { text, dialect, reach } = pattern;
        let rule = Rule::new(list, text, self.document.source_at(offset));
        let rule = Rule { dialect, reach, stage: Some(stage), ..rule };
        if rule.dialect != Dialect::CommandLine {
            native::check_rule(self.document, offset, &rule)?;
        }
        self.layer.rules.push(rule);
        Ok(())
    }

    /// Grants a folder that is named without wildcards.
    pub fn add_writable_folder(&mut self, folder: &str, offset: usize) -> Outcome {
        let start =
            if folder.is_empty() || folder.starts_with(['/', '~', '$']) { "" } else { "./" };
        let pattern = Pattern::new(format!("{start}{}", glob::escape(folder)), Reach::Everywhere);
        self.add(List::new(Subject::Write, Effect::Allow), pattern, Stage::Deciding, offset)
    }

    /// A pattern for a whole command line, or `None`, with a warning, if it can never match.
    pub fn command_line(&mut self, line: &str, offset: usize) -> Option<Pattern> {
        let first_word = line.split_whitespace().next().unwrap_or("");
        let never_matches = if let Some(operator) = commands::first_operator(line) {
            format!("belay judges each command alone, without `{operator}`")
        } else if first_word.contains('=') && !first_word.contains('*') {
            "belay judges a command without the assignments before it".into()
        } else if first_word.is_empty() || first_word.starts_with('!') {
            "it names no command".into()
        } else if let Err(problem) = self.document.check_pattern(offset, line.trim(), |_| Ok(())) {
            problem.help().unwrap_or_default().into()
        } else {
            let words: Vec<_> = line.split_whitespace().collect();
            let text = without_quotes(&words.join(" "));
            return Some(Pattern { text, dialect: Dialect::CommandLine, reach: Reach::Everywhere });
        };
        self.warn(offset, format!("{line:?} is ignored: {never_matches}"));
        None
    }
}

/// Other tools match a command as typed. We match its words once their quotes are gone.
fn without_quotes(line: &str) -> String {
    let mut open = None;
    let is_kept = |&character: &char| {
        let is_quote = open.map_or(matches!(character, '\'' | '"'), |open| open == character);
        if is_quote {
            open = open.xor(Some(character));
        }
        !is_quote
    };
    line.chars().filter(is_kept).collect()
}
