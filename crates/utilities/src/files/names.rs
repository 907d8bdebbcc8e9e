//! Taking apart and making up file names as they are typed.

use std::hash::{BuildHasher, RandomState};

use belay_gate::path;

/// Without trailing slashes, but the root stays `/`.
pub(crate) fn trim_slashes(name: &[u8]) -> &[u8] {
    let last = name.iter().rposition(|&byte| byte != b'/');
    &name[..last.map_or(name.len().min(1), |last| last + 1)]
}

/// With at most one trailing slash.
pub(crate) fn trim_spare_slashes(name: &[u8]) -> &[u8] {
    &name[..name.len().min(trim_slashes(name).len() + 1)]
}

/// What `basename` prints.
pub(crate) fn base_name(name: &[u8]) -> &[u8] {
    path::components(name).next_back().unwrap_or(trim_slashes(name))
}

/// What `dirname` prints.
pub(crate) fn folder_name(name: &[u8]) -> &[u8] {
    let name = trim_slashes(name);
    match name.iter().rposition(|&byte| byte == b'/') {
        Some(slash) => trim_slashes(&name[..=slash]),
        None => b".",
    }
}

/// The leading parts of a path that name the folders above it, outermost first.
pub(crate) fn leading_folders(name: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    let name = trim_slashes(name);
    (1..name.len())
        .filter(|&end| name[end] == b'/' && name[end - 1] != b'/')
        .map(|end| &name[..end])
}

pub(crate) fn ends_in_dots(name: &[u8]) -> bool {
    matches!(base_name(name), b"." | b"..")
}

/// The way from the folder `base` to `target`. Both are absolute and tidy.
pub(crate) fn relative(base: &[u8], target: &[u8]) -> Vec<u8> {
    let pairs = path::components(base).zip(path::components(target));
    let shared = pairs.take_while(|(left, right)| left == right).count();
    let up = path::components(base).skip(shared).map(|_| &b".."[..]);
    let steps: Vec<&[u8]> = up.chain(path::components(target).skip(shared)).collect();
    if steps.is_empty() { b".".to_vec() } else { steps.join(&b'/') }
}

/// Fills `name` with letters and digits that nobody can predict.
pub(crate) fn randomize(name: &mut [u8]) {
    const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    let keyed = RandomState::new();
    for (index, byte) in name.iter_mut().enumerate() {
        *byte = ALPHABET[(keyed.hash_one(index) % ALPHABET.len() as u64) as usize];
    }
}

/// An unused name beside `name`, for building what will replace it.
pub(crate) fn temporary_beside(name: &[u8]) -> Vec<u8> {
    let mut random = [0; 12];
    randomize(&mut random);
    path::join(folder_name(name), &[b".belay-", &random[..]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slashes_do_not_count_as_components() {
        for (name, folder, base) in [
            ("a//b/", "a", "b"),
            ("//", "/", "/"),
            ("/a", "/", "a"),
            ("a", ".", "a"),
            ("", ".", ""),
        ] {
            assert_eq!(folder_name(name.as_bytes()), folder.as_bytes(), "{name}");
            assert_eq!(base_name(name.as_bytes()), base.as_bytes(), "{name}");
        }
        assert_eq!(leading_folders(b"/a//b/c/").collect::<Vec<_>>(), [&b"/a"[..], b"/a//b"]);
    }
}
