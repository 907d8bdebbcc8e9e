//! `paste`

use bstr::ByteSlice;

use crate::format::control_for_letter;
use crate::support::input::{Input, chomp};
use crate::support::quote;
use crate::{Context, Failure, Result, Utility, options, or_stdin};

pub(super) const PASTE: Utility = Utility {
    name: "paste",
    summary: "join the lines of files side by side",
    usage: "[OPTION]... [FILE]...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Delimiters = "-d --delimiters=LIST", "join with these bytes in turn, in place of a tab";
    Serial = "-s --serial", "join the lines of each file into one";
    Zero = "-z --zero-terminated", "lines end with NUL";
}}

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    let delimiters = parse_delimiters(parsed.value(Flag::Delimiters).unwrap_or(b"\t"))?;
    let terminator = if parsed.has(Flag::Zero) { 0 } else { b'\n' };
    if !parsed.has(Flag::Serial) {
        return paste_columns(context, or_stdin(&parsed.operands), &delimiters, terminator);
    }
    context.each_input(&parsed.operands, |_, input| {
        let mut joints = [&None].into_iter().chain(delimiters.iter().cycle());
        while let (Some(line), Some(joint)) = (input.line(terminator)?, joints.next()) {
            context.out.write(joint.as_slice())?;
            context.out.write(chomp(line, terminator))?;
        }
        context.out.write(&[terminator])
    })
}

/// `None` stands for `\0`, which joins with nothing.
fn parse_delimiters(list: &[u8]) -> Result<Vec<Option<u8>>> {
    let (mut bytes, mut delimiters) = (list.iter().copied(), Vec::new());
    while let Some(byte) = bytes.next() {
        delimiters.push(match (byte == b'\\').then(|| bytes.next()) {
            None => Some(byte),
            Some(Some(b'0')) => None,
            Some(Some(b'a')) => Some(b'a'),
            Some(Some(letter)) => control_for_letter(letter).or(Some(letter)),
            Some(None) => {
                return Err(Failure::fatal(format_args!(
                    "delimiter list ends with an unescaped backslash: {}",
                    list.as_bstr()
                )));
            }
        });
    }
    delimiters.resize(delimiters.len().max(1), None);
    Ok(delimiters)
}

fn paste_columns(
    context: &Context,
    names: &[&[u8]],
    delimiters: &[Option<u8>],
    terminator: u8,
) -> Result {
    // Every `-` reads the same input, which takes the place of the first.
    let first_stdin = names.iter().position(|&name| name == b"-");
    let open = |name: &&[u8]| match context.open_input(name) {
        Ok(input) => Ok(Some(input)),
        Err(error) => Err(Failure::because(quote::if_needed(name), error)),
    };
    context.reserve(names.len() * size_of::<Input>())?;
    let mut inputs: Vec<Option<Input>> = names.iter().map(open).collect::<Result<_>>()?;
    // Delimiters wait, because nothing is printed for a row with no line in it.
    let mut owed = Vec::new();
    loop {
        let mut has_line = false;
        for (column, &name) in names.iter().enumerate() {
            let input = &mut inputs[first_stdin.filter(|_| name == b"-").unwrap_or(column)];
            match input.as_mut().map_or(Ok(None), |input| input.line(terminator)) {
                Ok(Some(line)) => {
                    context.out.write(owed.drain(..).as_slice())?;
                    context.out.write(chomp(line, terminator))?;
                    has_line = true;
                }
                Ok(None) => {}
                Err(Failure::File(error)) => {
                    *input = None;
                    context.report(quote::if_needed(name), error)?;
                }
                Err(other) => return Err(other),
            }
            if column + 1 < names.len() {
                owed.extend(delimiters[column % delimiters.len()]);
            }
        }
        if !has_line {
            return Ok(());
        }
        context.out.line(owed.drain(..).as_slice(), terminator)?;
    }
}
