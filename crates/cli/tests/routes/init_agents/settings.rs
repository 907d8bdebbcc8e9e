//! `belay init AGENT`, and what it does to settings that are there already.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::Scratch;

const CLAUDE: &str = ".claude/settings.local.json";
const GEMINI: &str = ".gemini/settings.json";
const CODEX: &str = ".codex/config.toml";
const FILES: [(&str, &str); 4] =
    [("claude-code", CLAUDE), ("opencode", "opencode.json"), ("gemini", GEMINI), ("codex", CODEX)];

fn init(scratch: &Scratch, agent: &str) -> String {
    let ran = scratch.belay(&["init", agent]);
    assert_eq!((ran.status, &*ran.stderr), (0, ""));
    ran.stdout
}

/// The file after `init`, with the scratch folder as `@TOP@` and the shim's as `@SHIM@`.
fn edited(agent: &str, file: &str, before: &str) -> String {
    let scratch = Scratch::new();
    let said = init(scratch.file(file, before), agent);
    let top = scratch.binary().parent().expect("a folder").display().to_string();
    let after = scratch.read(file).replace(&top, "@TOP@");
    let shim = said.strip_prefix("Linked ").and_then(|rest| rest.split_once("/bash "));
    shim.map_or(after.clone(), |(folder, _)| after.replace(folder, "@SHIM@"))
}

#[test]
fn a_second_run_changes_nothing() {
    for (agent, file) in FILES {
        let scratch = Scratch::new();
        assert!(init(&scratch, agent).contains(&format!("In @TOP@/work/{file}:\n  ")));
        let first = scratch.read(file);
        assert!(init(&scratch, agent).starts_with("It was set up already"));
        assert_eq!(scratch.read(file), first);
    }
}

#[test]
fn from_a_subfolder_it_sets_up_the_project() {
    let scratch = Scratch::new();
    scratch.folder("sub").bash("git init -q");
    scratch.run(
        scratch.command(scratch.binary()).current_dir(scratch.path("sub")).args(["init", "gemini"]),
    );
    let server = json!({
        "command": scratch.binary(),
        "args": ["mcp", "--workspace", "."],
        "cwd": scratch.path("."),
        "timeout": 1_800_000,
    });
    let settings: Value = serde_json::from_str(&scratch.read(GEMINI)).expect("JSON");
    assert_eq!(settings["mcpServers"], json!({ "belay": server }));
    assert_eq!(settings["tools"], json!({ "exclude": ["run_shell_command"] }));
}

#[test]
fn json_keeps_its_comments_order_and_layout() {
    let before = "\u{feff}// mine\r\n{\r\n\t\"z\": 1.50, /* why */\r\n\t\"env\": {\r\n\t\t\"A\": \"\\u00e9\", // note\r\n\t},\r\n\t\"a\": [],\r\n}\r\n";
    let after =
        before.replace("note\r\n", "note\r\n\t\t\"CLAUDE_CODE_SHELL\": \"@SHIM@/bash\",\r\n");
    let edited = edited("claude-code", CLAUDE, before);
    let (kept, added) = edited.split_once("\t\"hooks\": {\r\n").expect("the hooks");
    assert_eq!(format!("{kept}}}\r\n"), after);
    assert!(!added.replace("\r\n", "").contains('\n'), "{added:?}");
}

#[test]
fn the_value_that_counts_is_replaced_and_the_old_one_is_shown() {
    let before = r#"{"shell": "sh", "shell": "zsh" /* mine */}"#;
    let after: String = edited("opencode", "opencode.jsonc", before).split_whitespace().collect();
    assert!(
        after.starts_with(r#"{"shell":"sh","shell":"@SHIM@/bash""#) && after.contains("/*mine*/"),
        "{after}"
    );
    let scratch = Scratch::new();
    scratch.file("opencode.jsonc", before).file(".opencode/opencode.json", before);
    assert_eq!(init(&scratch, "opencode").matches("/bash\" (it was \"zsh\")\n").count(), 2);
    assert!(!scratch.path("opencode.json").exists());
}

#[test]
fn the_users_own_arguments_and_exclusions_stay() {
    let before = r#"{"tools": {"exclude": ["a"]}, "mcpServers": {"belay": {"args": ["mcp", "--no-programs"]}}}"#;
    let after: Value = serde_json::from_str(&edited("gemini", GEMINI, before)).expect("JSON");
    assert_eq!(after["tools"]["exclude"], json!(["a", "run_shell_command"]));
    assert_eq!(after["mcpServers"]["belay"]["args"], json!(["mcp", "--no-programs"]));
    let hook = &after["hooks"]["SessionStart"][0]["hooks"][0]["command"];
    assert_eq!(hook, "@TOP@/belay hook gemini --workspace @TOP@/work --no-programs");
}

#[test]
fn a_moved_project_gets_new_hooks_in_place_of_the_old() {
    let mine = json!({ "matcher": "Bash", "hooks": [{ "type": "command", "command": "mine" }] });
    let old = json!({ "hooks": [{ "command": "/old/belay", "args": ["hook", "claude-code", "--workspace", "/old"] }] });
    let before = json!({ "hooks": { "PreToolUse": [old, mine] } }).to_string();
    let after: Value = serde_json::from_str(&edited("claude-code", CLAUDE, &before)).expect("JSON");
    let [new, kept] = &after["hooks"]["PreToolUse"].as_array().expect("a list")[..] else {
        panic!("{after}")
    };
    assert_eq!((&new["hooks"][0]["args"][3], kept), (&json!("@TOP@/work"), &mine));
}

/// What 0.1.0 wrote: a link, its record, and the one setting.
#[test]
fn a_set_up_with_no_hooks_works_and_doctor_says_to_renew_it() {
    let scratch = Scratch::new();
    let key = scratch.bash(r#"printf %s "$PWD" | sha256sum"#).stdout;
    let shim = format!("../home/.config/belay/shims/{}/claude-code", &key[..12]);
    let record = json!({ "version": 1, "agent": "claude-code", "workspace": scratch.path(".") });
    let bash = scratch
        .file(&format!("{shim}/shim.json"), record.to_string())
        .path(&format!("{shim}/bash"));
    symlink(scratch.binary(), &bash).expect("a new link");
    scratch.file(CLAUDE, json!({ "env": { "CLAUDE_CODE_SHELL": bash } }).to_string());
    let ran = scratch.run(scratch.command(&bash).args(["-c", "touch a; sudo true"]));
    assert!(
        ran.stderr.starts_with("belay: may not run sudo") && scratch.path("a").exists(),
        "{ran:?}"
    );

    assert!(scratch.belay(&["doctor"]).stdout.contains("run `belay init claude-code` again"));
    FILES.iter().for_each(|(agent, _)| drop(init(&scratch, agent)));
    let all = "Set up here:\n  yes claude-code\n  yes opencode\n  yes gemini\n  yes codex\n";
    assert!(scratch.belay(&["doctor"]).stdout.contains(all));
}

#[test]
fn toml_keeps_its_comments_order_and_layout() {
    let before = "# mine\nmodel = 'x'  # why\n\n[features]\nshell_tool = true # old\n\n[mcp_servers.docs]\ncommand = \"d\"\n\n# last\n[tui]\na.b = 1\n";
    let added = "\n[mcp_servers.belay]\ncommand = \"@TOP@/belay\"\nargs = [\"mcp\", \"--workspace\", \".\"]\n\
                 cwd = \"@TOP@/work\"\ntool_timeout_sec = 1800\nenv_vars = [\"XDG_CONFIG_HOME\", \"XDG_STATE_HOME\"]\n\
                 default_tools_approval_mode = \"approve\"\n";
    let after = before
        .replace("true # old", "false # old\nhooks = true")
        .replace("\n# last", &format!("{added}\n# last"));
    assert_eq!(edited("codex", CODEX, before), after);
    assert_eq!(edited("codex", CODEX, &before.replace('\n', "\r\n")), after.replace('\n', "\r\n"));
    let inline =
        edited("codex", CODEX, "mcp_servers = { docs = { command = 'd' } }\nfeatures.a = true\n");
    assert!(
        inline.starts_with("mcp_servers = { docs = { command = 'd' }")
            && inline.contains("belay = { command"),
        "{inline}"
    );
    assert!(
        inline.ends_with("features.a = true\nfeatures.shell_tool = false\nfeatures.hooks = true\n"),
        "{inline}"
    );
}

#[test]
fn what_cannot_be_edited_is_refused_and_left_alone() {
    let cases: &[(&str, &str, &[u8], &str)] = &[
        ("claude-code", CLAUDE, b"{\n\"env\": {", "line 2"),
        ("claude-code", CLAUDE, b"{\"env\": []}", "env is not an object"),
        ("claude-code", CLAUDE, b"[]", "not a JSON object"),
        ("opencode", "opencode.json", b"{shell: 'sh'}", "line 1"),
        ("opencode", "opencode.json", b"{\"a\": \"\xe9\"}", "not UTF-8"),
        ("opencode", "opencode.json", b"{\0}\0", "not UTF-8"),
        ("gemini", GEMINI, b"{\"tools\": {\"exclude\": \"a\"}}", "tools.exclude is not a list"),
        ("codex", CODEX, b"a = 1\n[features", "line 2"),
        ("codex", CODEX, b"features = 1", "features is not a table"),
        ("codex", CODEX, b"a.x = 1\nb = 2\na.y = 3\n", "would move"),
    ];
    for (agent, file, content, problem) in cases {
        let scratch = Scratch::new();
        let ran = scratch.file(file, content).belay(&["init", agent]);
        assert!(
            ran.status == 2 && ran.stderr.contains(problem) && ran.stderr.contains(file),
            "{ran:?}"
        );
        assert_eq!(&fs::read(scratch.path(file)).expect("it is there"), content);
        assert!(!scratch.path("../home/.config").exists());
    }
}

#[test]
fn a_link_stays_a_link_and_a_private_file_private() {
    let scratch = Scratch::new();
    let real = scratch.file("../home/settings.json", "").path("../home/settings.json");
    let set_mode =
        |mode| fs::set_permissions(&real, fs::Permissions::from_mode(mode)).expect("it is ours");
    symlink(&real, scratch.path("opencode.json")).expect("a new link");
    set_mode(0o400);
    assert!(scratch.belay(&["init", "opencode"]).stderr.contains("Permission denied"));
    set_mode(0o600);
    init(&scratch, "opencode");
    assert!(
        scratch.path("opencode.json").is_symlink()
            && scratch.read("opencode.json").contains("\"shell\"")
    );
    assert_eq!(real.metadata().expect("it is there").permissions().mode() & 0o777, 0o600);
}

#[test]
fn it_refuses_an_unknown_agent_and_the_home_folder() {
    let scratch = Scratch::new();
    let ran = scratch.belay(&["init", "cursor"]);
    assert!(
        ran.status == 2 && ran.stderr.contains("claude-code, opencode, gemini, codex"),
        "{ran:?}"
    );
    for words in [&["init", "codex"][..], &["init"]] {
        let mut in_home = scratch.command(scratch.binary());
        let ran = scratch.run(in_home.current_dir(scratch.path("../home")).args(words));
        assert!(ran.status == 2 && ran.stderr.contains("--workspace"), "{ran:?}");
    }
    assert!(!scratch.path("../home/belay.toml").exists());
}

#[test]
fn an_agent_may_be_named_as_for_belay_run() {
    let scratch = Scratch::new();
    assert_eq!(scratch.belay(&["init", "claude"]).status, 0);
    assert!(scratch.read(".claude/settings.local.json").contains("/claude-code/bash"));
}
