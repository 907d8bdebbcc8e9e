//! Generated calls of grep, sed, rg, awk and jq must do in belay what they do in bash with the real tools.

mod awk;
mod grep;
mod jq;
mod regex;
mod rg;
mod sed;

use crate::support::Scratch;
use crate::support::generated::{Errors, Random, compare_in};

fn fixture() -> Scratch {
    let scratch = Scratch::new();
    let long: String = (1..=20_000)
        .map(|number| format!("{number} {}\n", ["a", "b c", "é"][number % 3]))
        .collect();
    scratch
        .file("words", "abc abd\n\naab_ba c\nA-b.c*\néa Éb\n  cab  \nb\nabab{1}|\naaa bbb ccc\n")
        .file("short", "a\nb\nab\nc")
        .file("empty", "")
        .file("long", long)
        .file("table", "ann 10 2.5\nbob -3 1e2\n\n  cy 010 x7 extra\nann 7 .5\né:b:c 0 -0.25\n")
        .file("odd", b"ab\nc\xe9a\nb\n")
        .file("zero", "ab\0c\nb\0a\n")
        .file("tree/one.rs", "a\nb\nc\n")
        .file("tree/.hidden", "ab\n")
        .file("tree/.ignore", "*.log\n")
        .file("tree/sub/two.py", "c\nc\nba\n")
        .file("tree/sub/three.log", "a\n");
    scratch
}

fn compare(errors: Errors, case: impl Fn(&mut Random) -> String) {
    compare_in(&fixture(), errors, case);
}
