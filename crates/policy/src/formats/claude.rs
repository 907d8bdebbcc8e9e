//! Claude Code's settings: `Tool(pattern)` entries, with paths in gitignore's style.

use super::diagnostic::closest;
use super::document::{Field, Node, Outcome, find};
use super::import::{Import, Pattern};
use crate::rule::{Reach, Stage, Subject};
use crate::{Effect, List, glob};

const KEYS: &[&str] = &["allow", "ask", "deny", "additionalDirectories"];
const TOOLS: &[&str] = &["Bash", "Read", "Edit", "Write", "MultiEdit"];

pub(super) fn read(mut import: Import, root: &[Field], permissions: &Node) -> Outcome {
    let document = import.document;
    if let Some(sandbox) = find(root, "sandbox") {
        import.warn_meaningless(sandbox.offset, "sandbox");
    }
    let mut ask_about_every_command = None;
    for field in document.table(permissions)? {
        if let Some(effect) =
            Effect::STRICTEST_FIRST.into_iter().find(|effect| effect.name() == field.key)
        {
            for item in document.array(&field.node)? {
                match split_entry(&import, item)? {
                    ("Bash", "*") if effect == Effect::Ask => {
                        ask_about_every_command = Some(item.offset)
                    }
                    (tool, pattern) => add_entry(&mut import, effect, tool, pattern, item.offset)?,
                }
            }
        } else if field.key == "additionalDirectories" {
            for item in document.array(&field.node)? {
                import.add_writable_folder(document.string(item)?, item.offset)?;
            }
        } else if closest(&field.key, KEYS).is_some() {
            return Err(document.unknown_key(field, KEYS));
        } else {
            import.warn_meaningless(field.offset, &field.key);
        }
    }
    // As a default, this spares `cd` and a program's own children. It still outranks every allow.
    if let Some(offset) = ask_about_every_command {
        import.layer.rules.retain(|rule| rule.list != List::new(Subject::Commands, Effect::Allow));
        import.set_default(Subject::Commands, Effect::Ask, offset);
    }
    Ok(())
}

/// The tool and the pattern of `Tool(pattern)`. A bare tool's pattern is `*`.
fn split_entry<'n>(import: &Import, item: &'n Node) -> Outcome<(&'n str, &'n str)> {
    let entry = import.document.string(item)?.trim();
    let Some((tool, rest)) = entry.split_once('(') else { return Ok((entry, "*")) };
    match rest.strip_suffix(')') {
        Some("" | "**") => Ok((tool, "*")),
        Some(pattern) => Ok((tool, pattern)),
        None => {
            Err(import.document.problem(item.offset, format!("{entry:?} does not end with `)`")))
        }
    }
}

fn add_entry(
    import: &mut Import,
    effect: Effect,
    tool: &str,
    pattern: &str,
    offset: usize,
) -> Outcome {
    let subjects: &[Subject] = match tool {
        "Bash" => return add_command(import, effect, pattern, offset),
        "Read" if effect == Effect::Deny => &[Subject::Read, Subject::Write],
        "Read" => &[Subject::Read],
        "Edit" | "Write" | "MultiEdit" => &[Subject::Write],
        _ => return import.skip_other_tool(tool, TOOLS, offset),
    };
    let patterns = match (pattern, effect) {
        ("*", Effect::Allow) => Vec::new(),
        ("*", _) => Pattern::every_file(),
        _ => vec![Pattern::new(translate_path(pattern), Reach::Everywhere)],
    };
    for &subject in subjects {
        for pattern in &patterns {
            import.add(List::new(subject, effect), pattern.clone(), Stage::Deciding, offset)?;
        }
    }
    Ok(())
}

fn add_command(import: &mut Import, effect: Effect, pattern: &str, offset: usize) -> Outcome {
    let line =
        pattern.strip_suffix(":*").map_or_else(|| pattern.into(), |start| format!("{start} *"));
    match import.command_line(&line.replace(r"\(", "(").replace(r"\)", ")"), effect, offset)? {
        Some(pattern) => {
            import.add(List::new(Subject::Commands, effect), pattern, Stage::Deciding, offset)
        }
        None => Ok(()),
    }
}

fn translate_path(pattern: &str) -> String {
    let (negation, pattern) = pattern.split_at(usize::from(pattern.starts_with('!')));
    // In gitignore, `**` is special only as a whole name, and braces are plain.
    let names = pattern
        .split('/')
        .map(|name| if name == "**" { name.into() } else { name.replace("**", "*") });
    let pattern = glob::escape_except(&names.collect::<Vec<_>>().join("/"), r"*?[\");
    let translated = match pattern.strip_prefix('/') {
        Some(absolute) if absolute.starts_with('/') => absolute.into(),
        Some(_) => format!(".{pattern}"),
        None => pattern.trim_end_matches('/').into(),
    };
    format!("{negation}{translated}")
}
