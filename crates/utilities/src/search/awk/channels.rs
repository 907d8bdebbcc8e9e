//! The files and commands that a program has open, by the names that it gave them.
//!
//! A command does not run beside the program. One that is read from runs to its end at the first
//! `getline`, and one that is written to runs when it is closed.

use belay_gate::{Caller, Open, Stream};
use bstr::ByteSlice;
use indexmap::IndexMap;

use super::program::OutputKind;
use super::reader::Reader;
use crate::support::output::Output;
use crate::{Context, Failure, Launch, Launched, Result};

enum Destination {
    File(Output),
    /// What the command is to read.
    Command(Vec<u8>),
}

struct Source {
    reader: Reader,
    status: u8,
}

pub(super) struct Channels<'a> {
    context: &'a Context<'a>,
    destinations: IndexMap<Vec<u8>, Destination>,
    sources: IndexMap<Vec<u8>, Source>,
}

impl<'a> Channels<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, destinations: IndexMap::new(), sources: IndexMap::new() }
    }

    /// The bytes in names, and those that wait for commands to read them.
    pub fn held(&self) -> usize {
        let held = |destination: &Destination| {
            if let Destination::Command(input) = destination { input.len() } else { 0 }
        };
        let written = self.destinations.iter().map(|(name, to)| name.len() + held(to));
        written.chain(self.sources.keys().map(Vec::len)).map(|size| 128 + size).sum()
    }

    pub fn write(&mut self, kind: OutputKind, name: &[u8], bytes: &[u8]) -> Result {
        let index = match self.destinations.get_index_of(name) {
            _ if kind != OutputKind::Command && name == b"/dev/stderr" => {
                return self.context.write_error(bytes);
            }
            Some(index) => index,
            None => self.destinations.insert_full(name.to_vec(), self.open(kind, name)?).0,
        };
        match &mut self.destinations[index] {
            Destination::File(output) => output.write(bytes),
            Destination::Command(input) => {
                input.extend_from_slice(bytes);
                Ok(())
            }
        }
    }

    fn open(&self, kind: OutputKind, name: &[u8]) -> Result<Destination> {
        let how = match kind {
            _ if name.is_empty() => {
                return Err(Failure::fatal("fatal: the name in a redirection is empty"));
            }
            OutputKind::Command => {
                return self.flush_all().map(|()| Destination::Command(Vec::new()));
            }
            _ if name == b"/dev/stdout" || name == b"-" => {
                return Ok(Destination::File(self.context.out.clone()));
            }
            OutputKind::Truncate => Open::REPLACE,
            OutputKind::Append => Open::APPEND,
        };
        let stream = self.context.caller.open(name, how);
        let stream = stream.map_err(|error| {
            Failure::because(format_args!("fatal: cannot redirect to `{}'", name.as_bstr()), error)
        })?;
        Ok(Destination::File(Output::new(Some(stream), self.context.task())))
    }

    pub fn reader(&mut self, name: &[u8], is_command: bool) -> Result<&mut Reader> {
        if !self.sources.contains_key(name) {
            let (input, status) = if is_command {
                let (output, capture) = Stream::capture();
                self.flush_all()?;
                let status = self.launch(name, self.caller_with(1, output))?;
                let task = self.context.task();
                (self.context.input(Stream::holding(capture.finish(task)?, task)?), status)
            } else {
                (self.context.open_input(name)?, 0)
            };
            self.sources.insert(name.to_vec(), Source { reader: Reader::new(input), status });
        }
        Ok(&mut self.sources[name].reader)
    }

    /// The status of the command, zero for a file, or `None` if nothing of that name is open.
    pub fn close(&mut self, name: &[u8]) -> Result<Option<u8>> {
        let Some(destination) = self.destinations.shift_remove(name) else {
            return Ok(self.sources.swap_remove(name).map(|source| source.status));
        };
        self.context.out.flush()?;
        self.finish(name, destination).map(Some)
    }

    /// As in gawk, the latest comes first, and all before what is left of the standard output.
    pub fn close_all(&mut self) -> Result {
        while let Some((name, destination)) = self.destinations.pop() {
            self.finish(&name, destination)?;
        }
        Ok(())
    }

    fn finish(&self, name: &[u8], destination: Destination) -> Result<u8> {
        match destination {
            Destination::File(output) => output.flush().map(|()| 0),
            Destination::Command(input) => {
                self.launch(name, self.caller_with(0, Stream::from_bytes(input)))
            }
        }
    }

    pub fn is_written(&self, name: &[u8]) -> bool {
        self.destinations.contains_key(name) || name == b"/dev/stdout" || name == b"/dev/stderr"
    }

    pub fn flush_all(&self) -> Result {
        for destination in self.destinations.values() {
            if let Destination::File(output) = destination {
                output.flush()?;
            }
        }
        self.context.out.flush()
    }

    pub fn system(&self, command: &[u8]) -> Result<u8> {
        self.flush_all()?;
        self.launch(command, self.context.caller.clone())
    }

    fn caller_with(&self, number: u32, stream: Stream) -> Caller {
        let mut caller = self.context.caller.clone();
        caller.set_descriptor(number, Some(stream));
        caller
    }

    fn launch(&self, command: &[u8], caller: Caller) -> Result<u8> {
        let words = [&b"sh"[..], b"-c", command].map(<[u8]>::to_vec);
        Ok(
            match self.context.parent.launch(Launch { words: &words, caller, environment: None })? {
                Launched::Exited(status) => status,
                Launched::NotFound | Launched::Refused => 127,
            },
        )
    }
}
