//! `sha256sum`

mod check;

use sha2::{Digest, Sha256};

use crate::support::input::Input;
use crate::{Context, Failure, Result, Utility, options};

pub(super) const SHA256SUM: Utility = Utility {
    name: "sha256sum",
    summary: "print or check SHA-256 digests",
    usage: "[OPTION]... [FILE]...",
    options: Flag::ROWS,
    failure_status: 1,
    main,
};

options! { enum Flag {
    Binary = "-b --binary", "mark each name with *";
    Check = "-c --check", "check the digests that the files list";
    Tag = "--tag", "print as SHA256 (NAME) = DIGEST";
    Text = "-t --text", "do not mark names, which is the default";
    Zero = "-z --zero", "end lines with NUL, and do not escape names";
    IgnoreMissing = "--ignore-missing", "when checking, pass over files that do not exist";
    Quiet = "--quiet", "when checking, print only the failures";
    Status = "--status", "when checking, give only the status";
    Strict = "--strict", "when checking, fail on a line that makes no sense";
    Warn = "-w --warn", "when checking, report each line that makes no sense";
}}

fn main(context: &Context) -> Result {
    use Flag::*;
    let parsed = context.parse::<Flag>()?;
    let checks = parsed.has(Check);
    for &(flag, _) in &parsed.options {
        let name = Flag::ROWS[flag as usize].spelling.rsplit(' ').next().unwrap_or_default();
        return Err(Failure::Usage(match (flag, checks) {
            (Zero, true) => format!("the {name} option is not supported when verifying checksums"),
            (Tag, true) => format!("the {name} option is meaningless when verifying checksums"),
            (Binary | Text, true) => {
                "the --binary and --text options are meaningless when verifying checksums".into()
            }
            (IgnoreMissing | Quiet | Status | Strict | Warn, false) => {
                format!("the {name} option is meaningful only when verifying checksums")
            }
            _ => continue,
        }));
    }
    if checks {
        return check::check_lists(context, &parsed);
    }
    let mark: &[u8] = if parsed.last_of(&[Binary, Text]) == Some(Binary) { b" *" } else { b"  " };
    context.each_input(&parsed.operands, |name, input| {
        let digest = digest(input)?;
        let (prefix, name) =
            if parsed.has(Zero) { (&b""[..], name.to_vec()) } else { escaped(name) };
        let line = if parsed.has(Tag) {
            [prefix, b"SHA256 (", &name, b") = ", digest.as_bytes()].concat()
        } else {
            [prefix, digest.as_bytes(), mark, &name].concat()
        };
        context.out.line(&line, if parsed.has(Zero) { 0 } else { b'\n' })
    })
}

fn digest(input: &mut Input) -> Result<String> {
    let mut hasher = Sha256::new();
    while let Some(chunk) = input.chunk()? {
        hasher.update(chunk);
    }
    Ok(format!("{:x}", hasher.finalize()))
}

/// A name that fits on one line, and the backslash that starts the line if it had to change.
fn escaped(name: &[u8]) -> (&'static [u8], Vec<u8>) {
    let mut text = Vec::with_capacity(name.len());
    for &byte in name {
        match byte {
            b'\\' => text.extend(b"\\\\"),
            b'\n' => text.extend(b"\\n"),
            b'\r' => text.extend(b"\\r"),
            _ => text.push(byte),
        }
    }
    (if text.len() > name.len() { b"\\" } else { b"" }, text)
}
