//! Reading the policy files that apply, in their order.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use belay_host::path;
use belay_policy::{Layer, Origin, Preset};

use super::links::HostLinks;
use super::{Config, PolicySource, Result, SetupError};
use crate::Unapplied;
use crate::printable;
use crate::state::{base_folder, home_folder};
use crate::text::as_bytes;

const MAX_POLICY_SIZE: u64 = 4 << 20;

#[derive(Default)]
pub(super) struct Layers {
    /// The user's file, then the project's, then those that were given.
    pub(super) trusted: Vec<Layer>,
    /// Where in `trusted` the project's file belongs.
    pub(super) project_position: usize,
    pub(super) untrusted: Option<Layer>,
    pub(super) untrusted_folder: Option<Vec<u8>>,
    /// The files that no script may change.
    pub(super) protected: Vec<Vec<u8>>,
    /// The workspace that a given file names.
    pub(super) workspace: Option<Vec<u8>>,
    pub(super) notices: Vec<String>,
    pub(super) unapplied: Vec<Unapplied>,
}

impl Layers {
    /// Reads the user's file and those that were given.
    pub(super) fn read(config: &Config, host: &HostLinks, home: Option<&[u8]>) -> Result<Self> {
        let mut layers = Self::default();
        if let Some(folder) = base_folder("XDG_CONFIG_HOME", ".config") {
            let file = folder.join("belay/policy.toml");
            layers.protected.push(host.absolute(&folder.join("belay")));
            if config.finds_policy_files && file.symlink_metadata().is_ok() {
                layers.add_file(&file, host)?;
            }
        }
        layers.project_position = layers.trusted.len();
        for source in &config.policies {
            match source {
                PolicySource::File(file) => layers.add_file(file, host)?,
                PolicySource::Text(text) => {
                    let layer = layers.parse("policy", text.as_bytes())?;
                    layers.trusted.push(layer);
                }
            }
        }
        let named = layers.trusted.iter().rev().find_map(Layer::workspace).map(str::as_bytes);
        layers.workspace = named.map(|named| match (named.strip_prefix(b"~/"), home) {
            (Some(rest), Some(home)) => path::join(home, rest),
            _ => named.to_vec(),
        });
        Ok(layers)
    }

    pub(super) fn preset(&self, config: &Config) -> Preset {
        let usual = if config.finds_policy_files { Preset::Workspace } else { Preset::Locked };
        let named = || self.trusted.iter().rev().find_map(Layer::named_preset);
        config.preset.or_else(named).unwrap_or(usual)
    }

    fn add_file(&mut self, file: &Path, host: &HostLinks) -> Result<()> {
        let layer = parse_file(file, &read_policy(file)?)?;
        self.note_unapplied(&layer);
        self.trusted.push(layer);
        self.protected.push(host.absolute(file));
        Ok(())
    }

    pub(super) fn parse(&mut self, name: &str, content: &[u8]) -> Result<Layer> {
        let layer = parse(name, content, false)?;
        self.note_unapplied(&layer);
        Ok(layer)
    }

    fn note_unapplied(&mut self, layer: &Layer) {
        self.notices.extend(layer.warnings().iter().map(|warning| warning.summary()));
        for (remarks, is_looser) in [(layer.warnings(), true), (layer.notes(), false)] {
            self.unapplied
                .extend(remarks.iter().map(|it| Unapplied { text: it.summary(), is_looser }));
        }
    }
}

/// The rules in `content`, which was read from a file that the user named.
pub fn parse_file(file: &Path, content: &[u8]) -> Result<Layer> {
    let is_in_claude_home = || {
        let folder = std::path::absolute(file).ok()?.parent()?.canonicalize().ok()?;
        Some(folder == home_folder()?.join(".claude").canonicalize().ok()?)
    };
    let is_json = file.extension().is_some_and(|ending| ending == "json");
    parse(&printable(as_bytes(file)), content, is_json && is_in_claude_home() == Some(true))
}

fn parse(name: &str, content: &[u8], is_in_claude_home: bool) -> Result<Layer> {
    let origin = Origin { is_in_claude_home, variable: &|name| std::env::var(name).ok() };
    Layer::parse_from(name, content, &origin).map_err(SetupError::new)
}

pub(super) fn read_policy(file: &Path) -> Result<Vec<u8>> {
    let read = || -> io::Result<Vec<u8>> {
        let mut content = Vec::new();
        File::open(file)?.take(MAX_POLICY_SIZE + 1).read_to_end(&mut content)?;
        match content.len() as u64 > MAX_POLICY_SIZE {
            true => Err(io::Error::other("it is too large to be a policy")),
            false => Ok(content),
        }
    };
    read().map_err(|error| SetupError::at(file, error))
}
