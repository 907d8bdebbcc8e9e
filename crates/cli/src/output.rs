//! What a subcommand writes on stdout.

use std::io::{self, BufWriter, Write};

use serde::Serialize;

use crate::{Result, warn};

/// Prints a subcommand's whole answer, and gives the status for success.
pub fn print(text: &str) -> Result<u8> {
    io::stdout().write_all(text.as_bytes())?;
    Ok(0)
}

/// As [`print`], for one line of JSON.
pub fn print_json(value: &impl Serialize) -> Result<u8> {
    let mut out = BufWriter::new(io::stdout().lock());
    serde_json::to_writer(&mut out, value).map_err(io::Error::from)?;
    out.write_all(b"\n").and_then(|()| out.flush())?;
    Ok(0)
}

/// For the report of something that has been done: a caller who took a failure to print it for a
/// failure to do it would do it again.
pub fn after_the_deed(printed: Result<u8>) -> u8 {
    let error = printed.err().and_then(|error| error.downcast::<io::Error>().ok());
    if let Some(error) = error.filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        warn(format_args!(
            "that was done, but its report could not be written: {}",
            belay_host::reason(&error)
        ));
    }
    0
}
