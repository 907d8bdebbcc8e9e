//! `whoami`

use belay_gate::system;

use crate::files::outcome::extra_operand;
use crate::support::options::NoOptions;
use crate::{Context, Failure, Result, Utility};

pub(super) const WHOAMI: Utility = Utility {
    name: "whoami",
    summary: "print the name of the user",
    usage: "",
    options: NoOptions::ROWS,
    failure_status: 1,
    main,
};

fn main(context: &Context) -> Result {
    if let Some(extra) = context.parse::<NoOptions>()?.operands.first() {
        return Err(extra_operand(extra));
    }
    let id = system::user_id();
    let nameless = || Failure::fatal(format_args!("cannot find name for user ID {id}"));
    context.out.line(&system::user_by_id(id).ok_or_else(nameless)?.name, b'\n')
}
