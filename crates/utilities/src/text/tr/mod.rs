//! `tr`, which works on bytes.

mod set;

use set::{Element, Set};

use super::operands;
use crate::support::options::Order;
use crate::support::quote;
use crate::{Context, Failure, Result, Utility, options};

pub(super) const TR: Utility = Utility {
    name: "tr",
    summary: "replace, delete or squeeze bytes",
    usage: "[OPTION]... SET1 [SET2]",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Complement = "-c -C --complement", "use the bytes that are not in SET1";
    Delete = "-d --delete", "delete the bytes of SET1";
    Squeeze = "-s --squeeze-repeats", "print a run of one byte of the last set once";
    Truncate = "-t --truncate-set1", "cut SET1 to the length of SET2";
}}

type Members = [bool; 256];

fn main(context: &Context) -> Result {
    let parsed = context.parse_from::<Flag>(context.arguments, Order::First)?;
    let (deletes, squeezes) = (parsed.has(Flag::Delete), parsed.has(Flag::Squeeze));
    check_operand_count(&parsed.operands, deletes, squeezes)?;
    let mut from = Set::parse(parsed.operands[0], context)?;
    let to = parsed.operands.get(1).map(|text| Set::parse(text, context)).transpose()?;
    if from.count(Element::is_fill) > 0 {
        return Err(Failure::fatal("the [c*] repeat construct may not appear in string1"));
    }
    if parsed.has(Flag::Complement) {
        from = from.complement();
    }
    let mut replacements = std::array::from_fn(|byte| byte as u8);
    let squeezed = match to {
        Some(to) if to.count(Element::is_fill) > 1 => {
            return Err(Failure::fatal("only one [c*] repeat construct may appear in string2"));
        }
        Some(to) if deletes && to.count(Element::is_fill) > 0 => {
            return Err(Failure::fatal(
                "the [c*] construct may appear in string2 only when translating",
            ));
        }
        Some(to) if deletes => to.members(),
        Some(to) => {
            let to = to.fitted_to(&from, parsed.has(Flag::Truncate))?;
            from.pair_with(&to, &mut replacements);
            to.members()
        }
        None => from.members(),
    };
    let deleted = deletes.then(|| from.members());
    filter(context, &replacements, deleted, squeezes.then_some(squeezed))
        .map_err(|failure| failure.about("read error"))
}

fn check_operand_count(sets: &[&[u8]], deletes: bool, squeezes: bool) -> Result {
    let explained = |what, set, why| Failure::usage(format!("{what} {}\n{why}", quote::curly(set)));
    Err(match (sets, deletes, squeezes) {
        ([], ..) => operands::missing_after(None),
        ([only], false, false) => {
            explained("missing operand after", only, "Two strings must be given when translating.")
        }
        ([only], true, true) => explained(
            "missing operand after",
            only,
            "Two strings must be given when both deleting and squeezing repeats.",
        ),
        ([_, extra], true, false) => explained(
            "extra operand",
            extra,
            "Only one string may be given when deleting without squeezing repeats.",
        ),
        ([_, extra, ..], true, false) | ([_, _, extra, ..], ..) => operands::extra(extra),
        _ => return Ok(()),
    })
}

fn filter(
    context: &Context,
    replacements: &[u8; 256],
    deleted: Option<Members>,
    squeezed: Option<Members>,
) -> Result {
    let (mut input, mut previous) = (context.open_input(b"-")?, None);
    while let Some(chunk) = input.chunk()? {
        context.out.append(|text| {
            let start = text.len();
            text.extend(chunk.iter().map(|&byte| replacements[usize::from(byte)]));
            if let Some(deleted) = &deleted {
                retain_from(text, start, |byte| !deleted[usize::from(byte)]);
            }
            if let Some(squeezed) = &squeezed {
                let mut is_new = |byte| previous.replace(byte) != Some(byte);
                retain_from(text, start, |byte| is_new(byte) | !squeezed[usize::from(byte)]);
            }
        })?;
    }
    Ok(())
}

/// Without branches, because which bytes stay is not predictable.
fn retain_from(text: &mut Vec<u8>, start: usize, mut stays: impl FnMut(u8) -> bool) {
    let mut kept = start;
    for index in start..text.len() {
        let byte = text[index];
        text[kept] = byte;
        kept += usize::from(stays(byte));
    }
    text.truncate(kept);
}
