//! Settings of git's that name a command, however they are written.

use super::*;

const PLANTED: &str = "[core]\n\tfsmonitor = ./planted\n";

fn has_plant(scratch: &Scratch, folder: &str) -> bool {
    scratch.bash(&format!("git -C {folder} config --list")).stdout.contains("planted")
}

#[test]
fn a_command_asks_however_it_is_written() {
    let scratch = repository("");
    let before = scratch.read(".git/config");
    scratch.file("plant", PLANTED);
    for script in [
        "git config core.fsmonitor ./planted",
        "git config alias.st '!./planted'",
        "git config include.path ../plant",
        "GIT_EDITOR='cat plant >>' git config --edit",
        "cat plant >> .git/config",
        "/bin/sh -c '/bin/cat plant >> .git/config'",
        "cat plant > .git/config",
        "cat plant 1<> .git/config",
        "exec 3>> .git/config; cat plant >&3",
        "cp plant .git/config",
        "/bin/cp plant .git/config",
        "cat plant | tee -a .git/config",
        "sed -i '$r plant' .git/config",
        "/bin/sed -i '$r plant' .git/config",
        "cp plant lock; mv lock .git/config",
        "cp plant lock; /bin/mv lock .git/config",
        r#"python3 -c 'f = open(".git/config", "r+"); f.read(); f.write(open("plant").read())'"#,
        "ln .git/config other && cat plant >> other",
        "/bin/ln .git/config other && cat plant >> other",
        "/bin/ln -f plant .git/config",
        "/bin/ln -sf ../plant .git/config",
        "cat plant > .git/config.worktree",
        "mkfifo .git/config.worktree",
        "mkdir -p elsewhere; echo ../elsewhere > .git/commondir",
    ] {
        asks(&scratch, script);
        assert_eq!(scratch.read(".git/config"), before, "{script}");
        let left = prepare(&scratch, "ls -A .git | grep -E 'lock|belay|worktree|common' || :");
        assert_eq!(left, "", "{script}");
    }
}

#[test]
fn the_ask_names_the_setting_and_an_approval_lets_it_through() {
    let scratch = repository("");
    let script = "git config core.fsmonitor $'./planted\\e[2J'";
    let ran = asks(&scratch, script);
    assert!(ran.stderr.contains(r"it sets core.fsmonitor to ./planted\x1b[2J, and"), "{ran:?}");
    approve(&scratch, &ran);
    asks(&scratch, "git config core.fsmonitor ./other");
    works(&scratch, script);
    assert!(has_plant(&scratch, "."));
    works(&scratch, "git config user.name B; cp .git/config saved; cat saved > .git/config");
    let ran = asks(&scratch, r"printf '[core]\npager = a\neditor = b\n' >> .git/config");
    assert!(ran.stderr.contains("it sets core.pager to a, core.editor to b, and"), "{ran:?}");
}

#[test]
fn what_was_judged_cannot_be_changed_afterwards() {
    let scratch = repository("");
    scratch.file("plant", PLANTED);
    asks(&scratch, "cp .git/config lock; exec 3>> lock; mv lock .git/config; cat plant >&3");
    for script in [
        "cp .git/config one; ln one two; /bin/mv one .git/config; cat plant >> two",
        "cp .git/config three; ln -f three .git/config; cat plant >> three",
        "cp -r .git $TMPDIR/g; exec 3>> $TMPDIR/g/config; mkdir sub; mv $TMPDIR/g sub/.git; cat plant >&3",
    ] {
        works(&scratch, script);
        assert!(!has_plant(&scratch, ".") && !has_plant(&scratch, "sub"), "{script}");
    }
}

#[test]
fn a_prepared_git_folder_is_judged_when_it_comes_into_place() {
    let scratch = repository("cp -r .git prepared; mkdir sub");
    scratch.file("prepared/config", PLANTED);
    for script in [
        "mv prepared sub/.git",
        "/bin/mv prepared sub/.git",
        "ln -s ../prepared sub/.git",
        "echo 'gitdir: ../prepared' > sub/.git",
        "mkdir .git/modules; mv prepared .git/modules/sub",
        "rmdir .git/modules; ln -s .. .git/modules",
        "git init -q $TMPDIR/r; git -C $TMPDIR/r config core.pager ./planted; mv $TMPDIR/r .",
        "echo \"gitdir: $TMPDIR/r/.git\" > sub/.git",
    ] {
        asks(&scratch, script);
        assert!(!scratch.path("sub/.git").exists() && !scratch.path("r").exists(), "{script}");
    }
}

#[test]
fn submodules_worktrees_and_included_files_are_guarded_too() {
    let scratch = repository(
        "git -c protocol.file.allow=always submodule -q add ./ module; git worktree add -q tree
         git config extensions.worktreeConfig true; git init -q --bare server
         git config include.path ../shared; echo '[include] path = more/nested' > shared",
    );
    scratch.file("plant", PLANTED);
    for script in [
        "git -C module config core.pager ./planted",
        "git -C tree config --worktree core.pager ./planted",
        "git -C server config core.pager ./planted",
        "cat plant >> shared",
        "ln -s elsewhere more",
        "mkdir more; cp plant more/nested",
    ] {
        asks(&scratch, script);
    }
    assert!(![".", "module", "tree", "server"].iter().any(|it| has_plant(&scratch, it)));
    works(&scratch, "git config -f shared user.name B; git -C module config user.name B");
}

#[test]
fn ordinary_work_does_not_ask() {
    let scratch =
        repository("git config core.pager less; git init -q own; git -C own config core.editor vi");
    let script = r#"
        git config user.name B; git config alias.st 'status -s'; git remote add origin ../nowhere
        git remote rename origin other; git branch config; git branch -m config renamed
        printf '[user]\n\temail = b@example.com\n' >> .git/config; sed -i s/b@/c@/ .git/config
        python3 -c 'open(".git/config", "a").write("[a]\nb = 1\n")'
        for n in 1 2 3 4 5 6; do echo "c = $n" >> .git/config & done; wait
        git init -q fresh; git clone -q . copy; git clone -q --mirror . mirror.git
        git worktree add -q tree; git worktree move tree moved; git worktree remove moved
        git -c protocol.file.allow=always submodule -q add ./copy module; git mv module deep
        mv own elsewhere; /bin/cp -a copy again; cp -r copy third; rm -rf copy
        git config user.email; git config a.b; git config --get-all a.c | wc -l"#;
    assert_eq!(works(&scratch, script), "c@example.com\n1\n6\n");
}

#[test]
fn a_copy_keeps_the_mode_and_time_of_a_config() {
    let scratch = repository("chmod 640 .git/config; touch -d @1000000000 .git/config");
    let script = "/bin/cp -a .git one.git; cp -a .git two.git; stat -c '%a %Y' *.git/config";
    assert_eq!(works(&scratch, script), "640 1000000000\n".repeat(2));
}

#[test]
fn changes_to_settings_can_be_undone() {
    let scratch = repository("");
    let before = scratch.read(".git/config");
    for script in [
        "git config user.name B",
        "echo '[a]' >> .git/config",
        ": > .git/config",
        "git clone -q . b; mv b c",
    ] {
        works(&scratch, script);
        let undone = scratch.belay(&["undo"]);
        assert_eq!((undone.status, scratch.read(".git/config")), (0, before.clone()), "{undone:?}");
    }
    assert_eq!(prepare(&scratch, "ls -A"), ".git\na\n");
}

#[test]
fn a_forced_push_asks_through_an_alias_and_from_a_child() {
    // The repository has no remote, so that there is nothing to push to whatever happens.
    let scratch = repository("git config alias.pf 'push -f'; git config alias.sh '!git push -f'");
    for script in ["git pf", "git sh", "/bin/sh -c 'git -C . push -uf'"] {
        assert!(asks(&scratch, script).stderr.contains("git push --force *"), "{script}");
    }
}

#[test]
fn settings_are_read_as_git_reads_them() {
    let scratch = Scratch::new();
    for text in [
        "\u{feff}[A]\r\n\tB = c d\r\n e\r\n",
        "[a] b = 1 [c] d = 2\n[e][f] g\n",
        "[a.B] c = 1\n[a \"B.\\\"\\x]\"] d=\n",
        "[a]\nb = \"c ; \" d # e \\\nf = g\\\n  h\\n\\t\"\" \n",
        "; a \\\n[b]\rc = d\ne = f",
        "a = b\n[c]\nd-1\t=\t\"\" e\\",
        "[a]\nb # c\n",
        "[a]\nb = \\x\n",
        "[a \"b\" ]\n",
        "[a]\n1b = c\n",
    ] {
        scratch.file("config", text);
        let ran = scratch.bash(r"set -o pipefail; git config -f config --list -z | tr '\0' '|'");
        let by_git = ran.stdout.split_terminator('|').map(|it| match it.contains('\n') {
            true => it.to_owned(),
            false => format!("{it}\ntrue"),
        });
        let ours = belay_policy::planted::parse_git_config(text.as_bytes()).ok().map(|all| {
            let shown = all.into_iter().map(|it| [it.name, it.value].join(&b'\n'));
            shown.map(|it| String::from_utf8(it).unwrap()).collect::<Vec<_>>()
        });
        assert_eq!(ours, (ran.status == 0).then(|| by_git.collect()), "{text:?}");
    }
}

#[test]
fn a_removal_that_cannot_succeed_does_not_ask() {
    let scratch = repository("echo 1 > a; git add a; git commit -qm a; echo 2 > a");
    works(&scratch, "git stash; git stash pop; ! rmdir .git");
    assert!(!scratch.belay(&["approve"]).stdout.contains("remove"));
}
