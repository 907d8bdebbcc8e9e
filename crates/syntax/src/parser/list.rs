//! Lists, and-or chains and pipelines.

use std::sync::Arc;

use super::{Parsed, Parser, size};
use crate::tree::{
    AndOr, Command, Connector, Descriptor, Item, List, Pipeline, Redirect, Redirection, Timing,
    Word,
};

impl Parser<'_> {
    /// A top-level list, with the newline and here-documents that end it.
    pub(super) fn line_of_commands(&mut self) -> Parsed<List> {
        let mut list = List::default();
        loop {
            let separated = self.list_item(&mut list)?;
            self.skip_blanks();
            match self.peek() {
                Some(b'\n') => self.position += 1,
                None if self.dialect.partial && self.input.ends_with(b"\\\n") => {
                    return Err(self.unexpected());
                }
                None => {}
                Some(_) if separated => continue,
                Some(_) => return Err(self.unexpected()),
            }
            self.read_pending_documents()?;
            return Ok(list);
        }
    }

    /// The commands inside a compound command, up to whatever cannot start one. May be empty.
    pub(super) fn optional_list(&mut self) -> Parsed<List> {
        let mut list = List::default();
        loop {
            self.skip_linebreaks()?;
            if self.peek_keyword().is_none() && self.expand_aliases()? {
                continue;
            }
            if self.at_end_of_list() {
                return Ok(list);
            }
            if !self.list_item(&mut list)? && self.peek() != Some(b'\n') {
                return Ok(list);
            }
        }
    }

    /// The same, where at least one command is required.
    pub(super) fn required_list(&mut self) -> Parsed<List> {
        let list = self.optional_list()?;
        // At the end of the input, the caller knows better what is missing.
        if list.items.is_empty() && self.peek().is_some() {
            return Err(self.unexpected());
        }
        Ok(list)
    }

    fn at_end_of_list(&self) -> bool {
        matches!(self.peek(), None | Some(b')' | b';'))
            || matches!(
                self.peek_keyword(),
                Some("then" | "else" | "elif" | "fi" | "do" | "done" | "esac" | "}")
            )
    }

    /// Adds one item to `list`, and says whether a `;` or `&` followed it.
    fn list_item(&mut self, list: &mut List) -> Parsed<bool> {
        let and_or = self.and_or()?;
        if self.eat("&") {
            list.items.push(Item::Background(Arc::new(and_or)));
            return Ok(true);
        }
        list.items.push(Item::Foreground(and_or));
        Ok(self.eat_semicolon())
    }

    /// Consumes a `;` that is not the start of a case arm's ending.
    pub(super) fn eat_semicolon(&mut self) -> bool {
        !self.at(";;") && !self.at(";&") && self.eat(";")
    }

    fn and_or(&mut self) -> Parsed<AndOr> {
        let ((first, rest), footprint) =
            self.measured(|parser| Ok((parser.pipeline()?, parser.connected_pipelines()?)))?;
        Ok(AndOr { first, rest, footprint })
    }

    fn connected_pipelines(&mut self) -> Parsed<Vec<(Connector, Pipeline)>> {
        let mut pipelines = Vec::new();
        loop {
            let connector = if self.eat("&&") {
                Connector::And
            } else if self.eat("||") {
                Connector::Or
            } else {
                return Ok(pipelines);
            };
            self.skip_linebreaks()?;
            pipelines.push((connector, self.pipeline()?));
        }
    }

    fn pipeline(&mut self) -> Parsed<Pipeline> {
        self.grow(size::PART)?;
        let mut pipeline = Pipeline { negated: false, timing: None, commands: Vec::new() };
        if self.pipeline_prefix(&mut pipeline)? && matches!(self.peek(), None | Some(b'\n' | b';'))
        {
            return Ok(pipeline);
        }
        loop {
            let mut command = self.command()?;
            let piped = !self.at("||") && self.eat("|");
            if piped && self.eat("&") {
                join_error_output(&mut command);
            }
            pipeline.commands.push(Arc::new(command));
            if !piped {
                return Ok(pipeline);
            }
            self.skip_linebreaks()?;
        }
    }

    /// Reads any `!` and `time`. Says whether there was one, or an alias, which may be empty.
    fn pipeline_prefix(&mut self, pipeline: &mut Pipeline) -> Parsed<bool> {
        let mut found = false;
        loop {
            self.skip_blanks();
            found |= self.expand_aliases()?;
            if self.eat_bare_word("!") {
                pipeline.negated = !pipeline.negated;
            } else if self.eat_bare_word("time") {
                self.skip_blanks();
                let portable = self.eat_bare_word("-p");
                self.skip_blanks();
                self.eat_bare_word("--");
                pipeline.timing = Some(if portable { Timing::Portable } else { Timing::Default });
            } else {
                return Ok(found);
            }
            found = true;
        }
    }
}

/// Adds the `2>&1` that `|&` stands for.
fn join_error_output(command: &mut Command) {
    command.redirections.push(Redirection {
        descriptor: Descriptor::Number(2),
        action: Redirect::DuplicateOutput(Word::literal(b"1")),
        line: command.line,
    });
}
