//! Assuan, the protocol of GnuPG's servers: a command is one line, and its reply ends in `OK` or `ERR`.
//!
//! The agent must split the bytes into the same lines as the relay, or a command could hide in one.

use std::io::{self, BufRead, ErrorKind, Read, Write};

use super::Side;

/// With its line feed. The agent takes no longer one.
const LONGEST_LINE: u64 = 1002;
const FORBIDDEN: &[u8] = b"ERR 67109115 Forbidden <GPG Agent>\n";

/// What signing takes, with a key on disk or on a card, and finding public keys.
const ALLOWED: &[&str] = &[
    "BYE",
    "NOP",
    "RESET",
    // `GETINFO` is allowed only for these subjects, since keyboxd has one that shows its
    // environment.
    "GETINFO version",
    "GETINFO cmd_has_option",
    "GETINFO s2k_count",
    "GETINFO restricted",
    "HAVEKEY",
    "KEYINFO",
    "READKEY",
    "ISTRUSTED",
    "SIGKEY",
    "SETKEYDESC",
    "SETHASH",
    "PKSIGN",
    "SCD SERIALNO",
    "SCD KEYINFO",
    "SEARCH",
    "NEXT",
];
/// gpg tries these in passing, and does without.
const OPTIONAL: &[&str] = &["SCD", "AGENT_ID", "KEYATTR", "GETINFO"];

pub(super) fn relay(mut program: Side, mut agent: Side, explain: impl Fn(&[u8])) -> io::Result<()> {
    pass_reply(&mut program, &mut agent)?;
    loop {
        let command = receive(&mut program)?;
        if command.starts_with(b"#") {
            // A comment has no reply. gpg attaches to one the pipe on which keyboxd is to send public keys.
            if let Some(pipe) = program.get_mut().attached.take() {
                agent.get_mut().hand_over(b"# a descriptor\n", &pipe)?;
            }
        } else if command == b"OUTPUT FD\n" || starts_with_any(&command, ALLOWED) {
            send(&mut agent, &command)?;
            pass_reply(&mut program, &mut agent)?;
        } else if starts_with_any(&command, &["OPTION"]) {
            // Options choose the terminal and the variables of pinentry, which runs outside belay.
            // So they are acknowledged and dropped.
            send(&mut program, b"OK\n")?;
        } else {
            if !starts_with_any(&command, OPTIONAL) {
                explain(command.split(u8::is_ascii_whitespace).next().unwrap_or_default());
            }
            send(&mut program, FORBIDDEN)?;
        }
    }
}

fn pass_reply(program: &mut Side, agent: &mut Side) -> io::Result<()> {
    loop {
        let line = receive(agent)?;
        send(program, &line)?;
        if starts_with_any(&line, &["OK", "ERR"]) {
            return Ok(());
        }
        if starts_with_any(&line, &["INQUIRE"]) {
            pass_data(program, agent)?;
        }
    }
}

/// The program's answer to a question of the agent's.
fn pass_data(program: &mut Side, agent: &mut Side) -> io::Result<()> {
    loop {
        let line = receive(program)?;
        if !starts_with_any(&line, &["D", "END", "CAN"]) {
            return Err(ErrorKind::InvalidData.into());
        }
        send(agent, &line)?;
        if !starts_with_any(&line, &["D"]) {
            return Ok(());
        }
    }
}

/// Whether the line's first words are exactly one of these.
fn starts_with_any(line: &[u8], starts: &[&str]) -> bool {
    starts
        .iter()
        .any(|start| matches!(line.strip_prefix(start.as_bytes()), Some([b' ' | b'\n', ..])))
}

fn receive(from: &mut Side) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    from.take(LONGEST_LINE).read_until(b'\n', &mut line)?;
    if line.ends_with(b"\n") { Ok(line) } else { Err(ErrorKind::InvalidData.into()) }
}

fn send(to: &mut Side, line: &[u8]) -> io::Result<()> {
    to.get_mut().write_all(line)
}
