//! `execve`: explicit command rules reach a program's descendants.
//!
//! The kernel reads the arguments again afterwards, so this is a guard rail. What the new program
//! can do to files and the network is still decided call by call.

use std::sync::atomic::Ordering::Relaxed;

use belay_gate::CommandKind;

use super::{Call, Name, Reply, Result};

impl Call<'_> {
    pub fn execute(&self, name: Name, lists: [u64; 2], flags: u64) -> Result {
        if self.target.path(name.path).is_ok_and(|file| belay_policy::programs::is_remover(&file)) {
            self.tree.has_run_rm.store(true, Relaxed);
        }
        if !self.tree.has_started.swap(true, Relaxed) {
            return Ok(Reply::Through);
        }
        let Some((file, _)) = self.subject(name, flags)? else {
            return self.start_program(b"", lists);
        };
        let caller = self.caller();
        // A search of `PATH` tries many files that are not there.
        caller.metadata(&file)?;
        let mut words = self.target.strings(lists[0])?;
        words.resize(words.len().max(1), Vec::new());
        let called = std::mem::replace(&mut words[0], file.clone());
        let called = Some(&called[..]).filter(|name| !name.is_empty());
        let real =
            caller.authorize_program(&file, &words, called, Some(CommandKind::Descendant))?;
        self.start_program(&real, lists)
    }
}
