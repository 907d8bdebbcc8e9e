//! The formats of `-printf`.

use belay_gate::{Errno, FileKind, Metadata, Timestamp};
use bstr::ByteSlice;
use jiff::tz::TimeZone;

use super::candidate::Candidate;
use super::expression::Clock;
use crate::files::mode::{kind_letter, mode_letters};
use crate::files::names::{trim_slashes, trim_spare_slashes};
use crate::files::outcome::unknown_directive;
use crate::format::{Spec, TimeDialect, control_for_letter, strftime, take_digits, zoned};
use crate::support::output::Output;
use crate::{Failure, Result};

pub(super) struct Template(Vec<Part>);

enum Part {
    Text(Vec<u8>),
    Fact(Spec, u8),
    /// With the letter of one field, or none for the whole date.
    Time(Spec, Clock, Option<u8>),
}

pub(super) fn type_letter(kind: FileKind) -> u8 {
    if kind == FileKind::File { b'f' } else { kind_letter(kind) as u8 }
}

impl Template {
    pub(super) fn parse(mut format: &[u8]) -> Result<Self> {
        let mut parts = Vec::new();
        while !format.is_empty() && !format.starts_with(b"\\c") {
            parts.push(match format.find_byteset("%\\").unwrap_or(format.len()) {
                0 if format.starts_with(b"%") => directive(&mut format)?,
                0 => Part::Text(vec![escape(&mut format)?]),
                length => Part::Text(format.split_off(..length).unwrap_or_default().to_vec()),
            });
        }
        Ok(Self(parts))
    }

    pub(super) fn write(
        &self,
        file: &Candidate,
        zone: impl Fn() -> TimeZone,
        mut out: &Output,
    ) -> Result {
        for part in &self.0 {
            file.context.task().check()?;
            match *part {
                Part::Text(ref text) => out.write(text)?,
                Part::Fact(spec, b'd') => spec.signed(file.node.depth as i64, &mut out)?,
                Part::Fact(spec, b'm') => {
                    spec.unsigned(b'o', file.metadata()?.map_or(0, |it| it.mode.into()), &mut out)?;
                }
                Part::Fact(spec, letter) => spec.string(&fact(file, letter)?, &mut out)?,
                Part::Time(spec, clock, field) => {
                    let time = file.metadata()?.map(|metadata| clock.of(metadata));
                    spec.string(&show_time(time.unwrap_or_default(), field, &zone())?, &mut out)?;
                }
            }
        }
        Ok(())
    }
}

fn escape(format: &mut &[u8]) -> Result<u8> {
    *format = &format[1..];
    if let Some(code) = take_digits(format, 8, 3) {
        return Ok(code as u8);
    }
    match format.split_off_first() {
        Some(b'\\') => Ok(b'\\'),
        Some(&letter) => {
            control_for_letter(letter).ok_or_else(|| unknown_directive(&[b'\\', letter]))
        }
        None => Err(unknown_directive(b"\\")),
    }
}

fn directive(format: &mut &[u8]) -> Result<Part> {
    *format = &format[1..];
    let spec = Spec::take(format, || Err(unknown_directive(b"%*")))?;
    let at_end = || Failure::fatal("error: % at end of format string");
    let letter = *format.split_off_first().ok_or_else(at_end)?;
    Ok(match (letter, Clock::named(letter.to_ascii_lowercase())) {
        _ if spec.is_too_wide() => {
            return Err(Failure::fatal("a width in the format is too large"));
        }
        (b'%', _) => Part::Text(b"%".to_vec()),
        (b'a' | b'c' | b't', Some(clock)) => Part::Time(spec, clock, None),
        (b'A' | b'C' | b'T', Some(clock)) => Part::Time(
            spec,
            clock,
            Some(*format.split_off_first().ok_or_else(|| unknown_directive(&[b'%', letter]))?),
        ),
        _ if b"pfhPHdlyYmMsbkinDugUG".contains(&letter) => Part::Fact(spec, letter),
        _ => return Err(unknown_directive(&[b'%', letter])),
    })
}

fn fact(file: &Candidate, letter: u8) -> Result<Vec<u8>> {
    let path = &file.node.path[..];
    let slash = || trim_slashes(path).rfind_byte(b'/');
    Ok(match letter {
        b'p' => path.to_vec(),
        b'f' if trim_slashes(path) == b"/" => b"/".to_vec(),
        b'f' => trim_spare_slashes(&path[slash().map_or(0, |slash| slash + 1)..]).to_vec(),
        b'h' => slash().map_or(&b"."[..], |slash| &path[..slash]).to_vec(),
        b'H' => file.start.to_vec(),
        b'P' => path[file.start.len()..].trim_start_with(|character| character == '/').to_vec(),
        b'l' => file.link_text()?.unwrap_or_default(),
        b'y' => vec![type_letter(file.node.kind)],
        b'Y' => vec![file.target_kind().map_or_else(
            |error| match error.errno() {
                Errno::NOENT | Errno::NOTDIR => b'N',
                Errno::LOOP => b'L',
                _ => b'?',
            },
            type_letter,
        )],
        _ => {
            file.metadata()?.map(|metadata| stored_fact(file, metadata, letter)).unwrap_or_default()
        }
    })
}

fn stored_fact(file: &Candidate, metadata: &Metadata, letter: u8) -> Vec<u8> {
    let number = match letter {
        b'M' => return mode_letters(metadata).into_bytes(),
        b'u' => return file.accounts.user_or_number(metadata.user),
        b'g' => return file.accounts.group_or_number(metadata.group),
        b'U' => metadata.user.into(),
        b'G' => metadata.group.into(),
        b'b' => metadata.blocks,
        b'k' => metadata.blocks.div_ceil(2),
        b'i' => metadata.id.inode,
        b'D' => metadata.id.device,
        b'n' => metadata.links,
        _ => metadata.size,
    };
    number.to_string().into_bytes()
}

/// Seconds always come with ten digits after the point.
fn show_time(time: Timestamp, field: Option<u8>, zone: &TimeZone) -> Result<Vec<u8>> {
    let fraction = format!(".{:09}0", time.nanoseconds);
    let Some(local) = zoned(time, zone).filter(|_| field != Some(b'@')) else {
        return Ok(format!("{}{fraction}", time.seconds).into_bytes());
    };
    let format = match field {
        None => format!("%a %b %e %T{fraction} %Y").into_bytes(),
        Some(b'+') => format!("%F+%T{fraction}").into_bytes(),
        Some(letter @ (b'S' | b'T' | b'X')) => [&[b'%', letter], fraction.as_bytes()].concat(),
        Some(letter) => vec![b'%', letter],
    };
    let mut text = Vec::new();
    strftime(&format, &local, TimeDialect::Library, &mut text)?;
    Ok(text)
}
