//! The locales that are installed, as the C library has them.
//!
//! Each session names its own, so the process's locale is never set. A name comes from a script: it
//! must not reach a file of the script's choosing, nor make memory grow without end.

#![allow(unsafe_code, reason = "only the C library reads its locale files")]

mod collation;

use std::ffi::{CStr, CString, c_char};
use std::sync::OnceLock;

pub use collation::Collation;

/// How many different names are ever looked up. The C library keeps each for good, so later ones
/// count as not installed.
const MOST_NAMES: usize = 256;
const LONGEST_NAME: usize = 64;

#[cfg(target_os = "linux")]
const GROUPING: Option<libc::nl_item> = Some(0x1_0002);
#[cfg(not(target_os = "linux"))]
const GROUPING: Option<libc::nl_item> = None;

unsafe extern "C" {
    fn nl_langinfo_l(item: libc::nl_item, locale: libc::locale_t) -> *const c_char;
}

/// A name that was asked for, with its locale if that is installed.
type Known = Box<(Vec<u8>, Option<Installed>)>;

/// Filled from the front and never changed, so that looking a name up takes no lock.
static KNOWN: [OnceLock<Known>; MOST_NAMES] = [const { OnceLock::new() }; MOST_NAMES];

#[derive(Clone, Copy, Debug)]
pub struct Locale(Kind);

#[derive(Clone, Copy, Debug)]
enum Kind {
    /// `C` or `C.UTF-8`, which need no file.
    Plain {
        is_utf8: bool,
    },
    Installed(&'static Installed),
}

#[derive(Debug)]
struct Installed {
    /// Never freed.
    handle: libc::locale_t,
    is_utf8: bool,
}

// SAFETY: a locale object is only read once it is made, and any thread may do that.
unsafe impl Send for Installed {}
// SAFETY: as above.
unsafe impl Sync for Installed {}

impl Installed {
    fn load(name: &[u8]) -> Option<Self> {
        let name = CString::new(name).ok()?;
        // SAFETY: the name is a C string, and there is no base locale to change.
        let handle =
            unsafe { libc::newlocale(libc::LC_ALL_MASK, name.as_ptr(), std::ptr::null_mut()) };
        let loaded = (!handle.is_null()).then_some(Self { handle, is_utf8: false })?;
        Some(Self { is_utf8: loaded.item(libc::CODESET) == b"UTF-8", ..loaded })
    }

    fn item(&self, item: libc::nl_item) -> &'static [u8] {
        // SAFETY: the answer is a C string that lasts as long as the locale, which is never freed.
        unsafe { CStr::from_ptr(nl_langinfo_l(item, self.handle)) }.to_bytes()
    }
}

impl Locale {
    pub const C: Self = Self(Kind::Plain { is_utf8: false });
    pub const C_UTF8: Self = Self(Kind::Plain { is_utf8: true });

    /// `None` if it is not installed.
    #[inline]
    pub fn named(name: &[u8]) -> Option<Self> {
        match name {
            b"C.UTF-8" | b"C.utf8" => Some(Self::C_UTF8),
            b"C" | b"POSIX" => Some(Self::C),
            _ => Self::installed(name),
        }
    }

    fn installed(name: &[u8]) -> Option<Self> {
        // With a slash, the C library would take the name for a path.
        let is_name = name.len() <= LONGEST_NAME
            && name.first().is_some_and(u8::is_ascii_alphabetic)
            && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_.-@".contains(byte));
        let load = || Box::new((name.to_vec(), Installed::load(name)));
        let mut known = KNOWN.iter().take_while(|_| is_name).map(|slot| slot.get_or_init(load));
        known.find(|known| known.0 == name)?.1.as_ref().map(|it| Self(Kind::Installed(it)))
    }

    /// Whether it is `C` in all but its characters.
    #[inline]
    pub fn is_plain(self) -> bool {
        matches!(self.0, Kind::Plain { .. })
    }

    #[inline]
    pub fn is_utf8(self) -> bool {
        match self.0 {
            Kind::Plain { is_utf8 } | Kind::Installed(&Installed { is_utf8, .. }) => is_utf8,
        }
    }

    /// `None` if text is in the order of its bytes.
    #[inline]
    pub fn collation(self) -> Option<Collation> {
        match self.0 {
            Kind::Plain { .. } => None,
            Kind::Installed(installed) => Some(Collation(installed)),
        }
    }

    fn item(self, item: libc::nl_item) -> Option<&'static [u8]> {
        self.collation().map(|Collation(installed)| installed.item(item))
    }

    pub fn decimal_point(self) -> &'static [u8] {
        self.item(libc::RADIXCHAR).unwrap_or(b".")
    }

    /// Empty if there is none.
    pub fn thousands_separator(self) -> &'static [u8] {
        self.item(libc::THOUSEP).unwrap_or_default()
    }

    /// How many digits each group has, from the right. The last size repeats.
    pub fn group_sizes(self) -> &'static [u8] {
        GROUPING.map_or(Some(&[3][..]), |item| self.item(item)).unwrap_or_default()
    }

    /// Whether the short names of the months are those of `C`.
    pub fn has_english_months(self) -> bool {
        let english = b"JanFebMarAprMayJunJulAugSepOctNovDec".chunks(3);
        (libc::ABMON_1..)
            .zip(english)
            .all(|(item, name)| self.item(item).is_none_or(|it| it == name))
    }
}
