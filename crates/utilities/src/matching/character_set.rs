//! What a bracket expression stands for, in shell patterns and regular expressions alike.

use std::sync::OnceLock;

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use super::character::Character;

/// A class such as `[:alpha:]`.
#[derive(Debug)]
pub(crate) struct NamedClass {
    name: &'static str,
    ascii: u128,
    /// The members past ASCII, as the C library's UTF-8 locales have them.
    unicode: &'static str,
    scalars: OnceLock<ClassUnicode>,
}

const fn named(name: &'static str, ascii: u128, unicode: &'static str) -> NamedClass {
    NamedClass { name, ascii, unicode, scalars: OnceLock::new() }
}

const fn span(first: u8, last: u8) -> u128 {
    (u128::MAX << first) & (u128::MAX >> (127 - last))
}

const DIGIT: u128 = span(b'0', b'9');
const LOWER: u128 = span(b'a', b'z');
const UPPER: u128 = span(b'A', b'Z');
const ALNUM: u128 = DIGIT | LOWER | UPPER;
const GRAPH: u128 = span(b'!', b'~');

pub(crate) static WORD: NamedClass = named("word", ALNUM | 1 << b'_', r"[\p{Alphabetic}\p{Nd}]");
pub(crate) static SPACE: &NamedClass = &POSIX_CLASSES[0];
static POSIX_CLASSES: [NamedClass; 12] = [
    named("space", span(b'\t', b'\r') | 1 << b' ', r"[\s--[\x85\xA0\x{2007}\x{202F}]]"),
    named("alnum", ALNUM, r"[\p{Alphabetic}\p{Nd}]"),
    named("alpha", LOWER | UPPER, r"[\p{Alphabetic}\p{Nd}]"),
    named("blank", 1 << b'\t' | 1 << b' ', r"[\p{Zs}--[\xA0\x{2007}\x{202F}]]"),
    named("cntrl", span(0, 31) | 1 << 127, r"[\p{Cc}\p{Zl}\p{Zp}]"),
    named("digit", DIGIT, "[0-9]"),
    named("graph", GRAPH, r"[[^\p{Cc}\p{Cn}\s]\xA0\x{2007}\x{202F}]"),
    named("lower", LOWER, r"\p{Lowercase}"),
    named("print", GRAPH | 1 << b' ', r"[^\p{Cc}\p{Cn}\p{Zl}\p{Zp}]"),
    named("punct", GRAPH & !ALNUM, r"[[^\p{Cc}\p{Cn}\s\p{Alphabetic}\p{Nd}]\xA0\x{2007}\x{202F}]"),
    named("upper", UPPER, r"\p{Uppercase}"),
    named("xdigit", DIGIT | span(b'a', b'f') | span(b'A', b'F'), "[0-9]"),
];

impl NamedClass {
    pub fn posix(name: &[u8]) -> Option<&'static Self> {
        POSIX_CLASSES.iter().find(|class| class.name.as_bytes() == name)
    }

    fn scalars(&self) -> &ClassUnicode {
        self.scalars.get_or_init(|| {
            match regex_syntax::parse(self.unicode).map(|hir| hir.into_kind()) {
                Ok(HirKind::Class(Class::Unicode(class))) => class,
                _ => unreachable!("every named class is spelled as a Unicode class"),
            }
        })
    }

    fn contains(&self, scalar: char) -> bool {
        let ranges = self.scalars().ranges();
        let index = ranges.partition_point(|range| range.end() < scalar);
        ranges.get(index).is_some_and(|range| range.start() <= scalar)
    }
}

/// A set of characters. The Unicode tables are consulted only once text past ASCII turns up.
#[derive(Clone, Debug, Default)]
pub(crate) struct CharacterSet {
    ascii: u128,
    /// Those that reach past ASCII. Once it is finished, they are in order and do not overlap.
    ranges: Vec<(Character, Character)>,
    classes: Vec<&'static NamedClass>,
    negated: bool,
    ignore_case: bool,
}

impl CharacterSet {
    pub fn add_range(&mut self, first: Character, last: Character) {
        if first > last {
            return;
        }
        if let Some(low) = first.ascii() {
            self.ascii |= span(low, last.ascii().unwrap_or(127));
        }
        if last.ascii().is_none() {
            self.ranges.push((first, last));
        }
    }

    pub fn add_class(&mut self, class: &'static NamedClass) {
        self.ascii |= class.ascii;
        if !self.classes.iter().any(|known| known.name == class.name) {
            self.classes.push(class);
        }
    }

    /// Ends the adding of members.
    pub fn finish(mut self, negated: bool, ignore_case: bool) -> Self {
        if ignore_case {
            self.ascii |= (self.ascii & UPPER) << 32 | (self.ascii & LOWER) >> 32;
        }
        if negated {
            self.ascii = !self.ascii;
        }
        self.ranges.sort_unstable();
        self.ranges.dedup_by(|next, kept| {
            let overlaps = next.0 <= kept.1;
            if overlaps {
                kept.1 = kept.1.max(next.1);
            }
            overlaps
        });
        Self { negated, ignore_case, ..self }
    }

    /// Takes an ASCII byte out of a finished set.
    pub fn remove(&mut self, byte: u8) {
        self.ascii &= !(1 << byte);
    }

    #[inline]
    pub fn contains(&self, character: Character) -> bool {
        match character.ascii() {
            Some(byte) => self.ascii >> byte & 1 == 1,
            None => self.contains_past_ascii(character),
        }
    }

    fn contains_past_ascii(&self, character: Character) -> bool {
        let is_listed = self.lists(character)
            || character.scalar().filter(|_| self.ignore_case).is_some_and(|scalar| {
                let mut cases = ClassUnicode::new([ClassUnicodeRange::new(scalar, scalar)]);
                cases.case_fold_simple();
                let mut cases = cases.iter().flat_map(|range| range.start()..=range.end());
                cases.any(|case| self.lists(Character::from_scalar(case)))
            });
        is_listed != self.negated
    }

    fn lists(&self, character: Character) -> bool {
        let index = self.ranges.partition_point(|&(_, last)| last < character);
        self.ranges.get(index).is_some_and(|&(first, _)| first <= character)
            || character
                .scalar()
                .is_some_and(|it| self.classes.iter().any(|class| class.contains(it)))
    }

    /// The members that are Unicode scalar values past ASCII.
    pub fn past_ascii(&self) -> ClassUnicode {
        let mut members = ClassUnicode::new(self.ranges.iter().filter_map(|(first, last)| {
            Some(ClassUnicodeRange::new(first.scalar()?, last.scalar().unwrap_or(char::MAX)))
        }));
        for class in &self.classes {
            members.union(class.scalars());
        }
        if self.ignore_case {
            members.case_fold_simple();
        }
        if self.negated {
            members.negate();
        }
        members.intersect(&ClassUnicode::new([ClassUnicodeRange::new('\u{80}', char::MAX)]));
        members
    }
}
