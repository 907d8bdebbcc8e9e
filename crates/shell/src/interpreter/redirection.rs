//! Redirections.

use std::sync::Arc;

use belay_gate::{Errno, Error, FileKind, Open, Stream};
use belay_policy::{Confine, Host};
use belay_syntax::tree::{Command, Descriptor, FileMode, Redirect, Redirection, Word};
use bstr::ByteSlice;

use super::{Flow, Shell, Unwind};
use crate::expand::text::{decimal, parse_number};
use crate::state::Flag;

/// Where the numbers that the shell picks, as for `{name}>file`, start.
pub(super) const FIRST_SPARE_DESCRIPTOR: u32 = 10;

/// A script can hold no more descriptors than a process usually can.
const DESCRIPTOR_LIMIT: u32 = 1024;

/// Descriptors and what they were, oldest change first.
type Saved = Vec<(u32, Option<Stream>)>;

/// Whether a redirection to `path` means a socket, and no file.
pub(crate) fn names_connection(path: &[u8]) -> bool {
    path.starts_with(b"/dev/tcp/") || path.starts_with(b"/dev/udp/")
}

fn descriptor_number(text: &[u8]) -> Option<u32> {
    text.iter().all(u8::is_ascii_digit).then(|| parse_number(text))?
}

/// Whether the word after `>&` is `-`, `N` or `N-`, and so not the name of a file.
pub(crate) fn names_descriptor(target: &[u8]) -> bool {
    !target.is_empty() && target.strip_suffix(b"-").unwrap_or(target).iter().all(u8::is_ascii_digit)
}

impl Shell {
    /// Runs `body` with the redirections in force. If one fails, it does not run, and fails.
    pub(crate) fn redirected(
        &mut self,
        redirections: &[Redirection],
        body: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        let mut saved = Saved::new();
        let flow = match redirections.iter().try_for_each(|each| self.redirect(each, &mut saved)) {
            Ok(()) => {
                let is_final =
                    |last: &Arc<Command>| std::ptr::eq(&*last.redirections, redirections);
                if self.final_command.as_ref().is_some_and(is_final) {
                    saved.clear();
                }
                body(self)
            }
            Err(Unwind::Abort(status)) => Ok(status),
            Err(other) => Err(other),
        };
        if !std::mem::take(&mut self.keeps_redirections) {
            saved
                .into_iter()
                .rev()
                .for_each(|(number, old)| drop(self.caller.set_descriptor(number, old)));
        }
        flow
    }

    fn redirect(&mut self, redirection: &Redirection, saved: &mut Saved) -> Flow<()> {
        let descriptor = &redirection.descriptor;
        let (default, stream) = match &redirection.action {
            Redirect::File(mode, word) => {
                let path = self.redirection_target(word)?;
                return self.redirect_to_file(descriptor, *mode, &path, saved);
            }
            Redirect::DuplicateInput(word) => return self.duplicate(descriptor, 0, word, saved),
            Redirect::DuplicateOutput(word) => return self.duplicate(descriptor, 1, word, saved),
            Redirect::HereString(word) => {
                let mut text = self.expand_text(word)?;
                text.push(b'\n');
                (0, Stream::holding(text, self.caller.task())?)
            }
            Redirect::HereDocument(document) => {
                (0, Stream::holding(self.expand_text(document.body())?, self.caller.task())?)
            }
        };
        self.install(descriptor, default, Some(stream), saved)
    }

    fn redirection_target(&mut self, word: &Word) -> Flow<Vec<u8>> {
        match <[Vec<u8>; 1]>::try_from(self.expand_words(std::slice::from_ref(word))?) {
            Ok([target]) => Ok(target),
            Err(_) => self.fail(format_args!("{}: ambiguous redirect", word.text.as_bstr())),
        }
    }

    fn redirect_to_file(
        &mut self,
        descriptor: &Descriptor,
        mode: FileMode,
        path: &[u8],
        saved: &mut Saved,
    ) -> Flow<()> {
        let stream = self.open_for(mode, path)?;
        if matches!(mode, FileMode::WriteBoth | FileMode::AppendBoth) {
            self.install(&Descriptor::Default, 2, Some(stream.clone()), saved)?;
        }
        let default = u32::from(!matches!(mode, FileMode::Read | FileMode::ReadWrite));
        self.install(descriptor, default, Some(stream), saved)
    }

    fn open_for(&self, mode: FileMode, path: &[u8]) -> Flow<Stream> {
        if names_connection(path) {
            return self.connect(path);
        }
        if self.open_id.is_some()
            && self.probe(path, true).is_some_and(|file| file.kind == FileKind::Fifo)
        {
            self.settle_on_own_id();
        }
        let is_protected = self.options.has(Flag::NoClobber)
            && matches!(mode, FileMode::Write | FileMode::WriteBoth)
            && self.probe(path, true).is_none_or(|file| file.is_file());
        let how = match mode {
            FileMode::Read => Open::READ,
            FileMode::ReadWrite => Open::READ_WRITE,
            FileMode::Append | FileMode::AppendBoth => Open::APPEND,
            _ if is_protected => Open::NEW,
            FileMode::Write | FileMode::WriteBoth | FileMode::Clobber => Open::REPLACE,
        };
        self.caller.open(path, how).or_else(|error| match error {
            Error::Os(Errno::EXIST) => {
                self.fail(format_args!("{}: cannot overwrite existing file", path.as_bstr()))
            }
            _ => self.fail_on(path.as_bstr(), error),
        })
    }

    /// `/dev/tcp/HOST/PORT`. The network's rules are those of supervised programs, so it needs them.
    fn connect(&self, path: &[u8]) -> Flow<Stream> {
        let (policy, shown) = (self.caller.gate().policy(), path.as_bstr());
        let is_supported = policy.programs() && policy.confine() == Confine::Full;
        let Some(target) = path.strip_prefix(b"/dev/tcp/").filter(|_| is_supported) else {
            return self.fail(format_args!("{shown}: network redirections are not supported"));
        };
        let parsed = target.to_str().ok().and_then(|it| it.split_once('/'));
        let parsed = parsed.and_then(|(host, port)| Some((Host::parse(host)?, port.parse().ok()?)));
        let Some((host, port @ 1..)) = parsed else {
            return self.fail(format_args!("{shown}: not a host and a port number"));
        };
        self.processes
            .programs
            .dial(&self.caller, &host, port)
            .or_else(|error| self.fail_on(shown, error))
    }

    /// `n>&m`, `n>&-`, `n>&m-` and `>&file`, and the same with `<`.
    fn duplicate(
        &mut self,
        descriptor: &Descriptor,
        default: u32,
        word: &Word,
        saved: &mut Saved,
    ) -> Flow<()> {
        let target = self.redirection_target(word)?;
        if target == b"-" {
            return self.install(descriptor, default, None, saved);
        }
        if !names_descriptor(&target) {
            if default == 1 && matches!(descriptor, Descriptor::Default | Descriptor::Number(1)) {
                return self.redirect_to_file(descriptor, FileMode::WriteBoth, &target, saved);
            }
            return self.fail(format_args!("{}: ambiguous redirect", word.text.as_bstr()));
        }
        let (digits, moves) =
            target.strip_suffix(b"-").map_or((&*target, false), |digits| (digits, true));
        let Some(source) = parse_number(digits) else {
            return self.fail_on(digits.as_bstr(), Errno::BADF.into());
        };
        if *descriptor == Descriptor::Number(source)
            || (*descriptor == Descriptor::Default && source == default)
        {
            return Ok(());
        }
        let Some(stream) = self.caller.descriptor(source).cloned() else {
            return self.fail_on(source, Errno::BADF.into());
        };
        if moves {
            self.install(&Descriptor::Number(source), source, None, saved)?;
        }
        self.install(descriptor, default, Some(stream), saved)
    }

    fn install(
        &mut self,
        descriptor: &Descriptor,
        default: u32,
        stream: Option<Stream>,
        saved: &mut Saved,
    ) -> Flow<()> {
        let number = match descriptor {
            Descriptor::Default => default,
            Descriptor::Number(number) => *number,
            Descriptor::Variable(name) => return self.install_named(name, stream, saved),
        };
        if number >= DESCRIPTOR_LIMIT {
            return self.fail_on(number, Errno::BADF.into());
        }
        saved.push((number, self.caller.set_descriptor(number, stream)));
        Ok(())
    }

    /// A descriptor named by a variable outlasts its command, unless `varredir_close` is on.
    fn install_named(
        &mut self,
        name: &[u8],
        stream: Option<Stream>,
        saved: &mut Saved,
    ) -> Flow<()> {
        let number = if stream.is_some() {
            let number = self.caller.free_descriptor(FIRST_SPARE_DESCRIPTOR);
            if number >= DESCRIPTOR_LIMIT {
                return self.fail_on(name.as_bstr(), Errno::MFILE.into());
            }
            self.assign(name, decimal(number))?;
            saved.extend(self.options.has(Flag::VarRedirClose).then_some((number, None)));
            number
        } else {
            let location = self.locate_text(name)?;
            let Some(number) = self.fetch(&location).and_then(|text| descriptor_number(&text))
            else {
                return self.fail(format_args!("{}: ambiguous redirect", name.as_bstr()));
            };
            number
        };
        self.caller.set_descriptor(number, stream);
        Ok(())
    }
}
