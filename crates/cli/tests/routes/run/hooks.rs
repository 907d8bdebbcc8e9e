//! Steps and turns, as an agent's hooks mark them.

use serde_json::Value;

use super::busy::BusySession;
use crate::support::{Scratch, eventually};

#[test]
fn each_call_is_a_step_and_each_prompt_a_turn_that_can_be_undone_while_it_runs() {
    let scratch = Scratch::new();
    let mut session = BusySession::start(&scratch);
    session.make_calls(20);
    let log: Value = serde_json::from_str(&scratch.belay(&["log", "--json"]).stdout).unwrap();
    let steps = log["steps"].as_array().unwrap();
    assert_eq!(steps.len(), 20);
    let command = |at: usize| steps[at]["command"].as_str().unwrap();
    assert!(command(0).starts_with("Bash: /bin/echo 19") && command(1).starts_with("Write"));
    assert_eq!([&steps[9]["prompt"], &steps[10]["prompt"]], ["prompt 10", "prompt 0"]);

    assert_eq!(scratch.belay(&["undo", "--turn"]).status, 0);
    assert_eq!([scratch.read("file-8"), scratch.read("file-9")], ["8", "9\n"]);
    let said = session.end();
    assert!(said.contains("10 steps in 1 turn") && said.contains("belay review"), "{said}");
}

#[test]
fn edits_that_overlap_share_a_step() {
    let scratch = Scratch::new();
    let mut session = BusySession::start(&scratch);
    session.make_calls(0);
    assert_eq!([scratch.read("a"), scratch.read("b")], ["a", "b"]);
    assert_eq!(scratch.belay(&["undo"]).status, 0);
    assert!(!scratch.path("a").exists() && !scratch.path("b").exists());
    session.end();
}

#[test]
fn calls_leave_no_descriptor_or_thread_behind() {
    let scratch = Scratch::new();
    let mut session = BusySession::start(&scratch);
    session.make_calls(10);
    let early = session.held();
    session.make_calls(200);
    eventually(|| {
        let late = session.held();
        late.descriptors <= early.descriptors && late.threads <= early.threads
    });
    session.end();
}
