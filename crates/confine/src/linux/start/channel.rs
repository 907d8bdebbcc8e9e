//! The messages that the keeper and the child send to belay.
//!
//! Sending runs in the keeper, so it must not allocate or touch `errno`.

use std::os::fd::{OwnedFd, RawFd};

use belay_gate::Errno;
use belay_host::handover;

use super::super::raw::{Outcome, system_call};

/// Marks the one `sendmsg` that the filter must let pass.
///
/// The child sends the listener to belay after it has installed the filter. If that call were
/// supervised it would wait for ever, since the supervisor has no listener yet. So the child passes
/// this as a fourth argument, which `sendmsg` ignores and the filter tests.
pub const HANDOVER: u32 = 0x6265_6c61;

/// What travels on the channel: one of these, then two numbers.
#[derive(Clone, Copy)]
#[repr(i32)]
pub enum Tag {
    Confined,
    CannotStart,
    CannotConfine,
    CannotSupervise,
    CannotExecute,
    Exited,
    Stopped,
}

pub enum Message {
    /// The child is about to execute the program.
    Confined {
        process: i32,
        listener: Option<OwnedFd>,
    },
    CannotStart(Errno),
    CannotConfine(Errno),
    CannotSupervise(Errno),
    CannotExecute(Errno),
    /// `status` is as `wait` gives it.
    Exited {
        status: i32,
        leaves_others: bool,
    },
    /// A program that has a terminal of its own has been stopped, as by Ctrl-Z.
    Stopped,
    /// The keeper has gone, and the whole tree with it.
    Closed,
}

pub fn send(channel: RawFd, tag: Tag, numbers: [i32; 2], attached: Option<RawFd>) -> Outcome {
    #[repr(C)]
    struct Rights {
        header: libc::cmsghdr,
        fd: RawFd,
    }
    let mut body = [tag as i32, numbers[0], numbers[1]];
    let mut part = libc::iovec { iov_base: body.as_mut_ptr().cast(), iov_len: size_of_val(&body) };
    // SAFETY: both are plain C structures, for which all zeros is a valid value.
    let (mut message, mut rights): (libc::msghdr, Rights) = unsafe { std::mem::zeroed() };
    (message.msg_iov, message.msg_iovlen) = (&raw mut part, 1);
    if let Some(fd) = attached {
        rights.header.cmsg_len = (size_of::<libc::cmsghdr>() + size_of::<RawFd>()) as _;
        (rights.header.cmsg_level, rights.header.cmsg_type) = (libc::SOL_SOCKET, libc::SCM_RIGHTS);
        rights.fd = fd;
        (message.msg_control, message.msg_controllen) =
            ((&raw mut rights).cast(), size_of::<Rights>() as _);
    }
    let (flags, mark) = (libc::MSG_NOSIGNAL, HANDOVER);
    // SAFETY: everything that the message points at lives until the call returns.
    unsafe { system_call!(libc::SYS_sendmsg, channel, &raw const message, flags, mark) }
}

/// Waits for the next message.
pub fn receive(channel: &OwnedFd) -> Message {
    let mut bytes = [0; 12];
    let received = rustix::io::retry_on_intr(|| match handover::receive(channel, &mut bytes) {
        // The kernel reports this once if the keeper ended with a request unread. The messages that
        // it sent before can still be read.
        Err(Errno::CONNRESET) => Err(Errno::INTR),
        received => received,
    });
    let Some((_, listener)) = received.ok().filter(|(length, _)| *length == bytes.len()) else {
        return Message::Closed;
    };
    let [tag, first, second] =
        [0, 1, 2].map(|index| i32::from_ne_bytes(bytes.as_chunks().0[index]));
    let errno = || Errno::from_raw_os_error(first);
    let is = |wanted: Tag| tag == wanted as i32;
    match () {
        () if is(Tag::Confined) => Message::Confined { process: first, listener },
        () if is(Tag::Exited) => Message::Exited { status: first, leaves_others: second != 0 },
        () if is(Tag::Stopped) => Message::Stopped,
        () if is(Tag::CannotConfine) => Message::CannotConfine(errno()),
        () if is(Tag::CannotSupervise) => Message::CannotSupervise(errno()),
        () if is(Tag::CannotExecute) => Message::CannotExecute(errno()),
        () => Message::CannotStart(errno()),
    }
}
