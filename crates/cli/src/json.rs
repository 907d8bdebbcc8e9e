//! What belay says in JSON. Bytes that are not UTF-8 become U+FFFD.

use std::borrow::Cow;
use std::io::{self, Write};

use belay_shell::{Ask, Output, Refusal};
use serde_json::{Value, json};

pub fn print(value: &Value) -> io::Result<()> {
    writeln!(io::stdout(), "{value}")
}

pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

pub fn output(output: &Output) -> Value {
    json!({
        "status": output.status,
        "stdout": text(&output.stdout),
        "stderr": text(&output.stderr),
        "timed_out": output.timed_out,
        "truncated": output.truncated,
        "refusals": output.refusals.iter().map(refusal).collect::<Value>(),
        "step": output.step,
        "changes": output.changes,
        "cwd": output.cwd.to_string_lossy(),
    })
}

fn refusal(refusal: &Refusal) -> Value {
    json!({
        "action": refusal.action().name(),
        "subject": text(refusal.subject()),
        "rule": refusal.rule(),
        "approval_id": refusal.approval_id(),
        "message": refusal.to_string(),
    })
}

pub fn ask(ask: &Ask) -> Value {
    json!({
        "action": ask.action().name(),
        "subject": text(ask.subject()),
        "command": text(ask.command()),
        "rule": ask.rule(),
        "always": ask.always(),
        "workspace": ask.workspace().to_string_lossy(),
    })
}
