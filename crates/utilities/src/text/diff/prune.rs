//! Setting lines aside before the search, which makes it much shorter on real files.
//!
//! A line that the other text lacks must be a change. So is a very common line, such as an empty
//! one, in the thick of such lines, where matching it would only break a change into crumbs.

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Kept,
    Unmatched,
    Common,
}

use Verdict::{Common, Kept, Unmatched};

/// For each of `lines`, whether to call it changed without searching.
pub(super) fn hopeless_lines(lines: &[u32], others: &[u32], class_count: usize) -> Vec<bool> {
    let mut occurrences = vec![0u32; class_count];
    others.iter().for_each(|&class| occurrences[class as usize] += 1);
    let many = 5 * rough_root(lines.len() / 64);
    let verdict = |&class: &u32| match occurrences[class as usize] as usize {
        0 => Unmatched,
        count if count > many => Common,
        _ => Kept,
    };
    let mut verdicts: Vec<Verdict> = lines.iter().map(verdict).collect();
    verdicts.split_mut(|verdict| *verdict == Kept).for_each(reconsider);
    verdicts.into_iter().map(|verdict| verdict != Kept).collect()
}

/// The largest power of two whose square is at most `number`, and at least one.
pub(super) fn rough_root(number: usize) -> usize {
    1 << (number.max(1).ilog2() / 2)
}

/// Keeps the common lines of a run, except those that are few and well inside it.
fn reconsider(run: &mut [Verdict]) {
    let first = run.iter().position(|verdict| *verdict == Unmatched).unwrap_or(run.len());
    let end = run.iter().rposition(|verdict| *verdict == Unmatched).map_or(first, |last| last + 1);
    run[..first].fill(Kept);
    run[end..].fill(Kept);
    let run = &mut run[first..end];
    let are_dense = run.iter().filter(|verdict| **verdict == Common).count() * 4 > run.len();
    let longest = if are_dense { 0 } else { rough_root(run.len() / 4) };
    for stretch in run.split_mut(|verdict| *verdict == Unmatched) {
        if stretch.len() > longest {
            stretch.fill(Kept);
        }
    }
    keep_near_edge(run.iter_mut());
    keep_near_edge(run.iter_mut().rev());
}

/// The edge reaches to three unmatched lines in a row, or to the first that is eight lines in.
fn keep_near_edge<'a>(run: impl Iterator<Item = &'a mut Verdict>) {
    let mut in_a_row = 0;
    for (distance, verdict) in run.enumerate() {
        if *verdict != Unmatched {
            (*verdict, in_a_row) = (Kept, 0);
        } else if distance >= 8 || in_a_row == 2 {
            return;
        } else {
            in_a_row += 1;
        }
    }
}
