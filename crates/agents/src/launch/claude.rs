//! Claude Code takes one more settings file as an option, and ranks it above the user's and the project's.

use belay_gate::user_files::as_text;
use serde_json::json;

use super::{Context, Launch};
use crate::hooks::registration;
use crate::{Agent, Result, settings};

pub(super) fn prepare(context: &Context, launch: &mut Launch) -> Result<()> {
    // It reads only one `--settings`, so the user's goes into belay's.
    let mut all = match launch.take_option("--settings") {
        Some(given) => match given.to_str().filter(|text| text.trim_start().starts_with('{')) {
            Some(text) => settings::parse_json(text).map_err(|it| format!("--settings: {it}"))?,
            None => settings::read(given.as_ref())?,
        },
        None => json!({}),
    };
    let mut hooks = registration::table(Agent::ClaudeCode, &context.hook(Agent::ClaudeCode)?);
    // Each hook is a process to start, and after a shell call that went well there is nothing to say.
    let shells = Agent::ClaudeCode.profile().shell_tools().collect::<Vec<_>>().join("|");
    hooks["PostToolUse"][0]["matcher"] = json!(format!("^(?!({shells})$)"));
    let ours = json!({
        "env": { "CLAUDE_CODE_SHELL": as_text(&context.bash)? },
        "sandbox": { "enabled": false },
        "disableAllHooks": false,
        "hooks": hooks,
    });
    settings::merge(&mut all, ours);
    let file = context.folder.join("settings.json");
    launch.prepend(["--settings".as_ref(), file.as_os_str()]);
    launch.files.push((file, all.to_string()));
    launch.set("CLAUDE_CODE_SHELL", &context.bash);
    // An update would replace the program that runs outside belay too.
    launch.set("DISABLE_AUTOUPDATER", "1");
    // It would have git clone a catalogue of plugins, and the editor install an extension. Both ask.
    launch.set("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1");
    launch.set("CLAUDE_CODE_IDE_SKIP_AUTO_INSTALL", "1");
    Ok(())
}
