//! Temporary files: the workspace's private `TMPDIR`, and its own entries in folders like `/tmp`.
//!
//! In a shared folder a script may make new entries and use those that this workspace made.
//! Anything else there may be the user's private work, or another workspace's, and is left to the
//! rules.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use belay_host::{Errno, Folder, Place, TimeChange, path, system};
use belay_policy::Access;
use parking_lot::Mutex;

use crate::state::key_of;
use crate::text::as_path;
use crate::{Gate, Result, Run};

/// A private folder that has not been used for this long is removed.
const MAX_IDLE: Duration = Duration::from_secs(10 * 24 * 60 * 60);

pub(crate) struct Scratch {
    private: Vec<u8>,
    /// The private folder has been made. After a failure this stays false, so that it is tried
    /// again.
    is_prepared: AtomicBool,
    /// The fingerprints of shared entries that this session made, by path.
    made: Mutex<HashMap<Vec<u8>, String>>,
    /// The paths at which a program was allowed to bind a socket. The kernel makes the file, so
    /// belay records it as the workspace's only when it is first used.
    awaited_sockets: Mutex<HashSet<Vec<u8>>>,
}

impl Scratch {
    /// `base` is the real path of the host's folder for temporary files.
    pub(crate) fn new(base: &[u8], workspace: &[u8]) -> Self {
        let name = format!("{}{}", name_prefix(), &key_of(workspace)[..12]);
        let private = path::join(base, name.as_bytes());
        Self {
            private,
            is_prepared: AtomicBool::new(false),
            made: Mutex::default(),
            awaited_sockets: Mutex::default(),
        }
    }

    pub(crate) fn private(&self) -> &[u8] {
        &self.private
    }
}

fn name_prefix() -> String {
    format!("belay-{}-", system::user_id())
}

impl Gate {
    /// Makes the private folder if `path` lies in it, so that a run with no use for it makes none.
    pub(crate) fn prepare_scratch_for(&self, path: &[u8]) -> Result<()> {
        if path::beneath(&self.scratch.private, path).is_some() {
            self.prepare_scratch()
        } else {
            self.prepare_tool_folders_for(path);
            Ok(())
        }
    }

    pub fn prepare_scratch(&self) -> Result<()> {
        let Scratch { private, is_prepared, .. } = &self.scratch;
        if !is_prepared.load(SeqCst) && self.policy.is_scratch(private) {
            make_private(private, &name_prefix(), MAX_IDLE)?;
        }
        is_prepared.store(true, SeqCst);
        Ok(())
    }
}

/// The IPC objects that the workspace's programs made. A `name` here is not a path. The
/// `fingerprint` tells an object from a later one of the same name.
impl Gate {
    /// If this cannot be stored, a later session is refused the object.
    pub fn note_own_object(&self, name: &str, fingerprint: &str) {
        let _ = self.state.record_shared_entry(&self.workspace, name.as_bytes(), fingerprint);
    }

    pub fn is_own_object(&self, name: &str, fingerprint: &str) -> bool {
        self.state.shared_entry(&self.workspace, name.as_bytes()).as_deref() == Some(fingerprint)
    }

    pub fn forget_own_object(&self, name: &str) {
        self.state.forget_shared_entry(&self.workspace, name.as_bytes());
    }
}

impl Run {
    /// Whether a path that no rule names is open because it lies in a folder like `/tmp`.
    pub(crate) fn shared_scratch_allows(&self, access: Access, real: &[u8]) -> bool {
        let Some(entry) = self.shared_entry(real) else {
            let is_shared_folder =
                self.rights.shared_scratch(&path::join(real, b"any")) == Some(real);
            return access == Access::Read && is_shared_folder;
        };
        if path::file_name(entry).starts_with(name_prefix().as_bytes()) {
            return false;
        }
        match fs::symlink_metadata(as_path(entry)) {
            Err(error) => error.kind() == std::io::ErrorKind::NotFound,
            // A file that every user of the machine may read is not private.
            Ok(loose) if access == Access::Read && loose.is_file() && loose.mode() & 0o004 != 0 => {
                true
            }
            Ok(socket)
                if socket.file_type().is_socket()
                    && self.gate.scratch.awaited_sockets.lock().remove(entry) =>
            {
                self.adopt(entry);
                true
            }
            Ok(metadata) => self.recorded_fingerprint(entry) == Some(fingerprint(&metadata)),
        }
    }

    /// Remembers a new entry of a shared folder as this workspace's.
    pub(crate) fn note_created(&self, place: &Place) {
        if self.needs_record(&place.path) {
            self.adopt(&place.path);
        }
    }

    pub(crate) fn await_socket(&self, real: &[u8]) {
        if self.needs_record(real) {
            self.gate.scratch.awaited_sockets.lock().insert(real.to_vec());
        }
    }

    /// Whether `real` is an entry of a shared folder that must be recorded to stay usable. One that
    /// a rule makes scratch is writable anyway.
    fn needs_record(&self, real: &[u8]) -> bool {
        self.shared_entry(real) == Some(real) && !self.rights.is_scratch(real)
    }

    fn adopt(&self, entry: &[u8]) {
        if let Ok(metadata) = fs::symlink_metadata(as_path(entry)) {
            let fingerprint = fingerprint(&metadata);
            // If this cannot be stored, a later session asks before using the entry.
            let _ = self.gate.state.record_shared_entry(&self.gate.workspace, entry, &fingerprint);
            self.gate.scratch.made.lock().insert(entry.to_vec(), fingerprint);
        }
    }

    pub(crate) fn note_removed(&self, place: &Place) {
        if self.shared_entry(&place.path) == Some(&place.path) {
            self.gate.scratch.made.lock().remove(&place.path);
            self.gate.scratch.awaited_sockets.lock().remove(&place.path);
            self.gate.state.forget_shared_entry(&self.gate.workspace, &place.path);
        }
    }

    /// The entry of a shared folder that `real` is, or lies beneath.
    fn shared_entry<'a>(&self, real: &'a [u8]) -> Option<&'a [u8]> {
        let shared = self.rights.shared_scratch(real)?;
        path::ancestors(real).find(|entry| path::parent(entry) == Some(shared))
    }

    fn recorded_fingerprint(&self, entry: &[u8]) -> Option<String> {
        let made = self.gate.scratch.made.lock().get(entry).cloned();
        made.or_else(|| self.gate.state.shared_entry(&self.gate.workspace, entry))
    }
}

/// Tells an entry from a later one of the same name.
fn fingerprint(metadata: &fs::Metadata) -> String {
    format!("{}:{}:{}", metadata.ino(), metadata.uid(), belay_host::birth_stamp(metadata))
}

/// Makes a workspace's private folder, or marks it as used. Its name is `prefix` and a key. Making
/// a new one also removes those of other workspaces that have been idle for `max_idle`.
pub(crate) fn make_private(
    private: &[u8],
    prefix: &str,
    max_idle: Duration,
) -> belay_host::Result<()> {
    let (base, name) = (path::parent(private).ok_or(Errno::INVAL)?, path::file_name(private));
    let folder = Folder::at_real_path(base)?;
    match folder.make_folder(name, 0o700) {
        Ok(()) => remove_idle_folders(base, prefix, max_idle),
        Err(Errno::EXIST) => {}
        Err(errno) => return Err(errno),
    }
    // Someone else may have taken the name first.
    let metadata = folder.metadata(name)?;
    if !metadata.is_folder() || metadata.user != system::user_id() {
        return Err(Errno::ACCESS);
    }
    folder.set_times(name, TimeChange::Keep, TimeChange::Now)
}

fn remove_idle_folders(base: &[u8], prefix: &str, max_idle: Duration) {
    for entry in fs::read_dir(as_path(base)).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let key = name.as_encoded_bytes().strip_prefix(prefix.as_bytes());
        let is_idle = |metadata: fs::Metadata| {
            let age = metadata.modified().ok().and_then(|time| time.elapsed().ok());
            metadata.is_dir() && metadata.uid() == system::user_id() && age > Some(max_idle)
        };
        if key.is_some_and(|key| key.len() == 12 && key.iter().all(u8::is_ascii_hexdigit))
            && entry.metadata().is_ok_and(is_idle)
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
