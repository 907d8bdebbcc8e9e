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
    let most = if parsed.has(Flag::All) { usize::MAX } else { 1 };
    context.set_status(parsed.operands.is_empty().into());
    for name in &parsed.operands {
        let found: Vec<_> =
            places(&search_path, name).into_iter().filter(is_program).take(most).collect();
        if found.is_empty() {
            context.set_status(1);
        }
        found.iter().try_for_each(|program| context.out.line(program, b'\n'))?;
    }
    Ok(())
}

fn places(search_path: &[u8], name: &[u8]) -> Vec<Vec<u8>> {
    if name.contains(&b'/') {
        return vec![name.to_vec()];
    }
    let folders = search_path.split_str(":").filter(|_| !search_path.is_empty());
    folders
        .map(|folder| [if folder.is_empty() { b"." } else { folder }, name].join(&b'/'))
        .collect()
}
