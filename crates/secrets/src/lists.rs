//! What secrets are called and what they look like. Each list is words with spaces between them.
//!
//! Which files hold secrets is in the policy's presets.

use std::sync::OnceLock;

/// A name that ends in one of these words holds a secret.
pub static LAST_WORDS: List = List::new(
    "key keys pass pwd pw pat pin auth authorization dsn salt pepper \
    sig signature bearer jwt seed mnemonic extraheader",
);

/// A name that has one of these anywhere holds a secret, unless it ends in one of `PUBLIC_ENDINGS`.
pub static PARTS: List = List::new(
    "token secret password passwd passphrase credential cookie apikey \
    api_key secret_key private_key privatekey access_key accesskey sshpass key_data auth_ident",
);

/// A name that ends so says something about a secret, and does not hold one.
pub static PUBLIC_ENDINGS: List = List::new(
    "url uri endpoint file path dir folder name user username type \
    helper command process provider store backend method mode header domain ttl timeout expiry \
    expiration lifetime length limit count enabled parallelism",
);

/// Frameworks put variables that start so into what they send to the browser.
pub static PUBLISHED_STARTS: List = List::new(
    "vite_ next_public_ nuxt_public_ expo_public_ react_app_ \
    vue_app_ gatsby_ storybook_ public_",
);

/// A name that ends so holds a setting, even in a secret file.
pub static SETTING_ENDINGS: List = List::new(
    "host hostname region profile env environment level locale \
    lang language timezone tz version driver connection adapter encoding charset public_key \
    publishable_key",
);

/// The attributes in which a Terraform resource such as `random_password` keeps its secret.
pub static CONTENTS_OF_SECRETS: List =
    List::new("result bcrypt_hash value data binary_data secret_string secret_binary secret_data");

/// Values that are no secret under any name, in any case.
pub static PLAIN_VALUES: List = List::new(
    "true false yes no on off null none nil always never auto \
    development dev production prod staging test testing local debug info warn warning error \
    trace verbose localhost utc utf8 utf-8 http https json",
);

/// The passwords that tutorials and container images come with.
pub static DEVELOPMENT_PASSWORDS: List = List::new(
    "password pass passwd secret postgres postgresql mysql \
    mariadb mongo redis root admin user guest example changeme change-me change_me changeit \
    minioadmin x-oauth-basic todo xxx",
);

/// Tokens start so, and hardly anything else does.
pub static SURE_PREFIXES: List = List::new(
    "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gldt- glrt- glptt- \
    sk_live_ sk_test_ rk_live_ rk_test_ whsec_ sk-ant- sk-proj- sk-svcacct- sk-or- xoxb- xoxp- \
    xoxa- xoxr- xoxs- xapp- shpat_ shpss_ shpca_ dop_v1_ doo_v1_ dckr_pat_ lin_api_ sntrys_ \
    sntryu_ sb_secret_ pscale_tkn_ pscale_pw_ rubygems_ tskey- GOCSPX- AGE-SECRET-KEY-",
);

/// These start a token only if a long run of letters and digits follows.
pub static LIKELY_PREFIXES: List = List::new(
    "sk- npm_ pypi- hf_ gsk_ xai- r8_ pplx- sbp_ nfp_ glsa_ glc_ \
    ntn_ hvs. dp.st. dp.pt. SG. ya29. AKIA ASIA AIza ATATT eyJ",
);

/// A placeholder keeps these too, since programs read them.
pub static ENCODING_PREFIXES: List = List::new("base64:");

/// At these hosts the path of a URL is the secret.
pub static WEBHOOK_HOSTS: List =
    List::new("hooks.slack.com discord.com discordapp.com hooks.zapier.com");

/// The words that a placeholder keeps in the first and last line of a private key.
pub static ARMOUR_WORDS: List =
    List::new("BEGIN END RSA DSA EC OPENSSH PGP ENCRYPTED PRIVATE KEY BLOCK");

pub struct List {
    text: &'static str,
    entries: OnceLock<Vec<&'static str>>,
}

impl List {
    const fn new(text: &'static str) -> Self {
        Self { text, entries: OnceLock::new() }
    }

    pub fn entries(&self) -> impl Iterator<Item = &'static str> {
        self.entries.get_or_init(|| self.text.split_ascii_whitespace().collect()).iter().copied()
    }

    /// Case is ignored.
    pub fn has(&self, word: &[u8]) -> bool {
        self.entries().any(|entry| entry.as_bytes().eq_ignore_ascii_case(word))
    }
}
