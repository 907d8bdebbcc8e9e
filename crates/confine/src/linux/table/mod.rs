//! The table of system calls: which pass, which fail, and which the supervisor serves, and how.
//!
//! Both the seccomp filter and the supervisor's dispatch come from it. Every call of Linux 6.17 has
//! exactly one rule. A newer call has none and fails with `ENOSYS`, which programs take as a sign
//! to use an older one.
//!
//! Ask of each new rule: can the call read or change a file, reach the network or touch another
//! process in a way that neither the gate nor Landlock sees?

/// The numbers of the named calls. Those after the semicolon exist only on x86-64.
macro_rules! calls {
    ($($call:ident)* $(; $($legacy:ident)*)?) => {
        &[
            $(linux_raw_sys::general::$call,)*
            $($(#[cfg(target_arch = "x86_64")] linux_raw_sys::general::$legacy,)*)?
        ]
    };
}

mod files;
mod ioctls;
mod ipc;
mod network;
mod passed;
mod processes;
mod refused;
mod status;

pub use refused::{PROBE, PROBE_ANSWER};

use super::calls::Handler;
use super::filter::{self, Rules};

pub type Table = Rules<Handler>;
type Action = filter::Action<Handler>;

/// How much a supervisor looks after. Landlock holds the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supervision {
    /// Everything: `confine = "full"`.
    Full,
    /// The changes that Landlock does not see, such as a file's mode: `confine = "landlock"`.
    BlindSpots,
    /// As `BlindSpots`, but there is no listener to be had, so the keeper relays the calls.
    Relayed,
    /// As `BlindSpots`, but no supervisor can be had, so those changes are refused.
    Unavailable,
}

/// What the table depends on.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub supervision: Supervision,
    pub landlock_abi: i64,
    pub is_network_open: bool,
    /// An open network has rules for addresses, which each datagram must then meet.
    pub judges_datagrams: bool,
    pub can_trace: bool,
    /// The tree holds an agent's own process, whose memory and descriptors are not the others'.
    pub is_agent: bool,
    /// The tree is to see what other trees have open. That makes each `stat` slower.
    pub inspects_processes: bool,
}

impl Setup {
    /// Whether Landlock is enough to keep signals where they belong. It cannot tell an agent from
    /// the rest of its tree.
    fn leaves_signals_to_landlock(self) -> bool {
        self.landlock_abi >= super::landlock::ABI_WITH_SCOPES && !self.is_agent
    }

    /// For a call that is left to Landlock when it is not fully supervised.
    fn serve(self, handler: Handler) -> Action {
        self.if_full(Action::Serve(handler))
    }

    fn if_full(self, action: Action) -> Action {
        if self.supervision == Supervision::Full { action } else { Action::Pass }
    }

    /// For a call that Landlock would let change any of the user's files.
    fn serve_blind_spot(self, handler: Handler) -> Action {
        match self.supervision {
            Supervision::Unavailable => Action::Fail(libc::EPERM),
            _ => Action::Serve(handler),
        }
    }
}

pub fn build(setup: Setup) -> Table {
    let mut table = Table::default();
    passed::add(&mut table);
    refused::add(&mut table);
    ioctls::add(&mut table);
    files::add(&mut table, setup);
    status::add(&mut table, setup);
    ipc::add(&mut table, setup);
    network::add(&mut table, setup);
    processes::add(&mut table, setup);
    table
}

/// Whether this call never fails with `EINTR` natively. If a signal broke it off, it was then only
/// waiting for the supervisor, and must be restarted.
pub fn must_restart(table: &Table, call: u32, arguments: &[u64; 6]) -> bool {
    // These may be handed back and then block in the kernel, where `EINTR` is right. For message
    // queues on x86-64, the keeper can tell that wait from one for the supervisor.
    let transfers: &[u32] = calls! {
        __NR_write __NR_writev __NR_sendto __NR_sendmsg __NR_sendmmsg __NR_recvfrom __NR_recvmsg
    };
    let queues: &[u32] = calls!(__NR_msgsnd __NR_msgrcv);
    let may_wait =
        transfers.contains(&call) || !cfg!(target_arch = "x86_64") && queues.contains(&call);
    matches!(table.action(call, arguments), Action::Serve(_)) && !may_wait
}

#[cfg(test)]
mod tests {
    use linux_raw_sys::general::{__NR_file_setattr, __NR_pidfd_send_signal};

    use super::*;

    fn setups() -> impl Iterator<Item = Setup> {
        let modes = [
            Supervision::Full,
            Supervision::BlindSpots,
            Supervision::Relayed,
            Supervision::Unavailable,
        ];
        modes.into_iter().flat_map(|supervision| {
            [(2, false), (9, true)].map(|(landlock_abi, is_open)| Setup {
                supervision,
                landlock_abi,
                is_network_open: is_open,
                judges_datagrams: is_open,
                can_trace: is_open,
                is_agent: is_open,
                inspects_processes: is_open,
            })
        })
    }

    #[test]
    fn the_filter_and_the_dispatcher_agree_on_every_call() {
        setups().for_each(|setup| build(setup).assert_that_the_program_agrees());
    }

    #[test]
    fn every_known_call_has_a_rule_and_newer_ones_fail() {
        // The architectures share their numbers from `pidfd_send_signal` on.
        let own = if cfg!(target_arch = "x86_64") { [0..336, 0..0] } else { [0..244, 260..295] };
        let known = own.into_iter().flatten().chain(__NR_pidfd_send_signal..=__NR_file_setattr);
        for table in setups().map(build) {
            let missing: Vec<_> = known.clone().filter(|&call| !table.has_rule_for(call)).collect();
            assert!(missing.is_empty(), "{missing:?}");
            let newer = table.action(__NR_file_setattr + 1, &[0; 6]);
            assert!(matches!(newer, Action::Fail(libc::ENOSYS)));
        }
    }
}
