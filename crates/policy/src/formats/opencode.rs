//! opencode's configuration, in which the last matching rule wins and `*` crosses `/`.

use super::document::{Field, Node, Outcome, Value, find};
use super::import::{Import, Pattern};
use crate::glob::{self, Mode};
use crate::rule::{Dialect, Reach, Stage, Subject};
use crate::{Effect, List};

const ACTIONS: &[&str] = &["bash", "shell", "read", "edit", "external_directory"];
const RULE_KEYS: &[&str] = &["action", "resource", "effect"];

struct Entry<'a> {
    /// A tool's name, or a wildcard for several.
    action: &'a str,
    resource: &'a str,
    effect: Effect,
    offset: usize,
}

impl Entry<'_> {
    fn applies_to(&self, actions: &[&str]) -> bool {
        actions
            .iter()
            .any(|action| glob::matches(self.action.as_bytes(), action.as_bytes(), Mode::Text))
    }

    fn matches_everything(&self) -> bool {
        !self.resource.is_empty() && self.resource.bytes().all(|byte| byte == b'*')
    }
}

/// Reads `"permission"`, the form with an object.
pub(super) fn read_object(mut import: Import, root: &[Field], permission: &Node) -> Outcome {
    let mut entries = Vec::new();
    if let Value::Text(_) = permission.value {
        entries.push(entry(&import, "*", "*", permission, permission.offset)?);
    } else {
        for Field { key: action, offset, node } in import.document.table(permission)? {
            if !is_meaningful(&mut import, action, *offset)? {
                continue;
            }
            match &node.value {
                Value::Table(rules) => {
                    for rule in rules {
                        entries.push(entry(&import, action, &rule.key, &rule.node, rule.offset)?);
                    }
                }
                _ => entries.push(entry(&import, action, "*", node, *offset)?),
            }
        }
    }
    compile(import, root, &entries)
}

/// Reads `"permissions"`, the form with an array.
pub(super) fn read_array(mut import: Import, root: &[Field], permissions: &Node) -> Outcome {
    let document = import.document;
    let offset = permissions.offset;
    let mut entries =
        vec![Entry { action: "external_directory", resource: "*", effect: Effect::Allow, offset }];
    for item in document.array(permissions)? {
        let fields = document.table(item)?;
        if let Some(unknown) = fields.iter().find(|field| !RULE_KEYS.contains(&&*field.key)) {
            return Err(document.unknown_key(unknown, RULE_KEYS));
        }
        let required = |key| {
            find(fields, key)
                .ok_or_else(|| document.problem(item.offset, format!("this rule has no `{key}`")))
        };
        let (action, resource) =
            (document.string(required("action")?)?, document.string(required("resource")?)?);
        if is_meaningful(&mut import, action, item.offset)? {
            entries.push(entry(&import, action, resource, required("effect")?, item.offset)?);
        }
    }
    compile(import, root, &entries)
}

fn entry<'a>(
    import: &Import,
    action: &'a str,
    resource: &'a str,
    effect: &Node,
    offset: usize,
) -> Outcome<Entry<'a>> {
    let effect = import.document.choice(effect, &Effect::STRICTEST_FIRST, Effect::name)?;
    Ok(Entry { action, resource, effect, offset })
}

fn is_meaningful(import: &mut Import, action: &str, offset: usize) -> Outcome<bool> {
    if (Entry { action, resource: "", effect: Effect::Allow, offset }).applies_to(ACTIONS) {
        return Ok(true);
    }
    import.skip_other_tool(action, ACTIONS, offset)?;
    Ok(false)
}

fn compile(mut import: Import, root: &[Field], entries: &[Entry]) -> Outcome {
    for field in root.iter().filter(|field| matches!(&*field.key, "agent" | "agents" | "tools")) {
        import.warn(field.offset, format!("permissions under `{}` are not imported", field.key));
    }
    let commands = in_force(entries, &["bash", "shell"]);
    let commands = set_defaults(&mut import, &commands, &[Subject::Commands]);
    add_last_match_wins(
        &mut import,
        commands,
        Subject::Commands,
        Stage::Deciding,
        |import, entry| {
            Ok(Vec::from_iter(import.command_line(entry.resource, entry.effect, entry.offset)?))
        },
    )?;

    for (action, subject) in [("read", Subject::Read), ("edit", Subject::Write)] {
        let files = in_force(entries, &[action]);
        add_last_match_wins(&mut import, &files, subject, Stage::Tightening, |_, entry| {
            Ok(file_patterns(entry))
        })?;
    }

    let external = in_force(entries, &["external_directory"]);
    let mut external =
        set_defaults(&mut import, &external, &[Subject::Read, Subject::Write]).to_vec();
    external.retain(|entry| {
        // opencode asks about a folder plus `/*`, so there this would grant nothing.
        let is_idle = entry.effect == Effect::Allow && !entry.resource.ends_with('*');
        if is_idle {
            let resource = entry.resource;
            import.warn(
                entry.offset,
                format!("{resource:?} is ignored: to allow a folder, end it with /*"),
            );
        }
        !is_idle
    });
    [Subject::Read, Subject::Write].into_iter().try_for_each(|subject| {
        add_last_match_wins(&mut import, &external, subject, Stage::Deciding, |_, entry| {
            Ok(vec![folder_pattern(entry)])
        })
    })
}

/// The entries for `actions`, from the last one that matches everything.
fn in_force<'e>(entries: &'e [Entry<'e>], actions: &[&str]) -> Vec<&'e Entry<'e>> {
    let mut found: Vec<_> = entries.iter().filter(|entry| entry.applies_to(actions)).collect();
    found.drain(..found.iter().rposition(|entry| entry.matches_everything()).unwrap_or(0));
    found
}

/// Makes a leading entry that matches everything the `default`, and returns the others.
fn set_defaults<'e>(
    import: &mut Import,
    entries: &'e [&'e Entry<'e>],
    subjects: &[Subject],
) -> &'e [&'e Entry<'e>] {
    match entries {
        [first, rest @ ..] if first.matches_everything() => {
            subjects
                .iter()
                .for_each(|&subject| import.set_default(subject, first.effect, first.offset));
            rest
        }
        _ => entries,
    }
}

/// Each entry joins its own list, and is taken back from the stricter lists that are in use.
/// Milder lists need no such entry, since they are consulted later.
fn add_last_match_wins(
    import: &mut Import,
    entries: &[&Entry],
    subject: Subject,
    stage: Stage,
    patterns: impl Fn(&mut Import, &Entry) -> Outcome<Vec<Pattern>>,
) -> Outcome {
    let mut in_use = Vec::new();
    for entry in entries {
        for pattern in patterns(import, entry)? {
            for &stricter in in_use.iter().filter(|&&effect| effect > entry.effect) {
                let negated = Pattern { text: format!("!{}", pattern.text), ..pattern.clone() };
                import.add(List::new(subject, stricter), negated, stage, entry.offset)?;
            }
            if entry.effect != Effect::Allow || stage == Stage::Deciding {
                import.add(List::new(subject, entry.effect), pattern, stage, entry.offset)?;
            }
        }
        if !in_use.contains(&entry.effect) {
            in_use.push(entry.effect);
        }
    }
    Ok(())
}

fn file_patterns(entry: &Entry) -> Vec<Pattern> {
    if entry.matches_everything() {
        return Pattern::every_file();
    }
    let dialect = if entry.resource.ends_with('*') { Dialect::Native } else { Dialect::ExactPath };
    let pattern = |text, reach| Pattern { text, dialect: dialect.clone(), reach };
    let text = translate(entry.resource, entry.effect);
    if !entry.resource.starts_with('*') {
        return vec![pattern(anchored(text), Reach::Everywhere)];
    }
    // Within the workspace, the names of the folders above it play no part.
    vec![
        pattern(format!("./{text}"), Reach::Everywhere),
        pattern(format!("/{text}"), Reach::BeyondWorkspace),
    ]
}

fn folder_pattern(entry: &Entry) -> Pattern {
    // `a/*` covers the folder `a` itself, but `a/*/*` must not cover the files in `a`.
    let folder = entry.resource.trim_end_matches('*').strip_suffix('/');
    let folder =
        folder.filter(|folder| !folder.trim_end_matches('*').ends_with('/') && *folder != "*");
    let folder = folder.unwrap_or(entry.resource);
    let text = translate(folder, entry.effect);
    let text = if folder.is_empty() || folder.starts_with('*') {
        format!("/{text}")
    } else {
        anchored(text)
    };
    Pattern::new(text, Reach::BeyondPreset)
}

fn anchored(pattern: String) -> String {
    let has_start = matches!(pattern.split('/').next(), Some("" | "~" | "." | ".."));
    if has_start { pattern } else { format!("./{pattern}") }
}

/// The same wildcard in our syntax. A final star needs no help to cross `/`: it covers what is beneath.
fn translate(resource: &str, effect: Effect) -> String {
    let mut names: Vec<String> =
        resource.split('/').map(|name| glob::escape_except(name, "*?")).collect();
    let last = names.len() - 1;
    for (position, name) in names.iter_mut().enumerate() {
        while name.contains("**") {
            *name = name.replace("**", "*");
        }
        *name = match (position, name.as_str()) {
            (0, "$HOME" | r"$\{HOME\}") => "~".into(),
            _ if position == last && name.ends_with('*') => {
                name[..name.len() - 1].replace('*', "**") + "*"
            }
            // opencode may match the absolute path, which always has a folder in front.
            (0, "*") if effect != Effect::Allow => "**".into(),
            (_, "*") => "*/**".into(),
            _ => name.replace('*', "**"),
        };
    }
    names.join("/")
}
