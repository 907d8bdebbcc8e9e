//! A locale's order of text.

use std::cmp::Ordering;
use std::ffi::{CStr, c_char, c_int};
use std::sync::{Mutex, PoisonError};

use super::Installed;

/// How many bytes are compared in the locale's order. The rest are compared as bytes, because a
/// call into the C library cannot be stopped and must stay short.
const LONGEST: usize = 16 << 10;
/// A text shorter than this is copied to the stack to add its final NUL, which saves an allocation.
const SHORT: usize = 256;

/// The Latin letters past ASCII lie in these blocks.
const LATIN: [std::ops::RangeInclusive<char>; 2] = ['\u{80}'..='\u{2ff}', '\u{1d00}'..='\u{1eff}'];

unsafe extern "C" {
    fn strcoll_l(left: *const c_char, right: *const c_char, locale: libc::locale_t) -> c_int;
}

#[derive(Clone, Copy, Debug)]
pub struct Collation(pub(super) &'static Installed);

impl PartialEq for Collation {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Collation {}

impl Collation {
    /// Different texts can be equal in a locale.
    pub fn compare(self, left: &[u8], right: &[u8]) -> Ordering {
        if left == right {
            return Ordering::Equal;
        }
        let [(left, left_rest), (right, right_rest)] =
            [left, right].map(|text| text.split_at(text.len().min(LONGEST)));
        let order = if left.len().max(right.len()) < SHORT {
            let mut copies = [[0; SHORT]; 2];
            copies[0][..left.len()].copy_from_slice(left);
            copies[1][..right.len()].copy_from_slice(right);
            self.compare_pieces(&copies[0][..=left.len()], &copies[1][..=right.len()])
        } else {
            self.compare_pieces(&[left, b"\0"].concat(), &[right, b"\0"].concat())
        };
        order.then_with(|| left_rest.cmp(right_rest))
    }

    /// As in GNU's tools, the pieces that end in a NUL are compared in turn.
    fn compare_pieces(self, mut left: &[u8], mut right: &[u8]) -> Ordering {
        while let (Ok(one), Ok(other)) =
            (CStr::from_bytes_until_nul(left), CStr::from_bytes_until_nul(right))
        {
            // SAFETY: both are C strings, and the locale is never freed.
            let order = unsafe { strcoll_l(one.as_ptr(), other.as_ptr(), self.0.handle) }.cmp(&0);
            if order.is_ne() {
                return order;
            }
            (left, right) = (&left[one.count_bytes() + 1..], &right[other.count_bytes() + 1..]);
        }
        left.len().cmp(&right.len())
    }

    /// The Latin letters past ASCII that a range such as `[a-z]` holds in a regular expression.
    pub fn letters_between(self, first: u8, last: u8) -> Vec<char> {
        type Range = (Collation, u8, u8);
        static KNOWN: Mutex<Vec<(Range, Vec<char>)>> = Mutex::new(Vec::new());
        let is_in = |is_of_case: fn(&u8) -> bool| is_of_case(&first) && is_of_case(&last);
        if !self.0.is_utf8 || !(is_in(u8::is_ascii_lowercase) || is_in(u8::is_ascii_uppercase)) {
            return Vec::new();
        }
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, letters)) = known.iter().find(|(range, _)| *range == (self, first, last)) {
            return letters.clone();
        }
        let letters = self.matched_by(&[b'[', first, b'-', last, b']', 0]);
        known.push(((self, first, last), letters.clone()));
        letters
    }

    /// The Latin letters that a range matches. The C library orders ranges differently from
    /// `strcoll`, and the only way to learn that order is to try each letter.
    fn matched_by(self, pattern: &[u8; 6]) -> Vec<char> {
        let is_matched = |letter: &char| {
            let mut text = [0; 5];
            letter.encode_utf8(&mut text);
            // SAFETY: the pattern and the text each end in a NUL.
            unsafe { libc::fnmatch(pattern.as_ptr().cast(), text.as_ptr().cast(), 0) == 0 }
        };
        // SAFETY: the locale is never freed. The change is to this thread alone, and is taken back.
        let earlier = unsafe { libc::uselocale(self.0.handle) };
        let letters = LATIN.into_iter().flatten().filter(is_matched).collect();
        // SAFETY: it is what the thread had.
        unsafe { libc::uselocale(earlier) };
        letters
    }
}
