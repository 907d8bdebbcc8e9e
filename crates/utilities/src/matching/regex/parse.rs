//! Reads each dialect into a tree, treating odd input as the GNU tool of that dialect does.

use belay_gate::Task;

use super::tree::{Assertion, Node, append, joined};
use super::{Dialect, RegexError, RegexOptions, bracket};
use crate::matching::character::Character;
use crate::matching::character_set::{CharacterSet, NamedClass, SPACE, WORD};
use crate::matching::escape::awk_escape;

/// How deep groups and stacked repetitions may go. It bounds every recursion over the tree.
const MAX_DEPTH: usize = 100;
const MAX_REPEAT: u32 = 32_767;

pub(super) struct Parsed {
    pub root: Node,
    pub groups: usize,
    pub warnings: Vec<&'static str>,
}

pub(super) fn parse(
    pattern: &[u8],
    options: RegexOptions,
    task: &Task,
) -> Result<Parsed, RegexError> {
    let mut parser = Parser {
        rest: pattern,
        options,
        basic: matches!(options.dialect, Dialect::Basic | Dialect::GrepBasic),
        groups: 0,
        earlier_groups: 0,
        closed_groups: 0,
        depth: 0,
        height: 0,
        warnings: Vec::new(),
    };
    let mut choices = Vec::new();
    for line in pattern.split(|&byte| byte == b'\n' && options.dialect.is_grep()) {
        task.check()?;
        (parser.rest, parser.earlier_groups, parser.closed_groups) = (line, parser.groups, 0);
        choices.push(if options.dialect == Dialect::GrepFixed {
            parser.fixed()
        } else {
            parser.choice()?
        });
    }
    let Parser { groups, warnings, .. } = parser;
    Ok(Parsed { root: joined(choices, Node::Choice), groups, warnings })
}

struct Repetition {
    min: u32,
    max: Option<u32>,
}

struct Parser<'a> {
    rest: &'a [u8],
    options: RegexOptions,
    basic: bool,
    groups: usize,
    /// Groups in the earlier lines of a grep pattern, since each line counts its own from 1.
    earlier_groups: usize,
    /// A bit for each group that a back-reference may name here.
    closed_groups: u16,
    depth: usize,
    /// The most groups and repetitions stacked in any piece read since the enclosing group opened.
    height: usize,
    warnings: Vec<&'static str>,
}

impl<'a> Parser<'a> {
    /// What follows an operator that basic syntax spells with a backslash, if it comes next.
    fn after(&self, operator: u8) -> Option<&'a [u8]> {
        let rest = if self.basic { self.rest.strip_prefix(b"\\")? } else { self.rest };
        rest.strip_prefix(&[operator])
    }

    fn take(&mut self, operator: u8) -> bool {
        self.after(operator).map(|rest| self.rest = rest).is_some()
    }

    fn fixed(&mut self) -> Node {
        let mut nodes = Vec::new();
        while !self.rest.is_empty() {
            append(&mut nodes, self.literal());
        }
        joined(nodes, Node::Sequence)
    }

    fn choice(&mut self) -> Result<Node, RegexError> {
        let closed_before = self.closed_groups;
        let mut choices = vec![self.sequence()?];
        while self.take(b'|') {
            let closed_in_others = std::mem::replace(&mut self.closed_groups, closed_before);
            choices.push(self.sequence()?);
            self.closed_groups |= closed_in_others;
        }
        Ok(joined(choices, Node::Choice))
    }

    fn at_end_of_sequence(&self) -> bool {
        self.rest.is_empty()
            || self.after(b'|').is_some()
            || self.depth > 0 && self.after(b')').is_some()
    }

    fn sequence(&mut self) -> Result<Node, RegexError> {
        let (mut nodes, mut at_start) = (Vec::new(), true);
        while !self.at_end_of_sequence() {
            let height_of_others = std::mem::take(&mut self.height);
            let atom = self.atom(nodes.is_empty())?;
            at_start &= matches!(atom, Node::Assert(_));
            let piece = self.repeated(atom, at_start)?;
            at_start &= matches!(piece, Node::Assert(_));
            append(&mut nodes, piece);
            self.height = self.height.max(height_of_others);
        }
        Ok(joined(nodes, Node::Sequence))
    }

    fn repeated(&mut self, mut node: Node, mut at_start: bool) -> Result<Node, RegexError> {
        let is_anchor = matches!(node, Node::Assert(_));
        let anchors_repeat = match self.options.dialect {
            Dialect::GrepExtended => true,
            Dialect::GrepBasic => !at_start,
            _ => false,
        };
        if is_anchor && !anchors_repeat {
            return Ok(node);
        }
        loop {
            let operator = self.rest.first().copied();
            let Repetition { min, max } = match self.repetition() {
                Ok(Some(repetition)) => repetition,
                Err(error) if !is_anchor => return Err(error),
                _ => return Ok(node),
            };
            if at_start {
                self.warn_of_leading(operator);
                at_start = operator != Some(b'{');
            }
            self.grow()?;
            node = Node::Repeat { node: Box::new(node), min, max, is_lazy: false };
            if self.options.dialect == Dialect::Basic
                && (self.rest.starts_with(b"*") || self.after(b'{').is_some())
            {
                return Err(RegexError::NothingToRepeat);
            }
        }
    }

    fn grow(&mut self) -> Result<(), RegexError> {
        self.height += 1;
        if self.height > MAX_DEPTH { Err(RegexError::TooBig) } else { Ok(()) }
    }

    fn warn_of_leading(&mut self, operator: Option<u8>) {
        self.warnings.push(match operator {
            Some(b'*') => "* at start of expression",
            Some(b'+') => "+ at start of expression",
            Some(b'?') => "? at start of expression",
            _ => "{...} at start of expression",
        });
    }

    fn repetition(&mut self) -> Result<Option<Repetition>, RegexError> {
        Ok(if let Some(rest) = self.rest.strip_prefix(b"*") {
            self.rest = rest;
            Some(Repetition { min: 0, max: None })
        } else if self.take(b'+') {
            Some(Repetition { min: 1, max: None })
        } else if self.take(b'?') {
            Some(Repetition { min: 0, max: Some(1) })
        } else if let Some(inside) = self.after(b'{') {
            self.interval(inside)?
        } else {
            None
        })
    }

    /// Reads `{min,max}`. Where the dialect takes a malformed one as text, reads nothing.
    fn interval(&mut self, inside: &'a [u8]) -> Result<Option<Repetition>, RegexError> {
        let close: &[u8] = if self.basic { b"\\}" } else { b"}" };
        let (min, after_min) = number(inside);
        let (max, after_max) = after_min.strip_prefix(b",").map_or((min, after_min), number);
        let Some(rest) = after_max.strip_prefix(close) else {
            return match self.options.dialect {
                _ if after_max.starts_with(b",") => Err(RegexError::Interval),
                Dialect::GrepExtended | Dialect::Awk => Ok(None),
                _ if after_max.contains(&b',')
                    || memchr::memmem::find(after_max, close).is_some() =>
                {
                    Err(RegexError::Interval)
                }
                _ => Err(RegexError::UnclosedInterval),
            };
        };
        let min = min.unwrap_or(0);
        if inside.starts_with(close) || max.is_some_and(|max| max < min) {
            return Err(RegexError::Interval);
        }
        if max.unwrap_or(min) > MAX_REPEAT {
            return Err(RegexError::TooBig);
        }
        self.rest = rest;
        Ok(Some(Repetition { min, max }))
    }

    fn atom(&mut self, first: bool) -> Result<Node, RegexError> {
        if self.take(b'(') {
            return self.group();
        }
        if self.after(b')').is_some()
            && (self.basic || self.options.dialect == Dialect::SedExtended)
        {
            return Err(RegexError::UnopenedGroup);
        }
        if let Some(node) = self.misplaced_repetition()? {
            return Ok(node);
        }
        let whole = self.rest;
        self.rest = &whole[1..];
        Ok(match whole[0] {
            b'.' => self.set(CharacterSet::default(), true),
            b'[' => {
                let (set, negated) = bracket::parse(&mut self.rest, self.options)?;
                self.set(set, negated)
            }
            b'^' if first || !self.basic => Node::Assert(Assertion::LineStart),
            b'$' if !self.basic || self.at_end_of_sequence() => Node::Assert(Assertion::LineEnd),
            b'\\' => self.escape()?,
            _ => {
                self.rest = whole;
                self.literal()
            }
        })
    }

    /// Handles a repetition with nothing before it, unless the dialect takes it as text.
    fn misplaced_repetition(&mut self) -> Result<Option<Node>, RegexError> {
        let is_operator = matches!(self.rest.first(), Some(b'*' | b'+' | b'?' | b'{'));
        match self.options.dialect {
            Dialect::Basic if self.after(b'{').is_some() => Err(RegexError::NothingToRepeat),
            Dialect::Extended | Dialect::SedExtended if is_operator => {
                Err(RegexError::NothingToRepeat)
            }
            Dialect::GrepExtended if is_operator => {
                let before = self.rest;
                let repeats = matches!(self.repetition(), Ok(Some(_)));
                self.rest = before;
                if repeats {
                    self.repeated(Node::Text(Vec::new()), true).map(Some)
                } else {
                    Ok(None)
                }
            }
            _ => Ok(None),
        }
    }

    fn group(&mut self) -> Result<Node, RegexError> {
        self.groups += 1;
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(RegexError::TooBig);
        }
        let number = self.groups;
        let inside = self.choice()?;
        if !self.take(b')') {
            return Err(RegexError::UnclosedGroup);
        }
        self.depth -= 1;
        self.grow()?;
        if number - self.earlier_groups <= 9 {
            self.closed_groups |= 1 << (number - self.earlier_groups);
        }
        Ok(Node::Group(number, Box::new(inside)))
    }

    fn escape(&mut self) -> Result<Node, RegexError> {
        let awk = self.options.dialect == Dialect::Awk;
        if awk && let Some((byte, rest)) = awk_escape(self.rest) {
            self.rest = rest;
            return Ok(Node::character(Character::from_byte(byte), self.options));
        }
        let grep = self.options.dialect.is_grep();
        let node = match *self.rest.first().ok_or(RegexError::TrailingBackslash)? {
            digit @ b'1'..=b'9' if !awk => {
                let number = usize::from(digit - b'0');
                if self.closed_groups & 1 << number == 0 {
                    return Err(RegexError::BackReference);
                }
                Node::BackReference(self.earlier_groups + number, self.options.ignore_case)
            }
            letter @ (b'w' | b'W') => self.class(&WORD, letter == b'W'),
            letter @ (b's' | b'S') => self.class(SPACE, letter == b'S'),
            b'b' => Node::Assert(Assertion::WordBoundary),
            b'y' if awk => Node::Assert(Assertion::WordBoundary),
            b'B' => Node::Assert(Assertion::NotWordBoundary),
            b'<' => Node::Assert(Assertion::WordStart),
            b'>' => Node::Assert(Assertion::WordEnd),
            b'`' => Node::Assert(if grep { Assertion::LineStart } else { Assertion::TextStart }),
            b'\'' => Node::Assert(if grep { Assertion::LineEnd } else { Assertion::TextEnd }),
            _ => return Ok(self.literal()),
        };
        self.rest = &self.rest[1..];
        Ok(node)
    }

    fn literal(&mut self) -> Node {
        let Some((character, length)) = Character::first(self.rest, self.options.utf8) else {
            return Node::Text(Vec::new());
        };
        self.rest = &self.rest[length..];
        Node::character(character, self.options)
    }

    fn class(&self, class: &'static NamedClass, negated: bool) -> Node {
        let mut set = CharacterSet::default();
        set.add_class(class);
        Node::set(set.finish(negated, false), false, self.options)
    }

    fn set(&self, set: CharacterSet, negated: bool) -> Node {
        Node::set(set.finish(negated, self.options.ignore_case), negated, self.options)
    }
}

fn number(text: &[u8]) -> (Option<u32>, &[u8]) {
    let (digits, rest) =
        text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let value = digits
        .iter()
        .fold(0, |value, digit| (value * 10 + u32::from(digit - b'0')).min(MAX_REPEAT + 1));
    ((!digits.is_empty()).then_some(value), rest)
}
