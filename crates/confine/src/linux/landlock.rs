//! The Landlock ruleset. Under the supervisor it is the floor: a change or a connection that the
//! supervisor did not make fails. Without one it is the whole of the confinement.
//!
//! The ruleset is only built here. The child applies it with a raw system call.

use std::os::fd::OwnedFd;

use belay_gate::Errno;
use belay_host::unless_short;
use belay_policy::Policy;
use landlock::{ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath};
use landlock::{Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, Scope};
use rustix::fs::{FileType, Mode, OFlags};

use super::raw::checked;

pub const ABI_WITH_TRUNCATION: i64 = 3;
pub const ABI_WITH_NETWORK: i64 = 4;
pub const ABI_WITH_SCOPES: i64 = 6;
pub const ABI_WITH_SOCKETS: i64 = 9;
/// Rights that came later are not asked for until they have been reviewed.
const LATEST_REVIEWED: i64 = 9;

/// The kernel's Landlock version. In a debug build, `BELAY_MAX_LANDLOCK_ABI` lowers it for tests.
pub fn abi() -> Result<i64, Errno> {
    const VERSION: u32 = 1;
    // SAFETY: with this flag the call takes no attributes, and only returns a number.
    let abi = checked(unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, VERSION)
    })?;
    #[cfg(debug_assertions)]
    if let Some(cap) = std::env::var("BELAY_MAX_LANDLOCK_ABI").ok().and_then(|it| it.parse().ok()) {
        return Ok(abi.min(cap));
    }
    Ok(abi)
}

/// The ruleset for full confinement. The program may change nothing and connect to nothing by
/// itself, since the supervisor does all of that for it.
pub fn beneath_supervisor(abi: i64, policy: &Policy) -> Result<OwnedFd, Errno> {
    let mut rules = Rules::new(abi, changes(abi), AccessNet::BindTcp | AccessNet::ConnectTcp)?;
    // A socket is bound by the program itself, so that it has the name that was asked for.
    for path in policy.writable_prefixes() {
        rules.grant(&path, AccessFs::MakeSock.into())?;
    }
    // `openpty` opens the other end through an ioctl.
    rules.grant(b"/dev/pts", AccessFs::WriteFile.into())?;
    rules.finish()
}

/// The ruleset for `confine = "landlock"`: the policy's allow rules, as far as whole folders can
/// express them.
pub fn alone(abi: i64, policy: &Policy) -> Result<OwnedFd, Errno> {
    let network =
        if policy.is_network_open() { BitFlags::EMPTY } else { AccessNet::ConnectTcp.into() };
    let read = AccessFs::from_read(version(abi));
    let mut rules = Rules::new(abi, read | changes(abi), network)?;
    for path in policy.readable_prefixes() {
        rules.grant(&path, read)?;
    }
    for path in policy.writable_prefixes() {
        rules.grant(&path, read | changes(abi))?;
    }
    rules.finish()
}

fn version(abi: i64) -> ABI {
    ABI::from(abi.min(LATEST_REVIEWED) as i32)
}

/// Every right but reading. Requests to devices are left to the seccomp filter.
fn changes(abi: i64) -> BitFlags<AccessFs> {
    AccessFs::from_all(version(abi)) & !AccessFs::from_read(version(abi)) & !AccessFs::IoctlDev
}

struct Rules {
    ruleset: RulesetCreated,
    /// The rights that apply to what is not a folder.
    for_files: BitFlags<AccessFs>,
}

impl Rules {
    /// The given rights are denied wherever they are not granted later.
    fn new(
        abi: i64,
        files: BitFlags<AccessFs>,
        network: BitFlags<AccessNet>,
    ) -> Result<Self, Errno> {
        let create = || {
            let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
            let mut ruleset = strict.handle_access(files)?;
            if abi >= ABI_WITH_NETWORK && !network.is_empty() {
                ruleset = ruleset.handle_access(network)?;
            }
            if abi >= ABI_WITH_SCOPES {
                ruleset = ruleset.scope(Scope::AbstractUnixSocket | Scope::Signal)?;
            }
            ruleset.create()
        };
        Ok(Self {
            ruleset: create().map_err(errno_of)?,
            for_files: AccessFs::from_file(version(abi)),
        })
    }

    /// Grants `rights` beneath `path`. One that is missing, or has become a link, is skipped, which
    /// can only make the ruleset stricter.
    fn grant(&mut self, path: &[u8], rights: BitFlags<AccessFs>) -> Result<(), Errno> {
        let flags = OFlags::PATH | OFlags::CLOEXEC | OFlags::NOFOLLOW;
        let Some(fd) = unless_short(rustix::fs::open(path, flags, Mode::empty()))? else {
            return Ok(());
        };
        let rights = match rustix::fs::fstat(&fd).map(|stat| FileType::from_raw_mode(stat.st_mode))
        {
            Ok(FileType::Directory) => rights,
            Ok(FileType::Symlink) | Err(_) => return Ok(()),
            Ok(_) => rights & self.for_files,
        };
        if rights.is_empty() {
            // The library would refuse this rule, and then drop every later one.
            return Ok(());
        }
        let added = (&mut self.ruleset).add_rule(PathBeneath::new(fd, rights));
        unless_short(added.map_err(errno_of)).map(drop)
    }

    fn finish(self) -> Result<OwnedFd, Errno> {
        Option::from(self.ruleset).ok_or(Errno::NOSYS)
    }
}

fn errno_of(error: RulesetError) -> Errno {
    Errno::from_raw_os_error(*landlock::Errno::from(error))
}
