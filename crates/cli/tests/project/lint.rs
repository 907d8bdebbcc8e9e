//! The crates above the gate cannot go round it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const GATED: [&str; 4] = ["syntax", "policy", "utilities", "shell"];

fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// What clippy says of `planted` in a crate with the attributes and configuration of `name`.
fn lint(name: &str, planted: &str) -> String {
    let folder = workspace().join("crates").join(name);
    let root = fs::read_to_string(folder.join("src/lib.rs")).unwrap();
    let attributes: Vec<_> = root.lines().filter(|line| line.starts_with("#![")).collect();
    let scratch = tempfile::tempdir().unwrap();
    let file = scratch.path().join("planted.rs");
    fs::write(&file, format!("{}\n{planted}", attributes.join("\n"))).unwrap();
    let mut clippy = Command::new("clippy-driver");
    clippy.env("CARGO_MANIFEST_DIR", &folder).env_remove("CLIPPY_CONF_DIR");
    clippy.args(["--crate-type=lib", "--edition=2024", "--emit=metadata", "--out-dir"]);
    let output = clippy.arg(scratch.path()).arg(&file).output().expect("clippy is installed");
    String::from_utf8_lossy(&output.stderr).into()
}

#[test]
fn a_planted_use_of_the_host_is_caught() {
    let planted = r#"pub fn planted() {
        let _ = std::fs::read("a");
        let _ = std::fs::File::open("a");
        let _ = std::path::Path::new("a").exists();
        let _ = std::process::Command::new("a");
        let _ = std::env::var("a");
        let _ = std::net::TcpStream::connect("a");
        print!("a");
    }"#;
    for name in GATED {
        let report = lint(name, planted);
        assert_eq!(report.matches("error: use of a disallowed").count(), 7, "{name}: {report}");
    }
}

#[test]
fn the_lint_cannot_be_switched_off() {
    let planted =
        "#[allow(clippy::disallowed_methods)] pub fn planted() { let _ = std::fs::read(\"a\"); }";
    for name in GATED {
        assert!(lint(name, planted).contains("incompatible with previous forbid"), "{name}");
    }
}

#[test]
fn no_gated_crate_depends_on_system_calls() {
    for name in GATED {
        let manifest =
            fs::read_to_string(workspace().join(format!("crates/{name}/Cargo.toml"))).unwrap();
        let dependencies = manifest.split("[dev-dependencies]").next().unwrap();
        for barred in ["belay-host", "belay-runtime", "libc", "rustix", "nix"] {
            assert!(
                !dependencies.lines().any(|line| line.starts_with(barred)),
                "{name} uses {barred}"
            );
        }
    }
}
