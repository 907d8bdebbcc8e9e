//! The builtins that change which command runs next.

use belay_utilities::Launched;
use bstr::ByteSlice;

use super::Call;
use crate::expand::text::parse_number;
use crate::interpreter::{Flow, Frame, NOT_RUN, Shell, Unwind, recover};
use crate::state::{Arguments, Flag, signals};

/// The one optional operand of `exit`, `shift` and their kin. One that is no number fails with
/// `status`.
pub(super) fn count_operand(shell: &Shell, call: &Call, status: u8) -> Flow<Option<i64>> {
    let Some((text, extra)) = call.operands().split_first() else { return Ok(None) };
    let Some(number) = parse_number(text) else {
        return shell.fail_with(
            status,
            format_args!("{}: {}: numeric argument required", call.name(), text.as_bstr()),
        );
    };
    if !extra.is_empty() {
        shell.warn(format_args!("{}: too many arguments", call.name()));
        return Err(Unwind::Exit(1));
    }
    Ok(Some(number))
}

fn status_operand(shell: &Shell, call: &Call, default: u8) -> Flow {
    recover(count_operand(shell, call, 2).map(|given| given.map_or(default, |number| number as u8)))
}

pub(super) fn exit(shell: &mut Shell, call: &Call) -> Flow {
    let status = status_operand(shell, call, shell.status_before_trap.unwrap_or(shell.status))?;
    shell.exit_here(status)
}

pub(super) fn logout(shell: &mut Shell, call: &Call) -> Flow {
    match shell.options.has(Flag::LoginShell) {
        true => exit(shell, call),
        false => call.fail(shell, "not login shell: use `exit'"),
    }
}

pub(super) fn return_from(shell: &mut Shell, call: &Call) -> Flow {
    let status = status_operand(shell, call, shell.status)?;
    if !shell.frames.iter().any(Frame::can_return) {
        return call.misuse(shell, "can only `return' from a function or sourced script");
    }
    Err(Unwind::Return(status))
}

fn leave_loops(shell: &Shell, call: &Call, unwind: fn(usize, u8) -> Unwind) -> Flow {
    if shell.loop_depth == 0 {
        shell.warn(format_args!(
            "{}: only meaningful in a `for', `while', or `until' loop",
            call.name()
        ));
        return Ok(0);
    }
    let levels = match count_operand(shell, call, 128 | shell.status) {
        Err(Unwind::Abort(status)) => return Err(Unwind::Exit(status)),
        levels => levels?.unwrap_or(1),
    };
    if levels < 1 {
        shell.warn(format_args!("{}: {levels}: loop count out of range", call.name()));
        return Err(Unwind::Break(shell.loop_depth, 1));
    }
    Err(unwind(usize::try_from(levels).unwrap_or(usize::MAX).min(shell.loop_depth), 0))
}

pub(super) fn break_loop(shell: &mut Shell, call: &Call) -> Flow {
    leave_loops(shell, call, Unwind::Break)
}

pub(super) fn continue_loop(shell: &mut Shell, call: &Call) -> Flow {
    leave_loops(shell, call, Unwind::Continue)
}

pub(super) fn eval(shell: &mut Shell, call: &Call) -> Flow {
    let text = call.parse(shell, "")?.operands.join(&b' ');
    shell.trace_depth += 1;
    let flow = shell.descend(|shell| shell.run_text(&text, shell.line));
    shell.trace_depth -= 1;
    flow
}

pub(super) fn source(shell: &mut Shell, call: &Call) -> Flow {
    /// bash takes a file with more to be binary.
    const MOST_NULS: usize = 256;
    let Some((name, arguments)) = call.parse(shell, "")?.operands.split_first() else {
        return call.misuse(shell, "filename argument required");
    };
    let searches = shell.options.has(Flag::SourcePath) && !name.contains(&b'/');
    let path =
        searches.then(|| shell.search_path(name).next()).flatten().unwrap_or_else(|| name.clone());
    let text = shell.read_script(&path).or_else(|error| shell.fail_on(name.as_bstr(), error))?;
    if memchr::memchr_iter(0, &text).count() > MOST_NULS {
        return super::bash::refuse_binary(shell, name);
    }
    let given = Arguments::new(arguments, shell.caller.task())?;
    let outer = (!arguments.is_empty()).then(|| std::mem::replace(&mut shell.arguments, given));
    shell.trace_depth += 1;
    let flow = shell.in_frame(Frame::sourced_file(&path, shell.line), |shell| {
        shell.descend(|shell| shell.until_return(|shell| recover(shell.run_text(&text, 1))))
    });
    shell.trace_depth -= 1;
    // Outside functions, what the file itself has set with `set` stays.
    if let Some(outer) = outer
        && (shell.variables.function_scope() > 0 || !shell.arguments.are_from_set)
    {
        shell.arguments = outer;
    }
    flow
}

/// The host process is never replaced: the command runs, and then the shell exits.
pub(super) fn exec(shell: &mut Shell, call: &Call) -> Flow {
    let options = call.parse(shell, "cla:")?;
    let Some(name) = options.operands.first() else {
        shell.keeps_redirections = true;
        return Ok(0);
    };
    let mut successor = shell.clone();
    successor.allow_succession(shell.caller.task(), false);
    if options.last_of(b"la").is_some() {
        let dash: &[u8] = if options.has(b'l') { b"-" } else { b"" };
        successor.name_successor(&[dash, options.value(b'a').unwrap_or(name)].concat());
    }
    if options.has(b'c') {
        successor.replace_environment(&Vec::new());
    }
    match successor.run_as_program(options.operands)? {
        Launched::Exited(status) => {
            shell.traps.disarm(signals::EXIT);
            return Err(Unwind::Exit(status));
        }
        Launched::NotFound => shell.warn(format_args!("exec: {}: not found", name.as_bstr())),
        Launched::Refused => {}
    }
    if shell.options.has(Flag::ExecFail) { Ok(NOT_RUN) } else { Err(Unwind::Exit(NOT_RUN)) }
}
