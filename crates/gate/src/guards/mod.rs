//! The guards that no path pattern can express, because they depend on what is written or on who
//! acts. Each comes after the policy's own answer, and can only make it stricter.
//!
//! - `content`: code that is planted in a file for the user to run.
//! - `packages`: a package manager's cache.
//! - `processes`: the arguments of processes outside the session.

mod content;
mod packages;
mod processes;
mod repositories;

use belay_policy::planted::Format;
pub use processes::KEEPER_NAME;
pub(crate) use processes::OwnProcesses;

use crate::files::Drafts;
use crate::judge::{AskedFolders, Told};
use crate::secrets::Disclosure;

/// Why a file is judged by its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reviewed {
    Settings(Format),
    /// It names the folder from which git takes its settings and hooks.
    GitPointer,
    /// git runs it, so any change counts.
    Hook,
}

/// What the guards remember for one [`Run`](crate::Run).
#[derive(Default)]
pub(crate) struct Guards {
    pub(crate) drafts: Drafts,
    pub(crate) disclosure: Disclosure,
    pub(crate) asked_folders: AskedFolders,
    pub(crate) told: Told,
    removed_contents: content::RemovedContents,
    repositories: repositories::Repositories,
    packages: packages::Packages,
}

impl Guards {
    /// Between two scripts the user may have changed anything.
    pub(crate) fn begin_script(&self) {
        self.removed_contents.lock().clear();
        self.disclosure.begin_script();
        self.asked_folders.forget();
        self.told.forget();
        self.repositories.forget();
        self.packages.forget_managers();
    }
}
