//! The builtin `printf` and the utility. An input is a format and three arguments.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [format, first, second, third] = belay_fuzz::parts(input);
    belay_fuzz::run_command(&[b"printf", format, first, second, third], b"");
    belay_fuzz::run_command(&[b"env", b"printf", format, first, second, third], b"");
});
