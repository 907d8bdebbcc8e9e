//! Which files rg searches.

use belay_gate::{Caller, Errno, FileKind, path};
use bstr::ByteSlice;
use ignore::overrides::{Override, OverrideBuilder};
use ignore::types::{Types, TypesBuilder};

use super::flags::Flag;
use super::globs::Globs;
use super::ignore_files::{IgnoreFiles, as_path};
use super::settings::{Settings, number, switch, unrestricted};
use crate::search::scan::Target;
use crate::support::count::size_or_complain;
use crate::support::options::Parsed;
use crate::support::walk::{Follow, Node, Step, Walk};
use crate::{Context, Result};

pub(super) struct Files<'a> {
    caller: &'a Caller,
    paths: std::slice::Iter<'a, &'a [u8]>,
    follow: Follow,
    is_sorted: bool,
    max_depth: u64,
    max_size: Option<u64>,
    shows_hidden: bool,
    globs: Globs<Override>,
    types: Globs<Types>,
    ignore_files: IgnoreFiles,
    /// The path that the current walk began at, as typed and as it really is.
    start: &'a [u8],
    real_start: Vec<u8>,
    walk: Option<Walk<'a>>,
}

fn texts(parsed: &Parsed<Flag>, flag: Flag) -> Vec<String> {
    parsed.values(flag).map(|value| value.to_str_lossy().into_owned()).collect()
}

fn globs(caller: &Caller, parsed: &Parsed<Flag>) -> Result<Globs<Override>> {
    let (flags, folder) = ([Flag::Glob, Flag::CaselessGlob], caller.working_folder());
    let lists = flags.map(|flag| (flag == Flag::CaselessGlob, texts(parsed, flag)));
    Globs::new(flags.into_iter().flat_map(|flag| parsed.values(flag)), caller.task(), move || {
        let mut builder = OverrideBuilder::new(as_path(&folder));
        for (ignores_case, globs) in lists {
            builder.case_insensitive(ignores_case)?;
            globs.iter().try_for_each(|glob| builder.add(glob).map(drop))?;
        }
        builder.build()
    })
}

fn types(caller: &Caller, parsed: &Parsed<Flag>) -> Result<Globs<Types>> {
    let flags = [Flag::AddType, Flag::Type, Flag::NotType];
    let [added, selected, negated] = flags.map(|flag| texts(parsed, flag));
    Globs::new(flags.into_iter().flat_map(|flag| parsed.values(flag)), caller.task(), move || {
        if selected.is_empty() && negated.is_empty() {
            return Ok(Types::empty());
        }
        let mut builder = TypesBuilder::new();
        builder.add_defaults();
        added.iter().try_for_each(|definition| builder.add_def(definition))?;
        selected.iter().for_each(|name| _ = builder.select(name));
        negated.iter().for_each(|name| _ = builder.negate(name));
        builder.build()
    })
}

impl<'a> Files<'a> {
    pub fn new(
        context: &'a Context,
        parsed: &Parsed<Flag>,
        settings: &'a Settings,
    ) -> Result<Self> {
        Ok(Self {
            caller: &context.caller,
            paths: settings.paths.iter(),
            follow: if parsed.has(Flag::Follow) { Follow::Always } else { Follow::Start },
            is_sorted: parsed.has(Flag::SortFiles) || parsed.value(Flag::Sort) == Some(b"path"),
            max_depth: number(parsed, &[Flag::MaxDepth])?.unwrap_or(u64::MAX),
            max_size: parsed
                .value(Flag::MaxSize)
                .map(|size| size_or_complain(size, "invalid size"))
                .transpose()?,
            shows_hidden: switch(parsed, Flag::Hidden, Flag::NoHidden) == Some(true)
                || unrestricted(parsed) >= 2,
            globs: globs(&context.caller, parsed)?,
            types: types(&context.caller, parsed)?,
            ignore_files: IgnoreFiles::new(context, parsed, settings.has_folder)?,
            start: b"",
            real_start: Vec::new(),
            walk: None,
        })
    }

    pub fn next(&mut self) -> Result<Option<Target>> {
        loop {
            let Some(mut walk) = self.walk.take() else {
                self.start = match self.paths.next() {
                    None => return Ok(None),
                    Some(&b"-") => return Ok(Some(Target::Stdin)),
                    Some(start) => start,
                };
                let walk = Walk::new(self.caller, self.start, self.follow);
                self.walk = Some(if self.is_sorted { walk.sorted() } else { walk });
                continue;
            };
            let target = match walk.step()? {
                None => continue,
                Some(Step::Visit(node)) => self.visit(node, &mut walk)?,
                Some(Step::Leave(_)) => {
                    self.ignore_files.leave();
                    None
                }
                Some(step) => Target::for_trouble(step, self.start),
            };
            self.walk = Some(walk);
            if target.is_some() {
                return Ok(target);
            }
        }
    }

    fn visit(&mut self, node: Node, walk: &mut Walk) -> Result<Option<Target>> {
        let absolute = path::join(
            &self.real_start,
            node.path[self.start.len()..].trim_start_with(|first| first == '/'),
        );
        let is_too_deep = node.is_folder() && node.depth as u64 >= self.max_depth;
        if is_too_deep || node.depth > 0 && !self.admits(&node, &absolute) {
            walk.skip();
            return Ok(None);
        }
        match node.kind {
            FileKind::Folder => {}
            FileKind::Link if self.follow == Follow::Always => {
                return Ok(Some(Target::Failed(node.path, Errno::NOENT.into())));
            }
            FileKind::File if node.depth > 0 && self.is_too_large(&node) => return Ok(None),
            kind => {
                return Ok(
                    (kind == FileKind::File || node.depth == 0).then_some(Target::File(node))
                );
            }
        }
        if let Some(unreadable) = walk.enter()? {
            return Ok(Target::for_trouble(unreadable, self.start));
        }
        if let Some((directory, entries)) = walk.current() {
            if node.depth == 0 {
                self.real_start = directory.real_path().to_vec();
                self.ignore_files.start(&self.real_start);
            }
            self.ignore_files.enter(
                if node.depth == 0 { &self.real_start } else { &absolute },
                directory,
                entries,
            );
        }
        Ok(None)
    }

    fn is_too_large(&self, node: &Node) -> bool {
        self.max_size
            .is_some_and(|most| node.metadata(self.caller).is_ok_and(|file| file.size > most))
    }

    /// A glob has the last word. Then any rule may leave an entry out, or let a hidden one in.
    fn admits(&self, node: &Node, absolute: &[u8]) -> bool {
        let by_glob = self.globs.matcher.matched(as_path(&node.path), node.is_folder());
        if !by_glob.is_none() {
            return by_glob.is_whitelist();
        }
        let is_ignored = self.ignore_files.ignores(absolute, &node.path, node.is_folder());
        let by_type = self.types.matcher.matched(as_path(&node.path), node.is_folder());
        let is_let_in = is_ignored == Some(false) || by_type.is_whitelist();
        is_ignored != Some(true)
            && !by_type.is_ignore()
            && (is_let_in || self.shows_hidden || !node.name().starts_with(b"."))
    }
}
