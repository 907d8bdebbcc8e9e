//! Decisions about commands, from their words after expansion.
//!
//! A rule that allows matches only as it is written. A rule that asks or denies also matches other
//! spellings, such as `/bin/rm` for `rm`, so a doubt always leads to the stricter answer. These
//! rules are a guard rail: what a command may touch is decided by those for files and hosts.

mod call;
mod home;
mod pattern;
mod words;

use std::sync::OnceLock;

use crate::names::last_name;
use crate::paths::Places;
use crate::rule::{self, Fallback, Part, Subject};
use crate::{Decision, Effect, Rule};
use call::Invocation;
use pattern::CommandPattern;
pub(crate) use words::{check_pattern, check_typography, first_operator, quote_word};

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

/// The `[commands]` table, indexed by the program's name.
pub(crate) struct CommandRules {
    /// Each rule with its parsed pattern. The preset has many guards, and parsing them all would
    /// slow every start, so a guard is parsed only when a command names its program.
    entries: Vec<(OnceLock<Option<CommandPattern>>, Rule)>,
    /// An index by the first byte of the program's name. Each item is the text that the name must
    /// start with, and a position in `entries`.
    buckets: [Vec<(Vec<u8>, usize)>; BUCKETS],
    fallback: Fallback,
}

/// Whether this is one of a preset's asks about what undo cannot take back.
fn is_guard(rule: &Rule) -> bool {
    rule.is_from_preset() && rule.list.part == Part::Ask
}

fn prepared<'a>(
    slot: &'a OnceLock<Option<CommandPattern>>,
    rule: &Rule,
) -> Option<&'a CommandPattern> {
    slot.get_or_init(|| CommandPattern::new(rule)).as_ref()
}

fn bucket_of(name: &[u8]) -> usize {
    name.first().map_or(0, |&initial| usize::from(initial) % BUCKETS)
}

impl CommandRules {
    pub fn new(rules: &[Rule], places: &Places) -> CommandRules {
        let mut entries = Vec::new();
        let is_entry = |rule: &&Rule| {
            rule.list.subject == Subject::Commands && rule.list.part != Part::Default
        };
        for rule in rules.iter().filter(is_entry) {
            entries.push((OnceLock::new(), rule.clone()));
            if !rule.is_from_preset() && rule.text.contains(['~', '$']) {
                let homes = places.home_names().filter_map(|home| str::from_utf8(home).ok());
                let spellings = homes.filter_map(|home| home::written_out(rule, home));
                entries.extend(spellings.map(|it| (CommandPattern::new(&it).into(), rule.clone())));
            }
        }
        let mut buckets: [Vec<_>; BUCKETS] = Default::default();
        for (position, (pattern, rule)) in entries.iter().enumerate() {
            let start = match is_guard(rule) {
                true => rule.body().bytes().take_while(u8::is_ascii_alphanumeric).collect(),
                false => prepared(pattern, rule).map_or_else(Vec::new, CommandPattern::name_start),
            };
            match start {
                start if start.is_empty() => {
                    buckets.iter_mut().for_each(|bucket| bucket.push((Vec::new(), position)))
                }
                start => buckets[bucket_of(&start)].push((start, position)),
            }
        }
        CommandRules { entries, buckets, fallback: Fallback::find(rules, Subject::Commands) }
    }

    /// The entries that could match `program`, from last to first.
    fn named(&self, program: &[u8]) -> impl Iterator<Item = (&CommandPattern, &Rule)> {
        let name = last_name(program);
        // Names are short, so a loop beats a call to `memcmp`.
        let is_start = move |start: &[u8]| {
            start.len() <= name.len() && start.iter().zip(name).all(|(left, right)| left == right)
        };
        let bucket = self.buckets[bucket_of(name)].iter().rev();
        bucket
            .filter(move |(start, _)| is_start(start))
            .map(|(_, position)| &self.entries[*position])
            .filter_map(|(pattern, rule)| Some((prepared(pattern, rule)?, rule)))
    }

    fn candidates(
        &self,
        program: &[u8],
        effect: Effect,
    ) -> impl Iterator<Item = (&CommandPattern, &Rule)> {
        self.named(program).filter(move |(_, rule)| rule.list.part == effect.into())
    }

    pub fn decide<W: AsRef<[u8]>>(&self, words: &[W], kind: CommandKind) -> Decision<'_> {
        let found = words.first().and_then(|program| {
            self.named(program.as_ref()).next()?;
            let command = &Invocation::of(words)?;
            rule::first_list_to_match(|effect| {
                self.matching(command, effect)
                    .filter(move |rule| !is_guard(rule) || self.guards_apply(command, kind))
            })
        });
        found.unwrap_or_else(|| self.unmatched(kind))
    }

    /// The entries of one list that match, from last to first.
    fn matching<W: AsRef<[u8]>>(
        &self,
        command: &Invocation<W>,
        effect: Effect,
    ) -> impl Iterator<Item = &Rule> {
        let candidates = self.candidates(command.program, effect);
        candidates.filter(|(pattern, _)| pattern.matches(command)).map(|(_, rule)| rule)
    }

    /// Whether the preset's asks hold for a command that one of them matches.
    fn guards_apply<W: AsRef<[u8]>>(&self, command: &Invocation<W>, kind: CommandKind) -> bool {
        let last_match = |command, effect| rule::last_match(self.matching(command, effect));
        // If the `default` would deny the command, a guard must not turn that into an ask, which
        // could be approved.
        let is_denied_anyway = self.unmatched(kind).effect == Effect::Deny
            && last_match(command, Effect::Allow).is_none_or(Rule::is_negated);
        // Launchers such as rustup start the real program by its full path. The user's `!cargo
        // publish` must lift the guard for that second start too.
        let by_last_name = command.by_last_name();
        let is_lifted = last_match(&by_last_name, Effect::Ask).is_some_and(Rule::is_negated);
        !(is_denied_anyway || is_lifted || command.is_rehearsal())
    }

    fn unmatched(&self, kind: CommandKind) -> Decision<'_> {
        match (kind, self.fallback.effect) {
            (CommandKind::Descendant, _) => INHERITED.decides(Effect::Allow),
            (CommandKind::ShellState, Effect::Ask) => SHELL_STATE.decides(Effect::Allow),
            _ => self.fallback.decision(),
        }
    }

    /// The mildest and the strictest effect that a command can have if it starts with `leading`.
    pub fn effect_range<W: AsRef<[u8]>>(
        &self,
        leading: &[W],
        kind: CommandKind,
    ) -> (Effect, Effect) {
        let Some(start) = Invocation::of(leading) else { return (Effect::Allow, Effect::Deny) };
        // Where a match depends on the unknown words, each list is tried twice: supposing that it
        // matches if it can, and supposing that it does not unless it must.
        let may_be_allowed = self.unmatched(kind).effect != Effect::Deny
            || self.candidates(start.program, Effect::Allow).any(|(pattern, rule)| {
                !rule.is_negated() && pattern.matches_start(&start) != Some(false)
            });
        let list_matches = |effect, hope_for_match: bool| {
            let matching = self.candidates(start.program, effect).filter(|(pattern, rule)| {
                match pattern.matches_start(&start) {
                    // A guard never matches for certain, since a later word may be `--dry-run`.
                    verdict if is_guard(rule) => {
                        verdict != Some(false) && hope_for_match && may_be_allowed
                    }
                    verdict => verdict.unwrap_or(rule.is_negated() != hope_for_match),
                }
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
