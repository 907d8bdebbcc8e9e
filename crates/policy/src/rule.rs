//! Rules, the lists that hold them, and the order in which lists decide.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Preset;

/// An answer to a request. A greater effect is stricter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Allow,
    Ask,
    Deny,
}

impl Effect {
    pub(crate) const STRICTEST_FIRST: [Effect; 3] = [Effect::Deny, Effect::Ask, Effect::Allow];

    pub fn name(self) -> &'static str {
        match self {
            Effect::Allow => "allow",
            Effect::Ask => "ask",
            Effect::Deny => "deny",
        }
    }
}

/// What is done to a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    Read,
    Write,
}

impl Access {
    pub fn name(self) -> &'static str {
        Subject::from(self).name()
    }
}

/// What a rule is about: a table of the policy file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Subject {
    Commands,
    Read,
    Write,
    Remove,
    Network,
    Env,
}

impl Subject {
    pub const ALL: [Subject; 6] =
        [Self::Commands, Self::Read, Self::Write, Self::Remove, Self::Network, Self::Env];

    pub fn name(self) -> &'static str {
        match self {
            Subject::Commands => "commands",
            Subject::Read => "read",
            Subject::Write => "write",
            Subject::Remove => "remove",
            Subject::Network => "network",
            Subject::Env => "env",
        }
    }

    pub fn is_about_paths(self) -> bool {
        matches!(self, Subject::Read | Subject::Write | Subject::Remove)
    }

    /// The keys of this subject's table.
    pub fn parts(self) -> &'static [Part] {
        use Part::*;
        match self {
            Subject::Commands | Subject::Network => &[Default, Allow, Ask, Deny],
            Subject::Read => &[Default, Allow, Ask, Deny, Optional, Toolchains],
            Subject::Write => &[Default, Allow, Ask, Deny, Scratch, Shared],
            Subject::Remove => &[Ask, Deny],
            Subject::Env => &[Default, Allow, Deny],
        }
    }
}

impl From<Access> for Subject {
    fn from(access: Access) -> Self {
        match access {
            Access::Read => Subject::Read,
            Access::Write => Subject::Write,
        }
    }
}

/// A key within a subject's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Part {
    Default,
    Allow,
    Ask,
    Deny,
    Optional,
    Toolchains,
    Scratch,
    Shared,
}

impl Part {
    pub fn name(self) -> &'static str {
        match self {
            Part::Default => "default",
            Part::Allow => "allow",
            Part::Ask => "ask",
            Part::Deny => "deny",
            Part::Optional => "optional",
            Part::Toolchains => "toolchains",
            Part::Scratch => "scratch",
            Part::Shared => "shared",
        }
    }

    /// Whether an entry of this list gives access.
    pub fn grants(self) -> bool {
        matches!(self, Part::Allow | Part::Toolchains | Part::Scratch | Part::Shared)
    }
}

impl From<Effect> for Part {
    fn from(effect: Effect) -> Self {
        match effect {
            Effect::Allow => Part::Allow,
            Effect::Ask => Part::Ask,
            Effect::Deny => Part::Deny,
        }
    }
}

/// The list that holds a rule. Displays as its key, such as `read.deny`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct List {
    pub(crate) subject: Subject,
    pub(crate) part: Part,
}

impl List {
    pub(crate) fn new(subject: impl Into<Subject>, part: impl Into<Part>) -> List {
        List { subject: subject.into(), part: part.into() }
    }

    /// The `read` of `read.deny`.
    pub fn table(self) -> &'static str {
        self.subject.name()
    }

    /// The `deny` of `read.deny`.
    pub fn key(self) -> &'static str {
        self.part.name()
    }
}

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
    BeyondWorkspace,
    BeyondPreset,
}

/// One stage of an import. Its `!` entries take back only its own matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// Can grant as well as refuse.
    Deciding,
    /// Can only make another stage's answer stricter.
    Tightening,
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
    pub(crate) stage: Option<Stage>,
    /// The position of the rule's layer in its policy.
    pub(crate) layer: usize,
    /// A `default` that was reached through an untrusted file, which nothing may soften.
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

    /// Whether no pattern matched, so that shared scratch or a folder's approval may still allow.
    pub fn is_default(&self) -> bool {
        self.list.part == Part::Default && !self.binding
    }

    pub(crate) fn is_negated(&self) -> bool {
        self.text.starts_with('!') && !matches!(self.dialect, Dialect::LiteralPath(_))
    }

    /// The pattern without its `!`.
    pub(crate) fn body(&self) -> &str {
        &self.text[usize::from(self.is_negated())..]
    }

    pub(crate) fn is_from_preset(&self) -> bool {
        matches!(self.source, Source::Preset(_))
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
    /// The stricter of two. In a tie a pattern beats a `default`, which is easier to lift.
    pub(crate) fn or_stricter(self, other: Decision<'p>) -> Decision<'p> {
        let weight = |decision: Self| (decision.effect, decision.rule.list.part != Part::Default);
        if weight(other) > weight(self) { other } else { self }
    }
}

/// The entry that counts in one list, given its matching entries from last to first.
/// It is negated if the match was taken back.
pub(crate) fn last_match<'p>(matches: impl Iterator<Item = &'p Rule>) -> Option<&'p Rule> {
    without_imports_exceptions(matches).next()
}

/// All the matching entries that no later `!` took back.
pub(crate) fn standing_matches<'p>(
    matches: impl Iterator<Item = &'p Rule>,
) -> impl Iterator<Item = &'p Rule> {
    without_imports_exceptions(matches).take_while(|rule| !rule.is_negated())
}

/// Leaves out each `!` of an import, with the earlier matches of its own stage.
fn without_imports_exceptions<'p>(
    matches: impl Iterator<Item = &'p Rule>,
) -> impl Iterator<Item = &'p Rule> {
    let mut taken_back = None;
    matches.filter(move |rule| {
        let scope = rule.stage.map(|stage| (rule.layer, stage));
        if scope.is_some() && rule.is_negated() {
            taken_back = scope;
        }
        scope.is_none() || scope != taken_back
    })
}

/// Deny, then ask, then allow. `matches` gives a list's matching entries from last to first.
pub(crate) fn first_list_to_match<'p, I: Iterator<Item = &'p Rule>>(
    mut matches: impl FnMut(Effect) -> I,
) -> Option<Decision<'p>> {
    Effect::STRICTEST_FIRST.into_iter().find_map(|effect| {
        let rule = last_match(matches(effect)).filter(|rule| !rule.is_negated())?;
        Some(rule.decides(effect))
    })
}

/// The last `default` that `rules` set for `subject`; deny if there is none.
#[derive(Debug)]
pub(crate) struct Fallback {
    pub effect: Effect,
    rule: Rule,
}

impl Fallback {
    pub fn find(rules: &[Rule], subject: Subject) -> Fallback {
        let list = List::new(subject, Part::Default);
        let rule = rules.iter().rfind(|rule| rule.list == list).cloned();
        let rule = rule.unwrap_or_else(|| Rule::default_of(subject, Effect::Deny, Source::BuiltIn));
        let named = Effect::STRICTEST_FIRST.into_iter().find(|effect| effect.name() == rule.text);
        Fallback { effect: named.unwrap_or(Effect::Deny), rule }
    }

    pub fn decision(&self) -> Decision<'_> {
        self.rule.decides(self.effect)
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl fmt::Display for Access {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl fmt::Display for List {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&format!("{}.{}", self.table(), self.key()))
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
