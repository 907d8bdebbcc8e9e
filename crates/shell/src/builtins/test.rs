//! `test` and `[`.

use belay_syntax::MAX_DEPTH;
use belay_syntax::tree::{Comparison, unary_test};
use bstr::ByteSlice;

use super::Call;
use crate::expand::text::parse_number;
use crate::interpreter::{Flow, Shell};

pub(super) fn test(shell: &mut Shell, call: &Call) -> Flow {
    Test { shell, call, rest: &[], depth: 0 }
        .by_count(call.arguments())
        .map(|holds| u8::from(!holds))
}

pub(super) fn bracket(shell: &mut Shell, call: &Call) -> Flow {
    match call.words.split_last() {
        Some((last, words)) if last == b"]" => test(shell, &Call { words, arrays: &[] }),
        _ => call.misuse(shell, "missing `]'"),
    }
}

fn comparison(operator: &[u8]) -> Option<Comparison> {
    Comparison::from_operator(operator).filter(|found| *found != Comparison::Regex)
}

fn integer(shell: &mut Shell, text: &[u8]) -> Flow<i64> {
    let refuse = || {
        shell.fail_with(2, format_args!("test: {}: integer expression expected", text.as_bstr()))
    };
    parse_number(text).map_or_else(refuse, Ok)
}

struct Test<'a> {
    shell: &'a mut Shell,
    call: &'a Call<'a>,
    rest: &'a [Vec<u8>],
    depth: usize,
}

impl<'a> Test<'a> {
    /// Up to four words are told apart by their number, as POSIX lays down.
    fn by_count(&mut self, words: &'a [Vec<u8>]) -> Flow<bool> {
        match words {
            [] => Ok(false),
            [only] => Ok(!only.is_empty()),
            [left, operator, right] if let Some(comparison) = comparison(operator) => {
                self.shell.test_binary(left, comparison, right, integer)
            }
            [left, and, right] if and == b"-a" => Ok(!left.is_empty() && !right.is_empty()),
            [left, or, right] if or == b"-o" => Ok(!left.is_empty() || !right.is_empty()),
            [not, rest @ ..] if not == b"!" && rest.len() <= 3 => Ok(!self.by_count(rest)?),
            [operator, operand] => match unary_test(operator) {
                Some(letter) => self.shell.test_unary(letter, operand),
                None => self.expected(operator, "unary operator"),
            },
            [open, inner @ .., close] if open == b"(" && close == b")" && inner.len() <= 2 => {
                self.by_count(inner)
            }
            [_, operator, _] => self.expected(operator, "binary operator"),
            _ => {
                self.rest = words;
                let holds = self.alternatives()?;
                if self.rest.is_empty() {
                    Ok(holds)
                } else {
                    self.call.misuse(self.shell, "too many arguments")
                }
            }
        }
    }

    fn expected(&self, found: &[u8], wanted: &str) -> Flow<bool> {
        self.call.misuse(self.shell, format_args!("{}: {wanted} expected", found.as_bstr()))
    }

    fn eat(&mut self, word: &str) -> bool {
        self.rest.first().is_some_and(|first| first == word.as_bytes())
            && self.rest.split_off_first().is_some()
    }

    fn alternatives(&mut self) -> Flow<bool> {
        let mut any = false;
        loop {
            let mut all = self.negated_term()?;
            while self.eat("-a") {
                all &= self.negated_term()?;
            }
            any |= all;
            if !self.eat("-o") {
                return Ok(any);
            }
        }
    }

    fn negated_term(&mut self) -> Flow<bool> {
        let mut negated = false;
        while self.eat("!") {
            negated = !negated;
        }
        Ok(if self.eat("(") { self.group()? } else { self.term()? } != negated)
    }

    fn group(&mut self) -> Flow<bool> {
        if self.depth == MAX_DEPTH {
            return self.call.misuse(self.shell, "parentheses nested too deeply");
        }
        self.depth += 1;
        let holds = self.alternatives()?;
        self.depth -= 1;
        if self.eat(")") { Ok(holds) } else { self.call.misuse(self.shell, "`)' expected") }
    }

    fn term(&mut self) -> Flow<bool> {
        self.shell.caller.task().check()?;
        let length = match self.rest {
            [] => return self.call.misuse(self.shell, "argument expected"),
            [_, operator, _, ..] if comparison(operator).is_some() => 3,
            [operator, _, ..] if unary_test(operator).is_some() => 2,
            _ => 1,
        };
        let words = self.rest.split_off(..length).unwrap_or_default();
        self.by_count(words)
    }
}
