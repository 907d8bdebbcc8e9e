//! Judging whether the proxy may put a secret into a request. Only its name is ever shown or stored.

use belay_policy::{Decision, Effect, SecretLabel};
use belay_proxy::{Credential, Origin};
use belay_secrets::Secret;

use super::{Purpose, Request};
use crate::Caller;

impl Caller {
    /// The secrets that may go to `to`, or that a use would ask about.
    pub fn credentials(&self, to: Origin) -> Vec<Credential> {
        let url = to.to_string();
        let judge = |secret: &Secret| {
            let (decision, request) =
                (self.decide_send(secret, to)?, Request::Send(&secret.name, &url));
            let is_granted = self
                .outcome_without_asking(request, decision, Purpose::Foreseeing)
                .is_some_and(|it| it.permits());
            Some(Credential {
                secret: secret.clone(),
                is_granted,
                is_bound: decision.effect == Effect::Allow,
            })
        };
        let mut judged: Vec<_> = self.known_secrets().iter().filter_map(judge).collect();
        // One value may be known under several names. Keep the one that has the most rights.
        judged.sort_by_key(|it| (it.secret.placeholder.clone(), !it.is_bound, !it.is_granted));
        judged.dedup_by(|a, b| a.secret.placeholder == b.secret.placeholder);
        judged
    }

    /// Judges putting `secret` into a request, and may ask. A refusal has been explained on stderr.
    pub fn may_send(&self, secret: &Secret, to: Origin) -> bool {
        let request = Request::Send(&secret.name, &to.to_string());
        self.decide_send(secret, to).is_some_and(|decision| self.settle(request, decision).is_ok())
    }

    pub(crate) fn decide_send(&self, secret: &Secret, to: Origin) -> Option<Decision<'_>> {
        self.rights().decide_credential(label_of(secret), (to.host, to.port), to.is_tls)
    }
}

pub(crate) fn label_of(secret: &Secret) -> SecretLabel<'_> {
    SecretLabel {
        name: &secret.name,
        host: secret.host.as_deref(),
        placeholder: &secret.placeholder,
    }
}
