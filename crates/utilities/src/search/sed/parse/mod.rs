//! Parses a sed script, with GNU's messages and positions for what is wrong.

mod rewrite;

use std::collections::HashMap;

use belay_gate::Task;
use bstr::ByteSlice;

use super::cursor::Cursor;
use super::escapes::{Place, RECURSIVE_CONTROL, unescape};
use super::script::{Action, Address, BranchIf, Command, RangeEnd, Script, Selection};
use crate::matching::{Regex, RegexError, RegexOptions};

/// A piece of script as the command line gave it.
pub(super) struct Source {
    pub text: Vec<u8>,
    /// The `-f` file that it came from.
    pub file: Option<Vec<u8>>,
}

pub(super) struct Syntax {
    pub regex: RegexOptions,
    pub line_end: u8,
    /// Refuse the commands that use files or programs.
    pub sandbox: bool,
    pub task: Task,
}

pub(super) enum ScriptError {
    Invalid {
        message: String,
        status: u8,
    },
    /// The script runs its text as a command.
    Executes,
}

enum Fault {
    Here(String),
    /// GNU gives no position for this one.
    ClassOutsideBracket,
    Executes,
}

impl<Message: Into<String>> From<Message> for Fault {
    fn from(message: Message) -> Self {
        Self::Here(message.into())
    }
}

type Parsed<T> = Result<T, Fault>;

pub(super) fn parse(sources: &[Source], syntax: &Syntax) -> Result<Script, ScriptError> {
    let mut parser = Parser {
        cursor: Cursor::new(b""),
        source: 0,
        syntax,
        script: Script::default(),
        open_blocks: Vec::new(),
        labels: HashMap::new(),
        branches: Vec::new(),
        unfinished_text: None,
    };
    parser.script.quiet =
        sources.first().is_some_and(|first| first.text == b"#n" || first.text.starts_with(b"#n\n"));
    for (index, source) in sources.iter().enumerate() {
        (parser.cursor, parser.source) = (Cursor::new(&source.text), index);
        parser.commands().map_err(|fault| match fault {
            Fault::Here(message) => located(sources, index, parser.cursor.at, &message),
            Fault::ClassOutsideBracket => ScriptError::Invalid {
                message: RegexError::ClassOutsideBracket.to_string(),
                status: 4,
            },
            Fault::Executes => ScriptError::Executes,
        })?;
    }
    if let Some(block) = parser.open_blocks.last() {
        let at = if sources[block.source].file.is_some() { block.at } else { 0 };
        return Err(located(sources, block.source, at, "unmatched `{'"));
    }
    parser.finish()
}

fn located(sources: &[Source], index: usize, at: usize, message: &str) -> ScriptError {
    let message = match &sources[index] {
        Source { file: Some(file), text } => {
            format!(
                "file {} line {}: {message}",
                file.as_bstr(),
                text[..at].find_iter("\n").count() + 1
            )
        }
        Source { file: None, .. } => {
            let number = sources[..=index].iter().filter(|source| source.file.is_none()).count();
            format!("-e expression #{number}, char {at}: {message}")
        }
    };
    ScriptError::Invalid { message, status: 1 }
}

struct OpenBlock {
    command: usize,
    source: usize,
    at: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Modifiers {
    ignore_case: bool,
    multi_line: bool,
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    source: usize,
    syntax: &'a Syntax,
    script: Script,
    open_blocks: Vec<OpenBlock>,
    labels: HashMap<&'a [u8], usize>,
    branches: Vec<(usize, &'a [u8])>,
    /// Text of `a`, `i` or `c` that ended in a backslash, and goes on in the next source.
    unfinished_text: Option<Vec<u8>>,
}

impl Parser<'_> {
    fn commands(&mut self) -> Parsed<()> {
        if let Some(start) = self.unfinished_text.take() {
            let text = self.text(start)?;
            self.complete_text(text);
        }
        while self.cursor.skip_separators().peek().is_some() {
            self.command()?;
        }
        Ok(())
    }

    fn complete_text(&mut self, whole: Vec<u8>) {
        if let Some(Action::Append(text) | Action::Insert(text) | Action::Change(text)) =
            self.script.commands.last_mut().map(|command| &mut command.action)
        {
            *text = whole;
        }
    }

    fn finish(mut self) -> Result<Script, ScriptError> {
        if let Some(text) = self.unfinished_text.take() {
            self.complete_text(text);
        }
        let end = self.script.commands.len();
        for (command, label) in self.branches.into_iter().rev() {
            let Some(&found) = (if label.is_empty() { Some(&end) } else { self.labels.get(label) })
            else {
                let message = format!("can't find label for jump to `{}'", label.as_bstr());
                return Err(ScriptError::Invalid { message, status: 4 });
            };
            if let Action::Branch(_, target) = &mut self.script.commands[command].action {
                *target = found;
            }
        }
        Ok(self.script)
    }

    fn command(&mut self) -> Parsed<()> {
        let mut selection = self.selection()?;
        let mut name = self.cursor.skip_blanks().next();
        let starts_at_zero = match &selection {
            Selection::One(Address::Line(0)) if name == Some(b'r') => true,
            Selection::Range(Address::Line(0), RangeEnd::At(Address::Pattern(_))) => false,
            Selection::One(Address::Line(0)) | Selection::Range(Address::Line(0), _) => {
                return Err("invalid usage of line address 0".into());
            }
            _ => false,
        };
        let negated = name == Some(b'!');
        if negated {
            name = self.cursor.skip_blanks().next();
        }
        let action = match name.ok_or("missing command")? {
            b'!' => return Err("multiple `!'s".into()),
            name @ (b'#' | b':' | b'}' | b'v') => {
                return self.marker(name, !matches!(selection, Selection::All));
            }
            b'q' | b'Q' if matches!(selection, Selection::Range(..)) => {
                return Err("command only uses one address".into());
            }
            b'r' if starts_at_zero => {
                selection = Selection::One(Address::Line(1));
                Action::InsertFile(self.file_name()?)
            }
            name => self.action(name)?,
        };
        self.script.commands.push(Command { selection, negated, action });
        Ok(())
    }

    /// Reads what looks like a command but does nothing when the script runs.
    fn marker(&mut self, name: u8, addressed: bool) -> Parsed<()> {
        let here = self.script.commands.len();
        match name {
            b'#' if addressed => return Err("comments don't accept any addresses".into()),
            b'#' => _ = self.cursor.rest_of_line(),
            b':' if addressed => return Err(": doesn't want any addresses".into()),
            b':' => match self.cursor.label() {
                [] => return Err("\":\" lacks a label".into()),
                label => _ = self.labels.insert(label, here),
            },
            b'}' => {
                let block = self.open_blocks.pop().ok_or("unexpected `}'")?;
                if addressed {
                    return Err("`}' doesn't want any addresses".into());
                }
                self.script.commands[block.command].action = Action::Block(here);
                self.end_of_command()?;
            }
            _ if self.cursor.label() > b"4.9".as_slice() => {
                return Err("expected newer version of sed".into());
            }
            _ => {}
        }
        Ok(())
    }

    fn selection(&mut self) -> Parsed<Selection> {
        if matches!(self.cursor.peek(), Some(b'+' | b'~')) {
            return match self.range_end()? {
                RangeEnd::After(0) | RangeEnd::MultipleOf(0) => Ok(Selection::All),
                _ => Err("invalid usage of +N or ~N as first address".into()),
            };
        }
        let Some(first) = self.address()? else { return Ok(Selection::All) };
        if !self.cursor.skip_blanks().take(b',') {
            return Ok(Selection::One(first));
        }
        Ok(Selection::Range(first, self.range_end()?))
    }

    fn range_end(&mut self) -> Parsed<RangeEnd> {
        if self.cursor.skip_blanks().take(b'+') {
            return Ok(RangeEnd::After(self.cursor.number().unwrap_or(0)));
        }
        if self.cursor.take(b'~') {
            return Ok(RangeEnd::MultipleOf(self.cursor.number().unwrap_or(0)));
        }
        self.address()?.map(RangeEnd::At).ok_or_else(|| {
            self.cursor.next();
            "unexpected `,'".into()
        })
    }

    fn address(&mut self) -> Parsed<Option<Address>> {
        if let Some(first) = self.cursor.number() {
            let step =
                if self.cursor.skip_blanks().take(b'~') { self.cursor.number() } else { None };
            return Ok(Some(match step {
                None | Some(0) => Address::Line(first),
                Some(step) => Address::Step { first, step },
            }));
        }
        if self.cursor.take(b'$') {
            return Ok(Some(Address::Last));
        }
        if !self.cursor.take(b'\\') && self.cursor.peek() != Some(b'/') {
            return Ok(None);
        }
        let pattern =
            self.delimiter()?.and_then(|delimiter| self.cursor.delimited(delimiter, true));
        let pattern = pattern.ok_or("unterminated address regex")?;
        let mut modifiers = Modifiers::default();
        loop {
            if self.cursor.skip_blanks().take(b'I') {
                modifiers.ignore_case = true;
            } else if self.cursor.take(b'M') {
                modifiers.multi_line = true;
            } else {
                return Ok(Some(Address::Pattern(self.regex(&pattern, modifiers)?)));
            }
        }
    }

    fn delimiter(&mut self) -> Parsed<Option<u8>> {
        match self.cursor.next() {
            Some(0xc2..) if self.syntax.regex.utf8 => {
                Err("delimiter character is not a single-byte character".into())
            }
            delimiter => Ok(delimiter),
        }
    }

    fn regex(&self, pattern: &[u8], modifiers: Modifiers) -> Parsed<Option<Regex>> {
        if pattern.is_empty() {
            let plain = modifiers == Modifiers::default();
            return if plain {
                Ok(None)
            } else {
                Err("cannot specify modifiers on empty regexp".into())
            };
        }
        let options = RegexOptions {
            ignore_case: modifiers.ignore_case,
            line_end: modifiers.multi_line.then_some(self.syntax.line_end),
            ..self.syntax.regex
        };
        match Regex::new(
            &unescape(pattern, Place::Pattern).ok_or(RECURSIVE_CONTROL)?,
            options,
            &self.syntax.task,
        ) {
            Ok(regex) => Ok(Some(regex)),
            Err(RegexError::ClassOutsideBracket) => Err(Fault::ClassOutsideBracket),
            Err(error) => Err(error.to_string().into()),
        }
    }

    fn action(&mut self, name: u8) -> Parsed<Action> {
        let command = self.script.commands.len();
        Ok(match name {
            b'{' => {
                self.open_blocks.push(OpenBlock {
                    command,
                    source: self.source,
                    at: self.cursor.at,
                });
                Action::Block(command)
            }
            b'a' => Action::Append(self.text_argument()?),
            b'i' => Action::Insert(self.text_argument()?),
            b'c' => Action::Change(self.text_argument()?),
            b'b' => self.branch(BranchIf::Always),
            b't' => self.branch(BranchIf::Substituted),
            b'T' => self.branch(BranchIf::NotSubstituted),
            b'r' => Action::AppendFile(self.file_name()?),
            b'R' => {
                let name = self.file_name()?;
                Action::AppendLineOf(self.script.read_files.insert_full(name).0)
            }
            b'w' => Action::Write(self.written_file()?),
            b'W' => Action::WriteFirstLine(self.written_file()?),
            b's' => Action::Substitute(Box::new(self.substitution()?)),
            b'e' => return Err(self.execution()),
            _ => {
                let action = self.short_action(name)?;
                self.end_of_command()?;
                action
            }
        })
    }

    /// The commands that another may follow on the same line.
    fn short_action(&mut self, name: u8) -> Parsed<Action> {
        Ok(match name {
            b'=' => Action::PrintLineNumber,
            b'd' => Action::Delete,
            b'D' => Action::DeleteFirstLine,
            b'F' => Action::PrintFileName,
            b'g' => Action::CopyFromHold,
            b'G' => Action::AppendFromHold,
            b'h' => Action::CopyToHold,
            b'H' => Action::AppendToHold,
            b'l' => Action::List(self.cursor.number()),
            b'n' => Action::Next,
            b'N' => Action::AppendNext,
            b'p' => Action::Print,
            b'P' => Action::PrintFirstLine,
            b'q' | b'Q' => Action::Quit {
                print: name == b'q',
                status: self.cursor.number().unwrap_or(0) as u8,
            },
            b'x' => Action::Exchange,
            b'y' => self.transliteration()?,
            b'z' => Action::Clear,
            _ => return Err(format!("unknown command: `{}'", [name].as_bstr()).into()),
        })
    }

    fn end_of_command(&mut self) -> Parsed<()> {
        if matches!(self.cursor.skip_blanks().peek(), Some(b'}' | b'#')) {
            return Ok(());
        }
        match self.cursor.next() {
            None | Some(b'\n' | b';') => Ok(()),
            Some(_) => Err("extra characters after command".into()),
        }
    }

    fn branch(&mut self, condition: BranchIf) -> Action {
        self.branches.push((self.script.commands.len(), self.cursor.label()));
        Action::Branch(condition, 0)
    }

    fn refuse_in_sandbox(&self) -> Parsed<()> {
        if self.syntax.sandbox {
            Err("e/r/w commands disabled in sandbox mode".into())
        } else {
            Ok(())
        }
    }

    fn execution(&self) -> Fault {
        self.refuse_in_sandbox().err().unwrap_or(Fault::Executes)
    }

    fn file_name(&mut self) -> Parsed<Vec<u8>> {
        self.refuse_in_sandbox()?;
        match self.cursor.rest_of_line() {
            [] => Err("missing filename in r/R/w/W commands".into()),
            name => Ok(name.to_vec()),
        }
    }

    fn written_file(&mut self) -> Parsed<usize> {
        let name = self.file_name()?;
        Ok(self.script.written_files.insert_full(name).0)
    }

    fn text_argument(&mut self) -> Parsed<Vec<u8>> {
        self.cursor.skip_blanks().peek().ok_or(r"expected \ after `a', `c' or `i'")?;
        if !self.cursor.take(b'\\') {
            return self.text(Vec::new());
        }
        match self.cursor.next() {
            Some(b'\n') => self.text(Vec::new()),
            Some(first) => self.text(vec![first]),
            None => {
                self.unfinished_text = Some(Vec::new());
                Ok(Vec::new())
            }
        }
    }

    /// Reads on to a line that does not end in a backslash.
    fn text(&mut self, mut text: Vec<u8>) -> Parsed<Vec<u8>> {
        loop {
            match self.cursor.next() {
                None | Some(b'\n') => break,
                Some(b'\\') => match self.cursor.next() {
                    Some(escaped) => text.extend([b'\\', escaped]),
                    None => {
                        text.push(b'\n');
                        self.unfinished_text = Some(text);
                        return Ok(Vec::new());
                    }
                },
                Some(byte) => text.push(byte),
            }
        }
        text.push(b'\n');
        Ok(unescape(&text, Place::Text).ok_or(RECURSIVE_CONTROL)?)
    }
}
