//! `compgen`, for the lists that scripts use outside completion: names of things, words and files.

use belay_gate::Limit;
use belay_syntax::{KEYWORDS, parse_array};
use belay_utilities::matching::Wildcard;
use bstr::ByteSlice;

use super::call::print_lines;
use super::{BUILTINS, Call, Home, signal};
use crate::interpreter::{Flow, Shell};
use crate::state::{Family, Flag, Variable, WORD_SIZE, signals, size_of_words};

/// In the order in which bash lists them, each with the option that is short for it.
const ACTIONS: [(&str, Option<u8>); 14] = [
    ("alias", Some(b'a')),
    ("arrayvar", None),
    ("builtin", Some(b'b')),
    ("enabled", None),
    ("export", Some(b'e')),
    ("function", None),
    ("keyword", Some(b'k')),
    ("setopt", None),
    ("shopt", None),
    ("signal", None),
    ("variable", Some(b'v')),
    ("command", Some(b'c')),
    ("file", Some(b'f')),
    ("directory", Some(b'd')),
];

pub(super) fn compgen(shell: &mut Shell, call: &Call) -> Flow {
    let options = call.parse(shell, "abcdefkvA:G:W:P:S:X:")?;
    let prefix = options.operands.first().map(Vec::as_slice).unwrap_or_default();
    let named =
        || options.all().iter().filter(|(letter, _)| *letter == b'A').map(|(_, name)| *name);
    if let Some(other) =
        named().find(|name| ACTIONS.iter().all(|(known, _)| known.as_bytes() != *name))
    {
        return call.misuse(shell, format_args!("-A {} is not supported", other.as_bstr()));
    }
    let mut found = Vec::new();
    for (action, letter) in ACTIONS {
        if letter.is_some_and(|letter| options.has(letter))
            || named().any(|name| name == action.as_bytes())
        {
            found.extend(
                names_for(shell, action, prefix)?
                    .into_iter()
                    .filter(|name| name.starts_with(prefix)),
            );
        }
    }
    found.extend(options.value(b'G').map_or(Ok(Vec::new()), |pattern| shell.glob(pattern))?);
    if let Some(list) = options.value(b'W') {
        let _found = shell.hold(size_of_words(&found))?;
        found.extend(words_of(shell, list)?.into_iter().filter(|word| word.starts_with(prefix)));
    }
    if let Some(filter) = options.value(b'X') {
        let wanted = filter.strip_prefix(b"!").filter(|rest| !rest.starts_with(b"("));
        let wildcard = shell.wildcard(wanted.unwrap_or(filter), false)?;
        found.retain(|name| wildcard.matches(name) == wanted.is_some());
        shell.caller.task().check()?;
    }
    let [before, after] = [b'P', b'S'].map(|letter| options.value(letter).unwrap_or_default());
    shell.within(Limit::ValueSize, found.len().saturating_mul(before.len() + after.len()))?;
    print_lines(shell, found.iter().map(|name| [before, name, after].concat()))?;
    Ok(u8::from(found.is_empty() && !options.all().is_empty()))
}

/// The words of `-W` are expanded, but are never globs.
fn words_of(shell: &mut Shell, list: &[u8]) -> Flow<Vec<Vec<u8>>> {
    let separators = shell.separators();
    let is_plain = list.find_byteset(b"$`'\"\\{~").is_none();
    let parsed = (!is_plain).then(|| shell.parse(&[b"(", list, b")"].concat(), parse_array));
    let Some((Ok(elements), _tree)) = parsed.transpose()? else {
        let words =
            list.split(|byte| separators.contains(&[*byte])).filter(|word| !word.is_empty());
        return shell.collect_words(words);
    };
    let options = shell.options;
    shell.options.set(Flag::NoGlob, true);
    let items = shell.descend(|shell| shell.expand_elements(&elements, true));
    shell.options = options;
    Ok(items?.into_iter().map(|item| item.value).collect())
}

fn names_for(shell: &Shell, action: &str, prefix: &[u8]) -> Flow<Vec<Vec<u8>>> {
    let variables = |is_wanted: fn(&Variable) -> bool| {
        let mut names = shell.names_with_prefix(prefix);
        names.retain(|name| shell.lookup(name).is_some_and(|variable| is_wanted(&variable)));
        names
    };
    let options = |family: Family| family.entries().iter().map(|entry| entry.name.into()).collect();
    Ok(match action {
        "alias" => shell.aliases.keys().cloned().collect(),
        "arrayvar" => variables(|variable| variable.value.is_array()),
        "export" => variables(|variable| variable.exported().is_some()),
        "variable" => variables(|_| true),
        "builtin" | "enabled" => BUILTINS
            .iter()
            .filter(|each| each.home != Home::Program)
            .map(|each| each.name.into())
            .collect(),
        "function" => {
            let mut names: Vec<_> = shell.functions.keys().cloned().collect();
            names.sort_unstable();
            names
        }
        "keyword" => KEYWORDS.map(Vec::from).into(),
        "setopt" => options(Family::Set),
        "shopt" => options(Family::Shopt),
        "signal" => (0..=signals::RETURN).map(|number| signal::full_name(number).into()).collect(),
        "command" => commands(shell, prefix)?,
        _ => {
            let mut paths = paths_from(shell, prefix)?;
            paths.retain(|path| {
                action == "file" || shell.probe(path, true).is_some_and(|file| file.is_folder())
            });
            paths
        }
    })
}

fn commands(shell: &Shell, prefix: &[u8]) -> Flow<Vec<Vec<u8>>> {
    const LONGEST_NAME: usize = 255;
    let mut names = Vec::new();
    for action in ["alias", "keyword", "function", "builtin"] {
        names.extend(names_for(shell, action, prefix)?);
    }
    for folder in shell.variables.text(b"PATH").unwrap_or_default().split_str(":") {
        let paths = paths_from(
            shell,
            &[if folder.is_empty() { b"." } else { folder }, b"/", prefix].concat(),
        )?;
        let is_program = |path: &&Vec<u8>| {
            shell.probe(path, true).is_some_and(|file| file.is_file()) && shell.is_executable(path)
        };
        names.extend(
            paths.iter().filter(is_program).map(|path| belay_gate::path::file_name(path).to_vec()),
        );
        drop(shell.hold(names.len() * (WORD_SIZE + LONGEST_NAME))?);
    }
    Ok(names)
}

/// The paths that start with `prefix`, hidden ones included.
fn paths_from(shell: &Shell, prefix: &[u8]) -> Flow<Vec<Vec<u8>>> {
    let starts_name = prefix.is_empty() || prefix.ends_with(b"/");
    let prefix = Wildcard::escape(prefix);
    let mut paths =
        if starts_name { shell.glob(&[&prefix[..], b".*"].concat())? } else { Vec::new() };
    paths.extend(shell.glob(&[&prefix[..], b"*"].concat())?);
    paths.sort_unstable();
    paths.dedup();
    Ok(paths)
}
