//! Keeps a program to the session's memory and deadline. Its values are counted now and then, since
//! a lease on each would cost more than most of them do.

use std::rc::Rc;

use belay_gate::{Lease, Limit, Stop};
use foldhash::HashSet;

use super::machine::{Machine, Ran};
use super::value::Value;

/// The memory in use is counted again once as much again has been stored, within these bounds.
const CENSUS_INTERVAL: (usize, usize) = (1 << 20, 64 << 20);
/// Work on a text up to this length is not worth a look at the clock.
pub(super) const SHORT_TEXT: usize = 256;

pub(super) struct Census {
    /// How much more may be stored before the memory in use is counted again.
    until_next: usize,
    lease: Lease,
}

impl Census {
    pub fn new(lease: Lease) -> Self {
        Self { until_next: CENSUS_INTERVAL.0, lease }
    }
}

impl Machine<'_> {
    /// Fails if `length` is more than any string may have.
    #[inline]
    pub fn bound(&self, length: usize) -> Result<(), Stop> {
        self.context.task().within(Limit::LineLength, length)?;
        self.pace(length)
    }

    /// Even with no loop, a program can work on one long text any number of times.
    #[inline]
    pub fn pace(&self, length: usize) -> Result<(), Stop> {
        if length > SHORT_TEXT { self.context.task().check() } else { Ok(()) }
    }

    /// Counts a buffer for as long as it waits for an expression, which may be recursive.
    #[inline]
    pub fn hold(&self, buffer: &[u8]) -> Result<Lease, Stop> {
        self.context.task().hold(buffer.len())
    }

    /// Puts `value` where the census finds it. Whoever does so takes it off `locals` again.
    #[inline]
    pub fn push(&mut self, value: Value) -> Ran {
        let size = size_of::<Value>() + value.unshared_length();
        self.locals.push(value);
        self.charge(size)
    }

    /// Does `work`, which may be recursive, with `value` counted meanwhile.
    #[inline]
    pub fn keeping<T>(
        &mut self,
        value: &mut Value,
        work: impl FnOnce(&mut Self) -> Ran<T>,
    ) -> Ran<T> {
        if value.bytes().len() <= SHORT_TEXT {
            return work(self);
        }
        let result = self.push(std::mem::take(value)).and_then(|()| work(self));
        *value = self.locals.pop().unwrap_or_default();
        result
    }

    /// Notes that `bytes` more may be in use.
    #[inline]
    pub fn charge(&mut self, bytes: usize) -> Ran {
        self.census.until_next = self.census.until_next.saturating_sub(bytes);
        if self.census.until_next > 0 { Ok(()) } else { self.take_census() }
    }

    fn take_census(&mut self) -> Ran {
        let task = self.context.task();
        task.check()?;
        let mut size = self.channels.held() + self.record.size() + self.ending.len();
        // An array that is passed down a recursion is measured once.
        let mut arrays = HashSet::default();
        for value in self.globals.iter().chain(&self.locals) {
            size += match value {
                Value::Array(array) if arrays.insert(Rc::as_ptr(array)) => array.borrow().size(),
                value => value.size(),
            };
        }
        self.census.until_next = size.clamp(CENSUS_INTERVAL.0, CENSUS_INTERVAL.1);
        Ok(self.census.lease.cover(size, task)?)
    }
}
