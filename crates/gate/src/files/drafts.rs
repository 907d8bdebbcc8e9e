//! Writing in place to a file that is judged by its content, or that holds secrets.
//!
//! The writer gets a draft: a file with no name. Once the draft is closed, its content is judged
//! and then stored in the real file, which until then is untouched. Nothing announces a close, so
//! drafts are looked at before each file call, after each command and at the end of a script.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use belay_host::{Errno, File, FileId, OpenFlags, Place, process};
use belay_policy::planted::Format;
use belay_policy::{Access, Effect, programs};

use parking_lot::Mutex;

use super::arrivals::{content_of, create_temporary, overwrite, replace};
use super::{Located, Open};
use crate::guards::Reviewed;
use crate::journal::Intent;
use crate::judge::Command;
use crate::secrets::Listed;
use crate::{Caller, Error, Monitor, Result, Stop, Task, printable};

#[derive(Default)]
pub(crate) struct Drafts {
    open: Monitor<Slot>,
    count: AtomicUsize,
    /// One was not stored, and no command has failed for it yet.
    has_failed: AtomicBool,
    /// The files that a store has put a new inode in place of, while other drafts may be open.
    replaced: Mutex<Vec<FileId>>,
}

/// It is empty while somebody looks at the drafts, so that no reader overtakes a store.
struct Slot(Option<Vec<Draft>>);

impl Default for Slot {
    fn default() -> Self {
        Self(Some(Vec::new()))
    }
}

struct Draft {
    kind: Option<Reviewed>,
    secret: Option<Listed>,
    /// Its `metadata` is missing if the open made the file.
    place: Place,
    real_file: File,
    /// Our own view of the draft. The writer's holds a lock, which ends when that is closed.
    view: File,
    mode: Mode,
    /// What the draft held when it was last looked at. `None` if opening it emptied the file.
    seen: Option<Vec<u8>>,
    command: Option<Arc<Command>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Replaces,
    /// The draft holds only what is added, so that two writers lose nothing of each other's.
    Appends,
    /// The writer has the real file, and refused content is taken out again. git needs this for a
    /// checkout: it records the identity of the file that it wrote, and would take a draft's for a change.
    InPlace,
}

impl Caller {
    /// Opens or makes the real file, and gives a draft of it.
    pub(super) fn open_draft(
        &self,
        kind: Option<Reviewed>,
        secret: Option<Listed>,
        located: &Located,
        how: Open,
    ) -> Result<File> {
        let (place, plainly) =
            (&located.place, Open { read: true, append: false, truncate: false, ..how });
        let real_file = self.open_located(located, plainly, secret.is_none())?;
        let Place { folder, name, .. } = place;
        let flags = Open { truncate: false, ..how }.flags();
        let (mode, writer, view) = if place.metadata.is_none() && self.is_checking_out(kind) {
            let view = folder.open(name, OpenFlags::RDONLY, 0)?;
            (Mode::InPlace, folder.open(name, flags, 0)?, view)
        } else {
            let appends = how.only_appends() && !how.truncate;
            let mut start =
                if appends || how.truncate { Vec::new() } else { content_of(&real_file)? };
            if let Some(file) = &secret {
                start = self.view_of(file, Ok(start.clone()))?.unwrap_or(start);
            }
            let (temporary, view) = create_temporary(folder, OpenFlags::RDWR)?;
            let writer = folder.open(&temporary, flags, 0);
            folder.remove_file(&temporary)?;
            overwrite(&view, &start)?;
            // A program may copy the mode of what it opened, and belay's own view is open already.
            view.set_mode(real_file.at_open().mode)?;
            (if appends { Mode::Appends } else { Mode::Replaces }, writer?, view)
        };
        writer.try_lock()?;
        let seen = (!how.truncate).then(|| content_of(&view)).transpose()?;
        let (place, command) = (place.clone(), self.command.clone());
        self.add_draft(Draft { kind, secret, place, real_file, view, mode, seen, command })?;
        Ok(writer)
    }

    /// For a file that has been renamed while it was still being written. A copy stands at `place`
    /// now, so the nameless `source` becomes its draft, or what is written from now on would be lost.
    pub(super) fn follow_writer(&self, source: File, seen: Vec<u8>, place: &Place) -> Result<()> {
        let is_nameless = source.metadata()?.links == 0;
        let kind = self.reviewed_as(&place.path);
        let secret = Listed::find(self.rights(), &place.path, None).map(|(file, _)| file);
        if !is_nameless || kind.is_none() && secret.is_none() {
            return Ok(());
        }
        if !is_open_elsewhere(&source) && content_of(&source)? == seen {
            return Ok(());
        }
        let real_file = place.folder.open(&place.name, OpenFlags::RDWR, 0)?;
        let place = Place { metadata: Some(*real_file.at_open()), ..place.clone() };
        let (mode, seen, command) = (Mode::Replaces, Some(seen), self.command.clone());
        self.add_draft(Draft { kind, secret, place, real_file, view: source, mode, seen, command })
    }

    fn add_draft(&self, draft: Draft) -> Result<()> {
        let mut draft = Some(draft);
        let drafts = &self.run.guards.drafts;
        drafts.open.wait(self.task(), |slot| {
            slot.0.as_mut()?.extend(draft.take());
            Some(drafts.count.fetch_add(1, SeqCst))
        })?;
        Ok(())
    }

    pub fn has_drafts(&self) -> bool {
        self.run.guards.drafts.count.load(SeqCst) > 0
    }

    /// The real path of the file whose draft has this inode, for a `chmod` or the like on the draft.
    pub fn file_behind_draft(&self, inode: u64) -> Option<Vec<u8>> {
        let find = |slot: &mut Slot| {
            let draft = slot.0.as_ref()?.iter().find(|it| it.view.at_open().id.inode == inode);
            Some(draft.map(|it| it.place.path.clone()))
        };
        self.run.guards.drafts.open.wait(self.task(), find).ok()?
    }

    /// Whether the system's own git is making a file of the work tree.
    fn is_checking_out(&self, kind: Option<Reviewed>) -> bool {
        let is_system_git = |file: Vec<u8>| {
            programs::is_git(&file)
                && self.rights().decide_path(Access::Write, &file, None).effect != Effect::Allow
                && self.rights().shared_scratch(&file).is_none()
        };
        matches!(
            kind,
            None | Some(
                Reviewed::Hook | Reviewed::Settings(Format::EditorJson | Format::PromptHeader)
            )
        ) && self
            .process
            .as_ref()
            .and_then(|it| process::executable(it.thread()))
            .is_some_and(is_system_git)
    }

    /// Judges and stores the drafts that have been closed.
    #[inline]
    pub(super) fn store_closed_drafts(&self) -> std::result::Result<(), Stop> {
        match self.run.guards.drafts.count.load(SeqCst) {
            0 => Ok(()),
            _ => self.store_drafts(&|_| false, false),
        }
    }

    /// Stores what has been written to `real` so far, since a later store would move its times.
    pub(super) fn store_drafts_of(&self, real: &[u8]) -> std::result::Result<(), Stop> {
        match self.run.guards.drafts.count.load(SeqCst) {
            0 => Ok(()),
            _ => self.store_drafts(&|draft| draft.place.path == real, false),
        }
    }

    /// To be called after each command. Says whether a write of its was refused as it was closed.
    #[inline]
    pub fn has_failed_write(&self) -> std::result::Result<bool, Stop> {
        self.store_closed_drafts()?;
        let has_failed = &self.run.guards.drafts.has_failed;
        Ok(has_failed.load(SeqCst) && has_failed.swap(false, SeqCst))
    }

    /// To be called at the end of a script: stores the drafts that are still open too. If the
    /// script was stopped nobody is asked. Says whether a write was refused.
    pub fn finish_writes(&self) -> bool {
        let drafts = &self.run.guards.drafts;
        if drafts.count.load(SeqCst) > 0 && self.store_drafts(&|_| true, false).is_err() {
            let _ = self.with_task(Task::new(None)).store_drafts(&|_| true, true);
        }
        drafts.has_failed.swap(false, SeqCst)
    }

    /// Stores those that are closed, and those that are `due` although they are open.
    fn store_drafts(
        &self,
        due: &dyn Fn(&Draft) -> bool,
        is_quiet: bool,
    ) -> std::result::Result<(), Stop> {
        self.task().check()?;
        let drafts = &self.run.guards.drafts;
        let mut open = drafts.open.wait(self.task(), |slot| slot.0.take())?;
        open.retain_mut(|draft| {
            // The writer may have given the lock up itself. The kernel's count of openers cannot be
            // had on every file system, and in place it counts readers too.
            let is_closed = draft.view.try_lock().is_ok()
                && (draft.mode == Mode::InPlace || !is_open_elsewhere(&draft.view));
            if is_closed || due(draft) {
                let mut writer = self.clone();
                (writer.command, writer.is_quiet) = (draft.command.clone(), is_quiet);
                // Whichever process made this call is not the writer, and its signals must not end an ask.
                writer.process = None;
                if let Err(error) = writer.store(draft) {
                    drafts.has_failed.store(true, SeqCst);
                    writer.take_back(draft, error);
                }
            }
            !is_closed
        });
        if open.is_empty() {
            drafts.replaced.lock().clear();
        }
        drafts.count.store(open.len(), SeqCst);
        drafts.open.update(|slot| slot.0 = Some(open));
        self.task().check()
    }

    fn store(&self, draft: &mut Draft) -> Result<()> {
        let written = content_of(&draft.view)?;
        let seen = match draft.seen.replace(written.clone()) {
            Some(seen) if seen == written => return Ok(()),
            seen => seen.map_or(0, |seen| seen.len().min(written.len())),
        };
        let replaced = &self.run.guards.drafts.replaced;
        if replaced.lock().contains(&draft.real_file.at_open().id) {
            draft.real_file = draft.place.folder.open(&draft.place.name, OpenFlags::RDWR, 0)?;
        }
        let (Draft { kind, place, real_file, mode, .. }, mut secret) =
            (&*draft, self.secret_now(draft));
        let present = content_of(real_file)?;
        let mut new = match mode {
            Mode::Appends => {
                let added = &written[seen..];
                let masked = secret
                    .as_ref()
                    .map(|it| self.base_of_append(it, &present, added))
                    .transpose()?
                    .flatten();
                secret = secret.filter(|_| masked.is_some());
                [masked.as_ref().unwrap_or(&present), added].concat()
            }
            Mode::Replaces | Mode::InPlace => written,
        };
        let is_new = *mode == Mode::InPlace || present.is_empty();
        if let Some(kind) = *kind {
            let old = if is_new {
                self.removed_content(&place.path).unwrap_or_default()
            } else {
                present.clone()
            };
            new = self.review(kind, &place.path, &old, new)?;
        }
        let old = if is_new { &[] } else { &present[..] };
        match secret.map(|file| self.write_back(&file, old, &new)).transpose()? {
            // A script may have the file open, from when there was nothing in it to hide.
            Some(restored) if restored.has_new_value => {
                let place = draft.place_now().ok_or(Errno::STALE)?;
                let closed = self.gate().bits_closed_by(&restored.secrets);
                self.journalled(Intent::Write(&place), || replace(&place, &restored.text, closed))?;
                replaced.lock().push(real_file.at_open().id);
            }
            restored => {
                let content = restored.map_or(new, |restored| restored.text);
                if content != present {
                    self.change_real_file(draft, &content)?;
                }
            }
        }
        self.note_reviewed_change();
        Ok(())
    }

    /// The file, or a folder above it, may have been moved since the draft was opened.
    fn secret_now(&self, draft: &Draft) -> Option<Listed> {
        let (file, Place { folder, name, .. }) = (draft.secret.clone()?, &draft.place);
        let real = draft.place_now().and_then(|_| Some(folder.refreshed().ok()?.path_of(name)));
        match real {
            Some(real) if real == file.real() => Some(file),
            real => {
                let moved = real.and_then(|real| Listed::find(self.rights(), &real, None));
                Some(moved.map_or_else(|| file.without_name(), |(moved, _)| moved))
            }
        }
    }

    fn change_real_file(&self, draft: &Draft, content: &[u8]) -> Result<()> {
        let write = || overwrite(&draft.real_file, content);
        match draft.place_now() {
            Some(place) => self.journalled(Intent::Write(&place), write),
            // It was saved when it was opened, and has been moved or removed since.
            None => Ok(write()?),
        }
    }

    /// Leaves no trace of a file that was made only to hold what was not stored.
    fn take_back(&self, draft: &Draft, error: Error) {
        let real = &draft.place.path;
        if !self.is_quiet && matches!(error, Error::Os(_)) {
            let line = format!("belay: could not write {}: {error}\n", printable(real));
            let _ = self.write(2, line.as_bytes());
        }
        let is_empty = draft.real_file.metadata().is_ok_and(|it| it.size == 0);
        let was_refused_in_place = draft.mode == Mode::InPlace && draft.kind.is_some();
        if draft.place.metadata.is_some() || !(is_empty || was_refused_in_place) {
            return;
        }
        // A stop must not keep refused content in place.
        let caller = self.with_task(Task::new(None));
        let _ = match (self.removed_content(real), draft.place_now()) {
            (None, Some(place)) => {
                caller.journalled(Intent::Remove(&place), || place.folder.remove_file(&place.name))
            }
            (old, _) => caller.change_real_file(draft, &old.unwrap_or_default()),
        };
    }
}

impl Draft {
    /// The place of the real file, if it is still where it was opened.
    fn place_now(&self) -> Option<Place> {
        let metadata = self.place.folder.metadata(&self.place.name).ok()?;
        (metadata.id == self.real_file.at_open().id)
            .then(|| Place { metadata: Some(metadata), ..self.place.clone() })
    }
}

fn is_open_elsewhere(file: &File) -> bool {
    file.is_open_elsewhere() == Some(true)
}
