//! Looks inside compressed replies, so that compression cannot carry a secret past the masking.

use std::io::Write;

use belay_secrets::Replacing;
use flate2::write::{MultiGzDecoder, ZlibDecoder};

use super::body::{Filter, Outcome};
use crate::headers::Fields;
use crate::spelling::Masks;

/// Deflate expands a thousandfold at most, so this bounds what one step can make.
const STRIDE: usize = 1 << 10;
/// How much compressed data may wait while its content might still be the start of a secret.
const MOST_WITHHELD: usize = 4 << 20;

const BROKEN: &str = "the reply's compression is broken";

/// A `Content-Encoding` that the proxy can undo.
#[derive(Clone, Copy, PartialEq)]
pub enum Coding {
    Gzip,
    Deflate,
}

impl Coding {
    /// The coding of a reply. One that the proxy cannot undo is an error, since it could hide a
    /// secret.
    pub fn of(fields: &Fields) -> Outcome<Option<Self>> {
        let mut names: Vec<_> =
            fields.items("content-encoding").map(<[u8]>::to_ascii_lowercase).collect();
        names.retain(|name| !name.is_empty() && name != b"identity");
        let is_chunked_at_most =
            fields.items("transfer-encoding").all(|name| name.eq_ignore_ascii_case(b"chunked"));
        match &names.join(&b',')[..] {
            b"" if is_chunked_at_most => Ok(None),
            b"gzip" | b"x-gzip" if is_chunked_at_most => Ok(Some(Self::Gzip)),
            b"deflate" if is_chunked_at_most => Ok(Some(Self::Deflate)),
            _ => Err("the reply has an encoding that was not asked for, and could hide a secret"),
        }
    }

    /// Those that a request asks for.
    pub fn accepted(fields: &Fields) -> Vec<Self> {
        let asks_for = |wanted: &str| {
            fields.items("accept-encoding").any(|item| {
                let item = String::from_utf8_lossy(item).to_ascii_lowercase().replace(' ', "");
                let (name, weight) = item.split_once(";q=").unwrap_or((&item, "1"));
                name == wanted && weight.parse() != Ok(0.0)
            })
        };
        let known = [("gzip", Self::Gzip), ("deflate", Self::Deflate)];
        known.into_iter().filter(|(name, _)| asks_for(name)).map(|(_, coding)| coding).collect()
    }
}

enum Decoder {
    Gzip(MultiGzDecoder<Vec<u8>>),
    Deflate(ZlibDecoder<Vec<u8>>),
}

impl Decoder {
    fn new(coding: Coding) -> Self {
        match coding {
            Coding::Gzip => Self::Gzip(MultiGzDecoder::new(Vec::new())),
            Coding::Deflate => Self::Deflate(ZlibDecoder::new(Vec::new())),
        }
    }

    /// All that can be decoded so far. With no bytes, it checks that the stream is whole.
    fn decode(&mut self, bytes: Option<&[u8]>) -> Outcome<Vec<u8>> {
        let feed = |decoder: &mut dyn Write, bytes| {
            decoder.write_all(bytes).and_then(|()| decoder.flush())
        };
        let fed = match (&mut *self, bytes) {
            (Self::Gzip(decoder), Some(bytes)) => feed(decoder, bytes),
            (Self::Deflate(decoder), Some(bytes)) => feed(decoder, bytes),
            (Self::Gzip(decoder), None) => decoder.try_finish(),
            (Self::Deflate(decoder), None) => decoder.try_finish(),
        };
        fed.map_err(|_| BROKEN)?;
        Ok(std::mem::take(match self {
            Self::Gzip(decoder) => decoder.get_mut(),
            Self::Deflate(decoder) => decoder.get_mut(),
        }))
    }
}

/// Gives the content decoded and masked, for a program that would have decoded it anyway.
pub struct Decoding {
    decoder: Decoder,
    masking: Replacing,
    /// Servers label an empty body as compressed too.
    has_begun: bool,
}

impl Decoding {
    pub fn new(coding: Coding, masks: &Masks) -> Self {
        let masking = Replacing::new(masks.exact.clone());
        Self { decoder: Decoder::new(coding), masking, has_begun: false }
    }
}

impl Filter for Decoding {
    fn push(&mut self, bytes: &[u8], output: &mut Vec<u8>) -> Outcome {
        self.has_begun |= !bytes.is_empty();
        self.masking.push(&self.decoder.decode(Some(bytes))?, output);
        Ok(())
    }

    fn finish(&mut self, output: &mut Vec<u8>) -> Outcome {
        if self.has_begun {
            self.masking.push(&self.decoder.decode(None)?, output);
        }
        self.masking.finish(output);
        Ok(())
    }

    fn stride(&self) -> usize {
        STRIDE
    }
}

/// Passes on the compressed bytes unchanged, once their content is known to hold no secret.
///
/// It serves a program that did not ask for compression. Some servers label a `.tar.gz` as
/// gzip-encoded, and the program then expects the file as it is.
pub struct Inspecting {
    decoder: Decoder,
    masking: Replacing,
    /// Decoded content that `masking` has not given back yet.
    unsettled: Vec<u8>,
    withheld: Vec<u8>,
}

impl Inspecting {
    pub fn new(coding: Coding, masks: &Masks) -> Self {
        let masking = Replacing::new(masks.fitted.clone());
        Self { decoder: Decoder::new(coding), masking, unsettled: Vec::new(), withheld: Vec::new() }
    }

    /// Whether a whole body holds no secret.
    pub fn passes(mut self, whole: &[u8]) -> bool {
        let mut output = Vec::new();
        whole.chunks(STRIDE).all(|piece| self.push(piece, &mut output).is_ok())
            && self.finish(&mut output).is_ok()
    }

    /// Fails if masking changed anything. Otherwise it releases the withheld bytes, once all of
    /// their content has been checked.
    fn settle(&mut self, masked: &[u8], output: &mut Vec<u8>) -> Outcome {
        if !self.unsettled.starts_with(masked) || self.withheld.len() > MOST_WITHHELD {
            return Err("the reply has a secret in compressed data");
        }
        self.unsettled.drain(..masked.len());
        if self.unsettled.is_empty() {
            output.append(&mut self.withheld);
        }
        Ok(())
    }
}

impl Filter for Inspecting {
    fn push(&mut self, bytes: &[u8], output: &mut Vec<u8>) -> Outcome {
        let (decoded, mut masked) = (self.decoder.decode(Some(bytes))?, Vec::new());
        self.masking.push(&decoded, &mut masked);
        self.unsettled.extend_from_slice(&decoded);
        self.withheld.extend_from_slice(bytes);
        self.settle(&masked, output)
    }

    fn finish(&mut self, output: &mut Vec<u8>) -> Outcome {
        let mut masked = Vec::new();
        self.masking.finish(&mut masked);
        self.settle(&masked, output)
    }

    fn stride(&self) -> usize {
        STRIDE
    }
}
