//! Remembering where commands were found.

use super::{Flow, Shell};
use crate::state::Flag;

impl Shell {
    /// A `PATH` that lasts only for one command or function is searched afresh.
    fn uses_hashed(&self) -> bool {
        self.options.has(Flag::HashAll)
            && self.variables.get(b"PATH").is_none_or(|path| path.scope() == 0)
    }

    /// The file that running `name` goes to without a search.
    pub(super) fn remembered_file(&self, name: &[u8]) -> Option<&[u8]> {
        let checks = self.options.has(Flag::CheckHash) || self.options.has(Flag::Posix);
        let is_trusted =
            |file: &&[u8]| !(checks || file.starts_with(b".")) || self.is_executable(file);
        self.hashed.file(name).filter(|file| self.uses_hashed() && is_trusted(file))
    }

    /// The file that `hash` shows for `name`.
    pub(crate) fn hashed_file(&self, name: &[u8]) -> Option<Vec<u8>> {
        if !self.uses_hashed() || !self.hashed.contains(name) {
            return None;
        }
        self.hashed.file(name).map(<[u8]>::to_vec).or_else(|| self.find_program(name))
    }

    pub(crate) fn hash_as(&mut self, name: &[u8], file: Option<&[u8]>) -> Flow<()> {
        self.make_room_in_tables(name.len() + file.map_or(0, <[u8]>::len))?;
        self.hashed.insert(name, file);
        Ok(())
    }

    /// Notes that `name`, which is no builtin, is about to run.
    pub(super) fn hash_command(&mut self, name: &[u8]) -> Flow<()> {
        if name.contains(&b'/') || !self.uses_hashed() || self.custom_command(name).is_some() {
            return Ok(());
        }
        if self.utility(name).is_some() {
            // Most subshells run one command, so there the note would only cost time.
            if self.subshell_depth > 0 {
                return Ok(());
            }
            if !self.hashed.contains(name) {
                self.hash_as(name, None)?;
            }
        } else if self.remembered_file(name).is_none() {
            let Some(file) = self.search_path(name).find(|file| self.is_executable(file)) else {
                return Ok(());
            };
            self.hash_as(name, Some(&file))?;
        }
        self.hashed.count_hit(name);
        Ok(())
    }
}
