//! The programs of the workspace's kept jobs. They run under another belay process, but a script may
//! treat them as its own.

use belay_gate::Gate;

use super::processes;

fn hosts(gate: &Gate) -> Vec<i32> {
    let hosts = gate.kept_jobs().map(|jobs| jobs.hosts()).unwrap_or_default();
    hosts.into_iter().map(u32::cast_signed).collect()
}

/// A host's own children are keepers, which are not a job's to signal.
pub fn owns_process(gate: &Gate, process: i32) -> bool {
    let hosts = hosts(gate);
    !hosts.is_empty() && processes::ancestors(process).skip(1).any(|above| hosts.contains(&above))
}

/// Whether one of them has this socket open.
pub fn owns_socket(gate: &Gate, inode: u64) -> bool {
    let (hosts, link) = (hosts(gate), format!("socket:[{inode}]"));
    let holds = |process: i32| {
        let mut entries =
            std::fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten().flatten();
        entries
            .any(|entry| std::fs::read_link(entry.path()).is_ok_and(|to| to.as_os_str() == &*link))
    };
    !hosts.is_empty() && processes::descendants(&hosts).iter().any(|(process, _)| holds(*process))
}
