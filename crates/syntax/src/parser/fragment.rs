//! Parsers for text that only becomes syntax while a script runs.

use super::word::Context;
use super::{Parsed, Parser};
use crate::tree::{Element, Index, Reference, Word};

fn parse_whole<T>(text: &[u8], parse: impl FnOnce(&mut Parser<'_>) -> Parsed<T>) -> Parsed<T> {
    let mut parser = Parser::new(text, 1);
    parser.dialect.extglob = true;
    let result = parse(&mut parser)?;
    if parser.peek().is_some() { Err(parser.unexpected()) } else { Ok(result) }
}

/// One of the texts that brace expansion yields.
pub fn parse_word(text: &[u8]) -> Parsed<Word> {
    parse_whole(text, |parser| parser.word_with_tilde(Context::Command))
}

/// Text that is expanded as a here-document is, such as a prompt.
pub fn parse_template(text: &[u8]) -> Parsed<Word> {
    parse_whole(text, |parser| parser.word(Context::Document))
}

/// A subscript without its brackets.
pub fn parse_index(text: &[u8]) -> Parsed<Index> {
    parse_whole(text, |parser| parser.arithmetic(Context::Whole))
}

/// An array literal with its parentheses.
pub fn parse_array(text: &[u8]) -> Parsed<Vec<Element>> {
    parse_whole(text, |parser| match parser.eat("(") {
        true => parser.array_elements(0),
        false => Err(parser.unexpected()),
    })
}

/// `name`, `name[subscript]`, a number or a special parameter.
pub fn parse_reference(text: &[u8]) -> Option<Reference> {
    parse_whole(text, |parser| parser.reference()).ok().flatten()
}
