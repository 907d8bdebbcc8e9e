//! Help, completions and the man page, each tried in the program that reads it.

use crate::support::Scratch;
use crate::support::terminal::Terminal;
use crate::support::tools::{PATH, lacks};

/// What is typed before the tab, and all that should be offered.
const COMPLETIONS: &[(&str, &[&str])] = &[
    ("belay un", &["undo"]),
    ("belay --no-p", &["--no-programs"]),
    ("belay undo --fo", &["--force"]),
    ("belay log --fo", &[]),
    ("belay --preset re", &["read-only"]),
    ("belay --workspace . diff --st", &["--stat"]),
    ("belay init c", &["claude-code", "codex"]),
    ("belay completions z", &["zsh"]),
    ("belay --policy some", &["some-file", "some-folder"]),
    ("belay trust --workspace some", &["some-folder"]),
];

fn section<'a>(help: &'a str, title: &str) -> impl Iterator<Item = &'a str> {
    let title = title.to_owned();
    help.lines()
        .skip_while(move |line| *line != title)
        .skip(1)
        .take_while(|line| !line.is_empty())
        .map(str::trim)
}

/// The help of belay and of each subcommand, after the words that start it.
fn helps(scratch: &Scratch) -> Vec<(String, String)> {
    let main = scratch.belay(&["--help"]).stdout;
    let names = section(&main, "Subcommands:").filter_map(|line| line.split(' ').next());
    let mut all: Vec<_> = names
        .map(|name| (format!("belay {name}"), scratch.belay(&[name, "--help"]).stdout))
        .collect();
    assert!(all.len() > 12);
    all.push(("belay".into(), main));
    all
}

fn examples(help: &str) -> impl Iterator<Item = &str> {
    section(help, "Examples:").filter(|line| !line.starts_with('#'))
}

#[test]
fn every_subcommand_has_examples_that_belay_accepts() {
    let scratch = Scratch::new();
    for (start, help) in helps(&scratch) {
        assert!(examples(&help).any(|example| example.starts_with(&start)), "{help}");
        assert!(!help.contains('\\'), "a pipe gets no colour: {help}");
        for example in examples(&help) {
            // With --version in front, the words are parsed and nothing is done.
            let words = example
                .split(" > ")
                .next()
                .and_then(|it| it.split(" | man").next())
                .expect("a command");
            let ran = scratch.bash(&words.replacen("belay", "../belay --version", 1));
            assert_eq!((ran.status, &*ran.stderr), (0, ""), "{example}");
        }
    }
}

#[test]
fn a_terminal_gets_colour_unless_it_is_declined() {
    let scratch = Scratch::new();
    scratch.script("echo > a");
    for (arguments, end) in [("--help", "not found"), ("log", "echo > a"), ("diff", "+++ b/a")] {
        for (setting, has_colour) in
            [("NO_COLOR=", true), ("NO_COLOR=1", false), ("TERM=dumb", false)]
        {
            let mut command = scratch.command("setsid");
            command.args(["--ctty", "env", "TERM=xterm", setting, "../belay", arguments]);
            let shown = Terminal::of(command).read_until(end);
            assert_eq!(shown.contains('\x1b'), has_colour, "{setting} {arguments}: {shown}");
        }
    }
}

/// `driver` is a script for `shell` that prints what is offered for the line in `$LINE`.
fn assert_completes(shell: &str, driver: &str) {
    let scratch = Scratch::new();
    scratch.file("some-file", "").folder("some-folder");
    scratch.file("../home/_belay", scratch.belay(&["completions", shell]).stdout);
    for (line, expected) in COMPLETIONS {
        let ran = scratch
            .run(scratch.command(shell).env("PATH", PATH).env("LINE", line).args(["-c", driver]));
        let mut offered: Vec<_> =
            ran.stdout.lines().filter_map(|line| line.split(['\t', '/', '=']).next()).collect();
        offered.sort_unstable();
        offered.dedup();
        assert_eq!((&offered[..], &*ran.stderr), (*expected, ""), "{line}");
    }
}

#[test]
fn bash_completes() {
    let driver = r#"
        source ~/_belay; COMP_WORDS=($LINE); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        compopt() { [[ $2 != plusdirs ]] || COMPREPLY+=($(compgen -d "${COMP_WORDS[-1]}")); }
        _belay belay "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        for word in "${COMPREPLY[@]}"; do echo "$word"; done"#;
    assert_completes("bash", driver);
}

#[test]
fn fish_completes() {
    if !lacks(&["fish"]) {
        // fish also offers what only holds the letters that were typed.
        let driver = r#"source ~/_belay; complete -C $LINE | string match -- (string split ' ' $LINE)[-1]'*'"#;
        assert_completes("fish", driver);
    }
}

#[test]
fn zsh_completes() {
    if !lacks(&["zsh"]) {
        // Only the line editor can complete. Its widget puts every match on the line, to be run.
        let driver = r#"
            cat > ~/.zshrc <<'END'
                fpath=(~ $fpath); autoload compinit; compinit -u
                all() { _main_complete; compstate[insert]=all }
                zle -C all complete-word all; bindkey '^I' all
                belay() { print -l -- "${@[${#${=LINE}} - 1, -1]}" > ~/offered; exit }
END
            zmodload zsh/zpty; zpty inner zsh -d -i; zpty -w inner "$LINE"$'\t'
            while zpty -r inner > /dev/null; do :; done
            grep -vxe "${LINE##* }" ~/offered"#;
        assert_completes("zsh", driver);
    }
}

#[test]
fn an_unknown_shell_is_an_error() {
    let ran = Scratch::new().belay(&["completions", "csh"]);
    assert!(ran.status == 2 && ran.stderr.contains("bash, zsh, fish"), "{ran:?}");
}

#[test]
fn the_man_page_formats_cleanly_and_holds_every_option_and_example() {
    if lacks(&["groff"]) {
        return;
    }
    let scratch = Scratch::new();
    let ran = scratch.bash("../belay man | groff -man -ww -Tutf8 -rLL=200n -P-cbou");
    assert_eq!((ran.status, &*ran.stderr), (0, ""));
    let page = ran.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    for (_, help) in helps(&scratch) {
        let options = section(&help, "Options:").filter_map(|line| line.split("  ").next());
        let options = options.filter_map(|spelling| spelling.split(" <").next());
        for text in options.chain(examples(&help)).chain(section(&help, "Usage:")) {
            assert!(page.contains(text), "{text} is missing");
        }
    }
}
