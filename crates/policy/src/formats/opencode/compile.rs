//! From opencode's rules to ours. There the last matching rule wins, and `*` crosses `/`.

use super::Entry;
use crate::formats::document::Outcome;
use crate::formats::import::{Import, Pattern};
use crate::rule::{Aim, Dialect, Reach, Stage, Subject};
use crate::{Effect, List, glob};

const FILE_ACTIONS: [(&str, Subject); 2] = [("read", Subject::Read), ("edit", Subject::Write)];

pub(super) fn add_rules(import: &mut Import, entries: &[Entry]) -> Outcome {
    let commands = in_force(entries, &["bash", "shell"]);
    let commands = set_defaults(import, &commands, &[Subject::Commands]);
    add_last_match_wins(import, commands, Subject::Commands, Stage::Deciding, command_patterns)?;

    for (action, subject) in FILE_ACTIONS {
        let files = in_force(entries, &[action]);
        add_last_match_wins(import, &files, subject, Stage::Tightening, |_, entry| {
            Ok(file_patterns(entry, subject))
        })?;
    }

    let external = in_force(entries, &["external_directory"]);
    let mut external = set_defaults(import, &external, &[Subject::Read, Subject::Write]).to_vec();
    external.retain(|entry| {
        // opencode matches these rules against `FOLDER/*`, so an allow with no final `*` grants
        // nothing there, and must grant nothing here.
        let is_idle = entry.effect == Effect::Allow && !entry.resource.ends_with('*');
        if is_idle {
            import.skip(
                entry.effect,
                &entry.resource,
                "to allow a folder, end it with /*",
                entry.offset,
            );
        }
        !is_idle
    });
    [Subject::Read, Subject::Write].into_iter().try_for_each(|subject| {
        add_last_match_wins(import, &external, subject, Stage::Deciding, |_, entry| {
            Ok(vec![folder_pattern(entry)])
        })
    })
}

/// Adds opencode's `policies`. They can only refuse: an `allow` among them takes back an earlier
/// policy, but grants nothing.
pub(super) fn add_policies(import: &mut Import, policies: &[Entry]) -> Outcome {
    let commands = in_force(policies, &["bash", "shell"]);
    let stage = import.new_group();
    add_last_match_wins(import, &commands, Subject::Commands, stage, command_patterns)?;
    let external = in_force(policies, &["external_directory"]);
    for (action, subject) in FILE_ACTIONS {
        let (files, stage) = (in_force(policies, &[action]), import.new_group());
        add_last_match_wins(import, &files, subject, stage, |_, it| {
            Ok(file_patterns(it, subject))
        })?;
        let stage = import.new_group();
        add_last_match_wins(import, &external, subject, stage, |_, it| {
            Ok(vec![folder_pattern(it)])
        })?;
    }
    Ok(())
}

/// The entries for `actions`, from the last one that matches everything.
fn in_force<'e>(entries: &'e [Entry], actions: &[&str]) -> Vec<&'e Entry> {
    let mut found: Vec<_> = entries.iter().filter(|entry| entry.applies_to(actions)).collect();
    found.drain(..found.iter().rposition(|entry| entry.matches_everything()).unwrap_or(0));
    found
}

/// Makes a leading entry that matches everything the `default`, and returns the others.
fn set_defaults<'e>(
    import: &mut Import,
    entries: &'e [&'e Entry],
    subjects: &[Subject],
) -> &'e [&'e Entry] {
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

/// Expresses "the last match wins" in our lists, where deny beats ask and ask beats allow. Each
/// entry joins the list of its effect, and is added with a `!` to each stricter list that is in
/// use.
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
                import.add_foreign(List::new(subject, stricter), negated, stage, entry.offset)?;
            }
            if entry.effect != Effect::Allow || stage == Stage::Deciding {
                import.add_foreign(
                    List::new(subject, entry.effect),
                    pattern,
                    stage,
                    entry.offset,
                )?;
            }
        }
        if !in_use.contains(&entry.effect) {
            in_use.push(entry.effect);
        }
    }
    Ok(())
}

fn command_patterns(import: &mut Import, entry: &Entry) -> Outcome<Vec<Pattern>> {
    Ok(Vec::from_iter(import.command_line(&entry.resource, entry.effect, entry.offset)?))
}

fn file_patterns(entry: &Entry, subject: Subject) -> Vec<Pattern> {
    if entry.matches_everything() {
        return Pattern::every_file(subject);
    }
    let dialect = if entry.resource.ends_with('*') { Dialect::Native } else { Dialect::ExactPath };
    let pattern = |text, reach| Pattern { text, dialect: dialect.clone(), reach, aim: Aim::Agent };
    let text = translate(&entry.resource, entry.effect);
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
    let folder = folder.unwrap_or(&entry.resource);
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
