//! Paths as text. Nothing here looks at the file system.

pub fn is_absolute(path: &[u8]) -> bool {
    path.first() == Some(&b'/')
}

/// `name` beneath `folder`, with one slash between them.
pub fn join(folder: &[u8], name: &[u8]) -> Vec<u8> {
    let mut path = Vec::with_capacity(folder.len() + name.len() + 1);
    path.extend_from_slice(folder);
    if !folder.is_empty() && !folder.ends_with(b"/") {
        path.push(b'/');
    }
    path.extend_from_slice(name);
    path
}

pub fn components(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/').filter(|name| !name.is_empty())
}

/// `path` made absolute from `base`, without `.`, `..` or spare slashes.
pub fn tidy(base: &[u8], path: &[u8]) -> Vec<u8> {
    let base: &[u8] = if is_absolute(path) { b"" } else { base };
    let mut tidied = Vec::with_capacity(base.len() + path.len() + 1);
    for name in components(base).chain(components(path)) {
        match name {
            b"." => {}
            b".." => tidied.truncate(last_slash(&tidied).unwrap_or(0)),
            _ => {
                tidied.push(b'/');
                tidied.extend_from_slice(name);
            }
        }
    }
    if tidied.is_empty() {
        tidied.push(b'/');
    }
    tidied
}

/// The folder that holds a tidy absolute path. The root has none.
pub fn parent(path: &[u8]) -> Option<&[u8]> {
    (path.len() > 1).then(|| &path[..last_slash(path).unwrap_or(0).max(1)])
}

/// A tidy absolute path and each folder above it, nearest first.
pub fn ancestors(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(Some(path), |path| parent(path))
}

/// The last component, or nothing for the root.
pub fn file_name(path: &[u8]) -> &[u8] {
    components(path).next_back().unwrap_or_default()
}

/// The rest of `path` when it is `folder` or lies beneath it. Both are tidy.
pub fn beneath<'a>(folder: &[u8], path: &'a [u8]) -> Option<&'a [u8]> {
    match path.strip_prefix(folder)? {
        [b'/', rest @ ..] => Some(rest),
        rest if rest.is_empty() || folder == b"/" => Some(rest),
        _ => None,
    }
}

fn last_slash(path: &[u8]) -> Option<usize> {
    path.iter().rposition(|&byte| byte == b'/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tidy_removes_dots_and_spare_slashes() {
        assert_eq!(tidy(b"/a/b", b"../c//./d/"), b"/a/c/d");
        assert_eq!(tidy(b"/a", b"/../.."), b"/");
    }

    #[test]
    fn beneath_compares_whole_names() {
        assert_eq!(beneath(b"/a", b"/a/b/c"), Some(&b"b/c"[..]));
        assert_eq!(beneath(b"/", b"/a"), Some(&b"a"[..]));
        assert_eq!(beneath(b"/a", b"/a"), Some(&b""[..]));
        assert_eq!(beneath(b"/a", b"/ab"), None);
    }

    #[test]
    fn ancestors_end_at_the_root() {
        assert_eq!(ancestors(b"/a/b").collect::<Vec<_>>(), [&b"/a/b"[..], b"/a", b"/"]);
    }
}
