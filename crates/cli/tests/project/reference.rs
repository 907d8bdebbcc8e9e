//! docs/reference.md is made from the tables that drive the shell. `RECORD=1` writes it anew.

use std::fs;
use std::path::Path;

use crate::support::Scratch;

const PREFACE: &str = "# Reference

The keywords, shell options and built-in commands, as `help` shows them. This page is generated:
see [CONTRIBUTING.md](../CONTRIBUTING.md). [language.md](language.md) and [utilities.md](utilities.md)
say what differs from bash and GNU.
";

fn page() -> String {
    let scratch = Scratch::new();
    let output = |script: &str| scratch.belay(&["--no-programs", "-c", script]).stdout;
    let mut page = PREFACE.to_owned();
    for (title, script) in [
        ("Keywords", "compgen -k"),
        ("Options of `set -o`", "set -o"),
        ("Options of `shopt`", "shopt"),
    ] {
        let listing = output(script);
        let names = listing.lines().filter_map(|line| line.split_whitespace().next());
        let names: Vec<_> = names.map(|name| format!("`{name}`")).collect();
        let lines: Vec<_> = names.chunks(6).map(|names| names.join(" ")).collect();
        page += &format!("\n## {title}\n\n{}\n", lines.join("\n"));
    }
    page += "\n## Builtins\n\n| Name | Does |\n|---|---|\n";
    for (name, summary) in
        output("help").lines().skip(1).filter_map(|row| row.trim().split_once(' '))
    {
        if belay_utilities::find(name.as_bytes()).is_none() {
            page += &format!("| `{name}` | {} |\n", summary.trim());
        }
    }
    page += "\n## Utilities\n";
    let mut utilities: Vec<_> = belay_utilities::all().collect();
    utilities.sort_by_key(|utility| utility.name);
    for utility in utilities {
        page += &format!("\n### {}\n\n```text\n{}```\n", utility.name, utility.help());
    }
    page
}

#[test]
fn the_reference_page_matches_the_tables() {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/reference.md");
    let page = page();
    if std::env::var_os("RECORD").is_some() {
        fs::write(&file, &page).unwrap();
    }
    let advice = "it is out of date; run: RECORD=1 cargo test -p belay --test project reference";
    assert!(fs::read_to_string(&file).unwrap() == page, "{advice}");
}
