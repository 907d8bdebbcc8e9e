//! Reads the small parts of a script: numbers, labels, file names and delimited text.

use crate::format::is_space;

/// One `-e` expression or `-f` file. Errors cite how much of it has been read.
pub(super) struct Cursor<'a> {
    text: &'a [u8],
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0 }
    }

    pub fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    pub fn next(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.at += 1)
    }

    pub fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = &self.text[self.at..];
        let length = rest.iter().take_while(|&&byte| wanted(byte)).count();
        self.at += length;
        &rest[..length]
    }

    pub fn skip_blanks(&mut self) -> &mut Self {
        self.take_while(|byte| byte == b' ' || byte == b'\t');
        self
    }

    pub fn skip_separators(&mut self) -> &mut Self {
        self.take_while(|byte| byte == b';' || is_space(byte));
        self
    }

    pub fn number(&mut self) -> Option<u64> {
        let digits = self.skip_blanks().take_while(|byte| byte.is_ascii_digit());
        let add = |value: u64, digit: &u8| {
            value.saturating_mul(10).saturating_add(u64::from(digit - b'0'))
        };
        (!digits.is_empty()).then(|| digits.iter().fold(0, add))
    }

    pub fn label(&mut self) -> &'a [u8] {
        self.skip_blanks().take_while(|byte| !is_space(byte) && !b";}#".contains(&byte))
    }

    pub fn rest_of_line(&mut self) -> &'a [u8] {
        let line = self.skip_blanks().take_while(|byte| byte != b'\n');
        self.next();
        line
    }

    fn next_on_line(&mut self) -> Option<u8> {
        self.peek().filter(|&byte| byte != b'\n').inspect(|_| self.at += 1)
    }

    /// The text up to an unescaped `delimiter`, or `None` if the line ends first.
    pub fn delimited(&mut self, delimiter: u8, is_pattern: bool) -> Option<Vec<u8>> {
        let mut text = Vec::new();
        loop {
            match self.next_on_line()? {
                byte if byte == delimiter => return Some(text),
                b'\\' => {
                    let escaped = self.next()?;
                    if escaped != b'\n' && (escaped != delimiter || !is_pattern && escaped == b'&')
                    {
                        text.push(b'\\');
                    }
                    text.push(escaped);
                }
                b'[' if is_pattern => {
                    let start = self.at - 1;
                    self.skip_bracket()?;
                    text.extend_from_slice(&self.text[start..self.at]);
                }
                byte => text.push(byte),
            }
        }
    }

    fn skip_bracket(&mut self) -> Option<()> {
        self.take(b'^');
        self.take(b']');
        loop {
            match (self.next_on_line()?, self.peek()) {
                (b']', _) => return Some(()),
                (b'[', Some(mark @ (b':' | b'.' | b'='))) => {
                    self.next();
                    while !(self.next_on_line()? == mark && self.take(b']')) {}
                }
                _ => {}
            }
        }
    }
}
