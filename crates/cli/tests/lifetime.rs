//! Nothing outlives its run, and nothing hangs on what is left behind.

mod support;

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use support::Scratch;
use support::terminal::Terminal;

/// Starts a daemon in a session of its own, and waits until it has written its id.
const DAEMON: &str = "setsid -f /bin/sh -c 'echo $$ > id; exec sleep 600' >/dev/null 2>&1
                      until test -s id; do sleep 0.01; done";

fn daemon_lives(scratch: &Scratch) -> bool {
    std::path::Path::new("/proc").join(scratch.read("id").trim()).exists()
}

/// The limit is only there so that a failing test ends.
fn eventually(holds: impl Fn() -> bool) {
    assert!((0..6000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        holds()
    }));
}

#[test]
fn a_daemon_ends_with_the_call() {
    let scratch = Scratch::new();
    assert_eq!(scratch.script(&format!("{DAEMON}; kill -0 $(cat id)")).status, 0);
    assert!(!daemon_lives(&scratch));
}

#[test]
fn a_timeout_asks_first_and_then_kills() {
    let scratch = Scratch::new();
    let script =
        "/bin/sh -c 'echo $$ > id; trap \"echo asked > note\" TERM; while :; do sleep 0.1; done'";
    assert_eq!(scratch.belay(&["--timeout", "2s", "-c", script]).status, 124);
    assert!(scratch.read("note") == "asked\n" && !daemon_lives(&scratch));
}

#[test]
fn nothing_runs_on_when_belay_is_ended_or_killed() {
    for (signal, runs_trap) in [(Signal::TERM, true), (Signal::KILL, false)] {
        let scratch = Scratch::new();
        let script = format!("trap ': > trapped' EXIT; {DAEMON}; : > ready; /bin/sleep 600");
        let mut belay = scratch
            .command(scratch.binary())
            .args(["-c", &script])
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        eventually(|| scratch.path("ready").exists());
        kill_process(Pid::from_child(&belay), signal).unwrap();
        assert_eq!(belay.wait().unwrap().signal(), Some(signal.as_raw()));
        eventually(|| !daemon_lives(&scratch));
        assert_eq!(scratch.path("trapped").exists(), runs_trap);
    }
}

#[test]
fn a_call_does_not_hang_on_a_job() {
    let scratch = Scratch::new();
    for job in ["(while :; do echo t >/dev/null; sleep .1; done)", "/bin/sleep 600"] {
        let ran = scratch.script(&format!("{job} & echo ok"));
        assert!(ran.stdout == "ok\n" && ran.stderr.contains("ended a job"), "{ran:?}");
    }
    assert_eq!(
        scratch.bash("yes | ../belay -c 'cat & /bin/cat & wait; echo done'").stdout,
        "done\n"
    );
}

#[test]
fn ctrl_c_ends_the_script_unless_a_program_deals_with_it() {
    let scratch = Scratch::new();
    let catches = "/bin/sh -c 'trap \"exit 0\" INT; echo first; while :; do sleep 0.01; done'";
    let script = format!("{catches}; /bin/sh -c 'echo second; exec sleep 600'; : > reached");
    let mut terminal = Terminal::start(&scratch, &["-c", &script]);
    for running in ["first", "second"] {
        terminal.read_until(running);
        terminal.send("\x03");
    }
    assert_eq!(terminal.wait().signal(), Some(Signal::INT.as_raw()));
    assert!(!scratch.path("reached").exists());
}
