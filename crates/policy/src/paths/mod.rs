//! Decisions about files.
//!
//! A request is answered by the first of these that applies: belay's built-in answers, the deny
//! lists, the ask lists, the allow lists, and the `default`. Only a file's real path can allow it,
//! while a deny or an ask also matches the name that was typed. So a link can never widen access.

mod caches;
mod followed;
mod imported;
mod index;
mod pattern;
mod places;
mod secrets;
mod table;
mod tool_folders;

use std::sync::{Arc, OnceLock};

use bstr::ByteSlice;

use crate::names;
use crate::rule::{self, Actor, Fallback, Part, Stage, Subject};
use crate::{Access, Decision, Effect, List, Preset, Rule};
pub use caches::{Cache, InCache};
use followed::Followed;
use index::{Grants, Reserved, SystemTier};
pub use pattern::Root;
pub(crate) use pattern::{PathGlob, check_pattern};
pub(crate) use places::Places;
pub use places::{Anchors, Links, NoLinks, Resolution};
pub use secrets::SecretFile;
use table::{Probe, Table};
pub use tool_folders::{Share, Sharing, ToolFolder};

static NULL_DEVICE: Rule = Rule::built_in(Subject::Write, Part::Allow, "/dev/null always works");
static SCRATCH: Rule = Rule::built_in(Subject::Write, Part::Scratch, "the private TMPDIR");
static TOOL_FOLDERS: Rule =
    Rule::built_in(Subject::Write, Part::Scratch, "the private folders for tools");
static PRIVATE: Rule = Rule::built_in(Subject::Read, Part::Deny, "belay's own state is private");
static PROTECTED: Rule =
    Rule::built_in(Subject::Write, Part::Deny, "belay's policy and state are protected");
static PROCESS_SECRETS: Rule =
    Rule::built_in(Subject::Read, Part::Deny, "a process's environment and memory are private");
static UNGUARDED: Rule = Rule::built_in(Subject::Remove, Part::Default, "no guard on removing it");

/// How the name of a file starts while belay fills it with real secrets, before renaming it into
/// place. No script may read a file that is named so.
pub const UNREADABLE: &str = ".belay-secret";

/// Whether a file of this name in procfs would show a process's variables or memory, and with them
/// the secrets that belay hides.
pub fn is_secret_in_procfs(name: &[u8]) -> bool {
    matches!(name, b"environ" | b"mem" | b"kcore")
}

/// The `read`, `write` and `remove` rules.
///
/// Following a rule's links costs system calls, so each table is built when first consulted.
pub(crate) struct PathRules {
    rules: Arc<Vec<Rule>>,
    places: Arc<Places>,
    actor: Actor,
    fallbacks: [Fallback; 2],
    /// The deny and ask tables of `read`, `write` and `remove`.
    refusals: [[OnceLock<Table>; 2]; 3],
    optional: OnceLock<Table>,
    secret_files: OnceLock<Table>,
    grants: OnceLock<Grants>,
    system_grants: [OnceLock<Grants>; 3],
    ever_writable: OnceLock<Table>,
    shared_folders: OnceLock<Vec<Vec<u8>>>,
    reserved: OnceLock<Reserved>,
    caches: OnceLock<Vec<Cache>>,
    followed: OnceLock<Followed>,
    /// The preset's settings that are links: each name, with the real path.
    linked_settings: OnceLock<Vec<(Vec<u8>, Vec<u8>)>>,
}

impl PathRules {
    pub fn new(rules: Arc<Vec<Rule>>, places: Arc<Places>, actor: Actor) -> PathRules {
        PathRules {
            fallbacks: [Subject::Read, Subject::Write]
                .map(|subject| Fallback::find(&rules, subject)),
            rules,
            places,
            actor,
            refusals: Default::default(),
            optional: OnceLock::new(),
            secret_files: OnceLock::new(),
            grants: OnceLock::new(),
            system_grants: Default::default(),
            ever_writable: OnceLock::new(),
            shared_folders: OnceLock::new(),
            reserved: OnceLock::new(),
            caches: OnceLock::new(),
            followed: OnceLock::new(),
            linked_settings: OnceLock::new(),
        }
    }

    pub fn places(&self) -> &Arc<Places> {
        &self.places
    }

    fn fallback(&self, access: Access) -> &Fallback {
        &self.fallbacks[access as usize]
    }

    fn refusals(&self, subject: Subject, effect: Effect) -> &Table {
        let tables = &self.refusals[subject as usize - Subject::Read as usize];
        tables[usize::from(effect == Effect::Deny)]
            .get_or_init(|| self.build_table(List::new(subject, effect)))
    }

    /// The tiers of allow lists, the latest rules first. Each is built only if it is reached.
    fn tiers(&self, access: Access) -> impl Iterator<Item = &Grants> {
        std::iter::once(self.grants()).chain(self.system_tiers(access))
    }

    fn system_tiers(&self, access: Access) -> impl Iterator<Item = &Grants> {
        let linked = match access {
            Access::Read => SystemTier::ThroughLinks,
            Access::Write => SystemTier::WritesThroughLinks,
        };
        [SystemTier::AsSpelled, linked].into_iter().map(|tier| self.system_grants(tier))
    }

    pub fn decide(&self, access: Access, real: &[u8], typed: Option<&[u8]>) -> Decision<'_> {
        if let Some(decision) = self.built_in_answer(access, real) {
            return decision;
        }
        let probe = Probe::new(real);
        let mut refusal = self.refusal(access, &probe, &probe);
        if let Some(typed) = typed {
            for name in [Some(typed), self.places.respell(typed).as_deref()].into_iter().flatten() {
                let by_name = self.refusal(access, &Probe::new(name), &probe);
                refusal = by_name.into_iter().chain(refusal).max_by_key(|found| found.effect);
            }
        }
        match refusal {
            Some(guard) if self.would_soften_default(guard, access, &probe) => {
                self.fallback(access).decision()
            }
            Some(refusal) => refusal,
            None => match self.grant(access, &probe) {
                Some(rule) => rule.decides(Effect::Allow),
                None => self.fallback(access).decision(),
            },
        }
    }

    /// The answers that no rule can change.
    fn built_in_answer(&self, access: Access, real: &[u8]) -> Option<Decision<'static>> {
        if real == b"/dev/null" {
            return Some(NULL_DEVICE.decides(Effect::Allow));
        }
        if real.starts_with(b"/proc/") && is_secret_in_procfs(names::last_name(real)) {
            return Some(PROCESS_SECRETS.decides(Effect::Deny));
        }
        if access == Access::Read && names::last_name(real).starts_with(UNREADABLE.as_bytes()) {
            return Some(PRIVATE.decides(Effect::Deny));
        }
        let reserved = self.reserved();
        let (paths, links, rule) = match access {
            Access::Read => (&reserved.private, &[][..], &PRIVATE),
            Access::Write => (&reserved.protected, &reserved.links[..], &PROTECTED),
        };
        // The private `TMPDIR` stays usable even if it lies beneath a reserved folder. A reserved
        // path inside it is still refused.
        let is_reserved = paths.iter().any(|path| {
            names::is_within(real, path)
                && (!self.places.is_in_scratch(real) || self.places.is_in_scratch(path))
        });
        (is_reserved || links.iter().any(|link| link == real)).then(|| rule.decides(Effect::Deny))
    }

    /// The deny or ask for `name`, which is a name of the file at `real`.
    fn refusal(&self, access: Access, name: &Probe, real: &Probe) -> Option<Decision<'_>> {
        [Effect::Deny, Effect::Ask].into_iter().find_map(|effect| {
            Some(self.standing(effect, access, name, real).next()?.decides(effect))
        })
    }

    /// The deny or ask entries that match `name` and that no `!` took back, from last to first.
    fn standing(
        &self,
        effect: Effect,
        access: Access,
        name: &Probe,
        real: &Probe,
    ) -> impl Iterator<Item = &Rule> {
        let table = self.refusals(access.into(), effect);
        let holds = move |rule: &&Rule| self.reaches((table, rule), access, name, real);
        rule::standing_matches(self.matching(table, name).filter(holds))
    }

    /// Whether every ask entry that matches the file also matches the `approved` folder, so that
    /// the user has already answered it.
    pub fn asks_only_as(
        &self,
        approved: Option<&[u8]>,
        access: Access,
        real: &[u8],
        typed: Option<&[u8]>,
    ) -> bool {
        let answered: Vec<&Rule> = approved.map(Probe::new).map_or_else(Vec::new, |folder| {
            self.standing(Effect::Ask, access, &folder, &folder).collect()
        });
        let respelled = typed.and_then(|typed| self.places.respell(typed));
        let file = Probe::new(real);
        [Some(real), typed, respelled.as_deref()].into_iter().flatten().all(|name| {
            self.standing(Effect::Ask, access, &Probe::new(name), &file)
                .all(|rule| answered.contains(&rule))
        })
    }

    /// Whether a guard's ask is about a file that the `default` would deny. The deny then stands,
    /// since a guard must never make a file easier to get.
    fn would_soften_default(&self, guard: Decision, access: Access, real: &Probe) -> bool {
        guard.effect == Effect::Ask
            && (guard.rule.is_from_preset() || guard.rule.stage == Some(Stage::Tightening))
            && self.fallback(access).effect == Effect::Deny
            && self.grant(access, real).is_none()
            && self.shared_scratch(real.path).is_none()
    }

    fn matching<'p>(&'p self, table: &'p Table, probe: &Probe) -> impl Iterator<Item = &'p Rule> {
        table.matches(probe).map(|position| &self.rules[position])
    }

    /// The rule that allows `access`, leaving deny and ask aside.
    fn grant(&self, access: Access, real: &Probe) -> Option<&Rule> {
        if self.places.is_in_scratch(real.path) {
            let is_for_tools = self.places.is_in_tool_folders(real.path);
            return Some(if is_for_tools { &TOOL_FOLDERS } else { &SCRATCH });
        }
        let found = self.tiers(access).find_map(|grants| self.last_grant(grants, access, real));
        let followed = || (access == Access::Read).then(|| self.followed_grant(real))?;
        found.or_else(followed).filter(|rule| !rule.is_negated())
    }

    fn system_grant(&self, access: Access, real: &Probe) -> Option<&Rule> {
        self.system_tiers(access).find_map(|grants| self.last_grant(grants, access, real))
    }

    fn last_grant<'p>(
        &'p self,
        grants: &'p Grants,
        access: Access,
        real: &Probe,
    ) -> Option<&'p Rule> {
        let write = rule::last_match(self.matching(&grants.write, real));
        if access == Access::Write {
            return write;
        }
        let read = rule::last_match(self.matching(&grants.read, real));
        write
            .filter(|rule| !rule.is_negated())
            .into_iter()
            .chain(read)
            .max_by_key(|rule| rule.layer)
    }

    fn preset_grants(&self, access: Access, real: &Probe) -> bool {
        self.places.is_in_scratch(real.path)
            || self.matching(self.grants().of(access), real).any(Rule::is_from_preset)
            || self.system_grant(access, real).is_some()
            || access == Access::Read && self.followed_grant(real).is_some()
    }

    pub fn decide_new_link(&self, real: &[u8]) -> Decision<'_> {
        let own = self.decide(Access::Write, real, None);
        // A link to a folder decides what every name beneath it leads to, so those must be writable
        // too. A NUL is in no real name, so it stands for "any name".
        let beneath = self.decide(Access::Write, &names::join(real, b"\0"), None);
        let is_in_open_folder = own.rule.list.part == Part::Default
            || self.grant(Access::Write, &Probe::new(names::parent(real))).is_some();
        // The same goes for guarded names: a link at `.vscode` decides what is in
        // `.vscode/tasks.json`.
        let supplied = self.refusals(Subject::Write, Effect::Ask).entries().iter();
        let decision = supplied
            .filter(|(glob, rule)| {
                self.rules[*rule].is_from_preset() && names::is_within(&glob.prefix, real)
            })
            .map(|(glob, _)| self.decide(Access::Write, &glob.prefix, None))
            .fold(own.or_stricter(beneath), Decision::or_stricter);
        match self.fallback(Access::Write).decision() {
            fallback if !is_in_open_folder => decision.or_stricter(fallback),
            _ => decision,
        }
    }

    pub fn decide_remove(&self, real: &[u8]) -> Decision<'_> {
        let Reserved { protected, links, .. } = self.reserved();
        let holds_protected =
            protected.iter().chain(links).any(|path| names::is_within(path, real));
        if holds_protected {
            return PROTECTED.decides(Effect::Deny);
        }
        let found = [Effect::Deny, Effect::Ask].into_iter().find_map(|effect| {
            let table = self.refusals(Subject::Remove, effect);
            // Removing a folder removes the guarded paths within it.
            let within = table.globs().map(|glob| &glob.prefix[..]);
            let mut removed =
                [real].into_iter().chain(within.filter(|path| names::is_within(path, real)));
            removed.find_map(|path| {
                let rule = rule::last_match(self.matching(table, &Probe::new(path)))?;
                (!rule.is_negated()).then(|| rule.decides(effect))
            })
        });
        found.unwrap_or(UNGUARDED.decides(Effect::Allow))
    }

    /// Whether the preset's guards on content and on packages hold for `real`. They are lifted as
    /// its other guards on writing are: by a `!` in `write.ask`.
    pub fn is_under_guards(&self, real: &[u8]) -> bool {
        let probe = Probe::new(real);
        let mut asks = self.matching(self.refusals(Subject::Write, Effect::Ask), &probe);
        self.has_guards_at(real)
            && !asks.any(|rule| rule.is_negated() && rule.stage.is_none() && !rule.is_from_preset())
    }

    /// `locked` has no guards, and nobody runs what lies in the private `TMPDIR`.
    fn has_guards_at(&self, real: &[u8]) -> bool {
        self.places.preset != Preset::Locked && !self.places.is_in_scratch(real)
    }

    /// Whether `real` is a root, beneath one, or on the way to one.
    pub fn is_near_root(&self, real: &[u8]) -> bool {
        let leads_to_root = |(glob, position): &(PathGlob, usize)| {
            !self.rules[*position].is_negated() && glob.could_match_beneath(real)
        };
        self.grant(Access::Read, &Probe::new(real)).is_some()
            || self.decide(Access::Read, real, None).effect != Effect::Deny
            || self.places.scratch().is_some_and(|scratch| names::is_within(scratch, real))
            || self.grant_tables().flat_map(Table::entries).any(leads_to_root)
    }

    fn grant_tables(&self) -> impl Iterator<Item = &Table> {
        self.tiers(Access::Read).flat_map(|grants| [&grants.read, &grants.write])
    }

    pub fn reads_as_absent(&self, real: &[u8]) -> bool {
        let Decision { effect, rule } = self.decide(Access::Read, real, None);
        if effect == Effect::Allow || !(rule.is_default() || rule.is_from_preset()) {
            return false;
        }
        !self.places.is_in_project(real) && self.is_optional(real)
    }

    /// Whether `read.optional` lists `name`.
    fn is_optional(&self, name: &[u8]) -> bool {
        self.optional_by(name).is_some()
    }

    pub fn optional_by(&self, name: &[u8]) -> Option<&Rule> {
        let list = List::new(Subject::Read, Part::Optional);
        let table = self.optional.get_or_init(|| self.build_table(list));
        rule::last_match(self.matching(table, &Probe::new(name))).filter(|it| !it.is_negated())
    }

    pub fn is_scratch(&self, real: &[u8]) -> bool {
        // A toolchain's cache stays scratch under a wider grant, unless the project lives in it.
        let tier_count = if self.places.is_in_project(real) { 1 } else { usize::MAX };
        let probe = Probe::new(real);
        let mut matches = self
            .tiers(Access::Write)
            .take(tier_count)
            .flat_map(|tier| self.matching(&tier.write, &probe));
        self.places.is_in_scratch(real)
            || matches
                .find(|rule| rule.list.part == Part::Scratch)
                .is_some_and(|rule| !rule.is_negated())
    }

    pub fn leads_to_scratch(&self, folder: &[u8]) -> bool {
        let mut grants = self.tiers(Access::Write).flat_map(|tier| tier.write.entries());
        grants.any(|(glob, position)| {
            let rule = &self.rules[*position];
            rule.list.part == Part::Scratch
                && !rule.is_negated()
                && names::is_within(&glob.prefix, folder)
        })
    }

    pub fn shared_scratch(&self, real: &[u8]) -> Option<&[u8]> {
        if self.places.is_in_project(real) {
            return None;
        }
        let holds = |folder: &&Vec<u8>| *folder != real && names::is_within(real, folder);
        self.shared_folders().iter().find(holds).map(Vec::as_slice)
    }

    pub fn may_differ_below(&self, folder: &[u8]) -> bool {
        let refusals = [Subject::Read, Subject::Write].into_iter().flat_map(|subject| {
            [Effect::Deny, Effect::Ask].map(|effect| self.refusals(subject, effect))
        });
        let Reserved { protected, links, .. } = self.reserved();
        let mut fixed = protected
            .iter()
            .chain(links)
            .map(Vec::as_slice)
            .chain(self.places.scratch())
            .chain(self.places.tool_folders());
        let splits = |glob: &PathGlob| match glob.matches(folder) {
            true => glob.exact,
            false => glob.could_match_beneath(folder),
        };
        matches!(folder.split_str("/").nth(1), Some(b"" | b"proc" | b"dev"))
            || fixed.any(|path| names::is_within(path, folder))
            || refusals
                .chain(self.grant_tables())
                .chain([self.secret_files()])
                .flat_map(Table::globs)
                .any(splits)
    }

    pub fn roots(&self, access: Access) -> Vec<Root> {
        let mut roots = Vec::new();
        for rule in self.rules.iter() {
            let is_listed = rule.list.part == Part::Allow
                && [Subject::Write, access.into()].contains(&rule.list.subject)
                && (!rule.is_from_preset() || index::is_workspace_grant(rule))
                && !self.is_withheld(rule)
                && !rule.is_negated();
            if is_listed {
                for root in self.places.globs_as_spelled(rule).into_iter().map(Root) {
                    if !roots.contains(&root) {
                        roots.push(root);
                    }
                }
            }
        }
        roots
    }

    pub fn prefixes(&self, access: Access) -> Vec<Vec<u8>> {
        if self.fallback(access).effect == Effect::Allow {
            return vec![b"/".to_vec()];
        }
        let tables = self.tiers(access).flat_map(|grants| [&grants.write, grants.of(access)]);
        let tables = tables.chain((access == Access::Read).then(|| &self.followed().readable));
        let granted =
            tables.flat_map(Table::entries).filter(|(_, rule)| !self.rules[*rule].is_negated());
        let mut all: Vec<&[u8]> = granted.map(|(glob, _)| &glob.prefix[..]).collect();
        all.extend(self.shared_folders().iter().map(Vec::as_slice));
        all.extend(self.places.tool_folders());
        all.extend(self.places.scratch().into_iter().chain([&b"/dev/null"[..]]));
        all.sort_by(|left, right| left.split_str("/").cmp(right.split_str("/")));
        all.dedup_by(|later, earlier| names::is_within(later, earlier));
        all.into_iter().map(<[u8]>::to_vec).collect()
    }
}
