//! `cut`

use std::ops::Range;

use belay_gate::Limit;

use crate::support::count::parse_count;
use crate::support::input::chomp;
use crate::support::options::Parsed;
use crate::support::quote;
use crate::{Context, Failure, Result, Utility, options};

pub(super) const CUT: Utility = Utility {
    name: "cut",
    summary: "print chosen parts of each line",
    usage: "-b|-c|-f LIST [OPTION]... [FILE]...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Bytes = "-b -c --bytes --characters=LIST", "choose bytes, as in 1,3-5,8-";
    Delimiter = "-d --delimiter=BYTE", "what separates fields, in place of a tab";
    Fields = "-f --fields=LIST", "choose fields";
    Unsplit = "-n", "accepted, with no effect";
    Complement = "--complement", "choose all that the list does not";
    OnlyDelimited = "-s --only-delimited", "leave out lines that have no delimiter";
    Joiner = "--output-delimiter=TEXT", "what to print between the parts";
    Zero = "-z --zero-terminated", "lines end with NUL";
}}

/// What the list counts, as messages name it.
struct Nouns {
    plural: &'static str,
    value: &'static str,
    number: &'static str,
    range: &'static str,
}

const FIELDS: Nouns =
    Nouns { plural: "fields", value: "field value", number: "field number", range: "field range" };
const BYTES: Nouns = Nouns {
    plural: "byte/character positions",
    value: "byte/character position",
    number: "byte/character offset",
    range: "byte or character range",
};

struct Cutter {
    /// From zero, in order and not overlapping.
    ranges: Vec<Range<usize>>,
    /// `None` when cutting bytes.
    delimiter: Option<u8>,
    joiner: Vec<u8>,
    drops_undelimited: bool,
    terminator: u8,
}

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    context.reserve_for_parsing(
        parsed.last_with_value(&[Flag::Bytes, Flag::Fields]).map_or(0, |(_, list)| list.len()),
    )?;
    let cutter = Cutter::new(&parsed)?;
    let terminator = cutter.terminator;
    context.each_input(&parsed.operands, |_, input| {
        if cutter.delimiter == Some(terminator) {
            // The fields are the lines, and the whole input is one record.
            let whole = input.rest()?;
            cutter.check_growth(whole, context)?;
            return context.out.append(|text| cutter.cut_lines_as_fields(whole, text));
        }
        while let Some(line) = input.line(terminator)? {
            cutter.check_growth(line, context)?;
            context.out.append(|text| cutter.cut(chomp(line, terminator), text))?;
        }
        Ok(())
    })
}

impl Cutter {
    fn new(parsed: &Parsed<Flag>) -> Result<Self> {
        let is_list = |(flag, _): &&(Flag, _)| matches!(flag, Flag::Bytes | Flag::Fields);
        let mut lists = parsed.options.iter().filter(is_list);
        let (list, has_fields) =
            (lists.next().and_then(|(_, list)| *list), parsed.has(Flag::Fields));
        let delimiter = parsed.value(Flag::Delimiter);
        let complaint = match list {
            _ if lists.next().is_some() => "only one list may be specified",
            _ if delimiter.is_some_and(|text| text.len() > 1) => {
                "the delimiter must be a single character"
            }
            None => "you must specify a list of bytes, characters, or fields",
            _ if !has_fields && delimiter.is_some() => {
                "an input delimiter may be specified only when operating on fields"
            }
            _ if !has_fields && parsed.has(Flag::OnlyDelimited) => {
                "suppressing non-delimited lines makes sense\n\tonly when operating on fields"
            }
            Some(list) => {
                let ranges = parse_list(list, if has_fields { &FIELDS } else { &BYTES })?;
                let delimiter = delimiter.unwrap_or(b"\t").first().copied().unwrap_or(0);
                let delimiter = has_fields.then_some(delimiter);
                return Ok(Self {
                    ranges: if parsed.has(Flag::Complement) { complement(&ranges) } else { ranges },
                    delimiter,
                    joiner: match parsed.value(Flag::Joiner) {
                        Some(b"") => vec![0],
                        joiner => joiner.unwrap_or(delimiter.as_slice()).to_vec(),
                    },
                    drops_undelimited: parsed.has(Flag::OnlyDelimited),
                    terminator: if parsed.has(Flag::Zero) { 0 } else { b'\n' },
                });
            }
        };
        Err(Failure::usage(complaint))
    }

    /// A long joiner between many fields makes a line far longer than it was.
    #[inline]
    fn check_growth(&self, line: &[u8], context: &Context) -> Result {
        if self.joiner.len() > 1 {
            let fields = |delimiter| memchr::memchr_iter(delimiter, line).count();
            let joints = self.delimiter.map_or(self.ranges.len(), fields);
            context.task().within(Limit::LineLength, joints.saturating_mul(self.joiner.len()))?;
        }
        Ok(())
    }

    fn cut(&self, line: &[u8], text: &mut Vec<u8>) {
        match self.delimiter {
            None => self.cut_bytes(line, text),
            Some(delimiter) if memchr::memchr(delimiter, line).is_some() => {
                self.cut_fields(line, delimiter, text);
            }
            Some(_) if self.drops_undelimited => return,
            Some(_) => text.extend_from_slice(line),
        }
        text.push(self.terminator);
    }

    fn cut_lines_as_fields(&self, whole: &[u8], text: &mut Vec<u8>) {
        if whole.contains(&self.terminator) {
            self.cut_fields(chomp(whole, self.terminator), self.terminator, text);
            text.push(self.terminator);
        } else if !whole.is_empty() {
            self.cut(whole, text);
        }
    }

    fn cut_bytes(&self, line: &[u8], text: &mut Vec<u8>) {
        for (index, range) in self.ranges.iter().take_while(|r| r.start < line.len()).enumerate() {
            if index > 0 {
                text.extend_from_slice(&self.joiner);
            }
            text.extend_from_slice(&line[range.start..range.end.min(line.len())]);
        }
    }

    fn cut_fields(&self, line: &[u8], delimiter: u8, text: &mut Vec<u8>) {
        let mut ends = memchr::memchr_iter(delimiter, line).chain([line.len()]);
        let (mut start, mut passed, mut is_first) = (0, 0, true);
        for range in &self.ranges {
            for number in passed..range.end {
                let Some(end) = ends.next() else { return };
                if number >= range.start {
                    if !std::mem::take(&mut is_first) {
                        text.extend_from_slice(&self.joiner);
                    }
                    text.extend_from_slice(&line[start..end]);
                }
                start = end + 1;
            }
            passed = range.end;
        }
    }
}

fn parse_list(list: &[u8], nouns: &Nouns) -> Result<Vec<Range<usize>>> {
    let (mut ranges, mut rest) = (Vec::new(), list);
    for item in list.split(|byte| b", \t".contains(byte)) {
        if let Some(at) = item.iter().position(|&byte| !byte.is_ascii_digit() && byte != b'-') {
            let text = quote::curly(&rest[at..]);
            return Err(Failure::usage(format_args!("invalid {} {text}", nouns.value)));
        }
        ranges.push(parse_range(item, nouns)?);
        rest = rest.get(item.len() + 1..).unwrap_or_default();
    }
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    Ok(ranges)
}

fn parse_range(item: &[u8], nouns: &Nouns) -> Result<Range<usize>> {
    let number = |digits: &[u8], default| match parse_count(digits).map(usize::try_from) {
        _ if digits.is_empty() => Ok(default),
        Ok(Ok(number @ ..usize::MAX)) => Ok(number),
        _ => Err(Failure::usage(format!("{} {} is too large", nouns.number, quote::curly(digits)))),
    };
    let (first, last) = match item.split(|&byte| byte == b'-').collect::<Vec<_>>()[..] {
        [only] => (number(only, 0)?, number(only, 0)?),
        [b"", b""] => return Err(Failure::usage("invalid range with no endpoint: -")),
        [first, last] => (number(first, 1)?, number(last, usize::MAX)?),
        _ => return Err(Failure::usage(format_args!("invalid {}", nouns.range))),
    };
    match first {
        0 => Err(Failure::usage(format_args!("{} are numbered from 1", nouns.plural))),
        _ if last < first => Err(Failure::usage("invalid decreasing range")),
        _ => Ok(first - 1..last),
    }
}

fn complement(ranges: &[Range<usize>]) -> Vec<Range<usize>> {
    let starts = [0].into_iter().chain(ranges.iter().map(|range| range.end));
    let ends = ranges.iter().map(|range| range.start).chain([usize::MAX]);
    starts.zip(ends).map(|(start, end)| start..end).filter(|gap| !gap.is_empty()).collect()
}
