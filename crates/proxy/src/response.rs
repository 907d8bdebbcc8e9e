//! The heads of servers' responses, and the proxy's own replies.

use httparse::Status;

use crate::framing::{Asked, Framing};
use crate::headers::{Fields, Hop, MOST_HEADERS, decimal};
use crate::wire::LONGEST_HEAD;

pub const LOGIN_REFUSED: &str = "the upstream proxy wants a login, or another one (407)";

/// The head of a response.
pub struct Response {
    pub status: u16,
    pub fields: Fields,
    pub minor_version: u8,
    pub reason: String,
    /// The fields that were only for the server's connection. [`Response::answer`] sets it.
    pub hop: Hop,
}

impl Response {
    /// Takes a head off the start of `bytes`, if it is all there.
    pub fn take(bytes: &mut Vec<u8>) -> Result<Option<Self>, &'static str> {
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
        let response = Self {
            status: head.code.unwrap_or_default(),
            fields: Fields::new(head.headers),
            minor_version: head.version.unwrap_or_default(),
            reason: head.reason.unwrap_or_default().into(),
            hop: Hop::default(),
        };
        bytes.drain(..length);
        Ok(Some(response))
    }

    /// Prepares the head to be passed on to the program, and says what follows it.
    pub fn answer(&mut self, asked: Asked) -> Result<Framing, &'static str> {
        // A proxy names itself in what it passes on, and must send a challenge with its own 407.
        let has = |name| self.fields.all(name).next().is_some();
        let is_from_upstream = asked.is_via_upstream && (has("proxy-authenticate") || !has("via"));
        self.hop = self.fields.for_next_hop(self.switches(asked) || self.status == 426);
        Ok(match self.status {
            _ if self.switches(asked) => Framing::UntilClose,
            // The upstream proxy's error page may quote the user's login, so it is not passed on.
            407 if is_from_upstream => return Err(LOGIN_REFUSED),
            100..200 => Framing::ResponseHead(asked),
            204 | 304 => Framing::End,
            _ if asked.has_body => self.body(),
            _ => Framing::End,
        })
    }

    pub fn switches(&self, asked: Asked) -> bool {
        self.status == 101 && asked.may_switch
    }

    fn body(&self) -> Framing {
        let mut lengths = self.fields.items("content-length").map(decimal);
        match (self.fields.items("transfer-encoding").last(), lengths.next()) {
            (Some(coding), _) if coding.eq_ignore_ascii_case(b"chunked") => Framing::ChunkSize,
            (Some(_), _) | (None, None) => Framing::UntilClose,
            (None, Some(Some(first))) if lengths.all(|other| other == Some(first)) => {
                Framing::Rest(first)
            }
            // The length is invalid or given twice. Reading until the close means that nothing can
            // be mistaken for a second response.
            (None, Some(_)) => Framing::UntilClose,
        }
    }

    pub fn head(&self) -> Vec<u8> {
        let Self { minor_version, status, reason, .. } = self;
        self.fields.head(format!("HTTP/1.{minor_version} {status:03} {reason}").as_bytes())
    }
}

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

    /// The whole reply. The text is also put in the status line, since that is all that most
    /// clients show when a tunnel fails.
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
