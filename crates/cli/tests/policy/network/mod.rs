//! Network rules, tried on servers that the tests start on loopback.
//!
//! `BELAY_HOSTS` stands in for the resolver, so no name is ever looked up for real.

mod clients;
mod credentials;
mod direct;
mod keys;
mod names;
mod protocol;
mod rules;
mod server;
mod udp;
mod upstream;

use std::process::Command;

use crate::support::kernel::Kernel;
use crate::support::{Ran, Scratch};
use server::Server;

const HOSTS: &str = "good.test=127.0.0.1,also.test=127.0.0.1,bad.test=127.0.0.1";
/// Two of the three names, and the address that they all have.
const BY_NAME: &str = "allow = ['good.test', 'also.test', '127.0.0.1:PORT']";

/// A workspace, and a server outside belay that serves the folder `../site`.
struct World {
    scratch: Scratch,
    server: Server,
    kernel: Kernel,
}

impl World {
    /// `rules` is the `[network]` table. In it, and in scripts, `:PORT` is the server's port.
    fn new(rules: &str) -> Self {
        Self::on(Kernel::AsItIs, rules)
    }

    fn on(kernel: Kernel, rules: &str) -> Self {
        let scratch = Scratch::new();
        scratch.file("../site/page", "served\n");
        let world = Self { server: Server::start(scratch.path("../site")), scratch, kernel };
        world.set_rules(rules);
        world
    }

    fn set_rules(&self, rules: &str) {
        self.scratch.file("../policy", format!("[network]\n{}", self.with_port(rules)));
    }

    fn with_port(&self, text: &str) -> String {
        text.replace(":PORT", &format!(":{}", self.server.port))
    }

    fn belay(&self) -> Command {
        let mut belay = self.kernel.belay(&self.scratch);
        belay.env("BELAY_HOSTS", HOSTS).env("PATH", crate::support::tools::PATH);
        belay.args(["--policy", "../policy", "--timeout", "5m"]);
        belay
    }

    fn run(&self, script: &str) -> Ran {
        self.run_in(&mut self.belay(), script)
    }

    fn run_in(&self, belay: &mut Command, script: &str) -> Ran {
        let ran = self.scratch.run(belay.args(["-c", &self.with_port(script)]));
        let plain = |text: String| text.replace(&format!(":{}", self.server.port), ":PORT");
        Ran { stdout: plain(ran.stdout), stderr: plain(ran.stderr), status: ran.status }
    }

    fn python(&self, program: &str) -> Ran {
        self.python_in(&mut self.belay(), program)
    }

    /// The program has `port`, and the helpers of `prelude.py`.
    fn python_in(&self, belay: &mut Command, program: &str) -> Ran {
        let (port, prelude) = (self.server.port, include_str!("prelude.py"));
        self.scratch.file("try.py", format!("port = {port}\n{prelude}{program}\n"));
        self.run_in(belay, "python3 try.py")
    }
}

#[track_caller]
fn assert_prints(ran: &Ran, stdout: &str) {
    assert_eq!((&*ran.stdout, &*ran.stderr, ran.status), (stdout, "", 0));
}

#[track_caller]
fn assert_explains(ran: &Ran, parts: &[&str]) {
    let mut lines = ran.stderr.lines();
    let explains = |line: &str| {
        line.contains("belay: may not") && parts.iter().all(|part| line.contains(part))
    };
    assert!(lines.any(explains), "{parts:?}: {ran:?}");
}
