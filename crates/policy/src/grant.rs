//! What an approval for the session, or for always, remembers.
//!
//! A grant must cover no more than the user was shown. Grants are stored, so their serialised form
//! must stay readable.

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::names;
use crate::{Access, Host, commands, glob};

/// One approved request. It answers asks, and never lifts a deny.
///
/// The serialised form is stable: `{"kind": "path", "access": "read", "path": "/a", "beneath": true}`,
/// `{"kind": "command", "words": ["git", "push"]}`, `{"kind": "remove", "path": "/a"}`,
/// `{"kind": "credential", "name": "GH_TOKEN", "url": "https://github.com"}`,
/// `{"kind": "temporary", "folder": "/a"}`,
/// `{"kind": "unsaved", "path": "/a"}`, `{"kind": "reveal", "names": ["DATABASE_URL"]}`,
/// `{"kind": "settings", "path": "/a/.git/config", "names": "core.pager", "digest": "1f"}` or
/// `{"kind": "address", "host": "example.com", "port": 443}`.
/// Text that is not UTF-8 is an array of bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Grant(Kind);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Kind {
    Path { access: Access, path: Text, beneath: bool },
    Temporary { folder: Text },
    Command { words: Vec<Text> },
    Settings { path: Text, names: String, digest: String },
    Reveal { names: Vec<String> },
    Remove { path: Text },
    Unsaved { path: Option<Text> },
    Address { host: String, port: Option<u16> },
    Credential { name: String, url: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
enum Text {
    Unicode(String),
    Bytes(Vec<u8>),
}

impl Text {
    fn new(bytes: &[u8]) -> Text {
        bytes.to_str().map_or_else(|_| Text::Bytes(bytes.into()), |text| Text::Unicode(text.into()))
    }

    fn bytes(&self) -> &[u8] {
        match self {
            Text::Unicode(text) => text.as_bytes(),
            Text::Bytes(bytes) => bytes,
        }
    }
}

impl Grant {
    pub fn path(access: Access, real: &[u8], covers_beneath: bool) -> Grant {
        Grant(Kind::Path { access, path: Text::new(real), beneath: covers_beneath })
    }

    /// Permission to read a secret file with placeholders in it.
    ///
    /// It is stored with `beneath` set, like the grant for a folder, because both give only masked
    /// views. A grant for the one file, without `beneath`, shows the real values.
    pub fn masked_view(real: &[u8]) -> Grant {
        Grant::path(Access::Read, real, true)
    }

    /// Making entries with random names directly in a folder, and using those.
    pub fn temporary(folder: &[u8]) -> Grant {
        Grant(Kind::Temporary { folder: Text::new(folder) })
    }

    pub fn temporary_folder(&self) -> Option<&[u8]> {
        if let Kind::Temporary { folder } = &self.0 { Some(folder.bytes()) } else { None }
    }

    /// Whether this is for a folder above what `other` is for, and for the same access.
    pub fn is_wider_than(&self, other: &Grant) -> bool {
        let Kind::Path { access, path, .. } = &other.0 else { return false };
        self.path_for(*access).is_some_and(|own| own != path.bytes())
            && self.covers_path(*access, path.bytes())
    }

    /// Exactly these words.
    pub fn command<W: AsRef<[u8]>>(words: &[W]) -> Grant {
        Grant(Kind::Command { words: words.iter().map(|word| Text::new(word.as_ref())).collect() })
    }

    /// Adding to a file exactly the settings that `digest` stands for. `names` is only shown.
    pub fn settings(real: &[u8], names: &str, digest: &str) -> Grant {
        Grant(Kind::Settings { path: Text::new(real), names: names.into(), digest: digest.into() })
    }

    /// Giving scripts the real values of the secrets that have these names.
    pub fn reveal(names: &[String]) -> Grant {
        Grant(Kind::Reveal { names: names.into() })
    }

    pub fn revealed_names(&self) -> &[String] {
        if let Kind::Reveal { names } = &self.0 { names } else { &[] }
    }

    pub fn remove(real: &[u8]) -> Grant {
        Grant(Kind::Remove { path: Text::new(real) })
    }

    /// Changing one file, or any, when it cannot be saved for undo.
    pub fn unsaved(real: Option<&[u8]>) -> Grant {
        Grant(Kind::Unsaved { path: real.map(Text::new) })
    }

    /// A host name, an address or `unix:PATH`, on one port or on any.
    pub fn address(host: impl AsRef<[u8]>, port: Option<u16>) -> Grant {
        Grant(Kind::Address { host: plain_host(host.as_ref()), port })
    }

    /// Sending the secret that has this name to the scheme, host and port of `url`.
    pub fn credential(name: &str, url: &str) -> Grant {
        Grant(Kind::Credential { name: name.into(), url: url.into() })
    }

    /// The path that was approved, if it was for this very access.
    pub fn path_for(&self, wanted: Access) -> Option<&[u8]> {
        match &self.0 {
            Kind::Path { access, path, .. } if *access == wanted => Some(path.bytes()),
            _ => None,
        }
    }

    /// Whether this covers `wanted` on `real`. As with a rule, writing includes reading.
    pub fn covers_path(&self, wanted: Access, real: &[u8]) -> bool {
        let Kind::Path { access, path, beneath } = &self.0 else { return false };
        (*access == wanted || wanted == Access::Read)
            && (real == path.bytes() || *beneath && names::is_within(real, path.bytes()))
    }

    /// Whether this approves the same program under another path, with the same arguments.
    pub fn covers_relaunch<W: AsRef<[u8]>>(&self, words: &[W]) -> bool {
        let Kind::Command { words: approved } = &self.0 else { return false };
        let (mut approved, mut words) =
            (approved.iter().map(Text::bytes), words.iter().map(AsRef::as_ref));
        approved.next().map(names::last_name) == words.next().map(names::last_name)
            && approved.eq(words)
    }

    /// The grant as a list and a pattern, with control characters escaped, for a prompt.
    pub fn rule_text(&self, workspace: &[u8], home: Option<&[u8]>) -> String {
        let pattern = |path: &Text| {
            glob::escape(&shortest_name(path.bytes(), workspace, home).to_str_lossy())
        };
        match &self.0 {
            Kind::Path { access, path, beneath: false }
                if [workspace, home.unwrap_or(b"/")]
                    .iter()
                    .any(|it| names::is_within(it, path.bytes())) =>
            {
                let verb = if *access == Access::Read { "list" } else { "change" };
                format!(
                    "{verb} the folder {} itself, but open nothing in it",
                    pattern(path).escape_debug()
                )
            }
            Kind::Temporary { folder } => {
                format!(
                    "make temporary files in {}, and nothing else",
                    pattern(folder).escape_debug()
                )
            }
            Kind::Path { access, path, .. } => format!("{access}.allow {:?}", pattern(path)),
            Kind::Settings { path, names, .. } => {
                format!("set {names:?} in {:?}, to the same value", pattern(path))
            }
            Kind::Reveal { names } => format!("secrets.reveal {names:?}"),
            Kind::Remove { path } => format!("remove.ask {:?}", format!("!{}", pattern(path))),
            Kind::Unsaved { path: Some(path) } => {
                format!("change {:?} when it cannot be saved for undo", pattern(path))
            }
            Kind::Unsaved { path: None } => {
                "change any file when it cannot be saved for undo".into()
            }
            Kind::Address { host, port } => {
                let pattern = match port {
                    Some(port) if host.contains(':') => format!("[{host}]:{port}"),
                    Some(port) => format!("{host}:{port}"),
                    None => glob::escape(host),
                };
                format!("network.allow {pattern:?}")
            }
            Kind::Credential { name, url } => {
                let hosts = url.trim_start_matches("https://");
                format!("secrets.hosts {:?}", format!("{name}={hosts}"))
            }
            Kind::Command { words } => {
                let quote = |word: &Text| commands::quote_word(&word.bytes().to_str_lossy());
                format!(
                    "commands.allow {:?}",
                    words.iter().map(quote).collect::<Vec<_>>().join(" ")
                )
            }
        }
    }
}

fn plain_host(host: &[u8]) -> String {
    let host = host.to_str_lossy();
    Host::parse(&host).map_or_else(|| host.to_string(), |plain| plain.to_string())
}

/// `path` from the workspace, from beside it or from home, if it is in one of them.
fn shortest_name(path: &[u8], workspace: &[u8], home: Option<&[u8]>) -> Vec<u8> {
    let beside = Some(names::parent(workspace)).filter(|&parent| Some(parent) != home);
    [(".", Some(workspace)), ("..", beside), ("~", home)]
        .into_iter()
        .find_map(|(name, folder)| {
            let rest = names::strip_folder(path, folder.filter(|&folder| folder != b"/")?)?;
            Some([name.as_bytes(), rest].concat())
        })
        .unwrap_or_else(|| path.to_vec())
}
