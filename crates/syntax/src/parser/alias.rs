//! Alias expansion, done by splicing the alias's text into the input.

use super::cursor::ends_word;
use super::{MAX_DEPTH, Parsed, Parser};

/// Aliases that each name several others grow exponentially, so one word's share is bounded.
const MAX_SPLICES_PER_WORD: usize = 10_000;

/// The aliases whose text is being read.
#[derive(Default)]
pub(super) struct Expansions {
    /// Each one's name and the offset at which its text ends. None is expanded inside itself.
    active: Vec<(Vec<u8>, usize)>,
    /// Where the text of an alias that ends in a blank ends: the next word may be an alias too.
    chained_at: Vec<usize>,
    splices: usize,
    /// How many bytes all of them have put into the input.
    pub added: usize,
}

impl Parser<'_> {
    /// Replaces the next word while it is an alias. Says whether it did.
    pub(super) fn expand_aliases(&mut self) -> Parsed<bool> {
        let mut expanded = false;
        while self.splice_alias()? {
            expanded = true;
            self.skip_blanks();
        }
        Ok(expanded)
    }

    /// Expands an argument that follows an alias whose text ends in a blank.
    pub(super) fn expand_chained_alias(&mut self) -> Parsed<()> {
        let waiting = self.aliases.chained_at.len();
        self.aliases.chained_at.retain(|end| *end > self.position);
        if self.aliases.chained_at.len() < waiting {
            self.expand_aliases()?;
        }
        Ok(())
    }

    fn splice_alias(&mut self) -> Parsed<bool> {
        let Some(table) = self.dialect.aliases.clone() else { return Ok(false) };
        let start = self.position;
        let end = start + self.rest().iter().take_while(|byte| !ends_word(**byte)).count();
        let Some((name, text)) = table.get_key_value(&self.input[start..end]) else {
            return Ok(false);
        };
        let state = &mut self.aliases;
        state.active.retain(|(_, text_end)| *text_end > start);
        state.chained_at.retain(|text_end| *text_end > start);
        if state.active.iter().any(|(active, _)| active == name) {
            return Ok(false);
        }
        state.splices = if state.active.is_empty() { 0 } else { state.splices + 1 };
        if state.active.len() >= MAX_DEPTH || state.splices > MAX_SPLICES_PER_WORD {
            return Err(self.too_deep());
        }
        let active_ends = state.active.iter_mut().map(|(_, text_end)| text_end);
        for text_end in active_ends.chain(&mut state.chained_at) {
            *text_end = (*text_end).max(end) - name.len() + text.len();
        }
        state.active.push((name.clone(), start + text.len()));
        if matches!(text.last(), Some(b' ' | b'\t')) {
            state.chained_at.push(start + text.len());
        }
        state.added += text.len();
        // Moving the rest of the input takes no memory, but counting a part of it bounds the time.
        self.grow(text.len() + self.rest().len() / 64)?;
        // The alias's own newlines are not lines of the script.
        let added_lines = text.iter().filter(|byte| **byte == b'\n').count();
        let line = self.line_at(start).saturating_sub(added_lines.try_into().unwrap_or(u32::MAX));
        self.line_mark = (start, line);
        self.input.to_mut().splice(start..end, text.iter().copied());
        Ok(true)
    }
}
