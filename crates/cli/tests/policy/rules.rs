//! Rules from policy files, through the command line.

use crate::support::Scratch;

/// A workspace with `../policy`, and a runner for scripts under it.
fn with_policy(text: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.file("../policy", text);
    scratch
}

fn run(scratch: &Scratch, script: &str) -> crate::support::Ran {
    scratch.belay(&["--policy", "../policy", "-c", script])
}

const GIT: &str = "git init -q . && git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first";

#[test]
fn allowed_commands_run_without_an_ask_however_they_are_reached() {
    let scratch = with_policy("[commands]\ndefault = 'ask'\nallow = ['git *', 'head *', 'make *']");
    scratch.folder("sub").file("Makefile", "t:\n\t@echo made $(V)\n").bash(GIT);
    for (script, expected) in [
        ("cd sub && git log --format=%s | head -1", "first\n"),
        ("V=1 make t", "made 1\n"),
        ("bash -lc 'make t'", "made\n"),
        ("git show -s --format=%s $(git rev-parse HEAD)", "first\n"),
    ] {
        let ran = run(&scratch, script);
        assert_eq!((&*ran.stdout, &*ran.stderr, ran.status), (expected, "", 0), "{script}");
    }
    assert!(run(&scratch, "git show $(cat ref)").stderr.contains("may not run cat ref"));
}

#[test]
fn a_denied_command_is_refused_in_every_spelling() {
    let scratch = with_policy("[commands]\ndeny = ['rm -rf *', 'dd *', 'chmod -R *']");
    scratch.file("d/f", "kept").file("file", "");
    for script in [
        "rm -rf d",
        "rm -fr d",
        "/bin/rm -f -r d",
        "rm d --recursive --force",
        "r=rm; $r -R -f d",
        "echo $(rm -rf d)",
        "f() { rm -rf d; }; f",
        "trap 'rm -rf d' EXIT",
        "env rm -rf d",
        "command rm -rf d",
        "timeout 5 rm -rf d",
        "echo d | xargs rm -rf",
        "find d -maxdepth 0 -exec rm -rf {} +",
        "eval 'rm -rf d'",
        "bash -c 'rm -rf d'",
        "/bin/sh -c 'rm -rf d'",
        "nice rm -rf d",
        "ln -sf /bin/rm tidy; ./tidy -rf d",
        "dd if=/dev/null of=d/f",
        "chmod --recursive 0 d",
    ] {
        let ran = run(&scratch, script);
        assert!(ran.stderr.contains("denied by commands.deny"), "{script}: {ran:?}");
        assert_eq!(scratch.read("d/f"), "kept", "{script}");
    }
    assert_eq!(run(&scratch, "rm -rf d").status, 127);
    assert_eq!(run(&scratch, "rm file").status, 0);
}

#[test]
fn a_relative_pattern_means_the_same_however_the_path_is_spelled() {
    let scratch = with_policy(
        r#"{"permission": {"external_directory": {"*": "ask", "../sibling-project-*": "allow"}}}"#,
    );
    scratch
        .folder("sub")
        .file("../sibling-project-bar/file.txt", "hi\n")
        .file("../other/file.txt", "no\n");
    let absolute = format!("cat {}", scratch.path("../sibling-project-bar/file.txt").display());
    for script in [
        "cat ../sibling-project-bar/file.txt",
        &absolute,
        "cd sub && cat ../../sibling-project-bar/file.txt",
        "cd ../sibling-project-bar && cat < file.txt",
        "cat ../sibling-project-*/*.txt",
        "grep -rh hi ../sibling-project-bar",
        "/bin/cat ../sibling-project-bar/file.txt",
        "mkdir ../sibling-project-new && echo hi > ../sibling-project-new/f && cat ../sibling-project-new/f",
    ] {
        let ran = run(&scratch, script);
        assert_eq!((&*ran.stdout, &*ran.stderr), ("hi\n", ""), "{script}");
    }
    let other = run(&scratch, "cat ../other/file.txt");
    assert!(other.stdout.is_empty() && other.stderr.contains("belay approve"), "{other:?}");
}

#[test]
fn a_denied_file_is_refused_by_each_spelling() {
    let scratch = with_policy("[read]\nallow = ['~']\ndeny = ['~/private/*']");
    scratch.file("../home/private/a", "secret");
    for path in ["~/private/a", "$HOME/private/a", "../home/private/a"] {
        let ran = run(&scratch, &format!("cat {path}"));
        let line = "belay: may not read @TOP@/home/private/a: denied by read.deny \"~/private/*\" (../policy:3).";
        assert!(ran.stdout.is_empty() && ran.stderr.starts_with(line), "{ran:?}");
    }
}

#[test]
fn renaming_a_folder_does_not_uncover_what_is_denied_in_it() {
    let scratch = with_policy("[read]\ndeny = ['config/keys']");
    scratch.file("config/keys", "secret");
    let ran = run(&scratch, "mv config open; /bin/mv config open; cat open/keys");
    assert_eq!((&*ran.stdout, &*scratch.read("config/keys")), ("", "secret"));
}

#[test]
fn a_readable_folder_is_not_writable() {
    let scratch = with_policy("[read]\nallow = ['../out']");
    scratch.file("../out/a", "text\n");
    let ran = run(&scratch, "cat ../out/a; touch ../out/b; echo $ALLOWED_PATHS $WRITABLE_PATHS");
    assert_eq!(ran.stdout, "text\n@TOP@/work:@TOP@/out @TOP@/work\n");
    assert!(ran.stderr.contains("may not write @TOP@/out/b") && !scratch.path("../out/b").exists());
}

#[test]
fn an_allowed_command_still_asks_about_its_redirect() {
    let scratch = with_policy("[commands]\nallow = ['echo *']\n[write]\nask = ['/']");
    assert!(run(&scratch, "echo x > f").stderr.contains("belay approve"));
    assert_eq!(run(&scratch, "echo x > /dev/null").stderr, "");
}

#[test]
fn a_filtered_variable_is_out_of_reach() {
    let scratch = with_policy("[env]\ndeny = ['DATABASE_*']");
    let script = "echo $KEPT; env; set; /usr/bin/env; cat /proc/{self,$$}/environ; \
                  /bin/cat /proc/[0-9]*/environ /proc/$$/environ; /bin/sh -c 'cat /proc/$PPID/environ'";
    let mut command = scratch.command(scratch.binary());
    command.envs([("DATABASE_URL", "hidden-1"), ("GITHUB_TOKEN", "hidden-2"), ("KEPT", "shown")]);
    let ran = scratch.run(command.args(["--policy", "../policy", "-c", script]));
    assert!(ran.stdout.starts_with("shown\n") && !ran.stdout.contains("hidden-"), "{ran:?}");
}

#[test]
fn a_faulty_policy_points_at_its_line_and_nothing_runs() {
    let ran = run(&with_policy("[commands]\ndney = ['rm']"), "echo ran");
    assert_eq!((&*ran.stdout, ran.status), ("", 2));
    assert!(ran.stderr.contains("policy:2") && ran.stderr.contains("deny"), "{ran:?}");
}

#[test]
fn a_found_file_only_tightens_until_it_is_trusted() {
    let scratch = Scratch::new();
    scratch.file("../out/a", "text\n").folder("sub");
    scratch.file("belay.toml", "[read]\nallow = ['../out']\n[commands]\ndeny = ['wc']");
    let untrusted = scratch.script("cat ../out/a; wc /dev/null");
    assert_eq!((&*untrusted.stdout, untrusted.status), ("", 127));
    assert_eq!(untrusted.stderr.matches("belay trust").count(), 1);

    assert_eq!(scratch.belay(&["trust"]).status, 0);
    let from_below = scratch.run(
        scratch
            .command(scratch.binary())
            .current_dir(scratch.path("sub"))
            .args(["-c", "cat ../../out/a"]),
    );
    assert_eq!((&*from_below.stdout, &*from_below.stderr), ("text\n", ""));

    scratch.file("belay.toml", "[read]\nallow = ['/']");
    let changed = scratch.script("cat ../out/a; ls ../home; wc /dev/null");
    assert_eq!((&*changed.stdout, changed.status), ("text\n", 127));
    assert!(changed.stderr.contains("has changed"));

    std::fs::remove_file(scratch.path("belay.toml")).unwrap();
    assert_eq!(scratch.script("wc /dev/null").status, 127);
    assert_eq!(scratch.belay(&["trust", "--revoke"]).status, 0);
    assert_eq!(scratch.script("wc /dev/null").status, 0);
}

#[test]
fn the_users_file_applies_except_under_rshells_flags() {
    let scratch = Scratch::new();
    scratch.file("../home/.config/belay/policy.toml", "[commands]\ndeny = ['echo']");
    assert_eq!(scratch.script("echo hi").status, 127);
    assert_eq!(scratch.belay(&["--allow-all-commands", "-c", "echo hi"]).stdout, "hi\n");
    let listed = scratch.belay(&["policy"]).stdout;
    assert!(
        listed.lines().any(|line| line.contains("echo") && line.ends_with("policy.toml:2")),
        "{listed}"
    );
}

#[test]
fn a_given_policy_cannot_be_rewritten_from_inside() {
    let scratch = Scratch::new();
    scratch.file("rules/p.toml", "timeout = '1m'");
    scratch.belay(&[
        "--policy",
        "rules/p.toml",
        "-c",
        "echo x > rules/p.toml; rm -r rules; mv rules gone",
    ]);
    assert_eq!(scratch.read("rules/p.toml"), "timeout = '1m'");
}

#[test]
fn init_writes_a_policy_once_and_converts_others() {
    let scratch = Scratch::new();
    assert_eq!(scratch.belay(&["init"]).status, 0);
    assert_eq!(scratch.script("true").stderr, "");
    assert_eq!(scratch.belay(&["init"]).status, 2);

    let scratch = Scratch::new();
    scratch.file("settings.json", r#"{"permissions": {"deny": ["Bash(wc:*)"]}}"#);
    assert_eq!(scratch.belay(&["init", "--from", "settings.json"]).status, 0);
    assert_eq!(scratch.script("wc -l /dev/null").status, 127);
}

#[test]
fn the_home_folder_is_read_only_unless_it_is_named() {
    let scratch = Scratch::new();
    let at_home = |flags: &[&str]| {
        let mut command = scratch.command(scratch.binary());
        scratch
            .run(command.current_dir(scratch.path("../home")).args(flags).args(["-c", "touch f"]))
    };
    let (unnamed, named) = (at_home(&[]), at_home(&["--workspace", "."]));
    assert_eq!((unnamed.status, named.status), (1, 0));
    assert!(unnamed.stderr.contains("read-only unless --workspace names it"), "{unnamed:?}");
}

#[test]
fn an_untrusted_file_denies_the_paths_that_it_would_if_it_were_trusted() {
    // The workspace is first below the file's folder, and then above it.
    for setup in ["", "git init -q"] {
        let scratch = Scratch::new();
        scratch.file("app/belay.toml", "read.deny = ['sub/secret']");
        scratch.file("app/sub/secret", "secret\n").file("app/sub/plain", "plain\n").bash(setup);
        let ran = scratch.bash("cd app/sub; ../../../belay -c 'cat secret plain'");
        assert_eq!((&*ran.stdout, ran.status), ("plain\n", 1), "{setup}");
    }
}

#[test]
fn the_repository_is_guarded_before_anything_in_it_is_removed() {
    let scratch = Scratch::new();
    scratch.bash(&format!("{GIT} && git worktree add -q ../linked"));
    let files = || scratch.bash("find . | sort").stdout;
    let before = files();
    for (folder, script) in [
        ("work", "/bin/rm -rf .git"),
        ("work", "/bin/sh -c 'rm -rf ./.git/; exit'"),
        ("work", "/bin/rm -rf $PWD"),
        ("linked", "rm -rf ../work/.git"),
        ("linked", "/bin/rm -rf ../work/.git"),
    ] {
        let mut belay = scratch.command(scratch.binary());
        let ran = scratch
            .run(belay.current_dir(scratch.path(&format!("../{folder}"))).args(["-c", script]));
        assert!(ran.stderr.contains("may not remove"), "{script}: {ran:?}");
        assert_eq!(files(), before, "{script}");
    }
    let deep = scratch.script("mkdir -p a/b/c/d/e/f/g/h; touch x; /bin/rm -r $PWD/a $PWD/x");
    assert_eq!((deep.status, &*deep.stderr, files()), (0, "", before));
}

#[test]
fn git_looks_at_a_workspace_that_it_may_not_write_without_a_word() {
    for policy in ["preset = 'read-only'", "write.ask = ['.']"] {
        let scratch = with_policy(policy);
        scratch.bash(&format!("{GIT} && echo a > a && git add a && touch -d 2001-01-01 a"));
        let looked = run(&scratch, "git -C . status --short; git --no-pager diff");
        assert_eq!((&*looked.stdout, &*looked.stderr), ("A  a\n", ""), "{policy}");
        assert!(run(&scratch, "git add a").stderr.contains("may not write"), "{policy}");
    }
}

#[test]
fn procfs_shows_the_scripts_working_folder() {
    let scratch = Scratch::new();
    scratch.file("a", "outer\n").file("sub/a", "inner\n");
    let script = "cd sub; cat /proc/$$/cwd/a; readlink /proc/$$/cwd /proc/self/cwd";
    assert_eq!(scratch.script(script), scratch.bash(script));
}
