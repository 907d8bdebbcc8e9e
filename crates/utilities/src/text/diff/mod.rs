//! `diff`
//!
//! When several sets of changes are equally short, it picks the one that GNU diff does.

mod changes;
mod files;
mod hunks;
mod myers;
mod prune;
mod settings;
mod side_by_side;
mod slide;
mod tree;

use belay_gate::Task;
use changes::{Comparison, Rules};
use settings::{Flag, Settings};

use super::operands::diffutils_miscount;
use crate::format::Sink;
use crate::{Context, Result, Utility};

pub(super) const DIFF: Utility = Utility {
    name: "diff",
    summary: "show how files or folders differ, line by line",
    usage: "[OPTION]... OLD NEW",
    options: Flag::ROWS,
    failure_status: 2,
    main,
};

/// Writes what `diff -U CONTEXT` prints after its two header lines, which is nothing for equal texts.
pub fn write_unified_hunks(
    old: &[u8],
    new: &[u8],
    context: usize,
    task: &Task,
    sink: &mut impl Sink,
) -> Result {
    let comparison = Comparison::new([old, new], &Rules { context, ..Rules::default() }, task)?;
    hunks::Writer::new(&comparison, false, sink).unified(context)
}

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    let settings = Settings::new(context, &parsed)?;
    match parsed.operands[..] {
        [old, new] => tree::compare(context, &settings, [old, new]),
        _ => Err(diffutils_miscount(context, &parsed.operands, 2)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hunks_are_written_for_two_texts() {
        let mut hunks = Vec::new();
        write_unified_hunks(b"a\nb\nc\n", b"a\nb\nd", 1, &Task::new(None), &mut hunks)
            .expect("small");
        assert_eq!(hunks, b"@@ -2,2 +2,2 @@\n b\n-c\n+d\n\\ No newline at end of file\n");
    }
}
