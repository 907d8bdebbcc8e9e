//! The questions that secret files put to the policy and to the user.

use belay_policy::{Access, Decision, Effect};

use super::{Purpose, Request};
use crate::files::Located;
use crate::secrets::Listed;
use crate::{Caller, Result, Verdict};

impl Caller {
    /// Judges reading a secret file masked. `view` is the policy's answer to that.
    pub(crate) fn authorize_view(&self, located: &Located, view: Decision) -> Result<()> {
        // Some agents load `.env` into their own process as they start, where a variable could name
        // code to run. So outside a tool call they do not get even the masked view.
        if self.rights_of_helpers().is_some()
            && !self.command.as_ref().is_some_and(|command| command.is_named_tool_call())
            && self.decide(Access::Read, located).effect != Effect::Allow
            && let Some(failure) = self.failure_of_probe(located.request(Access::Read))
        {
            return Err(failure);
        }
        self.authorize_by(Access::Read, located, view)
    }

    /// Judges giving out a secret file as it is. `cause` says why it cannot be masked.
    pub(crate) fn authorize_whole(&self, real: &[u8], cause: &str) -> Result<()> {
        self.settle(Request::Unmasked { real, cause }, self.decide_whole(real))
    }

    /// Whether the user has approved reading this very file. A folder's approval does not count.
    pub(crate) fn is_approved_whole(&self, real: &[u8]) -> bool {
        self.earlier_answer(Request::Unmasked { real, cause: "" }).is_some_and(|it| it.permits())
    }

    /// What would happen if a secret file were read. `None` for any other file.
    pub(super) fn foresee_view(&self, real: &[u8], typed: Option<&[u8]>) -> Option<Verdict> {
        let (file, view) =
            Listed::find(self.rights(), real, typed).filter(|it| it.1.effect == Effect::Allow)?;
        Some(match self.gate().has_view(&file) {
            true => Verdict {
                effect: Effect::Allow,
                rule: format!("any secrets are masked, under {}", view.rule),
            },
            false => self.verdict(Request::Unmasked { real, cause: "" }, self.decide_whole(real)),
        })
    }

    fn decide_whole(&self, real: &[u8]) -> Decision<'_> {
        let by_path = self.rights().decide_path(Access::Read, real, None);
        let is_guarded = by_path.effect == Effect::Ask && !by_path.rule.is_default();
        if is_guarded { by_path } else { self.rights().decide_unmasked() }
    }

    /// Says whether an approval reveals the secret, and spends one that is for a single retry.
    pub(crate) fn use_approval_to_reveal(&self, name: &str) -> bool {
        self.has_saved(|grant| grant.revealed_names().iter().any(|it| it == name), Purpose::Acting)
    }

    /// Leaves an ask for `belay approve`, and gives its id. Nobody is interrupted.
    pub(crate) fn offer_to_reveal(&self, names: &[String]) -> Option<String> {
        self.leave_for_later(Request::Reveal(names), self.rights().decide_unmasked())
    }
}
