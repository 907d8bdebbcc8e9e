//! Replaces the secrets in a reply with their placeholders.
//!
//! Whatever could hide a secret from that is ruled out in the request beforehand: unknown
//! compression, WebSocket extensions, and upgrades to other protocols.

use std::sync::Arc;

use belay_secrets::Replacing;

use super::LARGEST_HELD;
use super::body::{Body, Outcome};
use super::coding::{Coding, Decoding, Inspecting};
use super::range::Range;
use super::websocket::Frames;
use crate::framing::{Asked, Framing};
use crate::headers::FRAMING;
use crate::peer::Peer;
use crate::request::Request;
use crate::response::Response;
use crate::spelling::Masks;

/// A reply on its way from the server to the program.
pub struct Reply {
    asked: Asked,
    masks: Arc<Masks>,
    /// The codings that the program would undo by itself.
    accepted: Vec<Coding>,
    range: Option<Range>,
    takes_chunks: bool,
    /// A head that waits for the whole of a short body.
    waiting: Option<(Response, Framing)>,
    body: Option<Body>,
    pub has_switched: bool,
    /// Only closing the connection tells the program where it ends.
    pub ends_by_closing: bool,
}

impl Reply {
    /// Changes `request` so that its reply can be read, and prepares for that reply.
    pub fn expect(request: &mut Request, is_via_upstream: bool, masks: Arc<Masks>) -> Self {
        let fields = &mut request.fields;
        let accepted = Coding::accepted(fields);
        let is_download = request.method.eq_ignore_ascii_case("GET");
        let range = is_download.then(|| Range::widen(fields, masks.longest as u64)).flatten();
        let may_compress = accepted.contains(&Coding::Gzip) && range.is_none();
        fields.set("Accept-Encoding", if may_compress { "gzip" } else { "identity" });
        fields.remove("sec-websocket-extensions");
        request.wants_upgrade &=
            fields.items("upgrade").all(|it| it.eq_ignore_ascii_case(b"websocket"));
        if !request.wants_upgrade {
            fields.for_next_hop(false);
        }
        Self {
            asked: request.asked(is_via_upstream),
            masks,
            accepted,
            range,
            takes_chunks: request.minor_version > 0,
            waiting: None,
            body: None,
            has_switched: false,
            ends_by_closing: false,
        }
    }

    pub fn is_done(&self) -> bool {
        self.body.as_ref().is_some_and(Body::is_done)
    }

    /// Whether the program has been given its final head.
    pub fn has_begun(&self) -> bool {
        self.body.is_some()
    }

    /// Moves what it can from `server` to `output`, and says whether it got any further.
    pub fn carry(&mut self, server: &mut Peer, output: &mut Vec<u8>) -> Outcome<bool> {
        if let Some(body) = &mut self.body {
            return body.carry(&mut server.unread, server.has_ended, output);
        }
        let stalled = |server: &Peer| match server.has_ended {
            true => Err("it closed the connection without a whole reply"),
            false => Ok(false),
        };
        let (mut response, framing) = match self.waiting.take() {
            Some(waiting) => waiting,
            None => match Response::take(&mut server.unread)? {
                Some(mut response) => response.answer(self.asked).map(|next| (response, next))?,
                None => return stalled(server),
            },
        };
        let held = self.length_to_hold(&response, framing);
        if held.is_some_and(|length| server.unread.len() < length) {
            self.waiting = Some((response, framing));
            return stalled(server);
        }
        self.mask_head(&mut response);
        if !matches!(framing, Framing::ResponseHead(_)) {
            self.body = Some(self.plan(&mut response, framing, held, &mut server.unread)?);
        }
        output.extend(response.head());
        Ok(true)
    }

    /// The length of the body, if it is small and the head cannot be written without seeing it.
    fn length_to_hold(&self, response: &Response, framing: Framing) -> Option<usize> {
        let Framing::Rest(length @ ..=LARGEST_HELD) = framing else { return None };
        let is_of_use = match Coding::of(&response.fields).ok()? {
            Some(coding) => !self.accepted.contains(&coding),
            None => self.masks.changes_lengths && response.status != 206,
        };
        is_of_use.then_some(length as usize)
    }

    fn mask_head(&self, response: &mut Response) {
        let mask = |text: &str| {
            String::from_utf8_lossy(&self.masks.exact.replace(text.as_bytes())).into_owned()
        };
        response.reason = mask(&response.reason);
        for (name, value) in &mut response.fields.0 {
            if !FRAMING.contains(&&*name.to_ascii_lowercase()) {
                (*name, *value) = (mask(name), self.masks.exact.replace(value));
            }
        }
    }

    /// Chooses how to carry the body, and changes the head to match. `held` is the body's length if
    /// all of it is waiting in `unread`.
    fn plan(
        &mut self,
        response: &mut Response,
        framing: Framing,
        held: Option<usize>,
        unread: &mut Vec<u8>,
    ) -> Outcome<Body> {
        let masks = Arc::clone(&self.masks);
        self.has_switched = response.switches(self.asked);
        self.ends_by_closing = framing == Framing::UntilClose;
        let is_chunked = framing == Framing::ChunkSize;
        if self.has_switched {
            return Ok(Body::new(framing, Frames::new(&masks), false));
        }
        if matches!(framing, Framing::End | Framing::Rest(0)) {
            return Ok(Body::empty());
        }
        let fitted = Replacing::new(masks.fitted.clone());
        Ok(match (Coding::of(&response.fields)?, response.status == 206, held) {
            (Some(_), true, _) => return Err("a part of compressed data could hide a secret"),
            (None, true, _) => match self.range {
                Some(range) => Body::new(framing, range.narrow(response, &masks)?, false),
                None => Body::new(framing, fitted, is_chunked),
            },
            (None, false, Some(length)) => {
                let masked = masks.exact.replace(&unread[..length]);
                let framing = Framing::Rest(masked.len() as u64);
                response.fields.set_length(framing.content_ahead());
                unread.splice(..length, masked);
                Body::new(framing, super::body::Unchanged, false)
            }
            (None, false, None) if is_chunked || self.ends_by_closing => {
                // Masking may change the length. Chunks override this field, but a wrong one could
                // still mislead a client.
                response.fields.remove("content-length");
                Body::new(framing, Replacing::new(masks.exact.clone()), is_chunked)
            }
            (None, false, None) => Body::new(framing, fitted, false),
            (Some(coding), false, _) => {
                let inspecting = || Inspecting::new(coding, &masks);
                let is_clean = held.is_none_or(|length| inspecting().passes(&unread[..length]));
                match is_clean && !self.accepted.contains(&coding) {
                    true => Body::new(framing, inspecting(), is_chunked),
                    false => {
                        let is_chunked = self.announce_decoded(response);
                        Body::new(framing, Decoding::new(coding, &masks), is_chunked)
                    }
                }
            }
        })
    }

    /// Changes the head for a body that is sent decoded, and says whether that goes in chunks.
    fn announce_decoded(&mut self, response: &mut Response) -> bool {
        let fields = &mut response.fields;
        fields.remove("content-encoding");
        fields.remove_digests();
        fields.set_length(None);
        self.ends_by_closing |= !self.takes_chunks || response.minor_version == 0;
        if self.ends_by_closing {
            fields.remove("transfer-encoding");
            fields.set("Connection", "close");
        }
        !self.ends_by_closing
    }
}
