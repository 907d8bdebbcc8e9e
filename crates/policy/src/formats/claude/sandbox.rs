//! The `sandbox` block, whose lists bind every program.
//!
//! Another settings file may turn the sandbox on. So unless this one turns it off, what tightens is
//! applied, and what grants is applied only if this one turns it on.

use crate::formats::document::{Field, Outcome, find};
use crate::formats::import::{Import, Pattern};
use crate::rule::{Part, Reach, Stage, Subject};
use crate::{Effect, List, glob};

/// The keys that are read. Of the others, each is either a way out of the sandbox or a detail of it.
const APPLIED: &[&str] = &[
    "enabled",
    "autoAllowBashIfSandboxed",
    "filesystem",
    "allowWrite",
    "denyWrite",
    "allowRead",
    "denyRead",
    "network",
    "allowedDomains",
    "deniedDomains",
    "strictAllowlist",
    "allowManagedDomainsOnly",
    "credentials",
    "files",
    "envVars",
];

pub(super) struct Sandbox<'a> {
    fields: &'a [Field],
    pub is_enabled: bool,
    /// A command in it needs no rule and no prompt.
    pub approves_commands: bool,
}

impl<'a> Sandbox<'a> {
    pub fn new(import: &mut Import, root: &'a [Field]) -> Outcome<Sandbox<'a>> {
        let document = import.document;
        let mut fields = document.optional_table(root, "sandbox")?;
        let setting = |key| find(fields, key).map(|node| document.boolean(node)).transpose();
        let (enabled, approves) = (setting("enabled")?, setting("autoAllowBashIfSandboxed")?);
        if enabled == Some(false) {
            import.note(fields[0].offset, "`sandbox` is turned off, and so ignored");
            fields = &[];
        }
        let is_enabled = enabled == Some(true);
        Ok(Sandbox { fields, is_enabled, approves_commands: is_enabled && approves != Some(false) })
    }

    pub fn apply(&self, import: &mut Import) -> Outcome {
        let table = |key| import.document.optional_table(self.fields, key);
        let (files, network, credentials) =
            (table("filesystem")?, table("network")?, table("credentials")?);
        for field in [self.fields, files, network, credentials].into_iter().flatten() {
            if !APPLIED.contains(&&*field.key) {
                import.skip_other_key(field, APPLIED)?;
            }
        }
        self.apply_files(import, files)?;
        self.apply_network(import, network)?;
        apply_credentials(import, credentials)
    }

    /// The entries of a list that grants.
    fn grants<'n>(
        &self,
        import: &mut Import,
        table: &'n [Field],
        key: &str,
    ) -> Outcome<Vec<(&'n str, usize)>> {
        let entries = import.document.strings(table, key)?;
        if let (false, Some(&(_, offset))) = (self.is_enabled, entries.first()) {
            import.note(
                offset,
                format!("`{key}` is ignored, as this file does not enable the sandbox"),
            );
            return Ok(Vec::new());
        }
        Ok(entries)
    }

    fn apply_files(&self, import: &mut Import, table: &[Field]) -> Outcome {
        let document = import.document;
        for (subject, key) in [(Subject::Read, "allowRead"), (Subject::Write, "allowWrite")] {
            for (path, offset) in self.grants(import, table, key)? {
                let pattern = path_pattern(import, path);
                if subject == Subject::Write && glob::has_wildcard(pattern.text.as_bytes()) {
                    import.skip(Effect::Allow, path, "Claude Code skips such wildcards", offset);
                } else {
                    let list = List::new(subject, Effect::Allow);
                    import.add_foreign(list, pattern, Stage::Deciding, offset)?;
                }
            }
        }
        let (list, stage) = (List::new(Subject::Write, Effect::Deny), import.new_group());
        for (path, offset) in document.strings(table, "denyWrite")? {
            import.add_foreign(list, path_pattern(import, path), stage, offset)?;
        }
        let (list, openings) =
            (List::new(Subject::Read, Effect::Deny), document.strings(table, "allowRead")?);
        for (path, offset) in document.strings(table, "denyRead")? {
            let stage = import.new_group();
            import.add_foreign(list, path_pattern(import, path), stage, offset)?;
            // Of a `denyRead` and an `allowRead`, the narrower wins. That cannot be told until the
            // workspace is known, so it is left to `Reach::WithinItsGroup`.
            for &(path, offset) in &openings {
                let text = format!("!{}", path_pattern(import, path).text);
                import.add_foreign(
                    list,
                    Pattern::new(text, Reach::WithinItsGroup),
                    stage,
                    offset,
                )?;
            }
        }
        Ok(())
    }

    fn apply_network(&self, import: &mut Import, table: &[Field]) -> Outcome {
        for (host, offset) in self.grants(import, table, "allowedDomains")? {
            add_host(import, Effect::Allow, host, offset)?;
        }
        for (host, offset) in import.document.strings(table, "deniedDomains")? {
            add_host(import, Effect::Deny, host, offset)?;
        }
        for key in ["strictAllowlist", "allowManagedDomainsOnly"] {
            if let Some(offset) = import.document.switch(table, key)? {
                import.set_default(Subject::Network, Effect::Deny, offset);
            }
        }
        Ok(())
    }
}

pub(super) fn add_host(import: &mut Import, effect: Effect, host: &str, offset: usize) -> Outcome {
    match host.parse::<crate::HostPattern>() {
        Ok(_) => {
            let pattern = Pattern::new(host, Reach::Everywhere);
            import.add(List::new(Subject::Network, effect), pattern, Stage::Deciding, offset)
        }
        Err(_) => {
            import.skip(effect, host, "belay knows `host`, `host:port` and `*.domain`", offset);
            Ok(())
        }
    }
}

fn apply_credentials(import: &mut Import, table: &[Field]) -> Outcome {
    let (document, stage) = (import.document, import.new_group());
    for (key, name_key) in [("files", "path"), ("envVars", "name")] {
        for item in find(table, key).map_or(Ok(&[][..]), |node| document.array(node))? {
            let name = document.string(document.required(item, name_key)?)?;
            let mode =
                document.choice(document.required(item, "mode")?, &["deny", "mask"], |it| it)?;
            let (list, pattern) = match (key, mode) {
                ("files", "mask") => {
                    (List::new(Subject::Secrets, Part::Files), path_pattern(import, name))
                }
                ("files", _) => {
                    (List::new(Subject::Read, Effect::Deny), path_pattern(import, name))
                }
                _ => (
                    List::new(Subject::Env, Effect::Deny),
                    Pattern::new(&**name, Reach::Everywhere),
                ),
            };
            if (key, mode) == ("envVars", "mask") {
                import
                    .note(item.offset, format!("the variable {name:.80?} is removed, not masked"));
            }
            import.add(list, pattern, stage, item.offset)?;
        }
    }
    Ok(())
}

/// Unlike in `Read(…)`, one slash starts at the root, and a bare name at the settings' own folder.
fn path_pattern(import: &Import, path: &str) -> Pattern {
    let path = glob::escape_except(path.strip_suffix("/**").unwrap_or(path), "*?[");
    let start = if import.origin.is_in_claude_home { "~/.claude" } else { "." };
    let text = match path.split('/').next() {
        Some("" | "~") if !path.is_empty() => path,
        _ if path.is_empty() => "/".into(),
        _ => format!("{start}/{}", path.strip_prefix("./").unwrap_or(&path)),
    };
    Pattern::new(text, Reach::Everywhere)
}
