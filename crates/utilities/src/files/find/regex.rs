//! The kinds of regular expression that `-regextype` names.

use crate::matching::{Bounds, Dialect, Regex, RegexOptions};
use crate::support::quote;
use crate::{Context, Failure, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Emacs,
    Basic,
    Extended,
}

impl Syntax {
    pub(super) fn named(name: &[u8]) -> Result<Self> {
        match name {
            b"findutils-default" | b"emacs" => Ok(Self::Emacs),
            b"posix-basic" | b"sed" | b"ed" | b"grep" => Ok(Self::Basic),
            b"posix-extended" | b"posix-egrep" | b"egrep" => Ok(Self::Extended),
            _ => Err(Failure::declined(format_args!("-regextype {}", quote::always(name)))),
        }
    }

    /// It must match a whole path.
    pub(super) fn compile(
        self,
        pattern: &[u8],
        ignore_case: bool,
        context: &Context,
    ) -> Result<Regex> {
        context.reserve_for_parsing(pattern.len())?;
        let utf8 = context.is_utf8();
        let dialect = if self == Self::Extended { Dialect::Extended } else { Dialect::Basic };
        let options =
            RegexOptions { ignore_case, utf8, bounds: Bounds::Line, ..RegexOptions::new(dialect) };
        let text = if self == Self::Emacs { emacs_to_basic(pattern) } else { pattern.to_vec() };
        Regex::new(&text, options, context.task()).map_err(|error| {
            let pattern = quote::always(pattern);
            Failure::fatal(format_args!("failed to compile regular expression {pattern}: {error}"))
        })
    }
}

/// Emacs has bare `+` and `?`, and neither intervals nor named classes.
fn emacs_to_basic(mut pattern: &[u8]) -> Vec<u8> {
    let mut basic = Vec::new();
    while let Some(&byte) = pattern.split_off_first() {
        match byte {
            b'+' | b'?' => basic.extend([b'\\', byte]),
            b'\\' => match pattern.split_off_first() {
                Some(&plain @ (b'+' | b'?' | b'{' | b'}')) => basic.push(plain),
                other => basic.extend(std::iter::once(b'\\').chain(other.copied())),
            },
            b'[' => copy_bracket(&mut pattern, &mut basic),
            _ => basic.push(byte),
        }
    }
    basic
}

fn copy_bracket(pattern: &mut &[u8], basic: &mut Vec<u8>) {
    basic.push(b'[');
    for opening in [b'^', b']'] {
        if pattern.first() == Some(&opening) {
            basic.extend(pattern.split_off_first());
        }
    }
    while let Some(&byte) = pattern.split_off_first() {
        match byte {
            b'[' if pattern.starts_with(b":") => basic.extend(b"[.[.]"),
            b']' => return basic.push(byte),
            _ => basic.push(byte),
        }
    }
}
