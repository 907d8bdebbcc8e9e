//! JSON, YAML and TOML, through their libraries.
//!
//! Each library gets a copy of the text with a letter for every byte that is not ASCII. So its
//! positions are those of our bytes, and a file in any ASCII-based encoding can be read.

use std::ops::Range;

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use saphyr_parser::{Event, Parser, ScalarStyle};
use toml::de::{DeTable, DeValue};

use super::lines::{end_of_line, end_of_quotes, trimmed};
use super::{Field, Fields};
use crate::shapes::host_in;

/// A longer name is cut, so that deep nesting cannot make names outgrow the file.
const LONGEST_NAME: usize = 256;

/// The keys above a value. One that is a host gives the host, and is left out of the name.
#[derive(Clone, Default)]
pub struct Path {
    name: String,
    host: Option<String>,
}

impl Path {
    pub fn with(&self, key: &str) -> Self {
        let key = &key[key.ceil_char_boundary(key.len().saturating_sub(LONGEST_NAME))..];
        let is_flat_name = crate::names::meaning(key) >= crate::names::Meaning::Suspect;
        match host_in(key).filter(|_| !is_flat_name) {
            Some(host) => Self { name: self.name.clone(), host: Some(host) },
            None if self.name.is_empty() || self.name.len() > LONGEST_NAME => {
                Self { name: key.into(), ..self.clone() }
            }
            None => Self { name: format!("{}.{key}", self.name), ..self.clone() },
        }
    }

    /// The value that fills `outer`, with `quotes` quotes on each side.
    pub fn field(&self, text: &[u8], outer: Range<usize>, quotes: usize) -> Field {
        let name = Some(&self.name).filter(|name| !name.is_empty()).or(self.host.as_ref());
        let name = name.map_or("value", String::as_str);
        let field = if quotes == 0 {
            Field::new(name, outer)
        } else {
            Field::quoted(name, text, outer, quotes)
        };
        Field { host: self.host.clone(), ..field }
    }
}

pub fn in_ascii(text: &[u8]) -> String {
    text.iter().map(|&byte| if byte.is_ascii() { byte.into() } else { 'x' }).collect()
}

/// An error is the offset of the fault.
pub fn parse_json(ascii: &str) -> Result<Option<ast::Value<'_>>, usize> {
    let parsed =
        jsonc_parser::parse_to_ast(ascii, &CollectOptions::default(), &ParseOptions::default());
    Ok(parsed.map_err(|error| error.range().start)?.value)
}

pub fn json(text: &[u8]) -> Fields {
    let ascii = in_ascii(text);
    let root = parse_json(&ascii)?;
    let (mut fields, mut pending) =
        (Vec::new(), Vec::from_iter(root.map(|it| (Path::default(), it))));
    while let Some((path, value)) = pending.pop() {
        let range = value.start()..value.end();
        match value {
            ast::Value::StringLit(_) => fields.push(path.field(text, range, 1)),
            ast::Value::NumberLit(_) => fields.push(path.field(text, range, 0)),
            ast::Value::Array(array) => {
                pending.extend(array.elements.into_iter().map(|it| (path.clone(), it)))
            }
            ast::Value::Object(object) => {
                pending.extend(
                    object.properties.into_iter().map(|it| (path.with(it.name.as_str()), it.value)),
                );
            }
            ast::Value::BooleanLit(_) | ast::Value::NullKeyword(_) => {}
        }
    }
    Ok(fields)
}

pub fn toml(text: &[u8]) -> Fields {
    let ascii = in_ascii(text);
    let root = DeTable::parse(&ascii).map_err(|error| error.span().map_or(0, |span| span.start))?;
    let top = root.get_ref().iter().map(|(key, it)| (Path::default().with(key.get_ref()), it));
    let (mut fields, mut pending) = (Vec::new(), top.collect::<Vec<_>>());
    while let Some((path, value)) = pending.pop() {
        let written = ascii.get(value.span()).unwrap_or_default();
        match value.get_ref() {
            DeValue::String(_) => {
                let is_long = written.len() >= 6
                    && ["\"\"\"", "'''"].iter().any(|it| written.starts_with(it));
                fields.push(path.field(text, value.span(), if is_long { 3 } else { 1 }));
            }
            DeValue::Integer(_) => fields.push(path.field(text, value.span(), 0)),
            DeValue::Array(items) => pending.extend(items.iter().map(|it| (path.clone(), it))),
            DeValue::Table(table) => {
                pending.extend(table.iter().map(|(key, it)| (path.with(key.get_ref()), it)))
            }
            DeValue::Float(_) | DeValue::Boolean(_) | DeValue::Datetime(_) => {}
        }
    }
    Ok(fields)
}

/// What the next node of a YAML collection is.
enum Next {
    Item,
    Key,
    ValueAt(Path),
}

pub fn yaml(text: &[u8]) -> Fields {
    let ascii = in_ascii(text);
    let (mut fields, mut open) = (Vec::new(), Vec::<(Path, Next)>::new());
    for event in Parser::new_from_str(&ascii) {
        let (event, span) = event.map_err(|error| error.marker().index())?;
        let key = match &event {
            Event::Scalar(text, ..) => &**text,
            Event::Alias(_) | Event::SequenceStart(..) | Event::MappingStart(..) => "",
            Event::SequenceEnd | Event::MappingEnd => {
                open.pop();
                continue;
            }
            _ => continue,
        };
        let (path, is_key) = match open.last_mut() {
            None => (Path::default(), false),
            Some((path, Next::Item)) => (path.clone(), false),
            Some((path, next)) => match std::mem::replace(next, Next::Key) {
                Next::ValueAt(inner) => (inner, false),
                _ => {
                    *next = Next::ValueAt(path.with(key));
                    (path.clone(), true)
                }
            },
        };
        let range = span.start.index()..span.end.index().min(text.len());
        match event {
            Event::SequenceStart(..) => open.push((path, Next::Item)),
            Event::MappingStart(..) => open.push((path, Next::Key)),
            Event::Scalar(ref value, style, ..)
                if !is_key && !value.trim().is_empty() && !range.is_empty() =>
            {
                fields.push(match style {
                    ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => path.field(
                        text,
                        range.start..end_of_scalar(text, range.start).ok_or(range.start)?,
                        1,
                    ),
                    ScalarStyle::Plain => path.field(text, trimmed(text, range), 0),
                    _ => {
                        let body = end_of_line(text, range.start).min(range.end)..range.end;
                        path.field(text, trimmed(text, body), 0)
                    }
                });
            }
            _ => {}
        }
    }
    Ok(fields)
}

/// The parser's own end takes in the comment that follows. In single quotes, two stand for one.
fn end_of_scalar(text: &[u8], start: usize) -> Option<usize> {
    let mut end = end_of_quotes(text, start)?;
    while text[start] == b'\'' && text.get(end) == Some(&b'\'') {
        end = end_of_quotes(text, end)?;
    }
    Some(end)
}
