//! Finds every simple command and redirection in a tree, those inside substitutions included.

use crate::tree::{
    Argument, Arithmetic, AssignedValue, Assignment, Command, CommandKind, Condition, Function,
    List, Operation, Parameter, Part, Redirect, Redirection, SimpleCommand, Subscript, Word,
};

/// What [`walk`] reports to. A command's substitutions come before the command itself.
pub trait Visitor {
    /// `command` gives the line.
    fn simple_command(&mut self, simple: &SimpleCommand, command: &Command);

    fn redirection(&mut self, redirection: &Redirection);

    /// A definition, reported before its body is walked.
    fn function(&mut self, _function: &Function) {}
}

/// Shows `visitor` everything in `list`.
pub fn walk(list: &List, visitor: &mut dyn Visitor) {
    Walker(visitor).list(list);
}

struct Walker<'a>(&'a mut dyn Visitor);

impl Walker<'_> {
    fn list(&mut self, list: &List) {
        for and_or in list.items.iter().map(|item| item.and_or()) {
            let rest = and_or.rest.iter().map(|(_, pipeline)| pipeline);
            for pipeline in std::iter::once(&and_or.first).chain(rest) {
                pipeline.commands.iter().for_each(|command| self.command(command));
            }
        }
    }

    fn command(&mut self, command: &Command) {
        match &command.kind {
            CommandKind::Simple(simple) => self.simple_command(simple, command),
            CommandKind::Group(list) | CommandKind::Subshell(list) => self.list(list),
            CommandKind::If(choice) => {
                let lists = choice.branches.iter().flat_map(|(condition, body)| [condition, body]);
                lists.chain(&choice.otherwise).for_each(|list| self.list(list));
            }
            CommandKind::Loop(repeat) => {
                self.list(&repeat.condition);
                self.list(&repeat.body);
            }
            CommandKind::For(each) | CommandKind::Select(each) => {
                self.words(each.words.iter().flatten());
                self.list(&each.body);
            }
            CommandKind::ArithmeticFor(count) => {
                self.arithmetic([&count.start, &count.condition, &count.step]);
                self.list(&count.body);
            }
            CommandKind::Case(case) => {
                self.words([&case.subject]);
                for arm in &case.arms {
                    self.words(&arm.patterns);
                    self.list(&arm.body);
                }
            }
            CommandKind::Arithmetic(arithmetic) => self.words([&arithmetic.word]),
            CommandKind::Condition(condition) => self.condition(condition),
            CommandKind::Function(function) => {
                self.0.function(function);
                self.command(&function.body);
            }
            CommandKind::Coprocess { body, .. } => self.command(body),
        }
        command.redirections.iter().for_each(|redirection| self.redirection(redirection));
    }

    fn simple_command(&mut self, simple: &SimpleCommand, command: &Command) {
        simple.assignments.iter().for_each(|assignment| self.assignment(assignment));
        for argument in &simple.arguments {
            match argument {
                Argument::Word(word) => self.words([word]),
                Argument::Assignment(assignment) => self.assignment(assignment),
            }
        }
        self.0.simple_command(simple, command);
    }

    fn assignment(&mut self, assignment: &Assignment) {
        self.arithmetic(assignment.index.as_deref());
        match &assignment.value {
            AssignedValue::Scalar(word) => self.words([word]),
            AssignedValue::Array(elements) => {
                for element in elements {
                    self.arithmetic(element.index.as_deref());
                    self.words([&element.value]);
                }
            }
        }
    }

    fn redirection(&mut self, redirection: &Redirection) {
        self.words([match &redirection.action {
            Redirect::File(_, word)
            | Redirect::DuplicateInput(word)
            | Redirect::DuplicateOutput(word)
            | Redirect::HereString(word) => word,
            Redirect::HereDocument(document) => document.body(),
        }]);
        self.0.redirection(redirection);
    }

    fn condition(&mut self, condition: &Condition) {
        match condition {
            Condition::Any(all) | Condition::All(all) => all.iter().for_each(|c| self.condition(c)),
            Condition::Not(inner) | Condition::Group(inner) => self.condition(inner),
            Condition::Unary(_, word) => self.words([word]),
            Condition::Binary(left, _, right) => self.words([left, right]),
        }
    }

    fn arithmetic<'t>(&mut self, all: impl IntoIterator<Item = &'t Arithmetic>) {
        self.words(all.into_iter().map(|arithmetic| &arithmetic.word));
    }

    fn words<'t>(&mut self, words: impl IntoIterator<Item = &'t Word>) {
        words.into_iter().for_each(|word| self.parts(&word.parts));
    }

    fn parts(&mut self, parts: &[Part]) {
        for part in parts {
            match part {
                Part::DoubleQuoted(inner) => self.parts(inner),
                Part::Parameter(parameter) => self.parameter(parameter),
                Part::Command(list) | Part::Process(_, list) => self.list(list),
                Part::Arithmetic(arithmetic) => self.parts(&arithmetic.word.parts),
                Part::Literal(_) | Part::Quoted(_) | Part::Tilde(_) => {}
                Part::BadSubstitution(_) | Part::Unparsable(_) => {}
            }
        }
    }

    fn parameter(&mut self, parameter: &Parameter) {
        if let Some(Subscript::Index(index)) = &parameter.reference.subscript {
            self.words([&index.word]);
        }
        match &parameter.operation {
            Operation::Fallback { word, .. }
            | Operation::Strip { pattern: word, .. }
            | Operation::ChangeCase { pattern: word, .. } => self.words([word]),
            Operation::Replace { pattern, replacement, .. } => self.words([pattern, replacement]),
            Operation::Slice { offset, length } => {
                self.arithmetic(std::iter::once(offset).chain(length));
            }
            Operation::Value | Operation::Length | Operation::Transform(_) => {}
            Operation::Keys(_) | Operation::NamesWithPrefix(_) => {}
        }
    }
}
