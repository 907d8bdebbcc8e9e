//! Utilities that are driven by regular expressions.

use crate::Utility;

pub(crate) const UTILITIES: &[&Utility] = &[];
