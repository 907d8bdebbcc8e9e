//! The README's examples run, and what the docs point to exists.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::Scratch;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn read(file: impl AsRef<Path>) -> String {
    fs::read_to_string(root().join(file)).expect("a text file")
}

fn files(folder: &Path, extension: &str, is_deep: bool) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).expect("a folder").flatten().map(|entry| entry.path());
    let found = paths.flat_map(|path| match path.is_dir() {
        true if is_deep => files(&path, extension, true),
        _ => Vec::from_iter(path.extension().is_some_and(|it| it == extension).then_some(path)),
    });
    found.collect()
}

fn readme_block(language: &str) -> String {
    let text = read("README.md");
    let (_, rest) = text.split_once(&format!("```{language}\n")).expect("such a block");
    rest[..rest.find("```").expect("its end")].into()
}

#[test]
fn the_readmes_session_prints_what_it_shows() {
    let (scratch, block) = (Scratch::new(), readme_block("console"));
    let commands: Vec<_> = block.lines().filter_map(|line| line.strip_prefix("$ ")).collect();
    let shown: Vec<_> = block.lines().filter(|line| !line.starts_with("$ ")).collect();
    let ran = scratch.bash(&format!("PATH=$PWD/..:$PATH; exec 2>&1\n{}", commands.join("\n")));
    let printed =
        crate::support::without_ids(&ran.stdout).replace("@TOP@/work", "/home/me/project");
    assert_eq!(printed.trim_end(), crate::support::without_ids(&shown.join("\n")));
}

#[test]
fn the_readmes_policy_does_what_it_says() {
    let scratch = Scratch::new();
    scratch.file("belay.toml", readme_block("toml")).file("../sibling-project-a/f", "read\n");
    assert_eq!(scratch.belay(&["trust"]).status, 0);
    let ran = scratch.script("cat ../sibling-project-a/f; mkdir migrations || git push");
    assert_eq!((&*ran.stdout, ran.status), ("read\n", 127), "{ran:?}");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| -> String {
        let kept = heading
            .trim_start_matches('#')
            .trim()
            .chars()
            .filter(|&c| c.is_alphanumeric() || "-_ ".contains(c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    let mut broken = Vec::new();
    for page in [root(), root().join("docs")].iter().flat_map(|it| files(it, "md", false)) {
        let text = read(&page);
        for link in text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0)) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                let is_it = |line: &str| line.starts_with('#') && anchor(line) == wanted;
                read(&target).lines().any(is_it)
            };
            if !(file.contains("://") || target.exists() && (wanted.is_empty() || has_heading())) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn every_test_that_the_threat_model_names_exists() {
    let code: String = files(&root().join("crates"), "rs", true).iter().map(read).collect();
    let page = read("docs/security.md");
    let last_cells = page.lines().filter_map(|row| row.strip_suffix('|')?.rsplit('|').next());
    let names: Vec<_> = last_cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    assert!(!names.is_empty());
    for name in names {
        assert!(code.contains(&format!("fn {name}(")), "{name}");
    }
}
