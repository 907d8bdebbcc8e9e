//! Reading a request's head, and writing it again for the server.
//!
//! Whatever two readers could take in different ways is refused (RFC 9112, section 6.3), since an
//! upstream proxy must not find a second request where this one saw a body.

use belay_policy::Host;
use httparse::{Header, Status};

use super::flow::Framing;
use super::wire::LONGEST_HEAD;

const MOST_HEADERS: usize = 256;

/// A reply that the proxy makes itself.
#[derive(Debug)]
pub struct Complaint {
    pub status: u16,
    pub text: String,
}

impl Complaint {
    pub fn new(status: u16, text: impl Into<String>) -> Self {
        Self { status, text: text.into() }
    }

    /// The text is in the status line too, which is all that most clients show of a tunnel's.
    pub fn to_reply(&self) -> String {
        let body = format!("belay: {}\n", self.text);
        let plain = body.chars().filter(|each| matches!(each, ' '..='~'));
        let reason: String =
            if self.status == 403 { "Refused by belay".into() } else { plain.collect() };
        format!(
            "HTTP/1.1 {} {reason}\r\nContent-Type: text/plain; charset=utf-8\r\n\
             Content-Length: {}\r\nConnection: close\r\n\r\n{body}",
            self.status,
            body.len()
        )
    }
}

fn malformed(problem: &str) -> Complaint {
    Complaint::new(400, format!("the proxy got a malformed request: {problem}"))
}

pub struct Request {
    pub method: String,
    pub host: Host,
    pub port: u16,
    pub body: Framing,
    pub wants_upgrade: bool,
    /// The host and port as they were written.
    authority: String,
    path: String,
    minor_version: u8,
    /// The header lines to pass on.
    headers: Vec<u8>,
}

impl Request {
    /// Takes a head off the start of `bytes`, if it is all there.
    pub fn take(bytes: &mut Vec<u8>) -> Result<Option<Self>, Complaint> {
        let too_large = || Complaint::new(431, "the request's head is too large for the proxy");
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut head = httparse::Request::new(&mut headers);
        let length = match head.parse(&bytes[..bytes.len().min(LONGEST_HEAD)]) {
            Ok(Status::Complete(length)) => length,
            Ok(Status::Partial) if bytes.len() < LONGEST_HEAD => return Ok(None),
            Ok(Status::Partial) | Err(httparse::Error::TooManyHeaders) => return Err(too_large()),
            Err(error) => return Err(malformed(&error.to_string())),
        };
        let request = Self::new(&head)?;
        bytes.drain(..length);
        Ok(Some(request))
    }

    fn new(head: &httparse::Request) -> Result<Self, Complaint> {
        let (method, target) = (head.method.unwrap_or_default(), head.path.unwrap_or_default());
        let minor_version = head.version.unwrap_or_default();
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
        let is_for_proxy = |name: &str| {
            name.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("proxy-"))
                || name.eq_ignore_ascii_case("host")
        };
        let passed = head.headers.iter().filter(|header| !is_for_proxy(header.name));
        let line =
            |header: &Header| [header.name.as_bytes(), b": ", header.value, b"\r\n"].concat();
        Ok(Self {
            method: method.into(),
            host,
            port,
            body: request_framing(head.headers, minor_version)?,
            wants_upgrade: values(head.headers, "upgrade").next().is_some(),
            authority: authority.into(),
            path: format!("{}{path}", if path.starts_with('/') { "" } else { "/" }),
            minor_version,
            headers: passed.flat_map(line).collect(),
        })
    }

    pub fn is_tunnel(&self) -> bool {
        self.method == "CONNECT"
    }

    /// The head to send on. Its `Host` is the one that was judged, whatever the program gave.
    pub fn head(&self, upstream: Option<&Option<String>>) -> Vec<u8> {
        let Self { method, path, minor_version, .. } = self;
        let judged = self.host.with_port(self.port);
        let (target, host, headers) = match upstream {
            None => (path.clone(), &*self.authority, &self.headers[..]),
            Some(_) if self.is_tunnel() => (judged.clone(), &*judged, &[][..]),
            Some(_) => {
                let host = judged.strip_suffix(":80").unwrap_or(&judged);
                (format!("http://{host}{path}"), host, &self.headers[..])
            }
        };
        let mut start = format!("{method} {target} HTTP/1.{minor_version}\r\nHost: {host}\r\n");
        if let Some(Some(authorization)) = upstream {
            start += &format!("Proxy-Authorization: {authorization}\r\n");
        }
        [start.as_bytes(), headers, b"\r\n"].concat()
    }
}

fn values<'h>(headers: &'h [Header], name: &'h str) -> impl Iterator<Item = &'h [u8]> {
    let named = headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name));
    named.flat_map(|header| header.value.split(|&byte| byte == b',')).map(<[u8]>::trim_ascii)
}

fn decimal(digits: &[u8]) -> Option<u64> {
    str::from_utf8(digits).ok().filter(|digits| !digits.starts_with('+'))?.parse().ok()
}

fn request_framing(headers: &[Header], minor_version: u8) -> Result<Framing, Complaint> {
    let hides_framing = values(headers, "connection").any(|name| {
        [&b"content-length"[..], b"transfer-encoding"]
            .iter()
            .any(|own| own.eq_ignore_ascii_case(name))
    });
    let all = |name| values(headers, name).collect::<Vec<_>>();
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

/// The head of a response.
pub struct Response {
    pub length: usize,
    pub status: u16,
    /// If the status and the request allow one.
    pub body: Framing,
}

impl Response {
    /// `None` until the head is all there.
    pub fn parse(bytes: &[u8]) -> Result<Option<Self>, &'static str> {
        let mut headers = [httparse::EMPTY_HEADER; 4 * MOST_HEADERS];
        let mut head = httparse::Response::new(&mut headers);
        let parsed = httparse::ParserConfig::default()
            .allow_spaces_after_header_name_in_responses(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            .allow_multiple_spaces_in_response_status_delimiters(true)
            .ignore_invalid_headers_in_responses(true)
            .parse_response(&mut head, bytes);
        let length = match parsed {
            Ok(Status::Complete(length)) => length,
            Ok(Status::Partial) if bytes.len() < 4 * LONGEST_HEAD => return Ok(None),
            _ => return Err("the reply is not HTTP"),
        };
        let mut lengths = values(head.headers, "content-length").map(decimal);
        let body = match (values(head.headers, "transfer-encoding").last(), lengths.next()) {
            (Some(coding), _) if coding.eq_ignore_ascii_case(b"chunked") => Framing::ChunkSize,
            (Some(_), _) | (None, None) => Framing::UntilClose,
            (None, Some(Some(first))) if lengths.all(|other| other == Some(first)) => {
                Framing::Rest(first)
            }
            // The client can make of it what it will, as long as nothing follows.
            (None, Some(_)) => Framing::UntilClose,
        };
        Ok(Some(Self { length, status: head.code.unwrap_or_default(), body }))
    }
}
