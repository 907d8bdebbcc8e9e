//! The arguments of the user's other processes stay private, since they often hold a key.
//!
//! A process outside the session shows its name in their place, so that `ps` works with no ask.

use std::any::Any;
use std::ffi::CStr;
use std::sync::Weak;

use belay_host::{Errno, Folder, Place, path, process};
use belay_policy::{Access, Effect, programs};
use parking_lot::Mutex;

use crate::files::content_at;
use crate::{Caller, Gate, Result};

/// What `ps` calls a keeper.
pub const KEEPER_NAME: &CStr = c"keeper";

/// The ids of this gate's keepers. Each has a weak reference that dies when the keeper is reaped,
/// since the id may then go to another process.
#[derive(Default)]
pub(crate) struct OwnProcesses(Mutex<Vec<(u32, Weak<dyn Any + Send + Sync>)>>);

impl OwnProcesses {
    /// Every process that the gate's programs have running.
    pub(crate) fn all(&self) -> Vec<u32> {
        let keepers = self.0.lock().clone();
        let live = keepers.into_iter().filter(|(_, life)| life.strong_count() > 0);
        live.flat_map(|(keeper, _)| process::descendants(keeper)).collect()
    }

    fn is_empty(&self) -> bool {
        self.0.lock().iter().all(|(_, life)| life.strong_count() == 0)
    }

    pub(super) fn is_keeper(&self, process: u32) -> bool {
        self.0.lock().iter().any(|(keeper, life)| *keeper == process && life.strong_count() > 0)
    }
}

impl Gate {
    /// Counts every process beneath `keeper` as the session's own, for as long as `life` lasts.
    pub fn adopt_processes(&self, keeper: u32, life: Weak<dyn Any + Send + Sync>) {
        let mut keepers = self.own_processes.0.lock();
        keepers.retain(|(_, life)| life.strong_count() > 0);
        keepers.push((keeper, life));
    }

    /// Whether the session, or a job that the workspace kept, started the process.
    fn started(&self, process: u32) -> bool {
        let above: Vec<_> = process::ancestors(process).collect();
        above.iter().any(|&id| self.own_processes.is_keeper(id))
            || self.keepers_of_kept_jobs().iter().any(|keeper| above.contains(keeper))
    }

    /// The keepers of the workspace's kept jobs: the children of a job host that are named
    /// [`KEEPER_NAME`]. A script cannot fake one, since it cannot make a child of the host.
    pub fn keepers_of_kept_jobs(&self) -> Vec<u32> {
        let hosts = self.kept_jobs().map(|jobs| jobs.hosts()).unwrap_or_default();
        let is_keeper =
            |&id: &u32| process::name(id).is_some_and(|it| it == KEEPER_NAME.to_bytes());
        hosts.into_iter().flat_map(process::children).filter(is_keeper).collect()
    }
}

impl Caller {
    /// Whether a program, or one that it starts, is likely to look at what other processes have
    /// open, as `lsof` does. A wrong yes costs time, and a wrong no hides the session's other
    /// processes from it.
    pub fn expects_inspection(&self, words: &[Vec<u8>]) -> bool {
        let (gate, Some(program)) = (self.gate(), words.first()) else { return false };
        if programs::inspects_processes(program) {
            return true;
        }
        if gate.own_processes.is_empty() && gate.kept_jobs().is_ok_and(|it| it.hosts().is_empty()) {
            return false;
        }
        let tasks =
            programs::file_of_tasks(program).map(|file| self.text_of_command(&[file.into()]));
        let text = [self.text_of_command(words), tasks.unwrap_or_default()].join(&b' ');
        // Colons, dots and `%` do not split words, so that `hh:mm:ss` is not taken for the program
        // `ss`.
        let mut names =
            text.split(|byte| !byte.is_ascii_alphanumeric() && !b"-_:.%".contains(byte));
        names.any(programs::inspects_processes)
    }

    /// Whether a private `entry` in a process's `folder` may be shown: the process is the session's
    /// own, or a rule of the user's makes the entry readable.
    pub(crate) fn may_see(&self, folder: &Folder, entry: &[u8]) -> bool {
        let Some(id) = number(path::file_name(folder.path())).filter(|_| folder.is_procfs()) else {
            return true;
        };
        // A procfs that is mounted elsewhere may belong to another namespace, where ids mean other
        // processes.
        let is_own = path::beneath(b"/proc", folder.path()).is_some() && self.gate().started(id);
        let decision = self.rights().decide_path(Access::Read, &folder.path_of(entry), None);
        let is_granted = decision.effect == Effect::Allow
            && !decision.rule.is_from_preset()
            && !decision.rule.is_default();
        is_own || is_granted
    }

    /// What to show in place of the `cmdline` in a process's `folder`, unless it may be shown.
    pub(crate) fn masked_arguments(&self, folder: &Folder) -> Option<Vec<u8>> {
        if self.may_see(folder, b"cmdline") {
            return None;
        }
        // A kernel thread has no arguments, and `ps` knows it by that.
        let has_any = content_at(folder, b"cmdline").is_ok_and(|line| !line.is_empty());
        let name = content_at(folder, b"comm").ok().filter(|_| has_any);
        Some(name.map_or_else(Vec::new, |name| [name.trim_ascii_end(), b"\0"].concat()))
    }

    /// Fails with `ENOENT` for what is private to a process outside the session. For a program,
    /// that is all of its procfs folder but what `ps` needs. For everyone, it is any file that
    /// holds its arguments, such as Java's `hsperfdata`.
    pub(crate) fn require_public(&self, place: &Place) -> Result<()> {
        let is_hidden = match programs::process_described_by(&place.path) {
            Some(id) => process::ancestors(id).next().is_some() && !self.gate().started(id),
            None => {
                self.owns_process_entry(&place.path) == Some(false)
                    && !self.is_public_process_entry(&place.path)
            }
        };
        if is_hidden { Err(Errno::NOENT.into()) } else { Ok(()) }
    }

    /// Whether `ps` needs this entry of a process, and the policy lets that process be listed.
    pub(crate) fn is_public_process_entry(&self, real: &[u8]) -> bool {
        let Some(within) = path::beneath(b"/proc", real) else { return false };
        let names: Vec<_> = path::components(within).collect();
        let ([id, b"task", _, entry @ ..] | [id, entry @ ..]) = &names[..] else { return false };
        matches!(entry, [] | [b"task" | b"stat" | b"statm" | b"status" | b"comm" | b"cmdline"])
            && number(id)
                .is_some_and(|id| self.gate().may_read(format!("/proc/{id}/stat").as_bytes()))
    }
}

fn number(name: &[u8]) -> Option<u32> {
    str::from_utf8(name).ok()?.parse().ok()
}
