//! The one place where a command leaves the interpreter for a real program.

use std::cell::OnceCell;
use std::sync::Arc;

use belay_confine::{Exit, Failure, JobSignaller, Launch};
use belay_gate::{Caller, CommandKind, Errno, Error, Permission, Stop};
use belay_policy::{Confine, Effect, Source, programs};
use belay_utilities::Launched;
use bstr::ByteSlice;

use super::{CANNOT_EXECUTE, NOT_RUN, Shell};
use crate::state::signals;

/// Past this many jobs, a script is making load, and has no use for a process behind each.
const MOST_JOBS_FOR_REAL_UTILITIES: usize = 32;

/// Why an in-process utility would not run a call, and how to fail if no program will.
pub(super) struct Declined {
    pub message: String,
    pub status: u8,
}

impl Shell {
    /// Has a program judged, and runs it. `file` is the first word if that is a path, else what
    /// `PATH` has for it. For [`Launched::NotFound`] the caller prints the message.
    pub(super) fn start_program(
        &self,
        words: &[Vec<u8>],
        file: Option<Vec<u8>>,
        declined: Option<Declined>,
    ) -> Result<Launched, Stop> {
        let policy = self.caller.gate().policy();
        let file = file.filter(|file| self.probe(file, true).is_some());
        // A probe that was stopped finds nothing.
        self.caller.task().check()?;
        let kind = match (declined, &file) {
            // It was judged as a utility.
            (Some(_), Some(_)) if policy.programs() => Ok(None),
            (Some(Declined { message, status }), _) => {
                let _ = self.caller.write(2, format!("{message}\n").as_bytes());
                return Ok(Launched::Exited(status));
            }
            (None, Some(_)) => Ok(Some(CommandKind::Program)),
            (None, None) => {
                // Nobody is asked about a command that is not there, but a rule against it is named.
                let decision = policy.decide_command(words, CommandKind::Program);
                if decision.effect != Effect::Deny || *decision.rule.source() == Source::BuiltIn {
                    return Ok(Launched::NotFound);
                }
                self.caller.authorize_command(words, CommandKind::Program).map(|()| None)
            }
        };
        let (name, file) = (words[0].as_bstr(), file.unwrap_or_default());
        let judged = kind.and_then(|kind| {
            self.caller.authorize_program(&file, words, self.successor_name(), kind)
        });
        let outcome = match judged {
            // The id of a process that then fails to execute it must not become the job's.
            Ok(_) if self.open_id.is_some() && self.has_no_interpreter(&file) => {
                self.settle_on_own_id();
                return self.run_as_script(words, file);
            }
            Ok(_) => self.launch_program(words, &file),
            Err(Error::Refused) => return Ok(Launched::Refused),
            Err(error) => Err(Failure::Exec(error.unless_stopped()?.errno())),
        };
        let (status, complaint) = match outcome {
            Ok(Exit::Code(status)) => (status, None),
            Ok(Exit::Signal(signal)) => (128 | signal, self.obituary(name, signal)),
            Err(Failure::Stopped(stop)) => return Err(stop),
            Err(Failure::Exec(Errno::NOEXEC)) if first_line(&self.caller, &file).is_some() => {
                return self.run_as_script(words, file);
            }
            Err(Failure::Exec(Errno::NOENT)) => {
                (NOT_RUN, Some(format!("{name}: cannot execute: required file not found")))
            }
            Err(Failure::Exec(errno)) => {
                (CANNOT_EXECUTE, Some(format!("{name}: {}", Error::Os(errno))))
            }
            Err(Failure::Start(cause)) => (NOT_RUN, Some(format!("cannot run {name}: {cause}"))),
        };
        complaint.into_iter().for_each(|complaint| self.warn(complaint));
        Ok(Launched::Exited(status))
    }

    /// Runs the real program for a utility that is a whole job and will last, such as `sleep 60 &`, so
    /// that `pgrep` and its like find it. `None` if the utility is to run after all.
    pub(super) fn run_as_real_job(&self, words: &[Vec<u8>]) -> Result<Option<u8>, Stop> {
        let is_wanted = self.open_id.as_ref().is_some_and(|id| id.if_settled().is_none())
            && programs::lingers(words)
            && self.caller.gate().policy().confine() == Confine::Full
            && self.processes.running().len() <= MOST_JOBS_FOR_REAL_UTILITIES;
        let file = is_wanted.then(|| self.find_program(&words[0])).flatten();
        let is_allowed = |file: &Vec<u8>| {
            self.caller.quietly().authorize_program(file, words, None, None).is_ok()
        };
        match file.filter(is_allowed).map(|file| self.launch_program(words, &file)) {
            Some(Ok(Exit::Code(status))) => Ok(Some(status)),
            Some(Ok(Exit::Signal(signal))) => Ok(Some(128 | signal)),
            Some(Err(Failure::Stopped(stop))) => Err(stop),
            Some(Err(Failure::Exec(_) | Failure::Start(_))) | None => Ok(None),
        }
    }

    /// What gives a program's signal for a job to that job.
    fn job_signaller(&self) -> JobSignaller {
        let (processes, gate) =
            (Arc::downgrade(&self.processes), Arc::clone(self.caller.run().gate()));
        Arc::new(move |id, signal| {
            !signals::suspends(signal)
                && signal <= signals::LAST
                && processes.upgrade().is_some_and(|all| all.signal_job(&gate, id, signal))
        })
    }

    fn launch_program(&self, words: &[Vec<u8>], file: &[u8]) -> Result<Exit, Failure> {
        self.open_id.iter().for_each(|id| id.note_starting());
        let (alarm, armed) = (self.alarm(), OnceCell::new());
        let untimed = alarm.map(|(_, outer)| self.caller.with_task(outer.clone()));
        let caller = untimed.as_ref().unwrap_or(&self.caller).for_command(words);
        let environment = self.exported_environment();
        let exit = self.processes.programs.run(&Launch {
            file,
            words,
            name: self.successor_name(),
            resource_limits: &self.resource_limits,
            environment: &environment,
            caller: &caller,
            ignored_signals: self.process.ignored_by_programs(alarm.map(|(alarm, _)| alarm.signal)),
            on_start: &|signallers| {
                if self.open_succession().is_some() {
                    self.process.become_program(signallers.program.clone());
                }
                if let Some(id) = &self.open_id {
                    // A kept job whose first program has gone may still go by the same number.
                    let kept = self.caller.gate().kept_jobs().ok();
                    id.settle(
                        Some(signallers.id)
                            .filter(|&it| kept.is_none_or(|kept| kept.running(it).is_none())),
                    );
                }
                if let Some((alarm, outer)) = alarm {
                    let tree = signallers.tree.clone();
                    // With no thread for the alarm, the program must not run without a limit.
                    let _ = armed
                        .set(alarm.arm(outer, signallers).inspect_err(|_| _ = tree(signals::KILL)));
                }
            },
            on_remains: &|remains| self.adopt_remains(words, remains),
            signal_job: Some(self.job_signaller()),
            agent: None,
        })?;
        if !matches!(exit, Exit::Code(0)) {
            caller.explain_failure(words, &environment, matches!(exit, Exit::Signal(_)));
        }
        Ok(exit)
    }

    /// As in bash, nothing is said of an interrupt, a closed pipe or a job.
    fn obituary(&self, name: &bstr::BStr, signal: u8) -> Option<String> {
        let signal = signals::name(signal).filter(|name| !matches!(&name[..], "INT" | "PIPE"))?;
        self.open_succession().is_none().then(|| format!("{name}: killed by SIG{signal}"))
    }

    /// Whether the kernel is sure to leave this file to the shell.
    fn has_no_interpreter(&self, file: &[u8]) -> bool {
        let caller = self.caller.quietly();
        self.probe(file, true).is_some_and(|it| it.is_file())
            && first_line(&caller, file).is_some_and(|line| !line.starts_with(b"#!"))
            && caller.can(file, Permission::EXEC_OK)
    }

    fn run_as_script(&self, words: &[Vec<u8>], file: Vec<u8>) -> Result<Launched, Stop> {
        let words = [&[b"bash".to_vec(), b"--".to_vec(), file], &words[1..]].concat();
        let launch = belay_utilities::Launch {
            words: &words,
            caller: self.caller.clone(),
            environment: None,
        };
        belay_utilities::Parent::launch(self, launch)
    }
}

/// The start of a file, unless it looks binary. With no `#!` there, it is a shell script.
fn first_line(caller: &Caller, file: &[u8]) -> Option<Vec<u8>> {
    let mut start = Vec::new();
    caller.open_read(file).ok()?.read_until(b'\n', 80, &mut start, caller.task()).ok()?;
    (!start.contains(&0)).then_some(start)
}
