//! `which`

use belay_gate::Permission;
use bstr::ByteSlice;

use crate::support::options::Order;
use crate::{Context, Result, Utility, options};

pub(super) const WHICH: Utility = Utility {
    name: "which",
    summary: "print where programs are on PATH",
    usage: "[-a] NAME...",
    options: Flag::ROWS,
    failure_status: 2,
    main,
};

options! { enum Flag {
    All = "-a", "print every match, not only the first";
}}

const USUAL_PATH: &[u8] = b"/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

fn main(context: &Context) -> Result {
    let parsed = context.parse_from::<Flag>(context.arguments, Order::First)?;
    let search_path = context.variable("PATH").unwrap_or_else(|| USUAL_PATH.to_vec());
    let caller = context.caller.quietly();
    let is_program = |name: &Vec<u8>| {
        caller.metadata(name).is_ok_and(|it| it.is_file()) && caller.can(name, Permission::EXEC_OK)
    };
    let finds_all = parsed.has(Flag::All);
    context.set_status(parsed.operands.is_empty().into());
    for name in &parsed.operands {
        let mut is_found = false;
        for place in places(&search_path, name) {
            context.task().check()?;
            if is_program(&place) {
                is_found = true;
                context.out.line(&place, b'\n')?;
                if !finds_all {
                    break;
                }
            }
        }
        if !is_found {
            context.set_status(1);
        }
    }
    Ok(())
}

fn places(search_path: &[u8], name: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let is_path = name.contains(&b'/');
    let folders =
        search_path.split_str(":").take_while(move |_| !is_path && !search_path.is_empty());
    let in_folder =
        move |folder: &[u8]| [if folder.is_empty() { b"." } else { folder }, name].join(&b'/');
    is_path.then(|| name.to_vec()).into_iter().chain(folders.map(in_folder))
}
