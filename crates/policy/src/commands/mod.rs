//! Decisions about commands.

mod call;
mod pattern;
mod programs;

use crate::paths::names::last_name;
use crate::rule::{self, Fallback, Part, Subject};
use crate::{Decision, Effect, Rule};
use pattern::CommandPattern;
pub(crate) use pattern::{check_pattern, first_operator, quote_word};

/// What would run a command, which settles what happens when no rule names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandKind {
    /// Touches only the shell's own state, like `cd` or `test`. A `default` never asks about it.
    ShellState,
    InProcess,
    Program,
    /// Started by a program that was allowed. Only deny and ask rules apply.
    Descendant,
}

static SHELL_STATE: Rule =
    Rule::built_in(Subject::Commands, Part::Default, "it only touches the shell's own state");
static INHERITED: Rule =
    Rule::built_in(Subject::Commands, Part::Default, "the program that started it may run");

const BUCKETS: usize = 32;

pub(crate) struct CommandRules {
    entries: Vec<(CommandPattern, Rule)>,
    /// The entries that could match, by the first byte of the program's name.
    buckets: [Vec<usize>; BUCKETS],
    fallback: Fallback,
}

fn bucket_of(initial: u8) -> usize {
    usize::from(initial) % BUCKETS
}

impl CommandRules {
    pub fn new(rules: &[Rule]) -> CommandRules {
        let entries: Vec<_> = rules
            .iter()
            .filter(|rule| {
                rule.list.subject == Subject::Commands && rule.list.part != Part::Default
            })
            .filter_map(|rule| Some((CommandPattern::new(rule)?, rule.clone())))
            .collect();
        let mut buckets: [Vec<usize>; BUCKETS] = Default::default();
        for (position, (pattern, _)) in entries.iter().enumerate() {
            match pattern.initial() {
                Some(initial) => buckets[bucket_of(initial)].push(position),
                None => buckets.iter_mut().for_each(|bucket| bucket.push(position)),
            }
        }
        CommandRules { entries, buckets, fallback: Fallback::find(rules, Subject::Commands) }
    }

    /// The entries of one list that could match `program`, from last to first.
    fn candidates(
        &self,
        program: &[u8],
        effect: Effect,
    ) -> impl Iterator<Item = &(CommandPattern, Rule)> + use<'_> {
        let bucket = &self.buckets[bucket_of(last_name(program).first().copied().unwrap_or(0))];
        let entries = bucket.iter().rev().map(|&position| &self.entries[position]);
        entries.filter(move |(_, rule)| rule.list.part == effect.into())
    }

    pub fn decide<W: AsRef<[u8]>>(&self, words: &[W], kind: CommandKind) -> Decision<'_> {
        let found = words.split_first().and_then(|(program, arguments)| {
            let program = program.as_ref();
            rule::first_list_to_match(|effect| {
                let candidates = self.candidates(program, effect);
                candidates
                    .filter(|(pattern, _)| pattern.matches(program, arguments))
                    .map(|(_, rule)| rule)
            })
        });
        found.unwrap_or_else(|| self.unmatched(kind))
    }

    fn unmatched(&self, kind: CommandKind) -> Decision<'_> {
        match (kind, self.fallback.effect) {
            (CommandKind::Descendant, _) => INHERITED.decides(Effect::Allow),
            (CommandKind::ShellState, Effect::Ask) => SHELL_STATE.decides(Effect::Allow),
            _ => self.fallback.decision(),
        }
    }

    /// Bounds on the effect of any command that starts with `leading`: the mildest, the strictest.
    pub fn effect_range<W: AsRef<[u8]>>(
        &self,
        leading: &[W],
        kind: CommandKind,
    ) -> (Effect, Effect) {
        let Some((program, arguments)) = leading.split_first() else {
            return (Effect::Allow, Effect::Deny);
        };
        // Settle every doubt towards a match of the list, or away from one.
        let list_matches = |effect, hope_for_match: bool| {
            let matching = self.candidates(program.as_ref(), effect).filter(|(pattern, rule)| {
                let known = pattern.matches_start(program.as_ref(), arguments);
                known.unwrap_or(rule.is_negated() != hope_for_match)
            });
            rule::last_match(matching.map(|(_, rule)| rule)).is_some_and(|rule| !rule.is_negated())
        };
        let widen = |(mildest, strictest): (Effect, Effect), effect| {
            (mildest.min(effect), strictest.max(effect))
        };
        let mut range = (Effect::Deny, Effect::Allow);
        for effect in Effect::STRICTEST_FIRST {
            if list_matches(effect, true) {
                range = widen(range, effect);
            }
            if list_matches(effect, false) {
                return range;
            }
        }
        widen(range, self.unmatched(kind).effect)
    }
}
