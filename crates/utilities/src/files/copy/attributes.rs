//! What a copy keeps of its source besides the data.

use belay_gate::{Caller, Errno, Error, Metadata, TimeChange};

use super::Target;
use crate::Result;
use crate::files::mode::SET_ID;
use crate::files::outcome::Explain;

#[derive(Clone, Copy, Default)]
pub(in crate::files) struct Preserve {
    pub mode: bool,
    pub owner: bool,
    pub times: bool,
    pub links: bool,
    /// New files get the default mode, not the source's less the umask.
    pub resets_mode: bool,
}

impl Preserve {
    pub const ALL: Self =
        Self { mode: true, owner: true, times: true, links: true, resets_mode: false };

    pub fn creation_mode(self, source: &Metadata) -> u32 {
        match (self.resets_mode, source.is_folder()) {
            (true, true) => 0o777,
            (true, false) => 0o666,
            // Until it has its owner, the group and others are the wrong people.
            (false, _) if self.owner && self.mode => source.mode & 0o700,
            (false, true) => source.mode & !SET_ID,
            (false, false) => source.mode & 0o777,
        }
    }

    pub fn apply(self, caller: &Caller, source: &Metadata, target: &Target) -> Result {
        if !(self.times || self.owner || self.mode) {
            return Ok(());
        }
        let follows = !source.is_link();
        let copy = caller.metadata_of(target.at(), follows).about("cannot stat", &target.shown)?;
        // Data that was poured into a device or a pipe takes nothing along.
        if copy.kind != source.kind && !copy.is_file() {
            return Ok(());
        }
        if self.times {
            let (accessed, modified) =
                (TimeChange::To(source.accessed), TimeChange::To(source.modified));
            let set = caller.set_times(target.at(), accessed, modified, follows);
            set.about("preserving times for", &target.shown)?;
        }
        let mut mode = source.mode;
        if self.owner && (copy.user, copy.group) != (source.user, source.group) {
            match caller.set_owner(target.at(), Some(source.user), Some(source.group), follows) {
                // Only root can give a file away, but anyone can pick one of their own groups.
                Err(Error::Os(Errno::PERM | Errno::INVAL)) => {
                    let _ = caller.set_owner(target.at(), None, Some(source.group), follows);
                    mode &= if source.is_folder() { mode } else { 0o777 };
                }
                set => set.about("failed to preserve ownership for", &target.shown)?,
            }
        }
        if self.mode && follows && (copy.mode != mode || mode & SET_ID != 0) {
            let set = caller.set_mode(target.at(), mode, true);
            set.about("preserving permissions for", &target.shown)?;
        }
        Ok(())
    }
}
