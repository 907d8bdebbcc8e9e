//! Which of the host's environment variables scripts get, and which of those are masked.

use crate::glob::{self, Mode};
use crate::rule::{self, Fallback, Part, Subject};
use crate::sketch::Sketch;
use crate::{Decision, Effect, Rule};

/// What becomes of a variable of the host's environment. A greater one is stricter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Passing {
    /// The user named it, in `env.allow` or with a `!` in `env.deny`.
    AsItIs,
    /// It is masked if it looks secret, by its name or its shape.
    MaskedIfSecret,
    /// The preset lists it, so it is masked unless it is plainly harmless.
    Masked,
    Removed,
}

pub(crate) struct VariableRules {
    entries: Vec<Entry>,
    fallback: Fallback,
}

struct Entry {
    /// The pattern in capitals: the deny list ignores case, since `npm_token` is as secret.
    capitals: Vec<u8>,
    sketch: Sketch,
    rule: Rule,
}

impl VariableRules {
    pub fn new(rules: &[Rule]) -> VariableRules {
        let entries = rules
            .iter()
            .filter(|rule| rule.list.subject == Subject::Env && rule.list.part != Part::Default)
            .map(|rule| {
                let capitals = rule.body().as_bytes().to_ascii_uppercase();
                let sketch = Sketch::default().with_pattern(&capitals);
                Entry { capitals, sketch, rule: rule.clone() }
            });
        VariableRules { entries: entries.collect(), fallback: Fallback::find(rules, Subject::Env) }
    }

    pub fn decide(&self, name: &[u8]) -> Decision<'_> {
        let name = &Name::new(name);
        let found = rule::first_list_to_match(|effect| self.matching(effect, name));
        found.unwrap_or_else(|| self.fallback.decision())
    }

    pub fn passing(&self, name: &[u8]) -> Passing {
        let name = &Name::new(name);
        let denial = rule::last_match(self.matching(Effect::Deny, name));
        let grant = rule::last_match(self.matching(Effect::Allow, name));
        let grant = grant.filter(|rule| !rule.is_negated());
        match denial {
            _ if grant.is_none() && self.fallback.effect != Effect::Allow => Passing::Removed,
            Some(lift) if lift.is_negated() => Passing::AsItIs,
            Some(guard) if guard.is_from_preset() => Passing::Masked,
            Some(_) => Passing::Removed,
            None if grant.is_some_and(|rule| rule.body().as_bytes() == name.text) => {
                Passing::AsItIs
            }
            None => Passing::MaskedIfSecret,
        }
    }

    /// The entries of one list that match, from last to first.
    fn matching(&self, effect: Effect, name: &Name) -> impl Iterator<Item = &Rule> {
        let candidates = self.entries.iter().rev().filter(move |entry| {
            entry.rule.list.part == effect.into() && name.sketch.contains(&entry.sketch)
        });
        let matching = candidates.filter(move |entry| match effect {
            Effect::Deny => glob::matches(&entry.capitals, &name.capitals, Mode::Text),
            _ => glob::matches(entry.rule.body().as_bytes(), name.text, Mode::Text),
        });
        matching.map(|entry| &entry.rule)
    }
}

struct Name<'a> {
    text: &'a [u8],
    capitals: Vec<u8>,
    sketch: Sketch,
}

impl Name<'_> {
    fn new(text: &[u8]) -> Name<'_> {
        let capitals = text.to_ascii_uppercase();
        Name { text, sketch: Sketch::of_text(&capitals), capitals }
    }
}

pub(crate) fn check_pattern(pattern: &str) -> Result<(), String> {
    match pattern.chars().find(|&character| "=$,{".contains(character) || character.is_whitespace())
    {
        Some(character) => Err(format!(
            "a variable's name cannot hold {character:?}: give one bare name an entry, like \"DATABASE_*\""
        )),
        None => Ok(()),
    }
}
