//! Which files are secret, and what in them.
//!
//! What scripts could learn anyway is no secret: a value that git has for the file, one from the
//! template beside it, and one that a script wrote there itself.

use std::collections::HashSet;
use std::ops::Range;

use belay_host::{Folder, path};
use belay_policy::{Access, Decision, Effect, Policy};
use belay_secrets::{Find, Format, Kind, Secret};

use crate::Gate;
use crate::files::content_at;
use crate::text::as_path;

const TEMPLATES: [&str; 4] = [".env.example", ".env.sample", ".env.template", ".env.dist"];

/// A file that the policy lists as secret.
#[derive(Clone)]
pub(crate) struct Listed {
    pub(super) real: Vec<u8>,
    pub(super) kind: Kind,
    /// No script can undo the listing, so a value that is put into the file stays masked.
    pub(super) is_lasting: bool,
}

/// The secrets in a file, each with its place.
pub(super) type Hidden = Vec<(Range<usize>, Secret)>;

impl Listed {
    /// With the answer to reading it masked.
    pub(crate) fn find<'p>(
        rights: &'p Policy,
        real: &[u8],
        typed: Option<&[u8]>,
    ) -> Option<(Self, Decision<'p>)> {
        let file = rights.secret_file(real, typed)?;
        let name = &file.name[..];
        let format = match name.ends_with(b"/.kube/config") || name.ends_with(b"/.bundle/config") {
            true => Format::Yaml,
            false if name.ends_with(b"/.cargo/credentials") => Format::Toml,
            false if name.ends_with(b"/git/credentials") => Format::Urls,
            false if file.is_known_text => Format::of_settings(path::file_name(name)),
            false => Format::of(path::file_name(name)),
        };
        let kind = Kind { format, is_all_secret: file.is_all_secret };
        Some((Self { real: real.into(), kind, is_lasting: file.is_lasting }, file.view))
    }

    /// Nothing of what it holds is remembered, since nobody has been let read it yet.
    pub(crate) fn can_be_parsed(&self) -> bool {
        content_of_path(&self.real).is_none_or(|content| self.kind.find(&content).is_ok())
    }

    /// What stands for a value of this file in the list of public ones.
    pub(super) fn key<'a>(&'a self, text: &'a [u8], find: &'a Find) -> [&'a [u8]; 3] {
        [&self.real, find.name.as_bytes(), &text[find.range.clone()]]
    }

    /// The same for a value that a script wrote, and that is masked only for its name.
    pub(super) fn key_of_made_up<'a>(&'a self, name: &'a str, value: &'a [u8]) -> [&'a [u8]; 4] {
        [b"made up", &self.real, name.as_bytes(), value]
    }

    /// The names and values that would be secret in another version of the file.
    fn values_in(&self, text: &[u8]) -> Vec<(String, Vec<u8>)> {
        let finds = self.kind.find(text).unwrap_or_default();
        finds.into_iter().map(|it| (it.name, text[it.range].to_vec())).collect()
    }
}

/// `content` with a placeholder for each of `hidden`.
pub(super) fn covered(content: &[u8], hidden: &Hidden) -> Vec<u8> {
    let mut view = content.to_vec();
    hidden.iter().for_each(|(range, it)| view[range.clone()].copy_from_slice(&it.placeholder));
    view
}

impl Gate {
    /// The secrets in `content`, or why it has no masked view.
    pub(super) fn examine(&self, file: &Listed, content: &[u8]) -> Result<Hidden, String> {
        let finds = file.kind.find(content);
        if finds.as_ref().is_ok_and(Vec::is_empty) {
            return Ok(Vec::new());
        }
        let repository = self.repository_around(&file.real);
        if repository.as_ref().is_some_and(|it| it.has(content)) {
            // They stay public once the file is edited, or a commit would record their placeholders.
            let _ = self.with_store(|known| {
                finds.iter().flatten().for_each(|it| known.make_public(&file.key(content, it)));
            });
            return Ok(Vec::new());
        }
        let staged = repository.and_then(|it| it.versions_of(&file.real)).unwrap_or_default();
        let staged: HashSet<_> = staged.iter().flat_map(|it| file.values_in(it)).collect();
        let examples = self.examples_beside(file);
        let is_example = |it: &Find| {
            let example = examples.iter().find(|(name, _)| *name == it.name);
            example.is_some_and(|(_, value)| *value == content[it.range.clone()])
        };
        let examined = self.with_store(|known| {
            let finds = match finds {
                Err(_) if known.is_public(&[content]) => Vec::new(),
                finds => finds?,
            };
            let mut hidden = Vec::new();
            for find in finds {
                if staged.contains(&(find.name.clone(), content[find.range.clone()].to_vec())) {
                    known.make_public(&file.key(content, &find));
                } else if !is_example(&find)
                    && !known.is_public(&file.key(content, &find))
                    && let Some(secret) = known.vault.admit(content, &find)?
                {
                    known.keep(&secret);
                    hidden.push((find.range, secret));
                }
            }
            known.note_mode(&file.real, &hidden);
            Ok(hidden)
        });
        examined
            .map_err(|error| error.to_string())?
            .map_err(|it: belay_secrets::Unreadable| it.to_string())
    }

    pub(crate) fn is_as_git_has_it(&self, real: &[u8]) -> bool {
        content_of_path(real).is_some_and(|content| self.is_in_git(real, &content))
    }

    /// The names and values in the template that a `.env` was copied from.
    fn examples_beside(&self, file: &Listed) -> Vec<(String, Vec<u8>)> {
        let folder = path::parent(&file.real).filter(|_| file.kind.format == Format::Dotenv);
        let read = |name: &&str| self.open_text(&path::join(folder?, name.as_bytes()));
        TEMPLATES.iter().find_map(read).map(|text| file.values_in(&text)).unwrap_or_default()
    }

    /// A file that scripts may read as it is. A link is not followed, since it could lead to a secret.
    fn open_text(&self, real: &[u8]) -> Option<Vec<u8>> {
        let is_open = self.policy.decide_path(Access::Read, real, None).effect == Effect::Allow
            && self.policy.secret_file(real, None).is_none();
        is_open.then(|| content_of_path(real))?
    }
}

pub(crate) fn content_of_path(real: &[u8]) -> Option<Vec<u8>> {
    as_path(real).symlink_metadata().ok().filter(|it| it.is_file())?;
    content_at(&Folder::at_real_path(path::parent(real)?).ok()?, path::file_name(real)).ok()
}
