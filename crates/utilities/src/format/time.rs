//! `strftime` in the C locale, with GNU's flags.

use belay_gate::Timestamp;
use jiff::Zoned;
use jiff::tz::TimeZone;

use super::{MAX_WIDTH, Sink, take_count};
use crate::Result;

pub(crate) const WEEKDAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
#[rustfmt::skip]
pub(crate) const MONTHS: [&str; 12] = [
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeDialect {
    /// The C library's, which bash, awk and `find` use.
    Library,
    /// That of `date` and `ls`, which adds `%N`, `%q`, `%:z` and the flag `+`.
    Coreutils,
}

/// `time` in `zone`, unless it is beyond the years ±9999.
pub fn zoned(time: Timestamp, zone: &TimeZone) -> Option<Zoned> {
    let instant = jiff::Timestamp::new(time.seconds, time.nanoseconds.try_into().ok()?).ok()?;
    Some(instant.to_zoned(zone.clone()))
}

/// A directive that is not known is copied as it is.
pub fn strftime(
    mut format: &[u8],
    time: &Zoned,
    dialect: TimeDialect,
    sink: &mut impl Sink,
) -> Result {
    while let Some(start) = memchr::memchr(b'%', format) {
        sink.put(&format[..start])?;
        let mut rest = &format[start + 1..];
        let directive = Directive::take(&mut rest, dialect);
        match directive.value(time) {
            Some(value) => directive.write(value, time, sink)?,
            None => directive.text(&format[start..format.len() - rest.len()], sink)?,
        }
        format = rest;
    }
    sink.put(format)
}

#[derive(Clone, Copy)]
struct Directive {
    dialect: TimeDialect,
    /// One of `-`, `_`, `0` and `+`.
    padding: Option<u8>,
    is_upper: bool,
    swaps_case: bool,
    width: Option<usize>,
    modifier: Option<u8>,
    colons: usize,
    letter: Option<u8>,
}

enum Value {
    /// With its usual width, and the flag that it is usually padded by.
    Number(i64, usize, u8),
    Year(i64, usize),
    Name(String),
    /// It stands for this format.
    Composite(&'static str),
    Nanoseconds,
    Offset,
}

impl Directive {
    fn take(text: &mut &[u8], dialect: TimeDialect) -> Self {
        let is_extended = dialect == TimeDialect::Coreutils;
        let (mut padding, mut is_upper, mut swaps_case) = (None, false, false);
        while let Some(flag) = take_one_of(text, if is_extended { b"-_0^#+" } else { b"-_0^#" }) {
            match flag {
                b'^' => is_upper = true,
                b'#' => swaps_case = true,
                _ => padding = Some(flag),
            }
        }
        let width = Some(take_count(text).min(MAX_WIDTH)).filter(|&width| width > 0);
        let modifier = take_one_of(text, b"EO");
        let colons = text.iter().take_while(|&&byte| byte == b':').count();
        let colons = if is_extended && text.get(colons) == Some(&b'z') { colons } else { 0 };
        *text = &text[colons..];
        let letter = text.split_off_first().copied();
        Self { dialect, padding, is_upper, swaps_case, width, modifier, colons, letter }
    }

    fn is_extended(&self) -> bool {
        self.dialect == TimeDialect::Coreutils
    }

    fn value(&self, time: &Zoned) -> Option<Value> {
        use Value::*;
        let letter = self.letter?;
        let refused: &[u8] = match self.modifier {
            Some(b'E') => b"aAbBdDeFgGhHIjklmMNSUVwW",
            Some(_) => b"aAcDFxXY",
            None => b"",
        };
        if refused.contains(&letter) {
            return None;
        }
        let two = |value: i8| Number(value.into(), 2, b'0');
        let spaced = |value: i8| Number(value.into(), 2, b'_');
        let (year, day_of_year) = (i64::from(time.year()), i64::from(time.day_of_year()));
        let week = |weekday: i8| Number((day_of_year + 6 - i64::from(weekday)) / 7, 2, b'0');
        let (weekday, hour_of_twelve) = (time.weekday(), (time.hour() + 11) % 12 + 1);
        let day_name = WEEKDAYS[weekday.to_sunday_zero_offset() as usize];
        let month_name = MONTHS[time.month() as usize - 1];
        let iso = || time.date().iso_week_date();
        Some(match letter {
            b'a' => Name(day_name[..3].into()),
            b'A' => Name(day_name.into()),
            b'b' | b'h' => Name(month_name[..3].into()),
            b'B' => Name(month_name.into()),
            b'c' => Composite("%a %b %e %H:%M:%S %-Y"),
            b'C' => Year(year / 100, 2),
            b'd' => two(time.day()),
            b'D' | b'x' => Composite("%m/%d/%y"),
            b'e' => spaced(time.day()),
            b'F' => Composite("%Y-%m-%d"),
            b'g' => Year(i64::from(iso().year()).abs() % 100, 2),
            b'G' => Year(iso().year().into(), 4),
            b'H' => two(time.hour()),
            b'I' => two(hour_of_twelve),
            b'j' => Number(day_of_year, 3, b'0'),
            b'k' => spaced(time.hour()),
            b'l' => spaced(hour_of_twelve),
            b'm' => two(time.month()),
            b'M' => two(time.minute()),
            b'n' => Composite("\n"),
            b'N' if self.is_extended() => Nanoseconds,
            b'p' | b'P' => Name(if time.hour() < 12 { "AM" } else { "PM" }.into()),
            b'q' if self.is_extended() => Number(i64::from(time.month() + 2) / 3, 1, b'0'),
            b'r' => Composite("%I:%M:%S %p"),
            b'R' => Composite("%H:%M"),
            b's' => {
                let seconds = time.timestamp().as_nanosecond().div_euclid(1_000_000_000);
                Number(seconds as i64, 1, if self.is_extended() { b'0' } else { b'_' })
            }
            b'S' => two(time.second()),
            b't' => Composite("\t"),
            b'T' | b'X' => Composite("%H:%M:%S"),
            b'u' => Number(weekday.to_monday_one_offset().into(), 1, b'0'),
            b'U' => week(weekday.to_sunday_zero_offset()),
            b'V' => two(iso().week()),
            b'w' => Number(weekday.to_sunday_zero_offset().into(), 1, b'0'),
            b'W' => week(weekday.to_monday_zero_offset()),
            b'y' => Year(year.abs() % 100, 2),
            b'Y' => Year(year, if self.is_extended() { 4 } else { 1 }),
            b'z' if self.colons <= 3 => Offset,
            b'Z' => Name(time.time_zone().to_offset_info(time.timestamp()).abbreviation().into()),
            b'%' => Name("%".into()),
            _ => return None,
        })
    }

    fn write(&self, value: Value, time: &Zoned, sink: &mut impl Sink) -> Result {
        let minus = |value: i64| if value < 0 { "-" } else { "" };
        match value {
            Value::Number(value, usual, flag) => {
                self.number(minus(value), &value.unsigned_abs().to_string(), usual, flag, sink)
            }
            Value::Year(year, usual) => {
                let is_marked = year >= 0 && self.padding == Some(b'+') && self.width > Some(usual);
                let sign = if is_marked { "+" } else { minus(year) };
                self.number(sign, &year.abs().to_string(), usual, b'0', sink)
            }
            Value::Name(name) => self.name(&name, sink),
            Value::Composite(_) if self.letter == Some(b'F') && self.is_extended() => {
                let is_plain = self.padding.is_none() && self.width.is_none();
                let width = (!is_plain).then(|| self.width.unwrap_or(0).saturating_sub(6));
                Self { width, ..*self }.write(Value::Year(time.year().into(), 4), time, sink)?;
                strftime(b"-%m-%d", time, self.dialect, sink)
            }
            Value::Composite(format) => {
                // In coreutils the flag reaches the year within `%D`.
                let format = match (self.letter, self.padding) {
                    (Some(b'D'), Some(b'-')) if self.is_extended() => "%m/%d/%-y",
                    (Some(b'D'), Some(b'_')) if self.is_extended() => "%m/%d/%_y",
                    _ => format,
                };
                let mut text = Vec::new();
                strftime(format.as_bytes(), time, self.dialect, &mut text)?;
                self.text(&text, sink)
            }
            Value::Nanoseconds => self.nanoseconds(time.subsec_nanosecond(), sink),
            Value::Offset => self.offset(time.offset().seconds(), sink),
        }
    }

    fn name(&self, name: &str, sink: &mut impl Sink) -> Result {
        let lowers = match self.letter {
            Some(b'p' | b'Z') => self.swaps_case,
            letter => letter == Some(b'P'),
        };
        let name = if lowers { name.to_ascii_lowercase() } else { name.into() };
        let is_upper = !lowers && (self.is_upper || self.swaps_case);
        Self { is_upper, ..*self }.text(name.as_bytes(), sink)
    }

    fn text(&self, text: &[u8], sink: &mut impl Sink) -> Result {
        let missing = self.width.unwrap_or(0).saturating_sub(text.len());
        match self.padding {
            Some(b'-') if self.is_extended() => {}
            Some(b'0' | b'+') => sink.repeat(b'0', missing)?,
            _ => sink.repeat(b' ', missing)?,
        }
        if self.is_upper { sink.put(&text.to_ascii_uppercase()) } else { sink.put(text) }
    }

    fn number(
        &self,
        sign: &str,
        digits: &str,
        usual_width: usize,
        usual_flag: u8,
        sink: &mut impl Sink,
    ) -> Result {
        let flag = self.padding.unwrap_or(usual_flag);
        let width = match (self.is_extended(), flag) {
            (true, b'-') => 0,
            (true, _) => self.width.unwrap_or(usual_width),
            (false, b'-') => self.width.unwrap_or(0),
            (false, _) => self.width.unwrap_or(0).max(usual_width),
        };
        let missing = width.saturating_sub(sign.len() + digits.len());
        let zeros = if matches!(flag, b'0' | b'+') { missing } else { 0 };
        sink.repeat(b' ', missing - zeros)?;
        sink.put(sign.as_bytes())?;
        sink.repeat(b'0', zeros)?;
        sink.put(digits.as_bytes())
    }

    /// The width says how many digits to keep, and padding goes on the right.
    fn nanoseconds(&self, nanoseconds: i32, sink: &mut impl Sink) -> Result {
        let (all, width) = (format!("{nanoseconds:09}"), self.width.unwrap_or(9));
        let digits = &all[..all[..width.min(9)].trim_end_matches('0').len().max(1)];
        sink.put(digits.as_bytes())?;
        match self.padding {
            Some(b'-') if self.width.is_some() => Ok(()),
            Some(b'_') => sink.repeat(b' ', width - digits.len()),
            _ => sink.repeat(b'0', width - digits.len()),
        }
    }

    fn offset(&self, offset: i32, sink: &mut impl Sink) -> Result {
        let (hours, minutes, seconds) =
            (offset.abs() / 3600, offset.abs() / 60 % 60, offset.abs() % 60);
        let (digits, usual_width) = match (self.colons, minutes, seconds) {
            (0, ..) => ((hours * 100 + minutes).to_string(), 5),
            (3, 0, 0) => (hours.to_string(), 3),
            (1, ..) | (3, _, 0) => (format!("{hours}:{minutes:02}"), 6),
            _ => (format!("{hours}:{minutes:02}:{seconds:02}"), 9),
        };
        let sign = if offset < 0 { "-" } else { "+" };
        if self.is_extended() {
            return self.number(sign, &digits, usual_width, b'0', sink);
        }
        // The C library pads the sign and the digits apart.
        self.text(sign.as_bytes(), sink)?;
        self.number("", &digits, usual_width - 1, b'0', sink)
    }
}

fn take_one_of(text: &mut &[u8], choices: &[u8]) -> Option<u8> {
    text.first().filter(|first| choices.contains(first))?;
    text.split_off_first().copied()
}
