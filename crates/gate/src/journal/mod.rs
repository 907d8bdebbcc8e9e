//! Passing every change through the journal, and asking first when it cannot be saved.

mod ahead;
mod clock;
mod other_names;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use belay_host::{Errno, FileId, Folder, LastLink, Place, path};
pub use belay_journal::Ended as RunRecord;
use belay_journal::{Budget, Change, Error as Unsaved, Journal, Name, Recorder, Terms};
use belay_policy::{Access, Policy};
use clock::Clock;
use parking_lot::Mutex;

use crate::state::State;
use crate::{Caller, Result, Run, Stream};

/// What a call does to a place. Where there are two places, the old name comes first.
#[derive(Clone, Copy)]
pub(crate) enum Intent<'a> {
    Create { at: &'a Place, is_folder: bool },
    Link(&'a Place, &'a Place),
    Write(&'a Place),
    Append(&'a Place),
    Attributes(&'a Place),
    Remove(&'a Place),
    Move(&'a Place, &'a Place),
}

pub(crate) struct Journalling {
    /// A change is recorded and made under this lock, so the records are in the order of the changes.
    inner: Mutex<Inner>,
    clock: Clock,
}

struct Inner {
    recorder: Recorder,
    change_count: u64,
    last_move: Instant,
    /// The threads of programs that have opened a file for writing in this run, and their processes.
    writing_threads: HashSet<u32>,
    writing_processes: HashSet<u32>,
    /// The files that they opened. Each may have been handed to another process, as its output is.
    opened_files: HashSet<FileId>,
    /// Stands for the descriptors that those processes had when they were last looked at.
    their_descriptors: Arc<()>,
    /// For each thread that has changed something in this run, whether `make` started it.
    under_make: HashMap<u32, bool>,
}

impl Journalling {
    pub(crate) fn new(state: &State, workspace: &[u8], policy: &Policy) -> Self {
        let budget = Budget { max_size: policy.undo().max_size, max_age: policy.undo().max_age };
        let inner = Mutex::new(Inner {
            recorder: Recorder::new(state.journal(workspace, budget)),
            change_count: 0,
            last_move: Instant::now(),
            writing_threads: HashSet::new(),
            writing_processes: HashSet::new(),
            opened_files: HashSet::new(),
            their_descriptors: Arc::default(),
            under_make: HashMap::new(),
        });
        Self { inner, clock: Clock::default() }
    }
}

impl Run {
    pub(crate) fn name_session_of_jobs(&self, session: &str) {
        self.journal.inner.lock().recorder.belong_to(session);
    }

    pub(crate) fn begin_step(&self, label: &belay_journal::Label) {
        let mut inner = self.journal.inner.lock();
        self.hold_files_of_programs(&mut inner);
        inner.recorder.begin_run(label.clone());
    }

    /// Ends the run's step. With `is_last`, the session has nothing left that could write.
    pub fn end_step(self: &Arc<Self>, is_last: bool) -> RunRecord {
        let mut inner = self.journal.inner.lock();
        if !is_last {
            self.hold_files_of_programs(&mut inner);
        }
        let ended = inner.recorder.end_run(is_last);
        self.journal.clock.has_work.fetch_or(inner.recorder.next_tick().is_some(), SeqCst);
        drop(inner);
        if !is_last {
            self.keep_time();
        }
        ended
    }

    /// Changes what is being run, without ending the step.
    pub fn relabel(&self, script: &[u8]) {
        let label = self.labelled(script);
        self.journal.inner.lock().recorder.relabel(label);
    }

    pub(crate) fn next_step(self: &Arc<Self>, label: &belay_journal::Label) -> RunRecord {
        let mut inner = self.journal.inner.lock();
        self.hold_files_of_programs(&mut inner);
        let ended = inner.recorder.next_run(label.clone());
        self.journal.clock.has_work.fetch_or(inner.recorder.next_tick().is_some(), SeqCst);
        drop(inner);
        self.keep_time();
        ended
    }

    /// The workspace's journal, if there is anywhere to keep one. Jobs wait to change files meanwhile.
    pub fn with_journal<T>(&self, work: impl FnOnce(Option<&Journal>) -> T) -> T {
        self.journal.inner.lock().recorder.pause(work)
    }

    /// Goes up with each change that is journalled, so that a pause in them can be noticed.
    pub fn change_count(&self) -> u64 {
        self.journal.inner.lock().change_count
    }

    /// A program keeps what it opens to itself, so the kernel is asked what is still open.
    fn hold_files_of_programs(&self, inner: &mut Inner) {
        let Inner {
            recorder,
            writing_threads,
            writing_processes,
            opened_files,
            their_descriptors,
            under_make,
            ..
        } = inner;
        writing_threads.clear();
        under_make.clear();
        *their_descriptors = Arc::default();
        let (opened, mut processes) = (std::mem::take(opened_files), writing_processes.clone());
        if !opened.is_empty() {
            processes.extend(self.gate.own_processes.all());
        }
        for process in processes {
            let is_writer = writing_processes.remove(&process);
            let mut files = belay_host::files_open_for_writing(process);
            files.retain(|it| {
                (is_writer || opened.contains(&it.id)) && self.is_journalled(&it.path)
            });
            writing_processes.extend((is_writer && !files.is_empty()).then_some(process));
            for file in files {
                opened_files.insert(file.id);
                let descriptors = Arc::<()>::downgrade(their_descriptors);
                recorder.hold(descriptors, file.path, file.id, file.only_appends);
            }
        }
    }

    fn is_journalled(&self, real: &[u8]) -> bool {
        let policy = &self.rights;
        let is_beneath = |folder: &[u8]| path::beneath(folder, real).is_some();
        // A project may lie in an agent's state folder, as the worktrees that some make do.
        let is_enclosed =
            || is_beneath(&self.gate.workspace) && policy.is_scratch(&self.gate.workspace);
        let is_scratch =
            policy.is_scratch(real) && (!is_enclosed() || self.gate.policy.is_scratch(real));
        if is_scratch || is_beneath(b"/proc") || is_beneath(b"/sys") {
            return false;
        }
        let is_shared_scratch = policy.shared_scratch(real).is_some()
            && policy.decide_path(Access::Write, real, None).rule.is_default()
            && self.shared_scratch_allows(Access::Write, real);
        !is_shared_scratch
    }
}

impl Caller {
    /// Makes a change that has been authorized, with what it destroys saved first.
    pub(crate) fn journalled<T>(
        &self,
        intent: Intent,
        act: impl FnOnce() -> belay_host::Result<T>,
    ) -> Result<T> {
        let [first, second] = intent.places();
        let is_one_place = std::ptr::eq(first, second);
        let from_is_kept = self.run.is_journalled(&first.path);
        let to_is_kept =
            if is_one_place { from_is_kept } else { self.run.is_journalled(&second.path) };
        let [from_is_cached, to_is_cached] = self.guard_packages(intent)?;
        let (from_is_kept, to_is_kept) =
            (from_is_kept || from_is_cached, to_is_kept || to_is_cached);
        match intent {
            Intent::Write(at) | Intent::Append(at) if !to_is_kept => {
                return match self.name_in_workspace(at)? {
                    Some(other) => self.journalled(Intent::Write(&other), act),
                    None => Ok(act()?),
                };
            }
            _ if !from_is_kept && !to_is_kept => return Ok(act()?),
            // Writes through the new name would never be seen. Programs fall back on a copy.
            Intent::Link(..) if !to_is_kept => return Err(Errno::XDEV.into()),
            _ => {}
        }
        let pulse = || self.task().check().map_err(|_| Errno::CANCELED);
        let (mut act, mut may_lose) = (Some(act), false);
        loop {
            let mut inner = self.run.journal.inner.lock();
            inner.change_count += 1;
            let old_folder = inner.up_to_date(&first.folder);
            let new_folder =
                if is_one_place { old_folder.clone() } else { inner.up_to_date(&second.folder) };
            let from = Name { folder: &old_folder, name: &first.name };
            let to = Name { folder: &new_folder, name: &second.name };
            let change = intent.change((from, from_is_kept), (to, to_is_kept));
            let once = || act.take().map_or(Err(Errno::AGAIN), |act| act());
            let is_under_make = self.process.as_ref().is_some_and(|process| {
                let thread = process.thread();
                *inner.under_make.entry(thread).or_insert_with(|| is_under_make(thread))
            });
            let terms = Terms { may_lose, is_under_make, pulse: &pulse };
            let applied = inner.recorder.apply(change, terms, once);
            if matches!(intent, Intent::Move(..)) {
                inner.last_move = Instant::now();
            }
            self.run.journal.clock.has_work.store(true, SeqCst);
            drop(inner);
            // Once there is a program, another thread costs little.
            if self.process.is_some() {
                self.run.keep_time()
            } else {
                self.run.wind_clock()
            }
            let cause = match applied {
                Ok(result) => return Ok(result?),
                Err(cause) => cause,
            };
            self.task().check()?;
            // One answer must do for a whole tree, unless the trouble is with this file alone.
            let real = change.subject().path();
            let is_own = matches!(cause, Unsaved::TooLarge | Unsaved::File(..));
            self.authorize_unsaved(&real, is_own, &cause.to_string())?;
            may_lose = true;
        }
    }

    /// Notes that a file has been opened for writing, which may outlast the run.
    pub(crate) fn note_open_for_writing(&self, stream: &Stream, place: &Place, only_appends: bool) {
        let is_kept = |_: &FileId| self.run.is_journalled(&place.path);
        let Some(id) =
            stream.metadata_at_open().filter(|it| it.is_file()).map(|it| it.id).filter(is_kept)
        else {
            return;
        };
        let mut inner = self.run.journal.inner.lock();
        if let Some(process) = &self.process {
            inner.opened_files.insert(id);
            if inner.writing_threads.insert(process.thread()) {
                inner.writing_processes.insert(process.id());
            }
        } else if let Ok(Some(file)) = stream.host_file() {
            let real = inner.up_to_date(&place.folder).path_of(&place.name);
            inner.recorder.hold(Arc::<belay_host::File>::downgrade(&file), real, id, only_appends);
        }
    }

    /// To be called before a file that was opened for appending is cut, or written anywhere else.
    pub fn before_overwriting(&self, real: &[u8]) -> Result<()> {
        let resolver = belay_host::Resolver::default();
        let resolved =
            resolver.resolve(&self.folder, real, LastLink::Entry, &mut Default::default());
        let Ok(belay_host::Resolved::Place(place)) = resolved else { return Ok(()) };
        let Some(metadata) = place.metadata.filter(|it| it.is_file()) else { return Ok(()) };
        self.journalled(Intent::Write(&place), || Ok(()))?;
        self.run.journal.inner.lock().recorder.widen_hold(metadata.id);
        Ok(())
    }
}

/// `make` gives what it starts a level that is one more than its own.
fn is_under_make(thread: u32) -> bool {
    const LEVEL: &str = "MAKELEVEL";
    let own = || std::env::var_os(LEVEL).map(std::ffi::OsString::into_encoded_bytes);
    belay_host::process::variable(thread, LEVEL).is_some_and(|level| Some(level) != own())
}

impl Inner {
    /// A record must name a folder by the path that it has now, and it may have been moved since it
    /// was opened. Looking again is needless if it was found a moment ago, after this run's last
    /// move: another process could as well move it just after that look.
    fn up_to_date(&self, folder: &Folder) -> Folder {
        const MOMENT: Duration = Duration::from_micros(500);
        let lately = Instant::now().checked_sub(MOMENT).unwrap_or_else(Instant::now);
        match folder.was_found_after(lately.max(self.last_move)) {
            true => folder.clone(),
            false => folder.refreshed().unwrap_or_else(|_| folder.clone()),
        }
    }
}

impl<'a> Intent<'a> {
    fn places(self) -> [&'a Place; 2] {
        match self {
            Self::Link(from, to) | Self::Move(from, to) => [from, to],
            Self::Create { at, .. }
            | Self::Write(at)
            | Self::Append(at)
            | Self::Attributes(at)
            | Self::Remove(at) => [at; 2],
        }
    }

    /// Each name comes with whether it is journalled.
    fn change<'n>(
        self,
        (from, from_is_kept): (Name<'n>, bool),
        (to, to_is_kept): (Name<'n>, bool),
    ) -> Change<'n> {
        match self {
            Self::Create { is_folder, .. } => Change::Create { at: to, is_folder },
            Self::Link(..) if from_is_kept => Change::Link { existing: from, new: to },
            Self::Link(..) => Change::Create { at: to, is_folder: false },
            Self::Write(_) => Change::Write(to),
            Self::Append(_) => Change::Append(to),
            Self::Attributes(_) => Change::Attributes(to),
            Self::Remove(_) => Change::Remove(to),
            Self::Move(..) if !to_is_kept => Change::MoveOut(from),
            Self::Move(..) if !from_is_kept => Change::MoveIn { from, to },
            Self::Move(..) => Change::Move { from, to },
        }
    }
}
