//! What grep and rg share: finding lines in a file, and searching many files in a stable order.

pub(super) mod lines;
pub(super) mod matcher;

pub(super) mod report;
pub(super) mod rust_regex;
pub(super) mod workers;

use belay_gate::{Caller, Errno, Error, Limit, Stream};
use bstr::ByteSlice;

use crate::support::input::chomp;
use crate::support::options::Parsed;
use crate::support::walk::{Node, Step};
use crate::{Context, Failure, Result};

/// One thing to do, in the order of the output.
pub(super) enum Target {
    Stdin,
    File(Node),
    /// A path that could not be looked at or listed.
    Failed(Vec<u8>, Error),
    /// A link that leads back to the folder above it.
    Cycle(Vec<u8>),
}

impl Target {
    /// The trouble, if any, that a step of the walk from `start` stands for.
    ///
    /// What the policy keeps from a walk is as good as absent. The gate has already said so.
    pub fn for_trouble(step: Step, start: &[u8]) -> Option<Self> {
        match step {
            Step::Visit(_) | Step::Leave(_) => None,
            Step::Unreadable(Node { path, .. }, error) | Step::Missing(path, error) => {
                (path == start || error != Error::Refused).then_some(Self::Failed(path, error))
            }
            Step::Cycle(node, _) => Some(Self::Cycle(node.path)),
        }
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

/// The lines of a file of patterns.
pub(super) fn pattern_file(context: &Context, name: &[u8]) -> Result<Vec<Vec<u8>>> {
    let text = super::read_script(context, name, Limit::RegexSize)
        .map_err(|error| Failure::because(name.as_bstr(), error))?;

    Ok(text
        .split_inclusive(|&byte| byte == b'\n')
        .map(|line| chomp(line, b'\n').to_vec())
        .collect())
}

/// The patterns that the options give, or else the first operand, which is then taken away.
pub(super) fn patterns<T: PartialEq + Copy>(
    context: &Context,
    parsed: &mut Parsed<T>,
    inline: T,
    from_file: T,
) -> Result<Vec<Vec<u8>>> {
    if !parsed.has(inline) && !parsed.has(from_file) {
        if parsed.operands.is_empty() {
            return Err(Failure::usage("no pattern was given"));
        }
        return Ok(vec![parsed.operands.remove(0).to_vec()]);
    }
    let mut patterns = Vec::new();
    let mut size = 0;
    for &(flag, value) in &parsed.options {
        let first = patterns.len();
        match value {
            Some(pattern) if flag == inline => patterns.push(pattern.to_vec()),
            Some(name) if flag == from_file => patterns.extend(pattern_file(context, name)?),
            _ => {}
        }
        size += patterns[first..].iter().map(|pattern| pattern.len() + 1).sum::<usize>();
        context.task().within(Limit::RegexSize, size.saturating_sub(1))?;
    }
    Ok(patterns)
}
