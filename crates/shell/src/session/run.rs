//! What every kind of run has in common: streams, deadline, cancellation and the result.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::sync::Arc;
use std::time::Duration;

use belay_gate::{Run, RunRecord, Scrubber, Stop, Stream, Task};

use super::boundary::{INTERNAL_ERROR, guarded};
use super::{Output, RunOptions, Session};
use crate::interpreter::{Ending, PANICKED, Shell, Surroundings, Unwind};
use crate::state::{Outlet, Spool, Taken};

/// How long the last words of a run may wait for a reader.
const GRACE: Duration = Duration::from_millis(20);

impl Session {
    /// `script` is only for showing. `timeout` applies unless the options have their own.
    pub(super) fn perform(
        &mut self,
        script: &[u8],
        options: &RunOptions,
        timeout: Option<Duration>,
        work: impl FnOnce(&mut Shell) -> Result<Ending, Stop>,
    ) -> Output {
        let timeout = options.timeout.or(timeout).filter(|timeout| !timeout.is_zero());
        let (start, run) = (self.once_slow.take(), Arc::downgrade(&self.run));
        let task = self.run.task(timeout).once_slow(move || {
            start.iter().filter_map(|start| start.lock().take()).for_each(|it| it());
            run.upgrade().iter().for_each(Run::keep_time);
        });
        let watch = options.cancel_token.as_ref().map(|token| token.watch(&task));
        let mut scrubbers = Vec::new();
        let (stderr, spool) = self.connect(options, &mut scrubbers);
        let outlet = self.shell.outlet.clone();
        self.shell.caller.set_task(task.clone());
        *self.canceller.0.lock() = Some(task.clone());

        let shell = &mut self.shell;
        let ended = guarded(|| {
            self.run.begin(script);
            task.check()?;
            let ending = surrounded(shell, &options.surroundings, work)?;
            let status = if options.is_last {
                shell.finish(ending.status, options.keeps_jobs)
            } else {
                ending.status
            };
            let status = status.max(shell.caller.finish_writes().into());
            // The deadline may have passed in the `EXIT` trap.
            task.own_stop().map_or(Ok(Ending { status, ..ending }), Err)
        });

        guarded(|| self.shell.caller.finish_writes());
        *self.canceller.0.lock() = None;
        drop(watch);
        let (status, exited, last_words) = match &ended {
            Some(Ok(ending)) => (ending.status, ending.exited, None),
            Some(Err(stop)) => (stop.status(), false, self.explain(*stop, timeout)),
            None => (PANICKED, true, Some(format!("{INTERNAL_ERROR}; the shell has been reset"))),
        };
        if let Some(Err(Stop::Limit(_))) = ended {
            self.shell.wait_for_stopped_jobs();
        }
        self.detach(task);
        let may_keep = options.keeps_jobs && matches!(ended, Some(Ok(_)));
        let notices = if may_keep { self.keep_jobs() } else { Vec::new() };
        let is_last = options.is_last && self.job_host.is_none();
        if ended.is_none() {
            self.reset();
        } else if is_last {
            self.end_jobs();
        }
        // A client need not wait for the disk: this process lives on, and flushes the step at once.
        let must_flush = is_last && self.seed.client.is_none();
        let RunRecord { step, changes, warnings } = guarded(|| self.run.end_step(must_flush))
            .unwrap_or_else(|| RunRecord {
                warnings: vec![format!("{INTERNAL_ERROR}; this step may be missing from the log")],
                ..RunRecord::default()
            });
        if let Some(stderr) = stderr {
            for words in last_words.iter().chain(&warnings).chain(&notices) {
                let _ = stderr
                    .write_all(format!("belay: {words}\n").as_bytes(), &Task::new(Some(GRACE)));
            }
        }
        for scrubber in scrubbers {
            let _ = scrubber.finish(&Task::new(Some(GRACE)));
        }
        self.jobs.refresh();
        outlet.iter().for_each(|outlet| outlet.close());
        if options.is_last {
            // The session may stay for its jobs, and whoever reads these waits for them to close.
            (0..3).for_each(|number| drop(self.shell.caller.set_descriptor(number, None)));
        }
        spool.dismiss_listener();
        let Taken { stdout, stderr, truncated } = spool.take(false);
        Output {
            status,
            stdout,
            stderr,
            timed_out: matches!(ended, Some(Err(Stop::TimedOut))),
            truncated,
            exited,
            step,
            changes,
            refusals: self.run.end(),
            cwd: OsString::from_vec(self.shell.caller.working_folder()).into(),
        }
    }

    /// Sets descriptors 0, 1 and 2. Returns the last, and the spool for what is captured.
    fn connect(
        &mut self,
        options: &RunOptions,
        scrubbers: &mut Vec<Arc<Scrubber>>,
    ) -> (Option<Stream>, Arc<Spool>) {
        let spool = Spool::new(&self.run, options.output_limit, options.listener.clone());
        let caller = &self.shell.caller;
        let may_reveal = caller.begin_revealing();
        let mut scrubbed = |stream: Stream| match may_reveal {
            true => {
                let scrubber = caller.scrubber(stream);
                scrubbers.push(Arc::clone(&scrubber));
                scrubber.stream()
            }
            false => stream,
        };
        let (outlet, [stdout, stderr]) = match options.output.streams() {
            Some(streams) => match each_file(streams, may_reveal, &mut scrubbed) {
                [Some(stdout), Some(stderr)] if options.keeps_jobs => {
                    let outlet = Outlet::shielding([stdout, stderr], &spool);
                    let given = outlet.given().map(|given| given.map(Some)).unwrap_or_default();
                    (Some(outlet), given)
                }
                streams => (None, streams),
            },
            None => {
                let streams = spool.streams().map(scrubbed);
                (Some(Outlet::direct(streams.clone())), streams.map(Some))
            }
        };
        (self.shell.outlet, self.shell.spool) = (outlet, Some(Arc::clone(&spool)));
        for (number, stream) in (0..).zip([options.input.stream(), stdout, stderr.clone()]) {
            self.shell.caller.set_descriptor(number, stream);
        }
        (stderr, spool)
    }

    /// Leaves the run's task to the jobs that it started.
    fn detach(&mut self, task: Task) {
        task.lift_deadline();
        self.shell.caller.set_task(self.run.task(None));
        self.shell.forget_old_jobs();
        self.leave_running(task);
    }

    pub(super) fn explain(&self, stop: Stop, timeout: Option<Duration>) -> Option<String> {
        match (stop, timeout) {
            (Stop::TimedOut, Some(timeout)) => Some(format!("timed out after {timeout:?}")),
            (Stop::TimedOut, None) => Some(stop.to_string()),
            (Stop::Limit(limit), _) => Some(self.gate().policy().limits().explain(limit)),
            (Stop::Cancelled | Stop::Signal(_) | Stop::BrokenPipe, _) => None,
        }
    }
}

fn surrounded(
    shell: &mut Shell,
    surroundings: &Surroundings,
    work: impl FnOnce(&mut Shell) -> Result<Ending, Stop>,
) -> Result<Ending, Stop> {
    let mut exited = false;
    let flow = shell.surrounded(surroundings, |shell| {
        let ending = work(shell)?;
        exited = ending.exited;
        Ok(ending.status)
    });
    match flow {
        Ok(status) | Err(Unwind::Abort(status)) => Ok(Ending { status, exited }),
        Err(Unwind::Stop(stop)) => Err(stop),
        Err(_) => Ok(Ending { status: 1, exited }),
    }
}

/// Wraps stdout and stderr. With `joins`, one file gets one wrapper, which keeps their order.
fn each_file(
    streams: [Option<Stream>; 2],
    joins: bool,
    wrap: &mut impl FnMut(Stream) -> Stream,
) -> [Option<Stream>; 2] {
    let [out, err] = streams.each_ref().map(|it| Some(it.as_ref()?.metadata_at_open()?.id));
    let [stdout, stderr] = streams;
    let stdout = stdout.map(&mut *wrap);
    let stderr =
        if joins && out.is_some() && out == err { stdout.clone() } else { stderr.map(wrap) };
    [stdout, stderr]
}
