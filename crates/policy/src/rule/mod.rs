//! A rule, and the decision that it gives.

mod list;
mod order;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

pub use list::{Access, Effect, List};
pub(crate) use list::{Part, Subject};
pub(crate) use order::{Fallback, first_list_to_match, last_match, standing_matches};

use crate::Preset;

/// Where a rule came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// Part of belay: no file can change it.
    BuiltIn,
    Preset(Preset),
    File {
        name: Arc<str>,
        line: u32,
    },
    /// A flag or a library call.
    Label(Arc<str>),
}

/// How a rule's pattern is read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Native,
    /// A path with no wildcards, which need not be UTF-8.
    LiteralPath(Box<[u8]>),
    /// An imported path pattern that does not cover what is beneath a match.
    ExactPath,
    /// An imported command pattern, matched against the whole line: `*` spans words.
    CommandLine,
    /// Matches nothing: the text only describes a built-in rule.
    Description,
}

/// The paths that an imported rule may judge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    Everywhere,
    /// Only those outside the workspace.
    BeyondWorkspace,
    /// Only those that the preset does not grant.
    BeyondPreset,
    /// An exception that counts only if its own path lies within what its group refuses.
    WithinItsGroup,
}

/// Whom an imported path rule was written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Aim {
    Everyone,
    /// The agent. It binds programs too, but not on the files that they need in order to work.
    Agent,
    /// The agent's file tools and redirections, and no command.
    FileTools,
}

/// Who makes a request. Only imported rules tell these apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Actor {
    /// An agent's file tool, or the shell itself.
    FileTool,
    Utility,
    Program,
    /// git, where it only compares the work tree with what it has already.
    Git,
}

/// One stage of an import. Its `!` entries take back only its own matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// Can grant as well as refuse.
    Deciding,
    /// Can only make another stage's answer stricter.
    Tightening,
    /// One of any number of further stages. The entries of each stand together.
    Group(u32),
}

/// One entry of a list, or a `default`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    pub(crate) list: List,
    /// As written, with its `!`.
    pub(crate) text: Cow<'static, str>,
    pub(crate) source: Source,
    pub(crate) dialect: Dialect,
    pub(crate) reach: Reach,
    pub(crate) aim: Aim,
    pub(crate) stage: Option<Stage>,
    /// The position of the rule's layer in its policy.
    pub(crate) layer: usize,
    /// An untrusted file is in force, and this rule is in the set that includes it. Shared scratch
    /// and approvals of folders must then not lift it, as they do an ordinary `default`.
    pub(crate) binding: bool,
}

impl Rule {
    pub(crate) fn new(list: List, text: impl Into<Cow<'static, str>>, source: Source) -> Rule {
        Rule {
            list,
            text: text.into(),
            source,
            dialect: Dialect::Native,
            reach: Reach::Everywhere,
            aim: Aim::Everyone,
            stage: None,
            layer: 0,
            binding: false,
        }
    }

    pub(crate) fn default_of(subject: Subject, effect: Effect, source: Source) -> Rule {
        Rule::new(List::new(subject, Part::Default), effect.name(), source)
    }

    pub(crate) const fn built_in(subject: Subject, part: Part, description: &'static str) -> Rule {
        Rule {
            list: List { subject, part },
            text: Cow::Borrowed(description),
            source: Source::BuiltIn,
            dialect: Dialect::Description,
            reach: Reach::Everywhere,
            aim: Aim::Everyone,
            stage: None,
            layer: 0,
            binding: false,
        }
    }

    pub fn list(&self) -> List {
        self.list
    }

    /// The pattern as written, with its `!`. For a `default`, the effect's name.
    pub fn pattern(&self) -> &str {
        &self.text
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    /// Whether this is an ordinary `default`, which decided because no pattern matched. The gate
    /// may still allow such a request, in shared scratch or under an approved folder.
    pub fn is_default(&self) -> bool {
        self.list.part == Part::Default && !self.binding
    }

    pub(crate) fn is_negated(&self) -> bool {
        self.text.starts_with('!')
            && !matches!(&self.dialect, Dialect::LiteralPath(path) if path.starts_with(b"!"))
    }

    /// The pattern without its `!`.
    pub(crate) fn body(&self) -> &str {
        &self.text[usize::from(self.is_negated())..]
    }

    pub fn is_from_preset(&self) -> bool {
        matches!(self.source, Source::Preset(_))
    }

    /// Whether it came from another tool, where it was not meant for programs.
    pub fn is_for_the_agent(&self) -> bool {
        self.aim != Aim::Everyone
    }

    /// Whether a match makes the answer stricter. Such a rule also matches other spellings.
    pub(crate) fn tightens(&self) -> bool {
        self.list.part.grants() == self.is_negated()
    }

    pub(crate) fn decides(&self, effect: Effect) -> Decision<'_> {
        Decision { effect, rule: self }
    }
}

/// An answer, with the rule that gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision<'p> {
    pub effect: Effect,
    pub rule: &'p Rule,
}

impl<'p> Decision<'p> {
    /// The stricter of two. In a tie the one from a pattern wins, since the gate can lift a
    /// `default`.
    pub(crate) fn or_stricter(self, other: Decision<'p>) -> Decision<'p> {
        let weight = |decision: Self| (decision.effect, decision.rule.list.part != Part::Default);
        if weight(other) > weight(self) { other } else { self }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Source::BuiltIn => formatter.write_str("built in"),
            Source::Preset(preset) => write!(formatter, "preset {preset}"),
            Source::File { name, line } => write!(formatter, "{name}:{line}"),
            Source::Label(label) => formatter.write_str(label),
        }
    }
}

/// One line, such as `read.deny "*.key" (belay.toml:7)`.
impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Rule { list, text, source, .. } = self;
        match (list.part, &self.dialect) {
            (_, Dialect::Description) => write!(formatter, "{text} ({source})"),
            (Part::Default | Part::Toolchains, _) => {
                write!(formatter, "{list} = {text} ({source})")
            }
            _ => write!(formatter, "{list} {text:?} ({source})"),
        }
    }
}
