//! Word expansion: braces, tildes, parameters, substitutions, splitting and globbing.

mod arithmetic;
mod brace;
mod case;
mod fields;
mod glob;
mod operators;
mod parameter;
mod prompt;
pub(crate) mod quote;
mod substitution;
pub(crate) mod text;
mod transform;

use belay_gate::{Lease, Limit, system};
use belay_syntax::tree::{
    Operation, Parameter, ParameterName, Part, Reference, Word, may_be_pattern,
};
use belay_utilities::matching::{Regex, Wildcard, WildcardOptions};
use bstr::ByteSlice;
pub(crate) use fields::Separators;
use fields::{Fields, Marked, Mode};

use crate::interpreter::{Flow, Shell};
use crate::state::{Flag, size_of_words};

/// A value up to this length is not worth counting, nor worth a look at the deadline.
const SHORT: usize = 1 << 10;

/// Where a part of a word stands.
#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    Bare,
    /// In the word of an unquoted `${name:-word}`, where even literal text is split.
    Operand,
    Quoted,
}

fn ends_in_brackets(mut regex: &[u8]) -> bool {
    let (mut inside, mut may_close_class) = (false, true);
    loop {
        regex = match (inside, regex) {
            (_, []) => return inside,
            (true, [b'[', b':', rest @ ..]) if may_close_class => {
                let after = rest.split_once_str(":]").map(|(_, after)| after);
                may_close_class = after.is_some();
                after.unwrap_or(rest)
            }
            (
                false,
                [b'[', b'^', b']', rest @ ..] | [b'[', b']', rest @ ..] | [b'[', rest @ ..],
            )
            | (true, [b']', rest @ ..]) => {
                inside = !inside;
                rest
            }
            (false, [b'\\', _, rest @ ..]) | (_, [_, rest @ ..]) => rest,
        };
    }
}

impl Shell {
    /// Appends the fields that `word` stands for as a command's argument.
    pub(crate) fn expand_word(&mut self, word: &Word, words: &mut Vec<Vec<u8>>) -> Flow<()> {
        match &word.braces {
            Some(braces) if self.options.has(Flag::BraceExpand) => {
                self.expand_braces(braces, words)
            }
            _ => self.expand_fields(word, words),
        }?;
        self.within(Limit::Words, words.len())
    }

    pub(crate) fn expand_words(&mut self, words: &[Word]) -> Flow<Vec<Vec<u8>>> {
        let mut expanded = Vec::with_capacity(words.len());
        let (mut size, mut lease) = (0, Lease::default());
        for word in words {
            let first = expanded.len();
            self.expand_word(word, &mut expanded)?;
            size += size_of_words(&expanded[first..]);
            lease.cover(size, self.caller.task())?;
        }
        Ok(expanded)
    }

    fn expand_fields(&mut self, word: &Word, words: &mut Vec<Vec<u8>>) -> Flow<()> {
        match word.parts.as_slice() {
            [Part::Quoted(text)] => words.push(text.clone()),
            [Part::Literal(text)] if text == b"[" || !may_be_pattern(text) => {
                words.push(text.clone());
            }
            [part] if let Some(text) = self.lone_field(part) => words.push(text.to_vec()),
            parts => {
                let mut fields = Fields::new(Mode::Split, std::mem::take(words));
                self.expand_parts(parts, Quoting::Bare, &mut fields)?;
                let patterns;
                (*words, patterns) = fields.into_words();
                if !patterns.is_empty() && !self.options.has(Flag::NoGlob) {
                    self.expand_globs(words, patterns)?;
                }
            }
        }
        Ok(())
    }

    /// The field that `$name` or `"$name"` gives, if that is plainly its value.
    fn lone_field(&self, part: &Part) -> Option<&[u8]> {
        if let Part::DoubleQuoted(inner) = part {
            return if let [part] = &inner[..] { self.short_value(part) } else { None };
        }
        let text = self.short_value(part).filter(|text| !text.is_empty())?;
        let is_inert =
            |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-'..=b'/' | b'_');
        let separators = self.variables.text(b"IFS").unwrap_or_default();
        let never_splits = separators.len() <= SHORT && !separators.iter().any(is_inert);
        (never_splits && text.iter().all(is_inert)).then_some(text)
    }

    /// The value of a bare `$name`, if it is short.
    fn short_value(&self, part: &Part) -> Option<&[u8]> {
        let Part::Parameter(parameter) = part else { return None };
        match &**parameter {
            Parameter {
                reference: Reference { name: ParameterName::Variable(name), subscript: None },
                indirect: false,
                operation: Operation::Value,
            } => self.variables.plain(name).filter(|text| text.len() <= SHORT),
            _ => None,
        }
    }

    /// Expands without splitting or globbing, as for an assignment.
    pub(crate) fn expand_text(&mut self, word: &Word) -> Flow<Vec<u8>> {
        match word.parts.as_slice() {
            [Part::Literal(text) | Part::Quoted(text)] => Ok(text.clone()),
            [Part::Arithmetic(arithmetic)] => {
                self.evaluate_arithmetic(arithmetic).map(text::decimal)
            }
            _ => Ok(self.expand_joined(word, Mode::Text)?.text),
        }
    }

    fn expand_joined(&mut self, word: &Word, mode: Mode) -> Flow<Marked> {
        let mut fields = Fields::new(mode, Vec::new());
        self.expand_parts(&word.parts, Quoting::Bare, &mut fields)?;
        Ok(fields.into_joined())
    }

    /// Expands to a pattern in which what was quoted matches only itself.
    pub(crate) fn expand_pattern(&mut self, word: &Word) -> Flow<Vec<u8>> {
        Ok(self.expand_joined(word, Mode::Marked)?.escaped(Wildcard::escape_into))
    }

    pub(crate) fn expand_regex(&mut self, word: &Word) -> Flow<Vec<u8>> {
        let regex = self.expand_joined(word, Mode::Marked)?.escaped(|text, regex| {
            // Between brackets a backslash would be one more member of the set.
            if self.caller.task().check().is_err() || ends_in_brackets(regex) {
                regex.extend_from_slice(text)
            } else {
                Regex::escape_into(text, regex)
            }
        });
        Ok(self.caller.task().check().map(|()| regex)?)
    }

    /// Its answers count only if the task has not been stopped meanwhile.
    pub(crate) fn wildcard(&self, pattern: &[u8], ignore_case: bool) -> Flow<Wildcard> {
        let extglob = self.options.has(Flag::ExtGlob);
        let options = WildcardOptions { extglob, ignore_case, utf8: self.is_utf8() };
        Ok(Wildcard::for_task(pattern, options, self.caller.task())?)
    }

    /// Matches as `case` and `[[ ]]` do.
    pub(crate) fn matches(&self, text: &[u8], pattern: &[u8], extglob: bool) -> Flow<bool> {
        let ignore_case = self.options.has(Flag::NoCaseMatch);
        if !ignore_case && !may_be_pattern(pattern) && !pattern.contains(&b'\\') {
            return Ok(text == pattern);
        }
        let options = WildcardOptions { extglob, ignore_case, utf8: self.is_utf8() };
        let task = self.caller.task();
        let matches = Wildcard::for_task(pattern, options, task)?.matches(text);
        Ok(task.check().map(|()| matches)?)
    }

    fn expand_parts(&mut self, parts: &[Part], quoting: Quoting, fields: &mut Fields) -> Flow<()> {
        for part in parts {
            // A word can have any number of parts, and an expansion can work through a huge value.
            if !matches!(part, Part::Literal(_) | Part::Quoted(_) | Part::DoubleQuoted(_)) {
                self.caller.task().check()?;
            }
            self.expand_part(part, quoting, fields)?;
            fields.account(self.caller.task())?;
        }
        Ok(())
    }

    fn expand_part(&mut self, part: &Part, quoting: Quoting, fields: &mut Fields) -> Flow<()> {
        match part {
            Part::Literal(text) if quoting == Quoting::Bare => fields.push_literal(text),
            Part::Literal(text) => self.push_value(text, quoting, fields)?,
            Part::Quoted(text) => fields.push_quoted(text),
            Part::DoubleQuoted(inner) => {
                let outer = fields.open_quotes();
                self.expand_parts(inner, Quoting::Quoted, fields)?;
                fields.close_quotes(outer);
            }
            Part::Tilde(user) => match self.home_of(user) {
                Some(home) => fields.push_quoted(&home),
                None => fields.push_literal(&[b"~", user.as_slice()].concat()),
            },
            Part::Parameter(parameter) => self.expand_parameter(parameter, quoting, fields)?,
            Part::Command(list) => {
                let output = self.substitute_command(list)?;
                self.push_value(&output, quoting, fields)?;
            }
            Part::Process(direction, list) => {
                fields.push_quoted(&self.substitute_process(*direction, list)?);
            }
            Part::Arithmetic(arithmetic) => {
                let number = self.evaluate_arithmetic(arithmetic)?;
                self.push_value(&text::decimal(number), quoting, fields)?;
            }
            Part::BadSubstitution(text) => {
                return self.fail(format_args!("{}: bad substitution", text.as_bstr()));
            }
            Part::Unparsable(error) => {
                self.report_syntax_error(error);
                self.substitution_status = Some(2);
            }
        }
        Ok(())
    }

    /// Adds the result of an expansion, which is split unless it is quoted.
    fn push_value(&self, text: &[u8], quoting: Quoting, fields: &mut Fields) -> Flow<()> {
        match (quoting, fields.mode) {
            (_, Mode::Arithmetic) => fields.push_into_expression(text),
            (Quoting::Quoted, _) if text.is_empty() => {}
            (Quoting::Quoted, _) => fields.push_quoted(text),
            (_, Mode::Split) => fields.push_split(text, &self.separators(), self.caller.task())?,
            _ => fields.push_literal(text),
        }
        Ok(())
    }

    /// The characters of `IFS`.
    pub(crate) fn separators(&self) -> Separators<'_> {
        let text = self.variables.text(b"IFS").unwrap_or(b" \t\n");
        Separators::new(text, !text.is_ascii() && self.is_utf8())
    }

    /// What `~user` stands for.
    fn home_of(&self, user: &[u8]) -> Option<Vec<u8>> {
        match user {
            b"" => {
                self.variable(b"HOME").or_else(|| Some(system::user_by_id(system::user_id())?.home))
            }
            b"+" => self.variable(b"PWD"),
            b"-" => self.variable(b"OLDPWD"),
            [b'+' | b'-' | b'0'..=b'9', ..] => {
                let position = text::stack_position(user, self.saved_folders.len() + 1)?;
                self.folders().nth(position).map(<[u8]>::to_vec)
            }
            name => Some(system::user_by_name(name)?.home),
        }
    }
}
