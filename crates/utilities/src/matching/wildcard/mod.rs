//! Shell patterns over bytes: `*`, `?`, `[...]`, and bash's extended groups.

mod extended;
mod parse;
mod plain;
#[cfg(test)]
mod tests;

use std::ops::Range;

use super::character::{Character, character_length};
use super::character_set::CharacterSet;
use belay_gate::{Stop, Task};
use extended::Extended;
use parse::Item;
use plain::Plain;

/// How a pattern is read. The default is UTF-8, case-sensitive and without extended groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WildcardOptions {
    /// Recognise `?(…)`, `*(…)`, `+(…)`, `@(…)` and `!(…)`.
    pub extglob: bool,
    pub ignore_case: bool,
    /// Characters are UTF-8 sequences rather than single bytes.
    pub utf8: bool,
}

impl Default for WildcardOptions {
    fn default() -> Self {
        Self { extglob: false, ignore_case: false, utf8: true }
    }
}

/// A compiled shell pattern. Slashes and leading dots are ordinary characters to it.
#[derive(Clone, Debug)]
pub struct Wildcard {
    matcher: Matcher,
    utf8: bool,
    starts_with_dot: bool,
}

#[derive(Clone, Debug)]
enum Matcher {
    Plain(Plain),
    Extended(Extended),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Shortest,
    Longest,
}

/// A part of a pattern that matches exactly one character.
#[derive(Clone, Debug)]
enum Single {
    Exactly(Character),
    EitherCase(Character),
    Any,
    Set(Box<CharacterSet>),
}

impl Single {
    fn accepts(&self, character: Character) -> bool {
        match self {
            Self::Exactly(wanted) => *wanted == character,
            Self::EitherCase(wanted) => *wanted == character.folded(),
            Self::Any => true,
            Self::Set(set) => set.contains(character),
        }
    }
}

impl Wildcard {
    /// Compiles `pattern`. As in bash, malformed parts stand for themselves.
    pub fn new(pattern: &[u8], options: WildcardOptions) -> Self {
        Self::compile(pattern, options, None)
    }

    /// The same for texts of any length. Once `task` is stopped, searches give up and their answers
    /// mean nothing, so check it before using one.
    pub fn for_task(pattern: &[u8], options: WildcardOptions, task: &Task) -> Result<Self, Stop> {
        let compile = || Self::compile(pattern, options, Some(task.clone()));
        if pattern.len() <= 1024 {
            return Ok(compile());
        }
        // Plain text stays in one piece, unless each character needs a state of its own.
        let is_compact = !options.ignore_case && !pattern.contains(&b'(');
        let pieces = pattern.iter().filter(|byte| !is_compact || b"*?[".contains(byte));
        drop(task.hold(128 * pieces.count())?);
        let wildcard = compile();
        task.check().map(|()| wildcard)
    }

    fn compile(pattern: &[u8], options: WildcardOptions, task: Option<Task>) -> Self {
        let items = parse::parse(pattern, options, task.as_ref());
        let starts_with_dot = parse::starts_with_dot(&items);
        let matcher = if items.iter().any(|item| matches!(item, Item::Group(..))) {
            Matcher::Extended(Extended::new(items, options.utf8, task))
        } else {
            Matcher::Plain(Plain::new(items, options.utf8, task))
        };
        Self { matcher, utf8: options.utf8, starts_with_dot }
    }

    /// Whether `pattern` has an unescaped operator, and so needs matching rather than comparing.
    pub fn has_magic(pattern: &[u8], extglob: bool) -> bool {
        let mut in_bracket = false;
        let mut bytes = pattern.iter();
        while let Some(byte) = bytes.next() {
            match byte {
                b'*' | b'?' => return true,
                b'[' => in_bracket = true,
                b']' if in_bracket => return true,
                b'+' | b'@' | b'!' if extglob && bytes.as_slice().starts_with(b"(") => return true,
                b'\\' => _ = bytes.next(),
                _ => {}
            }
        }
        false
    }

    /// Appends a pattern that matches only `text`, even inside brackets or a group.
    pub fn escape_into(text: &[u8], pattern: &mut Vec<u8>) {
        for &byte in text {
            if byte.is_ascii_punctuation() && b"\\*?[]()|+@!^-:".contains(&byte) {
                pattern.push(b'\\');
            }
            pattern.push(byte);
        }
    }

    /// A pattern that matches only `text`.
    pub fn escape(text: &[u8]) -> Vec<u8> {
        let mut pattern = Vec::with_capacity(text.len());
        Self::escape_into(text, &mut pattern);
        pattern
    }

    /// The text that a pattern without magic matches.
    pub fn unescape(pattern: &[u8]) -> Vec<u8> {
        let mut text = Vec::with_capacity(pattern.len());
        let mut bytes = pattern.iter().copied();
        while let Some(byte) = bytes.next() {
            text.push(if byte == b'\\' { bytes.next().unwrap_or(byte) } else { byte });
        }
        text
    }

    /// Whether the pattern spells out a leading dot, as a glob must to match a hidden name.
    pub fn starts_with_dot(&self) -> bool {
        self.starts_with_dot
    }

    /// Whether the whole of `text` matches.
    pub fn matches(&self, text: &[u8]) -> bool {
        match &self.matcher {
            Matcher::Plain(plain) => plain.matches(text),
            Matcher::Extended(extended) => {
                extended.prefix(text, Extent::Longest) == Some(text.len())
            }
        }
    }

    /// Whether the whole of `path` matches, or all that follows any of its slashes.
    pub(crate) fn matches_tail(&self, path: &[u8]) -> bool {
        self.matches(path)
            || memchr::memchr_iter(b'/', path).any(|slash| self.matches(&path[slash + 1..]))
    }

    /// Where the shortest matching prefix ends.
    pub fn shortest_prefix(&self, text: &[u8]) -> Option<usize> {
        self.prefix(text, Extent::Shortest)
    }

    /// Where the longest matching prefix ends.
    pub fn longest_prefix(&self, text: &[u8]) -> Option<usize> {
        self.prefix(text, Extent::Longest)
    }

    /// Where the shortest matching suffix starts.
    pub fn shortest_suffix(&self, text: &[u8]) -> Option<usize> {
        self.suffix(text, Extent::Shortest)
    }

    /// Where the longest matching suffix starts.
    pub fn longest_suffix(&self, text: &[u8]) -> Option<usize> {
        self.suffix(text, Extent::Longest)
    }

    /// The leftmost match, as long as it can be. It may be empty.
    pub fn find(&self, text: &[u8]) -> Option<Range<usize>> {
        match &self.matcher {
            Matcher::Plain(plain) => plain.find(text),
            Matcher::Extended(extended) => {
                boundaries(text, self.utf8).take_while(|_| extended.goes_on()).find_map(|start| {
                    Some(start..start + extended.prefix(&text[start..], Extent::Longest)?)
                })
            }
        }
    }

    fn prefix(&self, text: &[u8], extent: Extent) -> Option<usize> {
        match &self.matcher {
            Matcher::Plain(plain) => plain.prefix(text, extent),
            Matcher::Extended(extended) => extended.prefix(text, extent),
        }
    }

    fn suffix(&self, text: &[u8], extent: Extent) -> Option<usize> {
        let matches_from = |&start: &usize| self.matches(&text[start..]);
        match (&self.matcher, extent) {
            (Matcher::Plain(plain), _) => plain.suffix(text, extent),
            (Matcher::Extended(extended), Extent::Longest) => {
                boundaries(text, self.utf8).take_while(|_| extended.goes_on()).find(matches_from)
            }
            (Matcher::Extended(extended), Extent::Shortest) => {
                boundaries_backwards(text, self.utf8)
                    .take_while(|_| extended.goes_on())
                    .find(matches_from)
            }
        }
    }
}

/// Every offset between two characters, and both ends.
fn boundaries(text: &[u8], utf8: bool) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(0), move |&at| {
        (at < text.len()).then(|| at + character_length(&text[at..], utf8))
    })
}

fn boundaries_backwards(text: &[u8], utf8: bool) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(text.len()), move |&at| {
        Character::last(&text[..at], utf8).map(|(_, length)| at - length)
    })
}
