//! The `belay` command.

#![forbid(unsafe_code)]

mod approver;
mod arguments;
mod commands;
mod flags;
mod interactive;
mod json;
mod prompt;
mod signals;
mod style;

use std::io::{self, Write};
use std::process::ExitCode;

use arguments::Arguments;

/// A fault in the command line, a policy file or belay's stored state.
const USAGE_STATUS: u8 = 2;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    let outcome = Arguments::parse(std::env::args_os().skip(1))
        .and_then(|arguments| commands::run(&arguments));
    ExitCode::from(outcome.unwrap_or_else(|error| {
        match error.downcast_ref::<io::Error>().map(io::Error::kind) {
            Some(io::ErrorKind::BrokenPipe) => return belay_gate::Stop::BrokenPipe.status(),
            _ => warn(error),
        }
        USAGE_STATUS
    }))
}

/// Unlike `eprintln!`, this does not panic when stderr is closed.
fn warn(message: impl std::fmt::Display) {
    let _ = io::stderr().write_all(format!("belay: {message}\n").as_bytes());
}
