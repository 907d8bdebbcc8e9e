//! `wc`

use belay_gate::{Metadata, Whence};
use unicode_width::UnicodeWidthChar;

use super::ends::unread_span;
use crate::support::input::Input;
use crate::support::quote;
use crate::{Context, Failure, Result, Utility, options, or_stdin};

pub(super) const WC: Utility = Utility {
    name: "wc",
    summary: "count lines, words and bytes",
    usage: "[OPTION]... [FILE]...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Lines = "-l --lines", "count newlines";
    Words = "-w --words", "count words";
    Characters = "-m --chars", "count characters";
    Bytes = "-c --bytes", "count bytes";
    Widest = "-L --max-line-length", "measure the widest line";
}}

/// The width of a column when some input's size is not known in advance.
const UNKNOWN_SIZE_WIDTH: usize = 7;

fn main(context: &Context) -> Result {
    use Flag::*;
    let parsed = context.parse::<Flag>()?;
    let mut shown = vec![Lines, Words, Characters, Bytes, Widest];
    shown.retain(|&flag| match parsed.options[..] {
        [] => matches!(flag, Lines | Words | Bytes),
        _ => parsed.has(flag),
    });
    let operands = or_stdin(&parsed.operands);
    let width = if operands.len() + shown.len() == 2 { 1 } else { column_width(context, operands) };
    let print = |counts: &Counts, name: Option<&[u8]>| {
        for (index, &flag) in shown.iter().enumerate() {
            write!(context.out, "{}{:width$}", if index > 0 { " " } else { "" }, counts.get(flag))?;
        }
        match name {
            Some(name) if name.contains(&b'\n') => {
                writeln!(context.out, " {}", quote::always(name))
            }
            Some(name) => context.out.line(&[b" ", name].concat(), b'\n'),
            None => context.out.write(b"\n"),
        }
    };
    let mut total = Counts::default();
    for &operand in operands {
        if operand.is_empty() {
            context.fail("invalid zero-length file name")?;
            continue;
        }
        let name = (!parsed.operands.is_empty()).then_some(operand);
        context.each_input(&[operand], |_, input| {
            let mut counts = Counts::default();
            if let Err(failure) = counts.read(input, &shown, context) {
                let Failure::File(error) = failure else { return Err(failure) };
                context.report(quote::if_needed(name.unwrap_or(b"standard input")), error)?;
            }
            total.add(&counts);
            print(&counts, name)
        })?;
    }
    if operands.len() > 1 { print(&total, Some(b"total")) } else { Ok(()) }
}

fn column_width(context: &Context, operands: &[&[u8]]) -> usize {
    let caller = context.caller.quietly();
    let metadata = |&operand: &&[u8]| -> Option<Metadata> {
        match operand {
            b"-" => caller.descriptor(0)?.metadata().ok(),
            path => caller.metadata(path).ok(),
        }
    };
    let (mut least, mut total) = (1, 0u64);
    for metadata in operands.iter().filter_map(metadata) {
        if metadata.is_file() {
            total = total.saturating_add(metadata.size);
        } else {
            least = UNKNOWN_SIZE_WIDTH;
        }
    }
    least.max(total.max(1).ilog10() as usize + 1)
}

#[derive(Default)]
struct Counts {
    lines: u64,
    words: u64,
    characters: u64,
    bytes: u64,
    widest: u64,
    column: u64,
    is_in_word: bool,
}

impl Counts {
    fn get(&self, flag: Flag) -> u64 {
        match flag {
            Flag::Lines => self.lines,
            Flag::Words => self.words,
            Flag::Characters => self.characters,
            Flag::Bytes => self.bytes,
            Flag::Widest => self.widest.max(self.column),
        }
    }

    fn add(&mut self, other: &Self) {
        self.lines += other.lines;
        self.words += other.words;
        self.characters += other.characters;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.widest = self.widest.max(other.get(Flag::Widest));
    }

    fn read(&mut self, input: &mut Input, shown: &[Flag], context: &Context) -> Result {
        if shown == [Flag::Bytes]
            && let Some(span) = unread_span(input.stream())
        {
            input.stream().seek(Whence::Start(span.end))?;
            self.bytes = span.end - span.start;
        }
        let needs_text = shown.iter().any(|flag| !matches!(flag, Flag::Lines | Flag::Bytes));
        let (is_utf8, measures) = (needs_text && context.is_utf8(), shown.contains(&Flag::Widest));
        let mut unfinished = Vec::new();
        while let Some(chunk) = input.chunk()? {
            self.bytes += chunk.len() as u64;
            if shown.contains(&Flag::Lines) {
                self.lines += memchr::memchr_iter(b'\n', chunk).count() as u64;
            }
            if !needs_text {
                continue;
            }
            if !measures && (!is_utf8 || (chunk.is_ascii() && unfinished.is_empty())) {
                self.count_ascii(chunk);
            } else if is_utf8 {
                unfinished.extend_from_slice(chunk);
                unfinished = self.count_utf8(&unfinished).to_vec();
            } else {
                let narrow = |&byte: &u8| if byte.is_ascii() { byte.into() } else { '\0' };
                chunk.iter().map(narrow).for_each(|character| self.count(character));
            }
        }
        Ok(())
    }

    /// Without branches, because word boundaries are not predictable.
    fn count_ascii(&mut self, bytes: &[u8]) {
        let (mut is_in_word, mut words) = (self.is_in_word, 0);
        for &byte in bytes {
            let (is_graphic, is_space) = (byte.is_ascii_graphic(), crate::format::is_space(byte));
            words += u64::from(is_graphic & !is_in_word);
            is_in_word = is_graphic | (is_in_word & !is_space);
        }
        self.is_in_word = is_in_word;
        self.words += words;
        self.characters += bytes.len() as u64;
    }

    /// Returns the bytes at the end that may be the start of a character.
    fn count_utf8<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        let mut invalid: &[u8] = b"";
        for chunk in bytes.utf8_chunks() {
            chunk.valid().chars().for_each(|character| self.count(character));
            invalid = chunk.invalid();
        }
        invalid
    }

    /// What is not printable neither begins nor ends a word.
    fn count(&mut self, character: char) {
        self.characters += 1;
        match character {
            '\n' | '\r' | '\x0c' => self.widest = self.widest.max(std::mem::take(&mut self.column)),
            '\t' => self.column += 8 - self.column % 8,
            '\x0b' => {}
            '\u{2028}' | '\u{2029}' => return,
            _ if character.is_control() => return,
            _ => self.column += character.width().unwrap_or(0) as u64,
        }
        let is_in_word = !character.is_whitespace() && character != '\u{2060}';
        self.words += u64::from(is_in_word && !self.is_in_word);
        self.is_in_word = is_in_word;
    }
}
