//! A parsed sed script.

use indexmap::IndexSet;

use crate::matching::{Case, Regex};

#[derive(Default)]
pub(super) struct Script {
    pub commands: Vec<Command>,
    /// The script began with a `#n` line.
    pub quiet: bool,
    /// The files that `w`, `W` and `s///w` name. Commands refer to them by index.
    pub written_files: IndexSet<Vec<u8>>,
    /// The files that `R` names.
    pub read_files: IndexSet<Vec<u8>>,
}

pub(super) struct Command {
    pub selection: Selection,
    pub negated: bool,
    pub action: Action,
}

pub(super) enum Selection {
    All,
    One(Address),
    Range(Address, RangeEnd),
}

pub(super) enum Address {
    Line(u64),
    Step {
        first: u64,
        step: u64,
    },
    Last,
    /// `None` is the empty pattern, which stands for the last one used.
    Pattern(Option<Regex>),
}

pub(super) enum RangeEnd {
    At(Address),
    After(u64),
    MultipleOf(u64),
}

pub(super) enum Action {
    /// `{`, with the index of the command that follows its `}`.
    Block(usize),
    Branch(BranchIf, usize),
    Append(Vec<u8>),
    Insert(Vec<u8>),
    Change(Vec<u8>),
    AppendFile(Vec<u8>),
    /// `0r`.
    InsertFile(Vec<u8>),
    AppendLineOf(usize),
    Write(usize),
    WriteFirstLine(usize),
    Delete,
    DeleteFirstLine,
    Print,
    PrintFirstLine,
    PrintLineNumber,
    PrintFileName,
    List(Option<u64>),
    Next,
    AppendNext,
    CopyToHold,
    AppendToHold,
    CopyFromHold,
    AppendFromHold,
    Exchange,
    Clear,
    Quit {
        print: bool,
        status: u8,
    },
    Substitute(Box<Substitution>),
    /// A `y` of single bytes, with what each becomes.
    MapBytes(Box<[u8; 256]>),
    /// In the order of the characters that are replaced.
    Transliterate(Vec<(Vec<u8>, Vec<u8>)>),
}

#[derive(Clone, Copy)]
pub(super) enum BranchIf {
    Always,
    Substituted,
    NotSubstituted,
}

#[derive(Default)]
pub(super) struct Substitution {
    pub pattern: Option<Regex>,
    pub replacement: Vec<Part>,
    /// The first match to replace, counted from 1.
    pub occurrence: u64,
    pub global: bool,
    pub print: bool,
    pub write: Option<usize>,
}

pub(super) enum Part {
    Text(Vec<u8>),
    Group(usize),
    /// `\U`, `\L`, or with `None`, `\E`.
    CaseFromHere(Option<Case>),
    /// `\u` or `\l`.
    CaseOfNext(Case),
}

impl Substitution {
    pub fn highest_group(&self) -> usize {
        let group = |part: &Part| if let Part::Group(number) = part { *number } else { 0 };
        self.replacement.iter().map(group).max().unwrap_or(0)
    }
}
