//! Which files grep searches.

use belay_gate::{Caller, FileKind};

use super::settings::{Flag, Settings, Treatment};
use crate::files::names::{trim_slashes, trim_spare_slashes};
use crate::matching::Wildcard;
use crate::search::scan::{Target, pattern_file};
use crate::support::options::Parsed;
use crate::support::walk::{Follow, Node, Step, Walk};
use crate::{Context, Result};

/// The globs of `--include`, `--exclude` and `--exclude-dir`.
#[derive(Default)]
pub(super) struct Filter {
    /// Each with whether it includes.
    files: Vec<(Wildcard, bool)>,
    folders: Vec<Wildcard>,
}

impl Filter {
    pub fn new(context: &Context, parsed: &Parsed<Flag>) -> Result<Self> {
        let glob = |pattern: &[u8]| context.wildcard(pattern, false);
        let mut filter = Self::default();
        for &(flag, value) in &parsed.options {
            let value = value.unwrap_or_default();
            match flag {
                Flag::Include | Flag::Exclude => {
                    filter.files.push((glob(value)?, flag == Flag::Include))
                }
                Flag::ExcludeFrom => {
                    for line in pattern_file(context, value)? {
                        filter.files.push((glob(&line)?, false));
                    }
                }
                Flag::ExcludeFolder => filter.folders.push(glob(trim_slashes(value))?),
                _ => {}
            }
        }
        Ok(filter)
    }

    /// The last glob that matches decides. If none does, only a leading `--include` keeps a file out.
    fn admits(&self, node: &Node) -> bool {
        let matches = |glob: &Wildcard| glob.matches_tail(node.name());
        if node.is_folder() {
            return !self.folders.iter().any(matches);
        }
        match self.files.iter().rfind(|(glob, _)| matches(glob)) {
            Some(&(_, includes)) => includes,
            None => !matches!(self.files.first(), Some((_, true))),
        }
    }
}

pub(super) struct Files<'a> {
    caller: &'a Caller,
    settings: &'a Settings<'a>,
    operands: std::slice::Iter<'a, &'a [u8]>,
    walk: Option<(Walk<'a>, &'a [u8])>,
}

impl<'a> Files<'a> {
    pub fn new(caller: &'a Caller, settings: &'a Settings) -> Self {
        let operands: &[&[u8]] = match &settings.operands[..] {
            [] if settings.is_recursive() => &[b"."],
            [] => &[b"-"],
            operands => operands,
        };
        Self { caller, settings, operands: operands.iter(), walk: None }
    }

    pub fn next(&mut self) -> Result<Option<Target>> {
        let settings = self.settings;
        loop {
            let Some((walk, start)) = &mut self.walk else {
                let start = match self.operands.next() {
                    None => return Ok(None),
                    Some(&b"-") => return Ok(Some(Target::Stdin)),
                    Some(operand) => trim_spare_slashes(operand),
                };
                let follow = if settings.follows_links { Follow::Always } else { Follow::Start };
                self.walk = Some((Walk::new(self.caller, start, follow), start));
                continue;
            };
            let target = match walk.step()? {
                Some(Step::Visit(node)) => {
                    let is_implied = node.depth == 0 && settings.operands.is_empty();
                    let is_wanted = is_implied || settings.filter.admits(&node);
                    if is_wanted && node.is_folder() && settings.is_recursive() {
                        continue;
                    }
                    walk.skip();
                    (is_wanted && is_read(settings, &node)).then_some(Target::File(node))
                }
                Some(step) => Target::for_trouble(step, start),
                None => {
                    self.walk = None;
                    None
                }
            };
            if target.is_some() {
                return Ok(target);
            }
        }
    }
}

fn is_read(settings: &Settings, node: &Node) -> bool {
    match node.kind {
        FileKind::File => true,
        FileKind::Folder => settings.folders == Treatment::Read,
        FileKind::Link => settings.follows_links || node.depth == 0,
        _ => settings.devices.map_or(node.depth == 0, |devices| devices == Treatment::Read),
    }
}
