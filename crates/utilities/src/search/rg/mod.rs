//! `rg`, as ripgrep behaves when its output is not a terminal.

mod files;
mod flags;
mod globs;
mod ignore_files;
mod print;
mod settings;

use belay_gate::{Error, Limit, Stream, Task};
use bstr::ByteSlice;

use super::scan::workers::{self, Plan, Worker};
use super::scan::{self, Target, lines};
use crate::{Context, Failure, Result, Utility};
use files::Files;
use flags::Flag;
use print::Printer;
use settings::{Mode, Settings};

pub(super) const RG: Utility = Utility {
    name: "rg",
    summary: "search a tree, passing over ignored, hidden and binary files",
    usage: "[OPTION]... PATTERN [PATH]...",
    options: Flag::ROWS,
    failure_status: 2,
    main,
};

fn main(context: &Context) -> Result {
    let mut parsed = context.parse::<Flag>()?;
    let settings = Settings::new(context, &mut parsed)?;
    if settings.selection.max_count == 0 {
        context.set_status(1);
        return Ok(());
    }
    let mut files = Files::new(context, &parsed, &settings)?;
    let only_lists = settings.mode == Mode::Files;
    let plan = Plan {
        only_lists,
        in_parallel: !only_lists && settings.has_folder,
        ends_at_match: settings.quiet,
    };
    let outcome = workers::run(
        context,
        plan,
        || files.next(),
        |target, worker| search(&settings, target, worker),
    )?;
    if !outcome.searched && settings.searches_here && !only_lists {
        context.set_status(2);
        return if settings.hides_errors {
            Ok(())
        } else {
            context.warn("no files were searched: every one was filtered out")
        };
    }
    context.set_status(outcome.status(settings.quiet));
    Ok(())
}

fn search(settings: &Settings, target: Target, worker: &mut Worker) -> Result {
    let (name, is_operand) = match &target {
        Target::Stdin => (&b"<stdin>"[..], true),
        Target::File(node) => (settings.name_of(&node.path), node.depth == 0),
        Target::Failed(path, error) => return complain(settings, worker, path, *error),
        Target::Cycle(path) => {
            return complain(settings, worker, path, belay_gate::Errno::LOOP.into());
        }
    };
    worker.outcome.searched = true;
    let opened = match &target {
        _ if settings.mode == Mode::Files => {
            worker.outcome.matched = true;
            print::name_alone(settings, &mut worker.report, name);
            return Ok(());
        }
        Target::File(node) => scan::open(worker.caller, node),
        _ => scan::stdin(worker.caller).map(Some),
    };
    let searched = opened.map_err(Failure::from).and_then(|stream| match stream {
        Some(stream) if is_operand || !scan::is_the_output(worker.caller, &stream) => {
            search_stream(settings, worker, &stream, name, is_operand)
        }
        _ => Ok(()),
    });
    match searched {
        Err(Failure::File(error)) => complain(settings, worker, name, error),
        other => other,
    }
}

fn search_stream(
    settings: &Settings,
    worker: &mut Worker,
    stream: &Stream,
    name: &[u8],
    is_operand: bool,
) -> Result {
    let task = worker.caller.task();
    let mut printer = Printer::new(settings, &mut worker.report, name, is_operand);
    lines::scan(stream, task, &mut worker.buffer, settings.selection, &mut printer)?;
    if let Some(start) = printer.marked_start.take() {
        let decoded = decode(start, stream, task)?;
        lines::scan(&decoded, task, &mut worker.buffer, settings.selection, &mut printer)?;
    }
    worker.outcome.matched |= printer.finish();
    Ok(())
}

/// The UTF-8 text of an input that begins with a byte-order mark, of which `start` has been read.
fn decode(mut start: Vec<u8>, rest: &Stream, task: &Task) -> Result<Stream> {
    start.extend(rest.read_within(Limit::LineLength, task)?);
    let unit = match start[0] {
        0xff => u16::from_le_bytes,
        0xfe => u16::from_be_bytes,
        _ => return Ok(Stream::from_bytes(start.split_off(3))),
    };
    let characters = char::decode_utf16(start[2..].as_chunks().0.iter().copied().map(unit));
    let text: String =
        characters.map(|character| character.unwrap_or(char::REPLACEMENT_CHARACTER)).collect();
    Ok(Stream::from_bytes(text.into_bytes()))
}

fn complain(settings: &Settings, worker: &mut Worker, name: &[u8], error: Error) -> Result {
    let number = error.unless_stopped()?.errno().raw_os_error();
    worker.outcome.failed = true;
    if !settings.hides_errors {
        worker.report.warn(format_args!("{}: {error} (os error {number})", name.as_bstr()));
    }
    Ok(())
}
