//! Running a script from `-c`, a file or stdin.

use std::io::{self, IsTerminal};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use belay_shell::{Output, RunOptions, Session};

use crate::arguments::{self, Arguments};
use crate::files::{file_error, read_script};
use crate::flags::Flag;
use crate::output::print_json;
use crate::{Result, interactive, keeping, warn};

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
                let is_missing = error.kind() == io::ErrorKind::NotFound;
                let hint = match is_missing && file.as_bytes().iter().all(u8::is_ascii_lowercase) {
                    true => ". Nor is it a subcommand; see --help",
                    false => "",
                };
                warn(format_args!("{}{hint}", file_error(file, &error)));
                // The statuses are bash's.
                return Ok(if is_missing { 127 } else { 126 });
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
    signal.into_iter().for_each(belay_runtime::signals::die_of);
    worker
        .into_iter()
        .for_each(|worker| keeping::stay_for_jobs(&mut session, worker, output.status));
    // The process is about to end, so freeing the session would be wasted time.
    std::mem::forget(session);
    status
}

pub(super) fn output_options(arguments: &Arguments) -> RunOptions {
    if arguments.has(Flag::Json) { RunOptions::new() } else { RunOptions::new().inherit_output() }
}

pub(super) fn report(is_json: bool, output: &Output) -> Result<u8> {
    if is_json {
        print_json(output)?;
    }
    Ok(output.status)
}
