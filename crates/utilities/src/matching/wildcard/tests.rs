//! Shell patterns against the answers that bash gives.

use super::{Wildcard, WildcardOptions};

fn extended(pattern: &str) -> Wildcard {
    Wildcard::new(pattern.as_bytes(), WildcardOptions { extglob: true, ..Default::default() })
}

#[test]
fn matches_whole_texts() {
    for (pattern, yes, no) in [
        ("", "", "a"),
        ("a*b*c", "abbc", "acb"),
        ("a*a", "aa", "a"),
        ("?", "é", "ab"),
        ("[!a-c]x", "éx", "bx"),
        ("[]-]", "]", "a"),
        ("[[:upper:][:digit:]]", "É", "é"),
        (r"[a\-z]", "-", "b"),
        ("[a", "[a", "a"),
        (r"\*", "*", "a"),
        ("+(ab|c)d", "abcd", "d"),
        ("!(*.rs|*.md)", "a.c", "a.rs"),
        ("a!(b)c", "ac", "abc"),
        ("!(!(a))", "a", "aa"),
        ("*(a|)b", "aab", "aa"),
        ("@(a[)|]|b)", "a|", "a"),
    ] {
        assert!(extended(pattern).matches(yes.as_bytes()), "{pattern} {yes}");
        assert!(!extended(pattern).matches(no.as_bytes()), "{pattern} {no}");
    }
}

#[test]
fn finds_prefixes_suffixes_and_parts() {
    for (prefix, suffix, part) in [("*/", "/*", "/?*/"), ("*@(/)", "@(/)*", "/+(?)/")] {
        let text = b"a/b/c/d";
        assert_eq!(extended(prefix).shortest_prefix(text), Some(2));
        assert_eq!(extended(prefix).longest_prefix(text), Some(6));
        assert_eq!(extended(suffix).shortest_suffix(text), Some(5));
        assert_eq!(extended(suffix).longest_suffix(text), Some(1));
        assert_eq!(extended(part).find(text), Some(1..6));
    }
}

#[test]
fn follows_the_options() {
    let bytes = WildcardOptions { utf8: false, ..Default::default() };
    assert!(Wildcard::new(b"??", bytes).matches("é".as_bytes()));
    assert!(extended("a??").matches(b"a\xe2\x82"));
    let either_case = WildcardOptions { ignore_case: true, ..Default::default() };
    assert!(Wildcard::new("é[a-c]*.RS".as_bytes(), either_case).matches("ÉBx.rs".as_bytes()));
}

#[test]
fn escaped_text_has_no_magic() {
    let text = br"a*[b]\+(c)";
    let pattern = Wildcard::escape(text);
    assert!(Wildcard::has_magic(text, false) && !Wildcard::has_magic(&pattern, true));
    assert_eq!(Wildcard::unescape(&pattern), text);
    assert!(extended("@(a|.b)").starts_with_dot() && !extended("[.]b").starts_with_dot());
}

#[test]
fn hostile_patterns_finish() {
    let text = "a".repeat(200);
    for pattern in
        ["*a".repeat(50) + "b", "+(+(+(a)))b".into(), "@(".repeat(5000) + &")".repeat(5000)]
    {
        assert!(!extended(&pattern).matches(text.as_bytes()));
    }
}
