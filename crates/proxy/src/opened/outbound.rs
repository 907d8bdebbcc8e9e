//! Putting values into a request, in place of their placeholders.
//!
//! A value must not change how the request is framed, and is escaped to suit the place where it
//! goes.

use base64::Engine;
use belay_secrets::{Replacing, Secret};

use super::body::{Body, Outcome, Unchanged};
use crate::Credential;
use crate::framing::Framing;
use crate::headers::FRAMING;
use crate::request::Request;
use crate::spelling::{BASE64, Pair, Spelling, filling_decoded, replacer};

/// A shorter placeholder would turn up by chance in a large upload.
const SHORTEST_IN_BULK: usize = 8;

/// A request on its way out.
pub struct Outbound {
    pub request: Request,
    /// The body, if it was short enough to be read first.
    pub held: Option<Vec<u8>>,
    /// Each `Basic` login that got a value, in base64: as it is sent, and as the program wrote it.
    pub logins: Vec<Pair>,
}

impl Outbound {
    /// Whether a placeholder is in what has been read of it.
    pub fn mentions(&self, secret: &Secret) -> Outcome<bool> {
        let spellings = [Spelling::Path, Spelling::Query, self.body_spelling()];
        let finder = replacer(spellings.into_iter().flat_map(|it| it.filling(secret)))?;
        let mut places = self.held.iter().chain([&self.request.path]);
        Ok(places.any(|it| finder.is_match(it)) || self.is_in_fields(secret))
    }

    fn is_in_fields(&self, secret: &Secret) -> bool {
        self.request.fields.0.iter().any(|(_, value)| field_mentions(value, secret))
    }

    pub fn has_unseen_body(&self) -> bool {
        self.held.is_none() && self.request.body != Framing::End
    }

    /// Drops the fields that hold the placeholder of a secret that may not be sent. A server would
    /// refuse that as a wrong login, where it might serve a request that has none.
    pub fn do_without(&mut self, secret: &Secret) {
        self.request.fields.0.retain(|(name, value)| {
            FRAMING.contains(&&*name.to_ascii_lowercase()) || !field_mentions(value, secret)
        });
    }

    /// Fills in the head and a held body, and gives the way to carry any other body.
    pub fn fill(&mut self, credentials: &[&Credential]) -> Outcome<Body> {
        let framing = if self.held.is_some() { Framing::End } else { self.request.body };
        if credentials.is_empty() {
            return Ok(Body::new(framing, Unchanged, framing == Framing::ChunkSize));
        }
        // If the head uses a secret to log in, its placeholder in the body is probably just text,
        // such as a log pasted into a comment. Approving the login must not publish the value, so
        // only a secret that a rule binds to the host is filled in there too.
        let in_body = credentials.iter().filter(|it| it.is_bound || !self.is_in_fields(&it.secret));
        let in_body: Vec<_> = in_body.map(|it| &it.secret).collect();
        let in_head: Vec<_> = credentials.iter().map(|it| &it.secret).collect();
        self.fill_target(&in_head)?;
        self.fill_fields(&in_head)?;
        let mut pairs = fillings(self.body_spelling(), &in_body);
        if let Some(held) = &mut self.held {
            *held = replacer(pairs)?.replace(held);
            self.request.fields.set_length(Some(held.len() as u64));
            return Ok(Body::empty());
        }
        pairs.retain(|(from, _)| from.len() >= SHORTEST_IN_BULK);
        // HTTP/1.0 has no way to send a body whose length is not known beforehand.
        pairs.retain(|(from, to)| self.request.minor_version > 0 || from.len() == to.len());
        let may_grow = pairs.iter().any(|(from, to)| from.len() != to.len());
        let is_chunked = framing == Framing::ChunkSize || (may_grow && self.has_unseen_body());
        if is_chunked {
            self.request.fields.set_length(None);
        }
        Ok(Body::new(framing, Replacing::new(replacer(pairs)?), is_chunked))
    }

    fn fill_target(&mut self, secrets: &[&Secret]) -> Outcome {
        let target = &self.request.path;
        let mark = target.iter().position(|&byte| byte == b'?');
        let (path, query) = target.split_at(mark.unwrap_or(target.len()));
        let filled =
            |spelling, text| replacer(fillings(spelling, secrets)).map(|it| it.replace(text));
        self.request.path =
            [filled(Spelling::Path, path)?, filled(Spelling::Query, query)?].concat();
        Ok(())
    }

    fn fill_fields(&mut self, secrets: &[&Secret]) -> Outcome {
        let mut pairs = fillings(Spelling::Raw, secrets);
        let decoded = secrets.iter().filter_map(|secret| filling_decoded(secret));
        let in_login = replacer(pairs.iter().cloned().chain(decoded))?;
        // A line break would end the field, and start one that the value dictates.
        pairs.retain(|(_, value)| !value.iter().any(|&it| it.is_ascii_control() && it != b'\t'));
        let in_field = replacer(pairs)?;
        for (name, value) in &mut self.request.fields.0 {
            if FRAMING.contains(&&*name.to_ascii_lowercase()) {
                continue;
            }
            match basic_login(value).filter(|(_, login)| in_login.is_match(login)) {
                Some((written, login)) => {
                    let filled = BASE64.encode(in_login.replace(&login));
                    self.logins.push((filled.clone().into(), written.into()));
                    *value = format!("Basic {filled}").into();
                }
                None => *value = in_field.replace(value),
            }
        }
        Ok(())
    }

    fn body_spelling(&self) -> Spelling {
        let kind = self.request.fields.all("content-type").next().unwrap_or_default();
        let kind = String::from_utf8_lossy(kind).to_ascii_lowercase();
        // `curl -d` labels any body as a form, even JSON.
        let is_json = self.held.as_ref().is_some_and(|held| held.starts_with(b"{"));
        match kind.split(';').next().unwrap_or_default().trim() {
            "application/x-www-form-urlencoded" if is_json => Spelling::Json,
            "application/x-www-form-urlencoded" => Spelling::Query,
            kind if kind.contains("json") => Spelling::Json,
            kind if kind.ends_with("xml") => Spelling::Xml,
            _ => Spelling::Raw,
        }
    }
}

fn fillings(spelling: Spelling, secrets: &[&Secret]) -> Vec<Pair> {
    secrets.iter().flat_map(|secret| spelling.filling(secret)).collect()
}

fn field_mentions(value: &[u8], secret: &Secret) -> bool {
    let holds = |text: &[u8], part: &[u8]| memchr::memmem::find(text, part).is_some();
    holds(value, &secret.placeholder)
        || basic_login(value).is_some_and(|(_, login)| {
            holds(&login, &secret.placeholder)
                || filling_decoded(secret).is_some_and(|(decoded, _)| holds(&login, &decoded))
        })
}

/// The login of a field such as `Authorization`, as it is written and decoded.
fn basic_login(value: &[u8]) -> Option<(&[u8], Vec<u8>)> {
    let (scheme, rest) = value.split_at_checked("Basic ".len())?;
    let written = scheme.eq_ignore_ascii_case(b"Basic ").then_some(rest.trim_ascii())?;
    Some((written, BASE64.decode(written).ok()?))
}
