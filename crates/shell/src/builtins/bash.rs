//! `bash` and `sh`, which start a fresh shell in this interpreter, under the same policy.

use belay_gate::Errno;
use bstr::ByteSlice;

use super::Call;
use super::call::print_lines;
use super::options::{switch_letter, switch_name};
use crate::interpreter::{Flow, Shell, Unwind, VERSION};
use crate::state::{Family, Flag};

pub(super) fn bash(shell: &mut Shell, call: &Call) -> Flow {
    Ok(shell.run_nested_shell(&call.words[0], |nested| start(nested, call))?)
}

fn start(shell: &mut Shell, call: &Call) -> Flow {
    let mut rest = call.arguments();
    let source = read_options(shell, call, &mut rest)?;
    let first = if source == Some(b's') { None } else { rest.split_off_first() };
    let name = if source == Some(b'c') { rest.split_off_first() } else { first };
    if let Some(name) = name {
        shell.name = name.as_slice().into();
    }
    shell.arguments = std::sync::Arc::new(rest.iter().cloned().collect());
    let ending = match (source, first) {
        (Some(b'c'), Some(script)) => shell.run_script(script),
        (Some(b'c'), None) => return call.misuse(shell, "-c: option requires an argument"),
        (_, Some(path)) => {
            let script = read_file(shell, path)?;
            if script.lines().next().is_some_and(|line| line.contains(&0)) {
                return shell.fail_with(
                    126,
                    format_args!("{}: cannot execute binary file", path.as_bstr()),
                );
            }
            shell.run_file(&script)
        }
        (_, None) => shell.run_stdin(),
    };
    Ok(ending?.status)
}

/// Applies the options, and returns `c` or `s` if one says where the commands come from.
fn read_options(shell: &mut Shell, call: &Call, rest: &mut &[Vec<u8>]) -> Flow<Option<u8>> {
    let mut source = None;
    while let Some(word @ [sign @ (b'-' | b'+'), letters @ ..]) = rest.first().map(Vec::as_slice) {
        *rest = &rest[1..];
        let on = *sign == b'-';
        let letters: &[u8] = match letters {
            b"" | b"-" => break,
            b"-norc" | b"-noprofile" | b"-noediting" => b"",
            b"-login" => b"l",
            b"-verbose" => b"v",
            b"-posix" => switch_name(shell, call, Family::Set, b"posix", true).map(|_| b"")?,
            b"-help" => return Err(Unwind::Exit(call.show_help(shell)?)),
            b"-version" => {
                let version =
                    format!("GNU bash, version {VERSION} (the language, as run by belay)");
                return Err(Unwind::Exit(print_lines(shell, [version])?));
            }
            [b'-', ..] => {
                return call.misuse(shell, format_args!("{}: invalid option", word.as_bstr()));
            }
            letters => letters,
        };
        for &letter in letters {
            match letter {
                b'c' => source = Some(letter),
                b's' => source = source.or(Some(letter)),
                b'l' => shell.options.set(Flag::LoginShell, true),
                // Of what an interactive shell does, only this bears on a script.
                b'i' => shell.options.set(Flag::ExpandAliases, true),
                b'O' => {
                    let name = rest.split_off_first().map(Vec::as_slice).unwrap_or_default();
                    switch_name(shell, call, Family::Shopt, name, on)?;
                }
                _ => drop(switch_letter(shell, call, letter, on, rest)?),
            }
        }
    }
    Ok(source)
}

fn read_file(shell: &Shell, name: &[u8]) -> Flow<Vec<u8>> {
    let searches = !name.contains(&b'/') && shell.probe(name, true).is_none();
    let found = searches.then(|| shell.search_path(name).next()).flatten();
    shell.read_script(found.as_deref().unwrap_or(name)).or_else(|error| {
        let status = if error.unless_stopped()?.errno() == Errno::NOENT { 127 } else { 126 };
        shell.fail_with(status, format_args!("{}: {error}", name.as_bstr()))
    })
}
