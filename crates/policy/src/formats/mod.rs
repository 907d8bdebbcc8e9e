//! Policy files: telling the formats apart, reading each, and writing ours.

mod diagnostic;
mod document;
mod native;
mod syntax;

use crate::{Layer, Preset, Source};
pub use diagnostic::Diagnostic;
use document::{Document, Outcome};

pub(crate) fn read_preset(preset: Preset) -> Layer {
    let mut layer = Layer::from_source(Source::Preset(preset));
    layer.named_preset = Some(preset);
    native::read(
        &Document::new(preset.name(), ""),
        &syntax::parse_preset(preset.text()),
        &mut layer,
    )
    .expect("the presets are valid policies");
    layer
}

pub(crate) fn read_file(file_name: &str, bytes: &[u8]) -> Outcome<Layer> {
    let text = syntax::decode(file_name, bytes)?;
    let document = Document::new(file_name, &text);
    let mut layer = Layer::new(file_name);
    native::read(&document, &syntax::parse_toml(&document)?, &mut layer)?;
    Ok(layer)
}
