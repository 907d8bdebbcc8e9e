//! belay's own policy format and the importers. An input is a file, then perhaps a subject.

#![no_main]

use belay_policy::Layer;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [file, subject] = belay_fuzz::parts(input);
    belay_fuzz::promptly(|| match Layer::parse("policy", file) {
        Ok(layer) => {
            layer.warnings().iter().for_each(|warning| drop(warning.to_string()));
            let exported = layer.to_toml();
            if let Err(problem) = Layer::parse("belay.toml", exported.as_bytes()) {
                panic!("the export cannot be read back: {problem}\n{exported}");
            }
            belay_fuzz::question(layer, if subject.is_empty() { b"git push" } else { subject });
        }
        Err(problem) => drop(problem.to_string()),
    });
});
