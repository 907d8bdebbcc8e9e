//! Splits an awk program into tokens, one at a time, since only the parser knows when `/` opens a pattern.

use super::value::leading_number;
use crate::matching::escape::awk_escape;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Number(f64),
    Text(Vec<u8>),
    /// A name or a keyword.
    Word(&'a str),
    Symbol(&'static str),
    Newline,
    End,
}

/// Longer symbols come before their prefixes.
const SYMBOLS: [&str; 44] = [
    "**=", "**", "+=", "-=", "*=", "/=", "%=", "^=", "==", "!=", "<=", ">=", "++", "--", "&&",
    "||", ">>", "!~", "|&", "::", "{", "}", "(", ")", "[", "]", ";", ",", "+", "-", "*", "/", "%",
    "^", "!", "<", ">", "|", "?", ":", "~", "$", "=", "@",
];

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    source: &'a [u8],
    at: usize,
    /// Where the latest token began.
    pub start: usize,
    /// Letters that followed a backslash in a string to no effect.
    pub needless_escapes: Vec<u8>,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a [u8]) -> Self {
        Self { source, at: 0, start: 0, needless_escapes: Vec::new() }
    }

    /// Whether `(` follows the latest token with no space, as in a call of the user's function.
    pub fn touches_parenthesis(&self) -> bool {
        self.source.get(self.at) == Some(&b'(')
    }

    pub fn next(&mut self) -> Result<Token<'a>, &'static str> {
        self.skip_space();
        self.start = self.at;
        let rest = &self.source[self.at..];
        let (token, length) = match rest {
            [] => (Token::End, 0),
            [b'\n', ..] => (Token::Newline, 1),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                let (number, length) = constant(rest);
                (Token::Number(number), length)
            }
            [b'"', inside @ ..] => {
                let length = string_length(inside).ok_or("unterminated string")?;
                (Token::Text(unescape(&inside[..length], &mut self.needless_escapes)), length + 2)
            }
            _ => match leading_name(rest) {
                "" => {
                    let symbol = SYMBOLS.iter().find(|symbol| rest.starts_with(symbol.as_bytes()));
                    symbol
                        .map(|symbol| (Token::Symbol(symbol), symbol.len()))
                        .ok_or("invalid character")?
                }
                name => (Token::Word(name), name.len()),
            },
        };
        self.at += length;
        Ok(token)
    }

    fn skip_space(&mut self) {
        loop {
            self.at += match &self.source[self.at..] {
                [b' ' | b'\t' | b'\r', ..] => 1,
                [b'\\', b'\n', ..] => 2,
                [b'\\', b'\r', b'\n', ..] => 3,
                comment @ [b'#', ..] => memchr::memchr(b'\n', comment).unwrap_or(comment.len()),
                _ => return,
            };
        }
    }

    /// Reads again from the latest token, a slash, as a pattern.
    pub fn pattern(&mut self) -> Option<&'a [u8]> {
        let inside = &self.source[self.start + 1..];
        let (mut at, mut brackets) = (0, 0);
        loop {
            match &inside[at..] {
                [] | [b'\n', ..] => return None,
                [b'/', ..] if brackets == 0 => break,
                [b'\\', _, ..] => at += 1,
                [b'[', b':', ..] if brackets > 0 => brackets += 1,
                [b'[', after @ ..] if brackets == 0 => {
                    brackets = 1;
                    at += [&b"]"[..], b"^]"]
                        .iter()
                        .find(|start| after.starts_with(start))
                        .map_or(0, |start| start.len());
                }
                [b']', ..] if brackets > 0 => brackets -= 1,
                _ => {}
            }
            at += 1;
        }
        self.at = self.start + at + 2;
        Some(&inside[..at])
    }
}

/// The variable name at the start of `text`, which may be empty.
pub(super) fn leading_name(text: &[u8]) -> &str {
    if text.first().is_some_and(u8::is_ascii_digit) {
        return "";
    }
    let length =
        text.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
    str::from_utf8(&text[..length]).unwrap_or_default()
}

/// A number as program text spells it, where hexadecimal and octal are allowed, and its length.
pub(super) fn constant(text: &[u8]) -> (f64, usize) {
    let in_radix = |digits: &[u8], radix| {
        let values = digits.iter().map_while(|&digit| char::from(digit).to_digit(radix));
        values.fold((0.0, 0), |(value, count), digit| {
            (value * f64::from(radix) + f64::from(digit), count + 1)
        })
    };
    let decimal = leading_number(text);
    match text {
        [b'0', b'x' | b'X', digits @ ..] if digits.first().is_some_and(u8::is_ascii_hexdigit) => {
            let (value, count) = in_radix(digits, 16);
            (value, count + 2)
        }
        [b'0', ..] => {
            Some(in_radix(text, 8)).filter(|octal| octal.1 == decimal.1).unwrap_or(decimal)
        }
        _ => decimal,
    }
}

fn string_length(inside: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        match inside.get(at)? {
            b'"' => return Some(at),
            b'\n' => return None,
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}

/// Replaces the escapes of a string, noting each letter that needed no backslash.
pub(super) fn unescape(mut rest: &[u8], needless: &mut Vec<u8>) -> Vec<u8> {
    let mut text = Vec::with_capacity(rest.len());
    loop {
        let byte;
        (byte, rest) = match rest {
            [] => return text,
            [b'\\', b'\n', after @ ..] => {
                rest = after;
                continue;
            }
            [b'\\', letter, after @ ..] => awk_escape(&rest[1..]).unwrap_or_else(|| {
                if !b"\\\"".contains(letter) && !needless.contains(letter) {
                    needless.push(*letter);
                }
                (*letter, after)
            }),
            [byte, after @ ..] => (*byte, after),
        };
        text.push(byte);
    }
}
