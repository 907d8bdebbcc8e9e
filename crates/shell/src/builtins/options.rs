//! `set` and `shopt`.

use belay_syntax::is_name;
use bstr::ByteSlice;

use super::Call;
use super::call::{for_each, print_lines, try_print_lines};
use crate::interpreter::{Flow, Shell};
use crate::state::{Arguments, Attributes, Family, Flag, OptionEntry, Value};

pub(super) fn set(shell: &mut Shell, call: &Call) -> Flow {
    let mut rest = call.arguments();
    if rest.is_empty() {
        return list_variables(shell);
    }
    check_letters(shell, call)?;
    let mut clears = false;
    while let Some([sign @ (b'-' | b'+'), letters @ ..]) = rest.first().map(Vec::as_slice) {
        rest = &rest[1..];
        let on = *sign == b'-';
        if on && matches!(letters, b"" | b"-") {
            clears = !letters.is_empty();
            for flag in [Flag::XTrace, Flag::Verbose] {
                shell.options.set(flag, clears && shell.options.has(flag));
            }
            break;
        }
        for &letter in letters {
            switch_letter(shell, call, letter, on, &mut rest)?;
        }
    }
    if clears || !rest.is_empty() {
        shell.arguments = Arguments::new(rest, shell.caller.task())?;
        shell.arguments.are_from_set = true;
    }
    Ok(0)
}

/// A letter that is no option keeps all the others from taking effect.
fn check_letters(shell: &Shell, call: &Call) -> Flow<()> {
    let is_cluster =
        |word: &&Vec<u8>| matches!(word[..], [b'-' | b'+', letter, ..] if letter != b'-');
    for word in call.arguments().iter().take_while(is_cluster) {
        for &letter in word[1..].iter().filter(|letter| **letter != b'o') {
            find_letter(shell, call, letter, word[0] == b'-')?;
        }
    }
    Ok(())
}

/// Acts on one option letter of `set` or `bash`. An `o` takes its name from `rest`.
pub(super) fn switch_letter(
    shell: &mut Shell,
    call: &Call,
    letter: u8,
    on: bool,
    rest: &mut &[Vec<u8>],
) -> Flow {
    if letter == b'o' {
        let Some(name) = rest.first().filter(|name| !matches!(name.first(), Some(b'-' | b'+')))
        else {
            return show(shell, Family::Set, Family::Set.entries(), !on);
        };
        *rest = &rest[1..];
        return switch_name(shell, call, Family::Set, name, on);
    }
    let entry = find_letter(shell, call, letter, on)?;
    switch(shell, call, entry, on)
}

fn find_letter(shell: &Shell, call: &Call, letter: u8, on: bool) -> Flow<&'static OptionEntry> {
    shell.caller.task().check()?;
    match Family::Set.entries().iter().find(|entry| entry.letter == Some(letter)) {
        Some(entry) => Ok(entry),
        None => call.misuse(
            shell,
            format_args!("{}{}: invalid option", if on { '-' } else { '+' }, [letter].as_bstr()),
        ),
    }
}

pub(super) fn switch_name(
    shell: &mut Shell,
    call: &Call,
    family: Family,
    name: &[u8],
    on: bool,
) -> Flow {
    let entry = find(shell, call, family, name)?;
    switch(shell, call, entry, on)
}

fn find(shell: &Shell, call: &Call, family: Family, name: &[u8]) -> Flow<&'static OptionEntry> {
    let status = if call.name() == "shopt" { 1 } else { 2 };
    let refuse = || {
        shell.fail_with(
            status,
            format_args!("{}: {}: invalid option name", call.name(), name.as_bstr()),
        )
    };
    family.find(name).map_or_else(refuse, Ok)
}

fn switch(shell: &mut Shell, call: &Call, entry: &OptionEntry, on: bool) -> Flow {
    shell.caller.task().check()?;
    match shell.options.switch(entry, on) {
        true => {
            shell.update_option_lists();
            Ok(0)
        }
        false => call
            .misuse(shell, format_args!("{}: changing this option is not supported", entry.name)),
    }
}

/// Shows options as a table, or `as_commands` that would restore them.
fn show<'a>(
    shell: &Shell,
    family: Family,
    entries: impl IntoIterator<Item = &'a OptionEntry>,
    as_commands: bool,
) -> Flow {
    let line = |entry: &OptionEntry| {
        let (name, on) = (entry.name, shell.options.is_on(entry));
        match (as_commands, family) {
            (false, _) => format!("{name:<15}\t{}", if on { "on" } else { "off" }),
            (true, Family::Set) => format!("set {}o {name}", if on { '-' } else { '+' }),
            (true, Family::Shopt) => format!("shopt -{} {name}", if on { 's' } else { 'u' }),
        }
    };
    print_lines(shell, entries.into_iter().map(line))
}

pub(super) fn shopt(shell: &mut Shell, call: &Call) -> Flow {
    let options = call.parse(shell, "opqsu")?;
    if options.has(b's') && options.has(b'u') {
        return call.fail(shell, "cannot set and unset shell options simultaneously");
    }
    let family = if options.has(b'o') { Family::Set } else { Family::Shopt };
    let setting = options.last_of(b"su").map(|letter| letter == b's');
    let is_shown = |shell: &Shell, entry: &OptionEntry| {
        !options.has(b'q') && setting.is_none_or(|on| on == shell.options.is_on(entry))
    };
    if options.operands.is_empty() {
        let entries = family.entries().iter().filter(|entry| is_shown(shell, entry));
        return show(shell, family, entries, options.has(b'p'));
    }
    for_each(shell, options.operands, |shell, name| {
        let entry = find(shell, call, family, name)?;
        if let Some(on) = setting {
            return switch(shell, call, entry, on);
        }
        show(shell, family, is_shown(shell, entry).then_some(entry), options.has(b'p'))?;
        Ok(u8::from(!shell.options.is_on(entry)))
    })
}

/// Every variable as an assignment, and then every function.
pub(super) fn list_variables(shell: &Shell) -> Flow {
    let listed =
        shell.all_variables().into_iter().filter(|(name, each)| is_name(name) && each.is_set());
    let lines = listed.map(|(name, variable)| {
        let line = shell.quoter().put(name)?.put("=")?;
        match &variable.value {
            Value::Text(text) if text.is_empty() => Ok(line),
            Value::Text(text) => line.if_needed(text),
            array => line.array_literal(array),
        }
    });
    try_print_lines(shell, lines)?;
    super::functions::list(shell, Attributes::NONE, false)
}
