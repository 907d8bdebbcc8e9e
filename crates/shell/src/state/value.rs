//! What a variable holds: a text or an array.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::Associative;

/// Roughly the memory that an element takes beside its text, counting the allocator's share.
const ELEMENT_SIZE: usize = 80;

/// A key as text, and its value.
type Entry<'a> = (Cow<'a, [u8]>, &'a [u8]);

/// An evaluated subscript.
#[derive(Clone)]
pub(crate) enum Key {
    Index(i64),
    Text(Vec<u8>),
}

impl Key {
    /// What an element with this key takes beside its text.
    pub(super) fn size(key: Option<&Key>) -> usize {
        match key {
            Some(Key::Text(text)) => 2 * ELEMENT_SIZE + text.len(),
            _ => ELEMENT_SIZE,
        }
    }
}

#[derive(Clone, Default)]
pub(crate) enum Value {
    #[default]
    Unset,
    Text(Vec<u8>),
    Indexed(BTreeMap<i64, Vec<u8>>),
    Associative(Box<Associative>),
}

impl Value {
    pub fn list(items: impl IntoIterator<Item = Vec<u8>>) -> Self {
        Value::Indexed((0..).zip(items).collect())
    }

    pub fn table(items: impl IntoIterator<Item = (Vec<u8>, Vec<u8>)>) -> Self {
        let mut table = Box::<Associative>::default();
        items.into_iter().for_each(|(key, text)| *table.entry(key) = text);
        Value::Associative(table)
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Value::Indexed(_) | Value::Associative(_))
    }

    pub fn is_associative(&self) -> bool {
        matches!(self, Value::Associative(_))
    }

    pub fn len(&self) -> usize {
        match self {
            Value::Unset => 0,
            Value::Text(_) => 1,
            Value::Indexed(items) => items.len(),
            Value::Associative(items) => items.len(),
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Value::Unset => 0,
            Value::Text(text) => ELEMENT_SIZE + text.len(),
            Value::Indexed(items) => items.values().map(|text| ELEMENT_SIZE + text.len()).sum(),
            Value::Associative(items) => {
                items.iter().map(|(key, text)| 2 * ELEMENT_SIZE + key.len() + text.len()).sum()
            }
        }
    }

    /// One past the highest index, which may itself be too high to be one.
    pub fn end(&self) -> u64 {
        match self {
            Value::Indexed(items) => {
                items.last_key_value().map_or(0, |(i, _)| i.cast_unsigned() + 1)
            }
            other => u64::from(other.len() > 0),
        }
    }

    /// With no key, an array stands for its element 0.
    pub fn get(&self, key: Option<&Key>) -> Option<&Vec<u8>> {
        match (self, key) {
            (Value::Text(text), None | Some(Key::Index(0))) => Some(text),
            (Value::Indexed(items), None) => items.get(&0),
            (Value::Indexed(items), Some(Key::Index(index))) => items.get(index),
            (Value::Associative(items), None) => items.get(b"0"),
            (Value::Associative(items), Some(Key::Text(key))) => items.get(key),
            _ => None,
        }
    }

    /// The text at `key`, made empty if it is missing. A subscript turns a scalar into an array.
    pub(super) fn entry(&mut self, key: Option<&Key>) -> &mut Vec<u8> {
        if key.is_some() {
            self.make_array(false);
        } else if matches!(self, Value::Unset) {
            *self = Value::Text(Vec::new());
        }
        match (self, key) {
            (Value::Text(text), _) => text,
            (Value::Indexed(items), Some(Key::Index(index))) => items.entry(*index).or_default(),
            (Value::Indexed(items), _) => items.entry(0).or_default(),
            (Value::Associative(items), Some(Key::Text(key))) => items.entry(key.clone()),
            (Value::Associative(items), _) => items.entry(b"0".into()),
            (Value::Unset, _) => unreachable!("it was given a value above"),
        }
    }

    /// Turns a scalar into element 0 of an array. An array stays as it is.
    pub fn make_array(&mut self, associative: bool) {
        if self.is_array() {
            return;
        }
        let empty = if associative { Value::Associative(Box::default()) } else { Value::list([]) };
        if let Value::Text(text) = std::mem::replace(self, empty) {
            *self.entry(None) = text;
        }
    }

    pub(super) fn remove(&mut self, key: &Key) {
        match (self, key) {
            (Value::Indexed(items), Key::Index(index)) => drop(items.remove(index)),
            (Value::Associative(items), Key::Text(key)) => items.remove(key),
            _ => {}
        }
    }

    /// Keys and values, in the order in which bash lists them.
    pub fn entries(&self) -> Box<dyn Iterator<Item = Entry<'_>> + '_> {
        match self {
            Value::Unset => Box::new(std::iter::empty()),
            Value::Text(text) => Box::new(std::iter::once((b"0".into(), &text[..]))),
            Value::Indexed(items) => Box::new(items.iter().map(|(index, text)| {
                (Vec::from(itoa::Buffer::new().format(*index)).into(), &text[..])
            })),
            Value::Associative(items) => {
                Box::new(items.ordered().into_iter().map(|(key, text)| (key.into(), &text[..])))
            }
        }
    }

    pub fn values(&self) -> Vec<Vec<u8>> {
        match self {
            Value::Unset => Vec::new(),
            Value::Text(text) => vec![text.clone()],
            Value::Indexed(items) => items.values().cloned().collect(),
            Value::Associative(items) => {
                items.ordered().iter().map(|item| item.1.clone()).collect()
            }
        }
    }
}
