//! Arithmetic expressions, by precedence climbing.

use super::cursor::matching_bracket;
use super::{MAX_DEPTH, is_name_byte, name_length};
use crate::tree::{BinaryOperator, Expression, Operand, OperandSubscript, UnaryOperator};

/// Why an arithmetic expression is invalid.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ExpressionError {
    pub message: &'static str,
    /// Where the offending text starts.
    pub offset: usize,
}

type Parsed<T> = Result<T, ExpressionError>;

// Binding strengths. Those of the other binary operators lie between `CHOICE` and `POWER`.
const COMMA: u8 = 0;
const ASSIGNMENT: u8 = 1;
const CHOICE: u8 = 2;
const POWER: u8 = 13;

const MAX_LENGTH: usize = 1 << 20;

/// Roughly the most memory that the tree of `text` takes.
pub fn expression_size(text: &[u8]) -> usize {
    64 * text.len().min(MAX_LENGTH)
}

/// Parses text whose `$` expansions are done. Blank text is zero.
pub fn parse_expression(text: &[u8]) -> Parsed<Expression> {
    parse_at_depth(text, 0)
}

pub(super) fn parse_at_depth(text: &[u8], depth: usize) -> Parsed<Expression> {
    let mut parser = ExpressionParser { text, position: 0, depth };
    if parser.rest().is_empty() {
        return Ok(Expression::Number(0));
    }
    if text.len() > MAX_LENGTH {
        return Err(ExpressionError { message: "expression too long", offset: text.len() });
    }
    let expression = parser.expression(COMMA)?;
    match parser.rest() {
        [] => Ok(expression),
        [b'=', ..] => Err(parser.error("attempted assignment to non-variable")),
        _ => Err(parser.error("syntax error in expression")),
    }
}

/// The binary operator that `text` starts with, its length and its binding strength.
fn binary_operator(text: &[u8]) -> Option<(BinaryOperator, usize, u8)> {
    use BinaryOperator::*;
    Some(match text {
        [b',', ..] => (Comma, 1, COMMA),
        [b'|', b'|', ..] => (Or, 2, 3),
        [b'&', b'&', ..] => (And, 2, 4),
        [b'|', ..] => (BitOr, 1, 5),
        [b'^', ..] => (BitXor, 1, 6),
        [b'&', ..] => (BitAnd, 1, 7),
        [b'=', b'=', ..] => (Equal, 2, 8),
        [b'!', b'=', ..] => (NotEqual, 2, 8),
        [b'<', b'<', ..] => (ShiftLeft, 2, 10),
        [b'>', b'>', ..] => (ShiftRight, 2, 10),
        [b'<', b'=', ..] => (LessOrEqual, 2, 9),
        [b'>', b'=', ..] => (GreaterOrEqual, 2, 9),
        [b'<', ..] => (Less, 1, 9),
        [b'>', ..] => (Greater, 1, 9),
        [b'+', ..] => (Add, 1, 11),
        [b'-', ..] => (Subtract, 1, 11),
        [b'*', b'*', ..] => (Power, 2, POWER),
        [b'*', ..] => (Multiply, 1, 12),
        [b'/', ..] => (Divide, 1, 12),
        [b'%', ..] => (Remainder, 1, 12),
        _ => return None,
    })
}

/// The assignment operator that `text` starts with: what it applies first, and its length.
fn assignment_operator(text: &[u8]) -> Option<(Option<BinaryOperator>, usize)> {
    let length = match text {
        [b'=', b'=', ..] => return None,
        [b'=', ..] => return Some((None, 1)),
        [b'<', b'<', b'=', ..] | [b'>', b'>', b'=', ..] => 3,
        [b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^', b'=', ..] => 2,
        _ => return None,
    };
    Some((binary_operator(text).map(|found| found.0), length))
}

/// Reads `10`, `010`, `0x10` or `base#digits`. As in bash, too large a number wraps round.
fn parse_number(text: &[u8]) -> Result<i64, &'static str> {
    let (base, digits) = match (memchr::memchr(b'#', text), text) {
        (Some(_), [b'0', ..]) => return Err("invalid number"),
        (Some(hash), _) if hash + 1 == text.len() => return Err("invalid integer constant"),
        (Some(hash), _) => (parse_number(&text[..hash])?, &text[hash + 1..]),
        (None, [b'0', b'x' | b'X', digits @ ..]) => (16, digits),
        (None, [b'0', digits @ ..]) => (8, digits),
        (None, _) => (10, text),
    };
    if !(2..=64).contains(&base) {
        return Err("invalid arithmetic base");
    }
    digits.iter().try_fold(0i64, |value, &byte| {
        let digit = i64::from(match byte {
            b'0'..=b'9' => byte - b'0',
            b'a'..=b'z' => byte - b'a' + 10,
            b'A'..=b'Z' => byte - b'A' + if base > 36 { 36 } else { 10 },
            b'@' => 62,
            b'_' => 63,
            _ => return Err("invalid number"),
        });
        if digit >= base {
            return Err("value too great for base");
        }
        Ok(value.wrapping_mul(base).wrapping_add(digit))
    })
}

struct ExpressionParser<'a> {
    text: &'a [u8],
    position: usize,
    depth: usize,
}

impl<'a> ExpressionParser<'a> {
    /// Skips blanks, and returns what follows.
    fn rest(&mut self) -> &'a [u8] {
        let rest = &self.text[self.position..];
        let rest = &rest[rest.iter().take_while(|byte| b" \t\n".contains(byte)).count()..];
        self.position = self.text.len() - rest.len();
        rest
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.rest().first() == Some(&byte);
        self.position += usize::from(found);
        found
    }

    fn error(&self, message: &'static str) -> ExpressionError {
        ExpressionError { message, offset: self.position }
    }

    fn nested(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Parsed<Expression>,
    ) -> Parsed<Expression> {
        if self.depth >= 2 * MAX_DEPTH {
            return Err(self.error("expression nested too deeply"));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// An expression whose operators bind at least as strongly as `weakest`.
    fn expression(&mut self, weakest: u8) -> Parsed<Expression> {
        self.nested(|parser| {
            let first = parser.assignment_or_unary(weakest)?;
            let mut left = parser.chain(first, weakest.max(CHOICE))?;
            if weakest <= CHOICE && parser.eat(b'?') {
                left = parser.choice(left)?;
            }
            if weakest == COMMA { parser.chain(left, COMMA) } else { Ok(left) }
        })
    }

    fn assignment_or_unary(&mut self, weakest: u8) -> Parsed<Expression> {
        let assignable = weakest <= ASSIGNMENT && name_length(self.rest()) > 0;
        match (self.unary()?, assignment_operator(self.rest())) {
            (Expression::Variable(target), Some((operator, length))) if assignable => {
                self.position += length;
                Ok(Expression::Assign(target, operator, Box::new(self.expression(ASSIGNMENT)?)))
            }
            (_, Some(_)) => Err(self.error("attempted assignment to non-variable")),
            (operand, None) => Ok(operand),
        }
    }

    fn chain(&mut self, first: Expression, weakest: u8) -> Parsed<Expression> {
        let mut links = Vec::new();
        while let Some((operator, length, strength)) = binary_operator(self.rest())
            && strength >= weakest
        {
            self.position += length;
            links.push((operator, self.expression((strength + 1).min(POWER))?));
        }
        Ok(if links.is_empty() { first } else { Expression::Chain(Box::new(first), links) })
    }

    fn choice(&mut self, condition: Expression) -> Parsed<Expression> {
        let then = self.expression(COMMA)?;
        if !self.eat(b':') {
            return Err(self.error("`:' expected for conditional expression"));
        }
        Ok(Expression::Choice(Box::new([condition, then, self.expression(CHOICE)?])))
    }

    fn unary(&mut self) -> Parsed<Expression> {
        let rest = self.rest();
        if let Some(by) = step(rest)
            && name_length(rest[2..].trim_ascii_start()) > 0
        {
            self.position += 2;
            return Ok(Expression::Step { target: self.operand()?, by, yields_old: false });
        }
        let operator = match rest.first() {
            Some(b'+') => UnaryOperator::Plus,
            Some(b'-') => UnaryOperator::Minus,
            Some(b'!') => UnaryOperator::Not,
            Some(b'~') => UnaryOperator::Complement,
            _ => return self.primary(),
        };
        self.position += 1;
        Ok(Expression::Unary(operator, Box::new(self.nested(Self::unary)?)))
    }

    fn primary(&mut self) -> Parsed<Expression> {
        if self.eat(b'(') {
            let inner = self.expression(COMMA)?;
            return if self.eat(b')') { Ok(inner) } else { Err(self.error("missing `)'")) };
        }
        let rest = self.rest();
        if rest.first().is_some_and(u8::is_ascii_digit) {
            let in_number = |byte: &&u8| is_name_byte(**byte) || matches!(byte, b'#' | b'@');
            let length = rest.iter().take_while(in_number).count();
            let number = parse_number(&rest[..length]).map_err(|message| self.error(message))?;
            self.position += length;
            return Ok(Expression::Number(number));
        }
        let target = self.operand()?;
        let Some(by) = step(self.rest()) else { return Ok(Expression::Variable(target)) };
        self.position += 2;
        Ok(Expression::Step { target, by, yields_old: true })
    }

    fn operand(&mut self) -> Parsed<Operand> {
        let rest = self.rest();
        let (name, after) = rest.split_at(name_length(rest));
        if name.is_empty() {
            return Err(self.error("syntax error: operand expected"));
        }
        let mut subscript = None;
        if after.starts_with(b"[") {
            let close = matching_bracket(after, b'[', b']');
            let text = &after[1..close.ok_or(self.error("bad array subscript"))?];
            let parsed = self.nested(|parser| parse_at_depth(text, parser.depth)).ok();
            subscript = Some(Box::new(OperandSubscript { text: text.to_vec(), parsed }));
            self.position += text.len() + 2;
        }
        self.position += name.len();
        Ok(Operand { name: name.to_vec(), subscript })
    }
}

/// What the `++` or `--` that `text` starts with adds.
fn step(text: &[u8]) -> Option<i64> {
    match text {
        [b'+', b'+', ..] => Some(1),
        [b'-', b'-', ..] => Some(-1),
        _ => None,
    }
}
