//! Collects the pieces of a word into fields, splitting as they arrive.

use std::ops::Range;

use belay_gate::{Lease, Limit, Stop, Task};
use belay_syntax::tree::may_be_pattern;
use belay_utilities::matching::{Wildcard, characters, stretches};
use rustc_hash::FxHashSet;

use crate::state::WORD_SIZE;

/// What a word is being expanded for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// Any number of fields, which may be globs.
    Split,
    Text,
    /// One text, in which quoting still matters.
    Marked,
    /// One text, to be evaluated.
    Arithmetic,
}

/// Text that remembers which of it was quoted.
#[derive(Default)]
pub(super) struct Marked {
    pub text: Vec<u8>,
    quoted: Vec<Range<usize>>,
}

impl Marked {
    /// Removes the first byte, and returns it, if it is unquoted and one of `signs`.
    pub fn take_sign(&mut self, signs: &[u8]) -> Option<u8> {
        let is_quoted = self.quoted.first().is_some_and(|range| range.start == 0);
        let sign = *self.text.first().filter(|first| !is_quoted && signs.contains(first))?;
        self.text.remove(0);
        self.quoted.iter_mut().for_each(|range| *range = range.start - 1..range.end - 1);
        Some(sign)
    }

    /// The text with its quoted stretches passed through `escape`.
    pub fn escaped(&self, escape: impl Fn(&[u8], &mut Vec<u8>)) -> Vec<u8> {
        let mut escaped = Vec::with_capacity(self.text.len());
        let mut copied = 0;
        for range in &self.quoted {
            escaped.extend_from_slice(&self.text[copied..range.start]);
            escape(&self.text[range.clone()], &mut escaped);
            copied = range.end;
        }
        escaped.extend_from_slice(&self.text[copied..]);
        escaped
    }
}

/// The characters at which fields are split.
pub(crate) struct Separators<'a> {
    text: &'a [u8],
    multibyte: bool,
    /// One bit for each of them that is ASCII.
    ascii: u128,
    /// The others, if there are too many to look through for each character of a text.
    many: Option<FxHashSet<&'a [u8]>>,
}

impl<'a> Separators<'a> {
    pub fn new(text: &'a [u8], multibyte: bool) -> Self {
        let ascii = text.iter().filter(|byte| byte.is_ascii()).fold(0, |set, byte| set | 1 << byte);
        let others = || characters(text, multibyte).filter(|it| !it.is_ascii()).collect();
        let many = (text.len() > 64 && !text.is_ascii()).then(others);
        Separators { text, multibyte, ascii, many }
    }

    /// What joins the fields of `"$*"`.
    pub fn first(&self) -> &'a [u8] {
        self.characters(self.text).next().unwrap_or_default()
    }

    /// `text` in the units that can be compared with a separator.
    pub fn characters<'t>(&self, text: &'t [u8]) -> impl Iterator<Item = &'t [u8]> + use<'t> {
        characters(text, self.multibyte)
    }

    #[inline]
    pub fn contains(&self, character: &[u8]) -> bool {
        match character {
            [byte @ 0..0x80] => self.ascii >> byte & 1 != 0,
            _ if let Some(many) = &self.many => many.contains(character),
            _ => self.characters(self.text).any(|separator| separator == character),
        }
    }

    /// Runs of these count as one separator, and none at either end.
    pub fn is_blank(&self, character: &[u8]) -> bool {
        matches!(character, [b' ' | b'\t'..=b'\r']) && self.contains(character)
    }
}

/// A field that may be a glob: its position, and itself as a pattern.
pub(super) type Candidate = (usize, Vec<u8>);

pub(super) struct Fields {
    pub mode: Mode,
    words: Vec<Vec<u8>>,
    candidates: Vec<Candidate>,
    finished_size: usize,
    candidates_size: usize,
    current: Marked,
    /// The current field exists even if it is empty.
    started: bool,
    may_glob: bool,
    /// The last field was ended by a blank, so another separator does not make an empty one.
    after_blank: bool,
    /// The innermost double quotes held a `"$@"` with nothing in it.
    saw_empty_list: bool,
    /// How many of `words` were there at the start.
    earlier: usize,
    lease: Lease,
}

impl Fields {
    /// New fields are added to `words`.
    pub fn new(mode: Mode, words: Vec<Vec<u8>>) -> Self {
        Fields {
            mode,
            earlier: words.len(),
            lease: Lease::default(),
            words,
            candidates: Vec::new(),
            finished_size: 0,
            candidates_size: 0,
            current: Marked::default(),
            started: false,
            may_glob: false,
            after_blank: false,
            saw_empty_list: false,
        }
    }

    /// The length of all the text so far.
    pub fn size(&self) -> usize {
        self.finished_size + self.current.text.len()
    }

    /// Stops the run if what has been collected is past a limit.
    #[inline]
    pub fn account(&mut self, task: &Task) -> Result<(), Stop> {
        task.within(Limit::ValueSize, self.size())?;
        task.within(Limit::Words, self.words.len())?;
        let overhead = self.candidates_size + (self.words.len() - self.earlier) * WORD_SIZE;
        self.lease.cover(self.size() + overhead, task)
    }

    pub fn push_literal(&mut self, text: &[u8]) {
        self.may_glob = self.may_glob || (self.mode == Mode::Split && may_be_pattern(text));
        self.started |= !text.is_empty();
        self.current.text.extend_from_slice(text);
    }

    pub fn push_quoted(&mut self, text: &[u8]) {
        let start = self.current.text.len();
        self.current.text.extend_from_slice(text);
        self.started = true;
        let is_special = |byte: &u8| !byte.is_ascii_alphanumeric();
        if matches!(self.mode, Mode::Split | Mode::Marked) && text.iter().any(is_special) {
            self.current.quoted.push(start..start + text.len());
        }
    }

    pub fn push_split(
        &mut self,
        text: &[u8],
        separators: &Separators,
        task: &Task,
    ) -> Result<(), Stop> {
        stretches(text, task).try_for_each(|stretch| {
            self.split(stretch?, separators);
            self.account(task)
        })
    }

    fn split(&mut self, text: &[u8], separators: &Separators) {
        let (mut copied, mut offset) = (0, 0);
        for character in separators.characters(text) {
            if separators.contains(character) {
                self.push_literal(&text[copied..offset]);
                copied = offset + character.len();
                let is_blank = separators.is_blank(character);
                let after_blank = is_blank && (self.started || self.after_blank);
                self.started |= !is_blank && !self.after_blank;
                self.end_field();
                self.after_blank = after_blank;
            }
            offset += character.len();
        }
        self.push_literal(&text[copied..]);
    }

    /// Adds an expansion's result to arithmetic. A subscript is expanded again when it is
    /// evaluated, so inside one the result is escaped: data must not become code.
    pub fn push_into_expression(&mut self, text: &[u8]) {
        let expression = &mut self.current.text;
        let is_special =
            |byte: &u8| matches!(byte, b'[' | b']' | b'$' | b'`' | b'\\' | b'\'' | b'"' | b'~');
        if !text.iter().any(is_special) || !ends_in_subscript(expression) {
            return expression.extend_from_slice(text);
        }
        for byte in text {
            if is_special(byte) {
                expression.push(b'\\');
            }
            expression.push(*byte);
        }
    }

    pub fn open_quotes(&mut self) -> bool {
        std::mem::take(&mut self.saw_empty_list)
    }

    pub fn note_empty_list(&mut self) {
        self.saw_empty_list = true;
    }

    /// `outer` is what [`Fields::open_quotes`] returned.
    pub fn close_quotes(&mut self, outer: bool) {
        self.started |= !self.saw_empty_list;
        self.saw_empty_list |= outer;
    }

    pub fn end_field(&mut self) {
        if !std::mem::take(&mut self.started) {
            return;
        }
        if std::mem::take(&mut self.may_glob) {
            let pattern = self.current.escaped(Wildcard::escape_into);
            self.candidates_size += WORD_SIZE + pattern.len();
            self.candidates.push((self.words.len(), pattern));
        }
        self.finished_size += self.current.text.len();
        self.words.push(std::mem::take(&mut self.current.text));
        self.current.quoted.clear();
        self.after_blank = false;
    }

    pub fn into_words(mut self) -> (Vec<Vec<u8>>, Vec<Candidate>) {
        self.end_field();
        (self.words, self.candidates)
    }

    pub fn into_joined(self) -> Marked {
        self.current
    }
}

fn ends_in_subscript(expression: &[u8]) -> bool {
    let mut depth = 0usize;
    let mut bytes = expression.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'[' => depth += 1,
            b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    depth > 0
}
