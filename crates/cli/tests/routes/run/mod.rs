//! `belay run`, with small Python programs as the agents. The real ones are in `agents/`.

mod busy;
mod history_inside;
mod hooks;
mod rights;
mod shell_calls;
mod terminal;

use std::process::Command;

use crate::support::{Ran, Scratch};

const KEY: &str = "dummy-key-0123456789abcdef";

/// What every agent here starts with.
const PRELUDE: &str = include_str!("prelude.py");

/// A workspace whose user has given an agent a key, a login and a folder for its state.
fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.file("../home/.helper/login", "dummy-login").file(".env", "a dummy key\n").file(
        "../home/.config/belay/policy.toml",
        "[agent]\nwrite = ['~/.helper']\nenv = ['HELPER_API_KEY']\n",
    );
    scratch
}

fn agent(scratch: &Scratch, program: &str) -> Command {
    let mut command = scratch.command(scratch.binary());
    command.args(["run", "--", "python3", "-c", &format!("{PRELUDE}\n{program}")]);
    command.env("HELPER_API_KEY", KEY).env("BELAY", scratch.binary());
    command
}

fn run(scratch: &Scratch, program: &str) -> Ran {
    scratch.run(&mut agent(scratch, program))
}

/// The output of an agent that must succeed.
#[track_caller]
fn output(scratch: &Scratch, program: &str) -> String {
    let ran = run(scratch, program);
    assert_eq!(ran.status, 0, "{ran:?}");
    ran.stdout
}
