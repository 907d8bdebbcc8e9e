//! `basename`

use super::names::base_name;
use super::outcome::{each_operand, extra_operand};
use crate::support::options::Order;
use crate::{Context, Result, Utility, options};

pub(super) const BASENAME: Utility = Utility {
    name: "basename",
    summary: "print the last part of a path",
    usage: "NAME [SUFFIX] | OPTION... NAME...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Multiple = "-a --multiple", "take every operand as a NAME";
    Suffix = "-s --suffix=SUFFIX", "drop SUFFIX from the end of each, and imply -a";
    Zero = "-z --zero", "end each line with NUL";
}}

fn main(context: &Context) -> Result {
    let parsed = context.parse_from::<Flag>(context.arguments, Order::First)?;
    let (names, suffix) = match &parsed.operands[..] {
        names if parsed.has(Flag::Multiple) || parsed.has(Flag::Suffix) => {
            (names, parsed.value(Flag::Suffix))
        }
        [_, _, extra, ..] => return Err(extra_operand(extra)),
        [name, suffix] => (std::slice::from_ref(name), Some(*suffix)),
        names => (names, None),
    };
    each_operand(context, names, |name| {
        let base = base_name(name);
        let stem =
            suffix.and_then(|suffix| base.strip_suffix(suffix)).filter(|stem| !stem.is_empty());
        context.out.line(stem.unwrap_or(base), if parsed.has(Flag::Zero) { 0 } else { b'\n' })
    })
}
