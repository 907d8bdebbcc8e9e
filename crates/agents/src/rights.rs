//! What an agent may do beyond the policy.
//!
//! Only the profile, the user's variables and the user's own settings add to these. Nothing in a
//! project does, since a cloned repository could then send the agent's key anywhere.

use serde::Deserialize;
use serde_json::Value;

use crate::places::Places;
use crate::{Agent, Surroundings, settings, url};

/// Lists of the policy file's patterns. Those that grant also lift a preset's guards.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rights {
    /// What the agent's own process may read.
    pub read: Vec<String>,
    /// What it may read and write, with no journal.
    pub state: Vec<String>,
    /// Settings that name code to run. It may write them, and that is journalled, also within `state`.
    pub settings: Vec<String>,
    /// More such settings, which it has no need to write. Its file tools are kept off both kinds.
    pub fixed_settings: Vec<String>,
    /// What holds its credentials. It may read and write them, with no journal.
    pub login: Vec<String>,
    /// The part of `state` that its file tools may use, such as its plans and memory.
    pub notes: Vec<String>,
    /// What it may connect to.
    pub hosts: Vec<String>,
    /// Names of the variables that it alone gets.
    pub keys: Vec<String>,
    /// What it, and all that it starts, may read.
    pub shared_read: Vec<String>,
    /// What they all may write, with no journal.
    pub shared_write: Vec<String>,
    /// Folders that they all may read, and make new files in, as with `write.shared`.
    pub shared_new: Vec<String>,
    /// What it merely probes. Where the policy would ask its own process, a file reads as empty
    /// and anything else is refused.
    pub quiet_paths: Vec<String>,
    /// The same for hosts.
    pub quiet_hosts: Vec<String>,
    /// Files that read as empty to its own process, even where the policy allows them.
    pub hidden: Vec<String>,
}

impl Rights {
    /// With the hosts and keys that the user has named.
    pub(crate) fn of(agent: Agent, surroundings: &Surroundings) -> Self {
        let (profile, named) = (agent.profile(), &agent.profile().named);
        let places = Places::new(profile, surroundings);
        let files = places.texts(&named.files);
        // The agent says what is wrong with a file of its own.
        let files: Vec<Value> =
            files.iter().filter_map(|file| settings::read(file.as_ref()).ok()).collect();
        let found = |paths: &[String]| -> Vec<&Value> {
            let paths = places.texts(paths);
            files.iter().flat_map(|file| paths.iter().flat_map(|path| select(file, path))).collect()
        };
        let mut surroundings = surroundings.clone();
        for (name, value) in
            found(&named.variables).into_iter().filter_map(Value::as_object).flatten()
        {
            let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
            surroundings.variables.insert(name.clone(), text);
        }
        let mut rights = Self::in_profile(agent, &Places::new(profile, &surroundings));
        let texts = |paths| found(paths).into_iter().filter_map(Value::as_str);
        let variables = places.texts(&named.url_variables);
        let urls = texts(&named.urls)
            .filter_map(|url| {
                variable_in(url).map_or(Some(url), |name| surroundings.variable(name))
            })
            .chain(variables.iter().filter_map(|name| surroundings.variable(name)));
        rights.hosts.extend(urls.filter_map(url::host_pattern));
        let names = texts(&named.key_names).map(|text| variable_in(text).unwrap_or(text));
        rights
            .keys
            .extend(names.filter(|name| surroundings.variable(name).is_some()).map(Into::into));
        rights
    }

    /// Those that the profile itself gives. No file is read for them.
    pub(crate) fn in_profile(agent: Agent, places: &Places) -> Self {
        let profile = agent.profile();
        let is_on = |name: &str| {
            places.surroundings.variable(name).is_some_and(|value| !["0", "false"].contains(&value))
        };
        let conditional = profile.when.iter().filter(|(name, _)| is_on(name));
        let parts: Vec<&Self> = conditional.map(|(_, it)| it).chain([&profile.rights]).collect();
        let paths = |list: fn(&Self) -> &Vec<String>| {
            parts.iter().flat_map(|part| places.patterns(list(part))).collect()
        };
        let texts = |list: fn(&Self) -> &Vec<String>| {
            parts.iter().flat_map(|part| places.texts(list(part))).collect()
        };
        Self {
            read: paths(|it| &it.read),
            state: paths(|it| &it.state),
            settings: paths(|it| &it.settings),
            fixed_settings: paths(|it| &it.fixed_settings),
            login: paths(|it| &it.login),
            notes: paths(|it| &it.notes),
            hosts: texts(|it| &it.hosts),
            keys: texts(|it| &it.keys),
            shared_read: paths(|it| &it.shared_read),
            shared_write: paths(|it| &it.shared_write),
            shared_new: paths(|it| &it.shared_new),
            quiet_paths: paths(|it| &it.quiet_paths),
            quiet_hosts: texts(|it| &it.quiet_hosts),
            hidden: paths(|it| &it.hidden),
        }
    }
}

/// The name in opencode's `{env:NAME}`.
fn variable_in(text: &str) -> Option<&str> {
    text.strip_prefix("{env:")?.strip_suffix('}')
}

/// The values at a key path.
fn select<'v>(root: &'v Value, path: &str) -> Vec<&'v Value> {
    path.split('.').fold(vec![root], |values, name| {
        let inner = |value: &'v Value| match (name, value) {
            ("*", Value::Object(fields)) => fields.values().collect(),
            ("*", Value::Array(items)) => items.iter().collect(),
            _ => Vec::from_iter(value.get(name)),
        };
        values.into_iter().flat_map(inner).collect()
    })
}
