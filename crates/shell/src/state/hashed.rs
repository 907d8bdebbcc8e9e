//! The commands that have been found on `PATH`, which `hash` shows.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::associative::fnv;

#[derive(Clone)]
struct Entry {
    /// An in-process utility needs no file, so none is looked for until it is to be shown.
    file: Option<Arc<[u8]>>,
    hits: u32,
}

#[derive(Clone, Default)]
pub(crate) struct Hashed(Arc<FxHashMap<Arc<[u8]>, Entry>>);

impl Hashed {
    pub fn contains(&self, name: &[u8]) -> bool {
        self.0.contains_key(name)
    }

    pub fn file(&self, name: &[u8]) -> Option<&[u8]> {
        self.0.get(name)?.file.as_deref()
    }

    pub fn insert(&mut self, name: &[u8], file: Option<&[u8]>) {
        Arc::make_mut(&mut self.0)
            .insert(name.into(), Entry { file: file.map(Arc::from), hits: 0 });
    }

    pub fn count_hit(&mut self, name: &[u8]) {
        if let Some(entry) = Arc::make_mut(&mut self.0).get_mut(name) {
            entry.hits = entry.hits.saturating_add(1);
        }
    }

    /// Says whether it was there.
    pub fn remove(&mut self, name: &[u8]) -> bool {
        Arc::make_mut(&mut self.0).remove(name).is_some()
    }

    /// Names and their hits, in bash's order.
    pub fn listed(&self) -> Vec<(&[u8], u32)> {
        const BUCKETS: u32 = 256;
        let mut all: Vec<_> = self.0.iter().map(|(name, entry)| (&**name, entry.hits)).collect();
        all.sort_unstable_by_key(|(name, _)| (fnv(name) % BUCKETS, *name));
        all
    }

    /// Roughly the memory that it takes.
    pub fn size(&self) -> usize {
        self.0
            .iter()
            .map(|(name, entry)| 128 + name.len() + entry.file.as_deref().map_or(0, <[u8]>::len))
            .sum()
    }
}
