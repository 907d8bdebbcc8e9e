//! `rev`, as util-linux has it.

use bstr::ByteSlice;

use crate::support::input::{Input, chomp};
use crate::support::options::NoOptions;
use crate::{Context, Failure, Result, Utility};

pub(super) const REV: Utility = Utility {
    name: "rev",
    summary: "reverse the characters of each line",
    usage: "[FILE]...",
    options: &[],
    failure_status: 1,
    main,
};

fn main(context: &Context) -> Result {
    let paths = context.parse::<NoOptions>()?.operands;
    if paths.is_empty() {
        return reverse(context, &mut context.open_input(b"-")?, b"stdin");
    }
    paths.into_iter().try_for_each(|path| match context.caller.open_read(path) {
        Ok(stream) => reverse(context, &mut context.input(stream), path),
        Err(error) => context.report(format_args!("cannot open {}", path.as_bstr()), error),
    })
}

fn reverse(context: &Context, input: &mut Input, name: &[u8]) -> Result {
    let is_utf8 = context.is_utf8();
    for number in 0u64.. {
        let place = format_args!("{}: {number}", name.as_bstr());
        let line = match input.line(b'\n') {
            Ok(Some(line)) => line,
            Err(Failure::File(error)) => return context.report(place, error),
            other => return other.map(drop),
        };
        let (text, ending) = line.split_at(chomp(line, b'\n').len());
        let Some(text) = str::from_utf8(text).ok().filter(|text| is_utf8 || text.is_ascii()) else {
            return context.report(place, belay_gate::Errno::ILSEQ.into());
        };
        context.out.append(|buffer| {
            buffer.extend_from_slice(text.chars().rev().collect::<String>().as_bytes());
            buffer.extend_from_slice(ending);
        })?;
    }
    Ok(())
}
