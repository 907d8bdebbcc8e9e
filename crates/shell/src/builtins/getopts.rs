//! `getopts`.

use bstr::ByteSlice;

use super::Call;
use crate::expand::text::{decimal, parse_number};
use crate::interpreter::{Flow, Shell};

/// Where the next option is: a word counted from 0, and an offset into it, or 0 before it.
struct Cursor {
    word: usize,
    offset: usize,
}

impl Cursor {
    fn next_letter(&mut self, words: &[Vec<u8>]) -> Option<u8> {
        self.word = self.word.min(words.len());
        let word = words.get(self.word)?;
        if self.offset == 0 || self.offset >= word.len() {
            self.offset = 0;
            self.word += usize::from(word == b"--");
            if word == b"--" || word.len() < 2 || word[0] != b'-' {
                return None;
            }
            self.offset = 1;
        }
        let letter = word[self.offset];
        self.offset += 1;
        if self.offset == word.len() {
            self.leave_word();
        }
        Some(letter)
    }

    fn next_value(&mut self, words: &[Vec<u8>]) -> Option<Vec<u8>> {
        let value = words.get(self.word)?[self.offset..].to_vec();
        self.leave_word();
        Some(value)
    }

    fn leave_word(&mut self) {
        (self.word, self.offset) = (self.word + 1, 0);
    }
}

pub(super) fn getopts(shell: &mut Shell, call: &Call) -> Flow {
    let [spec, name, given @ ..] = call.parse(shell, "")?.operands else {
        return call.misuse(shell, "usage: getopts optstring name [arg ...]");
    };
    let words = if given.is_empty() { &*shell.arguments } else { given };
    let word = shell.variables.text(b"OPTIND").and_then(parse_number::<usize>).unwrap_or(1);
    let mut cursor = Cursor { word: word.saturating_sub(1), offset: shell.option_offset };
    let letter = cursor.next_letter(words);
    let (found, value) = match letter {
        None => (b'?', None),
        Some(letter) => match spec.find_byte(letter).filter(|_| letter != b':') {
            None => complain(shell, spec, letter, b'?', "illegal option"),
            Some(position) if spec.get(position + 1) != Some(&b':') => (letter, None),
            Some(_) => match cursor.next_value(words) {
                None => complain(shell, spec, letter, b':', "option requires an argument"),
                value => (letter, value),
            },
        },
    };
    shell.assign(b"OPTIND", decimal(cursor.word + 1))?;
    shell.option_offset = cursor.offset;
    match value {
        Some(value) => shell.assign(b"OPTARG", value)?,
        None => shell.unset_variable(b"OPTARG")?,
    }
    shell.assign(name, [found]).map(|()| u8::from(letter.is_none()))
}

/// What to report for a bad option. A `spec` that starts with a colon wants `sign` and no message.
fn complain(
    shell: &Shell,
    spec: &[u8],
    letter: u8,
    sign: u8,
    problem: &str,
) -> (u8, Option<Vec<u8>>) {
    if spec.starts_with(b":") {
        return (sign, Some(vec![letter]));
    }
    if shell.variables.text(b"OPTERR") != Some(b"0") {
        shell.write_error(
            &[&shell.name, b": ".as_slice(), problem.as_bytes(), b" -- ", &[letter, b'\n']]
                .concat(),
        );
    }
    (b'?', None)
}
