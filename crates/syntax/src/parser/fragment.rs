//! Parsers for text that only becomes syntax while a script runs. Each takes all of its input.

use super::word::Context;
use super::{Parsed, Parser};
use crate::tree::{Element, Index, List, Reference, Word};

fn parse_whole<T>(parser: &mut Parser, parse: impl FnOnce(&mut Parser) -> Parsed<T>) -> Parsed<T> {
    parser.dialect.extglob = true;
    let result = parse(parser)?;
    if parser.peek().is_some() { Err(parser.unexpected()) } else { Ok(result) }
}

/// A whole script, as [`parse_script`](super::parse_script) reads it.
pub fn parse_commands(parser: &mut Parser) -> Parsed<List> {
    parse_whole(parser, |parser| parser.remaining_commands())
}

/// One of the texts that brace expansion yields.
pub fn parse_word(parser: &mut Parser) -> Parsed<Word> {
    parse_whole(parser, |parser| parser.word_with_tilde(Context::Command))
}

/// Text that is expanded as a here-document is, such as a prompt.
pub fn parse_template(parser: &mut Parser) -> Parsed<Word> {
    parse_whole(parser, |parser| parser.word(Context::Document))
}

/// A subscript without its brackets.
pub fn parse_index(parser: &mut Parser) -> Parsed<Index> {
    parse_whole(parser, |parser| parser.arithmetic(Context::Whole))
}

/// An array literal with its parentheses.
pub fn parse_array(parser: &mut Parser) -> Parsed<Vec<Element>> {
    parse_whole(parser, |parser| match parser.eat("(") {
        true => parser.array_elements(0),
        false => Err(parser.unexpected()),
    })
}

/// `name`, `name[subscript]`, a number or a special parameter.
pub fn parse_reference(parser: &mut Parser) -> Option<Reference> {
    parse_whole(parser, |parser| parser.reference()).ok().flatten()
}
