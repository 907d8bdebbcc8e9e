//! `~` and `$HOME` in a command pattern.
//!
//! Commands are judged after expansion, when the shell has put the home folder in their place.

use super::words::quote_word;
use crate::Rule;
use crate::rule::Dialect;

/// `rule` with `home` written out, or `None` if it does not name the home folder.
pub(super) fn written_out(rule: &Rule, home: &str) -> Option<Rule> {
    let is_native = rule.dialect == Dialect::Native;
    let (mut text, mut rest, mut quote) = (String::new(), rule.body(), None);
    // Where the latest home folder ends in `text`.
    let mut end = None;
    while let Some(character) = rest.chars().next() {
        if let Some(after) = past_home(rest, text.chars().next_back(), quote) {
            text += &match quote {
                None if is_native => quote_word(home),
                _ => home.into(),
            };
            (rest, end) = (after, Some(text.len()));
            continue;
        }
        let is_escape = is_native && quote.is_none() && character == '\\';
        let taken = rest.chars().take(1 + usize::from(is_escape)).map(char::len_utf8).sum();
        if is_native && quote.map_or(matches!(character, '\'' | '"'), |open| open == character) {
            quote = quote.xor(Some(character));
        }
        text += &rest[..taken];
        rest = &rest[taken..];
    }
    // The shell expands `rm -rf ~/*` to one word for each entry, so a rule that refuses it must
    // match any number of further words.
    if is_native && rule.tightens() && text.ends_with('*') && !text[end?..].contains(' ') {
        text += " *";
    }
    let negation = if rule.is_negated() { "!" } else { "" };
    end.map(|_| Rule { text: format!("{negation}{text}").into(), ..rule.clone() })
}

/// What follows the name of the home folder that `text` starts with, if it does.
fn past_home(text: &str, before: Option<char>, quote: Option<char>) -> Option<&str> {
    if let Some(after) = text.strip_prefix('~') {
        let is_whole = matches!(before, None | Some(' ' | '=' | '*'))
            && matches!(after.chars().next(), None | Some(' ' | '/' | '*'));
        // `*~` is a backup file.
        let is_suffix = before == Some('*') && !after.starts_with('/');
        return (is_whole && !is_suffix && quote.is_none()).then_some(after);
    }
    let goes_on = |after: &&str| after.starts_with(|it: char| it.is_alphanumeric() || it == '_');
    let after =
        text.strip_prefix("${HOME}").or(text.strip_prefix("$HOME").filter(|it| !goes_on(it)));
    after.filter(|_| quote != Some('\''))
}
