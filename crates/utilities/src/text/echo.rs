//! `echo`, as bash's builtin.

use crate::format::{Decoded, Escapes};
use crate::support::options::OptionRow;
use crate::{Context, Result, Utility};

pub(super) const ECHO: Utility = Utility {
    name: "echo",
    summary: "print the arguments on one line",
    usage: "[-neE] [ARGUMENT]...",
    options: &[
        OptionRow { spelling: "-n", help: "leave out the final newline" },
        OptionRow { spelling: "-e", help: "decode backslash escapes" },
        OptionRow { spelling: "-E", help: "keep backslashes as they are, which is the default" },
    ],
    failure_status: 1,
    main,
};

fn main(context: &Context) -> Result {
    let (mut words, mut ends_line, mut decodes) = (context.arguments, true, false);
    while let [first, rest @ ..] = words
        && let [b'-', letters @ ..] = &first[..]
        && !letters.is_empty()
        && letters.iter().all(|letter| matches!(letter, b'n' | b'e' | b'E'))
    {
        for &letter in letters {
            match letter {
                b'n' => ends_line = false,
                _ => decodes = letter == b'e',
            }
        }
        words = rest;
    }
    context.out.append(|line| {
        line.reserve(words.iter().map(|word| word.len() + 1).sum());
        for (index, word) in words.iter().enumerate() {
            if index > 0 {
                line.push(b' ');
            }
            if !decodes {
                line.extend_from_slice(word);
                continue;
            }
            let mut rest = &word[..];
            while !rest.is_empty() {
                if Escapes::Echo.decode_next(&mut rest, line, || context.is_utf8()) == Decoded::End
                {
                    return;
                }
            }
        }
        if ends_line {
            line.push(b'\n');
        }
    })
}
