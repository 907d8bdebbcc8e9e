//! Help, completions and the man page, all made from the tables in `flags.rs`.

mod completions;
mod man;

pub use completions::{SHELLS, completions};
pub use man::man_page;

use crate::flags::{EXAMPLES, NOTES, ROWS, Row, Subcommand, USAGES, Usage};
use crate::style::{Colour, Style};

impl Usage {
    fn synopses(&self) -> impl Iterator<Item = String> {
        self.forms.iter().map(|form| {
            let words = ["belay", self.name, "[OPTIONS]", form];
            words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
        })
    }

    fn rows(&self) -> impl Iterator<Item = &'static Row> {
        ROWS.iter().filter(|row| row.applies_to(self.subcommand))
    }

    /// Each command line, and what it does.
    fn examples(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let own = EXAMPLES.iter().filter(|(subcommand, ..)| *subcommand == self.subcommand);
        own.map(|&(_, command, purpose)| (command, purpose))
    }

    fn notes(&self) -> impl Iterator<Item = &'static str> {
        NOTES.iter().filter(|(subcommand, _)| *subcommand == self.subcommand).map(|(_, note)| *note)
    }
}

pub fn help(subcommand: Subcommand, style: Style) -> String {
    let Some(usage) = USAGES.iter().find(|usage| usage.subcommand == subcommand) else {
        return String::new();
    };
    let heading = |title| format!("\n{}\n", style.paint(Colour::Bold, title));
    let mut text = format!("{}\n", usage.summary) + &heading("Usage:");
    text.extend(usage.synopses().map(|synopsis| format!("  {synopsis}\n")));
    if subcommand == Subcommand::Run {
        text += &heading("Subcommands:");
        text.extend(USAGES[1..].iter().map(|it| format!("  {:<13}{}\n", it.name, it.summary)));
    }
    text += &heading("Options:");
    for row in usage.rows() {
        let short = row.short.map_or_else(String::new, |letter| format!("-{letter},"));
        let long = format!("--{} {}", row.long, row.value);
        text += &format!("  {short:<4}{long:<24}{}\n", row.help);
    }
    text += &heading("Examples:");
    for (command, purpose) in usage.examples() {
        text += &format!("  {}\n  {command}\n", style.paint(Colour::Dim, &format!("# {purpose}")));
    }
    text.extend(usage.notes().map(|note| format!("\n{note}\n")));
    text
}
