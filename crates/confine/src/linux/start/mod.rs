//! Starting a program beneath a keeper.
//!
//! The keeper is a small process that stays as the subreaper of one program's whole tree. It says
//! when the program ends, and kills the tree when its channel closes, as it does if belay dies.
//!
//! It shares belay's memory instead of forking, so that starting costs the same in a large host
//! process. It and the child therefore run on raw system calls alone: no allocation, no locks, no
//! thread-local storage, and no panics.

mod channel;
mod child;
mod keeper;

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use belay_gate::Errno;
pub use channel::{HANDOVER, Message};
use rustix::net::{AddressFamily, Shutdown, SocketFlags, SocketType};

use super::raw::{self, checked};
use super::tracer::{Board, MustRestart, Tracer};
use crate::Launch;

const STACK_WORDS: usize = 4096;

/// What the child takes on before it executes the program.
pub struct Restraints<'a> {
    pub ruleset: Option<&'a OwnedFd>,
    pub filter: &'a [libc::sock_filter],
    pub wants_listener: bool,
    /// The ends of a socket that stands in for the listener: the keeper's, then the supervisor's.
    /// Neither may be descriptor 0.
    pub relay: Option<[RawFd; 2]>,
    /// Whether each supervised call can safely be performed twice.
    pub may_repeat_calls: bool,
    pub must_restart: MustRestart,
}

/// All that the keeper and the child read. It stays put until the keeper has been reaped.
struct Plan {
    file: CString,
    /// Owns what `arguments` and `environment` point at.
    _strings: Vec<CString>,
    arguments: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    folder: RawFd,
    /// The terminal that was made for an agent. As a shell would, the keeper leads a session on it,
    /// and runs the program as the foreground job. If the program led the session itself, the
    /// kernel would ignore its Ctrl-Z.
    terminal: Option<RawFd>,
    umask: Option<u32>,
    ignored_signals: u64,
    /// Each resource, with its soft and hard limit.
    resource_limits: Vec<(u32, [u64; 2])>,
    descriptors: Arrangement,
    ruleset: Option<RawFd>,
    filter: Vec<libc::sock_filter>,
    wants_listener: bool,
    relay: Option<[RawFd; 2]>,
    may_repeat_calls: bool,
    board: Arc<Board>,
    /// The bytes that the program wrote, which the keeper stores before it reports the exit.
    written: AtomicU64,
    /// The keeper's end of the channel, and belay's.
    channel: RawFd,
    other_end: RawFd,
    /// The tops of the keeper's stack and the child's.
    stacks: [*mut libc::c_void; 2],
    _stack_memory: Box<[MaybeUninit<u128>]>,
}

/// How the child gets its descriptors. Each pair is a number, and the descriptor to put there.
struct Arrangement {
    /// Descriptors that sit on a number which the program is to get. They are first copied to a
    /// free one, so that placing the others does not overwrite them.
    parked: Vec<(RawFd, RawFd)>,
    given: Vec<(RawFd, RawFd)>,
    /// Where the channel is once they have been parked.
    channel: RawFd,
}

impl Arrangement {
    fn new(mut given: Vec<(RawFd, RawFd)>, mut channel: RawFd) -> Self {
        let (wanted, sources): (Vec<_>, Vec<_>) = given.iter().copied().unzip();
        // Any number that is not listed will do, even one in use: the child needs no other
        // descriptor.
        let taken = [&wanted[..], &sources, &[channel]].concat();
        let spots = (0..).filter(|spot| !taken.contains(spot));
        let needed = given.iter_mut().map(|(_, source)| source).chain([&mut channel]);
        let in_the_way = needed.filter(|source| wanted.contains(source));
        let park = |(source, spot)| (spot, std::mem::replace(source, spot));
        let parked = in_the_way.zip(spots).map(park).collect();
        Self { parked, given, channel }
    }
}

pub(super) struct Keeper {
    pub process: i32,
    pub channel: Arc<OwnedFd>,
    plan: Box<Plan>,
}

// SAFETY: the plan's pointers lead only into memory that it owns, and belay never uses them again.
unsafe impl Send for Keeper {}
// SAFETY: as above.
unsafe impl Sync for Keeper {}

impl Keeper {
    pub(super) fn start(
        launch: &Launch,
        descriptors: Vec<(RawFd, RawFd)>,
        restraints: Restraints,
    ) -> Result<Self, Errno> {
        let (channel, far_end) = rustix::net::socketpair(
            AddressFamily::UNIX,
            SocketType::SEQPACKET,
            SocketFlags::CLOEXEC,
            None,
        )?;
        let for_trust = launch.caller.trust_variables(launch.environment);
        let variables = launch.environment.iter().chain(&for_trust);
        let variables = variables.map(|(name, value)| [name, &b"="[..], value].concat());
        let words = launch.words.iter().skip(usize::from(launch.name.is_some())).cloned();
        let words = launch.name.map(Vec::from).into_iter().chain(words);
        let strings = words.chain(variables).map(c_string).collect::<Vec<_>>();
        let limits = launch.resource_limits.iter();
        let pointers = |strings: &[CString]| {
            strings.iter().map(|text| text.as_ptr()).chain([std::ptr::null()]).collect()
        };
        let (arguments, environment) = strings.split_at(launch.words.len());
        let mut stack_memory = Box::new_uninit_slice(2 * STACK_WORDS);
        let bottom: *mut MaybeUninit<u128> = stack_memory.as_mut_ptr();
        let has_terminal = launch.agent.as_ref().is_some_and(|agent| agent.has_terminal());
        let plan = Box::new(Plan {
            file: c_string(launch.file.to_vec()),
            arguments: pointers(arguments),
            environment: pointers(environment),
            _strings: strings,
            folder: launch.caller.folder().as_fd().as_raw_fd(),
            terminal: descriptors.iter().find(|it| has_terminal && it.0 == 0).map(|it| it.1),
            umask: launch.caller.own_umask(),
            ignored_signals: launch.ignored_signals,
            resource_limits: limits.map(|(kind, it)| (*kind as u32, [it.soft, it.hard])).collect(),
            descriptors: Arrangement::new(descriptors, far_end.as_raw_fd()),
            ruleset: restraints.ruleset.map(AsRawFd::as_raw_fd),
            filter: restraints.filter.to_vec(),
            wants_listener: restraints.wants_listener,
            written: AtomicU64::new(0),
            relay: restraints.relay,
            may_repeat_calls: restraints.may_repeat_calls,
            board: Board::new(restraints.must_restart).into(),
            channel: far_end.as_raw_fd(),
            other_end: channel.as_raw_fd(),
            stacks: [1, 2].map(|count| bottom.wrapping_add(count * STACK_WORDS).cast()),
            _stack_memory: stack_memory,
        });
        // None of the host's handlers may run in the keeper, which keeps this mask for life.
        let mask = raw::set_signal_mask(u64::MAX);
        let argument = std::ptr::from_ref::<Plan>(&plan).cast_mut().cast();
        // SAFETY: the keeper has a stack of its own, and only reads the plan, which `drop` keeps
        // until the keeper is gone. With no exit signal, the host's own `wait` never sees it.
        let process =
            checked(unsafe { libc::clone(keeper::main, plan.stacks[0], libc::CLONE_VM, argument) });
        raw::set_signal_mask(mask);
        Ok(Self { process: process? as i32, channel: channel.into(), plan })
    }

    /// Known once the program has exited.
    pub(super) fn bytes_written(&self) -> u64 {
        self.plan.written.load(SeqCst)
    }

    pub(super) fn tracer(&self) -> Tracer {
        Tracer::new(self.process, Arc::clone(&self.channel), Arc::clone(&self.plan.board))
    }

    /// Waits for the next message.
    pub(super) fn receive(&self) -> Message {
        channel::receive(&self.channel)
    }

    /// Has the keeper kill the whole tree at once.
    pub(super) fn kill_tree(&self) {
        let _ = rustix::net::shutdown(&self.channel, Shutdown::Write);
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.kill_tree();
        // SAFETY: no status is asked for, so the call writes nothing.
        let reap =
            || checked(unsafe { libc::waitpid(self.process, std::ptr::null_mut(), libc::__WALL) });
        let _ = rustix::io::retry_on_intr(reap);
    }
}

/// As in bash, a string ends at its first NUL.
fn c_string(mut bytes: Vec<u8>) -> CString {
    bytes.truncate(bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len()));
    CString::new(bytes).unwrap_or_default()
}
