//! `belay watch`, on a real pseudo-terminal.

use std::os::unix::process::ExitStatusExt;
use std::thread;

use serde_json::json;

use super::hook::Project;
use crate::support::terminal::Terminal;
use crate::support::{Ran, Scratch};

const PROMPT: &str = "[r]eject: ";
const READ: &str = "cat ../other/a";

fn watch(scratch: &Scratch) -> Terminal {
    let mut watch = Terminal::start(scratch.file("../other/a", "text\n"), &["watch"]);
    watch.read_until("Asks wait for your answer here");
    watch
}

/// Runs something that asks, and types `keys` once the question is shown.
fn answered(watch: &mut Terminal, keys: &[&str], run: impl FnOnce() -> Ran + Send) -> Ran {
    thread::scope(|scope| {
        let running = scope.spawn(run);
        assert!(watch.read_until(PROMPT).contains("asks to read /"));
        for key in keys {
            watch.send(key);
            thread::sleep(std::time::Duration::from_millis(300));
        }
        running.join().unwrap()
    })
}

#[test]
fn an_ask_waits_for_one_key_and_steps_are_shown() {
    let scratch = Scratch::new();
    let mut watch = watch(&scratch);
    let ran = answered(&mut watch, &["o"], || {
        scratch.belay(&["--timeout=20s", "-c", "/bin/cat ../other/a > copy"])
    });
    assert_eq!((ran.status, &*scratch.read("copy")), (0, "text\n"));
    assert!(watch.read_until("> copy").contains("once"));
    // Neither an arrow key nor a paste is an answer.
    let ran = answered(&mut watch, &["\x1b[A", "also", "r"], || scratch.script(READ));
    assert!(ran.stderr.contains("The user said no"), "{ran:?}");
    assert_eq!(answered(&mut watch, &["a"], || scratch.script(READ)).stdout, "text\n");
    assert_eq!(scratch.script(READ).stdout, "text\n");
}

#[test]
fn an_answer_for_the_session_covers_an_agents_later_calls() {
    let project = Project::new();
    let mut watch = watch(&project.scratch);
    project.event("UserPromptSubmit", json!({ "prompt_id": "1", "prompt": "go" }));
    assert_eq!(answered(&mut watch, &["s"], || project.shell(READ)).stdout, "text\n");
    assert_eq!(project.shell(READ).stdout, "text\n");
    assert_eq!(answered(&mut watch, &["r"], || project.scratch.script(READ)).stdout, "");
}

#[test]
fn an_ask_fails_with_its_id_when_the_watcher_leaves() {
    let scratch = Scratch::new();
    let mut watch = watch(&scratch);
    let ran = answered(&mut watch, &["\x03"], || scratch.script(READ));
    assert!(ran.stderr.contains("belay approve "), "{ran:?}");
    assert_eq!(watch.wait().signal(), Some(2));
}

#[test]
fn a_question_is_withdrawn_when_its_run_dies() {
    let scratch = Scratch::new();
    let mut watch = watch(&scratch);
    let mut asker = scratch.command(scratch.binary()).args(["-c", READ]).spawn().unwrap();
    watch.read_until(PROMPT);
    asker.kill().and_then(|()| asker.wait()).unwrap();
    watch.read_until("it has stopped waiting");
}

#[test]
fn nothing_inside_can_watch_or_answer() {
    let scratch = Scratch::new();
    let _watch = watch(&scratch);
    let folder = scratch.bash("echo ~/.local/state/belay/workspaces/*/watch").stdout;
    let folder = folder.trim().replace("@TOP@", "..");
    scratch.file("../all.toml", "read.default = 'allow'\nwrite.default = 'allow'");
    for script in [
        "../belay watch".into(),
        format!("/bin/cat {folder}/lock"),
        format!("/bin/touch {folder}/1.answer"),
    ] {
        let ran = scratch.belay(&["--policy", "../all.toml", "-c", &script]);
        assert!(ran.status != 0 && ran.stderr.starts_with("belay: "), "{ran:?}");
    }
}
