//! ripgrep's patterns, which are those of the regex crate.

use std::ops::Range;

use belay_gate::Task;
use memchr::memmem::Finder;
use regex_automata::{Anchored, Input, MatchKind};
use regex_syntax::ast::{self, Ast, ClassSetItem};
use regex_syntax::hir::translate::TranslatorBuilder;
use regex_syntax::hir::{self, Class, Hir, HirKind, Look};

use crate::matching::automaton::{Automaton, admit};
use crate::matching::{Bounds, RegexError, line_around};
use crate::support::aside::aside;
use crate::{Failure, Result};

/// A longer pattern may be slow to read: one wide class takes milliseconds to fold.
const LONG_PATTERN: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::search) enum CaseRule {
    Sensitive,
    Insensitive,
    /// Insensitive unless the pattern spells out a capital letter.
    Smart,
}

#[derive(Clone, Copy)]
pub(in crate::search) struct RustOptions {
    pub case: CaseRule,
    pub bounds: Bounds,
    pub multi_line: bool,
    pub dot_matches_newline: bool,
    pub unicode: bool,
}

pub(in crate::search) struct RustRegex {
    exact: Engine,
    /// The pattern without its Unicode word boundaries, at which the fast engines give up.
    loose: Option<Engine>,
    spans_lines: bool,
    task: Task,
}

enum Engine {
    Literal(Box<Finder<'static>>),
    Automaton(Box<Automaton>),
}

impl Engine {
    fn new(hir: Hir, task: &Task) -> Result<Self> {
        if let HirKind::Literal(hir::Literal(bytes)) = hir.kind() {
            return Ok(Self::Literal(Box::new(Finder::new(bytes).into_owned())));
        }
        match Automaton::new(hir, MatchKind::LeftmostFirst, b'\n', task) {
            Err(RegexError::TooBig) => {
                Err(Failure::fatal("the compiled regex exceeds the size limit"))
            }
            built => Ok(Self::Automaton(Box::new(built?))),
        }
    }

    fn find_at(&self, text: &[u8], from: usize, task: &Task) -> Result<Option<Range<usize>>> {
        Ok(match self {
            Self::Literal(finder) => {
                finder.find(&text[from..]).map(|at| from + at..from + at + finder.needle().len())
            }
            Self::Automaton(automaton) => automaton.find(&Input::new(text).range(from..), task)?,
        })
    }

    fn earliest_end(&self, text: &[u8], from: usize, task: &Task) -> Result<Option<usize>> {
        Ok(match self {
            Self::Literal(_) => self.find_at(text, from, task)?.map(|found| found.end),
            Self::Automaton(automaton) => {
                automaton.end(&Input::new(text).range(from..).earliest(true), task)?
            }
        })
    }
}

impl RustRegex {
    pub fn new(pattern: String, options: RustOptions, task: &Task) -> Result<Self> {
        let syntax = admit(pattern.as_bytes(), 128, task)?;
        let (read, _syntax) =
            aside(pattern.len() > LONG_PATTERN, task, move |_| (read(&pattern, options), syntax))?;
        let (hir, spans_lines) = read?;
        let needs_loose = !spans_lines && hir.properties().look_set().contains_word_unicode();
        let loose = needs_loose
            .then(|| Engine::new(rewritten(hir.clone(), without_word_boundary)?, task))
            .transpose()?;
        Ok(Self { exact: Engine::new(hir, task)?, loose, spans_lines, task: task.clone() })
    }

    /// Whether a match can hold a newline, so that a file must be searched whole.
    pub fn spans_lines(&self) -> bool {
        self.spans_lines
    }

    pub fn find_at(&self, text: &[u8], from: usize) -> Result<Option<Range<usize>>> {
        self.exact.find_at(text, from, &self.task)
    }

    pub fn find_lines(&self, lines: &[u8], mut from: usize) -> Result<Option<Range<usize>>> {
        let (first, task) = (self.loose.as_ref().unwrap_or(&self.exact), &self.task);
        while from <= lines.len()
            && let Some(end) = first.earliest_end(lines, from, task)?
        {
            let line = line_around(lines, end, b'\n');
            if self.loose.is_none()
                || self.exact.earliest_end(&lines[line.clone()], 0, task)?.is_some()
            {
                return Ok(Some(line));
            }
            from = line.end + 1;
        }
        Ok(None)
    }

    pub fn matches_from(
        &self,
        text: &[u8],
        from: usize,
    ) -> impl Iterator<Item = Result<Range<usize>>> {
        let is_inside = |found: &Range<usize>| found.start < text.len() || !text.ends_with(b"\n");
        let find = move |from| {
            let found = (from < text.len()).then(|| self.find_at(text, from))?;
            found.map(|found| found.filter(is_inside)).transpose()
        };
        std::iter::successors(find(from), move |found| {
            found.as_ref().ok().and_then(|found| find(found.end + usize::from(found.is_empty())))
        })
    }

    /// The lines that the next match touches, joined with those of later matches that adjoin them.
    pub fn find_spanned_lines(&self, text: &[u8], from: usize) -> Result<Option<Range<usize>>> {
        let last_byte = |found: &Range<usize>| found.end - usize::from(!found.is_empty());
        let mut matches = self.matches_from(text, from);
        let Some(first) = matches.next().transpose()? else { return Ok(None) };
        let mut end = line_around(text, last_byte(&first), b'\n').end;
        for found in matches {
            let found = found?;
            if text.get(end + 1..found.start).is_some_and(|gap| gap.contains(&b'\n')) {
                break;
            }
            if last_byte(&found) > end {
                end = line_around(text, last_byte(&found), b'\n').end;
            }
        }
        Ok(Some(line_around(text, first.start, b'\n').start..end))
    }

    /// Appends `template`, with `$1` and `$name` filled in from the match at `start`.
    pub fn expand(&self, text: &[u8], start: usize, template: &[u8], into: &mut Vec<u8>) -> Result {
        match &self.exact {
            Engine::Automaton(automaton) => {
                let input = Input::new(text).range(start..).anchored(Anchored::Yes);
                automaton
                    .captures(&input, &self.task)?
                    .interpolate_bytes_into(text, template, into);
            }
            Engine::Literal(finder) => {
                let group = |index, into: &mut Vec<u8>| {
                    into.extend(if index == 0 { finder.needle() } else { &[] })
                };
                regex_automata::util::interpolate::bytes(template, group, |_| None, into);
            }
        }
        Ok(())
    }
}

/// What is to be matched, and whether it can hold a newline.
fn read(pattern: &str, options: RustOptions) -> Result<(Hir, bool)> {
    let mut hir = parse(pattern, options)?;
    if !options.multi_line {
        hir = rewritten(hir, within_line)?;
    }
    let spans_lines =
        options.multi_line && rewritten(hir.clone(), within_line).ok().as_ref() != Some(&hir);
    let (before, after) = match options.bounds {
        Bounds::Anything => (Hir::empty(), Hir::empty()),
        Bounds::Word => {
            (Hir::look(Look::WordStartHalfUnicode), Hir::look(Look::WordEndHalfUnicode))
        }
        Bounds::Line => (Hir::look(Look::StartLF), Hir::look(Look::EndLF)),
    };
    Ok((Hir::concat(vec![before, hir, after]), spans_lines))
}

fn parse(pattern: &str, options: RustOptions) -> Result<Hir> {
    let ast = ast::parse::ParserBuilder::new()
        .nest_limit(100)
        .build()
        .parse(pattern)
        .map_err(Failure::fatal)?;
    let ignore_case = match options.case {
        CaseRule::Smart => ast::visit(&ast, Literals::default()) == Ok(true),
        case => case == CaseRule::Insensitive,
    };
    TranslatorBuilder::new()
        .utf8(false)
        .unicode(options.unicode)
        .multi_line(true)
        .case_insensitive(ignore_case)
        .dot_matches_new_line(options.multi_line && options.dot_matches_newline)
        .build()
        .translate(pattern, &ast)
        .map_err(Failure::fatal)
}

/// Finds whether a pattern has literal characters, none of them a capital.
#[derive(Default)]
struct Literals(Vec<char>);

impl ast::Visitor for Literals {
    type Output = bool;
    type Err = ();

    fn finish(self) -> std::result::Result<bool, ()> {
        Ok(!self.0.is_empty() && !self.0.into_iter().any(char::is_uppercase))
    }

    fn visit_pre(&mut self, ast: &Ast) -> std::result::Result<(), ()> {
        if let Ast::Literal(literal) = ast {
            self.0.push(literal.c);
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> std::result::Result<(), ()> {
        match item {
            ClassSetItem::Literal(literal) => self.0.push(literal.c),
            ClassSetItem::Range(range) => self.0.extend([range.start.c, range.end.c]),
            _ => {}
        }
        Ok(())
    }
}

fn rewritten(hir: Hir, leaf: fn(Hir) -> Result<Hir>) -> Result<Hir> {
    if hir.kind().subs().is_empty() {
        return leaf(hir);
    }
    let each =
        |subs: Vec<Hir>| subs.into_iter().map(|sub| rewritten(sub, leaf)).collect::<Result<_>>();
    Ok(match hir.into_kind() {
        HirKind::Repetition(outer) => Hir::repetition(hir::Repetition {
            sub: Box::new(rewritten(*outer.sub, leaf)?),
            ..outer
        }),
        HirKind::Capture(outer) => {
            Hir::capture(hir::Capture { sub: Box::new(rewritten(*outer.sub, leaf)?), ..outer })
        }
        HirKind::Concat(subs) => Hir::concat(each(subs)?),
        HirKind::Alternation(subs) => Hir::alternation(each(subs)?),
        _ => Hir::empty(),
    })
}

fn within_line(leaf: Hir) -> Result<Hir> {
    Ok(match leaf.kind() {
        HirKind::Literal(hir::Literal(bytes)) if bytes.contains(&b'\n') => {
            return Err(Failure::fatal(
                r"the literal \n is not allowed in a regex; -U lets a match span lines",
            ));
        }
        HirKind::Class(Class::Unicode(class)) => {
            let mut class = class.clone();
            class.difference(&hir::ClassUnicode::new([hir::ClassUnicodeRange::new('\n', '\n')]));
            Hir::class(Class::Unicode(class))
        }
        HirKind::Class(Class::Bytes(class)) => {
            let mut class = class.clone();
            class.difference(&hir::ClassBytes::new([hir::ClassBytesRange::new(b'\n', b'\n')]));
            Hir::class(Class::Bytes(class))
        }
        HirKind::Look(Look::Start) => Hir::look(Look::StartLF),
        HirKind::Look(Look::End) => Hir::look(Look::EndLF),
        _ => leaf,
    })
}

fn without_word_boundary(leaf: Hir) -> Result<Hir> {
    Ok(if leaf.properties().look_set().contains_word_unicode() { Hir::empty() } else { leaf })
}
