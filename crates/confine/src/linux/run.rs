//! One program, from its start to its exit status.
//!
//! The child confines itself before it executes anything, and its `execve` waits for the supervisor.
//! So no instruction of the program runs unless all of that has worked.

use std::os::fd::AsRawFd;
use std::sync::Arc;

use belay_gate::{Caller, Errno, Error, Task, printable};
use belay_host::is_shortage;
use rustix::process::{Pid, PidfdFlags, Signal};

use super::agent::AgentProcesses;
use super::calls::TreeState;
use super::confinement::{ADVICE, Confinement, is_supervised, lacking};
use super::listener::Listener;
use super::plumbing::{self, Plumbing, Pumps};
use super::session::Session;
use super::start::{Keeper, Message, Restraints};
use super::supervisor::Supervisor;
use super::table::Supervision;
use super::tree::{GRACE, Tree};
use crate::{Exit, Failure, Launch, Signaller, Signallers};

/// A tree that has been started. Dropping this kills what is left of it, so no early return can
/// leave a process behind.
struct Running {
    session: Arc<Session>,
    tree: Arc<Tree>,
    pumps: Pumps,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.tree.bury();
        self.session.remove(&self.tree);
    }
}

pub fn run(session: &Arc<Session>, launch: &Launch) -> Result<Exit, Failure> {
    let (caller, task) = (launch.caller, launch.caller.task());
    task.check()?;
    task.before_blocking();
    belay_runtime::threads::branch_out();
    let mut confinement = session.confinement(caller, launch.agent.is_some())?;
    if confinement.supervision() == Supervision::Full
        && launch.agent.is_none()
        && caller.expects_inspection(launch.words)
    {
        confinement = confinement.for_inspection().map_or(confinement, Arc::new);
    }
    session.state.census.admit_process(task)?;
    let (plumbing, pumps) = plumbing::connect(caller)?;
    let (keeper, relay) = start(launch, &plumbing, &confinement)?;
    let tree = Tree::new(keeper, task, Arc::clone(&session.state.census));
    plumbing.files().for_each(|file| tree.watch.add_disk_of(file, file.at_open().id.device));
    drop(plumbing);
    if confinement.supervision() != Supervision::Full {
        // The supervisor will not see what it opens, so watch the disk of its working folder.
        let folder = caller.folder();
        tree.watch.add_disk_of(&folder, rustix::fs::fstat(&folder)?.st_dev);
    }
    session.add(&tree);
    caller.gate().adopt_processes(tree.keeper().cast_unsigned(), Arc::<Tree>::downgrade(&tree));
    let mut running = Running { session: Arc::clone(session), tree, pumps };

    let (process, listener) = match running.tree.receive() {
        Message::Confined { process, listener } => (process, relay.or(listener.map(Listener::new))),
        Message::CannotSupervise(errno)
            if matches!(
                confinement.supervision(),
                Supervision::BlindSpots | Supervision::Relayed
            ) && !is_shortage(errno) =>
        {
            drop(running);
            session.fall_back(&confinement, caller, why_unsupervised(errno))?;
            return run(session, launch);
        }
        other => return Err(failure_of(other)),
    };
    if confinement.supervision() != Supervision::Unavailable && listener.is_none() {
        // The listener was sent, but the kernel drops it if belay has no descriptor to spare.
        return Err(Errno::MFILE.into());
    }
    // The program can run as soon as it has a supervisor. So all of this counts as waiting for it,
    // during which a Ctrl-C is the program's to deal with.
    let see_through = || -> Result<_, Failure> {
        let served = listener
            .map(|listener| running.supervise(launch, process, listener, &confinement))
            .transpose()?;
        let tree = running.tree.signaller();
        let program = signaller(process).unwrap_or_else(|| tree.clone());
        (launch.on_start)(Signallers { id: process.cast_unsigned(), program, tree });
        loop {
            match (running.tree.attend(&mut running.pumps, task)?, &launch.agent) {
                (Message::Stopped, Some(agent)) => agent.on_stop(),
                (ending, _) => return Ok((served, ending)),
            }
        }
    };
    let heeds_interrupt = launch.ignored_signals >> (libc::SIGINT - 1) & 1 == 0;
    let outcome = if heeds_interrupt { task.in_foreground(see_through) } else { see_through() };
    if let Some(limit) = running.tree.watch.limit_passed() {
        // Say why it was killed. For a job whose run is over, nothing else would.
        let notice = format!(
            "belay: killed {}: it passed `{}` under [limits]\n",
            printable(launch.file),
            limit.key()
        );
        let _ = caller.with_task(Task::new(Some(GRACE))).write(2, notice.as_bytes());
    }
    let (served, ending) = outcome?;
    let (status, leaves_others) = match ending {
        Message::Exited { status, leaves_others } => (status, leaves_others),
        other => return Err(failure_of(other)),
    };
    running.pumps.drain(task)?;
    running.tree.check_disks()?;
    if let Some(served) = served {
        // The supervisor kept stderr in order to explain refusals. Holding it any longer would keep
        // a pipe's reader waiting after all the processes had closed it.
        served.caller.write().set_descriptor(2, None);
    }
    if leaves_others {
        running.leave_behind(launch);
    }
    let exit = match libc::WIFSIGNALED(status) {
        true => Exit::Signal(libc::WTERMSIG(status) as u8),
        false => Exit::Code(libc::WEXITSTATUS(status) as u8),
    };
    task.settle_interrupt(exit == Exit::Signal(libc::SIGINT as u8))?;
    Ok(exit)
}

/// Also returns the relay, if one stands in for the listener.
fn start(
    launch: &Launch,
    plumbing: &Plumbing,
    confinement: &Confinement,
) -> Result<(Keeper, Option<Listener>), Errno> {
    let is_relayed = confinement.supervision() == Supervision::Relayed;
    let ends = is_relayed.then(Listener::relay).transpose()?;
    let relay = ends.as_ref().map(|(own, keepers)| [keepers.as_raw_fd(), own.as_raw_fd()]);
    let restraints = Restraints { relay, ..confinement.restraints() };
    Ok((Keeper::start(launch, plumbing.descriptors.clone(), restraints)?, ends.map(|(own, _)| own)))
}

impl Running {
    fn supervise(
        &self,
        launch: &Launch,
        process: i32,
        listener: Listener,
        confinement: &Confinement,
    ) -> Result<Arc<TreeState>, Errno> {
        let mut state = TreeState::new(
            Arc::clone(&self.session.state),
            listener,
            self.tree.tracer(),
            Arc::clone(&self.tree.watch),
            confinement.setup.map_or(0, |setup| setup.landlock_abi),
            served_caller(launch, &self.tree.service),
        );
        state.signal_job = launch.signal_job.clone();
        if let Some(agent) = &launch.agent {
            let session = &self.session.state;
            session.agent.get_or_init(|| AgentProcesses::new(Arc::clone(agent))).admit(process)?;
            let input = launch.caller.descriptor(0).filter(|_| agent.has_terminal());
            let terminal = input.and_then(|input| input.host_file().ok()?);
            terminal.inspect(|terminal| state.given_terminal.note_given(terminal));
            state.is_agents = true;
            self.tree.watch.make_long_lived();
        }
        let state = Arc::new(state);
        Supervisor::start(Arc::clone(&state), Arc::clone(&confinement.table)).map(|()| state)
    }

    /// Has a thread look after what the program left running. With none to be had, that is killed.
    fn leave_behind(self, launch: &Launch) {
        let presence = (launch.on_remains)(self.tree.remains());
        let watching = launch.caller.task().spawn(move |_| {
            // Locals are dropped in reverse order: the tree is killed first, and only then is the
            // shell told that it has gone.
            let _presence = presence;
            let mut running = self;
            running.tree.watch_remains(&mut running.pumps);
        });
        if let Err(errno) = watching {
            let (name, cause) = (printable(launch.file), Error::Os(errno));
            let notice = format!("belay: killed what {name} left running: {cause}\n");
            let _ = launch.caller.write(2, notice.as_bytes());
        }
    }
}

/// The caller in whose name the supervisor acts. It keeps stderr alone, for explaining refusals.
fn served_caller(launch: &Launch, task: &Task) -> Caller {
    let mut served = launch.caller.for_command(launch.words).with_task(task.clone());
    for (number, _) in launch.caller.descriptors().filter(|(number, _)| *number != 2) {
        served.set_descriptor(number, None);
    }
    served
}

/// A pidfd cannot come to mean another process, as an id can.
fn signaller(process: i32) -> Option<Signaller> {
    let handle = rustix::process::pidfd_open(Pid::from_raw(process)?, PidfdFlags::empty()).ok()?;
    Some(Arc::new(move |signal| {
        Signal::from_named_raw(signal.into())
            .is_some_and(|signal| rustix::process::pidfd_send_signal(&handle, signal).is_ok())
    }))
}

fn failure_of(message: Message) -> Failure {
    match message {
        Message::CannotExecute(errno) => Failure::Exec(errno),
        Message::CannotStart(errno) => errno.into(),
        Message::CannotConfine(errno) => lacking("Landlock failed", errno),
        Message::CannotSupervise(errno @ Errno::BUSY) => {
            let advice = if is_supervised() { String::new() } else { format!(". {ADVICE}") };
            Failure::Start(format!("{}{advice}", why_unsupervised(errno)))
        }
        Message::CannotSupervise(errno) => lacking(why_unsupervised(errno), errno),
        _ => Failure::Start("the process that looks after it was killed".into()),
    }
}

fn why_unsupervised(errno: Errno) -> &'static str {
    match errno {
        Errno::BUSY if is_supervised() => {
            "this belay runs inside another, and supervisors do not nest"
        }
        Errno::BUSY => "another sandbox already supervises this process through seccomp",
        Errno::PERM => "belay may neither supervise nor trace a program here",
        _ => "seccomp supervision, which needs Linux 5.19, failed",
    }
}
