//! Keeping a shell within the policy's limits.

use std::sync::Arc;

use belay_gate::{Lease, Limit, Stop, stack};

use super::{Flow, Frame, Shell};
use crate::state::{Variable, size_of_words};

/// Roughly what an entry of a table costs, beside its text.
const ENTRY_SIZE: usize = 128;

impl Shell {
    #[inline]
    pub(crate) fn limit(&self, limit: Limit) -> usize {
        self.caller.task().limit(limit)
    }

    /// Stops the run if `amount` is past `limit`.
    #[inline]
    pub(crate) fn within(&self, limit: Limit, amount: usize) -> Flow<()> {
        Ok(self.caller.task().within(limit, amount)?)
    }

    /// Counts `bytes` as the session's memory, for as long as the result is kept.
    #[inline]
    pub(crate) fn hold(&self, bytes: usize) -> Result<Lease, Stop> {
        self.caller.task().hold(bytes)
    }

    /// Runs `inner` one level deeper, with room on the stack.
    pub(crate) fn descend<T>(&mut self, inner: impl FnOnce(&mut Self) -> Flow<T>) -> Flow<T> {
        self.within(Limit::Nesting, self.nesting + 1)?;
        self.nesting += 1;
        let result = stack::with_room(|growth| {
            let _stack = self.hold(growth)?;
            inner(self)
        });
        self.nesting -= 1;
        result
    }

    /// Drops what is deep, for a caller that has made room on the stack.
    pub(crate) fn drop_trees(&mut self) {
        (self.functions, self.traced_command) = Default::default();
    }

    /// Counts a variable that may have grown. One that is past a limit loses its value.
    pub(crate) fn account_for(&mut self, name: &[u8]) -> Flow<()> {
        Ok(self.variables.entry(name).account(name, self.caller.task())?)
    }

    /// Stops the run unless there is room to show `variable` quoted, which can quadruple it.
    pub(crate) fn make_room_to_quote(&self, variable: &Variable) -> Flow<()> {
        Ok(self.hold(4 * variable.size()).map(drop)?)
    }

    /// Comes before `bytes` are added to the aliases, the traps, the folder stack or the hash table.
    pub(crate) fn make_room_in_tables(&mut self, bytes: usize) -> Flow<()> {
        let entries = self.aliases.iter();
        let size: usize = entries.map(|(name, text)| ENTRY_SIZE + name.len() + text.len()).sum();
        let size = size
            + self.traps.size()
            + self.hashed.size()
            + size_of_words(&self.saved_folders)
            + bytes;
        let lease = Arc::make_mut(self.table_lease.get_or_insert_default());
        Ok(lease.cover(size, self.caller.task())?)
    }

    /// What a subshell of this shell costs. If that is too much, the run has been stopped.
    pub(super) fn lease_for_fork(&self) -> Option<Arc<Lease>> {
        /// No ordinary script gets this far, so its subshells are spared the count.
        const FREE: usize = 32 << 10;
        let size = self.variables.size_of_tables()
            + self.functions.len() * ENTRY_SIZE
            + self.frames.len() * size_of::<Frame>()
            + self.last_argument.len()
            + size_of_words(&self.saved_folders);
        (size > FREE).then(|| self.hold(size).ok().map(Arc::new))?
    }
}
