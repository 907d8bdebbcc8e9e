//! One line of work through a gate: its step, its refusals, its answers for one retry, its rights.
//!
//! A session runs its scripts one after another in one [`Run`], since the jobs of one script go on
//! into the next. Work that happens side by side, such as an agent's parallel tool calls, takes a
//! `Run` each, so that no step or refusal is put down to the wrong one.

use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Arc;
use std::time::Duration;

use belay_host::{Errno, File, errno_of, path, system};
use belay_journal::{Label, TurnLabel};
use belay_policy::Policy;
use belay_runtime::Budget;
use parking_lot::Mutex;

use crate::guards::Guards;
use crate::journal::Journalling;
use crate::judge::{AgentSide, Refusals, SavedApprovals};
use crate::{Caller, Gate, JobLog, Open, Refusal, Result, RunRecord, Stream, Task};

/// How much of a script an ask and the log show.
const SHOWN: usize = 4096;

#[derive(Clone)]
pub struct Run {
    pub(crate) gate: Arc<Gate>,
    /// What its requests are judged by.
    pub(crate) rights: Arc<Policy>,
    pub(crate) agent_side: Option<AgentSide>,
    budget: Arc<Budget>,
    pub(crate) journal: Arc<Journalling>,
    pub(crate) guards: Arc<Guards>,
    pub(crate) refusals: Arc<Refusals>,
    pub(crate) saved_approvals: Arc<SavedApprovals>,
    /// Its `command` is what is being run, which asks show when no single command causes them.
    pub(crate) label: Arc<Mutex<Label>>,
}

impl Run {
    /// A run with the rights that the gate's policy gives.
    pub fn new(gate: Arc<Gate>) -> Arc<Self> {
        let rights = Arc::clone(&gate.policy);
        Self::with_rights(gate, rights)
    }

    pub fn with_rights(gate: Arc<Gate>, rights: Arc<Policy>) -> Arc<Self> {
        let run = Arc::new(Self {
            budget: Budget::new(rights.limits().clone(), gate.watches_process),
            rights,
            agent_side: None,
            journal: Journalling::new(&gate.state, &gate.workspace, &gate.policy).into(),
            guards: Arc::default(),
            refusals: Arc::default(),
            saved_approvals: Arc::default(),
            label: Arc::default(),
            gate,
        });
        run.belong_to(&new_session(), None);
        run
    }

    /// Lists the steps that are begun from now on under this session and turn.
    pub fn belong_to(&self, session: &str, turn: Option<TurnLabel>) {
        let mut label = self.label.lock();
        (label.session, label.turn) = (session.into(), turn);
        self.name_session_of_jobs(session);
    }

    /// The session that its steps are listed under.
    pub fn session(&self) -> String {
        self.label.lock().session.clone()
    }

    pub fn gate(&self) -> &Arc<Gate> {
        &self.gate
    }

    /// What is being run, as [`Run::begin`] was told.
    pub fn label(&self) -> Vec<u8> {
        self.label.lock().command.clone()
    }

    /// The task of one script, under the run's limits.
    pub fn task(&self, timeout: Option<Duration>) -> Task {
        Task::drawing_on(Arc::clone(&self.budget), timeout)
    }

    pub fn begin(&self, script: &[u8]) {
        self.begin_step(&self.take_up(script));
    }

    /// Ends the step and begins the next at once, for processes that go on writing meanwhile.
    pub fn begin_next(self: &Arc<Self>, script: &[u8]) -> RunRecord {
        self.next_step(&self.take_up(script))
    }

    fn take_up(&self, script: &[u8]) -> Label {
        self.guards.begin_script();
        self.gate.tool_folders.begin_script();
        self.labelled(script)
    }

    pub(crate) fn labelled(&self, script: &[u8]) -> Label {
        let mut label = self.label.lock();
        label.command = self.gate.without_secrets(&script[..script.len().min(SHOWN)]);
        label.clone()
    }

    /// Gives the refusals since [`Run::begin`], without repeats.
    pub fn end(&self) -> Vec<Refusal> {
        let refusals = self.refusals.take();
        let awaits_approval = refusals.iter().any(|refusal| refusal.approval_id().is_some());
        self.saved_approvals.end_run(&self.gate, awaits_approval);
        refusals
    }

    /// Makes the file for a kept job's output. It lies in the private `TMPDIR`, where scripts can
    /// read it, or beside the job's record if there is none.
    pub fn create_job_log(self: &Arc<Self>, id: u32) -> Result<JobLog> {
        let name = format!("job-{id}-{:04x}.log", system::ticks() as u16);
        if let Some(folder) = self.gate.temporary_folder() {
            let path = path::join(folder, name.as_bytes());
            let how = Open { read: true, append: true, mode: 0o600, ..Open::NEW };
            let stream = Caller::new(Arc::clone(self)).quietly().open(&path, how)?;
            return Ok(JobLog::new(path, stream));
        }
        let path = self.gate.kept_jobs().map_err(|_| Errno::NOENT)?.folder().join(name);
        let mut how = std::fs::File::options();
        let file = how.read(true).append(true).create_new(true).mode(0o600).open(&path);
        let file = File::from_fd(file.map_err(|error| errno_of(&error))?.into())?;
        let stream = Stream::from_file(file, &Task::new(None))?;
        Ok(JobLog::new(path.into_os_string().into_vec(), stream))
    }
}

/// A name that no other session on this machine has had.
fn new_session() -> String {
    let now = system::now();
    format!("{:x}{:08x}-{}", now.seconds, now.nanoseconds, system::process_id())
}
