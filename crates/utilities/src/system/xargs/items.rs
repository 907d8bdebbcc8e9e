//! Splitting the input of `xargs` into items.

use belay_gate::{Stream, Task};

use crate::{Failure, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Splitting {
    /// At blanks and newlines, minding quotes and backslashes.
    Words,
    /// The same, but only at newlines.
    Lines,
    Delimiter(u8),
}

pub(super) struct Item {
    pub text: Vec<u8>,
    pub ends_line: bool,
}

/// It can move between threads, as the usual buffered input cannot.
pub(super) struct Items<'a> {
    stream: Stream,
    splitting: Splitting,
    end_marker: Option<&'a [u8]>,
    longest: usize,
    buffer: Vec<u8>,
    position: usize,
    has_ended: bool,
    pub has_met_nul: bool,
}

impl<'a> Items<'a> {
    pub(super) fn new(
        stream: Stream,
        splitting: Splitting,
        end_marker: Option<&'a [u8]>,
        longest: usize,
    ) -> Self {
        let buffer = Vec::new();
        Self {
            stream,
            splitting,
            end_marker,
            longest,
            buffer,
            position: 0,
            has_ended: false,
            has_met_nul: false,
        }
    }

    pub(super) fn next(&mut self, task: &Task) -> Result<Option<Item>> {
        if let Splitting::Delimiter(delimiter) = self.splitting {
            return self.up_to(delimiter, task);
        }
        let Some(mut item) = self.word(task)? else { return Ok(None) };
        if Some(&item.text[..]) == self.end_marker {
            (self.has_ended, self.position) = (true, self.buffer.len());
            return Ok(None);
        }
        if let Some(nul) = memchr::memchr(0, &item.text) {
            item.text.truncate(nul);
            self.has_met_nul = true;
        }
        Ok(Some(item))
    }

    fn up_to(&mut self, delimiter: u8, task: &Task) -> Result<Option<Item>> {
        let mut text = Vec::new();
        loop {
            match self.byte(task)? {
                None if text.is_empty() => return Ok(None),
                Some(byte) if byte != delimiter => self.push(byte, &mut text)?,
                _ => return Ok(Some(Item { text, ends_line: true })),
            }
        }
    }

    fn word(&mut self, task: &Task) -> Result<Option<Item>> {
        let (mut text, mut has_begun) = (Vec::new(), false);
        loop {
            match self.byte(task)? {
                None => return Ok((!text.is_empty()).then_some(Item { text, ends_line: true })),
                Some(b' ' | b'\t'..=b'\r') if !has_begun => continue,
                Some(b'\n') => return Ok(Some(Item { text, ends_line: true })),
                Some(b' ' | b'\t') if self.splitting == Splitting::Words => {
                    return Ok(Some(Item { text, ends_line: false }));
                }
                Some(quote @ (b'\'' | b'"')) => self.quoted(quote, &mut text, task)?,
                Some(b'\\') => {
                    if let Some(byte) = self.byte(task)? {
                        self.push(byte, &mut text)?;
                    }
                }
                Some(byte) => self.push(byte, &mut text)?,
            }
            has_begun = true;
        }
    }

    fn quoted(&mut self, quote: u8, text: &mut Vec<u8>, task: &Task) -> Result {
        while let Some(byte) = self.byte(task)?.filter(|&byte| byte != b'\n') {
            if byte == quote {
                return Ok(());
            }
            self.push(byte, text)?;
        }
        let kind = if quote == b'"' { "double" } else { "single" };
        Err(Failure::fatal(format_args!(
            "unmatched {kind} quote; by default quotes are special to xargs unless you use the -0 option"
        )))
    }

    fn push(&self, byte: u8, text: &mut Vec<u8>) -> Result {
        text.push(byte);
        if text.len() < self.longest {
            Ok(())
        } else {
            Err(Failure::fatal("argument line too long"))
        }
    }

    #[inline]
    fn byte(&mut self, task: &Task) -> Result<Option<u8>> {
        if self.position == self.buffer.len() && !self.has_ended {
            self.buffer.resize(1 << 14, 0);
            let count = self.stream.read(&mut self.buffer, task)?;
            self.buffer.truncate(count);
            (self.position, self.has_ended) = (0, count == 0);
        }
        let byte = self.buffer.get(self.position).copied();
        self.position += usize::from(byte.is_some());
        Ok(byte)
    }
}
