//! `touch`

use belay_gate::{Create, Errno, Error, Open, TimeChange, Timestamp, system};
use jiff::civil::DateTime;

use super::moment::moment;
use super::outcome::{Explain, each_operand};
use crate::format::zoned;
use crate::support::options::{Parsed, choice};
use crate::support::quote;
use crate::{Context, Failure, Result, Utility, options};

pub(super) const TOUCH: Utility = Utility {
    name: "touch",
    summary: "set the times of files, making those that are missing",
    usage: "[OPTION]... FILE...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Access = "-a", "set the time of access";
    Modify = "-m", "set the time of modification";
    Which = "--time=WORD", "set the one named: atime or mtime";
    NoCreate = "-c --no-create", "make no file";
    Date = "-d --date=DATE", "use DATE, written as for date -d, rather than now";
    Stamp = "-t=STAMP", "use [[CC]YY]MMDDhhmm[.ss] rather than now";
    Reference = "-r --reference=FILE", "use the times of FILE rather than now";
    NoDereference = "-h --no-dereference", "change a symbolic link itself";
    Force = "-f", "has no effect";
}}

const WHICH: &[(&str, Flag)] = &[
    ("atime", Flag::Access),
    ("access", Flag::Access),
    ("use", Flag::Access),
    ("mtime", Flag::Modify),
    ("modify", Flag::Modify),
];

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    let which = parsed.value(Flag::Which).map(|word| choice("--time", word, WHICH)).transpose()?;
    let is_named = |flag| parsed.has(flag) || which == Some(flag);
    let [accessed, modified] =
        match (times(context, &parsed)?, is_named(Flag::Access), is_named(Flag::Modify)) {
            ([accessed, _], true, false) => [accessed, TimeChange::Keep],
            ([_, modified], false, true) => [TimeChange::Keep, modified],
            (both, ..) => both,
        };
    if parsed.operands.is_empty() {
        return Err(Failure::usage("missing file operand"));
    }
    if parsed.operands.contains(&&b"-"[..]) {
        return Err(Failure::declined("touching standard output"));
    }
    let (caller, follows) = (&context.caller, !parsed.has(Flag::NoDereference));
    let set = |name: &[u8]| caller.set_times(name, accessed, modified, follows);
    let is_now = matches!([accessed, modified], [TimeChange::Now, TimeChange::Now]);
    each_operand(context, &parsed.operands, |name| match set(name) {
        Err(Error::Os(Errno::NOENT)) if parsed.has(Flag::NoCreate) => Ok(()),
        Err(Error::Os(Errno::NOENT)) if follows && !name.ends_with(b"/") => {
            let create = Open { write: true, create: Create::IfMissing, read: false, ..Open::READ };
            caller.open(name, create).about("cannot touch", name)?;
            if is_now { Ok(()) } else { set(name).about("setting times of", name) }
        }
        Err(error) if follows && !parsed.has(Flag::NoCreate) && !opens(context, name) => {
            let error = if error == Errno::PERM.into() { Errno::ACCESS.into() } else { error };
            Err(error).about("cannot touch", name)
        }
        Err(Error::Refused) => Err(Error::Refused).about("cannot touch", name),
        outcome => outcome.about("setting times of", name),
    })
}

/// GNU opens the file first, and words a failure by whether that was the trouble.
fn opens(context: &Context, name: &[u8]) -> bool {
    name.ends_with(b"/")
        || context.caller.can(name, belay_gate::Permission::WRITE_OK)
        || context.caller.quietly().metadata(name).is_ok_and(|metadata| metadata.is_folder())
}

/// The new times of access and of modification.
fn times(context: &Context, parsed: &Parsed<Flag>) -> Result<[TimeChange; 2]> {
    let invalid = |text| Failure::fatal(format_args!("invalid date format {}", quote::curly(text)));
    if let Some(stamp) = parsed.value(Flag::Stamp) {
        if parsed.has(Flag::Reference) || parsed.has(Flag::Date) {
            return Err(Failure::usage("cannot specify times from more than one source"));
        }
        return Ok([TimeChange::To(parse_stamp(context, stamp).ok_or_else(|| invalid(stamp))?); 2]);
    }
    let model = parsed.value(Flag::Reference).map(|name| {
        let metadata = context.caller.metadata_of(name, !parsed.has(Flag::NoDereference));
        metadata.about("failed to get attributes of", name).map(|it| [it.accessed, it.modified])
    });
    let model = model.transpose()?;
    let Some(date) = parsed.value(Flag::Date).filter(|&date| date != b"now") else {
        return Ok(model.map_or([TimeChange::Now; 2], |times| times.map(TimeChange::To)));
    };
    let [accessed, modified] = model.unwrap_or([system::now(); 2]);
    let from = |base| moment(context, date, base)?.map(TimeChange::To).ok_or_else(|| invalid(date));
    Ok([from(accessed)?, from(modified)?])
}

fn parse_stamp(context: &Context, stamp: &[u8]) -> Option<Timestamp> {
    let zone = context.time_zone();
    let (digits, second) = match stamp {
        [digits @ .., b'.', tens, ones] => (digits, two_digits(&[*tens, *ones])?),
        digits => (digits, 0),
    };
    let numbers: Vec<i8> = digits.chunks(2).map(two_digits).collect::<Option<_>>()?;
    let (year, &[month, day, hour, minute]) = numbers.split_last_chunk()?;
    let year = match *year {
        [] => zoned(system::now(), &zone)?.year(),
        [year @ ..69] => 2000 + i16::from(year),
        [year] => 1900 + i16::from(year),
        [century, year] => i16::from(century) * 100 + i16::from(year),
        _ => return None,
    };
    let leap = i8::from(second == 60);
    let civil = DateTime::new(year, month, day, hour, minute, second - leap, 0).ok()?;
    let time = civil.to_zoned(zone).ok().filter(|time| time.datetime() == civil)?;
    Some(Timestamp { seconds: time.timestamp().as_second() + i64::from(leap), nanoseconds: 0 })
}

fn two_digits(pair: &[u8]) -> Option<i8> {
    match *pair {
        [tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => {
            ((tens - b'0') * 10 + ones - b'0').try_into().ok()
        }
        _ => None,
    }
}
