//! `realpath`

use belay_gate::{Errno, Error, path};

use super::canonical::{MustExist, canonical};
use super::names::relative;
use super::outcome::{Explain, each_operand, hush};
use crate::support::quote;
use crate::{Context, Result, Utility, options};

pub(super) const REALPATH: Utility = Utility {
    name: "realpath",
    summary: "print absolute paths without links",
    usage: "[OPTION]... FILE...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Existing = "-e --canonicalize-existing", "all of the path must exist";
    Missing = "-m --canonicalize-missing", "none of the path need exist";
    Logical = "-L --logical", "take .. before following links";
    Physical = "-P --physical", "follow links as they come, which is the default";
    KeepLinks = "-s --strip --no-symlinks", "do not follow links";
    RelativeTo = "--relative-to=FOLDER", "print the way from FOLDER";
    RelativeBase = "--relative-base=FOLDER", "do so only for what is beneath FOLDER";
    Quiet = "-q --quiet", "leave out most error messages";
    Zero = "-z --zero", "end each line with NUL";
}}

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    let must_exist = match parsed.last_of(&[Flag::Existing, Flag::Missing]) {
        Some(Flag::Existing) => MustExist::All,
        Some(_) => MustExist::None,
        None => MustExist::AllButLast,
    };
    let links = parsed.last_of(&[Flag::Logical, Flag::Physical, Flag::KeepLinks]);
    let resolve = |name: &[u8]| {
        let real = |name: &[u8]| canonical(&context.caller, name, must_exist);
        let resolved = match links {
            Some(Flag::KeepLinks) => tidied(context, name, must_exist),
            Some(Flag::Logical) => tidied(context, name, must_exist).and_then(|name| real(&name)),
            _ => real(name),
        };
        resolved.explain(|| quote::if_needed(name))
    };
    let base = parsed.value(Flag::RelativeBase).map(resolve).transpose()?;
    let from = parsed.value(Flag::RelativeTo).map(resolve).transpose()?.or_else(|| base.clone());
    let is_in_base =
        |name: &[u8]| base.as_ref().is_none_or(|base| path::beneath(base, name).is_some());
    let terminator = if parsed.has(Flag::Zero) { 0 } else { b'\n' };
    each_operand(context, &parsed.operands, |name| {
        let printed = resolve(name).and_then(|real| match &from {
            Some(from) if is_in_base(from) && is_in_base(&real) => {
                context.out.line(&relative(from, &real), terminator)
            }
            _ => context.out.line(&real, terminator),
        });
        hush(context, parsed.has(Flag::Quiet), printed)
    })
}

fn tidied(context: &Context, name: &[u8], must_exist: MustExist) -> belay_gate::Result<Vec<u8>> {
    if name.is_empty() {
        return Err(Errno::NOENT.into());
    }
    let tidy = path::tidy(&context.caller.working_folder(), name);
    if must_exist == MustExist::None {
        return Ok(tidy);
    }
    match context.caller.metadata(&tidy) {
        Err(Error::Os(Errno::NOENT)) if must_exist == MustExist::AllButLast => Ok(tidy),
        found => found.map(|_| tidy),
    }
}
