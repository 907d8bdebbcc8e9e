//! `umask`.

use super::Call;
use super::call::print_lines;
use crate::interpreter::{Flow, Shell};

const CLASSES: [(u8, u32); 4] = [(b'u', 0o700), (b'g', 0o070), (b'o', 0o007), (b'a', 0o777)];
const RIGHTS: [(u8, u32); 3] = [(b'r', 0o444), (b'w', 0o222), (b'x', 0o111)];

pub(super) fn umask(shell: &mut Shell, call: &Call) -> Flow {
    let options = call.parse(shell, "pS")?;
    if let Some(text) = options.operands.first() {
        let parsed = match text.first() {
            Some(b'0'..=b'9') => octal(text).ok_or("octal number out of range"),
            _ => symbolic(text, !shell.caller.umask())
                .map(|allowed| !allowed)
                .ok_or("invalid symbolic mode"),
        };
        let mask = parsed.or_else(|problem| call.reject(shell, text, problem))?;
        shell.caller.set_umask(mask);
        if !options.has(b'S') {
            return Ok(0);
        }
    }
    let mask = shell.caller.umask();
    let (flag, shown) =
        if options.has(b'S') { ("-S ", in_letters(!mask)) } else { ("", format!("{mask:04o}")) };
    print_lines(shell, [if options.has(b'p') { format!("umask {flag}{shown}") } else { shown }])
}

fn octal(text: &[u8]) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(text).ok()?, 8).ok().filter(|mask| *mask <= 0o7777)
}

/// Applies clauses such as `u+w,go=rx` to the `allowed` bits.
fn symbolic(text: &[u8], allowed: u32) -> Option<u32> {
    let bits = |letters: &[u8], table: &[(u8, u32)]| {
        letters
            .iter()
            .try_fold(0, |all, letter| Some(all | table.iter().find(|row| row.0 == *letter)?.1))
    };
    text.split(|byte| *byte == b',').try_fold(allowed, |allowed, clause| {
        let operator = clause.iter().position(|byte| b"+-=".contains(byte))?;
        let classes = if operator == 0 { 0o777 } else { bits(&clause[..operator], &CLASSES)? };
        let rights = bits(&clause[operator + 1..], &RIGHTS)? & classes;
        Some(match clause[operator] {
            b'+' => allowed | rights,
            b'-' => allowed & !rights,
            _ => allowed & !classes | rights,
        })
    })
}

fn in_letters(allowed: u32) -> String {
    let clause = |&(class, class_bits): &(u8, u32)| {
        let held =
            RIGHTS.iter().filter(|(_, bits)| allowed & class_bits & bits != 0).map(|right| right.0);
        [class, b'='].into_iter().chain(held).map(char::from).collect::<String>()
    };
    CLASSES[..3].iter().map(clause).collect::<Vec<_>>().join(",")
}
