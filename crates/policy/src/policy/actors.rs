//! A view of the policy for each kind of [`Actor`].
//!
//! Only rules imported from another tool treat actors differently. Without those, every actor gets
//! the policy itself.

use std::sync::{Arc, OnceLock};

use super::{Policy, RuleSet};
use crate::rule::{Actor, Aim};

#[derive(Default)]
pub(super) struct ByActor {
    /// The first actor, in the order of [`Actor`], that some rule spares. Those before it need no
    /// view of their own.
    first_spared: Option<Actor>,
    views: [OnceLock<Box<Policy>>; 4],
}

impl ByActor {
    pub fn new(set: &RuleSet) -> ByActor {
        let spared = set.rules.iter().filter_map(|rule| match rule.aim {
            Aim::Everyone => None,
            Aim::Agent => Some(Actor::Program),
            Aim::FileTools => Some(Actor::Utility),
        });
        ByActor { first_spared: spared.min(), ..ByActor::default() }
    }
}

impl Policy {
    /// This policy, less what its imported rules do not mean for `actor`.
    #[inline]
    pub fn for_actor(&self, actor: Actor) -> &Policy {
        match self.by_actor.first_spared {
            Some(first) if actor >= first => {
                self.by_actor.views[actor as usize].get_or_init(|| self.view(actor))
            }
            _ => self,
        }
    }

    fn view(&self, actor: Actor) -> Box<Policy> {
        let view = |set: &RuleSet| {
            RuleSet::for_actor(Arc::clone(&set.rules), Arc::clone(set.paths.places()), actor)
        };
        Box::new(Policy {
            trusted: view(&self.trusted),
            with_untrusted: self.with_untrusted.as_deref().map(view),
            preset: self.preset,
            settings: self.settings.clone(),
            by_actor: ByActor::default(),
        })
    }
}
