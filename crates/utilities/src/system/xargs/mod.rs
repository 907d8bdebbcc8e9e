//! `xargs`

mod commands;
mod items;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use belay_gate::{Caller, Monitor, Stage, Stream, Task};
use bstr::ByteSlice;

use commands::{Commands, Grouping, size_of_words};
use items::{Items, Splitting};

use super::launch::{COMMAND_BYTES, ENDED_BY_PIPE, NOT_RUN};
use crate::context::write_error;
use crate::files::outcome::Explain;
use crate::format::{control_for_letter, take_digits};
use crate::support::options::{Order, Parsed};
use crate::support::quote;
use crate::{Context, Failure, Launch, Launched, Parent, Result, Utility, options};

pub(super) const XARGS: Utility = Utility {
    name: "xargs",
    summary: "run a command with arguments read from the input",
    usage: "[OPTION]... [COMMAND [ARGUMENT]...]",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Null = "-0 --null", "items end with NUL, and quotes mean nothing";
    Delimiter = "-d --delimiter=CHARACTER", "the same, with another character";
    File = "-a --arg-file=FILE", "read the items from FILE";
    EndMarker = "-E=ITEM", "stop reading at ITEM";
    OptionalEndMarker = "-e --eof[=ITEM]", "the same";
    MostItems = "-n --max-args=N", "give each command at most N items";
    MostLines = "-L=N", "give each command at most N lines";
    OptionalMostLines = "-l --max-lines[=N]", "the same, with 1 as the default";
    Replace = "-I=TEXT", "run it for each line, with the line in place of TEXT";
    OptionalReplace = "-i --replace[=TEXT]", "the same, with {} as the default";
    MostBytes = "-s --max-chars=N", "keep each command within N bytes";
    Exit = "-x --exit", "fail when the items of -n do not fit";
    NotIfEmpty = "-r --no-run-if-empty", "run nothing when there is no item";
    Parallel = "-P --max-procs=N", "run up to N commands at once";
    Verbose = "-t --verbose", "print each command on stderr first";
}}

const MOST_AT_ONCE: usize = 64;
/// What a kernel usually takes, less room for the variables.
const LARGEST_COMMAND: usize = 2_000_000;

/// What the workers share.
struct Runner<'a> {
    caller: Caller,
    parent: &'a dyn Parent,
    is_verbose: bool,
    /// Taken out by the worker that is reading.
    commands: Monitor<Option<Commands<'a>>>,
    has_failed: AtomicBool,
    is_over: AtomicBool,
}

fn main(context: &Context) -> Result {
    let parsed = context.parse_from::<Flag>(context.arguments, Order::First)?;
    let echo = [b"echo".to_vec()];
    let given = &context.arguments[context.arguments.len() - parsed.operands.len()..];
    let workers = match parsed.value(Flag::Parallel).map(|text| count('P', text, 0)).transpose()? {
        Some(0) => MOST_AT_ONCE,
        other => other.unwrap_or(1).min(MOST_AT_ONCE),
    };
    let mut caller = context.caller.clone();
    let input = match parsed.value(Flag::File) {
        None | Some(b"-") => {
            caller.set_descriptor(0, Some(Stream::null())).unwrap_or_else(Stream::null)
        }
        Some(name) => caller
            .open_read(name)
            .explain(|| format!("Cannot open input file {}", quote::curly(name)))?,
    };
    let commands = commands(context, &parsed, input, if given.is_empty() { &echo } else { given })?;
    let runner = &Runner {
        caller,
        parent: context.parent,
        is_verbose: parsed.has(Flag::Verbose),
        commands: Monitor::new(Some(commands)),
        has_failed: AtomicBool::new(false),
        is_over: AtomicBool::new(false),
    };
    let stages = (0..workers).map(|_| -> Stage<Result> { Box::new(move |task| runner.work(task)) });
    let outcomes = context.task().run_together(stages.collect())?;
    if runner.commands.read(|commands| commands.as_ref().is_some_and(|it| it.items.has_met_nul)) {
        context.warn("WARNING: the input has a NUL, which ends an argument; -0 splits at it")?;
    }
    match outcomes.into_iter().collect() {
        Err(Failure::Done) => context.set_status(NOT_RUN),
        Ok(()) if runner.has_failed.load(Relaxed) => context.set_status(123),
        outcome => return outcome,
    }
    Ok(())
}

fn commands<'a>(
    context: &Context,
    parsed: &Parsed<'a, Flag>,
    input: Stream,
    initial: &'a [Vec<u8>],
) -> Result<Commands<'a>> {
    let grouping = grouping(context, parsed)?;
    let splitting = match (parsed.last_of(&[Flag::Null, Flag::Delimiter]), grouping) {
        (Some(Flag::Null), _) => Splitting::Delimiter(0),
        (Some(flag), _) => Splitting::Delimiter(delimiter(parsed.value(flag).unwrap_or_default())?),
        (None, Grouping::Replacing(_)) => Splitting::Lines,
        (None, _) => Splitting::Words,
    };
    let marker = parsed
        .last_of(&[Flag::EndMarker, Flag::OptionalEndMarker])
        .and_then(|flag| parsed.value(flag));
    let most_bytes =
        parsed.value(Flag::MostBytes).map_or(Ok(COMMAND_BYTES), |text| count('s', text, 1))?;
    let most_bytes = most_bytes.min(LARGEST_COMMAND);
    let room = most_bytes.checked_sub(size_of_words(initial));
    let room = room.ok_or_else(|| {
        Failure::fatal("cannot fit single argument within argument list size limit")
    })?;
    Ok(Commands {
        items: Items::new(input, splitting, marker.filter(|marker| !marker.is_empty()), room),
        initial,
        grouping,
        most_bytes,
        keeps_groups_whole: match grouping {
            Grouping::Items(_) => parsed.has(Flag::Exit),
            other => other != Grouping::Unlimited,
        },
        owes_a_run: !parsed.has(Flag::NotIfEmpty),
        held: None,
    })
}

/// The last of the options that group items counts, with a warning.
fn grouping<'a>(context: &Context, parsed: &Parsed<'a, Flag>) -> Result<Grouping<'a>> {
    let mut grouping = Grouping::Unlimited;
    for &(flag, value) in &parsed.options {
        let number = |letter| count(letter, value.unwrap_or(b"1"), 1);
        let (next, name) = match flag {
            Flag::MostItems => (Grouping::Items(number('n')?), "--max-args/-n"),
            Flag::MostLines => (Grouping::Lines(number('L')?), "-L"),
            Flag::OptionalMostLines => (Grouping::Lines(number('l')?), "--max-lines/-l"),
            Flag::Replace | Flag::OptionalReplace => {
                (Grouping::Replacing(value.unwrap_or(b"{}")), "--replace/-I/-i")
            }
            _ => continue,
        };
        let dropped = match (grouping, next) {
            (_, Grouping::Replacing(b"")) => {
                return Err(Failure::fatal("the text to replace is empty"));
            }
            (Grouping::Replacing(_), Grouping::Items(1)) => continue,
            _ if std::mem::discriminant(&grouping) == std::mem::discriminant(&next) => None,
            (Grouping::Unlimited, _) => None,
            (Grouping::Items(_), _) => Some("--max-args"),
            (Grouping::Lines(_), _) => Some("--max-lines"),
            (Grouping::Replacing(_), _) => Some("--replace"),
        };
        if let Some(dropped) = dropped {
            context.warn(format_args!(
                "warning: options {dropped} and {name} are mutually exclusive, ignoring previous {dropped} value"
            ))?;
        }
        grouping = next;
    }
    Ok(grouping)
}

fn count(letter: char, text: &[u8], least: usize) -> Result<usize> {
    let text = text.to_str_lossy();
    match text.parse::<i64>().map(usize::try_from) {
        Ok(Ok(count)) if count >= least => Ok(count),
        Ok(_) => {
            Err(Failure::Usage(format!("value {text} for -{letter} option should be >= {least}")))
        }
        Err(_) => Err(Failure::Usage(format!("invalid number \"{text}\" for -{letter} option"))),
    }
}

fn delimiter(text: &[u8]) -> Result<u8> {
    let code = |mut digits: &[u8], radix| {
        let code = take_digits(&mut digits, radix, 4).filter(|_| digits.is_empty());
        code.and_then(|code| code.try_into().ok())
    };
    let byte = match text {
        [byte] | [b'\\', byte @ b'\\'] => Some(*byte),
        [b'\\', b'x', digits @ ..] => code(digits, 16),
        [b'\\', b'0'..=b'7', ..] => code(&text[1..], 8),
        [b'\\', letter] => control_for_letter(*letter),
        _ => None,
    };
    byte.ok_or_else(|| {
        Failure::fatal(format!(
            "invalid delimiter {}: give one character or an escape",
            quote::curly(text)
        ))
    })
}

impl Runner<'_> {
    /// One failure that ends the run stops the other workers from starting anything more.
    fn work(&self, task: Task) -> Result {
        let caller = self.caller.with_task(task);
        let mut outcome = Ok(());
        while outcome.is_ok()
            && let Some(next) = self.next_command(caller.task()).transpose()
        {
            outcome = next.and_then(|words| self.run(&words, &caller));
        }
        self.is_over.store(true, Relaxed);
        outcome
    }

    fn next_command(&self, task: &Task) -> Result<Option<Vec<Vec<u8>>>> {
        let mut commands = self.commands.wait(task, Option::take)?;
        let next = if self.is_over.load(Relaxed) { Ok(None) } else { commands.next(task) };
        self.is_over.fetch_or(next.is_err(), Relaxed);
        self.commands.update(|place| *place = Some(commands));
        next
    }

    fn run(&self, words: &[Vec<u8>], caller: &Caller) -> Result {
        if self.is_verbose {
            let shown: Vec<String> = words.iter().map(|word| as_typed(word)).collect();
            write_error(caller, (shown.join(" ") + "\n").as_bytes())?;
        }
        let (status, why) = match self.parent.launch(Launch {
            words,
            caller: caller.clone(),
            environment: None,
        })? {
            Launched::Refused => return Err(Failure::Done),
            Launched::NotFound => (NOT_RUN, "No such file or directory"),
            Launched::Exited(255) => (124, "exited with status 255; aborting"),
            Launched::Exited(ENDED_BY_PIPE) => (125, "terminated by signal 13"),
            Launched::Exited(status) => {
                self.has_failed.fetch_or(status != 0, Relaxed);
                return Ok(());
            }
        };
        Err(Failure::fatal_with(status, format_args!("{}: {why}", words[0].as_bstr())))
    }
}

/// A colon needs quotes in a message, but not in a command.
fn as_typed(word: &[u8]) -> String {
    let plain = word.replace(":", "_");
    if quote::if_needed(&plain).as_bytes() == plain {
        word.as_bstr().to_string()
    } else {
        quote::always(word)
    }
}
