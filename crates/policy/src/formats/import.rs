//! What the readers of other tools' formats share.
//!
//! No rule is dropped in silence. One that leaves belay looser than its tool gets a warning, which
//! the user is shown. Any other gets a note, which `belay policy` lists.

use super::document::{Document, Field, Outcome};
use super::{MOST_PATTERNS, Origin, native};
use crate::diagnostic::{closest, suggestion};
use crate::rule::{Aim, Dialect, Reach, Stage, Subject};
use crate::{Diagnostic, Effect, Layer, List, Preset, Rule, commands, glob};

const MOST_REMARKS: usize = 100;

/// An imported pattern in our terms, not yet in a list.
#[derive(Clone)]
pub(super) struct Pattern {
    pub text: String,
    pub dialect: Dialect,
    pub reach: Reach,
    pub aim: Aim,
}

impl Pattern {
    pub fn new(text: impl Into<String>, reach: Reach) -> Pattern {
        Pattern { text: text.into(), dialect: Dialect::Native, reach, aim: Aim::Everyone }
    }

    /// Every file but the system's and scratch, without which no program could even start.
    pub fn every_file(subject: Subject) -> Vec<Pattern> {
        // Whoever may change no file is not meant to commit or install either.
        let aim = if subject == Subject::Read { Aim::Agent } else { Aim::Everyone };
        [Pattern::new(".", Reach::Everywhere), Pattern::new("/", Reach::BeyondPreset)]
            .map(|pattern| Pattern { aim, ..pattern })
            .into()
    }
}

/// A file of another tool's that is being read into a layer.
pub(super) struct Import<'a> {
    pub document: &'a Document<'a>,
    pub origin: &'a Origin<'a>,
    pub layer: &'a mut Layer,
    groups: u32,
}

impl<'a> Import<'a> {
    pub fn new(document: &'a Document<'a>, origin: &'a Origin, layer: &'a mut Layer) -> Import<'a> {
        layer.named_preset = Some(Preset::Workspace);
        Import { document, origin, layer, groups: 0 }
    }

    /// A stage for entries that only their own exceptions may take back.
    pub fn new_group(&mut self) -> Stage {
        self.groups += 1;
        Stage::Group(self.groups)
    }

    /// Says that belay is looser here than the file asks.
    pub fn warn(&mut self, offset: usize, message: impl Into<String>) {
        remark(&mut self.layer.warnings, self.document, offset, message.into());
    }

    /// Says that something is left out at no risk.
    pub fn note(&mut self, offset: usize, message: impl Into<String>) {
        remark(&mut self.layer.notes, self.document, offset, message.into());
    }

    pub fn note_meaningless(&mut self, offset: usize, name: &str) {
        self.note(offset, format!("`{name}` has no meaning in belay and is ignored"));
    }

    /// Says why a rule is left out.
    pub fn skip(&mut self, effect: Effect, rule: &str, why: &str, offset: usize) {
        let message = format!("{rule:.80?} is ignored: {why}");
        if effect == Effect::Allow {
            self.note(offset, message)
        } else {
            self.warn(offset, message)
        }
    }

    /// Leaves out a rule for a tool that is not among `ours`. A name that looks like a misspelling
    /// of one of ours is an error, since a deny would otherwise be dropped.
    pub fn skip_other_tool(
        &mut self,
        name: &str,
        ours: &[&str],
        effect: Effect,
        offset: usize,
    ) -> Outcome {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.:*?".contains(&byte);
        if effect != Effect::Allow && (closest(name, ours).is_some() || !name.is_ascii()) {
            let problem = self.document.problem(offset, format!("unknown tool {name:.80?}"));
            return Err(problem.with_help(suggestion(name, ours)));
        }
        match name.starts_with(|it: char| it.is_alphabetic() || it == '*')
            && name.bytes().all(is_plain)
        {
            true => self.note_meaningless(offset, name),
            false => self.skip(effect, name, "it names no tool", offset),
        }
        Ok(())
    }

    /// Leaves out a key that is not among `ours`, unless it looks like a misspelling of one.
    pub fn skip_other_key(&mut self, field: &Field, ours: &[&str]) -> Outcome {
        if closest(&field.key, ours).is_some() {
            return Err(self.document.unknown_key(field, ours));
        }
        self.note_meaningless(field.offset, &field.key);
        Ok(())
    }

    pub fn set_default(&mut self, subject: Subject, effect: Effect, offset: usize) {
        self.layer.rules.push(Rule::default_of(subject, effect, self.document.source_at(offset)));
    }

    pub fn add(&mut self, list: List, pattern: Pattern, stage: Stage, offset: usize) -> Outcome {
        let Pattern { text, dialect, reach, aim } = pattern;
        let rule = Rule::new(list, text, self.document.source_at(offset));
        let rule = Rule { dialect, reach, aim, stage: Some(stage), ..rule };
        if self.layer.rules.len() > MOST_PATTERNS {
            return Err(super::too_many_patterns(self.document));
        }
        if rule.dialect != Dialect::CommandLine {
            native::check_rule(self.document, offset, &rule)?;
        }
        self.layer.rules.push(rule);
        Ok(())
    }

    /// Adds a pattern that the other tool may have saved by itself, perhaps on another system. If
    /// it is invalid and would only have loosened the policy, it gets a note in place of an error.
    pub fn add_foreign(
        &mut self,
        list: List,
        pattern: Pattern,
        stage: Stage,
        offset: usize,
    ) -> Outcome {
        let loosens = list.part.grants() != pattern.text.starts_with('!');
        match self.add(list, pattern, stage, offset) {
            Err(ref problem) if loosens && let Some(why) = problem.help() => {
                self.note(offset, format!("{} is ignored: {why}", problem.message()));
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// Grants a folder that is named without wildcards.
    pub fn add_writable_folder(&mut self, folder: &str, offset: usize) -> Outcome {
        let start =
            if folder.is_empty() || folder.starts_with(['/', '~', '$']) { "" } else { "./" };
        let pattern = Pattern::new(format!("{start}{}", glob::escape(folder)), Reach::Everywhere);
        self.add_foreign(List::new(Subject::Write, Effect::Allow), pattern, Stage::Deciding, offset)
    }

    /// Leaves out a pattern with a shell operator such as `|`, and says whether it did. Each
    /// command is judged alone, so it could never match.
    pub fn skip_if_compound(&mut self, line: &str, effect: Effect, offset: usize) -> bool {
        let Some(operator) = commands::first_operator(line) else { return false };
        let why = format!("belay judges each command alone, without `{operator}`");
        self.skip(effect, line, &why, offset);
        true
    }

    /// Warns of a deny or an ask that holds shell syntax such as `$(…)`. The shell has removed that
    /// by the time a command is judged.
    pub fn warn_of_syntax(&mut self, line: &str, effect: Effect, offset: usize) {
        let rest = without_quoted(line).replace("${HOME}", "").replace("$HOME", "");
        let syntax = rest.chars().find(|character| "|;&<>`$".contains(*character));
        if let (Some(syntax), Effect::Ask | Effect::Deny) = (syntax, effect) {
            let why = format!("belay judges a command once the shell has dealt with `{syntax}`");
            self.warn(offset, format!("{line:.80?} matches only as an argument's text: {why}"));
        }
    }

    /// A pattern for a whole command line, or `None`, with a warning, if it can never match.
    pub fn command_line(
        &mut self,
        line: &str,
        effect: Effect,
        offset: usize,
    ) -> Outcome<Option<Pattern>> {
        if self.skip_if_compound(line, effect, offset) {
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
                self.warn_of_syntax(line, effect, offset);
                let pattern = Pattern::new(text, Reach::Everywhere);
                return Ok(Some(Pattern { dialect: Dialect::CommandLine, ..pattern }));
            }
        };
        self.skip(effect, line, &never_matches, offset);
        Ok(None)
    }
}

/// Adds a remark, unless the same has been made.
fn remark(remarks: &mut Vec<Diagnostic>, document: &Document, offset: usize, message: String) {
    let message = match remarks.len() {
        ..MOST_REMARKS => message,
        MOST_REMARKS => "further remarks are left out".into(),
        _ => return,
    };
    if remarks.iter().all(|earlier| earlier.message() != message) {
        remarks.push(document.problem(offset, message));
    }
}

/// What stands outside single quotes.
fn without_quoted(line: &str) -> String {
    line.split('\'').step_by(2).collect()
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
