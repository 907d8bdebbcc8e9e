//! Defining and calling functions, and the call stack.

use std::sync::Arc;

use belay_gate::Lease;
use belay_syntax::tree::Function;
use bstr::ByteSlice;

use super::{Flow, Shell, Unwind};
use crate::expand::text::parse_number;
use crate::state::{Arguments, Attributes, Flag, Options, ScopeKind, signals};

/// What bash calls the source of a function that was defined by `-c`.
pub(super) const NO_FILE: &[u8] = b"environment";

#[derive(Clone)]
pub(crate) struct Definition {
    pub function: Arc<Function>,
    pub file: Arc<[u8]>,
    /// Exported, read-only, or traced, which is to inherit the `DEBUG` and `RETURN` traps.
    pub attributes: Attributes,
    pub _lease: Arc<Lease>,
}

#[derive(Clone)]
enum Callee {
    Script,
    SourcedFile,
    Function(Definition),
}

/// A running script, sourced file or function.
#[derive(Clone)]
pub(crate) struct Frame {
    callee: Callee,
    pub file: Arc<[u8]>,
    pub called_at: u32,
    /// What `local -` saved.
    pub saved_options: Option<Options>,
}

impl Frame {
    pub fn script(file: Arc<[u8]>) -> Self {
        Frame { callee: Callee::Script, file, called_at: 0, saved_options: None }
    }

    pub fn sourced_file(file: &[u8], called_at: u32) -> Self {
        Frame { callee: Callee::SourcedFile, called_at, ..Frame::script(file.into()) }
    }

    /// Its entry in `FUNCNAME`.
    pub fn name(&self) -> &[u8] {
        match &self.callee {
            Callee::Script => b"main",
            Callee::SourcedFile => b"source",
            Callee::Function(definition) => &definition.function.name.text,
        }
    }

    pub fn can_return(&self) -> bool {
        !matches!(self.callee, Callee::Script)
    }
}

impl Shell {
    pub(super) fn definition_of(&self, function: &Arc<Function>) -> Flow<Definition> {
        let no_file = || if self.input_letter == b"c" { NO_FILE } else { b"main" }.into();
        let file = self.frames.last().map_or_else(no_file, |frame| Arc::clone(&frame.file));
        let mut lease = Lease::default();
        lease.cover_exactly(function.footprint.total(), self.caller.task())?;
        let function = Arc::clone(function);
        Ok(Definition { function, file, attributes: Attributes::NONE, _lease: Arc::new(lease) })
    }

    pub(super) fn define_function(&mut self, function: &Arc<Function>) -> Flow {
        let Some(name) = function.name.as_literal() else {
            return self.refuse_name(&function.name.text);
        };
        let mut attributes =
            self.functions.get(name).map_or(Attributes::NONE, |old| old.attributes);
        if attributes.has(Attributes::READONLY) {
            return self.fail(format_args!("{}: readonly function", name.as_bstr()));
        }
        if self.options.has(Flag::AllExport) {
            attributes = attributes | Attributes::EXPORT;
        }
        let definition = Definition { attributes, ..self.definition_of(function)? };
        Arc::make_mut(&mut self.functions).insert(name.to_vec(), definition);
        Ok(0)
    }

    pub(super) fn call_function(&mut self, definition: Definition, arguments: &[Vec<u8>]) -> Flow {
        let (function, attributes) = (Arc::clone(&definition.function), definition.attributes);
        if let Some(most @ 1..) = self.variables.text(b"FUNCNEST").and_then(parse_number::<usize>)
            && self
                .frames
                .iter()
                .filter(|frame| matches!(frame.callee, Callee::Function(_)))
                .count()
                >= most
        {
            let name = function.name.text.as_bstr();
            return self
                .fail(format_args!("{name}: maximum function nesting level exceeded ({most})"));
        }
        let (file, callee) = (Arc::clone(&definition.file), Callee::Function(definition));
        let frame = Frame { callee, called_at: self.line, ..Frame::script(file) };
        let arguments = Arguments::new(arguments, self.caller.task())?;
        let outer = (
            std::mem::replace(&mut self.arguments, arguments),
            std::mem::take(&mut self.loop_depth),
        );
        let suspended = [signals::DEBUG, signals::ERR, signals::RETURN].map(|signal| {
            let is_traced = attributes.has(Attributes::TRACE) && signal != signals::ERR;
            (!is_traced && !self.passes_on_trap(signal) && self.traps.disarm(signal).is_some())
                .then_some(signal)
        });
        let option_offset = self.option_offset;
        self.variables.push_scope(ScopeKind::Function);
        let flow = self.in_frame(frame, |shell| {
            shell.until_return(|shell| {
                shell.before_command(function.body.line)?;
                shell.run_command(&function.body)
            })
        });
        // A function with an `OPTIND` of its own leaves its caller's `getopts` where it was.
        if self.option_offset != option_offset && self.variables.is_local(b"OPTIND") {
            self.option_offset = option_offset;
        }
        self.variables.pop_scope();
        suspended.into_iter().flatten().for_each(|signal| self.traps.rearm(signal));
        (self.arguments, self.loop_depth) = outer;
        flow
    }

    pub(crate) fn in_frame(&mut self, frame: Frame, body: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let line = self.line;
        Arc::make_mut(&mut self.frames).push(frame);
        let flow = body(self);
        let frame = Arc::make_mut(&mut self.frames).pop();
        self.options = frame.and_then(|frame| frame.saved_options).unwrap_or(self.options);
        self.line = line;
        flow
    }

    /// Runs a function's body or a sourced file, and then the `RETURN` trap.
    pub(crate) fn until_return(&mut self, body: impl FnOnce(&mut Self) -> Flow) -> Flow {
        match body(self) {
            Ok(status) | Err(Unwind::Return(status)) => {
                self.run_trap(signals::RETURN).map(|()| status)
            }
            unwinding => unwinding,
        }
    }
}
