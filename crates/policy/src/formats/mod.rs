//! Policy files: telling the formats apart, reading each, and writing ours.
//!
//! A file may come from a stranger's repository, so reading one takes bounded time and memory. A
//! mistake in it is an error that names the place, and never a rule that is dropped in silence.

mod claude;
mod document;
mod export;
mod import;
mod native;
mod opencode;
mod recognise;
mod syntax;
mod terminal;

use crate::{Diagnostic, Layer, Preset, Source, built_in, glob};
use document::{Document, Outcome};
use import::Import;
use recognise::Format;

const MOST_PATTERNS: usize = 20_000;

/// What another tool's settings may refer to beyond their own text.
pub struct Origin<'a> {
    /// The file lies in `~/.claude`, from which some of its paths then start.
    pub is_in_claude_home: bool,
    /// The value of one of the host's variables.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
}

impl Layer {
    pub fn preset(preset: Preset) -> Layer {
        read_preset(preset)
    }

    /// Reads belay's TOML, or the JSON of opencode, Claude Code or Terminal.
    pub fn parse(file_name: &str, bytes: &[u8]) -> Result<Layer, Diagnostic> {
        Layer::parse_from(
            file_name,
            bytes,
            &Origin { is_in_claude_home: false, variable: &|_| None },
        )
    }

    /// Like [`Layer::parse`], for a file that the user has named. It may refer to variables, and to
    /// the folder that it lies in.
    pub fn parse_from(file_name: &str, bytes: &[u8], origin: &Origin) -> Result<Layer, Diagnostic> {
        read_file(file_name, bytes, origin)
    }
}

fn read_preset(preset: Preset) -> Layer {
    let mut layer = Layer::from_source(Source::Preset(preset));
    layer.named_preset = Some(preset);
    // Letting the list grow by doubling would touch twice the memory, at every start of belay.
    layer.rules.reserve(if preset == Preset::Locked { 8 } else { 384 });
    let file = match preset {
        Preset::Locked => &built_in::LOCKED,
        Preset::ReadOnly => &built_in::READ_ONLY,
        Preset::Workspace => &built_in::WORKSPACE,
    };
    native::read(&Document::new(preset.name(), ""), &file.fields(), &mut layer)
        .expect("the presets are valid policies");
    layer
}

fn read_file(file_name: &str, bytes: &[u8], origin: &Origin) -> Outcome<Layer> {
    let text = syntax::decode(file_name, bytes)?;
    let document = Document::new(file_name, &text);
    let mut layer = Layer::new(file_name);
    let is_named_json = file_name.ends_with(".json") || file_name.ends_with(".jsonc");
    if text.trim_start().starts_with(['{', '/']) {
        read_json(&document, origin, &mut layer)?;
    } else {
        let as_toml = syntax::parse_toml(&document);
        // An empty or broken JSON file deserves JSON's message, and must not pass as an empty policy.
        if is_named_json && !as_toml.as_ref().is_ok_and(|fields| !fields.is_empty()) {
            read_json(&document, origin, &mut layer)?;
        }
        native::read(&document, &as_toml?, &mut layer)?;
    }
    check_size(&document, &layer)?;
    Ok(layer)
}

/// Even an untrusted file is loaded, and its `{a,b}` groups must not be able to exhaust memory.
fn check_size(document: &Document, layer: &Layer) -> Outcome {
    let mut count = 0;
    for rule in &layer.rules {
        let has_groups = rule.text.contains('{');
        count +=
            if has_groups { glob::alternatives(&rule.text).map_or(1, |all| all.len()) } else { 1 };
        if count > MOST_PATTERNS {
            return Err(too_many_patterns(document));
        }
    }
    Ok(())
}

fn too_many_patterns(document: &Document) -> Diagnostic {
    document.problem(0, format!("the file stands for more than {MOST_PATTERNS} patterns"))
}

fn read_json(document: &Document, origin: &Origin, layer: &mut Layer) -> Outcome {
    let root = syntax::parse_json(document)?;
    let root = document.table(&root)?;
    let import = &mut Import::new(document, origin, layer);
    match Format::of(document, root)? {
        Format::Opencode => opencode::read(import, root),
        Format::ClaudeCode => claude::read(import, root),
        Format::Terminal => terminal::read(import, root),
    }
}
