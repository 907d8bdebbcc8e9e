//! belay under the name `bash`, called as each agent calls its shell.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use crate::support::{Ran, Scratch};

struct Agent {
    scratch: Scratch,
    bash: PathBuf,
}

impl Agent {
    /// A project that is no repository, so that only the shim can say where it starts.
    fn set_up(name: &str) -> Self {
        let scratch = Scratch::new();
        scratch.file("a.txt", "hello\n").file(".env", "hello\n").folder("sub");
        scratch.file("../other/b.txt", "b\n");
        let said = scratch.belay(&["init", name]).stdout;
        let link = said.split(' ').nth(1).and_then(|path| path.strip_prefix("@TOP@/"));
        let bash = scratch.path(&format!("../{}", link.expect("init names the link")));
        Self { scratch, bash }
    }

    fn linked_by_hand(name: &str) -> Self {
        let scratch = Scratch::new();
        let bash = scratch.folder("../bin").folder("sub").path(&format!("../bin/{name}"));
        symlink(scratch.binary(), &bash).expect("a new link");
        Self { scratch, bash }
    }

    fn shell(&self, folder: &str) -> Command {
        let mut command = self.scratch.command(&self.bash);
        command.current_dir(self.scratch.path(folder));
        command
    }

    fn call(&self, folder: &str, arguments: &[&str]) -> Ran {
        self.scratch.run(self.shell(folder).args(arguments))
    }

    fn logged(&self) -> Vec<String> {
        let log: serde_json::Value =
            serde_json::from_str(&self.scratch.belay(&["log", "--json"]).stdout).expect("JSON");
        let steps = log["steps"].as_array().expect("a list").iter();
        steps.map(|step| step["command"].as_str().expect("text").into()).collect()
    }

    fn assert_nothing_is_asked(&self) {
        assert_eq!(self.scratch.belay(&["approve"]).stdout, "No ask is waiting.\n");
    }

    fn name(&self, relative: &str) -> String {
        self.scratch.path(relative).display().to_string()
    }
}

const SNAPSHOT: &str = "../home/.claude/shell-snapshots/snapshot-bash-1.sh";

/// The calls of Claude Code 2.1, cut down to the parts that bear on a shell.
impl Agent {
    fn claude_code() -> Self {
        let agent = Self::set_up("claude-code");
        agent
            .scratch
            .file("../home/.bashrc", "export A_TOKEN=1\n")
            .folder("../home/.claude/shell-snapshots");
        assert!(agent.call(".", &["--version"]).stdout.starts_with("GNU bash, version 5."));
        agent
    }

    fn write_snapshot(&self) {
        let script = format!(
            r#"
            SNAPSHOT_FILE={}
            source "$HOME/.bashrc" < /dev/null
            echo "unalias -a 2>/dev/null || true" >| "$SNAPSHOT_FILE"
            \builtin printf '%s\n' '{{ \builtin echo 0x33 >| /proc/self/coredump_filter; }} 2>/dev/null || :' >> "$SNAPSHOT_FILE"
            shopt -p >> "$SNAPSHOT_FILE"
            \set -o monitor; \shopt -pso >> "$SNAPSHOT_FILE"
            \alias -p | sed -e 's/^alias /alias -- /' >> "$SNAPSHOT_FILE"
            echo 'function grep {{ (exec -a ugrep /usr/bin/grep ${{1+"$@"}}); }}' >> "$SNAPSHOT_FILE"
            echo 'function find {{ (exec -a bfs /usr/bin/find ${{1+"$@"}}); }}' >> "$SNAPSHOT_FILE"
            [ -f "$SNAPSHOT_FILE" ]"#,
            self.name(SNAPSHOT)
        );
        let ran = self.call(".", &["-c", "-l", &script]);
        assert_eq!(ran.status, 0, "{ran:?}");
    }

    fn claude_call(&self, folder: &str, command: &str) -> Command {
        let script = format!(
            "source {} 2>/dev/null || true && \\builtin shopt -u extglob failglob 2>/dev/null || true && \
             {{ \\builtin unalias -- 'which'; \\builtin unset -f -- 'which'; }} >/dev/null 2>&1 || true && \
             eval '{}' < /dev/null && pwd -P >| {}",
            self.name(SNAPSHOT),
            command.replace('\'', r#"'"'"'"#),
            self.name("../tmp/claude-74a8-cwd"),
        );
        let mut shell = self.shell(folder);
        shell.args(["-c", &script]);
        shell
    }

    fn claude(&self, folder: &str, command: &str) -> Ran {
        self.scratch.run(&mut self.claude_call(folder, command))
    }
}

#[test]
fn claude_code_keeps_its_folder_and_the_log_shows_its_commands() {
    let agent = Agent::claude_code();
    agent.write_snapshot();
    let ran = agent.claude(".", "cd sub && echo 'it is' > made");
    assert_eq!((ran.status, &*ran.stderr), (0, ""));
    assert_eq!(agent.scratch.read("../tmp/claude-74a8-cwd"), agent.name("sub") + "\n");
    let ran = agent.claude("sub", "cat made; rm ../a.txt; exit 3");
    assert_eq!((ran.status, &*ran.stdout, &*ran.stderr), (3, "it is\n", ""));
    let mut logged = agent.logged();
    logged.sort();
    assert_eq!(logged, ["cat made; rm ../a.txt; exit 3", "cd sub && echo 'it is' > made"]);
    agent.assert_nothing_is_asked();
    assert_eq!(agent.scratch.belay(&["undo"]).status, 0);
    assert_eq!(agent.scratch.read("a.txt"), "hello\n");
}

#[test]
fn claude_codes_script_for_rm_is_left_out() {
    let agent = Agent::claude_code();
    agent.scratch.file("../home/.claude/rm-guard/ae/rm", "#!/bin/sh\n");
    assert_eq!(agent.scratch.bash("chmod +x ~/.claude/rm-guard/ae/rm").status, 0);
    let script = format!(
        "true && {{ {{ \\builtin test -x {0}/rm && PATH=\"/bin:${{PATH-}}\" {0}/rm -f >/dev/null && \
         \\builtin export PATH={0}\"${{PATH:+:$PATH}}\"; }} 2>/dev/null || :; }} && \
         eval 'rm a.txt; echo /rm-guard/' < /dev/null && pwd -P >| {1}",
        agent.name("../home/.claude/rm-guard/ae"),
        agent.name("../tmp/claude-74a8-cwd"),
    );
    let ran = agent.call(".", &["-c", &script]);
    assert_eq!((ran.status, &*ran.stdout, &*ran.stderr), (0, "/rm-guard/\n", ""));
    assert!(!agent.scratch.path("a.txt").exists());
    agent.assert_nothing_is_asked();
}

#[test]
fn grep_and_find_stay_under_the_policy_after_the_snapshot() {
    let agent = Agent::claude_code();
    agent.write_snapshot();
    let ran =
        agent.claude(".", "type -t grep; grep -rs hello .; find . -name '*.txt'; find ../other");
    assert_eq!(
        ran.stdout.lines().take(3).collect::<Vec<_>>(),
        ["function", "./a.txt:hello", "./a.txt"]
    );
    assert!(
        !ran.stdout.contains("b.txt") && ran.stderr.contains("may not read @TOP@/work/.env"),
        "{ran:?}"
    );

    // Where Claude Code's own program would take their place, they are belay's again.
    agent.scratch.file("belay.toml", "commands.deny = ['find -delete *']");
    let mut call =
        agent.claude_call(".", "type -t grep; grep -c hello a.txt; find . -name a.txt -delete");
    let ran = agent.scratch.run(call.env("CLAUDE_CODE_EXECPATH", "/usr/bin/grep"));
    assert_eq!((ran.status, &*ran.stdout), (127, "file\n1\n"), "{ran:?}");
}

#[test]
fn another_sessions_snapshot_cannot_be_changed() {
    let agent = Agent::claude_code();
    agent.write_snapshot();
    let other = "../home/.claude/shell-snapshots/snapshot-bash-2.sh";
    agent.scratch.file(other, "true\n");
    let ran = agent
        .claude(".", &format!("echo false >> {0}; rm -f {0}; cat ~/.bashrc", agent.name(other)));
    assert_eq!((&*agent.scratch.read(other), &*ran.stdout), ("true\n", ""), "{ran:?}");
}

#[test]
fn wrappers_run_where_only_listed_commands_may() {
    for default in ["deny", "ask"] {
        let agent = Agent::claude_code();
        agent.scratch.file(
            "belay.toml",
            format!("[commands]\ndefault = '{default}'\nallow = ['cat', 'cd']"),
        );
        agent.scratch.belay(&["trust"]);
        agent.write_snapshot();
        assert!(agent.scratch.read(SNAPSHOT).contains("function grep"));
        let ran = agent.claude(".", "cd sub; cat ../a.txt");
        assert_eq!((ran.status, &*ran.stdout, &*ran.stderr), (0, "hello\n", ""));
        agent.assert_nothing_is_asked();
        assert_eq!(agent.claude(".", "sed 1q a.txt").status, 127);
    }
}

#[test]
fn gemini_finds_the_stand_in_on_its_path() {
    let agent = Agent::set_up("gemini");
    let pids = agent
        .scratch
        .folder("../tmp/gemini-shell-rnZAwt")
        .path("../tmp/gemini-shell-rnZAwt/bgpids.tmp");
    let call = |command: &str| {
        let script = format!(
            "shopt -u promptvars nullglob extglob nocaseglob dotglob; _bgpids_file={}\n(\n  \
             trap 'jobs -p > \"$_bgpids_file\"' EXIT\n{command}\n)\n__code=$?\nexit $__code",
            pids.display()
        );
        let path = format!("{}:/usr/bin:/bin", agent.bash.parent().expect("a folder").display());
        let mut shell = agent.scratch.command("bash");
        shell.env("PATH", path).env("GEMINI_CLI", "1").current_dir(agent.scratch.path("sub"));
        agent.scratch.run(shell.args(["-c", &script]))
    };
    let ran = call("mv ../a.txt . # moved\nexit 4");
    assert_eq!((ran.status, &*ran.stderr), (4, ""));
    assert_eq!(agent.logged(), ["mv ../a.txt . # moved\nexit 4"]);
    assert_eq!(fs::read_to_string(&pids).expect("the trap wrote it"), "");
    let ran = call("sleep 0.3 & echo $!");
    assert_eq!(fs::read_to_string(&pids).expect("the trap wrote it"), ran.stdout);
    agent.assert_nothing_is_asked();
    // Gemini CLI would pass it on at its next start.
    assert_eq!(call("echo BELAY_POLICY=open.toml >> ../.env").status, 1);
}

#[test]
fn opencode_keeps_its_workspace_in_any_folder() {
    let agent = Agent::set_up("opencode");
    assert_eq!(
        agent.call("sub", &["-c", "touch ../new; echo $WRITABLE_PATHS"]).stdout,
        "@TOP@/work\n"
    );
    let ran = agent.call("../other", &["-c", "pwd; rm b.txt"]);
    assert_eq!((ran.status, &*ran.stdout), (1, "@TOP@/other\n"));
    assert!(ran.stderr.contains("belay approve"), "{ran:?}");
    assert_eq!(agent.scratch.read("../other/b.txt"), "b\n");
}

#[test]
fn a_model_cannot_hide_behind_a_wrapper_that_its_agent_does_not_use() {
    let agent = Agent::set_up("opencode");
    let script = "rm a.txt && eval 'ls' && pwd -P >| /dev/null";
    agent.call(".", &["-c", script]);
    assert_eq!(agent.logged(), [script]);
}

#[test]
fn a_forged_wrapper_opens_no_other_file() {
    let agent = Agent::linked_by_hand("bash");
    for file in ["../home/claude-1-cwd", "../tmp/kept", "../home/gemini-shell-a/bgpids.tmp"] {
        agent.scratch.file(file, "kept");
        let file_name = agent.name(file);
        agent.call(".", &["-c", &format!("eval 'true' && pwd -P >| {file_name}")]);
        agent.call(".", &["-c", &format!("shopt -u dotglob; trap 'jobs -p > {file_name}' EXIT\n")]);
        assert_eq!(agent.scratch.read(file), "kept");
    }
}

#[test]
fn a_script_cannot_change_the_shim_or_the_agents_settings() {
    let agent = Agent::set_up("opencode");
    agent
        .scratch
        .file(".claude/settings.local.json", "{}")
        .file("../open.toml", "write.allow = ['/']");
    let (bash, settings) = (agent.bash.display(), agent.scratch.read("opencode.json"));
    let refused = |script: &str| {
        let ran = agent
            .scratch
            .run(agent.shell(".").env("BELAY_POLICY", "../open.toml").args(["-c", script]));
        assert!(ran.status != 0 && ran.stderr.contains("belay: may not"), "{script}: {ran:?}");
    };
    refused(&format!("ln -sf /bin/bash {bash}"));
    refused(&format!("/bin/rm {bash}"));
    refused(&format!("echo '{{}}' > $(dirname {bash})/shim.json"));
    refused("mv ../belay ../gone");
    refused("sed -i /shell/d opencode.json");
    refused("echo '{}' > opencode.jsonc");
    refused("mkdir -p .opencode/plugin");
    refused("mv .claude elsewhere");
    refused("/bin/cp a.txt .claude/settings.local.json");
    let in_worktree = "mkdir -p .claude/worktrees/a && echo > .claude/worktrees/a/b";
    assert_eq!(agent.call(".", &["-c", in_worktree]).status, 0);
    assert_eq!(agent.scratch.read("opencode.json"), settings);
    assert_eq!(agent.call(".", &["-c", "echo $BASH_VERSION; cat .env"]).status, 1);
}

#[test]
fn options_mean_what_they_do_to_bash() {
    let agent = Agent::linked_by_hand("bash");
    agent.scratch.file("script", "echo $0 $# $1; false; echo on");
    let calls: &[&[&str]] = &[
        &["--noprofile", "-lc", "shopt -q login_shell; echo $? $0 $1", "name", "one"],
        &["--noprofile", "-c", "-l", "exit 7"],
        &[
            "--norc",
            "--rcfile",
            "none",
            "-O",
            "extglob",
            "+O",
            "sourcepath",
            "-c",
            "echo @(script); shopt sourcepath",
        ],
        &["-euo", "pipefail", "-c", "echo $-; false | true; echo no"],
        &["-c", "--", "trap 'echo bye' EXIT; echo $0", "-x"],
        &["-e", "script", "-x", "b"],
        &["--", "script"],
        &["-n", "script"],
        &["-s", "a"],
        &["missing"],
        &["-c"],
        &["--nonsense"],
        &["-o", "nonsense", "-c", "echo no"],
    ];
    for arguments in calls {
        let real = agent.scratch.run(agent.scratch.command("/bin/bash").args(*arguments));
        let ran = agent.call(".", arguments);
        assert_eq!((ran.status, ran.stdout), (real.status, real.stdout), "{arguments:?}");
    }
    let input = fs::File::open(agent.scratch.path("script")).expect("it is there");
    let ran = agent.scratch.run(agent.shell(".").args(["-s", "--", "-a"]).stdin(input));
    assert_eq!(ran.stdout, "@TOP@/bin/bash 1 -a\non\n");
}

#[test]
fn variables_name_the_policy_and_the_workspace() {
    let agent = Agent::linked_by_hand("sh");
    agent
        .scratch
        .file("../policy.toml", "commands.deny = ['date']")
        .file("../broken.toml", "what = 1");
    let call = |policy: &str, arguments: &[&str]| {
        let mut shell = agent.shell("sub");
        shell
            .env("BELAY_POLICY", agent.scratch.path(policy))
            .env("BELAY_WORKSPACE", agent.name("."));
        agent.scratch.run(shell.args(arguments))
    };
    let ran = call("../policy.toml", &["-c", "echo $ALLOWED_PATHS; date"]);
    assert_eq!((ran.status, &*ran.stdout), (127, "@TOP@/work\n"));
    for policy in ["../broken.toml", "../missing.toml"] {
        let ran = call(policy, &["-c", "echo ran"]);
        assert_eq!((ran.status, &*ran.stdout), (2, ""));
        assert_eq!(call(policy, &["--version"]).status, 0);
    }
}

#[test]
fn a_script_that_finds_the_stand_in_runs_in_real_bash_and_stays_confined() {
    let agent = Agent::set_up("gemini");
    let script = "#!/usr/bin/env bash\nbasename $(readlink /proc/$$/exe)\n\
                  git init -q repository && git -C repository status --short --branch | wc -l\n\
                  rm a.txt; cat ../other/b.txt";
    agent.scratch.file("script", script);
    let path = format!("{}:/usr/bin:/bin", agent.bash.parent().expect("a folder").display());
    let ran = agent
        .scratch
        .run(agent.shell(".").env("PATH", path).args(["-c", "chmod +x script; ./script"]));
    assert_eq!((ran.status, &*ran.stdout), (1, "bash\n1\n"), "{ran:?}");
    assert!(ran.stderr.contains("belay: may not read @TOP@/other/b.txt"), "{ran:?}");
    assert_eq!(agent.scratch.belay(&["undo"]).status, 0);
    assert_eq!(agent.scratch.read("a.txt"), "hello\n");
}

#[test]
fn a_job_outlives_the_call_unless_the_policy_says_otherwise() {
    let agent = Agent::linked_by_hand("bash");
    let id = agent.call(".", &["-c", "eval '/bin/sleep 600 &' < /dev/null && echo $!"]).stdout;
    assert_eq!(agent.call(".", &["-lc", &format!("kill {id}")]).status, 0);
    agent.scratch.file("../home/.config/belay/policy.toml", "keep_jobs = false");
    assert!(agent.call(".", &["-c", "sleep 600 &"]).stderr.contains("ended a job"));
}
