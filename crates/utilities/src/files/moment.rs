//! Dates that are given for comparing with, or setting, the times of files.

use belay_gate::Timestamp;

use crate::format::{BadDate, parse_date, zoned};
use crate::support::quote;
use crate::{Context, Failure, Result};

/// The time that `text` names, counting from `now`. `None` for a date that cannot be.
pub(super) fn moment(context: &Context, text: &[u8], now: Timestamp) -> Result<Option<Timestamp>> {
    const SECOND: i128 = 1_000_000_000;
    context.reserve_for_parsing(text.len())?;
    let Some(now) = zoned(now, &context.time_zone()) else { return Ok(None) };
    match parse_date(text, &now).map(|time| time.timestamp().as_nanosecond()) {
        Ok(total) => Ok(Some(Timestamp {
            seconds: total.div_euclid(SECOND) as i64,
            nanoseconds: total.rem_euclid(SECOND) as u32,
        })),
        Err(BadDate::Impossible) => Ok(None),
        Err(BadDate::Unknown) => {
            Err(Failure::declined(format_args!("the date {}", quote::curly(text))))
        }
    }
}
