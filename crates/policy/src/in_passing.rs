//! What programs try in passing and do without, as `presets/tool-folders.toml` lists it.
//!
//! It says which requests are not worth an ask. Nothing here lets a file be read or written.

use std::sync::OnceLock;

use crate::built_in::TOOL_FOLDERS;
use crate::glob::{self, Mode};
use crate::names;

/// The kinds of thing that a program tries in passing. Each has a list of its own.
#[derive(Clone, Copy)]
pub enum InPassing {
    /// A file that a program writes for its own later use, such as a history of commands.
    Note,
    /// A file or folder that is only looked at.
    Look,
    /// A folder that a program would go on to fill, and does without.
    SpareFolder,
    /// A folder that is made in case it is needed.
    EmptyFolder,
    Host,
}

impl InPassing {
    /// Whether the list has `subject`, which is a real path or the name of a host.
    pub fn lists(self, subject: &[u8], home: Option<&[u8]>) -> bool {
        static LISTS: [OnceLock<Vec<String>>; 5] = [const { OnceLock::new() }; 5];
        let key = ["notes", "looks", "spare-folders", "empty-folders", "hosts"][self as usize];
        let patterns = LISTS[self as usize].get_or_init(|| {
            glob::all_alternatives(TOOL_FOLDERS.get("in-passing").map_or(&[], |it| it.list(key)))
        });
        let in_home = home.and_then(|home| names::strip_folder(subject, home));
        let subject = in_home.map_or_else(|| subject.to_vec(), |rest| [b"~", rest].concat());
        patterns.iter().any(|pattern| glob::matches(pattern.as_bytes(), &subject, Mode::Path))
    }
}
