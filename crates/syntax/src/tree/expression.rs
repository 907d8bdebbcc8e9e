//! Arithmetic expressions.

#[derive(Debug)]
pub enum Expression {
    Number(i64),
    Variable(Operand),
    Unary(UnaryOperator, Box<Expression>),
    /// Operators applied from left to right. Flat, so that a long sum is not a deep tree.
    Chain(Box<Expression>, Vec<(BinaryOperator, Expression)>),
    /// `condition ? then : otherwise`
    Choice(Box<[Expression; 3]>),
    Assign(Operand, Option<BinaryOperator>, Box<Expression>),
    /// `++` and `--`.
    Step {
        target: Operand,
        by: i64,
        yields_old: bool,
    },
}

/// A variable or an array element.
#[derive(Debug)]
pub struct Operand {
    pub name: Vec<u8>,
    pub subscript: Option<Box<OperandSubscript>>,
}

#[derive(Debug)]
pub struct OperandSubscript {
    pub text: Vec<u8>,
    /// Present when the text is a valid expression as it stands.
    pub parsed: Option<Expression>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UnaryOperator {
    Plus,
    Minus,
    Not,
    Complement,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BinaryOperator {
    Comma,
    Or,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
}
