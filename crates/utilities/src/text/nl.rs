//! `nl`

use std::num::IntErrorKind;
use std::ops::RangeInclusive;

use crate::format::{MAX_WIDTH, Sink, Spec};
use crate::matching::{Dialect, Regex, RegexOptions};
use crate::support::count::BadCount;
use crate::support::input::chomp;
use crate::support::options::Parsed;
use crate::support::output::Output;
use crate::support::quote;
use crate::{Context, Failure, Result, Utility, options};

pub(super) const NL: Utility = Utility {
    name: "nl",
    summary: "number lines",
    usage: "[OPTION]... [FILE]...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Body = "-b --body-numbering=STYLE", "number all lines (a), those with text (t), none (n) or matches (pREGEX)";
    Marker = "-d --section-delimiter=CC", "what marks a section, in place of \\:";
    Footer = "-f --footer-numbering=STYLE", "as -b, for footers";
    Header = "-h --header-numbering=STYLE", "as -b, for headers";
    Increment = "-i --line-increment=NUM", "count in steps of NUM";
    JoinBlank = "-l --join-blank-lines=NUM", "count NUM empty lines as one";
    Format = "-n --number-format=FORMAT", "align left (ln), right (rn) or right with zeros (rz)";
    NoRenumber = "-p --no-renumber", "do not start again at each section";
    Separator = "-s --number-separator=TEXT", "what follows the number, in place of a tab";
    Start = "-v --starting-line-number=NUM", "the first number";
    Width = "-w --number-width=NUM", "the width of the numbers";
}}

enum Style {
    All,
    NotEmpty,
    Nothing,
    Matching(Box<Regex>),
}

const BODY: usize = 1;

struct Numberer<'a> {
    /// For the footer, the body and the header, whose markers repeat once, twice and three times.
    styles: [Style; 3],
    section: usize,
    marker: Vec<u8>,
    label: Label,
    separator: &'a [u8],
    restart: Option<i64>,
    /// `None` once it has overflowed.
    next: Option<i64>,
    increment: i64,
    joined_blanks: i64,
    blanks: i64,
}

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    let mut numberer = Numberer::new(context, &parsed)?;
    context.each_input(&parsed.operands, |_, input| {
        while let Some(line) = input.line(b'\n')? {
            numberer.print(chomp(line, b'\n'), context)?;
        }
        Ok(())
    })
}

impl<'a> Numberer<'a> {
    fn new(context: &Context, parsed: &Parsed<'a, Flag>) -> Result<Self> {
        let number = |flag, what, range, default| match parsed.value(flag) {
            Some(text) => parse_number(text, what, range),
            None => Ok(default),
        };
        let style = |flag, what, default| {
            Style::parse(parsed.value(flag).unwrap_or(default), what, context)
        };
        let width = number(Flag::Width, "line number field width", 1..=MAX_WIDTH as i64, 6)?;
        let start = number(Flag::Start, "starting line number", i64::MIN..=i64::MAX, 1)?;
        let (left, zero) = match parsed.value(Flag::Format).unwrap_or(b"rn") {
            b"ln" => (true, false),
            b"rn" => (false, false),
            b"rz" => (false, true),
            other => return Err(invalid("line numbering format", other)),
        };
        Ok(Self {
            styles: [
                style(Flag::Footer, "footer", b"n")?,
                style(Flag::Body, "body", b"t")?,
                style(Flag::Header, "header", b"n")?,
            ],
            section: BODY,
            marker: match parsed.value(Flag::Marker).unwrap_or(b"\\:") {
                &[only] => vec![only, b':'],
                marker => marker.to_vec(),
            },
            label: Label::new(Spec { left, zero, width: width as usize, ..Spec::default() }),
            separator: parsed.value(Flag::Separator).unwrap_or(b"\t"),
            restart: (!parsed.has(Flag::NoRenumber)).then_some(start),
            next: Some(start),
            increment: number(Flag::Increment, "line number increment", i64::MIN..=i64::MAX, 1)?,
            joined_blanks: number(Flag::JoinBlank, "line number of blank lines", 1..=i64::MAX, 1)?,
            blanks: 0,
        })
    }

    fn print(&mut self, line: &[u8], context: &Context) -> Result {
        let out = &mut &context.out;
        if let Some(section) = self.section_marked_by(line) {
            self.section = section;
            self.next = self.restart.or(self.next);
            return out.write(b"\n");
        }
        if self.is_numbered(line)? {
            let number = self.next.ok_or_else(|| Failure::fatal("line number overflow"))?;
            self.next = number.checked_add(self.increment);
            self.label.write(number, out)?;
            out.write(self.separator)?;
        } else {
            out.repeat(b' ', self.label.spec.width + self.separator.len())?;
        }
        out.line(line, b'\n')
    }

    fn section_marked_by(&self, line: &[u8]) -> Option<usize> {
        let length = self.marker.len();
        let section = (0..3).find(|section| line.len() == (section + 1) * length)?;
        (length > 0 && line.chunks(length).all(|chunk| chunk == self.marker)).then_some(section)
    }

    fn is_numbered(&mut self, line: &[u8]) -> Result<bool> {
        Ok(match &self.styles[self.section] {
            Style::All => {
                self.blanks += 1;
                if !line.is_empty() || self.blanks == self.joined_blanks {
                    self.blanks = 0;
                }
                self.blanks == 0
            }
            Style::NotEmpty => !line.is_empty(),
            Style::Nothing => false,
            Style::Matching(regex) => regex.is_match(line)?,
        })
    }
}

/// The number that was printed last. The next one mostly differs in one digit.
struct Label {
    spec: Spec,
    number: i64,
    text: Vec<u8>,
    last_digit: usize,
}

impl Label {
    fn new(spec: Spec) -> Self {
        Self { spec, number: -1, text: Vec::new(), last_digit: 0 }
    }

    fn write(&mut self, number: i64, mut out: &Output) -> Result {
        const WIDEST_KEPT: usize = 64;
        if self.spec.width > WIDEST_KEPT {
            return self.spec.signed(number, &mut out);
        }
        if number > 0 && number - 1 == self.number && number % 10 != 0 {
            self.text[self.last_digit] += 1;
        } else {
            self.text.clear();
            self.spec.signed(number, &mut self.text)?;
            self.last_digit = self.text.trim_ascii_end().len() - 1;
        }
        self.number = number;
        out.write(&self.text)
    }
}

impl Style {
    fn parse(text: &[u8], section: &str, context: &Context) -> Result<Self> {
        Ok(match text {
            [b'a', ..] => Self::All,
            [b't', ..] => Self::NotEmpty,
            [b'n', ..] => Self::Nothing,
            [b'p', pattern @ ..] => {
                let utf8 = context.is_utf8();
                let options = RegexOptions { utf8, ..RegexOptions::new(Dialect::Basic) };
                Self::Matching(Regex::new(pattern, options, context.task())?.into())
            }
            _ => return Err(invalid(&format!("{section} numbering style"), text)),
        })
    }
}

fn invalid(what: &str, text: &[u8]) -> Failure {
    Failure::usage(format_args!("invalid {what}: {}", quote::curly(text)))
}

fn parse_number(text: &[u8], what: &str, range: RangeInclusive<i64>) -> Result<i64> {
    let complaint = format!("invalid {what}");
    match String::from_utf8_lossy(text).trim_start().parse::<i64>() {
        Ok(number) if range.contains(&number) => Ok(number),
        Ok(number) if number < *range.start() => Err(Failure::fatal(format_args!(
            "{complaint}: {}: Numerical result out of range",
            quote::curly(text)
        ))),
        Err(error) if matches!(error.kind(), IntErrorKind::Empty | IntErrorKind::InvalidDigit) => {
            Err(BadCount::Malformed.failure(&complaint, text))
        }
        _ => Err(BadCount::TooLarge.failure(&complaint, text)),
    }
}
