//! Reads `belay.toml`, belay's own format. An unknown key or a bad pattern is an error.

use std::time::Duration;

use super::document::{self, Document, Field, Node, Outcome, Value};
use crate::diagnostic::Diagnostic;
use crate::rule::{Part, Subject};
use crate::settings::Setting;
use crate::{Confine, Effect, Layer, Limit, List, Preset, Rule, Source};
use crate::{parse_duration, parse_size};

const VERSION: u32 = 1;

const TOP_KEYS: &[&str] = &[
    "version",
    "preset",
    "timeout",
    "programs",
    "confine",
    "keep_jobs",
    "commands",
    "read",
    "write",
    "remove",
    "network",
    "env",
    "secrets",
    "agent",
    "exec",
    "undo",
    "limits",
];
const EXEC_KEYS: &[&str] = &["max_args", "strict_args", "no_shell", "timeout"];
const UNDO_KEYS: &[&str] = &["max_size", "max_age"];

pub(super) fn read(document: &Document, fields: &[Field], layer: &mut Layer) -> Outcome {
    // The version comes first, or a later version's keys would be reported as misspellings.
    if let Some(node) = document::find(fields, "version") {
        check_version(document, node)?;
    }
    for field in fields {
        let node = &field.node;
        match &*field.key {
            "version" => {}
            "preset" => {
                layer.named_preset = Some(document.choice(node, &Preset::ALL, Preset::name)?)
            }
            "timeout" => layer.settings.push(Setting::Timeout(duration(document, node)?)),
            "programs" => layer.set_programs(document.boolean(node)?),
            "keep_jobs" => layer.set_keep_jobs(document.boolean(node)?),
            "confine" => {
                layer.settings.push(Setting::Confine(document.choice(
                    node,
                    &Confine::ALL,
                    Confine::name,
                )?));
            }
            "exec" | "undo" | "limits" => {
                for inner in document.table(node)? {
                    layer.settings.push(table_setting(document, &field.key, inner)?);
                }
            }
            key => {
                let subject = Subject::ALL.into_iter().find(|subject| subject.name() == key);
                let subject = subject.ok_or_else(|| unknown_key(document, field, TOP_KEYS))?;
                for inner in document.table(node)? {
                    read_list(document, subject, inner, layer)?;
                }
            }
        }
    }
    Ok(())
}

fn check_version(document: &Document, node: &Node) -> Outcome {
    let version: u32 = document.count(node)?;
    let message =
        format!("policy version {version} is not supported: this belay reads version {VERSION}");
    match version {
        VERSION => Ok(()),
        0 => Err(document.problem(node.offset, message)),
        _ => Err(document.problem(node.offset, message).with_help("upgrade belay")),
    }
}

/// An unknown key, which may just be in the wrong table.
fn unknown_key(document: &Document, field: &Field, known: &[&str]) -> Diagnostic {
    let problem = document.unknown_key(field, known);
    match &*field.key {
        key if TOP_KEYS.contains(&key) => {
            problem.with_help(format!("move `{key}` above the first [table]"))
        }
        "allow" | "ask" | "deny" | "default" if known == TOP_KEYS => {
            problem.with_help("put it under [commands], [read], [write], [network] or [env]")
        }
        _ => problem,
    }
}

fn table_setting(document: &Document, table: &str, field: &Field) -> Outcome<Setting> {
    let node = &field.node;
    Ok(match (table, &*field.key) {
        ("exec", "max_args") => Setting::ExecMaxArgs(document.count(node)?),
        ("exec", "strict_args") => Setting::ExecStrictArgs(document.boolean(node)?),
        ("exec", "no_shell") => Setting::ExecNoShell(document.boolean(node)?),
        ("exec", "timeout") => Setting::ExecTimeout(duration(document, node)?),
        ("exec", _) => return Err(unknown_key(document, field, EXEC_KEYS)),
        ("limits", _) => limit(document, field)?,
        (_, "max_size") => Setting::UndoMaxSize(size(document, node)?),
        (_, "max_age") => Setting::UndoMaxAge(duration(document, node)?),
        _ => return Err(unknown_key(document, field, UNDO_KEYS)),
    })
}

fn limit(document: &Document, field: &Field) -> Outcome<Setting> {
    let Some(limit) = Limit::ALL.into_iter().find(|limit| limit.key() == field.key) else {
        return Err(unknown_key(document, field, &Limit::ALL.map(Limit::key)));
    };
    let node = &field.node;
    match if limit.is_size() { size(document, node)? } else { document.count(node)? } {
        0 if !limit.is_floor() => Err(document
            .problem(node.offset, "a limit must be more than 0")
            .with_help("to lift it, make it very large")),
        amount => Ok(Setting::Limit(limit, amount.try_into().unwrap_or(usize::MAX))),
    }
}

fn duration(document: &Document, node: &Node) -> Outcome<Duration> {
    match node.value {
        Value::Integer(0) => Ok(Duration::ZERO),
        Value::Integer(number) => Err(document
            .problem(node.offset, "a duration needs a unit")
            .with_help(format!("write \"{number}s\" or \"{number}ms\""))),
        _ => {
            parse_duration(document.string(node)?).map_err(|why| document.problem(node.offset, why))
        }
    }
}

fn size(document: &Document, node: &Node) -> Outcome<u64> {
    match node.value {
        Value::Integer(_) => document.count(node),
        _ => parse_size(document.string(node)?).map_err(|why| document.problem(node.offset, why)),
    }
}

fn read_list(document: &Document, subject: Subject, field: &Field, layer: &mut Layer) -> Outcome {
    let Some(&part) = subject.parts().iter().find(|part| part.name() == field.key) else {
        let known: Vec<_> = subject.parts().iter().map(|part| part.name()).collect();
        return Err(unknown_key(document, field, &known));
    };
    let (list, node) = (List::new(subject, part), &field.node);
    let is_preset = matches!(layer.source, Source::Preset(_));
    let source = |node: &Node| {
        if is_preset { layer.source.clone() } else { document.source_at(node.offset) }
    };
    match part {
        Part::Default => {
            let effects: &[Effect] = match subject {
                Subject::Env => &[Effect::Allow, Effect::Deny],
                _ => &[Effect::Allow, Effect::Ask, Effect::Deny],
            };
            let effect = document.choice(node, effects, Effect::name)?;
            layer.rules.push(Rule::default_of(subject, effect, source(node)));
        }
        Part::Toolchains => {
            layer.rules.push(Rule::new(list, document.boolean(node)?.to_string(), source(node)));
        }
        Part::Hosts => {
            for secret in document.table(node)? {
                for item in document.array(&secret.node)? {
                    let text = format!("{}={}", secret.key, document.string(item)?);
                    let rule = Rule::new(list, text, source(item));
                    check_rule(document, item.offset, &rule)?;
                    layer.rules.push(rule);
                }
            }
        }
        _ => {
            for item in document.array(node)? {
                let rule = Rule::new(list, document.string(item)?.clone(), source(item));
                // Tests check the presets' patterns, so that no start has to.
                if !is_preset {
                    check_rule(document, item.offset, &rule)?;
                }
                layer.rules.push(rule);
            }
        }
    }
    Ok(())
}

pub(super) fn check_rule(document: &Document, offset: usize, rule: &Rule) -> Outcome {
    document.check_pattern(offset, rule.body(), |pattern| rule.list.check_pattern(pattern))
}
