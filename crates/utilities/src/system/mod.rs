//! Utilities that report on the host or start other commands.

mod env;
pub(crate) mod launch;
mod printenv;
mod uname;
mod which;
mod whoami;
mod xargs;

use crate::Utility;

pub(crate) const UTILITIES: &[&Utility] =
    &[&env::ENV, &printenv::PRINTENV, &uname::UNAME, &which::WHICH, &whoami::WHOAMI, &xargs::XARGS];
