//! Words: literal text, quotes, and the places where expansions start.

use super::ansi_c::decode_ansi_c;
use super::brace::parse_braces;
use super::cursor::ends_word;
use super::tilde::{mark_leading_tilde, mark_tildes_in_value};
use super::{Parsed, Parser, name_length, size};
use crate::tree::{Part, Word};

/// Where a word stands, which decides what ends it and what its quotes mean.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Context {
    Command,
    /// An argument such as `a=(1 2)` of `eval` or `let`.
    Code,
    /// The right side of `==` in `[[ ]]`, where extended patterns are always on.
    Pattern,
    /// The right side of `=~`.
    Regex,
    Subscript,
    /// A whole input in which blanks and operators are plain text.
    Whole,
    /// The word in `${name:-word}` or `${name#word}`.
    Operand,
    /// The pattern in `${name/pattern/…}`.
    Search,
    /// The word in `"${name:-word}"`, where single quotes are plain text.
    QuotedOperand,
    DoubleQuotes,
    Document,
    /// Inside `(( ))`.
    Arithmetic,
    /// One of the three expressions of `for (( ))`.
    ForClause,
    /// Inside `$[ ]`.
    Brackets,
    /// The offset or length in `${name:offset:length}`.
    SliceBound,
}

impl Context {
    /// Whether text is read as it is inside double quotes.
    pub(super) fn is_quoted(self) -> bool {
        use Context::*;
        !matches!(self, Command | Code | Pattern | Regex | Subscript | Whole | Operand | Search)
    }

    /// The brackets that pair up here. Nothing between a pair ends the word.
    fn brackets(self) -> Option<(u8, u8)> {
        match self {
            Context::Subscript | Context::Brackets => Some((b'[', b']')),
            Context::Regex | Context::Arithmetic | Context::ForClause => Some((b'(', b')')),
            Context::SliceBound => Some((b'?', b':')),
            _ => None,
        }
    }

    fn is_ended_by(self, byte: u8) -> bool {
        match self {
            Context::Command | Context::Code | Context::Pattern => ends_word(byte),
            Context::Regex => ends_word(byte) && !matches!(byte, b'(' | b'|'),
            Context::Subscript | Context::Brackets => byte == b']',
            Context::Whole | Context::Document => false,
            Context::Operand | Context::QuotedOperand => byte == b'}',
            Context::Search => matches!(byte, b'}' | b'/'),
            Context::DoubleQuotes => byte == b'"',
            Context::Arithmetic => byte == b')',
            Context::ForClause => matches!(byte, b')' | b';'),
            Context::SliceBound => matches!(byte, b'}' | b':'),
        }
    }

    /// Whether a backslash quotes `byte`, instead of standing for itself.
    fn escapes(self, byte: u8) -> bool {
        match byte {
            _ if !self.is_quoted() => true,
            b'$' | b'`' | b'\\' => true,
            b'"' => self != Context::Document,
            b'}' => self == Context::QuotedOperand,
            _ => false,
        }
    }
}

/// Whether `byte` is plain text in every context.
fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'=' | 0x80..)
}

fn push_text(parts: &mut Vec<Part>, text: &[u8], quoted: bool) {
    match (parts.last_mut(), quoted) {
        (Some(Part::Quoted(last)), true) | (Some(Part::Literal(last)), false) => {
            last.extend_from_slice(text);
        }
        (_, true) => parts.push(Part::Quoted(text.to_vec())),
        (_, false) => parts.push(Part::Literal(text.to_vec())),
    }
}

/// A word that is being read.
#[derive(Default)]
struct Draft {
    parts: Vec<Part>,
    open_brackets: usize,
    /// Between single quotes that are plain text but still hide a `}`.
    in_plain_quotes: bool,
    /// The offsets of the unquoted `{`, `,` and `}`.
    brace_marks: Vec<usize>,
    /// Each unquoted `~` may yet split a part in three.
    tildes: usize,
}

impl Draft {
    /// `length` is that of its source text, which is kept beside the parts.
    fn size(&self, length: usize) -> usize {
        let parts = self.parts.len() + self.brace_marks.len() + self.tildes;
        size::WORD + size::PART * parts + 2 * length
    }
}

impl Parser<'_> {
    /// Skips blanks, and fails unless a word follows.
    pub(super) fn require_word(&mut self) -> Parsed<()> {
        self.skip_blanks();
        match self.peek() {
            _ if self.at_word() => Ok(()),
            None => Err(self.invalid("unexpected end of line")),
            Some(_) => Err(self.unexpected()),
        }
    }

    /// The next word, which is not subject to brace expansion.
    pub(super) fn required_word(&mut self) -> Parsed<Word> {
        self.require_word()?;
        self.word_with_tilde(Context::Command)
    }

    pub(super) fn word_with_tilde(&mut self, context: Context) -> Parsed<Word> {
        let mut word = self.word(context)?;
        mark_leading_tilde(&mut word.parts);
        Ok(word)
    }

    /// A command's argument. One that looks like an assignment gets an assignment's tildes.
    pub(super) fn argument_word(&mut self) -> Parsed<Word> {
        let mut word = self.element_word()?;
        if let Some(Part::Literal(text)) = word.parts.first() {
            let length = name_length(text);
            if length > 0 && text.get(length) == Some(&b'=') {
                mark_tildes_in_value(&mut word.parts, length + 1);
            }
        }
        Ok(word)
    }

    /// A word that is subject to brace and tilde expansion.
    pub(super) fn element_word(&mut self) -> Parsed<Word> {
        let start = self.position;
        let Draft { mut parts, brace_marks, .. } = self.draft(Context::Command)?;
        mark_leading_tilde(&mut parts);
        let Ok(braces) = parse_braces(&self.input, self.span_from(start), &brace_marks) else {
            return Err(self.too_deep());
        };
        Ok(Word { parts, text: self.text_from(start), braces })
    }

    pub(super) fn word(&mut self, context: Context) -> Parsed<Word> {
        let start = self.position;
        let parts = self.parts(context)?;
        Ok(Word { parts, text: self.text_from(start), braces: None })
    }

    /// Reads up to, but not including, what ends a word in `context`.
    pub(super) fn parts(&mut self, context: Context) -> Parsed<Vec<Part>> {
        self.draft(context).map(|draft| draft.parts)
    }

    fn draft(&mut self, context: Context) -> Parsed<Draft> {
        let start = self.position;
        let quoted = context.is_quoted();
        let mut draft = Draft::default();
        while let Some(byte) = self.peek() {
            self.check_room(draft.size(self.position - start))?;
            let parts = &mut draft.parts;
            match byte {
                b'\\' => self.backslash(parts, context),
                b'\'' if !quoted => self.single_quotes(parts)?,
                b'"' if !matches!(context, Context::DoubleQuotes | Context::Document) => {
                    self.double_quotes(parts)?;
                }
                b'`' => self.backquotes(parts, context)?,
                b'$' if self.dollar(parts, context)? => {}
                b'<' | b'>' if self.allows_process_substitution(context) => {
                    self.process_substitution(parts)?;
                }
                _ if self.literal(&mut draft, context, byte) => {}
                _ => break,
            }
        }
        if draft.open_brackets > 0 && matches!(context, Context::Command | Context::Code) {
            return Err(self.unclosed(start, ")"));
        }
        self.grow(draft.size(self.position - start))?;
        Ok(draft)
    }

    fn allows_process_substitution(&self, context: Context) -> bool {
        matches!(context, Context::Command | Context::Pattern | Context::Operand)
            && self.at_process_substitution()
    }

    /// Consumes some plain text, unless `byte` ends the word.
    fn literal(&mut self, draft: &mut Draft, context: Context, byte: u8) -> bool {
        let (open, close) = context.brackets().unwrap_or((b'(', b')'));
        let may_open = context.brackets().is_some() || draft.open_brackets > 0;
        if byte == open && (may_open || self.opens_group(draft, context)) {
            draft.open_brackets += 1;
        } else if draft.open_brackets > 0 && (context, byte) != (Context::SliceBound, b'}') {
            draft.open_brackets -= usize::from(byte == close);
        } else if byte == b'\'' && context == Context::QuotedOperand {
            draft.in_plain_quotes = !draft.in_plain_quotes && self.rest()[1..].contains(&b'\'');
        } else if context.is_ended_by(byte) && !draft.in_plain_quotes {
            return false;
        }
        if context == Context::Command && matches!(byte, b'{' | b',' | b'}') {
            draft.brace_marks.push(self.position);
        }
        draft.tildes += usize::from(byte == b'~' && !context.is_quoted());
        let length = 1 + self.rest()[1..].iter().take_while(|byte| is_plain(**byte)).count();
        push_text(&mut draft.parts, &self.rest()[..length], context.is_quoted());
        self.position += length;
        true
    }

    /// Whether the `(` here belongs to the word, as in `@(a|b)`.
    fn opens_group(&self, draft: &Draft, context: Context) -> bool {
        let previous = match draft.parts.last() {
            Some(Part::Literal(text)) => text.last(),
            _ => None,
        };
        let extended = previous.is_some_and(|byte| b"?*+@!".contains(byte));
        match context {
            Context::Command => extended && self.dialect.extglob,
            Context::Pattern => extended,
            Context::Code => previous == Some(&b'='),
            _ => false,
        }
    }

    fn backslash(&mut self, parts: &mut Vec<Part>, context: Context) {
        let Some(next) = self.peek_at(1) else {
            self.position += 1;
            return push_text(parts, b"\\", true);
        };
        // A multi-byte character is quoted as a whole.
        let continuation = self.rest()[2..].iter().take_while(|byte| *byte & 0xC0 == 0x80);
        let end = 2 + if next >= 0xC0 { continuation.count() } else { 0 };
        if next != b'\n' {
            push_text(parts, &self.rest()[usize::from(context.escapes(next))..end], true);
        }
        self.position += end;
    }

    fn single_quotes(&mut self, parts: &mut Vec<Part>) -> Parsed<()> {
        let Some(length) = memchr::memchr(b'\'', &self.rest()[1..]) else {
            return Err(self.unclosed(self.position, "'"));
        };
        push_text(parts, &self.rest()[1..=length], true);
        self.position += length + 2;
        Ok(())
    }

    pub(super) fn double_quotes(&mut self, parts: &mut Vec<Part>) -> Parsed<()> {
        let start = self.position;
        self.position += 1;
        let inner = self.parts(Context::DoubleQuotes)?;
        if !self.eat("\"") {
            return Err(self.unclosed(start, "\""));
        }
        match inner.as_slice() {
            [] => push_text(parts, b"", true),
            [Part::Quoted(text)] => push_text(parts, text, true),
            _ => parts.push(Part::DoubleQuoted(inner)),
        }
        Ok(())
    }

    /// The quotes of `$'…'`.
    pub(super) fn ansi_c_quotes(&mut self, parts: &mut Vec<Part>) -> Parsed<()> {
        let mut end = 1;
        loop {
            match self.peek_at(end) {
                Some(b'\'') => break,
                Some(b'\\') => end += 2,
                Some(_) => end += 1,
                None => return Err(self.unclosed(self.position, "'")),
            }
        }
        push_text(parts, &decode_ansi_c(&self.rest()[1..end]), true);
        self.position += end + 1;
        Ok(())
    }
}
