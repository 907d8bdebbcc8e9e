//! `head`

use belay_gate::Whence;

use super::ends::{Sections, Unit, read_up_to};
use crate::support::options::Order;
use crate::{Context, Failure, Result, Utility, options, or_stdin};

pub(super) const HEAD: Utility = Utility {
    name: "head",
    summary: "print the start of files",
    usage: "[OPTION]... [FILE]...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Bytes = "-c --bytes=[-]NUM", "print the first NUM bytes, or with - all but the last NUM";
    Lines = "-n --lines=[-]NUM", "the same for lines; the default is 10";
    Number = "-NUM", "as the first argument, the same as -n NUM";
    Quiet = "-q --quiet --silent", "never print the names of files";
    Verbose = "-v --verbose", "always print the names of files";
    Zero = "-z --zero-terminated", "lines end with NUL";
}}

fn main(context: &Context) -> Result {
    let respelled = respell_bare_number(context.arguments)?;
    let arguments = respelled.as_deref().unwrap_or(context.arguments);
    let parsed = context.parse_from::<Flag>(arguments, Order::Anywhere)?;
    let lines = Unit::Lines(if parsed.has(Flag::Zero) { 0 } else { b'\n' });
    let (mut unit, mut count, mut is_all_but) = (lines, 10, false);
    let mut has_headings = parsed.operands.len() > 1;
    for &(flag, value) in &parsed.options {
        let value = value.unwrap_or_default();
        match flag {
            Flag::Bytes | Flag::Lines => {
                unit = if flag == Flag::Bytes { Unit::Bytes } else { lines };
                is_all_but = value.starts_with(b"-");
                count = unit.parse_count(&value[usize::from(is_all_but)..])?;
            }
            Flag::Number => return Err(trailing_option(value[0])),
            Flag::Quiet | Flag::Verbose => has_headings = flag == Flag::Verbose,
            Flag::Zero => {}
        }
    }
    let sections = Sections::new(context, has_headings);
    let print = |bytes: &[u8]| context.out.write(bytes);
    for &operand in or_stdin(&parsed.operands) {
        sections.visit(operand, |input| {
            if is_all_but {
                let unprinted = unit.keep_last(count, input, context, print)?.len();
                // Where the input can seek, its next reader starts with what was left out.
                let _ = input.stream().seek(Whence::Current(-(unprinted as i64)));
            } else if unit == Unit::Bytes {
                let mut left = count;
                read_up_to(context, input.stream(), &mut left, print)?;
            } else {
                unit.take_first(count, input, print)?;
                input.give_back();
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// Turns a first argument such as `-5` or `-2kq` into today's options.
fn respell_bare_number(arguments: &[Vec<u8>]) -> Result<Option<Vec<Vec<u8>>>> {
    let Some(first @ [b'-', b'0'..=b'9', ..]) = arguments.first().map(Vec::as_slice) else {
        return Ok(None);
    };
    let digits = first[1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let (number, letters) = first[1..].split_at(digits);
    let (mut option, mut multiplier, mut respelled) = (b"-n", None, Vec::new());
    for &letter in letters {
        match letter {
            b'c' => (option, multiplier) = (b"-c", None),
            b'b' | b'k' | b'm' => (option, multiplier) = (b"-c", Some(letter)),
            b'l' => option = b"-n",
            b'q' | b'v' | b'z' => respelled.push(vec![b'-', letter]),
            _ => return Err(trailing_option(letter)),
        }
    }
    respelled.push([option, number, multiplier.as_slice()].concat());
    respelled.extend_from_slice(&arguments[1..]);
    Ok(Some(respelled))
}

fn trailing_option(letter: u8) -> Failure {
    Failure::usage(format_args!("invalid trailing option -- {}", letter.escape_ascii()))
}
