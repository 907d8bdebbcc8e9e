//! Reads records: from the operands in turn, or for `getline`.

use belay_gate::FileKind;
use bstr::ByteSlice;

use super::machine::{Machine, Ran, Slot, split_assignment};
use super::program::{GetlineSource, Place, Special, Variable};
use super::reader::Reader;
use super::value::Value;
use crate::Failure;

#[derive(Default)]
pub(super) struct MainInput {
    pub reader: Option<Reader>,
    /// The index in `ARGV` of the latest operand.
    argument: usize,
    has_named_file: bool,
}

impl Machine<'_> {
    /// Reads the next record of the operands into `text`, and counts it.
    #[inline]
    pub(super) fn read_main(&mut self, text: &mut Vec<u8>) -> Ran<bool> {
        loop {
            if let Some(reader) = &mut self.main_input.reader
                && reader.read(&self.terminator, text, &mut self.ending)?
            {
                for counter in [Special::RecordNumber, Special::FileRecordNumber] {
                    match &mut self.globals[counter as usize] {
                        Value::Number(count) => *count += 1.0,
                        other => *other = Value::Number(other.number() + 1.0),
                    }
                }
                return Ok(true);
            }
            self.main_input.reader = None;
            if !self.open_next_operand()? {
                return Ok(false);
            }
        }
    }

    fn open_next_operand(&mut self) -> Ran<bool> {
        let arguments = self.array(Variable::Special(Special::Arguments))?;
        while ((self.main_input.argument + 1) as f64)
            < self.special(Special::ArgumentCount).number()
        {
            self.context.task().check()?;
            self.main_input.argument += 1;
            let index = self.main_input.argument;
            let operand = self.text_of(
                arguments.borrow().get(index.to_string().as_bytes()).unwrap_or(&Value::Unset),
            )?;
            if let Some((name, value)) = split_assignment(&operand) {
                self.assign(name, value)?;
            } else if !operand.is_empty() {
                self.set_special(Special::ArgumentIndex, index);
                return self.open_operand(&operand).map(|()| true);
            }
        }
        if self.main_input.has_named_file {
            Ok(false)
        } else {
            self.open_operand(b"-").map(|()| true)
        }
    }

    fn open_operand(&mut self, name: &[u8]) -> Ran {
        self.main_input.has_named_file = true;
        let input = self.context.open_input(name).map_err(|error| {
            Failure::because(
                format_args!("fatal: cannot open file `{}' for reading", name.as_bstr()),
                error,
            )
        })?;
        self.set_special(Special::FileName, Value::text(name));
        self.set_special(Special::FileRecordNumber, 0);
        if input.stream().kind() == FileKind::Folder {
            self.context.warn(format_args!(
                "warning: command line argument `{}' is a directory: skipped",
                name.as_bstr()
            ))?;
        } else {
            self.main_input.reader = Some(Reader::new(input));
        }
        Ok(())
    }

    /// Gives 1 for a record, 0 at the end, and -1 for a file that cannot be read.
    pub(super) fn getline(&mut self, source: &GetlineSource, target: Option<&Place>) -> Ran<f64> {
        let mut text = self.buffer();
        let is_record = match source {
            GetlineSource::MainInput => self.read_main(&mut text)?,
            GetlineSource::File(name) | GetlineSource::Command(name) => {
                let name = self.text(name)?;
                self.charge(name.len())?;
                let reader =
                    self.channels.reader(&name, matches!(source, GetlineSource::Command(_)));
                let read = reader
                    .and_then(|reader| reader.read(&self.terminator, &mut text, &mut self.ending));
                self.recycle(name);
                match read {
                    Err(Failure::File(_)) => return Ok(-1.0),
                    read => read?,
                }
            }
        };
        if is_record {
            let mut value = Value::input(&text);
            self.recycle(text);
            let slot = self.keeping(&mut value, |machine| {
                target.map_or(Ok(Slot::Field(0)), |place| machine.slot(place))
            })?;
            self.store(slot, value)?;
        }
        Ok(f64::from(is_record))
    }
}
