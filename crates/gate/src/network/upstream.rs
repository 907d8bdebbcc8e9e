//! The user's own proxy, as the usual variables name it. Allowed requests are sent through it, and
//! its login is never shown to a program.

use base64::prelude::{BASE64_STANDARD, Engine};
use belay_policy::{Host, HostPattern};

use super::PROXY;

#[derive(Default)]
pub(crate) struct Upstreams {
    plain: Option<Setting>,
    tunnels: Option<Setting>,
    exceptions: Vec<HostPattern>,
}

/// A variable's name, and the URL that it holds.
type Setting = (String, String);

#[derive(Debug, PartialEq)]
pub(super) struct Upstream<'a> {
    pub host: Host,
    pub port: u16,
    /// `user:password`, as it is written in the URL.
    login: Option<&'a str>,
}

impl Upstreams {
    /// A variable that was passed in by name takes the place of the process's own.
    pub(crate) fn from_environment(passed: &[(Vec<u8>, Vec<u8>)]) -> Self {
        let given = |name: &str| {
            let (_, value) = passed.iter().rfind(|(other, _)| other == name.as_bytes())?;
            Some(String::from_utf8_lossy(value).into_owned())
        };
        let own = |name: &str| Some(std::env::var_os(name)?.to_string_lossy().into_owned());
        Self::new(|name| in_either_case(name, given).or_else(|| in_either_case(name, own)))
    }

    fn new(variable: impl Fn(&str) -> Option<Setting>) -> Self {
        // What an outer belay announced is no use to this one.
        let is_usable =
            |(_, url): &Setting| !url.is_empty() && !url.ends_with(&format!("//{PROXY}"));
        let first = |names: [&str; 2]| names.into_iter().filter_map(&variable).find(is_usable);
        let (plain, tunnels) =
            (first(["http_proxy", "all_proxy"]), first(["https_proxy", "all_proxy"]));
        if plain.is_none() && tunnels.is_none() {
            return Self::default();
        }
        let (_, list) = variable("no_proxy").unwrap_or_default();
        let entries =
            list.split([',', ' ']).map(|entry| entry.trim_start_matches("*.").trim_matches('.'));
        // A name stands for itself and for all that is beneath it.
        let patterns = entries.flat_map(|entry| [entry.parse(), format!("*.{entry}").parse()]);
        Self { plain, tunnels, exceptions: patterns.flatten().collect() }
    }

    /// The user's proxy for this host, if one applies. A setting that cannot be used is an error,
    /// since connecting directly would go against the user's wish.
    pub(super) fn serving(
        &self,
        host: &Host,
        port: u16,
        is_tunnel: bool,
    ) -> Option<Result<Upstream<'_>, String>> {
        if host.is_local() || self.exceptions.iter().any(|each| each.matches(host, port)) {
            return None;
        }
        // Some clients tunnel plain HTTP too.
        let (name, url) =
            if is_tunnel && port != 80 { &self.tunnels } else { &self.plain }.as_ref()?;
        Some(Upstream::parse(url).ok_or_else(|| {
            format!(
                "the {name} that belay was started with is not http://[USER:PASSWORD@]HOST[:PORT]"
            )
        }))
    }

    pub(crate) fn logins(&self) -> impl Iterator<Item = &str> {
        [&self.plain, &self.tunnels].into_iter().flatten().filter_map(|(_, url)| split(url).1)
    }
}

fn in_either_case(name: &str, variable: impl Fn(&str) -> Option<String>) -> Option<Setting> {
    let spellings = [name.to_owned(), name.to_ascii_uppercase()];
    spellings.into_iter().find_map(|name| variable(&name).map(|value| (name, value.trim().into())))
}

/// The scheme, the login and the rest.
fn split(url: &str) -> (&str, Option<&str>, &str) {
    let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
    match rest.rsplit_once('@') {
        Some((login, rest)) => (scheme, Some(login).filter(|login| !login.is_empty()), rest),
        None => (scheme, None, rest),
    }
}

impl<'a> Upstream<'a> {
    fn parse(url: &'a str) -> Option<Self> {
        let (scheme, login, rest) = split(url);
        let (host, port) = Host::parse_with_port(rest.trim_end_matches('/'), Some(80))?;
        scheme.eq_ignore_ascii_case("http").then_some(Self { host, port, login })
    }

    pub(super) fn authorization(&self) -> Option<String> {
        let mut login: Vec<u8> = percent_encoding::percent_decode_str(self.login?).collect();
        login.extend((!self.login?.contains(':')).then_some(b':'));
        Some(format!("Basic {}", BASE64_STANDARD.encode(login)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn upstreams(variables: &[(&str, &str)]) -> Upstreams {
        let value = |name: &str| Some(variables.iter().find(|each| each.0 == name)?.1.into());
        Upstreams::new(|name| in_either_case(name, value))
    }

    fn way(upstreams: &Upstreams, target: &str, is_tunnel: bool) -> String {
        let (host, port) = Host::parse_with_port(target, None).expect("a host and a port");
        match upstreams.serving(&host, port, is_tunnel) {
            Some(Ok(upstream)) => upstream.host.with_port(upstream.port),
            Some(Err(problem)) => problem,
            None => "direct".into(),
        }
    }

    #[test]
    fn each_kind_of_request_has_its_variable() {
        let both = upstreams(&[("HTTPS_PROXY", "http://s.test:1/"), ("all_proxy", "a.test")]);
        assert_eq!(way(&both, "x.test:443", true), "s.test:1");
        assert_eq!(way(&both, "x.test:443", false), "a.test:80");
        assert_eq!(way(&both, "x.test:80", true), "a.test:80");
        assert_eq!(way(&upstreams(&[("https_proxy", "")]), "x.test:443", true), "direct");
    }

    #[test]
    fn exceptions_and_loopback_go_direct() {
        let list = "a.test, .b.test,*.c.test,d.test:8,10.0.0.0/8,fd00::1,<local>";
        let some = upstreams(&[("https_proxy", "p.test:1"), ("NO_PROXY", list)]);
        let direct = "a.test:1 x.a.test:1 b.test:1 x.c.test:1 d.test:8 10.1.1.1:1 [fd00::1]:1 localhost:1 [::1]:1";
        direct.split(' ').for_each(|to| assert_eq!(way(&some, to, true), "direct", "{to}"));
        for to in ["xa.test:1", "d.test:9", "11.1.1.1:1"] {
            assert_eq!(way(&some, to, true), "p.test:1", "{to}");
        }
        let all = upstreams(&[("https_proxy", "p.test:1"), ("no_proxy", "*")]);
        assert_eq!(way(&all, "x.test:1", true), "direct");
    }

    #[test]
    fn an_unusable_proxy_is_named_without_its_password() {
        let problem =
            way(&upstreams(&[("ALL_PROXY", "socks5://me:pw@p.test:1")]), "x.test:1", true);
        assert!(problem.contains("ALL_PROXY") && !problem.contains("pw"), "{problem}");
    }

    #[test]
    fn a_login_is_decoded() {
        let upstream = Upstream::parse("http://Aladdin:open%20sesame@p.test").expect("a proxy");
        assert_eq!(upstream.authorization().as_deref(), Some("Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ=="));
    }
}
