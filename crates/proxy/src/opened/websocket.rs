//! Masking what a server sends over a WebSocket (RFC 6455, section 5).
//!
//! Each message is masked as a whole and sent on in new fragments, which is allowed as long as no
//! extension is in use.

use std::sync::Arc;

use belay_secrets::{Replacer, Replacing};

use super::body::{Filter, Outcome};
use crate::spelling::Masks;

const IS_FINAL: u8 = 0x80;
const EXTENSION_BITS: u8 = 0x70;
const IS_CONTROL: u8 = 0x08;
const OPCODE: u8 = 0x0f;
const CONTINUATION: u8 = 0;
/// A frame up to this size is waited for, so that it stays one frame.
const LARGEST_WHOLE: u64 = 64 << 10;

/// The filter for the frames that a server sends.
pub struct Frames {
    unread: Vec<u8>,
    /// The first byte of the frame that is being read, and how much of its payload is to come.
    frame: Option<(u8, u64)>,
    /// The opcode of the next fragment that is sent. Only a message's first has its type.
    opcode: u8,
    message: Replacing,
    /// Masks control frames without changing their length, since they are limited to 125 bytes.
    control: Arc<Replacer>,
}

impl Frames {
    pub fn new(masks: &Masks) -> Self {
        let (message, control) = (Replacing::new(masks.exact.clone()), masks.fitted.clone());
        Self { unread: Vec::new(), frame: None, opcode: CONTINUATION, message, control }
    }

    /// Deals with the start of `bytes`, and says how much of them that was.
    fn take(&mut self, bytes: &[u8], output: &mut Vec<u8>) -> Outcome<Option<usize>> {
        let Some((first, left)) = self.frame else {
            let Some((length, first, size)) = header(bytes)? else { return Ok(None) };
            if first & IS_CONTROL == 0 && first & OPCODE != CONTINUATION {
                self.opcode = first & OPCODE;
            }
            self.frame = Some((first, size));
            return Ok(Some(length));
        };
        if (bytes.len() as u64) < left.min(LARGEST_WHOLE) {
            return Ok(None);
        }
        let payload = &bytes[..left.min(bytes.len() as u64) as usize];
        self.frame = Some((first, left - payload.len() as u64)).filter(|&(_, left)| left > 0);
        if first & IS_CONTROL != 0 {
            write_frame(first, &self.control.replace(payload), output);
            return Ok(Some(payload.len()));
        }
        let (mut masked, last) =
            (Vec::new(), if self.frame.is_none() { first & IS_FINAL } else { 0 });
        self.message.push(payload, &mut masked);
        if last != 0 {
            self.message.finish(&mut masked);
        }
        write_frame(last | std::mem::replace(&mut self.opcode, CONTINUATION), &masked, output);
        Ok(Some(payload.len()))
    }
}

impl Filter for Frames {
    fn push(&mut self, bytes: &[u8], output: &mut Vec<u8>) -> Outcome {
        let (mut unread, mut used) = (std::mem::take(&mut self.unread), 0);
        unread.extend_from_slice(bytes);
        while let Some(length) = self.take(&unread[used..], output)? {
            used += length;
        }
        unread.drain(..used);
        self.unread = unread;
        Ok(())
    }
}

/// The length of a frame's header, its first byte, and the size of its payload.
fn header(bytes: &[u8]) -> Outcome<Option<(usize, u8, u64)>> {
    let &[first, second, ref rest @ ..] = bytes else { return Ok(None) };
    let extra = match second {
        _ if first & EXTENSION_BITS != 0 => return Err("a frame uses an extension"),
        ..126 => return Ok(Some((2, first, second.into()))),
        126 if first & IS_CONTROL == 0 => 2,
        127 if first & IS_CONTROL == 0 => 8,
        _ => return Err("a frame is malformed"),
    };
    let size = |digits: &[u8]| digits.iter().fold(0, |size, &byte| size << 8 | u64::from(byte));
    Ok(rest.get(..extra).map(|digits| (2 + extra, first, size(digits))))
}

fn write_frame(first: u8, payload: &[u8], output: &mut Vec<u8>) {
    let size = (payload.len() as u64).to_be_bytes();
    let (second, digits) = match payload.len() {
        ..126 => (size[7], &size[8..]),
        126..0x1_0000 => (126, &size[6..]),
        _ => (127, &size[..]),
    };
    [&[first, second], digits, payload].iter().for_each(|part| output.extend_from_slice(part));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spelling::MaskCache;

    #[test]
    fn a_long_message_is_masked_however_it_arrives() {
        let pairs = vec![(b"value".into(), b"placeholder".into())];
        let masks = MaskCache::default().masks([].into_iter(), pairs).unwrap();
        let mut sent = Vec::new();
        write_frame(IS_FINAL | 1, &b"a value ".repeat(20_000), &mut sent);
        for size in [1, 7, 70_000, sent.len()] {
            let (mut frames, mut output) = (Frames::new(&masks), Vec::new());
            sent.chunks(size).for_each(|piece| frames.push(piece, &mut output).unwrap());
            let (mut rest, mut firsts, mut message) = (&output[..], Vec::new(), Vec::new());
            while let Some((length, first, size)) = header(rest).unwrap() {
                let (payload, after) = rest[length..].split_at(size as usize);
                message.extend_from_slice(payload);
                firsts.push(first);
                rest = after;
            }
            assert!(message == b"a placeholder ".repeat(20_000), "in reads of {size}");
            assert!(matches!(firsts[..], [0x81] | [1, 0, IS_FINAL]), "{firsts:?}");
        }
    }
}
