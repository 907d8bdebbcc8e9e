//! Writing values and variables so that the shell reads them back unchanged.

use belay_gate::{Lease, Stop, Task};
use belay_utilities::format::{is_printable, push_escaped};
use belay_utilities::matching::{characters, stretches};
use bstr::ByteSlice;

use crate::interpreter::Shell;
use crate::state::{Attributes, Value, Variable};

/// Text that is being put together. Quoting can quadruple a value, so it is counted as it grows.
pub(crate) struct Quoter {
    text: Vec<u8>,
    lease: Lease,
    task: Task,
    utf8: bool,
}

pub(crate) type Quoted = Result<Quoter, Stop>;

impl Shell {
    pub(crate) fn quoter(&self) -> Quoter {
        let (task, utf8) = (self.caller.task().clone(), self.is_utf8());
        Quoter { text: Vec::new(), lease: Lease::default(), task, utf8 }
    }
}

fn has_special(text: &[u8]) -> bool {
    matches!(text, [] | [b'~' | b'#', ..])
        || text.find_byteset(b" \t\n'\"\\|&;()<>!{}*[?]^$`").is_some()
        || text.contains_str("=~")
        || text.contains_str(":~")
}

impl Quoter {
    /// Adds `text` as it is.
    pub fn put(mut self, text: impl AsRef<[u8]>) -> Quoted {
        self.lease.cover(self.text.len() + text.as_ref().len(), &self.task)?;
        self.text.extend_from_slice(text.as_ref());
        Ok(self)
    }

    /// Adds each character of `text` as `spell` writes it.
    fn spell(mut self, text: &[u8], spell: impl Fn(&[u8], &mut Vec<u8>)) -> Quoted {
        for stretch in stretches(text, &self.task) {
            characters(stretch?, self.utf8).for_each(|character| spell(character, &mut self.text));
            self.lease.cover(self.text.len(), &self.task)?;
        }
        Ok(self)
    }

    /// Whether `text` holds something that cannot be shown as it is.
    fn needs_escapes(&self, text: &[u8]) -> Result<bool, Stop> {
        for stretch in stretches(text, &self.task) {
            if !characters(stretch?, self.utf8).all(is_printable) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// In `$'…'`.
    fn escaped(self, text: &[u8]) -> Quoted {
        self.put("$'")?.spell(text, push_escaped)?.put("'")
    }

    pub fn single(self, text: &[u8]) -> Quoted {
        if text == b"'" {
            return self.put("\\'");
        }
        let spell = |character: &[u8], quoted: &mut Vec<u8>| {
            quoted.extend_from_slice(if character == b"'" { b"'\\''" } else { character });
        };
        self.put("'")?.spell(text, spell)?.put("'")
    }

    fn double(self, text: &[u8]) -> Quoted {
        if self.needs_escapes(text)? {
            return self.escaped(text);
        }
        let spell = |character: &[u8], quoted: &mut Vec<u8>| {
            quoted.extend(matches!(character, b"\"" | b"\\" | b"$" | b"`").then_some(b'\\'));
            quoted.extend_from_slice(character);
        };
        self.put("\"")?.spell(text, spell)?.put("\"")
    }

    /// As `${name@Q}` quotes.
    pub fn always(self, text: &[u8]) -> Quoted {
        if self.needs_escapes(text)? { self.escaped(text) } else { self.single(text) }
    }

    /// As `set` lists a value.
    pub fn if_needed(self, text: &[u8]) -> Quoted {
        if self.needs_escapes(text)? { self.escaped(text) } else { self.for_trace(text) }
    }

    /// As `set -x` shows a word.
    pub fn for_trace(self, text: &[u8]) -> Quoted {
        if has_special(text) {
            self.single(text)
        } else if self.needs_escapes(text)? {
            self.escaped(text)
        } else {
            self.put(text)
        }
    }

    /// Adds each of `items` as `add` does, with spaces between them.
    pub fn spaced<T>(
        self,
        items: impl IntoIterator<Item = T>,
        mut add: impl FnMut(Self, T) -> Quoted,
    ) -> Quoted {
        items.into_iter().enumerate().try_fold(self, |quoter, (number, item)| {
            quoter.task.check()?;
            add(quoter.put(if number > 0 { " " } else { "" })?, item)
        })
    }

    /// An array's keys and values, with `before` and `after` around each key.
    pub fn pairs(self, array: &Value, [before, after]: [&str; 2]) -> Quoted {
        let quoter = self.spaced(array.entries(), |quoter, (key, value)| {
            let is_plain = *key != *b"@" && !has_special(&key) && !quoter.needs_escapes(&key)?;
            let quoter = quoter.put(before)?;
            if is_plain { quoter.put(key) } else { quoter.double(&key) }?.put(after)?.double(value)
        });
        quoter?.put(if array.is_associative() && array.len() > 0 { " " } else { "" })
    }

    pub fn array_literal(self, array: &Value) -> Quoted {
        self.put("(")?.pairs(array, ["[", "]="])?.put(")")
    }

    /// As `declare -p` shows a variable.
    pub fn declaration(self, name: &[u8], variable: &Variable) -> Quoted {
        let letters = attribute_letters(variable);
        let flags: &[u8] = if letters.is_empty() { b"-" } else { &letters };
        let quoter = self.put("declare -")?.put(flags)?.put(" ")?.put(name)?;
        match &variable.value {
            _ if !variable.is_set() => Ok(quoter),
            Value::Text(value) => quoter.put("=")?.double(value),
            array => quoter.put("=")?.array_literal(array),
        }
    }
}

impl AsRef<[u8]> for Quoter {
    fn as_ref(&self) -> &[u8] {
        &self.text
    }
}

impl From<Quoter> for Vec<u8> {
    fn from(quoter: Quoter) -> Self {
        quoter.text
    }
}

pub(crate) fn attribute_letters(variable: &Variable) -> Vec<u8> {
    let shape = match variable.value {
        Value::Indexed(_) => Some(b'a'),
        Value::Associative(_) => Some(b'A'),
        _ => None,
    };
    let held = Attributes::LETTERS.into_iter().filter(|(_, flag)| variable.attributes.has(*flag));
    shape.into_iter().chain(held.map(|(letter, _)| letter)).collect()
}
