//! Carrying a body through a filter, in flat memory. Chunks are taken apart first, so that no cut in
//! them hides a value. Their extensions and trailers are dropped.

use std::io::Write;

use belay_secrets::Replacing;

use crate::framing::Framing;

/// How much is made ready to send at once.
const BATCH: usize = 256 << 10;

pub type Outcome<T = ()> = Result<T, &'static str>;

/// Changes the content of a body as it passes.
pub trait Filter {
    fn push(&mut self, bytes: &[u8], output: &mut Vec<u8>) -> Outcome;

    fn finish(&mut self, _output: &mut Vec<u8>) -> Outcome {
        Ok(())
    }

    /// The most to push at once.
    fn stride(&self) -> usize {
        BATCH
    }
}

pub struct Unchanged;

impl Filter for Unchanged {
    fn push(&mut self, bytes: &[u8], output: &mut Vec<u8>) -> Outcome {
        output.extend_from_slice(bytes);
        Ok(())
    }
}

impl Filter for Replacing {
    fn push(&mut self, bytes: &[u8], output: &mut Vec<u8>) -> Outcome {
        Replacing::push(self, bytes, output);
        Ok(())
    }

    fn finish(&mut self, output: &mut Vec<u8>) -> Outcome {
        Replacing::finish(self, output);
        Ok(())
    }
}

/// A body that is being carried, with how far it has got.
pub struct Body {
    next: Framing,
    /// `None` once it has been finished.
    filter: Option<Box<dyn Filter>>,
    /// How it is sent on, which need not be how it came.
    is_chunked: bool,
}

impl Body {
    pub fn new(next: Framing, filter: impl Filter + 'static, is_chunked: bool) -> Self {
        Self { next, filter: Some(Box::new(filter)), is_chunked }
    }

    pub fn empty() -> Self {
        Self { next: Framing::End, filter: None, is_chunked: false }
    }

    pub fn is_done(&self) -> bool {
        self.filter.is_none()
    }

    /// Moves one batch from `unread` to `output`, and says whether it got any further.
    pub fn carry(
        &mut self,
        unread: &mut Vec<u8>,
        has_ended: bool,
        output: &mut Vec<u8>,
    ) -> Outcome<bool> {
        let Some(filter) = &mut self.filter else { return Ok(false) };
        let (start, mut used) = (output.len(), 0);
        while output.len() - start < BATCH {
            let (rest, is_content) = (&unread[used..], self.next.content_ahead().is_some());
            let rest = if is_content { &rest[..rest.len().min(filter.stride())] } else { rest };
            let Some((length, next)) = self.next.piece(rest)? else { break };
            if is_content {
                filter.push(&rest[..length], output)?;
            }
            (used, self.next) = (used + length, next);
        }
        unread.drain(..used);
        if has_ended && used == 0 && self.next != Framing::End {
            if self.next != Framing::UntilClose {
                return Err("the body is cut short");
            }
            self.next = Framing::End;
        }
        if self.next == Framing::End {
            filter.finish(output)?;
            self.filter = None;
        }
        if self.is_chunked && output.len() > start {
            let content = output.split_off(start);
            let _ = write!(output, "{:x}\r\n", content.len());
            output.extend_from_slice(&content);
            output.extend_from_slice(b"\r\n");
        }
        if self.is_chunked && self.is_done() {
            output.extend_from_slice(b"0\r\n\r\n");
        }
        Ok(used > 0 || self.is_done())
    }
}
