//! `mktemp`

use std::ops::Range;

use belay_gate::{Errno, Error, Open, path};

use super::names::randomize;
use super::outcome::{Explain, hush, if_present};
use crate::support::options::Parsed;
use crate::support::quote;
use crate::{Context, Failure, Result, Utility, options};

pub(super) const MKTEMP: Utility = Utility {
    name: "mktemp",
    summary: "make a file or folder with a new name, and print the name",
    usage: "[OPTION]... [TEMPLATE]",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Folder = "-d --directory", "make a folder";
    DryRun = "-u --dry-run", "only print a name";
    Quiet = "-q --quiet", "do not say why nothing could be made";
    Suffix = "--suffix=SUFFIX", "add SUFFIX to the template";
    In = "-p=FOLDER", "put it in FOLDER";
    InTemporary = "--tmpdir[=FOLDER]", "the same, or in $TMPDIR, as is done with no template";
    Bare = "-t", "the template is one name, to put in $TMPDIR";
}}

const ATTEMPTS: usize = 1 << 12;

fn main(context: &Context) -> Result {
    let parsed = context.parse::<Flag>()?;
    let (template, random) = template(context, &parsed)?;
    let caller = &context.caller;
    let create = |name: &[u8]| match (parsed.has(Flag::DryRun), parsed.has(Flag::Folder)) {
        (true, _) => {
            if_present(caller.link_metadata(name))?.map_or(Ok(()), |_| Err(Errno::EXIST.into()))
        }
        (_, true) => caller.make_folder(name, 0o700),
        (_, false) => caller.open(name, Open { mode: 0o600, ..Open::NEW }).map(drop),
    };
    let mut name = template.clone();
    let mut attempts = (0..ATTEMPTS).map(|_| {
        randomize(&mut name[random.clone()]);
        create(&name)
    });
    let taken = Err(Error::Os(Errno::EXIST));
    let created = attempts.find(|outcome| *outcome != taken).unwrap_or(taken).explain(|| {
        let kind = if parsed.has(Flag::Folder) { "directory" } else { "file" };
        format!("failed to create {kind} via template {}", quote::curly(&template))
    });
    hush(context, parsed.has(Flag::Quiet), created.and_then(|()| context.out.line(&name, b'\n')))
}

/// The whole path, and where in it the random part goes.
fn template(context: &Context, parsed: &Parsed<Flag>) -> Result<(Vec<u8>, Range<usize>)> {
    let given: &[u8] = match parsed.operands[..] {
        [] => b"tmp.XXXXXXXXXX",
        [given] => given,
        _ => return Err(Failure::usage("too many templates")),
    };
    let refuse = |before: &str, text: &[u8], after: &str| {
        Err(Failure::fatal(format_args!("{before} {}{after}", quote::curly(text))))
    };
    if parsed.has(Flag::Suffix) && !given.ends_with(b"X") {
        return refuse("with --suffix, template", given, " must end in X");
    }
    let whole = [given, parsed.value(Flag::Suffix).unwrap_or_default()].concat();
    let (stem, suffix) =
        whole.split_at(memchr::memrchr(b'X', given).map_or(given.len(), |last| last + 1));
    let count = stem.iter().rev().take_while(|&&byte| byte == b'X').count();
    if suffix.contains(&b'/') {
        return refuse("invalid suffix", suffix, ", contains directory separator");
    }
    if count < 3 {
        return refuse("too few X's in template", &whole, "");
    }
    let folder = folder(context, parsed);
    if parsed.has(Flag::Bare) && whole.contains(&b'/') {
        return refuse("invalid template,", &whole, ", contains directory separator");
    }
    if !folder.is_empty() && path::is_absolute(&whole) {
        return refuse("invalid template,", &whole, "; with --tmpdir, it may not be absolute");
    }
    let template = path::join(&folder, &whole);
    let end = template.len() - suffix.len();
    Ok((template, end - count..end))
}

/// Empty when the template is a path of its own.
fn folder(context: &Context, parsed: &Parsed<Flag>) -> Vec<u8> {
    let option = parsed.last_of(&[Flag::In, Flag::InTemporary]);
    if option.is_none() && !parsed.has(Flag::Bare) && !parsed.operands.is_empty() {
        return Vec::new();
    }
    let mut choices =
        [option.and_then(|flag| parsed.value(flag)).map(Vec::from), context.variable("TMPDIR")];
    if parsed.has(Flag::Bare) {
        choices.reverse();
    }
    choices.into_iter().flatten().find(|name| !name.is_empty()).unwrap_or_else(|| b"/tmp".to_vec())
}
