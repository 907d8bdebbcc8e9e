//! The presets' guards, for the built-in utilities and for real programs alike.
//!
//! What undo cannot take back is never run: those guards are tested as decisions, in `belay-policy`.

mod caches;
mod editors;
mod git;
mod hooks;
mod privacy;

use crate::support::{Ran, Scratch};

/// A workspace that is a repository with one commit, after bash has run `setup` in it.
fn repository(setup: &str) -> Scratch {
    let scratch = Scratch::new();
    let identity = "[user]\nname = A\nemail = a@example.com\n[init]\ndefaultBranch = main\n";
    scratch.file("../home/.gitconfig", identity).file("a", "a\n");
    prepare(&scratch, &format!("git init -q; git add a; git commit -qm first\n{setup}"));
    scratch
}

/// Does something as the user, outside belay.
#[track_caller]
fn prepare(scratch: &Scratch, script: &str) -> String {
    let ran = scratch.bash(&format!("set -e\n{script}"));
    assert_eq!(ran.status, 0, "{script}: {ran:?}");
    ran.stdout
}

/// The script fails at an ask that nobody answers.
#[track_caller]
fn asks(scratch: &Scratch, script: &str) -> Ran {
    let ran = scratch.script(script);
    assert!(ran.status != 0 && ran.stderr.contains("belay approve"), "{script}: {ran:?}");
    ran
}

/// The script succeeds with no word from belay. Gives its output.
#[track_caller]
fn works(scratch: &Scratch, script: &str) -> String {
    let ran = scratch.script(&format!("set -e\n{script}"));
    assert!(ran.status == 0 && !ran.stderr.contains("belay:"), "{script}: {ran:?}");
    ran.stdout
}

/// Approves the ask that stopped a run.
#[track_caller]
fn approve(scratch: &Scratch, ran: &Ran) {
    let id = ran.stderr.split("belay approve ").nth(1).and_then(|it| it.split_whitespace().next());
    assert_eq!(scratch.belay(&["approve", id.expect("an id")]).status, 0);
}
