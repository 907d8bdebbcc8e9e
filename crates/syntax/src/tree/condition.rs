//! The expressions of `[[ ]]`, and the operators that they share with `test`.

use super::Word;

#[derive(Debug)]
pub enum Condition {
    Any(Vec<Condition>),
    All(Vec<Condition>),
    Not(Box<Condition>),
    Group(Box<Condition>),
    /// The operator's letter. A lone word is stored as `-n word`.
    Unary(u8, Word),
    Binary(Word, Comparison, Word),
}

/// The letter of a unary operator such as `-f`.
pub fn unary_test(operator: &[u8]) -> Option<u8> {
    match operator {
        [b'-', letter] if b"abcdefghknoprstuvwxzGLNORS".contains(letter) => Some(*letter),
        _ => None,
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Same,
    Different,
    Regex,
    Before,
    After,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Newer,
    Older,
    SameFile,
}

const SPELLINGS: [(&str, Comparison); 15] = [
    ("==", Comparison::Same),
    ("=", Comparison::Same),
    ("!=", Comparison::Different),
    ("=~", Comparison::Regex),
    ("<", Comparison::Before),
    (">", Comparison::After),
    ("-eq", Comparison::Equal),
    ("-ne", Comparison::NotEqual),
    ("-lt", Comparison::Less),
    ("-le", Comparison::LessOrEqual),
    ("-gt", Comparison::Greater),
    ("-ge", Comparison::GreaterOrEqual),
    ("-nt", Comparison::Newer),
    ("-ot", Comparison::Older),
    ("-ef", Comparison::SameFile),
];

impl Comparison {
    pub fn from_operator(operator: &[u8]) -> Option<Comparison> {
        SPELLINGS.iter().find(|(text, _)| text.as_bytes() == operator).map(|entry| entry.1)
    }

    pub fn operator(self) -> &'static str {
        SPELLINGS.iter().find(|entry| entry.1 == self).map_or("", |entry| entry.0)
    }

    /// Whether the operands are integers.
    pub fn is_numeric(self) -> bool {
        use Comparison::*;
        matches!(self, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual)
    }
}
