//! A pool of threads that grows on demand, and batches of borrowing jobs to run on it.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use belay_host::{Result, errno_of, system};
use parking_lot::{Condvar, Mutex, MutexGuard};

/// The same as a main thread's. Only the pages that are used cost memory.
const STACK_SIZE: usize = 8 << 20;
const IDLE_LIFETIME: Duration = Duration::from_secs(5);

struct Pool {
    /// The process that the threads belong to. If the embedding process forks, the child has none
    /// of them, and must not count them as idle.
    process: u32,
    /// Waiting threads that no queued job has a claim on.
    idle: usize,
    queue: VecDeque<Box<dyn FnOnce() + Send>>,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { process: 0, idle: 0, queue: VecDeque::new() });
static QUEUED: Condvar = Condvar::new();

/// What to do before the first thread or process is started. Only the `belay` command sets it.
static BEFORE_BRANCHING: Mutex<Option<Box<dyn FnOnce() + Send>>> = Mutex::new(None);

pub(crate) fn before_branching(action: impl FnOnce() + Send + 'static) {
    *BEFORE_BRANCHING.lock() = Some(Box::new(action));
}

/// To be called before a thread or a process is started. The first call may [fork](crate::Worker).
pub fn branch_out() {
    let action = BEFORE_BRANCHING.lock().take();
    action.into_iter().for_each(|action| action());
}

/// Runs `job` on a thread of its own: jobs may block on each other, so none waits for a turn.
pub fn spawn(job: impl FnOnce() + Send + 'static) -> Result<()> {
    branch_out();
    let process = system::process_id();
    let mut pool = POOL.lock();
    if pool.process != process {
        (pool.process, pool.idle) = (process, 0);
    }
    if pool.idle > 0 {
        pool.idle -= 1;
        pool.queue.push_back(Box::new(job));
        drop(pool);
        QUEUED.notify_one();
        return Ok(());
    }
    drop(pool);
    let thread = std::thread::Builder::new().name("belay".into()).stack_size(STACK_SIZE);
    let started = thread.spawn(move || {
        job();
        serve();
    });
    started.map(drop).map_err(|error| errno_of(&error))
}

fn serve() {
    let mut pool = POOL.lock();
    loop {
        pool.idle += 1;
        QUEUED.wait_while_for(&mut pool, |pool| pool.queue.is_empty(), IDLE_LIFETIME);
        let Some(job) = pool.queue.pop_front() else {
            pool.idle -= 1;
            return;
        };
        MutexGuard::unlocked(&mut pool, job);
    }
}

/// A job in a batch. It is given the batch when it runs on the thread that made the batch.
pub type BatchJob<'a> = Box<dyn FnOnce(Option<&Arc<Batch>>) + Send + 'a>;

/// Jobs that run in turn on one thread until [`Batch::spread`] gives the rest a thread each.
pub struct Batch {
    state: Mutex<BatchState>,
    settled: Condvar,
}

struct BatchState {
    waiting: VecDeque<BatchJob<'static>>,
    on_threads: usize,
}

impl Batch {
    /// Returns when every job has run, or has been dropped because no thread could be had.
    #[allow(unsafe_code, reason = "std's scoped threads cannot be pooled")]
    pub fn run(jobs: Vec<BatchJob<'_>>, before_waiting: impl FnOnce()) {
        // SAFETY: only the lifetime changes. `Settle` is dropped on every way out of this function,
        // and by then each job has been run or dropped, so none outlives what it borrows.
        let jobs: Vec<BatchJob<'static>> = unsafe { std::mem::transmute(jobs) };
        let state = Mutex::new(BatchState { waiting: jobs.into(), on_threads: 0 });
        let batch = Arc::new(Self { state, settled: Condvar::new() });
        let _settle = Settle(&batch);
        while let Some(job) = batch.next() {
            job(Some(&batch));
        }
        if batch.state.lock().on_threads > 0 {
            before_waiting();
        }
    }

    fn next(&self) -> Option<BatchJob<'static>> {
        self.state.lock().waiting.pop_front()
    }

    pub fn spread(self: &Arc<Self>) {
        let jobs = {
            let mut state = self.state.lock();
            state.on_threads += state.waiting.len();
            std::mem::take(&mut state.waiting)
        };
        for job in jobs {
            let batch = Arc::clone(self);
            let started = spawn(move || {
                // A job that panics leaves no result, which its owner notices.
                let _ = catch_unwind(AssertUnwindSafe(|| job(None)));
                batch.count_out();
            });
            if started.is_err() {
                self.count_out();
            }
        }
    }

    fn count_out(&self) {
        self.state.lock().on_threads -= 1;
        self.settled.notify_all();
    }
}

/// When dropped, discards the jobs that have not started, and waits for those that have.
struct Settle<'a>(&'a Batch);

impl Drop for Settle<'_> {
    fn drop(&mut self) {
        let abandoned = std::mem::take(&mut self.0.state.lock().waiting);
        drop(abandoned);
        self.0.settled.wait_while(&mut self.0.state.lock(), |state| state.on_threads > 0);
    }
}
