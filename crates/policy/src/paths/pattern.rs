//! Path patterns: checking them, tying them to a folder, and matching.

use std::rc::Rc;

use bstr::ByteSlice;

use crate::glob::{self, Mode, Token};
use crate::names;
use crate::sketch::Sketch;

/// Where a pattern starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    Root,
    Home,
    Workspace,
    /// `.../`: each folder above the workspace.
    AboveWorkspace,
    /// A name with no slash, at any depth.
    AnyDepth,
}

/// Splits a pattern that has no `{}` group into its start and the rest.
pub(super) fn split_start(pattern: &str) -> (Start, &str) {
    if pattern.starts_with('/') {
        (Start::Root, pattern)
    } else if pattern == "~" || pattern.starts_with("~/") {
        (Start::Home, &pattern[1..])
    } else if let Some(rest) = pattern.strip_prefix(".../") {
        (Start::AboveWorkspace, rest)
    } else if pattern.contains('/') || pattern == "." || pattern == ".." {
        (Start::Workspace, pattern)
    } else {
        (Start::AnyDepth, pattern)
    }
}

/// A pattern that is tied to a folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PathGlob {
    /// The absolute path before the first wildcard's name. Its bytes are all literal.
    pub(super) prefix: Vec<u8>,
    /// The pattern for what follows the prefix and a slash; empty if there is no wildcard.
    pub(super) rest: Vec<u8>,
    /// Whether a match does not extend to what is beneath it.
    pub(super) exact: bool,
}

impl PathGlob {
    pub(super) fn literal(path: Vec<u8>) -> PathGlob {
        PathGlob { prefix: path, rest: Vec::new(), exact: false }
    }

    pub(super) fn new(folder: &[u8], pattern: &str) -> PathGlob {
        let mut prefix = Vec::with_capacity(folder.len() + pattern.len() + 1);
        prefix.extend_from_slice(folder);
        let mut rest = Vec::new();
        for name in pattern.as_bytes().split(|&byte| byte == b'/') {
            if rest.is_empty() && !name.iter().any(|byte| b"*?[\\".contains(byte)) {
                names::step(&mut prefix, name);
            } else if rest.is_empty() && !glob::has_wildcard(name) {
                names::step(&mut prefix, &glob::literal_start(name).collect::<Vec<u8>>());
            } else if !matches!(name, b"" | b".") {
                rest.extend((!rest.is_empty()).then_some(b'/'));
                rest.extend_from_slice(name);
            }
        }
        PathGlob { prefix, rest, exact: false }
    }

    /// The same pattern, beneath another prefix.
    pub(super) fn moved_to(&self, prefix: Vec<u8>) -> PathGlob {
        PathGlob { prefix, rest: self.rest.clone(), exact: self.exact }
    }

    pub(super) fn sketch(&self) -> Sketch {
        Sketch::of_text(&self.prefix).with_pattern(&self.rest)
    }

    pub(crate) fn matches(&self, path: &[u8]) -> bool {
        match names::strip_folder(path, &self.prefix) {
            None => false,
            Some([]) => self.rest.is_empty() || self.rest == b"**",
            Some(_) if self.rest.is_empty() => !self.exact,
            Some([_slash, beneath @ ..]) => {
                let mode = if self.exact { Mode::Path } else { Mode::PathOrAbove };
                glob::matches(&self.rest, beneath, mode)
            }
        }
    }

    /// Whether `folder` is on the way to something that this could match.
    pub(super) fn could_match_beneath(&self, folder: &[u8]) -> bool {
        let Some(beneath) = names::strip_folder(folder, &self.prefix) else {
            return names::is_within(&self.prefix, folder);
        };
        let mut wanted = self.rest.split_str("/").filter(|name| !name.is_empty());
        for name in beneath.split_str("/").skip(1) {
            match wanted.next() {
                Some(pattern) if pattern.contains_str("**") => return true,
                Some(pattern) if glob::matches(pattern, name, Mode::Path) => {}
                _ => return false,
            }
        }
        wanted.next().is_some()
    }
}

/// A folder, or a pattern for folders, that a script is told about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root(pub(super) PathGlob);

impl Root {
    /// The paths that this stands for, sorted. Some may be missing or not be folders.
    /// `list_folder` gives the names in a folder. A `**` is taken to match no folder.
    pub fn expand(&self, mut list_folder: impl FnMut(&[u8]) -> Rc<[Vec<u8>]>) -> Vec<Vec<u8>> {
        let mut paths = vec![self.0.prefix.clone()];
        for pattern in self.0.rest.split_str("/").filter(|name| !matches!(*name, b"" | b"**")) {
            let children = |folder: &Vec<u8>| -> Vec<Vec<u8>> {
                let all = match glob::has_wildcard(pattern) {
                    true => list_folder(folder),
                    false => [glob::literal_start(pattern).collect()].into(),
                };
                let mut found: Vec<_> = all.iter().collect();
                found.retain(|name| {
                    !matches!(&name[..], b"." | b"..") && glob::matches(pattern, name, Mode::Path)
                });
                found.sort();
                found.iter().map(|name| names::join(folder, name)).collect()
            };
            paths = paths.iter().flat_map(children).collect();
        }
        paths
    }
}

/// Says what is wrong with a pattern that would not do what its author meant.
pub(crate) fn check_pattern(pattern: &str) -> Result<(), String> {
    if pattern.starts_with('$') {
        return Err(
            r"variables are not expanded: write `~` for the home folder, or `\$` for the character"
                .into(),
        );
    }
    if !pattern.contains('{') {
        return check_alternative(pattern);
    }
    glob::alternatives(pattern)?.iter().try_for_each(|pattern| check_alternative(pattern))
}

fn check_alternative(pattern: &str) -> Result<(), String> {
    if pattern.is_empty() {
        return Err("it is empty: write \".\" for the workspace".into());
    }
    if pattern.starts_with('~') && split_start(pattern).0 != Start::Home {
        return Err(
            r"only `~/` means a home folder: write the full path, or `\~` for the character".into(),
        );
    }
    let bytes = pattern.as_bytes();
    for (offset, token) in glob::tokens(bytes) {
        let problem = match (bytes[offset], token) {
            (b'[', Token::Byte(_)) => r"a `[` is never closed (write `\[` for the character)",
            (_, Token::Class([b'[', b':', ..])) => {
                "named classes are not supported: write a range like [0-9]"
            }
            (b'\\', Token::Byte(next)) if next.is_ascii_alphanumeric() || b"./".contains(&next) => {
                r"`\` only escapes a wildcard: separate folders with `/`"
            }
            _ => continue,
        };
        return Err(problem.into());
    }
    let mut from_wildcard = bytes.split_str("/").skip_while(|name| !glob::has_wildcard(name));
    if from_wildcard.any(|name| name == b"..") {
        return Err("`..` cannot follow a wildcard".into());
    }
    Ok(())
}
