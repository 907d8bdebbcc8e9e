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
    /// With whether either case will do.
    BackReference(usize, bool),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Repeat {
        node: Box<Node>,
        min: u32,
        max: Option<u32>,
        is_lazy: bool,
    },
    /// Matches in its first way or not at all.
    Atomic(Box<Node>),
    /// Holds if the node matches from so many characters back, or if it does not.
    Around {
        node: Box<Node>,
        back: usize,
        is_negated: bool,
    },
    /// The match is reported as starting here.
    Restart,
}

/// Adds to a sequence, keeping plain text in one piece.
pub(super) fn append(nodes: &mut Vec<Node>, node: Node) {
    match (nodes.last_mut(), node) {
        (Some(Node::Text(text)), Node::Text(more)) => text.extend(more),
        (_, node) => nodes.push(node),
    }
}

pub(super) fn joined(mut nodes: Vec<Node>, join: fn(Vec<Node>) -> Node) -> Node {
    if nodes.len() > 1 { join(nodes) } else { nodes.pop().unwrap_or(Node::Text(Vec::new())) }
}

impl Node {
    pub fn character(character: Character, options: RegexOptions) -> Self {
        let has_case =
            character.scalar().is_some_and(|scalar| scalar.is_lowercase() || scalar.is_uppercase());
        let ends_line = options.line_end.map(Character::from_byte) == Some(character);
        if has_case && options.ignore_case || ends_line && options.dialect.is_grep() {
            let mut set = CharacterSet::default();
            set.add_range(character, character);
            return Self::set(set.finish(false, options.ignore_case), false, options);
        }
        let mut text = Vec::new();
        character.append_to(&mut text);
        Self::Text(text)
    }

    pub fn set(mut set: CharacterSet, stops_at_line_end: bool, options: RegexOptions) -> Self {
        if let Some(line_end) = options.line_end
            && (stops_at_line_end || options.dialect.is_grep())
        {
            set.remove(line_end);
        }
        Self::Set(Arc::new(set))
    }

    pub fn between(self, before: Assertion, after: Assertion) -> Self {
        Self::Sequence(vec![Self::Assert(before), self, Self::Assert(after)])
    }

    /// Whether `test` holds for this node or any inside it.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Group(_, node)
                | Self::Repeat { node, .. }
                | Self::Atomic(node)
                | Self::Around { node, .. } => node.any(test),
                Self::Sequence(nodes) | Self::Choice(nodes) => {
                    nodes.iter().any(|node| node.any(test))
                }
                _ => false,
            }
    }

    /// Whether no automaton can match it.
    pub fn needs_backtracking(&self) -> bool {
        self.any(&|node| {
            matches!(
                node,
                Self::BackReference(..) | Self::Atomic(_) | Self::Around { .. } | Self::Restart
            )
        })
    }

    /// Its size once counted repetitions are spelled out.
    pub fn size(&self) -> usize {
        match self {
            Self::Group(_, node) | Self::Atomic(node) | Self::Around { node, .. } => node.size(),
            Self::Repeat { node, min, max, .. } => {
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
            Self::Assert(_) | Self::BackReference(..) | Self::Around { .. } | Self::Restart => true,
            Self::Group(_, node) | Self::Atomic(node) => node.can_be_empty(),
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
