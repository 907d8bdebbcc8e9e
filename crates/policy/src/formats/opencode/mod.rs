//! opencode's configuration, in both its forms: where rules stand in it, and in which order.

mod compile;

use super::document::{Field, Node, Outcome, Value, find};
use super::import::Import;
use crate::Effect;
use crate::glob::{self, Mode};

const ACTIONS: &[&str] = &["bash", "shell", "read", "edit", "external_directory"];
/// The actions that `tools` can turn off.
const SWITCHED: &[&str] = &["bash", "read", "edit"];
const RULE_KEYS: &[&str] = &["action", "resource", "effect"];
/// The tools that the action `edit` stands for.
const EDITORS: &[&str] = &["write", "patch", "multiedit", "apply_patch"];

struct Entry {
    /// A tool's name, or a wildcard for several.
    action: String,
    resource: String,
    effect: Effect,
    offset: usize,
    /// It comes from `tools`.
    is_switch: bool,
}

impl Entry {
    fn new(action: &str, resource: &str, effect: Effect, offset: usize) -> Entry {
        Entry { action: action.into(), resource: resource.into(), effect, offset, is_switch: false }
    }

    fn applies_to(&self, actions: &[&str]) -> bool {
        let pattern = self.action.as_bytes();
        actions.iter().any(|action| glob::matches(pattern, action.as_bytes(), Mode::Text))
    }

    fn matches_everything(&self) -> bool {
        !self.resource.is_empty() && self.resource.bytes().all(|byte| byte == b'*')
    }
}

pub(super) fn read(import: &mut Import, root: &[Field]) -> Outcome {
    let mut entries = entries_of(import, root)?;
    add_agents(import, root, &mut entries)?;
    let entries = usable(import, entries)?;
    compile::add_rules(import, &entries)?;
    let experimental = import.document.optional_table(root, "experimental")?;
    let policies = [policies_of(import, experimental)?, policies_of(import, root)?];
    let policies = usable(import, policies.into_iter().flatten().collect())?;
    compile::add_policies(import, &policies)
}

/// The rules of the whole configuration or of one agent, the oldest form first.
fn entries_of(import: &Import, table: &[Field]) -> Outcome<Vec<Entry>> {
    let (document, mut entries) = (import.document, Vec::new());
    for Field { key, offset, node } in document.optional_table(table, "tools")? {
        let action = if EDITORS.contains(&&**key) { "edit" } else { key };
        let effect = if document.boolean(node)? { Effect::Allow } else { Effect::Deny };
        let switch = |action| Entry { is_switch: true, ..Entry::new(action, "*", effect, *offset) };
        match switch(action).applies_to(SWITCHED) {
            true => entries.extend(
                SWITCHED.iter().filter(|it| switch(action).applies_to(&[it])).map(|it| switch(it)),
            ),
            false => entries.push(Entry::new(action, "*", effect, *offset)),
        }
    }
    match find(table, "permission") {
        Some(node @ Node { value: Value::Text(_), offset }) => {
            entries.push(Entry::new("*", "*", effect_of(import, node)?, *offset));
        }
        Some(node) => {
            for Field { key: action, offset, node } in document.table(node)? {
                let Value::Table(rules) = &node.value else {
                    entries.push(Entry::new(
                        action,
                        "*",
                        effect_for(import, action, node)?,
                        *offset,
                    ));
                    continue;
                };
                for Field { key, offset, node } in rules {
                    entries.push(Entry::new(
                        action,
                        key,
                        effect_for(import, action, node)?,
                        *offset,
                    ));
                }
            }
        }
        None => {}
    }
    entries.extend(listed(import, table, "permissions")?);
    Ok(entries)
}

/// The rules of an array, each with an action, a resource and an effect.
fn listed(import: &Import, table: &[Field], key: &str) -> Outcome<Vec<Entry>> {
    let document = import.document;
    let entry = |item: &Node| {
        let fields = document.table(item)?;
        if let Some(unknown) = fields.iter().find(|field| !RULE_KEYS.contains(&&*field.key)) {
            return Err(document.unknown_key(unknown, RULE_KEYS));
        }
        let text = |key| document.string(document.required(item, key)?);
        let (action, resource) = (text("action")?, text("resource")?);
        let effect = effect_of(import, document.required(item, "effect")?)?;
        Ok(Entry::new(action, resource, effect, item.offset))
    };
    find(table, key).map_or(Ok(&[][..]), |node| document.array(node))?.iter().map(entry).collect()
}

/// The `policies`, with each one about a tool in the form of a rule.
fn policies_of(import: &Import, table: &[Field]) -> Outcome<Vec<Entry>> {
    let as_rule = |policy: Entry| {
        if !policy.applies_to(&["tool.use", "permission"]) {
            return policy;
        }
        let (action, resource) = policy.resource.split_once(':').unwrap_or((&policy.resource, "*"));
        Entry::new(action, resource, policy.effect, policy.offset)
    };
    Ok(listed(import, table, "policies")?.into_iter().map(as_rule).collect())
}

fn effect_of(import: &Import, node: &Node) -> Outcome<Effect> {
    import.document.choice(node, &Effect::STRICTEST_FIRST, Effect::name)
}

/// The effect of an entry. A value that we cannot read is an error only for an action that belay
/// judges. Entries for other tools are skipped later, whatever they hold.
fn effect_for(import: &Import, action: &str, node: &Node) -> Outcome<Effect> {
    let is_ours = Entry::new(action, "", Effect::Deny, 0).applies_to(ACTIONS);
    effect_of(import, node).or_else(|problem| if is_ours { Err(problem) } else { Ok(Effect::Deny) })
}

/// Adds the rules of the agent that opencode starts with. belay cannot tell when another takes over.
fn add_agents(import: &mut Import, root: &[Field], entries: &mut Vec<Entry>) -> Outcome {
    let document = import.document;
    let mut agents = Vec::new();
    for key in ["mode", "agent", "agents"] {
        for agent in document.optional_table(root, key)? {
            agents.push((agent, document.table(&agent.node)?));
        }
    }
    let is_off = |fields: &[Field]| {
        ["disable", "disabled"]
            .iter()
            .any(|key| matches!(document.switch(fields, key), Ok(Some(_))))
    };
    let is_helper = |fields: &[Field]| {
        find(fields, "mode").is_some_and(|it| document.string(it).is_ok_and(|it| it == "subagent"))
    };
    let (chosen, offset) = match find(root, "default_agent") {
        Some(node) => (&**document.string(node)?, node.offset),
        None if agents.iter().any(|(agent, fields)| agent.key == "build" && is_off(fields)) => {
            let first = agents.iter().find(|(_, fields)| !is_off(fields) && !is_helper(fields));
            first.map_or(("plan", 0), |(agent, _)| (&*agent.key, agent.offset))
        }
        None => ("build", 0),
    };
    if chosen == "plan" {
        entries.insert(0, Entry::new("edit", "*", Effect::Deny, offset));
    }
    let mut stricter = Vec::new();
    for (agent, fields) in agents.into_iter().filter(|(_, fields)| !is_off(fields)) {
        if agent.key == chosen {
            entries.extend(entries_of(import, fields)?);
        } else if entries_of(import, fields).map_or(true, |all| {
            all.iter().any(|it| it.effect != Effect::Allow && it.applies_to(ACTIONS))
        }) {
            stricter.push(agent);
        }
    }
    if let Some(first) = stricter.first() {
        let names: Vec<&str> = stricter.iter().map(|agent| &*agent.key).collect();
        let message = format!(
            "only the rules of the default agent, `{chosen}`, are applied, and not those of {:.200}",
            names.join(", ")
        );
        import.warn(first.offset, message);
    }
    Ok(())
}

/// The entries that are about commands or files, with their variables filled in.
fn usable(import: &mut Import, entries: Vec<Entry>) -> Outcome<Vec<Entry>> {
    let mut usable = Vec::new();
    for entry in entries {
        let Entry { action, resource, effect, offset, is_switch } = &entry;
        if *is_switch && *effect == Effect::Allow {
            // Turning a tool on takes back turning it off, and none of the rules for it.
            usable.retain(|earlier: &Entry| !(earlier.is_switch && earlier.action == *action));
        } else if entry.applies_to(ACTIONS) {
            match filled_in(import, resource) {
                Ok(resource) => usable.push(Entry { resource, ..entry }),
                Err(why) => import.skip(*effect, resource, &why, *offset),
            }
        } else if EDITORS.contains(&&**action) {
            import.skip(
                *effect,
                action,
                "opencode's permission for every change is `edit`",
                *offset,
            );
        } else {
            import.skip_other_tool(action, ACTIONS, *effect, *offset)?;
        }
    }
    Ok(usable)
}

/// `resource` with the value of each `{env:NAME}`. opencode reads an unset one as empty, which would
/// turn `{env:NAME}/*` into every file.
fn filled_in(import: &Import, resource: &str) -> Result<String, String> {
    if resource.contains("{file:") {
        return Err("belay reads no other file for a rule".into());
    }
    let (mut filled, mut rest) = (String::new(), resource);
    while let Some((before, after)) = rest.split_once("{env:")
        && let Some((name, after)) = after.split_once('}')
    {
        filled += before;
        filled += &match (name, filled.chars().next_back()) {
            ("HOME", None | Some(' ')) => "~".into(),
            _ => (import.origin.variable)(name)
                .filter(|value| !value.is_empty())
                .ok_or_else(|| format!("{name:.80} is not set"))?,
        };
        rest = after;
    }
    Ok(filled + rest)
}
