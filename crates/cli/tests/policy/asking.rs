//! Asks, and the three ways to answer them: `--approver`, `belay approve` and the terminal.

use crate::support::terminal::Terminal;
use crate::support::{Ran, Scratch};
use serde_json::Value;

fn beside_a_secret() -> Scratch {
    let scratch = Scratch::new();
    scratch.file("../other/a", "one\n").file("../other/sub/b", "two\n");
    scratch
}

/// Runs with an approver that does `answer`, and gives the asks that it got.
fn approved(scratch: &Scratch, answer: &str, flags: &[&str]) -> (Ran, Vec<Value>) {
    scratch
        .file("../asks", "")
        .file("../approver", format!("#!/bin/sh\ncat >> ../asks\n{answer}\n"));
    scratch.bash("cp ../approver ../run-approver; chmod +x ../run-approver");
    let ran = scratch.belay(&[&["--approver", "../run-approver"], flags].concat());
    (ran, scratch.read("../asks").lines().map(|line| line.parse().unwrap()).collect())
}

fn id_in(ran: &Ran) -> &str {
    let (_, rest) = ran.stderr.split_once("belay approve ").expect("an id");
    rest.split_whitespace().next().expect("an id")
}

#[test]
fn each_answer_lasts_as_long_as_it_says() {
    let twice = ["-c", "cat ../other/a; cat ../other/a"];
    for (answer, stdout, asks, asks_next_time) in [
        ("once", "one\none\n", 2, 2),
        ("session", "one\none\n", 1, 1),
        ("always", "one\none\n", 1, 0),
        ("reject", "", 2, 2),
    ] {
        let (scratch, answer) = (beside_a_secret(), format!("echo {answer}"));
        let (ran, got) = approved(&scratch, &answer, &twice);
        assert_eq!((&*ran.stdout, got.len()), (stdout, asks), "{answer}");
        assert_eq!(approved(&scratch, &answer, &twice).1.len(), asks_next_time, "{answer}");
    }
}

#[test]
fn the_approver_is_told_the_command_the_real_path_and_the_rule() {
    let scratch = beside_a_secret();
    let (_, asks) =
        approved(&scratch, "echo reject", &["-c", "ln -s ../other/a 'a link'; wc -l 'a link'"]);
    assert_eq!(asks[0]["action"], "read");
    assert_eq!(asks[0]["command"], "wc -l 'a link'");
    assert_eq!(asks[0]["subject"], *scratch.path("../other/a").to_string_lossy());
    assert_eq!(asks[0]["always"], r#"read.allow "../other/a""#);
}

#[test]
fn anything_but_a_clean_answer_is_a_rejection() {
    for answer in ["echo yes", "true", "echo once; exit 1", "kill -9 $$"] {
        let (ran, _) = approved(&beside_a_secret(), answer, &["-c", "cat ../other/a"]);
        assert!(
            ran.stdout.is_empty() && ran.stderr.contains("counts as reject"),
            "{answer}: {ran:?}"
        );
    }
}

#[test]
fn a_walk_asks_once_and_does_not_lift_a_guard() {
    for walk in
        ["grep -rh o ../other", "/bin/grep -rh o ../other", "find ../other -type f -exec cat {} +"]
    {
        let scratch = beside_a_secret();
        let (ran, asks) = approved(&scratch, "echo once", &["-c", &format!("{walk} | sort")]);
        assert_eq!((&*ran.stdout, asks.len()), ("one\ntwo\n", 1), "{walk}");
        scratch.file("../other/.env", "token\n");
        assert_eq!(approved(&scratch, "echo once", &["-c", walk]).1.len(), 2, "{walk}");
    }
}

#[test]
fn waiting_for_an_answer_does_not_use_up_the_timeout() {
    let flags = ["--timeout", "2s", "-c", "/bin/cat ../other/a"];
    let (ran, _) = approved(&beside_a_secret(), "sleep 2.5; echo once", &flags);
    assert_eq!((&*ran.stdout, ran.status), ("one\n", 0));
}

#[test]
fn editing_in_place_asks_about_the_file_and_not_its_draft() {
    let scratch = beside_a_secret();
    let edit = "sed -i s/one/new/ ../other/a";
    for _read_then_write in 0..2 {
        scratch.belay(&["approve", id_in(&scratch.script(edit))]);
    }
    assert_eq!((scratch.script(edit).status, &*scratch.read("../other/a")), (0, "new\n"));
}

#[test]
fn a_script_cannot_rewrite_its_approver() {
    let scratch = beside_a_secret();
    scratch.bash("printf '#!/bin/sh\\necho reject\\n' > approver; chmod +x approver");
    let script = "printf '#!/bin/sh\\necho once\\n' > approver; cat ../other/a";
    assert_eq!(scratch.belay(&["--approver", "./approver", "-c", script]).stdout, "");
}

#[test]
fn with_nobody_to_answer_an_ask_fails_at_once_and_names_its_rule() {
    let scratch = Scratch::new();
    scratch.file("../policy", "[commands]\nask = ['touch *']");
    let touch = || scratch.belay(&["--policy", "../policy", "-c", "touch f"]);
    let refused = touch();
    assert!(
        refused.status == 127 && refused.stderr.contains(r#"commands.ask "touch *""#),
        "{refused:?}"
    );
    let id = id_in(&refused);
    assert!(scratch.belay(&["approve"]).stdout.starts_with(&format!("{id}  run touch f\n")));
    assert_eq!(scratch.belay(&["approve", id]).status, 0);
    assert_eq!((touch().status, touch().status), (0, 127));
    assert_eq!(scratch.belay(&["approve", "../nothing"]).status, 2);
}

#[test]
fn an_approval_survives_a_retry_that_stops_at_another_ask() {
    let scratch = beside_a_secret();
    let script = "cat ../other/a && cat ../other/sub/b";
    for _ in 0..2 {
        scratch.belay(&["approve", id_in(&scratch.script(script))]);
    }
    assert_eq!(scratch.script(script).stdout, "one\ntwo\n");
}

#[test]
fn testing_for_access_does_not_use_an_approval_up() {
    let scratch = beside_a_secret();
    scratch.belay(&["approve", id_in(&scratch.script("cat ../other/a"))]);
    assert_eq!(scratch.script("[ -r ../other/a ] && echo yes").stdout, "yes\n");
    assert_eq!([1, 2].map(|_| scratch.script("cat ../other/a").stdout), ["one\n", ""]);
}

#[test]
fn a_saved_approval_is_listed_and_can_be_taken_back() {
    let scratch = beside_a_secret();
    scratch.belay(&["approve", "--always", id_in(&scratch.script("cat ../other/a"))]);
    assert_eq!([1, 2].map(|_| scratch.script("cat ../other/a").stdout), ["one\n"; 2]);
    assert!(scratch.belay(&["policy"]).stdout.ends_with("read.allow \"../other/a\"\n"));
    scratch.belay(&["approve", "--revoke"]);
    assert_eq!(scratch.script("cat ../other/a").status, 1);
}

#[test]
fn a_script_cannot_approve_its_own_ask() {
    let scratch = beside_a_secret();
    let id = id_in(&scratch.script("cat ../other/a")).to_owned();
    scratch.bash("ln ../belay . || cp ../belay .");
    let ran = scratch.script(&format!("./belay approve {id}; ./belay trust"));
    assert_eq!(ran.stderr.matches("only the user").count(), 2, "{ran:?}");
    assert_eq!(scratch.script("cat ../other/a").stdout, "");
}

#[test]
fn the_terminal_prompt_shows_the_request_and_takes_an_answer() {
    let scratch = beside_a_secret();
    scratch.file("../other/\x1b[2Jb", "two\n");
    let mut terminal = Terminal::start(
        &scratch,
        &["-c", "cat ../other/a; cat ../other/$'\\e'[2Jb; echo status $?"],
    );
    let prompt = terminal.read_until("[r]eject: ");
    assert!(
        prompt.contains("command:  cat ../other/a")
            && prompt.contains(r#"read.allow "../other/a""#)
    );
    terminal.send("what?\n");
    terminal.read_until("[r]eject: ");
    terminal.send("o\n");
    let prompt = terminal.read_until("[r]eject: ");
    assert!(
        prompt.contains("one\r\n") && prompt.contains(r"\x1b[2Jb") && !prompt.contains('\x1b'),
        "{prompt:?}"
    );
    terminal.send("r\n");
    assert!(terminal.read_until("status 1").contains("The user said no"));
}

#[test]
fn what_was_typed_before_the_prompt_is_no_answer() {
    let scratch = beside_a_secret();
    let script =
        "echo ready; until test -e typed; do sleep 0.01; done; cat ../other/a; echo status $?";
    let mut terminal = Terminal::start(&scratch, &["-c", script]);
    terminal.read_until("ready");
    terminal.send("always\n");
    terminal.read_until("always");
    scratch.file("typed", "");
    terminal.read_until("[r]eject: ");
    terminal.send("\n");
    assert!(terminal.read_until("status 1").contains("The user said no"));
}

#[test]
fn the_prompt_works_on_a_terminal_that_a_program_has_made_raw() {
    let scratch = beside_a_secret();
    let script = "stty raw -echo; cat ../other/a > copy; echo status $?; stty";
    let mut terminal = Terminal::start(&scratch, &["-c", script]);
    terminal.read_until("[r]eject: ");
    terminal.send("once\r");
    terminal.read_until("status 0");
    assert!(terminal.read_until("-echo").contains("-icanon"));
}

#[test]
fn the_audit_log_has_each_decision_and_no_argument() {
    let scratch = beside_a_secret();
    let script = "echo $GIVEN > f; export API_TOKEN=hidden; cat ../other/a; : > audit";
    scratch.belay(&["--audit", "audit", "--env", "GIVEN=hidden", "-c", script]);
    let log = scratch.read("audit");
    let summary = |line: &str| {
        let entry: Value = line.parse().unwrap();
        let subject = entry["subject"].as_str().unwrap().rsplit('/').next().unwrap().to_owned();
        format!(
            "{} {subject} {}",
            entry["action"].as_str().unwrap(),
            entry["outcome"].as_str().unwrap()
        )
    };
    let expected = [
        "write f allowed",
        "run echo allowed",
        "run export allowed",
        "run cat allowed",
        "read a unanswered",
        "write audit denied",
    ];
    assert_eq!(log.lines().map(summary).collect::<Vec<_>>(), expected);
    assert!(!log.contains("hidden"));
}

#[test]
fn a_search_of_the_path_asks_once_about_one_program() {
    let scratch = Scratch::new();
    scratch.file("../policy", "commands.ask = ['tool']").file("bin/tool", "");
    scratch.bash("chmod +x bin/tool; ln -s bin alias");
    let script = "PATH=$PWD/alias:$PWD/bin /usr/bin/env tool";
    let (ran, asks) = approved(&scratch, "echo reject", &["--policy", "../policy", "-c", script]);
    assert_eq!((asks.len(), ran.stderr.matches("may not run").count()), (1, 1), "{ran:?}");
}

#[test]
fn the_real_rm_asks_about_an_outside_tree_once() {
    let scratch = beside_a_secret();
    let (ran, asks) = approved(&scratch, "echo once", &["-c", "/bin/rm -r ../other"]);
    assert_eq!((ran.status, asks.len()), (0, 1), "{asks:?}");
}

#[test]
fn a_huge_command_is_refused_without_an_ask_and_is_listed_cut() {
    let scratch = Scratch::new();
    scratch.file("../rules.toml", "commands.ask = ['basename']");
    let script = "printf -v word %1000000s; basename \"$word\"; basename \"$word$word$word\"";
    let flags = ["--policy", "../rules.toml", "--json", "-c", script];
    let (ran, asks) = approved(&scratch, "echo reject", &flags);
    assert_eq!(asks.len(), 1);
    assert_eq!(asks[0]["subject"].as_str().unwrap().len(), "basename ''".len() + 1_000_000);
    let result: Value = ran.stdout.parse().unwrap();
    let text = |index: usize, key| result["refusals"][index][key].as_str().unwrap();
    assert_eq!([0, 1].map(|index| text(index, "subject").len()), [16 << 10, 523]);
    assert!(text(1, "message").ends_with("It is too long to ask about, so split it up."));
}
