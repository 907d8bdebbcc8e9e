//! git's index, as gitformat-index(5) describes it.

use bstr::ByteSlice;
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::{take_distance, word_at};

/// Of SHA-1 and SHA-256. The index does not say which it uses.
const ID_LENGTHS: [usize; 2] = [20, 32];
/// The times, mode and size with which an entry starts.
const STATUS_LENGTH: usize = 40;
/// During a merge a file has the base's version and each side's.
const MOST_VERSIONS: usize = 3;

/// Whether `index` records a file with exactly this content.
///
/// Every version of the index holds each object's id as plain bytes, so it needs no parsing. A
/// checkout may have turned line ends into CRLF.
pub fn is_in_git_index(content: &[u8], index: &[u8]) -> bool {
    [content.to_vec(), content.replace("\r\n", "\n")].iter().any(|content| {
        let object = [format!("blob {}\0", content.len()).as_bytes(), content].concat();
        index.contains_str(Sha1::digest(&object)) || index.contains_str(Sha256::digest(&object))
    })
}

/// The ids of the versions that `index` has at `path`, which starts at the top of the work tree.
/// `None` if it cannot tell: it is damaged, or it is split, with most entries in another file.
pub fn staged_ids<'a>(index: &'a [u8], path: &[u8]) -> Option<Vec<&'a [u8]>> {
    ID_LENGTHS.iter().find_map(|&length| ids_at(index, path, length))
}

/// `None` if the entries do not fit ids of this length.
fn ids_at<'a>(index: &'a [u8], path: &[u8], id_length: usize) -> Option<Vec<&'a [u8]>> {
    const IS_EXTENDED: u16 = 0x4000;
    const NAME_LENGTH: u16 = 0xfff;
    index.starts_with(b"DIRC").then_some(())?;
    let (version, count) = (word_at(index, 4)?, word_at(index, 8)?);
    let (mut rest, mut name, mut ids) = (&index[12..], Vec::new(), Vec::new());
    for _ in 0..count {
        let before = rest.len();
        let id = &rest.split_off(..STATUS_LENGTH + id_length)?[STATUS_LENGTH..];
        let flags = u16::from_be_bytes(*rest.split_off(..2)?.first_chunk()?);
        rest.split_off(..if flags & IS_EXTENDED == 0 { 0 } else { 2 })?;
        // Version 4 gives only how a name differs from the one before.
        let dropped = match version {
            4 => take_distance(&mut rest)?.try_into().ok()?,
            _ => name.len(),
        };
        name.truncate(name.len().checked_sub(dropped)?);
        name.extend_from_slice(rest.split_off(..rest.find_byte(0)?)?);
        let padding = if version == 4 { 1 } else { 8 - (before - rest.len()) % 8 };
        rest.split_off(..padding)?;
        if name.is_empty() || usize::from(flags & NAME_LENGTH) != name.len().min(NAME_LENGTH.into())
        {
            return None;
        }
        ids.extend((name == path && ids.len() < MOST_VERSIONS).then_some(id));
    }
    (!rest.starts_with(b"link")).then_some(ids)
}
