//! Where scripts come from, exit statuses, deadlines and `--json`.

use std::process::Stdio;

use crate::support::Scratch;
use serde_json::Value;

#[test]
fn a_script_comes_from_an_option_a_file_or_stdin() {
    let scratch = Scratch::new();
    scratch.file("script", "echo \"$0 $* $BASH_SOURCE\"");
    assert_eq!(scratch.belay(&["-c", "echo $0 $1", "log", "--json"]).stdout, "log --json\n");
    assert_eq!(scratch.belay(&["script", "a", "-c"]).stdout, "script a -c script\n");
    assert_eq!(scratch.bash("printf 'read line\\ndata\\necho $line' | ../belay").stdout, "data\n");
    let ran = scratch.belay(&["missing"]);
    assert!(ran.status == 127 && ran.stderr.contains("Nor is it a subcommand"), "{ran:?}");
}

#[test]
fn bad_arguments_are_status_2_and_nothing_runs() {
    let scratch = Scratch::new();
    for flags in [
        &["--nonsense"][..],
        &["--timeout", "soon"],
        &["--preset", "open"],
        &["--env", "NAME"],
        &["--policy", "missing"],
        &["--workspace", "missing"],
        &["--approver", "missing"],
        &["--always"],
    ] {
        let ran = scratch.belay(&[flags, &["-c", "echo ran"]].concat());
        assert_eq!((&*ran.stdout, ran.status), ("", 2), "{flags:?}");
        assert!(ran.stderr.starts_with("belay: "), "{ran:?}");
    }
}

#[test]
fn a_timeout_ends_whatever_is_running() {
    let scratch = Scratch::new();
    for script in [
        "while :; do :; done",
        "sleep 600",
        "read line",
        "cat",
        "/bin/cat",
        "yes",
        "yes | sort",
        "cat /dev/zero > /dev/null",
        "mkfifo f; echo a > f",
        "trap '' TERM; x=$(sleep 600 & wait)",
        "trap 'while :; do :; done' EXIT",
        "awk 'BEGIN { while (1); }'",
        "echo a | sed ':a; ba'",
    ] {
        let mut command = scratch.command(scratch.binary());
        // Nobody writes to this input or reads this output.
        command
            .args(["--timeout", "200ms", "-c", script])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::null()).spawn().unwrap();
        let _held_open = child.stdin.take();
        assert_eq!(child.wait().unwrap().code(), Some(124), "{script}");
    }
}

#[test]
fn json_holds_the_result_whatever_the_bytes() {
    let scratch = Scratch::new();
    scratch.file("../secret", "").folder("sub");
    let ran = scratch.belay(&[
        "--json",
        "-c",
        r#"printf '"\0\377'; cat ../secret 2>/dev/null; cd sub; exit 3"#,
    ]);
    let result: Value = ran.stdout.parse().unwrap();
    assert_eq!((ran.status, &result["status"]), (3, &3.into()));
    assert_eq!(
        (&result["stdout"], &result["cwd"]),
        (&"\"\0\u{fffd}".into(), &"@TOP@/work/sub".into())
    );
    assert_eq!(result["refusals"][0]["subject"], "@TOP@/secret");
}

#[test]
fn long_captured_output_keeps_its_ends_and_says_where_the_rest_is() {
    let scratch = Scratch::new();
    let result: Value =
        scratch.belay(&["--json", "-c", "seq 200000; echo FAIL; exit 3"]).stdout.parse().unwrap();
    let stdout = result["stdout"].as_str().unwrap();
    assert!(
        stdout.starts_with("1\n2\n") && stdout.ends_with("200000\nFAIL\n") && stdout.len() < 30_200
    );
    assert_eq!((&result["status"], &result["truncated"]), (&3.into(), &true.into()));
    let file = stdout.split_once("all of it is in ").unwrap().1.split_once(']').unwrap().0;
    let file = file.replace("@TOP@", "..");
    assert_eq!(scratch.script(&format!("wc -l < {file}")).stdout, "200001\n");
}

#[test]
fn a_descriptor_that_is_closed_at_the_start_fails_as_in_bash() {
    let scratch = Scratch::new();
    let [ours, theirs] = ["../belay", "bash"].map(|shell| {
        let calls = format!("{shell} -c 'echo a' >&-; echo $?; {shell} -c cat <&-; echo $?");
        scratch.bash(&calls).stdout
    });
    assert_eq!((&*ours, &*theirs), ("1\n1\n", "1\n1\n"));
}

#[test]
fn options_stand_on_either_side_of_a_subcommand_and_may_be_repeated() {
    let scratch = Scratch::new();
    scratch.script("echo > a");
    let expected = scratch.belay(&["diff", "--stat", "1"]);
    assert!(expected.status == 0 && expected.stdout.contains('a'), "{expected:?}");
    for words in ["--stat diff 1", "--workspace . diff 1 --stat --stat", "diff --stat -- 1"] {
        assert_eq!(scratch.belay(&words.split(' ').collect::<Vec<_>>()), expected, "{words}");
    }
    assert_eq!(scratch.belay(&["--help", "undo"]), scratch.belay(&["undo", "-h"]));
    assert_eq!(scratch.belay(&["-c", "echo 1", "--command=echo 2", "-cecho 3"]).stdout, "3\n");
}

#[test]
fn words_reach_the_script_whatever_they_look_like() {
    let scratch = Scratch::new();
    scratch.file("log", r#"printf '[%s]' "$0" "$@""#).file("help", "echo mine");
    for (words, expected) in [
        ("-- log -- --help", "[log][--][--help]"),
        ("./log '' -V undo", "[./log][][-V][undo]"),
        ("help", "mine\n"),
        (r#"-c '-x 2>/dev/null; echo "$0" "$1"' -- -a -b"#, "-a -b\n"),
        (r"--env=A=$'\377' -c $'echo \376 $A $0' $'\375'", "\\xfe \\xff \\xfd\n"),
        ("exec -- echo --json -- a", "--json -- a\n"),
    ] {
        assert_eq!(scratch.bash(&format!("../belay {words}")).stdout, expected, "{words}");
    }
}

#[test]
fn a_usage_error_is_one_line_that_cannot_act_on_a_terminal() {
    let scratch = Scratch::new();
    let word = "\u{1b}[2J\n\u{202e}";
    for words in
        [&[&*format!("--{word}")][..], &["--preset", word], &["log", word], &["init", word]]
    {
        let ran = scratch.belay(words);
        assert_eq!((ran.status, ran.stderr.lines().count()), (2, 1), "{ran:?}");
        assert!(ran.stderr.contains("[2J") && !ran.stderr.contains('\u{202e}'), "{ran:?}");
    }
    assert!(scratch.belay(&["--polcy", "a"]).stderr.contains("'--policy'"));
}
