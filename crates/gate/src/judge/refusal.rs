//! The one line that explains a refusal, and the run's list of them.
//!
//! The line is read by a model that must decide what to do next. So it names the rule and the
//! remedy, and escapes any text that came from the script.

use std::fmt;

use belay_host::path;
use belay_policy::{Access, CommandKind, Decision, Group, Host, HostPattern, Preset, Source};
use belay_runtime::StreamIdentity;
use parking_lot::Mutex;
use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::offer::Offer;
use super::{Action, Outcome, Request, StoredAsk, Way};
use crate::text::shortened;
use crate::{Caller, Error, Stream, printable};

/// Lines printed to one stream for one rule. A walk could otherwise bury the output.
const LINES_PER_RULE: usize = 10;
const MAX_LISTED: usize = 1000;
const MAX_SUBJECT: usize = 16 << 10;

/// Something that the policy did not let a script do. It displays as the line on stderr.
///
/// It serialises as `action`, `subject`, `rule`, `approval_id` and `message`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    action: Action,
    subject: Vec<u8>,
    rule: String,
    approval_id: Option<String>,
    /// What `belay approve` would grant.
    offer: Option<Offer>,
    message: String,
}

impl Refusal {
    /// What was tried.
    pub fn action(&self) -> Action {
        self.action
    }

    /// The real path, the command line or the host, cut at 16 KiB.
    pub fn subject(&self) -> &[u8] {
        &self.subject
    }

    /// The deciding rule, with its source.
    pub fn rule(&self) -> &str {
        &self.rule
    }

    /// The id to give `belay approve`, when it was an ask that nobody answered.
    pub fn approval_id(&self) -> Option<&str> {
        self.approval_id.as_deref()
    }

    /// Whether it adds nothing to `earlier`, because one approval would allow both.
    fn repeats(&self, earlier: &Refusal) -> bool {
        let offers = self.offer.as_ref().zip(earlier.offer.as_ref());
        self == earlier || offers.is_some_and(|(own, other)| own.grant == other.grant)
    }

    /// Whether approving `later`, whose offer was widened to a folder, would allow this one too.
    fn is_mended_by(&self, later: &Refusal) -> bool {
        let offers = self.offer.as_ref().zip(later.offer.as_ref());
        later.rule == self.rule
            && offers
                .is_some_and(|(own, it)| it.unit.is_some() && it.grant.is_wider_than(&own.grant))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Serialize for Refusal {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Refusal", 5)?;
        fields.serialize_field("action", self.action.name())?;
        fields.serialize_field("subject", &String::from_utf8_lossy(&self.subject))?;
        fields.serialize_field("rule", &self.rule)?;
        fields.serialize_field("approval_id", &self.approval_id)?;
        fields.serialize_field("message", &self.message)?;
        fields.end()
    }
}

#[derive(Default)]
pub(crate) struct Refusals(Mutex<Log>);

#[derive(Default)]
struct Log {
    listed: Vec<Refusal>,
    printed: Vec<(Refusal, StreamIdentity)>,
}

impl Refusals {
    /// Empties the list. Refusals that one approval would mend are given as one.
    pub(crate) fn take(&self) -> Vec<Refusal> {
        let mut folded: Vec<Refusal> = Vec::new();
        for refusal in std::mem::take(&mut *self.0.lock()).listed {
            if !folded.iter().any(|earlier| refusal.repeats(earlier)) {
                folded.retain(|earlier| !earlier.is_mended_by(&refusal));
                folded.push(refusal);
            }
        }
        folded
    }

    pub(crate) fn latest_about(&self, subjects: &[String]) -> Option<Refusal> {
        let is_about =
            |refusal: &&Refusal| subjects.iter().any(|one| one.as_bytes() == refusal.subject);
        self.0.lock().listed.iter().rfind(is_about).cloned()
    }

    /// Lists a refusal, and gives the line to print on `stderr` unless it would be a repeat.
    fn add(&self, refusal: Refusal, stderr: Option<&Stream>) -> Option<String> {
        let mut log = self.0.lock();
        if log.listed.len() < MAX_LISTED && !log.listed.contains(&refusal) {
            log.listed.push(refusal.clone());
        }
        let stderr = stderr.filter(|stream| !stream.is_null())?;
        log.printed.retain(|(_, stream)| stream.is_open());
        let here = log.printed.iter().filter(|(_, stream)| stream.is(stderr));
        let same_rule: Vec<_> = here.filter(|(other, _)| other.rule == refusal.rule).collect();
        let line = match same_rule.len() {
            _ if same_rule.iter().any(|(other, _)| refusal.repeats(other)) => return None,
            ..LINES_PER_RULE => format!("belay: {refusal}\n"),
            LINES_PER_RULE => {
                format!("belay: further refusals by {} are not shown\n", refusal.rule)
            }
            _ => return None,
        };
        log.printed.push((refusal, stderr.identity()));
        Some(line)
    }
}

impl Caller {
    pub(super) fn refuse(&self, request: Request, decision: Decision, outcome: &Outcome) -> Error {
        let (action, whole) = (request.action(), self.shown_subject(request));
        let verb = match action {
            Action::Connect => "connect to",
            Action::Overwrite => "change",
            _ => action.name(),
        };
        let shown = shortened(printable(&whole), if action == Action::Run { 200 } else { 4096 });
        let reason = self.reason(request, decision, outcome);
        let advice = match outcome {
            Outcome::Unanswered(Some(StoredAsk { id, offer })) => {
                let unit = offer.unit.iter().map(|unit| format!("The ask is for {unit}. "));
                let unit: String = unit.collect();
                format!("{unit}To allow it, the user can run: belay approve {id}")
            }
            Outcome::Unanswered(None) => {
                "The ask could not be stored: the user can set XDG_STATE_HOME to a writable folder."
                    .into()
            }
            Outcome::TooLongToAsk => "It is too long to ask about, so split it up.".into(),
            Outcome::Answered(_) => "The user said no, so do without it.".into(),
            _ if *decision.rule.source() == Source::BuiltIn => "Do without it.".into(),
            _ => "Do without it, or ask the user to change the policy.".into(),
        };
        let message = format!("may not {verb} {shown}: {reason} {advice}");
        let subject = whole[..whole.len().min(MAX_SUBJECT)].to_vec();
        let rule = decision.rule.to_string();
        let (approval_id, offer) = match outcome {
            Outcome::Unanswered(Some(ask)) => (Some(ask.id.clone()), Some(ask.offer.clone())),
            _ => (None, None),
        };
        let refusal = Refusal { action, subject, rule, approval_id, offer, message };
        let line = self.run.refusals.add(refusal, self.descriptor(2));
        match line.map(|line| self.write(2, line.as_bytes())) {
            Some(Err(stopped @ Error::Stopped(_))) => stopped,
            _ => Error::Refused,
        }
    }

    /// Prints and lists a refusal about secrets, for which no rule was consulted.
    pub(crate) fn report(
        &self,
        action: Action,
        subject: &[u8],
        approval_id: Option<String>,
        message: String,
    ) {
        let rule = "secrets are masked (built in)".into();
        let refusal =
            Refusal { action, subject: subject.into(), rule, approval_id, offer: None, message };
        if let Some(line) = self.run.refusals.add(refusal, self.descriptor(2)) {
            let _ = self.write(2, line.as_bytes());
        }
    }

    /// Prints a line that is no refusal. For an agent's own tools it is listed like one, since they
    /// have no stderr, and the list is all that reaches the model.
    pub(crate) fn mention(
        &self,
        action: Action,
        subject: &[u8],
        approval_id: Option<String>,
        message: String,
    ) {
        match self.rights_of_helpers() {
            Some(_) => self.report(action, subject, approval_id, message),
            None => _ = self.write(2, format!("belay: {message}\n").as_bytes()),
        }
    }

    /// Whether anyone would get what [`Caller::mention`] says.
    pub(crate) fn is_heard(&self) -> bool {
        !self.is_quiet
            && (self.rights_of_helpers().is_some()
                || self.descriptor(2).is_some_and(|it| !it.is_null()))
    }

    fn reason(&self, request: Request, decision: Decision, outcome: &Outcome) -> String {
        let rule = decision.rule;
        let by_rule = match outcome {
            _ if *rule.source() == Source::BuiltIn => format!("{}.", rule.pattern()),
            Outcome::Denied => format!("denied by {rule}."),
            _ => format!("{rule} asks first."),
        };
        match request {
            Request::Path { access, real, .. } if rule.is_default() => {
                let (roots, kind) = match access {
                    Access::Read => ("Readable: $ALLOWED_PATHS", "allowed"),
                    Access::Write => ("Writable: $WRITABLE_PATHS", "writable"),
                };
                if self.rights().preset() == Preset::Locked {
                    format!("outside the {kind} paths. {roots}.")
                } else if path::beneath(&self.gate().workspace, real).is_none() {
                    format!("outside the workspace. {roots}.")
                } else if access == Access::Write && self.gate().is_workspace_withheld {
                    format!(
                        "a workspace of / or the home folder is read-only unless --workspace names it. {roots}."
                    )
                } else {
                    format!("{by_rule} {roots}.")
                }
            }
            Request::Run(
                _,
                CommandKind::ShellState | CommandKind::InProcess | CommandKind::Program,
            ) if rule.is_default() && *outcome == Outcome::Denied => {
                let help = if self.gate().may_ever_run(b"help") {
                    " `help` lists those that are."
                } else {
                    ""
                };
                match rule.source() {
                    Source::File { .. } => format!("command not allowed, by {rule}.{help}"),
                    _ => format!("command not allowed: it is not on the list.{help}"),
                }
            }
            Request::Guarded { cause, .. } => format!("{cause}, and {}.", rule.pattern()),
            Request::Send(..) => format!("{}, so the request went without it.", rule.pattern()),
            Request::Unmasked { cause, .. } => {
                format!("{by_rule} It cannot be masked: {}.", printable(cause))
            }
            Request::Unsaved { cause, .. } => format!("it cannot be saved for undo ({cause})."),
            Request::Socket(kind) if kind != "UDP" => {
                format!("these work only when the network is open, and {rule}.")
            }
            Request::Socket(_) => {
                format!("these reach beyond loopback only when the network is open, and {rule}.")
            }
            Request::Reach(_, _, Way::KeyAgentAt(socket)) => format!(
                "{by_rule} Programs could then sign and log in with the keys at {}, but not read them.",
                printable(socket)
            ),
            Request::Reach(host, Some(port), way) => {
                let is_unnamed = rule.list().key() == "default";
                let more = self.about_way(host, port, way, is_unnamed);
                more.into_iter().fold(by_rule, |reason, more| format!("{reason} {more}"))
            }
            _ => by_rule,
        }
    }

    fn about_way(&self, host: &str, port: u16, way: Way, is_unnamed: bool) -> Option<String> {
        let host = Host::parse(host)?;
        let allows_names = || self.rights().granted_hosts().any(HostPattern::needs_name);
        Some(match way {
            Way::At(address) => format!("The program gave its address, {address}."),
            Way::ResolvedFrom(name) if is_unnamed => {
                format!("{name} resolves to this private address, which needs a rule of its own.")
            }
            Way::ResolvedFrom(name) => format!("{name} resolves to this address."),
            Way::Dialled if is_unnamed && (!host.is_local() || allows_names()) => {
                "The program gave an address and no name, so no rule for a host name applies."
                    .into()
            }
            Way::Named if is_unnamed => {
                format!("It is in the network group \"{}\".", Group::holding(&host, port)?.name)
            }
            Way::Named | Way::Dialled | Way::KeyAgentAt(_) => return None,
        })
    }
}
