//! The types of `od -t`, each of which gives one line for a row of bytes.

use crate::format::{Sink, Spec, letter_for_control, take_count};
use crate::support::output::{Output, append_formatted};
use crate::support::quote;
use crate::{Failure, Result};

const CONTROL_NAMES: [&str; 33] = [
    "nul", "soh", "stx", "etx", "eot", "enq", "ack", "bel", "bs", "ht", "nl", "vt", "ff", "cr",
    "so", "si", "dle", "dc1", "dc2", "dc3", "dc4", "nak", "syn", "etb", "can", "em", "sub", "esc",
    "fs", "gs", "rs", "us", "sp",
];

pub(super) struct Layout {
    kind: u8,
    /// The bytes in one value.
    pub size: usize,
    shows_text: bool,
}

/// What the lines of all layouts share, so that their columns line up.
pub(super) struct Row {
    pub bytes: usize,
    columns: usize,
    is_big_endian: bool,
}

impl Row {
    pub fn new(layouts: &[Layout], bytes: usize, is_big_endian: bool) -> Self {
        let needed = layouts.iter().map(|layout| (layout.width() + 1) * (bytes / layout.size));
        Self { bytes, columns: needed.max().unwrap_or(0), is_big_endian }
    }
}

impl Layout {
    pub fn parse_all(text: &[u8]) -> Result<Vec<Self>> {
        let (mut rest, mut layouts) = (text, Vec::new());
        while let Some(&kind) = rest.split_off_first() {
            let size = match kind {
                b'a' | b'c' => 1,
                b'd' | b'o' | b'u' | b'x' => take_size(&mut rest, b"CSIL", 1).unwrap_or(4),
                b'f' => take_size(&mut rest, b"FDL", 4).unwrap_or(8),
                _ => {
                    let (kind, text) = (kind.escape_ascii(), quote::curly(text));
                    return Err(Failure::fatal(format!(
                        "invalid character '{kind}' in type string {text}"
                    )));
                }
            };
            let lacking = match (kind, size) {
                (b'f', 16) => return Err(Failure::declined("the long double type")),
                (b'f', ..4) | (b'f', 5..8 | 9..) => Some("floating point"),
                (_, 1 | 2 | 4 | 8) => None,
                _ => Some("integral"),
            };
            if let Some(family) = lacking {
                return Err(Failure::fatal(format_args!(
                    "invalid type string {};\nthis system doesn't provide a {size}-byte {family} type",
                    quote::curly(text)
                )));
            }
            let shows_text = rest.starts_with(b"z");
            rest = &rest[usize::from(shows_text)..];
            layouts.push(Self { kind, size, shows_text });
        }
        Ok(layouts)
    }

    /// The most columns that a value takes.
    fn width(&self) -> usize {
        let widths = match self.kind {
            b'd' => [4, 6, 11, 20],
            b'o' => [3, 6, 11, 22],
            b'x' => [2, 4, 8, 16],
            b'f' => [0, 0, 15, 24],
            _ => [3, 5, 10, 20],
        };
        widths[self.size.ilog2() as usize]
    }

    pub fn print(&self, bytes: &[u8], row: &Row, mut out: &Output) -> Result {
        let fields = row.bytes / self.size;
        let spare = row.columns - self.width() * fields;
        // How many columns the last `count` fields take, the spare ones being spread evenly.
        let columns = |count: usize| count * self.width() + spare * count / fields;
        let (mut left, mut text) = (fields, Vec::new());
        for value in bytes.chunks(self.size) {
            text.clear();
            self.render(value, row.is_big_endian, &mut text)?;
            out.repeat(b' ', (columns(left) - columns(left - 1)).saturating_sub(text.len()))?;
            out.write(&text)?;
            left -= 1;
        }
        if self.shows_text {
            out.repeat(b' ', columns(left) + 2)?;
            let shown =
                bytes.iter().map(|&byte| if matches!(byte, b' '..=b'~') { byte } else { b'.' });
            out.append(|line| line.extend([b'>'].into_iter().chain(shown).chain([b'<'])))?;
        }
        out.write(b"\n")
    }

    fn render(&self, bytes: &[u8], is_big_endian: bool, text: &mut Vec<u8>) -> Result {
        let mut padded = [0; 8];
        padded[..bytes.len()].copy_from_slice(bytes);
        if is_big_endian {
            padded[..self.size].reverse();
        }
        let (value, unused_bits, width) =
            (u64::from_le_bytes(padded), 64 - 8 * self.size, self.width());
        let mut put = |arguments: std::fmt::Arguments| append_formatted(text, arguments);
        match (self.kind, bytes[0]) {
            (b'a', byte) => match byte & 0x7f {
                0x7f => text.extend(b"del"),
                control @ ..=b' ' => text.extend(CONTROL_NAMES[usize::from(control)].bytes()),
                graphic => text.push(graphic),
            },
            (b'c', 0) => text.extend(b"\\0"),
            (b'c', byte) if let Some(letter) = letter_for_control(byte) => {
                text.extend([b'\\', letter])
            }
            (b'c', printable @ b' '..=b'~') => text.push(printable),
            (b'c' | b'o', _) => put(format_args!("{value:0width$o}")),
            (b'x', _) => put(format_args!("{value:0width$x}")),
            (b'u', _) => put(format_args!("{value}")),
            (b'd', _) => put(format_args!("{}", (value << unused_bits) as i64 >> unused_bits)),
            _ => self.render_float(value, text)?,
        }
        Ok(())
    }

    /// With the fewest digits that read back as the same value, from the type's usual number up.
    fn render_float(&self, bits: u64, text: &mut Vec<u8>) -> Result {
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        let (value, is_normal, usual) = match self.size {
            4 => (single.into(), single.is_normal(), 6),
            _ => (double, double.is_normal(), 15),
        };
        for precision in if is_normal { usual } else { 1 }..=17 {
            text.clear();
            Spec { precision: Some(precision), ..Spec::default() }.double(b'g', value, text)?;
            let shown = String::from_utf8_lossy(text);
            if if self.size == 4 {
                shown.parse() == Ok(single)
            } else {
                shown.parse() == Ok(double)
            } {
                break;
            }
        }
        Ok(())
    }
}

/// A number of bytes, or one of `letters`, each of which is twice the size of the one before.
fn take_size(text: &mut &[u8], letters: &[u8], smallest: usize) -> Option<usize> {
    let first = text.first()?;
    if first.is_ascii_digit() {
        return Some(take_count(text));
    }
    let index = letters.iter().position(|letter| letter == first)?;
    *text = &text[1..];
    Some(smallest << index)
}
