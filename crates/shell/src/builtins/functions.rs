//! What `declare` and its kin do with `-f` and `-F`.

use std::sync::Arc;

use belay_syntax::print;
use bstr::ByteSlice;

use super::Call;
use super::call::{Parsed, for_each, print_lines};
use super::declare::{Reach, Request};
use crate::expand::quote;
use crate::interpreter::{Definition, Flow, Shell};
use crate::state::{Attributes, Value, Variable};

pub(super) fn declare(request: &Request, shell: &mut Shell, call: &Call, options: &Parsed) -> Flow {
    let names_only = options.has(b'F');
    if options.operands.is_empty() {
        return list(shell, request.add, names_only);
    }
    let changes = request.add | request.remove != Attributes::NONE;
    for_each(shell, options.operands, |shell, name| match shell.functions.get(name) {
        None if request.reach == Reach::Visible => call.reject(shell, name, "not a function"),
        None if options.has(b'p') => call.reject(shell, name, "not found"),
        None => Ok(1),
        Some(definition) if !changes && names_only && options.has(b'p') => {
            print_lines(shell, [function_declaration(name, definition)])
        }
        Some(_) if !changes && names_only => print_lines(shell, [name]),
        Some(_) if request.add.has(Attributes::EXPORT) && name.find_byteset(b"/=").is_some() => {
            call.reject(shell, name, "cannot export")
        }
        Some(definition) if !changes => print_lines(shell, [print::function(&definition.function)]),
        Some(definition) => {
            let removed = request.remove.without(Attributes::READONLY);
            let attributes = (definition.attributes | request.add).without(removed);
            let changed = Definition { attributes, ..definition.clone() };
            Arc::make_mut(&mut shell.functions).insert(name.clone(), changed);
            Ok(0)
        }
    })
}

/// Lists the functions that have any of `wanted`, or all of them.
pub(super) fn list(shell: &Shell, wanted: Attributes, names_only: bool) -> Flow {
    let mut functions: Vec<_> = shell.functions.iter().collect();
    functions.sort_unstable_by_key(|(name, _)| *name);
    functions.retain(|(_, it)| wanted == Attributes::NONE || it.attributes.has(wanted));
    let lines = functions.into_iter().flat_map(|(name, definition)| {
        let is_declared = names_only || definition.attributes != Attributes::NONE;
        let text = (!names_only).then(|| print::function(&definition.function));
        text.into_iter().chain(is_declared.then(|| function_declaration(name, definition)))
    });
    print_lines(shell, lines)
}

fn function_declaration(name: &[u8], definition: &Definition) -> Vec<u8> {
    let letters = quote::attribute_letters(&Variable::new(Value::Unset, definition.attributes));
    [b"declare -f", letters.as_slice(), b" ", name].concat()
}
