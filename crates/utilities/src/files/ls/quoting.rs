//! How `ls` writes a name, and how wide it comes out.

use std::borrow::Cow;

use bstr::ByteSlice;
use unicode_width::UnicodeWidthChar;

use crate::support::quote;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Style {
    #[default]
    Literal,
    Shell,
    ShellAlways,
    ShellEscape,
    ShellEscapeAlways,
    C,
    Escape,
}

pub(super) const STYLES: &[(&str, Style)] = &[
    ("literal", Style::Literal),
    ("shell", Style::Shell),
    ("shell-always", Style::ShellAlways),
    ("shell-escape", Style::ShellEscape),
    ("shell-escape-always", Style::ShellEscapeAlways),
    ("c", Style::C),
    ("escape", Style::Escape),
];

#[derive(Default)]
pub(super) struct Quoting {
    pub style: Style,
    pub hides_controls: bool,
    pub is_utf8: bool,
}

impl Quoting {
    /// The bytes in `special` would be mistaken for part of the listing, so they are quoted too.
    pub(super) fn apply<'n>(&self, name: &'n [u8], special: &[u8]) -> Cow<'n, [u8]> {
        let quoted = match self.style {
            Style::Literal => name.into(),
            Style::Shell | Style::ShellEscape if !self.needs_quotes(name, special) => name.into(),
            Style::Shell | Style::ShellAlways if !self.is_printable(name) => {
                [b"'", &name.replace("'", r"'\''")[..], b"'"].concat().into()
            }
            Style::C => [b"\"", &self.escape(name, special, b'"')[..], b"\""].concat().into(),
            Style::Escape if special == b":" => self.escape(name, special, b':').into(),
            Style::Escape => self.escape(name, special, b' ').into(),
            _ => Cow::Owned(quote::always(name).into_bytes()),
        };
        if !self.hides_controls || self.is_printable(&quoted) {
            return quoted;
        }
        let shown =
            self.pieces(&quoted).flat_map(|(bytes, prints)| if prints { bytes } else { b"?" });
        Cow::Owned(shown.copied().collect())
    }

    /// Whether only some names get quotes, so that the others are moved over to line up.
    pub(super) fn is_uneven(&self) -> bool {
        matches!(self.style, Style::Shell | Style::ShellEscape)
    }

    pub(super) fn width(&self, text: &[u8]) -> usize {
        let is_counted = |byte: &&u8| byte.is_ascii_graphic() || **byte == b' ';
        if !self.is_utf8 || text.is_ascii() {
            return text.iter().filter(is_counted).count();
        }
        let width = |chunk: std::str::Utf8Chunk| {
            chunk.invalid().len() + chunk.valid().chars().filter_map(char::width).sum::<usize>()
        };
        <[u8]>::utf8_chunks(text).map(width).sum()
    }

    fn needs_quotes(&self, name: &[u8], special: &[u8]) -> bool {
        matches!(name, [] | [b'#' | b'~', ..] | b"{" | b"}")
            || name.find_byteset(" \t\n\r!\"$&'()*;<=>?[\\^`|").is_some()
            || name.find_byteset(special).is_some()
            || (self.style == Style::ShellEscape && !self.is_printable(name))
    }

    fn is_printable(&self, name: &[u8]) -> bool {
        self.pieces(name).all(|(_, prints)| prints)
    }

    /// Each character, and whether it prints. What is not a character comes byte by byte.
    fn pieces<'n>(&self, mut name: &'n [u8]) -> impl Iterator<Item = (&'n [u8], bool)> {
        std::iter::from_fn(move || {
            let (length, prints) = match bstr::decode_utf8(name) {
                (Some(character), length) if self.is_utf8 || length == 1 => {
                    (length, !character.is_control())
                }
                _ => (1, false),
            };
            Some((name.split_off(..length)?, prints))
        })
    }

    fn escape(&self, name: &[u8], special: &[u8], delimiter: u8) -> Vec<u8> {
        let mut escaped = Vec::new();
        for (bytes, prints) in self.pieces(name) {
            match *bytes {
                [byte] if byte == b'\\' || byte == delimiter || special.contains(&byte) => {
                    escaped.extend([b'\\', byte]);
                }
                _ if prints => escaped.extend(bytes),
                _ => {
                    let mut text = String::new();
                    quote::escape(bytes, &mut text);
                    escaped.extend(text.bytes());
                }
            }
        }
        escaped
    }
}
