//! Masking the variables that a shell or an agent starts with.

use belay_policy::{Confine, Passing, Policy};
use belay_secrets::{Secret, find_in_variable};
use bstr::ByteSlice;

use crate::network::SSH_SOCKET_VARIABLE;
use crate::{Caller, Gate};

/// These lead to a program that holds keys, so that even a harmless value stays out.
const AGENTS_OF_KEYS: [&[u8]; 2] = [b"SSH_", b"GPG_"];

impl Gate {
    /// The value that scripts get for a variable of the host's, if any. A placeholder is left as it
    /// is, since an agent passes its own variables on to its shell calls.
    pub(crate) fn value_for_scripts(
        &self,
        name: &[u8],
        mut value: Vec<u8>,
        rights: &Policy,
    ) -> Option<Vec<u8>> {
        let is_suspect = match rights.passing(name) {
            Passing::Removed => return None,
            Passing::AsItIs => return Some(value),
            // It is only a path, and the connection asks.
            Passing::Masked if name == SSH_SOCKET_VARIABLE.as_bytes() => return Some(value),
            Passing::Masked
                if AGENTS_OF_KEYS.iter().any(|it| name.to_ascii_uppercase().starts_with(it)) =>
            {
                return None;
            }
            Passing::Masked => true,
            Passing::MaskedIfSecret
                if name.to_ascii_lowercase().ends_with(b"_proxy")
                    && self.leaves_proxy(&value, rights) =>
            {
                return Some(value);
            }
            Passing::MaskedIfSecret => false,
        };
        let name = name.to_str_lossy();
        let finds = find_in_variable(&name, &value, is_suspect);
        if finds.is_empty() {
            return Some(value);
        }
        let is_revealed =
            rights.reveals(&name) || self.approved_reveals().iter().any(|it| *it == name);
        self.with_vault(|vault| {
            for find in finds {
                let shown = match vault.admit(&value, &find).ok()? {
                    Some(secret) if !is_revealed => Some(secret.placeholder),
                    Some(_) => None,
                    None => {
                        let mut behind = vault.behind(&value[find.range.clone()]);
                        let is_own =
                            |it: &&Secret| is_revealed && it.name == name && it.host == find.host;
                        behind.find(is_own).map(|secret| secret.value.clone())
                    }
                };
                shown
                    .into_iter()
                    .for_each(|shown| value[find.range.clone()].copy_from_slice(&shown));
            }
            Some(value)
        })?
    }

    /// Whether the URL of a proxy stays unmasked. Programs log in there themselves where they may dial
    /// anything. A variable with the login that belay's own proxy uses is removed later.
    fn leaves_proxy(&self, url: &[u8], rights: &Policy) -> bool {
        let is_upstream =
            || self.upstreams.logins().any(|login| url.contains_str(format!("//{login}@")));
        rights.programs()
            && (rights.is_network_open() || rights.confine() != Confine::Full || is_upstream())
    }
}

impl Caller {
    /// To be called when variables are shown, so that a placeholder is not taken for the value.
    pub fn tell_of_masked_variables<'a>(
        &self,
        shown: impl IntoIterator<Item = (&'a [u8], &'a [u8])>,
    ) {
        let known = self.gate().secrets_in_memory();
        let masked = shown.into_iter().filter_map(|(name, value)| {
            known
                .iter()
                .find(|it| it.name.as_bytes() == name && value.contains_str(&it.placeholder))
        });
        self.tell_of_masking(None, masked);
    }

    /// The same for words that are printed, as by `echo $TOKEN`.
    pub fn tell_of_printed_placeholders(&self, words: &[Vec<u8>]) {
        let known = self.gate().secrets_in_memory();
        if known.is_empty() {
            return;
        }
        let is_printed = |it: &&Secret| words.iter().any(|word| word.contains_str(&it.placeholder));
        let is_news = |it: &&Secret| {
            std::env::var_os(&it.name).is_some() && !self.is_bound(it.name.as_bytes())
        };
        self.tell_of_masking(None, known.iter().filter(is_printed).filter(is_news));
    }

    /// Whether the user has given this secret a host, so that its placeholder works as it is.
    pub(crate) fn is_bound(&self, name: &[u8]) -> bool {
        self.rights().bindings().any(|(bound, ..)| bound.as_bytes() == name)
    }
}
