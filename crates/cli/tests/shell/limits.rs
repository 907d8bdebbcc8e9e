//! `[limits]` from the command line, and what only a whole process shows.
//!
//! Each limit has its test in belay-shell.

use crate::support::{Ran, Scratch};
use serde_json::Value;

/// Runs belay with at most `megabytes` of data and two minutes of processor time.
fn capped(scratch: &Scratch, megabytes: u32, arguments: &[&str]) -> Ran {
    let script = format!(r#"ulimit -d {}; ulimit -t 120; exec "$@""#, megabytes * 1024);
    let mut command = scratch.command("bash");
    scratch.run(command.args(["-c", &script, "bash"]).arg(scratch.binary()).args(arguments))
}

#[test]
fn a_gigabyte_streams_through_flat_memory() {
    let ran = capped(&Scratch::new(), 64, &["-c", "yes | head -c 1G | wc -c"]);
    assert_eq!(ran, Ran { stdout: "1073741824\n".into(), stderr: String::new(), status: 0 });
}

#[test]
fn so_does_a_gigabyte_of_captured_output() {
    let ran = capped(&Scratch::new(), 64, &["--json", "-c", "yes | head -c 1G"]);
    let result: Value = ran.stdout.parse().unwrap();
    assert_eq!((&result["status"], &result["truncated"]), (&0.into(), &true.into()));
}

#[test]
fn an_untrusted_file_can_only_lower_a_limit() {
    let scratch = Scratch::new();
    scratch.file("belay.toml", "[limits]\nwords = 10\njobs = 5000\n");
    let limits = || {
        let shown: Value = scratch.belay(&["policy", "--json"]).stdout.parse().unwrap();
        ["limits.words", "limits.jobs"].map(|key| shown["settings"][key].as_u64().unwrap())
    };
    assert_eq!(limits(), [10, 1024]);
    assert_eq!(scratch.script(": {1..20}").status, 120);
    assert_eq!(scratch.belay(&["trust"]).status, 0);
    assert_eq!(limits(), [10, 5000]);
}

#[test]
fn an_endless_script_file_is_not_read_to_its_end() {
    let scratch = Scratch::new();
    let ran = capped(&scratch, 200, &["/dev/zero"]);
    assert_eq!(ran.status, 120);
    assert!(ran.stderr.contains("`script_size = \"16MiB\"`"), "{}", ran.stderr);
    let ran = capped(&scratch, 200, &["check", "/dev/zero"]);
    assert_eq!(ran.status, 2);
    assert!(ran.stderr.contains("script_size"), "{}", ran.stderr);
}

#[test]
#[cfg(target_os = "linux")]
fn memory_that_no_lease_counts_is_caught_by_the_size_of_the_process() {
    let scratch = Scratch::new();
    scratch.file("../policy.toml", "[limits]\nmemory = '20MB'");
    // A text that is being formatted is bounded, but not counted.
    let script = r#"sleep .05; awk 'BEGIN { sprintf("%120000000s", "") }'"#;
    let ran = capped(&scratch, 500, &["--policy", "../policy.toml", "-c", script]);
    assert_eq!(ran.status, 120);
    assert!(ran.stderr.contains("`memory = \"20MB\"`"), "{}", ran.stderr);
}

#[test]
fn jobs_cannot_all_copy_a_value_before_any_is_counted() {
    let scratch = Scratch::new();
    scratch.file("../policy.toml", "[limits]\nmemory = '200MB'");
    for copy in ["b+=x", r#": "$b""#, r#": "${b#x}""#, "bash -c :", "awk BEGIN{}"] {
        let script = format!(
            "export b=x; for i in {{1..25}}; do b=$b$b; done
            for i in {{1..30}}; do {{ until [ -e go ]; do sleep .01; done; while :; do ({copy}; {copy}); done; }} & done
            : > go; wait"
        );
        let ran = capped(&scratch, 900, &["--policy", "../policy.toml", "-c", &script]);
        assert_eq!(ran.status, 120, "{copy}: {}", ran.stderr);
        std::fs::remove_file(scratch.path("go")).unwrap();
    }
}

#[test]
fn memory_that_jobs_have_freed_is_not_held_against_the_run() {
    let scratch = Scratch::new();
    scratch.file("../policy.toml", "[limits]\nmemory = '100MB'").file("big", "x".repeat(15 << 20));
    let script = "for i in {1..12}; do
        { for k in 1 2; do x=$(<big); y=$x$k; x= y=; done; : > done$i; sleep 600; } &
        until [ -e done$i ]; do sleep .01; done
    done; kill $(jobs -p)";
    let ran = scratch.belay(&["--policy", "../policy.toml", "-c", script]);
    assert_eq!((ran.status, &*ran.stderr), (0, ""));
}
