//! Signal names and numbers, as on Linux, and the conditions that `trap` treats like signals.

pub(crate) const EXIT: u8 = 0;
pub(crate) const HANGUP: u8 = 1;
pub(crate) const KILL: u8 = 9;
pub(crate) const PIPE: u8 = 13;
pub(crate) const TERMINATE: u8 = 15;
pub(crate) const CHILD: u8 = 17;
pub(crate) const CONTINUE: u8 = 18;
pub(crate) const LAST: u8 = 64;
pub(crate) const DEBUG: u8 = 65;
pub(crate) const ERR: u8 = 66;
pub(crate) const RETURN: u8 = 67;

const NAMES: [&str; 32] = [
    "EXIT", "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV",
    "USR2", "PIPE", "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU",
    "URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
];

/// The name without `SIG`.
pub(crate) fn name(number: u8) -> Option<String> {
    Some(match number {
        0..32 => NAMES[usize::from(number)].into(),
        34 => "RTMIN".into(),
        35..50 => format!("RTMIN+{}", number - 34),
        50..LAST => format!("RTMAX-{}", LAST - number),
        LAST => "RTMAX".into(),
        DEBUG => "DEBUG".into(),
        ERR => "ERR".into(),
        RETURN => "RETURN".into(),
        _ => return None,
    })
}

/// Reads a number or a name, in either case, with or without `SIG`.
pub(crate) fn parse(text: &[u8]) -> Option<u8> {
    let text = str::from_utf8(text).ok()?.to_ascii_uppercase();
    if let Ok(number) = text.trim().parse() {
        return (number <= LAST).then_some(number);
    }
    let (bare, mut numbers) =
        text.strip_prefix("SIG").map_or((&*text, 0..=RETURN), |bare| (bare, 1..=LAST));
    numbers.find(|number| name(*number).is_some_and(|name| name == bare))
}

/// Whether the signal does nothing to a process that has no trap for it.
pub(crate) fn is_harmless(number: u8) -> bool {
    matches!(number, EXIT | CHILD | CONTINUE | 23 | 28)
}

/// Whether the signal would suspend a process.
pub(crate) fn suspends(number: u8) -> bool {
    (19..=22).contains(&number)
}
