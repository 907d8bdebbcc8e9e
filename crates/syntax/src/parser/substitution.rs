//! What follows a `$`, and command, process and arithmetic substitutions.

use std::sync::Arc;

use super::expression::{expression_size, parse_at_depth};
use super::word::Context;
use super::{Parsed, Parser};
use crate::tree::{Arithmetic, Direction, List, Part};

impl Parser<'_> {
    /// Reads the expansion that the `$` here starts. Consumes nothing if it is a plain `$`.
    pub(super) fn dollar(&mut self, parts: &mut Vec<Part>, context: Context) -> Parsed<bool> {
        let start = self.position;
        self.position += 1;
        self.skip_continuations();
        let may_quote = !matches!(context, Context::DoubleQuotes | Context::Document);
        match self.peek() {
            Some(b'\'') if may_quote => self.ansi_c_quotes(parts)?,
            Some(b'"') if may_quote => self.double_quotes(parts)?,
            Some(b'{' | b'(' | b'[') => {
                parts.push(self.nested(|parser| parser.bracketed_expansion(start, context))?);
            }
            _ => {
                let Some(parameter) = self.bare_parameter() else {
                    self.position = start;
                    return Ok(false);
                };
                parts.push(parameter);
            }
        }
        Ok(true)
    }

    fn bracketed_expansion(&mut self, start: usize, context: Context) -> Parsed<Part> {
        if self.eat("{") {
            self.braced_parameter(start, context.is_quoted())
        } else if self.eat("[") {
            self.old_arithmetic(start)
        } else if self.at_arithmetic() {
            self.double_parentheses().map(Part::Arithmetic)
        } else {
            self.substituted_list(start).map(Part::Command)
        }
    }

    /// The rest of `$[…]`.
    fn old_arithmetic(&mut self, start: usize) -> Parsed<Part> {
        let arithmetic = Box::new(self.arithmetic(Context::Brackets)?);
        if self.eat("]") {
            Ok(Part::Arithmetic(arithmetic))
        } else {
            Err(self.unclosed(start, "]"))
        }
    }

    /// Whether `((` starts arithmetic here, as opposed to a subshell within parentheses.
    pub(super) fn at_arithmetic(&self) -> bool {
        let rest = self.rest();
        rest.starts_with(b"((")
            && self
                .bracket_ahead(1, b'(', b')')
                .is_none_or(|close| rest.get(close + 2) == Some(&b')'))
    }

    pub(super) fn double_parentheses(&mut self) -> Parsed<Box<Arithmetic>> {
        let start = self.position;
        self.position += 2;
        let arithmetic = Box::new(self.arithmetic(Context::Arithmetic)?);
        match self.peek() {
            _ if self.eat("))") => Ok(arithmetic),
            None => Err(self.unclosed(start, "))")),
            Some(_) => Err(self.unexpected()),
        }
    }

    pub(super) fn arithmetic(&mut self, context: Context) -> Parsed<Arithmetic> {
        let word = self.word(context)?;
        let parsed = match word.parts.as_slice() {
            [Part::Literal(text) | Part::Quoted(text)] => {
                self.grow(expression_size(text))?;
                parse_at_depth(text, self.depth).ok()
            }
            _ => None,
        };
        Ok(Arithmetic { word, parsed })
    }

    pub(super) fn process_substitution(&mut self, parts: &mut Vec<Part>) -> Parsed<()> {
        let start = self.position;
        let reads = self.peek() == Some(b'<');
        self.position += 1;
        let direction = if reads { Direction::FromCommand } else { Direction::ToCommand };
        parts.push(Part::Process(direction, self.nested(|parser| parser.substituted_list(start))?));
        Ok(())
    }

    /// A list in parentheses. Its newlines do not start the here-documents of the outer line.
    fn substituted_list(&mut self, start: usize) -> Parsed<Arc<List>> {
        self.position += 1;
        let outer_documents = std::mem::take(&mut self.pending_documents);
        let was_inside = std::mem::replace(&mut self.in_substitution, true);
        let list = self.optional_list()?;
        self.expect(")", start)?;
        self.in_substitution = was_inside;
        self.pending_documents.splice(..0, outer_documents);
        Ok(Arc::new(list))
    }

    pub(super) fn backquotes(&mut self, parts: &mut Vec<Part>, context: Context) -> Parsed<()> {
        let start = self.position;
        let mut text = Vec::new();
        self.position += 1;
        loop {
            let (byte, length) = match *self.rest() {
                [] => return Err(self.unclosed(start, "`")),
                [b'`', ..] => break,
                [b'\\', escaped @ (b'$' | b'`' | b'\\'), ..] => (escaped, 2),
                [b'\\', b'"', ..] if context == Context::DoubleQuotes => (b'"', 2),
                [byte, ..] => (byte, 1),
            };
            text.push(byte);
            self.position += length;
        }
        self.position += 1;
        let line = self.line_at(start);
        parts.push(match self.parse_inner(&text, line, Parser::remaining_commands) {
            Ok(list) => Part::Command(Arc::new(list)),
            Err(error) if error.is_excess() => return Err(error),
            Err(error) => Part::Unparsable(error),
        });
        Ok(())
    }
}
