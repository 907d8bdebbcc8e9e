//! Brace expansion.

use belay_gate::Limit;
use belay_syntax::parse_word;
use belay_syntax::tree::{BracePart, Sequence};

use crate::interpreter::{Flow, Shell};
use crate::state::{WORD_SIZE, size_of_words};

impl Shell {
    pub(super) fn expand_braces(
        &mut self,
        parts: &[BracePart],
        words: &mut Vec<Vec<u8>>,
    ) -> Flow<()> {
        let (count, longest) = measure(parts);
        self.within(Limit::Words, count)?;
        self.within(Limit::ValueSize, count.saturating_mul(longest))?;
        let mut size = count.saturating_mul(longest + WORD_SIZE);
        let mut lease = self.hold(size)?;
        for text in texts(parts).into_iter().filter(|text| !text.is_empty()) {
            self.caller.task().check()?;
            if !text.iter().any(|byte| b"$`'\"\\~*?[(".contains(byte)) {
                words.push(text);
                continue;
            }
            // A range of letters can yield a lone backquote, which is then only text.
            let first = words.len();
            match parse_word(&text) {
                Ok(word) => self.expand_fields(&word, words)?,
                Err(_) => words.push(text),
            }
            size += size_of_words(&words[first..]);
            lease.cover(size, self.caller.task())?;
        }
        Ok(())
    }
}

/// How many texts `parts` yields, and a bound on the length of each.
fn measure(parts: &[BracePart]) -> (usize, usize) {
    const LONGEST_NUMBER: usize = 20;
    parts.iter().fold((1, 0), |(count, length), part| {
        let (choices, longest) = match part {
            BracePart::Text(text) => (1, text.len()),
            BracePart::Sequence(sequence) => (steps(sequence), sequence.width.max(LONGEST_NUMBER)),
            BracePart::Alternatives(all) => {
                all.iter().map(|parts| measure(parts)).fold((0usize, 0), |(count, length), each| {
                    (count.saturating_add(each.0), length.max(each.1))
                })
            }
        };
        (count.saturating_mul(choices), length + longest)
    })
}

fn steps(sequence: &Sequence) -> usize {
    let gaps = sequence.first.abs_diff(sequence.last) / sequence.step;
    usize::try_from(gaps).unwrap_or(usize::MAX).saturating_add(1)
}

fn texts(parts: &[BracePart]) -> Vec<Vec<u8>> {
    let mut prefixes = vec![Vec::new()];
    for part in parts {
        let suffixes: Vec<Vec<u8>> = match part {
            BracePart::Text(text) => {
                prefixes.iter_mut().for_each(|prefix| prefix.extend_from_slice(text));
                continue;
            }
            BracePart::Alternatives(all) => all.iter().flat_map(|parts| texts(parts)).collect(),
            BracePart::Sequence(sequence) => members(sequence).collect(),
        };
        let mut longer = Vec::with_capacity(prefixes.len() * suffixes.len());
        for prefix in &prefixes {
            longer.extend(suffixes.iter().map(|suffix| [prefix.as_slice(), suffix].concat()));
        }
        prefixes = longer;
    }
    prefixes
}

fn members(sequence: &Sequence) -> impl Iterator<Item = Vec<u8>> {
    let Sequence { first, last, step, width, letters } = *sequence;
    (0..steps(sequence) as u64).map(move |taken| {
        let number = match first <= last {
            true => first.wrapping_add_unsigned(taken * step),
            false => first.wrapping_sub_unsigned(taken * step),
        };
        if letters { vec![number as u8] } else { format!("{number:0width$}").into() }
    })
}
