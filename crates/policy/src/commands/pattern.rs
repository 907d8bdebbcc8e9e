//! Matches one command pattern against a command.
//!
//! Every pattern is tried word for word, as written. One that tightens is also tried "respelled":
//! with both sides sorted into options and operands, so that their order and spelling do not
//! matter.

use bstr::ByteSlice;

use super::call::{Call, Invocation};
use super::words::{MOST_WORDS, split_words};
use crate::Rule;
use crate::glob::{self, Mode};
use crate::names::last_name;
use crate::rule::Dialect;

/// The word that stands for any number of words.
const ANY_WORDS: &[u8] = b"**";

pub(super) struct CommandPattern {
    program: Vec<u8>,
    /// A pattern for each argument, without a final `*`.
    arguments: Vec<Vec<u8>>,
    /// Any further words may follow.
    is_open: bool,
    /// An imported pattern for the whole command line. It replaces the word-for-word match.
    line: Option<Vec<u8>>,
    /// The rule tightens, so it is also tried respelled.
    any_spelling: bool,
    /// It is one of the preset's asks. Those are only tried respelled, since word for word the
    /// value of an option could be mistaken for an operand and cause a false ask.
    is_guard: bool,
}

impl CommandPattern {
    pub fn new(rule: &Rule) -> Option<CommandPattern> {
        let is_line = rule.dialect == Dialect::CommandLine;
        let line = is_line.then(|| glob::escape_except(rule.body(), "*?").into_bytes());
        let mut words = match &line {
            Some(line) => line.split_str(" ").take(MOST_WORDS).map(<[u8]>::to_vec).collect(),
            None => split_words(rule.body()).ok()?,
        };
        let ends_in_star = words.len() > 1 && words.pop_if(|last| last == b"*").is_some();
        let is_open = match &line {
            Some(line) => line.ends_with(b"*"),
            None => ends_in_star || words.len() == 1,
        };
        let mut words = words.into_iter();
        let program = words.next()?;
        Some(CommandPattern {
            program,
            arguments: words.collect(),
            is_open,
            line,
            any_spelling: rule.tightens(),
            is_guard: super::is_guard(rule),
        })
    }

    /// What the last name of any matching program starts with.
    pub fn name_start(&self) -> Vec<u8> {
        let spans_folders = self.line.is_some() && glob::has_wildcard(&self.program);
        if spans_folders || self.program.contains_str("**") {
            return Vec::new();
        }
        glob::literal_start(last_name(&self.program)).collect()
    }

    fn names_as_written(&self, program: &[u8]) -> bool {
        self.program == b"*" || glob::matches(&self.program, program, Mode::Path)
    }

    fn names_by_any_path(&self, program: &[u8]) -> bool {
        let name = last_name(&self.program);
        // `./scripts/*` is about a folder, not about every program.
        let is_about_folder = name.len() < self.program.len() && glob::has_wildcard(name);
        self.names_as_written(program)
            || !is_about_folder && glob::matches(name, last_name(program), Mode::Path)
    }

    fn names(&self, program: &[u8]) -> bool {
        if self.any_spelling {
            self.names_by_any_path(program)
        } else {
            self.names_as_written(program)
        }
    }

    pub fn matches<W: AsRef<[u8]>>(&self, command: &Invocation<W>) -> bool {
        let as_written = match &self.line {
            Some(line) => self.matches_line(line, command),
            None if !self.names(command.program) => return false,
            None if self.is_guard => false,
            None => self.progress_as_written(command.arguments).is_complete(),
        };
        as_written
            || self.judge_respelled(command, |wanted, call| self.matches_respelled(wanted, call))
    }

    fn matches_line<W: AsRef<[u8]>>(&self, line: &[u8], command: &Invocation<W>) -> bool {
        if !glob::has_wildcard(&self.program) && !self.names(command.program) {
            return false;
        }
        let matches = |text| {
            let mut patterns = [Some(line), line.strip_suffix(b" *")].into_iter().flatten();
            patterns.any(|pattern| glob::matches(pattern, text, Mode::Text))
        };
        let [as_written, by_last_name] = command.lines();
        matches(as_written)
            || self.any_spelling && by_last_name.len() < as_written.len() && matches(by_last_name)
    }

    fn progress_as_written<W: AsRef<[u8]>>(&self, arguments: &[W]) -> Progress<'_, Vec<u8>> {
        let mut progress = Progress::new(&self.arguments, self.is_open);
        for argument in arguments {
            if progress.is_settled() {
                break;
            }
            progress.take(argument.as_ref(), false);
        }
        progress
    }

    /// Calls `judge` with the sorted pattern and the sorted command, if this rule is tried
    /// respelled. Such a rule tightens, so a command with too many options to sort counts as a
    /// match.
    fn judge_respelled<W: AsRef<[u8]>>(
        &self,
        command: &Invocation<W>,
        judge: impl FnOnce(&Call, &Call) -> bool,
    ) -> bool {
        self.any_spelling && self.names(command.program) && {
            let words = self.arguments.iter().map(Vec::as_slice);
            let wanted = Call::parse(last_name(command.program), words);
            wanted.zip(command.call()).is_none_or(|(wanted, call)| judge(&wanted, call))
        }
    }

    fn matches_respelled(&self, wanted: &Call, call: &Call) -> bool {
        let has_each_option =
            wanted.flags.iter().all(|wanted| call.flags.iter().any(|flag| flag.satisfies(wanted)));
        // A pattern with no final `*` admits no other options, except those before the subcommand:
        // `git push` still matches `git -C dir push`.
        let has_no_other = call.flags.iter().all(|flag| {
            flag.is_leading
                && wanted.flags.iter().all(|wanted| !wanted.is_leading)
                && !wanted.operands.is_empty()
                || wanted.flags.iter().any(|wanted| flag.satisfies(wanted))
        });
        has_each_option && (self.is_open || has_no_other) && self.follow_operands(wanted, call).0
    }

    /// Whether the call's operands are the pattern's, and whether more words could make them so.
    fn follow_operands(&self, wanted: &Call, call: &Call) -> (bool, bool) {
        let patterns: Vec<&[u8]> = wanted.operands.iter().map(|operand| operand.text).collect();
        let mut progress = Progress::new(&patterns, self.is_open);
        for operand in &call.operands {
            if progress.is_settled() {
                break;
            }
            let may_be_value = operand.after_flag.is_some_and(|position| {
                let flag = &call.flags[position];
                self.is_open || !wanted.flags.iter().any(|wanted| flag.satisfies(wanted))
            });
            progress.take(operand.text, may_be_value);
        }
        (progress.is_complete(), progress.is_alive())
    }

    /// Whether this matches a command that starts with these words. `None` if that depends on the rest.
    pub fn matches_start<W: AsRef<[u8]>>(&self, start: &Invocation<W>) -> Option<bool> {
        if self.is_open && self.matches(start) {
            return Some(true);
        }
        let as_written = match &self.line {
            Some(line) => {
                let agrees =
                    |text: &[u8]| glob::literal_start(line).zip(text).all(|(a, &b)| a == b);
                start.lines().into_iter().any(agrees)
            }
            None => {
                self.names(start.program) && self.progress_as_written(start.arguments).is_alive()
            }
        };
        let respelled =
            self.judge_respelled(start, |wanted, call| self.follow_operands(wanted, call).1);
        (!as_written && !respelled).then_some(false)
    }
}

/// Every way in which a list of word patterns can have matched the words so far.
struct Progress<'a, P> {
    patterns: &'a [P],
    is_open: bool,
    /// Bit `n` is set if the first `n` patterns can account for the words.
    reached: u64,
}

impl<'a, P: AsRef<[u8]>> Progress<'a, P> {
    fn new(patterns: &'a [P], is_open: bool) -> Self {
        let mut progress = Progress { patterns, is_open, reached: 1 };
        progress.pass_empty_runs();
        progress
    }

    /// `**` may match no words, so reaching it also reaches the pattern after it.
    fn pass_empty_runs(&mut self) {
        for (position, pattern) in self.patterns.iter().enumerate() {
            if pattern.as_ref() == ANY_WORDS {
                self.reached |= (self.reached & 1 << position) << 1;
            }
        }
    }

    /// Goes on by one word. `may_skip` says that it might be an option's value, and no operand.
    fn take(&mut self, word: &[u8], may_skip: bool) {
        let mut next = if may_skip { self.reached } else { 0 };
        for (position, pattern) in self.patterns.iter().map(AsRef::as_ref).enumerate() {
            if self.reached & 1 << position != 0 && glob::matches(pattern, word, Mode::Text) {
                next |= 1 << (position + usize::from(pattern != ANY_WORDS));
            }
        }
        self.reached = next;
        self.pass_empty_runs();
    }

    fn is_complete(&self) -> bool {
        self.reached >> self.patterns.len() != 0
    }

    /// Whether some further words could still complete the match.
    fn is_alive(&self) -> bool {
        self.reached != 0
    }

    /// Whether no further word can change the result.
    fn is_settled(&self) -> bool {
        !self.is_alive() || self.is_open && self.is_complete()
    }
}
