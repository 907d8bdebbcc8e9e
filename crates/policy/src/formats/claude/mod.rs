//! Claude Code's settings: `Tool(pattern)` entries, a permission mode and a sandbox.

mod modes;
mod paths;
mod sandbox;

use modes::Mode;
use paths::PathEntry;
use sandbox::Sandbox;

use super::document::{Field, Node, Outcome, find};
use super::import::Import;
use crate::diagnostic::closest;
use crate::glob;
use crate::rule::{Stage, Subject};
use crate::{Effect, List};

const LISTS: &[&str] = &["allow", "ask", "deny", "additionalDirectories"];
const TOOLS: &[&str] = &["Bash", "Read", "Edit", "Write", "MultiEdit"];
/// The inputs of the Bash tool, which a deny or ask can name as `Bash(input:value)`.
const BASH_INPUTS: &[&str] = &["command", "description", "timeout", "run_in_background"];

pub(super) fn read(import: &mut Import, root: &[Field]) -> Outcome {
    let document = import.document;
    let permissions = document.optional_table(root, "permissions")?;
    let sandbox = Sandbox::new(import, root)?;
    let mut mode = Mode::new(import, permissions)?;
    for field in permissions {
        if let Some(effect) = Effect::STRICTEST_FIRST.into_iter().find(|it| it.name() == field.key)
        {
            read_list(import, effect, document.array(&field.node)?, &mut mode, &sandbox)?;
        } else if field.key == "additionalDirectories" {
            for item in document.array(&field.node)? {
                import.add_writable_folder(document.string(item)?, item.offset)?;
            }
        } else if field.key.starts_with("disable") {
            import.note_meaningless(field.offset, &field.key);
        } else if closest(&field.key, LISTS).is_some() {
            return Err(document.unknown_key(field, LISTS));
        } else if !modes::KEYS.contains(&&*field.key) {
            import.warn(field.offset, format!("`{}` is unknown to belay and ignored", field.key));
        }
    }
    let hooks = document.optional_table(root, "hooks").unwrap_or_default();
    if let Some(hook) = find(hooks, "PreToolUse") {
        import.note(hook.offset, "`PreToolUse` hooks are run by Claude Code, not by belay");
    }
    sandbox.apply(import)?;
    mode.apply(import, sandbox.approves_commands)
}

fn read_list(
    import: &mut Import,
    effect: Effect,
    items: &[Node],
    mode: &mut Mode,
    sandbox: &Sandbox,
) -> Outcome {
    let (mut reads, mut edits) = (Vec::new(), Vec::new());
    for item in items {
        let offset = item.offset;
        let Some((tool, pattern)) = split_entry(import, effect, item)? else { continue };
        // Only a deny or an ask may name tools by a wildcard.
        let names = |name: &str| {
            tool == name
                || effect != Effect::Allow
                    && glob::matches(tool.as_bytes(), name.as_bytes(), glob::Mode::Text)
        };
        if names("Bash") && pattern == "*" && effect == Effect::Ask {
            mode.asks_about_every_command = Some(offset);
        } else if names("Bash") {
            add_command(import, effect, pattern, offset)?;
        }
        let entry = PathEntry { pattern, offset };
        let is_wanted = |subject| effect != Effect::Allow || mode.may_grant(subject, pattern);
        if names("Read") && is_wanted(Subject::Read) {
            reads.push(entry);
        }
        if ["Edit", "Write", "MultiEdit"].into_iter().any(names) && is_wanted(Subject::Write) {
            edits.push(entry);
        }
        match pattern.strip_prefix("domain:") {
            Some(host) if tool == "WebFetch" && sandbox.is_enabled && effect != Effect::Ask => {
                sandbox::add_host(import, effect, host, offset)?;
            }
            _ if TOOLS.iter().copied().any(names) => {}
            _ => import.skip_other_tool(tool, TOOLS, effect, offset)?,
        }
    }
    if effect == Effect::Allow {
        mode.allowed_edits = edits.iter().flat_map(PathEntry::as_grant).collect();
    }
    paths::add_all(import, List::new(Subject::Read, effect), &reads)?;
    if effect == Effect::Deny {
        paths::add_all(import, List::new(Subject::Write, effect), &reads)?;
    }
    paths::add_all(import, List::new(Subject::Write, effect), &edits)
}

/// The tool and the pattern of `Tool(pattern)`. A bare tool's pattern is `*`.
fn split_entry<'n>(
    import: &mut Import,
    effect: Effect,
    item: &'n Node,
) -> Outcome<Option<(&'n str, &'n str)>> {
    let entry = import.document.string(item)?.trim();
    let Some((tool, rest)) = entry.split_once('(') else { return Ok(Some((entry, "*"))) };
    let unclosed = || format!("{entry:.80?} does not end with `)`");
    match rest.strip_suffix(')').map(str::trim) {
        Some("" | "**") => Ok(Some((tool, "*"))),
        Some(pattern) => Ok(Some((tool, pattern))),
        None if effect == Effect::Allow => {
            import.note(item.offset, unclosed());
            Ok(None)
        }
        None => Err(import.document.problem(item.offset, unclosed())),
    }
}

fn add_command(import: &mut Import, effect: Effect, pattern: &str, offset: usize) -> Outcome {
    let input = pattern.split_once(':').filter(|(_, value)| value.trim() != "*");
    match input.map(|(name, _)| name.trim()).filter(|_| effect != Effect::Allow) {
        // belay never runs a command outside its boundary, so there is nothing to refuse.
        Some(name @ "dangerouslyDisableSandbox") => import.note_meaningless(offset, name),
        Some(name) if BASH_INPUTS.contains(&name) => {
            import.skip(effect, pattern, "belay judges a command's words alone", offset);
        }
        _ => {
            let start = pattern.strip_suffix(":*");
            let line = start.map_or_else(|| pattern.into(), |start| format!("{start} *"));
            let line = line.replace(r"\(", "(").replace(r"\)", ")");
            if let Some(pattern) = import.command_line(&line, effect, offset)? {
                import.add(
                    List::new(Subject::Commands, effect),
                    pattern,
                    Stage::Deciding,
                    offset,
                )?;
            }
        }
    }
    Ok(())
}
