//! Cutting a file into named values, without changing a byte of it.
//!
//! Each reader gives the place of every value. What it cannot place makes the file unreadable, so
//! that nothing is shown by mistake. No error quotes the file.

mod dotenv;
mod hcl;
mod ini;
mod lines;
mod netrc;
mod terraform;
mod text;
mod trees;
mod xml;

use std::fmt;
use std::ops::Range;

use bstr::ByteSlice;

use crate::names::Meaning;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Dotenv,
    /// Assignments among commands, as in `.envrc`.
    Shell,
    /// With its kin: npmrc, Java's properties and git's config.
    Ini,
    Netrc,
    /// A URL on each line, as in `.git-credentials`.
    Urls,
    Json,
    Yaml,
    Toml,
    /// Terraform's variables.
    Hcl,
    TerraformState,
    Xml,
    /// Settings in a language of their own, as in a vimrc.
    Text,
    /// A key, or anything else that has no values to mask. It can be shown only if it is public.
    Opaque,
}

/// Why a file has no masked view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unreadable {
    /// The text at this line is not understood.
    Line(usize),
    Binary,
    Opaque,
    /// A value is so short that every placeholder for it is taken.
    NoPlaceholder,
}

/// One value.
#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub name: String,
    pub host: Option<String>,
    /// Without its quotes.
    pub range: Range<usize>,
    /// The length of the quotes on each side.
    pub quotes: usize,
    pub escapes: Escapes,
    /// What the file itself says of the value, which counts in place of its name.
    pub meaning: Option<Meaning>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Escapes {
    None,
    Backslash,
    Entities,
}

/// The values of a file, or the offset of what is not understood.
type Fields = Result<Vec<Field>, usize>;

impl Format {
    /// The format that a file's name suggests. The ending of a backup makes no difference.
    pub fn of(file_name: &[u8]) -> Self {
        Self::suggested_by(file_name).unwrap_or(Self::Opaque)
    }

    /// The same for a file that is known to hold settings, and so is text unless it is named like a key.
    pub fn of_settings(file_name: &[u8]) -> Self {
        // The other words in such a name, as in `config.fish`, say nothing of its language.
        let is_code = [".fish", ".lua", ".vim", ".py", "tmux.conf"]
            .iter()
            .any(|it| file_name.ends_with_str(it));
        Self::suggested_by(file_name).filter(|_| !is_code).unwrap_or(Self::Text)
    }

    fn suggested_by(file_name: &[u8]) -> Option<Self> {
        let name = file_name.to_str_lossy().to_ascii_lowercase();
        if name == "nuget.config" {
            return Some(Self::Xml);
        }
        let by_word = |word: &str| {
            Some(match word {
                "env" | "vars" | "flaskenv" => Self::Dotenv,
                "envrc" | "sh" | "mavenrc" => Self::Shell,
                "json" | "jsonc" => Self::Json,
                "tfstate" => Self::TerraformState,
                "yaml" | "yml" | "kubeconfig" => Self::Yaml,
                "toml" => Self::Toml,
                "tfvars" | "terraformrc" => Self::Hcl,
                "xml" => Self::Xml,
                "netrc" | "_netrc" => Self::Netrc,
                "git-credentials" => Self::Urls,
                "ini" | "cfg" | "conf" | "cnf" | "properties" | "npmrc" | "yarnrc" | "pypirc"
                | "rc" | "curlrc" | "wgetrc" | "config" | "gitconfig" | "credentials" => Self::Ini,
                "condarc" => Self::Yaml,
                "pem" | "key" | "p12" | "pfx" | "swp" | "gpg" | "enc" | "age" => Self::Opaque,
                _ => return None,
            })
        };
        match name.trim_end_matches('~').rsplit('.').find_map(by_word) {
            // `.env.config` is no INI file.
            Some(Self::Ini) if name.starts_with(".env.") => Some(Self::Dotenv),
            format => format,
        }
    }

    /// In order, with none that overlap. With `is_strict`, every line must be understood.
    pub(crate) fn fields(self, whole: &[u8], is_strict: bool) -> Result<Vec<Field>, Unreadable> {
        let text = whole.strip_prefix(BYTE_ORDER_MARK).unwrap_or(whole);
        let fields = match self {
            _ if text.trim_ascii().is_empty() => Ok(Vec::new()),
            Self::Opaque if is_public_key(text) => Ok(Vec::new()),
            Self::Opaque => return Err(Unreadable::Opaque),
            _ if text.contains(&0) => return Err(Unreadable::Binary),
            Self::Dotenv => dotenv::fields(text, true),
            Self::Shell => dotenv::fields(text, false),
            Self::Ini => ini::fields(text, is_strict),
            Self::Netrc => Ok(netrc::fields(text)),
            Self::Urls => Ok(lines::of(text).map(|line| Field::new("login", line)).collect()),
            Self::Json => trees::json(text),
            Self::Yaml => trees::yaml(text),
            Self::Toml => trees::toml(text),
            Self::Hcl => hcl::fields(text),
            Self::TerraformState => terraform::fields(text),
            Self::Xml => xml::fields(text),
            Self::Text if text.contains_str("PRIVATE KEY") => return Err(Unreadable::Opaque),
            Self::Text => Ok(text::fields(text)),
        };
        let at_line = |offset: usize| {
            Unreadable::Line(text[..offset.min(text.len())].find_iter("\n").count() + 1)
        };
        let mut fields = fields.map_err(at_line)?;
        fields.sort_by_key(|field| field.range.start);
        let mut done = 0;
        for Field { range, quotes, .. } in &fields {
            if range.start < done + quotes
                || range.end < range.start
                || range.end + quotes > text.len()
            {
                return Err(at_line(range.start));
            }
            done = range.end + quotes;
        }
        let mut fields = lines::with_commented_assignments(text, fields);
        let mark = whole.len() - text.len();
        fields.iter_mut().for_each(|it| it.range = it.range.start + mark..it.range.end + mark);
        Ok(fields)
    }
}

/// Certificates and public keys go by the same endings as private ones.
fn is_public_key(text: &[u8]) -> bool {
    text.contains_str("-----BEGIN ")
        && !text.contains_str("PRIVATE KEY")
        && !text.contains_str("Static key")
}

impl Field {
    pub(crate) fn new(name: impl Into<String>, range: Range<usize>) -> Self {
        Self {
            name: name.into(),
            host: None,
            range,
            quotes: 0,
            escapes: Escapes::None,
            meaning: None,
        }
    }

    /// For a range that starts and ends with `quotes` quotes.
    fn quoted(name: impl Into<String>, text: &[u8], outer: Range<usize>, quotes: usize) -> Self {
        let escapes = if text[outer.start] == b'"' { Escapes::Backslash } else { Escapes::None };
        Self { quotes, escapes, ..Self::new(name, outer.start + quotes..outer.end - quotes) }
    }
}

impl Escapes {
    pub(crate) fn undo(self, value: &[u8]) -> Vec<u8> {
        match self {
            Self::None => value.into(),
            Self::Entities => {
                [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")]
                    .iter()
                    .fold(value.into(), |text: Vec<u8>, (from, to)| text.replace(from, to))
            }
            Self::Backslash => {
                let (mut plain, mut bytes) = (Vec::new(), value.iter().copied());
                while let Some(byte) = bytes.next() {
                    match (byte == b'\\').then(|| bytes.next()).flatten() {
                        Some(b'n') => plain.push(b'\n'),
                        Some(same @ (b'"' | b'\\' | b'/' | b'$')) => plain.push(same),
                        other => plain.extend([byte].into_iter().chain(other)),
                    }
                }
                plain
            }
        }
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Line(line) => write!(formatter, "line {line} cannot be parsed"),
            Self::Binary => formatter.write_str("it holds NUL bytes, as UTF-16 does"),
            Self::Opaque => {
                formatter.write_str("it is a key, or in a format that belay does not know")
            }
            Self::NoPlaceholder => formatter.write_str("a value is too short for a placeholder"),
        }
    }
}
