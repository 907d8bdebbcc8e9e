//! A parsed awk program, with every name resolved to a slot.

use super::value::Value;
use crate::matching::Regex;

#[derive(Default)]
pub(super) struct Program {
    pub begin: Vec<Statement>,
    pub rules: Vec<Rule>,
    pub end: Vec<Statement>,
    /// There is a rule or an `END`, even an empty one.
    pub reads_input: bool,
    pub functions: Vec<Function>,
    /// The name of each global slot. The first are those of `Special::ALL`.
    pub globals: Vec<String>,
}

pub(super) struct Rule {
    pub pattern: Pattern,
    pub action: Statement,
}

pub(super) enum Pattern {
    Always,
    When(Expression),
    Range(Expression, Expression),
}

#[derive(Default)]
pub(super) struct Function {
    pub name: String,
    /// For each parameter, whether the function uses it as an array.
    pub array_parameters: Vec<bool>,
    pub body: Option<Statement>,
}

pub(super) enum Statement {
    Expression(Expression),
    Print(Vec<Expression>, Option<Redirection>),
    Printf(Vec<Expression>, Option<Redirection>),
    Block(Vec<Statement>),
    /// The branches of an `if` and its `else if`s, then the last `else`.
    If(Vec<(Expression, Statement)>, Option<Box<Statement>>),
    Loop(Box<Loop>),
    ForIn {
        key: Variable,
        array: Variable,
        body: Box<Statement>,
    },
    /// With no subscripts, deletes every element.
    Delete(Variable, Vec<Expression>),
    Break,
    Continue,
    Next,
    NextFile,
    Exit(Option<Expression>),
    Return(Option<Expression>),
}

pub(super) struct Loop {
    pub condition: Option<Expression>,
    /// False for `do`.
    pub tests_first: bool,
    pub body: Statement,
    pub step: Option<Statement>,
}

pub(super) struct Redirection {
    pub kind: OutputKind,
    pub name: Expression,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OutputKind {
    Truncate,
    Append,
    Command,
}

pub(super) enum Expression {
    Constant(Value),
    /// As a value, whether the record matches.
    Regex(Regex),
    Place(Place),
    /// Parentheses, which keep their content from being assigned to. Several items make a subscript.
    Group(Vec<Expression>),
    Assign(Place, Box<Expression>),
    Update(Place, Arithmetic, Box<Expression>),
    PostIncrement(Place, f64),
    Arithmetic(Arithmetic, Box<[Expression; 2]>),
    Compare(Comparison, Box<[Expression; 2]>),
    Matches(Box<[Expression; 2]>),
    Concatenate(Vec<Expression>),
    And(Vec<Expression>),
    Or(Vec<Expression>),
    Not(Box<Expression>),
    Conditional(Box<[Expression; 3]>),
    In(Vec<Expression>, Variable),
    Call(usize, Vec<Expression>),
    Builtin(Builtin, Vec<Expression>),
    Getline(GetlineSource, Option<Place>),
}

pub(super) enum GetlineSource {
    MainInput,
    File(Box<Expression>),
    Command(Box<Expression>),
}

pub(super) enum Place {
    Variable(Variable),
    Field(Box<Expression>),
    Element(Variable, Vec<Expression>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Variable {
    Global(usize),
    Local(usize),
    Special(Special),
}

/// The variables that the interpreter itself reads or sets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Special {
    FieldCount,
    RecordNumber,
    FileRecordNumber,
    FieldSeparator,
    RecordSeparator,
    RecordTerminator,
    OutputFieldSeparator,
    OutputRecordSeparator,
    SubscriptSeparator,
    ConversionFormat,
    OutputFormat,
    FileName,
    MatchStart,
    MatchLength,
    ArgumentCount,
    ArgumentIndex,
    Arguments,
    Environment,
}

impl Special {
    /// In the order of declaration, so that each one's number is its global slot.
    pub const ALL: [(&str, Self); 18] = [
        ("NF", Self::FieldCount),
        ("NR", Self::RecordNumber),
        ("FNR", Self::FileRecordNumber),
        ("FS", Self::FieldSeparator),
        ("RS", Self::RecordSeparator),
        ("RT", Self::RecordTerminator),
        ("OFS", Self::OutputFieldSeparator),
        ("ORS", Self::OutputRecordSeparator),
        ("SUBSEP", Self::SubscriptSeparator),
        ("CONVFMT", Self::ConversionFormat),
        ("OFMT", Self::OutputFormat),
        ("FILENAME", Self::FileName),
        ("RSTART", Self::MatchStart),
        ("RLENGTH", Self::MatchLength),
        ("ARGC", Self::ArgumentCount),
        ("ARGIND", Self::ArgumentIndex),
        ("ARGV", Self::Arguments),
        ("ENVIRON", Self::Environment),
    ];
}

impl Program {
    pub fn global(&self, name: &str) -> Option<Variable> {
        let slot = self.globals.iter().position(|known| known == name)?;
        Some(
            Special::ALL
                .get(slot)
                .map_or(Variable::Global(slot), |&(_, special)| Variable::Special(special)),
        )
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Comparison {
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    GreaterOrEqual,
    Greater,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Builtin {
    And,
    Asort,
    Asorti,
    Atan2,
    Close,
    Cos,
    Exp,
    Fflush,
    Gensub,
    Gsub,
    Index,
    Int,
    Length,
    Log,
    Lshift,
    Match,
    Or,
    Rand,
    Rshift,
    Sin,
    Split,
    Sprintf,
    Sqrt,
    Srand,
    Strftime,
    Strtonum,
    Sub,
    Substr,
    System,
    Systime,
    Tolower,
    Toupper,
    Xor,
}

impl Builtin {
    /// The function of this name, with the fewest and the most arguments that it takes.
    pub fn named(name: &str) -> Option<(Self, usize, usize)> {
        Some(match name {
            "and" => (Self::And, 2, usize::MAX),
            "asort" => (Self::Asort, 1, 2),
            "asorti" => (Self::Asorti, 1, 2),
            "atan2" => (Self::Atan2, 2, 2),
            "close" => (Self::Close, 1, 1),
            "cos" => (Self::Cos, 1, 1),
            "exp" => (Self::Exp, 1, 1),
            "fflush" => (Self::Fflush, 0, 1),
            "gensub" => (Self::Gensub, 3, 4),
            "gsub" => (Self::Gsub, 2, 3),
            "index" => (Self::Index, 2, 2),
            "int" => (Self::Int, 1, 1),
            "length" => (Self::Length, 0, 1),
            "log" => (Self::Log, 1, 1),
            "lshift" => (Self::Lshift, 2, 2),
            "match" => (Self::Match, 2, 3),
            "or" => (Self::Or, 2, usize::MAX),
            "rand" => (Self::Rand, 0, 0),
            "rshift" => (Self::Rshift, 2, 2),
            "sin" => (Self::Sin, 1, 1),
            "split" => (Self::Split, 2, 3),
            "sprintf" => (Self::Sprintf, 1, usize::MAX),
            "sqrt" => (Self::Sqrt, 1, 1),
            "srand" => (Self::Srand, 0, 1),
            "strftime" => (Self::Strftime, 0, 3),
            "strtonum" => (Self::Strtonum, 1, 1),
            "sub" => (Self::Sub, 2, 3),
            "substr" => (Self::Substr, 2, 3),
            "system" => (Self::System, 1, 1),
            "systime" => (Self::Systime, 0, 0),
            "tolower" => (Self::Tolower, 1, 1),
            "toupper" => (Self::Toupper, 1, 1),
            "xor" => (Self::Xor, 2, usize::MAX),
            _ => return None,
        })
    }

    pub fn takes_array_at(self, position: usize) -> bool {
        matches!(
            (self, position),
            (Self::Asort | Self::Asorti, _) | (Self::Split, 1) | (Self::Match, 2)
        )
    }
}
