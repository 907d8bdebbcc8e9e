//! Letting scripts have a real value, and taking it out of what they print.
//!
//! Scrubbing is a guard rail: a script that has a value can always spell it in some other way.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use belay_host::Errno;
use belay_policy::Policy;
use belay_secrets::{Replacer, Replacing, Secret, redact};
use bstr::ByteSlice;
use parking_lot::Mutex;

use crate::judge::Action;
use crate::{Caller, Gate, Monitor, Result, Stream, Task, printable};

const MOST_NAMES_SHOWN: usize = 5;
/// A shorter value is left in a log, where it is likely to be some other word.
const SHORTEST_IN_LOGS: usize = 6;

/// What one run has been told and given.
#[derive(Default)]
pub(crate) struct Disclosure {
    has_told: AtomicBool,
    /// The names that approvals reveal. They are read as a run begins, when its output can still be
    /// put through a scrubber.
    approved: Mutex<Vec<String>>,
}

impl Disclosure {
    pub(crate) fn begin_script(&self) {
        self.has_told.store(false, Relaxed);
    }
}

/// Stands between a run and one of its outputs.
pub struct Scrubber {
    gate: Arc<Gate>,
    rights: Arc<Policy>,
    approved: Vec<String>,
    destination: Stream,
    /// A writer takes it for the length of its write, which keeps writes in order.
    progress: Monitor<Option<Progress>>,
}

#[derive(Default)]
struct Progress {
    /// What `replacing` was made from.
    known: Arc<[Secret]>,
    replacing: Option<Replacing>,
}

impl Caller {
    /// To be called as a script begins. Says whether its output needs a [`Scrubber`].
    pub fn begin_revealing(&self) -> bool {
        let approved = self.gate().approved_reveals();
        let may_reveal = !approved.is_empty() || self.rights().reveals_any();
        // An approval for one retry is spent on a variable as soon as a script starts with it.
        for name in &approved {
            if std::env::var_os(name).is_some() {
                self.use_approval_to_reveal(name);
            }
        }
        *self.run.guards.disclosure.approved.lock() = approved;
        may_reveal
    }

    pub fn scrubber(&self, destination: Stream) -> Arc<Scrubber> {
        // An earlier run may have left a revealed value in a file.
        self.known_secrets();
        Arc::new(Scrubber {
            gate: Arc::clone(self.gate()),
            rights: Arc::clone(&self.run.rights),
            approved: self.run.guards.disclosure.approved.lock().clone(),
            destination,
            progress: Monitor::new(Some(Progress::default())),
        })
    }

    /// An agent's own tools hand what they read to the model, past any scrubber.
    pub(super) fn is_revealed(&self, name: &str) -> bool {
        let is_approved = || self.run.guards.disclosure.approved.lock().iter().any(|it| it == name);
        !self.is_always_masked
            && self.rights_of_helpers().is_none()
            && (self.rights().reveals(name) || is_approved() && self.use_approval_to_reveal(name))
    }

    /// Says once in each run that secrets are masked, and how to reveal them.
    pub(super) fn tell_of_masking<'a>(
        &self,
        file: Option<&[u8]>,
        secrets: impl Iterator<Item = &'a Secret>,
    ) {
        let names = names_of(secrets);
        if names.is_empty()
            || !self.is_heard()
            || self.run.guards.disclosure.has_told.swap(true, Relaxed)
        {
            return;
        }
        let shown = printable(abridged(&names));
        let id = self.offer_to_reveal(&names);
        let advice = id.iter().map(|id| {
            format!(" If a program needs the real values, the user can run: belay approve {id}")
        });
        let (place, edits) = match file {
            Some(real) => (printable(real), " An edit keeps the real values."),
            None => ("the environment".into(), ""),
        };
        let line = format!(
            "masked in {place}: {shown}. Scripts get placeholders.{edits}{}",
            advice.collect::<String>()
        );
        self.mention(Action::Read, file.unwrap_or_default(), id, line);
    }
}

fn names_of<'a>(secrets: impl Iterator<Item = &'a Secret>) -> Vec<String> {
    let mut names: Vec<_> = secrets.map(|secret| secret.name.clone()).collect();
    names.sort();
    names.dedup();
    names
}

fn abridged(names: &[String]) -> String {
    match names.split_at_checked(MOST_NAMES_SHOWN) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

/// For a message, which has yet to be made printable.
pub(super) fn list_of_names<'a>(secrets: impl Iterator<Item = &'a Secret>) -> String {
    abridged(&names_of(secrets))
}

impl Gate {
    pub(super) fn approved_reveals(&self) -> Vec<String> {
        let approvals = self.state.approvals(&self.workspace).unwrap_or_default();
        approvals.iter().flat_map(|approval| approval.grant.revealed_names()).cloned().collect()
    }

    /// A script as it may be kept in the history.
    pub(crate) fn without_secrets(&self, text: &[u8]) -> Vec<u8> {
        redact(&self.without_values(text))
    }

    /// A command as it may be shown in an ask. Only revealed values go, so that a script cannot hide
    /// a word from the user by making it look like a token.
    pub(crate) fn without_values(&self, text: &[u8]) -> Vec<u8> {
        let known = self.secrets_in_memory();
        let approved = if known.is_empty() { Vec::new() } else { self.approved_reveals() };
        let is_revealed =
            |it: &&Secret| self.policy.reveals(&it.name) || approved.contains(&it.name);
        let long = known.iter().filter(|it| it.value.len() >= SHORTEST_IN_LOGS).filter(is_revealed);
        long.fold(text.to_vec(), |text, it| match text.contains_str(&it.value) {
            true => text.replace(&it.value, &it.placeholder),
            false => text,
        })
    }
}

impl Scrubber {
    /// What the script writes to.
    pub fn stream(self: &Arc<Self>) -> Stream {
        let scrubber = Arc::clone(self);
        Stream::relay(move |bytes, task| scrubber.pass_on(Some(bytes), task))
    }

    /// Passes on what was held back because it could have been the start of a value.
    pub fn finish(&self, task: &Task) -> Result<()> {
        self.pass_on(None, task)
    }

    fn pass_on(&self, bytes: Option<&[u8]>, task: &Task) -> Result<()> {
        let mut progress = self.progress.wait(task, Option::take)?;
        let written =
            self.scrub(&mut progress, bytes).and_then(|scrubbed| match scrubbed.is_empty() {
                true => Ok(()),
                false => self.destination.write_all(&scrubbed, task),
            });
        self.progress.update(|slot| *slot = Some(progress));
        written
    }

    fn scrub(&self, progress: &mut Progress, bytes: Option<&[u8]>) -> Result<Vec<u8>> {
        let known = self.gate.secrets_in_memory();
        if !known.is_empty() && !Arc::ptr_eq(&known, &progress.known) {
            let is_revealed =
                |it: &&Secret| self.rights.reveals(&it.name) || self.approved.contains(&it.name);
            let pairs = known.iter().filter(is_revealed).flat_map(Secret::scrubbing_pairs);
            let replacer = Arc::new(Replacer::new(pairs).map_err(|_| Errno::NOMEM)?);
            let replacing =
                progress.replacing.get_or_insert_with(|| Replacing::new(Arc::clone(&replacer)));
            replacing.switch_to(replacer);
            progress.known = known;
        }
        let mut scrubbed = Vec::new();
        match (&mut progress.replacing, bytes) {
            (Some(replacing), Some(bytes)) => replacing.push(bytes, &mut scrubbed),
            (Some(replacing), None) => replacing.finish(&mut scrubbed),
            (None, bytes) => scrubbed.extend_from_slice(bytes.unwrap_or_default()),
        }
        Ok(scrubbed)
    }
}
