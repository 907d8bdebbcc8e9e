//! Which asks are put off until the command has failed.
//!
//! With nobody to answer, the call fails either way, and the only question is whether to leave an ask
//! for the user. Most tools do without their own folder, or without a look under `/var`, so those
//! are left only if the command then fails. A file that may be settings is never put off, since a
//! tool must not lose those in silence. Nor is a path that the command was told to use.

use belay_host::path;
use belay_policy::{Access, Decision, programs};
use bstr::ByteSlice;

use super::setbacks::Setback;
use super::{Outcome, Request};
use crate::Caller;
use crate::text::as_path;

impl Caller {
    /// Keeps for later an ask that nobody has answered, if it can wait.
    pub(super) fn put_off(&self, request: Request, decision: Decision) -> Option<Outcome> {
        let Request::Path { access, real, is_folder, .. } = request else { return None };
        let place = self.tools_own_place(access, real, is_folder)?;
        let words = self.process.as_ref()?.arguments();
        // An agent's own process never ends as a command does.
        if self.run.agent_side.is_some()
            || !decision.rule.is_default()
            || programs::does_as_told(&words)
            || words.iter().any(|word| word.contains_str(place))
        {
            return None;
        }
        let ask = Setback::PutOffAsk { access, real: real.to_vec(), is_folder };
        self.note_setback(&ask).then_some(Outcome::PutOff)
    }

    /// The name of the place that holds `real`, if tools keep there what they can do without.
    fn tools_own_place<'a>(
        &self,
        access: Access,
        real: &'a [u8],
        is_folder: bool,
    ) -> Option<&'a [u8]> {
        let Some(in_home) = self.gate().home.as_ref().and_then(|home| path::beneath(home, real))
        else {
            let top = [&b"/var/log"[..], b"/var/cache", b"/run"]
                .into_iter()
                .find(|top| path::beneath(top, real).is_some());
            return top.filter(|_| access == Access::Read).map(|top| &real[..top.len()]);
        };
        let first = path::components(in_home).next().filter(|first| first.starts_with(b"."))?;
        let is_state = path::components(in_home).any(programs::is_folder_of_state);
        let is_new_folder = access == Access::Write && is_folder && !as_path(real).exists();
        (is_state || is_new_folder || access == Access::Read && is_folder).then_some(first)
    }
}
