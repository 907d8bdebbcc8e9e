//! Links the release binary for a quick start. docs/performance.md says what each choice saves.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=link/startup.ld");
    println!("cargo::rerun-if-env-changed=BELAY_PLAIN_LINK");
    let is = |name, value: &str| env::var(name).is_ok_and(|actual| actual == value);
    if !(is("PROFILE", "release")
        && is("CARGO_CFG_TARGET_OS", "linux")
        && is("CARGO_CFG_TARGET_ENV", "gnu"))
        || env::var_os("HOST") != env::var_os("TARGET")
        || env::var_os("BELAY_PLAIN_LINK").is_some()
    {
        return;
    }
    let script = format!("-Wl,-T,{}/link/startup.ld", env!("CARGO_MANIFEST_DIR"));
    let wishes = [
        // At a fixed address, no page of the tables of options and of Unicode needs relocating.
        "-no-pie",
        // With the unwinder linked in, there is one library less to load.
        "-Wl,--whole-archive,-lgcc_eh,--no-whole-archive",
        &script,
    ];
    let mut granted = Vec::new();
    for wish in wishes {
        granted.push(format!("-Clink-arg={wish}"));
        if links_and_runs(&granted) == Some(true) {
            println!("cargo::rustc-link-arg-bins={wish}");
        } else {
            granted.pop();
        }
    }
}

/// Not every linker can do each of these, so a small program tries it first.
fn links_and_runs(arguments: &[String]) -> Option<bool> {
    let program = Path::new(&env::var_os("OUT_DIR")?).join("probe");
    let source = program.with_extension("rs");
    fs::write(&source, "fn main() { std::panic::catch_unwind(|| panic!()).unwrap_err(); }").ok()?;
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let mut compile = Command::new(env::var_os("RUSTC")?);
    compile.arg(&source).arg("-o").arg(&program).args(arguments);
    compile.args(flags.split('\x1f').filter(|flag| !flag.is_empty()));
    compile.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    let succeeds = |command: &mut Command| {
        command.stderr(Stdio::null()).status().is_ok_and(|status| status.success())
    };
    Some(succeeds(&mut compile) && succeeds(&mut Command::new(&program)))
}
