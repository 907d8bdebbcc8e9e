//! Captured output in bounded memory: the start and the end, with all of it in a scratch file.

use std::collections::VecDeque;
use std::sync::Arc;

use belay_gate::{Caller, Gate, Open, Stream, path, printable, system};
use parking_lot::Mutex;

const MAX_FILE_SIZE: usize = 64 << 20;

pub(super) struct Kept(Arc<Mutex<Option<Keeper>>>);

struct Keeper {
    gate: Arc<Gate>,
    limit: usize,
    start: Vec<u8>,
    end: VecDeque<u8>,
    total: usize,
    file: Option<Overflow>,
}

struct Overflow {
    path: Vec<u8>,
    stream: Stream,
    caller: Caller,
    size: usize,
}

impl Kept {
    pub(super) fn new(gate: &Arc<Gate>, limit: usize) -> (Stream, Self) {
        let (gate, start, end) = (Arc::clone(gate), Vec::new(), VecDeque::new());
        let keeper =
            Arc::new(Mutex::new(Some(Keeper { gate, limit, start, end, total: 0, file: None })));
        let kept = Self(Arc::clone(&keeper));
        let stream = Stream::sink(move |bytes| {
            if let Some(keeper) = &mut *keeper.lock() {
                keeper.add(bytes);
            }
        });
        (stream, kept)
    }

    /// The output, and whether some is missing. What a job writes later is dropped.
    pub(super) fn finish(self) -> (Vec<u8>, bool) {
        self.0.lock().take().map(Keeper::finish).unwrap_or_default()
    }
}

impl Keeper {
    fn add(&mut self, bytes: &[u8]) {
        let was_within_limit = self.total <= self.limit;
        self.total = self.total.saturating_add(bytes.len());
        if self.total <= self.limit {
            return self.start.extend_from_slice(bytes);
        }
        let mut for_end = bytes;
        if was_within_limit {
            self.file = Overflow::create(&self.gate);
            self.file.iter_mut().for_each(|file| file.add(&self.start));
            let half = self.limit / 2;
            let (for_start, rest) = bytes.split_at(half.saturating_sub(self.start.len()));
            self.start.extend_from_slice(for_start);
            self.end = self.start.split_off(half).into();
            for_end = rest;
        }
        self.file.iter_mut().for_each(|file| file.add(bytes));
        let room = self.limit - self.start.len();
        self.end.extend(&for_end[for_end.len().saturating_sub(room)..]);
        self.end.drain(..self.end.len().saturating_sub(room));
    }

    fn finish(self) -> (Vec<u8>, bool) {
        if self.total <= self.limit {
            return (self.start, false);
        }
        // Cut between lines where that loses little.
        const NEAR: usize = 200;
        let (mut text, mut end) = (self.start, Vec::from(self.end));
        if let Some(back) = text.iter().rev().take(NEAR).position(|&byte| byte == b'\n') {
            text.truncate(text.len() - back);
        }
        let first_break = end.iter().take(NEAR).position(|&byte| byte == b'\n');
        end.drain(..first_break.filter(|at| at + 1 < end.len()).map_or(0, |at| at + 1));
        let missing = self.total - text.len() - end.len();
        let rest = match &self.file {
            Some(file) if file.size == self.total => {
                format!("; all of it is in {}", printable(&file.path))
            }
            Some(file) => {
                format!("; the first {} bytes are in {}", file.size, printable(&file.path))
            }
            None => String::new(),
        };
        let gap = if text.ends_with(b"\n") { "" } else { "\n" };
        text.extend(format!("{gap}[belay: {missing} bytes left out{rest}]\n").bytes());
        text.extend(end);
        (text, true)
    }
}

impl Overflow {
    fn create(gate: &Arc<Gate>) -> Option<Self> {
        let name = format!("output-{}-{:x}", system::process_id(), system::ticks());
        let path = path::join(gate.temporary_folder()?, name.as_bytes());
        let caller = Caller::new(Arc::clone(gate)).quietly();
        Some(Self { stream: caller.open(&path, Open::NEW).ok()?, path, caller, size: 0 })
    }

    fn add(&mut self, bytes: &[u8]) {
        let bytes = &bytes[..bytes.len().min(MAX_FILE_SIZE - self.size)];
        match self.stream.write_all(bytes, self.caller.task()) {
            Ok(()) => self.size += bytes.len(),
            // A file with a hole in it would mislead, so nothing more goes in.
            Err(_) => self.stream = Stream::from_bytes(Vec::new()),
        }
    }
}
