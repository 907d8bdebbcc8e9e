//! What the readers of other tools' formats share.

use super::diagnostic::{closest, suggestion};
use super::document::{Document, Outcome};
use super::native;
use crate::rule::{Dialect, Reach, Stage, Subject};
use crate::{Effect, Layer, List, Preset, Rule, commands, glob};

const MOST_WARNINGS: usize = 100;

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
        let message = match self.layer.warnings.len() {
            ..MOST_WARNINGS => message.into(),
            MOST_WARNINGS => "further warnings are left out".into(),
            _ => return,
        };
        self.layer.warnings.push(self.document.problem(offset, message));
    }

    pub fn warn_meaningless(&mut self, offset: usize, name: &str) {
        self.warn(offset, format!("`{name}` has no meaning in belay and is ignored"));
    }

    /// Warns of a rule for a tool that is not among `ours`. What looks like a slip is an error,
    /// since a deny would otherwise be dropped.
    pub fn skip_other_tool(&mut self, name: &str, ours: &[&str], offset: usize) -> Outcome {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.:*?".contains(&byte);
        if closest(name, ours).is_some() || name.is_empty() || !name.bytes().all(is_plain) {
            let problem = self.document.problem(offset, format!("unknown tool {name:.80?}"));
            return Err(problem.with_help(suggestion(name, ours)));
        }
        self.warn_meaningless(offset, name);
        Ok(())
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

    /// Warns, and returns true, if `line` spans more than one command's words.
    pub fn warn_of_operator(&mut self, line: &str, offset: usize) -> bool {
        let Some(operator) = commands::first_operator(line) else { return false };
        self.warn(
            offset,
            format!(
                "{line:.80?} is ignored: belay judges each command alone, without `{operator}`"
            ),
        );
        true
    }

    /// A pattern for a whole command line, or `None`, with a warning, if it can never match.
    pub fn command_line(
        &mut self,
        line: &str,
        effect: Effect,
        offset: usize,
    ) -> Outcome<Option<Pattern>> {
        if self.warn_of_operator(line, offset) {
            return Ok(None);
        }
        let first_word = line.split_whitespace().next().unwrap_or("");
        let checked = self.document.check_pattern(offset, line.trim(), commands::check_typography);
        let never_matches: String = match checked {
            // Tools save whole scripts as allow rules. Dropping one of those is safe.
            Err(problem) if effect == Effect::Allow => problem.help().unwrap_or_default().into(),
            Err(problem) => return Err(problem),
            _ if first_word.contains('=') && !first_word.contains('*') => {
                "belay judges a command without the assignments before it".into()
            }
            _ if without_quotes(first_word).starts_with('!') => "it names no command".into(),
            _ => {
                let text = without_quotes(&line.split_whitespace().collect::<Vec<_>>().join(" "));
                return Ok(Some(Pattern {
                    text,
                    dialect: Dialect::CommandLine,
                    reach: Reach::Everywhere,
                }));
            }
        };
        self.warn(offset, format!("{line:.80?} is ignored: {never_matches}"));
        Ok(None)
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
