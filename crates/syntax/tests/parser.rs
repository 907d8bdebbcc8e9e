//! The parser's public behaviour: errors, limits, the visitor and the printer.

use belay_syntax::tree::{Command, CommandKind, Redirection, SimpleCommand};
use belay_syntax::visit::{Visitor, walk};
use belay_syntax::{Dialect, ErrorKind, MAX_DEPTH, Parser, parse_script, print};

/// What opens and closes each construct that can nest.
const NESTINGS: [(&str, &str); 14] = [
    ("( ", " )"),
    ("((", ") ) "),
    ("{ ", "; }"),
    ("$(", ")"),
    ("\"$(", ")\""),
    ("<(", ")"),
    ("${a:-", "}"),
    ("\"${a/b/", "}\""),
    ("${a[", "]}"),
    ("$((", "))"),
    ("a=($(", "))"),
    ("if ", "; then :; fi"),
    ("case a in a) ", ";; esac"),
    ("f() { [[ $(", ") ]]; }"),
];

fn nest((open, close): (&str, &str), depth: usize) -> Vec<u8> {
    format!("{}a{}", open.repeat(depth), close.repeat(depth)).into()
}

#[expect(clippy::disallowed_types, reason = "only a new thread has a stack of a known size")]
fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    let thread = std::thread::Builder::new().stack_size(3 << 19).spawn(test);
    thread.expect("the thread starts").join().expect("the test passes");
}

fn error_kind(script: &[u8], partial: bool) -> Option<ErrorKind> {
    let parsed = Parser::new(script, 1).next_command(Dialect { partial, ..Dialect::default() });
    parsed.err().map(|error| error.kind)
}

#[derive(Default)]
struct Seen(Vec<String>);

impl Visitor for Seen {
    fn simple_command(&mut self, simple: &SimpleCommand, command: &Command) {
        let name = simple.arguments.first().map(|name| String::from_utf8_lossy(name.text()));
        self.0.extend(name.map(|name| format!("{name}@{}", command.line)));
    }

    fn redirection(&mut self, redirection: &Redirection) {
        self.0.push(format!(">@{}", redirection.line));
    }
}

#[test]
fn nesting_is_bounded_and_fits_a_small_stack() {
    on_small_stack(|| {
        for nesting in NESTINGS {
            let script = parse_script(&nest(nesting, MAX_DEPTH / 5)).expect(nesting.0);
            walk(&script, &mut Seen::default());
            assert_eq!(error_kind(&nest(nesting, 2000), false), Some(ErrorKind::TooDeep));
        }
        for script in [nest(("{a,", "}"), 2000), format!("[[ {}", "! ".repeat(2000)).into()] {
            assert_eq!(error_kind(&script, false), Some(ErrorKind::TooDeep));
        }
    });
}

#[test]
fn unclosed_brackets_are_not_scanned_without_end() {
    for script in ["a[;".repeat(2000), "${a[}".repeat(2000), format!("a=({})", "[ ".repeat(2000))] {
        assert_eq!(error_kind(script.as_bytes(), false), Some(ErrorKind::TooDeep));
    }
}

#[test]
fn long_chains_are_not_deep() {
    on_small_stack(|| {
        let chains =
            [("", "a && ", "a"), ("", "a | ", "a"), ("((", "1+", "1))"), ("[[ ", "a || ", "a ]]")];
        for (start, link, end) in chains {
            let script = format!("{start}{}{end}", link.repeat(20_000));
            assert_eq!(error_kind(script.as_bytes(), false), None);
        }
    });
}

#[test]
fn unfinished_input_is_told_from_wrong_input() {
    let unfinished = [
        "if a\n",
        "a |\n",
        "a &&\n",
        "'a\n",
        "\"$(a\n",
        "cat <<E\n",
        "a \\\n",
        "a=(\n",
        "f()\n",
        "((1\n",
    ];
    for script in unfinished {
        let kind = error_kind(script.as_bytes(), true);
        assert!(matches!(kind, Some(ErrorKind::Incomplete { .. })), "{script:?}: {kind:?}");
    }
    for script in ["fi\n", "a ;;\n", "a >\n", "( )\n", "a | | b\n", "[[ a b ]]\n", "f() a\n"] {
        assert_eq!(error_kind(script.as_bytes(), true), Some(ErrorKind::Invalid), "{script:?}");
    }
}

#[test]
fn an_error_shows_its_line_and_place() {
    let error = parse_script("a\nécho b ) c\n".as_bytes()).expect_err("a stray parenthesis");
    assert_eq!(error.to_string(), "line 2: syntax error: unexpected `)`");
    assert_eq!(error.excerpt(), "  écho b ) c\n         ^");
}

#[test]
fn every_prefix_of_a_script_parses_or_fails_at_a_real_place() {
    let script = "f() { a[$i]+=\"${b:-`c \\`d\\``}\" e $'\\x4' {1..2} 2>&1 <<-E |& @(g|h); }\n\t$(i)\n\tE\n\
        for ((j=0;j<2;)) do case $j in (k) [[ ! l =~ (m) ]] ;;& esac done; n=([1]=${#o[@]} $[2])";
    assert!(parse_script(script.as_bytes()).is_ok());
    for end in 0..script.len() {
        if let Err(error) = parse_script(&script.as_bytes()[..end]) {
            assert!(error.column <= error.line_text.len() && error.line <= 4, "{error:?}");
        }
    }
}

#[test]
fn the_visitor_finds_commands_wherever_they_hide() {
    let script = b"v=$(a) b ${w:-`c`} > $(d)\ne <<E\n$(( $(f) ))\nE\n[[ $(g) ]] && h() { i <(j); }";
    let mut seen = Seen::default();
    walk(&parse_script(script).expect("it is valid"), &mut seen);
    assert_eq!(seen.0.join(" "), "a@1 c@1 b@1 d@1 >@1 e@2 f@3 >@2 g@5 j@5 i@5");
}

#[test]
fn a_printed_function_reads_back_as_itself() {
    let printed = |text: &[u8]| {
        let script = parse_script(text).expect("it is valid");
        match &script.items[0].and_or().first.commands[0].kind {
            CommandKind::Function(function) => print::function(function),
            other => panic!("not a function: {other:?}"),
        }
    };
    let once = printed(
        b"f() { if a <<E; then b & fi\n$x\nE\n(c <<'F' | d\n$y\nF\n); case e in (f|g) ;& esac; \
          for ((;;)) { ! h 2>&- || time i; }; j() ( k ); until [[ -n l && ( m < n ) ]]; do o=(1); done; } >p",
    );
    assert_eq!(String::from_utf8_lossy(&printed(&once)), String::from_utf8_lossy(&once));
}
