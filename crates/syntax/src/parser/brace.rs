//! The structure of brace expansions, which act on a word's source text.

use super::MAX_DEPTH;
use crate::tree::{BracePart, Sequence, Span};

pub(super) struct TooDeep;

/// A `{`, its own commas and its `}`, as offsets.
struct Group {
    open: usize,
    commas: Vec<usize>,
    close: usize,
}

/// The expansions of the word at `span`, given the offsets of its unquoted braces and commas.
pub(super) fn parse_braces(
    input: &[u8],
    span: Span,
    marks: &[usize],
) -> Result<Option<Box<[BracePart]>>, TooDeep> {
    if marks.len() < 2 {
        return Ok(None);
    }
    let parts = split(input, span, &pair_up(input, marks), 0)?;
    let expands = parts.iter().any(|part| !matches!(part, BracePart::Text(_)));
    Ok(expands.then(|| parts.into()))
}

/// The closed groups, in the order in which they open.
fn pair_up(input: &[u8], marks: &[usize]) -> Vec<Group> {
    let (mut open, mut closed) = (Vec::new(), Vec::new());
    for &mark in marks {
        match input[mark] {
            b'{' => open.push(Group { open: mark, commas: Vec::new(), close: mark }),
            b',' => open.last_mut().into_iter().for_each(|group| group.commas.push(mark)),
            _ => closed.extend(open.pop().map(|group| Group { close: mark, ..group })),
        }
    }
    closed.sort_by_key(|group| group.open);
    closed
}

fn split(
    input: &[u8],
    span: Span,
    groups: &[Group],
    depth: usize,
) -> Result<Vec<BracePart>, TooDeep> {
    if depth > MAX_DEPTH {
        return Err(TooDeep);
    }
    let mut parts = Vec::new();
    let mut copied = span.start;
    let first = groups.partition_point(|group| group.open < span.start);
    for group in groups[first..].iter().take_while(|group| group.open < span.end) {
        let expansion = if group.open < copied {
            continue;
        } else if !group.commas.is_empty() {
            let starts = std::iter::once(&group.open).chain(&group.commas);
            let ends = group.commas.iter().chain([&group.close]);
            let spans = starts.zip(ends).map(|(start, &end)| Span { start: start + 1, end });
            let alternatives = spans.map(|span| split(input, span, groups, depth + 1));
            BracePart::Alternatives(alternatives.collect::<Result<_, _>>()?)
        } else if let Some(sequence) = parse_sequence(&input[group.open + 1..group.close]) {
            BracePart::Sequence(sequence)
        } else {
            continue;
        };
        parts.extend([BracePart::Text(input[copied..group.open].to_vec()), expansion]);
        copied = group.close + 1;
    }
    parts.push(BracePart::Text(input[copied..span.end].to_vec()));
    Ok(parts)
}

fn parse_sequence(text: &[u8]) -> Option<Sequence> {
    const LONGEST: usize = 256;
    let text = str::from_utf8(Some(text).filter(|text| text.len() <= LONGEST)?).ok()?;
    let (first, rest) = text.split_once("..")?;
    let (last, step) = rest.split_once("..").unwrap_or((rest, "1"));
    let step = step.parse::<i64>().ok()?.unsigned_abs().max(1);
    if let (&[first], &[last]) = (first.as_bytes(), last.as_bytes())
        && first.is_ascii_alphabetic()
        && last.is_ascii_alphabetic()
    {
        let (first, last) = (first.into(), last.into());
        return Some(Sequence { first, last, step, width: 0, letters: true });
    }
    let padded = [first, last].iter().any(|bound| {
        let digits = bound.trim_start_matches('-');
        digits.len() > 1 && digits.starts_with('0')
    });
    let width = if padded { first.len().max(last.len()) } else { 0 };
    let (first, last) = (first.parse().ok()?, last.parse().ok()?);
    Some(Sequence { first, last, step, width, letters: false })
}
