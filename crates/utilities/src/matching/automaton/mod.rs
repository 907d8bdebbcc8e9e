//! regex-automata, for every dialect, with searches that can be stopped.
//!
//! A search takes, at worst, the size of the pattern times the length of the text, and the
//! library's own cannot be interrupted. So they get only what is sure to be quick.

mod stepwise;

use std::ops::Range;
use std::sync::OnceLock;

use belay_gate::{Lease, Limit, Task};
use regex_automata::util::captures::Captures;
use regex_automata::{Input, MatchKind, meta};
use regex_syntax::hir::{Class, Hir, HirKind, Repetition};
use stepwise::Stepwise;

use super::RegexError;

const MAX_BYTES: usize = 64 << 20;
/// In positions of the pattern times bytes of text. This much takes a second at the very worst.
const QUICK: usize = 100_000_000;
/// Less than this is not worth a look at the clock.
const TRIFLING: usize = 1 << 16;

type Result<T> = std::result::Result<T, RegexError>;

/// Makes room for compiling `pattern`, each plain byte of which takes `per_byte`.
pub(crate) fn admit(pattern: &[u8], per_byte: usize, task: &Task) -> Result<Lease> {
    task.within(Limit::RegexSize, pattern.len())?;
    if pattern.len() < 1024 {
        return Ok(Lease::default());
    }
    let cost = |pair: &[u8]| match pair {
        // A class of Unicode characters is a table of hundreds of ranges.
        [b'\\', b'w' | b'W' | b'p' | b'P' | b'd' | b'D'] | [b'[', b':'] => 16 << 10,
        [b'.' | b'[' | b'(' | b'|' | b'*' | b'+' | b'?' | b'\\' | b'\n', _] => 256,
        _ => per_byte,
    };
    Ok(task.hold(pattern.windows(2).map(cost).sum())?)
}

#[derive(Debug)]
pub(crate) struct Automaton {
    quick: meta::Regex,
    hir: Hir,
    kind: MatchKind,
    line_end: u8,
    positions: usize,
    stepwise: OnceLock<Result<Stepwise>>,
    _lease: Lease,
}

impl Automaton {
    pub fn new(hir: Hir, kind: MatchKind, line_end: u8, task: &Task) -> Result<Self> {
        // The library would find this out only after building as much as is allowed.
        if least_bytes(&hir) > MAX_BYTES {
            return Err(RegexError::TooBig);
        }
        let config = meta::Config::new()
            .match_kind(kind)
            .auto_prefilter(kind == MatchKind::LeftmostFirst)
            .utf8_empty(false)
            .line_terminator(line_end)
            .onepass(false)
            .dfa(false)
            .nfa_size_limit(Some(MAX_BYTES));
        let built = meta::Builder::new().configure(config).build_from_hir(&hir);
        let quick = built.map_err(|_| RegexError::TooBig)?;
        // Small ones are kept for later runs, of any session.
        let _lease = task.hold(quick.memory_usage().saturating_sub(1 << 20))?;
        let (positions, stepwise) = (positions(&hir), OnceLock::new());
        Ok(Self { quick, hir, kind, line_end, positions, stepwise, _lease })
    }

    /// Where a match ends.
    #[inline]
    pub fn end(&self, input: &Input, task: &Task) -> Result<Option<usize>> {
        Ok(match self.stepwise_for(input, task)? {
            Some(stepwise) => stepwise.end(input, task)?,
            None => self.quick.search_half(input).map(|found| found.offset()),
        })
    }

    #[inline]
    pub fn find(&self, input: &Input, task: &Task) -> Result<Option<Range<usize>>> {
        Ok(match self.stepwise_for(input, task)? {
            Some(stepwise) => stepwise.find(input, task)?,
            None => self.quick.search(input).map(|found| found.range()),
        })
    }

    pub fn captures(&self, input: &Input, task: &Task) -> Result<Captures> {
        let mut captures = self.quick.create_captures();
        match self.stepwise_for(input, task)? {
            Some(stepwise) => stepwise.captures(input, &mut captures, task)?,
            None => self.quick.search_captures(input, &mut captures),
        }
        Ok(captures)
    }

    #[inline]
    fn stepwise_for(&self, input: &Input, task: &Task) -> Result<Option<&Stepwise>> {
        let worst = self.positions.saturating_mul(input.get_span().len());
        if worst > TRIFLING {
            task.check()?;
        }
        if worst <= QUICK {
            return Ok(None);
        }
        let build = || Stepwise::new(&self.hir, self.kind, self.line_end, self.positions);
        self.stepwise.get_or_init(build).as_ref().map(Some).map_err(|error| *error)
    }
}

/// In how many places a search may be at once.
fn positions(hir: &Hir) -> usize {
    let properties = hir.properties();
    match hir.kind() {
        // A choice of plain texts becomes a tree, in which each start leads one way.
        _ if properties.is_alternation_literal() => properties.maximum_len().unwrap_or(1),
        HirKind::Repetition(repetition) => {
            positions(&repetition.sub).saturating_mul(copies(repetition))
        }
        kind => kind.subs().iter().map(positions).fold(1, usize::saturating_add),
    }
}

/// Less than its automaton would take.
fn least_bytes(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Class(Class::Unicode(class)) => size_of_val(class.ranges()),
        HirKind::Repetition(repetition) => {
            least_bytes(&repetition.sub).saturating_mul(copies(repetition))
        }
        kind => kind.subs().iter().map(least_bytes).fold(0, usize::saturating_add),
    }
}

fn copies(repetition: &Repetition) -> usize {
    repetition.max.unwrap_or(repetition.min).max(1) as usize
}
