//! `diff -y`

use bstr::ByteSlice;
use unicode_width::UnicodeWidthChar;

use super::changes::Comparison;
use crate::Result;
use crate::format::Sink;
use crate::support::input::chomp;
use crate::support::output::Output;

const TAB: usize = 8;
const GUTTER: usize = 3;

pub(super) struct Columns<'a> {
    out: &'a Output,
    /// Of each column.
    width: usize,
    right_start: usize,
}

impl<'a> Columns<'a> {
    pub fn new(total_width: usize, out: &'a Output) -> Self {
        let middle = (total_width + TAB + GUTTER) / (2 * TAB) * TAB;
        let width = middle.saturating_sub(GUTTER).min(total_width.saturating_sub(middle));
        Self { out, width, right_start: if width > 0 { middle } else { total_width } }
    }

    pub fn write(&mut self, comparison: &Comparison, shows_common: bool) -> Result {
        let [old, new] = &comparison.lines;
        let ends = [old.len()..old.len(), new.len()..new.len()];
        let mut next = (0, 0);
        for [deleted, inserted] in
            comparison.changes.iter().map(|change| &change.ranges).chain([&ends])
        {
            if shows_common {
                let mut common = old[next.0..deleted.start].iter().zip(&new[next.1..]);
                common.try_for_each(|(left, right)| self.row(left, b' ', right))?;
            }
            let (left, right) = (&old[deleted.clone()], &new[inserted.clone()]);
            for index in 0..left.len().max(right.len()) {
                let (left, right) = (left.get(index).copied(), right.get(index).copied());
                let mark = match (left.map(is_whole), right.map(is_whole)) {
                    (None, _) => b'>',
                    (_, None) => b'<',
                    (Some(true), Some(false)) => b'/',
                    (Some(false), Some(true)) => b'\\',
                    _ => b'|',
                };
                self.row(left.unwrap_or_default(), mark, right.unwrap_or_default())?;
            }
            next = (deleted.end, inserted.end);
        }
        Ok(())
    }

    fn row(&mut self, left: &[u8], mark: u8, right: &[u8]) -> Result {
        let mut column = self.cell(left, 0)?;
        if mark != b' ' {
            let middle = (self.width + self.right_start - 1) / 2;
            self.pad(column, middle)?;
            self.out.write(&[mark])?;
            column = middle + 1;
        }
        if !chomp(right, b'\n').is_empty() {
            self.pad(column, self.right_start)?;
            self.cell(right, self.right_start)?;
        }
        if is_whole(left) || is_whole(right) { self.out.write(b"\n") } else { Ok(()) }
    }

    /// Writes as much of a line as fits, and returns how wide that was.
    fn cell(&mut self, line: &[u8], indent: usize) -> Result<usize> {
        let (mut reached, mut written) = (0, 0);
        for (start, end, character) in chomp(line, b'\n').char_indices() {
            let bytes = &line[start..end];
            let is_unbroken = reached == written;
            let fits = match character {
                '\r' => {
                    self.out.write(bytes)?;
                    self.pad(0, indent)?;
                    (reached, written) = (0, 0);
                    continue;
                }
                '\t' => {
                    reached += TAB - reached % TAB;
                    is_unbroken && reached < self.width
                }
                _ => {
                    reached += character.width().filter(|_| bytes.is_utf8()).unwrap_or(0);
                    reached <= self.width
                }
            };
            if fits {
                self.out.write(bytes)?;
                written = reached;
            }
        }
        Ok(written)
    }

    fn pad(&mut self, from: usize, to: usize) -> Result {
        let tabs = (to / TAB).saturating_sub(from / TAB);
        self.out.repeat(b'\t', tabs)?;
        self.out.repeat(b' ', if tabs > 0 { to % TAB } else { to.saturating_sub(from) })
    }
}

fn is_whole(line: &[u8]) -> bool {
    line.ends_with(b"\n")
}
