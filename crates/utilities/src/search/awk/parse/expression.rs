//! Parses awk's expressions, with a function for each level of precedence.

use super::{Parsed, Parser, ProgramError};
use crate::matching::{Dialect, Regex, RegexOptions};
use crate::search::awk::lexer::Token;
use crate::search::awk::program::{
    Arithmetic, Builtin, Comparison, Expression, GetlineSource, Place, Variable,
};
use crate::search::awk::value::Value;

fn number(value: f64) -> Expression {
    Expression::Constant(Value::Number(value))
}

fn arithmetic(operator: Arithmetic, left: Expression, right: Expression) -> Expression {
    Expression::Arithmetic(operator, Box::new([left, right]))
}

fn joined(items: Vec<Expression>, join: fn(Vec<Expression>) -> Expression) -> Expression {
    <[Expression; 1]>::try_from(items).map_or_else(join, |[only]| only)
}

impl Parser<'_> {
    pub(super) fn list(&mut self) -> Parsed<Vec<Expression>> {
        self.separated(",", Self::expression)
    }

    fn separated(
        &mut self,
        joiner: &str,
        item: fn(&mut Self) -> Parsed<Expression>,
    ) -> Parsed<Vec<Expression>> {
        let mut items = vec![item(self)?];
        while self.take_joiner(joiner)? {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn enclosed_list(&mut self, open: &str, close: &str) -> Parsed<Vec<Expression>> {
        self.require(open)?;
        let in_print = std::mem::take(&mut self.in_print);
        let items = if self.at(close) { Vec::new() } else { self.list()? };
        self.in_print = in_print;
        self.require(close)?;
        Ok(items)
    }

    pub(super) fn subscripts(&mut self) -> Parsed<Vec<Expression>> {
        match self.enclosed_list("[", "]")? {
            subscripts if subscripts.is_empty() => self.unexpected(),
            _ if self.at("[") => Err(ProgramError::Unsupported("nesting of arrays".into())),
            subscripts => Ok(subscripts),
        }
    }

    pub(super) fn expression(&mut self) -> Parsed<Expression> {
        self.nested(|parser| {
            let condition = joined(parser.separated("||", Self::conjunction)?, Expression::Or);
            if !parser.take_joiner("?")? {
                return Ok(condition);
            }
            let when_true = parser.expression()?;
            if !parser.take_joiner(":")? {
                return parser.unexpected();
            }
            Ok(Expression::Conditional(Box::new([condition, when_true, parser.expression()?])))
        })
    }

    fn conjunction(&mut self) -> Parsed<Expression> {
        Ok(joined(self.separated("&&", Self::relation)?, Expression::And))
    }

    /// `in`, matching and comparison.
    fn relation(&mut self) -> Parsed<Expression> {
        let depth = self.depth;
        let mut left = self.comparison()?;
        loop {
            left = if self.take("in")? {
                let keys = if let Expression::Group(keys) = left { keys } else { vec![left] };
                let membership = Expression::In(keys, self.array()?);
                self.compared(membership)?
            } else if self.take("~")? {
                Expression::Matches(Box::new([left, self.comparison()?]))
            } else if self.take("!~")? {
                Expression::Not(Box::new(Expression::Matches(Box::new([left, self.comparison()?]))))
            } else {
                self.depth = depth;
                return Ok(left);
            };
            self.deepen()?;
        }
    }

    fn comparison(&mut self) -> Parsed<Expression> {
        let mut left = self.concatenation()?;
        if !self.in_print && self.take("|")? {
            self.require("getline")?;
            left =
                Expression::Getline(GetlineSource::Command(Box::new(left)), self.getline_target()?);
        }
        self.compared(left)
    }

    fn compared(&mut self, left: Expression) -> Parsed<Expression> {
        let operator = match self.token {
            Token::Symbol("<") => Comparison::Less,
            Token::Symbol("<=") => Comparison::LessOrEqual,
            Token::Symbol("==") => Comparison::Equal,
            Token::Symbol("!=") => Comparison::NotEqual,
            Token::Symbol(">=") => Comparison::GreaterOrEqual,
            Token::Symbol(">") if !self.in_print => Comparison::Greater,
            _ => return Ok(left),
        };
        self.advance()?;
        Ok(Expression::Compare(operator, Box::new([left, self.concatenation()?])))
    }

    pub(super) fn concatenation(&mut self) -> Parsed<Expression> {
        let mut items = vec![self.sum()?];
        while match self.token {
            Token::Number(_) | Token::Text(_) | Token::Symbol("$" | "(" | "!" | "++" | "--") => {
                true
            }
            Token::Word(word) => self.at_name() || Builtin::named(word).is_some(),
            _ => false,
        } {
            items.push(self.sum()?);
        }
        Ok(joined(items, Expression::Concatenate))
    }

    fn chain(
        &mut self,
        operators: &[(&str, Arithmetic)],
        operand: fn(&mut Self) -> Parsed<Expression>,
    ) -> Parsed<Expression> {
        let depth = self.depth;
        let mut left = operand(self)?;
        while let Some(&(_, operator)) = operators.iter().find(|(symbol, _)| self.at(symbol)) {
            self.advance()?;
            self.deepen()?;
            left = arithmetic(operator, left, operand(self)?);
        }
        self.depth = depth;
        Ok(left)
    }

    fn sum(&mut self) -> Parsed<Expression> {
        self.chain(&[("+", Arithmetic::Add), ("-", Arithmetic::Subtract)], Self::product)
    }

    fn product(&mut self) -> Parsed<Expression> {
        let operators =
            [("*", Arithmetic::Multiply), ("/", Arithmetic::Divide), ("%", Arithmetic::Remainder)];
        self.chain(&operators, |parser| parser.unary(Self::power))
    }

    fn unary(&mut self, operand: fn(&mut Self) -> Parsed<Expression>) -> Parsed<Expression> {
        let Token::Symbol(operator @ ("!" | "-" | "+")) = self.token else { return operand(self) };
        self.advance()?;
        let operand = self.nested(|parser| parser.unary(operand))?;
        Ok(match operator {
            "!" => Expression::Not(Box::new(operand)),
            "-" => arithmetic(Arithmetic::Multiply, operand, number(-1.0)),
            _ => arithmetic(Arithmetic::Multiply, operand, number(1.0)),
        })
    }

    fn power(&mut self) -> Parsed<Expression> {
        let base = self.postfix()?;
        if !self.take("^")? && !self.take("**")? {
            return Ok(base);
        }
        Ok(arithmetic(Arithmetic::Power, base, self.nested(|parser| parser.unary(Self::power))?))
    }

    /// An operand, with any increment of it or assignment to it.
    fn postfix(&mut self) -> Parsed<Expression> {
        let (place, symbol) = match (self.primary()?, &self.token) {
            (Expression::Place(place), &Token::Symbol(symbol)) => (place, symbol),
            (other, _) => return Ok(other),
        };
        let operator = match symbol {
            "++" => return self.advance().map(|()| Expression::PostIncrement(place, 1.0)),
            "--" => return self.advance().map(|()| Expression::PostIncrement(place, -1.0)),
            "=" => None,
            "+=" => Some(Arithmetic::Add),
            "-=" => Some(Arithmetic::Subtract),
            "*=" => Some(Arithmetic::Multiply),
            "/=" => Some(Arithmetic::Divide),
            "%=" => Some(Arithmetic::Remainder),
            "^=" | "**=" => Some(Arithmetic::Power),
            _ => return Ok(Expression::Place(place)),
        };
        self.advance()?;
        let value = Box::new(self.expression()?);
        Ok(match operator {
            Some(operator) => Expression::Update(place, operator, value),
            None => Expression::Assign(place, value),
        })
    }

    fn primary(&mut self) -> Parsed<Expression> {
        match &self.token {
            &Token::Number(value) => self.advance().map(|()| number(value)),
            Token::Text(text) => {
                let constant = Expression::Constant(Value::text(text));
                self.advance().map(|()| constant)
            }
            Token::Symbol("/" | "/=") => self.regex(),
            Token::Symbol("(") => self.group(),
            &Token::Symbol(symbol @ ("++" | "--")) => {
                self.advance()?;
                let operator = if symbol == "++" { Arithmetic::Add } else { Arithmetic::Subtract };
                Ok(Expression::Update(self.place()?, operator, Box::new(number(1.0))))
            }
            Token::Word("getline") => self.getline(),
            &Token::Word(name) => match Builtin::named(name) {
                Some(signature) => self.builtin(name, signature),
                None if self.lexer.touches_parenthesis() => self.call(),
                None => self.place().map(Expression::Place),
            },
            _ => self.place().map(Expression::Place),
        }
    }

    fn group(&mut self) -> Parsed<Expression> {
        let items = self.enclosed_list("(", ")")?;
        if items.len() == 1 || items.len() > 1 && (self.in_print || self.at("in")) {
            Ok(Expression::Group(items))
        } else {
            self.unexpected()
        }
    }

    fn place(&mut self) -> Parsed<Place> {
        if self.take("$")? {
            return Ok(Place::Field(Box::new(self.nested(|parser| parser.unary(Self::primary))?)));
        }
        let name = self.name()?;
        let variable = self.variable(name);
        if !self.at("[") {
            return Ok(Place::Variable(variable));
        }
        self.note_array_use(variable);
        Ok(Place::Element(variable, self.subscripts()?))
    }

    fn regex(&mut self) -> Parsed<Expression> {
        let pattern = self.lexer.pattern().ok_or_else(|| self.error("unterminated regexp"))?;
        let options = RegexOptions { utf8: self.utf8, ..RegexOptions::new(Dialect::Awk) };
        let regex = Regex::new(pattern, options, self.task)
            .map_err(|error| self.error(&error.to_string()))?;
        self.advance().map(|()| Expression::Regex(regex))
    }

    fn getline_target(&mut self) -> Parsed<Option<Place>> {
        if self.at_name() || self.at("$") { self.place().map(Some) } else { Ok(None) }
    }

    fn getline(&mut self) -> Parsed<Expression> {
        self.advance()?;
        let target = self.getline_target()?;
        if !self.take("<")? {
            return Ok(Expression::Getline(GetlineSource::MainInput, target));
        }
        Ok(Expression::Getline(GetlineSource::File(Box::new(self.nested(Self::sum)?)), target))
    }

    fn call(&mut self) -> Parsed<Expression> {
        let name = self.name()?;
        let callee = self.function_named(name);
        let arguments = self.enclosed_list("(", ")")?;
        for (position, argument) in arguments.iter().enumerate() {
            if let (Some(caller), Expression::Place(Place::Variable(Variable::Local(slot)))) =
                (self.function, argument)
            {
                self.passed_on.push(((caller, *slot), (callee, position)));
            }
        }
        Ok(Expression::Call(callee, arguments))
    }

    fn builtin(
        &mut self,
        name: &str,
        (builtin, fewest, most): (Builtin, usize, usize),
    ) -> Parsed<Expression> {
        self.advance()?;
        let bare = builtin == Builtin::Length && !self.at("(");
        let arguments = if bare { Vec::new() } else { self.enclosed_list("(", ")")? };
        let count = arguments.len();
        if count == most.saturating_add(1)
            && matches!(builtin, Builtin::Split | Builtin::Asort | Builtin::Asorti | Builtin::Close)
        {
            return Err(ProgramError::Unsupported(format!("{name} with {count} arguments")));
        }
        if !(fewest..=most).contains(&count) {
            return Err(
                self.error(&format!("{count} is invalid as number of arguments for {name}"))
            );
        }
        for (_, argument) in
            arguments.iter().enumerate().filter(|(position, _)| builtin.takes_array_at(*position))
        {
            let Expression::Place(Place::Variable(variable)) = argument else {
                return Err(ProgramError::Unsupported(format!(
                    "{name} into anything but a named array"
                )));
            };
            self.note_array_use(*variable);
        }
        Ok(Expression::Builtin(builtin, arguments))
    }
}
