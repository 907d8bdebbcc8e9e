//! From a file's bytes to a tree: encodings, TOML, and JSON with comments.

use std::borrow::Cow;
use std::collections::HashSet;

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::document::{Document, Field, Node, Outcome, Value, stray_character};
use crate::diagnostic::Diagnostic;

const MOST_BYTES: usize = 1 << 20;
const MOST_DEPTH: usize = 64;

/// The text of a file, with plain line ends. It is UTF-8 unless a byte-order mark says UTF-16.
pub(super) fn decode(file_name: &str, bytes: &[u8]) -> Outcome<String> {
    let refuse = |read: &str, message| Document::new(file_name, read).problem(read.len(), message);
    if bytes.len() > MOST_BYTES {
        return Err(refuse("", "the file is over 1 MiB, too large to be a policy".into()));
    }
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    match text.find(|character| character == '\0' || is_malformed && character == '\u{fffd}') {
        Some(fault) => {
            let message = format!("the file is not {} text", encoding.name());
            Err(refuse(&text[..fault], message).with_help("save the file as UTF-8"))
        }
        None => Ok(text),
    }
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
