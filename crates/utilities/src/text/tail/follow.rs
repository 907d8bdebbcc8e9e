//! `tail -f`, by polling.

use std::time::Duration;

use belay_gate::{Errno, FileId, FileKind, Stream, Whence};

use super::{FollowBy, Settings};
use crate::support::quote;
use crate::text::ends::{Sections, shown_name};
use crate::{Context, Failure, Result};

pub(super) struct Followed<'a> {
    name: &'a [u8],
    stream: Option<Stream>,
    is_given_up: bool,
}

impl<'a> Followed<'a> {
    pub fn new(context: &Context, name: &'a [u8], stream: Option<Stream>) -> Result<Self> {
        let is_given_up = stream.as_ref().is_some_and(|open| open.kind() == FileKind::Folder);
        if is_given_up {
            context.fail(format_args!(
                "{}: cannot follow end of this type of file; giving up on this name",
                quote::if_needed(shown_name(name))
            ))?;
        }
        Ok(Self { name, stream: stream.filter(|_| !is_given_up), is_given_up })
    }

    fn id(&self) -> Option<FileId> {
        Some(self.stream.as_ref()?.metadata_at_open()?.id)
    }
}

pub(super) struct Follower<'a> {
    pub sections: Sections<'a>,
    pub settings: Settings,
    /// The file whose heading was printed last.
    pub current: usize,
}

impl Follower<'_> {
    pub fn follow(&mut self, files: &mut [Followed]) -> Result {
        let (context, mut block) = (self.sections.context, vec![0; 1 << 16]);
        loop {
            let may_return = |file: &Followed| self.settings.retries && !file.is_given_up;
            if !files.iter().any(|file| file.stream.is_some() || may_return(file)) {
                return Err(Failure::fatal("no files remaining"));
            }
            let mut is_idle = true;
            for (index, file) in files.iter_mut().enumerate() {
                let length = self.read(file, &mut block)?;
                if length == 0 {
                    self.look_up_again(file)?;
                    continue;
                }
                if std::mem::replace(&mut self.current, index) != index {
                    self.sections.begin(file.name)?;
                }
                context.out.write(&block[..length])?;
                is_idle = false;
            }
            context.out.flush()?;
            if context.out.stream().is_some_and(Stream::has_lost_reader) {
                return Err(belay_gate::Stop::BrokenPipe.into());
            }
            if is_idle {
                context.task().sleep(self.settings.interval.max(Duration::from_millis(1)))?;
            }
        }
    }

    fn read(&self, file: &Followed, block: &mut [u8]) -> Result<usize> {
        let context = self.sections.context;
        let Some(stream) = file.stream.as_ref().filter(|open| open.is_ready()) else {
            return Ok(0);
        };
        let length = stream.read(block, context.task())?;
        let is_at_end = length == 0 && stream.kind() == FileKind::File;
        if is_at_end && stream.metadata()?.size < stream.seek(Whence::Current(0))? {
            let name = quote::if_needed(shown_name(file.name));
            context.warn(format_args!("{name}: file truncated"))?;
            stream.seek(Whence::Start(0))?;
        }
        Ok(length)
    }

    /// Notices that the name has come, has gone or now leads to another file.
    fn look_up_again(&self, file: &mut Followed) -> Result {
        let is_wanted = match file.stream {
            Some(_) => self.settings.follow == Some(FollowBy::Name) && file.id().is_some(),
            None => self.settings.retries && !file.is_given_up,
        };
        if !is_wanted {
            return Ok(());
        }
        let context = self.sections.context;
        let name = quote::always(file.name);
        let opened = match context.caller.metadata(file.name) {
            Ok(metadata) if Some(metadata.id) == file.id() => return Ok(()),
            Ok(metadata) if metadata.is_folder() => Err(Errno::ISDIR.into()),
            found => found.and_then(|_| context.caller.open_read(file.name)),
        };
        match opened {
            Ok(stream) => {
                let what = if file.stream.is_some() { "been replaced" } else { "appeared" };
                file.stream = Some(stream);
                context.warn(format_args!("{name} has {what};  following new file"))
            }
            Err(error) => {
                let error = error.unless_stopped()?;
                // Trying again would repeat the question or the refusal for ever.
                file.is_given_up = error == belay_gate::Error::Refused;
                match (file.stream.take(), self.settings.retries) {
                    (None, _) => Ok(()),
                    (_, true) => context.warn(format!("{name} has become inaccessible: {error}")),
                    (_, false) => context.report(quote::if_needed(file.name), error),
                }
            }
        }
    }
}
