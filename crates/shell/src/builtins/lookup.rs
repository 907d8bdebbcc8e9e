//! `type`, `command`, `builtin` and `hash`: what a name stands for.

use std::sync::Arc;

use belay_syntax::{KEYWORDS, print};

use super::call::{for_each, print_lines};
use super::{Call, is_part_of_shell};
use crate::interpreter::{Flow, Shell};
use crate::state::{Flag, Hashed, Value};

enum Meaning {
    Alias(Vec<u8>),
    Keyword,
    /// With its definition.
    Function(Vec<u8>),
    Builtin,
    File(Vec<u8>),
    /// A file that the shell remembers.
    Hashed(Vec<u8>),
}

impl Meaning {
    fn kind(&self) -> &'static str {
        match self {
            Meaning::Alias(_) => "alias",
            Meaning::Keyword => "keyword",
            Meaning::Function(_) => "function",
            Meaning::Builtin => "builtin",
            Meaning::File(_) | Meaning::Hashed(_) => "file",
        }
    }

    fn sentence(&self, name: &[u8]) -> Vec<u8> {
        let complement = match self {
            Meaning::Alias(text) => [b"aliased to `", text.as_slice(), b"'"].concat(),
            Meaning::Keyword => b"a shell keyword".into(),
            Meaning::Function(definition) => [b"a function\n", definition.as_slice()].concat(),
            Meaning::Builtin => b"a shell builtin".into(),
            Meaning::File(path) => path.clone(),
            Meaning::Hashed(path) => [b"hashed (", path.as_slice(), b")"].concat(),
        };
        [name, b" is ", &complement].concat()
    }
}

/// The executable files that `name` stands for: `all` of them, or the first.
fn files(shell: &Shell, name: &[u8], all: bool) -> Flow<Vec<Vec<u8>>> {
    if name.contains(&b'/') {
        let is_file = shell.probe(name, true).is_some_and(|file| !file.is_folder());
        return Ok(Vec::from_iter((is_file && shell.is_executable(name)).then(|| name.to_vec())));
    }
    let paths = shell.search_path(name).filter(|path| shell.is_executable(path));
    let found = shell.collect_words(paths.take(if all { usize::MAX } else { 1 }))?;
    // A search that was stopped finds nothing.
    Ok(shell.caller.task().check().map(|()| found)?)
}

/// Everything that `name` stands for, in the order in which it is tried.
/// Unless `all` is set, the only file is the one that running it would try.
fn meanings(shell: &Shell, name: &[u8], all: bool) -> Flow<Vec<Meaning>> {
    let alias = shell.aliases.get(name).filter(|_| shell.options.has(Flag::ExpandAliases));
    let is_custom = shell.custom_command(name).is_some();
    let files = files(shell, name, all)?;
    // A utility is shown as the file that it stands in for. With no such file it is still there.
    let is_in_process = super::find(name).is_some() || shell.utility(name).is_some();
    let inside = [
        alias.cloned().map(Meaning::Alias),
        KEYWORDS.iter().any(|keyword| keyword.as_bytes() == name).then_some(Meaning::Keyword),
        shell.functions.get(name).map(|found| Meaning::Function(print::function(&found.function))),
        (is_part_of_shell(name) || is_custom || (is_in_process && files.is_empty()))
            .then_some(Meaning::Builtin),
    ];
    let hashed = shell.hashed_file(name).filter(|_| !all).map(Meaning::Hashed);
    // As in bash, one that is not executable will do if there is no other.
    let is_searched = !all && files.is_empty() && !name.contains(&b'/');
    let last_resort = is_searched.then(|| shell.search_path(name).next()).flatten();
    let files = files.into_iter().chain(last_resort).map(Meaning::File);
    Ok(inside.into_iter().flatten().chain(hashed).chain(files).collect())
}

pub(super) fn type_of(shell: &mut Shell, call: &Call) -> Flow {
    let options = call.parse(shell, "afptP")?;
    let form = options.last_of(b"ptP");
    for_each(shell, options.operands, |shell, name| {
        let mut found = meanings(shell, name, options.has(b'a'))?;
        found.retain(|meaning| match meaning {
            Meaning::File(_) | Meaning::Hashed(_) => true,
            Meaning::Function(_) if options.has(b'f') => false,
            _ => !options.has(b'P'),
        });
        if found.is_empty() {
            return if form.is_some() { Ok(1) } else { call.reject(shell, name, "not found") };
        }
        found.truncate(if options.has(b'a') { usize::MAX } else { 1 });
        print_lines(
            shell,
            found.into_iter().filter_map(|meaning| match (form, meaning) {
                (None, meaning) => Some(meaning.sentence(name)),
                (Some(b't'), meaning) => Some(meaning.kind().into()),
                (_, Meaning::File(path) | Meaning::Hashed(path)) => Some(path),
                _ => None,
            }),
        )
    })
}

pub(super) fn command(shell: &mut Shell, call: &Call) -> Flow {
    let options = call.parse(shell, "pvV")?;
    let run = |shell: &mut Shell| match options.last_of(b"vV") {
        Some(letter) => describe(shell, call, options.operands, letter == b'V'),
        None => shell.descend(|shell| shell.run_without_functions(options.operands, &[])),
    };
    if !options.has(b'p') {
        return run(shell);
    }
    shell.with_bindings(vec![(Arc::from(*b"PATH"), Value::Text("/bin:/usr/bin".into()))], run)
}

/// Succeeds if any of `names` is found.
fn describe(shell: &Shell, call: &Call, names: &[Vec<u8>], in_words: bool) -> Flow {
    let mut status = u8::from(!names.is_empty());
    for name in names {
        let line = match meanings(shell, name, false)?.into_iter().next() {
            None if in_words => {
                shell.warn(format_args!("{}: {}: not found", call.name(), bstr::BStr::new(name)));
                continue;
            }
            None => continue,
            Some(meaning) if in_words => meaning.sentence(name),
            Some(Meaning::Alias(text)) => super::alias::definition(shell, name, &text)?.into(),
            Some(Meaning::File(path) | Meaning::Hashed(path)) => path,
            Some(_) => name.clone(),
        };
        status = print_lines(shell, [line])?;
    }
    Ok(status)
}

pub(super) fn builtin(shell: &mut Shell, call: &Call) -> Flow {
    match call.parse(shell, "")?.operands {
        [name, ..] if !is_part_of_shell(name) => call.reject(shell, name, "not a shell builtin"),
        words => shell.descend(|shell| shell.run_without_functions(words, &[])),
    }
}

pub(super) fn hash(shell: &mut Shell, call: &Call) -> Flow {
    if !shell.options.has(Flag::HashAll) {
        return call.fail(shell, "hashing disabled");
    }
    let options = call.parse(shell, "dlp:rt")?;
    if let (Some(letter), []) = (options.last_of(b"dt"), options.operands) {
        return call
            .fail(shell, format_args!("-{}: option requires an argument", char::from(letter)));
    }
    if options.has(b'r') {
        shell.hashed = Hashed::default();
    } else if options.operands.is_empty() {
        return list_hashed(shell, options.has(b'l'));
    }
    for_each(shell, options.operands, |shell, name| {
        let file = match (options.last_of(b"dt"), shell.hashed_file(name)) {
            (Some(b't'), Some(file)) if options.has(b'l') => {
                return print_lines(shell, [hash_command(name, &file)]);
            }
            (Some(b't'), Some(file)) if options.operands.len() > 1 => {
                return print_lines(shell, [[&name[..], &file].join(&b'\t')]);
            }
            (Some(b't'), Some(file)) => return print_lines(shell, [file]),
            (Some(b'd'), _) if shell.hashed.remove(name) => return Ok(0),
            (Some(_), _) => return call.reject(shell, name, "not found"),
            (None, _) if name.contains(&b'/') => return Ok(0),
            (None, _) if let Some(file) = options.value(b'p') => file.to_vec(),
            (None, _) => match meanings(shell, name, true)?.into_iter().next() {
                Some(Meaning::File(file)) => file,
                Some(_) => return Ok(0),
                None => return call.reject(shell, name, "not found"),
            },
        };
        shell.hash_as(name, Some(&file)).map(|()| 0)
    })
}

fn hash_command(name: &[u8], file: &[u8]) -> Vec<u8> {
    [b"builtin hash -p ", file, b" ", name].concat()
}

fn list_hashed(shell: &Shell, as_commands: bool) -> Flow {
    let line = |(name, hits): (&[u8], u32)| {
        let file = shell.hashed_file(name)?;
        Some(if as_commands {
            hash_command(name, &file)
        } else {
            [format!("{hits:4}\t").into(), file].concat()
        })
    };
    let lines: Vec<_> = shell.hashed.listed().into_iter().filter_map(line).collect();
    let heading = if lines.is_empty() { "hash: hash table empty" } else { "hits\tcommand" };
    print_lines(shell, (!as_commands).then(|| heading.into()).into_iter().chain(lines))
}
