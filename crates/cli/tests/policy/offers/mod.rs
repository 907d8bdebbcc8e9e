//! What an ask offers, how asks fold, and the line for what belay withholds.

mod misses;

use crate::support::Scratch;
use serde_json::Value;

/// The asks that a script leaves, each as its id and the rule that `--always` would save.
fn asks_of(scratch: &Scratch, script: &str) -> Vec<(String, String)> {
    let ran: Value = scratch.belay(&["--json", "-c", script]).stdout.parse().unwrap();
    let listed: Value = scratch.belay(&["approve", "--json"]).stdout.parse().unwrap();
    let ask = |refusal: &Value| {
        let id = refusal["approval_id"].as_str()?;
        let ask = listed["asks"].as_array()?.iter().find(|ask| ask["id"] == id).expect("listed");
        Some((id.into(), ask["always"].as_str()?.into()))
    };
    ran["refusals"].as_array().unwrap().iter().filter_map(ask).collect()
}

/// Approves each ask and tries again until none is left. Gives what was approved.
fn approvals_for(scratch: &Scratch, script: &str) -> Vec<String> {
    let mut approved = Vec::new();
    while let [(id, always), ..] = &asks_of(scratch, script)[..] {
        assert!(approved.len() < 4, "{script} still asks after {approved:?}");
        scratch.belay(&["approve", id]);
        approved.push(always.clone());
    }
    approved
}

fn offered(scratch: &Scratch, script: &str) -> Vec<String> {
    asks_of(scratch, script).into_iter().map(|(_, always)| always).collect()
}

#[test]
fn a_push_to_a_bare_repository_takes_one_approval_to_read_and_one_to_write() {
    let scratch = Scratch::new();
    scratch.bash(
        "git init -q --bare ../remote.git; git init -q -b main; echo a > a; git add a
         git -c user.name=t -c user.email=t@example.test commit -qm first",
    );
    assert_eq!(
        approvals_for(&scratch, "git push ../remote.git main"),
        [r#"read.allow "../remote.git""#, r#"write.allow "../remote.git""#]
    );
    assert_eq!(scratch.bash("git -C ../remote.git log --format=%s main").stdout, "first\n");
}

#[test]
fn an_ask_offers_the_repository_the_project_or_the_tools_folder() {
    for (files, script, offer) in [
        (&["../lib/.git/HEAD", "../lib/src/a"][..], "cat ../lib/src/a", r#"read.allow "../lib""#),
        (&["../lib/.git/HEAD"], "/bin/cat ../lib/.git/HEAD", r#"read.allow "../lib""#),
        (&["../lib/go.mod", "../lib/x/go.mod"], "cat ../lib/x/go.mod", r#"read.allow "../lib""#),
        (&["../lib/go.mod"], "touch ../lib/new", r#"write.allow "../lib""#),
        (&["../home/.odd/a/b"], "cat ~/.odd/a/b", r#"read.allow "../home/.odd""#),
        (&["../home/.config/odd/a"], "cat ~/.config/odd/a", r#"read.allow "../home/.config/odd""#),
        (&["../home/.oddrc"], "cat ~/.oddrc", r#"read.allow "../home/.oddrc""#),
        (&["../plain/a"], "cat ../plain/a", r#"read.allow "../plain/a""#),
    ] {
        let scratch = Scratch::new();
        files.iter().for_each(|file| _ = scratch.file(file, "text\n"));
        assert_eq!(approvals_for(&scratch, script), [offer], "{script}");
    }
}

#[test]
fn an_ask_says_what_a_yes_covers_and_that_lifts_no_guard() {
    let scratch = Scratch::new();
    scratch.file("../lib/.git/HEAD", "").file("../lib/a", "a\n").file("../lib/id_rsa", "key\n");
    let refused = scratch.script("touch ../lib/a");
    assert!(refused.stderr.contains("The ask is for the repository @TOP@/lib."));
    scratch.belay(&["approve", "--always", &asks_of(&scratch, "touch ../lib/a")[0].0]);
    assert_eq!(scratch.script("cat ../lib/a").stdout, "a\n");
    assert_eq!(offered(&scratch, "cat ../lib/id_rsa"), [r#"read.allow "../lib/id_rsa""#]);
    assert_eq!(scratch.script("mkdir -p ../lib/.git/hooks; >../lib/.git/hooks/pre-push").status, 1);
}

#[test]
fn a_yes_to_a_folder_lets_nothing_be_planted_there() {
    let scratch = Scratch::new();
    scratch.folder("../home/.claude").folder("../home/.tool/bin").file("../lib/go.mod", "");
    for (first, planted) in [
        ("~/.claude/notes", "~/.claude/settings.json"),
        ("../lib/a", "../lib/.mcp.json"),
        ("~/.tool/a", "~/.tool/bin/git"),
    ] {
        scratch.belay(&["approve", "--always", &asks_of(&scratch, &format!("> {first}"))[0].0]);
        let script = format!("PATH=~/.tool/bin:$PATH ../belay -c '> {first}2 && ! > {planted}'");
        assert_eq!(scratch.bash(&script).status, 0, "{planted}");
    }
}

#[test]
fn a_yes_to_a_secret_file_outside_gives_its_masked_view() {
    let scratch = Scratch::new();
    scratch.file("../plain/.env", "API_KEY=a-real-value\n");
    scratch.belay(&["approve", &asks_of(&scratch, "cat ../plain/.env")[0].0]);
    let shown = scratch.script("cat ../plain/.env").stdout;
    assert!(shown.starts_with("API_KEY=") && !shown.contains("a-real-value"), "{shown}");
}

#[test]
fn a_store_of_keys_and_a_shared_folder_are_never_offered_for_a_file_in_them() {
    let scratch = Scratch::new();
    scratch.file("../home/.git/HEAD", "").file("../home/package.json", "").file("../go.mod", "");
    for file in ["a", "b", ".config/a", ".config/b", ".ssh/a", ".ssh/b", "../a", "../b"] {
        scratch.file(&format!("../home/{file}"), "text\n");
    }
    for folder in ["~", "~/.config", "~/.ssh", ".."] {
        let offers = offered(&scratch, &format!("touch {folder}/a {folder}/b"));
        assert!(offers.len() == 2 && offers[1].ends_with("/b\""), "{folder}: {offers:?}");
    }
}

#[test]
fn a_yes_to_listing_the_root_or_the_home_folder_opens_nothing_in_it() {
    for folder in ["/", "~"] {
        let scratch = Scratch::new();
        scratch.file("../home/diary", "private\n");
        let asks = asks_of(&scratch, &format!("ls {folder}"));
        assert!(asks[0].1.starts_with("list the folder"), "{asks:?}");
        scratch.belay(&["approve", "--always", &asks[0].0]);
        assert_eq!(scratch.script(&format!("ls {folder}")).status, 0);
        assert_eq!(scratch.script("cat ~/diary").stdout, "");
    }
}

#[test]
fn a_random_name_is_never_offered() {
    let scratch = Scratch::new();
    scratch
        .file("../plain/a", "one\n")
        .file("../home/notes", "one\n")
        .file("../home/tmp.A1b2C3", "x");
    assert_eq!(
        approvals_for(&scratch, "/bin/mktemp -d ../plain/tmp.XXXXXX"),
        [r#"write.allow "../plain""#]
    );
    let edit = "python3 -c \"import os, tempfile
fd, name = tempfile.mkstemp(dir=os.environ['HOME'])
os.write(fd, b'two'); os.replace(name, os.path.expanduser('~/notes'))\"";
    let approved = approvals_for(&scratch, edit);
    assert!(approved[0].starts_with("make temporary files in"), "{approved:?}");
    assert_eq!(approved[1..], [r#"write.allow "../home/notes""#]);
    assert_eq!(scratch.read("../home/notes"), "two");

    scratch.belay(&["approve", "--always", &asks_of(&scratch, edit)[0].0]);
    for script in ["cat ~/tmp.A1b2C3", "rm ~/tmp.A1b2C3", "umask 77; > ~/.bash_profile"] {
        assert_eq!(scratch.script(script).status, 1, "{script}");
    }
}

#[test]
fn the_asks_for_one_cause_fold_into_one() {
    let scratch = Scratch::new();
    scratch.bash("mkdir ../plain ../lib; touch ../plain/{1..20} ../lib/{Makefile,{1..20}}");
    assert_eq!(scratch.script("cat ../lib/{1..20}").stderr.matches("belay approve").count(), 1);
    assert_eq!(offered(&scratch, "/bin/cat ../lib/{1..20}"), [r#"read.allow "../lib""#]);
    assert_eq!(offered(&scratch, "cat ../plain/{1..20}"), [r#"read.allow "../plain""#]);
    assert_eq!(scratch.belay(&["approve"]).stdout.matches("--always:").count(), 2);
}

#[test]
fn approve_lists_this_workspaces_asks() {
    let scratch = Scratch::new();
    scratch.file("../one", "").file("../two", "").folder("../second").folder("inner");
    scratch.script("cat ../one");
    scratch.belay(&["--workspace", "../second", "-c", "cat ../two"]);
    for folder in [".", "inner"] {
        let listed = scratch.belay(&["approve", "--workspace", folder]).stdout;
        assert!(listed.contains("/one") && !listed.contains("/two"), "{listed}");
        assert!(listed.ends_with("In other workspaces: 1. To list them: belay approve --all\n"));
    }
    assert!(scratch.belay(&["approve", "--all"]).stdout.contains("/two"));
}
