//! The jobs that outlive their call: a record of each, and a mailbox for each process that hosts some.
//!
//! A signal for a job goes to its host's mailbox, never to a process id, so a stale record is harmless.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use belay_host::{mailbox, system};
use serde::{Deserialize, Serialize};

use super::{Result, State, load, make_parent, store};
use crate::SetupError;
use crate::text::as_path;

/// How many ended jobs stay on record, with their logs.
const MAX_ENDED: usize = 20;
/// Stands in a message for [`Order::End`].
const END: u8 = u8::MAX;
/// The message that tells a mailbox's reader to stop. It cannot be an order, since no job has the
/// id 0.
const CLOSED: [u8; 5] = [0; 5];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptJob {
    pub id: u32,
    #[serde(with = "super::bytes")]
    pub command: Vec<u8>,
    /// When its call ended, in seconds since the epoch.
    pub kept: i64,
    /// The file that gets its output.
    #[serde(with = "super::bytes")]
    pub log: Vec<u8>,
    /// The name of its host's mailbox.
    pub host: String,
    /// Another running job started it.
    pub is_part: bool,
    /// The ids of the jobs that it comes from, which may have ended.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub started_by: Vec<u32>,
    /// Missing while it runs, and if its host was killed.
    pub status: Option<u8>,
}

#[derive(Serialize, Deserialize)]
struct Peer {
    process: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Order {
    Signal(u8),
    /// End it and all that it started, whatever its traps say.
    End,
}

/// The kept jobs of one workspace.
#[derive(Clone)]
pub struct KeptJobs {
    folder: PathBuf,
}

/// The receiving end of a host's mailbox.
pub struct Mailbox {
    pub name: String,
    pipe: File,
}

impl State {
    pub(crate) fn kept_jobs(&self, workspace: &[u8]) -> Result<KeptJobs> {
        Ok(KeptJobs { folder: self.workspace_folder(workspace)?.join("jobs") })
    }
}

impl KeptJobs {
    /// Oldest first.
    pub fn all(&self) -> Result<Vec<KeptJob>> {
        let records = self.files("json").filter_map(|file| load::<KeptJob>(&file).transpose());
        let mut jobs = records.collect::<Result<Vec<_>>>()?;
        jobs.sort_by_key(|job| (job.kept, job.id));
        Ok(jobs)
    }

    pub fn get(&self, id: u32) -> Result<Option<KeptJob>> {
        load(&self.record(id))
    }

    /// The job with this id, if it is running.
    pub fn running(&self, id: u32) -> Option<KeptJob> {
        self.get(id).ok()?.filter(|job| self.is_running(job))
    }

    /// The running jobs among the one with this id and those that it started. A job comes before
    /// those that it started: ended the other way round, it would see its child end and go on with
    /// its script.
    pub fn family(&self, id: u32) -> Result<Vec<KeptJob>> {
        let mut jobs = self.all()?;
        jobs.retain(|job| (job.id == id || job.started_by.contains(&id)) && self.is_running(job));
        jobs.sort_by_key(|job| job.started_by.len());
        Ok(jobs)
    }

    pub fn is_running(&self, job: &KeptJob) -> bool {
        job.status.is_none() && mailbox::send(&self.mailbox(&job.host), b"").is_ok()
    }

    /// Says whether the job's host was there to take it.
    pub fn send(&self, job: &KeptJob, order: Order) -> bool {
        let code = if let Order::Signal(signal) = order { signal } else { END };
        let message = [&job.id.to_le_bytes()[..], &[code]].concat();
        mailbox::send(&self.mailbox(&job.host), &message).is_ok()
    }

    /// The ids of the processes that host jobs now.
    pub fn hosts(&self) -> Vec<u32> {
        let host = |file: PathBuf| {
            let process = file.file_name()?.to_str()?.split_once('-')?.0.parse().ok()?;
            mailbox::is_held_by(&file, process).then_some(process)
        };
        self.files("mailbox").filter_map(host).collect()
    }

    /// The running jobs whose host is this process or has started it. There is seldom more than one.
    pub fn around(&self, process: u32) -> Vec<KeptJob> {
        let family = belay_host::process::ancestors(process).chain([process]);
        let hosts: Vec<_> = family.map(|process| format!("{process}-")).collect();
        let is_around = |job: &KeptJob| hosts.iter().any(|host| job.host.starts_with(host));
        let jobs = self.all().unwrap_or_default().into_iter();
        jobs.filter(|job| !job.is_part && is_around(job) && self.is_running(job)).collect()
    }

    /// Makes this process a host, and clears away what earlier ones left.
    pub fn open_mailbox(&self) -> Result<Mailbox> {
        let name = format!("{}-{:x}", system::process_id(), system::ticks());
        // The pipe gets its real name only once it is open. Until then another host's `tidy` would
        // take it for abandoned.
        let (file, draft) = (self.mailbox(&name), self.folder.join(format!("{name}.draft")));
        let pipe = make_parent(&file).and_then(|()| mailbox::create(&draft));
        let pipe = pipe.and_then(|pipe| fs::rename(&draft, &file).map(|()| pipe));
        let pipe = pipe.map_err(|error| SetupError::at(&file, error))?;
        self.tidy();
        Ok(Mailbox { name, pipe })
    }

    /// Its reader gets no further order.
    pub fn close_mailbox(&self, name: &str) {
        let _ = mailbox::send(&self.mailbox(name), &CLOSED);
        let _ = fs::remove_file(self.mailbox(name));
    }

    pub fn save(&self, job: &KeptJob) -> Result<()> {
        store(&self.record(job.id), job)
    }

    pub fn forget(&self, id: u32) {
        let _ = fs::remove_file(self.record(id));
    }

    /// Notes that `process`, which is no job, has sent a job a datagram from the socket with this inode.
    /// The notes of processes that have gone are cleared away.
    pub fn note_peer(&self, inode: u64, process: u32) -> Result<()> {
        let is_stale = |file: &PathBuf| {
            let holder = load::<Peer>(file).ok().flatten();
            holder.is_none_or(|peer| belay_host::process::name(peer.process).is_none())
        };
        self.files("peer").filter(is_stale).for_each(|file| drop(fs::remove_file(file)));
        store(&self.peer_note(inode), &Peer { process })
    }

    /// The process that had this socket when it was noted.
    pub fn peer(&self, inode: u64) -> Option<u32> {
        Some(load::<Peer>(&self.peer_note(inode)).ok()??.process)
    }

    fn peer_note(&self, inode: u64) -> PathBuf {
        self.folder.join(format!("{inode}.peer"))
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    fn tidy(&self) {
        let (mut staying, mut ended): (Vec<_>, Vec<_>) =
            self.all().unwrap_or_default().into_iter().partition(|job| self.is_running(job));
        staying.extend(ended.drain(ended.len().saturating_sub(MAX_ENDED)..));
        for job in ended {
            self.forget(job.id);
            if staying.iter().all(|other| other.log != job.log) {
                let _ = fs::remove_file(as_path(&job.log));
            }
        }
        let is_abandoned = |file: &PathBuf| {
            mailbox::send(file, b"")
                .is_err_and(|error| belay_host::errno_of(&error) == crate::Errno::NXIO)
        };
        self.files("mailbox").filter(is_abandoned).for_each(|file| drop(fs::remove_file(file)));
    }

    fn files(&self, extension: &str) -> impl Iterator<Item = PathBuf> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        entries
            .map(|entry| entry.path())
            .filter(move |it| it.extension() == Some(extension.as_ref()))
    }

    fn record(&self, id: u32) -> PathBuf {
        self.folder.join(format!("{id}.json"))
    }

    fn mailbox(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.mailbox"))
    }
}

impl Mailbox {
    /// Waits for the next order, and gives it with the id of its job.
    pub fn receive(&self) -> Option<(u32, Order)> {
        let mut message = [0; 5];
        (&self.pipe).read_exact(&mut message).ok()?;
        let [id @ .., code] = Some(message).filter(|message| *message != CLOSED)?;
        Some((u32::from_le_bytes(id), if code == END { Order::End } else { Order::Signal(code) }))
    }
}
