//! What `set -x` and `time` print.

use std::time::Duration;

use belay_gate::system::ProcessorTime;
use belay_gate::{Limit, Stop, Task};
use belay_utilities::matching::characters;
use bstr::ByteSlice;

use super::{Flow, Item, Shell, Unwind};
use crate::builtins::Call;
use crate::expand::quote::Quoter;
use crate::expand::text::parse_number;
use crate::state::Flag;

impl Shell {
    /// Shows a line under `set -x`.
    #[inline]
    pub(crate) fn trace(&mut self, line: impl FnOnce() -> Vec<u8>) -> Flow<()> {
        if self.options.has(Flag::XTrace) {
            self.show_trace(self.quoter().put(line())?)
        } else {
            Ok(())
        }
    }

    fn show_trace(&mut self, line: Quoter) -> Flow<()> {
        let prefix = self.trace_prefix()?;
        let mark = characters(&prefix, true).next().unwrap_or_default();
        let text = self
            .quoter()
            .put(mark.repeat(self.trace_depth - 1))?
            .put(&prefix)?
            .put(line)?
            .put("\n")?;
        let text = text.as_ref();
        let chosen = self.variables.text(b"BASH_XTRACEFD").and_then(parse_number);
        if self.caller.write(chosen.unwrap_or(2), text).is_err() && chosen.is_some() {
            self.write_error(text);
        }
        Ok(())
    }

    /// `PS4`, whose expansion is not itself traced and leaves `$?` alone.
    fn trace_prefix(&mut self) -> Flow<Vec<u8>> {
        let prompt = self.variable(b"PS4").unwrap_or_default();
        let statuses = (self.status, self.substitution_status);
        self.options.set(Flag::XTrace, false);
        let prefix = self.expand_prompt(&prompt);
        self.options.set(Flag::XTrace, true);
        (self.status, self.substitution_status) = statuses;
        match prefix {
            Err(Unwind::Abort(_) | Unwind::Fatal) => Ok(prompt),
            other => other,
        }
    }

    /// An array among the words is shown apart, and then by its name alone.
    pub(super) fn trace_call(&mut self, call: &Call) -> Flow<()> {
        if !self.options.has(Flag::XTrace) {
            return Ok(());
        }
        let mut words: Vec<_> = call.words.iter().map(Vec::as_slice).collect();
        let _words = self.hold(size_of_val(&words[..]))?;
        for array in call.arrays {
            let item = |line: Quoter, Item { subscript, value, .. }: &Item| match subscript {
                Some(key) => line.put("[")?.single(key)?.put("]=")?.single(value),
                None => line.single(value),
            };
            let target = call.words[array.position].split_str("(").next().unwrap_or_default();
            self.show_trace(
                self.quoter().put(target)?.put("(")?.spaced(&*array.items(), item)?.put(")")?,
            )?;
            words[array.position] = array.name(call.words);
        }
        self.show_trace(self.quoter().spaced(words, Quoter::for_trace)?)
    }

    /// `target` ends with the operator.
    #[inline]
    pub(crate) fn trace_assignment(&mut self, target: &[u8], value: &[u8]) -> Flow<()> {
        if !self.options.has(Flag::XTrace) {
            return Ok(());
        }
        let line = self.quoter().put(target)?;
        self.show_trace(if value.is_empty() { line } else { line.for_trace(value)? })
    }
}

/// Fills in a `TIMEFORMAT`, and ends the line.
pub(crate) fn format_times(
    mut format: &[u8],
    real: Duration,
    ProcessorTime { user, system }: ProcessorTime,
    task: &Task,
) -> Result<Vec<u8>, Stop> {
    let mut text = Vec::new();
    while let Some(&byte) = format.split_off_first() {
        if byte != b'%' {
            text.push(byte);
            continue;
        }
        task.check()?;
        task.within(Limit::ValueSize, text.len())?;
        let mut take = |wanted: fn(&u8) -> bool| {
            format.first().is_some_and(wanted).then(|| format.split_off_first().copied()).flatten()
        };
        let digits = take(u8::is_ascii_digit).map_or(3, |digit| usize::from(digit - b'0').min(3));
        let is_long = take(|byte| *byte == b'l').is_some();
        let seconds = match take(|byte| b"RUSP%".contains(byte)) {
            Some(b'R') => real.as_secs_f64(),
            Some(b'U') => user.as_secs_f64(),
            Some(b'S') => system.as_secs_f64(),
            Some(b'P') => {
                let share =
                    (user + system).as_secs_f64() / real.as_secs_f64().max(f64::MIN_POSITIVE);
                text.extend(format!("{:.2}", 100.0 * share).bytes());
                continue;
            }
            _ => {
                text.push(b'%');
                continue;
            }
        };
        let shown = match is_long {
            true => format!("{}m{:.digits$}s", (seconds / 60.0).floor(), seconds % 60.0),
            false => format!("{seconds:.digits$}"),
        };
        text.extend(shown.bytes());
    }
    text.push(b'\n');
    Ok(text)
}
