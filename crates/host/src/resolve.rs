//! Turns a path into an open folder and one name, following links by hand.
//!
//! The kernel is never allowed to follow a link. So the real path that is reported is the path of
//! the descriptor that is returned, whatever is being renamed or swapped at the time.

use crate::{Errno, Folder, Metadata, path, platform, system};

/// The kernel's own limits.
const MAX_LINKS: usize = 40;
const MAX_PATH: usize = libc::PATH_MAX as usize;

/// What to do when the last component is a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LastLink {
    /// As `open` and `stat` do.
    Follow,
    /// As `lstat` does: follow it only when a slash comes after it.
    Keep,
    /// As `unlink`, `mkdir` and `rename` do: the entry itself, always.
    Entry,
}

/// One name in an open folder. It need not exist.
#[derive(Clone, Debug)]
pub struct Place {
    pub folder: Folder,
    /// `.` when the path ended in `.` or `..`, or was the root.
    pub name: Vec<u8>,
    /// Absolute, tidy and free of links.
    pub path: Vec<u8>,
    /// What was there at the time.
    pub metadata: Option<Metadata>,
    /// The path ended in a slash.
    pub must_be_folder: bool,
}

#[derive(Debug)]
pub enum Resolved {
    Place(Place),
    /// `/dev/fd/N` or a link to it, which must not mean the host process's descriptor.
    Descriptor(u32),
}

#[derive(Debug)]
pub struct Unresolved {
    pub errno: Errno,
    /// The real path of the component that failed.
    pub at: Vec<u8>,
    /// Where the path would have led from there.
    pub destination: Vec<u8>,
}

/// What a resolution passed through on its way.
#[derive(Debug, Default)]
pub struct Trail {
    /// The real location of each link that was followed.
    pub links: Vec<Vec<u8>>,
    /// Folders that were entered and then left by `..`: success shows that they exist.
    pub detours: Vec<Vec<u8>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Resolver<'a> {
    /// The real path at which a host's files are mounted, for absolute link targets.
    pub host_prefix: Option<&'a [u8]>,
    /// The process that `/proc/self` means, when it is not this one.
    pub process: Option<u32>,
    /// Where this process's `cwd` in procfs leads, for a session with a working folder of its own.
    pub working_folder: Option<&'a Folder>,
}

impl Resolver<'_> {
    pub fn resolve(
        &self,
        from: &Folder,
        path: &[u8],
        last_link: LastLink,
        trail: &mut Trail,
    ) -> Result<Resolved, Unresolved> {
        let mut walk = Walk {
            resolver: self,
            folder: from.clone(),
            entered: Vec::new(),
            rest: Vec::new(),
            must_be_folder: false,
            trail,
        };
        let unusable = match path.len() {
            0 => Some(Errno::NOENT),
            MAX_PATH.. => Some(Errno::NAMETOOLONG),
            _ => None,
        };
        if let Some(errno) = unusable {
            return Err(walk.failed(b".", errno));
        }
        walk.head_for(path)?;
        walk.finish(last_link)
    }

    /// The real path of as much of `path` as exists, followed by the rest as written.
    pub fn real_path(&self, from: &Folder, path: &[u8], trail: &mut Trail) -> Vec<u8> {
        match self.resolve(from, path, LastLink::Follow, trail) {
            Ok(Resolved::Place(place)) => place.path,
            Ok(Resolved::Descriptor(number)) => format!("/dev/fd/{number}").into_bytes(),
            Err(unresolved) => unresolved.destination,
        }
    }

    /// The target of the link at a real path, if it is not what the kernel would say.
    pub fn own_target(&self, link: &[u8]) -> Option<Vec<u8>> {
        let process = link.strip_prefix(b"/proc/")?.strip_suffix(b"/cwd")?;
        let folder = self.working_folder?;
        (process == system::process_id().to_string().as_bytes())
            .then(|| folder.refreshed().as_ref().unwrap_or(folder).path().to_vec())
    }

    fn map_target(&self, link: &[u8], target: Vec<u8>) -> Vec<u8> {
        if let Some(target) = self.own_target(link) {
            return target;
        }
        let Some(prefix) = self.host_prefix else { return target };
        if !path::is_absolute(&target) || path::beneath(prefix, &target).is_some() {
            return target;
        }
        let mapped = [prefix, &target].concat();
        // A link outside the mount may be the container's own, so it is mapped only if that works.
        let is_the_hosts = path::beneath(prefix, link).is_some()
            || (path::beneath(b"/dev", link).is_none() && rustix::fs::lstat(&mapped).is_ok());
        if is_the_hosts { mapped } else { target }
    }
}

/// A quick test: true only if no link lies on the part of the absolute `path` that exists.
pub fn is_free_of_links(path: &[u8]) -> bool {
    // The kernel stops at the first link with `ELOOP`, so these errors come from before any.
    matches!(
        platform::enter_without_links(rustix::fs::CWD, path),
        Ok(_) | Err(Errno::NOENT | Errno::NOTDIR)
    )
}

/// Linux's `fs.protected_symlinks`: a path may not end in a link that another user has left in a
/// shared folder such as `/tmp`. The kernel cannot apply that to the links that are followed here.
fn is_protected(link: &Metadata, folder: &Folder) -> bool {
    const STICKY_AND_OPEN_TO_ALL: u32 = 0o1002;
    let is_shared = |folder: Metadata| {
        folder.mode & STICKY_AND_OPEN_TO_ALL == STICKY_AND_OPEN_TO_ALL && folder.user != link.user
    };
    // Most systems have it on, so it counts as on where it cannot be read.
    let is_off = || std::fs::read("/proc/sys/fs/protected_symlinks").is_ok_and(|it| it == b"0\n");
    cfg!(target_os = "linux")
        && link.user != system::user_id()
        && folder.own_metadata().is_ok_and(is_shared)
        && !is_off()
}

struct Walk<'a> {
    resolver: &'a Resolver<'a>,
    folder: Folder,
    /// The folders to return to at `..`, innermost last.
    entered: Vec<Folder>,
    /// Components still to walk, last first.
    rest: Vec<Vec<u8>>,
    must_be_folder: bool,
    trail: &'a mut Trail,
}

impl Walk<'_> {
    /// Makes `path` all that is still to walk.
    fn head_for(&mut self, path: &[u8]) -> Result<(), Unresolved> {
        self.must_be_folder |= path.ends_with(b"/");
        let path = self.skip_plain_folders(path);
        self.rest.extend(path::components(path).rev().map(<[u8]>::to_vec));
        if path::is_absolute(path) {
            self.folder = Folder::root().map_err(|errno| self.failed(b".", errno))?;
            self.entered.clear();
        }
        Ok(())
    }

    /// Enters the path's folder in one system call when no link or `..` is on the way.
    fn skip_plain_folders<'p>(&mut self, path: &'p [u8]) -> &'p [u8] {
        let Some(slash) = path.iter().rposition(|&byte| byte == b'/') else { return path };
        let (folders, name) = path.split_at(slash + 1);
        if name.is_empty() || path::components(path).any(|name| name == b"..") {
            return path;
        }
        let Ok(folder) = self.folder.enter_without_links(folders) else { return path };
        self.folder = folder;
        self.entered.clear();
        name
    }

    fn finish(mut self, last_link: LastLink) -> Result<Resolved, Unresolved> {
        loop {
            let Some(name) = self.rest.pop() else {
                // The path ended in `..` or at the root. Unlike a written `.`, that does not search it.
                let metadata = self.folder.own_metadata().map_err(|it| self.failed(b".", it))?;
                return Ok(self.place(b".".to_vec(), Some(metadata)));
            };
            if name == b".." {
                self.go_up()?;
            } else if !self.rest.is_empty() {
                self.go_down(&name)?;
            } else if let Some(resolved) = self.arrive(name, last_link)? {
                return Ok(resolved);
            }
        }
    }

    fn go_up(&mut self) -> Result<(), Unresolved> {
        // `..` is a name in the folder, so a folder that may not be searched cannot be left by it.
        self.folder.metadata(b".").map_err(|errno| self.failed(b".", errno))?;
        self.folder = match self.entered.pop() {
            Some(above) => {
                self.trail.detours.push(self.folder.path().to_vec());
                above
            }
            None => self.folder.parent().map_err(|errno| self.failed(b".", errno))?,
        };
        Ok(())
    }

    fn go_down(&mut self, name: &[u8]) -> Result<(), Unresolved> {
        if name == b"." {
            return Ok(());
        }
        match self.folder.enter(name) {
            Ok(inner) => {
                self.entered.push(std::mem::replace(&mut self.folder, inner));
                Ok(())
            }
            Err(Errno::NOTDIR | Errno::LOOP) => match self.folder.read_link(name) {
                Ok(target) => self.follow(name, target),
                Err(_) => Err(self.failed(name, Errno::NOTDIR)),
            },
            Err(errno) => Err(self.failed(name, errno)),
        }
    }

    /// Looks at the last component. Nothing is returned when it is a link that leads on.
    fn arrive(
        &mut self,
        name: Vec<u8>,
        last_link: LastLink,
    ) -> Result<Option<Resolved>, Unresolved> {
        if last_link != LastLink::Entry
            && let Some(number) = self.own_descriptor(&name)
        {
            return Ok(Some(Resolved::Descriptor(number)));
        }
        let metadata = match self.folder.metadata(&name) {
            Ok(metadata) => Some(metadata),
            Err(Errno::NOENT) => None,
            Err(errno) => return Err(self.failed(&name, errno)),
        };
        let follows = match last_link {
            LastLink::Follow => true,
            LastLink::Keep => self.must_be_folder,
            LastLink::Entry => false,
        };
        if let Some(link) = metadata.filter(|metadata| follows && metadata.is_link()) {
            // Having followed too many is the error that the kernel gives first.
            if self.trail.links.len() < MAX_LINKS && is_protected(&link, &self.folder) {
                return Err(self.failed(&name, Errno::ACCESS));
            }
            // If it has just stopped being a link, look again. That counts as a link, so it ends.
            let target = self.folder.read_link(&name).unwrap_or_else(|_| name.clone());
            return self.follow(&name, target).map(|()| None);
        }
        if self.must_be_folder && metadata.is_some_and(|metadata| !metadata.is_folder()) {
            return Err(self.failed(&name, Errno::NOTDIR));
        }
        Ok(Some(self.place(name, metadata)))
    }

    fn place(&self, name: Vec<u8>, metadata: Option<Metadata>) -> Resolved {
        Resolved::Place(Place {
            path: self.folder.path_of(&name),
            folder: self.folder.clone(),
            name,
            metadata,
            must_be_folder: self.must_be_folder,
        })
    }

    fn follow(&mut self, name: &[u8], target: Vec<u8>) -> Result<(), Unresolved> {
        if self.trail.links.len() == MAX_LINKS {
            return Err(self.failed(name, Errno::LOOP));
        }
        let link = self.folder.path_of(name);
        let target = match (self.resolver.process, &link[..]) {
            (Some(process), b"/proc/self" | b"/proc/thread-self") => process.to_string().into(),
            _ => self.resolver.map_target(&link, target),
        };
        self.trail.links.push(link);
        // As one path, all the folders that are left can be entered at once.
        let onward = self.with_rest(target);
        self.rest.clear();
        self.head_for(&onward)
    }

    fn own_descriptor(&self, name: &[u8]) -> Option<u32> {
        let folder = self.folder.path().strip_suffix(b"/fd")?;
        let number = str::from_utf8(name).ok()?.parse().ok()?;
        let process = self.resolver.process.unwrap_or_else(system::process_id);
        let own = format!("/proc/{process}");
        (folder == b"/dev" || path::beneath(own.as_bytes(), folder).is_some()).then_some(number)
    }

    fn failed(&self, name: &[u8], errno: Errno) -> Unresolved {
        let at = self.folder.path_of(name);
        Unresolved { errno, destination: path::tidy(b"/", &self.with_rest(at.clone())), at }
    }

    /// `start`, followed by what is still to walk.
    fn with_rest(&self, mut start: Vec<u8>) -> Vec<u8> {
        for name in self.rest.iter().rev() {
            start.push(b'/');
            start.extend_from_slice(name);
        }
        start
    }
}
