//! `rmdir`

use belay_gate::{Errno, Error};

use super::names::{base_name, leading_folders, trim_slashes};
use super::outcome::{Explain, each_operand};
use crate::support::quote;
use crate::{Context, Failure, Result, Utility, options};

pub(super) const RMDIR: Utility = Utility {
    name: "rmdir",
    summary: "remove empty folders",
    usage: "[OPTION]... FOLDER...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    IgnoreFull = "--ignore-fail-on-non-empty", "pass over a folder that is not empty";
    Parents = "-p --parents", "then remove each folder named above it";
    Verbose = "-v --verbose", "report each folder";
}}

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    each_operand(context, &parsed.operands, |operand| {
        let parents = leading_folders(operand).rev().filter(|_| parsed.has(Flag::Parents));
        for name in std::iter::once(operand).chain(parents) {
            if parsed.has(Flag::Verbose) {
                writeln!(context.out, "rmdir: removing directory, {}", quote::always(name))?;
            }
            let removed = match base_name(name) {
                b"." => Err(Errno::INVAL.into()),
                b".." => Err(Errno::NOTEMPTY.into()),
                _ => context.caller.remove_folder(name),
            };
            match removed {
                Err(Error::Os(Errno::NOTEMPTY | Errno::EXIST)) if parsed.has(Flag::IgnoreFull) => {
                    break;
                }
                Err(Error::Os(Errno::NOTDIR)) if is_link_with_slash(context, name) => {
                    let name = quote::always(name);
                    let message = format!("failed to remove {name}: Symbolic link not followed");
                    return Err(Failure::fatal(message));
                }
                removed if name == operand || removed == Err(Errno::NOTDIR.into()) => {
                    removed.about("failed to remove", name)?;
                }
                removed => removed.about("failed to remove directory", name)?,
            }
        }
        Ok(())
    })
}

fn is_link_with_slash(context: &Context, name: &[u8]) -> bool {
    name.ends_with(b"/")
        && context.caller.link_metadata(trim_slashes(name)).is_ok_and(|it| it.is_link())
        && context.caller.metadata(name).err() != Some(Errno::NOTDIR.into())
}
