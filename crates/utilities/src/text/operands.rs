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
