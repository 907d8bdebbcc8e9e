//! `uname`

use belay_gate::system;

use crate::files::outcome::extra_operand;
use crate::{Context, Result, Utility, options};

pub(super) const UNAME: Utility = Utility {
    name: "uname",
    summary: "print the names of the system and the machine",
    usage: "[OPTION]...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    All = "-a --all", "all that is known, in the order below";
    Kernel = "-s --kernel-name", "the kernel's name, which is the default";
    Node = "-n --nodename", "the host name";
    Release = "-r --kernel-release", "the kernel's release";
    Version = "-v --kernel-version", "the kernel's build";
    Machine = "-m --machine", "the architecture";
    Processor = "-p --processor", "the kind of processor, which is unknown";
    Platform = "-i --hardware-platform", "the platform, which is unknown";
    System = "-o --operating-system", "the operating system";
}}

const UNKNOWN: &[u8] = b"unknown";

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    if let Some(extra) = parsed.operands.first() {
        return Err(extra_operand(extra));
    }
    let names = system::uname();
    let facts: [(Flag, &[u8]); 8] = [
        (Flag::Kernel, &names.system),
        (Flag::Node, &names.node),
        (Flag::Release, &names.release),
        (Flag::Version, &names.version),
        (Flag::Machine, &names.machine),
        (Flag::Processor, UNKNOWN),
        (Flag::Platform, UNKNOWN),
        (Flag::System, if names.system == b"Linux" { b"GNU/Linux" } else { &names.system }),
    ];
    let is_wanted = |&(flag, text): &(Flag, &[u8])| match parsed.has(Flag::All) {
        true => text != UNKNOWN,
        false => parsed.has(flag) || (parsed.options.is_empty() && flag == Flag::Kernel),
    };
    let shown: Vec<&[u8]> = facts.into_iter().filter(is_wanted).map(|(_, text)| text).collect();
    context.out.line(&shown.join(&b' '), b'\n')
}
