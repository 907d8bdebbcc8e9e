//! Telling which tool a JSON file belongs to.
//!
//! An agent's settings need hold no rules, and are then the preset alone. Any other JSON is an
//! error, so that neither a wrong file nor a misspelt key passes for a policy.

use super::document::{Document, Field, Outcome, Value, find};
use super::terminal;
use crate::diagnostic::closest;

const RULE_KEYS: &[&str] = &["permission", "permissions", "workspaces"];
/// At the top level, these are rules in the wrong place or the wrong syntax.
const STRAY_KEYS: &[&str] = &["allow", "ask", "deny", "read", "write", "network", "preset"];

/// Some of the other keys of each agent's settings.
const CLAUDE_KEYS: &str = "sandbox hooks env model enabledPlugins extraKnownMarketplaces statusLine \
    outputStyle includeCoAuthoredBy attribution enableAllProjectMcpServers enabledMcpjsonServers \
    disabledMcpjsonServers mcpServers apiKeyHelper cleanupPeriodDays alwaysThinkingEnabled language \
    effortLevel plansDirectory respectGitignore disableAllHooks worktree autoMemoryEnabled";
const OPENCODE_KEYS: &str = "agents mode tools policies default_agent mcp provider providers plugin \
    plugins instructions theme small_model formatter lsp keybinds share autoupdate command watcher \
    experimental skills server compaction tui";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Opencode,
    ClaudeCode,
    Terminal,
}

impl Format {
    pub fn of(document: &Document, root: &[Field]) -> Outcome<Format> {
        let mut marks = root.iter().filter_map(|field| Some((Format::marked_by(field)?, field)));
        let Some((format, mark)) = marks.next() else {
            return Format::without_rules(document, root);
        };
        let Some((other, field)) = marks.find(|(other, _)| *other != format) else {
            return Ok(format);
        };
        let message = format!(
            "two formats at once: `{}` belongs to {}, and `{}` to {}",
            mark.key,
            format.name(),
            field.key,
            other.name()
        );
        Err(document.problem(field.offset, message).with_help("keep one of them"))
    }

    /// The format whose rules a top-level key holds, if only one has it.
    fn marked_by(field: &Field) -> Option<Format> {
        match (&*field.key, &field.node.value) {
            ("permission", _) | ("permissions", Value::Array(_)) => Some(Format::Opencode),
            ("permissions", _) => Some(Format::ClaudeCode),
            ("workspaces" | "timeout", _) => Some(Format::Terminal),
            ("commands" | "env", Value::Table(fields)) => {
                let has_key = terminal::COMMAND_KEYS.iter().any(|key| find(fields, key).is_some());
                has_key.then_some(Format::Terminal)
            }
            _ => None,
        }
    }

    fn without_rules(document: &Document, root: &[Field]) -> Outcome<Format> {
        if let Some(slip) = root.iter().find(|field| closest(&field.key, RULE_KEYS).is_some()) {
            return Err(document.unknown_key(slip, RULE_KEYS));
        }
        let has_any = |keys: &str| keys.split(' ').any(|key| find(root, key).is_some());
        let schema = find(root, "$schema").and_then(|node| document.string(node).ok());
        let is_named = |word| schema.is_some_and(|schema| schema.contains(word));
        let file = document.name().rsplit('/').next().unwrap_or_default();
        // In Claude Code's settings, `agent` is a name.
        let has_agents = find(root, "agent").is_some_and(|node| document.table(node).is_ok());
        let is_opencode = has_agents
            || has_any(OPENCODE_KEYS)
            || is_named("opencode")
            || file.starts_with("opencode.");
        let is_claude = root.is_empty()
            || has_any(CLAUDE_KEYS)
            || is_named("claude")
            || matches!(file, "settings.json" | "settings.local.json");
        match root.iter().find(|field| STRAY_KEYS.contains(&&*field.key)) {
            None if is_opencode && find(root, "sandbox").is_none() => Ok(Format::Opencode),
            None if is_claude => Ok(Format::ClaudeCode),
            stray => {
                let offset = stray.map_or(0, |field| field.offset);
                Err(document
                    .problem(offset, "this JSON holds no rules that belay knows")
                    .with_help(
                        "belay imports opencode's `permission`, Claude Code's `permissions` and \
                     Terminal's `workspaces` and `commands`; its own format is TOML",
                    ))
            }
        }
    }

    fn name(self) -> &'static str {
        match self {
            Format::Opencode => "opencode's config",
            Format::ClaudeCode => "Claude Code's settings",
            Format::Terminal => "Terminal's config",
        }
    }
}
