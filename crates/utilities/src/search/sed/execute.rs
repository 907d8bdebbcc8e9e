//! Runs a script over an input, a cycle for each line.

use belay_gate::{Lease, Limit, Open, Whence};
use bstr::ByteSlice;

use super::input::Lines;
use super::output::Sink;
use super::script::{Action, BranchIf, Script, Substitution};
use super::select::Selector;
use super::substitute::Rewriter;
use super::{Settings, broken};
use crate::format::decimal_digits;
use crate::support::input::Input;
use crate::support::output::Output;
use crate::{Context, Failure, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    InputEnded,
    Quit(u8),
}

enum Flow {
    GoTo(usize),
    EndCycle { print: bool },
    Quit(u8),
}

/// The pattern space or the hold space.
#[derive(Default)]
struct Space {
    text: Vec<u8>,
    /// It came from a last line that had no terminator.
    is_unterminated: bool,
}

impl Space {
    fn append(&mut self, other: &Self, separator: Option<u8>) {
        match separator {
            Some(separator) => self.text.push(separator),
            None => self.text.clear(),
        }
        self.text.extend_from_slice(&other.text);
        self.is_unterminated = other.is_unterminated;
    }
}

/// What goes out at the end of the cycle.
enum Queued<'a> {
    Text(&'a [u8]),
    Line(Vec<u8>),
    File(&'a [u8]),
}

pub(super) struct Machine<'a> {
    context: &'a Context<'a>,
    script: &'a Script,
    settings: &'a Settings,
    pub out: Sink,
    written_files: Vec<Sink>,
    read_files: Vec<Option<Input>>,
    selector: Selector<'a>,
    rewriter: Rewriter,
    pattern: Space,
    hold: Space,
    queue: Vec<Queued<'a>>,
    queued_bytes: usize,
    lease: Lease,
    has_substituted: bool,
}

/// A file for `r` or `R`, where one that cannot be read is as good as empty.
fn open_optional(context: &Context, name: &[u8]) -> Result<Option<Input>> {
    match context.caller.open_read(name) {
        Ok(stream) => Ok(Some(context.input(stream))),
        Err(error) => Ok(error.unless_stopped().map(|_| None)?),
    }
}

fn create(context: &Context, name: &[u8]) -> Result<Output> {
    if name == b"/dev/stdout" {
        return Ok(context.out.clone());
    }
    let stream = context.caller.open(name, Open::REPLACE);
    let stream = stream
        .map_err(|error| broken(format_args!("couldn't open file {}", name.as_bstr()), error))?;
    Ok(Output::new(Some(stream), context.task()))
}

impl<'a> Machine<'a> {
    pub fn new(context: &'a Context, script: &'a Script, settings: &'a Settings) -> Result<Self> {
        let sink = |output| Sink::new(output, settings.line_end);
        Ok(Self {
            context,
            script,
            settings,
            out: sink(context.out.clone()),
            written_files: script
                .written_files
                .iter()
                .map(|name| create(context, name).map(sink))
                .collect::<Result<_>>()?,
            read_files: script
                .read_files
                .iter()
                .map(|name| open_optional(context, name))
                .collect::<Result<_>>()?,
            selector: Selector::new(&script.commands),
            rewriter: Rewriter::new(settings.utf8),
            pattern: Space::default(),
            hold: Space::default(),
            queue: Vec::new(),
            queued_bytes: 0,
            lease: Lease::default(),
            has_substituted: false,
        })
    }

    pub fn flush(&self) -> Result {
        self.written_files.iter().chain([&self.out]).try_for_each(|sink| sink.output.flush())
    }

    pub fn run(&mut self, lines: &mut Lines) -> Result<Ending> {
        self.selector.start_input();
        self.hold.text.clear();
        loop {
            let wanted = self.selector.next_of_interest(lines.number + 1);
            if wanted != Some(lines.number + 1) {
                lines.pass_until(wanted, (!self.settings.quiet).then_some(&mut self.out))?;
            }
            self.pattern.text.clear();
            if !self.read(lines)? {
                self.rewind_read_files();
                return Ok(Ending::InputEnded);
            }
            if let Some(status) = self.cycle(lines)? {
                lines.give_back();
                return Ok(Ending::Quit(status));
            }
        }
    }

    fn rewind_read_files(&mut self) {
        for input in self.read_files.iter_mut().flatten() {
            if input.stream().seek(Whence::Start(0)).is_ok() {
                input.reset();
            }
        }
    }

    fn read(&mut self, lines: &mut Lines) -> Result<bool> {
        self.has_substituted = false;
        let is_terminated = lines.read(&mut self.pattern.text)?;
        self.pattern.is_unterminated = is_terminated == Some(false);
        Ok(is_terminated.is_some())
    }

    /// Returns the status to quit with, if any.
    fn cycle(&mut self, lines: &mut Lines) -> Result<Option<u8>> {
        let mut index = 0;
        let print = loop {
            let Some(command) = self.script.commands.get(index) else { break true };
            self.context.task().check()?;
            if !self.selector.selects(index, &self.pattern.text, lines)? {
                index = if let Action::Block(after) = command.action { after } else { index + 1 };
                continue;
            }
            match self.perform(index, &command.action, lines)? {
                Flow::GoTo(next) => index = next,
                Flow::EndCycle { print } => break print,
                Flow::Quit(status) => return Ok(Some(status)),
            }
            self.account()?;
        };
        self.end_cycle(print).map(|()| None)
    }

    #[inline]
    fn account(&mut self) -> Result {
        let (task, pattern, hold) = (self.context.task(), &self.pattern.text, &self.hold.text);
        task.within(Limit::LineLength, pattern.len().max(hold.len()))?;
        let queued = self.queue.len() * size_of::<Queued>() + self.queued_bytes;
        // A substitution is made in a second buffer.
        Ok(self.lease.cover(2 * pattern.len() + hold.len() + queued, task)?)
    }

    fn end_cycle(&mut self, print: bool) -> Result {
        if print && !self.settings.quiet {
            self.print()?;
        }
        if self.queue.is_empty() { Ok(()) } else { self.write_queue() }
    }

    fn print(&mut self) -> Result {
        self.out.line(&self.pattern.text, !self.pattern.is_unterminated)
    }

    fn write_queue(&mut self) -> Result {
        self.out.write(b"")?;
        self.queued_bytes = 0;
        for queued in std::mem::take(&mut self.queue) {
            match queued {
                Queued::Text(text) => self.out.write(text)?,
                Queued::Line(line) => self.out.write(&line)?,
                Queued::File(name) => self.copy_file(name)?,
            }
        }
        Ok(())
    }

    fn copy_file(&mut self, name: &[u8]) -> Result {
        let Some(mut input) = open_optional(self.context, name)? else { return Ok(()) };
        loop {
            match input.chunk() {
                Ok(Some(chunk)) => self.out.write(chunk)?,
                Ok(None) => return Ok(()),
                Err(Failure::File(error)) => {
                    return Err(broken(format_args!("read error on {}", name.as_bstr()), error));
                }
                Err(failure) => return Err(failure),
            }
        }
    }

    fn perform(&mut self, index: usize, action: &'a Action, lines: &mut Lines) -> Result<Flow> {
        let line_end = self.settings.line_end;
        match action {
            Action::Block(_) => {}
            &Action::Branch(condition, target) => {
                let is_taken = match condition {
                    BranchIf::Always => true,
                    BranchIf::Substituted => std::mem::take(&mut self.has_substituted),
                    BranchIf::NotSubstituted => !std::mem::take(&mut self.has_substituted),
                };
                return Ok(Flow::GoTo(if is_taken { target } else { index + 1 }));
            }
            Action::Append(text) => self.queue.push(Queued::Text(text)),
            Action::Insert(text) => self.insert(text)?,
            Action::Change(text) => {
                if !self.selector.is_inside_range(index) {
                    self.insert(text)?;
                }
                return Ok(Flow::EndCycle { print: false });
            }
            Action::AppendFile(name) => self.queue.push(Queued::File(name)),
            Action::InsertFile(name) => self.copy_file(name)?,
            &Action::AppendLineOf(file) => {
                let line =
                    self.read_files[file].as_mut().map(|input| input.line(line_end)).transpose()?;
                self.queued_bytes += line.flatten().map_or(0, <[u8]>::len);
                self.queue.extend(line.flatten().map(|line| Queued::Line(line.to_vec())));
            }
            &Action::Write(file) => self.write(file, None)?,
            &Action::WriteFirstLine(file) => {
                self.write(file, self.pattern.text.find_byte(line_end))?
            }
            Action::Delete => return Ok(Flow::EndCycle { print: false }),
            Action::DeleteFirstLine => {
                let Some(end) = self.pattern.text.find_byte(line_end) else {
                    return Ok(Flow::EndCycle { print: false });
                };
                self.pattern.text.drain(..=end);
                return Ok(Flow::GoTo(0));
            }
            Action::Print => self.print()?,
            Action::PrintFirstLine => match self.pattern.text.find_byte(line_end) {
                Some(end) => self.out.line(&self.pattern.text[..end], true)?,
                None => self.print()?,
            },
            Action::PrintLineNumber => {
                self.out.line(decimal_digits(lines.number, &mut [0; 20]), true)?
            }
            Action::PrintFileName => self.out.line(lines.name, true)?,
            Action::List(width) => {
                self.out.list(&self.pattern.text, width.unwrap_or(self.settings.list_width))?
            }
            Action::Next | Action::AppendNext if lines.is_at_end()? => {
                return Ok(Flow::EndCycle { print: true });
            }
            Action::Next => {
                self.end_cycle(true)?;
                self.pattern.text.clear();
                self.read(lines)?;
            }
            Action::AppendNext => {
                self.end_cycle(false)?;
                self.pattern.text.push(line_end);
                self.read(lines)?;
            }
            Action::CopyToHold => self.hold.append(&self.pattern, None),
            Action::AppendToHold => self.hold.append(&self.pattern, Some(line_end)),
            Action::CopyFromHold => self.pattern.append(&self.hold, None),
            Action::AppendFromHold => self.pattern.append(&self.hold, Some(line_end)),
            Action::Exchange => std::mem::swap(&mut self.pattern, &mut self.hold),
            Action::Clear => self.pattern.text.clear(),
            &Action::Quit { print, status } => {
                if print {
                    self.end_cycle(true)?;
                    self.out.write(b"")?;
                }
                return Ok(Flow::Quit(status));
            }
            Action::Substitute(substitution) => self.substitute(substitution)?,
            Action::MapBytes(bytes) => {
                self.pattern.text.iter_mut().for_each(|byte| *byte = bytes[usize::from(*byte)])
            }
            Action::Transliterate(pairs) => {
                self.rewriter.transliterate(&mut self.pattern.text, pairs, self.context.task())?
            }
        }
        Ok(Flow::GoTo(index + 1))
    }

    /// The text of `i` and `c` ends as lines do, while that of `a` always ends with a newline.
    fn insert(&mut self, text: &[u8]) -> Result {
        text.split_last().map_or(Ok(()), |(_, text)| self.out.line(text, true))
    }

    /// Writes the pattern space, up to `end` if there is one.
    fn write(&mut self, file: usize, end: Option<usize>) -> Result {
        let (sink, Space { text, is_unterminated }) =
            (&mut self.written_files[file], &self.pattern);
        sink.line(&text[..end.unwrap_or(text.len())], end.is_some() || !is_unterminated)?;
        if self.settings.unbuffered || self.script.written_files[file] == b"/dev/stderr" {
            sink.output.flush()?;
        }
        Ok(())
    }

    fn substitute(&mut self, substitution: &'a Substitution) -> Result {
        let regex = self.selector.resolve(substitution.pattern.as_ref())?;
        if self.rewriter.substitute(
            &mut self.pattern.text,
            regex,
            substitution,
            self.context.task(),
        )? {
            self.has_substituted = true;
            if substitution.print {
                self.print()?;
            }
            if let Some(file) = substitution.write {
                self.write(file, None)?;
            }
        }
        Ok(())
    }
}
