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
}

const fn span(first: u8, last: u8) -> u128 {
    (u128::MAX << first) & (u128::MAX >> (127 - last))
}

const DIGIT: u128 = span(b'0', b'9');
const LOWER: u128 = span(b'a', b'z');
const UPPER: u128 = span(b'A', b'Z');
const ALNUM: u128 = DIGIT | LOWER | UPPER;
const GRAPH: u128 = span(b'!', b'~');

pub(crate) static WORD: NamedClass =
    NamedClass { name: "word", ascii: ALNUM | 1 << b'_', unicode: r"[\p{Alphabetic}\p{Nd}]" };
pub(crate) static SPACE: NamedClass = NamedClass {
    name: "space",
    ascii: span(b'\t', b'\r') | 1 << b' ',
    unicode: r"[\s--[\x85\xA0\x{2007}\x{202F}]]",
};
static POSIX_CLASSES: [&NamedClass; 12] = [
    &NamedClass { name: "alnum", ascii: ALNUM, unicode: r"[\p{Alphabetic}\p{Nd}]" },
    &NamedClass { name: "alpha", ascii: LOWER | UPPER, unicode: r"[\p{Alphabetic}\p{Nd}]" },
    &NamedClass {
        name: "blank",
        ascii: 1 << b'\t' | 1 << b' ',
        unicode: r"[\p{Zs}--[\xA0\x{2007}\x{202F}]]",
    },
    &NamedClass { name: "cntrl", ascii: span(0, 31) | 1 << 127, unicode: r"[\p{Cc}\p{Zl}\p{Zp}]" },
    &NamedClass { name: "digit", ascii: DIGIT, unicode: "[0-9]" },
    &NamedClass {
        name: "graph",
        ascii: GRAPH,
        unicode: r"[[^\p{Cc}\p{Cn}\s]\xA0\x{2007}\x{202F}]",
    },
    &NamedClass { name: "lower", ascii: LOWER, unicode: r"\p{Lowercase}" },
    &NamedClass {
        name: "print",
        ascii: GRAPH | 1 << b' ',
        unicode: r"[^\p{Cc}\p{Cn}\p{Zl}\p{Zp}]",
    },
    &NamedClass {
        name: "punct",
        ascii: GRAPH & !ALNUM,
        unicode: r"[[^\p{Cc}\p{Cn}\s\p{Alphabetic}\p{Nd}]\xA0\x{2007}\x{202F}]",
    },
    &SPACE,
    &NamedClass { name: "upper", ascii: UPPER, unicode: r"\p{Uppercase}" },
    &NamedClass {
        name: "xdigit",
        ascii: DIGIT | span(b'a', b'f') | span(b'A', b'F'),
        unicode: "[0-9]",
    },
];

impl NamedClass {
    pub fn posix(name: &[u8]) -> Option<&'static Self> {
        POSIX_CLASSES.iter().copied().find(|class| class.name.as_bytes() == name)
    }

    fn scalars(&self) -> ClassUnicode {
        match regex_syntax::parse(self.unicode).map(|hir| hir.into_kind()) {
            Ok(HirKind::Class(Class::Unicode(class))) => class,
            _ => unreachable!("every named class is spelled as a Unicode class"),
        }
    }
}

/// A set of characters. The Unicode tables are consulted only once text past ASCII turns up.
#[derive(Clone, Debug, Default)]
pub(crate) struct CharacterSet {
    ascii: u128,
    ranges: Vec<(Character, Character)>,
    classes: Vec<&'static NamedClass>,
    negated: bool,
    ignore_case: bool,
    past_ascii: OnceLock<ClassUnicode>,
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
        self.classes.push(class);
    }

    /// Ends the adding of members.
    pub fn finish(mut self, negated: bool, ignore_case: bool) -> Self {
        if ignore_case {
            self.ascii |= (self.ascii & UPPER) << 32 | (self.ascii & LOWER) >> 32;
        }
        if negated {
            self.ascii = !self.ascii;
        }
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
        let Some(scalar) = character.scalar() else {
            let listed =
                self.ranges.iter().any(|&(first, last)| (first..=last).contains(&character));
            return listed != self.negated;
        };
        let ranges = self.past_ascii().ranges();
        let index = ranges.partition_point(|range| range.end() < scalar);
        ranges.get(index).is_some_and(|range| range.start() <= scalar)
    }

    /// The members that are Unicode scalar values past ASCII.
    pub fn past_ascii(&self) -> &ClassUnicode {
        self.past_ascii.get_or_init(|| {
            let mut members = ClassUnicode::new(self.ranges.iter().filter_map(|(first, last)| {
                Some(ClassUnicodeRange::new(first.scalar()?, last.scalar().unwrap_or(char::MAX)))
            }));
            for class in &self.classes {
                members.union(&class.scalars());
            }
            if self.ignore_case {
                members.case_fold_simple();
            }
            if self.negated {
                members.negate();
            }
            members.intersect(&ClassUnicode::new([ClassUnicodeRange::new('\u{80}', char::MAX)]));
            members
        })
    }
}
