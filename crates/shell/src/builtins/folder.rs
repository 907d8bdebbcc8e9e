//! The working folder and the stack of saved ones.

use belay_gate::{Errno, Error, path};
use bstr::ByteSlice;

use super::Call;
use super::call::{Parsed, print_lines, try_print_lines};
use crate::expand::quote::Quoter;
use crate::expand::text::{parse_number, stack_position};
use crate::interpreter::{Flow, Shell};
use crate::state::{Flag, size_of_words};

fn is_physical(shell: &Shell, options: &Parsed) -> bool {
    options.last_of(b"LP").map_or(shell.options.has(Flag::Physical), |letter| letter == b'P')
}

pub(super) fn pwd(shell: &mut Shell, call: &Call) -> Flow {
    let options = call.parse(shell, "LP")?;
    let is_logical = !is_physical(shell, &options) && shell.is_here(&shell.folder);
    print_lines(
        shell,
        [if is_logical { shell.folder.to_vec() } else { shell.caller.working_folder() }],
    )
}

pub(super) fn cd(shell: &mut Shell, call: &Call) -> Flow {
    let options = call.parse(shell, "LPe")?;
    let required = |name: &str| {
        shell
            .variable(name.as_bytes())
            .map_or_else(|| call.fail(shell, format_args!("{name} not set")), Ok)
    };
    let (target, announces) = match options.operands {
        [] => (required("HOME")?, false),
        [dash] if dash == b"-" => (required("OLDPWD")?, true),
        [target] => match search_cd_path(shell, target) {
            (folder, _)
                if shell.options.has(Flag::CdableVars)
                    && !is_folder(shell, &folder)
                    && let Some(value) = shell.variable(target) =>
            {
                (value, true)
            }
            found => found,
        },
        _ => return call.fail(shell, "too many arguments"),
    };
    change_folder(shell, call, &target, is_physical(shell, &options))?;
    print_lines(shell, announces.then_some(&shell.folder))
}

/// The folder that `CDPATH` has for `target`, and whether it is not the obvious one.
fn search_cd_path(shell: &Shell, target: &[u8]) -> (Vec<u8>, bool) {
    let is_explicit = matches!(target.split_str("/").next(), Some(b"" | b"." | b".."));
    let bases = shell.variables.text(b"CDPATH").filter(|_| !is_explicit);
    let bases = bases.into_iter().flat_map(|bases| bases.split_str(":"));
    let found = bases.take_while(|_| shell.caller.task().check().is_ok()).find_map(|base| {
        let folder = path::join(if base.is_empty() { b"." } else { base }, target);
        is_folder(shell, &folder).then_some((folder, !base.is_empty()))
    });
    found.unwrap_or_else(|| (target.to_vec(), false))
}

fn is_folder(shell: &Shell, path: &[u8]) -> bool {
    shell.probe(path, true).is_some_and(|file| file.is_folder())
}

/// `target` with each `..` undoing the name before it, if those names are all folders.
fn logical_path(shell: &Shell, target: &[u8]) -> Flow<Option<Vec<u8>>> {
    let mut folder = if path::is_absolute(target) { b"/".to_vec() } else { shell.folder.to_vec() };
    for name in path::components(target) {
        shell.caller.task().check()?;
        if name == b".." && !shell.folder.starts_with(&folder) && !is_folder(shell, &folder) {
            return Ok(None);
        }
        folder = path::tidy(&folder, name);
    }
    Ok(Some(folder))
}

fn change_folder(shell: &mut Shell, call: &Call, target: &[u8], physical: bool) -> Flow<()> {
    let logical = if physical { None } else { logical_path(shell, target)? };
    let entered = match logical.map(|folder| shell.caller.change_folder(&folder).map(|()| folder)) {
        None | Some(Err(Error::Os(Errno::NOENT))) => {
            shell.caller.change_folder(target).map(|()| shell.caller.working_folder())
        }
        Some(entered) => entered,
    };
    let folder = entered.or_else(|error| call.reject(shell, target, error.unless_stopped()?))?;
    let previous = shell.variable(b"PWD").unwrap_or_else(|| shell.folder.to_vec());
    shell.folder = folder.as_slice().into();
    shell.assign(b"OLDPWD", previous)?;
    shell.assign(b"PWD", folder)
}

fn is_position(operand: &[u8]) -> bool {
    matches!(operand, [b'+' | b'-', digits @ ..] if parse_number::<usize>(digits).is_some())
}

struct StackArguments<'a> {
    given: Vec<u8>,
    position: Option<usize>,
    operands: Vec<&'a [u8]>,
}

/// Reads the options of a stack builtin, among which `+N` and `-N` are positions.
fn stack_arguments<'a>(shell: &Shell, call: &Call<'a>, letters: &[u8]) -> Flow<StackArguments<'a>> {
    let (mut given, mut position, mut operands) = (Vec::new(), None, Vec::new());
    let mut arguments = call.arguments().iter().map(Vec::as_slice);
    while let Some(argument) = arguments.next() {
        match argument {
            b"--" => operands.extend(arguments.by_ref()),
            [b'-', letter] if letters.contains(letter) => given.push(*letter),
            _ if is_position(argument) => {
                match stack_position(argument, shell.saved_folders.len() + 1) {
                    None => {
                        return call.reject(shell, argument, "directory stack index out of range");
                    }
                    found => position = found,
                }
            }
            [b'-' | b'+', _, ..] => {
                return call.misuse(shell, format_args!("{}: invalid number", argument.as_bstr()));
            }
            _ => operands.push(argument),
        }
    }
    match operands.first() {
        Some(extra) if call.name() != "pushd" => {
            call.misuse(shell, format_args!("{}: invalid argument", extra.as_bstr()))
        }
        _ => Ok(StackArguments { given, position, operands }),
    }
}

/// Makes `folders` the stack, entering the first unless told to `stay`, and shows it.
fn set_stack(shell: &mut Shell, call: &Call, mut folders: Vec<Vec<u8>>, stay: bool) -> Flow {
    let top = folders.remove(0);
    if !stay {
        change_folder(shell, call, &top, shell.options.has(Flag::Physical))?;
    }
    shell.make_room_in_tables(size_of_words(&folders))?;
    shell.saved_folders = folders;
    shell.make_room_in_tables(0)?;
    let shown = shell.folders().map(|folder| shell.abbreviate_home(folder));
    try_print_lines(shell, [shell.quoter().spaced(shown, Quoter::put)])
}

pub(super) fn pushd(shell: &mut Shell, call: &Call) -> Flow {
    let StackArguments { given, position, operands } = stack_arguments(shell, call, b"n")?;
    let (stay, mut folders) = (!given.is_empty(), shell.collect_words(shell.folders())?);
    match (operands.as_slice(), position) {
        ([], Some(position)) => folders.rotate_left(position),
        ([], None) if folders.len() < 2 => return call.fail(shell, "no other directory"),
        ([], None) => folders.swap(0, 1),
        ([b"-"], _) => {
            let Some(previous) = shell.variable(b"OLDPWD") else {
                return call.fail(shell, "OLDPWD not set");
            };
            print_lines(shell, [&previous])?;
            folders.insert(0, previous);
        }
        ([target], _) => folders.insert(usize::from(stay), search_cd_path(shell, target).0),
        _ => return call.fail(shell, "too many arguments"),
    }
    set_stack(shell, call, folders, stay)
}

pub(super) fn popd(shell: &mut Shell, call: &Call) -> Flow {
    let StackArguments { given, position, .. } = stack_arguments(shell, call, b"n")?;
    let mut folders = shell.collect_words(shell.folders())?;
    if folders.len() < 2 {
        return call.fail(shell, "directory stack empty");
    }
    let position = position.unwrap_or(0).max(usize::from(!given.is_empty()));
    folders.remove(position);
    set_stack(shell, call, folders, position > 0)
}

pub(super) fn dirs(shell: &mut Shell, call: &Call) -> Flow {
    let StackArguments { given, position: only, .. } = stack_arguments(shell, call, b"clpv")?;
    if given.contains(&b'c') {
        shell.saved_folders.clear();
        return shell.make_room_in_tables(0).map(|()| 0);
    }
    let [is_long, is_numbered, is_listed] = b"lvp".map(|letter| given.contains(&letter));
    let line = |(position, folder): (usize, &[u8])| {
        let number = if is_numbered { format!("{position:2}  ") } else { String::new() };
        [number.into(), if is_long { folder.to_vec() } else { shell.abbreviate_home(folder) }]
            .concat()
    };
    let folders = shell.folders().enumerate();
    let shown = folders.filter(|(position, _)| only.is_none_or(|only| only == *position)).map(line);
    match is_numbered || is_listed {
        true => print_lines(shell, shown),
        false => try_print_lines(shell, [shell.quoter().spaced(shown, Quoter::put)]),
    }
}
