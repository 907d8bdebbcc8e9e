//! Utilities that list, copy and change files.

mod backup;
mod canonical;
mod chmod;
mod copy;
mod cp;
mod destination;
mod ln;
mod mkdir;
mod mkfifo;
mod mode;
mod mv;
mod names;
pub(crate) mod outcome;
mod remove;
mod rm;
mod rmdir;

use crate::Utility;

pub(crate) const UTILITIES: &[&Utility] = &[
    &chmod::CHMOD,
    &cp::CP,
    &ln::LN,
    &mkdir::MKDIR,
    &mkfifo::MKFIFO,
    &mv::MV,
    &rm::RM,
    &rmdir::RMDIR,
];
