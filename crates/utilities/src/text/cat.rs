//! `cat`

use belay_gate::{Stream, Whence};

use crate::support::input::Input;
use crate::support::output::append_formatted;
use crate::support::quote;
use crate::{Context, Result, Utility, options};

pub(super) const CAT: Utility = Utility {
    name: "cat",
    summary: "print files one after another",
    usage: "[OPTION]... [FILE]...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    ShowAll = "-A --show-all", "the same as -vET";
    NumberNonblank = "-b --number-nonblank", "number the lines that are not empty";
    EndsAndControls = "-e", "the same as -vE";
    Ends = "-E --show-ends", "mark the end of each line with $";
    Number = "-n --number", "number every line";
    Squeeze = "-s --squeeze-blank", "print one empty line for a run of them";
    TabsAndControls = "-t", "the same as -vT";
    Tabs = "-T --show-tabs", "print a tab as ^I";
    Unbuffered = "-u", "do not buffer, which is always so";
    Controls = "-v --show-nonprinting", "print other control and high bytes as ^X and M-X";
}}

/// The options, and the state that carries over from one file to the next.
#[derive(Default, PartialEq)]
struct Decorator {
    numbers: bool,
    skips_empty: bool,
    squeezes: bool,
    shows_ends: bool,
    shows_tabs: bool,
    shows_controls: bool,
    line_number: u64,
    is_mid_line: bool,
    follows_empty: bool,
}

fn main(context: &Context) -> Result {
    use Flag::*;
    let parsed = context.parse::<Flag>()?;
    let any = |flags: &[Flag]| flags.iter().any(|&flag| parsed.has(flag));
    let mut decorator = Decorator {
        numbers: any(&[Number, NumberNonblank]),
        skips_empty: any(&[NumberNonblank]),
        squeezes: any(&[Squeeze]),
        shows_ends: any(&[ShowAll, EndsAndControls, Ends]),
        shows_tabs: any(&[ShowAll, TabsAndControls, Tabs]),
        shows_controls: any(&[ShowAll, EndsAndControls, TabsAndControls, Controls]),
        ..Decorator::default()
    };
    let is_plain = decorator == Decorator::default();
    context.each_input(&parsed.operands, |name, input| {
        if context.out.stream().is_some_and(|output| feeds_itself(input.stream(), output)) {
            context.fail(format_args!("{}: input file is output file", quote::if_needed(name)))
        } else if is_plain {
            copy(context, input)
        } else {
            while let Some(line) = input.line(b'\n')? {
                // Marks make a line several times as long. Cut from its end, it keeps `\r\n` whole.
                for piece in line.rchunks(1 << 16).rev() {
                    context.out.append(|buffer| decorator.decorate(piece, buffer))?;
                }
            }
            Ok(())
        }
    })
}

fn copy(context: &Context, input: &mut Input) -> Result {
    while let Some(chunk) = input.chunk()? {
        context.out.write(chunk)?;
    }
    context.out.flush()
}

/// `cat a >> a` would never end.
fn feeds_itself(input: &Stream, output: &Stream) -> bool {
    let (Some(from), Some(to)) = (input.metadata_at_open(), output.metadata_at_open()) else {
        return false;
    };
    let has_more = || Some(input.seek(Whence::Current(0)).ok()? < input.metadata().ok()?.size);
    from.is_file() && from.id == to.id && has_more() == Some(true)
}

impl Decorator {
    fn decorate(&mut self, line: &[u8], into: &mut Vec<u8>) {
        let is_empty = line == b"\n" && !self.is_mid_line;
        if std::mem::replace(&mut self.follows_empty, is_empty) && is_empty && self.squeezes {
            return;
        }
        if self.numbers && !self.is_mid_line && !(is_empty && self.skips_empty) {
            self.line_number += 1;
            append_formatted(into, format_args!("{:6}\t", self.line_number));
        }
        self.is_mid_line = !line.ends_with(b"\n");
        let (text, ending): (&[u8], &[u8]) = match line {
            [text @ .., b'\r', b'\n'] if self.shows_ends => (text, b"^M$\n"),
            [text @ .., b'\n'] if self.shows_ends => (text, b"$\n"),
            [text @ .., b'\n'] => (text, b"\n"),
            text => (text, b""),
        };
        if self.shows_tabs || self.shows_controls {
            text.iter().for_each(|&byte| self.show(byte, into));
        } else {
            into.extend_from_slice(text);
        }
        into.extend_from_slice(ending);
    }

    fn show(&self, byte: u8, into: &mut Vec<u8>) {
        let is_shown = if byte == b'\t' { self.shows_tabs } else { self.shows_controls };
        if is_shown { append_visible(byte, into) } else { into.push(byte) }
    }
}

/// Writes a control byte as `^X`, and a high one after `M-`.
pub(super) fn append_visible(byte: u8, into: &mut Vec<u8>) {
    if byte >= 0x80 {
        into.extend_from_slice(b"M-");
    }
    match byte & 0x7f {
        control @ (0..0x20 | 0x7f) => into.extend_from_slice(&[b'^', control ^ 0x40]),
        printable => into.push(printable),
    }
}
