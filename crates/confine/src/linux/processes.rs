//! What procfs says about processes.
//!
//! A process that has gone is no error, but being out of descriptors is: taking that for an absent
//! process would give a wrong answer about who belongs to the session.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;

use belay_gate::Errno;
use belay_host::unless_short;
use rustix::process::{Pid, test_kill_process_group};

use super::raw::checked;

pub struct Status {
    pub parent: i32,
    pub group: i32,
    /// The device number of the controlling terminal, or zero.
    pub terminal: u64,
    pub threads: usize,
}

/// The text of a file in procfs. There is none once its process has gone.
pub fn read(file: &str) -> Result<Option<String>, Errno> {
    // Such a file claims to be empty, so `fs::read` would take it a few bytes at a time.
    let mut bytes = Vec::with_capacity(4096);
    let read = File::open(file).and_then(|file| file.take(u64::MAX).read_to_end(&mut bytes));
    Ok(unless_short(read)?.map(|_| String::from_utf8_lossy(&bytes).into()))
}

pub fn status(process: i32) -> Result<Option<Status>, Errno> {
    let parse = |text: String| {
        // The name before the last parenthesis may hold anything.
        let fields = text.rsplit_once(')')?.1.split_whitespace();
        let mut numbers = fields.skip(1).map(|field| field.parse::<i32>().ok());
        let (parent, group, terminal) = (numbers.next()??, numbers.next()??, numbers.nth(1)??);
        let threads = numbers.nth(12)?? as usize;
        Some(Status { parent, group, terminal: (terminal as u32).into(), threads })
    };
    Ok(read(&format!("/proc/{process}/stat"))?.and_then(parse))
}

/// The rest of the line that starts with `label`.
pub fn field<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(label)).map(str::trim)
}

/// The number after `label` at the start of a line. A unit after it is ignored.
pub fn number_in(text: &str, label: &str, radix: u32) -> Option<u64> {
    u64::from_str_radix(field(text, label)?.split(' ').next()?, radix).ok()
}

/// From the text of a process's `io` file: the bytes that it has written, through `write` or a mapping.
/// That takes in the children that it has reaped. The keeper calls this too, so it must not allocate.
pub fn bytes_written(text: &str) -> Option<u64> {
    number_in(text, "wchar:", 10).max(number_in(text, "write_bytes:", 10))
}

/// Init does not count.
pub fn parent(process: i32) -> Result<Option<i32>, Errno> {
    Ok(status(process)?.map(|status| status.parent).filter(|&parent| parent > 1))
}

/// The nearest of `candidates` that is above `process`.
pub fn ancestor_among(mut process: i32, candidates: &[i32]) -> Result<Option<i32>, Errno> {
    while let Some(above) = parent(process)? {
        if candidates.contains(&above) {
            return Ok(Some(above));
        }
        process = above;
    }
    Ok(None)
}

/// The names in a folder of procfs that are numbers.
pub fn numbers_in(folder: &str) -> Result<Vec<i32>, Errno> {
    let entries = unless_short(std::fs::read_dir(folder))?.into_iter().flatten().flatten();
    Ok(entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect())
}

/// Every process beneath any of `roots`, with its status.
pub fn descendants(roots: &[i32]) -> Result<Vec<(i32, Status)>, Errno> {
    Ok(descendants_of_each(roots)?.into_iter().flatten().collect())
}

pub fn descendants_of_each(roots: &[i32]) -> Result<Vec<Vec<(i32, Status)>>, Errno> {
    let mut children: HashMap<i32, Vec<(i32, Status)>> = HashMap::new();
    for process in numbers_in("/proc")? {
        if let Some(status) = status(process)? {
            children.entry(status.parent).or_default().push((process, status));
        }
    }
    let beneath = |&root| {
        let (mut found, mut parents) = (Vec::new(), vec![root]);
        while let Some(parent) = parents.pop() {
            for child in children.remove(&parent).unwrap_or_default() {
                parents.push(child.0);
                found.push(child);
            }
        }
        found
    };
    Ok(roots.iter().map(beneath).collect())
}

/// False too for a process that this one may not signal.
pub fn has_thread(process: i32, thread: i32) -> bool {
    // SAFETY: the call takes only numbers, and signal 0 is not sent.
    checked(unsafe { libc::syscall(libc::SYS_tgkill, process, thread, 0) }).is_ok()
}

/// Whether no process on the machine is in the group.
pub fn is_empty_group(group: i32) -> bool {
    Pid::from_raw(group).is_some_and(|it| test_kill_process_group(it) == Err(Errno::SRCH))
}

/// Says whether any was reached.
pub fn signal_each(members: &[(i32, Status)], number: i32) -> bool {
    members.iter().filter(|(member, _)| signal(*member, number).is_ok()).count() > 0
}

/// Signals one process, never a group.
pub fn signal(process: i32, signal: i32) -> Result<(), Errno> {
    if process <= 0 {
        return Err(Errno::SRCH);
    }
    // SAFETY: the call takes only numbers.
    checked(unsafe { libc::kill(process, signal) }).map(drop)
}
