//! Variables whose values are worked out when they are read.

use std::borrow::Cow;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use belay_gate::system;

use super::trap::Running;
use super::{Flow, Frame, Location, Shell};
use crate::expand::text::{decimal, parse_number};
use crate::state::{Attributes, Family, Key, Value, Variable};

const NANOSECONDS: u64 = 1_000_000_000;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// It never changes by itself, so it can become an ordinary variable.
    Constant,
    Changing,
    /// It changes too, and a listing shows no value for it.
    Fleeting,
}

use Kind::{Changing, Constant, Fleeting};

/// Each with its attributes, in the letters of `declare`.
const DYNAMICS: [(&str, &str, Kind); 29] = [
    ("BASHOPTS", "r", Constant),
    ("BASHPID", "i", Fleeting),
    ("BASH_ALIASES", "", Changing),
    ("BASH_ARGV0", "", Fleeting),
    ("BASH_CMDS", "", Changing),
    ("BASH_COMMAND", "", Fleeting),
    ("BASH_LINENO", "", Changing),
    ("BASH_SOURCE", "", Changing),
    ("BASH_SUBSHELL", "", Fleeting),
    ("BASH_VERSINFO", "r", Constant),
    ("DIRSTACK", "", Changing),
    ("EPOCHREALTIME", "", Fleeting),
    ("EPOCHSECONDS", "", Fleeting),
    ("EUID", "ir", Constant),
    ("FUNCNAME", "", Changing),
    ("GROUPS", "", Changing),
    ("HOSTNAME", "", Constant),
    ("HOSTTYPE", "", Constant),
    ("LINENO", "", Fleeting),
    ("MACHTYPE", "", Constant),
    ("OSTYPE", "", Constant),
    ("PIPESTATUS", "", Changing),
    ("PPID", "ir", Constant),
    ("RANDOM", "i", Fleeting),
    ("SECONDS", "i", Fleeting),
    ("SHELLOPTS", "r", Constant),
    ("SRANDOM", "i", Fleeting),
    ("UID", "ir", Constant),
    ("_", "", Changing),
];

/// Whether `name` is one of the associative arrays among these.
pub(super) fn is_table(name: &[u8]) -> bool {
    matches!(name, b"BASH_ALIASES" | b"BASH_CMDS")
}

fn attributes_in(letters: &str) -> Attributes {
    Attributes::matching(|letter| letters.as_bytes().contains(&letter))
}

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
        let position = self.dynamic_position(name)?;
        let mut attributes = attributes_in(DYNAMICS[position].1);
        if self.exported_dynamics & (1 << position) != 0 {
            attributes = attributes | Attributes::EXPORT;
        }
        let text = self.fixed_text(name).or_else(|| self.changing_text(name));
        Some(Variable::new(text.map(Value::Text).or_else(|| self.dynamic_array(name))?, attributes))
    }

    fn dynamic_position(&self, name: &[u8]) -> Option<usize> {
        // Every variable that is not set comes this way, and most start with a small letter.
        if name.first()?.is_ascii_lowercase() {
            return None;
        }
        let position = DYNAMICS.iter().position(|(known, ..)| known.as_bytes() == name)?;
        (self.unset_dynamics & (1 << position) == 0).then_some(position)
    }

    pub(crate) fn is_dynamic(&self, name: &[u8]) -> bool {
        self.variables.get(name).is_none() && self.dynamic_position(name).is_some()
    }

    /// Whether `name` is one that changes by itself, which storing a value would put a stop to.
    pub(crate) fn keeps_changing(&self, name: &[u8]) -> bool {
        self.dynamic_position(name).is_some_and(|position| DYNAMICS[position].2 != Constant)
            && self.variables.get(name).is_none()
    }

    pub(crate) fn export_dynamic(&mut self, name: &[u8], on: bool) {
        let bit = self.dynamic_position(name).map_or(0, |position| 1 << position);
        self.exported_dynamics =
            if on { self.exported_dynamics | bit } else { self.exported_dynamics & !bit };
    }

    /// The present values of those that have been exported.
    pub(super) fn dynamic_environment(&self) -> impl Iterator<Item = (Vec<u8>, Vec<u8>)> {
        let exported = (0..)
            .zip(&DYNAMICS)
            .filter(|(position, _)| self.exported_dynamics & (1 << position) != 0);
        let names =
            exported.map(|(_, (name, ..))| name.as_bytes()).filter(|name| self.is_dynamic(name));
        names.filter_map(|name| Some((name.to_vec(), self.changing_text(name)?)))
    }

    /// Keeps what the environment had under these names from hiding them.
    pub(super) fn import_dynamics(&mut self) {
        if let Some(seconds) = self.variables.text(b"SECONDS").and_then(parse_number) {
            self.generators.seconds_at_start = seconds;
        }
        for (name, ..) in DYNAMICS.iter().filter(|(.., kind)| *kind == Fleeting) {
            if self.variables.get(name.as_bytes()).is_some() {
                self.variables.unset(name.as_bytes());
            }
        }
        for family in [Family::Set, Family::Shopt] {
            let Some(names) = self.variables.text(family.variable()) else { continue };
            for entry in names.split(|byte| *byte == b':').filter_map(|name| family.find(name)) {
                self.options.switch(entry, true);
            }
        }
        self.update_option_lists();
    }

    /// Makes `name` an ordinary variable with no value, and says whether it may be.
    pub(crate) fn unset_dynamic(&mut self, name: &[u8]) -> bool {
        match (name, self.dynamic_position(name)) {
            (b"BASH_SOURCE" | b"BASH_LINENO", _) => return false,
            (b"_" | b"PIPESTATUS", _) | (_, None) => {}
            (_, Some(position)) => self.unset_dynamics |= 1 << position,
        }
        true
    }

    /// Every visible variable, these included, by name.
    pub(crate) fn all_variables(&self) -> Vec<(&[u8], Cow<'_, Variable>)> {
        let dynamic = DYNAMICS.iter().filter(|(name, ..)| self.is_dynamic(name.as_bytes()));
        let dynamic = dynamic.filter_map(|(name, letters, kind)| {
            let variable = match *kind == Fleeting {
                true => Variable::new(Value::Unset, attributes_in(letters)),
                false => self.dynamic_variable(name.as_bytes())?,
            };
            Some((name.as_bytes(), Cow::Owned(variable)))
        });
        let stored =
            self.variables.sorted().into_iter().map(|(name, each)| (name, Cow::Borrowed(each)));
        let mut all: Vec<_> = stored.chain(dynamic).collect();
        all.sort_by_key(|(name, _)| *name);
        all
    }

    /// Once exported, `SHELLOPTS` and `BASHOPTS` are stored, and have to follow the options.
    pub(crate) fn update_option_lists(&mut self) {
        for family in [Family::Set, Family::Shopt] {
            if self.variables.get(family.variable()).is_some() {
                let list = self.variables.set(family.variable(), self.options.names(family));
                list.attributes = list.attributes | Attributes::READONLY;
            }
        }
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
            b"BASH_COMMAND" => self.traced_command.as_ref().map(Running::text).unwrap_or_default(),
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
            b"DIRSTACK" => Value::list(self.folders().map(<[u8]>::to_vec)),
            b"BASH_ALIASES" => {
                Value::table(self.aliases.iter().map(|(name, text)| (name.clone(), text.clone())))
            }
            b"BASH_CMDS" => Value::table(
                self.hashed
                    .listed()
                    .into_iter()
                    .filter_map(|(name, _)| Some((name.to_vec(), self.hashed_file(name)?))),
            ),
            b"GROUPS" => Value::list([decimal(system::group_id())]),
            b"BASH_VERSINFO" => {
                let numbers = ["5", "2", "15", "1", "release"].map(Vec::from);
                Value::list(numbers.into_iter().chain([machine_type()]))
            }
            _ => return None,
        })
    }

    /// Says whether the assignment was to one of these, and so has been dealt with.
    pub(super) fn assign_dynamic(
        &mut self,
        location: &Location,
        value: &[u8],
        append: bool,
    ) -> Flow<bool> {
        let name = &*location.name;
        let Some(position) = self.dynamic_position(name) else { return Ok(false) };
        match name {
            b"BASH_ALIASES" if let Some(Key::Text(alias)) = &location.key => {
                self.make_room_in_tables(alias.len() + value.len())?;
                Arc::make_mut(&mut self.aliases).insert(alias.clone(), value.to_vec());
            }
            b"BASH_CMDS" if let Some(Key::Text(command)) = &location.key => {
                self.hash_as(command, Some(value))?
            }
            b"DIRSTACK" => {
                if let Some(Key::Index(index @ 1..)) = location.key
                    && index as usize <= self.saved_folders.len()
                {
                    self.make_room_in_tables(value.len())?;
                    self.saved_folders[index as usize - 1] = value.to_vec();
                }
            }
            b"RANDOM" => {
                const SEED_FOR_ZERO: u32 = 123_459_876;
                let seed = self.evaluate_text(value)? as u32;
                self.generators.seed.store(if seed == 0 { SEED_FOR_ZERO } else { seed }, Relaxed);
            }
            b"SECONDS" => {
                let old = if append { self.number_at(location)? } else { 0 };
                self.generators.seconds_at_start = old.wrapping_add(self.evaluate_text(value)?);
                self.generators.started = system::ticks();
            }
            b"BASH_ARGV0" => self.name = value.into(),
            b"_" => self.last_argument = value.to_vec(),
            _ if DYNAMICS[position].2 != Constant => {}
            _ if DYNAMICS[position].1.contains('r') => return self.refuse_readonly(name),
            _ => return Ok(false),
        }
        Ok(true)
    }
}
