//! `belay approve`

use belay_gate::printable;
use belay_gate::state::{Pending, State};
use serde_json::{Value, json};

use super::rescue;
use crate::Result;
use crate::arguments::Arguments;
use crate::flags::Flag;
use crate::output::{after_the_deed, print, print_json};

pub(super) fn run(arguments: &Arguments) -> Result<u8> {
    if arguments.has(Flag::Revoke) {
        return revoke(arguments);
    }
    let (state, always) = (State::new(None), arguments.has(Flag::Always));
    let approve = |id: &std::ffi::OsString| state.approve(&id.to_string_lossy(), always);
    let (asks, heading) = match &arguments.operands[..] {
        [] if always => return Err("--always needs the id of an ask".into()),
        [] => (state.pending()?, ""),
        ids => {
            let heading =
                if always { "Approved from now on: " } else { "Approved for one retry: " };
            (ids.iter().map(approve).collect::<std::result::Result<_, _>>()?, heading)
        }
    };
    let printed = if arguments.has(Flag::Json) {
        print_json(&json!({ "asks": asks.iter().map(as_json).collect::<Value>() }))
    } else if asks.is_empty() {
        print("No ask is waiting.\n")
    } else {
        print(&asks.iter().map(|ask| as_text(heading, ask)).collect::<String>())
    };
    if arguments.operands.is_empty() { printed } else { Ok(after_the_deed(printed)) }
}

fn revoke(arguments: &Arguments) -> Result<u8> {
    arguments.limit_operands(0)?;
    let session = rescue::session(arguments, None)?;
    let (gate, mut count) = (session.gate(), 0);
    gate.state().change_approvals(gate.workspace(), |all| count = std::mem::take(all).len())?;
    let report = format!("Approvals taken back for {}: {count}\n", printable(gate.workspace()));
    Ok(after_the_deed(print(&report)))
}

fn as_text(heading: &str, ask: &Pending) -> String {
    let Pending { id, request, command, always, .. } = ask;
    let workspace = printable(&ask.workspace);
    format!(
        "{heading}{id}  {request}\n  command:    {command}\n  workspace:  {workspace}\n  --always:   {always}\n"
    )
}

fn as_json(ask: &Pending) -> Value {
    json!({
        "id": ask.id,
        "request": ask.request,
        "command": ask.command,
        "workspace": String::from_utf8_lossy(&ask.workspace),
        "always": ask.always,
    })
}
