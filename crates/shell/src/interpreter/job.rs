//! Background jobs and coprocesses, and the end of a session.

use std::sync::Arc;
use std::time::Duration;

use belay_gate::{Stream, Task};
use belay_syntax::print;
use belay_syntax::tree::{AndOr, Command};
use bstr::ByteSlice;

use super::redirection::FIRST_SPARE_DESCRIPTOR;
use super::{Flow, Item, Shell};
use crate::expand::text::decimal;
use crate::state::{Job, Limits, Process, Processes, Role};

/// What jobs get at the end of a session, so that a brief one started last is not lost.
const GRACE: Duration = Duration::from_millis(20);

/// What killed jobs get to unwind in, so that nothing happens after the session.
const PATIENCE: Duration = Duration::from_secs(3);

/// Records a job's end, even if its thread panics or never starts.
struct Retirement {
    processes: Arc<Processes>,
    process: Arc<Process>,
    status: u8,
}

impl Drop for Retirement {
    fn drop(&mut self) {
        self.processes.retire(&self.process, self.status);
    }
}

impl Shell {
    pub(super) fn run_in_background(&mut self, and_or: &Arc<AndOr>) -> Flow {
        let mut child = self.fork();
        if !self.input_is_redirected {
            child.caller.set_descriptor(0, Some(Stream::null()));
        }
        child.loop_depth = 0;
        child.process.enter_background();

        let (text, and_or) = (print::and_or(and_or), Arc::clone(and_or));
        if and_or.only_command().is_some() {
            child.allow_succession(self.caller.task(), true);
        }
        self.start_job(child, Role::Job, text, move |child| match and_or.only_command() {
            Some(command) => child.run_as_whole_subshell(command),
            None => child.run_and_or(&and_or),
        })
    }

    pub(super) fn run_coprocess(&mut self, name: &[u8], body: &Arc<Command>) -> Flow {
        let ((its_input, to_it), (from_it, its_output)) = (Stream::pipe(), Stream::pipe());
        let mut child = self.fork();
        child.caller.set_descriptor(0, Some(its_input));
        child.caller.set_descriptor(1, Some(its_output));
        let (id, text, body) = (child.process.id, print::command(body), Arc::clone(body));
        self.start_job(child, Role::Job, text, move |child| child.run_command(&body))?;
        let numbers = [from_it, to_it].map(|stream| {
            let number = self.caller.free_descriptor(FIRST_SPARE_DESCRIPTOR);
            self.caller.set_descriptor(number, Some(stream));
            Item::from(decimal(number))
        });
        self.assign_array(name, numbers.into(), false)?;
        self.assign(&[name, b"_PID"].concat(), decimal(id)).map(|()| 0)
    }

    /// Runs `body` in the subshell `child`, on a thread of its own.
    pub(crate) fn start_job(
        &mut self,
        child: Shell,
        role: Role,
        text: Vec<u8>,
        body: impl FnOnce(&mut Shell) -> Flow + Send + 'static,
    ) -> Flow {
        let (outer, process) = (self.caller.task().clone(), Arc::clone(&child.process));
        let highest = self.jobs.iter().map(|job| job.number).max().unwrap_or(0);
        let number = if role == Role::Job { highest + 1 } else { 0 };
        let job = Job { number, process: Arc::clone(&process), role, text: text.into() };
        if !self.processes.register(&job, self.limits.jobs) {
            return Err(outer.exceed(Limits::JOBS).into());
        }
        let task = outer.child();
        process.run_under(&task);
        let mut retirement =
            Retirement { processes: Arc::clone(&self.processes), process, status: 1 };
        let started = task.spawn(move |task| {
            let ending = child.run_to_exit_under(task, outer, body);
            retirement.status = ending.unwrap_or_else(|stop| stop.status());
            drop(retirement);
        });
        if let Err(errno) = started {
            return self.fail_on("cannot start a job", errno.into());
        }
        self.last_job = Some(job.process.id);
        self.remember_job(job);
        Ok(0)
    }

    /// Keeps a job for `wait`, forgetting the oldest that has ended if there are very many.
    fn remember_job(&mut self, job: Job) {
        let jobs = Arc::make_mut(&mut self.jobs);
        if jobs.len() >= 4 * self.limits.jobs
            && let Some(oldest) = jobs.iter().position(|job| job.process.status().is_some())
        {
            jobs.remove(oldest);
        }
        jobs.push(job);
    }

    /// Ends the session: runs the `EXIT` trap, ends the jobs and closes every descriptor.
    pub(crate) fn finish(&mut self, status: u8) -> u8 {
        let status = self.run_exit_trap(status).unwrap_or_else(|stop| stop.status());
        if self.processes.running().is_empty() {
            return status;
        }
        self.allow_jobs(&self.processes.running(), GRACE);
        let (consumers, others): (Vec<_>, Vec<_>) =
            self.processes.running().into_iter().partition(|job| job.role == Role::Consumer);
        for job in others.iter().filter(|job| job.role == Role::Job && !job.process.is_stopping()) {
            self.warn(format_args!("ended a job that was still running: {}", job.text.as_bstr()));
        }
        self.end_jobs(&others);
        // A consumer runs until its input ends, and the shell may hold that open.
        let open: Vec<u32> = self.caller.descriptors().map(|(number, _)| number).collect();
        open.into_iter().for_each(|number| drop(self.caller.set_descriptor(number, None)));
        let waited = self.processes.wait_for_all(self.caller.task(), &consumers);
        self.end_jobs(&self.processes.running());
        waited.map_or_else(|stop| stop.status(), |()| status)
    }

    fn end_jobs(&self, jobs: &[Job]) {
        jobs.iter().for_each(|job| job.process.end());
        self.allow_jobs(jobs, PATIENCE);
    }

    /// Gives `jobs` some time to end. Running out of it is no error.
    fn allow_jobs(&self, jobs: &[Job], time: Duration) {
        let _ = self.processes.wait_for_all(&Task::new(Some(time)), jobs);
    }
}
