//! Redirections and here-documents.

use std::sync::{Arc, OnceLock};

use super::word::Context;
use super::{Parsed, Parser, is_name_byte, name_length, size};
use crate::tree::{Descriptor, FileMode, HereDocument, Part, Redirect, Redirection, Word};

/// Longer operators come before their prefixes.
const FILE_MODES: [FileMode; 7] = [
    FileMode::AppendBoth,
    FileMode::WriteBoth,
    FileMode::Append,
    FileMode::Clobber,
    FileMode::ReadWrite,
    FileMode::Write,
    FileMode::Read,
];

/// The descriptor of the redirection that `text` starts with, and the length of its spelling.
fn descriptor_prefix(text: &[u8]) -> Option<(Descriptor, usize)> {
    let length = match text {
        [b'&', b'>', ..] => return Some((Descriptor::Default, 0)),
        [b'{', name @ ..] => {
            let in_name = |byte: &&u8| is_name_byte(**byte) || b"[]".contains(byte);
            let length = name.iter().take_while(in_name).count();
            (name_length(name) > 0 && name.get(length) == Some(&b'}')).then_some(length + 2)?
        }
        _ => text.iter().take_while(|byte| byte.is_ascii_digit()).count(),
    };
    let (prefix, rest) = text.split_at(length);
    if !matches!(rest, [b'<' | b'>', ..]) || rest.get(1) == Some(&b'(') {
        return None;
    }
    let descriptor = match prefix {
        [] => Descriptor::Default,
        [b'{', name @ .., b'}'] => Descriptor::Variable(name.to_vec()),
        digits => {
            let number: i32 = str::from_utf8(digits).ok()?.parse().ok()?;
            Descriptor::Number(number.unsigned_abs())
        }
    };
    Some((descriptor, length))
}

/// A delimiter without its quotes, and whether it had any. Nothing in it is expanded.
fn unquote_delimiter(text: &[u8]) -> (Vec<u8>, bool) {
    let (mut delimiter, mut quoted, mut quote) = (Vec::new(), false, None);
    let mut bytes = text.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        match (quote, byte, bytes.peek()) {
            (Some(closer), ..) if byte == closer => quote = None,
            (None | Some(b'"'), b'\\', Some(b'\n')) => drop(bytes.next()),
            (None, b'\\', _) | (Some(b'"'), b'\\', Some(b'"' | b'\\' | b'$' | b'`')) => {
                quoted = true;
                delimiter.extend(bytes.next());
            }
            (None, b'$', Some(b'\'' | b'"')) => {}
            (None, b'\'' | b'"', _) => (quote, quoted) = (Some(byte), true),
            _ => delimiter.push(byte),
        }
    }
    (delimiter, quoted)
}

impl Parser<'_> {
    /// Adds the redirection that starts here, if one does.
    pub(super) fn redirection(&mut self, redirections: &mut Vec<Redirection>) -> Parsed<bool> {
        let start = self.position;
        let Some((descriptor, length)) = descriptor_prefix(self.rest()) else { return Ok(false) };
        self.position += length;
        let line = self.line_at(start);
        let action = self.redirect()?;
        redirections.push(Redirection { descriptor, action, line });
        Ok(true)
    }

    fn redirect(&mut self) -> Parsed<Redirect> {
        if self.eat("<<<") {
            return self.required_word().map(Redirect::HereString);
        }
        if self.eat("<<") {
            return self.here_document();
        }
        if self.eat("<&") {
            return self.source().map(Redirect::DuplicateInput);
        }
        if self.eat(">&") {
            return self.source().map(Redirect::DuplicateOutput);
        }
        match FILE_MODES.into_iter().find(|mode| self.eat(mode.operator())) {
            Some(mode) => Ok(Redirect::File(mode, self.target()?)),
            None => Err(self.unexpected()),
        }
    }

    /// What follows `<&` or `>&`. A `-` is whole by itself, so what touches it is the next word.
    fn source(&mut self) -> Parsed<Word> {
        self.require_word()?;
        if !self.eat("-") {
            return self.argument_word();
        }
        self.grow(size::WORD + size::PART)?;
        Ok(Word::literal(b"-"))
    }

    fn target(&mut self) -> Parsed<Word> {
        self.require_word()?;
        self.argument_word()
    }

    fn here_document(&mut self) -> Parsed<Redirect> {
        let strip_tabs = self.eat("-");
        let (delimiter, quoted) = unquote_delimiter(&self.required_word()?.text);
        let document =
            Arc::new(HereDocument { delimiter, quoted, strip_tabs, body: OnceLock::new() });
        self.pending_documents.push(Arc::clone(&document));
        Ok(Redirect::HereDocument(document))
    }

    /// Reads the bodies that start here, just after a newline.
    pub(super) fn read_pending_documents(&mut self) -> Parsed<()> {
        for document in std::mem::take(&mut self.pending_documents) {
            let (before, line) = (self.size, self.line_at(self.position));
            let text = self.document_text(&document)?;
            self.grow(2 * text.len())?;
            let parts = if document.quoted {
                vec![Part::Quoted(text.clone())]
            } else {
                match self.parse_inner(&text, line, |parser| parser.parts(Context::Document)) {
                    Ok(parts) => parts,
                    Err(error) if error.is_excess() => return Err(error),
                    Err(error) => vec![Part::Unparsable(error)],
                }
            };
            document.body.get_or_init(|| (Word { parts, text, braces: None }, self.size - before));
        }
        Ok(())
    }

    fn document_text(&mut self, document: &HereDocument) -> Parsed<Vec<u8>> {
        let start = self.position;
        let mut text = Vec::new();
        while self.peek().is_some() {
            while document.strip_tabs && self.peek() == Some(b'\t') {
                self.position += 1;
            }
            let after_delimiter = self.rest().strip_prefix(document.delimiter.as_slice());
            if self.in_substitution && after_delimiter.is_some_and(|rest| rest.starts_with(b")")) {
                self.position += document.delimiter.len();
                return Ok(text);
            }
            let line_start = text.len();
            self.append_document_line(&mut text, !document.quoted);
            if text[line_start..] == document.delimiter {
                text.truncate(line_start);
                return Ok(text);
            }
            text.push(b'\n');
        }
        let delimiter = String::from_utf8_lossy(&document.delimiter);
        if self.dialect.partial {
            return Err(self.unclosed(start, &delimiter));
        }
        self.warnings
            .push(format!("the input ended inside a here-document (wanted `{delimiter}`)"));
        Ok(text)
    }

    /// Consumes a line, and appends it without its newline.
    fn append_document_line(&mut self, text: &mut Vec<u8>, join_continued: bool) {
        loop {
            let end = self.end_of_line(self.position);
            let line = &self.input[self.position..end];
            let backslashes = line.iter().rev().take_while(|byte| **byte == b'\\').count();
            let continued = join_continued && backslashes % 2 == 1 && end < self.input.len();
            text.extend_from_slice(&line[..line.len() - usize::from(continued)]);
            self.position = (end + 1).min(self.input.len());
            if !continued {
                return;
            }
        }
    }
}
