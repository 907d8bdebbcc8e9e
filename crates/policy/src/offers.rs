//! Tells from names alone how much an ask should offer to approve: a file, a tool's folder or a
//! project. The lists are in `presets/asks.toml`.

use bstr::ByteSlice;

use crate::built_in::ASKS;
use crate::names;

/// The files that make a folder a project.
pub fn project_files() -> &'static [&'static str] {
    ASKS.list("project-files")
}

/// Whether `folder` holds the folders of many tools, or lies above one that does.
pub fn holds_tools(folder: &[u8], home: &[u8]) -> bool {
    places_of_tools(home).any(|place| names::is_within(&place, folder))
}

/// Whether `folder` is where one tool keeps its settings, state or cache.
pub fn is_tool_folder(folder: &[u8], home: &[u8]) -> bool {
    let parent = names::parent(folder);
    let is_hidden_in_home = parent == home && names::last_name(folder).starts_with(b".");
    (is_hidden_in_home || places_of_tools(home).any(|place| place == parent))
        && !holds_tools(folder, home)
}

fn places_of_tools(home: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    ASKS.list("tool-folders").iter().map(|place| names::join(home, place.as_bytes()))
}

/// Whether a new entry's name was probably drawn at random, so that a retry would use another.
///
/// `is_private` says that it is made as `mkstemp` and `mkdtemp` do it, closed to other users. Any
/// part that is no plain word then counts. Without that, `Makefile2` and `MyClass` must not.
pub fn is_temporary_name(name: &[u8], is_private: bool) -> bool {
    const SHORTEST_RANDOM_PART: usize = 6;
    let parts = || name.split(|byte| !byte.is_ascii_alphanumeric());
    let digits = |part: &[u8]| part.iter().filter(|byte| byte.is_ascii_digit()).count();
    let is_long = |part: &&[u8]| part.len() >= SHORTEST_RANDOM_PART;
    let is_word = |part: &[u8]| {
        part[0].is_ascii_alphabetic() && part[1..].iter().all(u8::is_ascii_lowercase)
            || part.iter().all(u8::is_ascii_uppercase)
    };
    let is_jumbled = |part: &[u8]| {
        part.windows(2).filter(|two| two[0].is_ascii_digit() != two[1].is_ascii_digit()).count() > 2
    };
    let says_so = name.to_ascii_lowercase().contains_str("tmp") || parts().any(|it| it == b"temp");
    match (says_so, is_private) {
        // Agents and build tools obey files such as `AGENTS.md` and `Makefile` in the folders above
        // them, so an approval of temporary files must never cover those.
        _ if name.ends_with(b".md") || name.ends_with(b"file") => false,
        (true, true) => true,
        (true, false) => parts().any(|part| digits(part) > 1 || is_long(&part) && !is_word(part)),
        (false, true) => parts().filter(is_long).any(|part| !is_word(part)),
        (false, false) => parts().filter(is_long).any(|part| is_jumbled(part) || digits(part) > 8),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_names_are_told_from_chosen_ones() {
        for name in ["sedQwErTy", "tmpa_b_c_de", "x.Ab3dEf", ".tmpabcdef"] {
            assert!(is_temporary_name(name.as_bytes(), true), "{name}");
        }
        for name in ["a.json.tmp.4711.99", "_tmp_81_ab", "3f9a1c77", "a.1767139200", "a.tmpXyZq"] {
            assert!(is_temporary_name(name.as_bytes(), false), "{name}");
        }
        for name in [".bash_profile", ".Xresources", "config.lock", "AGENTS.md", "GNUmakefile"] {
            assert!(!is_temporary_name(name.as_bytes(), true), "{name}");
        }
        for name in ["MyClass.java", "report2024.pdf", "a.tmp", "sha256sum", "log-20261231"] {
            assert!(!is_temporary_name(name.as_bytes(), false), "{name}");
        }
    }

    #[test]
    fn a_folder_of_many_tools_is_no_tools_own() {
        let is_own = |folder: &str| is_tool_folder(folder.as_bytes(), b"/home/me");
        assert!(is_own("/home/me/.gradle") && is_own("/home/me/.local/share/pnpm"));
        for folder in [".config", ".local", ".local/share", ".local/bin", "Documents"] {
            assert!(!is_own(&format!("/home/me/{folder}")), "{folder}");
        }
    }
}
