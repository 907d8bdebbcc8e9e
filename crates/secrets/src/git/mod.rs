//! What git has of a file already, so that `git show` would give it away.
//!
//! Scripts can write all of a repository. So any bytes must be read in bounded time and memory, and
//! what is not understood counts as not there.

mod index;
mod objects;

pub use index::{is_in_git_index, staged_ids};
pub use objects::{ObjectFolder, read_object};

/// Takes a number from the front, in the form that the index and packs use for a distance: seven bits
/// to a byte, the highest first, with one added for each byte that follows.
fn take_distance(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0u64;
    loop {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(number);
        }
        number = number.checked_add(1)?.checked_mul(0x80)?;
    }
}

fn word_at(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}
