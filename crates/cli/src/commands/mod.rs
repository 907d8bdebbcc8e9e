//! One file for each subcommand.

mod approve;
mod check;
mod diff;
mod doctor;
mod exec;
mod init;
mod jobs;
mod log;
mod policy;
mod run;
mod trust;
mod undo;

use std::io::{self, Write};

pub use diff::as_json as patch_as_json;
pub use run::{read_settings, run_to_end};
pub use undo::as_json as restored_as_json;

use crate::Result;
use crate::arguments::Arguments;
use crate::flags::{self, Flag, Subcommand};

/// Returns the exit status.
pub fn run(arguments: &Arguments) -> Result<u8> {
    if arguments.has(Flag::Help) {
        return print(&flags::help(arguments.subcommand));
    }
    if arguments.has(Flag::Version) {
        return print(concat!("belay ", env!("CARGO_PKG_VERSION"), "\n"));
    }
    let only_looks = matches!(
        arguments.subcommand,
        Subcommand::Run | Subcommand::Exec | Subcommand::Check | Subcommand::Policy
    );
    // The gate keeps the state out of reach anyway. This says why.
    if !only_looks && belay_confine::is_supervised() {
        return Err("only the user can do that, from outside belay".into());
    }
    match arguments.subcommand {
        Subcommand::Doctor => doctor::run(arguments),
        Subcommand::Run => run::run(arguments),
        Subcommand::Exec => exec::run(arguments),
        Subcommand::Check => check::run(arguments),
        Subcommand::Policy => policy::run(arguments),
        Subcommand::Init if !arguments.operands.is_empty() => crate::agents::init::run(arguments),
        Subcommand::Init => init::run(arguments),
        Subcommand::Trust => trust::run(arguments),
        Subcommand::Jobs => jobs::list(arguments),
        Subcommand::Kill => jobs::kill(arguments),
        Subcommand::Mcp => crate::mcp::run(arguments),
        Subcommand::Log => log::run(arguments),
        Subcommand::Diff => diff::run(arguments),
        Subcommand::Undo | Subcommand::Redo => undo::run(arguments),
        Subcommand::Approve => approve::run(arguments),
    }
}

/// Prints a subcommand's whole answer, and gives the status for success.
pub fn print(text: &str) -> Result<u8> {
    io::stdout().write_all(text.as_bytes())?;
    Ok(0)
}

/// An I/O error with the name of its file, worded as the utilities word it.
pub fn file_error(file: impl AsRef<std::ffi::OsStr>, error: &io::Error) -> String {
    let reason = error.to_string();
    let reason = reason.split(" (os error").next().unwrap_or_default();
    format!("{}: {reason}", belay_gate::printable(file.as_ref().as_encoded_bytes()))
}
