//! The syntax tree. Nodes that may outlive their parent, on another thread, are shared.

mod command;
mod condition;
mod expression;
mod word;

use std::sync::Arc;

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

/// Roughly the memory that a node takes, for those that can outlive the rest of their tree.
#[derive(Debug, Default)]
pub struct Footprint {
    pub(crate) bytes: usize,
    /// Its here-documents whose bodies come after its own text.
    pub(crate) late_documents: Vec<Arc<HereDocument>>,
}

impl Footprint {
    pub fn total(&self) -> usize {
        let bodies = self.late_documents.iter().filter_map(|document| document.body.get());
        self.bytes + bodies.map(|(_, size)| size).sum::<usize>()
    }
}
