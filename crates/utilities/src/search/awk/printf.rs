//! awk's `printf` and `sprintf`.

use belay_gate::Task;

use super::machine::{Ran, fatal};
use super::strings::split_after;
use super::value::{Value, append_plain_number};
use crate::Failure;
use crate::format::Spec;
use crate::matching::count_characters;

const NOT_ENOUGH: &str = "not enough arguments to satisfy format string";

/// Appends a value as `%s` shows it.
type AsText<'a> = &'a dyn Fn(&Value, &mut Vec<u8>) -> Ran;

pub(super) fn format(
    mut rest: &[u8],
    arguments: &[Value],
    utf8: bool,
    as_text: AsText,
    task: &Task,
    into: &mut Vec<u8>,
) -> Ran {
    let (is_long, mut arguments) = (arguments.len() > 8, arguments.iter());
    while let Some(percent) = memchr::memchr(b'%', rest) {
        if is_long {
            task.check()?;
        }
        into.extend_from_slice(&rest[..percent]);
        let whole = &rest[percent..];
        rest = &whole[1..];
        let spec = Spec::take(&mut rest, || {
            Ok(arguments.next().ok_or_else(|| Failure::fatal(NOT_ENOUGH))?.number() as i64)
        })?;
        while let [b'h' | b'j' | b'l' | b'L' | b't' | b'z', after @ ..] = rest {
            rest = after;
        }
        match rest.split_off_first() {
            Some(b'%') => into.push(b'%'),
            Some(b'$') => return fatal("numbered arguments in a format are not supported"),
            Some(&letter) if b"aAcdeEfFgGiosuxX".contains(&letter) => {
                let Some(argument) = arguments.next() else { return fatal(NOT_ENOUGH) };
                match letter {
                    b'c' | b's' => string(spec, letter, argument, utf8, as_text, into)?,
                    _ => number(spec, letter, argument.number(), into)?,
                }
            }
            _ => into.extend_from_slice(&whole[..whole.len() - rest.len()]),
        }
    }
    into.extend_from_slice(rest);
    Ok(())
}

fn string(
    spec: Spec,
    letter: u8,
    argument: &Value,
    utf8: bool,
    as_text: AsText,
    into: &mut Vec<u8>,
) -> Ran {
    let mut made = Vec::new();
    match (letter, argument) {
        (b'c', _) if let Some(code) = argument.numeric() => {
            match char::from_u32(code as u32).filter(|_| utf8) {
                Some(character) => made.extend(character.encode_utf8(&mut [0; 4]).bytes()),
                None => made.push(code as i64 as u8),
            }
        }
        (b'c', _) if argument.bytes().is_empty() => made.push(0),
        (_, Value::Number(_)) => as_text(argument, &mut made)?,
        _ => {}
    }
    let text = if made.is_empty() { argument.bytes() } else { &made };
    let most = if letter == b'c' { Some(1) } else { spec.precision };
    let text = most.map_or(text, |most| split_after(text, most, utf8).0);
    Ok(spec.padded(text, if spec.width == 0 { 0 } else { count_characters(text, utf8) }, into)?)
}

fn number(spec: Spec, letter: u8, number: f64, into: &mut Vec<u8>) -> Ran {
    const SIGNED_LIMIT: f64 = i64::MAX as f64;
    let whole = number.trunc();
    Ok(match letter {
        _ if !number.is_finite() => {
            let mut name = Vec::new();
            append_plain_number(number, &mut name);
            spec.padded(&name, name.len(), into)
        }
        b'd' | b'i' if whole.abs() < SIGNED_LIMIT => spec.signed(whole as i64, into),
        b'd' | b'i' => Spec { precision: Some(0), ..spec }.double(b'f', whole, into),
        b'o' | b'u' | b'x' | b'X' if (-SIGNED_LIMIT..SIGNED_LIMIT * 2.0).contains(&whole) => spec
            .unsigned(letter, if whole < 0.0 { whole as i64 as u64 } else { whole as u64 }, into),
        b'o' | b'u' | b'x' | b'X' => spec.double(b'g', number, into),
        _ => spec.double(letter, number, into),
    }?)
}
