//! `--approver`: a program that answers asks.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use belay_gate::printable;
use belay_shell::{Answer, Ask};

use crate::{Result, warn};

/// Finds the program now, before a script can put another of its name earlier on `PATH`.
pub fn locate(name: &OsStr) -> Result<PathBuf> {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let candidates: Vec<PathBuf> = match name.as_encoded_bytes().contains(&b'/') {
        true => vec![name.into()],
        false => std::env::split_paths(&search_path).map(|folder| folder.join(name)).collect(),
    };
    match candidates.iter().find(|file| is_executable(file)) {
        Some(program) => Ok(std::path::absolute(program)?),
        None => {
            Err(format!("'{}' is not an executable file", printable(name.as_encoded_bytes()))
                .into())
        }
    }
}

pub fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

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
    match output.stdout.trim_ascii() {
        b"reject" => Ok(Answer::Reject),
        _ if !output.status.success() => Err(io::Error::other(output.status.to_string())),
        b"once" => Ok(Answer::Once),
        b"session" => Ok(Answer::Session),
        b"always" => Ok(Answer::Always),
        other => Err(io::Error::other(format!(
            "it printed '{}', not once, session, always or reject",
            printable(&other[..other.len().min(80)])
        ))),
    }
}
