//! Dates as people write them for `date -d`: calendar dates, times, zones and relative items.

use jiff::civil::{Date, Time};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{SignedDuration, Span, Timestamp, Zoned};

use super::time::{MONTHS, WEEKDAYS};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadDate {
    /// It was understood, and there is no such moment.
    Impossible,
    /// It is not a form known here. GNU's reader may know it.
    Unknown,
}

type Result<T> = std::result::Result<T, BadDate>;

/// The moment that `text` names, in the zone of `now`.
pub fn parse_date(text: &[u8], now: &Zoned) -> Result<Zoned> {
    let text = str::from_utf8(text).map_err(unknown)?.trim().to_ascii_lowercase();
    let moment = match text.strip_prefix('@') {
        Some(seconds) => from_epoch(seconds)?,
        None => {
            let (tokens, mut items) = (tokenize(&text), Items::default());
            let mut rest = &tokens[..];
            while !rest.is_empty() {
                rest = items.take(rest, now).ok_or(BadDate::Unknown)?;
            }
            items.resolve(now)?
        }
    };
    Ok(moment.to_zoned(now.time_zone().clone()))
}

fn unknown<T>(_: T) -> BadDate {
    BadDate::Unknown
}

fn from_epoch(text: &str) -> Result<Timestamp> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let nanoseconds = nanoseconds(fraction).ok_or(BadDate::Unknown)?;
    let sign = if text.starts_with('-') { -1 } else { 1 };
    Timestamp::new(whole.parse().map_err(unknown)?, sign * nanoseconds).map_err(unknown)
}

fn nanoseconds(fraction: &str) -> Option<i32> {
    let is_digits = !fraction.is_empty() && fraction.bytes().all(|byte| byte.is_ascii_digit());
    format!("{fraction:0<9.9}").parse().ok().filter(|_| is_digits)
}

#[derive(Clone, Copy)]
enum Token<'a> {
    Digits(&'a str),
    Word(&'a str),
    Mark(char),
}

use Token::{Digits, Mark, Word};

type Tokens<'a> = &'a [Token<'a>];

fn tokenize(mut text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let run = |within: fn(&char) -> bool| &text[..text.chars().take_while(within).count()];
        let token = match first {
            '0'..='9' => Digits(run(char::is_ascii_digit)),
            'a'..='z' => Word(run(char::is_ascii_lowercase)),
            _ => Mark(first),
        };
        let length = if let Digits(run) | Word(run) = token { run.len() } else { first.len_utf8() };
        tokens.push(token);
        text = text[length..].trim_start();
    }
    tokens
}

#[derive(Default)]
struct Items {
    year: Option<i16>,
    month_and_day: Option<(i8, i8)>,
    /// Hours, minutes and seconds, and nanoseconds.
    time: Option<([i8; 3], i32)>,
    offset_seconds: Option<i32>,
    /// From Sunday, and which one of them: this (0), next (1) or last (-1).
    weekday: Option<(i64, i64)>,
    /// Months, days and seconds.
    shift: Option<[i64; 3]>,
}

/// Fills `slot`, unless the same kind of item has been given already.
fn once<T>(slot: &mut Option<T>, value: T) -> Option<()> {
    slot.replace(value).is_none().then_some(())
}

/// The place of a name among `names`, which may be cut to three letters.
fn named(word: &str, names: &[&str]) -> Option<i8> {
    let is_it =
        |name: &&str| word.eq_ignore_ascii_case(name) || word.eq_ignore_ascii_case(&name[..3]);
    names.iter().position(is_it).map(|index| index as i8)
}

/// Which part of a shift a unit moves, and by how much.
fn unit(word: &str) -> Option<(usize, i64)> {
    Some(match word.strip_suffix('s').unwrap_or(word) {
        "year" => (0, 12),
        "month" => (0, 1),
        "fortnight" => (1, 14),
        "week" => (1, 7),
        "day" => (1, 1),
        "hour" => (2, 3600),
        "minute" | "min" => (2, 60),
        "second" | "sec" => (2, 1),
        _ => return None,
    })
}

fn ordinal(word: &str) -> Option<i64> {
    (-1..).zip(["last", "this", "next"]).find_map(|(count, name)| (name == word).then_some(count))
}

fn signed(sign: char, digits: &str) -> Option<i32> {
    format!("{sign}{digits}").parse().ok()
}

impl Items {
    /// Takes the item that starts `tokens`, and returns what follows.
    fn take<'a>(&mut self, tokens: Tokens<'a>, now: &Zoned) -> Option<Tokens<'a>> {
        let month = |word| named(word, &MONTHS).map(|index| index + 1);
        match tokens {
            [Digits(year), Mark('-'), Digits(month), Mark('-'), Digits(day), rest @ ..]
            | [Digits(month), Mark('/'), Digits(day), Mark('/'), Digits(year), rest @ ..]
                if month.len() <= 2 =>
            {
                self.take_date(year, month, day, rest)
            }
            [Digits(year), Mark('/'), Digits(month), Mark('/'), Digits(day), rest @ ..] => {
                self.take_date(year, month, day, rest).filter(|_| year.len() >= 4)
            }
            [Digits(_), Mark(':') | Word("am" | "pm"), ..] => self.take_time(tokens),
            [Digits(day), Word(name), rest @ ..] | [Word(name), Digits(day), rest @ ..]
                if let Some(month) = month(name) =>
            {
                once(&mut self.month_and_day, (month, day.parse().ok()?))?;
                Some(if let [Mark(','), rest @ ..] = rest { rest } else { rest })
            }
            [Word("utc" | "gmt" | "z"), rest @ ..] => match rest {
                [Mark('+' | '-'), Digits(_), Word(word), ..] if unit(word).is_some() => {
                    once(&mut self.offset_seconds, 0).map(|()| rest)
                }
                [Mark('+' | '-'), ..] => self.take_offset(rest),
                _ => once(&mut self.offset_seconds, 0).map(|()| rest),
            },
            _ if let Some(rest) = self.take_relative(tokens) => Some(rest),
            [Digits(all), rest @ ..] if all.len() == 8 => match rest {
                [Word("t"), ..] => None,
                _ => self.take_date(&all[..4], &all[4..6], &all[6..], rest),
            },
            [Digits(year), rest @ ..] if year.len() == 4 && self.month_and_day.is_some() => {
                once(&mut self.year, year.parse().ok()?).filter(|()| self.shift.is_none())?;
                Some(rest)
            }
            [Word(name), rest @ ..] => {
                let local = now.time_zone().to_offset_info(now.timestamp());
                local.abbreviation().eq_ignore_ascii_case(name).then_some(())?;
                once(&mut self.offset_seconds, local.offset().seconds()).map(|()| rest)
            }
            _ => None,
        }
    }

    fn take_date<'a>(
        &mut self,
        year: &str,
        month: &str,
        day: &str,
        rest: Tokens<'a>,
    ) -> Option<Tokens<'a>> {
        let number: i16 = year.parse().ok()?;
        let century = match (year.len(), number) {
            (2, ..69) => 2000,
            (2, _) => 1900,
            _ => 0,
        };
        once(&mut self.year, century + number)?;
        once(&mut self.month_and_day, (month.parse().ok()?, day.parse().ok()?))?;
        match rest {
            [Word("t"), time @ ..] => self.take_time(time),
            _ => Some(rest),
        }
    }

    fn take_time<'a>(&mut self, tokens: Tokens<'a>) -> Option<Tokens<'a>> {
        let [Digits(hour), rest @ ..] = tokens else { return None };
        let (mut rest, mut parts, mut fraction) = (rest, [hour.parse().ok()?, 0, 0], 0);
        for (index, part) in parts.iter_mut().enumerate().skip(1) {
            let [Mark(':'), Digits(digits), after @ ..] = rest else { break };
            (*part, rest) = (digits.parse().ok()?, after);
            if let (2, [Mark('.' | ','), Digits(digits), after @ ..]) = (index, rest) {
                (fraction, rest) = (nanoseconds(digits)?, after);
            }
        }
        match rest {
            [Word(half @ ("am" | "pm")), after @ ..] => {
                (1..=12).contains(&parts[0]).then_some(())?;
                (parts[0], rest) = (parts[0] % 12 + if *half == "pm" { 12 } else { 0 }, after);
            }
            // As in GNU's reader, this is a zone even in `10:00 +1 day`.
            [Mark('+' | '-'), ..] => rest = self.take_offset(rest)?,
            _ => {}
        }
        once(&mut self.time, (parts, fraction)).map(|()| rest)
    }

    fn take_offset<'a>(&mut self, tokens: Tokens<'a>) -> Option<Tokens<'a>> {
        let [Mark(sign), Digits(digits), rest @ ..] = tokens else { return None };
        let number = signed(*sign, digits).filter(|number| (-2400..=2400).contains(number))?;
        let (minutes, rest) = match rest {
            [Mark(':'), Digits(minutes), rest @ ..] => {
                ((number * 60).checked_add(signed(*sign, minutes)?)?, rest)
            }
            _ if digits.len() <= 2 => (number * 60, rest),
            _ => (number / 100 * 60 + number % 100, rest),
        };
        (-24 * 60..=24 * 60).contains(&minutes).then_some(())?;
        once(&mut self.offset_seconds, minutes * 60).map(|()| rest)
    }

    fn take_relative<'a>(&mut self, tokens: Tokens<'a>) -> Option<Tokens<'a>> {
        let (count, word, rest) = match tokens {
            [Word("now" | "today"), rest @ ..] => return self.shift_by("day", 0).map(|()| rest),
            [Word("yesterday"), rest @ ..] => return self.shift_by("day", -1).map(|()| rest),
            [Word("tomorrow"), rest @ ..] => return self.shift_by("day", 1).map(|()| rest),
            [Mark(sign @ ('+' | '-')), Digits(digits), Word(word), rest @ ..] => {
                (Some(signed(*sign, digits)?.into()), word, rest)
            }
            [Digits(digits), Word(word), rest @ ..] => {
                (Some(signed('+', digits)?.into()), word, rest)
            }
            [Word(first), Word(word), rest @ ..] if let Some(count) = ordinal(first) => {
                (Some(count), word, rest)
            }
            [Word(word), rest @ ..] => (None, word, rest),
            _ => return None,
        };
        if let Some(weekday) = named(word, &WEEKDAYS).filter(|_| matches!(tokens[0], Word(_))) {
            once(&mut self.weekday, (weekday.into(), count.unwrap_or(0)))?;
            return Some(if let [Mark(','), rest @ ..] = rest { rest } else { rest });
        }
        match rest {
            [Word("ago"), rest @ ..] => self.shift_by(word, -count.unwrap_or(1)).map(|()| rest),
            _ => self.shift_by(word, count.unwrap_or(1)).map(|()| rest),
        }
    }

    fn shift_by(&mut self, word: &str, count: i64) -> Option<()> {
        let (part, size) = unit(word)?;
        let shift = self.shift.get_or_insert_default();
        shift[part] = shift[part].saturating_add(count * size);
        Some(())
    }

    fn resolve(&self, now: &Zoned) -> Result<Timestamp> {
        let names_day = self.month_and_day.is_some() || self.weekday.is_some();
        let is_from_now = self.shift.is_some() && !names_day && self.time.is_none();
        let time = match self.time {
            Some(([hour, minute, second], fraction)) => {
                Time::new(hour, minute, second, fraction).map_err(|_| BadDate::Impossible)?
            }
            None if is_from_now => now.time(),
            None => Time::midnight(),
        };
        let offset = self.offset_seconds.or(is_from_now.then(|| now.offset().seconds()));
        let zone = match offset {
            Some(seconds) => TimeZone::fixed(Offset::from_seconds(seconds).map_err(unknown)?),
            None => now.time_zone().clone(),
        };
        let start = self.date(now)?;
        let offsets = zone.to_ambiguous_timestamp(start.to_datetime(time)).offset();
        if matches!(offsets, AmbiguousOffset::Gap { .. }) {
            return Err(BadDate::Impossible);
        }
        let [months, days, seconds] = self.shift.unwrap_or_default();
        let date = shifted(start, months, days).map_err(unknown)?;
        let moment = zone.to_timestamp(date.to_datetime(time)).map_err(unknown)?;
        moment.checked_add(SignedDuration::from_secs(seconds)).map_err(unknown)
    }

    fn date(&self, now: &Zoned) -> Result<Date> {
        match (self.month_and_day, self.weekday) {
            (Some((month, day)), _) => Date::new(self.year.unwrap_or(now.year()), month, day)
                .map_err(|_| BadDate::Impossible),
            (None, Some((weekday, ordinal))) => {
                let ahead =
                    (weekday - i64::from(now.weekday().to_sunday_zero_offset())).rem_euclid(7);
                let weeks = ordinal - i64::from(ordinal > 0 && ahead > 0);
                shifted(now.date(), 0, ahead + 7 * weeks).map_err(unknown)
            }
            (None, None) => Ok(now.date()),
        }
    }
}

/// A day past the end of its new month runs on into the next, as it does for `mktime`.
fn shifted(date: Date, months: i64, days: i64) -> std::result::Result<Date, jiff::Error> {
    let month = date.first_of_month().checked_add(Span::new().try_months(months)?)?;
    month.checked_add(Span::new().try_days(days.saturating_add(i64::from(date.day()) - 1))?)
}
