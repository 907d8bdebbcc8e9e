//! Choosing where a run of changed lines goes, when equal lines at its ends let it move.

use belay_gate::{Stop, Task};

/// Joins runs that can be made to touch. Then each goes as late as it can, unless on the way it
/// stands opposite a change of the other text, with which it makes one replacement.
pub(super) fn tidy(
    changed: &mut [bool],
    classes: &[u32],
    other: &[bool],
    task: &Task,
) -> Result<(), Stop> {
    // For each count of unchanged lines, whether the other text has a change just after them.
    let has_opposite: Vec<bool> = other.split(|&mark| !mark).map(|run| !run.is_empty()).collect();
    let mut run = Run { changed, classes, start: 0, end: 0, unchanged_before: 0 };
    while run.find_next() {
        let mut paired_end;
        loop {
            task.check()?;
            let length = run.end - run.start;
            while run.can_rise() {
                run.rise();
                run.absorb_earlier();
            }
            paired_end = has_opposite[run.unchanged_before].then_some(run.end);
            while run.can_sink() {
                run.sink();
                paired_end = has_opposite[run.unchanged_before].then_some(run.end).or(paired_end);
            }
            if run.end - run.start == length {
                break;
            }
        }
        while paired_end.is_some_and(|end| end < run.end) {
            run.rise();
        }
    }
    Ok(())
}

struct Run<'a> {
    changed: &'a mut [bool],
    classes: &'a [u32],
    start: usize,
    end: usize,
    unchanged_before: usize,
}

impl Run<'_> {
    fn find_next(&mut self) -> bool {
        let Some(gap) = self.changed[self.end..].iter().position(|&mark| mark) else {
            return false;
        };
        self.unchanged_before += gap;
        (self.start, self.end) = (self.end + gap, self.end + gap);
        self.absorb_later();
        true
    }

    fn can_rise(&self) -> bool {
        self.start > 0 && self.classes[self.start - 1] == self.classes[self.end - 1]
    }

    fn can_sink(&self) -> bool {
        self.classes.get(self.end) == Some(&self.classes[self.start])
    }

    fn rise(&mut self) {
        (self.start, self.end) = (self.start - 1, self.end - 1);
        self.changed.swap(self.start, self.end);
        self.unchanged_before -= 1;
    }

    fn sink(&mut self) {
        self.changed.swap(self.start, self.end);
        (self.start, self.end) = (self.start + 1, self.end + 1);
        self.unchanged_before += 1;
        self.absorb_later();
    }

    fn absorb_earlier(&mut self) {
        self.start -= self.changed[..self.start].iter().rev().take_while(|&&mark| mark).count();
    }

    fn absorb_later(&mut self) {
        self.end += self.changed[self.end..].iter().take_while(|&&mark| mark).count();
    }
}
