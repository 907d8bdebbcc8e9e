//! The columns that `ps` can show.

use belay_gate::{Limit, Task, Timestamp};
use jiff::tz::TimeZone;

use super::process::{Machine, Process, TICKS};
use crate::files::accounts::Accounts;
use crate::format::zoned;
use crate::support::quote;
use crate::{Failure, Result};

/// What values are worked out from, besides the process.
pub(super) struct Surroundings {
    pub machine: Machine,
    pub accounts: Accounts,
    pub zone: TimeZone,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fit {
    Right,
    /// To the right, and as wide as the highest process id.
    Id,
    Left,
    /// To the left, and cut unless it is the last.
    Cut,
    /// The same, with a `+` to show it.
    Account,
}

/// Columns sort by the number, then by the text.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Value(i64, pub String);

type Getter = fn(&Process, &Surroundings) -> Value;

pub(super) struct Column {
    pub heading: String,
    pub width: usize,
    pub fit: Fit,
    pub value: Getter,
}

/// Each name with its heading, then the width.
const COLUMNS: &[(&str, usize, Fit, Getter)] = &[
    ("pid=PID tgid=TGID", 0, Fit::Id, |it, _| number(it.id)),
    ("ppid=PPID", 0, Fit::Id, |it, _| number(it.parent)),
    ("pgid=PGID pgrp=PGRP", 0, Fit::Id, |it, _| number(it.group)),
    ("sid=SID sess=SESS session=SESS", 0, Fit::Id, |it, _| number(it.session)),
    ("user=USER euser=EUSER uname=USER", 8, Fit::Account, |it, all| {
        name(all.accounts.user_or_number(it.user))
    }),
    ("ruser=RUSER", 8, Fit::Account, |it, all| name(all.accounts.user_or_number(it.real_user))),
    ("group=GROUP egroup=EGROUP", 8, Fit::Account, |it, all| {
        name(all.accounts.group_or_number(it.user_group))
    }),
    ("uid=UID euid=EUID", 5, Fit::Right, |it, _| number(it.user)),
    ("ruid=RUID", 5, Fit::Right, |it, _| number(it.real_user)),
    ("gid=GID egid=EGID", 5, Fit::Right, |it, _| number(it.user_group)),
    ("comm=COMMAND ucomm=COMMAND ucmd=CMD", 15, Fit::Cut, |it, _| command(it, it.name.clone())),
    ("args=COMMAND command=COMMAND cmd=CMD", 27, Fit::Cut, arguments),
    ("stat=STAT", 4, Fit::Left, |it, _| Value(0, it.marked_state())),
    ("s=S state=S", 1, Fit::Left, |it, _| Value(0, it.state.into())),
    ("tty=TT tt=TT tname=TTY", 8, Fit::Left, |it, _| Value(0, it.terminal_name())),
    ("%cpu=%CPU pcpu=%CPU", 4, Fit::Right, |it, all| percentage(processor_share(it, all))),
    ("c=C", 2, Fit::Right, |it, all| number((processor_share(it, all) / 10).min(99))),
    ("%mem=%MEM pmem=%MEM", 4, Fit::Right, memory_share),
    ("rss=RSS rssize=RSS rsz=RSZ", 5, Fit::Right, |it, _| number(it.resident_kibibytes)),
    ("vsz=VSZ vsize=VSZ", 6, Fit::Right, |it, _| number(it.virtual_kibibytes)),
    ("ni=NI nice=NI", 3, Fit::Right, |it, _| {
        if it.priority < 0 { name(b"-".into()) } else { number(it.nice) }
    }),
    ("pri=PRI", 3, Fit::Right, |it, _| number(39 - it.priority)),
    ("nlwp=NLWP thcount=THCNT", 4, Fit::Right, |it, _| number(it.threads)),
    ("psr=PSR", 3, Fit::Right, |it, _| number(it.processor)),
    ("time=TIME cputime=TIME", 8, Fit::Right, |it, _| span(it.used_ticks / TICKS, true)),
    ("times=TIME cputimes=TIME", 8, Fit::Right, |it, _| number(it.used_ticks / TICKS)),
    ("bsdtime=TIME", 6, Fit::Right, minutes_used),
    ("etime=ELAPSED", 11, Fit::Right, |it, all| span(age_ticks(it, all) / TICKS, false)),
    ("etimes=ELAPSED", 7, Fit::Right, |it, all| number(age_ticks(it, all) / TICKS)),
    ("stime=STIME start_time=START", 5, Fit::Right, short_start),
    ("start=STARTED", 8, Fit::Right, |it, all| {
        started(it, all, if age_ticks(it, all) > DAY * TICKS { "%b %d" } else { "%T" })
    }),
    ("lstart=STARTED", 24, Fit::Right, |it, all| started(it, all, "%a %b %e %T %Y")),
];

const DAY: i64 = 86_400;
const WIDEST: usize = 4096;

impl Column {
    /// From `NAME[:WIDTH][=HEADING]`.
    pub(super) fn parse(text: &str, machine: &Machine) -> Result<Self> {
        let (rest, heading) =
            text.split_once('=').map_or((text, None), |(rest, heading)| (rest, Some(heading)));
        let (name, width) =
            rest.split_once(':').map_or((rest, None), |(name, width)| (name, Some(width)));
        let found = COLUMNS.iter().find_map(|row| {
            Some((
                row.0.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))?,
                row,
            ))
        });
        let unknown =
            || Failure::declined(format_args!("column {}", quote::always(text.as_bytes())));
        let (usual_heading, &(_, usual_width, fit, value)) = found.ok_or_else(unknown)?;
        let heading = heading.unwrap_or(usual_heading).to_owned();
        let width = match width {
            Some(width) => width
                .parse()
                .ok()
                .filter(|width| (1..=WIDEST).contains(width))
                .ok_or_else(unknown)?,
            None if fit == Fit::Id => machine.id_width,
            None => usual_width,
        };
        Ok(Self { width: heading.len().max(width), heading, fit, value })
    }
}

/// A value that is too wide pushes the next ones along, until they can catch up.
pub(super) fn line(
    columns: &[Column],
    texts: impl Iterator<Item = String>,
    task: &Task,
) -> Result<String> {
    let (mut line, mut length, mut start) = (String::new(), 0, 0);
    for (index, (column, mut text)) in columns.iter().zip(texts).enumerate() {
        task.check()?;
        task.within(Limit::LineLength, line.len())?;
        let is_last = index + 1 == columns.len();
        if !is_last && text.chars().count() > column.width {
            match column.fit {
                Fit::Cut => text = text.chars().take(column.width).collect(),
                Fit::Account => text = text.chars().take(column.width - 1).chain(['+']).collect(),
                _ => {}
            }
        }
        let width = text.chars().count();
        let indent = if matches!(column.fit, Fit::Right | Fit::Id) {
            column.width.saturating_sub(width)
        } else {
            0
        };
        let gap = (start + indent).saturating_sub(length).max(usize::from(index > 0));
        line.extend(std::iter::repeat_n(' ', gap).chain(text.chars()));
        (length, start) = (length + gap + width, start + column.width + 1);
    }
    Ok(line)
}

fn number(value: impl Into<i64>) -> Value {
    let value = value.into();
    Value(value, value.to_string())
}

fn name(text: Vec<u8>) -> Value {
    Value(0, String::from_utf8_lossy(&text).into_owned())
}

fn command(process: &Process, text: String) -> Value {
    Value(0, if process.state == 'Z' { text + " <defunct>" } else { text })
}

fn arguments(process: &Process, _: &Surroundings) -> Value {
    match &process.command_line[..] {
        "" => command(process, format!("[{}]", process.name)),
        line => command(process, line.to_owned()),
    }
}

fn age_ticks(process: &Process, all: &Surroundings) -> i64 {
    (all.machine.uptime_ticks - process.start_ticks).max(0)
}

/// In tenths of a percent, over its whole life.
fn processor_share(process: &Process, all: &Surroundings) -> i64 {
    (process.used_ticks * 1000).checked_div(age_ticks(process, all)).unwrap_or(0)
}

fn memory_share(process: &Process, all: &Surroundings) -> Value {
    let tenths = (process.resident_kibibytes * 1000).checked_div(all.machine.memory_kibibytes);
    Value(process.resident_kibibytes, percentage(tenths.unwrap_or(0).min(999)).1)
}

fn percentage(tenths: i64) -> Value {
    let whole = tenths / 10;
    Value(tenths, if whole > 99 { whole.to_string() } else { format!("{whole}.{}", tenths % 10) })
}

fn span(total: i64, shows_hours: bool) -> Value {
    let (days, hours, minutes, seconds) =
        (total / DAY, total / 3600 % 24, total / 60 % 60, total % 60);
    let start = match (days, hours) {
        (0, 0) if !shows_hours => String::new(),
        (0, _) => format!("{hours:02}:"),
        _ => format!("{days}-{hours:02}:"),
    };
    Value(total, format!("{start}{minutes:02}:{seconds:02}"))
}

fn minutes_used(process: &Process, _: &Surroundings) -> Value {
    let seconds = process.used_ticks / TICKS;
    Value(seconds, format!("{}:{:02}", seconds / 60, seconds % 60))
}

fn date(ticks: i64, all: &Surroundings, format: &str) -> String {
    let time = Timestamp { seconds: all.machine.booted + ticks / TICKS, nanoseconds: 0 };
    zoned(time, &all.zone).map_or("?".into(), |time| time.strftime(format).to_string())
}

fn started(process: &Process, all: &Surroundings, format: &str) -> Value {
    Value(process.start_ticks, date(process.start_ticks, all, format))
}

/// The time if it was today, else the day if it was this year, else the year.
fn short_start(process: &Process, all: &Surroundings) -> Value {
    let shares = |format| {
        date(process.start_ticks, all, format) == date(all.machine.uptime_ticks, all, format)
    };
    started(
        process,
        all,
        if shares("%F") {
            "%H:%M"
        } else if shares("%Y") {
            "%b%d"
        } else {
            "%Y"
        },
    )
}
