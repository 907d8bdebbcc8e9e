//! Reads a shell pattern into items.

use belay_gate::Task;

use super::{Single, WildcardOptions};
use crate::matching::character::Character;
use crate::matching::character_set::{CharacterSet, NamedClass, WORD};

/// Groups nested deeper than this are read as plain text, which bounds every recursion.
const MAX_GROUP_DEPTH: usize = 64;
/// Each `[` that never closes costs a read to the end, so after this many the rest are plain text.
/// A long read counts as several.
const MAX_UNCLOSED_BRACKETS: usize = 16;
/// How many bytes are read between two looks at the task.
const STRETCH: usize = 1 << 16;

#[derive(Clone, Debug)]
pub(super) enum Item {
    /// Characters that match by comparing bytes.
    Text(Vec<u8>),
    Single(Single),
    Star,
    /// An extended group: its operator (one of `?*+@!`) and its alternatives.
    Group(u8, Vec<Vec<Item>>),
}

/// It gives up once `task` is stopped.
pub(super) fn parse(pattern: &[u8], options: WildcardOptions, task: Option<&Task>) -> Vec<Item> {
    sequence(pattern, options, 0, task)
}

pub(super) fn starts_with_dot(items: &[Item]) -> bool {
    for item in items {
        match item {
            Item::Text(text) => return text.starts_with(b"."),
            Item::Group(b'!', _) | Item::Single(_) | Item::Star => return false,
            Item::Group(_, choices) if choices.iter().any(|choice| starts_with_dot(choice)) => {
                return true;
            }
            Item::Group(b'?' | b'*', _) => {}
            Item::Group(..) => return false,
        }
    }
    false
}

fn sequence(
    mut rest: &[u8],
    options: WildcardOptions,
    depth: usize,
    task: Option<&Task>,
) -> Vec<Item> {
    let mut items = Vec::new();
    let (mut unclosed_brackets, mut left_at_check) = (0, rest.len());
    while let [byte, after @ ..] = rest {
        if left_at_check - rest.len() > STRETCH {
            if task.is_some_and(|task| task.check().is_err()) {
                break;
            }
            left_at_check = rest.len();
        }
        if options.extglob
            && depth < MAX_GROUP_DEPTH
            && let [b'?' | b'*' | b'+' | b'@' | b'!', b'(', inside @ ..] = rest
        {
            let Some((choices, after)) = split_group(inside, options) else {
                // bash compares what follows an unclosed group byte for byte.
                items.push(Item::Text(rest.to_vec()));
                break;
            };
            let choices = choices.iter().map(|choice| sequence(choice, options, depth + 1, task));
            items.push(Item::Group(*byte, choices.collect()));
            rest = after;
            continue;
        }
        rest = match byte {
            b'*' => {
                if !matches!(items.last(), Some(Item::Star)) {
                    items.push(Item::Star);
                }
                after
            }
            b'?' => {
                items.push(Item::Single(Single::Any));
                after
            }
            b'[' if unclosed_brackets < MAX_UNCLOSED_BRACKETS => match bracket(after, options) {
                Some((set, after)) => {
                    items.push(Item::Single(Single::Set(Box::new(set))));
                    after
                }
                None => {
                    unclosed_brackets += 1 + rest.len() / 4096;
                    push_literal(&mut items, rest, options)
                }
            },
            b'\\' if !after.is_empty() => push_literal(&mut items, after, options),
            _ => push_literal(&mut items, rest, options),
        };
    }
    items
}

/// Adds the first character of `rest` and returns what follows it.
fn push_literal<'a>(items: &mut Vec<Item>, rest: &'a [u8], options: WildcardOptions) -> &'a [u8] {
    let Some((character, length)) = Character::first(rest, options.utf8) else { return rest };
    let (bytes, after) = rest.split_at(length);
    if options.ignore_case && character.scalar().is_some_and(char::is_alphabetic) {
        items.push(Item::Single(Single::EitherCase(character.folded())));
    } else if options.utf8 && character.stray_byte().is_some() {
        // Compared as a byte, it could match the middle of a valid character.
        items.push(Item::Single(Single::Exactly(character)));
    } else if let Some(Item::Text(text)) = items.last_mut() {
        text.extend_from_slice(bytes);
    } else {
        let mut text = Vec::with_capacity(rest.len().min(32));
        text.extend_from_slice(bytes);
        items.push(Item::Text(text));
    }
    after
}

/// The alternatives of the group whose `(` precedes `inside`, and what follows its `)`.
fn split_group(inside: &[u8], options: WildcardOptions) -> Option<(Vec<&[u8]>, &[u8])> {
    let (mut choices, mut start, mut at, mut depth) = (Vec::new(), 0, 0, 0);
    loop {
        match inside.get(at)? {
            b'\\' => at += 1,
            b'[' => at = inside.len() - bracket(&inside[at + 1..], options)?.1.len() - 1,
            b'(' => depth += 1,
            b')' if depth > 0 => depth -= 1,
            end @ (b')' | b'|') if depth == 0 => {
                choices.push(&inside[start..at]);
                start = at + 1;
                if *end == b')' {
                    return Some((choices, &inside[start..]));
                }
            }
            _ => {}
        }
        at += 1;
    }
}

/// The set whose `[` precedes `inside`, and what follows its `]`.
fn bracket(inside: &[u8], options: WildcardOptions) -> Option<(CharacterSet, &[u8])> {
    let negated = matches!(inside.first(), Some(b'!' | b'^'));
    let mut rest = &inside[usize::from(negated)..];
    let mut set = CharacterSet::default();
    loop {
        if let Some((name, after)) = delimited(rest, b':') {
            match name {
                b"word" => set.add_class(&WORD),
                b"ascii" => set.add_range(Character::from_byte(0), Character::from_byte(127)),
                _ => NamedClass::posix(name).into_iter().for_each(|class| set.add_class(class)),
            }
            rest = after;
        } else {
            let (first, after) = member(rest, options.utf8)?;
            let (last, after) = match after {
                [b'-', end @ ..] if !end.starts_with(b"]") => member(end, options.utf8)?,
                _ => (first, after),
            };
            set.add_range(first, last);
            rest = after;
        }
        if let [b']', after @ ..] = rest {
            return Some((set.finish(negated, options.ignore_case), after));
        }
    }
}

fn member(rest: &[u8], utf8: bool) -> Option<(Character, &[u8])> {
    if let Some((name, after)) = delimited(rest, b'.').or_else(|| delimited(rest, b'='))
        && let Some((character, length)) = Character::first(name, utf8)
        && length == name.len()
    {
        return Some((character, after));
    }
    let rest = rest.strip_prefix(b"\\").unwrap_or(rest);
    Character::first(rest, utf8).map(|(character, length)| (character, &rest[length..]))
}

/// Splits `[:name:]rest`, with `mark` in place of the colons.
fn delimited(rest: &[u8], mark: u8) -> Option<(&[u8], &[u8])> {
    let inside = rest.strip_prefix(&[b'[', mark])?;
    let length = inside.windows(2).take(32).position(|pair| pair == [mark, b']'])?;
    Some((&inside[..length], &inside[length + 2..]))
}
