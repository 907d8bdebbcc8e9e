//! Utilities that print or transform a stream of text.

mod cat;
mod echo;
mod printf;

use crate::Utility;

pub(crate) const UTILITIES: &[&Utility] = &[&cat::CAT, &echo::ECHO, &printf::PRINTF];
