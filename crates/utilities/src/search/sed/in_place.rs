//! `-i`: writes the result beside the original, and renames it over the original when it is whole.

use belay_gate::{Caller, Errno, Error, Metadata, Open, Stream, Task, path};
use bstr::ByteSlice;

use super::execute::{Ending, Machine};
use super::input::{Lines, report_unreadable};
use super::output::Sink;
use super::{INPUT_OUTPUT_ERROR, Settings, broken};
use crate::files::names::randomize;
use crate::support::output::Output;
use crate::{Context, Failure, Result};

const NAME_ATTEMPTS: u32 = 100;

pub(super) struct InPlace<'a> {
    pub context: &'a Context<'a>,
    /// A suffix, or a name in which `*` stands for the file's.
    pub backup: Option<&'a [u8]>,
    pub follows_links: bool,
}

impl InPlace<'_> {
    pub fn edit(&self, name: &[u8], settings: &Settings, machine: &mut Machine) -> Result<Ending> {
        let caller = &self.context.caller;
        let target = if self.follows_links { caller.real_path(name) } else { Ok(name.to_vec()) };
        let (file, target) = match target
            .and_then(|target| Ok((caller.open_read(&target)?, target)))
        {
            Ok(opened) => opened,
            Err(error) => {
                return report_unreadable(self.context, name, error).map(|()| Ending::InputEnded);
            }
        };
        let Some(&original) = file.metadata_at_open().filter(|metadata| metadata.is_file()) else {
            let message = format_args!("couldn't edit {}: not a regular file", name.as_bstr());
            return Err(Failure::fatal_with(INPUT_OUTPUT_ERROR, message));
        };
        let (caller, draft_name, draft) = self.create_beside(&target)?;
        machine.out = Sink::new(Output::new(Some(draft), self.context.task()), settings.line_end);
        let ending = machine
            .run(&mut Lines::of_open_file(self.context, settings, name, file))
            .and_then(|ending| {
                machine.flush()?;
                self.install(&caller, &draft_name, &target, &original).map(|()| ending)
            });
        if ending.is_err() {
            // The failure may be the deadline, which must not keep the draft from being removed.
            let _ = caller.with_task(Task::new(None)).quietly().remove_file(&draft_name);
        }
        ending
    }

    fn create_beside(&self, target: &[u8]) -> Result<(Caller, Vec<u8>, Stream)> {
        let folder = &target[..target.len() - path::file_name(target).len()];
        let mut attempt = 0;
        loop {
            let mut file_name = *b"sedXXXXXXXX";
            randomize(&mut file_name[3..]);
            let name = [folder, &file_name[..]].concat();
            let created = self.context.caller.for_draft(target, &file_name).and_then(|caller| {
                Ok((caller.open(&name, Open { mode: 0o600, ..Open::NEW })?, caller))
            });
            match created {
                Ok((draft, caller)) => return Ok((caller, name, draft)),
                Err(Error::Refused) => {
                    return Err(broken(
                        format_args!("couldn't edit {}", target.as_bstr()),
                        Error::Refused,
                    ));
                }
                Err(Error::Os(Errno::EXIST)) if attempt < NAME_ATTEMPTS => attempt += 1,
                Err(error) => {
                    return Err(broken(
                        format_args!("couldn't open temporary file {}", name.as_bstr()),
                        error,
                    ));
                }
            }
        }
    }

    fn install(&self, caller: &Caller, draft: &[u8], target: &[u8], original: &Metadata) -> Result {
        // Only root may give a file away, but others may still keep its group.
        let keep_owner = |user| caller.set_owner(draft, user, Some(original.group), false);
        let _ = keep_owner(Some(original.user)).or_else(|_| keep_owner(None));
        caller.set_mode(draft, original.mode, true).map_err(|error| {
            broken(format_args!("couldn't keep the mode of {}", target.as_bstr()), error)
        })?;
        let rename = |from: &[u8], to: &[u8]| {
            caller
                .rename(from, to)
                .map_err(|error| broken(format_args!("cannot rename {}", from.as_bstr()), error))
        };
        match self.backup {
            Some(template) if template.contains(&b'*') => {
                let _name =
                    self.context.task().hold(template.len().saturating_mul(target.len()))?;
                rename(target, &template.replace("*", target))?
            }
            Some(suffix) => rename(target, &[target, suffix].concat())?,
            None => {}
        }
        rename(draft, target)
    }
}
