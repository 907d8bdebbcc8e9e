//! sed. An input is a script, then perhaps an option and the text.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [script, option, text] = belay_fuzz::parts(input);
    let option = if option.is_empty() { b"-s" } else { option };
    let text = if text.is_empty() { belay_fuzz::TEXT } else { text };
    belay_fuzz::run_command(&[b"sed", option, b"-e", script], text);
});
