//! What a name says about its value.

use crate::lists;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Meaning {
    /// `VITE_API_KEY`: a framework publishes it.
    Published,
    /// `DB_HOST`
    Setting,
    Unknown,
    /// `SECRET_KEY_BASE` or `MAX_TOKENS`: the value decides.
    Suspect,
    /// `DB_PASSWORD`: even a number is secret.
    Secret,
}

/// Of nested keys, the last one counts.
pub fn meaning(name: &str) -> Meaning {
    let words = snake_case(name.rsplit('.').next().unwrap_or(name));
    let last = words.rsplit('_').next().unwrap_or_default();
    let ends_in = |ending: &str| {
        words.strip_suffix(ending).is_some_and(|rest| rest.is_empty() || rest.ends_with('_'))
    };
    let has_part = lists::PARTS.entries().any(|part| words.contains(part));
    if lists::PUBLISHED_STARTS.entries().any(|start| words.starts_with(start)) {
        Meaning::Published
    } else if lists::SETTING_ENDINGS.entries().any(ends_in) {
        Meaning::Setting
    } else if lists::LAST_WORDS.has(last.as_bytes()) && name != "PWD"
        || has_part && lists::PARTS.entries().any(|part| words.ends_with(part))
        || is_bundler_login(&words)
    {
        Meaning::Secret
    } else if has_part && !lists::PUBLIC_ENDINGS.has(last.as_bytes()) {
        Meaning::Suspect
    } else {
        Meaning::Unknown
    }
}

/// Whether it ends in a word such as `password`, which unlike `key` has no other use.
pub fn ends_in_secret_word(name: &str) -> bool {
    let words = snake_case(name);
    lists::PARTS.entries().any(|part| words.ends_with(part))
}

/// Bundler keeps a login under the name of its host, as in `BUNDLE_GEMS__EXAMPLE__COM`.
fn is_bundler_login(words: &str) -> bool {
    let first = words.strip_prefix("bundle_").and_then(|rest| rest.split_once("__"));
    first.is_some_and(|(first, _)| !["build", "local", "mirror", "gem", "path"].contains(&first))
}

/// `npmAuthToken` gives `npm_auth_token`. A number at the end, as in `API_KEY_2`, is dropped.
fn snake_case(name: &str) -> String {
    let (mut words, mut previous) = (String::with_capacity(name.len() + 4), '_');
    for character in name.chars() {
        if character.is_ascii_uppercase() && previous.is_ascii_lowercase() {
            words.push('_');
        }
        let is_in_word = character.is_ascii_alphanumeric();
        words.push(if is_in_word { character.to_ascii_lowercase() } else { '_' });
        previous = character;
    }
    // git's `GIT_CONFIG_KEY_0` holds the name of a setting.
    if !words.starts_with("git_config_key") {
        words.truncate(words.trim_end_matches(|it: char| it == '_' || it.is_ascii_digit()).len());
    }
    words
}
