//! The commands that need the shell's own state.

mod call;
mod control;
mod folder;
mod output;
mod test;

use belay_gate::CommandKind;
pub(crate) use call::{ArrayOperand, Call};

use crate::interpreter::{Flow, Shell};

/// Where bash has a command of this name.
#[derive(Clone, Copy, PartialEq)]
enum Home {
    Shell,
    /// One of the builtins that POSIX calls special.
    Special,
    ShellAndProgram,
    /// It is a program elsewhere, but here it has to re-enter the interpreter.
    Program,
}

pub(crate) struct Builtin {
    pub name: &'static str,
    pub summary: &'static str,
    /// How the policy sees it. A wrapper counts as shell state, since what it runs is judged.
    pub kind: CommandKind,
    home: Home,
    pub run: fn(&mut Shell, &Call) -> Flow,
}

const fn builtin(
    name: &'static str,
    run: fn(&mut Shell, &Call) -> Flow,
    summary: &'static str,
) -> Builtin {
    Builtin { name, summary, kind: CommandKind::ShellState, home: Home::Shell, run }
}

impl Builtin {
    const fn home(self, home: Home) -> Self {
        Builtin { home, ..self }
    }

    /// Marks one that does more than touch the shell's own state.
    const fn acting(self) -> Self {
        Builtin { kind: CommandKind::InProcess, ..self }
    }

    pub fn is_also_a_program(&self) -> bool {
        matches!(self.home, ShellAndProgram | Home::Program)
    }
}

use Home::{ShellAndProgram, Special};

/// Sorted by name.
#[rustfmt::skip]
pub(crate) const BUILTINS: &[Builtin] = &[
    builtin(".", control::source, "run a file's commands in this shell").home(Special),
    builtin(":", |_, _| Ok(0), "do nothing").home(Special),
    builtin("[", test::bracket, "test files, texts and numbers, up to a closing ]").home(ShellAndProgram),
    builtin("break", control::break_loop, "leave a loop").home(Special),
    builtin("cd", folder::cd, "change the working folder"),
    builtin("continue", control::continue_loop, "start a loop's next round").home(Special),
    builtin("echo", output::echo, "print the arguments").home(ShellAndProgram).acting(),
    builtin("eval", control::eval, "run the arguments as commands").home(Special),
    builtin("exec", control::exec, "keep redirections, or run a command and exit").home(Special),
    builtin("exit", control::exit, "end the shell").home(Special),
    builtin("false", |_, _| Ok(1), "fail").home(ShellAndProgram),
    builtin("printf", output::printf, "print the arguments in a format").home(ShellAndProgram).acting(),
    builtin("pwd", folder::pwd, "print the working folder").home(ShellAndProgram),
    builtin("return", control::return_from, "leave a function or sourced file").home(Special),
    builtin("source", control::source, "run a file's commands in this shell").home(Special),
    builtin("test", test::test, "test files, texts and numbers").home(ShellAndProgram),
    builtin("true", |_, _| Ok(0), "succeed").home(ShellAndProgram),
];

pub(crate) fn find(name: &[u8]) -> Option<&'static Builtin> {
    let position =
        BUILTINS.binary_search_by(|builtin| builtin.name.bytes().cmp(name.iter().copied()));
    position.ok().map(|position| &BUILTINS[position])
}

pub(crate) fn is_special(name: &[u8]) -> bool {
    find(name).is_some_and(|builtin| builtin.home == Special)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_table_is_sorted_for_its_binary_search() {
        assert!(super::BUILTINS.is_sorted_by(|first, second| first.name < second.name));
    }
}
