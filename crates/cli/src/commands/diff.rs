//! `belay diff`

use std::io::{self, BufWriter, Write};

use belay_gate::printable;
use belay_shell::{Changes, Diff, Patch};
use serde_json::{Value, json};

use super::history;
use super::undo::{file_name, refuse, step_operand};
use crate::Result;
use crate::arguments::Arguments;
use crate::flags::Flag;
use crate::output::print_json;
use crate::style::{Colour, Style};

pub(super) fn run(arguments: &Arguments) -> Result<u8> {
    let (step, session) = (step_operand(arguments)?, history::session(arguments)?);
    let style = Style::of_stdout();
    // Where no person is looking, an agent may be, and it must not read here what it may not there.
    let is_for_user = style.is_terminal || arguments.has(Flag::Unfiltered);
    let diff = match if is_for_user { session.diff_unfiltered(step) } else { session.diff(step) } {
        Ok(diff) => diff,
        Err(error) => return refuse(arguments, &error),
    };
    let is_summary = arguments.has(Flag::Stat);
    if arguments.has(Flag::Json) && is_summary {
        let files: Value = diff.files.into_iter().map(without_text).collect();
        return print_json(&json!({ "step": diff.step, "files": files }));
    }
    if arguments.has(Flag::Json) {
        return print_json(&diff);
    }
    let mut out = BufWriter::new(io::stdout().lock());
    if is_summary {
        write_summary(&mut out, &diff, style)?;
    } else {
        diff.files.iter().try_for_each(|patch| write_patch(&mut out, patch, style))?;
    }
    out.flush()?;
    Ok(0)
}

fn write_patch(out: &mut impl Write, patch: &Patch, style: Style) -> io::Result<()> {
    if !style.is_terminal {
        return out.write_all(&patch.text);
    }
    let mut is_in_header = true;
    for line in patch.text.strip_suffix(b"\n").unwrap_or(&patch.text).split(|&byte| byte == b'\n') {
        is_in_header &= !line.starts_with(b"@@");
        let text = line.split(|&byte| byte == b'\t').map(printable).collect::<Vec<_>>().join("\t");
        let colour = match line.first() {
            _ if is_in_header => Some(Colour::Bold),
            Some(b'@') => Some(Colour::Cyan),
            Some(b'+') => Some(Colour::Green),
            Some(b'-') => Some(Colour::Red),
            _ => None,
        };
        writeln!(
            out,
            "{}",
            colour.map_or_else(|| text.clone(), |colour| style.paint(colour, &text))
        )?;
    }
    Ok(())
}

fn write_summary(out: &mut impl Write, diff: &Diff, style: Style) -> io::Result<()> {
    let lines = |added: u64, removed: u64| {
        let parts = [(Colour::Green, '+', added), (Colour::Red, '-', removed)];
        let parts = parts.into_iter().filter(|(_, _, count)| *count > 0);
        parts
            .map(|(colour, sign, count)| {
                format!(" {}", style.paint(colour, &format!("{sign}{count}")))
            })
            .collect::<String>()
    };
    for patch in &diff.files {
        let detail = patch
            .omitted
            .map_or_else(|| lines(patch.added, patch.removed), |why| format!(" ({why})"));
        writeln!(out, "{:<8}  {}{detail}", patch.change.kind.name(), file_name(&patch.change))?;
    }
    let changes: Changes = diff.files.iter().map(|patch| patch.change.kind).collect();
    let total = |count: fn(&Patch) -> u64| diff.files.iter().map(count).sum();
    writeln!(
        out,
        "Step {}: {changes}{}",
        diff.step,
        lines(total(|it| it.added), total(|it| it.removed))
    )
}

fn without_text(mut patch: Patch) -> Value {
    patch.text.clear();
    let mut value = json!(patch);
    if let Some(fields) = value.as_object_mut() {
        fields.shift_remove("diff");
    }
    value
}
