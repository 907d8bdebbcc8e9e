//! Lists, pipelines, commands and redirections.

use std::sync::{Arc, OnceLock};

use super::{Arithmetic, Condition, Footprint, Index, Span, Word};

/// Commands joined by `;`, `&` or newlines.
#[derive(Debug, Default)]
pub struct List {
    pub items: Vec<Item>,
}

#[derive(Debug)]
pub enum Item {
    Foreground(AndOr),
    Background(Arc<AndOr>),
}

impl Item {
    pub fn and_or(&self) -> &AndOr {
        match self {
            Item::Foreground(and_or) => and_or,
            Item::Background(and_or) => and_or,
        }
    }
}

/// Pipelines joined by `&&` and `||`.
#[derive(Debug)]
pub struct AndOr {
    pub first: Pipeline,
    pub rest: Vec<(Connector, Pipeline)>,
    pub footprint: Footprint,
}

impl AndOr {
    /// The command, if there is just one and it is neither negated nor timed.
    pub fn only_command(&self) -> Option<&Command> {
        match (&self.first, self.rest.is_empty()) {
            (Pipeline { negated: false, timing: None, commands }, true) if commands.len() == 1 => {
                Some(&commands[0])
            }
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Connector {
    And,
    Or,
}

#[derive(Debug)]
pub struct Pipeline {
    pub negated: bool,
    pub timing: Option<Timing>,
    /// Empty after a lone `!` or `time`. `a |& b` is stored as `a 2>&1 | b`.
    pub commands: Vec<Arc<Command>>,
}

/// `time` or `time -p`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    Default,
    Portable,
}

#[derive(Debug)]
pub struct Command {
    pub kind: CommandKind,
    pub redirections: Vec<Redirection>,
    pub line: u32,
    pub span: Span,
}

#[derive(Debug)]
pub enum CommandKind {
    Simple(SimpleCommand),
    Group(List),
    Subshell(List),
    If(If),
    Loop(Loop),
    For(Box<For>),
    Select(Box<For>),
    ArithmeticFor(Box<ArithmeticFor>),
    Case(Box<Case>),
    Arithmetic(Box<Arithmetic>),
    Condition(Box<Condition>),
    Function(Arc<Function>),
    Coprocess { name: Vec<u8>, body: Arc<Command>, footprint: Footprint },
}

#[derive(Debug, Default)]
pub struct SimpleCommand {
    pub assignments: Vec<Assignment>,
    pub arguments: Vec<Argument>,
}

#[derive(Debug)]
pub enum Argument {
    Word(Word),
    /// An operand of `declare` and its kin, which is neither split nor globbed.
    Assignment(Box<Assignment>),
}

impl Argument {
    /// The argument as it was written.
    pub fn text(&self) -> &[u8] {
        match self {
            Argument::Word(word) => &word.text,
            Argument::Assignment(assignment) => &assignment.text,
        }
    }
}

/// `name=value`, `name[index]+=value` or `name=(elements)`.
#[derive(Debug)]
pub struct Assignment {
    pub name: Vec<u8>,
    pub index: Option<Box<Index>>,
    pub append: bool,
    pub value: AssignedValue,
    pub text: Vec<u8>,
}

#[derive(Debug)]
pub enum AssignedValue {
    Scalar(Word),
    Array(Vec<Element>),
}

/// `value` or `[index]=value` in an array literal.
#[derive(Debug)]
pub struct Element {
    pub index: Option<Box<Index>>,
    pub append: bool,
    pub value: Word,
}

#[derive(Debug)]
pub struct If {
    /// The condition and body of the `if` and of each `elif`.
    pub branches: Vec<(List, List)>,
    pub otherwise: Option<List>,
}

/// `while` or `until`.
#[derive(Debug)]
pub struct Loop {
    pub until: bool,
    pub condition: List,
    pub body: List,
}

/// `for` or `select` over words.
#[derive(Debug)]
pub struct For {
    pub variable: Vec<u8>,
    /// Without `in`, the positional parameters are used.
    pub words: Option<Vec<Word>>,
    pub body: List,
}

#[derive(Debug)]
pub struct ArithmeticFor {
    pub start: Arithmetic,
    pub condition: Arithmetic,
    pub step: Arithmetic,
    pub body: List,
}

#[derive(Debug)]
pub struct Case {
    pub subject: Word,
    pub arms: Vec<CaseArm>,
}

#[derive(Debug)]
pub struct CaseArm {
    pub patterns: Vec<Word>,
    pub body: List,
    pub end: ArmEnd,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ArmEnd {
    /// `;;`
    Stop,
    /// `;&`
    FallThrough,
    /// `;;&`
    TestNext,
}

#[derive(Debug)]
pub struct Function {
    pub name: Word,
    pub body: Command,
    pub footprint: Footprint,
}

#[derive(Debug)]
pub struct Redirection {
    pub descriptor: Descriptor,
    pub action: Redirect,
    pub line: u32,
}

impl Redirection {
    /// Whether it acts on descriptor 0.
    pub fn is_for_input(&self) -> bool {
        match (&self.descriptor, &self.action) {
            (Descriptor::Default, Redirect::File(mode, _)) => {
                matches!(mode, FileMode::Read | FileMode::ReadWrite)
            }
            (Descriptor::Default, action) => !matches!(action, Redirect::DuplicateOutput(_)),
            (descriptor, _) => *descriptor == Descriptor::Number(0),
        }
    }
}

/// What stands before a redirection's operator.
#[derive(Debug, PartialEq, Eq)]
pub enum Descriptor {
    Default,
    Number(u32),
    /// `{name}`: the shell picks a free number and stores it there.
    Variable(Vec<u8>),
}

#[derive(Debug)]
pub enum Redirect {
    File(FileMode, Word),
    /// `<&`
    DuplicateInput(Word),
    /// `>&`
    DuplicateOutput(Word),
    HereString(Word),
    HereDocument(Arc<HereDocument>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileMode {
    Read,
    Write,
    /// `>|`
    Clobber,
    Append,
    ReadWrite,
    /// `&>`
    WriteBoth,
    /// `&>>`
    AppendBoth,
}

impl FileMode {
    pub fn operator(self) -> &'static str {
        match self {
            FileMode::Read => "<",
            FileMode::Write => ">",
            FileMode::Clobber => ">|",
            FileMode::Append => ">>",
            FileMode::ReadWrite => "<>",
            FileMode::WriteBoth => "&>",
            FileMode::AppendBoth => "&>>",
        }
    }
}

#[derive(Debug)]
pub struct HereDocument {
    /// With its quotes removed.
    pub delimiter: Vec<u8>,
    /// A quoted delimiter turns expansion off.
    pub quoted: bool,
    pub strip_tabs: bool,
    /// The body and the memory that it takes, once the parser has reached the operator's line end.
    pub(crate) body: OnceLock<(Word, usize)>,
}

impl HereDocument {
    pub fn body(&self) -> &Word {
        &self.body.get_or_init(Default::default).0
    }
}
