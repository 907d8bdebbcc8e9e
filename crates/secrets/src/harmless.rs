//! The values that are plainly no secret, and that programs need as they are.

use bstr::ByteSlice;

use crate::lists;
use crate::names::Meaning;

/// A shorter number under a secret's name is a switch, and no PIN.
const SHORTEST_PIN: usize = 4;

pub fn is_harmless(value: &[u8], meaning: Meaning) -> bool {
    let is_secret_name = meaning == Meaning::Secret;
    value.trim_ascii().is_empty()
        || lists::PLAIN_VALUES.has(value)
        || lists::DEVELOPMENT_PASSWORDS.has(value)
        || is_reference(value)
        || is_prompt(value)
        || is_path(value, is_secret_name)
        || is_quantity(value) && (!is_secret_name || value.len() < SHORTEST_PIN)
        || !is_secret_name && has_reference(value) && !looks_random(value)
}

/// A number, a version, an address, or an amount such as `15m`.
fn is_quantity(value: &[u8]) -> bool {
    let value = value.strip_prefix(b"localhost:").or(value.strip_prefix(b"-")).unwrap_or(value);
    let unit = value.iter().rev().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let number = &value[..value.len() - unit];
    number.first().is_some_and(u8::is_ascii_digit)
        && number.iter().all(|byte| byte.is_ascii_digit() || b".:,_".contains(byte))
        && (unit == 0 || unit <= 3 && number.len() <= 4)
}

/// A key in base64 may start with a slash too, and a password may.
fn is_path(value: &[u8], is_secret_name: bool) -> bool {
    let starts = |starts: &[&str]| starts.iter().any(|start| value.starts_with_str(start));
    let is_plain = value.iter().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(byte));
    let has_extension = value.rsplit_once_str(".").is_some_and(|(_, extension)| {
        (2..=6).contains(&extension.len()) && extension.iter().all(u8::is_ascii_alphanumeric)
    });
    let is_nested = value.find_iter("/").count() > 1;
    let has_digit = value.iter().any(u8::is_ascii_digit);
    let shortest_key = if is_secret_name && has_digit { 16 } else { 32 };
    let is_random = looks_random(value) || value.len() >= shortest_key && mixes_cases_evenly(value);
    starts(&["./", "../", "~/", "file:"])
        || is_plain && has_extension && value.contains(&b'/') && (starts(&["/"]) || !is_random)
        || starts(&["/"]) && !is_random && (!is_secret_name || is_plain && is_nested)
}

fn mixes_cases_evenly(value: &[u8]) -> bool {
    value.iter().filter(|byte| byte.is_ascii_uppercase()).count() * 5 >= value.len()
}

/// The whole value names another: `$NAME`, `${NAME}`, `$(command)`, `{{ name }}` or `<%= code %>`.
pub fn is_reference(value: &[u8]) -> bool {
    let between = |open: &str, close: &str| {
        value.strip_prefix(open.as_bytes()).and_then(|rest| rest.strip_suffix(close.as_bytes()))
    };
    let is_name =
        |name: &[u8]| name.iter().all(|it| it.is_ascii_alphanumeric() || b"_.-?".contains(it));
    between("$", "").is_some_and(|name| {
        name.first().is_some_and(u8::is_ascii_uppercase)
            && name.iter().all(|&it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == b'_')
    }) || between("${", "}").is_some_and(is_name)
        || [("$(", ")"), ("{{", "}}"), ("${{", "}}"), ("<%", "%>")]
            .iter()
            .any(|(open, close)| between(open, close).is_some())
}

fn has_reference(value: &[u8]) -> bool {
    let first = value.split(|byte| b"/:".contains(byte)).next().unwrap_or_default();
    let names_variable =
        |rest: &[u8]| rest.first().is_some_and(u8::is_ascii_uppercase) && rest.contains(&b'}');
    value.split_once_str("${").is_some_and(|(_, rest)| names_variable(rest)) || is_reference(first)
}

/// What a template asks its reader to replace: `<token>` or `your-key-here`.
fn is_prompt(value: &[u8]) -> bool {
    let is_words =
        |text: &[u8]| text.iter().all(|it| it.is_ascii_alphabetic() || b"_- ".contains(it));
    let starts = |start: &[u8]| value.get(..5).is_some_and(|it| it.eq_ignore_ascii_case(start));
    matches!(value, [b'<', words @ .., b'>'] if is_words(words))
        || (starts(b"your_") || starts(b"your-")) && is_words(value)
}

/// Whether it has a long run of letters and digits that no person would write.
pub fn looks_random(text: &[u8]) -> bool {
    text.split(|byte| !byte.is_ascii_alphanumeric()).any(|run| {
        let turns = run.windows(2).filter(|it| it[0].is_ascii_digit() != it[1].is_ascii_digit());
        run.len() >= 16
            && (turns.count() >= 3
                || mixes_cases_evenly(run) && run.iter().any(u8::is_ascii_lowercase))
    })
}
