//! Changes in the normal, context and unified formats.

use std::ops::Range;

use super::changes::{Change, Comparison};
use crate::Result;
use crate::format::Sink;

const OLD: usize = 0;
const NEW: usize = 1;
const LONGEST_FUNCTION: usize = 40;

/// Changes that are near enough to share their surroundings.
struct Hunk<'a> {
    changes: &'a [Change],
    ranges: [Range<usize>; 2],
}

pub(super) struct Writer<'a, S> {
    comparison: &'a Comparison<'a>,
    names_functions: bool,
    /// The last old line that looked like the start of a function, among the first `searched`.
    function: Option<&'a [u8]>,
    searched: usize,
    sink: &'a mut S,
}

impl<'a, S: Sink> Writer<'a, S> {
    pub fn new(comparison: &'a Comparison, names_functions: bool, sink: &'a mut S) -> Self {
        Self { comparison, names_functions, function: None, searched: 0, sink }
    }

    pub fn normal(&mut self) -> Result {
        for change in self.comparison.changes.iter().filter(|change| !change.is_ignored) {
            let [old, new] = change.ranges.clone();
            let letter = if old.is_empty() {
                'a'
            } else if new.is_empty() {
                'd'
            } else {
                'c'
            };
            self.sink.put(
                format!("{}{letter}{}\n", first_and_last(&old), first_and_last(&new)).as_bytes(),
            )?;
            self.lines("< ", OLD, old)?;
            if letter == 'c' {
                self.sink.put(b"---\n")?;
            }
            self.lines("> ", NEW, new)?;
        }
        Ok(())
    }

    pub fn unified(&mut self, context: usize) -> Result {
        for Hunk { changes, ranges: [old, new] } in hunks(self.comparison, context) {
            self.heading(
                &format!("@@ -{} +{} @@", start_and_count(&old), start_and_count(&new)),
                old.start,
            )?;
            let mut next = old.start;
            for Change { ranges: [deleted, inserted], .. } in changes {
                self.lines(" ", OLD, next..deleted.start)?;
                self.lines("-", OLD, deleted.clone())?;
                self.lines("+", NEW, inserted.clone())?;
                next = deleted.end;
            }
            self.lines(" ", OLD, next..old.end)?;
        }
        Ok(())
    }

    pub fn context(&mut self, context: usize) -> Result {
        for hunk in hunks(self.comparison, context) {
            let [old, new] = &hunk.ranges;
            self.heading("***************", old.start)?;
            self.sink.put(format!("*** {} ****\n", first_and_last(old)).as_bytes())?;
            self.context_side(&hunk, OLD, "- ")?;
            self.sink.put(format!("--- {} ----\n", first_and_last(new)).as_bytes())?;
            self.context_side(&hunk, NEW, "+ ")?;
        }
        Ok(())
    }

    fn context_side(&mut self, hunk: &Hunk, side: usize, lone_mark: &str) -> Result {
        if hunk.changes.iter().all(|change| change.ranges[side].is_empty()) {
            return Ok(());
        }
        let mut next = hunk.ranges[side].start;
        for Change { ranges, .. } in hunk.changes {
            self.lines("  ", side, next..ranges[side].start)?;
            let mark = if ranges[1 - side].is_empty() { lone_mark } else { "! " };
            self.lines(mark, side, ranges[side].clone())?;
            next = ranges[side].end;
        }
        self.lines("  ", side, next..hunk.ranges[side].end)
    }

    fn heading(&mut self, text: &str, first_line: usize) -> Result {
        self.sink.put(text.as_bytes())?;
        if self.names_functions {
            let unseen = &self.comparison.lines[OLD][self.searched.min(first_line)..first_line];
            let is_start = |line: &&[u8]| line[0].is_ascii_alphabetic() || b"$_".contains(&line[0]);
            self.function = unseen.iter().copied().rfind(is_start).or(self.function);
            self.searched = first_line;
        }
        if let Some(line) = self.function {
            self.sink.put(b" ")?;
            self.sink.put(line[..line.len().min(LONGEST_FUNCTION)].trim_ascii_end())?;
        }
        self.sink.put(b"\n")
    }

    fn lines(&mut self, mark: &str, side: usize, range: Range<usize>) -> Result {
        for line in &self.comparison.lines[side][range] {
            self.sink.put(mark.as_bytes())?;
            self.sink.put(line)?;
            if !line.ends_with(b"\n") {
                self.sink.put(b"\n\\ No newline at end of file\n")?;
            }
        }
        Ok(())
    }
}

fn hunks<'a>(comparison: &'a Comparison, context: usize) -> impl Iterator<Item = Hunk<'a>> {
    let are_near = move |earlier: &Change, later: &Change| {
        let gap = later.ranges[OLD].start - earlier.ranges[OLD].end;
        if later.is_ignored { gap < context } else { gap <= context.saturating_mul(2) }
    };
    let groups = comparison.changes.chunk_by(are_near);
    groups.filter(|changes| changes.iter().any(|change| !change.is_ignored)).map(move |changes| {
        let ranges = [OLD, NEW].map(|side| {
            let (first, last) =
                (&changes[0].ranges[side], &changes[changes.len() - 1].ranges[side]);
            let end = last.end.saturating_add(context).min(comparison.lines[side].len());
            first.start.saturating_sub(context)..end
        });
        Hunk { changes, ranges }
    })
}

/// An empty range is named by the line before it.
fn first_and_last(range: &Range<usize>) -> String {
    match range.len() {
        0 | 1 => range.end.to_string(),
        _ => format!("{},{}", range.start + 1, range.end),
    }
}

fn start_and_count(range: &Range<usize>) -> String {
    match range.len() {
        0 => format!("{},0", range.start),
        1 => range.end.to_string(),
        count => format!("{},{count}", range.start + 1),
    }
}
