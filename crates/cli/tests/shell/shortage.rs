//! With too few descriptors or threads, work fails with that cause, and nothing is lost.

use crate::support::{Ran, Scratch};

const CAUSE: &str = "Too many open files";
const SETUP: &str = "mkdir d; for f in d/a b c; do echo old > $f; done; ln b twin";
const CHANGES: &str = "rm -r d twin; echo new > b; echo more >> c; mkdir e";

/// Runs belay under `ulimit` with the given option and number.
fn limited(scratch: &Scratch, limit: &str, arguments: &[&str]) -> Ran {
    let script = format!(r#"ulimit {limit}; exec "$@""#);
    let mut command = scratch.command("bash");
    scratch.run(command.args(["-c", &script, "bash"]).arg(scratch.binary()).args(arguments))
}

fn tree(scratch: &Scratch) -> String {
    scratch.bash("find . -printf '%p %n\n' | sort; grep -r . | sort").stdout
}

/// Raises the limit until `attempt` succeeds. Each failure before that must name the cause alone.
fn until_enough(attempt: impl Fn(&str) -> Ran) {
    for most in 9..64 {
        let ran = attempt(&format!("-n {most}"));
        if ran.status == 0 && ran.stderr.is_empty() {
            return;
        }
        // The dynamic loader has no words for it.
        let names_cause = |line: &str| line.contains(CAUSE) || line.ends_with("Error 24");
        assert!(!ran.stderr.is_empty() && ran.stderr.lines().all(names_cause), "{most}: {ran:?}");
        assert!(!ran.stderr.contains("may not") && !ran.stderr.contains("doctor"), "{ran:?}");
    }
    panic!("no limit was enough");
}

#[test]
fn a_program_starts_or_the_cause_is_named() {
    let scratch = Scratch::new();
    for script in ["/usr/bin/true", "x=$(/usr/bin/true <<< a 2>&1) || { echo \"$x\" >&2; false; }"]
    {
        until_enough(|limit| limited(&scratch, limit, &["-c", script]));
    }
}

#[test]
fn a_program_gets_the_highest_descriptor_and_ones_that_trade_places() {
    let scratch = Scratch::new();
    let script = "for n in {3..20} 63; do echo $n > $n; done; for n in {20..3} 63; do eval \"exec $n< $n\"; done
                  /bin/cat /dev/fd/{3..20} /dev/fd/63 | xargs";
    let ran = limited(&scratch, "-n 64", &["-c", script]);
    assert_eq!(ran.stdout, "3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 63\n", "{ran:?}");
}

#[test]
fn a_session_runs_programs_again_once_the_shortage_has_passed() {
    let scratch = Scratch::new();
    scratch.file("a", "");
    // One more descriptor is free for each try, so that each stage of the first start meets its lack.
    let script = "for n in {10..60}; do { eval \"exec $n< a\"; } 2>&-; done
                  for n in {10..60}; do eval \"exec $n<&-\"; /usr/bin/true && break; done";
    assert_eq!(limited(&scratch, "-n 48", &["-c", script]).status, 0);
}

#[test]
fn whatever_part_of_a_run_was_made_can_be_undone() {
    until_enough(|limit| {
        let scratch = Scratch::new();
        scratch.bash(SETUP);
        let before = tree(&scratch);
        let ran = limited(&scratch, limit, &["-c", CHANGES]);
        let undone = scratch.belay(&["undo", "--to", "0"]);
        assert_eq!(tree(&scratch), before, "{limit}: {ran:?} {undone:?}");
        ran
    });
}

#[test]
fn an_undo_is_all_or_nothing_and_costs_no_history() {
    let scratch = Scratch::new();
    scratch.bash(SETUP);
    let before = tree(&scratch);
    scratch.script(CHANGES);
    let (after, log) = (tree(&scratch), scratch.belay(&["log"]));
    until_enough(|limit| {
        assert_eq!((&scratch.belay(&["log"]), &tree(&scratch)), (&log, &after), "{limit}");
        limited(&scratch, limit, &["undo"])
    });
    assert_eq!(tree(&scratch), before);
}

#[test]
fn a_program_cannot_cut_a_file_that_there_is_no_descriptor_to_save() {
    let scratch = Scratch::new();
    scratch.file("f", "old\n").file("a", "");
    let script = r#"mkfifo go; exec 3<> go
        perl -e 'print STDERR "up\n"; <STDIN>; truncate STDOUT, 0 or print STDERR "$!\n"' <&3 >> f 2> said &
        until test -s said; do sleep 0.01; done; sleep 0.1
        for n in {10..60}; do { eval "exec $n< a"; } 2>&-; done
        echo >&3; wait"#;
    let ran = limited(&scratch, "-n 48", &["-c", script]);
    assert_eq!(scratch.read("said"), format!("up\n{CAUSE}\n"), "{ran:?}");
    assert_eq!(scratch.read("f"), "old\n");
}

#[test]
fn with_no_process_or_thread_to_be_had_no_program_runs() {
    let scratch = Scratch::new();
    let ran = limited(&scratch, "-u 1", &["-c", "/bin/touch made"]);
    assert!(ran.stderr.contains("cannot run /bin/touch: Resource temporarily"), "{ran:?}");
    assert!(ran.status == 127 && !scratch.path("made").exists());
}
