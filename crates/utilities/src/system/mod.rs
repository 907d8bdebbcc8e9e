//! Utilities that report on the host or start other commands.

use crate::Utility;

pub(crate) const UTILITIES: &[&Utility] = &[];
