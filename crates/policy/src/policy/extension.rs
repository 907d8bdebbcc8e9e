//! Policies that are made from another: for one call of an agent, or for the agent's own process.
//!
//! Neither kind may lift a deny or an ask that the user wrote about a file or a host, or anything
//! that an untrusted file tightened.

use std::sync::Arc;

use super::actors::ByActor;
use super::{Policy, RuleSet};
use crate::rule::{Part, Subject};
use crate::{Effect, Layer, List, Rule};

impl Policy {
    /// This policy with the rules of one more trusted layer.
    pub fn with(&self, layer: &Layer) -> Policy {
        self.with_rules(Vec::new(), layer.rules.clone())
    }

    /// The rights of an agent's own process: this policy, with its `[agent]` lists and those of
    /// `profile` in force, and then the profile's other rules.
    pub fn for_agent(&self, profile: &Layer) -> Policy {
        let (mut after_preset, mut last) = (Vec::new(), Vec::new());
        let own = self.trusted.rules.iter().filter(|rule| rule.list.subject == Subject::Agent);
        for rule in profile.rules.iter().chain(own) {
            let in_list = |subject, part| Rule { list: List::new(subject, part), ..rule.clone() };
            let lifting = |subject, part| {
                let text = format!("!{}", rule.text).into();
                (!rule.is_negated()).then(|| Rule { text, ..in_list(subject, part) })
            };
            match rule.list.part {
                Part::Read => {
                    last.push(in_list(Subject::Read, Part::Allow));
                    after_preset.extend(lifting(Subject::Read, Part::Ask));
                }
                // An agent's state is scratch, and so not journalled. Otherwise an undo of its work
                // would rewind its memory too.
                Part::Write => {
                    last.push(in_list(Subject::Write, Part::Scratch));
                    after_preset.extend(lifting(Subject::Read, Part::Ask));
                    after_preset.extend(lifting(Subject::Write, Part::Ask));
                }
                Part::Network => {
                    last.push(in_list(Subject::Network, Part::Allow));
                    after_preset.extend(lifting(Subject::Network, Part::Ask));
                }
                // An `env.deny` that hides the model's key from scripts must not hide it from the
                // agent.
                Part::Env => {
                    last.push(in_list(Subject::Env, Part::Allow));
                    last.extend(lifting(Subject::Env, Part::Deny));
                }
                _ => last.push(rule.clone()),
            }
        }
        self.with_rules(after_preset, last)
    }

    /// A policy with this one's folders, which allows every read and host that `layer` does not deny.
    pub fn only_denying(&self, layer: &Layer) -> Policy {
        let allowing = |subject| Rule::default_of(subject, Effect::Allow, layer.source.clone());
        let rules = [&[Subject::Read, Subject::Network].map(allowing), &layer.rules[..]].concat();
        self.of_sets(RuleSet::new(rules, Arc::clone(self.trusted.paths.places())), None)
    }

    fn of_sets(&self, trusted: Box<RuleSet>, with_untrusted: Option<Box<RuleSet>>) -> Policy {
        let by_actor = ByActor::new(with_untrusted.as_ref().unwrap_or(&trusted));
        let (preset, settings) = (self.preset, self.settings.clone());
        Policy { trusted, with_untrusted, preset, settings, by_actor }
    }

    /// This policy with `after_preset` put right after the preset's rules, and `last` at the end. A
    /// `!` takes back only earlier entries, so one in `after_preset` cannot lift a rule of the
    /// user's.
    fn with_rules(&self, after_preset: Vec<Rule>, last: Vec<Rule>) -> Policy {
        let old = &self.trusted.rules[..];
        let (preset, others) =
            old.split_at(old.iter().take_while(|it| it.is_from_preset()).count());
        let in_layer = |layer| move |rule| Rule { layer, ..rule };
        let top = old.last().map_or(0, |rule| rule.layer);
        let mut rules = preset.to_vec();
        rules.extend(after_preset.into_iter().map(in_layer(0)));
        rules.extend_from_slice(others);
        rules.extend(last.into_iter().map(in_layer(top)));
        let places = self.trusted.paths.places();
        let with_untrusted = self.with_untrusted.as_ref().map(|set| {
            let all = rules.iter().chain(&set.rules[old.len()..]).cloned();
            let all = all.map(|rule| Rule { binding: true, ..rule }).collect();
            RuleSet::new(all, Arc::clone(places))
        });
        self.of_sets(RuleSet::new(rules, Arc::clone(places)), with_untrusted)
    }
}
