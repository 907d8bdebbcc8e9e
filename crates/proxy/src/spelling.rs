//! How a value is written in each part of a message, on its way out and on its way back.

use std::sync::Arc;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use belay_secrets::{Replacer, Secret, base64_forms};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

/// A text to find, and the one to put in its place.
pub type Pair = (Vec<u8>, Vec<u8>);

/// Shorter texts turn up by chance, and masking them would spoil downloads.
const SHORTEST_MASKED: usize = 4;
/// The same limit for a value's base64 forms, and for what a value in base64 decodes to.
const SHORTEST_DERIVED: usize = 8;

/// A lenient decoder. Some clients omit the padding, and the placeholder for a value in base64 need
/// not be exact base64 itself.
pub const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

const QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const PATH: &AsciiSet = &QUERY.remove(b'/').remove(b':').remove(b'@').remove(b'+').remove(b'=');

/// How text is escaped in one part of a message.
#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    Raw,
    Path,
    /// Also the fields of a form.
    Query,
    Json,
    Xml,
}

impl Spelling {
    fn of(self, text: &[u8]) -> Vec<u8> {
        let each = |escape: fn(u8) -> Option<String>| {
            text.iter().flat_map(|&byte| escape(byte).map_or(vec![byte], Vec::from)).collect()
        };
        match self {
            Self::Raw => text.into(),
            Self::Path => percent_encode(text, PATH).to_string().into(),
            Self::Query => percent_encode(text, QUERY).to_string().into(),
            Self::Json => each(|byte| match byte {
                b'"' | b'\\' => Some(format!("\\{}", char::from(byte))),
                b'\n' => Some("\\n".into()),
                b'\r' => Some("\\r".into()),
                b'\t' => Some("\\t".into()),
                _ => (byte < b' ').then(|| format!("\\u{byte:04x}")),
            }),
            Self::Xml => each(|byte| match byte {
                b'&' => Some("&amp;".into()),
                b'<' => Some("&lt;".into()),
                b'>' => Some("&gt;".into()),
                b'"' => Some("&quot;".into()),
                _ => None,
            }),
        }
    }

    /// The replacements that put a secret's value in, whether or not the program escaped the
    /// placeholder.
    pub fn filling(self, secret: &Secret) -> [Pair; 2] {
        let value = self.of(&secret.decoded);
        [(secret.placeholder.clone(), value.clone()), (self.of(&secret.placeholder), value)]
    }
}

/// The replacement for a secret that the program decodes before sending it. npm keeps a password in
/// base64, and so sends the decoded placeholder, which must become the decoded value.
pub fn filling_decoded(secret: &Secret) -> Option<Pair> {
    let placeholder = BASE64.decode(&secret.placeholder).ok()?;
    Some((String::from_utf8_lossy(&placeholder).as_bytes().into(), text_within(secret)?))
}

/// What the value decodes to, if it is a text in base64.
fn text_within(secret: &Secret) -> Option<Vec<u8>> {
    let text = String::from_utf8(BASE64.decode(&secret.decoded).ok()?).ok()?;
    (!text.contains(char::is_control)).then(|| text.into())
}

pub fn replacer(pairs: impl IntoIterator<Item = Pair>) -> Result<Arc<Replacer>, &'static str> {
    Replacer::new(pairs).map(Arc::new).map_err(|_| "its secrets are too large")
}

/// What takes values out of the replies of one host.
pub struct Masks {
    /// Replaces each value with its whole placeholder, which may change a body's length.
    pub exact: Arc<Replacer>,
    /// Cuts or pads each placeholder to the length of what it replaces, for a body whose length has
    /// been announced.
    pub fitted: Arc<Replacer>,
    pub changes_lengths: bool,
    pub longest: usize,
}

/// The masks of a connection's last request, which nearly always serve for the next.
#[derive(Default)]
pub struct MaskCache(Option<(Vec<Pair>, Arc<Masks>)>);

impl MaskCache {
    /// `logins` are the `Basic` logins as they were sent, each with what the program had written.
    pub fn masks<'s>(
        &mut self,
        secrets: impl Iterator<Item = &'s Secret>,
        logins: Vec<Pair>,
    ) -> Result<Arc<Masks>, &'static str> {
        let mut pairs = logins;
        pairs.extend(secrets.flat_map(echoes).filter(|(from, _)| from.len() >= SHORTEST_MASKED));
        if let Some((_, masks)) = self.0.as_ref().filter(|(last, _)| *last == pairs) {
            return Ok(Arc::clone(masks));
        }
        let masks = Arc::new(Masks {
            exact: replacer(pairs.clone())?,
            fitted: replacer(pairs.iter().map(|(from, to)| (from.clone(), fit(to, from.len()))))?,
            changes_lengths: pairs.iter().any(|(from, to)| from.len() != to.len()),
            longest: pairs.iter().map(|(from, _)| from.len()).max().unwrap_or(0),
        });
        self.0 = Some((pairs, Arc::clone(&masks)));
        Ok(masks)
    }
}

fn fit(text: &[u8], length: usize) -> Vec<u8> {
    text.iter().copied().chain(std::iter::repeat(b'x')).take(length).collect()
}

/// The forms in which a server may quote a value, each with the placeholder in that form.
fn echoes(secret: &Secret) -> Vec<Pair> {
    use Spelling::*;
    let Secret { placeholder, value, decoded, .. } = secret;
    let mut pairs = vec![(value.clone(), placeholder.clone())];
    for spelling in [Raw, Path, Query, Json, Xml] {
        let (from, to) = (spelling.of(decoded), spelling.of(placeholder));
        let dialects = dialects(spelling, &String::from_utf8_lossy(&from));
        pairs.extend(dialects.into_iter().map(|dialect| (dialect.into(), to.clone())));
        pairs.push((from, to));
    }
    let cover = fit(placeholder, decoded.len());
    let derived = base64_forms(decoded).zip(base64_forms(&cover));
    let derived = derived.chain(text_within(secret).map(|text| (text, placeholder.clone())));
    pairs.extend(derived.filter(|(from, _)| from.len() >= SHORTEST_DERIVED));
    pairs
}

/// How common encoders would write the text that we escape as `ours`. They differ in which
/// characters they escape.
fn dialects(spelling: Spelling, ours: &str) -> Vec<String> {
    let changes: &[&[(&str, &str)]] = match spelling {
        Spelling::Raw | Spelling::Path => &[],
        Spelling::Query => &[
            &[("%2F", "/")],
            &[("%20", "+")],
            &[("%20", "+"), ("%2A", "*"), ("~", "%7E")],
            &[("%21", "!"), ("%27", "'"), ("%28", "("), ("%29", ")"), ("%2A", "*")],
        ],
        Spelling::Json => &[
            &[("/", "\\/")],
            &[("&", "\\u0026"), ("<", "\\u003c"), (">", "\\u003e")],
            &[("&", "\\u0026"), ("<", "\\u003c"), (">", "\\u003e"), ("=", "\\u003d")],
            &[("&", "\\u0026"), ("<", "\\u003C"), (">", "\\u003E"), ("+", "\\u002B")],
        ],
        Spelling::Xml => &[&[("'", "&#39;")], &[("'", "&#x27;")], &[("'", "&apos;")]],
    };
    let apply = |changes: &&[(&str, &str)]| {
        changes.iter().fold(ours.to_owned(), |text, (from, to)| text.replace(from, to))
    };
    let mut all: Vec<_> = changes.iter().map(apply).collect();
    match spelling {
        Spelling::Query => all.push(with_small_hex(ours)),
        Spelling::Json => all.push(ours.chars().map(as_ascii_json).collect()),
        _ => {}
    }
    all
}

fn with_small_hex(escaped: &str) -> String {
    let mut pieces = escaped.split('%');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| format!("{text}%{}{}", piece[..2].to_lowercase(), &piece[2..]))
}

fn as_ascii_json(letter: char) -> String {
    match letter.is_ascii() {
        true => letter.into(),
        false => letter.encode_utf16(&mut [0; 2]).iter().map(|it| format!("\\u{it:04x}")).collect(),
    }
}
