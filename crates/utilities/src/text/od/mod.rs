//! `od`

mod layout;

use belay_gate::{Stream, Whence};
use layout::{Layout, Row};

use super::ends::{read_up_to, unread_span};
use crate::format::Spec;
use crate::support::count::{BadCount, parse_offset};
use crate::support::options::{Parsed, choice};
use crate::support::quote;
use crate::{Context, Failure, Result, Utility, options};

pub(super) const OD: Utility = Utility {
    name: "od",
    summary: "show the bytes of files as numbers or characters",
    usage: "[OPTION]... [FILE]...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Radix = "-A --address-radix=o|d|x|n", "the base of the offsets, or n for none";
    Endian = "--endian=big|little", "the order of the bytes within a number";
    Skip = "-j --skip-bytes=NUM", "pass over NUM bytes first";
    Limit = "-N --read-bytes=NUM", "show at most NUM bytes";
    Type = "-t --format=TYPE", "a, c, or d, o, u, x or f with a size; a final z adds the text";
    Repeats = "-v --output-duplicates", "do not print * for lines that repeat";
    Width = "-w --width[=NUM]", "show NUM bytes on a line; the default is 16";
    Named = "-a", "the same as -t a";
    OctalBytes = "-b", "the same as -t o1";
    Characters = "-c", "the same as -t c";
    Unsigned = "-d", "the same as -t u2";
    Floats = "-f", "the same as -t f4";
    Integers = "-i", "the same as -t d4";
    Longs = "-l", "the same as -t d8";
    Octal = "-o", "the same as -t o2";
    Shorts = "-s", "the same as -t d2";
    Hexadecimal = "-x -h", "the same as -t x2";
}}

const MAX_WIDTH: u64 = 1 << 20;

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    decline_old_offset(&parsed)?;
    let number = |flag, name| parsed.value(flag).map(|text| parse_number(text, name)).transpose();
    let (skip, limit) = (number(Flag::Skip, "-j")?.unwrap_or(0), number(Flag::Limit, "-N")?);
    let width = number(Flag::Width, "-w")?.or(parsed.has(Flag::Width).then_some(32));
    let mut dump = Dump::new(context, &parsed, width, skip)?;
    let (mut skip, mut left, mut has_opened) = (skip, limit.unwrap_or(u64::MAX), false);
    context.each_input(&parsed.operands, |_, input| {
        has_opened = true;
        pass_over(context, input.stream(), &mut skip)?;
        read_up_to(context, input.stream(), &mut left, |bytes| dump.add(bytes))
    })?;
    match (has_opened, skip) {
        (false, _) => Ok(()),
        (true, 0) => dump.finish(),
        (true, _) => Err(Failure::fatal("cannot skip past end of combined input")),
    }
}

/// With none of the newer options, a last operand such as `+10` is an offset.
fn decline_old_offset(parsed: &Parsed<Flag>) -> Result {
    use Flag::*;
    let is_new =
        [Radix, Skip, Limit, Type, Repeats, Width].into_iter().any(|flag| parsed.has(flag));
    match parsed.operands[..] {
        [offset @ [b'+', ..]] | [_, offset @ [b'+' | b'0'..=b'9', ..]] if !is_new => {
            Err(Failure::declined(format_args!("the offset {}", quote::always(offset))))
        }
        _ => Ok(()),
    }
}

fn parse_number(text: &[u8], option: &str) -> Result<u64> {
    let shown = quote::always(text);
    parse_offset(text).map_err(|bad| {
        Failure::fatal(match (bad, text) {
            (BadCount::TooLarge, _) => format!("{option} argument {shown} too large"),
            (_, [b'0'..=b'9', ..]) => format!("invalid suffix in {option} argument {shown}"),
            _ => format!("invalid {option} argument {shown}"),
        })
    })
}

fn pass_over(context: &Context, stream: &Stream, left: &mut u64) -> Result {
    if *left > 0
        && let Some(span) = unread_span(stream)
    {
        let count = (span.end - span.start).min(*left);
        stream.seek(Whence::Start(span.start + count))?;
        *left -= count;
    }
    read_up_to(context, stream, left, |_| Ok(()))
}

struct Dump<'a> {
    context: &'a Context<'a>,
    layouts: Vec<Layout>,
    row: Row,
    /// The conversion for offsets, and their width.
    address: Option<(u8, usize)>,
    folds_repeats: bool,
    offset: u64,
    pending: Vec<u8>,
    previous: Vec<u8>,
    is_repeating: bool,
}

impl<'a> Dump<'a> {
    fn new(
        context: &'a Context,
        parsed: &Parsed<Flag>,
        width: Option<u64>,
        offset: u64,
    ) -> Result<Self> {
        let address = match parsed.value(Flag::Radix).unwrap_or(b"o") {
            [letter @ (b'o' | b'd'), ..] => Some((*letter, 7)),
            [b'x', ..] => Some((b'x', 6)),
            [b'n', ..] => None,
            other => {
                return Err(Failure::fatal(format_args!(
                    "invalid output address radix '{}'; it must be one character from [doxn]",
                    other.get(..1).unwrap_or_default().escape_ascii()
                )));
            }
        };
        context.reserve_for_parsing(parsed.values(Flag::Type).map(<[u8]>::len).sum())?;
        let layouts = layouts(parsed)?;
        let unit = layouts.iter().map(|layout| layout.size).max().unwrap_or(1);
        let bytes = match width.unwrap_or(16) {
            width if width > MAX_WIDTH => return Err(Failure::declined("so wide a line")),
            width if width > 0 && width.is_multiple_of(unit as u64) => width as usize,
            width => context
                .warn(format!("warning: invalid width {width}; using {unit} instead"))
                .map(|()| unit)?,
        };
        let order = parsed.value(Flag::Endian).unwrap_or(b"little");
        let is_big_endian = choice("--endian", order, &[("little", false), ("big", true)])?;
        Ok(Self {
            context,
            row: Row::new(&layouts, bytes, is_big_endian),
            layouts,
            address,
            folds_repeats: !parsed.has(Flag::Repeats),
            offset,
            pending: Vec::new(),
            previous: Vec::new(),
            is_repeating: false,
        })
    }

    fn add(&mut self, bytes: &[u8]) -> Result {
        let mut pending = std::mem::take(&mut self.pending);
        pending.extend_from_slice(bytes);
        let mut rows = pending.chunks_exact(self.row.bytes);
        rows.try_for_each(|row| self.print(row))?;
        self.pending = rows.remainder().to_vec();
        Ok(())
    }

    fn finish(&mut self) -> Result {
        let last = std::mem::take(&mut self.pending);
        if !last.is_empty() {
            self.print(&last)?;
        }
        self.print_address()?;
        if self.address.is_some() { self.context.out.write(b"\n") } else { Ok(()) }
    }

    fn print(&mut self, bytes: &[u8]) -> Result {
        let out = &self.context.out;
        let repeats = self.folds_repeats && bytes == self.previous;
        if repeats && !self.is_repeating {
            out.write(b"*\n")?;
        }
        if !repeats {
            self.print_address()?;
            for (index, layout) in self.layouts.iter().enumerate() {
                let indent = self.address.filter(|_| index > 0).map_or(0, |(_, width)| width);
                write!(out, "{:indent$}", "")?;
                layout.print(bytes, &self.row, out)?;
            }
            bytes.clone_into(&mut self.previous);
        }
        self.is_repeating = repeats;
        self.offset += bytes.len() as u64;
        Ok(())
    }

    fn print_address(&self) -> Result {
        let Some((conversion, width)) = self.address else { return Ok(()) };
        let spec = Spec { zero: true, width, ..Spec::default() };
        spec.unsigned(conversion, self.offset, &mut &self.context.out)
    }
}

fn layouts(parsed: &Parsed<Flag>) -> Result<Vec<Layout>> {
    let mut layouts = Vec::new();
    for &(flag, value) in &parsed.options {
        layouts.extend(Layout::parse_all(match flag {
            Flag::Type => value.unwrap_or_default(),
            Flag::Named => b"a",
            Flag::OctalBytes => b"o1",
            Flag::Characters => b"c",
            Flag::Unsigned => b"u2",
            Flag::Floats => b"f4",
            Flag::Integers => b"d4",
            Flag::Longs => b"d8",
            Flag::Octal => b"o2",
            Flag::Shorts => b"d2",
            Flag::Hexadecimal => b"x2",
            _ => continue,
        })?);
    }
    if layouts.is_empty() { Layout::parse_all(b"o2") } else { Ok(layouts) }
}
