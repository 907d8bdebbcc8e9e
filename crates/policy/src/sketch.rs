//! A 256-bit summary of a text, which rules out most patterns without running them.

use crate::glob::{self, Token};

/// One bit for each pair of neighbouring bytes. A text can match a pattern only if its sketch
/// contains the sketch of the pattern's literal parts.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sketch([u64; 4]);

impl Sketch {
    pub fn of_text(text: &[u8]) -> Sketch {
        let mut sketch = Sketch::default();
        for pair in text.windows(2) {
            sketch.add(pair[0], pair[1]);
        }
        sketch
    }

    pub fn with_pattern(mut self, pattern: &[u8]) -> Sketch {
        let mut previous = None;
        for (offset, token) in glob::tokens(pattern) {
            let current = match token {
                // `a/**` matches `a`, which has no slash.
                Token::Byte(_) if &pattern[offset..] == b"/**" => None,
                Token::Byte(byte) => Some(byte),
                _ => None,
            };
            if let (Some(first), Some(second)) = (previous, current) {
                self.add(first, second);
            }
            previous = current;
        }
        self
    }

    fn add(&mut self, first: u8, second: u8) {
        let bit = first.wrapping_mul(37).wrapping_add(second);
        self.0[usize::from(bit >> 6)] |= 1 << (bit & 63);
    }

    #[inline]
    pub fn contains(&self, part: &Sketch) -> bool {
        (0..4).fold(0, |missing, word| missing | (part.0[word] & !self.0[word])) == 0
    }
}
