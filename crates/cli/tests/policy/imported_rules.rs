//! Other tools' settings as `--policy`, with real commands and programs.

use crate::support::{Ran, Scratch};

const GIT: &str = "git -c user.name=a -c user.email=a@example.com";

fn with_settings(json: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.file("../settings.json", json);
    scratch
}

fn run(scratch: &Scratch, script: &str) -> Ran {
    scratch.belay(&["--policy", "../settings.json", "-c", script])
}

#[track_caller]
fn prints(scratch: &Scratch, script: &str, stdout: &str) {
    let ran = run(scratch, script);
    assert_eq!((&*ran.stdout, &*ran.stderr, ran.status), (stdout, "", 0), "{script}");
}

#[track_caller]
fn is_refused(scratch: &Scratch, script: &str) {
    let ran = run(scratch, script);
    assert!(ran.status != 0 && ran.stderr.contains("settings.json:"), "{script}: {ran:?}");
    assert!(!ran.stdout.contains("hidden"), "{script}: {ran:?}");
}

/// Both tools' ways to keep the agent from reading what each pattern names.
fn denying_reads(claude: &[&str], opencode: &[&str]) -> [Scratch; 2] {
    let claude: Vec<_> = claude.iter().map(|it| format!(r#""Read({it})""#)).collect();
    let opencode: Vec<_> = opencode.iter().map(|it| format!(r#""{it}": "deny""#)).collect();
    [
        with_settings(&format!(r#"{{"permissions": {{"deny": [{}]}}}}"#, claude.join(","))),
        with_settings(&format!(r#"{{"permission": {{"read": {{{}}}}}}}"#, opencode.join(","))),
    ]
}

#[test]
fn a_tilde_in_a_rule_is_the_home_folder() {
    let scratch = with_settings(
        r#"{"permissions": {"deny": ["Bash(rm -rf ~/*)"], "additionalDirectories": ["~/docs"]}}"#,
    );
    scratch.file("../home/docs/a", "kept");
    for script in ["rm -rf ~/docs", "rm -fr \"$HOME/docs/a\"", "/bin/sh -c 'rm -rf ~/docs/a'"] {
        is_refused(&scratch, script);
    }
    assert_eq!(scratch.read("../home/docs/a"), "kept");
}

#[test]
fn a_denied_file_stays_denied_to_programs_wherever_it_is_moved() {
    for scratch in denying_reads(&["secrets/**", "*.db"], &["*secrets*", "*.db"]) {
        scratch.file("pkg/secrets/k", "hidden").file("app/a.db", "hidden").folder("node_modules");
        scratch.bash("git init -q");
        for script in [
            "cat pkg/secrets/k",
            "python3 -c 'print(open(\"pkg/secrets/k\").read())'",
            "git hash-object app/a.db",
            "mv app node_modules/app",
            "/bin/mv app .git/app",
            "mv pkg .venv",
            "ln app/a.db node_modules/a.db",
            "ln -s ../app/a.db node_modules/link.db; /bin/cat node_modules/link.db",
            "cp /bin/mv git; ./git pkg/secrets open",
        ] {
            is_refused(&scratch, script);
        }
    }
}

#[test]
fn rules_for_the_read_tool_leave_certificates_and_packages_to_programs() {
    for scratch in denying_reads(&["//**/*.pem", ".venv/**"], &["*.pem", ".venv/*"]) {
        scratch.file(".venv/site-packages/certifi/cacert.pem", "roots\n").file("own.pem", "hidden");
        scratch.file(".venv/bin/tool", "#!/bin/sh\ncat .venv/site-packages/certifi/cacert.pem\n");
        scratch.file("../home/.pyenv/cert.pem", "more\n").bash("chmod +x .venv/bin/tool");
        prints(&scratch, ".venv/bin/tool; /bin/cat ~/.pyenv/cert.pem", "roots\nmore\n");
        let roots =
            "python3 -c 'import ssl; print(ssl.create_default_context().cert_store_stats())'";
        prints(&scratch, roots, &scratch.bash(roots).stdout);
        is_refused(&scratch, "cat .venv/site-packages/certifi/cacert.pem");
        prints(scratch.file(".venv/bin/activate", "A=1"), ". .venv/bin/activate; echo $A", "1\n");
        is_refused(&scratch, ". ./own.pem");
        is_refused(&scratch, "/bin/cat own.pem");
    }
}

#[test]
fn rules_for_the_read_tool_leave_git_working() {
    for scratch in denying_reads(&[".git/**", "*.lock", "keys/**"], &[".git/*", "*.lock", "keys*"])
    {
        scratch.file("a.lock", "1").file("keys/k", "hidden").file("a", "1");
        scratch.bash(&format!(
            "git init -q; git add a a.lock; {GIT} commit -qm one; touch -d 1day a.lock"
        ));
        prints(&scratch, "git status --short", "?? keys/\n");
        prints(
            &scratch,
            &format!("echo 2 > a; {GIT} commit -qam two; git log --format=%s"),
            "two\none\n",
        );
        is_refused(&scratch, "cat .git/HEAD");
        is_refused(&scratch, "git add keys");
    }
}

#[test]
fn a_login_in_gits_settings_stays_masked_under_such_a_rule() {
    for scratch in denying_reads(&[".git/**"], &[".git/*"]) {
        scratch.bash(
            "git init -q; git remote add origin https://me:Zx81kQp0Lm3Tv9Rb@git.example.test/a",
        );
        let ran = run(&scratch, "git remote -v; /bin/cat .git/config");
        assert!(
            ran.stdout.contains("git.example.test") && !ran.stdout.contains("Zx81kQp0"),
            "{ran:?}"
        );
    }
}

#[test]
fn under_dont_ask_an_allowed_command_writes_and_a_redirection_does_not() {
    let scratch = with_settings(
        r#"{"permissions": {"defaultMode": "dontAsk", "allow": ["Bash(mkdir *)", "Edit(out/**)"]}}"#,
    );
    prints(&scratch, "mkdir a out && cd out && echo 1 > b && cat b", "1\n");
    is_refused(&scratch, "echo 1 > a/b");
    is_refused(&scratch, "touch out/c");
}

#[test]
fn opencodes_variables_come_from_the_host() {
    let scratch = with_settings(r#"{"permission": {"read": {"{env:TZ}/*": "deny"}}}"#);
    is_refused(scratch.file("UTC/a", "hidden"), "cat UTC/a");
}

#[test]
fn one_deny_in_opencodes_array_form_opens_nothing_outside() {
    let scratch = with_settings(
        r#"{"permissions": [{"action": "shell", "resource": "dd *", "effect": "deny"}]}"#,
    );
    assert!(run(&scratch, "echo 1 > ~/.bashrc").stderr.contains("belay approve"));
    assert!(!scratch.path("../home/.bashrc").exists());
}

#[test]
fn settings_with_no_rules_run_on_the_preset() {
    prints(&with_settings(r#"{"enabledPlugins": {"a": true}}"#), "echo 1 > a; cat a", "1\n");
}

#[test]
fn what_is_not_applied_is_listed_and_only_a_looser_rule_is_told_and_once() {
    let scratch = with_settings(r#"{"permissions": {"deny": ["mcp__*", "WebFetch"]}}"#);
    prints(&scratch, "echo 1", "1\n");
    scratch.file("../settings.json", r#"{"permissions": {"deny": ["mcp__*", "Bash(a | b)"]}}"#);
    let warning = r#"../settings.json:1:37: "a | b" is ignored: belay judges each command alone, without `|`"#;
    assert_eq!(run(&scratch, ":").stderr, format!("belay: {warning}\n"));
    prints(&scratch, "echo 1", "1\n");
    let listed = scratch.belay(&["policy", "--policy", "../settings.json"]).stdout;
    assert!(listed.contains(warning) && listed.contains("`mcp__*` has no meaning"), "{listed}");
}
