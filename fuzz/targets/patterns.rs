//! Shell wildcards and the patterns of a policy. An input is a pattern and a text.

#![no_main]

use belay_policy::Layer;
use belay_utilities::matching::{Wildcard, WildcardOptions};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [pattern, text] = belay_fuzz::parts(input);
    belay_fuzz::promptly(|| {
        for (extglob, ignore_case, utf8) in [(true, false, true), (false, true, false)] {
            wildcard(pattern, text, WildcardOptions { extglob, ignore_case, utf8 });
        }
        let quoted = serde_json::Value::from(String::from_utf8_lossy(pattern));
        for table in ["read", "commands", "network", "env"] {
            let file = format!("[{table}]\nallow = [{quoted}]\nask = [{quoted}]");
            if let Ok(layer) = Layer::parse("belay.toml", file.as_bytes()) {
                belay_fuzz::question(layer, text);
            }
        }
    });
});

fn wildcard(pattern: &[u8], text: &[u8], options: WildcardOptions) {
    let task = belay_fuzz::task();
    let Ok(wildcard) = Wildcard::for_task(pattern, options, &task) else { return };
    let matches = wildcard.matches(text);
    let prefixes = [wildcard.shortest_prefix(text), wildcard.longest_prefix(text)];
    let suffixes = [wildcard.longest_suffix(text), wildcard.shortest_suffix(text)];
    if task.check().is_ok() {
        assert_eq!(matches, prefixes[1] == Some(text.len()));
        assert_eq!(matches, suffixes[0] == Some(0));
        assert!(prefixes.is_sorted() && suffixes.is_sorted());
    }
    assert!(wildcard.find(text).is_none_or(|found| text.get(found).is_some()));
    assert!(Wildcard::new(&Wildcard::escape(text), options).matches(text));
}
