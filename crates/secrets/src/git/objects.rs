//! One small object of a repository, loose or in a pack, as gitformat-pack(5) describes them.

use std::io::Read;

use bstr::ByteSlice;
use flate2::bufread::ZlibDecoder;

use super::{take_distance, word_at};

const LARGEST: usize = 1 << 20;
/// git stops at 50 unless it is told otherwise.
const MOST_DELTAS: usize = 256;
/// What one object's deltas may hold together, and the ids that start with one byte.
const MOST_HELD: usize = 16 << 20;
const MOST_PACKS: usize = 1024;

/// A repository's `objects`.
pub trait ObjectFolder {
    /// `length` bytes of a file in it, or as many as there are.
    fn read(&self, path: &[u8], offset: u64, length: usize) -> Option<Vec<u8>>;

    /// The names in its folder `pack`.
    fn names_of_packs(&self) -> Vec<Vec<u8>>;
}

/// The content of the file with this id.
pub fn read_object(folder: &dyn ObjectFolder, id: &[u8]) -> Option<Vec<u8>> {
    read_loose(folder, id).or_else(|| {
        let names = folder.names_of_packs();
        let stems = names.iter().filter_map(|name| name.strip_suffix(b".idx"));
        stems.take(MOST_PACKS).find_map(|stem| Pack { folder, stem }.object(id))
    })
}

fn read_loose(folder: &dyn ObjectFolder, id: &[u8]) -> Option<Vec<u8>> {
    let hex: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
    let (start, rest) = hex.split_at_checked(2)?;
    let object = inflate(&folder.read(format!("{start}/{rest}").as_bytes(), 0, LARGEST)?)?;
    Some(object.strip_prefix(b"blob ")?.split_once_str("\0")?.1.into())
}

fn inflate(compressed: &[u8]) -> Option<Vec<u8>> {
    let mut content = Vec::new();
    ZlibDecoder::new(compressed).take(LARGEST as u64).read_to_end(&mut content).ok()?;
    (content.len() < LARGEST).then_some(content)
}

struct Pack<'a> {
    folder: &'a dyn ObjectFolder,
    /// The name that the pack and its table of contents share.
    stem: &'a [u8],
}

impl Pack<'_> {
    fn object(&self, id: &[u8]) -> Option<Vec<u8>> {
        const BLOB: u8 = 3;
        const DELTA_BY_DISTANCE: u8 = 6;
        const DELTA_BY_ID: u8 = 7;
        const LONGEST_HEADER: usize = 64;
        let (mut offset, mut deltas) = (self.offset_of(id)?, Vec::<Vec<u8>>::new());
        while deltas.len() <= MOST_DELTAS && deltas.iter().map(Vec::len).sum::<usize>() < MOST_HELD
        {
            let header = self.read(".pack", offset, LONGEST_HEADER)?;
            let (&first, mut rest) = header.split_first()?;
            let sixteens = if first < 0x80 { 0 } else { take_size(&mut rest)? };
            let base = match first >> 4 & 7 {
                BLOB => None,
                DELTA_BY_DISTANCE => Some(offset.checked_sub(take_distance(&mut rest)?)?),
                DELTA_BY_ID => Some(self.offset_of(rest.split_off(..id.len())?)?),
                _ => return None,
            };
            // The compressed length is not recorded, but it is never twice the plain one.
            let (start, most) = (offset + (header.len() - rest.len()) as u64, 32 * sixteens + 256);
            let data = inflate(&self.read(".pack", start, most.min(2 * LARGEST))?)?;
            let Some(base) = base else {
                return deltas.iter().rev().try_fold(data, |base, delta| apply(delta, &base));
            };
            deltas.push(data);
            offset = base;
        }
        None
    }

    /// The table has the sorted ids, then a checksum for each, their offsets, and the offsets past 2 GiB.
    fn offset_of(&self, id: &[u8]) -> Option<u64> {
        const START: &[u8] = b"\xfftOc\0\0\0\x02";
        const HEADER: usize = START.len() + 256 * 4;
        const IS_FAR: u32 = 1 << 31;
        let header = self.read(".idx", 0, HEADER)?;
        let counts = header.strip_prefix(START)?;
        // How many ids start with a lower byte.
        let below = |byte: usize| match byte {
            0 => Some(0),
            _ => word_at(counts, 4 * (byte - 1)).map(u64::from),
        };
        let (first, width) = (usize::from(*id.first()?), id.len() as u64);
        let (from, to, count) = (below(first)?, below(first + 1)?, below(256)?);
        let length = (to.checked_sub(from)? * width).min(MOST_HELD as u64);
        let ids = self.read(".idx", HEADER as u64 + from * width, length as usize)?;
        let position = from + ids.chunks(id.len()).position(|other| other == id)? as u64;
        let offsets = HEADER as u64 + count * (width + 4);
        let near = word_at(&self.read(".idx", offsets + 4 * position, 4)?, 0)?;
        if near < IS_FAR {
            return Some(near.into());
        }
        let far = self.read(".idx", offsets + 4 * count + 8 * u64::from(near - IS_FAR), 8)?;
        Some(u64::from_be_bytes(*far.first_chunk()?))
    }

    fn read(&self, ending: &str, offset: u64, length: usize) -> Option<Vec<u8>> {
        self.folder.read(&[b"pack/", self.stem, ending.as_bytes()].concat(), offset, length)
    }
}

/// Takes a size from the front: seven bits to a byte, the lowest first. Three bytes hold `LARGEST`.
fn take_size(bytes: &mut &[u8]) -> Option<usize> {
    let length = bytes.iter().take(3).position(|&byte| byte < 0x80)? + 1;
    let bytes = bytes.split_off(..length)?.iter().rev();
    Some(bytes.fold(0, |size, &byte| size << 7 | usize::from(byte & 0x7f)))
}

/// A delta is a list of orders, each to insert the bytes that follow it or to copy some of the base.
fn apply(mut delta: &[u8], base: &[u8]) -> Option<Vec<u8>> {
    let (_size_of_base, size) = (take_size(&mut delta)?, take_size(&mut delta)?);
    let mut content = Vec::new();
    while let Some(&order) = delta.split_off_first().filter(|_| content.len() <= size) {
        if order < 0x80 {
            content.extend_from_slice(delta.split_off(..order.into())?);
            continue;
        }
        // Its bits say which bytes of the offset and of the length are given.
        let mut given = [0; 8];
        for bit in (0..7).filter(|bit| order >> bit & 1 == 1) {
            given[bit] = *delta.split_off_first()?;
        }
        let given = u64::from_le_bytes(given);
        let (offset, length) = (given as u32 as usize, (given >> 32) as usize);
        let length = if length == 0 { 0x10000 } else { length };
        content.extend_from_slice(base.get(offset..)?.get(..length)?);
    }
    (content.len() == size).then_some(content)
}
