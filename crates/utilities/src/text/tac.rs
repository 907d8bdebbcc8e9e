//! `tac`

use belay_gate::{Limit, Whence};
use memchr::memmem::FinderRev;

use super::ends::{read_block, shown_name, unread_span};
use crate::support::input::Input;
use crate::support::quote;
use crate::{Context, Failure, Result, Utility, options, or_stdin};

pub(super) const TAC: Utility = Utility {
    name: "tac",
    summary: "print each file's lines, last first",
    usage: "[OPTION]... [FILE]...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Before = "-b --before", "the separator begins a record instead of ending it";
    Separator = "-s --separator=TEXT", "what separates records, in place of a newline";
}}

const BLOCK: usize = 1 << 16;

struct Reverser<'a> {
    context: &'a Context<'a>,
    separator: FinderRev<'a>,
    /// How much of a separator belongs to the record before it.
    trailing: usize,
}

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    let separator = match parsed.value(Flag::Separator).unwrap_or(b"\n") {
        b"" => b"\0",
        separator => separator,
    };
    let trailing = if parsed.has(Flag::Before) { 0 } else { separator.len() };
    let reverser = Reverser { context, separator: FinderRev::new(separator), trailing };
    for &operand in or_stdin(&parsed.operands) {
        let name = shown_name(operand);
        match context.open_input(operand).map(|mut input| reverser.print(&mut input)) {
            Err(error) => {
                context
                    .report(format!("failed to open {} for reading", quote::always(name)), error)?;
            }
            Ok(Err(Failure::File(error))) => {
                context.report(format!("{}: read error", quote::if_needed(name)), error)?;
            }
            Ok(other) => other?,
        }
    }
    Ok(())
}

impl Reverser<'_> {
    /// A regular file is read backwards. Anything else must be held whole.
    fn print(&self, input: &mut Input) -> Result {
        let Some(span) = unread_span(input.stream()) else {
            let whole = input.rest()?;
            let (left, _) = self.print_records(whole, whole.len())?;
            return self.context.out.write(&whole[..left]);
        };
        let (mut end, mut held, mut unsearched) = (span.end, Vec::new(), 0);
        while end > span.start {
            self.context.task().within(Limit::LineLength, held.len())?;
            let _blocks = self.context.task().hold(3 * held.len())?;
            let start = end.saturating_sub(BLOCK.max(held.len()) as u64).max(span.start);
            let mut block = vec![0; (end - start) as usize];
            read_block(input.stream(), start, &mut block, self.context)?;
            unsearched += block.len();
            block.append(&mut held);
            let left;
            (left, unsearched) = self.print_records(&block, unsearched)?;
            block.truncate(left);
            (held, end) = (block, start);
        }
        input.stream().seek(Whence::Start(span.end))?;
        self.context.out.write(&held)
    }

    /// Prints the records whose start is known, looking for separators in the first `unsearched`
    /// bytes. It returns how many bytes are left to print, and how many of them may hold one.
    fn print_records(&self, bytes: &[u8], mut unsearched: usize) -> Result<(usize, usize)> {
        let mut end = bytes.len();
        while let Some(at) = self.separator.rfind(&bytes[..unsearched]) {
            self.context.out.write(&bytes[at + self.trailing..end])?;
            (end, unsearched) = (at + self.trailing, at);
        }
        Ok((end, unsearched))
    }
}
