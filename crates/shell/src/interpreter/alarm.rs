//! `timeout` for a program. An in-process command is simply stopped, but a program is sent a signal,
//! and decides for itself when to end and with which status.

use std::time::Duration;

use belay_confine::Signallers;
use belay_gate::{Errno, Stop, Task};

use crate::state::signals;

#[derive(Clone)]
pub(crate) struct Alarm {
    /// Stops when the time is up.
    pub timed: Task,
    pub signal: u8,
    pub kill_after: Option<Duration>,
    /// The program's children are left alone.
    pub spares_children: bool,
}

/// Calls the alarm off when it is dropped.
pub(super) struct Armed([Task; 2]);

impl Alarm {
    /// `outer` is the task that the program runs under.
    pub(super) fn arm(&self, outer: &Task, signallers: Signallers) -> Result<Armed, Errno> {
        let (alarm, before, after) = (self.clone(), self.timed.child(), outer.child());
        let armed = Armed([before.clone(), after.clone()]);
        let send = if self.spares_children { signallers.program } else { signallers.tree };
        after.spawn(move |after| {
            let _ = before.sleep(Duration::MAX);
            if alarm.timed.own_stop().is_none() || after.check().is_err() {
                return;
            }
            send(alarm.signal);
            send(signals::CONTINUE);
            if alarm.kill_after.is_some_and(|delay| after.sleep(delay).is_ok()) {
                send(signals::KILL);
            }
        })?;
        Ok(armed)
    }
}

impl Drop for Armed {
    fn drop(&mut self) {
        self.0.iter().rev().for_each(|task| task.stop(Stop::Cancelled));
    }
}
