//! The signals that end the `belay` command. A library never catches them: that is process-wide.

#![allow(unsafe_code, reason = "only a handler can tell who sent a signal")]

use std::io::Read;
use std::os::fd::{IntoRawFd, RawFd};
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::Relaxed, Ordering::SeqCst};
use std::time::{Duration, Instant};

use belay_host::{Result, errno_of};
use libc::{c_int, c_void, siginfo_t};

/// The descriptor that the handler writes to, or -1.
static WRITER: AtomicI32 = AtomicI32::new(-1);
/// How many signals from the terminal have been caught, but not yet passed on by the watcher.
static UNDER_WAY: AtomicI32 = AtomicI32::new(0);
/// Signal 1 is the lowest bit.
static IGNORED_AT_START: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, Debug)]
pub struct Caught {
    pub number: u8,
    /// A terminal sends its signals to the whole foreground group, programs included.
    pub is_from_terminal: bool,
}

/// The thread that passes signals on. Until it is started they wait in its pipe, so a short run
/// need not start it at all.
#[must_use]
pub struct Watcher(Box<dyn FnOnce() + Send>);

impl Watcher {
    /// Takes in what [`send_to`] writes.
    pub(crate) fn new(
        mut reader: impl Read + Send + 'static,
        mut receive: impl FnMut(Caught) + Send + 'static,
        at_end: impl FnOnce() + Send + 'static,
    ) -> Self {
        Self(Box::new(move || {
            let mut message = [0; 2];
            while reader.read_exact(&mut message).is_ok() {
                receive(Caught { number: message[0], is_from_terminal: message[1] != 0 });
                UNDER_WAY.fetch_sub(message[1].into(), SeqCst);
            }
            at_end();
        }))
    }

    /// If there is no thread to be had, signals kill the process outright.
    pub fn start(self) {
        if std::thread::Builder::new().stack_size(128 << 10).spawn(self.0).is_err() {
            set_action(libc::SIG_DFL);
        }
    }
}

/// Has `receive` called for each SIGHUP, SIGINT and SIGTERM that is not ignored.
pub fn watch(receive: impl FnMut(Caught) + Send + 'static) -> Result<Watcher> {
    let (reader, writer) = std::io::pipe().map_err(|error| errno_of(&error))?;
    send_to(writer.into_raw_fd());
    Ok(Watcher::new(reader, receive, || ()))
}

/// Has the watcher also hear when the terminal is resized, and when the process is continued.
pub fn watch_terminal() {
    set_action_of(&[libc::SIGWINCH, libc::SIGCONT], handle as *const () as usize);
}

/// Stops the process's whole group, as Ctrl-Z does, and returns once it has been continued.
pub fn stop_group() {
    // SAFETY: a zeroed set is valid, and the other arguments are numbers.
    unsafe {
        let mut stop: libc::sigset_t = std::mem::zeroed();
        libc::sigaddset(&mut stop, libc::SIGTSTP);
        // Another thread may take the group's signal, and this one would run on for a moment. So it
        // sends itself one too. If the group's stops the process first, the kernel discards this
        // one on SIGCONT, and there is only one stop.
        libc::pthread_sigmask(libc::SIG_BLOCK, &stop, std::ptr::null_mut());
        libc::raise(libc::SIGTSTP);
        libc::kill(0, libc::SIGTSTP);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &stop, std::ptr::null_mut());
    }
}

/// Waits for the watcher to pass on what the terminal has sent.
pub fn catch_up() {
    let mut start = None;
    while UNDER_WAY.load(SeqCst) > 0 {
        std::thread::sleep(Duration::from_micros(200));
        // The kernel may merge two signals into one on their way to a worker's front, and the count
        // would then never reach zero.
        if start.get_or_insert_with(Instant::now).elapsed() > Duration::from_secs(1) {
            UNDER_WAY.store(0, SeqCst);
        }
    }
}

/// From now on the signals that are caught are not passed on.
pub fn stop_sending() {
    WRITER.store(-1, Relaxed);
}

/// Catches the signals, and writes each to a descriptor, which must stay open. A message is two
/// bytes: the number, and 1 if the terminal sent it.
pub fn send_to(writer: RawFd) {
    WRITER.store(writer, Relaxed);
    set_action(handle as *const () as usize);
}

/// The signals that the `belay` command was started ignoring, as under `nohup`. A library has none.
pub fn ignored_at_start() -> impl Iterator<Item = u8> {
    let ignored = IGNORED_AT_START.load(Relaxed);
    (1..=64).filter(move |signal| ignored >> (signal - 1) & 1 != 0)
}

pub(crate) fn note_ignored() {
    // The shell numbers signals as Linux does.
    if cfg!(target_os = "linux") {
        // Language runtimes ignore these two for their own purposes. They are not passed on as
        // ignored, since pipelines and `wait` depend on them.
        let passed_on = (1..=64).filter(|signal| !matches!(*signal, libc::SIGPIPE | libc::SIGCHLD));
        let bits = passed_on.filter(|signal| is_ignored(*signal)).map(|signal| 1 << (signal - 1));
        IGNORED_AT_START.store(bits.sum(), Relaxed);
    }
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: a zeroed `sigaction` is valid, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

fn set_action(handler: libc::sighandler_t) {
    set_action_of(&[libc::SIGHUP, libc::SIGINT, libc::SIGTERM], handler);
}

fn set_action_of(signals: &[c_int], handler: libc::sighandler_t) {
    for &signal in signals {
        if is_ignored(signal) {
            continue;
        }
        // SAFETY: a zeroed `sigaction` is valid, and the handler makes only async-signal-safe calls.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = handler;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

/// Ends the process by `signal`, so that its parent sees what it would have seen of bash.
pub fn die_of(signal: u8) {
    // SAFETY: the default action runs no code of ours.
    unsafe {
        libc::signal(signal.into(), libc::SIG_DFL);
        libc::raise(signal.into());
    }
}

extern "C" fn handle(signal: c_int, information: *mut siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes valid information.
    let is_from_terminal = unsafe { (*information).si_pid() } == 0;
    UNDER_WAY.fetch_add(is_from_terminal.into(), SeqCst);
    let writer @ 0.. = WRITER.load(Relaxed) else { return };
    let message = [signal as u8, is_from_terminal.into()];
    // SAFETY: the pipe stays open for good, and writing to it fails, and so sets errno, only when
    // it is full.
    unsafe { libc::write(writer, message.as_ptr().cast(), message.len()) };
}
