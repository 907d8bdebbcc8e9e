//! Programs that would make a placeholder last: git in a commit, Terraform in real infrastructure.
//!
//! A placeholder would take the place of a good value there, with no error, so they ask for the real
//! file. A process chooses its own arguments, so nothing here shows a value that no script knows.

use belay_host::path;
use belay_policy::programs;
use belay_secrets::Format;
use bstr::ByteSlice;

use super::Listed;
use super::examine::Hidden;
use super::git::work_tree_of;
use super::reveal::list_of_names;
use crate::Caller;

impl Caller {
    /// Leaves in `hidden` what this reader gets placeholders for, or says why they will not do.
    pub(super) fn suit_to_reader(&self, file: &Listed, hidden: &mut Hidden) -> Result<(), String> {
        let is_of_project = path::beneath(&self.gate().workspace, &file.real).is_some();
        let Some(process) = self.process.as_ref().filter(|_| is_of_project && !hidden.is_empty())
        else {
            return Ok(());
        };
        let words = process.arguments();
        if work_tree_of(&file.real)
            .is_some_and(|top| programs::stages_file(&words, top, &file.real))
        {
            return self.suit_to_commit(file, hidden);
        }
        // A tool's own settings, and a secret that is bound to a host, only log it in.
        let is_input = file.kind.is_all_secret || file.kind.format == Format::TerraformState;
        let mut unbound = hidden
            .iter()
            .map(|(_, it)| it)
            .filter(|it| !self.is_bound(it.name.as_bytes()))
            .peekable();
        match is_input && programs::deploys_its_input(&words) && unbound.peek().is_some() {
            true => Err(format!(
                "{} would deploy a placeholder for {}",
                path::file_name(&words[0]).as_bstr(),
                list_of_names(unbound)
            )),
            false => Ok(()),
        }
    }

    /// A new file is committed with placeholders, since that is how a stray `.env` stays out of history.
    fn suit_to_commit(&self, file: &Listed, hidden: &mut Hidden) -> Result<(), String> {
        let gate = self.gate();
        // Without a store they all stay masked.
        let _ = gate.with_store(|known| {
            hidden.retain(|(_, it)| !known.is_public(&file.key_of_made_up(&it.name, &it.value)))
        });
        let staged = gate.repository_around(&file.real).and_then(|it| it.versions_of(&file.real));
        let has_placeholders =
            |version: &Vec<u8>| hidden.iter().any(|(_, it)| version.contains_str(&it.placeholder));
        match staged.is_some_and(|all| !hidden.is_empty() && !all.iter().any(has_placeholders)) {
            true => Err(format!(
                "git would commit a placeholder for the new value of {}. Leave this file out to commit the rest",
                list_of_names(hidden.iter().map(|(_, it)| it))
            )),
            false => Ok(()),
        }
    }
}
