//! `sha256sum -c`

use belay_gate::Errno;
use bstr::ByteSlice;

use super::{Flag, digest, escaped};
use crate::support::input::{Input, chomp};
use crate::support::options::Parsed;
use crate::support::quote;
use crate::text::ends::shown_name;
use crate::{Context, Failure, Result};

const DIGEST_LENGTH: usize = 64;

#[derive(Default)]
struct Tally {
    listed: u64,
    malformed: u64,
    unreadable: u64,
    matched: u64,
    mismatched: u64,
}

struct Checker<'a> {
    context: &'a Context<'a>,
    parsed: &'a Parsed<'a, Flag>,
    /// `--quiet`, `--status` or `--warn`.
    verbosity: Option<Flag>,
    tally: Tally,
}

pub(super) fn check_lists(context: &Context, parsed: &Parsed<Flag>) -> Result {
    let verbosity = parsed.last_of(&[Flag::Quiet, Flag::Status, Flag::Warn]);
    context.each_input(&parsed.operands, |name, input| {
        let mut checker = Checker { context, parsed, verbosity, tally: Tally::default() };
        let name = quote::if_needed(shown_name(name));
        checker.check_list(&name, input)?;
        checker.sum_up(&name)
    })
}

impl Checker<'_> {
    fn check_list(&mut self, list: &str, input: &mut Input) -> Result {
        let mut number = 0u64;
        while let Some(line) = input.line(b'\n')? {
            number += 1;
            let line = chomp(chomp(line, b'\n'), b'\r');
            if matches!(line, [] | [b'#', ..]) {
                continue;
            }
            if let Some((expected, name)) = parse_line(line) {
                self.tally.listed += 1;
                self.check_file(expected, &name)?;
                continue;
            }
            self.tally.malformed += 1;
            if self.verbosity == Some(Flag::Warn) {
                self.context
                    .warn(format!("{list}: {number}: improperly formatted SHA256 checksum line"))?;
            }
        }
        Ok(())
    }

    fn check_file(&mut self, expected: &[u8], name: &[u8]) -> Result {
        let opened = self.context.open_input(name).map_err(Failure::from);
        let (count, verdict) = match opened.and_then(|mut input| digest(&mut input)) {
            Ok(actual) if actual.as_bytes().eq_ignore_ascii_case(expected) => {
                (&mut self.tally.matched, "OK")
            }
            Ok(_) => (&mut self.tally.mismatched, "FAILED"),
            Err(Failure::File(error)) => {
                if error.errno() == Errno::NOENT && self.parsed.has(Flag::IgnoreMissing) {
                    return Ok(());
                }
                self.context.report(quote::if_needed(name), error)?;
                (&mut self.tally.unreadable, "FAILED open or read")
            }
            Err(other) => return Err(other),
        };
        *count += 1;
        if matches!((self.verbosity, verdict), (Some(Flag::Status), _) | (Some(Flag::Quiet), "OK"))
        {
            return Ok(());
        }
        let (prefix, name) =
            if name.contains(&b'\n') { escaped(name) } else { (&b""[..], name.to_vec()) };
        self.context.out.line(&[prefix, &name, b": ", verdict.as_bytes()].concat(), b'\n')
    }

    fn sum_up(&self, list: &str) -> Result {
        let (context, Tally { listed, malformed, unreadable, matched, mismatched }) =
            (self.context, &self.tally);
        if *listed == 0 {
            return context
                .fail(format_args!("{list}: no properly formatted checksum lines found"));
        }
        if *matched == 0 || *mismatched > 0 || (*malformed > 0 && self.parsed.has(Flag::Strict)) {
            context.set_status(1);
        }
        if self.verbosity == Some(Flag::Status) {
            return Ok(());
        }
        for (count, one, several, problem) in [
            (*malformed, "line is", "lines are", "improperly formatted"),
            (*unreadable, "listed file", "listed files", "could not be read"),
            (*mismatched, "computed checksum", "computed checksums", "did NOT match"),
        ] {
            if count > 0 {
                context.warn(format!(
                    "WARNING: {count} {} {problem}",
                    if count == 1 { one } else { several }
                ))?;
            }
        }
        if *matched == 0 && self.parsed.has(Flag::IgnoreMissing) {
            context.warn(format_args!("{list}: no file was verified"))?;
        }
        Ok(())
    }
}

/// The digest and the name, from either layout.
fn parse_line(line: &[u8]) -> Option<(&[u8], Vec<u8>)> {
    let line = line.trim_ascii_start();
    let (is_escaped, line) = line.strip_prefix(b"\\").map_or((false, line), |rest| (true, rest));
    let (digest, name) = match line.strip_prefix(b"SHA256") {
        Some(tagged) => {
            let (name, rest) =
                tagged.trim_ascii_start().strip_prefix(b"(")?.rsplit_once_str(")")?;
            (rest.trim_ascii_start().strip_prefix(b"=")?.trim_ascii_start(), name)
        }
        None => match line.split_at_checked(DIGEST_LENGTH)? {
            (digest, [b' ' | b'\t', b' ' | b'*', name @ ..]) if !name.is_empty() => (digest, name),
            (digest, [b' ' | b'\t', name @ ..]) if !name.is_empty() => (digest, name),
            _ => return None,
        },
    };
    let is_valid = digest.len() == DIGEST_LENGTH && digest.iter().all(u8::is_ascii_hexdigit);
    is_valid.then_some((digest, if is_escaped { unescaped(name)? } else { name.to_vec() }))
}

fn unescaped(name: &[u8]) -> Option<Vec<u8>> {
    let (mut bytes, mut plain) = (name.iter().copied(), Vec::new());
    while let Some(byte) = bytes.next() {
        plain.push(match (byte == b'\\').then(|| bytes.next()) {
            None | Some(Some(b'\\')) => byte,
            Some(Some(b'n')) => b'\n',
            Some(Some(b'r')) => b'\r',
            Some(_) => return None,
        });
    }
    Some(plain)
}
