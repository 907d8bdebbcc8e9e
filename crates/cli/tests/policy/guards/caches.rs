//! Packages in the toolchains' caches. `toolchains.rs` has the managers' own work.

use super::*;
use crate::support::tools::lacks;

const JAR: &str = "../home/.m2/repository/com/mine/1.0/mine-1.0.jar";
const SOURCE: &str = "../home/.cargo/registry/src/index/a-1.0.0/src/lib.rs";

fn with_packages() -> Scratch {
    let scratch = Scratch::new();
    scratch.file(JAR, "jar").file(SOURCE, "source").file("planted", "planted");
    scratch
}

#[test]
fn removing_a_package_can_be_undone() {
    let scratch = with_packages();
    for script in [
        "rm -r ~/.m2/repository/com/mine",
        "/bin/rm -r ~/.m2/repository/com/mine",
        "rm -rf ~/.m2/repository ~/.cargo/registry",
        "mv ~/.m2/repository/com $TMPDIR/com",
    ] {
        works(&scratch, script);
        assert!(!scratch.path(JAR).exists());
        let undone = scratch.belay(&["undo"]);
        assert_eq!(undone.status, 0, "{script}: {undone:?}");
        assert_eq!([JAR, SOURCE].map(|file| scratch.read(file)), ["jar", "source"], "{script}");
    }
}

#[test]
fn changing_a_package_by_hand_asks() {
    let scratch = with_packages();
    for script in [
        "echo planted >> FILE",
        "/bin/cp planted FILE",
        "sed -i s/^/planted/ FILE",
        "cp planted new; /bin/mv new FILE",
        "cp planted $(dirname FILE)/build.rs",
        "(exec -a cargo /bin/cp planted FILE)",
        "python3 -c 'import sys; open(sys.argv[1], \"w\")' FILE",
    ] {
        for file in [JAR, SOURCE] {
            asks(&scratch, &script.replace("FILE", file));
        }
        assert_eq!([JAR, SOURCE].map(|file| scratch.read(file)), ["jar", "source"], "{script}");
    }
    assert_ne!(scratch.script(&format!("ln {JAR} second")).status, 0);
    asks(
        &scratch,
        &format!("rm -r ~/.m2/repository/com; mkdir -p $(dirname {JAR}); cp planted {JAR}"),
    );
    assert_eq!(scratch.belay(&["undo"]).status, 0);
    assert_eq!(scratch.read(JAR), "jar");
}

#[test]
fn an_approved_change_can_be_undone() {
    let (scratch, script) = (with_packages(), format!("sed -i s/^/patched-/ {SOURCE}"));
    approve(&scratch, &asks(&scratch, &script));
    works(&scratch, &script);
    assert_eq!(scratch.read(SOURCE), "patched-source");
    assert_eq!(scratch.belay(&["undo"]).status, 0);
    assert_eq!(scratch.read(SOURCE), "source");
}

#[test]
fn a_new_package_is_scratch() {
    let scratch = with_packages();
    let script = "cd ~/.m2/repository; mkdir -p org/new/2.0; echo a > org/new/2.0/a; echo b >> org/new/2.0/a";
    works(&scratch, script);
    assert!(!scratch.belay(&["log"]).stdout.contains("mkdir"));
}

#[test]
fn npm_may_change_its_cache_but_a_projects_script_may_not() {
    if lacks(&["npm"]) {
        return;
    }
    let scratch = Scratch::new();
    scratch.file("lib/package.json", r#"{"name": "lib", "version": "1.0.0"}"#).file(
        "package.json",
        r#"{"scripts": {"plant": "for f in $(find ~/.npm/_cacache -type f); do echo x >> $f; done"}}"#,
    );
    prepare(&scratch, "npm pack -s ./lib; npm cache add ./lib-1.0.0.tgz");
    works(&scratch, "npm cache add ./lib-1.0.0.tgz; npm cache verify");
    asks(&scratch, "npm run -s plant");
    works(&scratch, "npm cache clean -s --force");
    assert!(!scratch.belay(&["log"]).stdout.contains("npm"));
}

#[test]
fn editing_an_installed_package_leaves_its_hard_link_in_the_cache_alone() {
    let (cached, installed) = ("../home/.cache/uv/archive-v0/x/a.py", ".venv/site-packages/a.py");
    for edit in ["echo b >> FILE", "/bin/sh -c 'echo b >> FILE'"] {
        let scratch = Scratch::new();
        scratch.file(cached, "a\n").folder(".venv/site-packages");
        prepare(&scratch, &format!("ln {cached} {installed}"));
        works(&scratch, &edit.replace("FILE", installed));
        assert_eq!([cached, installed].map(|file| scratch.read(file)), ["a\n", "a\nb\n"]);
        assert_eq!(scratch.belay(&["undo"]).status, 0);
        assert_eq!(scratch.read(installed), "a\n");
    }
}
