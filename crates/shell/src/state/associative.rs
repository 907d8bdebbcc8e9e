//! Associative arrays that list their keys in bash's order, which scripts come to rely on.

use std::cmp::Reverse;
use std::collections::HashMap;

#[derive(Clone, Default)]
pub(crate) struct Associative {
    /// Each value comes with the time at which its key was added.
    entries: HashMap<Vec<u8>, (u64, Vec<u8>)>,
    clock: u64,
}

impl Associative {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn get(&self, key: &[u8]) -> Option<&Vec<u8>> {
        self.entries.get(key).map(|(_, value)| value)
    }

    pub fn entry(&mut self, key: Vec<u8>) -> &mut Vec<u8> {
        self.clock += 1;
        &mut self.entries.entry(key).or_insert((self.clock, Vec::new())).1
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Vec<u8>, &Vec<u8>)> {
        self.entries.iter().map(|(key, (_, value))| (key, value))
    }

    pub fn remove(&mut self, key: &[u8]) {
        self.entries.remove(key);
    }

    /// Keys and values by hash bucket, newest first within one.
    pub fn ordered(&self) -> Vec<(&Vec<u8>, &Vec<u8>)> {
        let mut buckets = 1024;
        while self.len() > 2 * buckets {
            buckets *= 4;
        }
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries
            .sort_by_cached_key(|(key, (added, _))| (fnv(key) as usize % buckets, Reverse(*added)));
        entries.into_iter().map(|(key, (_, value))| (key, value)).collect()
    }
}

/// FNV-1 over signed characters.
pub(super) fn fnv(key: &[u8]) -> u32 {
    key.iter().fold(2_166_136_261, |hash: u32, byte| {
        hash.wrapping_mul(16_777_619) ^ i32::from(byte.cast_signed()).cast_unsigned()
    })
}
