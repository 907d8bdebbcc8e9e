//! A list of anchored path rules that is quick to search.

use super::pattern::PathGlob;
use crate::sketch::Sketch;

/// A path with its sketch, which is worked out once for all lists.
pub(super) struct Probe<'a> {
    pub path: &'a [u8],
    sketch: Sketch,
}

impl Probe<'_> {
    pub fn new(path: &[u8]) -> Probe<'_> {
        Probe { path, sketch: Sketch::of_text(path) }
    }
}

/// Patterns in the order of their rules. A search runs only those whose sketch fits the path.
#[derive(Default)]
pub(super) struct Table {
    /// Kept apart from the entries, so that a search reads little memory.
    sketches: Vec<Sketch>,
    /// Each glob with the position of its rule in the policy.
    entries: Vec<(PathGlob, usize)>,
}

impl Table {
    pub fn extend(&mut self, globs: impl IntoIterator<Item = PathGlob>, rule: usize) {
        for glob in globs {
            self.sketches.push(glob.sketch());
            self.entries.push((glob, rule));
        }
    }

    pub fn entries(&self) -> &[(PathGlob, usize)] {
        &self.entries
    }

    pub fn globs(&self) -> impl Iterator<Item = &PathGlob> {
        self.entries.iter().map(|(glob, _)| glob)
    }

    /// The rules that match, from last to first.
    pub fn matches(&self, probe: &Probe) -> impl Iterator<Item = usize> {
        let mut end = self.sketches.len();
        std::iter::from_fn(move || {
            loop {
                end = self.sketches[..end].iter().rposition(|part| probe.sketch.contains(part))?;
                let (glob, rule) = &self.entries[end];
                if glob.matches(probe.path) {
                    return Some(*rule);
                }
            }
        })
    }
}
