//! What procfs says about processes.

use std::collections::HashMap;

use belay_gate::Errno;

use super::checked;

pub struct Status {
    pub parent: i32,
    pub group: i32,
    /// The device number of the controlling terminal, or zero.
    pub terminal: u64,
}

pub fn status(process: i32) -> Option<Status> {
    let text = std::fs::read(format!("/proc/{process}/stat")).ok()?;
    // The name before the last parenthesis may hold anything.
    let fields = str::from_utf8(&text[text.iter().rposition(|&byte| byte == b')')? + 1..]).ok()?;
    let mut numbers = fields.split_whitespace().skip(1).map(|field| field.parse::<i32>().ok());
    let (parent, group, terminal) = (numbers.next()??, numbers.next()??, numbers.nth(1)??);
    Some(Status { parent, group, terminal: (terminal as u32).into() })
}

/// The number after `label` at the start of a line of a procfs file.
pub fn field(file: &str, label: &str, radix: u32) -> Option<u64> {
    number_in(&String::from_utf8_lossy(&std::fs::read(file).ok()?), label, radix)
}

pub fn number_in(text: &str, label: &str, radix: u32) -> Option<u64> {
    u64::from_str_radix(text.lines().find_map(|line| line.strip_prefix(label))?.trim(), radix).ok()
}

pub fn ancestors(process: i32) -> impl Iterator<Item = i32> {
    let parent =
        |&process: &i32| status(process).map(|status| status.parent).filter(|&parent| parent > 1);
    std::iter::successors(Some(process).filter(|&process| process > 0), parent).skip(1)
}

/// Every process beneath any of `roots`, with its status.
pub fn descendants(roots: &[i32]) -> Vec<(i32, Status)> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut children: HashMap<i32, Vec<(i32, Status)>> = HashMap::new();
    for process in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
        if let Some(status) = status(process) {
            children.entry(status.parent).or_default().push((process, status));
        }
    }
    let (mut found, mut parents) = (Vec::new(), roots.to_vec());
    while let Some(parent) = parents.pop() {
        for child in children.remove(&parent).unwrap_or_default() {
            parents.push(child.0);
            found.push(child);
        }
    }
    found
}

/// Signals one process, never a group.
pub fn signal(process: i32, signal: i32) -> Result<(), Errno> {
    if process <= 0 {
        return Err(Errno::SRCH);
    }
    // SAFETY: the call takes only numbers.
    checked(unsafe { libc::kill(process, signal) }).map(drop)
}
