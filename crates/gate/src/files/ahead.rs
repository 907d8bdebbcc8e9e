//! Judging what another process is about to do, such as an agent with its own tools.
//!
//! Nothing is opened, and the path may lead elsewhere by the time it is used. So this is a guard
//! rail, unless that process is confined too.

use belay_host::{Errno, LastLink, Trail, path};
use belay_policy::Host;

use crate::judge::Access;
use crate::{Answerer, Caller, Error, Result};

impl Caller {
    /// Judges a read. A missing file passes, so `ENOENT` means that the file exists and the policy
    /// has it read as absent.
    pub fn authorize_read_ahead(&self, path: &[u8]) -> Result<()> {
        match self.locate_existing(path.into(), LastLink::Follow, Access::Read) {
            Ok(located) => match self.listed(&located) {
                Some((_, view))
                    if self.masks_for_agent(&located.place.path, located.typed.as_deref()) =>
                {
                    self.authorize_view(&located, view)
                }
                _ => self
                    .authorize(Access::Read, &located)
                    .map(|()| self.note_use(&located.place.path)),
            },
            // The other process will meet the same error.
            Err(Error::Os(Errno::NOENT | Errno::NOTDIR | Errno::LOOP)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Judges a write. The folders above the file need not exist yet.
    pub fn authorize_write_ahead(&self, path: &[u8]) -> Result<()> {
        let real = self.resolver(path).real_path(&self.folder, path, &mut Trail::default());
        self.authorize_named(Access::Write, &real, &path::tidy(self.folder.path(), path))?;
        // A confined agent's write is judged again as it is made, and then by its content.
        if self.run.agent_side.is_none() {
            self.review_unseen(&real)?;
            self.guard_package_ahead(&real)?;
        }
        self.guard_secrets_ahead(path)?;
        self.note_use(&real);
        self.announce_write(real);
        Ok(())
    }

    /// Asks before a tool outside belay writes a secret file. It would store the placeholders that
    /// the model has seen, and the real values would be lost.
    fn guard_secrets_ahead(&self, path: &[u8]) -> Result<()> {
        let Ok(located) =
            self.quietly().locate_existing(path.into(), LastLink::Follow, Access::Write)
        else {
            return Ok(());
        };
        let cause = "this tool would lose its real values, where an edit in the shell keeps them";
        match self.listed(&located) {
            Some((file, _))
                if !self.masks_for_agent(&located.place.path, located.typed.as_deref()) =>
            {
                self.authorize_unmasked(&file, &located.place, cause)
            }
            _ => Ok(()),
        }
    }

    /// Nothing is looked up, so a name is judged as a name.
    pub fn authorize_host_ahead(&self, host: &Host, port: u16) -> Result<()> {
        match host {
            Host::Name(name) => self.authorize_name(name, port),
            Host::Address(address) => {
                self.authorize_given_address((*address, port).into(), &|_| Answerer::Stranger)
            }
        }
    }
}
