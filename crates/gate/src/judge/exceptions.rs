//! Every case in which the gate answers more mildly, or more quietly, than the policy's rule.
//!
//! Only [`Caller::exception`] and [`Caller::for_git_to_compare`] give access to content. They pass
//! a rule that names a path in three cases alone: the temporary file of an edit that was judged,
//! gpg's locks, and git under a rule that was written for an agent.
//!
//! The rest spare the user an ask. They let an empty folder or file be made, make the request fail
//! in a way that the program can bear, or let it succeed with nothing done.

use belay_host::{Errno, FileKind, Folder, Metadata, Permission, Place, path, system};
use belay_policy::{Access, Actor, Decision, Effect, InPassing, Preset, programs};

use super::{Action, Outcome, Request, Way};
use crate::files::Located;
use crate::network::ssh_agent_socket;
use crate::text::as_path;
use crate::{Caller, Error};

impl Caller {
    /// The outcome for a path that the policy does not allow, but that needs no ask.
    pub(super) fn exception(&self, request: Request, decision: Decision) -> Option<Outcome> {
        let Request::Path { access, real, .. } = request else { return None };
        // The temporary file of `sed -i` was judged as the file that it will replace.
        if self.draft.as_deref() == Some(real) {
            return Some(Outcome::Allowed);
        }
        if decision.effect == Effect::Ask && self.serves_announced_write(request) {
            return Some(Outcome::Allowed);
        }
        let is_users_rule = !decision.rule.is_default() && !decision.rule.is_from_preset();
        if decision.effect == Effect::Ask && !is_users_rule && self.is_lock_of_keyring(request) {
            return Some(Outcome::Allowed);
        }
        if !decision.rule.is_default() {
            return None;
        }
        if self.run.shared_scratch_allows(access, real) {
            return Some(Outcome::SharedScratch);
        }
        self.is_open_process_entry(access, real).then_some(Outcome::Allowed)
    }

    /// A caller with git's rights, if this is git and an imported rule refuses what it needs in
    /// order to compare the work tree: listing a folder, or reading a file that is the same as in
    /// its index.
    ///
    /// Use it only to open, never to rename. Any program can call itself git, but all that it gains
    /// is the names in such a folder.
    pub(crate) fn for_git_to_compare(&self, located: &Located) -> Option<Self> {
        let (process, place) = (self.process.as_ref()?, &located.place);
        let is_comparing = self.rights_differ_by_actor()
            && self.decide(Access::Read, located).rule.is_for_the_agent()
            && path::beneath(&self.gate().workspace, &place.path).is_some()
            && process.arguments().first().is_some_and(|name| programs::is_git(name))
            && (place.metadata?.is_folder() || self.gate().is_as_git_has_it(&place.path));
        is_comparing.then(|| self.as_actor(Actor::Git))
    }

    fn rights_differ_by_actor(&self) -> bool {
        !std::ptr::eq(self.rights(), &*self.run.rights)
    }

    /// Whether this is a lock in `~/.gnupg`. gpg fails without one, even to read public keys, and a
    /// lock holds only a process id.
    ///
    /// The preset cannot allow these by a rule, since under `confine = "landlock"` that would open
    /// the whole folder.
    fn is_lock_of_keyring(&self, request: Request) -> bool {
        let Request::Path { real, is_folder: false, .. } = request else { return false };
        let folder = |home: &Vec<u8>| as_path(home).join(".gnupg").canonicalize().ok();
        self.process.is_some()
            && programs::is_lock_of_keyring(real)
            && self.gate().home.as_ref().and_then(folder).as_deref() == as_path(real).parent()
    }

    /// Programs may list processes, look at their session's, and tune a few harmless things there.
    fn is_open_process_entry(&self, access: Access, real: &[u8]) -> bool {
        let is_harmless = matches!(
            path::file_name(real),
            b"comm" | b"coredump_filter" | b"oom_score_adj" | b"clear_refs"
        );
        match self.owns_process_entry(real) {
            Some(true) => access == Access::Read || is_harmless,
            Some(false) => access == Access::Read && self.is_public_process_entry(real),
            None => access == Access::Read && real == b"/proc" && self.process.is_some(),
        }
    }

    /// Whether `cd` may enter a folder that it may not list: where the session started, or one
    /// above the workspace that no rule names.
    pub(crate) fn is_on_the_way(&self, real: &[u8]) -> bool {
        real == self.gate().start.path()
            || (self.rights().preset() != Preset::Locked
                && path::beneath(real, &self.gate().workspace).is_some()
                && self.rights().decide_path(Access::Read, real, None).rule.is_default())
    }

    /// Whether a missing folder that no rule names may be made, empty: one that a cache lies in, as
    /// `~/.cache`, or one that programs make in case they need it.
    pub(crate) fn is_free_to_make(&self, real: &[u8]) -> bool {
        let policy = self.rights();
        let Decision { effect, rule } = policy.decide_path(Access::Write, real, None);
        let is_usual = || {
            effect == Effect::Ask
                && self.process.is_some()
                && InPassing::EmptyFolder.lists(real, self.gate().home.as_deref())
        };
        effect != Effect::Allow
            && rule.is_default()
            && (is_usual() || policy.leads_to_scratch(real))
    }

    /// Whether a program links an empty file into a cache only to learn if both are on one file
    /// system, as pnpm does to choose its store. It then gets a second empty file, since a real
    /// link would let the first be changed without being saved.
    pub(crate) fn only_tries_linking(&self, from: &Place, to: &Place) -> bool {
        let device = to.folder.own_metadata().ok().map(|it| it.id.device);
        self.process.is_some()
            && programs::is_trial_of_linking(&from.name)
            && from.metadata.is_some_and(|it| it.size == 0 && Some(it.id.device) == device)
    }

    /// Whether it is one of the optional files that toolchains look for, which read as absent.
    pub(super) fn is_probe(&self, located: &Located) -> bool {
        self.rights().reads_as_absent(&located.place.path)
            && self.earlier_answer(located.request(Access::Read)).is_none()
    }

    /// The silent failure for a request that is not worth an ask: either the system would refuse it
    /// anyway, or the program only tries it in passing. It applies only where no rule names the
    /// path.
    pub(super) fn failure_without_asking(
        &self,
        request: Request,
        decision: Decision,
    ) -> Option<Error> {
        if decision.effect != Effect::Ask || !decision.rule.is_default() {
            return None;
        }
        let lists = |list: InPassing, it: &[u8]| list.lists(it, self.gate().home.as_deref());
        let (access, real, typed, is_folder) = match request {
            Request::Reach(host, _, Way::Named) if lists(InPassing::Host, host.as_bytes()) => {
                return Some(Error::Refused);
            }
            Request::Path { access, real, typed, is_folder } if self.process.is_some() => {
                (access, real, typed, is_folder)
            }
            _ => return None,
        };
        let errno = match access {
            _ if let Some(errno) = systems_refusal(access, real) => return Some(errno.into()),
            Access::Read if self.is_note(real) => Errno::NOENT,
            Access::Read if self.is_read_at_login(typed.unwrap_or(real)) => Errno::NOENT,
            Access::Read if lists(InPassing::Look, real) => Errno::ACCESS,
            Access::Read if is_folder && self.looks_for_settings_in(real) => Errno::ACCESS,
            Access::Write if self.is_note(real) => Errno::ACCESS,
            Access::Write
                if is_folder && lists(InPassing::SpareFolder, real) && !as_path(real).exists() =>
            {
                Errno::ACCESS
            }
            _ => return None,
        };
        if access == Access::Read {
            self.note_hidden_at(real, is_folder);
        }
        Some(errno.into())
    }

    /// Whether a real shell is reading its start-up file, as `/bin/bash -lc` does before any command.
    /// Such files often hold tokens, and the command seldom needs them.
    fn is_read_at_login(&self, file: &[u8]) -> bool {
        let Some(process) = &self.process else { return false };
        path::parent(file) == self.gate().home.as_deref()
            && programs::reads_at_login(&process.arguments(), path::file_name(file))
    }

    /// Whether a tool lists a folder above the workspace of its own accord, as many do to find
    /// settings. It does not if that folder is its working folder or among its arguments.
    fn looks_for_settings_in(&self, folder: &[u8]) -> bool {
        let Some(words) = self.process.as_ref().map(|it| it.arguments()) else { return false };
        let start = self.working_folder();
        path::beneath(folder, &self.gate().workspace).is_some()
            && start != folder
            && !programs::does_as_told(&words)
            && words.iter().all(|word| path::tidy(&start, word) != folder)
    }

    /// Whether a program sets a file of the user's to the mode that it has already, as many do with
    /// their own folder. Where that would ask, it succeeds with nothing done.
    pub(crate) fn keeps_mode(&self, located: &Located, mode: u32) -> bool {
        let is_same = |it: Metadata| {
            it.mode & 0o7777 == mode & 0o7777
                && it.user == system::user_id()
                && it.kind != FileKind::Link
        };
        let asks = |it: Decision| it.effect == Effect::Ask && it.rule.is_default();
        self.process.is_some()
            && located.place.metadata.is_some_and(is_same)
            && asks(self.decide(Access::Write, located))
    }

    /// Whether this is a file such as a history, which a program writes in passing, and no rule
    /// names it.
    pub(crate) fn is_note(&self, real: &[u8]) -> bool {
        self.process.is_some()
            && InPassing::Note.lists(real, self.gate().home.as_deref())
            && self.rights().decide_path(Access::Write, real, None).rule.is_default()
    }

    /// The silent failure for a file that ssh, gpg or lsof tries in passing, and does without.
    pub(super) fn failure_of_passing_look(&self, request: Request) -> Option<Error> {
        let (access, real) = match request {
            Request::Path { access, real, .. } => (access, real),
            Request::Unmasked { real, .. } => (Access::Read, real),
            _ => return None,
        };
        let words = self.process.as_ref()?.arguments();
        let (folder, name) =
            (path::file_name(path::parent(real).unwrap_or(b"/")), path::file_name(real));
        let is_private_key = || {
            folder == b".ssh" && name.starts_with(b"id_")
                || as_path(&[real, b".pub"].concat()).exists()
        };
        let errno = match access {
            Access::Read if real == b"/" && programs::inspects_processes(words.first()?) => {
                Errno::ACCESS
            }
            Access::Read if programs::signs_through_agent(&words) => {
                (ssh_agent_socket().is_some() && is_private_key()).then_some(Errno::ACCESS)?
            }
            // ssh uses these temporary files to add a server's other keys to `known_hosts`, which
            // it can skip.
            Access::Write
                if programs::signs_through_agent(&words) && name.starts_with(b"known_hosts.") =>
            {
                Errno::ACCESS
            }
            _ if folder != b".gnupg" || !programs::only_uses_keyring(&words) => return None,
            Access::Read => (name == b"random_seed").then_some(Errno::NOENT)?,
            Access::Write if name == b"gnupg_spawn_agent_sentinel.lock" => {
                let line = "gpg may not start an agent, which would read your keys. \
                            If none is running, the user can run: gpgconf --launch gpg-agent";
                self.mention(Action::Write, real, None, line.into());
                Errno::ACCESS
            }
            Access::Write => Errno::ACCESS,
        };
        Some(errno.into())
    }

    /// Whether a program tries to make this file in passing, and does without it if it cannot.
    pub(super) fn is_optional_file(&self, real: &[u8], decision: Decision) -> bool {
        self.process.as_ref().is_some_and(|process| {
            decision.rule.is_default() && programs::is_bytecode_cache(real)
                || programs::is_optional_lock(real, || process.arguments())
        })
    }
}

/// The error that the system itself would give this user, whatever belay answered.
fn systems_refusal(access: Access, real: &[u8]) -> Option<Errno> {
    let (folder, name) = (Folder::at_real_path(path::parent(real)?).ok()?, path::file_name(real));
    let refusal = |name, permission| {
        let errno = folder.check_permission(name, permission).err();
        errno.filter(|errno| matches!(*errno, Errno::ACCESS | Errno::ROFS))
    };
    match (access, folder.metadata(name).ok()) {
        // Entering a folder and running a program count as reads here, and need only the right to
        // execute.
        (Access::Read, found) => {
            found.and(refusal(name, Permission::READ_OK)).and(refusal(name, Permission::EXEC_OK))
        }
        (Access::Write, None) => refusal(b".", Permission::WRITE_OK),
        // A write may be a `chmod`, which the owner can do, or a removal, which needs only the
        // right to write the folder.
        (Access::Write, Some(found)) if found.user == system::user_id() => None,
        (Access::Write, Some(_)) => {
            refusal(b".", Permission::WRITE_OK).and(refusal(name, Permission::WRITE_OK))
        }
    }
}
