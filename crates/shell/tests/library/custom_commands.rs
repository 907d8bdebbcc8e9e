//! Commands that the embedding program provides.

use std::io::{self, Write};
use std::time::Duration;

use belay_shell::{Builder, CommandCall, Preset, RunOptions, Session, UndoOptions};
use tempfile::TempDir;

/// `copy [FROM [TO]]`
fn copy(call: &CommandCall) -> io::Result<u8> {
    let mut names = call.arguments();
    let mut from = names.next().map_or_else(|| Ok(call.stdin()), |name| call.open(name))?;
    let mut to = names.next().map_or_else(|| Ok(call.stdout()), |name| call.create(name))?;
    io::copy(&mut from, &mut to).map(|_| 0)
}

fn scratch() -> (TempDir, Builder) {
    let top = tempfile::tempdir_in("/var/tmp").unwrap();
    let work = tempfile::tempdir_in(&top).unwrap().keep();
    let builder = Session::builder().workspace(work).state_dir(top.path().join("state"));
    (top, builder.preset(Preset::Workspace).command("copy", "copy a file", copy))
}

fn said(session: &mut Session, script: &str) -> String {
    String::from_utf8(session.run(format!("{{ {script}; }} 2>&1")).stdout).unwrap()
}

#[test]
fn it_runs_wherever_a_utility_does() {
    let (_top, builder) = scratch();
    let mut session = builder.build().unwrap();
    session.run("mkdir sub; cd sub; echo text > a");
    session.reset();
    session.run("cd sub");
    for script in [
        "cat a | copy | /bin/cat",
        "echo a | xargs copy",
        "find . -name a -exec copy {} ';'",
        "env timeout 600 bash -c 'copy a'",
        "copy a & wait",
    ] {
        assert_eq!(said(&mut session, script), "text\n", "{script}");
    }
    assert_eq!(session.exec(["copy", "a"], &RunOptions::new()).stdout, b"text\n");
    assert_eq!(said(&mut session, "yes | copy | head -n 1; echo ${PIPESTATUS[1]}"), "y\n141\n");
    assert_eq!(said(&mut session, "type -t copy; help copy"), "builtin\ncopy: copy a file\n");
    assert!(said(&mut session, "help").contains("copy a file"));
    assert_eq!(said(&mut session, "copy missing; echo $?"), "copy: No such file or directory\n1\n");
}

#[test]
fn its_files_are_judged_and_its_changes_can_be_undone() {
    let (_top, builder) = scratch();
    let mut session = builder.policy_text("[read]\ndeny = ['secret']").build().unwrap();
    session.run("echo new > a; echo old > b; echo hidden > secret");
    let refused = session.run("copy secret");
    assert_eq!((refused.status, refused.stdout.len(), refused.refusals.len()), (1, 0, 1));
    assert_eq!(session.run("copy a b").changes.modified, 1);
    session.undo(&UndoOptions::new()).unwrap();
    assert_eq!(said(&mut session, "cat b"), "old\n");
}

#[test]
fn command_rules_reach_it_and_what_it_runs() {
    let wrap = |call: &CommandCall| call.run(call.arguments());
    let builder = Session::builder().command("copy", "", copy).command("wrap", "", wrap);
    assert_eq!(builder.build().unwrap().run("copy").status, 127);
    let rules = "preset = 'locked'\n[commands]\ndeny = ['copy -x *']";
    let mut session =
        builder.policy_text(rules).allow_commands(["copy", "wrap", "echo"]).build().unwrap();
    for (script, status) in
        [("copy", 0), ("copy -x", 127), ("wrap copy", 0), ("wrap copy -x", 127), ("wrap ls", 127)]
    {
        assert_eq!(session.run(script).status, status, "{script}");
    }
    assert_eq!(session.check("copy").unwrap().status(), 0);
}

#[test]
fn it_sees_the_surroundings_and_can_replace_a_utility() {
    let (_top, builder) = scratch();
    let ls = |call: &CommandCall| {
        writeln!(call.append("log")?, "more")?;
        let seen = (call.variable("A"), call.variable("b"), call.read_dir(call.current_dir())?);
        writeln!(call.stderr(), "{seen:?}").map(|()| 7)
    };
    let mut session = builder.command("ls", "", ls).build().unwrap();
    assert_eq!(
        said(&mut session, "echo first > log; : > a; b=2; A=1 ls; echo $?; cat log"),
        "(Some(\"1\"), None, [\"a\", \"log\"])\n7\nfirst\nmore\n"
    );
}

#[test]
fn a_deadline_ends_it_and_a_panic_does_not_end_the_shell() {
    let spin = |call: &CommandCall| loop {
        call.check()?;
    };
    let mut session = Session::builder()
        .command("spin", "", spin)
        .command("nap", "", |call| call.sleep(Duration::MAX).map(|()| 0))
        .command("crash", "", |_| panic!("on purpose"))
        .allow_all_commands()
        .build()
        .unwrap();
    for script in ["spin", "nap"] {
        assert!(
            session
                .run_with(script, &RunOptions::new().timeout(Duration::from_millis(20)))
                .timed_out
        );
    }
    assert_eq!(said(&mut session, "crash; echo $?"), "crash: internal error\n134\n");
}

#[test]
fn a_name_that_could_never_be_called_is_an_error() {
    for name in ["", "cd", "echo", "if", "a/b"] {
        let error = Session::builder().command(name, "", copy).build().unwrap_err();
        assert!(error.to_string().contains("custom command"), "{name}");
    }
}
