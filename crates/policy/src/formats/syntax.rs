//! From a file's bytes to a tree: encodings, TOML, JSON with comments, and the presets' subset.

use std::borrow::Cow;
use std::collections::HashSet;

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use memchr::memchr_iter;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::diagnostic::Diagnostic;
use super::document::{Document, Field, Node, Outcome, Value, stray_character};

const MOST_BYTES: usize = 1 << 20;
const MOST_DEPTH: usize = 64;

/// The text of a file in UTF-8 or UTF-16, with no byte-order mark and with plain line ends.
pub(super) fn decode<'a>(file_name: &str, bytes: &'a [u8]) -> Outcome<Cow<'a, str>> {
    let refuse =
        |read: &str, message: &str| Document::new(file_name, read).problem(read.len(), message);
    let not_text = |read: &str, message| refuse(read, message).with_help("save the file as UTF-8");
    if bytes.len() > MOST_BYTES {
        return Err(refuse("", "the file is over 1 MiB, too large to be a policy"));
    }
    let from_utf16 = |unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = bytes.as_chunks();
        let text = String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>()).ok();
        text.filter(|_| odd.is_empty()).ok_or_else(|| not_text("", "the file is broken UTF-16"))
    };
    let mut text: Cow<str> = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, ..] => {
            return Err(not_text("", "the file is UTF-32 or not text"));
        }
        [0xff, 0xfe, ..] | [_, 0, ..] => from_utf16(u16::from_le_bytes)?.into(),
        [0xfe, 0xff, ..] | [0, ..] => from_utf16(u16::from_be_bytes)?.into(),
        _ => str::from_utf8(bytes).map(Cow::from).map_err(|error| {
            not_text(
                &String::from_utf8_lossy(&bytes[..error.valid_up_to()]),
                "the file is not valid UTF-8",
            )
        })?,
    };
    if text.starts_with('\u{feff}') || text.contains('\r') {
        text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n").into();
    }
    Ok(text)
}

/// A parser's complaint, put down to a stray character if its line has one.
fn syntax_error(document: &Document, offset: usize, format: &str, complaint: &str) -> Diagnostic {
    let (before, after) = document.line_around(offset);
    let stray = before.chars().chain(after.chars()).find_map(|character| match character {
        '‘' | '’' => stray_character('“'),
        '\t' => None,
        _ => stray_character(character),
    });
    let problem = document.problem(offset, format!("not valid {format}: {complaint}"));
    match stray {
        Some(stray) => problem.with_help(format!("this line holds {stray}")),
        None if before.starts_with("```") || after.starts_with("```") => {
            problem.with_help("remove the Markdown fence")
        }
        None if complaint.contains("duplicate") => problem.with_help("merge the two into one"),
        None if complaint.contains("escape") => problem.with_help(r"write `\\` for a backslash"),
        None => problem,
    }
}

pub(super) fn parse_toml(document: &Document) -> Outcome<Vec<Field>> {
    let table = DeTable::parse(document.text).map_err(|error| {
        syntax_error(document, error.span().map_or(0, |span| span.start), "TOML", error.message())
    })?;
    Ok(toml_fields(table.into_inner()))
}

fn toml_fields(table: DeTable) -> Vec<Field> {
    let field = |(key, value): (Spanned<Cow<str>>, _)| Field {
        offset: key.span().start,
        key: key.into_inner().into_owned().into(),
        node: toml_node(value),
    };
    table.into_iter().map(field).collect()
}

fn toml_node(value: Spanned<DeValue>) -> Node {
    let offset = value.span().start;
    let value = match value.into_inner() {
        DeValue::String(text) => Value::Text(text.into_owned().into()),
        DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix())
            .map_or(Value::Other("a number that is too large"), Value::Integer),
        DeValue::Boolean(value) => Value::Boolean(value),
        DeValue::Array(items) => Value::Array(items.into_iter().map(toml_node).collect()),
        DeValue::Table(table) => Value::Table(toml_fields(table)),
        DeValue::Float(_) => Value::Other("a fraction"),
        DeValue::Datetime(_) => Value::Other("a date"),
    };
    Node { offset, value }
}

pub(super) fn parse_json(document: &Document) -> Outcome<Node> {
    let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
    let parsed = jsonc_parser::parse_to_ast(document.text, &CollectOptions::default(), &options)
        .map_err(|error| {
            syntax_error(document, error.range().start, "JSON", &error.kind().to_string())
        })?;
    let value = parsed.value.ok_or_else(|| document.problem(0, "the file holds no JSON value"))?;
    json_node(document, value, 0)
}

fn json_node(document: &Document, value: ast::Value, depth: usize) -> Outcome<Node> {
    let offset = value.start();
    if depth > MOST_DEPTH {
        return Err(document.problem(offset, "values are nested too deeply"));
    }
    let value = match value {
        ast::Value::StringLit(text) => Value::Text(text.value.into_owned().into()),
        ast::Value::NumberLit(number) => json_number(number.value),
        ast::Value::BooleanLit(literal) => Value::Boolean(literal.value),
        ast::Value::NullKeyword(_) => Value::Other("null"),
        ast::Value::Object(object) => Value::Table(json_fields(document, object, depth)?),
        ast::Value::Array(array) => {
            let items = array.elements.into_iter().map(|item| json_node(document, item, depth + 1));
            Value::Array(items.collect::<Outcome<_>>()?)
        }
    };
    Ok(Node { offset, value })
}

/// JSON has one kind of number, so `3e4` and `10.0` are whole.
fn json_number(text: &str) -> Value {
    match text.parse::<f64>() {
        Ok(number) if number.fract() == 0.0 && number.abs() < 1e15 => Value::Integer(number as i64),
        _ => Value::Other("a fraction or a number that is too large"),
    }
}

fn json_fields(document: &Document, object: ast::Object, depth: usize) -> Outcome<Vec<Field>> {
    let mut seen = HashSet::new();
    let fields = object.properties.into_iter().map(|property| {
        let (offset, key) = (property.range.start, property.name.into_string());
        if !seen.insert(key.clone()) {
            return Err(document
                .problem(offset, format!("duplicate key `{key}`"))
                .with_help("keep one: it is unclear which was meant"));
        }
        Ok(Field { key: key.into(), offset, node: json_node(document, property.value, depth + 1)? })
    });
    fields.collect()
}

/// Reads the subset of TOML that presets use, several times faster than a full parser and with no
/// copies, since every start pays for it. A test holds the two to the same result.
pub(super) fn parse_preset(text: &'static str) -> Vec<Field> {
    let node = |value| Node { offset: 0, value };
    let field = |key: &'static str, value| Field { key: key.into(), offset: 0, node: node(value) };
    let strings = |line: &'static str| {
        let mut quotes = memchr_iter(b'"', line.as_bytes());
        std::iter::from_fn(move || {
            Some(Value::Text(line[quotes.next()? + 1..quotes.next()?].into()))
        })
    };
    let mut root: Vec<Field> = Vec::new();
    let ends = memchr_iter(b'\n', text.as_bytes());
    let lines = ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end + 1)..end]));
    let mut lines = lines.map(str::trim_ascii).filter(|line| !line.starts_with('#'));
    while let Some(line) = lines.next() {
        if let Some(name) = line.strip_prefix('[') {
            root.push(field(name.trim_end_matches(']'), Value::Table(Vec::new())));
        }
        let Some((key, written)) = line.split_once('=') else { continue };
        let (key, written) = (key.trim_ascii(), written.trim_ascii());
        let value = match written {
            "[" => {
                let rows = lines.by_ref().take_while(|line| *line != "]");
                Value::Array(rows.flat_map(strings).map(node).collect())
            }
            _ if written.starts_with('[') => Value::Array(strings(written).map(node).collect()),
            _ => strings(written).next().unwrap_or(Value::Boolean(written == "true")),
        };
        match root.last_mut().map(|last| &mut last.node.value) {
            Some(Value::Table(fields)) => fields.push(field(key, value)),
            _ => root.push(field(key, value)),
        }
    }
    root
}
