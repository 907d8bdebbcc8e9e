//! Simple commands: expansion, assignments and redirections, in bash's order.

use belay_gate::{Lease, Limit};
use belay_syntax::tree::{
    Argument, AssignedValue, Assignment, Command, Redirection, SimpleCommand,
};
use bstr::ByteSlice;

use super::{Flow, Shell, Unwind};
use crate::builtins::{self, ArrayOperand, Call};
use crate::state::{Flag, ScopeKind, WORD_SIZE};

impl Shell {
    pub(super) fn run_simple(&mut self, simple: &SimpleCommand, command: &Command) -> Flow {
        self.before_command(command.line)?;
        self.substitution_status = None;
        let (mut words, mut arrays) = (Vec::with_capacity(simple.arguments.len()), Vec::new());
        let (mut size, mut lease) = (0, Lease::default());
        for argument in &simple.arguments {
            let first = words.len();
            match argument {
                Argument::Word(word) => self.expand_word(word, &mut words)?,
                Argument::Assignment(assignment) => {
                    words.push(self.expand_declaration(assignment, &words, &mut arrays)?);
                }
            }
            size += words[first..].iter().map(Vec::len).sum::<usize>();
            self.within(Limit::ValueSize, size)?;
            lease.cover(size + words.len() * WORD_SIZE, self.caller.task())?;
        }
        let flow = if words.is_empty() {
            simple.assignments.iter().try_for_each(|assignment| self.run_assignment(assignment))?;
            self.redirected(&command.redirections, |shell| {
                Ok(shell.substitution_status.unwrap_or(0))
            })
        } else {
            self.run_call(
                &Call { words: &words, arrays: &arrays },
                &simple.assignments,
                &command.redirections,
            )
        };
        if let Err(Unwind::Exit(_)) = flow {
            return flow;
        }
        self.last_argument = match arrays.last().filter(|array| array.position + 1 == words.len()) {
            Some(array) => array.name(&words).to_vec(),
            None => words.pop().unwrap_or_default(),
        };
        flow
    }

    fn run_call(
        &mut self,
        call: &Call,
        assignments: &[Assignment],
        redirections: &[Redirection],
    ) -> Flow {
        let name = &call.words[0];
        // Each assignment sees those before it, but the redirections see none.
        let mut bindings = Vec::new();
        if !assignments.is_empty() {
            self.variables.push_scope(ScopeKind::Temporary);
            let bound =
                assignments.iter().try_for_each(|assignment| self.bind_temporary(assignment));
            bindings = self.variables.take_scope();
            bound?;
        }
        let waiting = self.hold(bindings.iter().map(|(_, value)| value.size()).sum())?;
        self.trace_call(call)?;
        let is_strict = self.options.has(Flag::Posix) && builtins::is_special(name);
        let mut has_run = false;
        let flow = self.redirected(redirections, |shell| {
            has_run = true;
            drop(waiting);
            let run = |shell: &mut Self| match is_strict {
                true => shell.run_special(call),
                false => shell.run_expanded(call.words, call.arrays),
            };
            match assignments {
                [] => run(shell),
                _ => shell.with_bindings(bindings, |shell| {
                    let flow = run(shell);
                    if is_strict {
                        assignments
                            .iter()
                            .for_each(|each| shell.variables.make_lasting(&each.name));
                    }
                    flow
                }),
            }
        });
        match flow {
            Ok(status) if is_strict && !has_run => Err(Unwind::Exit(status)),
            // A program's redirections are expanded in its own process, so only that ends.
            Err(Unwind::Fatal)
                if !self.functions.contains_key(name) && !builtins::is_part_of_shell(name) =>
            {
                Ok(self.fatal_status())
            }
            other => other,
        }
    }

    /// The word for an operand of `declare` and its kin. An array's elements travel beside it.
    fn expand_declaration(
        &mut self,
        assignment: &Assignment,
        earlier: &[Vec<u8>],
        arrays: &mut Vec<ArrayOperand>,
    ) -> Flow<Vec<u8>> {
        let Assignment { name, index, append, value, text } = assignment;
        match value {
            AssignedValue::Array(_) if index.is_some() => {
                self.fail(format_args!("{}: cannot assign list to array member", name.as_bstr()))
            }
            AssignedValue::Array(elements) => {
                self.caller.task().check()?;
                let is_associative =
                    earlier.iter().any(|word| word.starts_with(b"-") && word.contains(&b'A'));
                let items = self.expand_elements(elements, !is_associative)?;
                arrays.push(ArrayOperand::new(earlier.len(), items, self.caller.task())?);
                Ok(text.clone())
            }
            AssignedValue::Scalar(word) => {
                let mut expanded = name.clone();
                if let Some(index) = index {
                    // The builtin expands the subscript, once it knows the kind of array.
                    expanded.extend([b"[", index.word.text.as_slice(), b"]"].concat());
                }
                expanded.extend_from_slice(if *append { b"+=" } else { b"=" });
                expanded.extend(self.expand_text(word)?);
                Ok(expanded)
            }
        }
    }
}
