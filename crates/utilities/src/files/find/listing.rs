//! The lines of `-ls`.

use belay_gate::{FileKind, system};
use bstr::ByteSlice;
use jiff::tz::TimeZone;

use super::candidate::Candidate;
use crate::Result;
use crate::files::mode::mode_letters;
use crate::format::{TimeDialect, octal_escape, strftime, zoned};
use crate::support::output::{Output, append_formatted};

/// The widths of the columns, which grow with what has been seen.
pub(super) struct Listing([usize; 6]);

impl Listing {
    pub(super) fn new() -> Self {
        Self([9, 6, 3, 8, 8, 8])
    }

    pub(super) fn write(&mut self, file: &Candidate, zone: &TimeZone, out: &Output) -> Result {
        const HALF_A_YEAR: i64 = 180 * 86_400;
        let Some(metadata) = file.metadata()? else { return Ok(()) };
        let (major, minor) = metadata.device_number;
        let values = [
            metadata.id.inode.to_string(),
            metadata.blocks.div_ceil(2).to_string(),
            metadata.links.to_string(),
            file.accounts.user_or_number(metadata.user).as_bstr().to_string(),
            file.accounts.group_or_number(metadata.group).as_bstr().to_string(),
            match metadata.kind {
                FileKind::BlockDevice | FileKind::CharacterDevice => {
                    format!("{major:3}, {minor:3}")
                }
                _ => metadata.size.to_string(),
            },
        ];
        let mut line = Vec::new();
        for (column, (value, width)) in values.iter().zip(&mut self.0).enumerate() {
            *width = value.len().max(*width);
            let (width, mode) = (*width, mode_letters(metadata));
            match column {
                2 => append_formatted(&mut line, format_args!("{mode} {value:>width$} ")),
                3 | 4 => append_formatted(&mut line, format_args!("{value:width$} ")),
                _ => append_formatted(&mut line, format_args!("{value:>width$} ")),
            }
        }
        let age = system::now().seconds.saturating_sub(metadata.modified.seconds);
        let format =
            if (-3600..=HALF_A_YEAR).contains(&age) { "%b %e %H:%M " } else { "%b %e  %Y " };
        match zoned(metadata.modified, zone) {
            Some(time) => strftime(format.as_bytes(), &time, TimeDialect::Library, &mut line)?,
            None => append_formatted(&mut line, format_args!("{:12} ", metadata.modified.seconds)),
        }
        append_escaped(&file.node.path, &mut line);
        if let Some(text) = file.link_text()? {
            line.extend(b" -> ");
            append_escaped(&text, &mut line);
        }
        out.line(&line, b'\n')
    }
}

fn append_escaped(name: &[u8], line: &mut Vec<u8>) {
    for &byte in name {
        match b"\\ \"\n\x08\r\t\x0c".find_byte(byte) {
            Some(index) => line.extend([b'\\', b"\\ \"nbrtf"[index]]),
            None if byte.is_ascii_graphic() => line.push(byte),
            None => line.extend(octal_escape(byte)),
        }
    }
}
