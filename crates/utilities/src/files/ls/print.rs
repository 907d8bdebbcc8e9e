//! Writing the items of one listing.

use std::cell::{Cell, OnceCell};

use belay_gate::{FileKind, Metadata};
use jiff::tz::TimeZone;

use super::columns::{self, Piece};
use super::item::Item;
use super::settings::{Layout, Marks, Settings};
use crate::files::accounts::Accounts;
use crate::files::mode::ANY_EXECUTE;
use crate::support::output::append_formatted;
use crate::{Context, Result};

pub(super) struct Printer<'a> {
    pub context: &'a Context<'a>,
    pub settings: &'a Settings,
    pub accounts: Accounts,
    pub zone: OnceCell<TimeZone>,
    has_colored: Cell<bool>,
}

/// What the names of a listing have in common.
#[derive(Default)]
pub(super) struct Margins {
    inode: usize,
    blocks: usize,
    has_quotes: bool,
}

impl<'a> Printer<'a> {
    pub(super) fn new(context: &'a Context<'a>, settings: &'a Settings) -> Self {
        let (accounts, zone, has_colored) = Default::default();
        Self { context, settings, accounts, zone, has_colored }
    }

    pub(super) fn heading(&self, path: &[u8]) -> Result {
        self.context.out.write(&self.settings.quoting.apply(path, b":"))?;
        self.context.out.write(b":\n")
    }

    pub(super) fn total(&self, items: &[Item]) -> Result {
        if self.settings.layout != Layout::Long && !self.settings.shows_blocks {
            return Ok(());
        }
        let blocks = items.iter().filter_map(Item::metadata).map(|metadata| metadata.blocks);
        let total = self.show_blocks(blocks.fold(0, u64::saturating_add));
        self.context.out.line(format!("total {total}").as_bytes(), self.settings.line_end)
    }

    /// Columns are made wide enough for `unlisted` too.
    pub(super) fn list(&self, items: &[Item], unlisted: &[Item]) -> Result {
        let Settings { layout, line_end, .. } = *self.settings;
        let margins = self.margins(items.iter().chain(unlisted));
        match layout {
            _ if items.is_empty() => Ok(()),
            Layout::Long => self.list_long(items, unlisted, &margins),
            Layout::OnePerLine => items.iter().try_for_each(|item| {
                self.context.out.append(|line| {
                    self.short_entry(item, &margins, 0, line);
                    line.push(line_end);
                })
            }),
            _ => {
                let had_colored = self.has_colored.get();
                let widths: Vec<usize> = items
                    .iter()
                    .map(|item| self.short_entry(item, &margins, 0, &mut Vec::new()))
                    .collect();
                self.has_colored.set(had_colored);
                columns::arrange(&widths, self.settings, self.context.task(), |piece| {
                    self.context.out.append(|line| match piece {
                        Piece::Between(bytes) => line.extend_from_slice(bytes),
                        Piece::Item { index, column } => {
                            self.short_entry(&items[index], &margins, column, line);
                        }
                    })
                })
            }
        }
    }

    fn margins<'i>(&self, items: impl Iterator<Item = &'i Item> + Clone) -> Margins {
        let settings = self.settings;
        let widest = |is_shown: bool, text: &dyn Fn(&Item) -> String| {
            let lengths = items.clone().map(|item| text(item).len());
            if is_shown && settings.layout != Layout::Commas {
                lengths.max().unwrap_or(0)
            } else {
                0
            }
        };
        let lines_up = match settings.layout {
            Layout::Long => true,
            Layout::Down | Layout::Across => settings.width > 0,
            Layout::OnePerLine | Layout::Commas => false,
        };
        let is_quoted = |item: &Item| self.quoted(&item.name).len() != item.name.len();
        Margins {
            inode: widest(settings.shows_inode, &inode),
            blocks: widest(settings.shows_blocks, &|item| self.blocks(item)),
            has_quotes: lines_up && settings.quoting.is_uneven() && items.clone().any(is_quoted),
        }
    }

    /// Returns how wide it is.
    fn short_entry(
        &self,
        item: &Item,
        margins: &Margins,
        column: usize,
        line: &mut Vec<u8>,
    ) -> usize {
        let start = line.len();
        self.numbers(item, margins, line);
        let numbers = line.len() - start;
        let name = self.name(item, margins, column, line);
        let mark = self.mark(item.kind, item.metadata());
        line.extend(mark);
        numbers + name + usize::from(mark.is_some())
    }

    pub(super) fn numbers(&self, item: &Item, margins: &Margins, line: &mut Vec<u8>) {
        if self.settings.shows_inode {
            append_formatted(line, format_args!("{:>1$} ", inode(item), margins.inode));
        }
        if self.settings.shows_blocks {
            append_formatted(line, format_args!("{:>1$} ", self.blocks(item), margins.blocks));
        }
    }

    fn blocks(&self, item: &Item) -> String {
        item.metadata().map_or("?".to_owned(), |metadata| self.show_blocks(metadata.blocks))
    }

    fn show_blocks(&self, blocks: u64) -> String {
        self.settings.block_scale.show(blocks.saturating_mul(512))
    }

    /// Returns how wide it is.
    pub(super) fn name(
        &self,
        item: &Item,
        margins: &Margins,
        column: usize,
        line: &mut Vec<u8>,
    ) -> usize {
        let quoted = self.quoted(&item.name);
        let is_indented = margins.has_quotes && quoted.len() == item.name.len();
        line.extend(is_indented.then_some(b' '));
        let color = self.settings.colors.as_ref().and_then(|colors| match item.target() {
            None if item.kind == FileKind::Link => colors.of_broken_link(),
            Some(target) if colors.links_take_after_targets() => {
                colors.of(&item.name, target.kind, Some(target))
            }
            _ => colors.of(&item.name, item.kind, item.metadata()),
        });
        self.paint(&quoted, color, column + usize::from(is_indented), line);
        usize::from(is_indented) + self.settings.quoting.width(&quoted)
    }

    pub(super) fn link_target(&self, item: &Item, text: &[u8], column: usize, line: &mut Vec<u8>) {
        let color = self.settings.colors.as_ref().and_then(|colors| match item.target() {
            Some(target) => colors.of(text, target.kind, Some(target)),
            None => colors.visible("mi").or(colors.code("or")),
        });
        self.paint(&self.quoted(text), color, column, line);
        line.extend(item.target().and_then(|target| self.mark(target.kind, Some(target))));
    }

    fn quoted<'n>(&self, name: &'n [u8]) -> std::borrow::Cow<'n, [u8]> {
        let special: &[u8] = match self.settings.marks {
            Marks::Programs => b"=>@|",
            Marks::Kinds => b"*=>@|",
            Marks::None | Marks::Folders => b"",
        };
        self.settings.quoting.apply(name, special)
    }

    fn paint(&self, text: &[u8], color: Option<&[u8]>, column: usize, line: &mut Vec<u8>) {
        let (Some(color), Some(colors)) = (color, &self.settings.colors) else {
            return line.extend_from_slice(text);
        };
        let sequence = |code: &[u8]| [b"\x1b[", code, b"m"].concat();
        let reset = sequence(colors.code("rs").unwrap_or_default());
        if !self.has_colored.replace(true) {
            line.extend(&reset);
        }
        line.extend([&sequence(color), text, &reset].concat());
        // A colour would otherwise run on to the edge after a name that wraps.
        let row = |column: usize| column.checked_div(self.settings.width);
        if row(column) != row((column + text.len()).saturating_sub(1)) {
            line.extend_from_slice(b"\x1b[K");
        }
    }

    pub(super) fn mark(&self, kind: FileKind, metadata: Option<&Metadata>) -> Option<u8> {
        let (mark, needed) = match kind {
            FileKind::Folder => (b'/', Marks::Folders),
            FileKind::Link => (b'@', Marks::Kinds),
            FileKind::Fifo => (b'|', Marks::Kinds),
            FileKind::Socket => (b'=', Marks::Kinds),
            FileKind::File if metadata?.mode & ANY_EXECUTE != 0 => (b'*', Marks::Programs),
            _ => return None,
        };
        (self.settings.marks >= needed).then_some(mark)
    }
}

fn inode(item: &Item) -> String {
    item.metadata().map_or("?".to_owned(), |metadata| metadata.id.inode.to_string())
}
