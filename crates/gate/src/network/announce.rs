//! The variables that lead programs to the proxy, and away from the user's tmux.

use belay_host::system;
use belay_policy::{Address, Effect, Policy};
use bstr::ByteSlice;

use super::PROXY;
use crate::Gate;

const ANNOUNCED: &[&str] = &[
    "http_proxy",
    "https_proxy",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    // Yarn 2 and later read no others.
    "YARN_HTTP_PROXY",
    "YARN_HTTPS_PROXY",
];

/// The hosts that bypass the proxy. A script that polls for its own server must get "connection
/// refused" until that is up, and the proxy would answer 502.
const DIALLED_DIRECTLY: &str = "localhost,127.0.0.1,::1,0.0.0.0";

/// The variables that would send a program to another proxy, alone or after one of
/// [`TOOL_PREFIXES`].
const RIVALS: &[&str] =
    &["proxy", "http_proxy", "https_proxy", "ftp_proxy", "all_proxy", "no_proxy", "noproxy"];
const TOOL_PREFIXES: &[&str] = &["npm_config_", "yarn_", "pip_", "cargo_"];

/// These stop tools from checking for updates, which would cause an ask in work that needs no
/// network.
const NO_UPDATE_CHECKS: [(&str, &str); 2] =
    [("npm_config_update_notifier", "false"), ("PIP_DISABLE_PIP_VERSION_CHECK", "1")];

impl Gate {
    /// Gives tmux a folder for the workspace's own servers, unless a rule allows the user's server.
    /// That one would run commands outside belay.
    pub(crate) fn announce_own_tmux(
        &self,
        variables: &mut Vec<(Vec<u8>, Vec<u8>)>,
        rights: &Policy,
    ) {
        let Some(folder) = self.temporary_folder() else { return };
        let users = format!("/tmp/tmux-{}/default", system::user_id());
        if rights.decide_address(Address::Unix(users.as_bytes())).effect != Effect::Allow {
            variables
                .retain(|(name, _)| !matches!(&name[..], b"TMUX" | b"TMUX_PANE" | b"TMUX_TMPDIR"));
            variables.push((b"TMUX_TMPDIR".into(), folder.into()));
        }
    }

    /// Points programs at belay's proxy in place of the user's, and removes every variable that
    /// holds the login for the user's.
    pub(crate) fn announce_proxy(&self, variables: &mut Vec<(Vec<u8>, Vec<u8>)>, rights: &Policy) {
        // A login with no password is looked for as `//user@`, so that an e-mail address does not
        // match.
        let in_url =
            |login: &str| format!("{}{login}@", if login.contains(':') { "" } else { "//" });
        let logins: Vec<_> = self.upstreams.logins().map(in_url).collect();
        variables.retain(|(name, value)| {
            !is_rival(name) && !logins.iter().any(|login| value.contains_str(login))
        });
        let mut take = |name: &str| {
            let position = variables.iter().position(|(other, _)| other == name.as_bytes());
            position.map(|position| variables.remove(position).1)
        };
        let maven = maven_options(&take("MAVEN_OPTS").unwrap_or_default());
        let node = take("NODE_USE_ENV_PROXY").unwrap_or_else(|| "1".into());
        let url = format!("http://{PROXY}");
        let same = ANNOUNCED.iter().map(|&name| (name, url.as_str().into()));
        let direct = if rights.binds_to_loopback() { "" } else { DIALLED_DIRECTLY };
        let others = [
            ("no_proxy", direct.into()),
            ("NO_PROXY", direct.into()),
            ("NODE_USE_ENV_PROXY", node),
            ("MAVEN_OPTS", maven),
        ];
        variables.extend(same.chain(others).map(|(name, value)| (name.into(), value)));
        for (name, value) in NO_UPDATE_CHECKS {
            if !variables.iter().any(|(given, _)| given.eq_ignore_ascii_case(name.as_bytes())) {
                variables.push((name.into(), value.into()));
            }
        }
    }
}

fn is_rival(name: &[u8]) -> bool {
    if !name.last().is_some_and(|last| last.eq_ignore_ascii_case(&b'y')) {
        return false;
    }
    let name = name.to_str_lossy().to_ascii_lowercase();
    let bare = TOOL_PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix));
    name != "proxy" && RIVALS.contains(&bare.unwrap_or(&name))
}

/// Java reads properties and no variables. Maven 3.9 and later heed them only when told to.
fn maven_options(given: &[u8]) -> Vec<u8> {
    let (host, port) = (PROXY.ip(), PROXY.port());
    let ours = format!(
        "-Dhttp.proxyHost={host} -Dhttp.proxyPort={port} -Dhttps.proxyHost={host} \
         -Dhttps.proxyPort={port} -Daether.connector.http.useSystemProperties=true"
    );
    let is_about_proxy = |word: &&[u8]| {
        ["-Dhttp.proxy", "-Dhttps.proxy", "-Dhttp.nonProxyHosts"]
            .iter()
            .any(|start| word.starts_with_str(start))
    };
    let kept = given.fields_with(char::is_whitespace).filter(|word| !is_about_proxy(word));
    bstr::join(" ", kept.chain([ours.as_bytes()]))
}
