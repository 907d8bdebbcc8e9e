//! A workspace's policy, and what is remembered for as long as it is in use.

use std::collections::HashMap;
use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use belay_host::{Folder, path};
use belay_policy::{Access, Effect, Policy};
use parking_lot::Mutex;

use crate::SetupError;
use crate::diagnostics::Services;
use crate::guards::OwnProcesses;
use crate::judge::{Approvals, Approver, Audit, TemporaryEntries};
use crate::network::{GivenAddresses, Resolver, Trust, Upstreams};
use crate::scratch::Scratch;
use crate::secrets::Secrets;
use crate::state::{KeptJobs, State};
use crate::text::as_path;
use crate::tool_folders::ToolFolders;

pub struct Gate {
    pub(crate) policy: Arc<Policy>,
    /// Each run also holds the size of the whole process against the limit on memory.
    pub(crate) watches_process: bool,
    /// The real path.
    pub(crate) workspace: Vec<u8>,
    /// The preset would let it be written, were it not `/` or the home folder.
    pub(crate) is_workspace_withheld: bool,
    pub(crate) home: Option<Vec<u8>>,
    /// The files of settings that git reads in every repository.
    pub(crate) git_configs: Vec<Vec<u8>>,
    pub(crate) start: Folder,
    pub(crate) host_prefix: Option<Vec<u8>>,
    pub(crate) proc_path: Vec<u8>,
    pub(crate) services: Services,
    pub(crate) is_remediating: bool,
    pub(crate) state: State,
    pub(crate) scratch: Scratch,
    pub(crate) tool_folders: ToolFolders,
    pub(crate) secrets: Secrets,
    pub(crate) own_processes: OwnProcesses,
    pub(crate) resolver: Resolver,
    pub(crate) given_addresses: GivenAddresses,
    pub(crate) upstreams: Upstreams,
    pub(crate) trust: Trust,
    pub(crate) approver: Option<Approver>,
    pub(crate) approvals: Approvals,
    /// The files that only an approval let a command or a tool use. An agent that reads one again
    /// by itself is refused in silence, so that the user is not asked twice.
    pub(crate) used_by_approval: Mutex<HashSet<Vec<u8>>>,
    pub(crate) temporary_entries: TemporaryEntries,
    /// The names of the host's variables that scripts do not get.
    pub(crate) removed_variables: Mutex<HashSet<Vec<u8>>>,
    pub(crate) audit: Option<Audit>,
    pub(crate) passed_variables: Vec<(Vec<u8>, Vec<u8>)>,
    pub(crate) notices: Vec<String>,
    pub(crate) unapplied: Vec<Unapplied>,
    pub(crate) is_terminal_withheld: AtomicBool,
}

/// Something in an imported file that belay does not apply.
#[derive(Clone, Debug)]
pub struct Unapplied {
    /// Its place, and the reason.
    pub text: String,
    /// belay allows something that the file's own tool would not.
    pub is_looser: bool,
}

impl Gate {
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn workspace(&self) -> &[u8] {
        &self.workspace
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn kept_jobs(&self) -> Result<KeptJobs, SetupError> {
        self.state.kept_jobs(&self.workspace)
    }

    /// Makes it seem to scripts and programs that there is no terminal. Asks are answered there by
    /// one key, which they must not be able to read or send.
    pub fn withhold_terminal(&self) {
        self.is_terminal_withheld.store(true, Relaxed);
    }

    /// The locale to use when no variable names one. Real programs then use `C`, and belay must
    /// agree with them. With programs off, or under `locked`, which passes no variable in, UTF-8 is
    /// the better guess.
    pub fn unnamed_locale(&self) -> crate::Locale {
        let is_bare =
            !self.policy.programs() || self.policy.preset() == belay_policy::Preset::Locked;
        if is_bare { crate::Locale::C_UTF8 } else { crate::Locale::C }
    }

    /// What the user should hear about the set-up, such as a root that is missing.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// What the imported files hold that is not applied.
    pub fn unapplied(&self) -> &[Unapplied] {
        &self.unapplied
    }

    /// The notices, less the warnings about an import that an earlier call has given for this workspace.
    pub fn take_news(&self) -> impl Iterator<Item = &String> {
        let looser = self.unapplied.iter().filter(|it| it.is_looser);
        let warnings: Vec<&str> = looser.map(|it| &*it.text).collect();
        let is_old = !warnings.is_empty() && !self.state.note_reported(&self.workspace, &warnings);
        self.notices.iter().filter(move |notice| !(is_old && warnings.contains(&notice.as_str())))
    }

    /// Whether some call of this command could be allowed, for `help`.
    pub fn may_ever_run(&self, name: &[u8]) -> bool {
        self.policy.may_ever_run(name)
    }

    /// The variables that a shell starts with: the host's, filtered and masked, then those given.
    pub fn environment(&self) -> Vec<(Vec<u8>, Vec<u8>)> {
        use std::os::unix::ffi::OsStringExt;
        let host = std::env::vars_os().map(|(name, value)| (name.into_vec(), value.into_vec()));
        self.environment_from(host, &self.policy)
    }

    /// Like [`Gate::environment`], but starting from `inherited`, and filtered by `rights`.
    pub fn environment_from(
        &self,
        inherited: impl IntoIterator<Item = (Vec<u8>, Vec<u8>)>,
        rights: &Policy,
    ) -> Vec<(Vec<u8>, Vec<u8>)> {
        let mut variables = self.filtered(inherited, rights);
        self.announce_tool_folders(&mut variables);
        self.completed(variables, rights)
    }

    /// The variables for an agent's own process. It gets no private folders for tools, since its
    /// state is in the user's own.
    pub fn environment_for_agent(
        &self,
        inherited: impl IntoIterator<Item = (Vec<u8>, Vec<u8>)>,
        rights: &Policy,
    ) -> Vec<(Vec<u8>, Vec<u8>)> {
        self.completed(self.filtered(inherited, rights), rights)
    }

    fn filtered(
        &self,
        inherited: impl IntoIterator<Item = (Vec<u8>, Vec<u8>)>,
        rights: &Policy,
    ) -> Vec<(Vec<u8>, Vec<u8>)> {
        let pass = |(name, value): (Vec<u8>, Vec<u8>)| {
            let passed = self.value_for_scripts(&name, value, rights);
            if passed.is_none() {
                self.removed_variables.lock().insert(name.clone());
            }
            passed.map(|value| (name, value))
        };
        inherited.into_iter().filter_map(pass).collect()
    }

    /// Adds what belay itself sets: `TMPDIR`, the variables that were passed in, and the proxy's.
    fn completed(
        &self,
        mut variables: Vec<(Vec<u8>, Vec<u8>)>,
        rights: &Policy,
    ) -> Vec<(Vec<u8>, Vec<u8>)> {
        self.announce_own_tmux(&mut variables, rights);
        let temporary = self.temporary_folder().map(|folder| (b"TMPDIR".to_vec(), folder.to_vec()));
        for (name, value) in temporary.into_iter().chain(self.passed_variables.iter().cloned()) {
            variables.retain(|(other, _)| *other != name);
            variables.push((name, value));
        }
        if self.has_proxy_under(rights) {
            self.announce_proxy(&mut variables, rights);
        }
        variables
    }

    /// The variables that were passed in by name.
    pub fn passed_variables(&self) -> &[(Vec<u8>, Vec<u8>)] {
        &self.passed_variables
    }

    /// The private `TMPDIR`, if the policy has one.
    pub fn temporary_folder(&self) -> Option<&[u8]> {
        Some(self.scratch.private()).filter(|folder| self.policy.is_scratch(folder))
    }

    /// The existing folders that the user granted, with patterns expanded and links as spelled.
    pub fn roots(&self, access: Access) -> Vec<Vec<u8>> {
        let mut listings: HashMap<Vec<u8>, Rc<[Vec<u8>]>> = HashMap::new();
        let mut list = |folder: &[u8]| {
            Rc::clone(listings.entry(folder.into()).or_insert_with(|| {
                let entries = std::fs::read_dir(as_path(folder)).into_iter().flatten().flatten();
                entries.map(|entry| entry.file_name().into_encoded_bytes()).collect()
            }))
        };
        let mut roots: Vec<Vec<u8>> = Vec::new();
        for root in self.policy.roots(access).iter().flat_map(|root| root.expand(&mut list)) {
            let root = path::tidy(b"/", &root);
            if as_path(&root).is_dir() && !roots.contains(&root) {
                roots.push(root);
            }
        }
        roots
    }

    /// Whether a script could read the file at a real path without anyone being asked.
    pub fn may_read(&self, real: &[u8]) -> bool {
        self.policy.decide_path(Access::Read, real, None).effect == Effect::Allow
    }

    /// The approvals that "always" saved for this workspace, worded as rules.
    pub fn saved_approvals(&self) -> Result<Vec<String>, SetupError> {
        let saved = self.state.approvals(&self.workspace)?;
        let lasting = saved.iter().filter(|approval| approval.expires.is_none());
        Ok(lasting.map(|approval| self.rule_text(&approval.grant)).collect())
    }

    pub(crate) fn rule_text(&self, grant: &belay_policy::Grant) -> String {
        grant.rule_text(&self.workspace, self.home.as_deref())
    }
}
