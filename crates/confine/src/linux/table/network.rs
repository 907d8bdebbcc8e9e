//! The calls that make a socket, give one an address, or carry data through one.

use libc::{AF_INET, AF_INET6, AF_NETLINK, AF_UNIX, EACCES, EOPNOTSUPP, EPROTONOSUPPORT};
use libc::{
    IPPROTO_TCP, MSG_FASTOPEN, SOCK_CLOEXEC, SOCK_NONBLOCK, SOCK_STREAM, SOL_SOCKET, SOL_TCP,
};
use linux_raw_sys::general as number;

use super::super::calls::{Handler, JOINING_OPTIONS, UDP_NUMBERS};
use super::super::filter::argument;
use super::super::landlock::ABI_WITH_NETWORK;
use super::super::start::HANDOVER;
use super::{Action, Setup, Supervision, Table};

pub fn add(table: &mut Table, setup: Setup) {
    match setup.supervision == Supervision::Full || setup.is_network_open {
        true => table.always(
            calls!(__NR_socket),
            setup.serve(|call, [a, b, c, ..]| call.socket(a as i32, b as i32, c as i32)),
        ),
        false => add_sockets_that_landlock_holds(table, setup),
    }
    let is_local = (argument(0).is(AF_UNIX), Action::Pass);
    table.choose(number::__NR_socketpair, &[is_local], Action::Fail(EOPNOTSUPP));

    let mut serve = |calls: &[u32], handler| table.always(calls, setup.serve(handler));
    serve(calls!(__NR_connect), |call, [a, b, c, ..]| call.connect(a as i32, b, c as u32));
    serve(calls!(__NR_bind), |call, [a, b, c, ..]| call.bind(a as i32, b, c as u32));
    serve(calls!(__NR_listen), |call, [a, b, ..]| call.listen(a as i32, b as i32));

    add_transfers(table, setup);
    add_options(table, setup);
}

/// Whether the supervisor sends the datagrams, because programs' UDP sockets are mute.
fn sends_for_programs(setup: Setup) -> bool {
    setup.supervision == Supervision::Full && !setup.is_network_open
}

fn add_transfers(table: &mut Table, setup: Setup) {
    // TCP Fast Open connects without a call of `connect`, and Landlock does not see it either.
    let fast_open = |flags| (argument(flags).has_any(MSG_FASTOPEN), Action::Fail(EOPNOTSUPP));
    let judged =
        |handler: Handler| if setup.judges_datagrams { setup.serve(handler) } else { Action::Pass };
    let carried = |handler: Handler| {
        let ranges = UDP_NUMBERS.into_iter().filter(move |_| sends_for_programs(setup));
        ranges.map(move |range| {
            let is_within = argument(0).masked(-(range.len() as i64)).is(range.start);
            (is_within, Action::Serve(handler))
        })
    };
    let mut choose = |call, first: &[_], handler, last: &[_], otherwise| {
        let cases = first.iter().copied().chain(carried(handler)).chain(last.iter().copied());
        table.choose(call, &cases.collect::<Vec<_>>(), otherwise);
    };
    let write: Handler = |call, [a, b, c, ..]| call.carry_bytes(a as i32, (b, c), 0, (0, 0));
    choose(number::__NR_write, &[], write, &[], Action::Pass);
    let write_parts: Handler = |call, [a, b, c, ..]| call.carry_parts(a as i32, b, c as u32);
    choose(number::__NR_writev, &[], write_parts, &[], Action::Pass);

    let receive: Handler =
        |call, [a, b, c, d, e, f]| call.receive_bytes(a as i32, (b, c), d as i32, [e, f]);
    choose(number::__NR_recvfrom, &[], receive, &[], Action::Pass);
    let receive_message: Handler =
        |call, [a, b, c, ..]| call.receive_message(a as i32, b, c as i32);
    choose(number::__NR_recvmsg, &[], receive_message, &[], Action::Pass);

    let send: Handler =
        |call, [a, b, c, d, e, f]| call.carry_bytes(a as i32, (b, c), d as i32, (e, f as u32));
    let addressed = match sends_for_programs(setup) {
        true => Action::Serve(send),
        false => judged(|call, [.., e, f]| call.judge_address(e, f as u32)),
    };
    let has_no_address = (argument(5).is(0), Action::Pass);
    choose(number::__NR_sendto, &[fast_open(3)], send, &[has_no_address], addressed);
    choose(
        number::__NR_sendmsg,
        &[fast_open(2), (argument(3).is(HANDOVER), Action::Pass)],
        |call, [a, b, c, ..]| call.carry_message(a as i32, b, c as i32),
        &[],
        judged(|call, [_, b, ..]| call.judge_messages(b, 1)),
    );
    choose(
        number::__NR_sendmmsg,
        &[fast_open(3)],
        |call, [a, b, c, d, ..]| call.carry_messages(a as i32, b, c as u32, d as i32),
        &[],
        judged(|call, [_, b, c, ..]| call.judge_messages(b, c as u32)),
    );
}

/// Joining a multicast group makes the kernel tell the local network, even for a mute socket.
fn add_options(table: &mut Table, setup: Setup) {
    if !sends_for_programs(setup) {
        return table.always(calls!(__NR_setsockopt), Action::Pass);
    }
    let (level, option) = (argument(1), argument(2));
    let other_levels = [SOL_SOCKET, SOL_TCP].map(|each| (level.is(each), Action::Pass));
    let join = Action::Serve(|call, [_, b, c, ..]| call.set_option(b as i32, c as i32));
    let joins = JOINING_OPTIONS.map(|(_, each)| (option.is(each), join));
    table.choose(number::__NR_setsockopt, &[&other_levels[..], &joins].concat(), Action::Pass);
}

/// Landlock can close plain TCP and nothing else, so a closed network allows no other kind.
fn add_sockets_that_landlock_holds(table: &mut Table, setup: Setup) {
    let (family, kind, protocol) = (argument(0), argument(1), argument(2));
    let cases = [
        (family.is(AF_UNIX), Action::Pass),
        (family.is(AF_NETLINK), Action::Pass),
        // Refuses all but `AF_INET` and `AF_INET6`. They differ in one bit, so one masked test
        // covers both.
        (family.masked(!(AF_INET ^ AF_INET6)).is_not(AF_INET), Action::Fail(EACCES)),
        (kind.masked(!(SOCK_NONBLOCK | SOCK_CLOEXEC)).is_not(SOCK_STREAM), Action::Fail(EACCES)),
        (protocol.is(0), Action::Pass),
        (protocol.is(IPPROTO_TCP), Action::Pass),
    ];
    match setup.landlock_abi >= ABI_WITH_NETWORK {
        // On this error, Go falls back from MPTCP to TCP.
        true => table.choose(number::__NR_socket, &cases, Action::Fail(EPROTONOSUPPORT)),
        false => table.choose(number::__NR_socket, &cases[..2], Action::Fail(EACCES)),
    }
}
