//! Keeping a shell within the policy's limits.

use std::cell::RefCell;
use std::sync::Arc;

use belay_gate::{Lease, Limit, Stop, Task, stack};
use belay_syntax::Parser;

use super::trap::Running;
use super::{Flow, Frame, Shell};
use crate::state::{Job, WORD_SIZE, size_of_words};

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

    /// Parses text that only becomes syntax now. The lease counts the tree for as long as it is kept.
    pub(crate) fn parse<T>(
        &self,
        text: &[u8],
        parse: impl FnOnce(&mut Parser) -> T,
    ) -> Result<(T, Lease), Stop> {
        parse_within(self.caller.task(), text, parse)
    }

    /// Copies words, and stops the run as soon as they are too many or the time is up.
    pub(crate) fn collect_words(
        &self,
        words: impl IntoIterator<Item: AsRef<[u8]> + Into<Vec<u8>>>,
    ) -> Flow<Vec<Vec<u8>>> {
        let (task, mut collected) = (self.caller.task(), Vec::new());
        let (mut size, mut lease) = (0, Lease::default());
        for word in words {
            size += WORD_SIZE + word.as_ref().len();
            task.check().and_then(|()| lease.cover(size, task))?;
            collected.push(word.into());
            task.within(Limit::Words, collected.len())?;
        }
        Ok(collected)
    }

    /// Drops what is deep, for a caller that has made room on the stack.
    pub(crate) fn drop_trees(&mut self) {
        (self.functions, self.traced_command) = Default::default();
    }

    /// Counts a variable that may have grown. One that is past a limit loses its value.
    pub(crate) fn account_for(&mut self, name: &[u8]) -> Flow<()> {
        Ok(self.variables.entry(name).account(name, self.caller.task())?)
    }

    /// Unsets a variable. A local leaves a binding behind, which still counts.
    pub(crate) fn unset_variable(&mut self, name: &[u8]) -> Flow<()> {
        let is_local = self.variables.is_local(name);
        self.variables.unset(name);
        if is_local { self.account_for(name) } else { Ok(()) }
    }

    /// The memory that the aliases, the traps, the folder stack and the hash table take.
    fn size_of_tables(&self) -> usize {
        let aliases = self.aliases.iter().map(|(name, text)| ENTRY_SIZE + name.len() + text.len());
        aliases.sum::<usize>()
            + self.traps.size()
            + self.hashed.size()
            + size_of_words(&self.saved_folders)
    }

    /// Comes before `bytes` are added to one of those.
    pub(crate) fn make_room_in_tables(&mut self, bytes: usize) -> Flow<()> {
        let size = self.size_of_tables() + bytes;
        let lease = Arc::make_mut(self.table_lease.get_or_insert_default());
        Ok(lease.cover(size, self.caller.task())?)
    }

    /// What a copy of this shell costs, or will once it changes anything.
    pub(super) fn size_of_fork(&self) -> usize {
        self.variables.size_of_tables()
            + self.size_of_tables()
            + self.functions.len() * ENTRY_SIZE
            + self.frames.len() * size_of::<Frame>()
            + self.jobs.len() * size_of::<Job>()
            + self.name.len()
            + self.last_argument.len()
            + self.traced_command.as_ref().map_or(0, Running::size)
    }

    /// Counts that. If it is too much, the run has been stopped.
    pub(super) fn lease_for_fork(&self) -> Option<Arc<Lease>> {
        /// No ordinary script gets this far, so its subshells are spared the count.
        const FREE: usize = 32 << 10;
        let size = self.size_of_fork();
        (size > FREE).then(|| self.hold(size).ok().map(Arc::new))?
    }
}

/// [`Shell::parse`] for a caller that has a task of its own.
pub(crate) fn parse_within<T>(
    task: &Task,
    text: &[u8],
    parse: impl FnOnce(&mut Parser) -> T,
) -> Result<(T, Lease), Stop> {
    let lease = RefCell::new(Lease::default());
    let cover =
        |tree| task.check().and_then(|()| lease.borrow_mut().cover(text.len() + tree, task));
    let may_take = |tree| cover(tree).is_ok();
    let mut parser = Parser::new(text, 1).asking(&may_take);
    let parsed = parse(&mut parser);
    cover(parser.size())?;
    Ok((parsed, lease.take()))
}
