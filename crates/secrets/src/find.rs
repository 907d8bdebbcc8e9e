//! Which parts of a file or a variable are secret.

use std::ops::Range;

use bstr::ByteSlice;

use crate::formats::{Escapes, Field, Format, Unreadable};
use crate::harmless::{is_harmless, looks_random};
use crate::names::{Meaning, meaning};
use crate::shapes::{self, Shape};

/// The name of a secret that stands under no key, as one in a comment does.
pub(crate) const UNNAMED: &str = "unnamed";

/// How to read a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    pub format: Format,
    /// Every value but the plainly harmless is secret, and not only what looks so.
    pub is_all_secret: bool,
}

/// Where a secret stands in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Find {
    pub name: String,
    pub host: Option<String>,
    pub range: Range<usize>,
    pub has_secret_name: bool,
    pub has_secret_shape: bool,
    /// The length of the quotes on each side, if it is a whole value.
    pub(crate) quotes: Option<usize>,
    pub(crate) escapes: Escapes,
    pub(crate) is_in_url: bool,
}

impl Kind {
    /// The secrets in `text`, in order. None overlap.
    pub fn find(self, text: &[u8]) -> Result<Vec<Find>, Unreadable> {
        let fields = self.fields(text)?;
        Ok(fields.iter().flat_map(|field| find_in_field(text, field, self.is_all_secret)).collect())
    }

    /// The values of the file, and the text between them as values with no name.
    pub(crate) fn fields(self, text: &[u8]) -> Result<Vec<Field>, Unreadable> {
        let (mut all, mut done) = (Vec::new(), 0);
        for field in self.format.fields(text, self.is_all_secret)? {
            all.push(Field::new(UNNAMED, done..field.range.start));
            done = field.range.end;
            all.push(field);
        }
        all.push(Field::new(UNNAMED, done..text.len()));
        Ok(all)
    }
}

/// The secrets in the value of a variable. With `is_suspect`, all of it is one unless it is harmless.
pub fn find_in_variable(name: &str, value: &[u8], is_suspect: bool) -> Vec<Find> {
    find_in_field(value, &Field::new(name, 0..value.len()), is_suspect)
}

fn find_in_field(text: &[u8], field: &Field, is_all_secret: bool) -> Vec<Find> {
    let (value, start) = (&text[field.range.clone()], field.range.start);
    let by_name = || if field.name == UNNAMED { Meaning::Setting } else { meaning(&field.name) };
    let meaning = field.meaning.unwrap_or_else(by_name);
    let has_secret_name = meaning >= Meaning::Suspect;
    let is_suspect = has_secret_name || is_all_secret && meaning == Meaning::Unknown;
    let find = |range: Range<usize>, host: Option<String>, has_secret_shape| Find {
        name: field.name.clone(),
        is_in_url: host.is_some(),
        host: host.or_else(|| field.host.clone()),
        quotes: (range.len() == value.len()).then_some(field.quotes),
        range: start + range.start..start + range.end,
        has_secret_name,
        has_secret_shape,
        escapes: field.escapes,
    };
    if meaning == Meaning::Published {
        return Vec::new();
    }
    let shapes = shapes::find(value, is_suspect);
    let is_located = is_url(value) || value.contains_str("@tcp(");
    if is_suspect && !is_located && !is_harmless(value, meaning) {
        let secret = if has_secret_name { length_of_scheme(value) } else { 0 }..value.len();
        return vec![find(secret, None, !shapes.is_empty() || looks_random(value))];
    }
    shapes.into_iter().map(|Shape { range, host }| find(range, host, true)).collect()
}

fn is_url(value: &[u8]) -> bool {
    let in_scheme =
        |byte: &u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"+.:-".contains(byte);
    value.split_once_str("://").is_some_and(|(scheme, _)| scheme.iter().all(in_scheme))
        && !value.iter().any(u8::is_ascii_whitespace)
}

/// What comes before the credential in the value of a header, as `Authorization: Bearer ` does.
fn length_of_scheme(value: &[u8]) -> usize {
    let skip = |at: usize, words: &[&str]| {
        let starts = |word: &&&str| {
            let rest = &value[at..];
            rest.len() > word.len() && rest[..word.len()].eq_ignore_ascii_case(word.as_bytes())
        };
        at + words.iter().find(starts).map_or(0, |word| word.len())
    };
    skip(skip(0, &["authorization: "]), &["bearer ", "basic ", "token "])
}
