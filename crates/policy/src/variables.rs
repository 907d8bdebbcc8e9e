//! The environment filter.

use crate::glob::{self, Mode};
use crate::rule::{self, Fallback, Part, Subject};
use crate::sketch::Sketch;
use crate::{Decision, Effect, Rule};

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
        let capitals = &name.to_ascii_uppercase();
        let sketch = &Sketch::of_text(capitals);
        let found = rule::first_list_to_match(|effect| {
            let candidates = self.entries.iter().rev().filter(move |entry| {
                entry.rule.list.part == effect.into() && sketch.contains(&entry.sketch)
            });
            let matching = candidates.filter(move |entry| match effect {
                Effect::Deny => glob::matches(&entry.capitals, capitals, Mode::Text),
                _ => glob::matches(entry.rule.body().as_bytes(), name, Mode::Text),
            });
            matching.map(|entry| &entry.rule)
        });
        found.unwrap_or_else(|| self.fallback.decision())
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
