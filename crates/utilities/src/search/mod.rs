//! Utilities that are driven by regular expressions.

mod awk;
mod grep;
mod rg;
mod scan;
mod sed;

use crate::support::input::MAX_HELD;
use crate::{Context, Utility};

pub(crate) const UTILITIES: &[&Utility] =
    &[&awk::AWK, &grep::GREP, &grep::EGREP, &grep::FGREP, &rg::RG, &sed::SED];

/// The whole of a script or a file of patterns. `-` is stdin.
fn read_script(context: &Context, name: &[u8]) -> belay_gate::Result<Vec<u8>> {
    context.open_input(name)?.stream().read_to_end(MAX_HELD, context.task())
}
