//! What would happen to a request, for `belay check` and for tests of access.

use belay_policy::{Access, CommandKind, Decision, Effect};

use super::{Purpose, Request};
use crate::Caller;

/// An answer that was found without doing or asking anything.
#[derive(Clone, Debug)]
pub struct Verdict {
    pub effect: Effect,
    pub rule: String,
}

impl Caller {
    /// What would happen to a command. If `is_whole` is false more words will follow, and it is
    /// `None` if they could change the answer.
    pub fn foresee_command(
        &self,
        words: &[Vec<u8>],
        kind: CommandKind,
        is_whole: bool,
    ) -> Option<Verdict> {
        let policy = self.rights();
        if is_whole {
            return Some(
                self.verdict(Request::Run(words, kind), policy.decide_command(words, kind)),
            );
        }
        let decision = policy.decide_partial_command(words, kind)?;
        Some(Verdict { effect: decision.effect, rule: decision.rule.to_string() })
    }

    pub(crate) fn foresee_path(&self, access: Access, real: &[u8], typed: &[u8]) -> Verdict {
        let typed = (typed != real).then_some(typed);
        if access == Access::Read
            && let Some(verdict) = self.foresee_view(real, typed)
        {
            return verdict;
        }
        let decision = self.rights().decide_path(access, real, typed);
        self.verdict(Request::Path { access, real, typed, is_folder: false }, decision)
    }

    pub(super) fn verdict(&self, request: Request, decision: Decision) -> Verdict {
        let rule = decision.rule;
        match self.outcome_without_asking(request, decision, Purpose::Foreseeing) {
            Some(outcome) if outcome.permits() && decision.effect != Effect::Allow => {
                Verdict { effect: Effect::Allow, rule: format!("{}, over {rule}", outcome.name()) }
            }
            _ => Verdict { effect: decision.effect, rule: rule.to_string() },
        }
    }
}
