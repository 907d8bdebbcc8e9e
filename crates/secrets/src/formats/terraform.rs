//! Terraform's state: JSON that says itself which of its values are secret.
//!
//! Terraform plans by the rest, so that must stay as it is. An attribute such as `key` or
//! `http_tokens` is therefore not taken for a secret by its name alone.

use std::collections::HashSet;

use aho_corasick::AhoCorasick;
use aho_corasick::AhoCorasickKind::ContiguousNFA;
use jsonc_parser::ast::{Object, Value};
use jsonc_parser::common::Ranged;

use super::trees::{Path, in_ascii, parse_json};
use super::{Field, Fields};
use crate::harmless::looks_random;
use crate::lists;
use crate::names::{Meaning, ends_in_secret_word, meaning};

/// A shorter value could equal a secret by chance.
const SHORTEST_COPY: usize = 8;

pub fn fields(text: &[u8]) -> Fields {
    let ascii = in_ascii(text);
    let Some(root) = parse_json(&ascii)? else { return Ok(Vec::new()) };
    // Where the values start that an instance lists as sensitive.
    let mut listed = HashSet::new();
    let (mut fields, mut pending) = (Vec::new(), vec![(Path::default(), false, &root)]);
    while let Some((path, is_marked, value)) = pending.pop() {
        let is_marked = is_marked || listed.contains(&value.start());
        let field =
            |quotes| judged(path.field(text, value.start()..value.end(), quotes), text, is_marked);
        match value {
            Value::StringLit(_) => fields.push(field(1)),
            Value::NumberLit(_) => fields.push(field(0)),
            Value::Array(array) => {
                pending.extend(array.elements.iter().map(|it| (path.clone(), is_marked, it)))
            }
            Value::Object(object) => {
                if let Some(inner) = typed_value(object) {
                    let is_sensitive = object.get_boolean("sensitive").is_some_and(|it| it.value);
                    pending.push((path, is_marked || is_sensitive, inner));
                    continue;
                }
                // A secret is named by the type of its resource, which outlasts `state mv`.
                let kind =
                    object.get("instances").and(object.get_string("type")).map(|it| &*it.value);
                listed.extend(kind.iter().flat_map(|kind| sensitive_in(object, kind)));
                pending.extend(object.properties.iter().map(|it| {
                    let path = match (it.name.as_str(), kind) {
                        ("instances", Some(kind)) => Path::default().with(kind),
                        ("attributes", _) => path.clone(),
                        (key, _) => path.with(key),
                    };
                    (path, is_marked, &it.value)
                }));
            }
            Value::BooleanLit(_) | Value::NullKeyword(_) => {}
        }
    }
    mark_copies(&mut fields, text);
    Ok(fields)
}

fn judged(field: Field, text: &[u8], is_marked: bool) -> Field {
    let is_secret = is_marked
        || meaning(&field.name) >= Meaning::Suspect
            && (ends_in_secret_word(&field.name)
                || looks_random(&text[field.range.clone()]) && !field.name.ends_with("_id"));
    Field { meaning: Some(if is_secret { Meaning::Secret } else { Meaning::Setting }), ..field }
}

/// An output, or an attribute that may be of any type, is stored with its type beside it.
fn typed_value<'a>(object: &'a Object<'a>) -> Option<&'a Value<'a>> {
    let mut keys = object.properties.iter().map(|it| it.name.as_str());
    let is_typed = keys.all(|key| matches!(key, "value" | "type" | "sensitive"))
        && object.properties.len() == 2 + usize::from(object.get("sensitive").is_some());
    Some(&object.get("type").and(object.get("value")).filter(|_| is_typed)?.value)
}

/// Where the sensitive attributes of a resource's instances start.
fn sensitive_in(resource: &Object, kind: &str) -> Vec<usize> {
    let mut starts = Vec::new();
    let instances = resource.get_array("instances").into_iter().flat_map(|it| &it.elements);
    for instance in instances.filter_map(Value::as_object) {
        let Some(attributes) = instance.get_object("attributes") else { continue };
        let paths =
            instance.get_array("sensitive_attributes").into_iter().flat_map(|it| &it.elements);
        starts.extend(paths.filter_map(|it| follow(attributes, &it.as_array()?.elements)));
        // Older versions list only what the configuration marked, and not what the provider did.
        if kind.contains("password") || kind.contains("secret") {
            let contents = lists::CONTENTS_OF_SECRETS.entries().filter_map(|it| attributes.get(it));
            starts.extend(contents.map(|it| it.value.start()));
        }
    }
    starts
}

/// Where the value starts that `steps` lead to. At a step that cannot be taken, all beneath it counts.
fn follow(attributes: &Object, steps: &[Value]) -> Option<usize> {
    let mut keys = steps.iter().map(untyped);
    let mut value = &attributes.get(&keys.next()?.as_string_lit()?.value)?.value;
    for key in keys {
        let next = match (untyped(value), key) {
            (Value::Object(object), Value::StringLit(key)) => {
                object.get(&key.value).map(|it| &it.value)
            }
            (Value::Array(array), Value::NumberLit(at)) => {
                at.value.parse().ok().and_then(|at: usize| array.elements.get(at))
            }
            _ => None,
        };
        let Some(next) = next else { break };
        value = next;
    }
    Some(value.start())
}

fn untyped<'a>(mut value: &'a Value<'a>) -> &'a Value<'a> {
    while let Some(inner) = value.as_object().and_then(typed_value) {
        value = inner;
    }
    value
}

/// A provider may repeat a secret in an attribute that it does not mark, such as a start-up script.
fn mark_copies(fields: &mut [Field], text: &[u8]) {
    let is_secret =
        |it: &&Field| it.meaning == Some(Meaning::Secret) && it.range.len() >= SHORTEST_COPY;
    let secrets: HashSet<_> =
        fields.iter().filter(is_secret).map(|it| &text[it.range.clone()]).collect();
    // If there are too many to search for, every value counts as holding one.
    let search = AhoCorasick::builder().kind(Some(ContiguousNFA)).build(secrets).ok();
    let holds_one = |value: &[u8]| search.as_ref().is_none_or(|search| search.is_match(value));
    for field in fields.iter_mut().filter(|it| holds_one(&text[it.range.clone()])) {
        field.meaning = Some(Meaning::Secret);
    }
}
