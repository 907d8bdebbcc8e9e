//! `type`, `command`, `builtin` and `hash`: what a name stands for.

use std::sync::Arc;

use belay_syntax::{KEYWORDS, print};

use super::call::{for_each, print_lines};
use super::{Call, is_part_of_shell};
use crate::interpreter::{Flow, Shell};
use crate::state::{Flag, Value};

enum Meaning {
    Alias(Vec<u8>),
    Keyword,
    /// With its definition.
    Function(Vec<u8>),
    Builtin,
    File(Vec<u8>),
}

impl Meaning {
    fn kind(&self) -> &'static str {
        match self {
            Meaning::Alias(_) => "alias",
            Meaning::Keyword => "keyword",
            Meaning::Function(_) => "function",
            Meaning::Builtin => "builtin",
            Meaning::File(_) => "file",
        }
    }

    fn sentence(&self, name: &[u8]) -> Vec<u8> {
        let complement = match self {
            Meaning::Alias(text) => [b"aliased to `", text.as_slice(), b"'"].concat(),
            Meaning::Keyword => b"a shell keyword".into(),
            Meaning::Function(definition) => [b"a function\n", definition.as_slice()].concat(),
            Meaning::Builtin => b"a shell builtin".into(),
            Meaning::File(path) => path.clone(),
        };
        [name, b" is ", &complement].concat()
    }
}

/// The executable files that `name` stands for.
fn files(shell: &Shell, name: &[u8]) -> Vec<Vec<u8>> {
    let mut paths: Vec<_> = match shell.hashed.get(name) {
        Some(path) => return vec![path.clone()],
        None if !name.contains(&b'/') => shell.search_path(name).collect(),
        None => shell
            .probe(name, true)
            .filter(|file| !file.is_folder())
            .map(|_| name.to_vec())
            .into_iter()
            .collect(),
    };
    paths.retain(|path| shell.is_executable(path));
    paths
}

/// Everything that `name` stands for, in the order in which it is tried.
fn meanings(shell: &Shell, name: &[u8]) -> Vec<Meaning> {
    let alias = shell.aliases.get(name).filter(|_| shell.options.has(Flag::ExpandAliases));
    let is_custom = shell.custom_command(name).is_some();
    let files = files(shell, name);
    // A utility is shown as the file that it stands in for. With no such file it is still there.
    let is_in_process = super::find(name).is_some() || belay_utilities::find(name).is_some();
    let inside = [
        alias.cloned().map(Meaning::Alias),
        KEYWORDS.iter().any(|keyword| keyword.as_bytes() == name).then_some(Meaning::Keyword),
        shell.functions.get(name).map(|found| Meaning::Function(print::function(&found.function))),
        (is_part_of_shell(name) || is_custom || (is_in_process && files.is_empty()))
            .then_some(Meaning::Builtin),
    ];
    inside.into_iter().flatten().chain(files.into_iter().map(Meaning::File)).collect()
}

pub(super) fn type_of(shell: &mut Shell, call: &Call) -> Flow {
    let options = call.parse(shell, "afptP")?;
    let form = options.last_of(b"ptP");
    for_each(shell, options.operands, |shell, name| {
        let mut found = meanings(shell, name);
        found.retain(|meaning| match meaning {
            Meaning::File(_) => true,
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
                (_, Meaning::File(path)) => Some(path),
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
        let line = match meanings(shell, name).into_iter().next() {
            None if in_words => {
                shell.warn(format_args!("{}: {}: not found", call.name(), bstr::BStr::new(name)));
                continue;
            }
            None => continue,
            Some(meaning) if in_words => meaning.sentence(name),
            Some(Meaning::Alias(text)) => super::alias::definition(name, &text),
            Some(Meaning::File(path)) => path,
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

/// Commands are looked up afresh each time, so the table holds only what `hash` itself put there.
pub(super) fn hash(shell: &mut Shell, call: &Call) -> Flow {
    let options = call.parse(shell, "dlp:rt")?;
    if options.has(b'r') {
        shell.hashed = Arc::default();
    } else if options.operands.is_empty() {
        return list_hashed(shell, options.has(b'l'));
    }
    for_each(shell, options.operands, |shell, name| {
        let known = shell.hashed.get(name).cloned();
        let path = match (options.last_of(b"dt"), known) {
            (Some(b't'), Some(path)) => return print_lines(shell, [path]),
            (Some(_), Some(_)) => None,
            (Some(_), None) => return call.reject(shell, name, "not found"),
            (None, _) if let Some(path) = options.value(b'p') => Some(path.to_vec()),
            (None, _) => match meanings(shell, name).into_iter().next() {
                Some(Meaning::File(path)) if !name.contains(&b'/') => Some(path),
                Some(_) => None,
                None => return call.reject(shell, name, "not found"),
            },
        };
        shell.make_room_in_tables(name.len() + path.as_ref().map_or(0, Vec::len))?;
        let table = Arc::make_mut(&mut shell.hashed);
        table.remove(name);
        table.extend(path.map(|path| (name.clone(), path)));
        Ok(0)
    })
}

fn list_hashed(shell: &Shell, as_commands: bool) -> Flow {
    let entries = shell.hashed.iter().map(|(name, path)| match as_commands {
        true => [b"builtin hash -p ", path.as_slice(), b" ", name].concat(),
        false => [b"   0\t", path.as_slice()].concat(),
    });
    let heading = if shell.hashed.is_empty() { "hash: hash table empty" } else { "hits\tcommand" };
    print_lines(shell, (!as_commands).then(|| heading.into()).into_iter().chain(entries))
}
