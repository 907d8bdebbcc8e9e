//! Simple commands: expansion, assignments and redirections, in bash's order.

use belay_syntax::tree::{Argument, AssignedValue, Assignment, Command, SimpleCommand};
use bstr::ByteSlice;

use super::{Flow, Shell};
use crate::builtins::{self, ArrayOperand};
use crate::state::{Flag, Limits, ScopeKind};

impl Shell {
    pub(super) fn run_simple(&mut self, simple: &SimpleCommand, command: &Command) -> Flow {
        self.before_command(command.line)?;
        self.substitution_status = None;
        let (mut words, mut arrays) = (Vec::with_capacity(simple.arguments.len()), Vec::new());
        let mut size = 0;
        for argument in &simple.arguments {
            let first = words.len();
            match argument {
                Argument::Word(word) => self.expand_word(word, &mut words)?,
                Argument::Assignment(assignment) => {
                    words.push(self.expand_declaration(assignment, first, &mut arrays)?);
                }
            }
            size += words[first..].iter().map(Vec::len).sum::<usize>();
            self.within(size, self.limits.text_size, Limits::TEXT_SIZE)?;
        }
        let run = |shell: &mut Self| {
            shell.trace_words(&words)?;
            shell.redirected(&command.redirections, |shell| shell.run_expanded(&words, &arrays))
        };
        let flow = match words.first() {
            None => {
                simple
                    .assignments
                    .iter()
                    .try_for_each(|assignment| self.run_assignment(assignment))?;
                self.redirected(&command.redirections, |shell| {
                    Ok(shell.substitution_status.unwrap_or(0))
                })
            }
            Some(_) if simple.assignments.is_empty() => run(self),
            Some(name) if self.options.has(Flag::Posix) && builtins::is_special(name) => {
                simple
                    .assignments
                    .iter()
                    .try_for_each(|assignment| self.run_assignment(assignment))?;
                run(self)
            }
            Some(_) => self.with_assignments(&simple.assignments, run),
        };
        self.last_argument = words.pop().unwrap_or_default();
        flow
    }

    fn with_assignments(
        &mut self,
        assignments: &[Assignment],
        run: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        self.variables.push_scope(ScopeKind::Temporary);
        let bound = assignments.iter().try_for_each(|assignment| self.bind_temporary(assignment));
        let flow = bound.and_then(|()| run(self));
        self.variables.pop_scope();
        flow
    }

    /// The word for an operand of `declare` and its kin. An array's elements travel beside it.
    fn expand_declaration(
        &mut self,
        assignment: &Assignment,
        position: usize,
        arrays: &mut Vec<ArrayOperand>,
    ) -> Flow<Vec<u8>> {
        let Assignment { name, index, append, value, text } = assignment;
        match value {
            AssignedValue::Array(_) if index.is_some() => {
                self.fail(format_args!("{}: cannot assign list to array member", name.as_bstr()))
            }
            AssignedValue::Array(elements) => {
                arrays.push(ArrayOperand { position, items: self.expand_elements(elements)? });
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
