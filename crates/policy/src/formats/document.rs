//! A policy file as text, and as a tree that is the same for TOML and JSON.

use std::borrow::Cow;
use std::sync::Arc;

use crate::Source;
use crate::built_in::Constant;
use crate::diagnostic::{Diagnostic, suggestion};

pub(super) type Text = Cow<'static, str>;
pub(super) type Outcome<T = ()> = Result<T, Diagnostic>;

pub(super) struct Node {
    pub offset: usize,
    pub value: Value,
}

pub(super) enum Value {
    Text(Text),
    Integer(i64),
    Boolean(bool),
    Array(Vec<Node>),
    Table(Vec<Field>),
    /// Something that no policy uses, with a description such as "a date".
    Other(&'static str),
}

pub(super) struct Field {
    pub key: Text,
    pub offset: usize,
    pub node: Node,
}

pub(super) fn find<'a>(fields: &'a [Field], key: &str) -> Option<&'a Node> {
    fields.iter().find(|field| field.key == key).map(|field| &field.node)
}

/// A file's name and text. Reads nodes as the types that are wanted, or says where they are not.
pub(super) struct Document<'a> {
    name: Arc<str>,
    pub text: &'a str,
    line_starts: Vec<usize>,
}

impl<'a> Document<'a> {
    pub fn new(name: &str, text: &'a str) -> Document<'a> {
        let after_newlines = memchr::memchr_iter(b'\n', text.as_bytes()).map(|offset| offset + 1);
        Document {
            name: name.into(),
            text,
            line_starts: [0].into_iter().chain(after_newlines).collect(),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    fn line_at(&self, offset: usize) -> u32 {
        u32::try_from(self.line_starts.partition_point(|&start| start <= offset))
            .unwrap_or(u32::MAX)
    }

    pub fn source_at(&self, offset: usize) -> Source {
        Source::File { name: Arc::clone(&self.name), line: self.line_at(offset) }
    }

    /// The line that holds `offset`, split there.
    pub fn line_around(&self, offset: usize) -> (&'a str, &'a str) {
        let (before, after) = self.text.split_at(self.text.floor_char_boundary(offset));
        (before.rsplit('\n').next().unwrap_or(""), after.split('\n').next().unwrap_or(""))
    }

    pub fn problem(&self, offset: usize, message: impl Into<String>) -> Diagnostic {
        let (before, after) = self.line_around(offset);
        Diagnostic::new(Arc::clone(&self.name), self.line_at(offset), before, after, message.into())
    }

    pub fn unknown_key(&self, field: &Field, known: &[&str]) -> Diagnostic {
        self.problem(field.offset, format!("unknown key `{}`", field.key))
            .with_help(suggestion(&field.key, known))
    }

    pub fn mismatch(&self, node: &Node, wanted: &str) -> Diagnostic {
        let found = match node.value {
            Value::Text(_) => "a string",
            Value::Integer(_) => "a number",
            Value::Boolean(_) => "true or false",
            Value::Array(_) => "a list",
            Value::Table(_) => "a table",
            Value::Other(description) => description,
        };
        self.problem(node.offset, format!("expected {wanted}, but found {found}"))
    }

    pub fn table<'n>(&self, node: &'n Node) -> Outcome<&'n [Field]> {
        match &node.value {
            Value::Table(fields) => Ok(fields),
            _ => Err(self.mismatch(node, "a table of keys")),
        }
    }

    pub fn array<'n>(&self, node: &'n Node) -> Outcome<&'n [Node]> {
        match &node.value {
            Value::Array(items) => Ok(items),
            Value::Text(text) => {
                Err(self.mismatch(node, "a list").with_help(format!("write [{text:?}]")))
            }
            _ => Err(self.mismatch(node, "a list")),
        }
    }

    pub fn string<'n>(&self, node: &'n Node) -> Outcome<&'n Text> {
        match &node.value {
            Value::Text(text) => Ok(text),
            _ => Err(self.mismatch(node, "a string in quotes")),
        }
    }

    pub fn boolean(&self, node: &Node) -> Outcome<bool> {
        match node.value {
            Value::Boolean(value) => Ok(value),
            _ => Err(self.mismatch(node, "true or false, without quotes")),
        }
    }

    pub fn count<T: TryFrom<i64>>(&self, node: &Node) -> Outcome<T> {
        let Value::Integer(value) = node.value else {
            return Err(self.mismatch(node, "a whole number, without quotes"));
        };
        T::try_from(value)
            .map_err(|_| self.problem(node.offset, format!("{value} is out of range")))
    }

    /// The table under `key`, which is empty if there is none.
    pub fn optional_table<'n>(&self, fields: &'n [Field], key: &str) -> Outcome<&'n [Field]> {
        find(fields, key).map_or(Ok(&[]), |node| self.table(node))
    }

    /// Each string of the list under `key`, with its place.
    pub fn strings<'n>(&self, fields: &'n [Field], key: &str) -> Outcome<Vec<(&'n str, usize)>> {
        let items = find(fields, key).map_or(Ok(&[][..]), |node| self.array(node))?;
        items.iter().map(|item| Ok((&**self.string(item)?, item.offset))).collect()
    }

    /// The place of `key`, if it is set to true.
    pub fn switch(&self, fields: &[Field], key: &str) -> Outcome<Option<usize>> {
        find(fields, key).map_or(Ok(None), |node| Ok(self.boolean(node)?.then_some(node.offset)))
    }

    /// A key that the table `rule` must have.
    pub fn required<'n>(&self, rule: &'n Node, key: &str) -> Outcome<&'n Node> {
        find(self.table(rule)?, key)
            .ok_or_else(|| self.problem(rule.offset, format!("this rule has no `{key}`")))
    }

    /// The one of `choices` that a string names.
    pub fn choice<T: Copy>(
        &self,
        node: &Node,
        choices: &[T],
        name: fn(T) -> &'static str,
    ) -> Outcome<T> {
        let text = self.string(node)?;
        choices.iter().copied().find(|&choice| name(choice) == text).ok_or_else(|| {
            let names: Vec<_> = choices.iter().copied().map(name).collect();
            self.problem(node.offset, format!("unknown value {text:?}"))
                .with_help(suggestion(text, &names))
        })
    }

    /// Refuses a pattern that has stray characters, or that `check` finds fault with.
    pub fn check_pattern(
        &self,
        offset: usize,
        pattern: &str,
        check: impl Fn(&str) -> Result<(), String>,
    ) -> Outcome {
        let outcome = match pattern.chars().find_map(stray_character) {
            Some(stray) => Err(format!("it holds {stray}")),
            None if pattern.is_empty() => Err("it is empty".into()),
            None if pattern.len() > 4096 => Err("it is longer than 4096 bytes".into()),
            None if pattern.trim() != pattern => Err("remove the space at its start or end".into()),
            None => check(pattern),
        };
        outcome.map_err(|why| {
            self.problem(offset, format!("bad pattern {pattern:.80?}")).with_help(why)
        })
    }
}

/// Describes a character that word processors and web pages put where another was meant.
pub(super) fn stray_character(character: char) -> Option<&'static str> {
    Some(match character {
        ' '..='~' => return None,
        '“' | '”' | '„' => "a curly (smart) quote: use a straight \" instead",
        '\u{a0}' | '\u{202f}' | '\u{2007}' | '\u{3000}' => {
            "a non-breaking or wide space: use a plain space"
        }
        '\u{200b}' | '\u{2060}' | '\u{feff}' | '\u{ad}' => "an invisible character: retype it",
        _ if character.is_control() => "a control character: remove it, and check any backslash",
        _ => return None,
    })
}

impl Constant {
    /// A table in the form in which a user's file is read.
    pub(super) fn fields(&self) -> Vec<Field> {
        let field = |(key, value): &(&'static str, Constant)| Field {
            key: (*key).into(),
            offset: 0,
            node: value.node(),
        };
        self.entries().iter().map(field).collect()
    }

    fn node(&self) -> Node {
        let value = match *self {
            Constant::Text(text) => Value::Text(text.into()),
            Constant::Boolean(flag) => Value::Boolean(flag),
            Constant::List(items) => {
                Value::Array(items.iter().map(|text| Constant::Text(text).node()).collect())
            }
            Constant::Table(_) => Value::Table(self.fields()),
        };
        Node { offset: 0, value }
    }
}
