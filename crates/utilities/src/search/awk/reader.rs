//! Cuts an input into records.

use belay_gate::{Lease, Limit};

use super::record::find_nonempty;
use crate::Result;
use crate::matching::Regex;
use crate::support::input::Input;

pub(super) enum Terminator {
    Byte(u8),
    /// A run of blank lines, as the pattern for one.
    Paragraph(Regex),
    Pattern(Regex),
}

pub(super) struct Reader {
    input: Input,
    /// Read ahead in search of a pattern, and unused from `start` on.
    pending: Vec<u8>,
    start: usize,
    lease: Lease,
}

impl Reader {
    pub fn new(input: Input) -> Self {
        Self { input, pending: Vec::new(), start: 0, lease: Lease::default() }
    }

    /// Fills in the next record and the text that ended it, if there is one.
    #[inline]
    pub fn read(
        &mut self,
        terminator: &Terminator,
        record: &mut Vec<u8>,
        ending: &mut Vec<u8>,
    ) -> Result<bool> {
        record.clear();
        ending.clear();
        let byte = match terminator {
            Terminator::Byte(byte) => *byte,
            Terminator::Paragraph(blank_lines) => {
                return self.read_paragraph(blank_lines, record, ending);
            }
            Terminator::Pattern(regex) => return self.read_to_pattern(regex, record, ending),
        };
        if let Some(line) =
            self.pending[self.start..].split_inclusive(|&found| found == byte).next()
        {
            record.extend_from_slice(line);
            self.start += line.len();
        }
        if record.last() != Some(&byte) {
            record.extend_from_slice(self.input.line(byte)?.unwrap_or_default());
        }
        let is_record = !record.is_empty();
        ending.extend(record.pop_if(|last| *last == byte));
        Ok(is_record)
    }

    fn read_paragraph(
        &mut self,
        blank_lines: &Regex,
        record: &mut Vec<u8>,
        ending: &mut Vec<u8>,
    ) -> Result<bool> {
        while (self.start < self.pending.len() || self.read_more()?)
            && self.pending[self.start] == b'\n'
        {
            self.start += 1;
        }
        let is_record = self.read_to_pattern(blank_lines, record, ending)?;
        ending.extend(record.pop_if(|last| *last == b'\n'));
        Ok(is_record)
    }

    fn read_to_pattern(
        &mut self,
        regex: &Regex,
        record: &mut Vec<u8>,
        ending: &mut Vec<u8>,
    ) -> Result<bool> {
        let found = loop {
            let found = find_nonempty(regex, &self.pending[self.start..], 0)?;
            // A match that reaches the end of what has been read may go on.
            let is_certain =
                found.as_ref().is_some_and(|found| self.start + found.end < self.pending.len());
            if is_certain || !self.read_more()? {
                break found;
            }
        };
        let rest = &self.pending[self.start..];
        let found = found.unwrap_or(rest.len()..rest.len());
        record.extend_from_slice(&rest[..found.start]);
        ending.extend_from_slice(&rest[found.clone()]);
        self.start += found.end;
        Ok(!rest.is_empty())
    }

    /// Doubles what is pending, if that needs no wait, so that searching it again stays linear.
    fn read_more(&mut self) -> Result<bool> {
        self.pending.drain(..std::mem::take(&mut self.start));
        let before = self.pending.len();
        self.input.task().within(Limit::LineLength, before)?;
        while let Some(chunk) = self.input.chunk()? {
            self.pending.extend_from_slice(chunk);
            self.lease.cover(self.pending.len(), self.input.task())?;
            let is_enough =
                self.pending.len() > (before * 2).min(self.input.task().limit(Limit::LineLength));
            if is_enough || !self.input.stream().is_ready() {
                break;
            }
        }
        Ok(self.pending.len() > before)
    }
}
