//! `mkfifo`

use super::mode::ModeChange;
use super::outcome::{Explain, each_operand};
use crate::{Context, Failure, Result, Utility, options};

pub(super) const MKFIFO: Utility = Utility {
    name: "mkfifo",
    summary: "make named pipes",
    usage: "[OPTION]... NAME...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Mode = "-m --mode=MODE", "give the pipe this mode, written as for chmod";
}}

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    let mut caller = context.caller.clone();
    let mut mode = 0o666;
    if let Some(text) = parsed.value(Flag::Mode) {
        let change =
            ModeChange::read(context, text)?.ok_or_else(|| Failure::fatal("invalid mode"))?;
        mode = change.apply(mode, false, caller.umask());
        caller.set_umask(0);
    }
    if mode > 0o777 {
        return Err(Failure::fatal("mode must specify only file permission bits"));
    }
    each_operand(context, &parsed.operands, |name| {
        caller.make_fifo(name, mode).about("cannot create fifo", name)
    })
}
