//! Making a gate: finding the workspace and the policy files, and stacking them.
//!
//! This is also where the files that no script may change are named: the user's policy, those that
//! were given, the audit log and the state folder.

mod files;
mod links;
mod project;
mod repository;
mod roots;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use belay_host::{Folder, path};
use belay_policy::{Access, Anchors, Effect, Layer, Policy, Preset};
use files::Layers;
pub use files::parse_file;
use links::HostLinks;
pub use project::trust;

use crate::diagnostics::Services;
use crate::judge::{Approver, Audit};
use crate::network::{Resolver, Upstreams};
use crate::scratch::Scratch;
use crate::state::{State, home_folder};
use crate::text::{as_bytes, as_path};
use crate::tool_folders::ToolFolders;
use crate::user_files::path_folders;
use crate::{Gate, SetupError};

/// What the embedding code chose. Relative paths start at the host process's working folder.
#[derive(Clone, Default)]
pub struct Config {
    pub preset: Option<Preset>,
    /// Read the user's and the project's policy files, and fall back on `workspace`, not `locked`.
    pub finds_policy_files: bool,
    pub policies: Vec<PolicySource>,
    pub workspace: Option<PathBuf>,
    /// Where scripts start.
    pub folder: Option<PathBuf>,
    pub roots: Vec<(Access, PathBuf)>,
    /// As `--allowed-paths` lists them, each perhaps with `:ro` or `:rw`.
    pub listed_roots: Vec<PathBuf>,
    /// Lets the listed roots that end in `:rw` be written.
    pub is_remediating: bool,
    /// As `--allowed-services` lists them.
    pub services: Vec<String>,
    pub commands: Option<Commands>,
    pub programs: Option<bool>,
    /// Zero means none.
    pub timeout: Option<Duration>,
    pub host_prefix: Option<PathBuf>,
    pub proc_path: Option<PathBuf>,
    pub variables: Vec<(Vec<u8>, Vec<u8>)>,
    pub approver: Option<Approver>,
    /// Files that no script may change.
    pub protected: Vec<PathBuf>,
    pub audit: Option<PathBuf>,
    pub state_folder: Option<PathBuf>,
    /// Also hold the size of the whole process against the limit on memory.
    pub watches_process: bool,
}

#[derive(Clone, Debug)]
pub enum PolicySource {
    File(PathBuf),
    Text(String),
}

#[derive(Clone, Debug)]
pub enum Commands {
    All,
    Only(Vec<String>),
}

type Result<T> = std::result::Result<T, SetupError>;

impl Gate {
    pub fn new(config: &Config) -> Result<Arc<Self>> {
        let host = HostLinks::new(config.host_prefix.as_deref())?;
        let state = State::new(config.state_folder.as_deref().map(|path| host.absolute_path(path)));
        let home = home_folder().map(|home| host.absolute(&home));
        let find = |path| named_workspace(path, config, &host, &state);
        let named = config.workspace.as_deref().map(find).transpose()?;
        let mut layers = Layers::read(config, &host, home.as_deref())?;
        let named = match (named, layers.workspace.take()) {
            (None, Some(from_policy)) => Some(host.open(as_path(&from_policy))?.path().to_vec()),
            (named, _) => named,
        };
        let start = start_folder(config, &host, named.as_deref())?;
        let found = match config.finds_policy_files {
            true => layers.add_project(&state, named.as_deref().unwrap_or(start.path()), &host)?,
            false => None,
        };
        let preset = layers.preset(config);
        let real_home = home.as_deref().map(|home| host.real(home));
        let workspace = named.clone().or(found);
        let workspace = workspace
            .or_else(|| repository::top_level(start.path(), real_home.as_deref()))
            .unwrap_or_else(|| start.path().to_vec());

        let temporary = host.real(&host.absolute(&std::env::temp_dir()));
        let scratch = Scratch::new(&temporary, &workspace);
        let tools_in = |home| ToolFolders::new(home, &workspace, |path| host.real(path));
        let tool_folders = real_home.as_deref().map(tools_in).unwrap_or_default();
        let private: Vec<_> =
            state.folder().map(|path| as_bytes(path).to_vec()).into_iter().collect();
        let protected =
            config.protected.iter().chain(&config.audit).map(|path| host.absolute(path));
        let anchors = Anchors {
            workspace_as_spelled: spelling(config, &host, &workspace),
            workspace_read_only: named.is_none()
                && (workspace == b"/" || Some(&workspace) == real_home.as_ref()),
            tool_folders: tool_folders.top().to_vec(),
            moved_folders: tool_folders.moved(real_home.as_deref().unwrap_or_default()),
            git_configs: repository::global_configs(real_home.as_deref()),
            home,
            path_folders: path_folders(),
            scratch: scratch.private().to_vec(),
            protected: layers.protected.drain(..).chain(protected).chain(private.clone()).collect(),
            private,
            extra_writable: repository::linked_git_folder(&workspace).into_iter().collect(),
            untrusted_workspace: layers.untrusted_folder.take().filter(|_| named.is_none()),
            workspace: workspace.clone(),
        };
        let Layers { trusted, untrusted, mut notices, unapplied, .. } = layers;
        let flags = flag_layer(config, &host, &mut notices);
        let stack = [Layer::preset(preset)].into_iter().chain(trusted).chain([flags]).collect();
        let proc_path =
            config.proc_path.as_deref().map_or(b"/proc".into(), |path| host.absolute(path));
        let services = Services::new(&config.services, &mut notices);
        let host_prefix = host.prefix.clone();
        // Rules are resolved from absolute paths, so any folder will do to start from. This one is
        // open already.
        let links = HostLinks { current: start.clone(), ..host };
        let policy = Policy::new(stack, untrusted, &anchors, Arc::new(links));
        Ok(Arc::new(Self {
            used_by_approval: Default::default(),
            temporary_entries: Default::default(),
            removed_variables: Default::default(),
            watches_process: config.watches_process,
            workspace,
            is_workspace_withheld: anchors.workspace_read_only && preset == Preset::Workspace,
            home: real_home,
            git_configs: anchors.git_configs,
            start,
            host_prefix,
            proc_path,
            services,
            is_remediating: config.is_remediating,
            policy: Arc::new(policy),
            state,
            scratch,
            tool_folders,
            secrets: Default::default(),
            own_processes: Default::default(),
            resolver: Resolver::from_environment()?,
            given_addresses: Default::default(),
            upstreams: Upstreams::from_environment(&config.variables),
            trust: Default::default(),
            approver: config.approver.clone(),
            approvals: Default::default(),
            audit: config.audit.as_deref().map(Audit::open).transpose()?,
            passed_variables: config.variables.clone(),
            notices,
            unapplied,
            is_terminal_withheld: false.into(),
        }))
    }
}

/// The real path of a workspace that was given by name. It may have been deleted, if it has a
/// history and scripts start elsewhere, so that the deletion can be undone.
fn named_workspace(
    path: &Path,
    config: &Config,
    host: &HostLinks,
    state: &State,
) -> Result<Vec<u8>> {
    host.open(path).map(|folder| folder.path().to_vec()).or_else(|error| {
        let real = host.real(as_bytes(path));
        if config.folder.is_some() && state.has_history(&real) { Ok(real) } else { Err(error) }
    })
}

/// The folder that was asked for, else the host's if it lies in the workspace, else the workspace.
fn start_folder(config: &Config, host: &HostLinks, workspace: Option<&[u8]>) -> Result<Folder> {
    Ok(match (&config.folder, workspace) {
        (Some(folder), _) => host.open(folder)?,
        (None, Some(workspace))
            if config.workspace.is_some()
                && path::beneath(workspace, host.current.path()).is_none() =>
        {
            host.open(as_path(workspace))?
        }
        (None, _) => host.current.clone(),
    })
}

/// The workspace as the user knows it, which may be through a link.
fn spelling(config: &Config, host: &HostLinks, workspace: &[u8]) -> Vec<u8> {
    let known = config.workspace.clone().or_else(|| std::env::var_os("PWD").map(PathBuf::from));
    let known = known.map(|path| host.absolute(&path)).unwrap_or_default();
    let spelled = match path::beneath(workspace, &known) {
        None if !known.is_empty() => {
            path::ancestors(&known).find(|path| host.real(path) == workspace)
        }
        _ => None,
    };
    spelled.unwrap_or(workspace).to_vec()
}

fn flag_layer(config: &Config, host: &HostLinks, notices: &mut Vec<String>) -> Layer {
    let mut layer = Layer::new("options");
    roots::allow(config, host, &mut layer, notices);
    match &config.commands {
        Some(Commands::All) => layer.set_command_default(Effect::Allow),
        Some(Commands::Only(names)) => {
            layer.set_command_default(Effect::Deny);
            names.iter().for_each(|name| layer.allow_command(name));
        }
        None => {}
    }
    if let Some(programs) = config.programs {
        layer.set_programs(programs);
    }
    if config.timeout.is_some() {
        layer.set_timeout(config.timeout);
    }
    layer
}
