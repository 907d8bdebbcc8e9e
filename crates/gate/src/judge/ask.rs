//! Puts an ask to the user, and remembers the answer.
//!
//! The approver is tried first, and then `belay watch`. With neither, the ask is stored for `belay
//! approve`. One ask is open at a time, and no deadline runs while it waits.

use std::cell::LazyCell;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use belay_host::system;
use belay_policy::{Decision, Grant};
use parking_lot::Mutex;
use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::offer::Offer;
use super::{Action, Outcome, Purpose, Request, StoredAsk};
use crate::state::{Approval, Pending, Question};
use crate::text::{as_path, shortened};
use crate::{Answer, Caller, Gate, Lease, Monitor, Result, command_line, printable};

/// A request that the policy leaves to the user.
///
/// Its texts come from the script. Escape control characters before showing them on a terminal.
/// It serialises as the object that `belay --approver` gives to its program.
#[derive(Clone, Debug)]
pub struct Ask {
    action: Action,
    subject: Vec<u8>,
    command: Vec<u8>,
    rule: String,
    always: String,
    unit: Option<String>,
    workspace: Vec<u8>,
    is_withdrawn: Arc<AtomicBool>,
}

impl Ask {
    /// What is being tried.
    pub fn action(&self) -> Action {
        self.action
    }

    /// The real path, the command line or the host.
    pub fn subject(&self) -> &[u8] {
        &self.subject
    }

    /// The command that wants it or, for a redirect, the script.
    pub fn command(&self) -> &[u8] {
        &self.command
    }

    /// The rule that asks, with its source.
    pub fn rule(&self) -> &str {
        &self.rule
    }

    /// The rule that [`Answer::Always`] would save. Any other yes covers the same, for less long.
    pub fn always(&self) -> &str {
        &self.always
    }

    /// What a yes would cover, in words, if that is more than the subject: its repository, say.
    pub fn covers(&self) -> Option<&str> {
        self.unit.as_deref()
    }

    /// The lines that put it to a person, safe to print. It is not part of the stable API.
    #[doc(hidden)]
    pub fn question(&self) -> String {
        let mut text = format!("\nbelay: asks to {} {}\n", self.action, printable(&self.subject));
        if self.action != Action::Run {
            text += &format!("  command:  {}\n", printable(&self.command));
        }
        if let Some(unit) = &self.unit {
            text += &format!("  covers:   {unit}\n");
        }
        let (rule, always) = (printable(&self.rule), printable(&self.always));
        text + &format!("  rule:     {rule}\n  always:   {always}\n")
    }

    /// The workspace of the session that asks.
    pub fn workspace(&self) -> &Path {
        as_path(&self.workspace)
    }

    /// Whether the command has been ended meanwhile, so that nobody waits for the answer.
    pub fn is_withdrawn(&self) -> bool {
        self.is_withdrawn.load(Relaxed)
    }
}

impl Serialize for Ask {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Ask", 7)?;
        fields.serialize_field("action", self.action.name())?;
        fields.serialize_field("subject", &String::from_utf8_lossy(&self.subject))?;
        fields.serialize_field("command", &String::from_utf8_lossy(&self.command))?;
        fields.serialize_field("rule", &self.rule)?;
        fields.serialize_field("always", &self.always)?;
        fields.serialize_field("covers", &self.unit)?;
        fields.serialize_field("workspace", &String::from_utf8_lossy(&self.workspace))?;
        fields.end()
    }
}

/// Answers asks, or gives `None` when nobody can after all.
pub type Approver = Arc<dyn Fn(&Ask) -> Option<Answer> + Send + Sync>;

/// The answers that last as long as the gate, for all of its runs.
#[derive(Default)]
pub(crate) struct Approvals {
    session: Mutex<Vec<Grant>>,
    /// Only one ask is open at a time, so that its answer can spare those that wait behind it.
    is_asking: Monitor<bool>,
}

/// One run's view of the approvals that are stored for the workspace.
#[derive(Default)]
pub(crate) struct SavedApprovals {
    /// Read when a run first needs them, since `belay approve` adds to them between runs.
    all: Mutex<Option<Vec<Approval>>>,
    /// The approvals for one retry that this run has used.
    used: Mutex<Vec<Approval>>,
}

impl SavedApprovals {
    /// Removes the approvals for one retry that this run used. If it stopped at another ask they
    /// stay, since the next retry will need them again.
    pub(crate) fn end_run(&self, gate: &Gate, awaits_approval: bool) {
        *self.all.lock() = None;
        let used = std::mem::take(&mut *self.used.lock());
        if !used.is_empty() && !awaits_approval {
            let spend = |all: &mut Vec<Approval>| all.retain(|one| !used.contains(one));
            // If this fails they still expire.
            let _ = gate.state.change_approvals(&gate.workspace, spend);
        }
    }
}

impl Caller {
    /// The outcome that an earlier answer gives. A yes covers all that its grant does. A no, or no
    /// answer, covers only the same ask within the same command.
    pub(super) fn earlier_answer(&self, request: Request) -> Option<Outcome> {
        self.look_up_answer(request, Purpose::Acting)
    }

    pub(super) fn look_up_answer(&self, request: Request, purpose: Purpose) -> Option<Outcome> {
        let gate = self.gate();
        let covers = |grant: &Grant| self.answers(grant, request);
        if gate.approvals.session.lock().iter().any(covers) || self.has_saved(covers, purpose) {
            return Some(Outcome::ApprovedEarlier);
        }
        let own = LazyCell::new(|| self.offer(request).grant);
        self.commands().find_map(|command| {
            let answers = command.answers.lock();
            let (_, outcome, _) =
                answers.iter().find(|(grant, outcome, _)| match outcome.permits() {
                    true => covers(grant),
                    false => *grant == *own,
                })?;
            Some(outcome.clone())
        })
    }

    /// Whether a saved approval `covers` a request. One for "always" is preferred, so that one for
    /// a single retry is not used up for nothing.
    pub(super) fn has_saved(&self, covers: impl Fn(&Grant) -> bool, purpose: Purpose) -> bool {
        let gate = self.gate();
        let mut saved = self.run.saved_approvals.all.lock();
        // A store that cannot be read approves nothing. `belay approve` says what is wrong with it.
        let saved =
            saved.get_or_insert_with(|| gate.state.approvals(&gate.workspace).unwrap_or_default());
        let matching = saved.iter().filter(|approval| covers(&approval.grant));
        let Some(approval) = matching.min_by_key(|approval| approval.expires) else { return false };
        let mut used = self.run.saved_approvals.used.lock();
        if purpose == Purpose::Acting && approval.expires.is_some() && !used.contains(approval) {
            used.push(approval.clone());
        }
        true
    }

    pub(super) fn ask(&self, request: Request, decision: Decision) -> Result<Outcome> {
        let gate = self.gate();
        let may_wait = || gate.approver.is_some() || gate.state.is_watched(&gate.workspace);
        let Some(process) = self.process.as_ref().filter(|_| may_wait()) else {
            return self.ask_in_turn(request, decision);
        };
        let mut outcome = Ok(Outcome::Denied);
        process.while_asking(self.task(), &mut || outcome = self.ask_in_turn(request, decision))?;
        outcome
    }

    fn ask_in_turn(&self, request: Request, decision: Decision) -> Result<Outcome> {
        let is_asking = &self.gate().approvals.is_asking;
        is_asking.wait(self.task(), |busy| (!std::mem::replace(busy, true)).then_some(()))?;
        let _turn = Turn(is_asking);
        // The user may have run `belay approve` since they were read.
        *self.run.saved_approvals.all.lock() = None;
        if let Some(outcome) = self.earlier_answer(request) {
            return Ok(outcome);
        }
        let offer = self.offer(request);
        let (ask, grant) = (self.describe(request, decision, &offer), offer.grant.clone());
        self.note_asked(request);
        let answer = match self.consult_approver(&ask)? {
            None => self.consult_watcher(&ask)?,
            answer => answer,
        };
        let outcome = match answer {
            Some(answer) => Outcome::Answered(answer),
            None if let Some(outcome) = self.put_off(request, decision) => return Ok(outcome),
            None => Outcome::Unanswered(
                self.leave_pending(&ask, &grant).map(|id| StoredAsk { id, offer }),
            ),
        };
        let mut lease = Lease::default();
        lease.cover_exactly(256 + 2 * ask.subject.len(), self.task())?;
        self.remember(grant, &outcome, lease);
        Ok(outcome)
    }

    /// The approver runs on a thread of its own, so that the wait for it can be cancelled.
    fn consult_approver(&self, ask: &Ask) -> Result<Option<Answer>> {
        let Some(approver) = self.gate().approver.clone() else { return Ok(None) };
        let (task, put) = (self.task(), ask.clone());
        let asking = task.spawn(move |_| approver(&put))?;
        let answer = task.off_the_clock(|| asking.join(task));
        ask.is_withdrawn.store(answer.is_err(), Relaxed);
        task.check()?;
        Ok(answer.unwrap_or(Some(Answer::Reject)))
    }

    fn consult_watcher(&self, ask: &Ask) -> Result<Option<Answer>> {
        let (text, always, session) = (ask.question(), ask.always.clone(), self.run.session());
        let question = |id| Question { id, text, always, session };
        self.gate().state.ask_watcher(&ask.workspace, question, self.task())
    }

    /// Leaves an ask for `belay approve`, and gives its id. Nobody is interrupted.
    pub(super) fn leave_for_later(&self, request: Request, decision: Decision) -> Option<String> {
        let offer = self.least_offer(request);
        self.leave_pending(&self.describe(request, decision, &offer), &offer.grant)
    }

    fn describe(&self, request: Request, decision: Decision, offer: &Offer) -> Ask {
        let command = match (request, &self.command) {
            (Request::Run(words, _), _) => command_line(words),
            (_, Some(command)) => command.describe(self.process.as_deref()),
            (_, None) => self.run.label(),
        };
        Ask {
            action: request.action(),
            subject: self.shown_subject(request),
            command: self.gate().without_values(&command),
            rule: match request {
                Request::Unsaved { cause, .. } | Request::Guarded { cause, .. } => {
                    format!("{}: {cause}", decision.rule)
                }
                _ => decision.rule.to_string(),
            },
            always: String::from_utf8_lossy(
                &self.gate().without_values(self.gate().rule_text(&offer.grant).as_bytes()),
            )
            .into(),
            unit: offer.unit.clone(),
            workspace: self.gate().workspace.clone(),
            is_withdrawn: Arc::default(),
        }
    }

    /// The request's subject as it may be shown. A command can hold a revealed secret, which is
    /// taken out.
    pub(super) fn shown_subject(&self, request: Request) -> Vec<u8> {
        match request {
            Request::Run(..) => self.gate().without_values(&request.subject()),
            _ => request.subject(),
        }
    }

    fn leave_pending(&self, ask: &Ask, grant: &Grant) -> Option<String> {
        let pending = Pending {
            id: String::new(),
            asked: system::now().seconds,
            workspace: ask.workspace.clone(),
            request: format!(
                "{} {}",
                ask.action,
                ask.unit.clone().unwrap_or_else(|| printable(&ask.subject))
            ),
            command: shortened(printable(&ask.command), 300),
            always: ask.always.clone(),
            grant: grant.clone(),
        };
        self.gate().state.add_pending(pending).ok()
    }

    fn remember(&self, grant: Grant, outcome: &Outcome, lease: Lease) {
        let gate = self.gate();
        if *outcome == Outcome::Answered(Answer::Always) {
            let approval = Approval { grant: grant.clone(), expires: None };
            if let Err(error) =
                gate.state.change_approvals(&gate.workspace, |all| all.push(approval))
            {
                let note = format!("belay: the approval lasts only for this session: {error}\n");
                let _ = self.write(2, note.as_bytes());
            }
        }
        match (outcome, &self.command) {
            (Outcome::Answered(Answer::Session | Answer::Always), _) => {
                gate.approvals.session.lock().push(grant);
            }
            // This is not remembered for an agent's tool call. The agent lives on, and its next try
            // must see an approval that has come meanwhile.
            (Outcome::Unanswered(_), Some(command)) if command.is_tool_call() => {}
            (_, Some(command)) => {
                let later =
                    if outcome.permits() { Outcome::ApprovedEarlier } else { outcome.clone() };
                command.answers.lock().push((grant, later, lease));
            }
            (_, None) => {}
        }
    }
}

/// Lets the next ask go ahead when it is dropped.
struct Turn<'a>(&'a Monitor<bool>);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.update(|busy| *busy = false);
    }
}
