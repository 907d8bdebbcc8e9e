//! Evaluating arithmetic, in 64 bits that wrap round.

use std::borrow::Cow;

use belay_syntax::tree::{Arithmetic, BinaryOperator, Expression, Operand, UnaryOperator, Word};
use belay_syntax::{expression_size, parse_expression, parse_index};
use bstr::ByteSlice;

use super::fields::Mode;
use super::text::decimal;
use crate::interpreter::{Flow, Location, Shell};
use crate::state::{Flag, Key};

/// Variables whose values name each other this many times over are taken to be in a circle.
const MAX_INDIRECTIONS: usize = 1024;

/// The value of a decimal number with nothing else to it.
fn plain_number(text: &[u8]) -> Option<i64> {
    const MOST_DIGITS: usize = 20;
    let (sign, digits) = text.strip_prefix(b"-").map_or((1, text), |digits| (-1, digits));
    if !matches!(digits, [b'0'] | [b'1'..=b'9', ..]) || digits.len() > MOST_DIGITS {
        return None;
    }
    digits.iter().try_fold(0i64, |value, digit| {
        let digit = digit.is_ascii_digit().then(|| sign * i64::from(digit - b'0'))?;
        Some(value.wrapping_mul(10).wrapping_add(digit))
    })
}

fn apply(operator: BinaryOperator, left: i64, right: i64) -> Result<i64, &'static str> {
    use BinaryOperator::*;
    Ok(match operator {
        Comma => right,
        Or => (left != 0 || right != 0).into(),
        And => (left != 0 && right != 0).into(),
        BitOr => left | right,
        BitXor => left ^ right,
        BitAnd => left & right,
        Equal => (left == right).into(),
        NotEqual => (left != right).into(),
        Less => (left < right).into(),
        LessOrEqual => (left <= right).into(),
        Greater => (left > right).into(),
        GreaterOrEqual => (left >= right).into(),
        ShiftLeft => left.wrapping_shl(right as u32),
        ShiftRight => left.wrapping_shr(right as u32),
        Add => left.wrapping_add(right),
        Subtract => left.wrapping_sub(right),
        Multiply => left.wrapping_mul(right),
        Divide | Remainder if right == 0 => return Err("division by 0"),
        Divide => left.wrapping_div(right),
        Remainder => left.wrapping_rem(right),
        Power if right < 0 => return Err("exponent less than 0"),
        Power => {
            let per_high_bit = left.wrapping_pow(1 << 31).wrapping_pow(2);
            left.wrapping_pow(right as u32)
                .wrapping_mul(per_high_bit.wrapping_pow((right >> 32) as u32))
        }
    })
}

impl Shell {
    pub(crate) fn evaluate_arithmetic(&mut self, arithmetic: &Arithmetic) -> Flow<i64> {
        match &arithmetic.parsed {
            Some(expression) => self.evaluate(expression, &arithmetic.word.text),
            None => {
                let text = self.expand_for_evaluation(&arithmetic.word)?;
                self.evaluate_text(&text)
            }
        }
    }

    /// Expands text whose subscripts are still to be evaluated.
    pub(crate) fn expand_for_evaluation(&mut self, word: &Word) -> Flow<Vec<u8>> {
        Ok(self.expand_joined(word, Mode::Arithmetic)?.text)
    }

    pub(crate) fn evaluate_text(&mut self, text: &[u8]) -> Flow<i64> {
        if let Some(number) = plain_number(text) {
            return Ok(number);
        }
        let _tree = self.hold(expression_size(text))?;
        let expression = match parse_expression(text) {
            Ok(expression) => expression,
            Err(error) => {
                let token = text[error.offset..].as_bstr();
                let problem = format!("{} (error token is \"{token}\")", error.message);
                return self.arithmetic_failure(text, &problem);
            }
        };
        if self.indirections >= MAX_INDIRECTIONS {
            return self.arithmetic_failure(text, "expression recursion level exceeded");
        }
        self.caller.task().check()?;
        self.indirections += 1;
        let value = self.descend(|shell| shell.evaluate(&expression, text));
        self.indirections -= 1;
        value
    }

    fn arithmetic_failure(&self, source: &[u8], problem: &str) -> Flow<i64> {
        self.fail(format_args!("{}: {problem}", source.trim_ascii().as_bstr()))
    }

    /// `source` is the whole text, for messages.
    fn evaluate(&mut self, expression: &Expression, source: &[u8]) -> Flow<i64> {
        match expression {
            Expression::Number(number) => Ok(*number),
            Expression::Variable(Operand { name, subscript: None })
                if let Some(number) = self.variables.plain(name).and_then(plain_number) =>
            {
                Ok(number)
            }
            Expression::Variable(operand) => {
                let location = self.locate_operand(operand)?;
                let _key = self.hold(location.size())?;
                self.number_at(&location)
            }
            Expression::Unary(operator, operand) => {
                let value = self.evaluate(operand, source)?;
                Ok(match operator {
                    UnaryOperator::Plus => value,
                    UnaryOperator::Minus => value.wrapping_neg(),
                    UnaryOperator::Not => (value == 0).into(),
                    UnaryOperator::Complement => !value,
                })
            }
            Expression::Chain(first, links) => {
                let first = self.evaluate(first, source)?;
                links.iter().try_fold(first, |left, (operator, right)| match operator {
                    BinaryOperator::And if left == 0 => Ok(0),
                    BinaryOperator::Or if left != 0 => Ok(1),
                    _ => self.combine(*operator, left, right, source),
                })
            }
            Expression::Choice(parts) => {
                let holds = self.evaluate(&parts[0], source)? != 0;
                self.evaluate(&parts[if holds { 1 } else { 2 }], source)
            }
            Expression::Assign(target, None, value) => {
                let value = self.evaluate(value, source)?;
                let location = self.locate_operand(target)?;
                self.store(&location, decimal(value), false).map(|()| value)
            }
            Expression::Assign(target, Some(operator), value) => {
                let change = |shell: &mut Self, old| shell.combine(*operator, old, value, source);
                Ok(self.update(target, change)?.1)
            }
            Expression::Step { target, by, yields_old } => {
                let (old, new) = self.update(target, |_, old| Ok(old.wrapping_add(*by)))?;
                Ok(if *yields_old { old } else { new })
            }
        }
    }

    fn combine(
        &mut self,
        operator: BinaryOperator,
        left: i64,
        right: &Expression,
        source: &[u8],
    ) -> Flow<i64> {
        let right = self.evaluate(right, source)?;
        apply(operator, left, right).or_else(|problem| self.arithmetic_failure(source, problem))
    }

    /// Changes a variable, and returns its old and new value.
    fn update(
        &mut self,
        target: &Operand,
        change: impl FnOnce(&mut Self, i64) -> Flow<i64>,
    ) -> Flow<(i64, i64)> {
        let location = self.locate_operand(target)?;
        let _key = self.hold(location.size())?;
        let old = self.number_at(&location)?;
        let new = change(self, old)?;
        self.store(&location, decimal(new), false)?;
        Ok((old, new))
    }

    fn locate_operand<'a>(&mut self, operand: &'a Operand) -> Flow<Location<'a>> {
        let mut location = self.locate(&operand.name, None)?;
        // What a nameref leads to can be huge, and an expression can name it any number of times.
        if let Cow::Owned(_) = location.name {
            self.caller.task().check()?;
        }
        if let Some(subscript) = &operand.subscript {
            location.key = Some(match &subscript.parsed {
                Some(index) if !self.is_associative(&location.name) => {
                    let index = self.evaluate(index, &subscript.text)?;
                    self.index_key(&location.name, index)
                }
                _ => self.key_from_source(&location.name, &subscript.text)?,
            });
        }
        Ok(location)
    }

    /// The key for a subscript that has not been parsed or expanded yet.
    pub(crate) fn key_from_source(&mut self, name: &[u8], source: &[u8]) -> Flow<Key> {
        match self.parse(source, parse_index)? {
            (Ok(index), _tree) => self.descend(|shell| shell.key(name, &index)),
            _ => self.fail(format_args!(
                "{}[{}]: bad array subscript",
                name.as_bstr(),
                source.as_bstr()
            )),
        }
    }

    /// A variable's value is itself an expression.
    pub(crate) fn number_at(&mut self, location: &Location) -> Flow<i64> {
        let text = match self.fetch(location) {
            Some(text) if let Some(number) = plain_number(&text) => return Ok(number),
            Some(text) => text.into_owned(),
            None if self.options.has(Flag::NoUnset)
                && !self.lookup(&location.name).is_some_and(|variable| variable.is_set()) =>
            {
                return self.unbound(&location.name);
            }
            None => return Ok(0),
        };
        self.evaluate_text(&text)
    }
}
