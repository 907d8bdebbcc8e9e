//! Wildcard matching over bytes, straight from the pattern's text, in polynomial time.
//!
//! Patterns and paths may both be hostile, so nothing here recurses or backtracks without bound.

use bstr::ByteSlice;

/// More alternatives than this in one pattern is an error.
const MOST_ALTERNATIVES: usize = 256;

/// What a pattern is matched against.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Plain text: `*` matches anything.
    Text,
    /// A path: only `**` crosses `/`.
    Path,
    /// A path or any folder above it.
    PathOrAbove,
}

/// One element of a pattern.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Token<'a> {
    Byte(u8),
    AnyCharacter,
    /// What is between `[` and `]`.
    Class(&'a [u8]),
    Star,
    DoubleStar,
}

/// The first token of `pattern` and its length.
fn first_token(pattern: &[u8]) -> Option<(Token<'_>, usize)> {
    Some(match pattern {
        [] => return None,
        [b'\\', escaped, ..] => (Token::Byte(*escaped), 2),
        [b'*', b'*', ..] => {
            (Token::DoubleStar, pattern.iter().take_while(|&&byte| byte == b'*').count())
        }
        [b'*', ..] => (Token::Star, 1),
        [b'?', ..] => (Token::AnyCharacter, 1),
        [b'[', ..] => match class_end(pattern) {
            Some(end) => (Token::Class(&pattern[1..end]), end + 1),
            None => (Token::Byte(b'['), 1),
        },
        [byte, ..] => (Token::Byte(*byte), 1),
    })
}

/// Each token with its offset.
pub(crate) fn tokens(pattern: &[u8]) -> impl Iterator<Item = (usize, Token<'_>)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let (token, length) = first_token(&pattern[offset..])?;
        offset += length;
        Some((offset - length, token))
    })
}

fn class_end(pattern: &[u8]) -> Option<usize> {
    let first_member = if matches!(pattern.get(1), Some(b'!' | b'^')) { 2 } else { 1 };
    let end = first_member + 1 + pattern.get(first_member + 1..)?.find_byte(b']')?;
    (!pattern[..end].contains(&b'/')).then_some(end)
}

fn class_contains(class: &[u8], character: char) -> bool {
    let negated = matches!(class.first(), Some(b'!' | b'^'));
    let mut members = class[usize::from(negated)..].chars();
    while let Some(low) = members.next() {
        let mut ahead = members.clone();
        let mut high = low;
        if let (Some('-'), Some(end)) = (ahead.next(), ahead.next()) {
            (high, members) = (end, ahead);
        }
        if (low..=high).contains(&character) {
            return !negated;
        }
    }
    negated
}

/// How many bytes at the start of `text` a single-character token matches.
fn consume(token: Token, text: &[u8], mode: Mode) -> Option<usize> {
    let first = *text.first()?;
    if let Token::Byte(byte) = token {
        return (byte == first).then_some(1);
    }
    if first == b'/' && mode != Mode::Text {
        return None;
    }
    let (character, length) = bstr::decode_utf8(text);
    match token {
        Token::Class(class) => {
            class_contains(class, character.unwrap_or('\u{fffd}')).then_some(length)
        }
        _ => Some(length),
    }
}

/// Where to go on after a mismatch: a star, and how much text it has taken so far.
#[derive(Clone, Copy)]
struct Retry {
    pattern: usize,
    text: usize,
    /// `**/` takes whole folders only.
    by_folder: bool,
}

impl Retry {
    fn widened(self, text: &[u8]) -> Option<Retry> {
        let rest = &text[self.text..];
        let step =
            if self.by_folder { rest.find_byte(b'/')? + 1 } else { bstr::decode_utf8(rest).1 };
        (step > 0).then_some(Retry { text: self.text + step, ..self })
    }
}

/// Whether `pattern` matches `text`. Only the latest star of each kind is ever retried.
pub(crate) fn matches(pattern: &[u8], text: &[u8], mode: Mode) -> bool {
    let (mut in_pattern, mut in_text) = (0, 0);
    let (mut within_name, mut across_names) = (None::<Retry>, None::<Retry>);
    loop {
        let (rest, remaining) = (&pattern[in_pattern..], &text[in_text..]);
        match first_token(rest) {
            None if remaining.is_empty() => return true,
            None if mode == Mode::PathOrAbove && remaining[0] == b'/' => return true,
            None => {}
            Some(_) if remaining.is_empty() && rest == b"/**" && mode != Mode::Text => return true,
            Some((star @ (Token::Star | Token::DoubleStar), length)) => {
                let starts_name = in_pattern == 0 || pattern[in_pattern - 1] == b'/';
                let by_folder = mode != Mode::Text
                    && star == Token::DoubleStar
                    && starts_name
                    && rest.get(length) == Some(&b'/');
                in_pattern += length + usize::from(by_folder);
                let retry = Some(Retry { pattern: in_pattern, text: in_text, by_folder });
                if star == Token::Star && mode != Mode::Text {
                    within_name = retry;
                } else {
                    (within_name, across_names) = (None, retry);
                }
                continue;
            }
            Some((token, length)) => {
                if let Some(consumed) = consume(token, remaining, mode) {
                    in_pattern += length;
                    in_text += consumed;
                    continue;
                }
            }
        }
        within_name = within_name
            .filter(|retry| text.get(retry.text) != Some(&b'/'))
            .and_then(|retry| retry.widened(text));
        if within_name.is_none() {
            across_names = across_names.and_then(|retry| retry.widened(text));
        }
        let Some(retry) = within_name.or(across_names) else { return false };
        (in_pattern, in_text) = (retry.pattern, retry.text);
    }
}

/// The bytes that `pattern` spells before its first wildcard.
pub(crate) fn literal_start(pattern: &[u8]) -> impl Iterator<Item = u8> {
    tokens(pattern).map_while(|(_, token)| match token {
        Token::Byte(byte) => Some(byte),
        _ => None,
    })
}

pub(crate) fn has_wildcard(pattern: &[u8]) -> bool {
    tokens(pattern).any(|(_, token)| !matches!(token, Token::Byte(_)))
}

/// A pattern that matches only `text`, except that the characters in `keep` stay wildcards.
pub(crate) fn escape_except(text: &str, keep: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if "*?[{}\\".contains(character) && !keep.contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// A pattern that matches only `text`.
pub fn escape(text: &str) -> String {
    escape_except(text, "")
}

/// The patterns that `{a,b}` groups stand for, in order.
pub(crate) fn alternatives(pattern: &str) -> Result<Vec<String>, String> {
    let (mut finished, mut pending) = (Vec::new(), vec![pattern.to_owned()]);
    while let Some(pattern) = pending.pop() {
        let marks = first_group(&pattern)?;
        let [open, .., close] = marks[..] else {
            finished.push(pattern);
            continue;
        };
        if finished.len() + pending.len() + marks.len() - 1 > MOST_ALTERNATIVES {
            return Err(format!("it stands for more than {MOST_ALTERNATIVES} patterns"));
        }
        let (before, after) = (&pattern[..open], &pattern[close + 1..]);
        let choices = marks.windows(2).rev().map(|pair| &pattern[pair[0] + 1..pair[1]]);
        pending.extend(choices.map(|choice| [before, choice, after].concat()));
    }
    Ok(finished)
}

/// The patterns that a list of built-in ones stands for, with their `{a,b}` groups expanded.
pub(crate) fn all_alternatives(patterns: &[&str]) -> Vec<String> {
    patterns.iter().flat_map(|pattern| alternatives(pattern).expect("it is valid")).collect()
}

/// The offsets of the first group's `{`, commas and `}`; empty if there is no group.
fn first_group(pattern: &str) -> Result<Vec<usize>, String> {
    let (mut marks, mut depth) = (Vec::new(), 0_usize);
    for (offset, token) in tokens(pattern.as_bytes()) {
        let is_plain = |byte| token == Token::Byte(byte) && pattern.as_bytes()[offset] == byte;
        depth += usize::from(is_plain(b'{'));
        if depth == 1 && (is_plain(b'{') || is_plain(b',') || is_plain(b'}')) {
            marks.push(offset);
        }
        if is_plain(b'}') && depth > 0 {
            depth -= 1;
            if depth == 0 {
                return Ok(marks);
            }
        }
    }
    if depth > 0 {
        Err(r"a `{` is never closed (write `\{` for the character)".into())
    } else {
        Ok(marks)
    }
}
