//! What git's index says is staged, apart from the file times that `git status` refreshes in it.
//!
//! gitformat-index(5) gives the format. What is not understood has no digest, and is then compared
//! byte for byte like any other file.

use std::hash::Hasher;

use belay_host::path;
use twox_hash::XxHash64;

use crate::content;
use crate::reach::Present;

const MAX_SIZE: u64 = 256 << 20;
/// Ten numbers from `stat` start each entry. Only the seventh, the mode, is staged.
const STAT: usize = 40;
const MODE: std::ops::Range<usize> = 24..28;
const HAS_MORE_FLAGS: u16 = 0x4000;
const NAME_LENGTH: u16 = 0xfff;

pub(crate) fn is_in_git(real: &[u8]) -> bool {
    path::components(real).any(|name| name == b".git")
}

/// A digest of what is staged, if this file is a git index that can be read.
pub(crate) fn staged_in(present: &Present) -> Option<u64> {
    let Present { name, metadata, folder } = present;
    if name != b"index"
        || !metadata.is_file()
        || metadata.size > MAX_SIZE
        || !is_in_git(folder.path())
    {
        return None;
    }
    let bytes = content::read(&present.read().ok()?, 0, metadata.size).ok()?;
    // Nothing in the file says whether its ids are SHA-1 or SHA-256, but only one reading adds up.
    [20, 32].into_iter().find_map(|id_length| staged(&bytes, id_length))
}

fn staged(bytes: &[u8], id_length: usize) -> Option<u64> {
    let mut rest = bytes.strip_prefix(b"DIRC")?;
    let number = |rest: &mut &[u8]| Some(u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?));
    let version = number(&mut rest).filter(|version| (2..=4).contains(version))?;
    let mut digest = XxHash64::default();
    for _ in 0..number(&mut rest)? {
        let start = rest;
        digest.write(&rest.split_off(..STAT)?[MODE]);
        rest.split_off(..id_length)?;
        let flags = u16::from_be_bytes(rest.split_off(..2)?.try_into().ok()?);
        rest.split_off(..if flags & HAS_MORE_FLAGS == 0 { 0 } else { 2 })?;
        if version == 4 {
            // Version 4 starts each name with how much of the previous one to drop. A byte of that
            // number has its top bit set if more follow.
            rest.split_off(..=rest.iter().position(|byte| byte & 0x80 == 0)?)?;
        }
        let name_length = rest.split_off(..=rest.iter().position(|&byte| byte == 0)?)?.len() - 1;
        let length = start.len() - rest.len();
        digest.write(&start[STAT..length]);
        if version < 4 {
            if name_length.min(NAME_LENGTH.into()) != usize::from(flags & NAME_LENGTH) {
                return None;
            }
            rest.split_off(..length.next_multiple_of(8) - length)?;
        }
    }
    while rest.len() > id_length {
        // A split index keeps most of its entries in another file.
        rest.split_off(..4).filter(|&signature| signature != b"link")?;
        let length = number(&mut rest)?;
        rest.split_off(..length as usize)?;
    }
    (rest.len() == id_length).then(|| digest.finish())
}
