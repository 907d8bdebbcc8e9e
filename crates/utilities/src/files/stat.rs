//! `stat`

use belay_gate::{Errno, FileKind, Metadata, Timestamp};

use super::accounts::Accounts;
use super::mode::{kind_in_words, mode_letters};
use super::outcome::{Explain, each_operand, unknown_directive};
use crate::format::{Spec, TimeDialect, control_for_letter, strftime, take_digits, zoned};
use crate::support::quote;
use crate::{Context, Failure, Result, Utility, options};

pub(super) const STAT: Utility = Utility {
    name: "stat",
    summary: "print what the file system records about files",
    usage: "[OPTION]... FILE...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Logical = "-L --dereference", "follow symbolic links";
    Format = "-c --format=FORMAT", "print a line of facts such as %n, %s, %a, %U and %y";
    Printf = "--printf=FORMAT", "the same, with backslash escapes and no added newline";
    Terse = "-t --terse", "print everything on one line";
}}

const TERSE: &str = "%n %s %b %f %u %g %D %i %h %t %T %X %Y %Z %W %o\n";
const HEAD: &str = "  File: %N\n  Size: %-10s\tBlocks: %-10b IO Block: %-6o %F\n\
    Device: %Hd,%Ld\tInode: %-10i  Links: ";
const TAIL: &str = "\nAccess: (%04a/%10.10A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)\n\
    Access: %x\nModify: %y\nChange: %z\n Birth: %w\n";

enum Part {
    Byte(u8),
    /// With `H` or `L` when it is half of a device number.
    Fact(Spec, Option<u8>, u8),
}

struct Subject<'a> {
    context: &'a Context<'a>,
    accounts: &'a Accounts,
    name: &'a [u8],
    metadata: Metadata,
    quotes_names: bool,
}

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    let chosen = parsed.last_of(&[Flag::Format, Flag::Printf]);
    let format = chosen.and_then(|flag| parsed.value(flag));
    context.reserve_for_parsing(format.map_or(0, <[u8]>::len))?;
    let custom = match (chosen, format) {
        (Some(Flag::Format), Some(format)) => {
            let mut parts = parse_format(format, false)?;
            parts.push(Part::Byte(b'\n'));
            Some(parts)
        }
        (_, Some(format)) => Some(parse_format(format, true)?),
        _ => parsed.has(Flag::Terse).then(|| parse_format(TERSE.as_bytes(), false)).transpose()?,
    };
    let accounts = &Accounts::default();
    each_operand(context, &parsed.operands, |name| {
        let metadata = match (name, context.caller.descriptor(0)) {
            (b"-", Some(stdin)) => stdin.metadata(),
            (b"-", None) => Err(Errno::BADF.into()),
            _ => context.caller.metadata_of(name, parsed.has(Flag::Logical)),
        };
        let metadata = metadata.about("cannot statx", name)?;
        let subject = Subject { context, accounts, name, metadata, quotes_names: custom.is_some() };
        let is_device = matches!(metadata.kind, FileKind::BlockDevice | FileKind::CharacterDevice);
        let links = if is_device { "%-5h Device type: %Hr,%Lr" } else { "%h" };
        match &custom {
            Some(parts) => subject.write(parts),
            None => subject.write(&parse_format([HEAD, links, TAIL].concat().as_bytes(), false)?),
        }
    })
}

fn parse_format(mut format: &[u8], has_escapes: bool) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    while let Some(&byte) = format.split_off_first() {
        parts.push(match byte {
            b'%' => directive(&mut format)?,
            b'\\' if has_escapes => Part::Byte(escape(&mut format)?),
            _ => Part::Byte(byte),
        });
    }
    Ok(parts)
}

fn directive(format: &mut &[u8]) -> Result<Part> {
    let whole = *format;
    let mut spec = Spec::take(format, || Err(unknown_directive(b"%*")))?;
    let flags = &whole[..whole.len() - format.len()];
    let half = matches!(format, [b'H' | b'L', b'd' | b'r', ..])
        .then(|| format.split_off_first())
        .flatten();
    match format.split_off_first() {
        None | Some(b'%') if flags.is_empty() => Ok(Part::Byte(b'%')),
        Some(&letter @ (b'm' | b'C')) => Err(unknown_directive(&[b'%', letter])),
        Some(&letter) if letter != b'%' && !spec.is_too_wide() => {
            if flags.ends_with(b".") && b"WXYZ".contains(&letter) {
                spec.precision = Some(9);
            }
            Ok(Part::Fact(spec, half.copied(), letter))
        }
        _ => Err(Failure::fatal(format!(
            "{}: invalid directive",
            quote::curly(&[b"%", flags].concat())
        ))),
    }
}

fn escape(format: &mut &[u8]) -> Result<u8> {
    if let Some(code) = take_digits(format, 8, 3) {
        return Ok(code as u8);
    }
    let letter = format.split_off_first().copied();
    let byte = letter.and_then(|letter| match letter {
        b'x' => take_digits(format, 16, 2).map(|code| code as u8),
        b'e' => Some(0x1b),
        b'\\' | b'"' => Some(letter),
        _ => control_for_letter(letter),
    });
    byte.ok_or_else(|| unknown_directive(&[b"\\", letter.as_slice()].concat()))
}

impl Subject<'_> {
    fn write(&self, parts: &[Part]) -> Result {
        let mut out = &self.context.out;
        parts.iter().try_for_each(|part| {
            self.context.task().check()?;
            match *part {
                Part::Byte(byte) => out.write(&[byte]),
                Part::Fact(spec, _, letter @ b'W'..=b'Z') => self.write_seconds(spec, letter),
                Part::Fact(spec, _, b'N') => self.write_name(spec),
                Part::Fact(spec, half, letter) => match self.number(half, letter) {
                    Some((conversion, number)) => spec.unsigned(conversion, number, &mut out),
                    None => spec.string(&self.text(letter)?, &mut out),
                },
            }
        })
    }

    /// The value, and the conversion that prints it.
    fn number(&self, half: Option<u8>, letter: u8) -> Option<(u8, u64)> {
        let metadata = &self.metadata;
        let (major, minor) = (metadata.device_number.0.into(), metadata.device_number.1.into());
        let device = if letter.eq_ignore_ascii_case(&b'd') {
            metadata.id.device
        } else {
            join_device(major, minor)
        };
        Some(match (half, letter) {
            (Some(b'H'), _) => (b'u', (device >> 8 & 0xfff) | (device >> 32 & 0xffff_f000)),
            (Some(_), _) => (b'u', (device & 0xff) | (device >> 12 & 0xffff_ff00)),
            (_, b'd' | b'r') => (b'u', device),
            (_, b'D' | b'R') => (b'x', device),
            (_, b't') => (b'x', major),
            (_, b'T') => (b'x', minor),
            (_, b'a') => (b'o', metadata.mode.into()),
            (_, b'f') => (b'x', kind_bits(metadata.kind) | u64::from(metadata.mode)),
            (_, b'b') => (b'u', metadata.blocks),
            (_, b'B') => (b'u', 512),
            (_, b'g') => (b'u', metadata.group.into()),
            (_, b'u') => (b'u', metadata.user.into()),
            (_, b'h') => (b'u', metadata.links),
            (_, b'i') => (b'u', metadata.id.inode),
            (_, b'o') => (b'u', metadata.block_size),
            (_, b's') => (b'u', metadata.size),
            _ => return None,
        })
    }

    fn text(&self, letter: u8) -> Result<Vec<u8>> {
        let named =
            |name: Option<std::rc::Rc<[u8]>>| name.as_deref().unwrap_or(b"UNKNOWN").to_vec();
        Ok(match letter {
            b'n' => self.name.to_vec(),
            b'A' => mode_letters(&self.metadata).into_bytes(),
            b'F' => kind_in_words(&self.metadata).into(),
            b'U' => named(self.accounts.user(self.metadata.user)),
            b'G' => named(self.accounts.group(self.metadata.group)),
            b'w'..=b'z' => {
                let mut text = Vec::new();
                match self.time(letter).and_then(|time| zoned(time, &self.context.time_zone())) {
                    Some(time) => {
                        strftime(b"%F %T.%N %z", &time, TimeDialect::Coreutils, &mut text)?
                    }
                    None => text.push(b'-'),
                }
                text
            }
            _ => b"?".to_vec(),
        })
    }

    fn time(&self, letter: u8) -> Option<Timestamp> {
        match letter.to_ascii_lowercase() {
            b'x' => Some(self.metadata.accessed),
            b'y' => Some(self.metadata.modified),
            b'z' => Some(self.metadata.changed),
            _ => self.context.caller.birth_time(self.name, !self.metadata.is_link()).ok(),
        }
    }

    fn write_seconds(&self, spec: Spec, letter: u8) -> Result {
        let mut out = &self.context.out;
        let time = self.time(letter).unwrap_or_default();
        let Some(places @ 1..) = spec.precision else {
            return Spec { precision: None, ..spec }.signed(time.seconds, &mut out);
        };
        let total = i128::from(time.seconds) * 1_000_000_000 + i128::from(time.nanoseconds);
        let (sign, digits) = (if total < 0 { "-" } else { "" }, format!("{:010}", total.abs()));
        let (whole, fraction) = digits.split_at(digits.len() - 9);
        let text = format!("{sign}{whole}.{}", &fraction[..places.min(9)]);
        let zeros = places.saturating_sub(9);
        let padding =
            Spec { width: spec.width.saturating_sub(text.len() + zeros), ..Spec::default() };
        let [before, after] =
            if spec.left { [Spec::default(), padding] } else { [padding, Spec::default()] };
        before.string(b"", &mut out)?;
        out.write(text.as_bytes())?;
        Spec { precision: Some(zeros), ..Spec::default() }.unsigned(b'u', 0, &mut out)?;
        after.string(b"", &mut out)
    }

    fn write_name(&self, spec: Spec) -> Result {
        let mut out = &self.context.out;
        let shown = |name: &[u8]| {
            if self.quotes_names { quote::always(name).into_bytes() } else { name.to_vec() }
        };
        spec.string(&shown(self.name), &mut out)?;
        if self.metadata.is_link() {
            let text = self
                .context
                .caller
                .read_link(self.name)
                .about("cannot read symbolic link", self.name)?;
            out.write(b" -> ")?;
            spec.string(&shown(&text), &mut out)?;
        }
        Ok(())
    }
}

/// As Linux packs a device number.
fn join_device(major: u64, minor: u64) -> u64 {
    (major & 0xfff) << 8 | (major & !0xfff) << 32 | (minor & 0xff) | (minor & !0xff) << 12
}

fn kind_bits(kind: FileKind) -> u64 {
    match kind {
        FileKind::Fifo => 0x1000,
        FileKind::CharacterDevice => 0x2000,
        FileKind::Folder => 0x4000,
        FileKind::BlockDevice => 0x6000,
        FileKind::File => 0x8000,
        FileKind::Link => 0xa000,
        FileKind::Socket => 0xc000,
    }
}
