//! The colours of names, from `LS_COLORS`.

use belay_gate::{FileKind, Metadata};
use bstr::ByteSlice;

use crate::files::mode::ANY_EXECUTE;
use crate::{Context, Failure, Result};

const BUILT_IN: &[u8] = b"rs=0:di=01;34:ln=01;36:pi=33:so=01;35:bd=01;33:cd=01;33:ex=01;32:\
    su=37;41:sg=30;43:st=37;44:ow=34;42:tw=30;42";
const COLOR_TERMINALS: &str =
    "ansi cygwin Eterm gnome konsole kterm linux mlterm putty rxvt screen st tmux vt100 xterm";

/// Keys with their codes. A later one replaces an earlier one.
pub(super) struct Colors(Vec<(Vec<u8>, Vec<u8>)>);

impl Colors {
    /// `None` when nothing says that the terminal has colours.
    pub(super) fn from_variables(context: &Context) -> Result<Option<Self>> {
        let variable = |name| context.variable(name).unwrap_or_default();
        let (custom, terminal) = (variable("LS_COLORS"), variable("TERM"));
        let has_colors = terminal.contains_str("color")
            || COLOR_TERMINALS.split(' ').any(|family| terminal.starts_with_str(family));
        if custom.is_empty() && !has_colors && variable("COLORTERM").is_empty() {
            return Ok(None);
        }
        let entries = BUILT_IN.split_str(":").chain(custom.split_str(":"));
        let pairs = entries.filter(|entry| !entry.is_empty()).map(|entry| {
            match entry.split_once_str("=") {
                Some((b"no", b"" | b"0" | b"00")) => Ok(Default::default()),
                Some((key, code))
                    if !matches!(key, b"lc" | b"rc" | b"ec" | b"no" | b"cl")
                        && entry.find_byteset("\\^").is_none() =>
                {
                    Ok((key.to_vec(), code.to_vec()))
                }
                _ => Err(Failure::declined("this value of LS_COLORS")),
            }
        });
        Ok(Some(Self(pairs.collect::<Result<_>>()?)))
    }

    pub(super) fn code(&self, key: &str) -> Option<&[u8]> {
        self.0.iter().rev().find(|(known, _)| known == key.as_bytes()).map(|(_, code)| &code[..])
    }

    /// The code, unless it is one that changes nothing.
    pub(super) fn visible(&self, key: &str) -> Option<&[u8]> {
        self.code(key).filter(|code| !matches!(*code, b"" | b"0" | b"00"))
    }

    pub(super) fn links_take_after_targets(&self) -> bool {
        self.code("ln") == Some(b"target")
    }

    pub(super) fn of_broken_link(&self) -> Option<&[u8]> {
        match self.links_take_after_targets() {
            true => self.code("or"),
            false => self.visible("or").or(self.code("ln")),
        }
    }

    pub(super) fn of(
        &self,
        name: &[u8],
        kind: FileKind,
        metadata: Option<&Metadata>,
    ) -> Option<&[u8]> {
        let (mode, links) = metadata.map_or((0, 1), |metadata| (metadata.mode, metadata.links));
        let when = |holds: bool, key| holds.then(|| self.visible(key)).flatten();
        let (is_sticky, is_open) = (mode & 0o1000 != 0, mode & 0o002 != 0);
        match kind {
            FileKind::File => when(mode & 0o4000 != 0, "su")
                .or_else(|| when(mode & 0o2000 != 0, "sg"))
                .or_else(|| when(mode & ANY_EXECUTE != 0, "ex"))
                .or_else(|| when(links > 1, "mh"))
                .or_else(|| self.by_ending(name))
                .or_else(|| self.code("fi")),
            FileKind::Folder => when(is_sticky && is_open, "tw")
                .or_else(|| when(is_open, "ow"))
                .or_else(|| when(is_sticky, "st"))
                .or_else(|| self.code("di")),
            FileKind::Link => self.code("ln"),
            FileKind::Fifo => self.code("pi"),
            FileKind::Socket => self.code("so"),
            FileKind::BlockDevice => self.code("bd"),
            FileKind::CharacterDevice => self.code("cd"),
        }
    }

    fn by_ending(&self, name: &[u8]) -> Option<&[u8]> {
        self.0.iter().rev().find_map(|(key, code)| {
            let ending = key.strip_prefix(b"*")?;
            name[name.len().checked_sub(ending.len())?..]
                .eq_ignore_ascii_case(ending)
                .then_some(&code[..])
        })
    }
}
