//! regex-automata, for every dialect, with searches that can be stopped.
//!
//! A search takes, at worst, the size of the pattern times the length of the text, and the
//! library's own cannot be interrupted. So they get only what is sure to be quick.

mod caches;
mod stepwise;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use belay_gate::{Lease, Limit, Task};
use caches::Caches;
use regex_automata::nfa::thompson::WhichCaptures;
use regex_automata::util::captures::Captures;
use regex_automata::{Input, MatchKind, meta};
use regex_syntax::hir::{Class, Hir, HirKind, Repetition};
use stepwise::Stepwise;

use super::RegexError;
use crate::support::aside::aside;

const MAX_BYTES: usize = 64 << 20;
/// In positions of the pattern times bytes of text. This much takes a second at the very worst.
const QUICK: usize = 100_000_000;
/// Less than this is not worth a look at the clock.
pub(crate) const TRIFLING: usize = 1 << 16;
/// An automaton of more [`weight`] than this may take longer to build than a run should overrun.
const HEAVY: usize = 50_000;
/// The library keeps the offsets of every group for every state. In groups times [`weight`].
const MAX_GROUP_TABLE: usize = 500_000;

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
    caches: Caches,
    /// Whether `quick` can tell where the groups of a match lie.
    knows_groups: bool,
    hir: Arc<Hir>,
    kind: MatchKind,
    line_end: u8,
    positions: usize,
    stepwise: OnceLock<Stepwise>,
    lease: Lease,
}

impl Automaton {
    pub fn new(hir: Hir, kind: MatchKind, line_end: u8, task: &Task) -> Result<Self> {
        let (weight, hir) = (weight(&hir), Arc::new(hir));
        // The library would find this out only after building as much as is allowed.
        if weight > MAX_BYTES / 8 {
            return Err(RegexError::TooBig);
        }
        let knows_groups = hir.properties().explicit_captures_len() * weight <= MAX_GROUP_TABLE;
        let config = meta::Config::new()
            .match_kind(kind)
            .which_captures(if knows_groups { WhichCaptures::All } else { WhichCaptures::Implicit })
            .auto_prefilter(kind == MatchKind::LeftmostFirst)
            .utf8_empty(false)
            .line_terminator(line_end)
            .onepass(false)
            .dfa(false)
            .hybrid_cache_capacity(caches::capacity(weight))
            .nfa_size_limit(Some(MAX_BYTES));
        let quick = build(&hir, task, |hir| {
            meta::Builder::new().configure(config).build_from_hir(hir).ok()
        })?;
        let lease = keep(quick.memory_usage(), task)?;
        let (positions, stepwise) = (positions(&hir), OnceLock::new());
        let caches = Caches::of(&quick);
        Ok(Self { quick, caches, knows_groups, hir, kind, line_end, positions, stepwise, lease })
    }

    /// Counts it however small it is, for one that will not outlive its run.
    pub fn count_fully(&mut self, task: &Task) -> Result<()> {
        self.caches.free_bytes = 0;
        Ok(self.lease.cover_exactly(self.quick.memory_usage(), task)?)
    }

    /// Where a match ends.
    #[inline]
    pub fn end(&self, input: &Input, task: &Task) -> Result<Option<usize>> {
        Ok(match self.is_quick(input, 1, task)? {
            false => self.stepwise(task)?.end(input, task)?,
            true => self.caches.lend(input.get_span().len(), task, |cache| {
                self.quick.search_half_with(cache, input).map(|found| found.offset())
            })?,
        })
    }

    #[inline]
    pub fn find(&self, input: &Input, task: &Task) -> Result<Option<Range<usize>>> {
        Ok(match self.is_quick(input, 1, task)? {
            false => self.stepwise(task)?.find(input, task)?,
            true => self.caches.lend(input.get_span().len(), task, |cache| {
                self.quick.search_with(cache, input).map(|found| found.range())
            })?,
        })
    }

    pub fn captures(&self, input: &Input, task: &Task) -> Result<Captures> {
        // Each step of the search may copy the offsets of all the groups.
        let step = 1 + self.hir.properties().explicit_captures_len() / 8;
        if !self.knows_groups || !self.is_quick(input, step, task)? {
            return Ok(self.stepwise(task)?.captures(input, task)?);
        }
        let mut captures = self.quick.create_captures();
        self.caches.lend(input.get_span().len(), task, |cache| {
            self.quick.search_captures_with(cache, input, &mut captures)
        })?;
        Ok(captures)
    }

    #[inline]
    fn is_quick(&self, input: &Input, step: usize, task: &Task) -> Result<bool> {
        let worst = self.positions.saturating_mul(step).saturating_mul(input.get_span().len());
        if worst > TRIFLING {
            task.check()?;
        }
        Ok(worst <= QUICK)
    }

    fn stepwise(&self, task: &Task) -> Result<&Stepwise> {
        if let Some(stepwise) = self.stepwise.get() {
            return Ok(stepwise);
        }
        let stepwise = Stepwise::new(
            &self.hir,
            self.kind,
            self.line_end,
            self.positions,
            self.caches.free_bytes,
            task,
        )?;
        Ok(self.stepwise.get_or_init(|| stepwise))
    }
}

/// Has the library `make` an automaton, which gives `None` if it would be too big.
fn build<T: Send + 'static>(
    hir: &Arc<Hir>,
    task: &Task,
    make: impl FnOnce(&Hir) -> Option<T> + Send + 'static,
) -> Result<T> {
    let (hir, weight) = (Arc::clone(hir), weight(hir));
    let scratch = keep((64 * weight).min(MAX_BYTES), task)?;
    let built = aside(weight > HEAVY, task, move |_| {
        let _scratch = scratch;
        make(&hir)
    });
    built?.ok_or(RegexError::TooBig)
}

/// Small automata are not counted, since they may be kept for later runs, of any session.
fn keep(bytes: usize, task: &Task) -> Result<Lease> {
    Ok(task.hold(bytes.saturating_sub(1 << 20))?)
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

/// Roughly how many steps from state to state its automaton has.
fn weight(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(Class::Unicode(class)) => class.ranges().len(),
        HirKind::Repetition(repetition) => {
            weight(&repetition.sub).saturating_mul(copies(repetition))
        }
        kind => kind.subs().iter().map(weight).fold(0, usize::saturating_add).max(1),
    }
}

fn copies(repetition: &Repetition) -> usize {
    repetition.max.unwrap_or(repetition.min).max(1) as usize
}
