//! What every kind of run has in common: streams, deadline, cancellation and the result.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use belay_gate::{RunRecord, Stop, Stream, Task};

use super::kept::Kept;
use super::options::Input;
use super::{Output, RunOptions, Session};
use crate::interpreter::{Ending, Shell};

/// The status of a process that aborted.
const PANICKED: u8 = 134;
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
        let task = Task::new(timeout);
        let (stderr, kept) = self.connect(options);
        self.shell.caller_mut().set_task(task.clone());
        *self.canceller.0.lock() = Some(task.clone());
        self.gate.begin_run(script);

        let shell = &mut self.shell;
        let ended = catch_unwind(AssertUnwindSafe(|| {
            let ending = work(shell)?;
            let status = if options.is_last { shell.finish(ending.status) } else { ending.status };
            // The deadline may have passed in the `EXIT` trap.
            task.own_stop().map_or(Ok(Ending { status, ..ending }), Err)
        }));

        *self.canceller.0.lock() = None;
        let (status, exited, last_words) = match &ended {
            Ok(Ok(ending)) => (ending.status, ending.exited, None),
            Ok(Err(stop)) => (stop.status(), false, explain(*stop, timeout)),
            Err(_) => (PANICKED, true, Some("internal error; the shell has been reset".into())),
        };
        self.detach(task);
        if ended.is_err() {
            self.reset();
        } else if options.is_last {
            self.end_jobs();
        }
        let RunRecord { step, changes, warnings } = self.gate.end_step(options.is_last);
        if let Some(stderr) = stderr {
            for words in last_words.iter().chain(&warnings) {
                let _ = stderr
                    .write_all(format!("belay: {words}\n").as_bytes(), &Task::new(Some(GRACE)));
            }
        }
        let [(stdout, cut_out), (stderr, cut_err)] =
            kept.map(|kept| kept.map(Kept::finish).unwrap_or_default());
        Output {
            status,
            stdout,
            stderr,
            timed_out: matches!(ended, Ok(Err(Stop::TimedOut))),
            truncated: cut_out || cut_err,
            exited,
            step,
            changes,
            refusals: self.gate.end_run(),
            cwd: OsString::from_vec(self.shell.caller().working_folder()).into(),
        }
    }

    /// Sets descriptors 0, 1 and 2. Returns the last, and what captures 1 and 2.
    fn connect(&mut self, options: &RunOptions) -> (Option<Stream>, [Option<Kept>; 2]) {
        let input = match &options.input {
            Input::Nothing => Some(Stream::null()),
            Input::Bytes(bytes) => Some(Stream::from_bytes(bytes.clone())),
            Input::Inherited => Stream::standard(0),
        };
        let caller = self.shell.caller_mut();
        caller.set_descriptor(0, input);
        let kept = [1, 2].map(|number| {
            let captured =
                (!options.inherits_output).then(|| Kept::new(&self.gate, options.output_limit));
            let (stream, kept) = captured.unzip();
            caller.set_descriptor(number, stream.or_else(|| Stream::standard(number)));
            kept
        });
        (caller.descriptor(2).cloned(), kept)
    }

    /// Leaves the run's task to the jobs that it started.
    fn detach(&mut self, task: Task) {
        task.lift_deadline();
        self.shell.caller_mut().set_task(Task::new(None));
        self.lingering.push(task);
        self.lingering.retain(Task::is_in_use);
    }
}

fn explain(stop: Stop, timeout: Option<Duration>) -> Option<String> {
    match (stop, timeout) {
        (Stop::TimedOut, Some(timeout)) => Some(format!("timed out after {timeout:?}")),
        (Stop::TimedOut | Stop::Limit(_), _) => Some(stop.to_string()),
        (Stop::Cancelled | Stop::Signal(_) | Stop::BrokenPipe, _) => None,
    }
}
