//! `log`, `diff`, `undo` and `jobs` from inside belay, which the outer belay serves.

use super::{output, project};
use crate::support::Scratch;

fn script(scratch: &Scratch, script: &str) -> crate::support::Ran {
    scratch.belay(&[
        "--allowed-paths",
        "..",
        "--preset",
        "workspace",
        "-c",
        &format!("PATH=$PWD/..:$PATH; {script}"),
    ])
}

#[test]
fn a_script_sees_the_history_and_undoes_its_own_steps() {
    let scratch = Scratch::new();
    scratch.file("sub/notes", "mine\n").script("echo earlier > other");
    let ran = script(
        &scratch,
        "cd sub; echo lost > notes; belay log | wc -l; belay diff --path notes | tail -n 1
         belay jobs; belay undo >/dev/null; cat notes",
    );
    assert_eq!(ran.stdout, "2\n+lost\nNo job has been kept in this workspace.\nmine\n", "{ran:?}");
}

#[test]
fn it_cannot_reach_another_sessions_steps_force_or_see_more() {
    let scratch = Scratch::new();
    scratch.script("echo earlier > other");
    for command in [
        "undo",
        "undo 1",
        "undo --to 0",
        "undo --turn 1",
        "undo --force 1",
        "undo --workspace . 1",
        "diff --unfiltered",
        "redo",
    ] {
        let ran = script(&scratch, &format!("belay {command}"));
        assert!(ran.status != 0 && ran.stdout.is_empty(), "{command}: {ran:?}");
    }
    assert_eq!(scratch.read("other"), "earlier\n");
}

#[test]
fn an_agent_undoes_an_earlier_call_of_its_own() {
    let printed = output(
        &project(),
        "shell('echo a > made'); print(shell('$BELAY undo | head -n 1; test -e made'))",
    );
    assert_eq!(printed, "Undid step 1: 1 deleted[1]\n");
}

#[test]
fn its_undo_cannot_uncover_a_secret() {
    let policy = "[secrets]\nfiles = ['config/*.secret.json']";
    for (steps, hidden) in [
        (["mkdir open", "mv open config", "cp .env.json config/a.secret.json"], "a.secret.json"),
        (["touch a", "sed -i 1s/A/B/ .env", "echo D=4 >> .env"], ".env"),
    ] {
        let scratch = Scratch::new();
        scratch.file(".env", "A=1\n\nPORT=2\n\nKEY=hunter2\n").file(".env.json", "{}");
        scratch.file("../policy.toml", policy);
        let calls = steps.map(|step| format!("bash -c '{step}'; ")).concat();
        let script = format!("PATH=$PWD/..:$PATH; {calls} belay undo 2");
        let ran = scratch.belay(&["run", "--policy", "../policy.toml", "--", "sh", "-c", &script]);
        assert!(ran.stderr.contains("could show") && ran.stderr.contains(hidden), "{ran:?}");
        assert!(!scratch.path("open").exists() && ran.status != 0, "{ran:?}");
    }
}
