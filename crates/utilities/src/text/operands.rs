//! Complaints about the number of operands.

pub(super) use crate::files::outcome::extra_operand as extra;
use crate::support::quote;
use crate::{Context, Failure};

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

/// What `diff` and `cmp` say of a wrong number of operands, when they take at most `most`.
pub(super) fn diffutils_miscount(context: &Context, operands: &[&[u8]], most: usize) -> Failure {
    let name = context.utility.name;
    let last = context.arguments.last().map_or(name.as_bytes(), Vec::as_slice);
    let complaint = match operands.get(most) {
        Some(extra) => format!("extra operand {}", quote::always(extra)),
        None => format!("missing operand after {}", quote::always(last)),
    };
    diffutils_usage(name, complaint)
}
