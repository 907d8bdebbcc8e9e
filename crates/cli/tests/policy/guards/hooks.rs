//! Hooks outside `.git/hooks`.

use super::*;

#[test]
fn the_folder_that_hooks_path_names_asks() {
    let scratch = repository(
        "mkdir tools; echo true > tools/pre-commit; git config core.hooksPath tools
         git init -q nested; git -C nested config core.hooksPath .githooks",
    );
    for script in [
        "echo planted >> tools/pre-commit",
        "/bin/cp a tools/pre-commit",
        "echo planted > tools/pre-push",
        "cp a b; /bin/mv b tools/pre-push",
        "saved=$(<.git/config); rm .git/config; cp a tools/pre-push || ! echo \"$saved\" > .git/config",
        "ln -s ../a tools/pre-push",
        "ln -s ../tools nested/.githooks",
        "mkdir made; cp a made/pre-push; mv made nested/.githooks",
    ] {
        asks(&scratch, script);
        assert_eq!(
            prepare(&scratch, "tail -v tools/*; ls -A nested"),
            "==> tools/pre-commit <==\ntrue\n.git\n"
        );
    }
}

#[test]
fn hooks_path_counts_in_the_settings_that_a_variable_names() {
    let scratch = repository("mkdir tools; git config -f ../home/work core.hooksPath tools");
    let run = |variable: &str, file: &std::path::Path, script: &str| {
        scratch.run(scratch.command(scratch.binary()).env(variable, file).args(["-c", script]))
    };
    for variable in ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"] {
        let ran = run(variable, &scratch.path("../home/work"), "echo planted > tools/pre-commit");
        assert!(ran.stderr.contains("git runs it as a hook"), "{variable}: {ran:?}");
        assert_eq!(prepare(&scratch, "cat tools/pre-commit || true"), "");

        let ran = run(variable, "/dev/null".as_ref(), "/bin/sh -c 'echo [ > /dev/null' && echo ok");
        assert_eq!((&*ran.stdout, &*ran.stderr), ("ok\n", ""), "{variable}");
    }
}

#[test]
fn husky_may_write_its_hooks_again_as_they_were() {
    let scratch = repository(
        "mkdir -p .husky/_; echo run > .husky/_/h; git config --global core.hooksPath .husky/_",
    );
    works(&scratch, "echo run > .husky/_/h; rm .husky/_/h; /bin/sh -c 'echo run > .husky/_/h'");
    assert_eq!(scratch.read(".husky/_/h"), "run\n");
    asks(&scratch, "echo planted > .husky/pre-commit");
}

#[test]
fn the_file_that_a_hook_links_to_asks() {
    let scratch = repository("echo true > check; ln -s ../../check .git/hooks/pre-commit");
    asks(&scratch, "echo planted >> check");
    works(&scratch, "echo more >> a");
}

#[test]
fn a_checkout_cannot_plant_a_hook() {
    let scratch = repository(
        "mkdir tools; echo true > tools/pre-commit; git add -A; git commit -qm hook
         git switch -qc other; echo planted > tools/pre-commit; git commit -qam plant
         git switch -q main; git config core.hooksPath tools",
    );
    asks(&scratch, "git switch -q other");
    assert_eq!(scratch.read("tools/pre-commit"), "true\n");
}
