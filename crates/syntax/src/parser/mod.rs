//! A recursive-descent parser that reads bytes directly, since bash's tokens depend on context.

mod alias;
pub(crate) mod ansi_c;
mod assignment;
mod brace;
mod compound;
mod condition;
mod cursor;
pub(crate) mod expression;
pub(crate) mod fragment;
mod list;
mod parameter;
mod redirection;
mod simple;
mod size;
mod substitution;
mod tilde;
mod word;

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::tree::{HereDocument, List};
use crate::{ErrorKind, SyntaxError};

/// How deeply commands, expansions and expressions may nest.
pub const MAX_DEPTH: usize = 100;

/// The most bytes in the name of a variable.
pub const MAX_NAME: usize = 4096;

/// The reserved words.
pub const KEYWORDS: [&str; 22] = [
    "if", "then", "else", "elif", "fi", "case", "esac", "for", "select", "while", "until", "do",
    "done", "in", "function", "time", "{", "}", "!", "[[", "]]", "coproc",
];

/// Alias names and their texts.
pub type Aliases = BTreeMap<Vec<u8>, Vec<u8>>;

/// The settings that change how text is parsed.
#[derive(Debug, Clone, Default)]
pub struct Dialect {
    pub extglob: bool,
    pub aliases: Option<Arc<Aliases>>,
    /// More input may follow, so an open here-document or a final line continuation is incomplete.
    pub partial: bool,
}

type Parsed<T> = Result<T, Box<SyntaxError>>;

/// Parses a script one complete command at a time.
pub struct Parser<'a> {
    /// Owned once an alias has been spliced in.
    input: Cow<'a, [u8]>,
    position: usize,
    /// Where the text of the latest complete command starts.
    command_start: usize,
    dialect: Dialect,
    depth: usize,
    size: usize,
    room: usize,
    keeper: Option<size::Keeper<'a>>,
    /// How many bytes have been scanned for closing brackets.
    looked_ahead: Cell<usize>,
    /// What that was when the keeper was last asked.
    looked_ahead_when_asked: usize,
    /// A known offset and its line, from which other lines are counted.
    line_mark: (usize, u32),
    /// Here-documents whose bodies start at the next newline.
    pending_documents: Vec<Arc<HereDocument>>,
    in_substitution: bool,
    aliases: alias::Expansions,
    warnings: Vec<String>,
}

impl<'a> Parser<'a> {
    /// A parser for `input`, whose first line has the number `first_line`.
    pub fn new(input: &'a [u8], first_line: u32) -> Self {
        Parser {
            input: Cow::Borrowed(input),
            position: 0,
            command_start: 0,
            dialect: Dialect::default(),
            depth: 0,
            size: 0,
            room: size::STEP,
            keeper: None,
            looked_ahead: Cell::new(0),
            looked_ahead_when_asked: 0,
            line_mark: (0, first_line),
            pending_documents: Vec::new(),
            in_substitution: false,
            aliases: alias::Expansions::default(),
            warnings: Vec::new(),
        }
    }

    /// The commands up to the next newline that ends one, or `None` at the end of the input.
    pub fn next_command(&mut self, dialect: Dialect) -> Parsed<Option<List>> {
        self.dialect = dialect;
        (self.size, self.room) = (self.aliases.added, size::STEP);
        self.complete_command()
    }

    fn complete_command(&mut self) -> Parsed<Option<List>> {
        self.command_start = self.position;
        self.skip_linebreaks()?;
        if self.peek().is_none() {
            return Ok(None);
        }
        self.line_of_commands().map(Some)
    }

    /// The text that the last call of [`Parser::next_command`] consumed.
    pub fn last_command_text(&self) -> &[u8] {
        &self.input[self.command_start..self.position]
    }

    /// What was accepted but looks like a mistake, since the last call.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    /// Every remaining command, as one list.
    fn remaining_commands(&mut self) -> Parsed<List> {
        let mut script = List::default();
        while let Some(line) = self.complete_command()? {
            script.items.extend(line.items);
        }
        Ok(script)
    }

    /// Parses text that was lifted out of this input and starts on `line`.
    fn parse_inner<'b, T>(
        &mut self,
        input: &'b [u8],
        line: u32,
        parse: impl FnOnce(&mut Parser<'b>) -> Parsed<T>,
    ) -> Parsed<T>
    where
        'a: 'b,
    {
        let dialect = Dialect { partial: false, ..self.dialect.clone() };
        let (depth, size, room) = (self.depth, self.size + input.len(), self.room);
        let mut inner =
            Parser { dialect, depth, size, room, keeper: self.keeper, ..Parser::new(input, line) };
        let parsed = inner.nested(parse);
        self.size = inner.size;
        parsed
    }

    /// Runs `parse` one level deeper.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.check_lookahead()?;
        if self.depth >= MAX_DEPTH {
            return Err(self.too_deep());
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Each level may scan its contents once. More than that means brackets within brackets that
    /// are not levels, and scanning those would take quadratic time.
    fn check_lookahead(&mut self) -> Parsed<()> {
        let scanned = self.looked_ahead.get();
        if scanned / MAX_DEPTH > self.input.len() {
            return Err(self.too_deep());
        }
        if scanned - self.looked_ahead_when_asked < size::STEP {
            return Ok(());
        }
        self.looked_ahead_when_asked = scanned;
        self.ask_keeper()
    }

    fn too_deep(&mut self) -> Box<SyntaxError> {
        let message = format!("nested more than {MAX_DEPTH} levels deep");
        self.error_at(self.position, ErrorKind::TooDeep, message)
    }

    fn error_at(&mut self, place: usize, kind: ErrorKind, message: String) -> Box<SyntaxError> {
        let place = place.min(self.input.len());
        let start = memchr::memrchr(b'\n', &self.input[..place]).map_or(0, |newline| newline + 1);
        let line_text = self.input[start..self.end_of_line(place)].to_vec();
        let line = self.line_at(place);
        Box::new(SyntaxError { kind, message, line, column: place - start, line_text })
    }

    fn invalid(&mut self, message: &str) -> Box<SyntaxError> {
        self.error_at(self.position, ErrorKind::Invalid, message.to_owned())
    }

    /// The input ended before the `closer` of what began at `start`.
    fn unclosed(&mut self, start: usize, closer: &str) -> Box<SyntaxError> {
        let kind = ErrorKind::Incomplete { awaiting: closer.into() };
        self.error_at(start, kind, format!("unexpected end of input while looking for `{closer}`"))
    }

    /// The next token cannot stand here.
    fn unexpected(&mut self) -> Box<SyntaxError> {
        if self.peek().is_none() {
            let kind = ErrorKind::Incomplete { awaiting: Vec::new() };
            let place = self.input.trim_ascii_end().len();
            return self.error_at(place, kind, "unexpected end of input".to_owned());
        }
        let message = format!("unexpected {}", self.describe_token());
        self.invalid(&message)
    }

    fn describe_token(&self) -> String {
        const LONGEST_SHOWN: usize = 40;
        let rest = self.rest();
        let length = match rest {
            [b'\n', ..] => return "end of line".to_owned(),
            [b';', b';' | b'&', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] => 2,
            _ => rest.iter().take_while(|byte| !cursor::ends_word(**byte)).count(),
        };
        format!("`{}`", String::from_utf8_lossy(&rest[..length.clamp(1, LONGEST_SHOWN)]))
    }
}

/// Parses a whole script without running any of it: aliases are not expanded, and extended
/// patterns are accepted.
pub fn parse_script(input: &[u8]) -> Parsed<List> {
    fragment::parse_commands(&mut Parser::new(input, 1))
}

/// Whether `text` can name a variable.
pub fn is_name(text: &[u8]) -> bool {
    (1..=MAX_NAME).contains(&text.len()) && name_length(text) == text.len()
}

/// The length of the variable name that `text` starts with.
fn name_length(text: &[u8]) -> usize {
    if text.first().is_some_and(u8::is_ascii_digit) {
        return 0;
    }
    text.iter().take_while(|byte| is_name_byte(**byte)).count()
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
