//! How large a buffer is worth having.
//!
//! The first touch of a page costs more than a system call does. So a buffer starts small, and
//! grows only once enough has gone through it to pay for that.

const FIRST_SIZE: usize = 1 << 13;
/// How many times a buffer's size must have gone by.
const PAYBACK: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Ramp {
    passed: usize,
}

impl Ramp {
    pub fn new() -> Self {
        Self { passed: 0 }
    }

    pub fn after(self, count: usize) -> Self {
        Self { passed: self.passed.saturating_add(count) }
    }

    pub fn size(self, largest: usize) -> usize {
        1 << (self.passed / PAYBACK).clamp(FIRST_SIZE, largest).ilog2()
    }
}
