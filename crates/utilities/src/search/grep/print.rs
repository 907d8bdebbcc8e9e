//! What grep prints for one file.

use std::ops::Range;

use belay_gate::Stream;
use bstr::ByteSlice;

use super::settings::{Binary, Mode, Settings};
use crate::Result;
use crate::search::scan::lines::{Line, Listener, append_number};
use crate::search::scan::report::Report;
use crate::support::input::chomp;

const MATCH_COLOUR: &[u8] = b"01;31";
const NAME_COLOUR: &[u8] = b"35";
const NUMBER_COLOUR: &[u8] = b"32";
const SEPARATOR_COLOUR: &[u8] = b"36";

#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub selected: u64,
    /// A line was not printed because it is not text.
    withheld: bool,
}

pub(super) struct Printer<'a, 'r> {
    settings: &'a Settings<'a>,
    report: &'a mut Report<'r>,
    name: Option<&'a [u8]>,
    number_width: usize,
    has_nul: bool,
    has_begun: bool,
    matches: Vec<Range<usize>>,
    pub tally: Tally,
}

impl<'a, 'r> Printer<'a, 'r> {
    pub fn new(
        settings: &'a Settings,
        report: &'a mut Report<'r>,
        name: &'a [u8],
        shows_name: bool,
        stream: &Stream,
    ) -> Self {
        let size = stream
            .metadata_at_open()
            .filter(|file| file.is_file())
            .map_or(i64::MAX as u64, |file| file.size);
        let largest = size + u64::from(settings.selection.counts_lines);
        let number_width =
            if settings.initial_tab { largest.max(1).ilog10() as usize + 1 } else { 0 };
        let (name, matches, tally) = (shows_name.then_some(name), Vec::new(), Tally::default());
        Self {
            settings,
            report,
            name,
            number_width,
            has_nul: false,
            has_begun: false,
            matches,
            tally,
        }
    }

    fn separate(&mut self, line: &Line) {
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        let Some(separator) =
            self.settings.group_separator.filter(|_| is_first || line.follows_gap)
        else {
            return;
        };
        let mut text = Vec::new();
        paint(self.settings, &mut text, SEPARATOR_COLOUR, |text| text.extend_from_slice(separator));
        text.push(b'\n');
        if is_first { self.report.separate(text) } else { self.report.text().extend(text) }
    }

    /// Starts an output line for `part` of `line`, unless the part is not text.
    fn head(&mut self, line: &Line, part: Range<usize>) -> bool {
        let settings = self.settings;
        if settings.utf8
            && settings.binary != Binary::AsText
            && !line.text()[part.clone()].is_utf8()
        {
            self.tally.withheld = true;
            return false;
        }
        let (text, separator) = (self.report.text(), if line.is_selected { b':' } else { b'-' });
        let start = text.len();
        if let Some(name) = self.name {
            append_name(settings, text, name, separator);
        }
        let numbers = [
            (settings.selection.counts_lines, line.number),
            (settings.shows_offsets, line.offset + part.start as u64),
        ];
        for (_, number) in numbers.into_iter().filter(|(is_shown, _)| *is_shown) {
            paint(settings, text, NUMBER_COLOUR, |text| {
                append_number(text, number, self.number_width)
            });
            paint(settings, text, SEPARATOR_COLOUR, |text| text.push(separator));
        }
        if settings.initial_tab && text.len() > start && !part.is_empty() {
            text.push(b'\t');
        }
        true
    }

    fn print(&mut self, line: &Line) -> Result {
        let (settings, text) = (self.settings, line.text());
        let mut matches = std::mem::take(&mut self.matches);
        if (settings.only_matching || settings.colour)
            && line.is_selected != settings.selection.invert
        {
            settings.matcher.find_all(text, settings.utf8, &mut matches, self.report.task())?;
        }
        let parts = matches.drain(..).filter(|part| !part.is_empty());
        if settings.only_matching {
            for part in parts {
                if !self.head(line, part.clone()) {
                    break;
                }
                paint(settings, self.report.text(), MATCH_COLOUR, |into| {
                    into.extend_from_slice(&text[part])
                });
                self.report.text().push(settings.selection.line_end);
                self.report.relieve()?;
            }
        } else if self.head(line, 0..text.len()) {
            let mut at = 0;
            for part in parts {
                let output = self.report.text();
                output.extend_from_slice(&text[std::mem::replace(&mut at, part.end)..part.start]);
                paint(settings, output, MATCH_COLOUR, |into| into.extend_from_slice(&text[part]));
                self.report.relieve()?;
            }
            self.report.text().extend_from_slice(&text[at..]);
            self.report.text().push(settings.selection.line_end);
        } else {
            drop(parts);
        }
        self.matches = matches;
        self.report.relieve()
    }
}

impl Listener for Printer<'_, '_> {
    fn inspect(&mut self, fresh: &mut [u8], _: u64) -> bool {
        let settings = self.settings;
        if settings.binary == Binary::AsText
            || settings.selection.line_end == 0
            || fresh.find_byte(0).is_none()
        {
            return true;
        }
        if settings.binary == Binary::Skip {
            self.tally.selected = 0;
            return false;
        }
        self.has_nul = true;
        // As in GNU grep, NULs end lines from here on, which keeps the lines of binary files short.
        fresh.iter_mut().for_each(|byte| *byte = if *byte == 0 { b'\n' } else { *byte });
        true
    }

    fn find(&mut self, block: &[u8], from: usize) -> Result<Option<Range<usize>>> {
        let line_end = self.settings.selection.line_end;
        self.settings.matcher.find_lines(chomp(block, line_end), from, line_end)
    }

    fn line(&mut self, line: &Line) -> Result<bool> {
        self.tally.selected += u64::from(line.is_selected);
        if self.settings.mode != Mode::Lines {
            return Ok(self.settings.mode == Mode::Count);
        }
        if self.has_nul {
            self.tally.withheld |= line.is_selected;
            return Ok(!line.is_selected);
        }
        self.separate(line);
        self.print(line).map(|()| true)
    }

    fn before_waiting(&mut self) -> Result {
        self.report.flush()
    }
}

/// What follows the search of a file: its count, its name, or word of a match that was not printed.
pub(super) fn summary(
    settings: &Settings,
    report: &mut Report,
    name: &[u8],
    shows_name: bool,
    tally: Tally,
) {
    match (settings.mode, tally.selected) {
        (Mode::Lines, _) if tally.withheld && settings.binary == Binary::Announce => {
            report.separate(Vec::new());
            report.warn(format_args!("{}: binary file matches", name.as_bstr()));
        }
        (Mode::Count, count) => {
            if shows_name {
                append_name(settings, report.text(), name, b':');
            }
            append_number(report.text(), count, 0);
            report.text().push(b'\n');
        }
        (Mode::NameIfSelected, 1..) | (Mode::NameUnlessSelected, 0) => {
            paint(settings, report.text(), NAME_COLOUR, |text| text.extend_from_slice(name));
            report.text().push(if settings.null_after_name { 0 } else { b'\n' });
        }
        _ => {}
    }
}

fn append_name(settings: &Settings, text: &mut Vec<u8>, name: &[u8], separator: u8) {
    paint(settings, text, NAME_COLOUR, |text| text.extend_from_slice(name));
    if settings.null_after_name {
        text.push(0);
    } else {
        paint(settings, text, SEPARATOR_COLOUR, |text| text.push(separator));
    }
}

#[inline]
fn paint(settings: &Settings, text: &mut Vec<u8>, colour: &[u8], fill: impl FnOnce(&mut Vec<u8>)) {
    if settings.colour {
        text.extend([b"\x1b[", colour, b"m\x1b[K"].concat());
    }
    fill(text);
    if settings.colour {
        text.extend_from_slice(b"\x1b[m\x1b[K");
    }
}
