//! What each program takes on before it starts: a Landlock ruleset and a seccomp filter.
//!
//! If the mode that the policy names cannot be had, programs are refused. No weaker one is chosen
//! in silence.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use belay_gate::{Caller, Errno, Error};
use belay_host::is_shortage;
use belay_policy::{Confine, Policy};
use rustix::thread::{CapabilitySet, capabilities};

use super::raw::checked;
use super::start::Restraints;
use super::table::{self, Setup, Supervision, Table};
use super::{filter, landlock, processes, tracer};
use crate::Failure;

pub const ADVICE: &str = "To see the choices, the user can run: belay doctor";

/// The default is `confine = "none"`.
#[derive(Default)]
pub struct Confinement {
    pub table: Arc<Table>,
    pub setup: Option<Setup>,
    ruleset: Option<Arc<OwnedFd>>,
    filter: Vec<libc::sock_filter>,
}

impl Confinement {
    /// The confinement that the policy names. For a weaker mode than `full`, it also tells the user
    /// what that gives up.
    pub fn new(caller: &Caller, is_agent: bool) -> Result<Self, Failure> {
        let policy = caller.rights();
        // Landlock can only grant a folder that exists.
        let _ = caller.gate().prepare_scratch();
        let (made, given_up) = match policy.confine() {
            Confine::Full if let Some(cause) = why_memory_is_closed() => {
                return Err(Failure::Start(format!("{cause}. {ADVICE}")));
            }
            Confine::Full => return Self::with(policy, Supervision::Full, is_agent),
            _ if is_agent => {
                let problem = "an agent's own rights can be kept from what it starts only with confine = \"full\"";
                return Err(Failure::Start(problem.into()));
            }
            Confine::Landlock => (
                Self::with(policy, Supervision::BlindSpots, false)?,
                "programs are held to the allowed folders and to no other rule, and what they do cannot be undone",
            ),
            Confine::None => {
                (Self::default(), "programs are not confined, and what they do cannot be undone")
            }
        };
        announce(caller, given_up);
        match made.setup.and_then(|_| why_memory_is_closed()) {
            Some(cause) => Self::without_supervisor(caller, cause),
            None => Ok(made),
        }
    }

    /// For `confine = "landlock"`: the next way to try, after a program failed to get its supervisor.
    pub fn fallback(&self, caller: &Caller, cause: &str) -> Result<Self, Failure> {
        // Relaying cannot work inside another belay, whose supervisor would get the calls before
        // the keeper did.
        match self.supervision() == Supervision::BlindSpots && !is_supervised() {
            true => Self::with(caller.rights(), Supervision::Relayed, false),
            false => Self::without_supervisor(caller, cause),
        }
    }

    fn without_supervisor(caller: &Caller, cause: &str) -> Result<Self, Failure> {
        let made = Self::with(caller.rights(), Supervision::Unavailable, false)?;
        announce(
            caller,
            &format!("programs cannot set the mode, owner or times of any file: {cause}"),
        );
        Ok(made)
    }

    fn with(policy: &Policy, supervision: Supervision, is_agent: bool) -> Result<Self, Failure> {
        let unavailable = |errno| lacking("Landlock is not available", errno);
        let (landlock_abi, is_network_open) =
            (landlock::abi().map_err(unavailable)?, policy.is_network_open());
        let ruleset = match supervision {
            Supervision::Full => landlock::beneath_supervisor(landlock_abi, policy),
            _ => landlock::alone(landlock_abi, policy),
        };
        let judges_datagrams =
            is_network_open && policy.limited_hosts().any(|hosts| !hosts.needs_name());
        let setup = Setup {
            supervision,
            landlock_abi,
            is_network_open,
            judges_datagrams,
            can_trace: tracer::is_available(),
            is_agent,
            inspects_processes: false,
        };
        Ok(Self::of(setup, ruleset.map_err(unavailable)?.into()))
    }

    fn of(setup: Setup, ruleset: Arc<OwnedFd>) -> Self {
        let table = Arc::new(table::build(setup));
        let mut filter = table.compile();
        if setup.supervision == Supervision::Relayed {
            filter::divert_to_tracer(&mut filter);
        }
        Self { filter, table, setup: Some(setup), ruleset: Some(ruleset) }
    }

    /// The same, for a tree that is to see what other trees have open.
    pub fn for_inspection(&self) -> Option<Self> {
        Some(Self::of(Setup { inspects_processes: true, ..self.setup? }, self.ruleset.clone()?))
    }

    pub fn supervision(&self) -> Supervision {
        self.setup.map_or(Supervision::Unavailable, |setup| setup.supervision)
    }

    pub fn restraints(&self) -> Restraints<'_> {
        let table = Arc::clone(&self.table);
        Restraints {
            must_restart: Box::new(move |call, arguments| {
                table::must_restart(&table, call, arguments)
            }),
            may_repeat_calls: self.supervision() == Supervision::BlindSpots,
            ruleset: self.ruleset.as_deref(),
            filter: &self.filter,
            wants_listener: matches!(
                self.supervision(),
                Supervision::Full | Supervision::BlindSpots
            ),
            relay: None,
        }
    }
}

fn announce(caller: &Caller, given_up: &str) {
    let notice = format!("belay: confine = \"{}\": {given_up}\n", caller.rights().confine().name());
    let _ = caller.write(2, notice.as_bytes());
}

/// Blames the kernel, unless the cause is only a shortage of descriptors or memory.
pub fn lacking(problem: &str, errno: Errno) -> Failure {
    match is_shortage(errno) {
        true => errno.into(),
        false => Failure::Start(format!("{problem} ({}). {ADVICE}", Error::Os(errno))),
    }
}

/// Why the supervisor could read no program's memory, and so no call's arguments, if that is so.
pub fn why_memory_is_closed() -> Option<&'static str> {
    match processes::read("/proc/sys/kernel/yama/ptrace_scope").ok()??.trim() {
        "2" if !may_trace_anyone() => Some(
            "Yama's ptrace_scope is 2, so belay may not read the arguments of a program's calls (root can run `sysctl kernel.yama.ptrace_scope=1`)",
        ),
        "3" => Some(
            "Yama's ptrace_scope is 3, so belay may not read the arguments of a program's calls (only a reboot can lower it)",
        ),
        _ => None,
    }
}

pub fn may_trace_anyone() -> bool {
    capabilities(None).is_ok_and(|sets| sets.effective.contains(CapabilitySet::SYS_PTRACE))
}

/// Whether this process is itself a program under belay.
pub fn is_supervised() -> bool {
    // SAFETY: no kernel knows this option, so the call does nothing.
    let answer =
        checked(unsafe { libc::prctl(table::PROBE as i32, 0usize, 0usize, 0usize, 0usize) });
    answer.is_err_and(|errno| errno.raw_os_error() == table::PROBE_ANSWER)
}
