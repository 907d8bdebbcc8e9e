//! `belay init`

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use belay_agents::Agent;
use belay_policy::Group;
use belay_shell::Session;

use super::trust;
use crate::arguments::Arguments;
use crate::files::{file_error, read_settings, shown};
use crate::flags::Flag;
use crate::output::{after_the_deed, print};
use crate::{Result, warn};

pub(super) fn run(arguments: &Arguments) -> Result<u8> {
    if let Some(agent) = arguments.operands.first().and_then(|name| Agent::named(name.to_str()?)) {
        return for_agent(agent, arguments);
    }
    let source = arguments.value(Flag::From);
    let text = source.map_or_else(|| Ok(belay_policy::starter_policy().into()), convert)?;
    let builder = arguments
        .values(Flag::Workspace)
        .fold(Session::builder(), |builder, folder| builder.workspace(folder));
    let session = builder.build()?;
    let workspace = project(&session, arguments)?;
    let file = workspace.join("belay.toml");
    let name = shown(&file);
    // Half a file would be faulty, and a second try would leave it as it is.
    let fill = |mut new: File| {
        new.write_all(text.as_bytes()).inspect_err(|_| drop(std::fs::remove_file(&file)))
    };
    match File::create_new(&file).and_then(fill) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            return Err(format!("{name} exists already, and was left as it is").into());
        }
        written => written.map_err(|error| file_error(&file, &error))?,
    }
    // Nobody has read a converted file yet, and its source may have come with the repository.
    if source.is_some() {
        return Ok(after_the_deed(print(&format!(
            "Wrote {name}. Read it, then run: belay trust\n"
        ))));
    }
    if let Err(error) = belay_gate::trust(&trust::config(Some(workspace.as_os_str())), false) {
        warn(error);
    }
    let groups: Vec<_> = Group::all().iter().map(|group| &*group.name).collect();
    let report = format!(
        "Wrote {name}. After you change it, run: belay trust\n\
         To let package managers download, allow their groups under [network]: {}\n",
        groups.join(" ")
    );
    Ok(after_the_deed(print(&report)))
}

fn for_agent(agent: Agent, arguments: &Arguments) -> Result<u8> {
    if let Some(option) = arguments.other_than(&[Flag::Workspace]) {
        return Err(format!("--{option} is for a plain `belay init`, with no agent").into());
    }
    let session = arguments.session()?;
    let workspace = project(&session, arguments)?;
    belay_agents::init::set_up(agent, workspace, &mut |text| _ = after_the_deed(print(text)))?;
    Ok(0)
}

/// The workspace, unless that is `/` or the home folder merely because belay was started there. A
/// trusted `belay.toml` in either would become the workspace of every project beneath it.
fn project<'s>(session: &'s Session, arguments: &Arguments) -> Result<&'s Path> {
    let workspace = Path::new(OsStr::from_bytes(session.gate().workspace()));
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let is_too_wide = workspace.parent().is_none() || home.as_deref() == Some(workspace);
    if is_too_wide && !arguments.has(Flag::Workspace) {
        return Err("run this in a project's folder, or name one with --workspace".into());
    }
    Ok(workspace)
}

fn convert(file: &OsStr) -> Result<String> {
    let content = read_settings(file).map_err(|error| file_error(file, &error))?;
    let layer = belay_gate::parse_file(Path::new(file), &content)?;
    layer.warnings().iter().for_each(|warning| warn(warning.summary()));
    Ok(layer.to_toml())
}
