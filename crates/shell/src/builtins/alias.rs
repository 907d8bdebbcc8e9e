//! `alias` and `unalias`.

use std::sync::Arc;

use bstr::ByteSlice;

use super::Call;
use super::call::{for_each, try_print_lines};
use crate::expand::quote::Quoted;
use crate::interpreter::{Flow, Shell};

pub(super) fn definition(shell: &Shell, name: &[u8], text: &[u8]) -> Quoted {
    let command = if name.starts_with(b"-") { "alias -- " } else { "alias " };
    shell.quoter().put(command)?.put(name)?.put("=")?.single(text)
}

pub(super) fn alias(shell: &mut Shell, call: &Call) -> Flow {
    let options = call.parse(shell, "p")?;
    if options.has(b'p') || options.operands.is_empty() {
        try_print_lines(
            shell,
            shell.aliases.iter().map(|(name, text)| definition(shell, name, text)),
        )?;
    }
    for_each(shell, options.operands, |shell, word| match word.split_once_str("=") {
        None | Some((b"", _)) => match shell.aliases.get(word) {
            Some(text) => try_print_lines(shell, [definition(shell, word, text)]),
            None => call.reject(shell, word, "not found"),
        },
        Some((name, _)) if name.find_byteset(b" \t\n/$`'\"\\|&;()<>").is_some() => {
            call.fail(shell, format_args!("`{}': invalid alias name", name.as_bstr()))
        }
        Some((name, text)) => {
            shell.make_room_in_tables(word.len())?;
            Arc::make_mut(&mut shell.aliases).insert(name.to_vec(), text.to_vec());
            Ok(0)
        }
    })
}

pub(super) fn unalias(shell: &mut Shell, call: &Call) -> Flow {
    let options = call.parse(shell, "a")?;
    if options.has(b'a') {
        shell.aliases = Arc::default();
        return shell.make_room_in_tables(0).map(|()| 0);
    }
    if options.operands.is_empty() {
        return call.misuse(shell, "usage: unalias [-a] name [name ...]");
    }
    for_each(shell, options.operands, |shell, name| {
        match Arc::make_mut(&mut shell.aliases).remove(name) {
            Some(_) => Ok(0),
            None => call.reject(shell, name, "not found"),
        }
    })
}
