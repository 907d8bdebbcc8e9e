//! The workspace's private folders for tools' caches, state and settings.
//!
//! Variables such as `XDG_CACHE_HOME` name them, so a tool that no rule knows can write there, and
//! nothing outside belay ever reads what it wrote. What the user shares is there as a link.
//!
//! Scripts can change anything in these folders. So they are only ever walked by descriptor, no
//! link in them is followed, and what a link leads to is judged like any other file.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use belay_host::{Errno, FileKind, Folder, path, system};
use belay_policy::{Share, Sharing, ToolFolder};

use crate::Gate;
use crate::scratch::make_private;
use crate::state::key_of;
use crate::text::{as_bytes, as_path};

/// A workspace's folders are removed once they have not been used for this long.
const MAX_IDLE: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// Where a pattern such as `**` could share something at any depth, deeper entries are left out.
const MAX_DEPTH: usize = 4;

#[derive(Default)]
pub(crate) struct ToolFolders {
    /// The real path of the folder that holds them all. It is empty if there is no home folder.
    top: Vec<u8>,
    /// Each kind that has a private folder, with the user's own.
    kinds: Vec<(ToolFolder, Vec<u8>)>,
    is_prepared: AtomicBool,
}

impl ToolFolders {
    /// `real` resolves a path's links.
    pub(crate) fn new(home: &[u8], workspace: &[u8], real: impl Fn(&[u8]) -> Vec<u8>) -> Self {
        let usual = |kind: ToolFolder| Some(path::tidy(home, kind.usual?.as_bytes()));
        let mut kinds = Vec::new();
        for kind in ToolFolder::all() {
            let named = std::env::var_os(kind.variable).map(|value| value.into_encoded_bytes());
            match named.filter(|it| path::is_absolute(it)).map(|it| path::tidy(b"/", &it)) {
                // The user has given the project a folder of its own already.
                Some(own) if workspace != home && path::beneath(workspace, &own).is_some() => {}
                named => kinds.extend(named.or_else(|| usual(kind)).map(|users| (kind, users))),
            }
        }
        let cache = kinds.iter().find(|(kind, _)| kind.name == "cache");
        let cache = cache.map_or_else(|| path::join(home, b".cache"), |(_, users)| users.clone());
        let top =
            path::join(&real(&cache), format!("belay/{}", &key_of(workspace)[..12]).as_bytes());
        Self { top, kinds, is_prepared: false.into() }
    }

    pub(crate) fn top(&self) -> &[u8] {
        &self.top
    }

    /// The usual place of each folder that the user keeps elsewhere, with the place where it is.
    pub(crate) fn moved(&self, home: &[u8]) -> Vec<(Vec<u8>, Vec<u8>)> {
        let with_usual = |(kind, users): &(ToolFolder, Vec<u8>)| {
            let usual = kind.usual.filter(|usual| !usual.is_empty())?;
            Some((path::join(home, usual.as_bytes()), users.clone()))
        };
        self.kinds.iter().filter_map(with_usual).filter(|(usual, users)| usual != users).collect()
    }

    /// If `path` is in the private folder for data, the entry of the user's own folder that it
    /// stands in for.
    pub(crate) fn users_data_for(&self, path: &[u8]) -> Option<Vec<u8>> {
        let mut names = path::components(path::beneath(&self.top, path)?);
        let first = names.next().filter(|first| *first == b"data")?;
        let (_, users) = self.kinds.iter().find(|(kind, _)| kind.name.as_bytes() == first)?;
        Some(path::join(users, names.next()?))
    }

    /// Has the links brought up to date at the next use, since the user may have installed
    /// something.
    pub(crate) fn begin_script(&self) {
        self.is_prepared.store(false, SeqCst);
    }

    /// If `path` goes through a link that shares something of the user's, the same file by its path
    /// in the user's folder. Rules are written for that path, so it is the one to judge.
    pub(crate) fn users_name(&self, path: &[u8], follows_last: bool) -> Option<Vec<u8>> {
        let within = path::beneath(&self.top, path).filter(|_| !self.top.is_empty())?;
        let mut names = path::components(within);
        let first = names.next()?;
        let (_, users) = self.kinds.iter().find(|(kind, _)| kind.name.as_bytes() == first)?;
        let (mut private, mut users) = (path::join(&self.top, first), users.clone());
        loop {
            let next = names.next();
            let target = fs::read_link(as_path(&private));
            if target.is_ok_and(|it| it == as_path(&users)) && (follows_last || next.is_some()) {
                let whole = next.into_iter().chain(names).fold(users, |at, it| path::join(&at, it));
                return Some(if path.ends_with(b"/") { path::join(&whole, b"") } else { whole });
            }
            (private, users) = (path::join(&private, next?), path::join(&users, next?));
        }
    }
}

impl Gate {
    fn has_tool_folders(&self) -> bool {
        !self.tool_folders.top.is_empty() && self.policy.has_tool_folders()
    }

    /// Points tools at the private folders.
    pub(crate) fn announce_tool_folders(&self, variables: &mut Vec<(Vec<u8>, Vec<u8>)>) {
        let ToolFolders { top, kinds, .. } = &self.tool_folders;
        let Some(home) = self.home.as_ref().filter(|_| self.has_tool_folders()) else { return };
        let mut defaults = Vec::new();
        for (kind, users) in kinds {
            variables.retain(|(name, _)| name != kind.variable.as_bytes());
            variables.push((kind.variable.into(), path::join(top, kind.name.as_bytes())));
            let pinned = ToolFolder::pinned().filter(|_| kind.name == "data");
            defaults
                .extend(pinned.map(|(name, place)| (name, path::join(users, place.as_bytes()))));
        }
        let offered =
            ToolFolder::if_present().map(|(name, it)| (name, path::join(home, it.as_bytes())));
        defaults.extend(offered.filter(|(_, place)| as_path(place).is_dir()));
        for (variable, place) in defaults {
            if variables.iter().all(|(name, _)| name != variable.as_bytes()) {
                variables.push((variable.into(), place));
            }
        }
    }

    pub(crate) fn prepare_tool_folders_for(&self, path: &[u8]) {
        if path::beneath(&self.tool_folders.top, path).is_some() {
            self.prepare_tool_folders();
        }
    }

    /// Makes the folders, and brings their links up to date. Where that fails, as in a home folder
    /// that cannot be written, a tool meets the same error that it would meet in the user's own.
    pub fn prepare_tool_folders(&self) {
        let ToolFolders { top, kinds, is_prepared } = &self.tool_folders;
        if is_prepared.load(SeqCst) || !self.has_tool_folders() {
            return;
        }
        if let Ok(top) = open_top(top) {
            for (kind, users) in kinds {
                // Only the XDG folders are always made. One for a single tool is needed only if the
                // user has something to share, since the tool makes its own.
                if !kind.variable.starts_with("XDG_") && !as_path(users).exists() {
                    continue;
                }
                let sharing = self.policy.sharing(*kind, users);
                let mirror = Mirror { state: self.state.folder().map(as_bytes), sharing };
                let name = kind.name.as_bytes();
                let share = match mirror.sharing.is_everything() && as_path(users).is_dir() {
                    true => Share::Whole,
                    false => Share::Part,
                };
                let found = top.metadata(name).ok().map(|it| it.kind);
                let _ = mirror.entry((&top, name, found), users, share, 0);
            }
        }
        is_prepared.store(true, SeqCst);
    }
}

fn open_top(top: &[u8]) -> belay_host::Result<Folder> {
    if let Some(all) = path::parent(top).map(as_path).filter(|all| !all.exists()) {
        let _ = fs::DirBuilder::new().recursive(true).mode(0o700).create(all);
    }
    make_private(top, "", MAX_IDLE)?;
    Folder::at_real_path(top)
}

/// Makes a private folder show what is shared of the user's.
struct Mirror<'a> {
    sharing: Sharing,
    /// belay's own folder.
    state: Option<&'a [u8]>,
}

impl Mirror<'_> {
    /// Brings up to date the private entry that stands for the user's at `users`. What a tool has
    /// made is never deleted.
    fn entry(
        &self,
        (folder, name, found): (&Folder, &[u8], Option<FileKind>),
        users: &[u8],
        share: Share,
        depth: usize,
    ) -> belay_host::Result<()> {
        match (found, share) {
            (None, Share::Whole) => return folder.make_link(name, users),
            (None, Share::Part) => folder.make_folder(name, 0o700)?,
            (Some(FileKind::Folder), Share::Part) => {}
            // A tool made this entry before the user's existed or was shared. Move it aside for the
            // link.
            (Some(FileKind::Folder | FileKind::File), Share::Whole) => {
                let aside = [name, format!(".{:x}.aside", system::ticks()).as_bytes()].concat();
                folder.rename_new(name, folder, &aside)?;
                return folder.make_link(name, users);
            }
            (Some(FileKind::Link), Share::Part | Share::Nothing)
                if folder.read_link(name)? == users =>
            {
                folder.remove_file(name)?;
                return self.entry((folder, name, None), users, share, depth);
            }
            _ => return Ok(()),
        }
        match depth < MAX_DEPTH {
            true => self.folder(&folder.enter(name)?, users, depth + 1),
            false => Ok(()),
        }
    }

    fn folder(&self, private: &Folder, users: &[u8], depth: usize) -> belay_host::Result<()> {
        let listing = fs::read_dir(as_path(users)).into_iter().flatten().flatten();
        let mut shareable: BTreeSet<_> =
            listing.map(|it| it.file_name().into_encoded_bytes()).collect();
        // Make each shared cache that is missing. A link to it would dangle, and a program could
        // then neither use the name nor make a folder there.
        for cache in self.sharing.caches().iter().filter(|it| path::parent(it) == Some(users)) {
            let name = path::file_name(cache);
            if !shareable.contains(name) && fs::create_dir(as_path(cache)).is_ok() {
                shareable.insert(name.into());
            }
        }
        // belay's state is always linked, so that a belay inside meets the real one and is refused.
        // Otherwise it would start an empty state of its own here.
        let state = self.state.filter(|state| path::parent(state) == Some(users));
        shareable.extend(state.map(|state| path::file_name(state).into()));
        let share = |path: &[u8]| match self.sharing.of(path) {
            _ if Some(path) == state => Share::Whole,
            Share::Part if !as_path(path).is_dir() => Share::Nothing,
            share => share,
        };
        let mut result = Ok(());
        let mut mend = |name: &[u8], found, is_shareable: bool| {
            let users = path::join(users, name);
            let share = if is_shareable { share(&users) } else { Share::Nothing };
            // Another session may be doing the same.
            match self.entry((private, name, found), &users, share, depth) {
                Ok(()) | Err(Errno::EXIST | Errno::NOENT) => {}
                failure => result = failure,
            }
        };
        for entry in private.entries()? {
            mend(&entry.name, Some(entry.kind), shareable.remove(&entry.name));
        }
        shareable.iter().for_each(|name| mend(name, None, true));
        result
    }
}
