//! Joins, splits and compares absolute, tidy paths as text. Nothing here looks at a file.

use bstr::ByteSlice;

/// What follows `folder` in `path`: nothing, or a slash and more. `None` if `path` is elsewhere.
pub(crate) fn strip_folder<'a>(path: &'a [u8], folder: &[u8]) -> Option<&'a [u8]> {
    if folder == b"/" {
        return Some(if path == b"/" { b"" } else { path });
    }
    path.strip_prefix(folder).filter(|rest| rest.first().is_none_or(|&byte| byte == b'/'))
}

/// Whether `path` is `folder` or lies beneath it.
pub(crate) fn is_within(path: &[u8], folder: &[u8]) -> bool {
    strip_folder(path, folder).is_some()
}

/// The parent of `/` is `/`.
pub(crate) fn parent(path: &[u8]) -> &[u8] {
    match path.rfind_byte(b'/') {
        Some(0) | None => b"/",
        Some(slash) => &path[..slash],
    }
}

pub(crate) fn last_name(path: &[u8]) -> &[u8] {
    path.iter().rposition(|&byte| byte == b'/').map_or(path, |slash| &path[slash + 1..])
}

/// The folders above `path`, nearest first.
pub(crate) fn ancestors(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(Some(path), |&path| (path != b"/").then(|| parent(path))).skip(1)
}

/// Goes from `path` to one name in it, reading `.` and `..` as text.
pub(crate) fn step(path: &mut Vec<u8>, name: &[u8]) {
    match name {
        b"" | b"." => {}
        b".." => path.truncate(parent(path).len()),
        _ => {
            if path != b"/" {
                path.push(b'/');
            }
            path.extend_from_slice(name);
        }
    }
}

/// `relative` taken from `folder`, tidied. A leading slash is ignored.
pub(crate) fn join(folder: &[u8], relative: &[u8]) -> Vec<u8> {
    let mut path = Vec::with_capacity(folder.len() + relative.len() + 1);
    path.extend_from_slice(folder);
    relative.split(|&byte| byte == b'/').for_each(|name| step(&mut path, name));
    path
}
