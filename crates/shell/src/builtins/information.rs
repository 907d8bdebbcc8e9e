//! `help`, `caller`, `times` and `history`.

use std::time::Duration;

use belay_gate::{Access, printable, system};
use belay_syntax::KEYWORDS;
use bstr::ByteSlice;

use super::call::{for_each, print_lines};
use super::{BUILTINS, Call, Home};
use crate::expand::text::decimal;
use crate::interpreter::{Flow, Shell, format_times};
use crate::state::Family;

pub(super) fn help(shell: &mut Shell, call: &Call) -> Flow {
    if matches!(call.words, [_, option] if option == b"--all") {
        return describe_session(shell);
    }
    let topics = call.parse(shell, "dms")?.operands;
    if topics.is_empty() {
        return list_commands(shell);
    }
    for_each(shell, topics, |shell, name| match (belay_utilities::find(name), super::find(name)) {
        _ if let Some(custom) = shell.custom_command(name) => {
            print_lines(shell, [format!("{}: {}", custom.name, custom.summary)])
        }
        (Some(utility), _) => shell.print(utility.help()),
        (None, Some(builtin)) => {
            print_lines(shell, [format!("{}: {}", builtin.name, builtin.summary)])
        }
        (None, None) if KEYWORDS.iter().any(|keyword| keyword.as_bytes() == name) => {
            print_lines(shell, [format!("{}: a keyword, as in bash", name.as_bstr())])
        }
        (None, None) => call.fail(shell, format_args!("no help topics match `{}'", name.as_bstr())),
    })
}

/// Every in-process command, with its summary, in order.
fn commands(shell: &Shell) -> Vec<(&str, &str)> {
    let builtins = BUILTINS.iter().filter(|builtin| builtin.home != Home::LeftOut);
    let builtins = builtins.map(|builtin| (builtin.name, builtin.summary));
    let custom = shell.custom_commands.iter().map(|each| (&*each.name, &*each.summary));
    let mut commands: Vec<_> = builtins
        .chain(custom)
        .chain(belay_utilities::all().map(|each| (each.name, each.summary)))
        .collect();
    commands.sort_by_key(|(name, _)| *name);
    commands.dedup_by_key(|(name, _)| *name);
    commands
}

fn list_commands(shell: &Shell) -> Flow {
    let mut commands = commands(shell);
    commands.retain(|(name, _)| shell.caller.gate().may_ever_run(name.as_bytes()));
    let rows = commands.into_iter().map(|(name, summary)| format!("  {name:<10}  {summary}"));
    let heading = "Built-in commands that this policy allows (`help NAME` says more):";
    print_lines(shell, std::iter::once(heading.to_owned()).chain(rows))
}

/// `help --all`: the allowed commands, then those that are not, and what scripts can reach.
fn describe_session(shell: &Shell) -> Flow {
    list_commands(shell)?;
    let gate = shell.caller.gate();
    let names = commands(shell).into_iter().map(|(name, _)| name);
    let refused: Vec<_> = names.filter(|name| !gate.may_ever_run(name.as_bytes())).collect();
    let refused = refused.chunks(12).map(|line| line.join(" "));
    let writable = gate.roots(Access::Write);
    let mut readable = gate.roots(Access::Read);
    readable.retain(|root| !writable.contains(root));
    let shown = |roots: &[Vec<u8>]| roots.iter().map(|root| printable(root).to_string()).collect();
    let sections: [(&str, Vec<String>); 4] = [
        ("Built-in commands that it does not allow", refused.collect()),
        ("Read-only folders", shown(&readable)),
        ("Read-write folders", shown(&writable)),
        ("Services whose logs may be read", gate.readable_services().to_vec()),
    ];
    let lines = sections.into_iter().flat_map(|(heading, rows)| {
        let heading = format!("\n{heading}:{}", if rows.is_empty() { " none" } else { "" });
        std::iter::once(heading).chain(rows.into_iter().map(|row| format!("  {row}")))
    });
    print_lines(shell, lines)
}

pub(super) fn caller(shell: &mut Shell, call: &Call) -> Flow {
    let depth = call.number::<usize>(shell, call.operands().first().map(Vec::as_slice))?;
    let mut frames = shell.frames.iter().rev().skip(depth.unwrap_or(0));
    let Some(called) = frames.next() else { return Ok(1) };
    let place = match (frames.next(), depth) {
        (Some(calling), Some(_)) => [calling.name(), &calling.file].join(&b' '),
        (Some(calling), None) => calling.file.to_vec(),
        (None, Some(_)) => return Ok(1),
        (None, None) => b"NULL".into(),
    };
    print_lines(shell, [[decimal(called.called_at), place].join(&b' ')])
}

/// The host process's time stands for the shell's.
pub(super) fn times(shell: &mut Shell, _: &Call) -> Flow {
    let line = |used| format_times(b"%lU %lS", Duration::ZERO, used, shell.caller.task());
    let [own, programs] = system::processor_times();
    shell.print([line(own)?, line(programs)?].concat())
}

/// No command is ever recorded, so showing and clearing have nothing to do.
pub(super) fn history(shell: &mut Shell, call: &Call) -> Flow {
    let options = call.parse(shell, "c")?;
    if Family::Set.find(b"history").is_some_and(|entry| shell.options.is_on(entry))
        && !options.has(b'c')
    {
        return call.misuse(shell, "recording commands is not supported");
    }
    call.number::<usize>(shell, options.operands.first().map(Vec::as_slice)).map(|_| 0)
}
