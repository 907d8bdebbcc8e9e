//! Which of the matching entries decides.
//!
//! Within a list the last match counts, and a `!` takes back the matches before it. An imported `!`
//! takes back only those of its own stage, so that an import can never lift the preset's guards.

use super::{Decision, Effect, List, Part, Rule, Source, Subject};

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
