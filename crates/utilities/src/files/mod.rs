//! Utilities that list, copy and change files.

use crate::Utility;

pub(crate) const UTILITIES: &[&Utility] = &[];
