//! The sets of `tr`: ranges, classes and repeats.

use belay_gate::Task;
use bstr::ByteSlice;

use super::Members;
use crate::format::{control_for_letter, is_space, take_digits};
use crate::support::quote;
use crate::{Context, Failure, Result};

#[derive(Clone, Copy)]
pub(super) enum Element {
    Range(u8, u8),
    /// `[c*n]`
    Repeat(u8, u64),
    /// `[c*]`, which repeats until the set is as long as the other.
    Fill(u8),
    /// `[=c=]`
    Equivalent(u8),
    Class {
        contains: fn(&u8) -> bool,
        is_case: bool,
    },
}

impl Element {
    pub fn is_fill(&self) -> bool {
        matches!(self, Self::Fill(_))
    }

    fn is_class(&self) -> bool {
        matches!(self, Self::Class { .. })
    }

    /// Its bytes in order, each with how many times it stands.
    fn runs(self) -> Vec<(u8, u64)> {
        match self {
            Self::Range(first, last) => (first..=last).map(|byte| (byte, 1)).collect(),
            Self::Repeat(_, 0) | Self::Fill(_) => Vec::new(),
            Self::Repeat(byte, count) => vec![(byte, count)],
            Self::Equivalent(byte) => vec![(byte, 1)],
            Self::Class { contains, .. } => {
                (0..=u8::MAX).filter(contains).map(|byte| (byte, 1)).collect()
            }
        }
    }

    fn length(&self) -> u64 {
        self.runs().iter().map(|(_, count)| count).sum()
    }
}

pub(super) struct Set {
    elements: Vec<Element>,
    /// For a complement, whether what it is the complement of had a class.
    complement_of_class: Option<bool>,
    task: Task,
}

/// A byte of an operand. One that was escaped has no special meaning.
#[derive(Clone, Copy, PartialEq)]
struct Token {
    byte: u8,
    is_escaped: bool,
}

impl Token {
    fn is(self, byte: u8) -> bool {
        self == Self { byte, is_escaped: false }
    }
}

impl Set {
    pub fn parse(text: &[u8], context: &Context) -> Result<Self> {
        context.reserve_for_parsing(text.len())?;
        let tokens = tokenize(text, context)?;
        let (mut rest, mut elements) = (&tokens[..], Vec::new());
        while let Some(first) = rest.first() {
            context.task().check()?;
            let (element, length) = match (bracketed(rest)?, rest) {
                (Some(found), _) => found,
                (_, [_, dash, last, ..]) if dash.is(b'-') => (range(first.byte, last.byte)?, 3),
                _ => (Element::Range(first.byte, first.byte), 1),
            };
            elements.push(element);
            rest = &rest[length..];
        }
        Ok(Self { elements, complement_of_class: None, task: context.task().clone() })
    }

    pub fn count(&self, is_counted: impl Fn(&Element) -> bool) -> usize {
        self.elements.iter().filter(|element| is_counted(element)).count()
    }

    pub fn members(&self) -> Members {
        let mut members = [false; 256];
        self.runs().for_each(|(byte, _)| members[usize::from(byte)] = true);
        members
    }

    pub fn complement(&self) -> Self {
        let members = self.members();
        let others = (0..=u8::MAX).filter(|&byte| !members[usize::from(byte)]);
        Self {
            elements: others.map(|byte| Element::Range(byte, byte)).collect(),
            complement_of_class: Some(self.count(Element::is_class) > 0),
            task: self.task.clone(),
        }
    }

    /// Checks this set as the replacements for `from`, and makes it long enough.
    pub fn fitted_to(mut self, from: &Self, truncates: bool) -> Result<Self> {
        let missing = from.length().saturating_sub(self.length());
        for element in &mut self.elements {
            match *element {
                Element::Fill(byte) => *element = Element::Repeat(byte, missing),
                Element::Equivalent(_) => {
                    return Err(Failure::fatal(
                        "[=c=] expressions may not appear in string2 when translating",
                    ));
                }
                Element::Class { is_case: false, .. } => {
                    return Err(Failure::fatal(
                        "when translating, the only character classes that may appear in\n\
                         string2 are 'upper' and 'lower'",
                    ));
                }
                _ => {}
            }
        }
        let (length, aligned) = (from.length(), from.case_class_starts());
        let is_astray = |start: &u64| *start <= length && aligned.binary_search(start).is_err();
        if from.complement_of_class.is_none() && self.case_class_starts().iter().any(is_astray) {
            return Err(Failure::fatal("misaligned [:upper:] and/or [:lower:] construct"));
        }
        let missing = length.saturating_sub(self.length());
        if missing > 0 && !truncates {
            self.extend_by(missing)?;
        }
        let is_single = || self.members().iter().filter(|&&member| member).count() == 1;
        if from.complement_of_class == Some(true) && !(self.length() == length && is_single()) {
            return Err(Failure::fatal(
                "when translating with complemented character classes,\n\
                 string2 must map all characters in the domain to one",
            ));
        }
        Ok(self)
    }

    /// Enters the byte of `to` that stands opposite each of these. The last pairing counts.
    pub fn pair_with(&self, to: &Self, replacements: &mut [u8; 256]) {
        let (mut targets, mut target, mut left) = (to.runs(), 0, 0);
        for (byte, mut count) in self.runs() {
            while count > 0 {
                if left == 0 {
                    let Some(next) = targets.next() else { return };
                    (target, left) = next;
                }
                replacements[usize::from(byte)] = target;
                let paired = count.min(left);
                (count, left) = (count - paired, left - paired);
            }
        }
    }

    fn extend_by(&mut self, count: u64) -> Result {
        let Some((last, _)) = self.elements.iter().rev().find_map(|element| element.runs().pop())
        else {
            return Err(Failure::fatal("when not truncating set1, string2 must be non-empty"));
        };
        if self.elements.last().is_some_and(Element::is_class) {
            return Err(Failure::fatal(
                "when translating with string1 longer than string2,\n\
                 the latter string must not end with a character class",
            ));
        }
        self.elements.push(Element::Repeat(last, count));
        Ok(())
    }

    /// They end early once the task is stopped, which the next read or write then finds.
    fn elements(&self) -> impl Iterator<Item = &Element> {
        self.elements.iter().take_while(|_| self.task.check().is_ok())
    }

    fn runs(&self) -> impl Iterator<Item = (u8, u64)> {
        self.elements().flat_map(|element| element.runs())
    }

    fn length(&self) -> u64 {
        self.elements().map(Element::length).fold(0, u64::saturating_add)
    }

    fn case_class_starts(&self) -> Vec<u64> {
        let (mut starts, mut position) = (Vec::new(), 0u64);
        for element in self.elements() {
            if matches!(element, Element::Class { is_case: true, .. }) {
                starts.push(position);
            }
            position = position.saturating_add(element.length());
        }
        starts
    }
}

fn tokenize(mut text: &[u8], context: &Context) -> Result<Vec<Token>> {
    let mut tokens = Vec::new();
    while let Some(&byte) = text.split_off_first() {
        let is_escaped = byte == b'\\';
        let byte = match *text {
            _ if !is_escaped => byte,
            [] => {
                context.warn("warning: an unescaped backslash at end of string is not portable")?;
                byte
            }
            [first @ b'4'..=b'7', second @ b'0'..=b'7', third @ b'0'..=b'7', ..] => {
                let [first, second, third] = [first, second, third].map(char::from);
                context.warn(format_args!(
                    "warning: the ambiguous octal escape \\{first}{second}{third} is being\n\
                     \tinterpreted as the 2-byte sequence \\0{first}{second}, {third}"
                ))?;
                take_digits(&mut text, 8, 2).unwrap_or(0) as u8
            }
            [b'0'..=b'7', ..] => take_digits(&mut text, 8, 3).unwrap_or(0) as u8,
            [letter, ..] => {
                text = &text[1..];
                control_for_letter(letter).unwrap_or(letter)
            }
        };
        tokens.push(Token { byte, is_escaped });
    }
    Ok(tokens)
}

fn range(first: u8, last: u8) -> Result<Element> {
    if last >= first {
        return Ok(Element::Range(first, last));
    }
    let shown = |byte: u8| match byte {
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    Err(Failure::fatal(format_args!(
        "range-endpoints of '{}-{}' are in reverse collating sequence order",
        shown(first),
        shown(last)
    )))
}

fn bytes_of(tokens: &[Token]) -> Vec<u8> {
    tokens.iter().map(|token| token.byte).collect()
}

/// The class, equivalence class or repeat that starts `tokens`, with its length.
fn bracketed(tokens: &[Token]) -> Result<Option<(Element, usize)>> {
    let [open, kind, inner @ ..] = tokens else { return Ok(None) };
    if !open.is(b'[') {
        return Ok(None);
    }
    let end = || inner.windows(2).position(|pair| pair[0] == *kind && pair[1].is(b']'));
    let Some(end) = (kind.is(b':') || kind.is(b'=')).then(end).flatten() else {
        return repeat(kind.byte, inner);
    };
    let name = bytes_of(&inner[..end]);
    let complaint = match (kind.byte, &name[..]) {
        (b':', []) => "missing character class name '[::]'".into(),
        (_, []) => "missing equivalence class character '[==]'".into(),
        (b':', _) if let Some(class) = class(&name) => return Ok(Some((class, end + 4))),
        (b'=', &[only]) => return Ok(Some((Element::Equivalent(only), end + 4))),
        _ if let Ok(Some(repeat)) = repeat(kind.byte, inner) => return Ok(Some(repeat)),
        (b':', _) => format!("invalid character class {}", quote::curly(&name)),
        _ => format!("{}: equivalence class operand must be a single character", name.as_bstr()),
    };
    Err(Failure::fatal(complaint))
}

/// `[c*n]`, given `c` and what follows it.
fn repeat(byte: u8, after: &[Token]) -> Result<Option<(Element, usize)>> {
    let Some((_, rest)) = after.split_first().filter(|(star, _)| star.is(b'*')) else {
        return Ok(None);
    };
    let mut unescaped = rest.iter().take_while(|token| !token.is_escaped);
    let Some(end) = unescaped.position(|token| token.is(b']')) else { return Ok(None) };
    let digits = bytes_of(&rest[..end]);
    let radix = if digits.starts_with(b"0") { 8 } else { 10 };
    let element = match u64::from_str_radix(&digits.to_str_lossy(), radix) {
        Ok(count @ 1..) => Element::Repeat(byte, count),
        Err(_) if !digits.is_empty() => {
            let count = quote::curly(&digits);
            return Err(Failure::fatal(format!("invalid repeat count {count} in [c*n] construct")));
        }
        _ => Element::Fill(byte),
    };
    Ok(Some((element, end + 4)))
}

fn class(name: &[u8]) -> Option<Element> {
    let contains: fn(&u8) -> bool = match name {
        b"alnum" => u8::is_ascii_alphanumeric,
        b"alpha" => u8::is_ascii_alphabetic,
        b"blank" => |byte| matches!(byte, b' ' | b'\t'),
        b"cntrl" => u8::is_ascii_control,
        b"digit" => u8::is_ascii_digit,
        b"graph" => u8::is_ascii_graphic,
        b"lower" => u8::is_ascii_lowercase,
        b"print" => |byte| matches!(byte, b' '..=b'~'),
        b"punct" => u8::is_ascii_punctuation,
        b"space" => |&byte| is_space(byte),
        b"upper" => u8::is_ascii_uppercase,
        b"xdigit" => u8::is_ascii_hexdigit,
        _ => return None,
    };
    Some(Element::Class { contains, is_case: matches!(name, b"lower" | b"upper") })
}
