//! `dirname`

use super::names::folder_name;
use super::outcome::each_operand;
use crate::{Context, Result, Utility, options};

pub(super) const DIRNAME: Utility = Utility {
    name: "dirname",
    summary: "print a path without its last part",
    usage: "[OPTION] NAME...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Zero = "-z --zero", "end each line with NUL";
}}

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    let terminator = if parsed.has(Flag::Zero) { 0 } else { b'\n' };
    each_operand(context, &parsed.operands, |name| context.out.line(folder_name(name), terminator))
}
