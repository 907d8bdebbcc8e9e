//! The bash grammar over bytes: a parser, the tree it builds, a visitor and a printer. No I/O.

#![forbid(unsafe_code)]
#![forbid(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]

mod error;
mod parser;
pub mod print;
pub mod tree;
pub mod visit;

pub use error::{ErrorKind, SyntaxError};
pub use parser::ansi_c::decode_ansi_c;
pub use parser::expression::{ExpressionError, expression_size, parse_expression};
pub use parser::fragment::{
    parse_array, parse_commands, parse_index, parse_reference, parse_template, parse_word,
};
pub use parser::{Aliases, Dialect, KEYWORDS, MAX_DEPTH, MAX_NAME, Parser, is_name, parse_script};
