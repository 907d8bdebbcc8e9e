//! The kernels that confinement is tested as.

use std::process::Command;

use super::Scratch;

#[derive(Clone, Copy, Debug)]
pub enum Kernel {
    AsItIs,
    /// Ubuntu 24.04's Landlock, in a container that refuses `pidfd_getfd` and `unshare`.
    OldInContainer,
}

/// Refuses those two calls with a seccomp filter, then runs its arguments.
const CONTAINER: &str = "
import ctypes, os, platform, struct, sys
unshare = 272 if platform.machine() == 'x86_64' else 97
code = [(0x20, 0, 0, 0), (0x15, 2, 0, 438), (0x15, 1, 0, unshare), (6, 0, 0, 0x7fff0000), (6, 0, 0, 0x50001)]
code = ctypes.create_string_buffer(b''.join(struct.pack('HBBI', *each) for each in code))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == 0 == libc.prctl(22, 2, struct.pack('HP', 5, ctypes.addressof(code)), 0, 0)
os.execv(sys.argv[1], sys.argv[1:])";

pub fn each_kernel(test: impl Fn(Kernel)) {
    [Kernel::AsItIs, Kernel::OldInContainer].into_iter().for_each(test);
}

impl Kernel {
    pub fn belay(self, scratch: &Scratch) -> Command {
        match self {
            Self::AsItIs => scratch.command(scratch.binary()),
            Self::OldInContainer => {
                let mut command = scratch.command("python3");
                command
                    .args(["-c", CONTAINER])
                    .arg(scratch.binary())
                    .env("BELAY_MAX_LANDLOCK_ABI", "4");
                command
            }
        }
    }
}
