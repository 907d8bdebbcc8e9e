//! What utilities share: options, input, output, failures, quoting and walks.

pub mod count;
pub mod failure;
pub mod input;
pub mod options;
pub mod output;
pub mod quote;
mod ramp;
pub mod version;
pub mod walk;
