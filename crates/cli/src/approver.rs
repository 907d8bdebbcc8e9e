//! `--approver`: a program that answers asks.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use belay_gate::printable;
use belay_shell::{Answer, Ask};

use crate::prompt::answer_named;
use crate::warn;

/// Anything but a clean answer is a rejection.
pub fn ask(program: &Path, ask: &Ask) -> Answer {
    consult(program, ask).unwrap_or_else(|problem| {
        warn(format_args!("the approver gave no answer, which counts as reject: {problem}"));
        Answer::Reject
    })
}

fn consult(program: &Path, ask: &Ask) -> io::Result<Answer> {
    let mut child = Command::new(program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    if let Some(mut input) = child.stdin.take() {
        // It may answer without reading the question.
        let _ = writeln!(input, "{}", serde_json::json!(ask));
    }
    let output = child.wait_with_output()?;
    let said = output.stdout.trim_ascii();
    match answer_named(said) {
        Some(answer) if output.status.success() || answer == Answer::Reject => Ok(answer),
        _ if !output.status.success() => Err(io::Error::other(output.status.to_string())),
        _ => Err(io::Error::other(format!(
            "it printed '{}', not once, session, always or reject",
            printable(&said[..said.len().min(80)])
        ))),
    }
}
