//! `help`, `caller`, `times` and `history`.

use belay_gate::system;
use belay_syntax::KEYWORDS;
use bstr::ByteSlice;

use super::call::{for_each, print_lines};
use super::{BUILTINS, Call, Home};
use crate::expand::text::decimal;
use crate::interpreter::{Flow, Shell, format_times};
use crate::state::Family;

pub(super) fn help(shell: &mut Shell, call: &Call) -> Flow {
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

fn list_commands(shell: &Shell) -> Flow {
    let builtins = BUILTINS.iter().filter(|builtin| builtin.home != Home::LeftOut);
    let builtins = builtins.map(|builtin| (builtin.name, builtin.summary));
    let custom = shell.custom_commands.iter().map(|each| (&*each.name, &*each.summary));
    let mut commands: Vec<_> = builtins
        .chain(custom)
        .chain(belay_utilities::all().map(|each| (each.name, each.summary)))
        .collect();
    commands.retain(|(name, _)| shell.caller.gate().may_ever_run(name.as_bytes()));
    commands.sort_by_key(|(name, _)| *name);
    commands.dedup_by_key(|(name, _)| *name);
    let rows = commands.into_iter().map(|(name, summary)| format!("  {name:<10}  {summary}"));
    let heading = "Built-in commands that this policy allows (`help NAME` says more):";
    print_lines(shell, std::iter::once(heading.to_owned()).chain(rows))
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

/// The host process's time stands for the shell's, and nothing is counted for children.
pub(super) fn times(shell: &mut Shell, _: &Call) -> Flow {
    let used = system::processor_time();
    shell.print(format_times(b"%lU %lS\n%lS %lS", used, used, shell.caller.task())?)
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
