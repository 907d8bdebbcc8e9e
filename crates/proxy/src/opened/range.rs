//! Requests for a part of something (RFC 9110, section 14).
//!
//! A value could be fetched in pieces that are too short to recognise. So the server is asked for a
//! margin on each side, which is masked along with the part and then cut off.

use belay_secrets::Replacing;

use super::body::{Filter, Outcome};
use crate::headers::{Fields, decimal};
use crate::response::Response;
use crate::spelling::Masks;

/// What the program asked for.
#[derive(Clone, Copy)]
pub enum Range {
    From { first: u64, last: Option<u64> },
    Last(u64),
}

impl Range {
    /// Widens the range of a request. Several at once are dropped, and the server then sends it all.
    pub fn widen(fields: &mut Fields, margin: u64) -> Option<Self> {
        let asked = Self::parse(&fields.all("range").collect::<Vec<_>>().join(&b','));
        fields.remove("range");
        // Apache heeds this older name too.
        fields.remove("request-range");
        let wider = match asked? {
            Self::From { first, last } => {
                let last = last.map(|last| last.saturating_add(margin).to_string());
                format!("{}-{}", first.saturating_sub(margin), last.unwrap_or_default())
            }
            Self::Last(count) => format!("-{}", count.saturating_add(margin)),
        };
        fields.set("Range", format!("bytes={wider}"));
        asked
    }

    fn parse(text: &[u8]) -> Option<Self> {
        let number = |digits: &str| decimal(digits.as_bytes());
        match str::from_utf8(text).ok()?.strip_prefix("bytes=")?.trim().split_once('-')? {
            ("", count) => number(count).map(Self::Last),
            (first, "") => Some(Self::From { first: number(first)?, last: None }),
            (first, last) => {
                let (first, last) = (number(first)?, number(last)?);
                (first <= last).then_some(Self::From { first, last: Some(last) })
            }
        }
    }

    /// Rewrites the head of a 206 for the range that the program asked for, and gives the filter
    /// that cuts the body to match.
    pub fn narrow(self, response: &mut Response, masks: &Masks) -> Outcome<Trimming> {
        let (start, end, total) =
            sent_part(&response.fields).ok_or("the reply does not say which part it holds")?;
        let (first, last) = match self {
            Self::From { first, last } => (first.max(start), last.unwrap_or(end).min(end)),
            Self::Last(count) => (end.saturating_add(1).saturating_sub(count).max(start), end),
        };
        let left = last.saturating_add(1).saturating_sub(first);
        let part = if left == 0 { "*".into() } else { format!("{first}-{last}") };
        if left == 0 {
            (response.status, response.reason) = (416, "Range Not Satisfiable".into());
        }
        response.fields.set("Content-Range", format!("bytes {part}/{total}"));
        response.fields.set_length(Some(left));
        response.fields.remove_digests();
        Ok(Trimming { masking: Replacing::new(masks.fitted.clone()), skipped: first - start, left })
    }
}

/// The first and last position, and the total as it was written.
fn sent_part(fields: &Fields) -> Option<(u64, u64, String)> {
    let text = str::from_utf8(fields.all("content-range").next()?).ok()?;
    let (part, total) = text.strip_prefix("bytes ")?.split_once('/')?;
    let (start, end) = part.split_once('-')?;
    Some((decimal(start.as_bytes())?, decimal(end.as_bytes())?, total.into()))
}

/// Masks a widened part, and cuts its margins off.
pub struct Trimming {
    masking: Replacing,
    /// How much is still to be dropped from the start, and how much to be kept after that.
    skipped: u64,
    left: u64,
}

impl Trimming {
    /// Cuts what has been added to `output` since `start`.
    fn trim(&mut self, output: &mut Vec<u8>, start: usize) {
        let skipped = self.skipped.min((output.len() - start) as u64);
        output.drain(start..start + skipped as usize);
        let kept = self.left.min((output.len() - start) as u64);
        output.truncate(start + kept as usize);
        (self.skipped, self.left) = (self.skipped - skipped, self.left - kept);
    }
}

impl Filter for Trimming {
    fn push(&mut self, bytes: &[u8], output: &mut Vec<u8>) -> Outcome {
        let start = output.len();
        self.masking.push(bytes, output);
        self.trim(output, start);
        Ok(())
    }

    fn finish(&mut self, output: &mut Vec<u8>) -> Outcome {
        let start = output.len();
        self.masking.finish(output);
        self.trim(output, start);
        if self.left == 0 { Ok(()) } else { Err("the reply is shorter than its range") }
    }
}
