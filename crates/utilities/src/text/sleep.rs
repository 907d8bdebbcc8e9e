//! `sleep`

use std::time::Duration;

use super::operands;
use crate::support::count::parse_duration;
use crate::support::options::NoOptions;
use crate::support::quote;
use crate::{Context, Failure, Result, Utility};

pub(super) const SLEEP: Utility = Utility {
    name: "sleep",
    summary: "wait for the sum of the times given",
    usage: "NUMBER[s|m|h|d]...",
    options: &[],
    failure_status: 1,
    main,
};

fn main(context: &Context) -> Result {
    let times = context.parse::<NoOptions>()?.operands;
    if times.is_empty() {
        return Err(operands::missing_after(None));
    }
    let (mut total, mut complaints) = (Duration::ZERO, Vec::new());
    for time in times {
        context.task().check()?;
        match parse_duration(time) {
            Some(duration) => total = total.saturating_add(duration),
            None => complaints.push(format!("invalid time interval {}", quote::curly(time))),
        }
    }
    if !complaints.is_empty() {
        return Err(Failure::usage(complaints.join("\nsleep: ")));
    }
    Ok(context.task().sleep(total)?)
}
