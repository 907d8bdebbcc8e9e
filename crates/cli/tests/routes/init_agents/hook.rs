//! `belay hook`, given the events that the agents send.

use std::fs::File;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Ran, Scratch};

/// A project that is set up for Claude Code.
pub struct Project {
    pub scratch: Scratch,
    pub bash: PathBuf,
}

impl Project {
    pub fn new() -> Self {
        let scratch = Scratch::new();
        assert_eq!(scratch.belay(&["init", "claude-code"]).status, 0);
        let settings: Value =
            serde_json::from_str(&scratch.read(".claude/settings.local.json")).unwrap();
        Self { bash: settings["env"]["CLAUDE_CODE_SHELL"].as_str().unwrap().into(), scratch }
    }

    fn send(&self, input: &str) -> Ran {
        let mut hook = self.scratch.file("../tmp/event", input).command(self.scratch.binary());
        hook.args(["hook", "claude-code", "--workspace"]).arg(self.scratch.path("."));
        hook.env("CLAUDE_CODE_SHELL", &self.bash);
        self.scratch.run(hook.stdin(File::open(self.scratch.path("../tmp/event")).unwrap()))
    }

    pub fn event(&self, name: &str, mut fields: Value) -> Value {
        fields["hook_event_name"] = json!(name);
        (fields["session_id"], fields["cwd"]) = (json!("s1"), json!(self.scratch.path(".")));
        let ran = self.send(&fields.to_string());
        assert_eq!((ran.status, &*ran.stderr), (0, ""));
        serde_json::from_str(&ran.stdout).unwrap()
    }

    fn tool(&self, event: &str, name: &str, path: &str) -> Value {
        self.event(
            event,
            json!({ "tool_use_id": path, "tool_name": name, "tool_input": { "file_path": path } }),
        )
    }

    fn decision(&self, name: &str, path: &str) -> Value {
        self.tool("PreToolUse", name, path)["hookSpecificOutput"]["permissionDecision"].clone()
    }

    /// A call of the stand-in, in the same session.
    pub fn shell(&self, script: &str) -> Ran {
        let mut shell = self.scratch.command(&self.bash);
        self.scratch.run(shell.args(["-c", script]).env("CLAUDE_CODE_SESSION_ID", "s1"))
    }
}

#[test]
fn a_tool_is_judged_as_a_command_would_be() {
    let project = Project::new();
    project.scratch.file("a", "").file("../other/a", "").file("../home/.curlrc", "");
    project.scratch.file("belay.toml", "write.deny = ['migrations']").bash("ln -s ../other/a link");
    for (name, path, expected) in [
        ("Read", "a", "allow"),
        ("Read", "../other/missing", "allow"),
        ("Write", "new/folder/b", "allow"),
        ("Read", "../other/a", "deny"),
        ("Read", "link", "deny"),
        ("Write", "link", "deny"),
        ("Read", "~/.curlrc", "deny"),
        ("Write", "migrations/1.sql", "deny"),
        ("Write", ".git/hooks/pre-commit", "deny"),
        ("Write", project.bash.to_str().unwrap(), "deny"),
    ] {
        assert_eq!(project.decision(name, path), expected, "{name} {path}");
    }
    assert_eq!(project.decision("mcp__mail__send", "a"), Value::Null);
}

#[test]
fn an_approval_lets_one_retry_through() {
    let project = Project::new();
    project.scratch.file("../other/a", "");
    let reply = project.tool("PreToolUse", "Read", "../other/a");
    let (_, id) = reply["systemMessage"].as_str().unwrap().split_once("belay approve ").unwrap();
    assert_eq!(project.scratch.belay(&["approve", id]).status, 0);
    assert_eq!([(); 2].map(|()| project.decision("Read", "../other/a")), ["allow", "deny"]);
}

#[test]
fn the_user_is_shown_a_commands_refusal_once() {
    let project = Project::new();
    project.event("UserPromptSubmit", json!({ "prompt_id": "1", "prompt": "go" }));
    project.scratch.file("../other/a", "");
    project.shell("cat ../other/a 2>/dev/null");
    let after = || {
        project.event(
            "PostToolUse",
            json!({ "tool_name": "Bash", "tool_input": { "command": "cat" } }),
        )
    };
    assert!(
        after()["systemMessage"].as_str().unwrap().starts_with("belay: may not read @TOP@/other/a")
    );
    assert_eq!(after(), json!({}));
}

#[test]
fn a_fault_blocks_a_tool_and_nothing_else() {
    let project = Project::new();
    assert_eq!(project.send("{\"hook_event_name\":").status, 2);
    project.scratch.file("../home/.config/belay/policy.toml", "nonsense");
    let ran = project.send(r#"{"hook_event_name": "PreToolUse", "tool_name": "Read"}"#);
    assert!(ran.status == 2 && ran.stderr.contains("policy.toml"), "{ran:?}");
    assert!(
        project.event("Stop", json!({}))["systemMessage"].as_str().unwrap().contains("policy.toml")
    );
}

#[test]
fn a_turn_holds_the_agents_edits_and_its_commands() {
    let project = Project::new();
    let scratch = project.scratch.file("a", "old\n").file("b", "old\n");
    project.event("UserPromptSubmit", json!({ "prompt_id": "1", "prompt": "change things" }));
    // The second call is interrupted before its end is reported, and the third changes nothing.
    for (path, edit, is_reported) in [
        ("a", "echo new > t; mv t a", true),
        ("new/c", "mkdir new; echo new > new/c", false),
        ("b", "", true),
    ] {
        assert_eq!(project.decision("Write", path), "allow");
        scratch.bash(edit);
        if is_reported {
            project.tool("PostToolUse", "Write", path);
        }
    }
    project.shell("rm b");
    let log: Value = serde_json::from_str(&scratch.belay(&["log", "--json"]).stdout).unwrap();
    let steps = log["steps"].as_array().unwrap();
    assert!(steps.len() == 3 && steps.iter().all(|it| it["prompt"] == "change things"), "{log:#}");
    assert_eq!(scratch.belay(&["undo", "--turn"]).status, 0);
    assert_eq!(scratch.bash("ls; cat a b").stdout, "a\nb\nold\nold\n");
}
