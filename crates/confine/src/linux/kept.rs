//! The programs of the workspace's kept jobs. They run under another belay process, but a script may
//! treat them as its own. No other process may be taken for one of them.

use belay_gate::{Errno, Gate};

use super::processes::{self, Status};
use super::target::Target;

/// The keepers of the kept jobs. Only what runs beneath one counts as a job's program. Being
/// beneath a job host is not enough, since that also starts unconfined programs, such as an
/// approver.
fn keepers(gate: &Gate) -> Vec<i32> {
    gate.keepers_of_kept_jobs().into_iter().map(u32::cast_signed).collect()
}

pub fn owns_process(gate: &Gate, process: i32) -> Result<bool, Errno> {
    let keepers = keepers(gate);
    Ok(!keepers.is_empty() && processes::ancestor_among(process, &keepers)?.is_some())
}

/// All of them, without their keepers.
pub fn programs(gate: &Gate) -> Result<Vec<(i32, Status)>, Errno> {
    let keepers = keepers(gate);
    if keepers.is_empty() { Ok(Vec::new()) } else { processes::descendants(&keepers) }
}

/// Whether a kept job's program has this socket open. So does the socket of a program in another
/// call, if that has sent a job a datagram and awaits the answer.
pub fn owns_socket(gate: &Gate, inode: u64) -> Result<bool, Errno> {
    if gate.kept_jobs().map_or(true, |jobs| jobs.hosts().is_empty()) {
        return Ok(false);
    }
    let peer = gate.kept_jobs().ok().and_then(|jobs| jobs.peer(inode)).map(u32::cast_signed);
    let programs = programs(gate)?.into_iter().map(|(process, _)| process);
    for thread in peer.into_iter().chain(programs) {
        let holder = Target { thread };
        let numbers = processes::numbers_in(&holder.own("fd"))?;
        if numbers.into_iter().any(|number| holder.has_socket_at(number, inode)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Records that `process` has sent a kept job a datagram from this socket, so that the job may
/// reply with no ask.
pub fn await_answer(gate: &Gate, inode: u64, process: i32) {
    if let Ok(jobs) = gate.kept_jobs()
        && jobs.peer(inode) != Some(process.cast_unsigned())
    {
        // If this fails, the reply causes an ask, like a datagram to any stranger.
        let _ = jobs.note_peer(inode, process.cast_unsigned());
    }
}
