//! What belay says in JSON. Bytes that are not UTF-8 become U+FFFD.

use std::borrow::Cow;
use std::io::{self, Write};

use serde_json::Value;

pub fn print(value: &Value) -> io::Result<()> {
    writeln!(io::stdout(), "{value}")
}

pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}
