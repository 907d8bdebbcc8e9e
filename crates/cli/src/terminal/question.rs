//! An ask, drawn across the bottom of the screen. Its texts come from inside, and stay text.

use belay_gate::printable;
use belay_shell::{Action, Ask};
use unicode_width::UnicodeWidthChar;

const BAR: &str = "\x1b[0;1;30;43m";
const PLAIN: &str = "\x1b[m";
const BOLD: &str = "\x1b[0;1m";
const DIM: &str = "\x1b[0;2m";
const KEYS: &str = " Allow it? [o]nce, [s]ession, [a]lways, [r]eject";
const LABEL_WIDTH: usize = 11;
/// The subject is what is decided on, so it gets all the room that is left.
const LINES_PER_DETAIL: usize = 3;

pub(super) fn draw(ask: &Ask, rows: u16, columns: u16) -> String {
    // A character in the last column can make a terminal scroll.
    let (rows, width) = (usize::from(rows), usize::from(columns) - 1);
    let room = width.saturating_sub(LABEL_WIDTH);
    let has_command = ask.action() != Action::Run && !ask.command().is_empty();
    let command = has_command.then(|| ("command:", printable(ask.command())));
    let unit = ask.covers().map(|unit| ("covers:", unit.to_owned()));
    let rules = [("rule:", printable(ask.rule())), ("always:", printable(ask.always()))];
    let mut details = Vec::new();
    for (label, text) in command.into_iter().chain(unit).chain(rules) {
        let lines = fitted(&text, room, (rows / 8).clamp(1, LINES_PER_DETAIL));
        let labels = [label].into_iter().chain(std::iter::repeat(""));
        let line = |(label, line)| format!("{DIM} {label:<0$}{PLAIN}{line}", LABEL_WIDTH - 1);
        details.extend(labels.zip(lines).map(line));
    }
    let keys = wrapped(KEYS, width).into_iter().map(|line| format!("{BOLD}{line}"));
    let foot: Vec<_> = details.into_iter().chain(keys).collect();
    let headline = format!("belay: asks to {} {}", ask.action(), printable(ask.subject()));
    let head = fitted(&headline, width - 1, rows.saturating_sub(foot.len()).max(1));
    // Erasing to the end of the line paints the rest of the bar.
    let head = head.into_iter().map(|line| format!("{BAR} {line}"));
    let lines: Vec<_> = head.chain(foot).take(rows).collect();
    let place = |(row, line)| format!("\x1b[{row};1H{line}\x1b[K{PLAIN}");
    (rows + 1 - lines.len()..).zip(lines).map(place).collect()
}

/// At most `most` lines, the last of which says how much has been left out.
fn fitted(text: &str, width: usize, most: usize) -> Vec<String> {
    const ROOM_FOR_NOTE: usize = 24;
    let mut lines = wrapped(text, width);
    if lines.len() > most {
        let rest = lines.split_off(most - 1).concat();
        let kept = wrapped(&rest, width.saturating_sub(ROOM_FOR_NOTE)).swap_remove(0);
        let note = format!("{kept}… ({} more bytes)", rest.len() - kept.len());
        lines.push(wrapped(&note, width).swap_remove(0));
    }
    lines
}

/// There is always at least one line.
fn wrapped(text: &str, width: usize) -> Vec<String> {
    let (mut lines, mut line, mut used) = (Vec::new(), String::new(), 0);
    for character in text.chars() {
        let cells = character.width().unwrap_or(0);
        if used + cells > width && used > 0 {
            lines.push(std::mem::take(&mut line));
            used = 0;
        }
        line.push(character);
        used += cells;
    }
    lines.push(line);
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_take_two_cells() {
        assert_eq!(wrapped("a日本b", 4), ["a日", "本b"]);
    }

    #[test]
    fn what_does_not_fit_is_counted() {
        let lines = fitted(&"x".repeat(100), 30, 2);
        assert_eq!(lines, ["x".repeat(30), "xxxxxx… (64 more bytes)".into()]);
    }
}
