//! `read` and `mapfile`. Neither consumes more input than it uses.

use std::ops::Range;
use std::time::Duration;

use belay_gate::{Errno, Error, Lease, Limit, Stop, Stream, Task};
use belay_utilities::matching::characters;
use belay_utilities::support::count::parse_duration;
use bstr::BStr;

use super::Call;
use super::call::Parsed;
use crate::expand::Separators;
use crate::expand::quote::Quoter;
use crate::expand::text::{cut_at_nul, decimal};
use crate::interpreter::{Flow, Item, Shell, recover, split_subscript};
use crate::state::Key;

/// What a timeout counts as, as in bash.
const ALARM: Stop = Stop::Signal(14);

fn input_of(shell: &Shell, call: &Call, options: &Parsed) -> Flow<Stream> {
    let number = call.number(shell, options.value(b'u'))?.unwrap_or(0);
    let refuse = || {
        call.fail(
            shell,
            format_args!("{number}: invalid file descriptor: {}", Error::Os(Errno::BADF)),
        )
    };
    shell.caller.descriptor(number).cloned().map_or_else(refuse, Ok)
}

/// A duration with no unit.
fn seconds(text: &[u8]) -> Option<Duration> {
    parse_duration(text).filter(|_| !text.iter().any(u8::is_ascii_alphabetic))
}

fn delimiter_of(options: &Parsed) -> u8 {
    options.value(b'd').map_or(b'\n', |text| text.first().copied().unwrap_or(0))
}

/// Input with its backslashes removed.
#[derive(Default)]
struct Line {
    text: Vec<u8>,
    /// The offsets of the characters that were escaped, in order.
    escaped: Vec<usize>,
    lease: Lease,
}

struct Reader<'a> {
    input: &'a Stream,
    task: &'a Task,
    delimiter: Option<u8>,
    raw: bool,
    utf8: bool,
}

impl Reader<'_> {
    /// Reads up to the delimiter or `count` characters. Says whether it got that far.
    fn fill(&self, line: &mut Line, count: Option<usize>) -> Result<bool, Error> {
        let (mut taken, mut escaping) = (0, false);
        let mut chunk = Vec::new();
        while count.is_none_or(|count| taken < count) {
            chunk.clear();
            let outcome = self.read_chunk(&mut chunk, count.is_some());
            for character in characters(&chunk, count.is_some() && self.utf8) {
                match (std::mem::take(&mut escaping), character) {
                    (true, b"\n") => continue,
                    (true, _) => line.escaped.push(line.text.len()),
                    (false, b"\\") if !self.raw => escaping = true,
                    (false, [byte]) if Some(*byte) == self.delimiter => return Ok(true),
                    (false, _) => {}
                }
                if !escaping && character != b"\0" {
                    line.text.extend_from_slice(character);
                    taken += 1;
                }
            }
            self.task.within(Limit::ValueSize, line.text.len())?;
            // Its fields will take as much again.
            line.lease.cover(2 * line.text.len() + size_of_val(&line.escaped[..]), self.task)?;
            if outcome? == 0 {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn read_chunk(&self, chunk: &mut Vec<u8>, one_character: bool) -> Result<usize, Error> {
        const CHUNK_SIZE: usize = 1 << 16;
        let delimiter = self.delimiter.unwrap_or(0);
        let most = if one_character { 1 } else { CHUNK_SIZE };
        let length = self.input.read_until(delimiter, most, chunk, self.task)?;
        if let [lead @ 0xC2..=0xF4] = chunk[..]
            && one_character
            && self.utf8
        {
            self.input.read_until(delimiter, lead.leading_ones() as usize - 1, chunk, self.task)?;
        }
        Ok(length)
    }
}

/// Hands out the fields of a line.
struct Splitter<'a> {
    line: &'a Line,
    separators: Separators<'a>,
    position: usize,
    task: &'a Task,
}

impl<'a> Splitter<'a> {
    /// Moves over up to `most` characters, given whether each is a separator and a blank one.
    fn advance(&mut self, most: usize, accepts: fn(bool, bool) -> bool) -> Flow<Range<usize>> {
        let start = self.position;
        for (count, character) in
            self.separators.characters(&self.line.text[start..]).take(most).enumerate()
        {
            if count % (1 << 16) == (1 << 16) - 1 {
                self.task.check()?;
            }
            let separates = self.separators.contains(character)
                && self.line.escaped.binary_search(&self.position).is_err();
            if !accepts(separates, separates && self.separators.is_blank(character)) {
                break;
            }
            self.position += character.len();
        }
        Ok(start..self.position)
    }

    fn skip_blanks(&mut self) -> Flow<()> {
        self.advance(usize::MAX, |_, is_blank| is_blank).map(drop)
    }

    fn is_finished(&self) -> bool {
        self.position == self.line.text.len()
    }

    fn field(&mut self) -> Flow<&'a [u8]> {
        self.task.check()?;
        let field = self.advance(usize::MAX, |separates, _| !separates)?;
        self.skip_blanks()?;
        self.advance(1, |separates, _| separates)?;
        self.skip_blanks()?;
        Ok(&self.line.text[field])
    }

    /// All that is left, for the last variable. A lone field loses its separator.
    fn remainder(&mut self) -> Flow<&'a [u8]> {
        let start = self.position;
        let field = self.field()?;
        if self.is_finished() {
            return Ok(field);
        }
        let mut rest = &self.line.text[start..];
        while let [before @ .., last] = rest
            && self.separators.is_blank(&[*last])
        {
            rest = before;
        }
        Ok(rest)
    }
}

pub(super) fn read(shell: &mut Shell, call: &Call) -> Flow {
    let options = call.parse(shell, "ersa:d:i:n:N:p:t:u:")?;
    let input = input_of(shell, call, &options)?;
    let count = call.number(shell, options.value(b'N').or(options.value(b'n')))?;
    let mut task = shell.caller.task().clone();
    if let Some(first) = options.operands.first().filter(|name| split_subscript(name).is_none()) {
        return shell.refuse_name(first);
    }
    let standing = shell
        .variables
        .text(b"TMOUT")
        .filter(|text| seconds(text).is_some_and(|time| !time.is_zero()));
    match options.value(b't').or(standing).map(|text| (text, seconds(text))) {
        Some((text, None)) => return call.reject(shell, text, "invalid timeout specification"),
        Some((_, Some(timeout))) if timeout.is_zero() => return Ok(u8::from(!input.is_ready())),
        Some((_, timeout)) => task = task.child_with_timeout(timeout, ALARM),
        None => {}
    }
    if options.last_of(b"ps").is_some() && input.is_terminal() {
        if options.has(b's') {
            return call.misuse(shell, "-s is not supported on a terminal");
        }
        shell.write_error(options.value(b'p').unwrap_or_default());
    }
    let reader = Reader {
        input: &input,
        task: &task,
        delimiter: (!options.has(b'N')).then(|| delimiter_of(&options)),
        raw: options.has(b'r'),
        utf8: count.is_some() && shell.is_utf8(),
    };
    let mut line = Line::default();
    let status = match reader.fill(&mut line, count) {
        Ok(is_complete) => u8::from(!is_complete),
        Err(Error::Stopped(ALARM)) if shell.caller.task().check().is_ok() => ALARM.status(),
        Err(error) => return shell.fail_on("read: read error", error),
    };
    distribute(shell, &options, line).map(|()| status)
}

fn distribute(shell: &mut Shell, options: &Parsed, line: Line) -> Flow<()> {
    let separators =
        if options.has(b'N') { Separators::new(b"", false) } else { shell.separators() };
    let mut splitter = Splitter { line: &line, separators, position: 0, task: shell.caller.task() };
    splitter.skip_blanks()?;
    if let Some(array) = options.value(b'a') {
        if shell.is_associative(array) {
            return shell.fail(format_args!("read: {}: not an indexed array", BStr::new(array)));
        }
        let (mut items, mut lease) = (Vec::new(), Lease::default());
        while !splitter.is_finished() {
            items.push(Item::from(splitter.field()?.to_vec()));
            shell.within(Limit::Words, items.len())?;
            lease.cover(size_of_val(&items[..]), splitter.task)?;
        }
        drop((line, lease));
        return shell.assign_array(array, items, false);
    }
    let Some(leading) = options.operands.len().checked_sub(1) else {
        return shell.assign(b"REPLY", line.text);
    };
    let mut values = Vec::with_capacity(leading + 1);
    for _ in 0..leading {
        values.push(splitter.field()?.to_vec());
    }
    values.push(splitter.remainder()?.to_vec());
    options.operands.iter().zip(values).try_for_each(|(name, value)| {
        shell.caller.task().check()?;
        shell.assign(name, value)
    })
}

pub(super) fn mapfile(shell: &mut Shell, call: &Call) -> Flow {
    const DEFAULT_QUANTUM: usize = 5000;
    let options = call.parse(shell, "td:n:O:s:u:C:c:")?;
    let (input, delimiter) = (input_of(shell, call, &options)?, delimiter_of(&options));
    let number = |letter| call.number::<usize>(shell, options.value(letter));
    let (skipped, most) = (number(b's')?.unwrap_or(0), number(b'n')?.filter(|most| *most > 0));
    let quantum = number(b'c')?.unwrap_or(DEFAULT_QUANTUM);
    if quantum == 0 {
        return call.fail(shell, "0: invalid callback quantum");
    }
    let origin = call.number::<u32>(shell, options.value(b'O'))?;
    let name = options.operands.first().map_or(b"MAPFILE".as_slice(), Vec::as_slice);
    if shell.is_associative(name) {
        return call.reject(shell, name, "not an indexed array");
    }
    let name = shell.prepare_array(name, origin.is_some())?;
    let mut index = i64::from(origin.unwrap_or(0));
    for count in 0..most.unwrap_or(usize::MAX).saturating_add(skipped) {
        let mut line = Vec::new();
        match input.read_until(
            delimiter,
            shell.limit(Limit::ValueSize).saturating_add(1),
            &mut line,
            shell.caller.task(),
        ) {
            Ok(0) => break,
            Ok(_) if count < skipped => continue,
            Ok(_) => drop(line.pop_if(|last| *last == delimiter && options.has(b't'))),
            Err(error) => return shell.fail_on("mapfile: read error", error),
        }
        let line = cut_at_nul(line);
        if let Some(callback) = options.value(b'C')
            && (count + 1 - skipped).is_multiple_of(quantum)
        {
            let command = shell
                .quoter()
                .spaced([callback, &decimal(index), b""], Quoter::put)?
                .single(&line)?;
            recover(shell.descend(|shell| shell.run_text(command.as_ref(), shell.line)))?;
        }
        shell.store_element(&name, Key::Index(index), line, false)?;
        index += 1;
    }
    Ok(0)
}
