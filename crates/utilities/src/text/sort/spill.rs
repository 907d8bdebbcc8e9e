//! Sorted runs in temporary files, for input that is too large to hold.

use std::hash::{BuildHasher, RandomState};

use belay_gate::{Lease, Limit, Open, Stream, Whence, path};

use super::batch::Batch;
use super::merge::{Source, merge};
use super::settings::Settings;
use crate::support::output::Output;
use crate::{Context, Result};

const SMALLEST_BUFFER: u64 = 1 << 16;
const USUAL_BUFFER: u64 = 256 << 20;
/// More text than this misses the caches so often that writing runs and merging them is quicker.
const USUAL_TEXT: usize = 64 << 20;
/// Offsets into a batch have 32 bits.
const LARGEST_BUFFER: usize = 2 << 30;
/// How much a batch grows between two looks at the session's memory.
const STEP: usize = 1 << 16;
/// This many runs are merged into one, which bounds the open files.
const MOST_RUNS: usize = 64;

pub(super) struct Runs<'a> {
    context: &'a Context<'a>,
    settings: &'a Settings<'a>,
    files: Vec<Stream>,
    /// How large a batch may grow.
    bound: usize,
    can_spill: bool,
    /// The size that `lease` covers. An emptied batch keeps its memory.
    covered: usize,
    lease: Lease,
}

impl<'a> Runs<'a> {
    pub fn new(context: &'a Context, settings: &'a Settings) -> Self {
        let bound = settings.buffer_size.unwrap_or(USUAL_BUFFER);
        Self {
            context,
            settings,
            files: Vec::new(),
            bound: bound.clamp(SMALLEST_BUFFER, LARGEST_BUFFER as u64) as usize,
            can_spill: true,
            covered: STEP,
            lease: Lease::default(),
        }
    }

    /// Empties `batch` into a run if it has grown too large.
    #[inline]
    pub fn relieve(&mut self, batch: &mut Batch) -> Result {
        if batch.size() <= self.covered { Ok(()) } else { self.grow_or_spill(batch) }
    }

    /// A quarter of the session's memory is left to others, if a run can be written instead.
    fn grow_or_spill(&mut self, batch: &mut Batch) -> Result {
        let (task, size) = (self.context.task(), batch.size());
        let is_tight = task.spare_memory() < task.limit(Limit::Memory) / 4;
        let is_slow = self.settings.buffer_size.is_none() && batch.text_size() > USUAL_TEXT;
        if (size > self.bound || self.can_spill && (is_tight || is_slow)) && self.spill(batch)? {
            return Ok(());
        }
        if size > LARGEST_BUFFER {
            return Err(self.too_large());
        }
        self.covered = (size + STEP).min(self.bound);
        Ok(self.lease.cover(self.covered, task)?)
    }

    /// Writes everything in order, given the last batch, sorted.
    pub fn finish(mut self, batch: Batch, out: &Output) -> Result {
        if self.files.is_empty() {
            return batch.write(out);
        }
        let file = self.create()?.ok_or_else(|| self.too_large())?;
        self.add(file, |_, run| batch.write(run))?;
        drop(batch);
        self.lease = Lease::default();
        self.merge_into(out)
    }

    /// Says whether there was a place to write to.
    fn spill(&mut self, batch: &mut Batch) -> Result<bool> {
        let Some(file) = self.create()? else {
            // A smaller bound was only a wish.
            (self.bound, self.can_spill) = (LARGEST_BUFFER, false);
            return Ok(false);
        };
        batch.sort(self.context.task())?;
        self.add(file, |_, run| batch.write(run))?;
        batch.clear();
        if self.files.len() >= MOST_RUNS {
            let file = self.create()?.ok_or_else(|| self.too_large())?;
            self.add(file, Self::merge_into)?;
        }
        Ok(true)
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
        self.context.task().exceed(Limit::Memory).into()
    }
}
