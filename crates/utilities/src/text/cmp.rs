//! `cmp`

use belay_gate::Whence;
use bstr::ByteSlice;

use super::cat::append_visible;
use super::ends::Unit;
use super::operands::{diffutils_miscount, diffutils_usage};
use crate::support::count::parse_offset;
use crate::support::input::Input;
use crate::support::options::Parsed;
use crate::support::quote;
use crate::{Context, Failure, Result, Utility, options};

pub(super) const CMP: Utility = Utility {
    name: "cmp",
    summary: "find the first byte at which two files differ",
    usage: "[OPTION]... FILE1 [FILE2 [SKIP1 [SKIP2]]]",
    options: Flag::ROWS,
    failure_status: 2,
    main,
};

options! { enum Flag {
    ShowBytes = "-b --print-bytes", "show the bytes that differ";
    Skip = "-i --ignore-initial=SKIP", "pass over this many bytes first, or SKIP1:SKIP2";
    List = "-l --verbose", "list every byte that differs";
    Limit = "-n --bytes=NUM", "compare at most NUM bytes";
    Quiet = "-s --quiet --silent", "give only the status";
}}

struct Side<'a> {
    name: &'a [u8],
    input: Input,
}

impl Side<'_> {
    fn peek(&mut self) -> Result<&[u8]> {
        self.input.peek().map_err(|failure| failure.about(self.name.as_bstr()))
    }
}

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    if parsed.has(Flag::List) && parsed.has(Flag::Quiet) {
        return Err(diffutils_usage("cmp", "options -l and -s are incompatible"));
    }
    let limit = parsed.value(Flag::Limit).map_or(Ok(u64::MAX), |text| number(text, "--bytes"))?;
    let (names, skips) = (names(context, &parsed)?, skips(&parsed)?);
    let open = |index: usize| match context.open_input(names[index]) {
        Ok(input) => Ok(Side { name: names[index], input }),
        Err(error) if parsed.has(Flag::Quiet) => {
            context.set_status(2);
            Err(error.unless_stopped().map_or_else(Failure::Stopped, |_| Failure::Done))
        }
        Err(error) => Err(Failure::because(names[index].as_bstr(), error)),
    };
    let mut sides = [open(0)?, open(1)?];
    if names[0] == names[1] && skips[0] == skips[1] {
        return Ok(());
    }
    let mut most = limit.min(i64::MAX as u64);
    for (Side { input, .. }, skip) in sides.iter_mut().zip(skips) {
        let Some(file) = input.stream().metadata_at_open().filter(|file| file.is_file()) else {
            Unit::Bytes.take_first(skip, input, |_| Ok(()))?;
            continue;
        };
        let start = input.stream().seek(Whence::Current(skip.min(file.size) as i64))?;
        most = most.min(file.size.saturating_sub(start));
    }
    let width = most.max(1).ilog10() as usize + 1;
    Comparison { context, parsed: &parsed, width, bytes: 0, lines: 0, is_mid_line: false }
        .run(sides, limit)
}

fn names<'a>(context: &Context, parsed: &Parsed<'a, Flag>) -> Result<[&'a [u8]; 2]> {
    match parsed.operands[..] {
        [] | [_, _, _, _, _, ..] => Err(diffutils_miscount(context, &parsed.operands, 4)),
        [only] => Ok([only, b"-"]),
        [first, second, ..] => Ok([first, second]),
    }
}

fn skips(parsed: &Parsed<Flag>) -> Result<[u64; 2]> {
    let option = parsed.value(Flag::Skip).unwrap_or(b"0");
    let (first, second) = option.split_once_str(":").unwrap_or((option, option));
    let skip = |text, index: usize| {
        let operand = parsed.operands.get(index).map_or(&b"0"[..], |operand| operand);
        Ok::<_, Failure>(
            number(text, "--ignore-initial")?.max(number(operand, "--ignore-initial")?),
        )
    };
    Ok([skip(first, 2)?, skip(second, 3)?])
}

fn number(text: &[u8], option: &str) -> Result<u64> {
    let invalid =
        |_| diffutils_usage("cmp", format!("invalid {option} value {}", quote::always(text)));
    parse_offset(text).map_err(invalid)
}

struct Comparison<'a> {
    context: &'a Context<'a>,
    parsed: &'a Parsed<'a, Flag>,
    /// Of the offsets in a list.
    width: usize,
    bytes: u64,
    lines: u64,
    is_mid_line: bool,
}

impl Comparison<'_> {
    fn run(&mut self, [mut left, mut right]: [Side; 2], limit: u64) -> Result {
        let names = [left.name, right.name];
        while self.bytes < limit {
            let (one, other) = (left.peek()?, right.peek()?);
            let length = (one.len().min(other.len()) as u64).min(limit - self.bytes) as usize;
            match (one.is_empty(), other.is_empty()) {
                (true, true) => break,
                (false, false) => {}
                (_, is_second) => return self.report_end(names[usize::from(is_second)]),
            }
            let (one, other) = (&one[..length], &other[..length]);
            if one != other {
                self.context.set_status(1);
                for at in (0..length).filter(|&at| one[at] != other[at]) {
                    if !self.parsed.has(Flag::List) {
                        self.pass(&one[..at]);
                        return self.report_first(names, [one[at], other[at]]);
                    }
                    self.list(self.bytes + at as u64 + 1, [one[at], other[at]])?;
                }
            }
            self.pass(one);
            left.input.consume(length);
            right.input.consume(length);
        }
        Ok(())
    }

    fn pass(&mut self, bytes: &[u8]) {
        self.bytes += bytes.len() as u64;
        self.lines += memchr::memchr_iter(b'\n', bytes).count() as u64;
        self.is_mid_line = !bytes.ends_with(b"\n");
    }

    fn list(&self, offset: u64, [one, other]: [u8; 2]) -> Result {
        let (out, width) = (&self.context.out, self.width);
        if self.parsed.has(Flag::ShowBytes) {
            writeln!(
                out,
                "{offset:width$} {one:3o} {:4} {other:3o} {}",
                visible(one),
                visible(other)
            )
        } else {
            writeln!(out, "{offset:width$} {one:3o} {other:3o}")
        }
    }

    fn report_first(&self, [first, second]: [&[u8]; 2], [one, other]: [u8; 2]) -> Result {
        if self.parsed.has(Flag::Quiet) {
            return Ok(());
        }
        let (out, shows_bytes) = (&self.context.out, self.parsed.has(Flag::ShowBytes));
        // POSIX asks for "char" in the C locale.
        let unit = if shows_bytes || self.context.is_utf8() { "byte" } else { "char" };
        out.write(&[first, b" ", second].concat())?;
        write!(out, " differ: {unit} {}, line {}", self.bytes + 1, self.lines + 1)?;
        if shows_bytes {
            write!(out, " is {one:3o} {} {other:3o} {}", visible(one), visible(other))?;
        }
        out.write(b"\n")
    }

    fn report_end(&self, name: &[u8]) -> Result {
        self.context.set_status(1);
        let Self { bytes, lines, .. } = self;
        let place = match bytes {
            _ if self.parsed.has(Flag::Quiet) => return Ok(()),
            0 => "which is empty".into(),
            _ if self.parsed.has(Flag::List) => format!("after byte {bytes}"),
            _ if self.is_mid_line => format!("after byte {bytes}, in line {}", lines + 1),
            _ => format!("after byte {bytes}, line {lines}"),
        };
        self.context.warn(format_args!("EOF on {} {place}", name.as_bstr()))
    }
}

fn visible(byte: u8) -> String {
    let mut text = Vec::new();
    append_visible(byte, &mut text);
    text.into_iter().map(char::from).collect()
}
