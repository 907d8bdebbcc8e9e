//! The calls that decide which processes the keeper traces. The `tracer` module says why it does.
//!
//! Nothing is judged here. Landlock keeps `ptrace` within the program's own tree.

use std::time::Duration;

use belay_gate::Errno;
use belay_host::File;
use libc::{SA_RESTART, SIG_IGN};

use super::super::listener::RESTART_ALWAYS;
use super::super::target::Target;
use super::{Call, Reply, Result};

impl Call<'_> {
    /// `rt_sigaction`
    pub fn set_handler(&self, action: u64) -> Result {
        if let Ok([handler, flags]) = self.target.words(action)
            && handler as usize > SIG_IGN
            && flags as i32 & SA_RESTART == 0
        {
            self.tree.tracer.trace(self.target.thread);
        }
        Ok(Reply::Through)
    }

    /// `PTRACE_TRACEME`. A process can have only one tracer, so the keeper must let go first. It
    /// can do that only outside a system call, so the thread is made to repeat this one.
    pub fn be_traced(&self) -> Result {
        match self.tree.tracer.release(self.target.thread) {
            true => Err(Errno::from_raw_os_error(RESTART_ALWAYS).into()),
            false => Ok(Reply::Through),
        }
    }

    /// `PTRACE_ATTACH` and `PTRACE_SEIZE`
    pub fn attach_to(&self, thread: i32) -> Result {
        let tracer = &self.tree.tracer;
        if tracer.release(thread) {
            let is_held = || Target { thread }.tracer() == Ok(tracer.keeper);
            for _ in (0..5000).take_while(|_| is_held()) {
                self.task.sleep(Duration::from_millis(1))?;
            }
        }
        Ok(Reply::Through)
    }

    /// A copy of the caller's own status in procfs that names no tracer, if it names the keeper.
    /// Test frameworks take any tracer for a debugger, and then raise `SIGTRAP` when a test fails.
    pub(super) fn status_without_tracer(&self, path: &[u8], file: &File) -> Option<File> {
        let process = path.strip_prefix(b"/proc/")?.strip_suffix(b"/status")?;
        let is_own = matches!(process, b"self" | b"thread-self")
            || process == self.target.process().ok()?.to_string().as_bytes();
        let mut text = vec![0; if is_own { 1 << 14 } else { return None }];
        let length = file.read_at(&mut text, 0).ok()?;
        let line = format!("\nTracerPid:\t{}\n", self.tree.tracer.keeper);
        let at = text.windows(line.len()).position(|window| window == line.as_bytes())?;
        let parts = [&text[..at], b"\nTracerPid:\t0\n", &text[at + line.len()..length]];
        File::holding(&parts.concat()).ok()
    }
}
