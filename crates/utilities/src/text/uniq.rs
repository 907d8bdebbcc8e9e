//! `uniq`

use std::ops::Range;

use belay_gate::Open;

use super::operands;
use super::sort::skip_field;
use crate::format::Spec;
use crate::support::count::parse_saturating;
use crate::support::input::{Input, chomp};
use crate::support::options::{Parsed, choice};
use crate::support::output::Output;
use crate::support::quote;
use crate::{Context, Failure, Result, Utility, options};

pub(super) const UNIQ: Utility = Utility {
    name: "uniq",
    summary: "print one of each run of equal lines",
    usage: "[OPTION]... [INPUT [OUTPUT]]",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Count = "-c --count", "put the length of the run before each line";
    Repeated = "-d --repeated", "print only lines that repeat";
    All = "-D", "print every line of the runs that repeat";
    AllSpaced = "--all-repeated[=HOW]", "the same, with empty lines: none, prepend or separate";
    SkipFields = "-f --skip-fields=NUM", "leave the first NUM fields out of the comparison";
    Number = "-NUM", "the same as -f NUM";
    Group = "--group[=HOW]", "print all, with empty lines: separate, prepend, append or both";
    IgnoreCase = "-i --ignore-case", "treat upper and lower case alike";
    SkipBytes = "-s --skip-chars=NUM", "leave the first NUM bytes out of the comparison";
    Unique = "-u --unique", "print only lines that do not repeat";
    Width = "-w --check-chars=NUM", "compare at most NUM bytes";
    Zero = "-z --zero-terminated", "lines end with NUL";
}}

/// Where empty lines go, around the runs that are printed.
#[derive(Clone, Copy, Default, PartialEq)]
struct Spacing {
    before_first: bool,
    between: bool,
    after_last: bool,
}

const SPACINGS: [(&str, Spacing); 5] = [
    ("none", Spacing { before_first: false, between: false, after_last: false }),
    ("prepend", Spacing { before_first: true, between: true, after_last: false }),
    ("separate", Spacing { before_first: false, between: true, after_last: false }),
    ("append", Spacing { before_first: false, between: true, after_last: true }),
    ("both", Spacing { before_first: true, between: true, after_last: true }),
];

struct Settings {
    skipped_fields: usize,
    skipped_bytes: usize,
    width: usize,
    ignores_case: bool,
    counts: bool,
    prints_single: bool,
    /// Whether to print one line for a run of several.
    prints_repeated: bool,
    /// Whether to print the other lines of such a run.
    prints_others: bool,
    spacing: Spacing,
    terminator: u8,
}

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    if let Some(extra) = parsed.operands.get(2) {
        return Err(operands::extra(extra));
    }
    let settings = Settings::new(&parsed)?;
    let [source, target] = [0, 1].map(|at| parsed.operands.get(at).copied().unwrap_or(b"-"));
    let cannot_open = |name| move |error| Failure::because(quote::if_needed(name), error);
    let mut input = context.open_input(source).map_err(cannot_open(source))?;
    let out = match target {
        b"-" => context.out.clone(),
        path => {
            let stream = context.caller.open(path, Open::REPLACE).map_err(cannot_open(path))?;
            Output::new(Some(stream), context.task())
        }
    };
    match (Printer { settings, out: &out, has_printed: false }).print(&mut input) {
        Err(Failure::File(_)) => {
            Err(Failure::fatal(format!("error reading {}", quote::always(source))))
        }
        other => other.and_then(|()| out.flush()),
    }
}

impl Settings {
    fn new(parsed: &Parsed<Flag>) -> Result<Self> {
        use Flag::*;
        let number =
            |flag, what| parsed.value(flag).map(|text| parse_number(text, what)).transpose();
        let (has_all, groups) = (parsed.has(All) || parsed.has(AllSpaced), parsed.has(Group));
        let spacing = if groups {
            choice("--group", parsed.value(Group).unwrap_or(b"separate"), &SPACINGS[1..])?
        } else {
            choice("--all-repeated", parsed.value(AllSpaced).unwrap_or(b"none"), &SPACINGS[..3])?
        };
        if groups && (has_all || [Count, Repeated, Unique].into_iter().any(|flag| parsed.has(flag)))
        {
            return Err(Failure::usage("--group is mutually exclusive with -c/-d/-D/-u"));
        }
        if has_all && parsed.has(Count) {
            return Err(Failure::usage(
                "printing all duplicated lines and repeat counts is meaningless",
            ));
        }
        let fields = number(SkipFields, "fields to skip")?.or(number(Number, "fields to skip")?);
        Ok(Self {
            skipped_fields: fields.unwrap_or(0),
            skipped_bytes: number(SkipBytes, "bytes to skip")?.unwrap_or(0),
            width: number(Width, "bytes to compare")?.unwrap_or(usize::MAX),
            ignores_case: parsed.has(IgnoreCase),
            counts: parsed.has(Count),
            prints_single: !has_all && !parsed.has(Repeated),
            prints_repeated: !parsed.has(Unique),
            prints_others: has_all || groups,
            spacing,
            terminator: if parsed.has(Zero) { 0 } else { b'\n' },
        })
    }

    /// The part of `line` that is compared.
    fn key(&self, line: &[u8]) -> Range<usize> {
        let fields = 0..self.skipped_fields.min(line.len());
        let left =
            fields.fold(line, |rest, _| skip_field(rest)).len().saturating_sub(self.skipped_bytes);
        let start = line.len() - left;
        start..start + left.min(self.width)
    }

    fn are_equal(&self, one: &[u8], other: &[u8]) -> bool {
        if self.ignores_case { one.eq_ignore_ascii_case(other) } else { one == other }
    }
}

fn parse_number(text: &[u8], what: &str) -> Result<usize> {
    let invalid = || Failure::fatal(format!("{}: invalid number of {what}", text.escape_ascii()));
    Ok(parse_saturating(text).ok_or_else(invalid)?.try_into().unwrap_or(usize::MAX))
}

struct Printer<'a> {
    settings: Settings,
    out: &'a Output,
    has_printed: bool,
}

impl Printer<'_> {
    fn print(&mut self, input: &mut Input) -> Result {
        let Settings { terminator, prints_others, .. } = self.settings;
        // With no count and no choice to make, a line need not wait for the end of its run.
        let is_eager =
            self.settings.prints_single && self.settings.prints_repeated && !self.settings.counts;
        let (mut held, mut held_key, mut length) = (Vec::new(), 0..0, 0);
        while let Some(line) = input.line(terminator)? {
            let line = chomp(line, terminator);
            let key = self.settings.key(line);
            let continues =
                length > 0 && self.settings.are_equal(&held[held_key.clone()], &line[key.clone()]);
            if !continues && !is_eager {
                self.end_run(&held, length)?;
            }
            length = if continues { length + 1 } else { 1 };
            if continues && !prints_others {
                continue;
            }
            if is_eager {
                self.line(line, !continues)?;
            } else if continues {
                self.line(&held, length == 2)?;
            }
            line.clone_into(&mut held);
            held_key = key;
        }
        if !is_eager {
            self.end_run(&held, length)?;
        }
        if self.has_printed && self.settings.spacing.after_last {
            self.out.write(&[terminator])?;
        }
        Ok(())
    }

    fn end_run(&mut self, line: &[u8], length: i64) -> Result {
        let is_wanted = match length {
            0 => false,
            1 => self.settings.prints_single,
            _ => self.settings.prints_repeated,
        };
        if is_wanted && self.settings.counts {
            Spec { width: 7, ..Spec::default() }.signed(length, &mut self.out)?;
            self.out.write(b" ")?;
        }
        if is_wanted { self.line(line, false) } else { Ok(()) }
    }

    fn line(&mut self, line: &[u8], begins_run: bool) -> Result {
        let Settings { spacing, terminator, .. } = self.settings;
        let is_first = !std::mem::replace(&mut self.has_printed, true);
        if begins_run && if is_first { spacing.before_first } else { spacing.between } {
            self.out.write(&[terminator])?;
        }
        self.out.line(line, terminator)
    }
}
