//! The built-in functions for numbers, arrays, time and commands.

use std::cmp::Ordering;

use belay_gate::{Timestamp, system};

use super::lexer::constant;
use super::machine::{Machine, Ran, fatal};
use super::program::{Builtin, Expression, Place};
use super::value::{SharedArray, Value, to_number};
use crate::format::{TimeDialect, strftime, zoned};
use crate::matching::Case;

const DEFAULT_TIME_FORMAT: &[u8] = b"%a %b %e %H:%M:%S %Z %Y";

/// Numbers come before text.
fn sorting_order(left: &Value, right: &Value) -> Ordering {
    match (left.numeric(), right.numeric()) {
        (Some(left), Some(right)) => left.total_cmp(&right),
        (None, None) => left.bytes().cmp(right.bytes()),
        (left, right) => right.is_some().cmp(&left.is_some()),
    }
}

impl Machine<'_> {
    /// The parser has checked the number of arguments.
    pub(super) fn builtin(&mut self, builtin: Builtin, arguments: &[Expression]) -> Ran<Value> {
        Ok(Value::Number(match builtin {
            Builtin::Atan2 => self.number(&arguments[0])?.atan2(self.number(&arguments[1])?),
            Builtin::Cos => self.number(&arguments[0])?.cos(),
            Builtin::Exp => self.number(&arguments[0])?.exp(),
            Builtin::Int => self.number(&arguments[0])?.trunc(),
            Builtin::Log => self.unless_negative("log", &arguments[0])?.ln(),
            Builtin::Sin => self.number(&arguments[0])?.sin(),
            Builtin::Sqrt => self.unless_negative("sqrt", &arguments[0])?.sqrt(),
            Builtin::And => self.bitwise(arguments, |left, right| left & right)?,
            Builtin::Or => self.bitwise(arguments, |left, right| left | right)?,
            Builtin::Xor => self.bitwise(arguments, |left, right| left ^ right)?,
            Builtin::Lshift => {
                self.bitwise(arguments, |bits, by| bits.unbounded_shl(by.min(64) as u32))?
            }
            Builtin::Rshift => {
                self.bitwise(arguments, |bits, by| bits.unbounded_shr(by.min(64) as u32))?
            }
            Builtin::Rand => self.random(),
            Builtin::Srand => self.reseed(arguments.first())?,
            Builtin::Strtonum => match self.evaluate(&arguments[0])? {
                number if let [b'0', ..] = number.bytes() => constant(number.bytes()).0,
                Value::Number(number) => number,
                other => to_number(other.bytes()),
            },
            Builtin::Systime => system::now().seconds as f64,
            Builtin::Close | Builtin::Fflush | Builtin::System => {
                self.on_channel(builtin, arguments.first())?
            }
            Builtin::Asort | Builtin::Asorti => {
                return self.sort(builtin == Builtin::Asorti, arguments);
            }
            Builtin::Strftime => return self.format_time(arguments),
            Builtin::Gensub => return self.gensub(arguments),
            Builtin::Gsub | Builtin::Sub => {
                return self.substitute(builtin == Builtin::Gsub, arguments);
            }
            Builtin::Index => return self.index(arguments),
            Builtin::Length => return self.length(arguments.first()),
            Builtin::Match => return self.find_match(arguments),
            Builtin::Split => return self.split(arguments),
            Builtin::Substr => return self.substring(arguments),
            Builtin::Tolower => return self.in_case(&arguments[0], Case::Lower),
            Builtin::Toupper => return self.in_case(&arguments[0], Case::Upper),
            Builtin::Sprintf => {
                let mut text = Vec::new();
                return self.sprintf(arguments, &mut text).map(|()| text.into());
            }
        }))
    }

    pub(super) fn array_argument(&mut self, argument: &Expression) -> Ran<SharedArray> {
        match argument {
            Expression::Place(Place::Variable(variable)) => self.array(*variable),
            _ => fatal("an argument is not an array"),
        }
    }

    fn unless_negative(&mut self, function: &str, argument: &Expression) -> Ran<f64> {
        let number = self.number(argument)?;
        if number < 0.0 {
            self.context
                .warn(format_args!("warning: {function}: received negative argument {number}"))?;
        }
        Ok(number)
    }

    fn bitwise(&mut self, arguments: &[Expression], combine: fn(u64, u64) -> u64) -> Ran<f64> {
        let mut result = None;
        for argument in arguments {
            let number = self.number(argument)?;
            if number < 0.0 {
                return fatal("a negative value is not allowed in a bitwise function");
            }
            result = Some(result.map_or(number as u64, |result| combine(result, number as u64)));
        }
        Ok(result.unwrap_or(0) as f64)
    }

    /// SplitMix64, scaled to lie from 0 up to 1.
    fn random(&mut self) -> f64 {
        self.random_state = self.random_state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed =
            (self.random_state ^ self.random_state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) >> 11) as f64 / (1u64 << 53) as f64
    }

    fn reseed(&mut self, seed: Option<&Expression>) -> Ran<f64> {
        let seed = seed.map_or(Ok(system::now().seconds as f64), |seed| self.number(seed))?.trunc();
        self.random_state = seed as i64 as u64;
        Ok(std::mem::replace(&mut self.seed, seed))
    }

    fn on_channel(&mut self, builtin: Builtin, name: Option<&Expression>) -> Ran<f64> {
        let name = name.map_or(Ok(Vec::new()), |name| self.text(name))?;
        let status = match builtin {
            Builtin::Close => self.channels.close(&name)?,
            Builtin::System => Some(self.channels.system(&name)?),
            _ => {
                self.channels.flush_all()?;
                (name.is_empty() || self.channels.is_written(&name)).then_some(0)
            }
        };
        Ok(status.map_or(-1.0, f64::from))
    }

    fn sort(&mut self, by_key: bool, arguments: &[Expression]) -> Ran<Value> {
        let (source, target) = (
            self.array_argument(&arguments[0])?,
            self.array_argument(&arguments[arguments.len() - 1])?,
        );
        let mut values = if by_key {
            source.borrow().keys()
        } else {
            source.borrow().values().cloned().collect()
        };
        values.sort_by(sorting_order);
        self.fill(&target, values)
    }

    /// Makes `values` the whole of `array`, numbered from 1, and gives their count.
    pub(super) fn fill(&mut self, array: &SharedArray, values: Vec<Value>) -> Ran<Value> {
        let count = values.len();
        array.borrow_mut().clear();
        values.into_iter().for_each(|value| array.borrow_mut().push(value));
        let size = array.borrow().size();
        self.charge(size).map(|()| count.into())
    }

    fn format_time(&mut self, arguments: &[Expression]) -> Ran<Value> {
        let format = arguments
            .first()
            .map_or(Ok(DEFAULT_TIME_FORMAT.to_vec()), |format| self.text(format))?;
        let seconds =
            arguments.get(1).map_or(Ok(system::now().seconds as f64), |time| self.number(time))?;
        let in_utc = arguments.get(2).map_or(Ok(false), |flag| self.is_true(flag))?;
        let zone = if in_utc { crate::time_zone(Some(b"UTC")) } else { self.context.time_zone() };
        let mut text = Vec::new();
        if let Some(time) = zoned(Timestamp { seconds: seconds as i64, nanoseconds: 0 }, &zone) {
            strftime(&format, &time, TimeDialect::Library, &mut text)?;
        }
        Ok(text.into())
    }
}
