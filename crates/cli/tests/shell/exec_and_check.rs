//! `belay exec` and `belay check`.

use crate::support::Scratch;
use serde_json::Value;

#[test]
fn exec_names_the_first_check_that_fails() {
    let scratch = Scratch::new();
    scratch.file("d/f", "kept").file("../policy", "[commands]\ndeny = ['chmod -R *']");
    for (line, check) in [
        ("chmod -R 0 d; ../x", "deny pattern"),
        ("echo 1 2 3 4 5 6 7 8 9 10 $x", "argument count"),
        ("echo; rm -rf d", "shell metacharacter"),
        ("echo $(whoami)", "shell metacharacter"),
        ("cat ../../../etc/passwd", "path traversal"),
    ] {
        let ran = scratch.belay(&["exec", "--policy", "../policy", line]);
        assert_eq!((&*ran.stdout, ran.status), ("", 127), "{line}");
        assert!(ran.stderr.contains(&format!("the {check} check failed")), "{line}: {ran:?}");
    }
    assert_eq!(scratch.read("d/f"), "kept");
    let listed = scratch.belay(&["exec", "--allowed-commands", "cat", "echo a"]);
    assert!(listed.stderr.contains("the allow pattern check failed"), "{listed:?}");
    let secret = scratch.belay(&["exec", "--env", "MY_TOKEN=x", "env"]);
    assert!(secret.stderr.contains("the environment check failed"), "{secret:?}");
}

#[test]
fn exec_runs_words_as_they_are() {
    let scratch = Scratch::new();
    scratch.file("a", "");
    assert_eq!(scratch.belay(&["exec", "printf '%s,' * \"a b\" ~"]).stdout, "*,a b,~,");
    assert_eq!(
        scratch.belay(&["exec", "--", "/bin/echo", "--json", "a  b"]).stdout,
        "--json a  b\n"
    );
    assert_eq!(scratch.belay(&["exec", "echo 'open"]).status, 2);
    assert_eq!(scratch.belay(&["exec", "--timeout", "50ms", "sleep 600"]).status, 124);
    let fed = scratch.bash("echo input | ../belay exec cat");
    assert_eq!((&*fed.stdout, fed.status), ("", 0));
}

#[test]
fn exec_follows_terminals_config() {
    let scratch = Scratch::new();
    let config = |workspace: &str, rest: &str| {
        let workspace = scratch.folder(workspace).path(workspace);
        scratch.file(
            "../terminal.json",
            format!(r#"{{"workspaces": [{workspace:?}], "commands": {{{rest}}}}}"#),
        );
        scratch.belay(&["exec", "--policy", "../terminal.json", "echo a | wc -c"])
    };
    assert_eq!(config(".", r#""strictArgs": false"#).stdout, "a | wc -c\n");
    assert_eq!(config(".", r#""strictArgs": false, "noShell": false"#).stdout, "2\n");
    assert!(
        config("../elsewhere", r#""strictArgs": false"#)
            .stderr
            .contains("the working folder check")
    );
}

#[test]
fn check_judges_what_it_can_see_and_runs_nothing() {
    let scratch = Scratch::new();
    scratch.folder("sub").file(
        "../policy",
        "write.deny = ['{-,2-,1-2}']\n[commands]\nask = ['git push *']\ndeny = ['rm -rf *']",
    );
    for (script, status) in [
        ("touch made; cat $file | wc -l > count 2>&1", 0),
        ("cd sub && echo a > f", 0),
        ("f() { echo a; }; f > /dev/null", 0),
        ("git -C sub push", 3),
        ("git $verb", 3),
        ("$command", 3),
        ("echo a > $file", 3),
        ("echo a > ../f", 3),
        ("echo a >&1-2", 1),
        ("echo a >&2- 3>&-", 0),
        ("source script", 3),
        ("rm -rf /", 1),
        ("sudo true", 1),
        ("mkfs.ext4 /dev/x", 1),
        ("echo $(env A=1 timeout -s KILL 5 rm -fr x)", 1),
        ("bash -ec 'eval rm -r -f x'", 1),
        ("find . -exec rm -rf {} +", 1),
        ("echo 'open", 2),
    ] {
        let ran = scratch.belay(&["check", "--policy", "../policy", "-c", script]);
        assert_eq!(ran.status, status, "{script}: {ran:?}");
    }
    assert!(!scratch.path("made").exists() && !scratch.path("../home/.local").exists());
}

#[test]
fn check_and_the_real_run_name_the_same_rule() {
    let scratch = Scratch::new();
    scratch.file("../policy", "[commands]\nask = ['git push *']");
    let json = |first: &[&str]| -> Value {
        let flags = ["--json", "--policy", "../policy", "-c", "true\ngit push origin"];
        scratch.belay(&[first, &flags].concat()).stdout.parse().unwrap()
    };
    let (checked, ran) = (json(&["check"]), json(&[]));
    let finding = &checked["findings"][1];
    assert_eq!((&finding["decision"], &finding["line"]), (&"ask".into(), &2.into()));
    assert_eq!(finding["rule"], ran["refusals"][0]["rule"]);
    assert_eq!(finding["subject"], ran["refusals"][0]["subject"]);
}
