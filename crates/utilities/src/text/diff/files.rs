//! Comparing two files, and the headers above their changes.

use std::borrow::Cow;

use belay_gate::{Metadata, Stream, Timestamp, system};
use bstr::ByteSlice;

use super::changes::Comparison;
use super::hunks::Writer;
use super::settings::{Flag, Settings, Style};
use super::side_by_side::Columns;
use crate::format::{self, TimeDialect};
use crate::support::input::Input;
use crate::support::quote;
use crate::{Context, Result};

/// A file is binary if it has a NUL this early.
const SNIFFED: usize = 4096;

/// One of the two things to compare.
#[derive(Clone)]
pub(super) struct Side {
    pub path: Vec<u8>,
    /// `None` for one that is absent and counts as empty.
    pub metadata: Option<Metadata>,
}

pub(super) struct Pair<'a> {
    pub context: &'a Context<'a>,
    pub settings: &'a Settings<'a>,
    pub sides: &'a [Side; 2],
    /// Whether they were found in folders, which puts a line like the command above them.
    pub is_nested: bool,
}

/// A file being read, whose failures name it.
struct Reader<'a> {
    path: &'a [u8],
    input: Input,
}

impl Reader<'_> {
    fn peek(&mut self) -> Result<&[u8]> {
        self.input.peek().map_err(|failure| failure.about(self.path.as_bstr()))
    }

    fn is_binary(&mut self) -> Result<bool> {
        self.peek().map(|start| start[..start.len().min(SNIFFED)].contains(&0))
    }

    fn text(&mut self) -> Result<&[u8]> {
        self.input.rest().map_err(|failure| failure.about(self.path.as_bstr()))
    }
}

impl Pair<'_> {
    pub fn compare(&self) -> Result {
        let [old, new] = self.sides.each_ref().map(|side| side.metadata.map(|found| found.id));
        let is_real = self.sides[0].metadata.is_some_and(|found| found.is_file());
        let is_one_file = (is_real && old == new) || self.sides[0].path == self.sides[1].path;
        let differs = if is_one_file && !self.settings.shows_everything() {
            false
        } else if let (Some(old), Some(new)) = (self.open(0)?, self.open(1)?) {
            self.compare_contents(old, new)?
        } else {
            return Ok(());
        };
        if differs {
            self.context.set_status(self.context.status().max(1));
        } else if self.settings.has(Flag::Identical) {
            self.say("Files", "are identical")?;
        }
        Ok(())
    }

    fn open(&self, side: usize) -> Result<Option<Reader<'_>>> {
        let Side { path, metadata } = &self.sides[side];
        let opened = match metadata {
            Some(_) => self.context.open_input(path),
            None => Ok(self.context.input(Stream::null())),
        };
        match opened {
            Ok(input) => Ok(Some(Reader { path, input })),
            Err(error) => self.context.report(path.as_bstr(), error).map(|()| None),
        }
    }

    /// Prints what is wanted, and says whether they differ.
    fn compare_contents(&self, mut old: Reader, mut new: Reader) -> Result<bool> {
        let (settings, is_brief) = (self.settings, self.settings.has(Flag::Brief));
        let is_binary = !settings.has(Flag::Text) && (old.is_binary()? || new.is_binary()?);
        let differs = if is_binary || (is_brief && settings.is_exact()) {
            bytes_differ(&mut old, &mut new)?
        } else {
            let strips_returns = settings.has(Flag::StripReturn);
            let texts = [old.text()?, new.text()?];
            let copies =
                usize::from(strips_returns) + usize::from(!settings.rules.compares_bytes());
            let _copies = self.context.task().hold(copies * (texts[0].len() + texts[1].len()))?;
            let [old, new] = texts.map(|text| {
                if strips_returns { text.replace("\r\n", "\n").into() } else { Cow::from(text) }
            });
            if old == new && !settings.shows_everything() {
                return Ok(false);
            }
            let comparison = Comparison::new([&old, &new], &settings.rules, self.context.task())?;
            if !is_brief && (comparison.differs() || settings.shows_everything()) {
                self.print(&comparison)?;
            }
            comparison.differs()
        };
        if differs && (is_brief || is_binary) {
            self.say(if is_brief { "Files" } else { "Binary files" }, "differ")?;
        }
        Ok(differs)
    }

    fn print(&self, comparison: &Comparison) -> Result {
        let (settings, mut out) = (self.settings, &self.context.out);
        if self.is_nested {
            self.print_command()?;
        }
        let mut writer = Writer::new(comparison, settings.has(Flag::Function), &mut out);
        match settings.style {
            Style::Normal => writer.normal(),
            Style::Context => {
                self.print_headers(["*** ", "--- "])?;
                writer.context(settings.rules.context)
            }
            Style::Unified => {
                self.print_headers(["--- ", "+++ "])?;
                writer.unified(settings.rules.context)
            }
            Style::SideBySide => Columns::new(settings.width, &self.context.out)
                .write(comparison, !settings.has(Flag::HideCommon)),
        }
    }

    fn name(&self, side: usize) -> &[u8] {
        self.settings.labels.get(side).copied().unwrap_or(&self.sides[side].path)
    }

    fn say(&self, subject: &str, verdict: &str) -> Result {
        let words = [subject.as_bytes(), self.name(0), b"and", self.name(1), verdict.as_bytes()];
        self.context.out.line(&words.join(&b' '), b'\n')
    }

    fn print_command(&self) -> Result {
        let operands = &self.settings.parsed.operands;
        let is_option =
            |word: &&Vec<u8>| !operands.iter().any(|&name| std::ptr::eq(name, &word[..]));
        let mut words = vec![b"diff".to_vec()];
        let options = self.context.arguments.iter().filter(is_option);
        words.extend(options.map(|word| quote::if_needed(word).into_bytes()));
        words.extend([0, 1].map(|side| in_c_quotes(self.name(side))));
        self.context.out.line(&words.join(&b' '), b'\n')
    }

    fn print_headers(&self, marks: [&str; 2]) -> Result {
        let (mut out, zone) = (&self.context.out, self.context.time_zone());
        let is_traditional = self.settings.style == Style::Context && !self.context.is_utf8();
        let layout = if is_traditional { "\t%a %b %e %T %Y\n" } else { "\t%F %T.%N %z\n" };
        for (index, (Side { path, metadata }, mark)) in self.sides.iter().zip(marks).enumerate() {
            out.write(mark.as_bytes())?;
            if let Some(label) = self.settings.labels.get(index) {
                out.line(label, b'\n')?;
                continue;
            }
            let time = match metadata {
                None => Timestamp { seconds: 0, nanoseconds: 0 },
                Some(found) if found.is_file() && path != b"-" => found.modified,
                Some(_) => system::now(),
            };
            out.write(&in_c_quotes(path))?;
            match format::zoned(time, &zone) {
                Some(time) => {
                    format::strftime(layout.as_bytes(), &time, TimeDialect::Coreutils, &mut out)
                }
                None => writeln!(out, "\t{}.{:09}", time.seconds, time.nanoseconds),
            }?;
        }
        Ok(())
    }
}

fn bytes_differ(old: &mut Reader, new: &mut Reader) -> Result<bool> {
    loop {
        let (one, other) = (old.peek()?, new.peek()?);
        let length = one.len().min(other.len());
        if length == 0 || one[..length] != other[..length] {
            return Ok(!one.is_empty() || !other.is_empty());
        }
        old.input.consume(length);
        new.input.consume(length);
    }
}

/// A name as `patch` reads it: bare, or as a C string if it has anything unusual.
fn in_c_quotes(name: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    for &byte in name {
        match byte {
            b'"' | b'\\' => text.extend([b'\\', byte]),
            _ if let Some(letter) = format::letter_for_control(byte) => {
                text.extend([b'\\', letter])
            }
            b' '..0x80 => text.push(byte),
            _ => text.extend(format::octal_escape(byte)),
        }
    }
    if text.len() == name.len() && !name.contains(&b' ') {
        text
    } else {
        [b"\"", &text[..], b"\""].concat()
    }
}
