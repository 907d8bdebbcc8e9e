//! Where the body of a message ends, and which of its bytes are content (RFC 9112, sections 6 and 7).

use crate::wire::LONGEST_HEAD;

/// What comes next in a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Framing {
    /// The head of a response.
    ResponseHead(Asked),
    /// This many bytes, which end the body.
    Rest(u64),
    ChunkSize,
    /// This many bytes, which end a chunk.
    Chunk(u64),
    ChunkEnd,
    Trailer,
    UntilClose,
    End,
    /// The sender has closed, or the receiver takes no more.
    Closed,
}

/// The facts about a request that are needed to tell where its response ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Asked {
    /// The method was not `HEAD`.
    pub has_body: bool,
    pub may_switch: bool,
    /// The user's own proxy reads the request, and may answer it.
    pub is_via_upstream: bool,
}

impl Framing {
    /// How much content follows before any more framing does.
    pub fn content_ahead(self) -> Option<u64> {
        match self {
            Self::Rest(left) | Self::Chunk(left) => Some(left),
            Self::UntilClose => Some(u64::MAX),
            _ => None,
        }
    }

    /// What follows `count` bytes of content.
    pub fn after(self, count: usize) -> Self {
        match self {
            Self::Rest(left) if left == count as u64 => Self::End,
            Self::Rest(left) => Self::Rest(left - count as u64),
            Self::Chunk(left) if left == count as u64 => Self::ChunkEnd,
            Self::Chunk(left) => Self::Chunk(left - count as u64),
            other => other,
        }
    }

    /// The length of the piece of a body that `bytes` start with, and what follows it.
    pub fn piece(self, bytes: &[u8]) -> Result<Option<(usize, Self)>, &'static str> {
        if let Some(left) = self.content_ahead() {
            let count = left.min(bytes.len() as u64) as usize;
            return Ok((count > 0 || left == 0).then(|| (count, self.after(count))));
        }
        match self {
            Self::ResponseHead(_) | Self::End | Self::Closed => Ok(None),
            awaited => chunk_line(bytes, awaited),
        }
    }
}

fn chunk_line(bytes: &[u8], awaited: Framing) -> Result<Option<(usize, Framing)>, &'static str> {
    const BROKEN: &str = "a chunk is malformed";
    let Some(end) = bytes.iter().position(|&byte| byte == b'\n') else {
        return if bytes.len() < LONGEST_HEAD { Ok(None) } else { Err(BROKEN) };
    };
    let line = &bytes[..=end];
    let text = line.strip_suffix(b"\r\n").filter(|text| !text.contains(&b'\r')).ok_or(BROKEN)?;
    let next = match (awaited, text) {
        (Framing::ChunkSize, [first, ..]) if first.is_ascii_hexdigit() => {
            match httparse::parse_chunk_size(line) {
                Ok(httparse::Status::Complete((_, 0))) => Framing::Trailer,
                // A server that reads sizes as signed numbers could take a larger one as negative,
                // and so disagree with the proxy about where the body ends.
                Ok(httparse::Status::Complete((_, size))) if size >> 62 == 0 => {
                    Framing::Chunk(size)
                }
                _ => return Err(BROKEN),
            }
        }
        (Framing::ChunkEnd, []) => Framing::ChunkSize,
        (Framing::Trailer, []) => Framing::End,
        (Framing::Trailer, _) => Framing::Trailer,
        _ => return Err(BROKEN),
    };
    Ok(Some((line.len(), next)))
}
