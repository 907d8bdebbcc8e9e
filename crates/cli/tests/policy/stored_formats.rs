//! State that an earlier belay wrote still opens. Never edit these files: add the next version's.

use std::os::unix::fs::MetadataExt;

use crate::support::Scratch;

const APPROVALS: &str = r#"{"version": 1, "approvals": [
  {"grant": {"kind": "path", "access": "read", "path": "@TOP@/other", "beneath": true}},
  {"grant": {"kind": "path", "access": "write", "path": [47, 255], "beneath": false}},
  {"grant": {"kind": "command", "words": ["echo", "once"]}, "expires": 99999999999},
  {"grant": {"kind": "command", "words": ["echo", "late"]}, "expires": 1},
  {"grant": {"kind": "remove", "path": "@TOP@/work/.git"}},
  {"grant": {"kind": "unsaved", "path": null}},
  {"grant": {"kind": "address", "host": "example.com", "port": 443}}]}"#;

const ASK: &str = r#"{"version": 1, "id": "7f3a", "asked": @NOW@, "workspace": "@TOP@/work",
  "request": "read @TOP@/other/a", "command": "cat ../other/a", "always": "read.allow \"../other/a\"",
  "grant": {"kind": "path", "access": "read", "path": "@TOP@/other/a", "beneath": false}}"#;

const TRUST: &str =
    r#"{"version": 1, "folder": "@TOP@/work", "content": "[read]\nallow = [\"../other\"]\n"}"#;

const LEDGER: &str = r#"{"version":1,"last_entry":1,"last_step":1,"cleared_to":0,"build_cleared_to":0,"oldest_time":@NOW@,"dropped_step":0,"sealed_size":10977,"open":{}}"#;

const RECORDS: &str = r#"{"begin":{"step":1,"time":@NOW@,"command":"echo new > a; rm b","purpose":"run"}}
{"found":{"path":"@TOP@/work/a","state":{"kind":"file","mode":420,"owner":@OWNER@,"size":4,"inode":20,"links":1,"accessed":[1000,0],"modified":[1000,0]},"zone":"plain","same_as":null}}
{"saved":{"original":0,"content":"stored"}}
{"found":{"path":"@TOP@/work","state":{"kind":"folder","mode":493,"owner":@OWNER@,"size":4096,"inode":16,"links":2,"accessed":[1000,0],"modified":[1000,0]},"zone":"plain","same_as":null}}
{"found":{"path":"@TOP@/work/b","state":{"kind":"file","mode":420,"owner":@OWNER@,"size":5,"inode":21,"links":1,"accessed":[1000,0],"modified":[1000,0]},"zone":"plain","same_as":null}}
{"edit":{"action":{"remove":{"path":"@TOP@/work/b","inode":21}},"linked":2}}
"done"
{"after":{"path":"@TOP@/work","state":{"kind":"folder","mode":493,"owner":@OWNER@,"size":4096,"inode":16,"links":2,"accessed":[1000,0],"modified":[2000,0]},"is_rewritten":false}}
{"after":{"path":"@TOP@/work/a","state":{"kind":"file","mode":420,"owner":@OWNER@,"size":4,"inode":20,"links":1,"accessed":[2000,0],"modified":[2000,0],"digest":17601788236045077482},"is_rewritten":true}}
{"end":{"changes":{"created":0,"modified":1,"deleted":1,"renamed":0},"unsaved":0,"size":10977,"build_size":0,"has_build_output":false,"was_interrupted":false}}
"#;

/// A workspace beside `../other/a`, with these files in the state folder.
fn with_state(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new();
    scratch.file("../other/a", "text\n");
    let key = scratch.bash(r#"printf %s "$PWD" | sha256sum"#).stdout;
    let workspace = scratch.path(".");
    let owner = workspace.metadata().unwrap();
    for (name, text) in files {
        let text = text
            .replace("@TOP@", workspace.parent().unwrap().to_str().unwrap())
            .replace("@NOW@", &jiff::Timestamp::now().as_second().to_string())
            .replace("@OWNER@", &format!("[{},{}]", owner.uid(), owner.gid()));
        let name = name.replace("KEY", &key[..32]);
        scratch.file(&format!("../home/.local/state/belay/{name}"), text);
    }
    scratch
}

#[test]
fn approvals_of_version_1() {
    let scratch = with_state(&[("workspaces/KEY/approvals.json", APPROVALS)]);
    scratch.file("belay.toml", "commands.ask = ['echo']").folder(".git");
    let ran = scratch.script("cat ../other/a; echo once; echo late; rmdir .git");
    assert_eq!((&*ran.stdout, ran.status), ("text\nonce\n", 0), "{ran:?}");
}

#[test]
fn an_ask_of_version_1() {
    let scratch = with_state(&[("asks/7f3a.json", ASK)]);
    assert!(scratch.belay(&["approve"]).stdout.starts_with("7f3a  read @TOP@/other/a\n"));
    assert_eq!(scratch.belay(&["approve", "7f3a"]).status, 0);
    assert_eq!(scratch.script("cat ../other/a").stdout, "text\n");
}

#[test]
fn a_trust_record_of_version_1() {
    let scratch = with_state(&[("trusted/KEY.json", TRUST)]);
    assert_eq!(scratch.script("cat ../other/a").stdout, "text\n");
}

#[test]
fn a_step_of_version_1() {
    let scratch = with_state(&[
        ("workspaces/KEY/journal/ledger", LEDGER),
        ("workspaces/KEY/journal/entries/1/records", RECORDS),
        ("workspaces/KEY/journal/entries/1/0", "old\n"),
        ("workspaces/KEY/journal/entries/1/2", "gone\n"),
    ]);
    scratch.bash("echo new > a; chmod 755 .; touch -d @2000 a .");
    assert!(scratch.belay(&["log"]).stdout.contains("1 modified, 1 deleted  echo new > a; rm b"));
    assert!(scratch.belay(&["diff"]).stdout.contains("-old\n+new\n"));
    let undone = scratch.belay(&["undo"]);
    assert_eq!((undone.status, &*undone.stderr), (0, ""));
    assert_eq!(scratch.bash("cat a b; stat -c %Y b").stdout, "old\ngone\n1000\n");
}
