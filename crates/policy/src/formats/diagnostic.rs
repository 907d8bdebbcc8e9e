//! Messages that point at a place in a policy file.

use std::fmt;
use std::sync::Arc;

/// How much of a long line is shown on each side of the place.
const CONTEXT: usize = 60;

/// An error or a warning about a policy file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    file: Arc<str>,
    line: u32,
    column: usize,
    before: String,
    after: String,
    message: String,
    help: Option<String>,
}

impl Diagnostic {
    /// `before` and `after` are the parts of the line on each side of the place.
    pub(super) fn new(
        file: Arc<str>,
        line: u32,
        before: &str,
        after: &str,
        message: String,
    ) -> Self {
        let column = before.chars().count() + 1;
        let before = printable(before.chars().skip(column.saturating_sub(CONTEXT)));
        let after = printable(after.chars().take(CONTEXT));
        let message = printable(message.chars());
        Diagnostic(Box::new(Details { file, line, column, before, after, message, help: None }))
    }

    pub(super) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    pub fn line(&self) -> u32 {
        self.0.line
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The suggested fix.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The place and the message on one line, as suits a warning.
    pub fn summary(&self) -> String {
        format!("{}:{}:{}: {}", self.0.file, self.0.line, self.0.column, self.0.message)
    }
}

/// A file from a stranger's repository must not be able to drive the terminal.
fn printable(characters: impl Iterator<Item = char>) -> String {
    let replace = |character: char| match character {
        '\t' | '\n' => ' ',
        _ if character.is_control() => '\u{fffd}',
        _ => character,
    };
    characters.map(replace).collect()
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Details { line, before, after, help, .. } = &*self.0;
        let margin = " ".repeat(line.to_string().len());
        formatter.write_str(&self.summary())?;
        if !(before.is_empty() && after.is_empty()) {
            let indent = " ".repeat(before.chars().count());
            write!(formatter, "\n {line} | {before}{after}\n {margin} | {indent}^")?;
        }
        help.iter().try_for_each(|help| write!(formatter, "\n {margin} = help: {help}"))
    }
}

impl std::error::Error for Diagnostic {}

/// The one of `known` that `word` is most likely a slip for.
pub(super) fn closest<'a>(word: &str, known: &[&'a str]) -> Option<&'a str> {
    let plain = |text: &str| text.to_lowercase().replace(['_', '-', ' '], "");
    let word = plain(word);
    let distances = known.iter().map(|name| (strsim::osa_distance(&word, &plain(name)), *name));
    let near = distances.filter(|(distance, name)| *distance <= (name.len() / 3).clamp(1, 2));
    near.min().map(|(_, name)| name)
}

/// "Did you mean", or else the choices.
pub(super) fn suggestion(word: &str, known: &[&str]) -> String {
    match closest(word, known) {
        Some(name) => format!("did you mean `{name}`?"),
        None => format!("use one of: {}", known.join(", ")),
    }
}
