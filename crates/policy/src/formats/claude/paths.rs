//! The paths of `Read(…)` and `Edit(…)`, which follow gitignore.
//!
//! A `!` takes back only relative entries before it in its own list, and opens nothing inside a
//! folder that is refused as a whole.

use crate::formats::document::Outcome;
use crate::formats::import::{Import, Pattern};
use crate::glob::{self, Mode};
use crate::rule::{Aim, Dialect, Reach};
use crate::{Effect, List, paths};

#[derive(Clone, Copy)]
pub(super) struct PathEntry<'a> {
    /// `*` for a bare tool.
    pub pattern: &'a str,
    pub offset: usize,
}

impl PathEntry<'_> {
    fn is_exception(&self) -> bool {
        self.pattern.starts_with('!')
    }

    fn is_relative(&self) -> bool {
        !self.pattern.starts_with(['/', '!'])
            && !self.pattern.starts_with("~/")
            && self.pattern != "~"
    }

    /// The pattern in our syntax, which is not yet tied to a folder.
    fn wildcard(&self) -> String {
        let pattern = self.pattern.strip_prefix('!').unwrap_or(self.pattern);
        // In gitignore, `**` is special only as a whole name, and braces are plain.
        let name = |name: &str| if name == "**" { name.into() } else { name.replace("**", "*") };
        let names: Vec<String> = pattern.split('/').map(name).collect();
        let wildcard = glob::escape_except(&names.join("/"), r"*?[\");
        // An entry that is not a valid pattern is taken as a literal path.
        match paths::check_pattern(&format!("./{wildcard}")) {
            Ok(()) => wildcard,
            Err(_) => glob::escape(pattern),
        }
    }

    /// The pattern, starting at the workspace. As in gitignore, a single name matches at any depth.
    /// So does `name/**`, but only in a deny or an ask.
    fn relative(&self, effect: Effect) -> String {
        let wildcard = self.wildcard();
        let path = wildcard.strip_prefix("./").unwrap_or(&wildcard).trim_end_matches('/');
        let whole = path.strip_suffix("/**").unwrap_or(path);
        let is_one_name = !whole.contains('/') && !matches!(whole, "" | "." | ".." | "**");
        match is_one_name && (effect != Effect::Allow || whole == path) {
            true => format!("./**/{whole}"),
            false => format!("./{}", whole.trim_start_matches('/')),
        }
    }

    /// The pattern with its start made explicit. `/path` is taken from the workspace, as it is in a
    /// project's settings.
    fn anchored(&self, effect: Effect) -> String {
        let wildcard = self.wildcard();
        match wildcard.strip_prefix('/') {
            _ if self.is_relative() => self.relative(effect),
            Some(absolute) if absolute.starts_with('/') => absolute.into(),
            Some(_) => format!(".{wildcard}"),
            None => wildcard,
        }
    }

    /// What an entry of `allow` covers.
    pub fn as_grant(&self) -> Option<String> {
        match self.pattern {
            "*" => Some("/".into()),
            _ => (!self.is_exception()).then(|| self.anchored(Effect::Allow)),
        }
    }
}

pub(super) fn add_all(import: &mut Import, list: List, entries: &[PathEntry]) -> Outcome {
    let effect = if list.part == Effect::Allow.into() { Effect::Allow } else { Effect::Deny };
    let last_exception = entries.iter().rposition(PathEntry::is_exception);
    let (mut carved, mut plain) = (Vec::new(), Vec::new());
    for (position, entry) in entries.iter().enumerate() {
        let may_be_carved = entry.pattern != "*" && (entry.is_relative() || entry.is_exception());
        if effect == Effect::Allow && entry.is_exception() {
            import.skip(effect, entry.pattern, "a `!` counts only in deny and ask", entry.offset);
        } else if effect != Effect::Allow && may_be_carved && Some(position) <= last_exception {
            carved.push(entry);
        } else {
            plain.push(entry);
        }
    }
    add_carved(import, list, &carved)?;
    let stage = import.new_group();
    for entry in plain {
        let mut patterns = match (entry.pattern, effect) {
            ("*", Effect::Allow) => Vec::new(),
            ("*", _) => Pattern::every_file(list.subject),
            _ => vec![for_the_agent(entry.anchored(effect))],
        };
        // In `~/.claude/settings.json`, `/path` means `~/.claude/path`.
        let is_from_source = entry.pattern.starts_with('/') && !entry.pattern.starts_with("//");
        if is_from_source && import.origin.is_in_claude_home {
            patterns.push(for_the_agent(format!("~/.claude{}", entry.wildcard())));
        }
        for pattern in patterns {
            import.add_foreign(list, pattern, stage, entry.offset)?;
        }
    }
    Ok(())
}

/// Adds relative entries that have a `!` among them.
///
/// In gitignore a `!` can take back a file, but nothing inside a refused folder. So each entry
/// becomes two rules: one for the path itself, and one for what is beneath it.
fn add_carved(import: &mut Import, list: List, entries: &[&PathEntry]) -> Outcome {
    let path = |entry: &PathEntry| entry.relative(Effect::Deny);
    let stage = import.new_group();
    for entry in entries {
        let negation = if entry.is_exception() { "!" } else { "" };
        let pattern = for_the_agent(format!("{negation}{}", path(entry)));
        let pattern = Pattern { dialect: Dialect::ExactPath, ..pattern };
        import.add_foreign(list, pattern, stage, entry.offset)?;
    }
    let paths: Vec<String> = entries.iter().map(|entry| path(entry)).collect();
    for (position, entry) in entries.iter().enumerate().filter(|(_, it)| !it.is_exception()) {
        let (stage, refused) = (import.new_group(), &paths[position]);
        import.add_foreign(list, for_the_agent(format!("{refused}/*")), stage, entry.offset)?;
        // Only an exception for the folder itself opens what it holds.
        for (later, path) in entries.iter().zip(&paths).skip(position) {
            if later.is_exception()
                && glob::matches(refused.as_bytes(), path.as_bytes(), Mode::Path)
            {
                import.add_foreign(
                    list,
                    for_the_agent(format!("!{path}/*")),
                    stage,
                    later.offset,
                )?;
            }
        }
    }
    Ok(())
}

fn for_the_agent(text: String) -> Pattern {
    Pattern { aim: Aim::Agent, ..Pattern::new(text, Reach::Everywhere) }
}
