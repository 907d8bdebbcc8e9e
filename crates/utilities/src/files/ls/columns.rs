//! Fitting several names on each line.

use belay_gate::Task;

use super::settings::{Layout, Settings};
use crate::Result;

const GAP: usize = 2;
const NARROWEST: usize = GAP + 1;

pub(super) enum Piece<'a> {
    Item { index: usize, column: usize },
    Between(&'a [u8]),
}

/// Calls `write` with each piece of the listing of items that have these widths.
pub(super) fn arrange(
    widths: &[usize],
    settings: &Settings,
    task: &Task,
    mut write: impl FnMut(Piece) -> Result,
) -> Result {
    if settings.layout == Layout::Commas || settings.width == 0 {
        return flow(widths, settings, write);
    }
    let is_down = settings.layout == Layout::Down;
    let columns = fit(widths, settings.width, is_down, task)?;
    let rows = widths.len().div_ceil(columns.len());
    for row in 0..rows {
        let (mut written, mut start) = (0, 0);
        for (place, width) in columns.iter().enumerate() {
            let index = if is_down { place * rows + row } else { row * columns.len() + place };
            let Some(own_width) = widths.get(index) else { break };
            write(Piece::Between(&padding(written, start, settings.tab_size)))?;
            write(Piece::Item { index, column: start })?;
            (written, start) = (start + own_width, start + width);
        }
        write(Piece::Between(&[settings.line_end]))?;
    }
    Ok(())
}

fn flow(widths: &[usize], settings: &Settings, mut write: impl FnMut(Piece) -> Result) -> Result {
    let separator = if settings.layout == Layout::Commas { b',' } else { b' ' };
    let mut column = 0;
    for (index, width) in widths.iter().enumerate() {
        if index > 0 {
            let fits = settings.width == 0 || column + width + GAP < settings.width;
            write(Piece::Between(&[separator, if fits { b' ' } else { settings.line_end }]))?;
            column = if fits { column + GAP } else { 0 };
        }
        write(Piece::Item { index, column })?;
        column += width;
    }
    write(Piece::Between(&[settings.line_end]))
}

/// The widths, with their gaps, of the most columns that fit.
fn fit(widths: &[usize], limit: usize, is_down: bool, task: &Task) -> Result<Vec<usize>> {
    let attempt = |count: usize| {
        let rows = widths.len().div_ceil(count);
        let (mut columns, mut total) = (vec![NARROWEST; count], NARROWEST * count);
        for (index, width) in widths.iter().enumerate() {
            let place = if is_down { index / rows } else { index % count };
            let needed = width + if place + 1 == count { 0 } else { GAP };
            if needed > columns[place] {
                total += needed - std::mem::replace(&mut columns[place], needed);
                if total >= limit {
                    return None;
                }
            }
        }
        Some(columns)
    };
    let most = widths.len().min(limit.div_ceil(NARROWEST));
    for count in (2..=most).rev() {
        task.check()?;
        if let Some(columns) = attempt(count) {
            return Ok(columns);
        }
    }
    Ok(vec![0])
}

fn padding(mut from: usize, to: usize, tab_size: usize) -> Vec<u8> {
    let mut padding = Vec::new();
    while from < to {
        let takes_tab = tab_size > 0 && to / tab_size > (from + 1) / tab_size;
        padding.push(if takes_tab { b'\t' } else { b' ' });
        from += if takes_tab { tab_size - from % tab_size } else { 1 };
    }
    padding
}
