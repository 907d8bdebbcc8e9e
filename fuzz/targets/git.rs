//! The readers of git's index and objects. An input is read as an index, as a loose object, and as
//! a pack's table of contents followed by the pack.

#![no_main]

use belay_secrets::{ObjectFolder, read_object, staged_ids};
use bstr::ByteSlice;

/// Where the ids start in a table of contents.
const FIRST_ID: usize = 8 + 256 * 4;

struct Objects<'a>(&'a [u8]);

impl ObjectFolder for Objects<'_> {
    fn read(&self, path: &[u8], offset: u64, length: usize) -> Option<Vec<u8>> {
        let start = if path.ends_with(b".pack") { self.0.find("PACK")? } else { 0 };
        let rest = self.0[start..].get(offset.try_into().ok()?..)?;
        Some(rest[..length.min(rest.len())].into())
    }

    fn names_of_packs(&self) -> Vec<Vec<u8>> {
        vec![b"only.idx".into()]
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    belay_fuzz::promptly(|| {
        let listed = input.get(FIRST_ID..).unwrap_or_default().chunks_exact(20).take(8);
        for id in listed.chain(staged_ids(input, b"a").unwrap_or_default()).chain([&[0; 20][..]]) {
            read_object(&Objects(input), id);
        }
    });
});
