//! The files in `presets/`, which `build.rs` turns into constants so that no start has to parse
//! them.

include!(concat!(env!("OUT_DIR"), "/presets.rs"));

/// A value of a built-in file.
pub(crate) enum Constant {
    Text(&'static str),
    Boolean(bool),
    List(&'static [&'static str]),
    Table(&'static [(&'static str, Constant)]),
}

impl Constant {
    /// The keys and values of a table.
    pub fn entries(&self) -> &'static [(&'static str, Constant)] {
        if let Constant::Table(entries) = self { entries } else { &[] }
    }

    /// The strings of a list.
    pub fn items(&self) -> &'static [&'static str] {
        if let Constant::List(items) = self { items } else { &[] }
    }

    pub fn text(&self) -> &'static str {
        if let Constant::Text(text) = self { text } else { "" }
    }

    /// What a table has under `key`.
    pub fn get(&self, key: &str) -> Option<&'static Constant> {
        self.entries().iter().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    /// The strings that a table lists under `key`.
    pub fn list(&self, key: &str) -> &'static [&'static str] {
        self.get(key).map_or(&[], Constant::items)
    }
}
