//! Keeping a file that is about to be replaced.

use belay_gate::Caller;

use super::names::{base_name, folder_name, trim_slashes};
use super::outcome::Explain;
use crate::support::options::{Parsed, choice};
use crate::{Context, Result};

#[derive(Clone, Copy, PartialEq)]
enum Naming {
    Simple,
    Numbered,
    /// Numbered if there are numbered ones already.
    Existing,
}

const NAMINGS: &[(&str, Option<Naming>)] = &[
    ("none", None),
    ("off", None),
    ("simple", Some(Naming::Simple)),
    ("never", Some(Naming::Simple)),
    ("existing", Some(Naming::Existing)),
    ("nil", Some(Naming::Existing)),
    ("numbered", Some(Naming::Numbered)),
    ("t", Some(Naming::Numbered)),
];

#[derive(Clone)]
pub(super) struct Backup {
    naming: Naming,
    suffix: Vec<u8>,
}

impl Backup {
    /// What a utility's `-b`, `--backup` and `--suffix` ask for.
    pub(super) fn from_options<T: Copy + PartialEq>(
        context: &Context,
        parsed: &Parsed<T>,
        flags @ [_, control, suffix]: [T; 3],
    ) -> Result<Option<Self>> {
        if parsed.last_of(&flags).is_none() {
            return Ok(None);
        }
        let setting = |flag, variable| {
            let value = parsed.value(flag).map(Vec::from).or_else(|| context.variable(variable));
            value.filter(|value| !value.is_empty())
        };
        let naming = match setting(control, "VERSION_CONTROL") {
            Some(name) => choice("backup type", &name, NAMINGS)?,
            None => Some(Naming::Existing),
        };
        let suffix = setting(suffix, "SIMPLE_BACKUP_SUFFIX").filter(|text| !text.contains(&b'/'));
        Ok(naming.map(|naming| Self { naming, suffix: suffix.unwrap_or_else(|| b"~".to_vec()) }))
    }

    pub(super) fn is_numbered(&self) -> bool {
        self.naming == Naming::Numbered
    }

    pub(super) fn name_for(&self, caller: &Caller, name: &[u8]) -> Vec<u8> {
        let name = trim_slashes(name);
        let highest = if self.naming == Naming::Simple { 0 } else { highest_number(caller, name) };
        if highest == 0 && !self.is_numbered() {
            return [name, &self.suffix].concat();
        }
        [name, format!(".~{}~", u128::from(highest) + 1).as_bytes()].concat()
    }

    /// Moves `name` out of the way, and gives its new name.
    pub(super) fn make(&self, caller: &Caller, name: &[u8]) -> Result<Vec<u8>> {
        let kept = self.name_for(caller, name);
        caller.rename(name, &kept).about("cannot backup", name)?;
        Ok(kept)
    }
}

fn highest_number(caller: &Caller, name: &[u8]) -> u64 {
    let directory = caller.quietly().open_directory(folder_name(name), true);
    let entries = directory.and_then(|directory| directory.entries()).unwrap_or_default();
    let number = |other: &[u8]| {
        let digits =
            other.strip_prefix(base_name(name))?.strip_prefix(b".~")?.strip_suffix(b"~")?;
        str::from_utf8(digits).ok()?.parse().ok()
    };
    entries.iter().filter_map(|entry| number(&entry.name)).max().unwrap_or(0)
}
