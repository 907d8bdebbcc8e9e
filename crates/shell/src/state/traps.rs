//! The commands set by `trap`.

use std::collections::BTreeMap;
use std::sync::Arc;

/// A subshell or function can still list the traps that it does not inherit, so each trap is
/// either armed or not.
#[derive(Clone, Default)]
pub(crate) struct Traps {
    actions: Arc<BTreeMap<u8, Arc<[u8]>>>,
    armed: u128,
    /// The traps that a subshell only lists, until it sets one of its own.
    inherited: u128,
}

impl Traps {
    pub fn any_armed(&self) -> bool {
        self.armed != 0
    }

    pub fn is_armed(&self, signal: u8) -> bool {
        self.armed & (1 << signal) != 0
    }

    /// Disarms a trap, and returns its action if it was armed.
    pub fn disarm(&mut self, signal: u8) -> Option<Arc<[u8]>> {
        let action = self.is_armed(signal).then(|| self.actions.get(&signal).cloned())?;
        self.armed &= !(1 << signal);
        action
    }

    /// Arms a trap again, unless it has been removed meanwhile.
    pub fn rearm(&mut self, signal: u8) {
        self.armed |= u128::from(self.actions.contains_key(&signal)) << signal;
    }

    pub fn keep_armed(&mut self, keep: impl Fn(u8) -> bool) {
        let dropped = self.actions.keys().filter(|signal| !keep(**signal));
        self.inherited = dropped.fold(0, |mask, signal| mask | (1 << signal));
        self.armed &= !self.inherited;
    }

    /// An empty action ignores the signal, and none restores its default.
    pub fn set(&mut self, signal: u8, action: Option<&[u8]>) {
        self.disarm(signal);
        let actions = Arc::make_mut(&mut self.actions);
        let inherited = std::mem::take(&mut self.inherited);
        actions.retain(|other, action| action.is_empty() || inherited & (1 << other) == 0);
        match action {
            Some(action) => actions.insert(signal, action.into()),
            None => actions.remove(&signal),
        };
        self.rearm(signal);
    }

    pub fn size(&self) -> usize {
        self.actions.values().map(|action| action.len()).sum()
    }

    pub fn action(&self, signal: u8) -> Option<&[u8]> {
        self.actions.get(&signal).map(Arc::as_ref)
    }
}
