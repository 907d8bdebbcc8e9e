//! What belay kept from a program in silence, and tells only if its command then fails.
//!
//! Programs try many things that they can do without, and a line for each would bury their output.
//! But when one fails, the model must learn what belay had to do with that, and how to mend it.

use belay_policy::Access;
use parking_lot::Mutex;

use super::Request;
use crate::Caller;

/// A command's first asks are enough to name each cause.
const MOST_ASKS: usize = 8;

#[derive(Clone, PartialEq)]
pub(super) enum Setback {
    /// An ask that nobody was there to answer, and that has not been left for `belay approve`.
    PutOffAsk { access: Access, real: Vec<u8>, is_folder: bool },
    /// A file or folder that exists, but was reported as missing.
    Hidden { real: Vec<u8>, is_folder: bool },
    /// A folder of the user's data, in whose place the program got a private one.
    Unshared(Vec<u8>),
}

impl Setback {
    /// Orders the kinds as they are told.
    fn rank(&self) -> u8 {
        match self {
            Self::PutOffAsk { .. } => 0,
            Self::Hidden { .. } => 1,
            Self::Unshared(_) => 2,
        }
    }
}

/// One command's setbacks: its first few asks, and the latest of each other kind.
#[derive(Default)]
pub(super) struct Setbacks(Mutex<Vec<Setback>>);

impl Setbacks {
    /// False if there is no room for it.
    fn add(&self, new: &Setback) -> bool {
        let (mut all, is_alike) = (self.0.lock(), |old: &Setback| old.rank() == new.rank());
        match new {
            _ if all.contains(new) => return true,
            Setback::PutOffAsk { .. }
                if all.iter().filter(|old| is_alike(old)).count() >= MOST_ASKS =>
            {
                return false;
            }
            Setback::PutOffAsk { .. } => {}
            _ => all.retain(|old| !is_alike(old)),
        }
        all.push(new.clone());
        true
    }

    fn take(&self) -> Vec<Setback> {
        let mut all = std::mem::take(&mut *self.0.lock());
        all.sort_by_key(Setback::rank);
        all
    }
}

impl Caller {
    /// Keeps a setback for later, and says whether there was room. Each enclosing command gets it
    /// too, since it is one of those that learns of the failure.
    pub(super) fn note_setback(&self, setback: &Setback) -> bool {
        self.commands().all(|command| command.setbacks.add(setback))
    }

    /// Tells what may have made a program fail. Call it on the caller that was made for its command.
    ///
    /// Asks are always left, so that none is lost. The rest are guesses at the cause, which are of no
    /// use if a signal killed the program.
    pub fn explain_failure(
        &self,
        words: &[Vec<u8>],
        environment: &[(Vec<u8>, Vec<u8>)],
        was_killed: bool,
    ) {
        for setback in self.command.iter().flat_map(|command| command.setbacks.take()) {
            match setback {
                Setback::PutOffAsk { access, real, is_folder } => {
                    let request = Request::Path { access, real: &real, typed: None, is_folder };
                    // With no process, this leaves the ask and explains it as any other.
                    let _ = self.settle(request, self.rights().decide_path(access, &real, None));
                }
                _ if was_killed => {}
                Setback::Hidden { real, is_folder } => self.tell_of_hidden(&real, is_folder),
                Setback::Unshared(folder) => self.tell_of_unshared(&folder),
            }
        }
        if !was_killed {
            self.tell_of_missed_variables(words, environment);
        }
    }
}
