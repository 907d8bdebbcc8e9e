//! A parsed regular expression, the same for every dialect.

use std::sync::{Arc, LazyLock};

use super::RegexOptions;
use crate::matching::character::Character;
use crate::matching::character_set::{CharacterSet, WORD};

#[derive(Clone, Debug)]
pub(super) enum Node {
    Text(Vec<u8>),
    Set(Arc<CharacterSet>),
    Assert(Assertion),
    /// A group, numbered from 1.
    Group(usize, Box<Node>),
    BackReference(usize),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Repeat {
        node: Box<Node>,
        min: u32,
        max: Option<u32>,
    },
}

impl Node {
    pub fn between(self, before: Assertion, after: Assertion) -> Self {
        Self::Sequence(vec![Self::Assert(before), self, Self::Assert(after)])
    }

    /// Whether `test` holds for this node or any inside it.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Group(_, node) | Self::Repeat { node, .. } => node.any(test),
                Self::Sequence(nodes) | Self::Choice(nodes) => {
                    nodes.iter().any(|node| node.any(test))
                }
                _ => false,
            }
    }

    /// Its size once counted repetitions are spelled out.
    pub fn size(&self) -> usize {
        match self {
            Self::Group(_, node) => node.size(),
            Self::Repeat { node, min, max } => {
                node.size().saturating_mul(max.unwrap_or(*min).max(1) as usize)
            }
            Self::Sequence(nodes) | Self::Choice(nodes) => {
                nodes.iter().map(Self::size).fold(0, usize::saturating_add)
            }
            _ => 1,
        }
    }

    pub fn can_be_empty(&self) -> bool {
        match self {
            Self::Text(text) => text.is_empty(),
            Self::Set(_) => false,
            Self::Assert(_) | Self::BackReference(_) => true,
            Self::Group(_, node) => node.can_be_empty(),
            Self::Sequence(nodes) => nodes.iter().all(Self::can_be_empty),
            Self::Choice(nodes) => nodes.iter().any(Self::can_be_empty),
            Self::Repeat { node, min, .. } => *min == 0 || node.can_be_empty(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Assertion {
    TextStart,
    TextEnd,
    LineStart,
    LineEnd,
    WordBoundary,
    NotWordBoundary,
    WordStart,
    WordEnd,
    NoWordBefore,
    NoWordAfter,
}

static WORD_CHARACTERS: LazyLock<CharacterSet> = LazyLock::new(|| {
    let mut set = CharacterSet::default();
    set.add_class(&WORD);
    set
});

impl Assertion {
    pub fn is_about_words(self) -> bool {
        !matches!(self, Self::TextStart | Self::TextEnd | Self::LineStart | Self::LineEnd)
    }

    pub fn holds(self, text: &[u8], at: usize, options: &RegexOptions) -> bool {
        let is_word = |found: Option<(Character, usize)>| {
            found.is_some_and(|(character, _)| WORD_CHARACTERS.contains(character))
        };
        let word_before = || is_word(Character::last(&text[..at], options.utf8));
        let word_after = || is_word(Character::first(&text[at..], options.utf8));
        match self {
            Self::TextStart => at == 0,
            Self::TextEnd => at == text.len(),
            Self::LineStart => at == 0 || Some(text[at - 1]) == options.line_end,
            Self::LineEnd => at == text.len() || Some(text[at]) == options.line_end,
            Self::WordBoundary => word_before() != word_after(),
            Self::NotWordBoundary => word_before() == word_after(),
            Self::WordStart => !word_before() && word_after(),
            Self::WordEnd => word_before() && !word_after(),
            Self::NoWordBefore => !word_before(),
            Self::NoWordAfter => !word_after(),
        }
    }
}
