//! Brace expansion.

use belay_gate::{Limit, Stop, Task};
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
        for mut text in
            texts(parts, self.caller.task())?.into_iter().filter(|text| !text.is_empty())
        {
            self.caller.task().check()?;
            if !text.iter().any(|byte| b"$`'\"\\~*?[(".contains(byte)) {
                words.push(text);
                continue;
            }
            // A range of letters can yield a backslash or a backquote with nothing after it.
            if text.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1 {
                text.splice(text.len() - 1.., *b"''");
            }
            let first = words.len();
            match self.parse(&text, parse_word)? {
                (Ok(word), _tree) => self.expand_fields(&word, words)?,
                (Err(_), _) if text.ends_with(b"`") => words.push(text),
                (Err(error), _) => {
                    return self.fail(format_args!("bad substitution: {}", error.message));
                }
            }
            size += size_of_words(&words[first..]);
            lease.cover(size, self.caller.task())?;
        }
        Ok(())
    }
}

/// How many texts `parts` yields, and a bound on the length of each.
fn measure(parts: &[BracePart]) -> (usize, usize) {
    parts.iter().fold((1, 0), |(count, length), part| {
        let (choices, longest) = match part {
            BracePart::Text(text) => (1, text.len()),
            BracePart::Sequence(sequence) => {
                let length = |number| itoa::Buffer::new().format(number).len();
                (
                    steps(sequence),
                    sequence.width.max(length(sequence.first)).max(length(sequence.last)),
                )
            }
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

fn texts(parts: &[BracePart], task: &Task) -> Result<Vec<Vec<u8>>, Stop> {
    let mut prefixes = vec![Vec::new()];
    for part in parts {
        task.check()?;
        let mut suffixes = Vec::new();
        match part {
            BracePart::Text(text) => suffixes.push(text.clone()),
            BracePart::Alternatives(all) => {
                for parts in all {
                    suffixes.extend(texts(parts, task)?);
                }
            }
            BracePart::Sequence(sequence) => {
                for member in members(sequence) {
                    suffixes.push(task.check().map(|()| member)?);
                }
            }
        }
        prefixes = match (&prefixes[..], &suffixes[..]) {
            ([only], _) if only.is_empty() => suffixes,
            (_, [only]) => {
                prefixes.iter_mut().for_each(|prefix| prefix.extend_from_slice(only));
                continue;
            }
            _ => {
                let mut longer = Vec::with_capacity(prefixes.len() * suffixes.len());
                for prefix in &prefixes {
                    for suffix in &suffixes {
                        task.check()?;
                        longer.push([prefix.as_slice(), suffix].concat());
                    }
                }
                longer
            }
        };
    }
    Ok(prefixes)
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
