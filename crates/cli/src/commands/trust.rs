//! `belay trust`

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use belay_gate::{Config, printable};

use super::print;
use crate::Result;
use crate::arguments::Arguments;
use crate::flags::Flag;

pub(super) fn run(arguments: &Arguments) -> Result<u8> {
    arguments.limit_operands(0)?;
    let revokes = arguments.has(Flag::Revoke);
    let file = belay_gate::trust(&config(arguments.value(Flag::Workspace)), revokes)?;
    let name = printable(file.as_os_str().as_bytes());
    print(&match revokes {
        true => format!("{name} is no longer trusted.\n"),
        false => format!("Trusted {name} as it reads now.\n"),
    })
}

pub(super) fn config(workspace: Option<&OsStr>) -> Config {
    Config { workspace: workspace.map(Into::into), ..Config::default() }
}
