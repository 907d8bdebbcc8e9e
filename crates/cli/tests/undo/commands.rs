//! `belay log`, `diff`, `undo` and `redo`, on what scripts and real programs did.

use std::process::Stdio;

use serde_json::json;

use crate::support::{self, Scratch};
use crate::{TREE, as_json, listing, prepared, run, succeed};

#[track_caller]
fn round_trip(scratch: &Scratch, script: &str) {
    let before = listing(scratch);
    run(scratch, script);
    let after = listing(scratch);
    assert_ne!(before, after, "{script}");
    for (command, expected) in [("undo", &before), ("redo", &after), ("undo", &before)] {
        succeed(scratch, &[command]);
        assert_eq!(&listing(scratch), expected, "{command} of {script}");
    }
}

#[test]
fn undo_gives_back_the_identical_tree_and_redo_the_changed_one() {
    let scratch = prepared(TREE);
    for script in [
        "chmod u+w locked; rm -rf * .git/*",
        "find src empty -delete",
        "find src -type f -print0 | xargs -0 rm -f",
        "sed -i s/o/0/ src/a src/deep/b",
        "> top; echo new > twin",
        "mv top src/a",
        "chmod -R go-rwx .",
        "echo more >> top; mv src/deep locked2; chmod 500 locked2; chmod 000 src",
        "mv top src/deep/ && rm -rf src",
        "echo more >> top; rm top; echo more >> src/a; echo less > twin",
        "touch -d 2020-01-01 top empty; ln -sf top link; ln top other; cp -r src/deep copy",
        "mv src/deep \"$TMPDIR\"; echo lost > \"$TMPDIR/deep/b\"; mv \"$TMPDIR/deep\" back",
        "mv twin \"$TMPDIR\"; echo other > \"$TMPDIR/twin\"; grep -q one src/a",
        "mv empty x; mv locked empty; mv x locked",
    ] {
        round_trip(&scratch, script);
    }
}

#[test]
fn a_file_that_was_linked_in_is_saved_when_its_name_in_scratch_is_written() {
    let scratch = prepared(TREE);
    run(&scratch, "echo first > $TMPDIR/a; ln $TMPDIR/a src/deep/er/in; ln $TMPDIR/a $TMPDIR/b");
    for script in
        ["echo new > $TMPDIR/a", "echo more >> $TMPDIR/b", "/usr/bin/truncate -s 1 $TMPDIR/a"]
    {
        run(&scratch, script);
        assert_ne!(scratch.read("src/deep/er/in"), "first\n", "{script}");
        succeed(&scratch, &["undo"]);
        assert_eq!(scratch.read("src/deep/er/in"), "first\n", "{script}");
        run(
            &scratch,
            "rm $TMPDIR/[ab] src/deep/er/in; echo first > $TMPDIR/a; ln $TMPDIR/a $TMPDIR/b; ln $TMPDIR/a src/deep/er/in",
        );
    }
}

#[test]
fn real_programs_are_journalled() {
    let scratch = prepared(TREE);
    for script in [
        "/bin/rm -rf src twin",
        "/bin/sed -i s/e/E/ top; /bin/mv src/deep .; /bin/chmod 600 top",
        "/usr/bin/truncate -s 1 top",
        "perl -MFcntl -e 'fcntl STDOUT, F_SETFL, 0; sysseek STDOUT, 0, 0; syswrite STDOUT, q(T)' >> top",
        "python3 -c 'import os\ntry: os.pwritev(1, [b\"T\"], 0, 0x20)\nexcept OSError: print()' >> top",
        "rm top; perl -e 'unlink q(src/a)'",
        "perl -e 'open F, q(>>top); truncate F, 0; print F q(different)'",
    ] {
        round_trip(&scratch, script);
    }
}

#[test]
fn what_python_and_node_destroy_comes_back() {
    let scratch = prepared(TREE);
    round_trip(&scratch, "rm top; python3 -c 'import shutil; shutil.rmtree(\"src\")'");
    if !support::tools::lacks(&["node"]) {
        round_trip(&scratch, "node -e 'for (f of [`top`, `src/a`]) fs.writeFileSync(f, `gone`)'");
    }
}

#[test]
fn git_reset_is_undone_with_the_index() {
    let scratch = prepared(
        "git init -q --template= . && echo 1 > a && git add a && git -c user.name=n -c user.email=e commit -qm m
         echo staged > a; git add a; echo dirty > a; echo new > untracked",
    );
    round_trip(&scratch, "git reset -q --hard; git clean -qfdx");
    assert_eq!(scratch.bash("git show :a; cat a").stdout, "staged\ndirty\n");
}

#[test]
fn a_path_longer_than_the_system_takes_comes_back() {
    let descend = "for i in {1..30}; do n=$(printf %0200d $i); mkdir -p $n; cd $n; done";
    let scratch = prepared(&format!("{descend}; echo deep > file"));
    run(&scratch, "rm -r 0*");
    succeed(&scratch, &["undo"]);
    assert_eq!(scratch.bash(&format!("{descend}; cat file")).stdout, "deep\n");
}

#[test]
fn the_store_can_be_on_another_file_system() {
    use std::os::unix::fs::PermissionsExt;
    let (scratch, state) = (prepared(TREE), tempfile::tempdir_in("/dev/shm").expect("a folder"));
    std::fs::set_permissions(state.path(), std::fs::Permissions::from_mode(0o777))
        .expect("it is ours");
    std::os::unix::fs::symlink(state.path(), scratch.path("../home/.local")).expect("a link");
    round_trip(&scratch, "rm -rf src top");
}

#[test]
fn a_run_that_changes_nothing_leaves_no_step() {
    let scratch = prepared("echo a > a");
    run(&scratch, "cat a; echo b > \"$TMPDIR/b\"");
    assert_eq!(scratch.bash("ls -A ~").stdout, "");
    run(&scratch, ": >> a; : <> a; touch lock; rm lock; mkdir d; cd d; rmdir ../d; ! touch x 2>&1");
    assert_eq!(succeed(&scratch, &["log"]), "No run has changed a file in this workspace.\n");
    let changed = as_json(&scratch, &["-c", "rm a; mkdir d"]);
    assert_eq!(changed["step"], 1);
    assert_eq!(
        changed["changes"],
        json!({ "created": 1, "modified": 0, "deleted": 1, "renamed": 0 })
    );
}

#[test]
fn later_work_is_kept_or_named_as_a_conflict() {
    let scratch = prepared("echo old > a; echo old > c");
    run(&scratch, "echo new > a; echo new > c");
    scratch.file("b", "mine\n").file("c", "NEW\n");
    let refused = scratch.belay(&["undo"]);
    assert_eq!(
        (refused.status, &*refused.stderr),
        (
            1,
            "belay: nothing was changed, because of later changes:\n  c: it has been changed since\n\
             With --force it goes on, and saves the newer versions first.\n"
        )
    );
    assert_eq!(as_json(&scratch, &["undo"])["conflicts"][0]["path"], "c");
    assert_eq!(
        succeed(&scratch, &["undo", "--path", "a"]),
        "Undid step 1: 1 modified\n  modified  a\n"
    );
    assert_eq!(run(&scratch, "cat a b c"), "old\nmine\nNEW\n");
    succeed(&scratch, &["undo", "--force"]);
    assert_eq!(run(&scratch, "cat a b c"), "old\nmine\nold\n");
    succeed(&scratch, &["redo"]);
    assert_eq!(run(&scratch, "cat a b c"), "old\nmine\nNEW\n");
}

#[test]
fn steps_are_listed_and_chosen_by_number() {
    let scratch = prepared(":");
    for script in ["echo 1 > a", "echo 2 >> a", "echo 3 > a #\x1b[2J", "touch b"] {
        run(&scratch, script);
    }
    succeed(&scratch, &["undo", "3"]);
    let log = succeed(&scratch, &["log"]);
    let without_times: Vec<_> =
        log.lines().map(|line| [&line[..1], &line[23..]].concat()).collect();
    assert_eq!(
        without_times,
        [
            "4 1 created   touch b  (b)",
            r"3 1 modified  [undone] echo 3 > a #\x1b[2J  (a)",
            "2 1 modified  echo 2 >> a  (a)",
            "1 1 created   echo 1 > a  (a)"
        ]
    );
    assert_eq!(as_json(&scratch, &["undo", "--to", "1"])["steps"], json!([4, 2]));
    assert_eq!(run(&scratch, "ls; cat a"), "a\n1\n");
    assert_eq!(as_json(&scratch, &["redo"])["steps"], json!([2, 4]));
    for (arguments, status, message) in [
        (&["undo", "3"][..], 1, "step 3 is already undone"),
        (&["diff", "9"], 1, "there is no step 9; `belay log` lists them"),
        (&["redo", "1"], 1, "there is nothing to redo"),
        (&["undo", "--path", "none"], 1, "there is nothing to undo at that path"),
        (&["undo", "last"], 2, "'last' is not a step's number; `belay log` lists them"),
    ] {
        let ran = scratch.belay(arguments);
        assert_eq!((ran.status, ran.stderr), (status, format!("belay: {message}\n")));
    }
}

#[test]
fn a_diff_shows_its_own_step_whatever_came_later() {
    let scratch = prepared("seq 3 > a; echo x > old; echo 1 > log; echo old > .env");
    run(
        &scratch,
        "sed -i s/2/two/ a; mv old new; echo 2 >> log; echo new > .env; printf '\\0' > binary",
    );
    run(&scratch, "mv a b");
    run(&scratch, "rm b; echo 3 > log");
    assert_eq!(
        succeed(&scratch, &["diff", "1"]),
        "diff --git a/.env b/.env\nContent not shown: it may not be read\n\
         diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1,3 +1,3 @@\n 1\n-2\n+two\n 3\n\
         diff --git a/binary b/binary\nnew file mode 100644\nContent not shown: it is binary\n\
         diff --git a/log b/log\n--- a/log\n+++ b/log\n@@ -1 +1,2 @@\n 1\n+2\n\
         diff --git a/old b/new\nrename from old\nrename to new\n"
    );
    assert_eq!(
        succeed(&scratch, &["diff", "1", "--stat", "--unfiltered"]),
        "modified  .env +1 -1\nmodified  a +1 -1\ncreated   binary (it is binary)\nmodified  log +1\n\
         renamed   old -> new\nStep 1: 1 created, 3 modified, 1 renamed +3 -2\n"
    );
}

#[test]
fn what_does_not_fit_the_budget_asks_first() {
    let scratch = prepared("head -c 50M /dev/zero > big; mkdir node_modules; cp big node_modules");
    scratch.file("../home/.config/belay/policy.toml", "[undo]\nmax_size = \"10MB\"\n");
    let refused = scratch.script("echo small > big");
    let (reason, id) =
        refused.stderr.lines().next().and_then(|line| line.rsplit_once(' ')).expect("a refusal");
    assert_eq!(
        reason,
        "belay: may not change @TOP@/work/big: it cannot be saved for undo (it is larger than \
         undo.max_size). To allow it, the user can run: belay approve"
    );
    assert_eq!(run(&scratch, "echo end >> big; wc -c < big; rm -r node_modules"), "52428804\n");
    succeed(&scratch, &["approve", id]);
    run(&scratch, "echo small > big");
    let log = as_json(&scratch, &["log"]);
    assert_eq!(
        (&log["steps"][0]["unsaved"], &log["steps"][1]["build_output_dropped"]),
        (&json!(1), &json!(true))
    );
    assert!(log["size"].as_u64() < Some(100_000));
    assert_eq!(
        scratch.belay(&["undo"]).stderr,
        "belay: not restored: big: its old content was not saved\n"
    );
}

#[test]
fn nothing_changes_where_nothing_can_be_saved() {
    let scratch = prepared("echo a > a; chmod 500 ~");
    let refused = scratch.script("rm a");
    assert!(
        refused
            .stderr
            .contains("it cannot be saved for undo (belay's state folder: Permission denied)")
    );
    assert!(refused.stderr.contains("set XDG_STATE_HOME to a writable folder"));
    assert_eq!((refused.status, &*scratch.read("a")), (1, "a\n"));
}

#[test]
fn scripts_cannot_reach_the_store_or_write_around_it() {
    let scratch = prepared("echo a > a; mkdir .git");
    run(&scratch, "touch b");
    assert_eq!(
        scratch.bash("stat -c %a ~/.local/state/belay/workspaces/*/journal").stdout,
        "700\n"
    );
    for script in [
        "ls ~/.local/state/belay",
        "rm -r ~/.local/state/belay",
        "touch ~/.local/state/belay/new",
        "ln a \"$TMPDIR/a\"",
        "rm -r .git",
    ] {
        for script in [script.to_owned(), format!("/usr/bin/{script}")] {
            let ran = scratch.script(&script);
            let is_refused = ["belay: may not", "cross-device"].map(|it| ran.stderr.contains(it));
            assert!(ran.status != 0 && is_refused.contains(&true), "{script}: {ran:?}");
        }
    }
    assert_eq!(as_json(&scratch, &["log"])["steps"].as_array().map(Vec::len), Some(1));
}

#[test]
fn a_killed_run_is_undone_by_the_next_command() {
    use std::io::{BufRead, BufReader};
    let scratch = prepared(TREE);
    let before = listing(&scratch);
    let script = "rm -rf src; exec 3> top; echo half >&3; echo ready; sleep 600";
    let mut child = scratch
        .command(scratch.binary())
        .args(["-c", script])
        .stdout(Stdio::piped())
        .spawn()
        .expect("it starts");
    BufReader::new(child.stdout.take().expect("a pipe"))
        .read_line(&mut String::new())
        .expect("a line");
    child.kill().and_then(|()| child.wait()).expect("it is ours");
    assert_eq!(as_json(&scratch, &["log"])["steps"][0]["interrupted"], true);
    succeed(&scratch, &["undo"]);
    assert_eq!(listing(&scratch), before);
}

#[test]
fn eight_processes_share_one_workspace() {
    let scratch = prepared("for i in {0..7}; do mkdir $i; seq 5 > $i/a; echo $i > file$i; done");
    let contents = || scratch.bash("find . -type f | sort | xargs cksum").stdout;
    let before = contents();
    std::thread::scope(|scope| {
        for i in 0..8 {
            let scratch = &scratch;
            let scripts = [
                format!("sed -i s/3/x/ {i}/a"),
                format!("mv file{i} {i}/b"),
                format!("rm -r {i} | tee new{i}"),
            ];
            scope.spawn(move || scripts.map(|script| run(scratch, &script)));
        }
    });
    let after = contents();
    assert_eq!(
        as_json(&scratch, &["undo", "--to", "0"])["steps"],
        json!((1..=24).rev().collect::<Vec<_>>())
    );
    assert_eq!(contents(), before);
    succeed(&scratch, &["redo"]);
    assert_eq!(contents(), after);
}

#[test]
fn undo_works_from_a_folder_that_the_step_removed_or_closed() {
    let scratch = prepared(
        "mkdir -p sub/deep; echo a > sub/deep/a; echo 'remove.ask = [\"!.\", \"!./.git\"]' > ../policy",
    );
    let before = listing(&scratch);
    for (script, undo) in [
        ("rm -r sub", "undo"),
        ("rm -r sub", "undo --path .. --workspace ../.."),
        ("chmod 0 sub/deep", "undo"),
        ("rm -r $PWD", "undo"),
        ("rm -r $PWD", "undo --workspace $top/work"),
    ] {
        let ran = scratch.bash(&format!(
            "top=${{PWD%/*}}; cd sub/deep
             (cd $top/work; $top/belay --policy ../policy -c '{script}') && $top/belay log && $top/belay {undo}"
        ));
        assert_eq!((ran.status, &*ran.stderr), (0, ""), "{script}; {undo}");
        assert_eq!(listing(&scratch), before, "{script}; {undo}");
    }
}

#[test]
fn a_subfolder_with_no_history_points_to_the_workspace_that_has_one() {
    let scratch = prepared("mkdir sub; echo a > a");
    run(&scratch, "rm a");
    let ran = scratch.bash("cd sub; ../../belay undo");
    assert_eq!(ran.status, 1);
    assert!(ran.stderr.contains("but @TOP@/work has: see --workspace"), "{ran:?}");
}

#[test]
fn a_faulty_policy_file_does_not_stand_in_the_way_of_undo() {
    let scratch = prepared("mkdir sub; echo old > a; echo 'read.deny = [\"b\"]' > belay.toml");
    succeed(&scratch, &["trust"]);
    run(&scratch, "echo new > a");
    scratch.file("belay.toml", "[broken");
    assert_eq!(scratch.script("true").status, 2);
    for (command, shown) in [
        ("log", "echo new > a"),
        ("diff", "Content not shown"),
        ("diff --unfiltered", "-old\n+new\n"),
        ("jobs", "No job"),
        ("undo", "Undid step 1"),
        ("redo", "Redid step 1"),
    ] {
        let ran = scratch.bash(&format!("../belay {command}"));
        assert!(ran.status == 0 && ran.stdout.contains(shown), "{command}: {ran:?}");
        assert!(ran.stderr.contains("belay.toml:1") && ran.stderr.contains("without the policy"));
    }
    let unsure = scratch.bash("cd sub; ../../belay undo");
    assert!(unsure.status == 2 && unsure.stderr.contains("name it with --workspace"), "{unsure:?}");
    assert_eq!(scratch.bash("cd sub; ../../belay undo --workspace ..").status, 0);
    assert_eq!(scratch.read("a"), "old\n");
}

#[test]
fn a_faulty_policy_file_costs_no_step_that_it_would_have_kept() {
    let scratch = prepared("echo 'undo.max_age = \"9999d\"' > belay.toml");
    succeed(&scratch, &["trust"]);
    run(&scratch, "touch a");
    let aged = scratch.bash(
        r#"cd ~/.local/state/belay/workspaces/*/journal; rm ledger
           sed -i -E "1s/\"time\":[0-9]+/\"time\":$(date -d '-1 year' +%s)/" entries/1/records"#,
    );
    assert_eq!(aged.stderr, "");
    scratch.file("belay.toml", "[broken");
    assert_eq!(as_json(&scratch, &["undo"])["steps"], json!([1]));
}

#[test]
fn an_undo_that_cannot_be_reported_still_counts_as_done() {
    let scratch = prepared("echo old > a");
    let at_size_limit = "truncate -s 1M ../full; trap '' XFSZ; ulimit -f 1024;";
    let closed_pipe = "mkfifo ../pipe; exec 3<> ../pipe 4> ../pipe 3<&-; ../belay undo >&4";
    for (undo, is_told) in [
        (&*format!("{at_size_limit} ../belay undo >> ../full"), true),
        (&*format!("{at_size_limit} ../belay undo --json >> ../full"), true),
        ("../belay undo >&-", false),
        (closed_pipe, false),
    ] {
        run(&scratch, "echo new > a");
        let ran = scratch.bash(undo);
        assert_eq!((ran.status, &*scratch.read("a")), (0, "old\n"), "{undo}");
        assert_eq!(ran.stderr.contains("File too large"), is_told, "{undo}: {ran:?}");
    }
}
