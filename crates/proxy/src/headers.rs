//! The fields of a message's head, and which of them a proxy must not pass on.

use httparse::Header;

pub const MOST_HEADERS: usize = 256;

/// These concern one connection, whether or not `Connection` lists them (RFC 9110, section 7.6.1).
/// So does `Transfer-Encoding`, which stays as long as the body keeps its chunks.
const HOP_BY_HOP: [&str; 4] = ["connection", "keep-alive", "te", "upgrade"];
/// The fields that say where the body ends. They are never dropped or filled in, or the receiver
/// would disagree with the proxy about that.
pub const FRAMING: [&str; 2] = ["content-length", "transfer-encoding"];

/// Names and values, in their order and spelling.
#[derive(Clone, Default)]
pub struct Fields(pub Vec<(String, Vec<u8>)>);

/// The names that one message's `Connection` lists, in lower case.
#[derive(Clone, Default)]
pub struct Hop(Vec<Vec<u8>>);

impl Hop {
    /// Whether the field of this name, in the head or in the trailer, is for one connection only.
    pub fn claims(&self, name: &[u8]) -> bool {
        let name = name.to_ascii_lowercase();
        HOP_BY_HOP.iter().any(|it| it.as_bytes() == name)
            || name.starts_with(b"proxy-")
            || self.0.contains(&name)
    }
}

impl Fields {
    pub fn new(headers: &[Header]) -> Self {
        Self(headers.iter().map(|header| (header.name.into(), header.value.into())).collect())
    }

    /// The value of every field with this name.
    pub fn all<'f>(&'f self, name: &'f str) -> impl Iterator<Item = &'f [u8]> {
        let named = self.0.iter().filter(move |(other, _)| other.eq_ignore_ascii_case(name));
        named.map(|(_, value)| &value[..])
    }

    /// The comma-separated items of every field with this name.
    pub fn items<'f>(&'f self, name: &'f str) -> impl Iterator<Item = &'f [u8]> {
        self.all(name).flat_map(|value| value.split(|&byte| byte == b',')).map(<[u8]>::trim_ascii)
    }

    pub fn lists(&self, name: &str, item: &str) -> bool {
        self.items(name).any(|listed| listed.eq_ignore_ascii_case(item.as_bytes()))
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
    }

    pub fn set(&mut self, name: &str, value: impl Into<Vec<u8>>) {
        self.remove(name);
        self.0.push((name.into(), value.into()));
    }

    /// Announces a body of this length or, with none, one in chunks.
    pub fn set_length(&mut self, length: Option<u64>) {
        FRAMING.iter().for_each(|name| self.remove(name));
        match length {
            Some(length) => self.set("Content-Length", length.to_string()),
            None => self.set("Transfer-Encoding", "chunked"),
        }
    }

    /// Drops the checksums of a body, which would be wrong once the proxy has changed it.
    pub fn remove_digests(&mut self) {
        let digests = ["content-md5", "content-digest", "digest", "repr-digest"];
        digests.iter().for_each(|name| self.remove(name));
    }

    /// Removes the fields that concern only the connection that the message came on.
    ///
    /// The two connections stay open, close and upgrade together, so those options of `Connection`
    /// are put back. The result tells which fields to remove from the trailer too.
    pub fn for_next_hop(&mut self, is_upgrade: bool) -> Hop {
        let mut options: Vec<_> =
            ["close", "keep-alive"].into_iter().filter(|it| self.lists("connection", it)).collect();
        options.extend(is_upgrade.then_some("Upgrade"));
        let hop = Hop(self.items("connection").map(<[u8]>::to_ascii_lowercase).collect());
        self.0.retain(|(name, _)| {
            let name = &*name.to_ascii_lowercase();
            !hop.claims(name.as_bytes())
                || FRAMING.contains(&name)
                || (is_upgrade && name == "upgrade")
        });
        if !options.is_empty() {
            self.set("Connection", options.join(", "));
        }
        hop
    }

    /// A whole head, of which `start` is the first line or lines.
    pub fn head(&self, start: &[u8]) -> Vec<u8> {
        let mut head = [start, b"\r\n"].concat();
        for (name, value) in &self.0 {
            head.extend([name.as_bytes(), b": ", value, b"\r\n"].into_iter().flatten());
        }
        head.extend(b"\r\n");
        head
    }
}

pub fn decimal(digits: &[u8]) -> Option<u64> {
    str::from_utf8(digits).ok().filter(|digits| !digits.starts_with('+'))?.parse().ok()
}
