//! Utilities that print or transform a stream of text.

mod cat;

use crate::Utility;

pub(crate) const UTILITIES: &[&Utility] = &[&cat::CAT];
