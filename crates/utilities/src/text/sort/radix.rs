//! Sorting byte strings seven bytes at a time.
//!
//! Each entry carries the bytes that are being compared as one integer, so that most of the work
//! never looks at the strings themselves.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use belay_gate::{Stage, Stop, Task};

const STRIDE: usize = 7;
/// The most entries that are sorted between two chances to cancel.
const LARGEST_PIECE: usize = 1 << 17;
/// Fewer entries than this are not worth a second thread.
const SMALLEST_SHARE: usize = 1 << 13;
/// This many are sorted by comparing their strings whole.
const FEW: usize = 12;
const FITS_CACHE: usize = 1 << 11;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// The next seven bytes, and then how many bytes are left, up to eight.
    window: u64,
    start: u32,
    length: u32,
}

impl Entry {
    /// `range` must lie within the first 4 GiB of `strings`.
    #[inline]
    pub fn new(strings: &[u8], range: Range<usize>) -> Self {
        let (start, length) = (range.start as u32, range.len() as u32);
        Self { window: window(&strings[range]), start, length }
    }

    pub fn start(&self) -> usize {
        self.start as usize
    }

    #[inline]
    pub fn bytes<'a>(&self, strings: &'a [u8]) -> &'a [u8] {
        &strings[self.start()..][..self.length as usize]
    }

    fn has_more(&self) -> bool {
        usize::from(self.window as u8) > STRIDE
    }
}

/// Reads a little of each string, so that the cache misses overlap instead of following each other.
#[inline]
pub(super) fn fetch(entries: &[Entry], strings: &[u8], depth: usize) {
    let ends = |entry: &Entry| {
        let rest = &entry.bytes(strings)[depth..];
        rest.first().zip(rest.last()).map_or(0, |(first, last)| first ^ last)
    };
    std::hint::black_box(entries.iter().map(ends).fold(0, |all, one| all ^ one));
}

#[inline]
fn window(bytes: &[u8]) -> u64 {
    let mut window = [0; 8];
    match bytes.first_chunk() {
        Some(first) => window = *first,
        None => window[..bytes.len()].copy_from_slice(bytes),
    }
    window[STRIDE] = bytes.len().min(8) as u8;
    u64::from_be_bytes(window)
}

/// Entries that agree in their first `depth` bytes, and whose windows start there.
struct Piece<'a> {
    entries: &'a mut [Entry],
    depth: usize,
}

#[derive(Clone, Copy)]
struct Sorter<'a> {
    strings: &'a [u8],
    is_stable: bool,
}

/// When it is stable, equal strings stay in the order of their places in `strings`.
pub(super) fn sort(
    entries: &mut [Entry],
    strings: &[u8],
    is_stable: bool,
    most_threads: usize,
    task: &Task,
) -> Result<(), Stop> {
    let (sorter, count) = (Sorter { strings, is_stable }, entries.len());
    let whole = Piece { entries, depth: 0 };
    if count < 2 * SMALLEST_SHARE {
        return sorter.finish(whole, task);
    }
    let threads = task.parallelism().min(most_threads).min(count / SMALLEST_SHARE);
    let pieces = sorter.divide(whole, (count / (2 * threads)).min(LARGEST_PIECE), task)?;
    let pieces = Mutex::new(pieces);
    let take = || pieces.lock().unwrap_or_else(PoisonError::into_inner).pop();
    let work =
        |task: &Task| std::iter::from_fn(take).try_for_each(|piece| sorter.finish(piece, task));
    let stages = (0..threads).map(|_| -> Stage<_> {
        Box::new(|task| {
            task.before_blocking();
            work(&task)
        })
    });
    // A worker only fails by being stopped, and what one that never started has left is done here.
    task.run_together(stages.collect())?;
    work(task).and_then(|()| task.check())
}

impl Sorter<'_> {
    /// Splits `whole` into pieces of at most `largest` that can be sorted apart.
    fn divide<'e>(
        self,
        whole: Piece<'e>,
        largest: usize,
        task: &Task,
    ) -> Result<Vec<Piece<'e>>, Stop> {
        let (mut pending, mut pieces) = (vec![whole], Vec::new());
        while let Some(piece) = pending.pop() {
            task.check()?;
            if piece.entries.len() <= largest {
                pieces.push(piece);
                continue;
            }
            let Piece { entries, depth } = piece;
            let pivot = sampled_median(entries);
            let (less, rest) = partition(entries, |window| window < pivot);
            let (equal, greater) = partition(rest, |window| window == pivot);
            pending.extend([less, greater].map(|entries| Piece { entries, depth }));
            pending.extend(self.deepen(equal, depth));
        }
        Ok(pieces)
    }

    fn finish(self, piece: Piece, task: &Task) -> Result<(), Stop> {
        let mut pending = vec![piece];
        while let Some(Piece { entries, depth }) = pending.pop() {
            task.check()?;
            entries.sort_unstable_by_key(|entry| entry.window);
            let ties = entries.chunk_by_mut(|one, other| one.window == other.window);
            pending.extend(ties.filter_map(|tied| self.deepen(tied, depth)));
        }
        Ok(())
    }

    /// Finishes entries whose windows are equal, or moves their windows on to where they differ.
    fn deepen(self, tied: &mut [Entry], depth: usize) -> Option<Piece<'_>> {
        let [first, others @ ..] = &*tied else { return None };
        if others.is_empty() {
            return None;
        }
        if !first.has_more() {
            if self.is_stable {
                tied.sort_unstable_by_key(|entry| entry.start);
            }
            return None;
        }
        let depth = depth + STRIDE;
        let rest = |entry: &Entry| &entry.bytes(self.strings)[depth..];
        if tied.len() <= FITS_CACHE {
            fetch(tied, self.strings, depth);
        }
        if tied.len() <= FEW {
            tied.sort_unstable_by_key(|entry| (rest(entry), entry.start));
            return None;
        }
        let mut common = rest(first);
        for other in others {
            if common.is_empty() {
                break;
            }
            if !rest(other).starts_with(common) {
                common =
                    &common[..common.iter().zip(rest(other)).take_while(|(a, b)| a == b).count()];
            }
        }
        for entry in tied.iter_mut() {
            entry.window = window(&rest(entry)[common.len()..]);
        }
        Some(Piece { entries: tied, depth: depth + common.len() })
    }
}

fn sampled_median(entries: &[Entry]) -> u64 {
    let mut sample: [u64; 63] =
        std::array::from_fn(|index| entries[entries.len() / 63 * index].window);
    *sample.select_nth_unstable(31).1
}

/// Without branches, because the outcome of each comparison is a toss-up.
fn partition(
    entries: &mut [Entry],
    goes_first: impl Fn(u64) -> bool,
) -> (&mut [Entry], &mut [Entry]) {
    let mut boundary = 0;
    for index in 0..entries.len() {
        let moves = goes_first(entries[index].window);
        entries.swap(boundary, index);
        boundary += usize::from(moves);
    }
    entries.split_at_mut(boundary)
}
