//! Messages that point at a place in a policy file.

use std::fmt;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use belay_text::printable;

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
    pub(crate) fn new(
        file: Arc<str>,
        line: u32,
        before: &str,
        after: &str,
        message: String,
    ) -> Self {
        let column = before.chars().count() + 1;
        // A file from a stranger's repository must not be able to drive the terminal.
        let shown = |text: String| printable(text.replace(['\t', '\n'], " "));
        let before = shown(before.chars().skip(column.saturating_sub(CONTEXT)).collect());
        let (after, message) = (shown(after.chars().take(CONTEXT).collect()), shown(message));
        Diagnostic(Box::new(Details { file, line, column, before, after, message, help: None }))
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(printable(help.into()));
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

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Details { line, before, after, help, .. } = &*self.0;
        let text = format!("{before}{after}");
        let place = AnnotationKind::Primary.span(before.len()..before.len());
        let excerpt = Snippet::source(&text).line_start(*line as usize).annotation(place);
        let details = Group::with_level(Level::ERROR)
            .elements((!text.is_empty()).then_some(excerpt))
            .elements(help.iter().map(|help| Level::HELP.message(help)));
        formatter.write_str(&self.summary())?;
        match details.is_empty() {
            true => Ok(()),
            false => write!(formatter, "\n{}", Renderer::plain().render(&[details])),
        }
    }
}

impl std::error::Error for Diagnostic {}

/// The one of `known` that `word` is most likely a slip for.
pub(crate) fn closest<'a>(word: &str, known: &[&'a str]) -> Option<&'a str> {
    let plain = |text: &str| text.to_lowercase().replace(['_', '-', ' '], "");
    let word = plain(word);
    let distances = known.iter().map(|name| (strsim::osa_distance(&word, &plain(name)), *name));
    let near = distances.filter(|(distance, name)| *distance <= (name.len() / 3).clamp(1, 2));
    near.min().map(|(_, name)| name)
}

/// "Did you mean", or else the choices.
pub(crate) fn suggestion(word: &str, known: &[&str]) -> String {
    match closest(word, known) {
        Some(name) => format!("did you mean `{name}`?"),
        None => format!("use one of: {}", known.join(", ")),
    }
}
