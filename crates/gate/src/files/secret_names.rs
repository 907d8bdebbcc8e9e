//! Renaming or linking a file to, or away from, the name of a secret file.
//!
//! Placeholders that arrive become real values, and real values never leave unasked.

use belay_host::{Errno, OpenFlags, Place};
use belay_secrets::Restored;

use super::Located;
use super::arrivals::{Arrival, content_at, content_of, may_move};
use crate::journal::Intent;
use crate::judge::Access;
use crate::secrets::Listed;
use crate::{Caller, Result};

impl Caller {
    /// Judges reading what is about to be renamed or linked. Its secrets are left to `secret_arrival`.
    pub(super) fn authorize_source(&self, from: &Located) -> Result<()> {
        match self.listed(from) {
            Some((_, view)) => self.authorize_view(from, view),
            None => self.authorize(Access::Read, from),
        }
    }

    /// The copy to put at `to`, if either name is a secret file's and `from` itself will not do.
    /// `reviewed` is the content that has been judged. With `is_link`, the old name stays.
    pub(super) fn secret_arrival(
        &self,
        from: &Located,
        to: &Located,
        reviewed: Option<&Arrival>,
        is_link: bool,
    ) -> Result<Option<Arrival>> {
        let (old, new) = (&from.place, &to.place);
        let Some(mut metadata) = old.metadata.filter(|it| it.is_file() && old.path != new.path)
        else {
            return Ok(None);
        };
        let source = self.listed(from).map(|(source, _)| source);
        let file =
            Listed::find(self.rights(), &new.path, to.typed.as_deref()).map(|(file, _)| file);
        let read = || {
            reviewed.map_or_else(|| content_at(&old.folder, &old.name), |it| Ok(it.content.clone()))
        };
        let replaced = || content_at(&new.folder, &new.name).unwrap_or_default();
        let restored = match (&source, &file) {
            (None, None) => return Ok(None),
            // Even a file with nothing to hide is copied, since it could get a value meanwhile.
            (Some(source), None) => {
                let (content, cause) =
                    (read(), "its new name would show its secrets, unlike one that ends in .bak");
                self.authorize_content(source, &content, cause)?;
                content.ok().map(|text| Restored { text, ..Restored::default() })
            }
            (None, Some(file)) => match read() {
                // It is too large to hold placeholders that belay gave out.
                Err(Errno::FBIG) => None,
                // Undoing a plain move would take along the values that the file gets later.
                content => Some(self.write_back(file, &replaced(), &content?)?),
            },
            (Some(source), Some(file)) => {
                let may_move = !is_link && self.is_masked_alike(source, file);
                // A key is as well guarded under its new name.
                if may_move && !self.gate().has_view(source) {
                    return Ok(None);
                }
                let content = read()?;
                Some(self.carry_over(source, &content, file, &replaced())?)
                    .filter(|it| it.text != content || !may_move)
            }
        };
        let Some(Restored { text: content, secrets, .. }) = restored else { return Ok(None) };
        metadata.mode &= !self.gate().bits_closed_by(&secrets);
        let file = old.folder.open(&old.name, OpenFlags::RDONLY, 0)?;
        let seen = content_of(&file)?;
        Ok(Some(Arrival { content, metadata, source: (file, seen) }))
    }

    /// Stands in for a rename. The journal sees a write and a removal, since undoing a move would
    /// carry the real values back to the old name.
    pub(super) fn move_secrets(&self, copy: &Arrival, old: &Place, new: &Place) -> Result<()> {
        may_move(old, new)?;
        let intent = match new.metadata {
            Some(metadata) if metadata.is_folder() => return Err(Errno::ISDIR.into()),
            Some(metadata) if metadata.is_file() => Intent::Write(new),
            Some(_) => {
                self.journalled(Intent::Remove(new), || new.folder.remove_file(&new.name))?;
                Intent::Create { at: new, is_folder: false }
            }
            None => Intent::Create { at: new, is_folder: false },
        };
        let replaces = matches!(intent, Intent::Write(_));
        self.journalled(intent, || copy.put(&new.folder, &new.name, replaces))?;
        self.journalled(Intent::Remove(old), || old.folder.remove_file(&old.name))
    }
}
