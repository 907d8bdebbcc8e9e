//! Running a script from `-c`, a file or stdin.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use belay_gate::Limit;
use belay_shell::{Output, RunOptions, Session};

use super::file_error;
use crate::arguments::{self, Arguments};
use crate::flags::Flag;
use crate::{Result, interactive, json, keeping, warn};

pub(super) fn run(arguments: &Arguments) -> Result<u8> {
    let mut builder = arguments.builder()?;
    if let Some((name, rest)) = arguments.operands.split_first() {
        builder = builder.arguments(name.as_bytes(), rest.iter().map(|word| word.as_bytes()));
    }
    let session = arguments::start(&builder)?;
    let script = match (arguments.value(Flag::Command), arguments.operands.first()) {
        (Some(script), _) => Some(script.as_bytes().to_vec()),
        (None, Some(file)) if file != "-" => match read_script(file, &session) {
            Ok(script) => Some(script),
            Err(error) => {
                warn(file_error(file, &error));
                // The statuses are bash's.
                return Ok(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 });
            }
        },
        (None, _) => None,
    };
    if script.is_none()
        && arguments.operands.is_empty()
        && !arguments.has(Flag::Json)
        && io::stdin().is_terminal()
    {
        // A person is not on the policy's clock, unless they ask to be.
        return interactive::run(
            session,
            (!arguments.has(Flag::Timeout)).then_some(Duration::ZERO),
        );
    }
    let options = output_options(arguments).inherit_input().then_exit();
    let keeps_jobs = arguments.has(Flag::KeepJobs) || session.gate().policy().keep_jobs();
    run_to_end(session, options, keeps_jobs, arguments.has(Flag::Json), |session, options| {
        match script {
            Some(script) if arguments.has(Flag::Command) => session.run_with(script, options),
            Some(script) => session.run_with(script, &options.clone().script_file()),
            None => session.run_input(options),
        }
    })
}

/// Makes the one run of this process, and ends as a shell would. Returns the exit status.
pub fn run_to_end(
    mut session: Session,
    options: RunOptions,
    keeps_jobs: bool,
    is_json: bool,
    run: impl FnOnce(&mut Session, &RunOptions) -> Output,
) -> Result<u8> {
    let (signals, worker) = keeping::prepare(&mut session, keeps_jobs);
    let options = options.keep_jobs(worker.is_some());
    let output = run(&mut session, &options);
    let signal = signals.that_ended(&output);
    if signal.is_some() {
        // As in bash, the `EXIT` trap still runs.
        session.run_with("", &options.keep_jobs(false));
    }
    let status = report(is_json, &output);
    signal.into_iter().for_each(belay_host::signals::die_of);
    worker
        .into_iter()
        .for_each(|worker| keeping::stay_for_jobs(&mut session, worker, output.status));
    // The process is about to end, so freeing the session would be wasted time.
    std::mem::forget(session);
    status
}

/// A script that is too long is read just far enough for the session to refuse it.
pub(super) fn read_script(file: &OsStr, session: &Session) -> io::Result<Vec<u8>> {
    read_start(file, session.gate().policy().limits()[Limit::ScriptSize].saturating_add(1))
}

/// Reads a policy or an agent's settings.
pub fn read_settings(file: &OsStr) -> io::Result<Vec<u8>> {
    const MAX_SIZE: usize = 64 << 20;
    let bytes = read_start(file, MAX_SIZE + 1)?;
    if bytes.len() > MAX_SIZE { Err(io::Error::other("it is too large")) } else { Ok(bytes) }
}

/// The user named this file, so the policy has no say in reading it.
fn read_start(file: &OsStr, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(file)?.take(length as u64).read_to_end(&mut bytes).map(|_| bytes)
}

pub(super) fn output_options(arguments: &Arguments) -> RunOptions {
    if arguments.has(Flag::Json) { RunOptions::new() } else { RunOptions::new().inherit_output() }
}

pub(super) fn report(is_json: bool, output: &Output) -> Result<u8> {
    if is_json {
        json::print(&serde_json::to_value(output)?)?;
    }
    Ok(output.status)
}
