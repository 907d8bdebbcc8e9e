//! `grep`, `egrep` and `fgrep`

mod files;
mod print;
mod settings;

use belay_gate::{Error, Stream, Whence};
use bstr::ByteSlice;

use super::scan::workers::{self, Plan, Worker};
use super::scan::{self, Target, lines};
use crate::{Context, Failure, Result, Utility};
use files::Files;
use print::Printer;
use settings::{Flag, Mode, Settings};

pub(super) const GREP: Utility = Utility {
    name: "grep",
    summary: "print the lines that match a pattern",
    usage: "[OPTION]... PATTERNS [FILE]...",
    options: Flag::ROWS,
    failure_status: 2,
    main: |context| main(context, None),
};

pub(super) const EGREP: Utility = Utility {
    name: "egrep",
    summary: "the same as grep -E",
    main: |context| main(context, Some(Flag::Extended)),
    ..GREP
};

pub(super) const FGREP: Utility = Utility {
    name: "fgrep",
    summary: "the same as grep -F",
    main: |context| main(context, Some(Flag::Fixed)),
    ..GREP
};

fn main(context: &Context, syntax: Option<Flag>) -> Result {
    let Some(settings) = Settings::new(context, syntax)? else {
        context.set_status(1);
        return Ok(());
    };
    let mut files = Files::new(&context.caller, &settings);
    let plan = Plan {
        in_parallel: settings.is_recursive(),
        only_lists: false,
        ends_at_match: settings.ends_at_match,
    };
    let outcome = workers::run(
        context,
        plan,
        || files.next(),
        |target, worker| search(&settings, target, worker),
    )?;
    context.set_status(outcome.status(settings.ends_at_match));
    Ok(())
}

fn search(settings: &Settings, target: Target, worker: &mut Worker) -> Result {
    let (name, opened, is_in_folder) = match &target {
        Target::Stdin => (settings.label, scan::stdin(worker.caller).map(Some), false),
        Target::File(node) => {
            (settings.name_of(&node.path), scan::open(worker.caller, node), node.depth > 0)
        }
        Target::Failed(path, error) => {
            return complain(settings, worker, settings.name_of(path), *error);
        }
        Target::Cycle(path) => {
            if !settings.hides_errors {
                worker.report.warn(format_args!(
                    "{}: warning: recursive directory loop",
                    settings.name_of(path).as_bstr()
                ));
            }
            return Ok(());
        }
    };
    match opened {
        Ok(Some(stream)) => search_stream(settings, worker, &stream, name, is_in_folder),
        Ok(None) => Ok(()),
        Err(error) => complain(settings, worker, name, error),
    }
}

fn search_stream(
    settings: &Settings,
    worker: &mut Worker,
    stream: &Stream,
    name: &[u8],
    is_in_folder: bool,
) -> Result {
    if settings.mode == Mode::Lines
        && settings.selection.max_count > 1
        && scan::is_the_output(worker.caller, stream)
    {
        fail(settings, worker, format_args!("{}: input file is also the output", name.as_bstr()));
        return Ok(());
    }
    let shows_name = settings.shows_names.unwrap_or(is_in_folder || settings.operands.len() > 1);
    let mut printer = Printer::new(settings, &mut worker.report, name, shows_name, stream);
    let scanned = lines::scan(
        stream,
        worker.caller.task(),
        &mut worker.buffer,
        settings.selection,
        &mut printer,
    );
    let tally = printer.tally;
    match scanned {
        // Whoever reads the descriptor next carries on after the last line that was selected.
        Ok(unused) if tally.selected == settings.selection.max_count => {
            _ = stream.seek(Whence::Current(-(unused as i64)))
        }
        Ok(_) => {}
        Err(Failure::File(error)) => complain(settings, worker, name, error)?,
        Err(failure) => return Err(failure),
    }
    worker.outcome.matched |= tally.selected > 0;
    print::summary(settings, &mut worker.report, name, shows_name, tally);
    Ok(())
}

fn complain(settings: &Settings, worker: &mut Worker, name: &[u8], error: Error) -> Result {
    fail(settings, worker, format_args!("{}: {}", name.as_bstr(), error.unless_stopped()?));
    Ok(())
}

fn fail(settings: &Settings, worker: &mut Worker, message: std::fmt::Arguments) {
    worker.outcome.failed = true;
    if !settings.hides_errors {
        worker.report.warn(message);
    }
}
