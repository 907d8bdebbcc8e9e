//! `unset`, `shift` and `let`.

use std::sync::Arc;

use bstr::ByteSlice;

use super::Call;
use super::call::for_each;
use super::control::count_operand;
use crate::interpreter::{Flow, Shell, split_subscript};
use crate::state::{Attributes, Flag, Key, Value, Variable};

pub(super) fn unset(shell: &mut Shell, call: &Call) -> Flow {
    let options = call.parse(shell, "fnv")?;
    if options.has(b'f') && options.has(b'v') {
        return call.fail(shell, "cannot simultaneously unset a function and a variable");
    }
    for_each(shell, options.operands, |shell, word| {
        let is_variable =
            split_subscript(word).is_some_and(|(name, _)| shell.lookup(name).is_some());
        if options.has(b'f') || !(is_variable || options.has(b'v')) {
            return unset_function(shell, call, word);
        }
        let is_nameref = |variable: &Variable| variable.attributes.has(Attributes::NAMEREF);
        if options.has(b'n') && !shell.variables.get(word).is_some_and(is_nameref) {
            return Ok(0);
        }
        let target = if options.has(b'n') { None } else { shell.follow(word) };
        unset_operand(shell, call, target.as_deref().unwrap_or(word)).map(|()| 0)
    })
}

fn unset_function(shell: &mut Shell, call: &Call, name: &[u8]) -> Flow {
    match shell.functions.get(name) {
        Some(definition) if definition.attributes.has(Attributes::READONLY) => {
            return call.reject(shell, name, "cannot unset: readonly function");
        }
        Some(_) => drop(Arc::make_mut(&mut shell.functions).remove(name)),
        None => {}
    }
    Ok(0)
}

fn unset_operand(shell: &mut Shell, call: &Call, text: &[u8]) -> Flow<()> {
    let Some((name, subscript)) = split_subscript(text) else { return shell.refuse_name(text) };
    let name = if subscript.is_some() { shell.locate(name, None)?.name } else { name.into() };
    if shell.is_readonly(&name) {
        return call.reject(shell, &name, "cannot unset: readonly variable");
    }
    let Some(is_array) = shell.variables.get(&name).map(|variable| variable.value.is_array())
    else {
        if subscript.is_none() && !shell.unset_dynamic(&name) {
            return call.reject(shell, &name, "cannot unset");
        }
        return Ok(());
    };
    match subscript {
        None => {
            let scope = shell.variables.get(&name).map_or(0, Variable::scope);
            match shell.options.has(Flag::LocalVarUnset)
                && scope > 0
                && !shell.variables.is_temporary(scope)
            {
                true => {
                    shell.variables.unset_in_place(&name);
                    shell.account_for(&name)?;
                }
                false => shell.unset_variable(&name)?,
            }
            if scope == 0 {
                shell.unset_dynamic(&name);
            }
            shell.after_change_of(&name);
        }
        Some(b"@" | b"*") if is_array && !shell.is_associative(&name) => {
            shell.variables.edit(&name, shell.caller.task())?.replace(Value::list([]));
            shell.account_for(&name)?;
        }
        Some(source) => match shell.key_from_source(&name, source)? {
            Key::Index(..0) => {
                return call
                    .fail(shell, format_args!("[{}]: bad array subscript", source.as_bstr()));
            }
            key if is_array => {
                shell.variables.edit(&name, shell.caller.task())?.remove(&key);
                shell.account_for(&name)?;
            }
            Key::Index(0) => shell.unset_variable(&name)?,
            _ => return call.reject(shell, &name, "not an array variable"),
        },
    }
    Ok(())
}

pub(super) fn shift(shell: &mut Shell, call: &Call) -> Flow {
    let count = count_operand(shell, call, 1)?.unwrap_or(1);
    match usize::try_from(count) {
        Ok(count) if count <= shell.arguments.len() => {
            shell.arguments.shift(count);
            Ok(0)
        }
        Ok(_) if !shell.options.has(Flag::ShiftVerbose) && !shell.options.has(Flag::Posix) => Ok(1),
        _ => call.fail(shell, format_args!("{count}: shift count out of range")),
    }
}

pub(super) fn evaluate(shell: &mut Shell, call: &Call) -> Flow {
    if call.operands().is_empty() {
        return call.fail(shell, "expression expected");
    }
    call.operands().iter().try_fold(0, |_, text| Ok(u8::from(shell.evaluate_text(text)? == 0)))
}
