//! `strings`, as binutils has it.

use belay_gate::{Errno, Limit};
use bstr::ByteSlice;

use crate::format::{Spec, is_space, scan_integer};
use crate::support::input::Input;
use crate::support::options::Parsed;
use crate::support::quote;
use crate::{Context, Failure, Result, Utility, options};

pub(super) const STRINGS: Utility = Utility {
    name: "strings",
    summary: "print the runs of printable characters in files",
    usage: "[OPTION]... [FILE]...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    All = "-a --all", "look through the whole file, which is always so";
    Names = "-f --print-file-name", "put the file's name before each run";
    Shortest = "-n --bytes=NUM", "print runs of at least NUM characters; the default is 4";
    Number = "-NUM", "the same as -n NUM";
    Octal = "-o", "the same as -t o";
    Separator = "-s --output-separator=TEXT", "what ends each run, in place of a newline";
    Radix = "-t --radix=o|d|x", "put its offset before each run";
    Whitespace = "-w --include-all-whitespace", "count newlines and the like as printable";
}}

struct Settings<'a> {
    shortest: usize,
    /// The `printf` conversion for offsets.
    radix: Option<u8>,
    shows_names: bool,
    takes_whitespace: bool,
    separator: &'a [u8],
}

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    let settings = Settings::new(&parsed)?;
    if parsed.operands.is_empty() {
        return settings.print(context, &mut context.open_input(b"-")?, b"{standard input}");
    }
    if parsed.operands.iter().all(|&path| path == b"-") {
        return Err(Failure::usage("'-' is an old spelling of -a; give no file to read stdin"));
    }
    for &path in parsed.operands.iter().filter(|&&path| path != b"-") {
        let opened = context.open_input(path).map_err(Failure::from);
        match opened.and_then(|mut input| settings.print(context, &mut input, path)) {
            Err(Failure::File(error)) => match error.errno() {
                Errno::NOENT => context.fail(format!("{}: No such file", quote::always(path))),
                Errno::ISDIR => {
                    context.fail(format!("Warning: {} is a directory", quote::always(path)))
                }
                _ => context.report(path.as_bstr(), error),
            },
            other => other,
        }?;
    }
    Ok(())
}

impl<'a> Settings<'a> {
    fn new(parsed: &Parsed<'a, Flag>) -> Result<Self> {
        let (mut shortest, mut radix) = (4, None);
        for &(flag, value) in &parsed.options {
            match (flag, value.unwrap_or_default()) {
                (Flag::Shortest | Flag::Number, text) => shortest = parse_length(text)?,
                (Flag::Octal, _) => radix = Some(b'o'),
                (Flag::Radix, &[letter @ (b'o' | b'd' | b'x')]) => radix = Some(letter),
                (Flag::Radix, text) => {
                    return Err(Failure::usage(format!("invalid radix {}", quote::always(text))));
                }
                _ => {}
            }
        }
        Ok(Self {
            shortest,
            radix,
            shows_names: parsed.has(Flag::Names),
            takes_whitespace: parsed.has(Flag::Whitespace),
            separator: parsed.value(Flag::Separator).unwrap_or(b"\n"),
        })
    }

    fn is_printable(&self, byte: u8) -> bool {
        matches!(byte, b' '..=b'~' | b'\t') || (self.takes_whitespace && is_space(byte))
    }

    fn print(&self, context: &Context, input: &mut Input, name: &[u8]) -> Result {
        let out = &mut &context.out;
        // A run is held only until it is known to be long enough.
        let (mut held, mut is_printing, mut offset) = (Vec::new(), false, 0u64);
        while let Some(chunk) = input.chunk()? {
            context.task().within(Limit::LineLength, held.len())?;
            for piece in chunk.split_inclusive(|&byte| !self.is_printable(byte)) {
                let ends_run = piece.last().is_some_and(|&last| !self.is_printable(last));
                let text = &piece[..piece.len() - usize::from(ends_run)];
                if !is_printing && held.len() + text.len() >= self.shortest {
                    is_printing = true;
                    if self.shows_names {
                        out.write(&[name, b": "].concat())?;
                    }
                    if let Some(radix) = self.radix {
                        let start = offset - held.len() as u64;
                        Spec { width: 7, ..Spec::default() }.unsigned(radix, start, out)?;
                        out.write(b" ")?;
                    }
                    out.write(held.drain(..).as_slice())?;
                }
                match (is_printing, ends_run) {
                    (true, true) => out.write(text).and_then(|()| out.write(self.separator))?,
                    (true, false) => out.write(text)?,
                    (false, true) => held.clear(),
                    (false, false) => held.extend_from_slice(text),
                }
                is_printing &= !ends_run;
                offset += piece.len() as u64;
            }
        }
        if is_printing { out.write(self.separator) } else { Ok(()) }
    }
}

fn parse_length(text: &[u8]) -> Result<usize> {
    let scanned = scan_integer(text);
    if scanned.length < text.len() {
        return Err(Failure::fatal(format_args!("invalid integer argument {}", text.as_bstr())));
    }
    let length = usize::try_from(scanned.value).ok().filter(|length| *length > 0);
    length.ok_or_else(|| Failure::fatal(format!("invalid minimum string length {}", scanned.value)))
}
