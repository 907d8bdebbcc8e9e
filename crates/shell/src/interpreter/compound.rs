//! Compound commands.

use std::ops::ControlFlow;
use std::sync::Arc;

use belay_gate::Limit;
use belay_syntax::is_name;
use belay_syntax::tree::{
    Arithmetic, ArithmeticFor, ArmEnd, Case, CaseArm, Command, CommandKind, For, If, List, Loop,
    Redirection,
};

use super::{Flow, Location, Shell, Unwind, recover};
use crate::expand::text::parse_number;
use crate::state::{Attributes, Flag, signals, size_of_words};

/// The first line of a `for` or `select` loop, as traces show it.
fn heading(keyword: &str, each: &For) -> Vec<u8> {
    let words = each.words.as_ref().map_or_else(
        || br#""$@""#.into(),
        |words| bstr::join(" ", words.iter().map(|word| &word.text)),
    );
    [keyword.as_bytes(), b" ", each.variable.as_slice(), b" in ", &words].concat()
}

impl Shell {
    pub(super) fn run_command(&mut self, command: &Command) -> Flow {
        let outer_substitutions = self.substitution_descriptors.len();
        let flow = match &command.kind {
            CommandKind::Simple(simple) => self.run_simple(simple, command),
            _ => self.descend(|shell| shell.run_redirected_compound(command)),
        };
        for number in self.substitution_descriptors.drain(outer_substitutions..) {
            self.caller.set_descriptor(number, None);
        }
        flow
    }

    /// Runs the only command of a subshell, whose own parentheses then need no second one.
    pub(super) fn run_as_whole_subshell(&mut self, command: &Arc<Command>) -> Flow {
        self.final_command = Some(Arc::clone(command));
        let CommandKind::Subshell(list) = &command.kind else { return self.run_command(command) };
        self.descend(|shell| shell.redirected(&command.redirections, |shell| shell.run_list(list)))
    }

    fn run_redirected_compound(&mut self, command: &Command) -> Flow {
        self.line = command.line;
        let mut has_run = false;
        let was_redirected = self.input_is_redirected;
        self.input_is_redirected |= command.redirections.iter().any(Redirection::is_for_input);
        let flow = self.redirected(&command.redirections, |shell| {
            has_run = true;
            shell.run_compound(&command.kind)
        });
        self.input_is_redirected = was_redirected;
        let status = flow?;
        if !has_run && !super::list::fails_by_itself(command) {
            self.status = status;
            self.on_failure(self.traps.is_armed(signals::ERR))?;
        }
        Ok(status)
    }

    fn run_compound(&mut self, kind: &CommandKind) -> Flow {
        match kind {
            CommandKind::Simple(_) => unreachable!("a simple command redirects by itself"),
            CommandKind::Group(list) => self.run_list(list),
            CommandKind::Subshell(list) => self.run_subshell(list),
            CommandKind::If(choice) => self.run_if(choice),
            CommandKind::Loop(repeat) => self.run_loop(repeat),
            CommandKind::For(each) => self.run_for(each),
            CommandKind::Select(menu) => self.run_select(menu),
            CommandKind::ArithmeticFor(count) => self.run_arithmetic_for(count),
            CommandKind::Case(case) => self.run_case(case),
            CommandKind::Arithmetic(arithmetic) => self.run_arithmetic(arithmetic),
            CommandKind::Condition(condition) => {
                self.before_command(self.line)?;
                self.run_condition(condition)
            }
            CommandKind::Function(function) => recover(self.define_function(function)),
            CommandKind::Coprocess { name, body, footprint } => {
                self.run_coprocess(name, body, footprint.total())
            }
        }
    }

    fn run_subshell(&mut self, list: &List) -> Flow {
        let mut child = self.fork();
        child.loop_depth = 0;
        Ok(child.run_to_exit(|child| child.run_list(list))?)
    }

    fn succeeds(&mut self, condition: &List) -> Flow<bool> {
        Ok(self.tested_if(true, |shell| shell.run_list(condition))? == 0)
    }

    fn run_if(&mut self, choice: &If) -> Flow {
        for (condition, body) in &choice.branches {
            if self.succeeds(condition)? {
                return self.run_list(body);
            }
        }
        choice.otherwise.as_ref().map_or(Ok(0), |body| self.run_list(body))
    }

    /// Repeats `body` for as long as `advance` says so, minding `break` and `continue` in both.
    fn repeat(&mut self, body: &List, mut advance: impl FnMut(&mut Self) -> Flow<bool>) -> Flow {
        let mut status = 0;
        self.loop_depth += 1;
        let flow = loop {
            let round = advance(self).and_then(|goes_on| match goes_on {
                true => self.run_list(body).map(ControlFlow::Continue),
                false => Ok(ControlFlow::Break(())),
            });
            match round {
                Ok(ControlFlow::Continue(last)) => status = last,
                Ok(ControlFlow::Break(())) => break Ok(status),
                Err(Unwind::Continue(1, last)) => (status, self.status) = (last, last),
                Err(Unwind::Continue(levels, last)) => {
                    break Err(Unwind::Continue(levels - 1, last));
                }
                Err(Unwind::Break(1, status)) => break Ok(status),
                Err(Unwind::Break(levels, status)) => break Err(Unwind::Break(levels - 1, status)),
                Err(other) => break Err(other),
            }
            // After `set -n` the body runs nothing, so nothing else would notice a stop.
            if self.options.has(Flag::NoExec) {
                break Ok(0);
            }
        };
        self.loop_depth -= 1;
        flow
    }

    fn run_loop(&mut self, repeat: &Loop) -> Flow {
        self.repeat(&repeat.body, |shell| Ok(shell.succeeds(&repeat.condition)? != repeat.until))
    }

    /// The words to loop over, unless the variable cannot take them, which has been reported.
    fn loop_words(&mut self, each: &For) -> Flow<Option<Vec<Vec<u8>>>> {
        let usable = match is_name(&each.variable) {
            true => self.require_writable(&each.variable),
            false => self.refuse_name(&each.variable),
        };
        match &each.words {
            _ if usable.is_err() => Ok(None),
            Some(words) => self.expand_words(words).map(Some),
            None => self.collect_words(self.arguments.iter().map(Vec::as_slice)).map(Some),
        }
    }

    fn run_for(&mut self, each: &For) -> Flow {
        let Some(words) = self.loop_words(each)? else { return Ok(1) };
        let _words = self.hold(size_of_words(&words))?;
        let (mut words, line, name) = (words.into_iter(), self.line, each.variable.as_slice());
        self.repeat(&each.body, |shell| {
            let Some(word) = words.next() else { return Ok(false) };
            shell.before_part(line, || heading("for", each))?;
            shell.trace(|| heading("for", each))?;
            // A nameref is itself pointed at each word in turn.
            let is_nameref =
                shell.variables.get(name).is_some_and(|v| v.attributes.has(Attributes::NAMEREF));
            let location =
                if is_nameref { Location::whole(name) } else { shell.locate(name, None)? };
            shell.store(&location, word, false).map(|()| true)
        })
    }

    fn run_select(&mut self, menu: &For) -> Flow {
        let Some(words) = self.loop_words(menu)? else { return Ok(1) };
        let _words = self.hold(size_of_words(&words))?;
        self.before_part(self.line, || heading("select", menu))?;
        self.trace(|| heading("select", menu))?;
        let (mut shows_menu, mut input_ended) = (true, false);
        let status = self.repeat(&menu.body, |shell| {
            while !words.is_empty() {
                let Some(reply) = shell.ask_selection(if shows_menu { &words } else { &[] })?
                else {
                    input_ended = true;
                    return shell.print("\n").map(|_| false);
                };
                shows_menu = reply.is_empty();
                if !shows_menu {
                    let chosen =
                        parse_number::<usize>(&reply).and_then(|n| words.get(n.checked_sub(1)?));
                    let _reply = shell.hold(reply.len())?;
                    shell.assign(&menu.variable, chosen.cloned().unwrap_or_default())?;
                    return shell.assign(b"REPLY", reply).map(|()| true);
                }
            }
            Ok(false)
        })?;
        Ok(if input_ended { 1 } else { status })
    }

    fn ask_selection(&self, choices: &[Vec<u8>]) -> Flow<Option<Vec<u8>>> {
        let width = self.variables.text(b"COLUMNS").and_then(parse_number::<u16>);
        for row in super::menu::rows(choices, width.filter(|width| *width > 0).unwrap_or(80).into())
        {
            self.caller.task().check()?;
            self.write_error(&row);
        }
        self.write_error(self.variables.text(b"PS3").unwrap_or(b"#? "));
        let mut reply = Vec::new();
        if let Some(input) = self.caller.descriptor(0)
            && let Err(error) = input.read_until(
                b'\n',
                self.limit(Limit::ValueSize),
                &mut reply,
                self.caller.task(),
            )
        {
            error.unless_stopped()?;
        }
        Ok(reply.pop_if(|last| *last == b'\n').map(|_| reply))
    }

    fn run_arithmetic_for(&mut self, count: &ArithmeticFor) -> Flow {
        let (mut before_test, line) = (&count.start, self.line);
        let is_endless = count.condition.word.text.trim_ascii().is_empty();
        self.repeat(&count.body, |shell| {
            shell.line = line;
            let mut holds = || {
                shell.evaluate_command(std::mem::replace(&mut before_test, &count.step))?;
                Ok(is_endless || shell.evaluate_command(&count.condition)? != 0)
            };
            match holds() {
                Err(Unwind::Abort(status)) => Err(Unwind::Break(1, status)),
                other => other,
            }
        })
    }

    fn run_arithmetic(&mut self, arithmetic: &Arithmetic) -> Flow {
        recover(self.evaluate_command(arithmetic).map(|value| u8::from(value == 0)))
    }

    /// Evaluates an expression that counts as a command for traps and traces.
    fn evaluate_command(&mut self, arithmetic: &Arithmetic) -> Flow<i64> {
        self.before_part(self.line, || [b"((", arithmetic.word.text.as_slice(), b"))"].concat())?;
        if !self.options.has(Flag::XTrace) {
            return self.evaluate_arithmetic(arithmetic);
        }
        let text = self.expand_for_evaluation(&arithmetic.word)?;
        let _text = self.hold(text.len())?;
        self.trace(|| [b"(( ", text.as_slice(), b" ))"].concat())?;
        self.evaluate_text(&text)
    }

    fn run_case(&mut self, case: &Case) -> Flow {
        self.before_part(self.line, || [b"case ", case.subject.text.as_slice(), b" in "].concat())?;
        self.trace(|| [b"case ", case.subject.text.as_slice(), b" in"].concat())?;
        let subject = self.expand_text(&case.subject)?;
        let _subject = self.hold(subject.len())?;
        let (mut status, mut falls_through) = (0, false);
        for arm in &case.arms {
            if falls_through || self.arm_matches(arm, &subject)? {
                status = self.run_list(&arm.body)?;
                if arm.end == ArmEnd::Stop {
                    break;
                }
                falls_through = arm.end == ArmEnd::FallThrough;
            }
        }
        Ok(status)
    }

    fn arm_matches(&mut self, arm: &CaseArm, subject: &[u8]) -> Flow<bool> {
        for word in &arm.patterns {
            let pattern = self.expand_pattern(word)?;
            if self.matches(subject, &pattern, self.options.has(Flag::ExtGlob))? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
