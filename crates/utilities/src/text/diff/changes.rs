//! From two texts to the list of changes between their lines.

use std::borrow::Cow;
use std::ops::Range;

use belay_gate::{Lease, Task};
use bstr::ByteSlice;
use foldhash::{HashMap, HashMapExt};

use super::{myers, prune, slide};
use crate::format::is_space;
use crate::matching::Regex;
use crate::support::input::chomp;
use crate::{Failure, Result};

/// Roughly what is kept for each line that lies between the first change and the last.
const COMPARED_LINE_SIZE: usize = 64;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Spacing {
    #[default]
    Exact,
    IgnoreTrailing,
    IgnoreAmount,
    IgnoreAll,
}

#[derive(Default)]
pub(super) struct Rules {
    /// How many lines will be shown around a change. It bounds how far a change may slide.
    pub context: usize,
    pub spacing: Spacing,
    pub ignores_case: bool,
    pub ignores_blank_lines: bool,
    pub ignored_lines: Vec<Regex>,
    pub is_minimal: bool,
}

impl Rules {
    pub fn compares_bytes(&self) -> bool {
        self.spacing == Spacing::Exact && !self.ignores_case
    }

    pub fn ignores_changes(&self) -> bool {
        self.ignores_blank_lines || !self.ignored_lines.is_empty()
    }

    /// The form that all lines which count as equal share.
    fn canonical<'a>(&self, line: &'a [u8]) -> Cow<'a, [u8]> {
        let mut line = Cow::Borrowed(self.without_trailing_space(line));
        match self.spacing {
            Spacing::IgnoreAll => line.to_mut().retain(|&byte| !is_space(byte)),
            Spacing::IgnoreAmount => {
                line = line.iter().map(|&byte| if is_space(byte) { b' ' } else { byte }).collect();
                line.to_mut().dedup_by(|next, kept| (*next, *kept) == (b' ', b' '));
            }
            Spacing::Exact | Spacing::IgnoreTrailing => {}
        }
        if self.ignores_case {
            line.to_mut().make_ascii_lowercase();
        }
        line
    }

    fn without_trailing_space<'a>(&self, line: &'a [u8]) -> &'a [u8] {
        let is_ignored = |&&byte: &&u8| self.spacing != Spacing::Exact && is_space(byte);
        &line[..line.len() - line.iter().rev().take_while(is_ignored).count()]
    }

    fn is_ignored(&self, line: &[u8]) -> Result<bool> {
        let line = chomp(line, b'\n');
        if self.ignores_blank_lines && self.without_trailing_space(line).is_empty() {
            return Ok(true);
        }
        let mut matches = self.ignored_lines.iter().map(|regex| regex.is_match(line));
        matches
            .find(|found| !matches!(found, Ok(false)))
            .unwrap_or(Ok(false))
            .map_err(Failure::from)
    }
}

/// Lines of the old text that give way to lines of the new.
pub(super) struct Change {
    pub ranges: [Range<usize>; 2],
    /// It is shown only when it falls within the hunk of one that is not.
    pub is_ignored: bool,
}

pub(super) struct Comparison<'a> {
    /// Of the old text and the new, with their newlines.
    pub lines: [Vec<&'a [u8]>; 2],
    pub changes: Vec<Change>,
    _lease: Lease,
}

impl<'a> Comparison<'a> {
    pub fn new(texts: [&'a [u8]; 2], rules: &Rules, task: &Task) -> Result<Self> {
        let count: usize = texts.iter().map(|text| memchr::memchr_iter(b'\n', text).count()).sum();
        let _lease = task.hold(count * size_of::<&[u8]>())?;
        let lines = texts.map(|text| text.lines_with_terminator().collect::<Vec<_>>());
        let (skipped, middles) = without_common_ends(&lines, rules.context);
        let _tables = task.hold((middles[0].len() + middles[1].len()) * COMPARED_LINE_SIZE)?;
        let changed = mark_changed(middles, rules, task)?;
        let mut comparison = Self { changes: collect_changes(&changed, skipped), lines, _lease };
        if rules.ignores_changes() {
            comparison.mark_ignored(rules, task)?;
        }
        Ok(comparison)
    }

    pub fn differs(&self) -> bool {
        self.changes.iter().any(|change| !change.is_ignored)
    }

    fn mark_ignored(&mut self, rules: &Rules, task: &Task) -> Result {
        for change in &mut self.changes {
            change.is_ignored = true;
            let sides = self.lines.iter().zip(change.ranges.clone());
            for line in sides.flat_map(|(lines, range)| &lines[range]) {
                task.check()?;
                change.is_ignored = change.is_ignored && rules.is_ignored(line)?;
            }
        }
        Ok(())
    }
}

type Lines<'l, 'a> = [&'l [&'a [u8]]; 2];

/// How many lines were cut from the start, and what is left. `margin` lines stay at either end.
fn without_common_ends<'l, 'a>(
    [old, new]: &'l [Vec<&'a [u8]>; 2],
    margin: usize,
) -> (usize, Lines<'l, 'a>) {
    let leading = old.iter().zip(new).take_while(|(a, b)| a == b).count().saturating_sub(margin);
    let (old, new) = (&old[leading..], &new[leading..]);
    let trailing = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
    (leading, [old, new].map(|lines| &lines[..lines.len() - trailing.saturating_sub(margin)]))
}

/// For each line of each text, whether it is part of a change.
fn mark_changed(lines: Lines, rules: &Rules, task: &Task) -> Result<[Vec<bool>; 2]> {
    let (classes, class_count) = classify(lines, rules, task)?;
    let mut changed = [0, 1].map(|side| match rules.is_minimal {
        true => vec![false; classes[side].len()],
        false => prune::hopeless_lines(&classes[side], &classes[1 - side], class_count),
    });
    let kept = [0, 1].map(|side| {
        let pairs = classes[side].iter().zip(&changed[side]);
        pairs.filter(|(_, is_pruned)| !**is_pruned).map(|(class, _)| *class).collect::<Vec<_>>()
    });
    let edits = myers::edits(&kept[0], &kept[1], rules.is_minimal, task)?;
    for (marks, edits) in changed.iter_mut().zip(edits) {
        let open: Vec<&mut bool> = marks.iter_mut().filter(|is_pruned| !**is_pruned).collect();
        open.into_iter().zip(edits).for_each(|(mark, is_edited)| *mark = is_edited);
    }
    let [old, new] = &mut changed;
    slide::tidy(old, &classes[0], new, task)?;
    slide::tidy(new, &classes[1], old, task)?;
    Ok(changed)
}

/// Numbers the lines, so that those which count as equal have the same number.
fn classify(lines: Lines, rules: &Rules, task: &Task) -> Result<([Vec<u32>; 2], usize)> {
    let mut known = HashMap::with_capacity(lines[0].len());
    let mut classes = [Vec::new(), Vec::new()];
    for (classes, lines) in classes.iter_mut().zip(lines) {
        for line in lines {
            task.check()?;
            let next = known.len() as u32;
            classes.push(*known.entry(rules.canonical(line)).or_insert(next));
        }
    }
    Ok((classes, known.len()))
}

fn collect_changes(changed: &[Vec<bool>; 2], skipped: usize) -> Vec<Change> {
    let (mut changes, mut at) = (Vec::new(), [0, 0]);
    while at[0] <= changed[0].len() && at[1] <= changed[1].len() {
        let ranges = [0, 1].map(|side| {
            let start = skipped + at[side];
            let length = changed[side][at[side]..].iter().take_while(|&&mark| mark).count();
            at[side] += length + 1;
            start..start + length
        });
        if !ranges.iter().all(Range::is_empty) {
            changes.push(Change { ranges, is_ignored: false });
        }
    }
    changes
}
