//! Parses awk's statements.

use super::{Parsed, Parser};
use crate::search::awk::lexer::Token;
use crate::search::awk::program::{Expression, Loop, OutputKind, Place, Redirection, Statement};

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Parsed<Statement> {
        self.require("{")?;
        let mut statements = Vec::new();
        loop {
            self.skip_terminators()?;
            if self.take("}")? {
                return Ok(match <[Statement; 1]>::try_from(statements) {
                    Ok([only]) => only,
                    Err(statements) => Statement::Block(statements),
                });
            }
            statements.push(self.statement()?);
        }
    }

    fn statement(&mut self) -> Parsed<Statement> {
        self.skip_newlines()?;
        self.nested(|parser| match parser.token {
            Token::Symbol("{") => parser.block(),
            Token::Symbol(";") => parser.advance().map(|()| Statement::Block(Vec::new())),
            Token::Word("if") => parser.conditional_statement(),
            Token::Word("while") => parser.while_loop(),
            Token::Word("do") => parser.do_loop(),
            Token::Word("for") => parser.for_loop(),
            _ => {
                let statement = parser.simple_statement()?;
                if !parser.at_end_of_statement() {
                    return parser.unexpected();
                }
                parser.take(";")?;
                Ok(statement)
            }
        })
    }

    fn at_end_of_statement(&self) -> bool {
        matches!(self.token, Token::Newline | Token::Symbol(";" | "}"))
    }

    /// Reads `KEYWORD (condition)`.
    fn condition(&mut self, keyword: &str) -> Parsed<Expression> {
        self.require(keyword)?;
        self.require("(")?;
        let condition = self.expression()?;
        self.require(")")?;
        Ok(condition)
    }

    fn conditional_statement(&mut self) -> Parsed<Statement> {
        let mut branches = Vec::new();
        loop {
            branches.push((self.condition("if")?, self.statement()?));
            self.skip_newlines()?;
            if !self.take_joiner("else")? {
                return Ok(Statement::If(branches, None));
            }
            if !self.at("if") {
                return Ok(Statement::If(branches, Some(Box::new(self.statement()?))));
            }
        }
    }

    fn loop_body(&mut self) -> Parsed<Statement> {
        self.loops += 1;
        let body = self.statement();
        self.loops -= 1;
        body
    }

    fn while_loop(&mut self) -> Parsed<Statement> {
        let condition = Some(self.condition("while")?);
        Ok(Statement::Loop(Box::new(Loop {
            condition,
            tests_first: true,
            body: self.loop_body()?,
            step: None,
        })))
    }

    fn do_loop(&mut self) -> Parsed<Statement> {
        self.advance()?;
        let body = self.loop_body()?;
        self.skip_terminators()?;
        let condition = Some(self.condition("while")?);
        self.take(";")?;
        Ok(Statement::Loop(Box::new(Loop { condition, tests_first: false, body, step: None })))
    }

    fn for_loop(&mut self) -> Parsed<Statement> {
        self.advance()?;
        self.require("(")?;
        let start =
            if self.at(";") { Statement::Block(Vec::new()) } else { self.simple_statement()? };
        if let Statement::Expression(Expression::In(keys, array)) = &start
            && let [Expression::Place(Place::Variable(key))] = keys.as_slice()
            && self.take(")")?
        {
            return Ok(Statement::ForIn {
                key: *key,
                array: *array,
                body: Box::new(self.loop_body()?),
            });
        }
        self.require(";")?;
        self.skip_newlines()?;
        let condition = if self.at(";") { None } else { Some(self.expression()?) };
        self.require(";")?;
        self.skip_newlines()?;
        let step = if self.at(")") { None } else { Some(self.simple_statement()?) };
        self.require(")")?;
        let repeated = Loop { condition, tests_first: true, body: self.loop_body()?, step };
        Ok(Statement::Block(vec![start, Statement::Loop(Box::new(repeated))]))
    }

    fn simple_statement(&mut self) -> Parsed<Statement> {
        let Token::Word(keyword) = self.token else {
            return self.expression().map(Statement::Expression);
        };
        let allowed = match keyword {
            "break" | "continue" => self.loops > 0,
            "next" | "nextfile" => self.in_rule,
            "return" => self.function.is_some(),
            "print" | "printf" | "delete" | "exit" => true,
            _ => return self.expression().map(Statement::Expression),
        };
        if !allowed {
            return Err(self.error(&format!("`{keyword}' is not allowed here")));
        }
        self.advance()?;
        Ok(match keyword {
            "break" => Statement::Break,
            "continue" => Statement::Continue,
            "next" => Statement::Next,
            "nextfile" => Statement::NextFile,
            "exit" => Statement::Exit(self.optional_expression()?),
            "return" => Statement::Return(self.optional_expression()?),
            "delete" => Statement::Delete(
                self.array()?,
                if self.at("[") { self.subscripts()? } else { Vec::new() },
            ),
            "print" => Statement::Print(self.printed()?, self.redirection()?),
            _ => match self.printed()? {
                arguments if arguments.is_empty() => return self.unexpected(),
                arguments => Statement::Printf(arguments, self.redirection()?),
            },
        })
    }

    fn optional_expression(&mut self) -> Parsed<Option<Expression>> {
        if self.at_end_of_statement() { Ok(None) } else { self.expression().map(Some) }
    }

    fn printed(&mut self) -> Parsed<Vec<Expression>> {
        if self.at_end_of_statement() || matches!(self.token, Token::Symbol(">" | ">>" | "|" | ")"))
        {
            return Ok(Vec::new());
        }
        self.in_print = true;
        let mut arguments = self.list()?;
        self.in_print = false;
        Ok(match arguments.as_mut_slice() {
            [Expression::Group(items)] => std::mem::take(items),
            _ => arguments,
        })
    }

    fn redirection(&mut self) -> Parsed<Option<Redirection>> {
        let kind = match self.token {
            Token::Symbol(">") => OutputKind::Truncate,
            Token::Symbol(">>") => OutputKind::Append,
            Token::Symbol("|") => OutputKind::Command,
            _ => return Ok(None),
        };
        self.advance()?;
        Ok(Some(Redirection { kind, name: self.concatenation()? }))
    }
}
