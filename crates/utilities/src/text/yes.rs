//! `yes`

use crate::support::options::NoOptions;
use crate::{Context, Result, Utility};

pub(super) const YES: Utility = Utility {
    name: "yes",
    summary: "print a line for ever",
    usage: "[WORD]...",
    options: &[],
    failure_status: 1,
    main,
};

const BLOCK: usize = 1 << 15;

fn main(context: &Context) -> Result {
    let words = context.parse::<NoOptions>()?.operands;
    let mut line = if words.is_empty() { b"y".to_vec() } else { words.join(&b' ') };
    line.push(b'\n');
    let block = line.repeat(BLOCK.div_ceil(line.len()));
    loop {
        context.out.write(&block)?;
    }
}
