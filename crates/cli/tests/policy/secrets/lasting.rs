//! No placeholder takes the place of a good value in a commit or a deployment.

use super::*;

/// `app/dev.env` has had several versions, so that a pack holds most of them as deltas.
fn tracked(init: &str, then: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.file("../home/.gitconfig", "[user]\nname = A\nemail = a@example.com\n");
    prepare(
        &scratch,
        &format!(
            "git init -q {init}; mkdir app; echo 1 > app/code
            for count in 90 80 70 60; do
              (printf 'NAME=shop\\nJWT_SECRET=fixture\\nPORT=3000\\n'; seq -f '# note %g' $count) > app/dev.env
              git add .; git commit -qm $count
            done; {then}"
        ),
    );
    scratch
}

#[test]
fn a_tracked_file_that_the_user_has_edited_keeps_the_values_that_git_has() {
    for (init, then) in [
        ("", ":"),
        ("", "git gc -q"),
        ("", "git -c repack.useDeltaBaseOffset=false repack -adq"),
        ("", "git update-index --index-version 4"),
        ("", "touch a; git add -N a"),
        ("--object-format=sha256", "git gc -q"),
        ("", "git gc -q; git worktree add -q linked; cd linked"),
    ] {
        let scratch = tracked(init, &format!("{then}; sed -i s/3000/4000/ app/dev.env"));
        let script =
            "cd linked 2> /dev/null || :; git commit -qam edit; git show HEAD:app/dev.env | grep =";
        let ran = works(&scratch, script);
        assert_eq!(ran.stdout, "NAME=shop\nJWT_SECRET=fixture\nPORT=4000\n", "{init} {then}");
    }
}

#[test]
fn committing_a_new_value_in_a_tracked_file_asks() {
    let scratch = tracked("", "sed -i s/fixture/Zq7real/ app/dev.env; echo 2 > app/code");
    let others = "git status -s; git diff; git add app/code; git commit -qm app; git stash -q; git stash pop -q";
    assert!(works(&scratch, others).stdout.contains(" NAME=shop\n-JWT_SECRET=fixture\n"));
    for script in [
        "git add -A",
        "git commit -qam a",
        "git commit -m a app/",
        "git -C app commit -m a dev.env",
        "cd app; git commit -m a ../app/dev.env",
        "git commit -m a '*.env'",
        "git commit -m a $PWD/app",
        "git update-index app/dev.env",
        "git -c core.splitIndex=true update-index --split-index; git -c core.splitIndex=true commit -qam a",
    ] {
        let ran = asks(&scratch, script);
        assert!(ran.stderr.contains("a placeholder for the new value of JWT_SECRET"), "{ran:?}");
    }
    approve(&scratch, &asks(&scratch, "git commit -qam a"));
    assert!(
        scratch
            .script("git commit -qam a && git show HEAD:app/dev.env")
            .stdout
            .contains("=Zq7real\n")
    );
}

#[test]
fn a_commit_that_leaves_the_file_out_does_not_ask() {
    // The new value is as long as the old, so git reads the file to see whether it has changed.
    let scratch = tracked("", "sed -i s/fixture/Zq7real/ app/dev.env; mkdir work; touch work/a");
    works(
        &scratch,
        "git add work; git commit -qm a work; echo 2 > app/code; git commit -qm a '*de'",
    );
    prepare(&scratch, "echo JWT_SECRET=Zq7other > new.env");
    works(&scratch, "git add -N new.env; git add new.env");
}

#[test]
fn a_fixture_that_a_script_made_up_is_committed_as_it_is() {
    let scratch = project();
    works(&scratch, "echo JWT_SECRET=for-tests > .env.test");
    let ran = works(
        &scratch,
        "git add .; git add --renormalize .; git show :.env >&2; git show :.env.test",
    );
    assert_eq!(ran.stdout, "JWT_SECRET=for-tests\n");
}

#[test]
fn objects_that_scripts_may_not_read_or_that_are_damaged_show_nothing() {
    let scratch = project();
    prepare(&scratch, "git add .env; git gc -q; echo A=1 >> .env");
    let denied = under(&scratch, "read.deny = ['./.git/objects']", "cat .env");
    assert!(shows_nothing(denied).stdout.contains("A=1"));
    prepare(&scratch, "mv .git/objects ../objects; ln -s ../../objects .git/objects");
    works(&scratch, "cat .env");
    prepare(&scratch, "rm .git/objects; mv ../objects .git; chmod +w .git/objects/pack/*");
    for cut in ["40 .git/objects/pack/*.pack", "1040 .git/objects/pack/*.idx", "60 .git/index"] {
        prepare(&scratch, &format!("truncate -s {cut}"));
        works(&scratch, "cat .env");
    }
}

#[test]
fn a_tool_that_would_deploy_placeholders_asks() {
    let scratch = project();
    scratch.file("secrets.yaml", "key: Zq7real\n").file("kubeconfig", "token: Zq7real\n");
    // It takes the words that follow for more files, which are empty.
    prepare(&scratch, "cp /bin/cat kubectl; touch apply diff");
    works(&scratch, "./kubectl diff secrets.yaml; ./kubectl apply kubeconfig");
    let ran = asks(&scratch, "./kubectl apply secrets.yaml");
    assert!(ran.stderr.contains("kubectl would deploy a placeholder for key"), "{ran:?}");
}

#[test]
fn terraforms_state_is_masked_and_keeps_its_values() {
    let scratch = project();
    let state = r#"{"serial": 1, "outputs": {"a": {"value": "Zq7real", "type": "string", "sensitive": true}}}"#;
    let copied =
        state.replace("Zq7real", "Zq7realword").replace("1,", r#"1, "a": "run Zq7realword","#);
    scratch.file("copied.tfstate", copied);
    for name in ["terraform.tfstate", "terraform.tfstate.backup", "terraform.tfstate.17.backup"] {
        scratch.file(name, state);
    }
    works(&scratch, "cat *.tfstate*; sed -i 's/: 1,/: 2,/' terraform.tfstate");
    let unmarked = scratch.script("sed -i s/true/false/ terraform.tfstate; cat terraform.tfstate");
    assert!(shows_nothing(unmarked).stderr.contains("The file is as it was"));
    assert_eq!(scratch.read("terraform.tfstate"), state.replace(": 1,", ": 2,"));
}
