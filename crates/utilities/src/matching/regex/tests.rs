//! Regular expressions against the answers that GNU tools give, on both engines.

use belay_gate::Task;

use super::{Bounds, Captures, Dialect, Regex, RegexError, RegexOptions};

/// The pattern as the backtracker alone runs it, and as the automata alone do.
fn both_engines(pattern: &str, dialect: Dialect) -> [Regex; 2] {
    [usize::MAX, 0].map(|steps| {
        Regex::compile(pattern.as_bytes(), RegexOptions::new(dialect), steps, &Task::new(None))
            .expect(pattern)
    })
}

#[test]
fn matches_are_leftmost_then_longest() {
    for (dialect, pattern, text, expected) in [
        (Dialect::Extended, "a|ab|abc", "xabcd", Some(1..4)),
        (Dialect::Extended, "a?(ab)?", "ab.", Some(0..2)),
        (Dialect::Extended, "(a*)*b", "aab", Some(0..3)),
        (Dialect::Extended, "a{,2}", "aaa", Some(0..2)),
        (Dialect::Extended, r"\<é\w+\>", "xéa éaé.", Some(5..10)),
        (Dialect::Extended, "[[:space:]]$", "a \nb", None),
        (Dialect::Basic, r"*a^$b", "*a^$b", Some(0..5)),
        (Dialect::Basic, r"\(^a\|b$\)\+", "cab", Some(2..3)),
        (Dialect::Basic, r"\(a*\)b\1", "aaba", Some(1..4)),
        (Dialect::GrepExtended, "a{1", "a{1", Some(0..3)),
        (Dialect::GrepFixed, "a.\na.c", "abc a.c", Some(4..7)),
        (Dialect::Awk, r"[\]\t]\y\101", "]A", Some(0..2)),
    ] {
        for regex in both_engines(pattern, dialect) {
            assert_eq!(regex.find_at(text.as_bytes(), 0), Ok(expected.clone()), "{pattern}");
            assert_eq!(regex.is_match(text.as_bytes()), Ok(expected.is_some()), "{pattern}");
        }
    }
}

#[test]
fn groups_follow_the_longest_match() {
    for regex in both_engines("(a|ab)(c|bcd)(x)?", Dialect::Extended) {
        let mut captures = Captures::default();
        assert_eq!(regex.captures_at(b"abcd.", 0, &mut captures), Ok(Some(0..4)));
        assert_eq!([1, 2, 3].map(|group| captures.get(group)), [Some(0..1), Some(1..4), None]);
    }
}

#[test]
fn a_dot_does_not_match_an_invalid_byte() {
    for regex in both_engines("a.*", Dialect::Basic) {
        assert_eq!(regex.find_at(b"ab\xffc", 0), Ok(Some(0..2)));
    }
}

#[test]
fn the_engines_agree_beside_stray_bytes() {
    fn rows(pieces: &[&[u8]], length: u32) -> Vec<Vec<u8>> {
        let piece = |row: usize, place| pieces[row / pieces.len().pow(place) % pieces.len()];
        let row = |row| (0..length).flat_map(|place| piece(row, place).to_vec()).collect();
        (0..pieces.len().pow(length)).map(row).collect()
    }
    let atoms: [&[u8]; _] =
        [b"a", b"-", b".", b"\xa9", b"\xc3", b"|", br"\b", br"\B", br"\<", br"\>"];
    let texts = rows(&[b"a", b"-", "é".as_bytes(), b"\xa9", b"\xc3"], 3);
    for pattern in rows(&atoms, 2) {
        for bounds in [Bounds::Anything, Bounds::Word] {
            let options = RegexOptions { bounds, ..RegexOptions::new(Dialect::GrepExtended) };
            let engines = [usize::MAX, 0].map(|steps| {
                Regex::compile(&pattern, options, steps, &Task::new(None)).expect("valid")
            });
            for text in &texts {
                let [backtracked, by_automata] = engines.each_ref().map(|regex| {
                    let mut matches = regex.matches(text);
                    let next = || matches.next_with(&mut Captures::default()).expect("an answer");
                    (regex.is_match(text), std::iter::from_fn(next).collect::<Vec<_>>())
                });
                let (pattern, text) = (pattern.escape_ascii(), text.escape_ascii());
                assert_eq!(backtracked, by_automata, "{pattern} as {bounds:?} in {text}");
            }
        }
    }
}

#[test]
fn bad_patterns_are_named() {
    for (pattern, error) in [
        ("*a".into(), RegexError::NothingToRepeat),
        ("a{1".into(), RegexError::UnclosedInterval),
        ("a{2,1}".into(), RegexError::Interval),
        ("[z-a]".into(), RegexError::RangeEnd),
        ("[:space:]".into(), RegexError::ClassOutsideBracket),
        (r"(a)|\1".into(), RegexError::BackReference),
        ("a)".into(), RegexError::UnopenedGroup),
        ("(((ab){999}){999}){999}".into(), RegexError::TooBig),
        ("(".repeat(100_000), RegexError::TooBig),
        (format!("a{}", "*".repeat(100_000)), RegexError::TooBig),
    ] {
        let found = Regex::new(
            pattern.as_bytes(),
            RegexOptions::new(Dialect::SedExtended),
            &Task::new(None),
        )
        .err();
        assert_eq!(found, Some(error));
    }
}

#[test]
fn only_back_references_can_run_out_of_steps() {
    let text = "a".repeat(60) + "cb";
    let compile = |pattern: &[u8]| {
        Regex::new(pattern, RegexOptions::new(Dialect::Extended), &Task::new(None)).expect("valid")
    };
    assert_eq!(compile(b"^(a|aa)*b").is_match(text.as_bytes()), Ok(false));
    assert_eq!(compile(br"^(a|aa)*\1b").is_match(text.as_bytes()), Err(RegexError::BacktrackLimit));
}

#[test]
fn a_huge_automaton_is_refused_without_being_built() {
    for pattern in [r"\W{,33}{,}{32767}x", r"(\w{1000}){1000}"] {
        let [_, automata] = both_engines(pattern, Dialect::Extended);
        assert_eq!(automata.is_match(b"a"), Err(RegexError::TooBig));
    }
}
