//! `tee`

use belay_gate::{Errno, Error, Open, Stop, Stream};

use crate::support::options::choice;
use crate::support::quote;
use crate::{Context, Failure, Result, Utility, options};

pub(super) const TEE: Utility = Utility {
    name: "tee",
    summary: "copy the input to the output and to files",
    usage: "[OPTION]... [FILE]...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Append = "-a --append", "add to the files instead of replacing them";
    IgnoreInterrupts = "-i --ignore-interrupts", "accepted; only the shell receives interrupts";
    OutliveReader = "-p", "go on when a pipe has no reader";
    OnError = "--output-error[=MODE]", "when a write fails: warn, warn-nopipe, exit or exit-nopipe";
}}

#[derive(Clone, Copy, PartialEq)]
struct OnError {
    exits: bool,
    excuses_pipes: bool,
}

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    let mode = |exits, excuses_pipes| OnError { exits, excuses_pipes };
    let modes = [
        ("warn", mode(false, false)),
        ("warn-nopipe", mode(false, true)),
        ("exit", mode(true, false)),
        ("exit-nopipe", mode(true, true)),
    ];
    let on_error = match parsed.value(Flag::OnError) {
        Some(name) => Some(choice("--output-error", name, &modes)?),
        None => (parsed.has(Flag::OutliveReader) || parsed.has(Flag::OnError))
            .then_some(mode(false, true)),
    };
    let report = |name: &[u8], error: Error| match (error, on_error) {
        (Error::Stopped(Stop::BrokenPipe), Some(OnError { excuses_pipes: true, .. })) => Ok(()),
        (_, Some(OnError { exits, .. })) => {
            let is_pipe = error == Error::Stopped(Stop::BrokenPipe);
            context
                .report(quote::if_needed(name), if is_pipe { Errno::PIPE.into() } else { error })?;
            if exits { Err(Failure::Done) } else { Ok(()) }
        }
        (_, None) => context.report(quote::if_needed(name), error),
    };
    let how = if parsed.has(Flag::Append) { Open::APPEND } else { Open::REPLACE };
    let mut targets: Vec<(&[u8], Stream)> = Vec::new();
    let standard = context.out.stream().cloned().ok_or(Errno::BADF.into());
    let files = parsed.operands.iter().map(|&name| (name, context.caller.open(name, how)));
    for (name, opened) in [(&b"standard output"[..], standard)].into_iter().chain(files) {
        match opened {
            Ok(stream) => targets.push((name, stream)),
            Err(error) => report(name, error)?,
        }
    }
    copy(context, targets, report).map_err(|failure| failure.about("read error"))
}

fn copy(
    context: &Context,
    mut targets: Vec<(&[u8], Stream)>,
    report: impl Fn(&[u8], Error) -> Result,
) -> Result {
    let mut input = context.open_input(b"-")?;
    while !targets.is_empty()
        && let Some(chunk) = input.chunk()?
    {
        let mut index = 0;
        while let Some((_, stream)) = targets.get(index) {
            match stream.write_all(chunk, context.task()) {
                Ok(()) => index += 1,
                Err(error) => report(targets.remove(index).0, error)?,
            }
        }
    }
    Ok(())
}
