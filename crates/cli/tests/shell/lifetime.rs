//! Nothing outlives its run, and nothing hangs on what is left behind.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;

use crate::support::terminal::Terminal;
use crate::support::{Scratch, eventually};
use rustix::process::{Pid, Signal, kill_process};

/// Starts a daemon in a session of its own, and waits until it has written its id.
const DAEMON: &str = "setsid -f /bin/sh -c 'echo $$ > id; exec sleep 600' >/dev/null 2>&1
                      until test -s id; do sleep 0.01; done";

fn daemon_lives(scratch: &Scratch) -> bool {
    Path::new("/proc").join(scratch.read("id").trim()).exists()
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

/// A call that may keep jobs does its work in a second process, which must change none of this.
const BOTH_WAYS: [&[&str]; 2] = [&[], &["--keep-jobs"]];

#[test]
fn nothing_runs_on_when_belay_is_ended_or_killed() {
    for flags in BOTH_WAYS {
        for (signal, runs_trap) in [(Signal::TERM, true), (Signal::KILL, false)] {
            let scratch = Scratch::new();
            let script =
                format!("trap ': > trapped' EXIT; {DAEMON}; sleep 600 & : > ready; /bin/sleep 600");
            let mut belay = scratch.command(scratch.binary());
            let belay =
                belay.args(flags).args(["-c", &script]).stdout(Stdio::piped()).spawn().unwrap();
            eventually(|| scratch.path("ready").exists());
            kill_process(Pid::from_child(&belay), signal).unwrap();
            assert_eq!(belay.wait_with_output().unwrap().status.signal(), Some(signal.as_raw()));
            eventually(|| !daemon_lives(&scratch));
            assert_eq!(scratch.path("trapped").exists(), runs_trap);
        }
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
    for flags in BOTH_WAYS {
        let scratch = Scratch::new();
        let catches = "/bin/sh -c 'trap \"exit 0\" INT; echo first; while :; do sleep 0.01; done'";
        let script = format!("{catches}; /bin/sh -c 'echo second; exec sleep 600'; : > reached");
        let mut terminal = Terminal::start(&scratch, &[flags, &["-c", &script]].concat());
        for running in ["first", "second"] {
            terminal.read_until(running);
            terminal.send("\x03");
        }
        assert_eq!(terminal.wait().signal(), Some(Signal::INT.as_raw()));
        assert!(!scratch.path("reached").exists());
    }
}

#[test]
fn signals_that_were_ignored_at_the_start_stay_ignored() {
    let scratch = Scratch::new();
    let script = "trap; bash -c 'trap -p HUP'
                  for s in HUP INT QUIT USR1 TERM RTMAX; do
                    kill -s $s $$; /bin/sh -c \"kill -s $s \\$\\$; echo $s\"
                  done
                  timeout --preserve-status 0.05 /bin/sleep 600; echo $?";
    let run = |shell: &Path, flags: &[&str]| {
        let mut command = scratch.command("env");
        command.arg("--ignore-signal=HUP,INT,QUIT,USR1,TERM,RTMAX").arg(shell);
        scratch.run(command.args(flags).args(["-c", script]))
    };
    let expected = run(Path::new("bash"), &[]);
    assert!(expected.stdout.ends_with("HUP\nINT\nQUIT\nUSR1\nTERM\nRTMAX\n143\n"), "{expected:?}");
    for flags in BOTH_WAYS {
        assert_eq!(run(&scratch.binary(), flags), expected, "{flags:?}");
    }
}

#[test]
fn a_program_dies_of_a_closed_pipe_even_if_belay_was_started_ignoring_that() {
    let scratch = Scratch::new();
    let mut command = scratch.command("env");
    command.arg("--ignore-signal=PIPE").arg(scratch.binary());
    let ran = scratch.run(command.args(["-c", "/bin/sh -c 'kill -s PIPE $$'; echo $?; trap"]));
    assert_eq!(ran.stdout, "141\n");
}

#[test]
fn timeout_leaves_it_to_a_program_how_it_ends() {
    // The signal must come after the trap is set, however slow the machine, so a miss is tried again.
    let scratch = Scratch::new();
    for (options, trap, expected) in [
        ("--preserve-status", "exit 3", "3"),
        ("", "sleep 2.5; echo tidied; exit 3", "tidied\n124"),
        ("-k 0.1", "", "137"),
        ("-s USR1 --preserve-status", "echo usr1; exit 4", "usr1\n4"),
    ] {
        let program = format!("trap \"{trap}\" TERM USR1; : > set; while :; do sleep 0.05; done");
        let script = format!(
            "rm -f set; for t in 0.3 3 30; do
               out=$(timeout {options} $t /bin/sh -c '{program}'; echo $?); test -e set && break
             done; echo \"$out\""
        );
        assert_eq!(scratch.script(&script).stdout.trim(), expected, "{options}");
    }
    let ran = scratch.script(
        "for s in sleep /bin/sleep; do timeout --preserve-status 0.05 $s 600; echo $?; done",
    );
    assert_eq!((&*ran.stdout, &*ran.stderr), ("143\n143\n", ""));
}

#[test]
fn a_job_in_the_background_heeds_the_interrupt_that_timeout_sends() {
    let script = "timeout --preserve-status -s INT 0.05 /bin/sleep 600 & wait $!";
    assert_eq!(Scratch::new().script(script).status, 130);
}

#[test]
fn a_job_that_is_redirected_holds_up_no_reader() {
    let scratch = Scratch::new();
    for job in [
        "sleep 600",
        "nohup /bin/sleep 600",
        "f",
        "{ f; f; }",
        "(f)",
        "while f; do :; done",
        "f | cat",
    ] {
        let script =
            format!("f() {{ sleep 600; }}; id=$({job} >/dev/null & echo $!); kill $id && echo ok");
        assert_eq!(scratch.belay(&["--timeout", "60s", "-c", &script]).stdout, "ok\n", "{job}");
    }
}

#[test]
fn ps_finds_a_job_by_its_id() {
    let script = "sleep 600 & ps -o comm=,args= -p $! | tr -s ' '; test $(ps -o pid= -p $!) = $! && echo same
                  kill $!; wait; ps -p $! > /dev/null; echo $?";
    assert_eq!(Scratch::new().script(script).stdout, "sleep sleep 600\nsame\n1\n");
}
