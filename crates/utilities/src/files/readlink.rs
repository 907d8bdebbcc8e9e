//! `readlink`

use super::canonical::{MustExist, canonical};
use super::outcome::{Explain, each_operand, hush};
use crate::support::quote;
use crate::{Context, Result, Utility, options};

pub(super) const READLINK: Utility = Utility {
    name: "readlink",
    summary: "print the text of symbolic links, or real paths",
    usage: "[OPTION]... FILE...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Resolve = "-f --canonicalize", "print the real path; the last part may be missing";
    Existing = "-e --canonicalize-existing", "the same, but all of it must exist";
    Missing = "-m --canonicalize-missing", "the same, but none of it need exist";
    NoNewline = "-n --no-newline", "do not end the line";
    Quiet = "-q -s --quiet --silent", "print no error messages, which is the default";
    Verbose = "-v --verbose", "print error messages";
    Zero = "-z --zero", "end each line with NUL";
}}

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    let mut terminator: &[u8] = if parsed.has(Flag::Zero) { b"\0" } else { b"\n" };
    if parsed.has(Flag::NoNewline) && parsed.operands.len() > 1 {
        context.warn("ignoring --no-newline with multiple arguments")?;
    } else if parsed.has(Flag::NoNewline) {
        terminator = b"";
    }
    let is_quiet = parsed.last_of(&[Flag::Quiet, Flag::Verbose]) != Some(Flag::Verbose);
    let caller = &context.caller;
    each_operand(context, &parsed.operands, |name| {
        let text = match parsed.last_of(&[Flag::Resolve, Flag::Existing, Flag::Missing]) {
            Some(Flag::Existing) => canonical(caller, name, MustExist::All),
            Some(Flag::Missing) => canonical(caller, name, MustExist::None),
            Some(_) => canonical(caller, name, MustExist::AllButLast),
            None => caller.read_link(name),
        };
        let text = text.explain(|| quote::if_needed(name));
        hush(
            context,
            is_quiet,
            text.and_then(|text| context.out.write(&[&text, terminator].concat())),
        )
    })
}
