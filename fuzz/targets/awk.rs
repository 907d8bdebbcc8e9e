//! awk. An input is a program, then perhaps the text.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [program, text] = belay_fuzz::parts(input);
    let text = if text.is_empty() { belay_fuzz::TEXT } else { text };
    belay_fuzz::run_command(&[b"awk", b"--", program], text);
});
