//! Perl-style patterns, as far as fancy-regex reads them the way PCRE does.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use belay_gate::{Lease, Task};
use bstr::ByteSlice;

use crate::matching::Bounds;
use crate::matching::automaton::admit;
use crate::{Failure, Result};

const BACKTRACK_LIMIT: usize = 2_000_000;
/// The longest line that is searched on the utility's own thread.
const SHORT_LINE: usize = 1024;
/// Letters that mean the same after a backslash in both.
const SHARED_ESCAPES: &str = "AbBefknpPrsStwWxzK123456789";

#[derive(Clone)]
pub(in crate::search) struct Perl {
    regex: Arc<fancy_regex::Regex>,
    utf8: bool,
}

impl Perl {
    /// A pattern that does not compile is declined, since it may well be valid for PCRE.
    pub fn new(
        pattern: &[u8],
        ignore_case: bool,
        bounds: Bounds,
        utf8: bool,
        task: &Task,
    ) -> Result<Self> {
        let _syntax = admit(pattern, 256, task)?;
        let declined =
            || Failure::declined(format_args!("the Perl pattern '{}'", pattern.as_bstr()));
        let translated = translate(&as_text(pattern, utf8)).ok_or_else(declined)?;
        let flags = if ignore_case { "(?i)" } else { "" };
        let whole = match bounds {
            Bounds::Anything => format!("{flags}{translated}"),
            Bounds::Word => format!(r"{flags}(?<!\w)(?:{translated})(?!\w)"),
            Bounds::Line => format!("{flags}^(?:{translated})$"),
        };
        let regex = fancy_regex::RegexBuilder::new(&whole).backtrack_limit(BACKTRACK_LIMIT).build();
        Ok(Self { regex: Arc::new(regex.map_err(|_| declined())?), utf8 })
    }

    pub fn find_line(&self, lines: &[u8], line_end: u8, task: &Task) -> Result<Option<usize>> {
        let mut start = 0;
        for line in lines.split_str(&[line_end]) {
            task.check()?;
            if self.search(line, task, Self::is_match)? {
                return Ok(Some(start));
            }
            start += line.len() + 1;
        }
        Ok(None)
    }

    pub fn find_all(&self, line: &[u8], found: &mut Vec<Range<usize>>, task: &Task) -> Result {
        self.search(line, task, Self::matches).map(|all| *found = all)
    }

    /// fancy-regex cannot be interrupted. So a long line goes to another thread, which a stopped
    /// run leaves behind.
    fn search<T: Send + 'static>(
        &self,
        line: &[u8],
        task: &Task,
        search: fn(&Self, &[u8], &Task) -> Result<T>,
    ) -> Result<T> {
        if line.len() <= SHORT_LINE {
            return search(self, line, task);
        }
        let (lease, perl, line) = (task.hold(2 * line.len())?, self.clone(), line.to_vec());
        let searching = task.spawn(move |task| {
            let _lease = lease;
            search(&perl, &line, &task)
        });
        searching?.join(task)?
    }

    fn is_match(&self, line: &[u8], _: &Task) -> Result<bool> {
        self.regex.is_match(&as_text(line, self.utf8)).map_err(gave_up)
    }

    fn matches(&self, line: &[u8], task: &Task) -> Result<Vec<Range<usize>>> {
        let (mut found, mut lease) = (Vec::new(), Lease::default());
        let text = as_text(line, self.utf8);
        let offset =
            |at: usize| if text.len() == line.len() { at } else { text[..at].chars().count() };
        for next in self.regex.find_iter(&text) {
            let next = next.map_err(gave_up)?;
            found.push(offset(next.start())..offset(next.end()));
            lease.cover(size_of_val(&found[..]), task)?;
            task.check()?;
        }
        Ok(found)
    }
}

fn gave_up(_: fancy_regex::Error) -> Failure {
    Failure::fatal("exceeded the backtracking limit for Perl patterns")
}

/// fancy-regex takes only strings. Single bytes become the characters with their numbers. In UTF-8
/// an invalid byte becomes a newline, which keeps the offsets and, as in PCRE, is no match for `.`.
fn as_text(bytes: &[u8], utf8: bool) -> Cow<'_, str> {
    match str::from_utf8(bytes) {
        Ok(text) if utf8 || text.is_ascii() => text.into(),
        _ if utf8 => {
            let chunks = <[u8]>::utf8_chunks(bytes);
            chunks
                .map(|chunk| chunk.valid().to_owned() + &"\n".repeat(chunk.invalid().len()))
                .collect()
        }
        _ => bytes.iter().copied().map(char::from).collect(),
    }
}

/// Respells what the two read differently, or gives `None` where that cannot be done.
fn translate(pattern: &str) -> Option<String> {
    let (mut translated, mut rest, mut in_class) = (String::new(), pattern.chars(), false);
    while let Some(character) = rest.next() {
        match character {
            '\\' => match rest.next()? {
                'd' => translated += "[0-9]",
                'D' => translated += "[^0-9]",
                'h' => translated += r"[\t\p{Zs}]",
                'R' if !in_class => translated += r"(?:\r\n|[\n-\r])",
                'Q' => {
                    let (quoted, after) =
                        rest.as_str().split_once(r"\E").unwrap_or((rest.as_str(), ""));
                    regex_syntax::escape_into(quoted, &mut translated);
                    rest = after.chars();
                }
                letter if SHARED_ESCAPES.contains(letter) => translated.extend(['\\', letter]),
                other if other.is_ascii_alphanumeric() => return None,
                other => translated += &format!(r"\x{{{:x}}}", u32::from(other)),
            },
            '[' if !in_class => {
                in_class = true;
                translated.push('[');
                for (opening, spelling) in [("^", "^"), ("]", r"\]")] {
                    if let Some(after) = rest.as_str().strip_prefix(opening) {
                        translated += spelling;
                        rest = after.chars();
                    }
                }
            }
            '[' if rest.as_str().starts_with(':') => {
                let (name, after) = rest.as_str().split_once(']')?;
                translated += &format!("[{name}]");
                rest = after.chars();
            }
            '-' if in_class && rest.as_str().starts_with('-') => return None,
            '[' | '&' | '~' if in_class => translated.extend(['\\', character]),
            _ => {
                in_class &= character != ']';
                translated.push(character);
            }
        }
    }
    Some(translated)
}
