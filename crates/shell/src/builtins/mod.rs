//! The commands that need the shell's own state.

mod alias;
pub(crate) mod bash;
mod call;
mod compgen;
mod control;
mod declare;
mod folder;
mod functions;
mod getopts;
mod information;
mod jobs;
mod lookup;
mod options;
mod output;
mod read;
mod signal;
mod test;
mod ulimit;
mod umask;
mod variables;
mod wrappers;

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
    /// It is known only so as to say that it is left out.
    LeftOut,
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

const fn left_out(name: &'static str) -> Builtin {
    builtin(
        name,
        |shell, call| call.misuse(shell, "this builtin is not supported"),
        "not supported",
    )
    .home(Home::LeftOut)
}

/// It fails as it does in any bash that runs a script.
const fn without_job_control(name: &'static str) -> Builtin {
    Builtin { run: |shell, call| call.fail(shell, "no job control"), ..left_out(name) }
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
        matches!(self.home, ShellAndProgram | Program)
    }
}

use Home::{Program, ShellAndProgram, Special};

/// Sorted by name.
#[rustfmt::skip]
pub(crate) const BUILTINS: &[Builtin] = &[
    builtin(".", control::source, "run a file's commands in this shell").home(Special),
    builtin(":", |_, _| Ok(0), "do nothing").home(Special),
    builtin("[", test::bracket, "test files, texts and numbers, up to a closing ]").home(ShellAndProgram),
    builtin("alias", alias::alias, "define or show aliases"),
    builtin("bash", bash::bash, "run a script in a fresh shell").home(Program),
    without_job_control("bg"),
    left_out("bind"),
    builtin("break", control::break_loop, "leave a loop").home(Special),
    builtin("builtin", lookup::builtin, "run a builtin, even if a function hides it"),
    builtin("caller", information::caller, "show where the running function was called"),
    builtin("cd", folder::cd, "change the working folder"),
    builtin("command", lookup::command, "run a command that is not a function, or describe one"),
    builtin("compgen", compgen::compgen, "list names, words or files with a prefix"),
    builtin("complete", |_, _| Ok(0), "do nothing: there is no completion to set up"),
    left_out("compopt"),
    builtin("continue", control::continue_loop, "start a loop's next round").home(Special),
    builtin("declare", declare::declare, "set or show variables and their attributes"),
    builtin("dirs", folder::dirs, "show the folder stack"),
    builtin("disown", jobs::disown, "forget jobs"),
    builtin("echo", output::echo, "print the arguments").home(ShellAndProgram).acting(),
    left_out("enable"),
    builtin("eval", control::eval, "run the arguments as commands").home(Special),
    builtin("exec", control::exec, "keep redirections, or run a command and exit").home(Special),
    builtin("exit", control::exit, "end the shell").home(Special),
    builtin("export", declare::export, "pass variables or functions on to commands").home(Special),
    builtin("false", |_, _| Ok(1), "fail").home(ShellAndProgram),
    left_out("fc"),
    without_job_control("fg"),
    builtin("getopts", getopts::getopts, "read the next option of a script"),
    builtin("hash", lookup::hash, "remember or forget where programs are"),
    builtin("help", information::help, "list the allowed commands, or describe one"),
    builtin("history", information::history, "show the history, which a script does not have"),
    builtin("jobs", jobs::jobs, "list background jobs"),
    builtin("kill", signal::kill, "send a signal to this session's jobs").home(ShellAndProgram).acting(),
    builtin("let", variables::evaluate, "evaluate arithmetic"),
    builtin("local", declare::local, "declare variables inside a function"),
    builtin("logout", control::logout, "end a login shell"),
    builtin("mapfile", read::mapfile, "read lines into an array"),
    builtin("nohup", wrappers::nohup, "run a command apart from the terminal").home(Program),
    builtin("popd", folder::popd, "go back to a saved folder"),
    builtin("printf", output::printf, "print the arguments in a format").home(ShellAndProgram).acting(),
    builtin("pushd", folder::pushd, "change folder and save the last one"),
    builtin("pwd", folder::pwd, "print the working folder").home(ShellAndProgram),
    builtin("read", read::read, "read a line into variables"),
    builtin("readarray", read::mapfile, "the same as mapfile"),
    builtin("readonly", declare::readonly, "protect variables or functions from change").home(Special),
    builtin("return", control::return_from, "leave a function or sourced file").home(Special),
    builtin("set", options::set, "set options or positional parameters").home(Special),
    builtin("sh", bash::bash, "run a script in a fresh shell").home(Program),
    builtin("shift", variables::shift, "drop the first positional parameters").home(Special),
    builtin("shopt", options::shopt, "set or show further options"),
    builtin("source", control::source, "run a file's commands in this shell").home(Special),
    without_job_control("suspend"),
    builtin("test", test::test, "test files, texts and numbers").home(ShellAndProgram),
    builtin("timeout", wrappers::timeout, "run a command with a time limit").home(Program),
    builtin("times", information::times, "show the processor time used").home(Special),
    builtin("trap", signal::trap, "run commands on a signal, an error or exit").home(Special),
    builtin("true", |_, _| Ok(0), "succeed").home(ShellAndProgram),
    builtin("type", lookup::type_of, "say what a command name stands for"),
    builtin("typeset", declare::declare, "the same as declare"),
    builtin("ulimit", ulimit::ulimit, "set or show the limits on what programs may use"),
    builtin("umask", umask::umask, "set or show the permissions that new files lack"),
    builtin("unalias", alias::unalias, "remove aliases"),
    builtin("unset", variables::unset, "remove variables or functions").home(Special),
    builtin("wait", jobs::wait, "wait for background jobs"),
];

/// For each byte, where in the table the names that start with it begin. Every command is looked up.
static STARTS: [u8; 257] = {
    let (mut starts, mut byte, mut position) = ([0; 257], 0, 0);
    while byte < starts.len() {
        while position < BUILTINS.len() && (BUILTINS[position].name.as_bytes()[0] as usize) < byte {
            position += 1;
        }
        starts[byte] = position as u8;
        byte += 1;
    }
    starts
};

pub(crate) fn find(name: &[u8]) -> Option<&'static Builtin> {
    let first = usize::from(*name.first()?);
    let alike = &BUILTINS[STARTS[first].into()..STARTS[first + 1].into()];
    alike.iter().find(|builtin| builtin.name.as_bytes() == name)
}

/// Whether bash too has a builtin of this name.
pub(crate) fn is_part_of_shell(name: &[u8]) -> bool {
    find(name).is_some_and(|builtin| builtin.home != Program)
}

pub(crate) fn is_special(name: &[u8]) -> bool {
    find(name).is_some_and(|builtin| builtin.home == Special)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_builtin_is_found() {
        assert!(super::BUILTINS.is_sorted_by(|first, second| first.name < second.name));
        for builtin in super::BUILTINS {
            assert_eq!(super::find(builtin.name.as_bytes()).map(|it| it.name), Some(builtin.name));
        }
        assert!(super::find(b"").or(super::find(b"\xFF")).or(super::find(b"ech")).is_none());
    }
}
