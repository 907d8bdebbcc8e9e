//! The readers of secret files, masking and writing back. An input is a file, then perhaps an edit
//! of its view: a text to replace, and its replacement. Every format gets each input.

#![no_main]

use belay_secrets::{Format::*, Kind, Secret, Vault, redact};
use bstr::ByteSlice;

fn mask(vault: &mut Vault, kind: Kind, text: &[u8]) -> Option<(Vec<u8>, Vec<Secret>)> {
    let (mut view, mut secrets, mut done) = (text.to_vec(), Vec::new(), 0);
    for find in kind.find(text).ok()? {
        assert!(done <= find.range.start, "two finds overlap");
        done = find.range.end;
        if let Some(secret) = vault.admit(text, &find).ok()? {
            view[find.range].copy_from_slice(&secret.placeholder);
            secrets.push(secret);
        }
    }
    Some((view, secrets))
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [text, from, to] = belay_fuzz::parts(input);
    belay_fuzz::promptly(|| {
        assert_eq!(redact(text).len(), text.len());
        for format in [Dotenv, Shell, Ini, Netrc, Urls, Json, Yaml, Toml, Hcl, TerraformState, Xml]
        {
            for kind in [true, false].map(|is_all_secret| Kind { format, is_all_secret }) {
                let mut vault = Vault::new(&[1; 32]);
                let Some((view, present)) = mask(&mut vault, kind, text) else { continue };
                let written = if from.is_empty() { view } else { view.replacen(from, to, 1) };
                let Ok(stored) = vault.restore(kind, &written, &present, true) else { continue };
                let Some((shown, _)) = mask(&mut vault, kind, &stored.text) else { continue };
                for Secret { value, .. } in present.iter().filter(|it| it.value.len() >= 16) {
                    let is_given_away = shown.contains_str(value) && !written.contains_str(value);
                    assert!(!is_given_away, "{kind:?} shows {:?}", value.as_bstr());
                }
            }
        }
    });
});
