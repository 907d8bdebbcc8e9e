//! The one line for something that belay hid or removed, and that a command then missed.
//!
//! Hiding is silent, since most programs only look in passing. So a line is printed when the shell
//! itself wants the thing, or when a program fails that has looked for it or whose text names it.

use std::collections::HashSet;

use belay_host::path;
use belay_policy::{Access, Preset, Rule};
use bstr::ByteSlice;
use parking_lot::Mutex;

use super::setbacks::Setback;
use super::{Action, Request};
use crate::files::Located;
use crate::text::as_path;
use crate::{Caller, printable};

/// The files and variables that this script has been told of.
#[derive(Default)]
pub(crate) struct Told(Mutex<HashSet<Vec<u8>>>);

impl Told {
    pub(crate) fn forget(&self) {
        self.0.lock().clear();
    }
}

impl Caller {
    pub(super) fn note_hidden(&self, located: &Located) {
        // A rule that is not the preset's hides this very file on purpose, as an agent's wrapper
        // does, so there is nothing to tell.
        let is_unforeseen =
            self.rights().optional_by(&located.place.path).is_none_or(Rule::is_from_preset);
        if let Some(metadata) = located.place.metadata.filter(|_| is_unforeseen) {
            self.note_hidden_at(&located.place.path, metadata.is_folder());
        }
    }

    pub(super) fn note_hidden_at(&self, real: &[u8], is_folder: bool) {
        match self.process {
            _ if self.is_quiet => {}
            Some(_) => _ = self.note_setback(&Setback::Hidden { real: real.to_vec(), is_folder }),
            None => self.tell_of_hidden(real, is_folder),
        }
    }

    /// Notes that a program looked in a private folder of data, where the user has one of that name.
    pub(crate) fn note_unshared(&self, path: &[u8]) {
        let users =
            self.process.as_ref().and_then(|_| self.gate().tool_folders.users_data_for(path));
        if let Some(users) = users {
            self.note_setback(&Setback::Unshared(users));
        }
    }

    /// To be called when a variable that is needed proves unset.
    pub fn tell_if_removed(&self, name: &[u8]) {
        // `locked` starts with no variables, and does not say which the host has.
        if self.rights().preset() == Preset::Locked
            || !self.gate().removed_variables.lock().contains(name)
            || !self.is_news(name)
        {
            return;
        }
        let (rule, shown) = (self.rights().decide_variable(name).rule, printable(name));
        let line = format!(
            "{shown} is set outside, but was removed from the environment by {rule}. \
             If it is needed, ask the user to change the policy."
        );
        self.mention(Action::Read, name, None, line);
    }

    pub(super) fn tell_of_unshared(&self, folder: &[u8]) {
        if as_path(folder).exists() && self.is_news(folder) {
            let line = format!(
                "the program got a private folder in place of {}. If it needs the user's own, ask \
                 the user to add that to read.allow.",
                printable(folder)
            );
            self.mention(Action::Read, folder, None, line);
        }
    }

    /// Tells of the removed and the masked variables that a failed command, or its script, names.
    pub(super) fn tell_of_missed_variables(
        &self,
        words: &[Vec<u8>],
        environment: &[(Vec<u8>, Vec<u8>)],
    ) {
        let removed = self.gate().removed_variables.lock().clone();
        let secrets = self.gate().secrets_in_memory();
        if removed.is_empty() && secrets.is_empty() {
            return;
        }
        let text = self.text_of_command(words);
        let names: HashSet<_> =
            text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').collect();
        let is_unset = |name: &[u8]| environment.iter().all(|(other, _)| other != name);
        (removed.iter().filter(|name| names.contains(&name[..]) && is_unset(name)))
            .for_each(|name| self.tell_if_removed(name));
        let is_used = |(name, value): &&(Vec<u8>, Vec<u8>)| {
            names.contains(&name[..]) || words.iter().any(|word| word.contains_str(value))
        };
        let used = environment.iter().filter(is_used).filter(|(name, _)| !self.is_bound(name));
        self.tell_of_masked_variables(used.map(|(name, value)| (&name[..], &value[..])));
    }

    /// Its words, and the scripts that the first of them name.
    pub(crate) fn text_of_command(&self, words: &[Vec<u8>]) -> Vec<u8> {
        const MOST_SCRIPTS: usize = 4;
        const LARGEST_SCRIPT: u64 = 256 << 10;
        let script = |word: &Vec<u8>| {
            let real = path::tidy(self.folder.path(), word);
            let file = as_path(&real).symlink_metadata().ok()?;
            (file.is_file() && file.len() <= LARGEST_SCRIPT && self.plainly_reads(&real))
                .then(|| self.quietly().read_file(&real, LARGEST_SCRIPT as usize).ok())?
        };
        let scripts = words.iter().take(MOST_SCRIPTS).filter_map(script);
        bstr::join(" ", words.iter().cloned().chain(scripts))
    }

    pub(super) fn tell_of_hidden(&self, real: &[u8], is_folder: bool) {
        if !self.is_news(real) {
            return;
        }
        let request = Request::Path { access: Access::Read, real, typed: None, is_folder };
        let id = self.leave_for_later(request, self.rights().decide_path(Access::Read, real, None));
        let advice =
            id.iter().map(|id| format!(" If it is needed, the user can run: belay approve {id}"));
        let line = format!(
            "{} exists, but reads as absent, since most tools only look for it in passing.{}",
            printable(real),
            advice.collect::<String>()
        );
        self.mention(Action::Read, real, id, line);
    }

    fn is_news(&self, subject: &[u8]) -> bool {
        self.is_heard() && self.run.guards.told.0.lock().insert(subject.into())
    }
}
