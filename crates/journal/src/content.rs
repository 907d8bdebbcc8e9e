//! Reads the content of files, and recognises it again.
//!
//! There are two checksums. A [`Hash`] covers all of the content, and names it in the store. A
//! [`digest`] covers only its two ends, and is a cheap test that a file is as a step left it.

use std::fmt;

use belay_host::{Errno, File, Metadata, Whence};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use twox_hash::XxHash64;

use crate::error::{Error, Result};

/// From this size on a file is *large*: it may be dropped to make room for others.
pub(crate) const LARGE: u64 = 1 << 20;
/// How much of each end of a file its digest covers.
pub(crate) const SAMPLE: u64 = 256 << 10;
/// How much is read between two chances to stop.
const STRIDE: u64 = 1 << 20;

/// Called during long work. An error stops it.
pub(crate) type Pulse<'a> = &'a dyn Fn() -> belay_host::Result<()>;
/// Receives content in order.
pub(crate) type Sink<'a> = &'a mut dyn FnMut(Piece) -> Result<()>;

#[derive(Clone, Copy)]
pub(crate) enum Piece<'a> {
    Data(&'a [u8]),
    /// This many zeros, which take no room.
    Hole(u64),
}

/// BLAKE3. It is written in hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Hash(pub [u8; 32]);

impl Hash {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }

    /// Of a file's first `length` bytes, which must have no hole.
    pub(crate) fn of_file(file: &File, length: u64, pulse: Pulse) -> Result<Self> {
        let mut hasher = blake3::Hasher::new();
        read_stretch(file, 0..length, pulse, &mut |piece| {
            if let Piece::Data(bytes) = piece {
                hasher.update(bytes);
            }
            Ok(())
        })?;
        Ok(Self(hasher.finalize().into()))
    }

    pub(crate) fn from_hex(text: impl AsRef<[u8]>) -> Option<Self> {
        blake3::Hash::from_hex(text).ok().map(|hash| Self(hash.into()))
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(f)
    }
}

impl Serialize for Hash {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Hash {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Self::from_hex(String::deserialize(deserializer)?).ok_or(de::Error::custom("not a hash"))
    }
}

/// The most room that a saved copy of the first `length` bytes can take.
pub(crate) fn cost(metadata: &Metadata, length: u64) -> u64 {
    let allocated = metadata.blocks.saturating_mul(512);
    // Some file systems count no blocks at all.
    if allocated == 0 { length } else { allocated.min(length) }
}

pub(crate) fn is_sparse(metadata: &Metadata) -> bool {
    metadata.blocks.saturating_mul(512) < metadata.size
}

/// As git and grep decide it.
pub(crate) fn is_text(bytes: &[u8]) -> bool {
    !bytes.contains(&0)
}

/// Whether content starts as a program, an object file or an archive of them does.
pub(crate) fn is_compiled(start: &[u8]) -> bool {
    const ELF: &[u8] = b"\x7fELF";
    const MACH_O: &[u8] = b"\xcf\xfa\xed\xfe";
    const JAVA_CLASS: &[u8] = b"\xca\xfe\xba\xbe";
    [ELF, MACH_O, JAVA_CLASS, b"!<arch>\n", b"\0asm"].iter().any(|magic| start.starts_with(magic))
}

/// Recognises the first `length` bytes of a file, at a cost that does not grow with it.
pub(crate) fn digest(file: &File, length: u64) -> belay_host::Result<u64> {
    let (head, tail) = samples(length);
    Ok(digest_of_samples(length, &read(file, 0, head)?, &read(file, length - tail, tail)?))
}

/// The same as [`digest`], for content that is in memory.
pub(crate) fn digest_of(bytes: &[u8]) -> u64 {
    let (head, tail) = samples(bytes.len() as u64);
    let (head, tail) = (&bytes[..head as usize], &bytes[bytes.len() - tail as usize..]);
    digest_of_samples(bytes.len() as u64, head, tail)
}

fn samples(length: u64) -> (u64, u64) {
    let head = length.min(SAMPLE);
    (head, (length - head).min(SAMPLE))
}

fn digest_of_samples(length: u64, head: &[u8], tail: &[u8]) -> u64 {
    XxHash64::oneshot(XxHash64::oneshot(length, head), tail)
}

/// Up to `length` bytes from `offset`.
pub(crate) fn read(file: &File, offset: u64, length: u64) -> belay_host::Result<Vec<u8>> {
    let mut bytes = vec![0; usize::try_from(length).map_err(|_| Errno::FBIG)?];
    let filled = fill(file, offset, &mut bytes)?;
    bytes.truncate(filled);
    Ok(bytes)
}

fn fill(file: &File, offset: u64, buffer: &mut [u8]) -> belay_host::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match file.read_at(&mut buffer[filled..], offset + filled as u64)? {
            0 => break,
            count => filled += count,
        }
    }
    Ok(filled)
}

/// Hands over the first `length` bytes of a file without reading its holes.
pub(crate) fn read_pieces(file: &File, length: u64, pulse: Pulse, sink: Sink) -> Result<()> {
    if !is_sparse(file.at_open()) {
        return read_stretch(file, 0..length, pulse, sink);
    }
    let mut offset = 0;
    while offset < length {
        let data = file.next_data(offset).unwrap_or(length..length);
        let (start, end) = (data.start.min(length), data.end.min(length));
        if start > offset {
            sink(Piece::Hole(start - offset))?;
        }
        read_stretch(file, start..end, pulse, sink)?;
        offset = end;
    }
    Ok(())
}

fn read_stretch(file: &File, range: std::ops::Range<u64>, pulse: Pulse, sink: Sink) -> Result<()> {
    let mut buffer = vec![0; STRIDE.min(range.end - range.start) as usize];
    for offset in range.clone().step_by(STRIDE as usize) {
        pulse().map_err(|_| Error::Cancelled)?;
        let buffer = &mut buffer[..STRIDE.min(range.end - offset) as usize];
        if fill(file, offset, buffer)? < buffer.len() {
            // Someone has cut the file short meanwhile.
            return Err(Error::Overtaken);
        }
        sink(Piece::Data(buffer))?;
    }
    Ok(())
}

/// Writes a piece at the file's position. After the last, the file's length must be set.
pub(crate) fn write_piece(file: &File, piece: Piece) -> belay_host::Result<()> {
    crate::fault::point()?;
    match piece {
        Piece::Hole(length) => {
            file.seek(Whence::Current(length.try_into().map_err(|_| Errno::FBIG)?)).map(drop)
        }
        Piece::Data(mut rest) => {
            while !rest.is_empty() {
                rest = &rest[file.try_write(rest)?..];
            }
            Ok(())
        }
    }
}
