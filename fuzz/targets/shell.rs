//! The parser, the printer, the expander and the interpreter. An input is a script.

#![no_main]

use belay_syntax::{parse_script, print};

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    belay_fuzz::promptly(|| {
        for item in parse_script(script).iter().flat_map(|list| &list.items) {
            print::and_or(item.and_or());
        }
    });
    belay_fuzz::run_script(script, belay_fuzz::TEXT);
});
