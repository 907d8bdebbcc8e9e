//! `tail`

mod follow;

use std::time::Duration;

use belay_gate::{FileKind, Stream, Whence};
use follow::{Followed, Follower};

use super::ends::{Sections, Unit, read_block, unread_span};
use crate::support::count::parse_duration;
use crate::support::input::{Input, chomp};
use crate::support::options::{Order, Parsed, choice};
use crate::support::quote;
use crate::{Context, Failure, Result, Utility, options, or_stdin};

pub(super) const TAIL: Utility = Utility {
    name: "tail",
    summary: "print the end of files",
    usage: "[OPTION]... [FILE]...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Bytes = "-c --bytes=[+]NUM", "print the last NUM bytes, or with + those from byte NUM on";
    Follow = "-f", "go on printing what is added to the files";
    FollowHow = "--follow[=HOW]", "the same, by descriptor or by name";
    FollowAndRetry = "-F", "the same as --follow=name --retry";
    Lines = "-n --lines=[+]NUM", "as -c, for lines; the default is 10";
    Number = "-NUM", "before a single file, the same as -n NUM";
    Quiet = "-q --quiet --silent", "never print the names of files";
    Retry = "--retry", "when following, wait for a file that cannot be opened";
    Interval = "-s --sleep-interval=SECONDS", "when following, look this often";
    Verbose = "-v --verbose", "always print the names of files";
    Zero = "-z --zero-terminated", "lines end with NUL";
}}

const BLOCK: u64 = 1 << 14;

#[derive(Clone, Copy, PartialEq)]
enum FollowBy {
    Descriptor,
    Name,
}

struct Settings {
    unit: Unit,
    count: u64,
    is_from_start: bool,
    has_headings: bool,
    follow: Option<FollowBy>,
    retries: bool,
    interval: Duration,
}

fn main(context: &Context) -> Result {
    let respelled = respell_bare_number(context.arguments);
    let arguments = respelled.as_deref().unwrap_or(context.arguments);
    let parsed = context.parse_from::<Flag>(arguments, Order::Anywhere)?;
    let (settings, operands) = (Settings::new(&parsed)?, or_stdin(&parsed.operands));
    match settings.follow {
        Some(FollowBy::Name) if operands.contains(&&b"-"[..]) => {
            return Err(Failure::fatal("cannot follow '-' by name"));
        }
        Some(FollowBy::Descriptor) if settings.retries => {
            context.warn("warning: --retry only effective for the initial open")?;
        }
        None if settings.retries => {
            context.warn("warning: --retry ignored; --retry is useful only when following")?;
        }
        None if settings.count == 0 && !settings.is_from_start => return Ok(()),
        _ => {}
    }
    let sections = Sections::new(context, settings.has_headings);
    let mut followed = Vec::new();
    for &operand in operands {
        let input = sections.visit(operand, |input| settings.print(context, input))?;
        let stream = input.map(|input| input.stream().clone());
        let is_piped = operand == b"-" && stream.as_ref().map(Stream::kind) == Some(FileKind::Fifo);
        if settings.follow.is_some() && !is_piped {
            followed.push(Followed::new(context, operand, stream)?);
        }
    }
    if followed.is_empty() {
        return Ok(());
    }
    Follower { sections, settings, current: followed.len() - 1 }.follow(&mut followed)
}

impl Settings {
    fn new(parsed: &Parsed<Flag>) -> Result<Self> {
        let lines = Unit::Lines(if parsed.has(Flag::Zero) { 0 } else { b'\n' });
        let mut settings = Self {
            unit: lines,
            count: 10,
            is_from_start: false,
            has_headings: parsed.operands.len() > 1,
            follow: None,
            retries: parsed.has(Flag::Retry) || parsed.has(Flag::FollowAndRetry),
            interval: Duration::from_millis(20),
        };
        for &(flag, value) in &parsed.options {
            let text = value.unwrap_or_default();
            match flag {
                Flag::Bytes | Flag::Lines => {
                    settings.unit = if flag == Flag::Bytes { Unit::Bytes } else { lines };
                    settings.is_from_start |= text.starts_with(b"+");
                    settings.count =
                        settings.unit.parse_count(text.strip_prefix(b"-").unwrap_or(text))?;
                }
                Flag::Follow | Flag::FollowHow => {
                    let ways = [("descriptor", FollowBy::Descriptor), ("name", FollowBy::Name)];
                    settings.follow = Some(choice("--follow", value.unwrap_or(b"d"), &ways)?);
                }
                Flag::FollowAndRetry => settings.follow = Some(FollowBy::Name),
                Flag::Number => {
                    let digit = char::from(text[0]);
                    return Err(Failure::fatal(format!(
                        "option used in invalid context -- {digit}"
                    )));
                }
                Flag::Interval => {
                    let bad = || format!("invalid number of seconds: {}", quote::curly(text));
                    settings.interval =
                        parse_duration(text).ok_or_else(|| Failure::fatal(bad()))?;
                }
                Flag::Quiet | Flag::Verbose => settings.has_headings = flag == Flag::Verbose,
                Flag::Retry | Flag::Zero => {}
            }
        }
        Ok(settings)
    }

    fn print(&self, context: &Context, input: &mut Input) -> Result {
        let Self { unit, count, is_from_start, .. } = *self;
        let (stream, skipped) = (input.stream(), count.saturating_sub(1));
        match (unread_span(stream), unit, is_from_start) {
            (Some(span), Unit::Bytes, true) => {
                stream.seek(Whence::Start(span.start.saturating_add(skipped).min(span.end)))?;
            }
            (_, _, true) => unit.take_first(skipped, input, |_| Ok(()))?,
            (Some(span), Unit::Lines(delimiter), false) if count > 0 => {
                let start = start_of_last_lines(context, stream, span, count, delimiter)?;
                stream.seek(Whence::Start(start))?;
            }
            (Some(span), _, false) => {
                stream.seek(Whence::Start(span.end.saturating_sub(count).max(span.start)))?;
            }
            (None, _, false) => {
                return context.out.write(&unit.keep_last(count, input, context, |_| Ok(()))?);
            }
        }
        while let Some(chunk) = input.chunk()? {
            context.out.write(chunk)?;
        }
        Ok(())
    }
}

/// Reads a file backwards, so that the time does not depend on its size.
fn start_of_last_lines(
    context: &Context,
    stream: &Stream,
    span: std::ops::Range<u64>,
    mut count: u64,
    delimiter: u8,
) -> Result<u64> {
    let (mut end, mut block) = (span.end, Vec::new());
    while end > span.start {
        let start = end.saturating_sub(BLOCK).max(span.start);
        block.resize((end - start) as usize, 0);
        read_block(stream, start, &mut block, context)?;
        let searched = if end == span.end { chomp(&block, delimiter) } else { &block };
        for at in memchr::memrchr_iter(delimiter, searched) {
            count -= 1;
            if count == 0 {
                return Ok(start + at as u64 + 1);
            }
        }
        end = start;
    }
    Ok(span.start)
}

/// Turns `-5`, `+2` or `-3cf`, which may have one file after it, into today's options.
fn respell_bare_number(arguments: &[Vec<u8>]) -> Option<Vec<Vec<u8>>> {
    let (first, files) = arguments.split_first()?;
    let has_one_file = match files {
        [] => true,
        [file] if !matches!(file[..], [b'-', _, ..]) => true,
        [marker] | [marker, _] => marker == b"--",
        _ => false,
    };
    let (sign @ (b"+" | b"-"), rest) = first.split_at_checked(1)? else { return None };
    if !has_one_file || matches!(&first[..], b"-" | b"-c") {
        return None;
    }
    let (number, letters) = rest.split_at(rest.iter().take_while(|b| b.is_ascii_digit()).count());
    let (option, multiplier): (_, &[u8]) = match letters.strip_suffix(b"f").unwrap_or(letters) {
        b"" | b"l" => (b"-n", b""),
        b"c" => (b"-c", b""),
        b"b" => (b"-c", b"b"),
        _ => return None,
    };
    let number = if number.is_empty() { b"10" } else { number };
    let mut respelled = vec![[option, sign, number, multiplier].concat()];
    respelled.extend(letters.ends_with(b"f").then(|| b"-f".to_vec()));
    respelled.extend_from_slice(files);
    Some(respelled)
}
