//! Lists, and-or chains and pipelines, and when a failure counts.

use std::sync::Arc;
use std::time::Duration;

use belay_gate::{Limit, Stage, Stream, system};
use belay_syntax::tree::{AndOr, Command, CommandKind, Connector, Item, List, Pipeline, Timing};

use super::trap::Running;
use super::{Flow, Shell, Unwind};
use crate::state::{Flag, signals};

/// Whether the command has a status of its own, rather than passing on that of one inside it.
pub(super) fn fails_by_itself(command: &Command) -> bool {
    use CommandKind::*;
    matches!(command.kind, Simple(_) | Subshell(_) | Arithmetic(_) | Condition(_))
}

/// What `!` does. `break` and `continue` have a status too.
fn negate(flow: Flow) -> Flow {
    let opposite = |status| u8::from(status == 0);
    match flow {
        Err(Unwind::Break(levels, status)) => Err(Unwind::Break(levels, opposite(status))),
        Err(Unwind::Continue(levels, status)) => Err(Unwind::Continue(levels, opposite(status))),
        other => other.map(opposite),
    }
}

impl Shell {
    pub(crate) fn run_list(&mut self, list: &List) -> Flow {
        let mut status = 0;
        for item in &list.items {
            status = match item {
                _ if self.options.has(Flag::NoExec) => 0,
                Item::Foreground(and_or) => self.run_and_or(and_or)?,
                Item::Background(and_or) => self.run_in_background(and_or)?,
            };
            self.status = status;
        }
        Ok(status)
    }

    pub(super) fn run_and_or(&mut self, and_or: &AndOr) -> Flow {
        let run = |shell: &mut Self, pipeline: &Pipeline, is_last: bool| {
            shell.tested_if(!is_last || pipeline.negated, |shell| shell.run_pipeline(pipeline))
        };
        let mut status = run(self, &and_or.first, and_or.rest.is_empty())?;
        for (number, (connector, pipeline)) in and_or.rest.iter().enumerate() {
            if (*connector == Connector::And) == (status == 0) {
                status = run(self, pipeline, number + 1 == and_or.rest.len())?;
            }
        }
        Ok(status)
    }

    /// Runs `inner`, in which a failure is no error if `tested` is set.
    pub(super) fn tested_if(
        &mut self,
        tested: bool,
        inner: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        let outer = self.testing;
        self.testing |= tested;
        let flow = inner(self);
        self.testing = outer;
        flow
    }

    fn run_pipeline(&mut self, pipeline: &Pipeline) -> Flow {
        self.caller.task().check()?;
        // A trap that the command itself sets is not for that command's failure.
        let has_trap = self.traps.is_armed(signals::ERR);
        let flow = match pipeline.timing {
            Some(timing) => self.timed(timing, &pipeline.commands),
            None => self.run_commands(&pipeline.commands),
        };
        // Some files are judged once they are closed, which is after the command has its status.
        let flow = if self.caller.has_failed_write()? { flow.map(|it| it.max(1)) } else { flow };
        let status = if pipeline.negated { negate(flow) } else { flow }?;
        self.status = status;
        if status != 0 && !matches!(&*pipeline.commands, [only] if !fails_by_itself(only)) {
            self.on_failure(has_trap)?;
        }
        self.handle_signals()?;
        Ok(status)
    }

    /// The `ERR` trap and `set -e`, for the failure in `$?`.
    pub(super) fn on_failure(&mut self, has_trap: bool) -> Flow<()> {
        if self.testing {
            return Ok(());
        }
        if has_trap {
            self.run_trap(signals::ERR)?;
        }
        match (self.options.has(Flag::ErrExit), self.subshell_depth) {
            (false, _) => Ok(()),
            // As in bash, only in a subshell does the `EXIT` trap then see a function's locals.
            (true, 0) => Err(Unwind::Exit(self.status)),
            (true, _) => self.exit_here(self.status),
        }
    }

    fn run_commands(&mut self, commands: &[Arc<Command>]) -> Flow {
        let Some(last) = commands.last() else { return Ok(0) };
        self.note_running(|| Running::Command(Arc::clone(last)));
        if commands.len() > 1 {
            self.line = last.line;
            self.pipe_status = self.run_stages(commands)?;
            let counts = |status: &u8| *status != 0 || !self.options.has(Flag::PipeFail);
            return Ok(self.pipe_status.iter().copied().rfind(counts).unwrap_or(0));
        }
        let status = self.run_command(last)?;
        if fails_by_itself(last) {
            self.pipe_status.clear();
            self.pipe_status.push(status);
        }
        Ok(status)
    }

    fn run_stages(&mut self, commands: &[Arc<Command>]) -> Flow<Vec<u8>> {
        let task = self.caller.task().clone();
        self.within(Limit::Threads, commands.len() - 1)?;
        let forked = commands.len() - usize::from(self.options.has(Flag::LastPipe));
        let mut stages: Vec<Stage<Flow>> = Vec::with_capacity(commands.len());
        let mut input = None;
        for (number, command) in commands[..forked].iter().enumerate() {
            if matches!(command.kind, CommandKind::Simple(_)) {
                self.note_running(|| Running::Command(Arc::clone(command)));
                self.before_command(command.line)?;
            }
            let mut child = self.fork();
            task.check()?;
            if input.is_some() {
                child.caller.set_descriptor(0, input.take());
                child.input_is_redirected = true;
            }
            if number + 1 < commands.len() {
                let (reader, writer) = Stream::pipe();
                child.caller.set_descriptor(1, Some(writer));
                input = Some(reader);
            }
            stages.push(Box::new(move |task| {
                child.caller.set_task(task);
                Ok(child.run_to_exit(|child| child.run_as_whole_subshell(command))?)
            }));
        }
        if let Some(last) = commands.get(forked) {
            stages.push(Box::new(|task| {
                let outer_task = self.caller.set_task(task);
                let outer_input = self.caller.set_descriptor(0, input);
                let flow = self.run_command(last);
                self.caller.set_descriptor(0, outer_input);
                self.caller.set_task(outer_task);
                flow
            }));
        } else if self
            .final_command
            .as_ref()
            .zip(commands.last())
            .is_some_and(|(a, b)| Arc::ptr_eq(a, b))
        {
            self.close_descriptors();
        }
        task.run_together(stages)?.into_iter().collect()
    }

    /// `time`. Processor time is that of the whole host process and its programs.
    fn timed(&mut self, timing: Timing, commands: &[Arc<Command>]) -> Flow {
        let used_so_far = || {
            let [own, programs] = system::processor_times();
            (own.user + programs.user, own.system + programs.system)
        };
        let (started, before) = (system::ticks(), used_so_far());
        let status = self.run_commands(commands)?;
        let real = Duration::from_nanos(system::ticks() - started);
        let format = match timing {
            Timing::Portable => b"real %2R\nuser %2U\nsys %2S".as_slice(),
            Timing::Default => {
                self.variables.text(b"TIMEFORMAT").unwrap_or(b"\nreal\t%3lR\nuser\t%3lU\nsys\t%3lS")
            }
        };
        if !format.is_empty() {
            let (user, system) = used_so_far();
            let used = system::ProcessorTime {
                user: user.saturating_sub(before.0),
                system: system.saturating_sub(before.1),
            };
            self.write_error(&super::trace::format_times(format, real, used, self.caller.task())?);
        }
        Ok(status)
    }
}
