//! Builds the `belay` command for the wheel, since maturin builds a module or a command but not both.
//! A launcher written in Python would add the interpreter's start to every call of the shell.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Names a `belay` that is already built, to use in place of a new one.
const PREBUILT: &str = "BELAY_WHEEL_COMMAND";

fn main() {
    println!("cargo::rerun-if-env-changed={PREBUILT}");
    if env::var_os("CARGO_FEATURE_EXTENSION").is_none() {
        return;
    }
    let out = PathBuf::from(setting("OUT_DIR"));
    let command = env::var_os(PREBUILT).map_or_else(|| build(&out), PathBuf::from);
    println!("cargo::rerun-if-changed={}", command.display());
    if let Err(error) = fs::copy(&command, out.join("belay")) {
        panic!("cannot copy {}: {error}", command.display());
    }
}

fn build(out: &Path) -> PathBuf {
    println!("cargo::rerun-if-changed=..");
    println!("cargo::rerun-if-changed=../../Cargo.lock");
    // The cargo that runs this script holds the lock on its own folder.
    let (folder, target, profile) = (out.join("command"), setting("TARGET"), setting("PROFILE"));
    let mut cargo = Command::new(setting("CARGO"));
    cargo.args(["build", "--locked", "--package", "belay", "--target", &target]);
    cargo.args((profile == "release").then_some("--release")).arg("--target-dir").arg(&folder);
    cargo.env("CARGO_BUILD_BUILD_DIR", &folder).env_remove("RUSTC_WORKSPACE_WRAPPER");
    assert!(cargo.status().is_ok_and(|status| status.success()), "cannot build the belay command");
    folder.join(target).join(profile).join("belay")
}

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_else(|error| panic!("{name}: {error}"))
}
