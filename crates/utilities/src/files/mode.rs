//! File modes: changes such as `u+x,go-w`, and the letters that show a mode.

use belay_gate::{FileKind, Metadata};

use crate::{Context, Result};

pub(super) const ALL_BITS: u32 = 0o7777;
pub(super) const SET_ID: u32 = 0o6000;
pub(super) const ANY_EXECUTE: u32 = 0o111;

/// A parsed mode operand.
#[derive(Debug)]
pub(super) struct ModeChange(Vec<Action>);

#[derive(Debug)]
struct Action {
    operator: u8,
    /// Zero when nobody was named, and the umask decides.
    who: u32,
    bits: Bits,
}

#[derive(Clone, Copy, Debug)]
enum Bits {
    Letters {
        bits: u32,
        searches: bool,
    },
    /// Those that the user, the group or others have now, found at this shift.
    CopyFrom(u32),
    /// A short number leaves a folder's set-id bits on.
    Number {
        bits: u32,
        is_short: bool,
    },
}

impl ModeChange {
    /// `None` if it is not valid.
    pub(super) fn read(context: &Context, text: &[u8]) -> Result<Option<Self>> {
        context.reserve_for_parsing(text.len()).map(|()| Self::parse(text))
    }

    fn parse(text: &[u8]) -> Option<Self> {
        if text.first()?.is_ascii_digit() {
            let bits = Bits::Number { bits: octal(text)?, is_short: text.len() < 5 };
            return Some(Self(vec![Action { operator: b'=', who: ALL_BITS, bits }]));
        }
        let mut actions = Vec::new();
        for clause in text.split(|&byte| byte == b',') {
            parse_clause(clause, &mut actions)?;
        }
        Some(Self(actions))
    }

    pub(super) fn apply(&self, mode: u32, is_folder: bool, umask: u32) -> u32 {
        self.0.iter().fold(mode, |mode, action| action.apply(mode, is_folder, umask))
    }
}

fn parse_clause(clause: &[u8], actions: &mut Vec<Action>) -> Option<()> {
    let is_operator = |byte: &u8| b"+-=".contains(byte);
    let (people, mut rest) = clause.split_at(clause.iter().position(is_operator)?);
    let named = people.iter().try_fold(0, |who, letter| match letter {
        b'u' => Some(who | 0o4700),
        b'g' => Some(who | 0o2070),
        b'o' => Some(who | 0o1007),
        b'a' => Some(ALL_BITS),
        _ => None,
    })?;
    while let [operator, tail @ ..] = rest {
        let text;
        (text, rest) = tail.split_at(tail.iter().position(is_operator).unwrap_or(tail.len()));
        let (who, bits) = match text {
            b"u" => (named, Bits::CopyFrom(6)),
            b"g" => (named, Bits::CopyFrom(3)),
            b"o" => (named, Bits::CopyFrom(0)),
            [b'0'..=b'7', ..] if named == 0 && rest.is_empty() => {
                (ALL_BITS, Bits::Number { bits: octal(text)?, is_short: false })
            }
            _ => (named, Bits::Letters { bits: letters(text)?, searches: text.contains(&b'X') }),
        };
        actions.push(Action { operator: *operator, who, bits });
    }
    Some(())
}

fn letters(text: &[u8]) -> Option<u32> {
    text.iter().try_fold(0, |bits, letter| match letter {
        b'r' => Some(bits | 0o444),
        b'w' => Some(bits | 0o222),
        b'x' => Some(bits | ANY_EXECUTE),
        b'X' => Some(bits),
        b's' => Some(bits | SET_ID),
        b't' => Some(bits | 0o1000),
        _ => None,
    })
}

fn octal(text: &[u8]) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(text).ok()?, 8).ok().filter(|&bits| bits <= ALL_BITS)
}

impl Action {
    fn apply(&self, mode: u32, is_folder: bool, umask: u32) -> u32 {
        let (bits, is_exact) = match self.bits {
            Bits::Letters { bits, searches: true } if is_folder || mode & ANY_EXECUTE != 0 => {
                (bits | ANY_EXECUTE, false)
            }
            Bits::Letters { bits, .. } => (bits, false),
            Bits::CopyFrom(shift) => ((mode >> shift & 7) * 0o111, false),
            Bits::Number { bits, is_short } => (bits, !is_short),
        };
        let (scope, bits) =
            if self.who == 0 { (ALL_BITS, bits & !umask) } else { (self.who, bits & self.who) };
        let kept = if is_folder && !is_exact { SET_ID } else { 0 };
        match self.operator {
            b'+' => mode | bits,
            b'-' => mode & !bits,
            _ => mode & (!scope | kept) | bits,
        }
    }
}

/// `rwxr-xr-x`
pub(super) fn permission_letters(mode: u32) -> String {
    let mut letters = String::with_capacity(11);
    for (shift, special, mark) in [(6, 0o4000, 's'), (3, 0o2000, 's'), (0, 0o1000, 't')] {
        let has = |bit: u32| mode >> shift & bit != 0;
        letters.push(if has(4) { 'r' } else { '-' });
        letters.push(if has(2) { 'w' } else { '-' });
        letters.push(match (mode & special != 0, has(1)) {
            (true, true) => mark,
            (true, false) => mark.to_ascii_uppercase(),
            (false, true) => 'x',
            (false, false) => '-',
        });
    }
    letters
}

/// `drwxr-xr-x`
pub(super) fn mode_letters(metadata: &Metadata) -> String {
    let mut letters = permission_letters(metadata.mode);
    letters.insert(0, kind_letter(metadata.kind));
    letters
}

pub(super) fn kind_letter(kind: FileKind) -> char {
    match kind {
        FileKind::File => '-',
        FileKind::Folder => 'd',
        FileKind::Link => 'l',
        FileKind::Fifo => 'p',
        FileKind::Socket => 's',
        FileKind::CharacterDevice => 'c',
        FileKind::BlockDevice => 'b',
    }
}

pub(crate) fn kind_in_words(metadata: &Metadata) -> &'static str {
    match metadata.kind {
        FileKind::File if metadata.size == 0 => "regular empty file",
        FileKind::File => "regular file",
        FileKind::Folder => "directory",
        FileKind::Link => "symbolic link",
        FileKind::Fifo => "fifo",
        FileKind::Socket => "socket",
        FileKind::CharacterDevice => "character special file",
        FileKind::BlockDevice => "block special file",
    }
}
