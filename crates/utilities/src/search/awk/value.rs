//! awk's values, and how text and numbers turn into each other.

use std::cell::RefCell;
use std::rc::Rc;

use super::array::Array;
use crate::format::{decimal_digits, is_space};
use crate::support::output::append_formatted;

pub(super) type SharedArray = Rc<RefCell<Array>>;

#[derive(Clone, Default)]
pub(super) enum Value {
    #[default]
    Unset,
    Number(f64),
    Text(Rc<Vec<u8>>),
    /// Text from outside the program, which compares as a number if it looks like one.
    Input(Rc<Vec<u8>>),
    Array(SharedArray),
}

impl Value {
    pub fn text(text: &[u8]) -> Self {
        text.to_vec().into()
    }

    pub fn input(text: &[u8]) -> Self {
        Self::Input(Rc::new(text.to_vec()))
    }

    #[inline]
    pub fn number(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Text(text) | Self::Input(text) => to_number(text),
            Self::Unset | Self::Array(_) => 0.0,
        }
    }

    /// The number that it compares as, unless it compares as text.
    pub fn numeric(&self) -> Option<f64> {
        match self {
            Self::Text(_) => None,
            Self::Input(text) => whole_number(text),
            _ => Some(self.number()),
        }
    }

    /// Its text, which is empty for a number.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Text(text) | Self::Input(text) => text,
            _ => &[],
        }
    }

    pub fn into_text(self) -> Rc<Vec<u8>> {
        match self {
            Self::Text(text) | Self::Input(text) => text,
            _ => Rc::default(),
        }
    }

    pub fn is_true(&self) -> bool {
        self.numeric().map_or(!self.bytes().is_empty(), |number| number != 0.0)
    }

    /// Roughly its share of the memory in use, without an array's elements.
    pub fn size(&self) -> usize {
        size_of::<Self>()
            + match self {
                Self::Text(text) | Self::Input(text) => {
                    (text.capacity() + 64) / Rc::strong_count(text)
                }
                Self::Unset | Self::Number(_) | Self::Array(_) => 0,
            }
    }

    /// The length of its text, unless another value shares that.
    #[inline]
    pub fn unshared_length(&self) -> usize {
        match self {
            Self::Text(text) | Self::Input(text) if Rc::strong_count(text) == 1 => text.len(),
            _ => 0,
        }
    }
}

impl From<Vec<u8>> for Value {
    fn from(text: Vec<u8>) -> Self {
        Self::Text(Rc::new(text))
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Number(count as f64)
    }
}

/// The decimal number that `text` starts with, and its length, which is zero if there is none.
#[inline]
pub(super) fn leading_number(text: &[u8]) -> (f64, usize) {
    let digits =
        |from: usize| from + text[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let signed = |from: usize| from + usize::from(matches!(text.get(from), Some(b'+' | b'-')));
    let whole_end = digits(signed(0));
    let mut end =
        if text.get(whole_end) == Some(&b'.') { digits(whole_end + 1) } else { whole_end };
    if matches!(text.get(end), Some(b'e' | b'E')) && digits(signed(end + 1)) > signed(end + 1) {
        end = digits(signed(end + 1));
    }
    if end == whole_end && signed(0) == 0 && end <= 15 {
        return (
            text[..end].iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0')) as f64,
            end,
        );
    }
    let parsed = str::from_utf8(&text[..end]).ok().and_then(|number| number.parse().ok());
    parsed.map_or((0.0, 0), |number| (number, end))
}

fn without_space(mut text: &[u8]) -> &[u8] {
    while let [first, rest @ ..] = text
        && is_space(*first)
    {
        text = rest;
    }
    text.trim_ascii_end()
}

/// As in gawk, infinity and NaN are numbers only with a sign.
fn beyond_numbers(text: &[u8]) -> Option<f64> {
    let [sign @ (b'+' | b'-'), name @ ..] = text else { return None };
    let (_, number) = [(b"inf", f64::INFINITY), (b"nan", f64::NAN)]
        .into_iter()
        .find(|(known, _)| name.eq_ignore_ascii_case(*known))?;
    Some(if *sign == b'-' { -number } else { number })
}

#[inline]
pub(super) fn to_number(text: &[u8]) -> f64 {
    let text = without_space(text);
    beyond_numbers(text).unwrap_or_else(|| leading_number(text).0)
}

/// The number that the whole of `text` spells.
pub(super) fn whole_number(text: &[u8]) -> Option<f64> {
    let text = without_space(text);
    let (number, length) = leading_number(text);
    if length > 0 && length == text.len() { Some(number) } else { beyond_numbers(text) }
}

/// Appends a number that needs no format: an integer, infinity or NaN. Says whether it was one.
#[inline]
pub(super) fn append_plain_number(number: f64, into: &mut Vec<u8>) -> bool {
    let integer = number as i64;
    if integer as f64 == number && integer != i64::MAX {
        into.extend((integer < 0).then_some(b'-'));
        into.extend_from_slice(decimal_digits(integer.unsigned_abs(), &mut [0; 20]));
    } else if !number.is_finite() {
        into.push(if number.is_sign_negative() { b'-' } else { b'+' });
        into.extend_from_slice(if number.is_nan() { b"nan" } else { b"inf" });
    } else if number.fract() == 0.0 {
        append_formatted(into, format_args!("{number:.0}"));
    } else {
        return false;
    }
    true
}
