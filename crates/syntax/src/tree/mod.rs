//! The syntax tree. Nodes that may outlive their parent, on another thread, are shared.

mod command;
mod condition;
mod expression;
mod word;

pub use command::*;
pub use condition::*;
pub use expression::*;
pub use word::*;

/// A range of bytes in the script. Inside backquotes and here-documents it counts from their start.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}
