//! Reading a request's head, and writing it again for the server.
//!
//! Whatever two readers could take in different ways is refused (RFC 9112, section 6.3), since an
//! upstream proxy must not find a second request where this one saw a body.

use belay_policy::Host;
use httparse::Status;

use crate::ViaUpstream;
use crate::framing::{Asked, Framing};
use crate::headers::{FRAMING, Fields, Hop, MOST_HEADERS, decimal};
use crate::response::Complaint;
use crate::wire::LONGEST_HEAD;

fn malformed(problem: &str) -> Complaint {
    Complaint::new(400, format!("the proxy got a malformed request: {problem}"))
}

/// The head of a request from a program.
pub struct Request {
    pub method: String,
    pub host: Host,
    pub port: u16,
    pub body: Framing,
    pub wants_upgrade: bool,
    /// Its `Host` or URL names another site than the one that it is sent to. A shared front end
    /// could pass it on to that site, so it gets no secret.
    pub(crate) is_misdirected: bool,
    /// What to send as `Host`.
    authority: String,
    pub(crate) path: Vec<u8>,
    pub(crate) minor_version: u8,
    /// The fields to pass on.
    pub(crate) fields: Fields,
    pub(crate) hop: Hop,
}

impl Request {
    /// Takes a head off the start of `bytes`, if it is all there.
    pub fn take(bytes: &mut Vec<u8>) -> Result<Option<Self>, Complaint> {
        Self::take_in(None, bytes)
    }

    /// Like [`Request::take`]. A request from inside a `tunnel` goes to that tunnel's host,
    /// whatever it names.
    pub(crate) fn take_in(
        tunnel: Option<&(Host, u16)>,
        bytes: &mut Vec<u8>,
    ) -> Result<Option<Self>, Complaint> {
        let too_large = || Complaint::new(431, "the request's head is too large for the proxy");
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut head = httparse::Request::new(&mut headers);
        let length = match head.parse(&bytes[..bytes.len().min(LONGEST_HEAD)]) {
            Ok(Status::Complete(length)) => length,
            Ok(Status::Partial) if bytes.len() < LONGEST_HEAD => return Ok(None),
            Ok(Status::Partial) | Err(httparse::Error::TooManyHeaders) => return Err(too_large()),
            Err(error) => return Err(malformed(&error.to_string())),
        };
        let request = match tunnel {
            Some(to) => Self::for_server(&head, to)?,
            None => Self::for_proxy(&head)?,
        };
        bytes.drain(..length);
        Ok(Some(request))
    }

    fn for_proxy(head: &httparse::Request) -> Result<Self, Complaint> {
        let (method, target) = (head.method.unwrap_or_default(), head.path.unwrap_or_default());
        let (authority, path, default_port) = match target.split_once("://") {
            _ if method == "CONNECT" => (target, "", None),
            _ if method.eq_ignore_ascii_case("CONNECT") => {
                return Err(malformed("write CONNECT in capitals"));
            }
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("http") => {
                let rest = rest.split('#').next().unwrap_or_default();
                let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
                (authority, path, Some(80))
            }
            _ => return Err(malformed("it takes an http:// URL, or CONNECT for anything else")),
        };
        let (host, port) = Host::parse_with_port(authority, default_port)
            .ok_or_else(|| malformed("it does not name a host and a port"))?;
        let path = format!("{}{path}", if path.starts_with('/') { "" } else { "/" });
        Self::new(head, (host, port), authority, &path)
    }

    fn for_server(head: &httparse::Request, to: &(Host, u16)) -> Result<Self, Complaint> {
        let (fields, target) = (Fields::new(head.headers), head.path.unwrap_or_default());
        let authority = match fields.all("host").collect::<Vec<_>>()[..] {
            [] => to.0.with_port(to.1),
            [given] => String::from_utf8_lossy(given).into(),
            _ => return Err(malformed("it names more than one host")),
        };
        if head.method.is_some_and(|method| method.eq_ignore_ascii_case("CONNECT")) {
            return Err(malformed("a host that gets credentials cannot serve as a proxy"));
        }
        let mut request = Self::new(head, to.clone(), &authority, target)?;
        // A server heeds the host in a whole URL before the one in `Host`.
        request.is_misdirected |= !target.starts_with('/');
        Ok(request)
    }

    fn new(
        head: &httparse::Request,
        (host, port): (Host, u16),
        authority: &str,
        path: &str,
    ) -> Result<Self, Complaint> {
        let (mut fields, minor_version) = (Fields::new(head.headers), head.version.unwrap_or(0));
        let body = request_framing(&fields, minor_version)?;
        // `Upgrade` counts only in HTTP/1.1, and only if `Connection` lists it (RFC 9110, 7.8).
        let wants_upgrade = fields.all("upgrade").next().is_some()
            && fields.lists("connection", "upgrade")
            && minor_version == 1;
        let is_misdirected = fields.all("host").any(|given| {
            let named = Host::parse_with_port(&String::from_utf8_lossy(given), Some(port));
            named != Some((host.clone(), port))
        });
        fields.remove("host");
        let hop = fields.for_next_hop(wants_upgrade);
        Ok(Self {
            method: head.method.unwrap_or_default().into(),
            host,
            port,
            body,
            wants_upgrade,
            is_misdirected,
            authority: authority.into(),
            path: path.into(),
            minor_version,
            fields,
            hop,
        })
    }

    pub(crate) fn asked(&self, is_via_upstream: bool) -> Asked {
        Asked { has_body: self.method != "HEAD", may_switch: self.wants_upgrade, is_via_upstream }
    }

    pub fn is_tunnel(&self) -> bool {
        self.method == "CONNECT"
    }

    /// The head to send on. Outside a tunnel its `Host` is the one that was judged, whatever the
    /// program gave.
    pub fn head(&self, upstream: Option<&ViaUpstream>) -> Vec<u8> {
        let Self { method, path, minor_version, .. } = self;
        let judged = self.host.with_port(self.port);
        let (target, host) = match upstream {
            None => (path.clone(), &*self.authority),
            Some(via) if self.is_tunnel() => return self.tunnel_head(via),
            Some(_) => {
                let host = judged.strip_suffix(":80").unwrap_or(&judged);
                ([b"http://", host.as_bytes(), path].concat(), host)
            }
        };
        let rest = format!("HTTP/1.{minor_version}\r\nHost: {host}{}", login_line(upstream));
        self.fields.head(&[method.as_bytes(), &target, rest.as_bytes()].join(&b' '))
    }

    /// The head that asks the user's own proxy for a tunnel to this request's host.
    pub(crate) fn tunnel_head(&self, via: &ViaUpstream) -> Vec<u8> {
        let (to, login) = (self.host.with_port(self.port), login_line(Some(via)));
        format!("CONNECT {to} HTTP/1.{}\r\nHost: {to}{login}\r\n\r\n", self.minor_version).into()
    }
}

fn login_line(upstream: Option<&ViaUpstream>) -> String {
    let authorization = upstream.and_then(|via| via.authorization.as_ref());
    authorization.map(|login| format!("\r\nProxy-Authorization: {login}")).unwrap_or_default()
}

fn request_framing(fields: &Fields, minor_version: u8) -> Result<Framing, Complaint> {
    let hides_framing = FRAMING.iter().any(|name| fields.lists("connection", name));
    let all = |name| fields.items(name).collect::<Vec<_>>();
    let framing = match (&all("transfer-encoding")[..], &all("content-length")[..]) {
        _ if hides_framing => None,
        ([], []) => Some(Framing::End),
        ([], [length]) => decimal(length).map(Framing::Rest),
        ([coding], []) if coding.eq_ignore_ascii_case(b"chunked") && minor_version == 1 => {
            Some(Framing::ChunkSize)
        }
        _ => None,
    };
    framing.ok_or_else(|| malformed("the length of its body is not clear"))
}
