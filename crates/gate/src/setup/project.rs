//! The project's `belay.toml`, which can only tighten the policy until it is trusted.
//!
//! Scripts can write that file, so the rules that count in full come from the copy that `belay
//! trust` stored.

use std::path::PathBuf;

use belay_host::path;
use belay_policy::Layer;

use super::files::{Layers, read_policy};
use super::links::HostLinks;
use super::{Config, Result, SetupError};
use crate::printable;
use crate::state::State;
use crate::text::{as_bytes, as_path};

const FILE_NAME: &[u8] = b"belay.toml";

impl Layers {
    /// Adds the nearest files at or above `start`, and returns the folder of the trusted one.
    pub(super) fn add_project(
        &mut self,
        state: &State,
        start: &[u8],
        host: &HostLinks,
    ) -> Result<Option<Vec<u8>>> {
        let trusts_anything = state.trusts_anything();
        for folder in path::ancestors(start) {
            let file = path::join(folder, FILE_NAME);
            let copy = if trusts_anything { state.trusted_copy(folder)? } else { None };
            if self.untrusted.is_none() && as_path(&file).is_file() {
                let real = host.real(&file);
                // A file that was also given by name is trusted as given.
                if self.protected.iter().any(|given| host.real(given) == real) {
                    return Ok(Some(folder.to_vec()));
                }
                self.add_untrusted(&file, real != file, copy.as_deref())?;
            }
            if let Some(copy) = copy {
                let layer = self.parse(&printable(&file), &copy)?;
                self.trusted.insert(self.project_position, layer);
                return Ok(Some(folder.to_vec()));
            }
        }
        Ok(None)
    }

    fn add_untrusted(&mut self, file: &[u8], is_link: bool, trusted: Option<&[u8]>) -> Result<()> {
        let content = read_policy(as_path(file))?;
        if trusted == Some(&content) {
            return Ok(());
        }
        let name = printable(file);
        let layer = Layer::parse(&name, &content).map_err(|error| match is_link {
            // The link may lead to a secret, which the error would quote.
            true => SetupError::new(format!("{name} links to a file that is not a valid policy")),
            false => SetupError::new(error),
        })?;
        let standing = if trusted.is_some() { "has changed" } else { "is not trusted" };
        self.notices.push(format!(
            "{name} {standing}, so it can only tighten the policy. To use all of it, the user can run: belay trust"
        ));
        self.untrusted = Some(layer);
        self.untrusted_folder = path::parent(file).map(Vec::from);
        Ok(())
    }
}

/// Records the nearest `belay.toml` as it is now, or with `revoke` forgets it. Returns its path.
pub fn trust(config: &Config, revoke: bool) -> Result<PathBuf> {
    let host = HostLinks::new(None)?;
    let state = State::new(config.state_folder.as_deref().map(|path| host.absolute_path(path)));
    let start = match config.workspace.as_deref().or(config.folder.as_deref()) {
        Some(folder) => host.open(folder)?,
        None => host.current.clone(),
    };
    for folder in path::ancestors(start.path()) {
        let file = as_path(&path::join(folder, FILE_NAME)).to_owned();
        if revoke && state.trusted_copy(folder).is_ok_and(|copy| copy.is_some()) {
            return state.distrust(folder).map(|()| file);
        }
        if !revoke && file.is_file() {
            let content = read_policy(&file)?;
            Layer::parse(&printable(as_bytes(&file)), &content).map_err(SetupError::new)?;
            return state.trust(folder, content).map(|()| file);
        }
    }
    Err(SetupError::new(match revoke {
        true => "no belay.toml here or above is trusted",
        false => "there is no belay.toml here or above; `belay init` writes one",
    }))
}
