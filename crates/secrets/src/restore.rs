//! Putting real values back into a file that a script has written.
//!
//! A value goes back only under the name and host that it came from, and only where reading the
//! result masks exactly that value again. So no edit can move a value to where it would be shown.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;

use bstr::ByteSlice;

use crate::formats::Field;
use crate::placeholder::telltale;
use crate::shapes::prefix_of;
use crate::{Find, Kind, Secret, Unreadable, Vault};

/// A shorter placeholder could be part of other text by chance, so it counts only as a whole word.
const SHORTEST_UNIQUE: usize = 8;

#[derive(Default)]
pub struct Restored {
    pub text: Vec<u8>,
    /// The real values that were put into it.
    pub secrets: Vec<Secret>,
    /// The file did not hold one of them before.
    pub has_new_value: bool,
    /// The names of the file's secrets that are now only a placeholder, under another name or host.
    pub strays: Vec<String>,
}

/// Why a write would lose a value that the writer means to keep.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Loss {
    Unreadable(Unreadable),
    /// The placeholder of the secret with this name is there, but no longer as a value of its own.
    Mangled(String),
}

/// A placeholder in the written text.
struct Spot<'a> {
    field: &'a Field,
    range: Range<usize>,
    secret: &'a Secret,
}

impl Vault {
    /// `present` is what the file holds so far. With `takes_others`, any known secret may come back.
    pub fn restore(
        &self,
        kind: Kind,
        written: &[u8],
        present: &[Secret],
        takes_others: bool,
    ) -> Result<Restored, Loss> {
        let fields = match kind.fields(written) {
            Ok(fields) => fields,
            Err(fault) if present.iter().any(|it| has_trace_of(written, it)) => {
                return Err(Loss::Unreadable(fault));
            }
            Err(_) => return Ok(Restored { text: written.into(), ..Restored::default() }),
        };
        let others = if takes_others { self.secrets() } else { &[] };
        let mut by_name: HashMap<&str, Vec<&Secret>> = HashMap::new();
        present.iter().chain(others).for_each(|it| by_name.entry(&it.name).or_default().push(it));
        let is_present = |secret: &Secret| present.iter().any(|it| it.value == secret.value);
        let mut spots = Vec::new();
        for field in &fields {
            let named = by_name.get(&*field.name).map_or(&[][..], Vec::as_slice);
            let found = spots_in(written, field, named);
            let mut kept = present.iter().filter(|it| it.name == field.name);
            if let Some(cut) = kept.find(|it| found.is_empty() && is_mangled(written, field, it)) {
                return Err(Loss::Mangled(cut.name.clone()));
            }
            spots.extend(found);
        }
        // Each round drops the values that would not be masked where they landed.
        loop {
            let (text, ranges) = fill(written, &spots);
            let (finds, count) = (kind.find(&text).unwrap_or_default(), spots.len());
            let mut kept = Vec::new();
            for (spot, range) in spots.into_iter().zip(ranges) {
                match finds
                    .binary_search_by_key(&range.start, |find| find.range.start)
                    .map(|at| &finds[at])
                {
                    Ok(find) if find.range == range => {
                        kept.extend(self.is_at_home(spot.secret, find).then_some(spot))
                    }
                    _ if is_present(spot.secret) => {
                        return Err(Loss::Mangled(spot.secret.name.clone()));
                    }
                    _ => {}
                }
            }
            spots = kept;
            if spots.len() == count {
                let is_stray =
                    |it: &&Secret| has_trace_of(&text, it) && !text.contains_str(&it.value);
                let strays = present.iter().filter(is_stray).map(|it| it.name.clone()).collect();
                let secrets: Vec<_> = spots.iter().map(|spot| spot.secret.clone()).collect();
                let has_new_value = !secrets.iter().all(is_present);
                return Ok(Restored { text, secrets, has_new_value, strays });
            }
        }
    }

    /// Whether the value has been seen under this name and host. The port makes no difference.
    fn is_at_home(&self, secret: &Secret, find: &Find) -> bool {
        let machine = |host: &Option<String>| {
            let (host, port) =
                (host.as_deref()?, |text: &str| text.bytes().all(|it| it.is_ascii_digit()));
            Some(host.rsplit_once(':').filter(|it| port(it.1)).map_or(host, |it| it.0).to_owned())
        };
        self.behind(&secret.placeholder)
            .any(|it| it.name == find.name && machine(&it.host) == machine(&find.host))
    }
}

/// In order, with none that overlap.
fn spots_in<'a>(text: &[u8], field: &'a Field, secrets: &[&'a Secret]) -> Vec<Spot<'a>> {
    let is_in_word = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphanumeric);
    // The kernel passes the rest of a `#!` line to a program, straight from the real file.
    let first =
        if text.starts_with(b"#!") { text.find_byte(b'\n').unwrap_or(text.len()) } else { 0 };
    let mut spots = Vec::new();
    for &secret in secrets {
        for at in text[field.range.clone()].find_iter(&secret.placeholder) {
            let range = field.range.start + at..field.range.start + at + secret.placeholder.len();
            let is_word =
                !is_in_word(text[..range.start].last()) && !is_in_word(text.get(range.end));
            let is_sure = range.len() >= SHORTEST_UNIQUE
                || is_word
                    && (secret.host.is_some()
                        || range == field.range
                        || field.range.len() > 2 * SHORTEST_UNIQUE);
            spots.extend((is_sure && range.start >= first).then_some(Spot {
                field,
                range,
                secret,
            }));
        }
    }
    let quotes = &text[field.range.start - field.quotes..field.range.start];
    spots.sort_by_key(|it| (it.range.start, usize::MAX - it.range.end, it.secret.quotes != quotes));
    spots.dedup_by(|later, earlier| later.range.start < earlier.range.end);
    spots
}

/// The text with the real values, and where each of them is.
fn fill(written: &[u8], spots: &[Spot]) -> (Vec<u8>, Vec<Range<usize>>) {
    let (mut text, mut ranges, mut done) = (Vec::new(), Vec::new(), 0);
    for Spot { field, range, secret } in spots {
        // A tool that rewrites a file picks quotes to suit the placeholder. The value needs its own.
        let is_plain =
            secret.value.iter().all(|it| it.is_ascii_alphanumeric() || b"_-./+=".contains(it));
        let needs_quotes = *range == field.range && !is_plain;
        let (dropped, quotes) =
            if needs_quotes { (field.quotes, &secret.quotes[..]) } else { (0, &b""[..]) };
        text.extend_from_slice(&written[done..range.start - dropped]);
        text.extend_from_slice(quotes);
        ranges.push(text.len()..text.len() + secret.value.len());
        text.extend_from_slice(&secret.value);
        text.extend_from_slice(quotes);
        done = range.end + dropped;
    }
    text.extend_from_slice(&written[done..]);
    (text, ranges)
}

fn has_trace_of(text: &[u8], secret: &Secret) -> bool {
    let is_word =
        || text.split(|byte| !byte.is_ascii_alphanumeric()).any(|it| it == secret.placeholder);
    telltale(&secret.placeholder).map_or_else(is_word, |piece| text.contains_str(piece))
}

/// Whether the field holds only a part of the placeholder, as when its writer was killed.
fn is_mangled(text: &[u8], field: &Field, secret: &Secret) -> bool {
    let value = &text[field.range.clone()];
    let is_cut = field.range.end == text.len()
        && value.len() > prefix_of(&secret.placeholder).len() + 1
        && secret.placeholder.starts_with(value);
    is_cut || telltale(&secret.placeholder).is_some_and(|piece| value.contains_str(piece))
}

impl fmt::Display for Loss {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unreadable(fault) => {
                write!(formatter, "{fault}, so the real values could not be put back")
            }
            Self::Mangled(name) => write!(
                formatter,
                "the placeholder of {name} is no longer a whole value, so the real one could not be put back"
            ),
        }
    }
}
