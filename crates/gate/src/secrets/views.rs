//! Reading a secret file: what a script gets in its place, and when it may have the file itself.

use belay_host::{Errno, File, Folder, OpenFlags, Place};
use belay_policy::{Access, Decision, Effect};

use super::Listed;
use super::examine::{Hidden, content_of_path, covered};
use crate::files::{Located, content_at, content_of};
use crate::{Caller, Gate, Result};

impl Caller {
    /// The file at a place, if it is listed as secret. It need not exist.
    pub(crate) fn listed(&self, located: &Located) -> Option<(Listed, Decision<'_>)> {
        let Located { place, typed } = located;
        let may_be_file = place.metadata.is_none_or(|metadata| metadata.is_file());
        may_be_file.then(|| Listed::find(self.rights(), &place.path, typed.as_deref()))?
    }

    /// Opens it for reading. It gives the file itself if that has nothing to hide.
    pub(crate) fn open_view(&self, file: &Listed, place: &Place, flags: OpenFlags) -> Result<File> {
        let real = place.folder.open(&place.name, flags, 0)?;
        let Some(view) = self.view_of(file, content_of(&real))? else { return Ok(real) };
        Ok(File::standing_for(&view, real.at_open())?)
    }

    /// What the caller is to see of `content`, if not the content itself. Where there can be no
    /// view, it asks.
    pub(crate) fn view_of(
        &self,
        file: &Listed,
        content: belay_host::Result<Vec<u8>>,
    ) -> Result<Option<Vec<u8>>> {
        let suited = |mut hidden| self.suit_to_reader(file, &mut hidden).map(|()| hidden);
        match self.hidden_in(file, &content).and_then(suited) {
            Ok(hidden) if hidden.is_empty() || self.is_approved_whole(&file.real) => Ok(None),
            Ok(hidden) => {
                self.tell_of_masking(Some(&file.real), hidden.iter().map(|(_, it)| it));
                Ok(Some(covered(&content?, &hidden)))
            }
            Err(cause) => self.authorize_whole(&file.real, &cause).map(|()| None),
        }
    }

    /// Judges an act that would lay the file open, such as giving it a second name.
    pub(crate) fn authorize_unmasked(
        &self,
        file: &Listed,
        place: &Place,
        cause: &str,
    ) -> Result<()> {
        self.authorize_content(file, &content_at(&place.folder, &place.name), cause)
    }

    pub(crate) fn authorize_content(
        &self,
        file: &Listed,
        content: &belay_host::Result<Vec<u8>>,
        cause: &str,
    ) -> Result<()> {
        match self.hidden_in(file, content) {
            Ok(hidden) if hidden.is_empty() => Ok(()),
            Ok(_) => self.authorize_whole(&file.real, cause),
            Err(cause) => self.authorize_whole(&file.real, &cause),
        }
    }

    /// Judges a file that gets the path `new` because a folder above it is renamed.
    pub(crate) fn authorize_carried_secrets(
        &self,
        (folder, name): (&Folder, &[u8]),
        new: &[u8],
    ) -> Result<()> {
        let Some((before, _)) = Listed::find(self.rights(), &folder.path_of(name), None) else {
            return Ok(());
        };
        match Listed::find(self.rights(), new, None) {
            Some((after, _)) if self.is_masked_alike(&before, &after) => Ok(()),
            _ => self.authorize_content(
                &before,
                &content_at(folder, name),
                "its new place would show its secrets",
            ),
        }
    }

    pub(crate) fn is_masked_alike(&self, before: &Listed, after: &Listed) -> bool {
        after.kind == before.kind && after.is_lasting && !self.is_approved_whole(&after.real)
    }

    /// `content` as the caller would see it at `real`. Nothing is asked or said.
    pub(crate) fn as_seen(&self, real: &[u8], content: &[u8]) -> Vec<u8> {
        let file =
            Listed::find(self.rights(), real, None).filter(|_| !self.is_approved_whole(real));
        let hidden = file.and_then(|(file, _)| self.hidden_in(&file, &Ok(content.into())).ok());
        covered(content, &hidden.unwrap_or_default())
    }

    /// The secrets in `content` that are not revealed to this caller.
    fn hidden_in(
        &self,
        file: &Listed,
        content: &belay_host::Result<Vec<u8>>,
    ) -> std::result::Result<Hidden, String> {
        let content = content.as_ref().map_err(|&errno| match errno {
            Errno::FBIG => "it is too large".into(),
            _ => belay_host::describe(errno).to_string(),
        })?;
        let mut hidden = self.gate().examine(file, content)?;
        hidden.retain(|(_, secret)| !self.is_revealed(&secret.name));
        Ok(hidden)
    }
}

impl Gate {
    /// Whether a script could read the file at a real path, masked or not, with nobody asked.
    pub fn may_read_masked(&self, real: &[u8]) -> bool {
        let view = self.policy.secret_file(real, None).map(|file| file.view);
        view.unwrap_or_else(|| self.policy.decide_path(Access::Read, real, None)).effect
            == Effect::Allow
    }

    /// A missing file has one.
    pub(crate) fn has_view(&self, file: &Listed) -> bool {
        content_of_path(&file.real).is_none_or(|content| self.examine(file, &content).is_ok())
    }

    /// A version of the file at `real` with its secrets masked, revealed or not. `None` if it
    /// cannot be shown.
    pub fn masked(&self, real: &[u8], content: Vec<u8>) -> Option<Vec<u8>> {
        let Some((file, _)) = Listed::find(&self.policy, real, None) else { return Some(content) };
        Some(covered(&content, &self.examine(&file, &content).ok()?))
    }
}
