//! From a request to its outcome: decide, then ask if need be, then record.
//!
//! Every request ends in [`Caller::settle`], with the policy's decision about it. A deny is never
//! put to the user, an ask that nobody answers is a refusal, and only `exceptions` may be milder
//! than the rule. With an audit log, a request that cannot be recorded fails.

mod agent;
mod ask;
mod audit;
mod command;
mod credentials;
mod exceptions;
mod foresee;
mod links;
mod misses;
mod network;
mod offer;
mod paths;
mod put_off;
mod refusal;
mod request;
mod secrets;
mod setbacks;

pub use agent::AgentRights;
pub(crate) use agent::AgentSide;
pub(crate) use ask::{Approvals, SavedApprovals};
pub use ask::{Approver, Ask};
pub(crate) use audit::Audit;
pub(crate) use belay_policy::Access;
use belay_policy::{CommandKind, Decision, Effect};
pub(crate) use command::Command;
pub(crate) use credentials::label_of;
pub use foresee::Verdict;
pub(crate) use misses::Told;
pub(crate) use offer::{AskedFolders, TemporaryEntries};
pub(crate) use paths::NewEntry;
pub use refusal::Refusal;
pub(crate) use refusal::Refusals;
pub use request::Action;
use request::{Request, Way};

use crate::{Answer, Caller, Errno, Result};

/// How a request ended.
#[derive(Clone, Debug, PartialEq)]
enum Outcome {
    Allowed,
    /// It lies in a folder like `/tmp`, and is new or this workspace's.
    SharedScratch,
    /// An earlier answer covers it.
    ApprovedEarlier,
    Answered(Answer),
    /// Nobody was there to ask. The ask waits for `belay approve`, unless it could not be stored.
    Unanswered(Option<StoredAsk>),
    /// Nobody was there to ask, and the ask is left only if the command fails.
    PutOff,
    /// It would ask, but is too long to be shown whole, and nobody should approve what they cannot
    /// see.
    TooLongToAsk,
    Denied,
}

/// An ask that waits for `belay approve`.
#[derive(Clone, Debug, PartialEq)]
struct StoredAsk {
    id: String,
    /// What approving it would grant.
    offer: offer::Offer,
}

/// Why an earlier answer is looked up.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// The request is being made, which uses up an approval for one retry.
    Acting,
    /// Only its outcome is wanted, as by `test -r`, so such an approval is kept.
    Foreseeing,
}

impl Outcome {
    fn permits(&self) -> bool {
        match self {
            Self::Allowed | Self::SharedScratch | Self::ApprovedEarlier => true,
            Self::Answered(answer) => *answer != Answer::Reject,
            Self::Unanswered(_) | Self::PutOff | Self::TooLongToAsk | Self::Denied => false,
        }
    }
}

impl Caller {
    /// Judges a command after expansion. A refusal has been explained on stderr.
    #[inline]
    pub fn authorize_command(&self, words: &[Vec<u8>], kind: CommandKind) -> Result<()> {
        self.settle(Request::Run(words, kind), self.rights().decide_command(words, kind))
    }

    /// Turns the policy's decision into success or an error. On the way it may ask the user, write
    /// to the audit log, and explain a refusal on stderr.
    #[inline]
    fn settle(&self, request: Request, decision: Decision) -> Result<()> {
        if decision.effect == Effect::Allow && self.gate().audit.is_none() {
            return Ok(());
        }
        self.settle_slowly(request, decision)
    }

    fn settle_slowly(&self, request: Request, decision: Decision) -> Result<()> {
        let known = self.outcome_without_asking(request, decision, Purpose::Acting);
        let is_permitted = known.as_ref().is_some_and(Outcome::permits);
        let probe = match is_permitted {
            true => None,
            false => (self.failure_of_probe(request))
                .or_else(|| self.failure_of_passing_look(request))
                .or_else(|| self.failure_without_asking(request, decision)),
        };
        let outcome = match known {
            _ if probe.is_some() => Outcome::Denied,
            Some(outcome) => outcome,
            None if self.is_quiet => Outcome::Denied,
            None => {
                let outcome = self.ask(request, decision)?;
                if let Request::Path { real, is_folder: false, .. } = request
                    && outcome.permits()
                {
                    self.gate().used_by_approval.lock().insert(real.into());
                }
                outcome
            }
        };
        if let Some(audit) = &self.gate().audit {
            audit.record(request, decision, &outcome)?;
        }
        match outcome {
            _ if outcome.permits() => Ok(()),
            _ if let Some(failure) = probe => Err(failure),
            _ if self.is_quiet => Err(Errno::NOENT.into()),
            Outcome::PutOff => Err(Errno::ACCESS.into()),
            _ => Err(self.refuse(request, decision, &outcome)),
        }
    }

    /// `None` if someone has to be asked.
    fn outcome_without_asking(
        &self,
        request: Request,
        decision: Decision,
        purpose: Purpose,
    ) -> Option<Outcome> {
        if decision.effect == Effect::Allow {
            return Some(Outcome::Allowed);
        }
        self.exception(request, decision).or_else(|| match decision.effect {
            Effect::Ask if request.is_huge() => Some(Outcome::TooLongToAsk),
            Effect::Ask => self.look_up_answer(request, purpose),
            _ => Some(Outcome::Denied),
        })
    }
}
