//! Variables whose values are worked out when they are read.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use belay_gate::system;
use belay_syntax::print;

use super::{Flow, Frame, Shell};
use crate::expand::text::decimal;
use crate::state::{Attributes, Family, Value, Variable};

const NANOSECONDS: u64 = 1_000_000_000;

/// What `RANDOM` and `SECONDS` count from.
pub(super) struct Generators {
    /// Zero until the first use.
    seed: AtomicU32,
    started: u64,
    seconds_at_start: i64,
}

impl Generators {
    pub fn new() -> Self {
        Generators { seed: AtomicU32::new(0), started: system::ticks(), seconds_at_start: 0 }
    }

    /// The minimal standard generator, so that a seed gives the numbers that it gives in bash.
    fn next_random(&self) -> u32 {
        let seed = match self.seed.load(Relaxed) {
            0 => unpredictable(),
            seed => seed,
        };
        let next = (u64::from(seed) * 16_807 % 0x7FFF_FFFF) as u32;
        self.seed.store(next, Relaxed);
        ((next >> 16) ^ next) & 0x7FFF
    }
}

/// A subshell has random numbers of its own.
impl Clone for Generators {
    fn clone(&self) -> Self {
        Generators { seed: AtomicU32::new(0), ..*self }
    }
}

fn unpredictable() -> u32 {
    RandomState::new().hash_one(system::ticks()) as u32
}

fn machine_type() -> Vec<u8> {
    [system::uname().machine, b"-pc-".into(), system_type()].concat()
}

fn system_type() -> Vec<u8> {
    match system::uname().system.to_ascii_lowercase() {
        name if name == b"linux" => b"linux-gnu".into(),
        name => name,
    }
}

impl Shell {
    /// The variable `name`, if it is one of these. An ordinary variable of the name hides it.
    pub(super) fn dynamic_variable(&self, name: &[u8]) -> Option<Variable> {
        if let Some(text) = self.fixed_text(name) {
            return Some(Variable::new(Value::Text(text), Attributes::READONLY));
        }
        let value =
            self.changing_text(name).map(Value::Text).or_else(|| self.dynamic_array(name))?;
        Some(Variable::new(value, Attributes::NONE))
    }

    fn fixed_text(&self, name: &[u8]) -> Option<Vec<u8>> {
        Some(match name {
            b"UID" | b"EUID" => decimal(system::user_id()),
            b"PPID" => decimal(self.processes.host_parent),
            b"SHELLOPTS" => self.options.names(Family::Set),
            b"BASHOPTS" => self.options.names(Family::Shopt),
            _ => return None,
        })
    }

    fn changing_text(&self, name: &[u8]) -> Option<Vec<u8>> {
        Some(match name {
            b"_" => self.last_argument.clone(),
            b"LINENO" => decimal(self.line),
            b"RANDOM" => decimal(self.generators.next_random()),
            b"SRANDOM" => decimal(unpredictable()),
            b"SECONDS" => {
                let elapsed = (system::ticks() - self.generators.started) / NANOSECONDS;
                decimal(self.generators.seconds_at_start.wrapping_add_unsigned(elapsed))
            }
            b"EPOCHSECONDS" => decimal(system::now().seconds),
            b"EPOCHREALTIME" => {
                let now = system::now();
                format!("{}.{:06}", now.seconds, now.nanoseconds / 1000).into()
            }
            b"BASHPID" => decimal(self.process.id),
            b"BASH_ARGV0" => self.name.to_vec(),
            b"BASH_SUBSHELL" => decimal(self.subshell_depth),
            b"BASH_COMMAND" => {
                self.traced_command.as_deref().map(print::command).unwrap_or_default()
            }
            b"HOSTNAME" => system::uname().node,
            b"HOSTTYPE" => system::uname().machine,
            b"MACHTYPE" => machine_type(),
            b"OSTYPE" => system_type(),
            _ => return None,
        })
    }

    fn dynamic_array(&self, name: &[u8]) -> Option<Value> {
        let stack = |field: fn(&Frame) -> Vec<u8>| Value::list(self.frames.iter().rev().map(field));
        Some(match name {
            b"PIPESTATUS" => Value::list(self.pipe_status.iter().copied().map(decimal)),
            b"FUNCNAME" if self.variables.function_scope() > 0 => {
                stack(|frame| frame.name().to_vec())
            }
            b"BASH_SOURCE" => stack(|frame| frame.file.to_vec()),
            b"BASH_LINENO" => stack(|frame| decimal(frame.called_at)),
            b"DIRSTACK" => Value::list(self.folders()),
            b"GROUPS" => Value::list([decimal(system::group_id())]),
            b"BASH_VERSINFO" => {
                let numbers = ["5", "2", "15", "1", "release"].map(Vec::from);
                Value::list(numbers.into_iter().chain([machine_type()]))
            }
            _ => return None,
        })
    }

    /// Says whether the assignment was to one of these, and so has been dealt with.
    pub(super) fn assign_dynamic(&mut self, name: &[u8], value: &[u8]) -> Flow<bool> {
        match name {
            b"RANDOM" => {
                const SEED_FOR_ZERO: u32 = 123_459_876;
                let seed = self.evaluate_text(value)? as u32;
                self.generators.seed.store(if seed == 0 { SEED_FOR_ZERO } else { seed }, Relaxed);
            }
            b"SECONDS" => {
                self.generators.seconds_at_start = self.evaluate_text(value)?;
                self.generators.started = system::ticks();
            }
            b"BASH_ARGV0" => self.name = value.into(),
            b"_" => self.last_argument = value.to_vec(),
            b"LINENO" | b"SRANDOM" | b"EPOCHSECONDS" | b"EPOCHREALTIME" | b"BASHPID" => {}
            b"PIPESTATUS" | b"FUNCNAME" | b"BASH_SOURCE" | b"BASH_LINENO" | b"GROUPS" => {}
            _ if self.fixed_text(name).is_some() => return self.refuse_readonly(name),
            _ => return Ok(false),
        }
        Ok(true)
    }
}
