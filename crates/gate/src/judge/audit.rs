//! The audit log: one line of JSON for each decision.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use belay_policy::{CommandKind, Decision, programs};

use super::{Answer, Outcome, Request};
use crate::text::abridged;
use crate::{Result, SetupError};

pub(crate) struct Audit(File);

impl Audit {
    pub(crate) fn open(path: &Path) -> std::result::Result<Self, SetupError> {
        let file = File::options().append(true).create(true).mode(0o600).open(path);
        Ok(Self(file.map_err(|error| SetupError::at(path, error))?))
    }

    /// Appends a line. If that fails, so does the request, so that nothing happens which the log
    /// does not show.
    pub(super) fn record(
        &self,
        request: Request,
        decision: Decision,
        outcome: &Outcome,
    ) -> Result<()> {
        let subject = match request {
            Request::Run(words, kind) => without_secrets(words, kind),
            _ => request.subject(),
        };
        let mut line = serde_json::json!({
            "time": jiff::Timestamp::now().to_string(),
            "action": request.action().name(),
            "subject": String::from_utf8_lossy(&subject),
            "decision": decision.effect.name(),
            "rule": decision.rule.to_string(),
            "outcome": outcome.name(),
            "allowed": outcome.permits(),
        })
        .to_string();
        line.push('\n');
        // One write, so that the lines of several processes do not mix.
        (&self.0).write_all(line.as_bytes()).map_err(|error| belay_host::errno_of(&error).into())
    }
}

/// Any argument may be a secret, so only the name and a program's subcommand are kept.
fn without_secrets(words: &[Vec<u8>], kind: CommandKind) -> Vec<u8> {
    let is_program = matches!(kind, CommandKind::Program | CommandKind::Descendant);
    let kept = match words {
        [name, subcommand, ..]
            if is_program
                && programs::has_subcommands(name)
                && subcommand.iter().all(|&byte| byte.is_ascii_lowercase() || byte == b'-') =>
        {
            2
        }
        _ => words.len().min(1),
    };
    abridged(&words[..kept]).join(&b' ')
}

impl Outcome {
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::SharedScratch => "scratch",
            Self::ApprovedEarlier => "approved",
            Self::Answered(Answer::Once) => "once",
            Self::Answered(Answer::Session) => "session",
            Self::Answered(Answer::Always) => "always",
            Self::Answered(Answer::Reject) => "reject",
            Self::Unanswered(_) | Self::PutOff => "unanswered",
            Self::TooLongToAsk | Self::Denied => "denied",
        }
    }
}
