//! Simple commands: assignments, words and redirections in any order.

use super::word::Context;
use super::{Parsed, Parser};
use crate::tree::{Argument, AssignedValue, CommandKind, Redirection, SimpleCommand};

/// How a command's name changes the way its arguments are read.
#[derive(Clone, Copy, PartialEq)]
enum Operands {
    Words,
    /// `name=value` is an assignment.
    Declarations,
    /// `name=(…)` is one word, to be parsed again later.
    Code,
}

fn operands_of(command: &SimpleCommand) -> Operands {
    match command.arguments.first().map(Argument::text) {
        Some(b"declare" | b"typeset" | b"local" | b"export" | b"readonly" | b"alias") => {
            Operands::Declarations
        }
        Some(b"eval" | b"let") => Operands::Code,
        _ => Operands::Words,
    }
}

impl Parser<'_> {
    /// A simple command, or a function definition that starts like one.
    pub(super) fn simple_command(
        &mut self,
        redirections: &mut Vec<Redirection>,
    ) -> Parsed<CommandKind> {
        let mut command = SimpleCommand::default();
        loop {
            self.skip_blanks();
            if command.arguments.is_empty() {
                self.expand_aliases()?;
            } else {
                self.expand_chained_alias()?;
            }
            if self.redirection(redirections)? {
                continue;
            }
            if !self.at_word() {
                break;
            }
            if command.arguments.is_empty() && self.at_assignment(true)? {
                command.assignments.push(*self.assignment()?);
            } else {
                self.argument(&mut command)?;
            }
        }
        self.finish_simple_command(command, redirections.is_empty())
    }

    fn argument(&mut self, command: &mut SimpleCommand) -> Parsed<()> {
        let argument = match operands_of(command) {
            Operands::Declarations if self.at_assignment(false)? => self.declaration()?,
            Operands::Code if self.at_assignment(false)? => {
                Argument::Word(self.word(Context::Code)?)
            }
            _ => Argument::Word(self.argument_word()?),
        };
        command.arguments.push(argument);
        Ok(())
    }

    fn declaration(&mut self) -> Parsed<Argument> {
        let start = self.position;
        let assignment = self.assignment()?;
        // `declare a={1,2}` is brace-expanded like any word, and is then two plain arguments.
        // Only text without substitutions is read again, which keeps parsing linear.
        if matches!(assignment.value, AssignedValue::Scalar(_))
            && assignment.text.contains(&b'{')
            && !assignment.text.iter().any(|byte| b"(`".contains(byte))
        {
            let end = std::mem::replace(&mut self.position, start);
            let word = self.argument_word()?;
            if word.braces.is_some() {
                return Ok(Argument::Word(word));
            }
            self.position = end;
        }
        Ok(Argument::Assignment(assignment))
    }

    fn finish_simple_command(
        &mut self,
        mut command: SimpleCommand,
        unredirected: bool,
    ) -> Parsed<CommandKind> {
        let only_words = unredirected && command.assignments.is_empty();
        if only_words && command.arguments.is_empty() {
            return Err(self.unexpected());
        }
        if self.peek() != Some(b'(') {
            return Ok(CommandKind::Simple(command));
        }
        match command.arguments.pop() {
            Some(Argument::Word(name)) if only_words && command.arguments.is_empty() => {
                self.position += 1;
                self.skip_blanks();
                if !self.eat(")") {
                    return Err(self.unexpected());
                }
                self.function_body(name)
            }
            _ => Err(self.unexpected()),
        }
    }
}
