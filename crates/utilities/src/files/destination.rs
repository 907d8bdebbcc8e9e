//! Where the operands of `cp`, `mv` and `ln` go.

use belay_gate::{Caller, Errno, path};

use super::names::{base_name, folder_name, trim_slashes};
use super::outcome::Explain;
use crate::support::options::Parsed;
use crate::support::quote;
use crate::{Failure, Result};

pub(super) enum Destination<'a> {
    /// The one source gets this name.
    Name(&'a [u8]),
    /// Each source goes inside.
    Folder(&'a [u8]),
}

impl<'a> Destination<'a> {
    /// Splits the operands into sources and destination, given a utility's `-t` and `-T`.
    ///
    /// `follows` tells whether a last operand that is a link to a folder counts as that folder.
    pub(super) fn of<'p, T: Copy + PartialEq>(
        caller: &Caller,
        parsed: &'p Parsed<'a, T>,
        [into, as_name]: [T; 2],
        follows: bool,
    ) -> Result<(&'p [&'a [u8]], Self)> {
        if parsed.values(into).count() > 1 {
            return Err(Failure::fatal("multiple target directories specified"));
        }
        let is_name = parsed.has(as_name);
        match (parsed.value(into), &parsed.operands[..]) {
            (_, []) => Err(Failure::usage("missing file operand")),
            (Some(_), _) if is_name => Err(Failure::fatal(
                "cannot combine --target-directory (-t) and --no-target-directory (-T)",
            )),
            (Some(folder), sources) => {
                require_folder(caller, folder, true).about("target directory", folder)?;
                Ok((sources, Self::Folder(folder)))
            }
            (None, [only]) => Err(Failure::usage(format_args!(
                "missing destination file operand after {}",
                quote::always(only)
            ))),
            (None, [_, _, extra, ..]) if is_name => {
                Err(Failure::usage(format_args!("extra operand {}", quote::always(extra))))
            }
            (None, [sources @ .., last]) if is_name => Ok((sources, Self::Name(last))),
            (None, [sources @ .., last]) => match require_folder(caller, last, follows) {
                Ok(()) => Ok((sources, Self::Folder(last))),
                Err(_) if sources.len() == 1 => Ok((sources, Self::Name(last))),
                Err(error) => Err(error).about("target", last),
            },
        }
    }

    pub(super) fn name_for(&self, source: &[u8]) -> Vec<u8> {
        match (self, base_name(source)) {
            (Self::Name(name), _) => name.to_vec(),
            (Self::Folder(folder), b".." | b"/") => path::join(folder, b"."),
            (Self::Folder(folder), name) => path::join(trim_slashes(folder), name),
        }
    }
}

fn require_folder(caller: &Caller, name: &[u8], follows: bool) -> belay_gate::Result<()> {
    if caller.metadata_of(name, follows)?.is_folder() { Ok(()) } else { Err(Errno::NOTDIR.into()) }
}

/// Whether two paths name one entry of one folder, as opposed to two links to one file.
pub(super) fn is_same_entry(caller: &Caller, left: &[u8], right: &[u8]) -> bool {
    let folder = |name| caller.metadata(folder_name(name)).map(|metadata| metadata.id).ok();
    base_name(left) == base_name(right) && folder(left) == folder(right)
}

pub(super) fn same_file(source: &[u8], target: &[u8]) -> Failure {
    let (source, target) = (quote::always(source), quote::always(target));
    Failure::fatal(format_args!("{source} and {target} are the same file"))
}
