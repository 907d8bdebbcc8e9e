//! A session of many tool calls, and what belay holds along the way.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use crate::support::Scratch;

pub struct BusySession(Child);

#[derive(Debug)]
pub struct Held {
    pub descriptors: usize,
    pub threads: usize,
    /// Memory that no file backs.
    #[allow(dead_code, reason = "only the benchmark shows it")]
    pub kibibytes: usize,
}

impl BusySession {
    pub fn start(scratch: &Scratch) -> Self {
        let mut command = as_claude(scratch, include_str!("busy_agent.py"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        Self(command.stderr(Stdio::piped()).spawn().expect("belay starts"))
    }

    pub fn make_calls(&mut self, count: usize) {
        writeln!(self.0.stdin.as_mut().expect("it is piped"), "{count}").expect("the agent reads");
        let done = BufReader::new(self.0.stdout.as_mut().expect("it is piped")).lines().next();
        if done.is_none() {
            panic!("{:?}", std::io::read_to_string(self.0.stderr.take().expect("it is piped")));
        }
    }

    pub fn held(&self) -> Held {
        let folder = format!("/proc/{}", self.0.id());
        let status = fs::read_to_string(format!("{folder}/status")).expect("belay runs");
        let field = |name| {
            let line = status.lines().find_map(|line| line.strip_prefix(name));
            line.and_then(|it| it.split_whitespace().next()?.parse().ok()).expect("a number")
        };
        let descriptors = fs::read_dir(format!("{folder}/fd")).expect("belay runs").count();
        Held { descriptors, threads: field("Threads:"), kibibytes: field("RssAnon:") }
    }

    /// Gives what belay said.
    pub fn end(self) -> String {
        let output = self.0.wait_with_output().expect("it is our child");
        assert!(output.status.success(), "{output:?}");
        String::from_utf8_lossy(&output.stderr).into()
    }
}

/// `belay run claude`, with this program as Claude Code.
pub fn as_claude(scratch: &Scratch, program: &str) -> Command {
    scratch.file("../bin/claude", program);
    let executable = fs::Permissions::from_mode(0o755);
    fs::set_permissions(scratch.path("../bin/claude"), executable).expect("it is ours");
    let mut command = scratch.command(scratch.binary());
    command.env("PATH", format!("{}:/usr/bin:/bin", scratch.path("../bin").display()));
    command.args(["run", "claude"]);
    command
}
