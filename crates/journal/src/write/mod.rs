//! Recording one line of work, run by run.

mod ahead;
mod build_output;
mod change;
mod held;
pub(crate) mod live;
mod recover;
mod save;
mod seal;
mod usage;
mod watch;

use std::time::{Duration, Instant};

pub use change::{Change, Name, Terms};
use held::Held;
use live::{Intent, Live};

use crate::error::{Error, Result, unless_short};
use crate::store::record::Header;
use crate::{Changes, Flush, Journal, Label};

/// The command of a step that is made between runs.
pub(crate) const BETWEEN_RUNS: &[u8] = b"(background jobs)";

/// A step's names are held in memory, so past this many the run goes on as a new step.
pub(crate) const MAX_NAMES: usize = if cfg!(test) { 1_500 } else { 500_000 };

/// A step that has changed nothing for this long is probably between two pieces of work.
const PAUSE: Duration = Duration::from_millis(10);
/// A run ends its step for an undo only after this long without a change.
const REST: Duration = Duration::from_millis(300);
/// A step of jobs ends after this long without a change, and in any case at this age.
const JOB_REST: Duration = Duration::from_secs(1);
const JOB_AGE: Duration = Duration::from_secs(30);
/// It also ends at this many names, so that a process which only hosts jobs stays small.
pub(crate) const JOB_NAMES: usize = if cfg!(test) { 50 } else { 5_000 };
/// How often a step of jobs may be ended on mere suspicion.
const WARY_INTERVAL: Duration = Duration::from_secs(5);

/// How a run ended, as far as the journal is concerned.
#[derive(Default)]
pub struct Ended {
    /// The last step that it made. There is rarely more than one.
    pub step: Option<u64>,
    pub changes: Changes,
    /// What the user must hear, because it could not be asked beforehand.
    pub warnings: Vec<String>,
}

/// Makes a step of each run that changes something. Changes must be put to it one at a time.
/// While it has no step, it holds nothing open.
pub struct Recorder {
    /// `None` when there is nowhere to keep one.
    journal: Option<Journal>,
    label: Label,
    live: Option<Live>,
    held: Vec<Held>,
    /// The step, changes and turn of this run so far.
    made: Option<(u64, Changes, u64)>,
    /// When the live step made its first and its latest change.
    activity: Option<(Instant, Instant)>,
    last_overtaken: Option<Instant>,
    unflushed: Flush,
    warnings: Vec<String>,
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.take_unflushed().run();
    }
}

impl Recorder {
    pub fn new(journal: Option<Journal>) -> Self {
        Self {
            journal,
            label: BETWEEN_RUNS.into(),
            live: None,
            held: Vec::new(),
            made: None,
            activity: None,
            last_overtaken: None,
            unflushed: Flush::default(),
            warnings: Vec::new(),
        }
    }

    /// Names the session of the steps that jobs make before the first run.
    pub fn belong_to(&mut self, session: &str) {
        self.label.session = session.into();
    }

    pub fn begin_run(&mut self, label: impl Into<Label>) {
        self.seal();
        if let Some(journal) =
            self.journal.as_ref().filter(|journal| journal.unfinished().is_some())
        {
            match journal.recover(&|| Err(belay_host::Errno::CANCELED)) {
                // The undo is still going on.
                Ok(_) | Err(Error::Cancelled) => {}
                Err(error) => self
                    .warnings
                    .push(format!("an unfinished undo could not be taken back: {error}")),
            }
        }
        (self.made, self.label) = (None, label.into());
        self.save_held_files();
    }

    /// With `is_last`, nothing can write any more, and the step is on the disk when this returns.
    pub fn end_run(&mut self, is_last: bool) -> Ended {
        self.seal();
        if is_last {
            self.held.clear();
            self.take_unflushed().run();
        }
        let made = self.made.take();
        (self.label.command, self.label.turn) = (BETWEEN_RUNS.into(), None);
        self.save_held_files();
        self.ended(made)
    }

    /// Ends a run and begins the next, with no moment between them at which a change is a job's.
    pub fn next_run(&mut self, label: Label) -> Ended {
        self.seal();
        let made = self.made.take();
        self.begin_run(label);
        self.ended(made)
    }

    /// Names the steps that the run makes from now on. One that has begun keeps its name.
    pub fn relabel(&mut self, label: Label) {
        self.label = label;
    }

    fn ended(&mut self, made: Option<(u64, Changes, u64)>) -> Ended {
        let (step, changes) = made.map(|(step, changes, _)| (step, changes)).unzip();
        let warnings = std::mem::take(&mut self.warnings);
        Ended { step, changes: changes.unwrap_or_default(), warnings }
    }

    /// Runs `work` on the journal, with what has been changed so far sealed as a step.
    pub fn pause<T>(&mut self, work: impl FnOnce(Option<&Journal>) -> T) -> T {
        self.seal();
        let result = work(self.journal.as_ref());
        self.save_held_files();
        result
    }

    /// When [`Recorder::tick`] is next to be called. There is no need while this gives nothing.
    pub fn next_tick(&self) -> Option<Duration> {
        let is_busy = self.activity.is_some_and(|(_, latest)| latest.elapsed() < 2 * JOB_REST);
        let has_work = self.live.is_some() || !self.unflushed.is_empty();
        has_work.then_some(if is_busy { 2 * PAUSE } else { 10 * PAUSE })
    }

    /// Does what depends on time alone. Tells whether it is time to [`Recorder::split`].
    pub fn tick(&mut self) -> bool {
        let is_of_jobs = self.is_between_runs();
        let Some(live) = &mut self.live else { return false };
        let (age, rest) =
            self.activity.map(|(first, latest)| (first.elapsed(), latest.elapsed())).unzip();
        live.notice_closed_files(rest.is_none_or(|rest| rest > PAUSE));
        let is_full = age > Some(JOB_AGE) || live.tree.nodes.len() >= JOB_NAMES;
        match is_of_jobs {
            true => rest > Some(JOB_REST) || is_full || live.entry.is_asked_to_end(),
            false => rest.is_none_or(|rest| rest > REST) && live.entry.is_asked_to_end(),
        }
    }

    /// What sealed steps have yet to put on the disk. It can be run while the next step goes on.
    pub fn take_unflushed(&mut self) -> Flush {
        std::mem::take(&mut self.unflushed)
    }

    /// Saves what `change` would destroy, and only then calls `act`, whose result is the inner one.
    pub fn apply<T>(
        &mut self,
        change: Change,
        terms: Terms,
        act: impl FnOnce() -> belay_host::Result<T>,
    ) -> Result<belay_host::Result<T>> {
        let intent = match self.prepare(change, terms) {
            Ok(intent) => intent,
            Err(Error::Cancelled) => return Err(Error::Cancelled),
            // The caller then copies and removes, as between file systems.
            Err(Error::LinkedFromScratch) => return Ok(Err(belay_host::Errno::XDEV)),
            // Nobody should be asked to give up a file for what a second try may cure.
            Err(error) if let Some(errno) = error.shortage() => return Ok(Err(errno)),
            Err(_) if terms.may_lose => {
                // The step cannot go on past a change that it has no record of.
                self.seal();
                None
            }
            Err(error) => return Err(error),
        };
        let result = crate::fault::point().and_then(|()| act());
        if let Some(live) = &mut self.live {
            live.conclude(intent, result.is_ok());
            if result.is_ok() {
                live.note_own_change(change);
            }
            let now = Instant::now();
            self.activity = Some((self.activity.map_or(now, |(first, _)| first), now));
        }
        if let (Change::Move { from, to } | Change::MoveIn { from, to }, Ok(_)) = (change, &result)
        {
            self.follow_move(&from.path(), &to.path());
        }
        Ok(result)
    }

    fn is_between_runs(&self) -> bool {
        self.label.command == BETWEEN_RUNS
    }

    fn prepare(&mut self, change: Change, terms: Terms) -> Result<Option<Intent>> {
        const ATTEMPTS: usize = 8;
        if self.live.as_ref().is_some_and(|live| live.tree.nodes.len() >= MAX_NAMES) {
            self.split();
        }
        let mut attempts = 0;
        loop {
            match self.prepare_once(change, terms) {
                // The folder is gone, so the call is going to fail.
                Err(_) if change.subject().folder.own_metadata().is_ok_and(|it| it.links == 0) => {
                    return Ok(None);
                }
                // What the other process did must be saved too, and a step saves each name once.
                Err(Error::Overtaken) if attempts < ATTEMPTS => {
                    (attempts, self.last_overtaken) = (attempts + 1, Some(Instant::now()));
                    self.split();
                }
                Err(error)
                    if error.is_disk_full() && self.journal.iter().any(Journal::use_reserve) => {}
                prepared => return prepared,
            }
        }
    }

    fn prepare_once(&mut self, change: Change, terms: Terms) -> Result<Option<Intent>> {
        let is_wary = self.is_between_runs()
            && self.activity.is_some()
            && self.last_overtaken.is_none_or(|time| time.elapsed() > WARY_INTERVAL);
        let live = self.live(terms)?;
        (live.watch.is_wary, live.is_building) = (is_wary, terms.is_under_make);
        live.has_built |= terms.is_under_make;
        live.check_unchanged(change)?;
        live.prepare(change, terms)
    }

    fn live(&mut self, terms: Terms) -> Result<&mut Live> {
        let live = match self.live.take() {
            Some(live) => live,
            None => {
                // The steps that one run is split into belong together.
                let made = self.made.filter(|_| !self.is_between_runs());
                let header =
                    Header { turn: made.map_or(0, |(.., turn)| turn), ..Header::default() };
                Live::begin(&self.open_journal(terms)?, header, &self.label)?
            }
        };
        Ok(self.live.insert(live))
    }

    /// The journal, ready for a new step.
    fn open_journal(&self, terms: Terms) -> Result<Journal> {
        let nowhere = Error::Unusable("there is nowhere to keep it: set HOME or XDG_STATE_HOME");
        let journal = self.journal.as_ref().ok_or(nowhere)?;
        journal.make()?;
        // How a killed step left its files must be noted before they change again.
        let is_dead = |&id: &u64| !matches!(journal.entry(id).is_live(), Ok(true));
        if journal.ledger()?.open.keys().any(is_dead) {
            match journal.recover(terms.pulse) {
                Err(Error::Cancelled) => return Err(Error::Cancelled),
                recovered => drop(unless_short(recovered)?),
            }
        }
        Ok(journal.clone())
    }

    fn seal(&mut self) {
        let Some(mut live) = self.live.take() else { return };
        self.activity = None;
        match live.seal() {
            Ok(None) => {}
            Ok(Some(summary)) => {
                let (step, changes, turn) = self.made.get_or_insert_default();
                (*step, *turn) = (live.header.step, live.header.turn);
                changes.add(summary.changes);
            }
            // What was saved is safe, and the entry is now as a kill would leave it.
            Err(error) => live
                .notices
                .push(format!("step {} will be completed later: {error}", live.header.step)),
        }
        live.make_room();
        self.unflushed.append(live.unflushed);
        // Jobs may go on for days with nobody to hear them.
        const MAX_WARNINGS: usize = 20;
        let room = MAX_WARNINGS.saturating_sub(self.warnings.len());
        self.warnings.extend(live.notices.into_iter().take(room));
    }
}
