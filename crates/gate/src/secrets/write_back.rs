//! Writing a secret file: the real values go back in, and a write that would lose one is refused.

use belay_host::path;
use belay_policy::Confine;
use belay_secrets::{Format, Loss, Restored, Secret};
use bstr::ByteSlice;

use super::Listed;
use super::examine::covered;
use crate::judge::Action;
use crate::{Caller, Error, Result, printable};

impl Caller {
    /// What to store in `file`, which holds `old`, for what the caller has `written`.
    pub(crate) fn write_back(&self, file: &Listed, old: &[u8], written: &[u8]) -> Result<Restored> {
        self.restore(file, old, written, Vec::new())
    }

    /// The same, for the real `content` of the secret file `source`, which is renamed to `file`.
    pub(crate) fn carry_over(
        &self,
        source: &Listed,
        content: &[u8],
        file: &Listed,
        old: &[u8],
    ) -> Result<Restored> {
        match self.gate().examine(source, content) {
            Ok(hidden) if hidden.is_empty() || self.stays_masked(file) => {
                let view = covered(content, &hidden);
                self.restore(file, old, &view, hidden.into_iter().map(|(_, it)| it).collect())
            }
            examined => {
                let cause =
                    examined.err().unwrap_or_else(|| "its new name would show its secrets".into());
                self.authorize_whole(&source.real, &cause)?;
                Ok(Restored { text: content.into(), ..Restored::default() })
            }
        }
    }

    /// What an append of `added` builds on: the masked `old`. With `None`, the file has no view and
    /// the bytes are added as they are.
    pub(crate) fn base_of_append(
        &self,
        file: &Listed,
        old: &[u8],
        added: &[u8],
    ) -> Result<Option<Vec<u8>>> {
        match self.gate().examine(file, old) {
            Ok(hidden) => Ok(Some(covered(old, &hidden))),
            // What is added could make a secret look like a key or a comment.
            Err(cause) if file.kind.find(&[old, added].concat()).is_ok() => {
                self.authorize_whole(&file.real, &cause).map(|()| None)
            }
            Err(_) => Ok(None),
        }
    }

    /// Whether a value that is put into the file can be read by no script.
    pub(super) fn stays_masked(&self, file: &Listed) -> bool {
        let rights = self.rights();
        file.is_lasting
            && (rights.confine() == Confine::Full || !rights.programs())
            && !self.is_approved_whole(&file.real)
    }

    fn restore(
        &self,
        file: &Listed,
        old: &[u8],
        written: &[u8],
        mut present: Vec<Secret>,
    ) -> Result<Restored> {
        let gate = self.gate();
        let hidden = gate.examine(file, old);
        let finds = file.kind.find(written);
        if finds.as_ref().is_ok_and(Vec::is_empty)
            && gate.known_secrets().is_empty()
            && hidden.is_ok()
        {
            return Ok(Restored { text: written.into(), ..Restored::default() });
        }
        let hidden = hidden.unwrap_or_default();
        present.extend(hidden.iter().map(|(_, secret)| secret.clone()));
        // Another repository's folder may have got its name by a move, which undo could take back.
        let is_in_other_repository = file.real.contains_str(".git/")
            && path::beneath(&path::join(&gate.workspace, b".git"), &file.real).is_none();
        let takes_others = self.stays_masked(file) && !is_in_other_repository;
        let is_tracked = hidden.is_empty() && !old.is_empty() && gate.is_in_git(&file.real, old);
        let restored = gate.with_store(|known| {
            let restore =
                |text: &[u8]| known.vault.restore(file.kind, text, &present, takes_others);
            let restored = restore(written)?;
            // A value that would be lost even with no edit was not dropped on purpose.
            if !restored.strays.is_empty()
                && let Some(name) = restore(&covered(old, &hidden))?.strays.pop()
            {
                return Err(Loss::Mangled(name));
            }
            // The script knows what it wrote. Only what looks like a real secret is masked all the same.
            for find in finds.iter().flatten() {
                let value = &written[find.range.clone()];
                let is_known = present.iter().any(|it| it.value == value)
                    || known.vault.behind(value).next().is_some();
                if is_known || find.has_secret_shape {
                    continue;
                }
                match is_tracked || !find.has_secret_name {
                    true => known.make_public(&file.key(written, find)),
                    false => known.make_public(&file.key_of_made_up(&find.name, value)),
                }
            }
            // What cannot be parsed is stored just as the script wrote it.
            if file.kind.format == Format::Opaque || finds.is_err() {
                known.make_public(&[written]);
            }
            Ok(restored)
        });
        let shown = printable(&file.real);
        match restored {
            Ok(Ok(restored)) => {
                if !restored.strays.is_empty() {
                    let names = printable(restored.strays.join(", "));
                    self.mention(Action::Write, &file.real, None, format!(
                        "{shown} now holds only the placeholder of {names}, since a real value goes back only under its own name and host. Put that back, or use `belay undo`."
                    ));
                }
                Ok(restored)
            }
            Ok(Err(loss)) => {
                let cause = printable(loss.to_string());
                self.report(
                    Action::Write,
                    &file.real,
                    None,
                    format!("did not write {shown}: {cause}. The file is as it was."),
                );
                Err(Error::Refused)
            }
            // With no store, no placeholder for a file's value has been given out.
            Err(_)
                if present.is_empty()
                    && gate.state.edition_of_secrets(&gate.workspace).is_none() =>
            {
                Ok(Restored { text: written.into(), ..Restored::default() })
            }
            Err(error) => {
                self.report(
                    Action::Write,
                    &file.real,
                    None,
                    format!("did not write {shown}: {error}"),
                );
                Err(Error::Refused)
            }
        }
    }
}

impl Listed {
    /// The same file once its name is gone, when nothing says where its content could be read.
    pub(crate) fn without_name(self) -> Self {
        Self { is_lasting: false, ..self }
    }

    pub(crate) fn real(&self) -> &[u8] {
        &self.real
    }
}
