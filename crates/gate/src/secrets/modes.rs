//! A file that gets a real value is open to no more users than a file that the value came from.
//!
//! The script that makes the copy sees only placeholders, so it has no cause to choose a strict mode.

use belay_host::{Folder, path};
use belay_secrets::Secret;

use super::examine::Hidden;
use super::known::Known;
use crate::Gate;

/// The bits of a mode that are for the group, and for all others.
const CLASSES: [u8; 2] = [0o070, 0o007];
const READ: u8 = 0o044;

/// What stands in the public list for the fact that a class of users could read a value.
fn key<'a>(class: &'a u8, secret: &'a Secret) -> [&'a [u8]; 3] {
    [b"readable by", std::slice::from_ref(class), &secret.value]
}

impl Known {
    /// Remembers who may read the secrets in the file at `real`.
    pub(super) fn note_mode(&mut self, real: &[u8], hidden: &Hidden) {
        let folder = path::parent(real).filter(|_| !hidden.is_empty());
        let metadata = folder
            .and_then(|it| Folder::at_real_path(it).ok()?.metadata(path::file_name(real)).ok());
        let mode = metadata.filter(|it| it.is_file()).map_or(0, |it| it.mode);
        for class in CLASSES.iter().filter(|&class| mode & u32::from(class & READ) != 0) {
            hidden.iter().for_each(|(_, secret)| self.make_public(&key(class, secret)));
        }
    }
}

impl Gate {
    /// The bits to take from the mode of a file that gets these values. A variable's is the user's alone.
    pub(crate) fn bits_closed_by(&self, secrets: &[Secret]) -> u32 {
        let is_closed = |class: &u8| {
            let is_open =
                |known: &mut Known| secrets.iter().all(|it| known.is_public(&key(class, it)));
            !secrets.is_empty() && !self.with_store(is_open).unwrap_or(false)
        };
        CLASSES.into_iter().filter(is_closed).map(u32::from).sum()
    }
}
