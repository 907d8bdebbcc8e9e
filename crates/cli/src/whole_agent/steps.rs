//! Cutting an agent's day into steps and turns.
//!
//! The agent and its helpers share one run, whose step is ended and begun anew around each tool call.
//! Shell calls have a run each. All that is told to this module is only a label: a forged hook can
//! misname a step, but every change is saved whatever it says.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use belay_gate::{AgentRights, Caller, Gate, Refusal, Run, RunRecord, Stream, TurnLabel};
use belay_policy::Policy;
use parking_lot::{Mutex, RwLock};

/// Outside a tool call, a step ends when no file has changed for this long.
const QUIET: Duration = Duration::from_millis(500);
/// A tool call that the user interrupts may never be reported as over.
const MOST_LIVE_CALLS: usize = 32;
const MOST_UNTOLD: usize = 20;

pub struct Steps {
    session: String,
    /// What a step outside any tool call is listed as.
    agent_name: Vec<u8>,
    /// With the agent's own rights, and the stream on which its refusals are explained, if any.
    base: Caller,
    /// The same run with the rights of what the agent starts.
    helpers: Arc<Run>,
    /// A fork of `base`, which holds the "once" answers of the tool calls in progress.
    current: RwLock<Caller>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    turn: Option<TurnLabel>,
    live: VecDeque<ToolCall>,
    /// The run's count of changes when it was last looked at, and when that last went up.
    changes: u64,
    last_change: Option<Instant>,
    /// When a tool call, or a system call such as one that waits at an ask, was last in progress.
    last_busy: Option<Instant>,
    /// Refusals and warnings that neither the model nor the user has heard of.
    untold: VecDeque<String>,
}

impl State {
    /// Whether a file tool is at work. Ending the step between its `open` and its `write` would
    /// make that write look like someone else's, so calls that overlap share a step.
    fn is_editing(&self) -> bool {
        self.live.iter().any(|call| !call.is_shell)
    }

    fn label(&self) -> Option<String> {
        let calls = self.live.iter().filter(|call| !call.is_shell).map(|call| &call.label[..]);
        Some(calls.collect::<Vec<_>>().join("; ")).filter(|label| !label.is_empty())
    }
}

pub struct ToolCall {
    pub id: String,
    pub tool: String,
    pub label: String,
    pub is_shell: bool,
}

impl Steps {
    pub fn new(
        gate: &Arc<Gate>,
        rights: AgentRights,
        agent_name: Vec<u8>,
        stderr: Option<Stream>,
    ) -> Self {
        let run = Run::for_agent(Arc::clone(gate), rights);
        let (helpers, mut base) = (run.for_helpers(), Caller::new(run));
        base.set_descriptor(2, stderr);
        let steps = Self {
            session: uuid::Uuid::new_v4().simple().to_string(),
            agent_name,
            current: RwLock::new(base.for_tool_call(None)),
            base,
            helpers,
            state: Mutex::default(),
        };
        steps.cut(&mut steps.state.lock());
        steps
    }

    pub fn session(&self) -> &str {
        &self.session
    }

    /// The caller to start the agent with.
    pub fn first_caller(&self) -> Caller {
        self.base.clone()
    }

    /// The caller for the agent's own process.
    pub fn own_caller(&self) -> Caller {
        self.current.read().clone()
    }

    /// The caller for whatever the agent starts, and for judging its tools beforehand.
    pub fn plain_caller(&self) -> Caller {
        self.current.read().in_run(Arc::clone(&self.helpers))
    }

    /// A run of its own for a shell call, in the current turn.
    pub fn run_for_shell(&self, rights: Policy) -> Arc<Run> {
        let run = Run::with_rights(Arc::clone(self.base.gate()), rights.into());
        self.join_turn(&run);
        run
    }

    /// Puts the next step of a shell's run in the current turn.
    pub fn join_turn(&self, run: &Run) {
        let mut state = self.state.lock();
        // What the agent has changed so far comes before this call in the history.
        if self.has_changes(&mut state) && !state.is_editing() {
            self.cut(&mut state);
        }
        run.belong_to(&self.session, state.turn.clone());
    }

    /// The name of the tool that a shell call comes from, if a hook has given it.
    pub fn shell_tool(&self) -> Option<String> {
        self.state.lock().live.iter().rfind(|call| call.is_shell).map(|call| call.tool.clone())
    }

    pub fn has_had_turn(&self) -> bool {
        self.state.lock().turn.is_some()
    }

    pub fn begin_turn(&self, turn: TurnLabel) {
        let mut state = self.state.lock();
        state.turn = Some(turn);
        state.live.clear();
        self.cut(&mut state);
    }

    pub fn begin_call(&self, call: ToolCall) {
        let mut state = self.state.lock();
        if state.live.len() == MOST_LIVE_CALLS {
            state.live.pop_front();
        }
        let was_editing = state.is_editing();
        state.live.push_back(call);
        if was_editing { self.relabel(&state) } else { self.cut(&mut state) }
    }

    /// Gives what has been refused or lost since the model was last told.
    pub fn end_call(&self, id: &str) -> Vec<String> {
        self.store_closed_drafts();
        let mut state = self.state.lock();
        // An agent that gives no ids has one call in progress for each time that it has said so.
        if let Some(position) = state.live.iter().position(|call| call.id == id) {
            state.live.remove(position);
        }
        if state.is_editing() {
            self.relabel(&state)
        } else {
            self.cut(&mut state)
        }
        state.untold.drain(..).collect()
    }

    pub fn end_calls(&self) {
        let mut state = self.state.lock();
        state.live.clear();
        self.cut(&mut state);
    }

    /// To be called a few times a second. It ends a step that no hook will.
    pub fn end_if_quiet(&self) {
        self.store_closed_drafts();
        let mut state = self.state.lock();
        self.has_changes(&mut state);
        if state.last_change.is_some_and(|time| time.elapsed() >= QUIET) {
            self.cut(&mut state);
        }
        let mut current = self.current.write();
        if current.has_busy_fork() || state.is_editing() {
            state.last_busy = Some(Instant::now());
        } else if state.last_busy.is_none_or(|time| time.elapsed() >= QUIET) {
            // Outside a tool call, "once" covers the calls that follow at once, and no later ones.
            *current = self.base.for_tool_call(None);
        }
    }

    /// Ends the last step, once nothing is left that could write. Gives what nobody has been told.
    pub fn finish(&self) -> Vec<String> {
        self.own_caller().finish_writes();
        let mut state = self.state.lock();
        self.end_step(&mut state, || self.base.run().end_step(true));
        state.untold.drain(..).collect()
    }

    /// A file that is judged by its content is stored only once it is seen to be closed. That may ask,
    /// so the state must not be locked. A refusal is listed with the others.
    fn store_closed_drafts(&self) {
        let _ = self.own_caller().has_failed_write();
    }

    fn has_changes(&self, state: &mut State) -> bool {
        let changes = self.base.run().change_count();
        if changes != std::mem::replace(&mut state.changes, changes) {
            state.last_change = Some(Instant::now());
        }
        state.last_change.is_some()
    }

    /// Ends the step, and begins one for the calls that are now in progress.
    fn cut(&self, state: &mut State) {
        let run = self.base.run();
        let label = state.label();
        run.belong_to(&self.session, state.turn.clone());
        let script = label.as_ref().map_or(&self.agent_name[..], String::as_bytes);
        self.end_step(state, || run.begin_next(script));
        self.renew_caller(label);
    }

    fn relabel(&self, state: &State) {
        let label = state.label();
        label.iter().for_each(|label| self.base.run().relabel(label.as_bytes()));
        self.renew_caller(label);
    }

    fn renew_caller(&self, label: Option<String>) {
        let mut current = self.current.write();
        let answered = if label.is_some() { &*current } else { &self.base };
        *current = answered.for_tool_call(label.as_deref().map(str::as_bytes));
    }

    fn end_step(&self, state: &mut State, end: impl FnOnce() -> RunRecord) {
        let run = self.base.run();
        (state.changes, state.last_change) = (run.change_count(), None);
        let (warnings, refusals) = (end().warnings, run.end());
        // With a stream of their own, refusals have been explained as they came.
        let refusals = refusals.iter().filter(|_| self.base.descriptor(2).is_none());
        for line in refusals.map(Refusal::to_string).chain(warnings) {
            state.untold.retain(|earlier| *earlier != line);
            if state.untold.len() == MOST_UNTOLD {
                state.untold.pop_front();
            }
            state.untold.push_back(line);
        }
    }
}
