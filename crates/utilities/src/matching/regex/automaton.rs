//! Translates a tree for regex-automata, and builds each automaton when it is first needed.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use belay_gate::Task;
use regex_automata::{Anchored, Input, MatchKind};
use regex_syntax::hir::{
    self, Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir, Look,
};

use super::program::single_character;
use super::tree::{Assertion, Node};
use super::{Captures, Dialect, RegexError, RegexOptions, UNSET};
use crate::matching::automaton::Automaton;
use crate::matching::character::{Character, is_continuation};
use crate::matching::character_set::CharacterSet;
use crate::support::aside::aside;

/// The library takes quadratic time to join some trees of more nodes than this.
const LARGE_TREE: usize = 2000;

#[derive(Debug)]
pub(super) struct Automata {
    root: Arc<Node>,
    options: RegexOptions,
    /// The first match that the choices reach, taken in order, is the one that is wanted.
    first_is_best: bool,
    has_unicode_boundary: bool,
    candidates_are_matches: bool,
    /// Finds where the leftmost match starts.
    leftmost: OnceLock<Automaton>,
    /// Finds how far a match can reach from a known start.
    longest: OnceLock<Automaton>,
    /// Matches at least what the pattern does. It leaves out what needs backtracking, and Unicode
    /// word boundaries, at which the fast engines give up.
    loose: OnceLock<Automaton>,
    /// Keeps the workers of one search from each building the same automaton.
    building: Mutex<()>,
    /// Whether the pattern is among those that are kept for later runs.
    pub is_cached: AtomicBool,
}

impl Automata {
    pub fn new(root: Node, options: RegexOptions) -> Self {
        // In a row of repeated single characters, taking more early never costs more later.
        let first_is_best = options.dialect == Dialect::Perl
            || !root.any(&|node| match node {
                Node::Repeat { node, .. } => single_character(node).is_none(),
                Node::Choice(_) | Node::BackReference(..) => true,
                _ => false,
            });
        let has_unicode_boundary = options.utf8
            && root
                .any(&|node| matches!(node, Node::Assert(assertion) if assertion.is_about_words()));
        let candidates_are_matches = !has_unicode_boundary && !root.needs_backtracking();
        let (leftmost, longest, loose, building, is_cached) = Default::default();
        Self {
            root: Arc::new(root),
            options,
            first_is_best,
            has_unicode_boundary,
            candidates_are_matches,
            leftmost,
            longest,
            loose,
            building,
            is_cached,
        }
    }

    pub fn first_is_best(&self) -> bool {
        self.first_is_best
    }

    pub fn has_unicode_boundary(&self) -> bool {
        self.has_unicode_boundary
    }

    /// Whether a stray byte in `span`, or next to it, may make an answer wrong. The library's word
    /// boundaries are only defined between whole characters.
    pub fn is_misled(&self, text: &[u8], span: Range<usize>) -> bool {
        let is_start = |at: &usize| text.get(*at).is_none_or(|&byte| !is_continuation(byte));
        self.has_unicode_boundary && {
            let start = (span.start.saturating_sub(4)..span.start).rfind(is_start);
            let end = (span.end + 1..span.end + 5).find(is_start).unwrap_or(span.end + 5);
            let around = &text[start.unwrap_or(span.start.saturating_sub(1))..end.min(text.len())];
            // This runs for every match, over kilobytes, so it needs vector instructions.
            simdutf8::basic::from_utf8(around).is_err()
        }
    }

    pub fn candidates_are_matches(&self) -> bool {
        self.candidates_are_matches
    }

    /// An offset at which a match may end. No match ends on an earlier line.
    pub fn candidate(&self, text: &[u8], task: &Task) -> Result<Option<usize>, RegexError> {
        let automaton = if self.candidates_are_matches {
            self.leftmost(task)?
        } else {
            self.built(&self.loose, MatchKind::LeftmostFirst, true, task)?
        };
        automaton.end(&Input::new(text).earliest(true), task)
    }

    pub fn is_match(&self, text: &[u8], task: &Task) -> Result<bool, RegexError> {
        Ok(self.leftmost(task)?.end(&Input::new(text).earliest(true), task)?.is_some())
    }

    pub fn find_at(
        &self,
        text: &[u8],
        from: usize,
        task: &Task,
    ) -> Result<Option<Range<usize>>, RegexError> {
        let Some(found) = self.leftmost(task)?.find(&Input::new(text).range(from..), task)? else {
            return Ok(None);
        };
        if self.first_is_best || found.end == text.len() {
            return Ok(Some(found));
        }
        let from_start = Input::new(text).range(found.start..).anchored(Anchored::Yes);
        Ok(Some(found.start..self.longest(task)?.end(&from_start, task)?.unwrap_or(found.end)))
    }

    pub fn capture(
        &self,
        text: &[u8],
        found: &Range<usize>,
        captures: &mut Captures,
        task: &Task,
    ) -> Result<(), RegexError> {
        let automaton = if self.first_is_best { self.leftmost(task) } else { self.longest(task) }?;
        let input = Input::new(text).range(found.clone()).anchored(Anchored::Yes);
        let groups = automaton.captures(&input, task)?;
        let offsets =
            groups.slots().iter().skip(2).map(|slot| slot.map_or(UNSET, |offset| offset.get()));
        captures.set(found, &offsets.collect::<Vec<_>>());
        Ok(())
    }

    fn leftmost(&self, task: &Task) -> Result<&Automaton, RegexError> {
        self.built(&self.leftmost, MatchKind::LeftmostFirst, false, task)
    }

    fn longest(&self, task: &Task) -> Result<&Automaton, RegexError> {
        self.built(&self.longest, MatchKind::All, false, task)
    }

    /// A failure is not kept, since it may have been the task's.
    fn built<'a>(
        &self,
        cell: &'a OnceLock<Automaton>,
        kind: MatchKind,
        loose: bool,
        task: &Task,
    ) -> Result<&'a Automaton, RegexError> {
        if let Some(automaton) = cell.get() {
            return Ok(automaton);
        }
        let _alone = self.building.lock();
        if let Some(automaton) = cell.get() {
            return Ok(automaton);
        }
        let (root, options) = (Arc::clone(&self.root), self.options);
        let hir = aside(root.size() > LARGE_TREE, task, move |task| {
            Translator { options, loose, task }.translate(&root)
        })??;
        let mut automaton =
            Automaton::new(hir, kind, self.options.line_end.unwrap_or(b'\n'), task)?;
        if !self.is_cached.load(Ordering::Relaxed) {
            automaton.count_fully(task)?;
        }
        Ok(cell.get_or_init(|| automaton))
    }
}

struct Translator<'a> {
    options: RegexOptions,
    loose: bool,
    task: &'a Task,
}

impl Translator<'_> {
    fn translate(&self, node: &Node) -> Result<Hir, RegexError> {
        self.task.check()?;
        let each = |nodes: &[Node]| {
            nodes.iter().map(|node| self.translate(node)).collect::<Result<_, _>>()
        };
        let repeat = |sub, min, max, greedy| {
            Hir::repetition(hir::Repetition { min, max, greedy, sub: Box::new(sub) })
        };
        Ok(match node {
            Node::Text(text) => Hir::literal(text.as_slice()),
            Node::Set(set) => Hir::class(self.class(set)),
            Node::Assert(assertion) if self.loose && assertion.is_about_words() => Hir::empty(),
            Node::Assert(assertion) => Hir::look(self.look(*assertion)),
            Node::Around { .. } | Node::Restart => Hir::empty(),
            Node::Atomic(inside) => self.translate(inside)?,
            Node::Group(_, inside) if self.loose => self.translate(inside)?,
            Node::Group(group, inside) => Hir::capture(hir::Capture {
                index: *group as u32,
                name: None,
                sub: Box::new(self.translate(inside)?),
            }),
            Node::BackReference(..) => {
                let line_end = self.options.line_end.filter(|_| self.options.dialect.is_grep());
                let any = line_end.map_or(hir::Dot::AnyByte, hir::Dot::AnyByteExcept);
                repeat(Hir::dot(any), 0, None, true)
            }
            Node::Sequence(nodes) => Hir::concat(each(nodes)?),
            Node::Choice(nodes) => Hir::alternation(each(nodes)?),
            Node::Repeat { node, min, max, is_lazy } => {
                repeat(self.translate(node)?, *min, *max, !is_lazy)
            }
        })
    }

    fn class(&self, set: &CharacterSet) -> Class {
        let members = |last| (0..=last).filter(|&byte| set.contains(Character::from_byte(byte)));
        if !self.options.utf8 {
            return Class::Bytes(ClassBytes::new(
                members(u8::MAX).map(|byte| ClassBytesRange::new(byte, byte)),
            ));
        }
        let mut class = ClassUnicode::new(
            members(127).map(char::from).map(|only| ClassUnicodeRange::new(only, only)),
        );
        class.union(&set.past_ascii());
        Class::Unicode(class)
    }

    fn look(&self, assertion: Assertion) -> Look {
        let by_line = |line, text| if self.options.line_end.is_some() { line } else { text };
        let by_encoding = |unicode, ascii| if self.options.utf8 { unicode } else { ascii };
        match assertion {
            Assertion::TextStart => Look::Start,
            Assertion::TextEnd => Look::End,
            Assertion::LineStart => by_line(Look::StartLF, Look::Start),
            Assertion::LineEnd => by_line(Look::EndLF, Look::End),
            Assertion::WordBoundary => by_encoding(Look::WordUnicode, Look::WordAscii),
            Assertion::NotWordBoundary => {
                by_encoding(Look::WordUnicodeNegate, Look::WordAsciiNegate)
            }
            Assertion::WordStart => by_encoding(Look::WordStartUnicode, Look::WordStartAscii),
            Assertion::WordEnd => by_encoding(Look::WordEndUnicode, Look::WordEndAscii),
            Assertion::NoWordBefore => {
                by_encoding(Look::WordStartHalfUnicode, Look::WordStartHalfAscii)
            }
            Assertion::NoWordAfter => by_encoding(Look::WordEndHalfUnicode, Look::WordEndHalfAscii),
        }
    }
}
