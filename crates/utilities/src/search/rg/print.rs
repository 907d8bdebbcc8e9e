//! What rg prints for one file.

use std::ops::Range;

use bstr::ByteSlice;

use belay_gate::{Lease, Limit};

use super::settings::{Mode, Settings};
use crate::Result;
use crate::search::scan::lines::{Line, Listener, append_number};
use crate::search::scan::matcher::Matcher;
use crate::search::scan::report::Report;
use crate::support::input::chomp;
use crate::support::output::append_formatted;

const BYTE_ORDER_MARKS: [&[u8]; 3] = [b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"];

pub(super) struct Printer<'a, 'r> {
    settings: &'a Settings<'a>,
    report: &'a mut Report<'r>,
    name: &'a [u8],
    /// A NUL ends the search of this file, rather than only the printing of its lines.
    quits_at_nul: bool,
    first_nul: Option<u64>,
    /// What was read before a byte-order mark ended the search, so that it can be decoded.
    pub marked_start: Option<Vec<u8>>,
    has_read: bool,
    has_begun: bool,
    selected: u64,
    match_count: u64,
    matches: Vec<Range<usize>>,
}

/// Where a printed piece comes from.
#[derive(Clone, Copy)]
struct Origin {
    number: u64,
    column: Option<usize>,
    offset: u64,
    is_selected: bool,
}

impl<'a, 'r> Printer<'a, 'r> {
    pub fn new(
        settings: &'a Settings,
        report: &'a mut Report<'r>,
        name: &'a [u8],
        is_operand: bool,
    ) -> Self {
        Self {
            settings,
            report,
            name,
            quits_at_nul: !is_operand && !settings.searches_binary,
            first_nul: None,
            marked_start: None,
            has_read: false,
            has_begun: false,
            selected: 0,
            match_count: 0,
            matches: Vec::new(),
        }
    }

    /// Prints what follows the search, and says whether the file counts as a match.
    pub fn finish(mut self) -> bool {
        let (mode, layout) = (self.settings.mode, &self.settings.layout);
        if mode != Mode::Lines && self.first_nul.is_some() && self.quits_at_nul {
            return mode == Mode::NameUnlessSelected;
        }
        let is_match = (self.selected > 0) != (mode == Mode::NameUnlessSelected);
        match (mode, self.first_nul) {
            (Mode::Lines, Some(offset)) if is_match => self.mention_binary(offset),
            (Mode::Count | Mode::CountMatches, _) if is_match || layout.shows_zero => {
                self.append_name(b':');
                let counts_matches = mode == Mode::CountMatches
                    || self.settings.selection.whole && !self.settings.selection.invert;
                append_number(
                    self.report.text(),
                    if counts_matches { self.match_count } else { self.selected },
                    0,
                );
                self.report.text().push(b'\n');
            }
            (Mode::NameIfSelected | Mode::NameUnlessSelected, _) if is_match => {
                name_alone(self.settings, self.report, self.name)
            }
            _ => {}
        }
        is_match
    }

    fn mention_binary(&mut self, offset: u64) {
        let what = if self.quits_at_nul {
            "WARNING: stopped searching binary file after match"
        } else {
            "binary file matches"
        };
        let text = self.report.text();
        if self.settings.layout.shows_names {
            text.extend([self.name, b": "].concat());
        }
        append_formatted(
            text,
            format_args!("{what} (found \"\\0\" byte around offset {offset})\n"),
        );
    }

    fn append_name(&mut self, separator: u8) {
        let layout = &self.settings.layout;
        if layout.shows_names {
            self.report.text().extend_from_slice(self.name);
            self.report.text().push(if layout.null_after_name { 0 } else { separator });
        }
    }

    fn separate(&mut self, line: &Line) {
        let layout = &self.settings.layout;
        let between_groups = || layout.group_separator.map(|separator| [separator, b"\n"].concat());
        if std::mem::replace(&mut self.has_begun, true) {
            if line.follows_gap
                && let Some(separator) = between_groups()
            {
                self.report.text().extend(separator);
            }
        } else if layout.heading {
            self.report.separate(vec![b'\n']);
            self.append_name(b'\n');
        } else if let Some(separator) = between_groups() {
            self.report.separate(separator);
        }
    }

    /// Finds the matches in `line`, as offsets into `line.around`.
    fn find_matches(&mut self, line: &Line) -> Result {
        match &self.settings.matcher {
            Matcher::Rust(regex) if regex.spans_lines() => {
                let all = regex.matches_from(line.around, line.range.start);
                // Under -v, a match that starts in a line of context may run past its end.
                let is_outside =
                    |it: &Range<usize>| it.start > line.range.end || it.end > line.range.end + 1;
                let near = all.take_while(|found| !found.as_ref().is_ok_and(is_outside));
                self.matches.clear();
                let mut lease = Lease::default();
                for found in near {
                    self.matches.push(found?);
                    lease.cover(size_of_val(&self.matches[..]), self.report.task())?;
                }
            }
            matcher => {
                matcher.find_all(line.text(), true, &mut self.matches, self.report.task())?;
                self.matches.iter_mut().for_each(|found| {
                    *found = line.range.start + found.start..line.range.start + found.end
                });
            }
        }
        Ok(())
    }

    /// The text of `line` with any replacements made. The matches become offsets into it.
    fn replaced(&mut self, line: &Line) -> Result<Vec<u8>> {
        let (mut text, mut copied) = (Vec::new(), line.range.start);
        for found in &mut self.matches {
            self.report.task().check()?;
            text.extend_from_slice(
                &line.around[std::mem::replace(&mut copied, found.end)..found.start],
            );
            let start = text.len();
            match (&self.settings.matcher, self.settings.layout.replacement) {
                (Matcher::Rust(regex), Some(template)) => {
                    let most =
                        found.len().saturating_mul(memchr::memchr_iter(b'$', template).count());
                    self.report.task().within(Limit::LineLength, most)?;
                    regex.expand(line.around, found.start, template, &mut text)?
                }
                _ => text.extend_from_slice(&line.around[found.clone()]),
            }
            *found = start..text.len();
            self.report.task().within(Limit::LineLength, text.len())?;
        }
        text.extend_from_slice(&line.around[copied..line.around.len().min(line.range.end + 1)]);
        Ok(text)
    }

    fn print(&mut self, line: &Line) -> Result {
        let (settings, layout) = (self.settings, &self.settings.layout);
        let mut origin = Origin {
            number: line.number,
            column: None,
            offset: line.offset,
            is_selected: line.is_selected,
        };
        // Past the limit of -m, ripgrep still marks the lines of context that match.
        if !line.is_selected && self.selected >= settings.selection.max_count {
            origin.is_selected = settings.matcher.find_lines(line.text(), 0, b'\n')?.is_some()
                != settings.selection.invert;
        }
        self.matches.clear();
        let needs_matches =
            layout.only_matching || layout.shows_columns || layout.replacement.is_some();
        if needs_matches && origin.is_selected != settings.selection.invert {
            self.find_matches(line)?;
        }
        if self.matches.is_empty() {
            return self.print_lines(
                &line.around[line.range.start..line.around.len().min(line.range.end + 1)],
                origin,
            );
        }
        let text = self.replaced(line)?;
        if !layout.only_matching && !layout.line_per_match {
            return self
                .print_lines(&text, Origin { column: Some(self.matches[0].start), ..origin });
        }
        let (mut line_start, mut counted) = (0, 0);
        for index in 0..self.matches.len() {
            self.report.task().check()?;
            let found = self.matches[index].clone();
            for newline in memchr::memchr_iter(b'\n', &text[counted..found.start])
                .filter(|_| settings.selection.whole)
            {
                (origin.number, line_start) = (origin.number + 1, counted + newline + 1);
            }
            counted = found.start;
            let origin = Origin {
                column: Some(found.start - line_start),
                offset: line.offset + found.start as u64,
                ..origin
            };
            let whole_line =
                || text[line_start..].lines_with_terminator().next().unwrap_or_default();
            self.print_lines(
                if layout.only_matching { &text[found] } else { whole_line() },
                origin,
            )?;
        }
        Ok(())
    }

    fn print_lines(&mut self, text: &[u8], mut origin: Origin) -> Result {
        if !self.settings.selection.whole {
            return self.print_line(text, origin);
        }
        for line in text.lines_with_terminator() {
            self.print_line(line, origin)?;
            origin.number += 1;
            origin.offset += line.len() as u64;
        }
        Ok(())
    }

    fn print_line(&mut self, line: &[u8], origin: Origin) -> Result {
        let (layout, separator) =
            (&self.settings.layout, if origin.is_selected { b':' } else { b'-' });
        if !layout.heading {
            self.append_name(separator);
        }
        let text = self.report.text();
        let numbers = [
            self.settings.selection.counts_lines.then_some(origin.number),
            origin.column.filter(|_| layout.shows_columns).map(|column| column as u64 + 1),
            layout.shows_offsets.then_some(origin.offset),
        ];
        for number in numbers.into_iter().flatten() {
            append_number(text, number, 0);
            text.push(separator);
        }
        if layout.max_columns.is_none_or(|columns| line.len() as u64 <= columns) {
            text.extend_from_slice(if layout.trims {
                chomp(line, b'\n').trim_ascii_start()
            } else {
                chomp(line, b'\n')
            });
        } else if self.matches.is_empty() || layout.only_matching {
            let kind = if origin.is_selected { "matching" } else { "context" };
            append_formatted(text, format_args!("[Omitted long {kind} line]"));
        } else {
            append_formatted(
                text,
                format_args!("[Omitted long line with {} matches]", self.matches.len()),
            );
        }
        text.push(b'\n');
        self.report.relieve()
    }
}

impl Listener for Printer<'_, '_> {
    fn inspect(&mut self, fresh: &mut [u8], offset: u64) -> bool {
        if !std::mem::replace(&mut self.has_read, true)
            && BYTE_ORDER_MARKS.iter().any(|mark| fresh.starts_with(mark))
        {
            self.marked_start = Some(fresh.to_vec());
            return false;
        }
        if self.first_nul.is_none() && !self.settings.binary_as_text {
            self.first_nul = fresh.find_byte(0).map(|at| offset + at as u64);
        }
        self.first_nul.is_none() || !self.quits_at_nul
    }

    fn find(&mut self, block: &[u8], from: usize) -> Result<Option<Range<usize>>> {
        match &self.settings.matcher {
            Matcher::Rust(regex) if regex.spans_lines() => regex.find_spanned_lines(block, from),
            matcher => matcher.find_lines(chomp(block, b'\n'), from, b'\n'),
        }
    }

    fn line(&mut self, line: &Line) -> Result<bool> {
        self.selected += u64::from(line.is_selected);
        match self.settings.mode {
            Mode::Lines if self.first_nul.is_some() => return Ok(self.selected == 0),
            Mode::Lines => {
                self.separate(line);
                self.print(line)?;
            }
            Mode::Count if !self.settings.selection.whole => {}
            Mode::Count | Mode::CountMatches => {
                self.find_matches(line)?;
                self.match_count += self.matches.len() as u64;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn before_waiting(&mut self) -> Result {
        self.report.flush()
    }
}

pub(super) fn name_alone(settings: &Settings, report: &mut Report, name: &[u8]) {
    if !settings.quiet {
        report.text().extend_from_slice(name);
        report.text().push(if settings.layout.null_after_name { 0 } else { b'\n' });
    }
}
