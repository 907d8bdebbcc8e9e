//! Complaints about the number of operands.

use crate::Failure;
use crate::support::quote;

pub(super) fn extra(operand: &[u8]) -> Failure {
    Failure::usage(format_args!("extra operand {}", quote::curly(operand)))
}

pub(super) fn missing_after(last: Option<&[u8]>) -> Failure {
    match last {
        Some(last) => Failure::usage(format_args!("missing operand after {}", quote::curly(last))),
        None => Failure::usage("missing operand"),
    }
}

/// A usage error as `diff` and `cmp` word it, with the name before the pointer to `--help` too.
pub(super) fn diffutils_usage(name: &str, message: impl std::fmt::Display) -> Failure {
    Failure::fatal(format_args!("{message}\n{name}: Try '{name} --help' for more information."))
}
