//! What grep and rg share: finding lines in a file, and searching many files in a stable order.

pub(super) mod lines;
pub(super) mod matcher;
pub(super) mod perl;
pub(super) mod report;
pub(super) mod rust_regex;
pub(super) mod workers;

use belay_gate::{Caller, Errno, Error, Stream};
use bstr::ByteSlice;

use crate::matching::RegexError;
use crate::support::input::chomp;
use crate::support::walk::Node;
use crate::{Context, Failure, Result};

/// One thing to do, in the order of the output.
pub(super) enum Target {
    Stdin,
    File(Node),
    /// A path that could not be looked at or listed.
    Failed(Vec<u8>, Error),
    /// A link that leads back to the folder above it with the second path.
    Cycle(Vec<u8>, Vec<u8>),
}

impl Target {
    /// What the policy keeps from a walk is as good as absent. The gate has already said so.
    pub fn failed_in_walk(path: Vec<u8>, error: Error, is_operand: bool) -> Option<Self> {
        (is_operand || error != Error::Refused).then_some(Self::Failed(path, error))
    }
}

/// Opens a file of a walk. `None` is one that is to be passed over.
pub(super) fn open(caller: &Caller, node: &Node) -> belay_gate::Result<Option<Stream>> {
    match caller.open_read(node.at()) {
        Err(Error::Refused) if node.depth > 0 => Ok(None),
        opened => opened.map(Some),
    }
}

pub(super) fn stdin(caller: &Caller) -> belay_gate::Result<Stream> {
    Ok(caller.descriptor(0).ok_or(Errno::BADF)?.clone())
}

/// Whether searching `input` could go on finding its own output.
pub(super) fn is_the_output(caller: &Caller, input: &Stream) -> bool {
    let output = caller.descriptor(1).and_then(Stream::metadata_at_open);
    input
        .metadata_at_open()
        .zip(output)
        .is_some_and(|(input, output)| input.is_file() && input.id == output.id)
}

/// A count given to an option. One that is too large to hold means no limit.
pub(super) fn count(value: &[u8]) -> Option<u64> {
    let digits = value.trim_ascii_start();
    let digits = digits.strip_prefix(b"+").unwrap_or(digits);
    let is_number = !digits.is_empty() && digits.iter().all(u8::is_ascii_digit);
    is_number
        .then(|| str::from_utf8(digits).ok().and_then(|text| text.parse().ok()).unwrap_or(u64::MAX))
}

impl From<RegexError> for Failure {
    fn from(error: RegexError) -> Self {
        Self::fatal(error)
    }
}

/// The lines of a file of patterns.
pub(super) fn pattern_file(context: &Context, name: &[u8]) -> Result<Vec<Vec<u8>>> {
    let text = super::read_script(context, name)
        .map_err(|error| Failure::because(name.as_bstr(), error))?;
    Ok(text
        .split_inclusive(|&byte| byte == b'\n')
        .map(|line| chomp(line, b'\n').to_vec())
        .collect())
}
