//! Secrets that work without being seen, for the built-in utilities and for real programs alike.

mod editing;
mod lasting;
mod reading;
mod revealing;
mod variables;

use crate::support::{Ran, Scratch};

/// Every dummy secret holds this, and nothing else does.
const MARK: &str = "Zq7real";

const ENV: &str = "\u{feff}# Settings\r\nPORT=3000\r\nexport API_KEY=\"sk_live_Zq7real0123456789abcdef\" # live\r\n\
    DATABASE_URL=postgres://app:Zq7real%40pw@db.test:5432/app\r\nPHRASE='Zq7real and #more'\r\n";

/// A workspace that is a repository, with an untracked `.env`.
fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch
        .file("../home/.gitconfig", "[user]\nname = A\nemail = a@example.com\n")
        .file(".env", ENV);
    prepare(&scratch, "git init -q");
    scratch
}

/// Does something as the user, outside belay.
#[track_caller]
fn prepare(scratch: &Scratch, script: &str) {
    let ran = scratch.bash(&format!("set -e\n{script}"));
    assert_eq!(ran.status, 0, "{script}: {ran:?}");
}

#[track_caller]
fn shows_nothing(ran: Ran) -> Ran {
    assert!(!ran.stdout.contains(MARK) && !ran.stderr.contains(MARK), "{ran:?}");
    ran
}

/// The script succeeds with no refusal, and prints no secret.
#[track_caller]
fn works(scratch: &Scratch, script: &str) -> Ran {
    let ran = shows_nothing(scratch.script(&format!("set -e\n{script}")));
    assert!(ran.status == 0 && !ran.stderr.contains("may not"), "{script}: {ran:?}");
    ran
}

/// The script stops at an ask that nobody answers, and prints no secret.
#[track_caller]
fn asks(scratch: &Scratch, script: &str) -> Ran {
    let ran = shows_nothing(scratch.script(script));
    assert!(ran.status != 0 && ran.stderr.contains("To allow it"), "{script}: {ran:?}");
    ran
}

/// Approves the first id that a run printed, for one retry.
#[track_caller]
fn approve(scratch: &Scratch, ran: &Ran) {
    let id = ran.stderr.split("belay approve ").nth(1).and_then(|it| it.split_whitespace().next());
    assert_eq!(shows_nothing(scratch.belay(&["approve", id.expect("an id")])).status, 0);
}

fn under(scratch: &Scratch, policy: &str, script: &str) -> Ran {
    scratch.file("../policy.toml", format!("preset = 'workspace'\n{policy}"));
    scratch.belay(&["--policy", "../policy.toml", "-c", script])
}
