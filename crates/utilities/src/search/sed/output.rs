//! Where sed writes lines.

use crate::Result;
use crate::format::{letter_for_control, octal_escape};
use crate::support::output::Output;

/// An output that owes a terminator after a line which had none, and pays if more is written.
pub(super) struct Sink {
    pub output: Output,
    line_end: u8,
    owes_terminator: bool,
}

impl Sink {
    pub fn new(output: Output, line_end: u8) -> Self {
        Self { output, line_end, owes_terminator: false }
    }

    #[inline]
    pub fn write(&mut self, bytes: &[u8]) -> Result {
        if std::mem::take(&mut self.owes_terminator) {
            self.output.write(&[self.line_end])?;
        }
        self.output.write(bytes)
    }

    #[inline]
    pub fn line(&mut self, text: &[u8], is_terminated: bool) -> Result {
        if is_terminated && !self.owes_terminator {
            return self.output.line(text, self.line_end);
        }
        self.write(text)?;
        self.owes_terminator = !is_terminated;
        self.output.append(|buffer| buffer.extend(is_terminated.then_some(self.line_end)))
    }

    /// Writes `text` with every byte made visible, in rows of `width`, or in one row for zero.
    pub fn list(&mut self, text: &[u8], width: u64) -> Result {
        self.write(b"")?;
        let (mut shown, mut column) = (Vec::new(), 0);
        for &byte in text {
            shown.clear();
            match letter_for_control(byte).or((byte == b'\\').then_some(byte)) {
                Some(letter) => shown.extend([b'\\', letter]),
                None if (b' '..=b'~').contains(&byte) => shown.push(byte),
                None => shown.extend(octal_escape(byte)),
            }
            if width > 0 && column + shown.len() as u64 >= width {
                self.line(b"\\", true)?;
                column = 0;
            }
            self.write(&shown)?;
            column += shown.len() as u64;
        }
        self.line(b"$", true)
    }
}
