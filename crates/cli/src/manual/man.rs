//! belay(1), in the `man` macros.

use crate::flags::{ROWS, Row, USAGES, Usage, VARIABLES};

pub fn man_page() -> String {
    let main = &USAGES[0];
    let mut page = format!(
        ".TH BELAY 1 \"\" \"belay {}\" \"User Commands\"\n.SH NAME\nbelay \\- {}\n",
        env!("CARGO_PKG_VERSION"),
        escaped(&main.summary.to_lowercase())
    );
    page += &format!(
        ".SH SYNOPSIS\n.nf\n{}.fi\n.SH DESCRIPTION\n",
        lines(USAGES.iter().flat_map(Usage::synopses))
    );
    page += &main.notes().map(|note| lines(note.lines())).collect::<Vec<_>>().join(".PP\n");
    page += ".SH OPTIONS\n";
    for row in ROWS {
        page += &format!(".TP\n{}\n{}.\n", spelling(row), escaped(row.help));
    }
    page += ".SH SUBCOMMANDS\n";
    for usage in &USAGES[1..] {
        page += &format!(".SS {}\n{}.\n", usage.name, escaped(usage.summary));
        page.extend(usage.notes().map(|note| lines(note.lines())));
        page += &options(usage);
        page += &examples(usage);
    }
    page += ".SH ENVIRONMENT\n";
    for (name, meaning) in VARIABLES {
        page += &format!(".TP\n.B {name}\n{}.\n", escaped(meaning));
    }
    page + ".SH EXAMPLES\n" + &examples(main) + ".SH SEE ALSO\n.BR bash (1)\n"
}

fn spelling(row: &Row) -> String {
    let short = row.short.map_or_else(String::new, |letter| format!("\\fB\\-{letter}\\fR, "));
    let value =
        if row.value.is_empty() { String::new() } else { format!(" \\fI{}\\fR", row.value) };
    format!("{short}\\fB\\-\\-{}\\fR{value}", escaped(row.long))
}

fn options(usage: &Usage) -> String {
    let names: Vec<_> = usage.rows().map(|row| format!("\\%\\-\\-{}", escaped(row.long))).collect();
    format!(".PP\n.na\nOptions: {}.\n.ad\n", names.join(",\n"))
}

fn examples(usage: &Usage) -> String {
    let entry =
        |(command, purpose)| format!(".TP\n\\fB{}\\fR\n{}.\n", escaped(command), escaped(purpose));
    usage.examples().map(entry).collect()
}

fn lines(lines: impl Iterator<Item = impl AsRef<str>>) -> String {
    lines.map(|line| escaped(line.as_ref()) + "\n").collect()
}

/// Unescaped, a formatter would typeset these, and a pasted example would not run.
fn escaped(text: &str) -> String {
    let guard = if text.starts_with('.') { "\\&" } else { "" };
    let replacements =
        [("\\", "\\e"), ("-", "\\-"), ("'", "\\(aq"), ("`", "\\(ga"), ("~", "\\(ti")];
    guard.to_owned()
        + &replacements.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
}
