//! Getting programs to trust the authority with which the proxy opens TLS.
//!
//! No file is written. The authority is added to a bundle as a program opens it, and variables point
//! the tools that carry a bundle of their own to such a one. None of this happens in a session that
//! has no secret for any host.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use belay_host::{File, FileId, path};
use belay_policy::{Policy, Preset};
use belay_proxy::{Opener, Origin};
use bstr::ByteSlice;

use super::roots::{Roots, certificates_in, contents, system_bundle};
use crate::judge::label_of;
use crate::text::as_path;
use crate::{Caller, Errno, Gate, Result, printable};

/// A path that gives the authority's certificate when a program opens it. There is no such file.
const AUTHORITY_FILE: &str = "/dev/belay-authority.pem";

/// These add to what a tool trusts.
const FOR_AUTHORITY: [&str; 2] = ["NODE_EXTRA_CA_CERTS", "DENO_CERT"];
/// These replace it, so they name a whole bundle.
const FOR_BUNDLE: [&str; 3] = ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "AWS_CA_BUNDLE"];

/// Files that may hold a login, each with a text that shows if it does. They are searched before a
/// program starts, since once it reads them it is too late to give it variables. The first two are
/// looked for in the workspace as well as in the home folder.
const SETTINGS_WITH_LOGINS: &[(&str, &str)] = &[
    (".npmrc", ":_"),
    (".yarnrc.yml", "npmAuth"),
    (".netrc", "password"),
    (".pypirc", "password"),
    (".config/pip/pip.conf", "@"),
    (".pip/pip.conf", "@"),
];

/// The starts of the names of programs that read the system's bundle with no variable to say so.
const READERS_OF_BUNDLES: &[&str] = &["curl", "wget", "git", "gh", "go", "cargo"];
/// The starts of the names of programs that have their own store of certificates, and read no
/// bundle.
const WITH_OWN_STORES: &[&str] = &["java", "chrom", "headless_shell", "firefox"];
/// Programs that only show, copy or compare files. They get a bundle unchanged, so that a copy or a
/// checksum of it is right.
const FILE_TOOLS: &str = "base64 cat cmp cp diff git grep gzip head install md5sum mv rsync sed \
                          sha1sum sha256sum sha512sum tail tar wc zip";

#[derive(Default)]
pub(crate) struct Trust {
    opener: OnceLock<Arc<Opener>>,
    bundles: OnceLock<Vec<FileId>>,
    has_logins_in_settings: OnceLock<bool>,
    /// A program has been started with the variables.
    is_announced: AtomicBool,
}

impl Gate {
    fn roots_of_trust(&self) -> Roots {
        Roots::new(&self.passed_variables, self.home.as_deref())
    }

    pub(super) fn opener(&self) -> &Arc<Opener> {
        self.trust.opener.get_or_init(|| {
            let roots = self.roots_of_trust();
            Opener::new(move || roots.certificates()).into()
        })
    }

    /// Whether some secret is bound to a host or has a usual one, or is likely to be found so.
    pub(super) fn has_credentials(&self, rights: &Policy) -> bool {
        rights.bindings().next().is_some()
            || self.known_secrets().iter().any(|secret| label_of(secret).has_usual_host())
            || (rights.preset() != Preset::Locked && self.has_logins_in_settings())
    }

    fn has_logins_in_settings(&self) -> bool {
        *self.trust.has_logins_in_settings.get_or_init(|| {
            let roots = self.roots_of_trust();
            let in_workspace =
                SETTINGS_WITH_LOGINS[..2].iter().map(|it| (as_path(&self.workspace), it));
            let at_home = SETTINGS_WITH_LOGINS.iter().map(|it| (roots.home(), it));
            let mut all = at_home.chain(in_workspace);
            all.any(|(folder, (file, mark))| contents(&folder.join(file)).contains_str(mark))
        })
    }

    fn is_bundle(&self, id: FileId) -> bool {
        let bundles = self.trust.bundles.get_or_init(|| {
            let files =
                self.roots_of_trust().bundles().into_iter().chain(system_bundle().map(From::from));
            files.filter_map(id_of).collect()
        });
        bundles.contains(&id)
    }
}

impl Caller {
    /// Whether the proxy may come to open TLS.
    fn may_open_tls(&self) -> bool {
        self.gate().has_proxy_under(self.rights()) && self.gate().has_credentials(self.rights())
    }

    /// What to add to the variables that a program is started with. One that it has stays.
    pub fn trust_variables(&self, given: &[(Vec<u8>, Vec<u8>)]) -> Vec<(Vec<u8>, Vec<u8>)> {
        // A program that is not told of the proxy, as under `env -i`, has no use for them.
        let is_given = |name: &str| given.iter().any(|(other, _)| other == name.as_bytes());
        if !is_given("https_proxy") || !self.may_open_tls() {
            return Vec::new();
        }
        self.gate().trust.is_announced.store(true, Relaxed);
        let bundle = system_bundle().unwrap_or(AUTHORITY_FILE);
        let all = FOR_BUNDLE.map(|name| (name, bundle)).into_iter();
        let all = all.chain(FOR_AUTHORITY.map(|name| (name, AUTHORITY_FILE)));
        all.filter(|(name, _)| !is_given(name))
            .map(|(name, file)| (name.into(), file.into()))
            .collect()
    }

    /// What a program gets for opening `path`, if that is the authority's own file.
    pub fn authority_file(&self, path: &[u8]) -> Option<Result<File>> {
        let own = || self.with_authority(Vec::new());
        (path == AUTHORITY_FILE.as_bytes() && self.may_open_tls()).then(own)
    }

    /// What a program gets in place of `file`, which it has opened for reading, if that is a bundle.
    pub fn bundle_with_authority(&self, path: &[u8], file: &File) -> Result<Option<File>> {
        let (gate, found) = (self.gate(), file.at_open());
        let could_be = gate.trust.is_announced.load(Relaxed)
            || [".crt", ".pem"].iter().any(|end| path.ends_with_str(end)) && self.may_open_tls();
        if !could_be || !found.is_file() || !gate.is_bundle(found.id) {
            return Ok(None);
        }
        if self.is_file_tool() {
            return Ok(None);
        }
        let mut text = vec![0; found.size as usize];
        let length = file.read_at(&mut text, 0)?;
        text.truncate(length);
        text.push(b'\n');
        // The variables that belay sets override a tool's own settings. So the bundles that those
        // settings name are added here, or the tool would stop trusting them.
        if system_bundle().and_then(id_of) == Some(found.id) {
            let named = gate.roots_of_trust().bundles();
            let others = named.iter().filter(|other| id_of(other) != Some(found.id));
            others.for_each(|other| text.extend(certificates_in(other)));
        }
        self.with_authority(text).map(Some)
    }

    /// Whether the program only shows, copies or compares the files that it opens.
    pub(super) fn is_file_tool(&self) -> bool {
        let words = self.process.as_ref().map(|process| process.arguments()).unwrap_or_default();
        FILE_TOOLS.split(' ').any(|tool| tool.as_bytes() == program_name(&words))
    }

    fn with_authority(&self, mut text: Vec<u8>) -> Result<File> {
        text.extend(self.gate().opener().certificate().map_err(|_| Errno::IO)?.bytes());
        Ok(File::holding(&text)?)
    }

    /// Whether the program that was started with `words` can be expected to trust the authority.
    pub fn expects_trust(&self, words: &[Vec<u8>]) -> bool {
        let is_among =
            |starts: &[&str]| starts.iter().any(|it| program_name(words).starts_with_str(it));
        match self.gate().trust.is_announced.load(Relaxed) {
            true => !is_among(WITH_OWN_STORES),
            false => is_among(READERS_OF_BUNDLES),
        }
    }

    pub fn report_failed_handshake(&self, to: Origin, cause: &str) {
        let line = format!(
            "belay: a program refused the TLS that belay opens to put a secret in for {to} ({}). \
             It must speak HTTP/1.1, and trust the certificates in $SSL_CERT_FILE.\n",
            printable(cause)
        );
        let _ = self.write(2, line.as_bytes());
    }
}

fn id_of(file: impl AsRef<Path>) -> Option<FileId> {
    std::fs::metadata(file).ok().map(|found| FileId { device: found.dev(), inode: found.ino() })
}

fn program_name(words: &[Vec<u8>]) -> &[u8] {
    words.first().map_or(b"", |word| path::file_name(word))
}
