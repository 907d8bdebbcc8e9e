//! Utilities that report on the host or start other commands.

mod env;
mod ip;
pub(crate) mod launch;
mod ping;
mod printenv;
mod procfs;
mod ps;
mod ss;
mod uname;
mod which;
mod whoami;
mod xargs;

use crate::Utility;

pub(crate) const UTILITIES: &[&Utility] = &[
    &env::ENV,
    &ip::IP,
    &ping::PING,
    &printenv::PRINTENV,
    &ps::PS,
    &ss::SS,
    &uname::UNAME,
    &which::WHICH,
    &whoami::WHOAMI,
    &xargs::XARGS,
];
