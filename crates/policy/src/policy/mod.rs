//! The layers in force, and every question that can be put to them.
//!
//! With an untrusted file, each request is decided twice, with its rules and without them, and the
//! stricter answer counts. That is why such a file can tighten a policy but never loosen it.

mod actors;
mod credentials;
mod extension;
mod secrets;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::commands::CommandRules;
use crate::network::NetworkRules;
use crate::paths::{PathRules, Places};
use crate::rule::{Part, Subject};
use crate::settings::Settings;
use crate::variables::VariableRules;
use crate::{
    Access, Actor, Address, Anchors, CommandKind, Confine, Decision, Effect, ExecSettings, Grant,
    HostPattern, InCache, Layer, Limits, Links, Preset, Root, Rule, Sharing, Source, ToolFolder,
    UndoSettings,
};

pub use credentials::SecretLabel;

static UNSAVED: Rule =
    Rule::built_in(Subject::Write, Part::Ask, "a change that cannot be undone asks first");
static PLANTED: Rule =
    Rule::built_in(Subject::Write, Part::Ask, "code that would run outside belay asks first");
static CACHED: Rule =
    Rule::built_in(Subject::Write, Part::Ask, "changing a cached package by hand asks first");
static PROGRAMS_OFF: Rule =
    Rule::built_in(Subject::Commands, Part::Deny, "real programs are turned off");

/// Decides requests. Each kind of rule is prepared when it is first needed.
pub struct Policy {
    trusted: Box<RuleSet>,
    /// The same with the untrusted file added. The stricter of the two answers counts.
    with_untrusted: Option<Box<RuleSet>>,
    preset: Preset,
    settings: Settings,
    by_actor: actors::ByActor,
}

/// One stack of rules, with the index of each kind.
struct RuleSet {
    rules: Arc<Vec<Rule>>,
    paths: PathRules,
    commands: OnceLock<CommandRules>,
    variables: OnceLock<VariableRules>,
    network: OnceLock<NetworkRules>,
}

impl RuleSet {
    fn new(rules: Vec<Rule>, places: Arc<Places>) -> Box<RuleSet> {
        RuleSet::for_actor(Arc::new(rules), places, Actor::FileTool)
    }

    fn for_actor(rules: Arc<Vec<Rule>>, places: Arc<Places>, actor: Actor) -> Box<RuleSet> {
        Box::new(RuleSet {
            paths: PathRules::new(Arc::clone(&rules), places, actor),
            rules,
            commands: OnceLock::new(),
            variables: OnceLock::new(),
            network: OnceLock::new(),
        })
    }

    fn commands(&self) -> &CommandRules {
        self.commands.get_or_init(|| CommandRules::new(&self.rules, self.paths.places()))
    }

    fn network(&self) -> &NetworkRules {
        self.network.get_or_init(|| NetworkRules::new(&self.rules, self.paths.places()))
    }
}

fn append(rules: &mut Vec<Rule>, mut added: Vec<Rule>, position: usize) {
    if rules.is_empty() && position == 0 {
        *rules = added;
    } else {
        added.iter_mut().for_each(|rule| rule.layer = position);
        rules.append(&mut added);
    }
}

impl Policy {
    /// Stacks `layers`, the preset first. `untrusted` can only make answers stricter.
    pub fn new(
        layers: Vec<Layer>,
        untrusted: Option<Layer>,
        anchors: &Anchors,
        links: Arc<dyn Links>,
    ) -> Policy {
        let (mut rules, mut settings, mut preset) =
            (Vec::new(), Settings::default(), Preset::Locked);
        let layer_count = layers.len();
        for (position, layer) in layers.into_iter().enumerate() {
            if let Source::Preset(named) = layer.source {
                preset = named;
            }
            layer.settings.into_iter().for_each(|setting| settings.apply(setting));
            append(&mut rules, layer.rules, position);
        }
        let places =
            Arc::new(Places::new(anchors.clone(), links, preset, settings.programs, layer_count));
        let with_untrusted = untrusted.map(|layer| {
            layer.settings.into_iter().for_each(|setting| settings.tighten(setting));
            let mut rules = rules.clone();
            append(&mut rules, layer.rules, layer_count);
            rules.iter_mut().for_each(|rule| rule.binding = true);
            RuleSet::new(rules, Arc::clone(&places))
        });
        let trusted = RuleSet::new(rules, places);
        let by_actor = actors::ByActor::new(with_untrusted.as_ref().unwrap_or(&trusted));
        Policy { trusted, with_untrusted, preset, settings, by_actor }
    }

    fn strictest<'p>(&'p self, decide: impl Fn(&'p RuleSet) -> Decision<'p>) -> Decision<'p> {
        let trusted = decide(&self.trusted);
        self.with_untrusted.as_ref().map_or(trusted, |rules| trusted.or_stricter(decide(rules)))
    }

    fn rule_sets(&self) -> impl Iterator<Item = &RuleSet> {
        std::iter::once(&*self.trusted).chain(self.with_untrusted.as_deref())
    }

    /// Judges the file at `real`. Deny and ask also judge `typed`, the name before links.
    pub fn decide_path(&self, access: Access, real: &[u8], typed: Option<&[u8]>) -> Decision<'_> {
        self.strictest(|rules| rules.paths.decide(access, real, typed))
    }

    /// Judges putting a symbolic link at `real`, by making or moving one.
    ///
    /// This needs the folder around it to be writable too. That is what lets an allow rule follow
    /// a link that stands in the place of a writable root: no script can have put it there.
    pub fn decide_new_link(&self, real: &[u8]) -> Decision<'_> {
        self.strictest(|rules| rules.paths.decide_new_link(real))
    }

    /// The guard on removing or renaming `real`, which applies on top of the write rules.
    pub fn decide_remove(&self, real: &[u8]) -> Decision<'_> {
        self.strictest(|rules| rules.paths.decide_remove(real))
    }

    /// Judges a change that is allowed, but that the journal cannot save.
    pub fn decide_unsaved(&self) -> Decision<'_> {
        UNSAVED.decides(Effect::Ask)
    }

    /// Whether the guard on [planted code](crate::planted) holds for `real`.
    pub fn guards_content(&self, real: &[u8]) -> bool {
        self.trusted.paths.is_under_guards(real)
    }

    /// The git folder of a workspace that is a linked worktree or a submodule.
    pub fn common_git_folder(&self) -> Option<&[u8]> {
        self.trusted.paths.places().common_git_folder()
    }

    /// Judges a write that is allowed, but that names code for another program to run.
    pub fn decide_planting(&self) -> Decision<'_> {
        PLANTED.decides(Effect::Ask)
    }

    /// Where `real` lies in a package manager's cache, if it does.
    pub fn package_cache<'a>(&'a self, real: &'a [u8]) -> Option<InCache<'a>> {
        self.trusted.paths.package_cache(real)
    }

    /// Judges a change to a cached package by something other than its package manager.
    pub fn decide_cached_package(&self) -> Decision<'_> {
        CACHED.decides(Effect::Ask)
    }

    /// Whether an earlier approval answers an ask about the file at `real`.
    ///
    /// Approving a folder answers only the entries that asked about that folder. So it covers a
    /// walk of the folder, but not a `.env` in it, which has an ask of its own. Approving a write
    /// lets the file be read too, unless an entry of `read.ask` names it.
    pub fn is_answered_by(
        &self,
        grant: &Grant,
        access: Access,
        real: &[u8],
        typed: Option<&[u8]>,
    ) -> bool {
        let approved = grant.path_for(access);
        grant.covers_path(access, real)
            && (approved == Some(real)
                || self
                    .rule_sets()
                    .all(|rules| rules.paths.asks_only_as(approved, access, real, typed)))
    }

    /// Whether the metadata of `real` is visible.
    pub fn may_see(&self, real: &[u8]) -> bool {
        self.preset != Preset::Locked
            || self.rule_sets().all(|rules| rules.paths.is_near_root(real))
    }

    /// Whether `real` is an optional file that no rule allows, to be reported missing.
    pub fn reads_as_absent(&self, real: &[u8]) -> bool {
        self.trusted.paths.reads_as_absent(real)
    }

    /// The entry of `read.optional` that lists `real`.
    pub fn optional_by(&self, real: &[u8]) -> Option<&Rule> {
        self.trusted.paths.optional_by(real)
    }

    /// Whether changes to `real` are left out of the journal.
    pub fn is_scratch(&self, real: &[u8]) -> bool {
        self.trusted.paths.is_scratch(real)
    }

    /// Whether something that `write.scratch` lists lies in the folder.
    pub fn leads_to_scratch(&self, real_folder: &[u8]) -> bool {
        self.trusted.paths.leads_to_scratch(real_folder)
    }

    /// Whether tools get private folders for their caches, state and settings.
    pub fn has_tool_folders(&self) -> bool {
        self.trusted.paths.places().tool_folders().is_some() && self.confine() != Confine::None
    }

    /// What tools find of `users`, which is the user's own folder of that kind.
    pub fn sharing(&self, kind: ToolFolder, users: &[u8]) -> Sharing {
        self.trusted.paths.sharing(kind, users)
    }

    /// The folder like `/tmp` that `real` lies beneath, outside the workspace.
    pub fn shared_scratch(&self, real: &[u8]) -> Option<&[u8]> {
        self.trusted.paths.shared_scratch(real)
    }

    /// False only if every path beneath the folder surely gets the folder's own answers.
    pub fn may_differ_below(&self, real_folder: &[u8]) -> bool {
        self.rule_sets().any(|rules| rules.paths.may_differ_below(real_folder))
    }

    /// The workspace, if the preset grants it, then the user's grants in the order given.
    pub fn roots(&self, access: Access) -> Vec<Root> {
        self.trusted.paths.roots(access)
    }

    /// Paths that between them hold everything readable without an ask, and perhaps more.
    pub fn readable_prefixes(&self) -> Vec<Vec<u8>> {
        self.trusted.paths.prefixes(Access::Read)
    }

    /// Paths that between them hold everything writable without an ask, and perhaps more.
    pub fn writable_prefixes(&self) -> Vec<Vec<u8>> {
        self.trusted.paths.prefixes(Access::Write)
    }

    /// Judges a command's words, after expansion.
    pub fn decide_command<W: AsRef<[u8]>>(&self, words: &[W], kind: CommandKind) -> Decision<'_> {
        let decision = self.strictest(|rules| rules.commands().decide(words, kind));
        if kind == CommandKind::Program && !self.settings.programs {
            return decision.or_stricter(PROGRAMS_OFF.decides(Effect::Deny));
        }
        decision
    }

    /// Judges a command of which only the first words are known.
    /// `None` if the rest could change the effect.
    pub fn decide_partial_command<W: AsRef<[u8]>>(
        &self,
        known_leading_words: &[W],
        kind: CommandKind,
    ) -> Option<Decision<'_>> {
        let decision = self.decide_command(known_leading_words, kind);
        let (mildest, strictest) = self.effect_range(known_leading_words, kind);
        let is_off = kind == CommandKind::Program && !self.settings.programs;
        (!known_leading_words.is_empty() && (mildest == strictest || is_off)).then_some(decision)
    }

    /// Whether some arguments might let the in-process command `name` run, perhaps after an ask.
    pub fn may_ever_run(&self, name: impl AsRef<[u8]>) -> bool {
        self.effect_range(&[name], CommandKind::InProcess).0 != Effect::Deny
    }

    fn effect_range<W: AsRef<[u8]>>(&self, leading: &[W], kind: CommandKind) -> (Effect, Effect) {
        let ranges = self.rule_sets().map(|rules| rules.commands().effect_range(leading, kind));
        ranges.fold((Effect::Allow, Effect::Allow), |all, one| (all.0.max(one.0), all.1.max(one.1)))
    }

    /// Whether a variable of the host's environment is passed in: allow or deny.
    pub fn decide_variable(&self, name: impl AsRef<[u8]>) -> Decision<'_> {
        self.strictest(|set| {
            set.variables.get_or_init(|| VariableRules::new(&set.rules)).decide(name.as_ref())
        })
    }

    /// Judges a connection.
    pub fn decide_address(&self, address: Address) -> Decision<'_> {
        self.strictest(|rules| rules.network().decide(address))
    }

    /// Whether a host that no rule names may be reached.
    pub fn is_network_open(&self) -> bool {
        self.decide_address(Address::Anywhere).effect == Effect::Allow
    }

    /// The hosts that some entry gives a stricter answer.
    pub fn limited_hosts(&self) -> impl Iterator<Item = &HostPattern> {
        self.rule_sets().last().into_iter().flat_map(|rules| rules.network().hosts(true))
    }

    /// The hosts that some entry gives a milder answer.
    pub fn granted_hosts(&self) -> impl Iterator<Item = &HostPattern> {
        self.trusted.network().hosts(false)
    }

    /// Every rule in force, in order, less each `default` that a later one replaced.
    /// Those of an untrusted file come last.
    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        let trusted = &self.trusted.rules[..];
        let in_force = trusted.iter().enumerate().filter(move |(index, rule)| {
            let is_single = matches!(rule.list.part, Part::Default | Part::Toolchains);
            !is_single || trusted[index + 1..].iter().all(|later| later.list != rule.list)
        });
        let untrusted = self.with_untrusted.iter().flat_map(|set| &set.rules[trusted.len()..]);
        in_force.map(|(_, rule)| rule).chain(untrusted)
    }

    pub fn preset(&self) -> Preset {
        self.preset
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.settings.timeout
    }

    /// Whether real programs may run.
    pub fn programs(&self) -> bool {
        self.settings.programs
    }

    pub fn confine(&self) -> Confine {
        self.settings.confine
    }

    /// Whether background jobs outlive the call.
    pub fn keep_jobs(&self) -> bool {
        self.keep_jobs_or(false)
    }

    /// Whether background jobs outlive the call, or `default` if no layer says.
    pub fn keep_jobs_or(&self, default: bool) -> bool {
        self.settings.keep_jobs.unwrap_or(default)
    }

    pub fn exec(&self) -> &ExecSettings {
        &self.settings.exec
    }

    pub fn limits(&self) -> &Limits {
        &self.settings.limits
    }

    pub fn undo(&self) -> &UndoSettings {
        &self.settings.undo
    }
}

impl std::fmt::Debug for Policy {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Policy").field("preset", &self.preset).finish_non_exhaustive()
    }
}
