//! Reads a Perl pattern into a tree.
//!
//! Only fancy-regex's parser is used, since its searches cannot be stopped.

use belay_gate::Task;
use fancy_regex::{Expr, LookAround};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, HirKind};

use super::parse::Parsed;
use super::tree::{Assertion, Node, append, joined};
use super::{RegexError, RegexOptions};
use crate::matching::character::Character;
use crate::matching::character_set::CharacterSet;
use crate::support::aside::aside;

/// Letters that mean the same after a backslash in PCRE and in fancy-regex.
const SHARED_ESCAPES: &str = "AbBefknpPrsStwWxzK123456789";
/// The largest count that PCRE takes.
const MAX_REPEAT: usize = 65_535;
/// A class that is spelled longer than this may be slow to work out.
const LONG_CLASS: usize = 256;

type Result<T> = std::result::Result<T, RegexError>;

pub(super) fn parse(pattern: &[u8], options: RegexOptions, task: &Task) -> Result<Parsed> {
    // The parser takes only strings, so a single byte becomes the character with its number.
    let text = match options.utf8 {
        true => str::from_utf8(pattern).map_err(|_| RegexError::Unsupported)?.to_owned(),
        false => pattern.iter().copied().map(char::from).collect(),
    };
    let flags = if options.ignore_case { "(?i)" } else { "" };
    let tree = respell(&text, options.utf8)
        .and_then(|text| Expr::parse_tree(&format!("{flags}{text}")).ok());
    let mut reader = Reader { options, task, groups: 0, highest_reference: 0 };
    let root = reader.node(&tree.ok_or(RegexError::Unsupported)?.expr)?;
    if reader.highest_reference > reader.groups {
        return Err(RegexError::Unsupported);
    }
    Ok(Parsed { root, groups: reader.groups, warnings: Vec::new() })
}

struct Reader<'a> {
    options: RegexOptions,
    task: &'a Task,
    groups: usize,
    highest_reference: usize,
}

impl Reader<'_> {
    fn node(&mut self, expression: &Expr) -> Result<Node> {
        self.task.check()?;
        Ok(match expression {
            Expr::Empty => Node::Text(Vec::new()),
            Expr::Any { newline } => self.any(*newline),
            Expr::Assertion(assertion) => self.assertion(*assertion)?,
            Expr::Literal { val, casei } => {
                let options = RegexOptions { ignore_case: *casei, ..self.options };
                let mut nodes = Vec::new();
                for scalar in val.chars() {
                    append(&mut nodes, Node::character(self.character(scalar)?, options));
                }
                joined(nodes, Node::Sequence)
            }
            Expr::Delegate { inner, casei, .. } => self.class(inner, *casei)?,
            Expr::Concat(parts) => {
                let mut nodes = Vec::new();
                for part in parts {
                    append(&mut nodes, self.node(part)?);
                }
                joined(nodes, Node::Sequence)
            }
            Expr::Alt(choices) => {
                Node::Choice(choices.iter().map(|choice| self.node(choice)).collect::<Result<_>>()?)
            }
            Expr::Group(inside) => {
                self.groups += 1;
                Node::Group(self.groups, Box::new(self.node(inside)?))
            }
            &Expr::Repeat { ref child, lo, hi, greedy }
                if lo <= hi.min(MAX_REPEAT) && (hi <= MAX_REPEAT || hi == usize::MAX) =>
            {
                let (min, max) = (lo as u32, (hi != usize::MAX).then_some(hi as u32));
                Node::Repeat { node: Box::new(self.node(child)?), min, max, is_lazy: !greedy }
            }
            &Expr::Backref { group: group @ 1.., casei } => {
                self.highest_reference = self.highest_reference.max(group);
                Node::BackReference(group, casei)
            }
            Expr::AtomicGroup(inside) => Node::Atomic(Box::new(self.node(inside)?)),
            Expr::LookAround(inside, kind) => around(self.node(inside)?, *kind, self.options.utf8)?,
            Expr::KeepOut => Node::Restart,
            _ => return Err(RegexError::Unsupported),
        })
    }

    fn character(&self, scalar: char) -> Result<Character> {
        match self.options.utf8 {
            true => Ok(Character::from_scalar(scalar)),
            false => {
                u8::try_from(scalar).map(Character::from_byte).map_err(|_| RegexError::Unsupported)
            }
        }
    }

    fn any(&self, takes_newline: bool) -> Node {
        let mut set = CharacterSet::default().finish(true, false);
        if !takes_newline {
            set.remove(b'\n');
        }
        Node::set(set, false, self.options)
    }

    fn assertion(&self, assertion: fancy_regex::Assertion) -> Result<Node> {
        use fancy_regex::Assertion::*;
        // Under `(?m)`, which also sees the newlines within lines that end otherwise.
        let beside_newline =
            |back| Node::Around { node: Box::new(self.any(false)), back, is_negated: true };
        Ok(match assertion {
            StartText => Node::Assert(Assertion::LineStart),
            EndText => Node::Assert(Assertion::LineEnd),
            StartLine { crlf: false } => beside_newline(1),
            EndLine { crlf: false } => beside_newline(0),
            WordBoundary => Node::Assert(Assertion::WordBoundary),
            NotWordBoundary => Node::Assert(Assertion::NotWordBoundary),
            _ => return Err(RegexError::Unsupported),
        })
    }

    fn class(&self, spelling: &str, ignore_case: bool) -> Result<Node> {
        let (spelling, utf8) = (spelling.to_owned(), self.options.utf8);
        let parsed = aside(spelling.len() > LONG_CLASS, self.task, move |_| {
            // Between single bytes only ASCII has letters.
            let byte = |it: char| {
                if it.is_ascii() { it.into() } else { format!(r"\x{:02x}", u32::from(it)) }
            };
            let spelling = if utf8 { spelling } else { spelling.chars().map(byte).collect() };
            let mut parser = ParserBuilder::new();
            parser
                .utf8(utf8)
                .unicode(utf8)
                .case_insensitive(ignore_case)
                .build()
                .parse(&spelling)
                .ok()
        })?;
        let mut set = CharacterSet::default();
        match parsed.ok_or(RegexError::Unsupported)?.into_kind() {
            HirKind::Class(Class::Unicode(class)) => class.iter().for_each(|range| {
                set.add_range(
                    Character::from_scalar(range.start()),
                    Character::from_scalar(range.end()),
                )
            }),
            HirKind::Class(Class::Bytes(class)) => class.iter().for_each(|range| {
                set.add_range(
                    Character::from_byte(range.start()),
                    Character::from_byte(range.end()),
                )
            }),
            HirKind::Literal(literal) => {
                let (only, _) =
                    Character::first(&literal.0, utf8).ok_or(RegexError::Unsupported)?;
                set.add_range(only, only);
            }
            _ => return Err(RegexError::Unsupported),
        }
        Ok(Node::set(set.finish(false, false), false, self.options))
    }
}

fn around(inside: Node, kind: LookAround, utf8: bool) -> Result<Node> {
    // A match could otherwise start after its end.
    if inside.any(&|node| matches!(node, Node::Restart)) {
        return Err(RegexError::Unsupported);
    }
    let is_negated = matches!(kind, LookAround::LookAheadNeg | LookAround::LookBehindNeg);
    let from = |node, back| Node::Around { node: Box::new(node), back, is_negated };
    if matches!(kind, LookAround::LookAhead | LookAround::LookAheadNeg) {
        return Ok(from(inside, 0));
    }
    // Each choice looks back by a length of its own.
    let choices = if let Node::Choice(choices) = inside { choices } else { vec![inside] };
    let looks = choices.into_iter().map(|node| length(&node, utf8).map(|back| from(node, back)));
    let looks = looks.collect::<Option<_>>().ok_or(RegexError::Unsupported)?;
    Ok(if is_negated {
        Node::Sequence(looks)
    } else {
        Node::Atomic(Box::new(joined(looks, Node::Choice)))
    })
}

/// How many characters it matches, if that is always the same.
fn length(node: &Node, utf8: bool) -> Option<usize> {
    match node {
        Node::Text(text) if utf8 => Some(str::from_utf8(text).ok()?.chars().count()),
        Node::Text(text) => Some(text.len()),
        Node::Set(_) => Some(1),
        Node::Assert(_) | Node::Around { .. } | Node::Restart => Some(0),
        Node::Group(_, node) | Node::Atomic(node) => length(node, utf8),
        Node::Sequence(nodes) => {
            nodes.iter().try_fold(0usize, |sum, node| sum.checked_add(length(node, utf8)?))
        }
        Node::Choice(nodes) => nodes
            .iter()
            .map(|node| length(node, utf8))
            .reduce(|one, other| one.filter(|_| one == other))?,
        Node::Repeat { node, min, max, .. } if *max == Some(*min) => {
            length(node, utf8)?.checked_mul(*min as usize)
        }
        Node::Repeat { .. } | Node::BackReference(..) => None,
    }
}

/// Respells what PCRE and fancy-regex read differently, or gives `None` where that cannot be done.
fn respell(pattern: &str, utf8: bool) -> Option<String> {
    let (mut respelled, mut rest, mut in_class) = (String::new(), pattern.chars(), false);
    while let Some(character) = rest.next() {
        match character {
            '\\' => match rest.next()? {
                'd' => respelled += "[0-9]",
                'D' => respelled += "[^0-9]",
                'h' => respelled += if utf8 { r"[\t\p{Zs}]" } else { r"[\t\x20\xa0]" },
                'R' if !in_class => respelled += r"(?:\r\n|[\n-\r])",
                'Q' => {
                    let (quoted, after) =
                        rest.as_str().split_once(r"\E").unwrap_or((rest.as_str(), ""));
                    regex_syntax::escape_into(quoted, &mut respelled);
                    rest = after.chars();
                }
                letter if SHARED_ESCAPES.contains(letter) => respelled.extend(['\\', letter]),
                other if other.is_ascii_alphanumeric() => return None,
                other => respelled += &format!(r"\x{{{:x}}}", u32::from(other)),
            },
            '[' if !in_class => {
                in_class = true;
                respelled.push('[');
                for (opening, spelling) in [("^", "^"), ("]", r"\]")] {
                    if let Some(after) = rest.as_str().strip_prefix(opening) {
                        respelled += spelling;
                        rest = after.chars();
                    }
                }
            }
            '[' if rest.as_str().starts_with(':') => {
                let (name, after) = rest.as_str().split_once(']')?;
                respelled += &format!("[{name}]");
                rest = after.chars();
            }
            '-' if in_class && rest.as_str().starts_with('-') => return None,
            '[' | '&' | '~' if in_class => respelled.extend(['\\', character]),
            _ => {
                in_class &= character != ']';
                respelled.push(character);
            }
        }
    }
    Some(respelled)
}
