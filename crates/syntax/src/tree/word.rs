//! Words and the expansions in them.

use std::sync::Arc;

use super::{Expression, List};
use crate::SyntaxError;

#[derive(Debug, Default)]
pub struct Word {
    pub parts: Vec<Part>,
    /// The word as it was written.
    pub text: Vec<u8>,
    /// Present when brace expansion applies. Each text that it yields is a word of its own.
    pub braces: Option<Box<[BracePart]>>,
}

impl Word {
    pub(crate) fn literal(text: &[u8]) -> Self {
        Self { parts: vec![Part::Literal(text.into())], text: text.into(), braces: None }
    }

    /// The word's text, if it holds neither quotes nor expansions. It may still be a pattern.
    pub fn as_literal(&self) -> Option<&[u8]> {
        match self.parts.as_slice() {
            [Part::Literal(text)] => Some(text),
            _ => None,
        }
    }

    /// The word without its quotes, if it is known to expand to exactly that.
    pub fn constant(&self) -> Option<Vec<u8>> {
        fn gather(parts: &[Part], value: &mut Vec<u8>) -> Option<()> {
            for part in parts {
                match part {
                    Part::Literal(text) if text != b"[" && may_be_pattern(text) => return None,
                    Part::Literal(text) | Part::Quoted(text) => value.extend_from_slice(text),
                    Part::DoubleQuoted(inner) => gather(inner, value)?,
                    _ => return None,
                }
            }
            Some(())
        }
        let mut value = Vec::new();
        gather(&self.parts, &mut value)?;
        self.braces.is_none().then_some(value)
    }
}

/// Whether unquoted `text` has a character that can start a wildcard.
pub fn may_be_pattern(text: &[u8]) -> bool {
    text.iter().any(|byte| matches!(byte, b'*' | b'?' | b'[' | b'('))
}

#[derive(Debug)]
pub enum Part {
    /// Unquoted text, in which wildcards are live.
    Literal(Vec<u8>),
    /// Text protected by quotes or a backslash, with those removed.
    Quoted(Vec<u8>),
    DoubleQuoted(Vec<Part>),
    /// What follows a `~`: nothing, a user, `+`, `-` or a number.
    Tilde(Vec<u8>),
    Parameter(Box<Parameter>),
    Command(Arc<List>),
    Process(Direction, Arc<List>),
    Arithmetic(Box<Arithmetic>),
    /// A `${…}` that means nothing. As in bash, it fails only if it is expanded.
    BadSubstitution(Vec<u8>),
    /// Backquotes or a here-document that do not parse, which likewise fail only when expanded.
    Unparsable(Box<SyntaxError>),
}

/// Which way a process substitution's data goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// `<(…)`
    FromCommand,
    /// `>(…)`
    ToCommand,
}

/// Text that is expanded and then evaluated.
#[derive(Debug)]
pub struct Arithmetic {
    pub word: Word,
    /// Present when the text is valid and holds no expansions.
    pub parsed: Option<Expression>,
}

/// A subscript: a key or an arithmetic expression, depending on the array that it meets.
pub type Index = Arithmetic;

#[derive(Debug)]
pub struct Parameter {
    pub reference: Reference,
    /// `${!name}`
    pub indirect: bool,
    pub operation: Operation,
}

/// Names a parameter or some of an array.
#[derive(Debug)]
pub struct Reference {
    pub name: ParameterName,
    pub subscript: Option<Subscript>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum ParameterName {
    Variable(Vec<u8>),
    Positional(usize),
    /// One of `@ * # ? - $ !`.
    Special(u8),
}

#[derive(Debug)]
pub enum Subscript {
    All(Spread),
    Index(Box<Index>),
}

/// How several values come out inside double quotes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spread {
    /// `@`
    Separate,
    /// `*`
    Joined,
}

#[derive(Debug)]
pub enum Operation {
    Value,
    /// `${#name}`
    Length,
    /// `${!name[@]}`
    Keys(Spread),
    /// `${!prefix@}`
    NamesWithPrefix(Spread),
    /// `-`, `=`, `?` and `+`. With a colon, an empty value counts as missing.
    Fallback {
        kind: Fallback,
        colon: bool,
        word: Word,
    },
    /// `#`, `##`, `%` and `%%`.
    Strip {
        side: Side,
        longest: bool,
        pattern: Word,
    },
    /// `/`, `//`, `/#` and `/%`.
    Replace {
        place: Place,
        pattern: Word,
        replacement: Word,
    },
    Slice {
        offset: Arithmetic,
        length: Option<Arithmetic>,
    },
    /// `^`, `,` and `~`, doubled for `all`.
    ChangeCase {
        change: CaseChange,
        all: bool,
        pattern: Word,
    },
    /// `@` and a letter.
    Transform(u8),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fallback {
    Default,
    Assign,
    Fail,
    Alternative,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Start,
    End,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    First,
    Everywhere,
    Anchored(Side),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CaseChange {
    Upper,
    Lower,
    Toggle,
}

/// A piece of a word that is subject to brace expansion.
#[derive(Debug, PartialEq, Eq)]
pub enum BracePart {
    /// Source text, quotes and all.
    Text(Vec<u8>),
    Alternatives(Vec<Vec<BracePart>>),
    Sequence(Sequence),
}

/// `{first..last..step}`
#[derive(Debug, PartialEq, Eq)]
pub struct Sequence {
    pub first: i64,
    pub last: i64,
    /// Never zero.
    pub step: u64,
    /// Numbers are padded with zeros to this width.
    pub width: usize,
    /// The bounds are character codes.
    pub letters: bool,
}
