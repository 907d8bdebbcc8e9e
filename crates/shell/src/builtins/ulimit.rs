//! `ulimit`. The limits belong to the shell, and take effect in the programs that it starts.

use std::sync::Arc;

use belay_gate::resources::{self, Limit, UNLIMITED};
use belay_gate::{Errno, Error};
use bstr::ByteSlice;

use super::Call;
use super::call::{for_each, print_lines};
use crate::interpreter::{Flow, Shell};
use crate::state::Flag;

struct Kind {
    letter: u8,
    name: &'static str,
    unit: &'static str,
}

const fn kind(letter: u8, name: &'static str, unit: &'static str) -> Kind {
    Kind { letter, name, unit }
}

/// In the order of `ulimit -a`.
const KINDS: &[Kind] = &[
    kind(b'R', "real-time non-blocking time", "microseconds"),
    kind(b'c', "core file size", "blocks"),
    kind(b'd', "data seg size", "kbytes"),
    kind(b'e', "scheduling priority", ""),
    kind(b'f', "file size", "blocks"),
    kind(b'i', "pending signals", ""),
    kind(b'l', "max locked memory", "kbytes"),
    kind(b'm', "max memory size", "kbytes"),
    kind(b'n', "open files", ""),
    kind(b'p', "pipe size", "512 bytes"),
    kind(b'q', "POSIX message queues", "bytes"),
    kind(b'r', "real-time priority", ""),
    kind(b's', "stack size", "kbytes"),
    kind(b't', "cpu time", "seconds"),
    kind(b'u', "max user processes", ""),
    kind(b'v', "virtual memory", "kbytes"),
    kind(b'x', "file locks", ""),
];

/// The largest write to a pipe that is never split. It cannot be changed.
const PIPE_SIZE: Limit = Limit { soft: 4096, hard: 4096 };

#[derive(Default)]
struct Request<'a> {
    soft: bool,
    hard: bool,
    all: bool,
    /// Each with its new value, unless it is to be shown.
    kinds: Vec<(&'static Kind, Option<&'a [u8]>)>,
}

pub(super) fn ulimit(shell: &mut Shell, call: &Call) -> Flow {
    let request = Request::parse(shell, call)?;
    if request.all {
        return print_lines(shell, known_kinds().map(|kind| request.line(shell, kind, true)));
    }
    for_each(shell, &request.kinds, |shell, &(kind, value)| match value {
        Some(value) => request.set(shell, call, kind, value),
        None => print_lines(shell, [request.line(shell, kind, request.kinds.len() > 1)]),
    })
}

fn known_kinds() -> impl Iterator<Item = &'static Kind> {
    KINDS.iter().filter(|kind| kind.letter == b'p' || resources::by_letter(kind.letter).is_some())
}

impl<'a> Request<'a> {
    /// Each letter's value is optional, which [`Call::parse`] cannot express.
    fn parse(shell: &Shell, call: &Call<'a>) -> Flow<Self> {
        let (mut request, mut rest) = (Self::default(), call.arguments());
        let is_option = |word: &&Vec<u8>| matches!(word[..], [b'-', _, ..]);
        while let Some(word) = rest.first().filter(is_option) {
            rest = &rest[1..];
            if word == b"--" {
                break;
            }
            let mut letters = &word[1..];
            while let Some(&letter) = letters.split_off_first() {
                match letter {
                    b'S' => request.soft = true,
                    b'H' => request.hard = true,
                    b'a' => request.all = true,
                    _ if let Some(kind) = known_kinds().find(|kind| kind.letter == letter) => {
                        let value = match std::mem::take(&mut letters) {
                            [] if rest.first().filter(is_option).is_some() => None,
                            [] => rest.split_off_first().map(Vec::as_slice),
                            attached => Some(attached),
                        };
                        request.kinds.push((kind, value));
                    }
                    _ => {
                        let problem = format_args!("-{}: invalid option", char::from(letter));
                        return call.misuse(shell, problem);
                    }
                }
            }
        }
        if request.kinds.is_empty() {
            request
                .kinds
                .extend(KINDS.iter().find(|kind| kind.letter == b'f').map(|it| (it, None)));
        }
        if let Some((_, value @ None)) = request.kinds.last_mut() {
            *value = rest.first().map(Vec::as_slice);
        }
        Ok(request)
    }

    fn line(&self, shell: &Shell, kind: &Kind, is_labelled: bool) -> String {
        let Limit { soft, hard } = kind.limit(shell);
        let amount = match if self.hard && !self.soft { hard } else { soft } {
            UNLIMITED => "unlimited".into(),
            amount => (amount / kind.scale(shell)).to_string(),
        };
        let comma = if kind.unit.is_empty() { "" } else { ", " };
        let unit = format!("({}{comma}-{}) ", kind.unit, char::from(kind.letter));
        if is_labelled { format!("{:<20} {unit:>20}{amount}", kind.name) } else { amount }
    }

    fn set(&self, shell: &mut Shell, call: &Call, kind: &Kind, text: &[u8]) -> Flow {
        let old = kind.limit(shell);
        let amount = match text {
            b"unlimited" => UNLIMITED,
            b"soft" => old.soft,
            b"hard" => old.hard,
            _ if text.is_empty() || !text.iter().all(u8::is_ascii_digit) => {
                return call.reject(shell, text, "invalid number");
            }
            _ => {
                let count = text.to_str_lossy().parse::<u64>().ok();
                let amount = count.and_then(|count| count.checked_mul(kind.scale(shell)));
                amount.map_or_else(|| call.reject(shell, text, "limit out of range"), Ok)?
            }
        };
        let new = Limit {
            soft: if self.soft || !self.hard { amount } else { old.soft },
            hard: if self.hard || !self.soft { amount } else { old.hard },
        };
        let errno = match resources::by_letter(kind.letter).filter(|_| new.soft <= new.hard) {
            None => Errno::INVAL,
            // Not even for root: a confined program has given up that right.
            Some(_) if new.hard > old.hard => Errno::PERM,
            Some(resource) => {
                let limits = Arc::make_mut(&mut shell.resource_limits);
                limits.retain(|(other, _)| *other != resource);
                limits.push((resource, new));
                return Ok(0);
            }
        };
        call.fail(shell, format_args!("{}: cannot modify limit: {}", kind.name, Error::Os(errno)))
    }
}

impl Kind {
    fn limit(&self, shell: &Shell) -> Limit {
        let Some(resource) = resources::by_letter(self.letter) else { return PIPE_SIZE };
        let own = shell.resource_limits.iter().find(|(set, _)| *set == resource);
        own.map_or_else(|| resources::limit_of(resource), |(_, limit)| *limit)
    }

    fn scale(&self, shell: &Shell) -> u64 {
        match self.unit {
            "blocks" if shell.options.has(Flag::Posix) => 512,
            "blocks" | "kbytes" => 1024,
            "512 bytes" => 512,
            _ => 1,
        }
    }
}
