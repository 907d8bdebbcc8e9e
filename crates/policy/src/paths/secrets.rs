//! Which files are shown masked.
//!
//! A masked view replaces only the preset's own ask. Where a rule of the user's asks or denies, or
//! a `!` lifts the preset's ask, the file is not masked, and the rules for reading decide.

use super::PathRules;
use super::followed::may_be_followed;
use super::index::SystemTier;
use super::table::{Probe, Table};
use crate::names;
use crate::rule::{self, Part, Subject};
use crate::{Access, Decision, Effect, Rule};

/// A backup of a secret file is one too.
const BACKUP_ENDINGS: [&str; 7] = ["~", ".bak", ".backup", ".old", ".orig", ".save", ".tmp"];

/// A file that `secrets.files` or `secrets.settings` lists.
#[derive(Clone, Debug)]
pub struct SecretFile<'p> {
    /// Every value in it is masked, and not only those that look secret.
    pub is_all_secret: bool,
    /// The answer to reading it masked.
    pub view: Decision<'p>,
    /// The path that it is listed under, which tells its format. A link makes it differ from the real one.
    pub name: Vec<u8>,
    /// The preset lists it as a tool's settings, so it is known to be text even if its format is
    /// not known.
    pub is_known_text: bool,
    /// It is listed under its real path, and not through a link that a script could remove. So a
    /// value that is put into the file will still be masked at the next read.
    pub is_lasting: bool,
}

impl PathRules {
    pub fn secret_file(&self, real: &[u8], typed: Option<&[u8]>) -> Option<SecretFile<'_>> {
        let respelled = typed.and_then(|typed| self.places.respell(typed));
        let mut spellings = [Some(real), typed, respelled.as_deref()].into_iter().flatten();
        let Some((name, entry)) = spellings.find_map(|name| Some((name, self.secret_entry(name)?)))
        else {
            return self.settings_elsewhere(real, typed);
        };
        let whole = self.decide(Access::Read, real, typed);
        let is_guard = whole.effect == Effect::Ask && whole.rule.is_from_preset();
        let is_refused_by_rule =
            whole.effect != Effect::Allow && whole.rule.list.part != Part::Default;
        if is_refused_by_rule && !is_guard || self.is_lifted(name, real, whole) {
            return None;
        }
        let (is_by_link, fallback) = (name != real, self.fallback(Access::Read).decision());
        let is_in_home = entry.is_from_preset() && entry.body().starts_with("~/");
        let view = if is_in_home && fallback.effect != Effect::Deny && !self.is_planted(name) {
            entry.decides(Effect::Allow)
        } else if is_by_link {
            self.decide(Access::Read, real, None)
        } else {
            let grant = self.grant(Access::Read, &Probe::new(real));
            grant.map_or(fallback, |rule| rule.decides(Effect::Allow))
        };
        let is_all_secret = entry.list.part == Part::Files;
        let is_known_text = is_in_home && !is_all_secret;
        Some(SecretFile {
            is_all_secret,
            view,
            name: name.into(),
            is_known_text,
            is_lasting: !is_by_link,
        })
    }

    /// Settings that the preset lets be read because something points to them: a link from their
    /// usual name, or an include of git's. They are masked as they would be under that name.
    fn settings_elsewhere(&self, real: &[u8], typed: Option<&[u8]>) -> Option<SecretFile<'_>> {
        // Most of what programs read is under `/usr`, which holds no settings of the user's.
        if real.starts_with(b"/usr/") {
            return None;
        }
        let probe = Probe::new(real);
        let is_in_place = [self.grants(), self.system_grants(SystemTier::AsSpelled)];
        if self.places.is_in_project(real)
            || self.places.is_in_scratch(real)
            || !may_be_followed(real)
            || is_in_place
                .iter()
                .any(|grants| self.last_grant(grants, Access::Read, &probe).is_some())
        {
            return None;
        }
        let is_included = || self.followed().git_configs.iter().any(|config| config == real);
        let name = (self.listed_name_of(real).filter(|name| self.secret_entry(name).is_some()))
            .or_else(|| is_included().then(|| b"/.gitconfig".to_vec()))?;
        let view = self.decide(Access::Read, real, typed);
        let file =
            SecretFile { is_all_secret: false, view, name, is_known_text: true, is_lasting: false };
        (view.effect == Effect::Allow).then_some(file)
    }

    fn secret_entry(&self, name: &[u8]) -> Option<&Rule> {
        let last_match = |name| self.matching(self.secret_files(), &Probe::new(name)).next();
        let original = || BACKUP_ENDINGS.iter().find_map(|it| name.strip_suffix(it.as_bytes()));
        last_match(name).or_else(|| last_match(original()?)).filter(|rule| !rule.is_negated())
    }

    /// The files that an entry names with no wildcard.
    pub fn named_secret_files(&self) -> Vec<Vec<u8>> {
        let named = self.secret_files().globs().filter(|glob| glob.rest.is_empty());
        named.map(|glob| glob.prefix.to_vec()).collect()
    }

    /// `secrets.files` and `secrets.settings` in one table. An entry of the preset's matches only
    /// files of that name, so that a folder called `.env` is not masked. A `!` covers a whole
    /// folder.
    pub(super) fn secret_files(&self) -> &Table {
        self.secret_files.get_or_init(|| {
            let mut table = Table::default();
            for (position, rule) in self.rules.iter().enumerate() {
                if rule.list.subject == Subject::Secrets
                    && matches!(rule.list.part, Part::Files | Part::Settings)
                {
                    let mut globs = self.places.globs(rule);
                    let is_exact = rule.is_from_preset() && !rule.is_negated();
                    globs.iter_mut().for_each(|glob| glob.exact = is_exact);
                    table.extend(globs, position);
                }
            }
            table
        })
    }

    /// Whether the user asked for the file as it is: by a `!` in `read.ask`, or by allowing an
    /// optional file, such as `~/.npmrc`, with a rule that is narrower than the home folder.
    fn is_lifted(&self, name: &[u8], real: &[u8], whole: Decision) -> bool {
        let probe = Probe::new(name);
        let asks = self.matching(self.refusals(Subject::Read, Effect::Ask), &probe);
        if rule::last_match(asks).is_some_and(|rule| rule.is_negated() && !rule.is_from_preset()) {
            return true;
        }
        let grants_home = |home| self.grant(Access::Read, &Probe::new(home)).is_some();
        whole.effect == Effect::Allow
            && whole.rule.list.part == Part::Allow
            && !whole.rule.is_from_preset()
            && !names::is_within(real, &self.places.anchors.workspace)
            && self.is_optional(name)
            && !self.places.home().is_some_and(grants_home)
    }

    /// Whether `name` goes through a link that a script could have made.
    fn is_planted(&self, name: &[u8]) -> bool {
        let links = self.places.resolve(name).map(|it| it.links).unwrap_or_default();
        links.iter().any(|link| self.could_be_planted(link))
    }
}
