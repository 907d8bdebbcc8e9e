//! Wording the failure of one file, and going on to the next.

use belay_gate::{Errno, Metadata};

use crate::support::quote;
use crate::{Context, Failure, Result};

/// Turns a failed call into a [`Failure::Fatal`], which [`carry_on`] can report.
pub(crate) trait Explain<T>: Sized {
    /// `subject: reason`
    fn explain(self, subject: impl FnOnce() -> String) -> Result<T>;

    /// `words 'name': reason`
    fn about(self, words: &str, name: &[u8]) -> Result<T> {
        self.explain(|| format!("{words} {}", quote::always(name)))
    }
}

impl<T> Explain<T> for belay_gate::Result<T> {
    fn explain(self, subject: impl FnOnce() -> String) -> Result<T> {
        self.map_err(|error| Failure::because(subject(), error))
    }
}

/// Reports a failure that concerns one file only, and gives `None` for it.
pub(crate) fn carry_on<T>(context: &Context, outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(Failure::Fatal(message, None)) => context.fail(message).map(|()| None),
        Err(failure) => Err(failure),
    }
}

/// When `is_quiet`, lets a failure show in the status alone.
pub(crate) fn hush(context: &Context, is_quiet: bool, outcome: Result) -> Result {
    match outcome {
        Err(Failure::Fatal(_, None)) if is_quiet => context.set_status(1),
        outcome => return outcome,
    }
    Ok(())
}

/// Calls `act` with each operand, of which there must be one, going on after a failure.
pub(crate) fn each_operand(
    context: &Context,
    operands: &[&[u8]],
    mut act: impl FnMut(&[u8]) -> Result,
) -> Result {
    if operands.is_empty() {
        return Err(Failure::usage("missing operand"));
    }
    operands.iter().try_for_each(|operand| {
        context.task().check()?;
        carry_on(context, act(operand)).map(drop)
    })
}

pub(crate) fn extra_operand(operand: &[u8]) -> Failure {
    Failure::usage(format_args!("extra operand {}", quote::curly(operand)))
}

pub(crate) fn unknown_directive(text: &[u8]) -> Failure {
    Failure::declined(format_args!("'{}' in a format", String::from_utf8_lossy(text)))
}

/// Makes a missing file `None`.
pub(crate) fn if_present(
    metadata: belay_gate::Result<Metadata>,
) -> belay_gate::Result<Option<Metadata>> {
    match metadata {
        Err(error) if error.errno() == Errno::NOENT => Ok(None),
        other => other.map(Some),
    }
}

/// Puts a question on stderr and reads one line of stdin for the answer.
pub(crate) fn confirm(context: &Context, question: impl std::fmt::Display) -> Result<bool> {
    context.write_error(format!("{}: {question}? ", context.utility.name).as_bytes())?;
    read_answer(context)
}

pub(crate) fn read_answer(context: &Context) -> Result<bool> {
    const LONGEST_ANSWER: usize = 1 << 16;
    let mut answer = Vec::new();
    if let Some(stdin) = context.caller.descriptor(0)
        && let Err(error) = stdin.read_until(b'\n', LONGEST_ANSWER, &mut answer, context.task())
    {
        error.unless_stopped()?;
    }
    Ok(matches!(answer.first(), Some(b'y' | b'Y')))
}

pub(crate) fn stdin_is_terminal(context: &Context) -> bool {
    context.caller.descriptor(0).is_some_and(belay_gate::Stream::is_terminal)
}
