//! Runs a program's rules and statements.

use belay_gate::Limit;

use super::machine::{Interrupt, Machine, Ran, Slot, fatal};
use super::printf;
use super::program::{Expression, Loop, Pattern, Place, Redirection, Special, Statement, Variable};
use super::value::Value;
use crate::{Failure, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Onward,
    Break,
    Continue,
    Return,
}

/// `exit` ends only the part of the program that it is in. Says whether there was one.
fn exited(part: Ran) -> Result<bool> {
    match part {
        Ok(()) => Ok(false),
        Err(Interrupt::Exit) => Ok(true),
        Err(Interrupt::Next) => {
            Err(Failure::fatal("fatal: `next' cannot be called from BEGIN or END"))
        }
        Err(Interrupt::Failed(failure)) => Err(*failure),
    }
}

impl Machine<'_> {
    pub(super) fn run(&mut self, assignments: &[(&str, &[u8])]) -> Result {
        let ran = self.run_parts(assignments);
        let closed = self.channels.close_all();
        ran.and(closed)
    }

    fn run_parts(&mut self, assignments: &[(&str, &[u8])]) -> Result {
        let program = self.program;
        exited(assignments.iter().try_for_each(|(name, value)| self.assign(name, value)))?;
        if !exited(self.block(&program.begin).map(drop))? && program.reads_input {
            exited(self.each_record())?;
        }
        exited(self.block(&program.end).map(drop)).map(drop)
    }

    fn each_record(&mut self) -> Ran {
        let mut in_range = vec![false; self.program.rules.len()];
        let mut text = Vec::new();
        while self.read_main(&mut text)? {
            self.record.replace(&mut text);
            match self.apply_rules(&mut in_range) {
                Ok(()) | Err(Interrupt::Next) => self.context.task().check()?,
                Err(interrupt) => return Err(interrupt),
            }
        }
        Ok(())
    }

    fn apply_rules(&mut self, in_range: &mut [bool]) -> Ran {
        for (rule, in_range) in self.program.rules.iter().zip(in_range) {
            let applies = match &rule.pattern {
                Pattern::Always => true,
                Pattern::When(condition) => self.is_true(condition)?,
                Pattern::Range(first, last) => {
                    let applies = *in_range || self.is_true(first)?;
                    *in_range = applies && !self.is_true(last)?;
                    applies
                }
            };
            if applies {
                self.execute(&rule.action)?;
            }
        }
        Ok(())
    }

    fn block(&mut self, statements: &[Statement]) -> Ran<Flow> {
        for statement in statements {
            let flow = self.execute(statement)?;
            if flow != Flow::Onward {
                return Ok(flow);
            }
        }
        Ok(Flow::Onward)
    }

    fn execute(&mut self, statement: &Statement) -> Ran<Flow> {
        match statement {
            Statement::Expression(expression) => _ = self.evaluate(expression)?,
            Statement::Print(arguments, redirection) => {
                self.output(Self::print, arguments, redirection.as_ref())?
            }
            Statement::Printf(arguments, redirection) => {
                self.output(Self::sprintf, arguments, redirection.as_ref())?
            }
            Statement::Block(statements) => return self.block(statements),
            Statement::If(branches, otherwise) => {
                return self.choose(branches, otherwise.as_deref());
            }
            Statement::Loop(repeated) => return self.repeat(repeated),
            Statement::ForIn { key, array, body } => return self.each_key(*key, *array, body),
            Statement::Delete(array, subscripts) if subscripts.is_empty() => {
                self.array(*array)?.borrow_mut().clear()
            }
            Statement::Delete(array, subscripts) => {
                let key = self.key(subscripts)?;
                self.array(*array)?.borrow_mut().remove(&key);
                self.recycle(key);
            }
            Statement::Break => return Ok(Flow::Break),
            Statement::Continue => return Ok(Flow::Continue),
            Statement::Next => return Err(Interrupt::Next),
            Statement::NextFile => {
                self.main_input.reader = None;
                return Err(Interrupt::Next);
            }
            Statement::Exit(status) => {
                if let Some(status) = status {
                    self.context.set_status(self.number(status)? as i64 as u8);
                }
                return Err(Interrupt::Exit);
            }
            Statement::Return(value) => {
                self.returned =
                    value.as_ref().map_or(Ok(Value::Unset), |value| self.evaluate(value))?;
                return Ok(Flow::Return);
            }
        }
        Ok(Flow::Onward)
    }

    fn choose(
        &mut self,
        branches: &[(Expression, Statement)],
        otherwise: Option<&Statement>,
    ) -> Ran<Flow> {
        for (condition, statement) in branches {
            if self.is_true(condition)? {
                return self.execute(statement);
            }
        }
        otherwise.map_or(Ok(Flow::Onward), |statement| self.execute(statement))
    }

    /// One round of a loop. Gives how the loop ends, if it does.
    fn round(&mut self, body: &Statement) -> Ran<Option<Flow>> {
        self.context.task().check()?;
        Ok(match self.execute(body)? {
            Flow::Onward | Flow::Continue => None,
            Flow::Break => Some(Flow::Onward),
            Flow::Return => Some(Flow::Return),
        })
    }

    fn repeat(&mut self, Loop { condition, tests_first, body, step }: &Loop) -> Ran<Flow> {
        let mut tests = *tests_first;
        loop {
            if std::mem::replace(&mut tests, true)
                && let Some(condition) = condition
                && !self.is_true(condition)?
            {
                return Ok(Flow::Onward);
            }
            if let Some(flow) = self.round(body)? {
                return Ok(flow);
            }
            if let Some(step) = step {
                self.execute(step)?;
            }
        }
    }

    fn each_key(&mut self, variable: Variable, array: Variable, body: &Statement) -> Ran<Flow> {
        let keys = self.array(array)?.borrow().keys(self.context.task())?;
        let _keys = self.context.task().hold(keys.iter().map(Value::size).sum())?;
        for key in keys {
            self.store(Slot::Variable(variable), key)?;
            if let Some(flow) = self.round(body)? {
                return Ok(flow);
            }
        }
        Ok(Flow::Onward)
    }

    fn output(
        &mut self,
        compose: fn(&mut Self, &[Expression], &mut Vec<u8>) -> Ran,
        arguments: &[Expression],
        redirection: Option<&Redirection>,
    ) -> Ran {
        let mut text = self.buffer();
        compose(self, arguments, &mut text)?;
        if let Some(Redirection { kind, name }) = redirection {
            let _text = self.hold(&text)?;
            let name = self.text(name)?;
            self.channels.write(*kind, &name, &text)?;
            self.charge(name.len() + text.len())?;
            self.recycle(name);
        } else {
            self.context.out.write(&text)?;
        }
        self.recycle(text);
        Ok(())
    }

    fn print(&mut self, arguments: &[Expression], text: &mut Vec<u8>) -> Ran {
        if arguments.is_empty() {
            self.rebuild_record()?;
            text.extend_from_slice(&self.record.text);
            self.pace(text.len())?;
        }
        for (index, argument) in arguments.iter().enumerate() {
            if index > 0 {
                self.append_value(self.special(Special::OutputFieldSeparator), text)?;
            }
            self.append_as(argument, Special::OutputFormat, text)?;
        }
        self.append_value(self.special(Special::OutputRecordSeparator), text)
    }

    pub(super) fn sprintf(&mut self, arguments: &[Expression], text: &mut Vec<u8>) -> Ran {
        self.with_text(&arguments[0], |machine, format| {
            let first = machine.locals.len();
            let pushed = arguments[1..].iter().try_for_each(|argument| {
                machine.evaluate(argument).and_then(|value| machine.push(value))
            });
            let formatted = pushed.and_then(|()| {
                let as_text = |value: &Value, into: &mut Vec<u8>| machine.append_value(value, into);
                printf::format(
                    format,
                    &machine.locals[first..],
                    machine.utf8,
                    &as_text,
                    machine.context.task(),
                    text,
                )
            });
            machine.locals.truncate(first);
            formatted
        })?;
        Ok(self.bound(text.len())?)
    }

    pub(super) fn call(&mut self, function: usize, arguments: &[Expression]) -> Ran<Value> {
        let function = &self.program.functions[function];
        let Some(body) = &function.body else {
            return fatal(format_args!("function `{}' not defined", function.name));
        };
        if arguments.len() > function.array_parameters.len() {
            return fatal(format_args!(
                "function `{}' called with more arguments than declared",
                function.name
            ));
        }
        let task = self.context.task();
        task.within(Limit::Nesting, self.call_depth + 1)?;
        task.check()?;
        let frame = self.locals.len();
        let ran = self.push_arguments(&function.array_parameters, arguments).and_then(|()| {
            let outer = std::mem::replace(&mut self.frame, frame);
            self.call_depth += 1;
            let ran = task.deeper(|| self.execute(body));
            (self.frame, self.call_depth) = (outer, self.call_depth - 1);
            ran
        });
        self.locals.truncate(frame);
        ran.map(|_| std::mem::take(&mut self.returned))
    }

    fn push_arguments(&mut self, array_parameters: &[bool], arguments: &[Expression]) -> Ran {
        for (position, &is_array) in array_parameters.iter().enumerate() {
            let value = match arguments.get(position) {
                Some(&Expression::Place(Place::Variable(variable)))
                    if matches!(
                        (self.cell(variable), is_array),
                        (Value::Array(_), _) | (Value::Unset, true)
                    ) =>
                {
                    Value::Array(self.array(variable)?)
                }
                Some(argument) => self.evaluate(argument)?,
                None => Value::Unset,
            };
            self.push(value)?;
        }
        Ok(())
    }
}
