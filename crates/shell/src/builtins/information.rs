//! `help`, `caller`, `times` and `compgen`.

use belay_gate::system;
use belay_syntax::KEYWORDS;
use bstr::ByteSlice;

use super::call::{for_each, print_lines};
use super::{BUILTINS, Call, Home};
use crate::expand::text::decimal;
use crate::interpreter::{Flow, Shell, format_times};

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
    shell.print(format_times(b"%lU %lS\n%lS %lS", used, used))
}

/// The lists that scripts use outside completion: names of things, words and files.
pub(super) fn compgen(shell: &mut Shell, call: &Call) -> Flow {
    let options = call.parse(shell, "abdefkvA:G:W:")?;
    let prefix = options.operands.first().map(Vec::as_slice).unwrap_or_default();
    let by_letter = [
        (b'a', "alias"),
        (b'b', "builtin"),
        (b'd', "directory"),
        (b'e', "export"),
        (b'f', "file"),
        (b'k', "keyword"),
        (b'v', "variable"),
    ];
    let actions = by_letter
        .into_iter()
        .filter(|(letter, _)| options.has(*letter))
        .map(|(_, name)| name.as_bytes());
    let mut found = Vec::new();
    for action in actions.chain(options.value(b'A')) {
        found.extend(names_for(shell, call, action, prefix)?);
    }
    found.extend(
        options
            .value(b'W')
            .unwrap_or_default()
            .fields_with(char::is_whitespace)
            .map(<[u8]>::to_vec),
    );
    found.retain(|name| name.starts_with(prefix));
    found.extend(options.value(b'G').map_or(Ok(Vec::new()), |pattern| shell.glob(pattern))?);
    print_lines(shell, &found).map(|_| u8::from(found.is_empty()))
}

fn names_for(shell: &Shell, call: &Call, action: &[u8], prefix: &[u8]) -> Flow<Vec<Vec<u8>>> {
    let mut names: Vec<Vec<u8>> = match action {
        b"alias" => shell.aliases.keys().cloned().collect(),
        b"builtin" | b"enabled" => BUILTINS.iter().map(|builtin| builtin.name.into()).collect(),
        b"function" => shell.functions.keys().cloned().collect(),
        b"keyword" => return Ok(KEYWORDS.map(Vec::from).into()),
        b"variable" | b"export" => {
            let all = shell.variables.sorted().into_iter();
            let wanted = all.filter(|(_, each)| {
                each.is_set() && (action == b"variable" || each.exported().is_some())
            });
            wanted.map(|(name, _)| name.to_vec()).collect()
        }
        b"file" | b"directory" => {
            let prefix = belay_utilities::matching::Wildcard::escape(prefix);
            shell.glob(&[prefix.as_slice(), b"*"].concat())?
        }
        _ => return call.misuse(shell, format_args!("-A {} is not supported", action.as_bstr())),
    };
    names.retain(|name| {
        action != b"directory" || shell.probe(name, true).is_some_and(|file| file.is_folder())
    });
    names.sort_unstable();
    Ok(names)
}
