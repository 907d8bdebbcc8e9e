//! The three built-in policies. Their rules are the files in `presets/`.

use std::fmt;
use std::str::FromStr;

/// The policy that every other layer builds on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Preset {
    Locked,
    ReadOnly,
    Workspace,
}

impl Preset {
    pub const ALL: [Preset; 3] = [Preset::Locked, Preset::ReadOnly, Preset::Workspace];

    pub fn name(self) -> &'static str {
        match self {
            Preset::Locked => "locked",
            Preset::ReadOnly => "read-only",
            Preset::Workspace => "workspace",
        }
    }

    /// The preset as a commented policy file.
    pub fn text(self) -> &'static str {
        // `shared.toml` ends inside `[write]`, the one table in which the two presets differ, so
        // that each can go on from there.
        match self {
            Preset::Locked => include_str!("../presets/locked.toml"),
            Preset::ReadOnly => concat!(
                include_str!("../presets/shared.toml"),
                include_str!("../presets/read-only.toml")
            ),
            Preset::Workspace => concat!(
                include_str!("../presets/shared.toml"),
                include_str!("../presets/workspace.toml")
            ),
        }
    }
}

impl FromStr for Preset {
    type Err = String;

    fn from_str(name: &str) -> Result<Preset, String> {
        let found = Preset::ALL.into_iter().find(|preset| preset.name() == name);
        found.ok_or_else(|| format!("unknown preset {name:?}: use locked, read-only or workspace"))
    }
}

impl fmt::Display for Preset {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// The short commented policy that `belay init` writes.
pub fn starter_policy() -> &'static str {
    include_str!("../presets/starter.toml")
}
