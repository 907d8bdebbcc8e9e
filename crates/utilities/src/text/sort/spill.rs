//! Sorted runs in temporary files, for input that is too large to hold.

use std::hash::{BuildHasher, RandomState};

use belay_gate::{Open, Stream, Whence, path};

use super::batch::Batch;
use super::merge::{Source, merge};
use super::settings::Settings;
use crate::support::input::MAX_HELD;
use crate::support::output::Output;
use crate::{Context, Result};

const SMALLEST_BUFFER: u64 = 1 << 16;
/// This many runs are merged into one, which bounds the open files.
const MOST_RUNS: usize = 64;

pub(super) struct Runs<'a> {
    context: &'a Context<'a>,
    settings: &'a Settings<'a>,
    files: Vec<Stream>,
    /// How large a batch may grow.
    bound: usize,
}

impl<'a> Runs<'a> {
    pub fn new(context: &'a Context, settings: &'a Settings) -> Self {
        let bound =
            settings.buffer_size.unwrap_or(u64::MAX).clamp(SMALLEST_BUFFER, MAX_HELD as u64);
        Self { context, settings, files: Vec::new(), bound: bound as usize }
    }

    /// Empties `batch` into a run if it has grown too large.
    #[inline]
    pub fn relieve(&mut self, batch: &mut Batch) -> Result {
        if batch.size() <= self.bound { Ok(()) } else { self.spill(batch) }
    }

    /// Writes everything in order, given the last batch, sorted.
    pub fn finish(mut self, batch: Batch, out: &Output) -> Result {
        if self.files.is_empty() {
            return batch.write(out);
        }
        let file = self.create()?.ok_or_else(|| self.too_large())?;
        self.add(file, |_, run| batch.write(run))?;
        drop(batch);
        self.merge_into(out)
    }

    fn spill(&mut self, batch: &mut Batch) -> Result {
        let Some(file) = self.create()? else {
            // A smaller bound was only a wish.
            self.bound = MAX_HELD;
            return if batch.size() <= MAX_HELD { Ok(()) } else { Err(self.too_large()) };
        };
        batch.sort(self.context.task())?;
        self.add(file, |_, run| batch.write(run))?;
        batch.clear();
        if self.files.len() >= MOST_RUNS {
            let file = self.create()?.ok_or_else(|| self.too_large())?;
            self.add(file, Self::merge_into)?;
        }
        Ok(())
    }

    fn add(&mut self, file: Stream, fill: impl FnOnce(&mut Self, &Output) -> Result) -> Result {
        let run = Output::new(Some(file.clone()), self.context.task());
        fill(self, &run)?;
        run.flush()?;
        file.seek(Whence::Start(0))?;
        self.files.push(file);
        Ok(())
    }

    fn merge_into(&mut self, out: &Output) -> Result {
        let source = |file| Source { name: b"temporary file", input: self.context.input(file) };
        merge(self.files.drain(..).map(source).collect(), self.settings, out)
    }

    /// A file that has no name any more, so nothing is left behind however the run ends.
    fn create(&self) -> Result<Option<Stream>> {
        let folder = self.settings.temporary_folder.map(Vec::from);
        let folder = folder.or_else(|| self.context.variable("TMPDIR")).filter(|f| !f.is_empty());
        let name = format!("sort{:016x}", RandomState::new().hash_one(0));
        let path = path::join(folder.as_deref().unwrap_or(b"/tmp"), name.as_bytes());
        let caller = self.context.caller.quietly();
        let created = caller.open(&path, Open { read: true, mode: 0o600, ..Open::NEW });
        match created.and_then(|file| caller.remove_file(&path).map(|()| file)) {
            Ok(file) => Ok(Some(file)),
            Err(error) => Ok(error.unless_stopped().map(|_| None)?),
        }
    }

    fn too_large(&self) -> crate::Failure {
        self.context.task().exceed("sort memory").into()
    }
}
