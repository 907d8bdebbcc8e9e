//! Masking and writing back, in every format.

use belay_secrets::{
    Format, Kind, Loss, ObjectFolder, Replacer, Secret, Vault, find_in_variable, read_object,
    redact,
};
use bstr::ByteSlice;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn kind(file: &str, is_all_secret: bool) -> Kind {
    Kind { format: Format::of(file.as_bytes()), is_all_secret }
}

fn mask(vault: &mut Vault, kind: Kind, text: &[u8]) -> (Vec<u8>, Vec<Secret>) {
    let (mut view, mut secrets) = (text.to_vec(), Vec::new());
    for find in kind.find(text).unwrap_or_else(|why| panic!("{why}: {}", text.as_bstr())) {
        if let Some(secret) = vault.admit(text, &find).expect("a placeholder") {
            view[find.range].copy_from_slice(&secret.placeholder);
            secrets.push(secret);
        }
    }
    (view, secrets)
}

/// Checks that exactly the parts between « and » are found.
fn expect(file: &str, is_all_secret: bool, marked: &str) {
    for line_end in ["\n", "\r\n"] {
        let marked = format!("\u{feff}{}", marked.replace('\n', line_end));
        let mut text = marked.replace(['«', '»'], "");
        for find in kind(file, is_all_secret).find(text.as_bytes()).expect(file).iter().rev() {
            text.insert(find.range.end, '»');
            text.insert(find.range.start, '«');
        }
        assert_eq!(text, marked);
    }
}

#[test]
fn in_a_secret_file_all_but_the_harmless_is_found() {
    expect(
        ".env",
        true,
        r#"# Note: plain prose
export A=«bare» # why
B = "«two
lines \" é»"
C='«it is #1»'
# OLD_KEY=«retired»
PORT=3000
DEBUG=true
TTL=15m
NODE_ENV=qa
DB_HOST=db.internal
CERT=./certs/a.pem
SITE=https://example.com/a?b=c
VITE_KEY=published
DB_PASSWORD=postgres
PIN=«482913»
AWS_SECRET=«/Kx9fQ2LmZ7vB4nR8sT1/wY6cE3uH5jD0aPqG+io»
SHORTER_SECRET=«/x9Kq2LmZ8vB4nR7/Y1wE»
DATABASE_URL=postgres://app:«p@ss/w#rd»@db:5432/app
LOCAL_URL=postgres://postgres:postgres@localhost/app
BUILT=postgres://${USER}:${PASS}@db/app
SENTRY=https://«0f3a9c41d2b84e77a1c5»@o1.ingest.example/2
HOOK=https://hooks.slack.com/services/T01/B02/«a8Xk2Lm9Qp4Rs7Tv1Wy3Zb5C»
DB_CONNECTION="Server=db;UID=sa;PWD=«b4d-Pw77»"
JDBC_URL=jdbc:sqlserver://db;uid=sa;pwd=«b4d-Pw77»
API_KEYS=«"first-key","second-key"»
DIGITS_URL=postgres://app:«2024/b4d-Pw»@db/app
EMPTY=
"#,
    );
    expect(".envrc", true, "use nix\nexport TOKEN=«abc123»\nPATH=$PWD/bin:$PATH\n");
    expect(
        "credentials.json",
        true,
        r#"{"é": {"k": ["«a\"b»", 1, null]}, "port": 5, "pin": «1234»}"#,
    );
    expect(
        "secrets.yml",
        true,
        "# é\na: «one two» # c\nb: '«it''s»' # c\nc: |\n  «l1\n  l2»\nd: [«x», {e: \"«y»\"}]\nf:\ng: 1\n",
    );
    expect(
        "secrets.toml",
        true,
        "a = '«x»'\n[t]\nb = \"\"\"«y\nz»\"\"\"\nn = 1\n# token = \"«old»\"\n",
    );
    expect(
        "a.tfvars",
        true,
        "a = \"«x»\" # c\nm = { k = [\"«y»\"], n = 2 }\nh = <<-EOT\n  «z»\n  EOT\n",
    );
}

#[test]
fn in_settings_only_what_looks_secret_is_found() {
    expect(
        ".npmrc",
        false,
        "registry=https://r.test/\n//r.test/:_authToken=«abc»\n; //o.test/:_password=\"«b2xk»\"\nalways-auth=true\n//e.test/:_authToken=${NPM_TOKEN}\n",
    );
    expect(
        "config",
        false,
        "[remote \"o\"]\n\turl = https://me:«pw1»@h.test/r\n\tpushurl = git@h.test:r\n[credential]\n\thelper = store\n[user]\n\tsigningkey = ABC\n[url \"https://«ghp_0123456789ab»@h.test/\"]\n\tinsteadOf = h:\n[http \"https://h.test/\"]\n\textraheader = AUTHORIZATION: basic «eDp5»\n",
    );
    expect("pip.conf", false, "[global]\nextra-index-url =\n  https://u:«pw1»@a.test/simple\n");
    expect(
        ".netrc",
        false,
        "machine a.test login password password «pw1»\n# machine b password \"«p w»\"\n",
    );
    expect(".git-credentials", false, "https://u:«pw1»@a.test\n");
    expect(
        "settings.xml",
        false,
        "<s><id>a</id><password>«p&amp;w»</password><!-- <passphrase><![CDATA[«a<b»]]></passphrase> --></s>",
    );
    expect("hosts.yml", false, "github.com:\n  user: me\n  oauth_token: «abc»\n");
    expect(
        "config.json",
        false,
        r#"{"auths": {"ghcr.io": {"auth": "«dTpw»"}}, "credsStore": "desktop"}"#,
    );
}

#[test]
fn in_terraforms_state_what_it_plans_by_stays() {
    let state = r#"{"version": 4, "backend": {"type": "s3", "config": {"key": "prod/a.tfstate", "secret_key": "«s1»"}},
"outputs": {
  "site": {"value": "shop", "type": "string"},
  "login": {"value": {"password": "«o1»", "as": "«o2»"}, "type": ["object", {"password": "string"}], "sensitive": true},
  "api_token": {"value": "«o3»", "type": "string"}},
"resources": [
  {"type": "aws_db_instance", "name": "db", "instances": [{
    "attributes": {"id": "db-1", "password": "«long-enough»", "note": "«long-enough»", "hash_key": "user", "http_tokens": "optional",
      "secret_id": "arn:aws:secret:db", "primary_key": "«a8Xk2Lm9Qp4Rs7Tv1Wy3»", "url": "pg://u:«pw1»@h/db",
      "input": {"value": {"list": ["open", "«marked»"]}, "type": ["object", {"list": ["list", "string"]}]}},
    "sensitive_attributes": [[{"type": "get_attr", "value": "input"}, {"type": "get_attr", "value": "list"},
      {"type": "index", "value": {"value": 1, "type": "number"}}]]}]},
  {"type": "random_password", "name": "p", "instances": [{"attributes": {"id": "none", "length": 16, "result": "«r1»"}}]}]}"#;
    expect("terraform.tfstate.backup", false, state);
}

#[test]
fn variables_are_judged_by_name_and_shape() {
    let found = |name, value: &'static str| -> Vec<_> {
        find_in_variable(name, value.as_bytes(), false)
            .into_iter()
            .map(|it| &value[it.range])
            .collect()
    };
    assert_eq!(found("SSHPASS", "hunter2"), ["hunter2"]);
    assert_eq!(found("ANY", "x ghp_0123456789abcdef y"), ["ghp_0123456789abcdef"]);
    assert_eq!(found("CONN", "Server=a;Password=b4d!;Port=1"), ["b4d!"]);
    assert_eq!(found("MYSQL", "app:pw12@tcp(db)/x"), ["pw12"]);
    assert_eq!(found("CACHE", "redis://:pw12@db:6379"), ["pw12"]);
    for (name, value) in [
        ("PWD", "/a b/Xk29dk3Lq0Zp81mA"),
        ("LS_COLORS", "*.key=01;31:*.pass=00:*.a=1"),
        ("GIT_ASKPASS", "helper"),
        ("GIT_CONFIG_KEY_0", "user.name"),
        ("MAX_TOKENS", "4096"),
        ("TOKEN_FILE", "token"),
        ("NPM", "npm_config_registry_mirror sk-learn"),
        ("INDEX", "http://localhost:4873/@scope/name"),
    ] {
        assert_eq!(found(name, value), [""; 0], "{name}");
    }
}

#[test]
fn what_is_not_understood_has_no_view() {
    let cases = [
        (".env", "loose-token\n"),
        (".env", "A=\"open\nB=1"),
        (".env", "A\0=\0"),
        ("a.json", "{\"a\": \"b"),
        ("id_rsa", "x"),
        ("a.pem", "-----BEGIN PRIVATE KEY-----"),
    ];
    for (file, text) in cases {
        assert!(kind(file, true).find(text.as_bytes()).is_err(), "{text}");
    }
    assert_eq!(kind("a.pem", true).find(b"-----BEGIN CERTIFICATE-----"), Ok(Vec::new()));
}

/// The stored text after `edit` is made to the view of `text`.
fn edited(text: &str, edit: impl Fn(&str, &str) -> String) -> Result<String, Loss> {
    let (mut vault, kind) = (Vault::new(&[7; 32]), kind(".env", true));
    let (view, present) = mask(&mut vault, kind, text.as_bytes());
    let placeholder = present[0].placeholder.to_str_lossy();
    let written = edit(&view.to_str_lossy(), &placeholder);
    let stored = vault.restore(kind, written.as_bytes(), &present, true)?.text;
    Ok(stored.to_str_lossy().replace(&*placeholder, "PLACEHOLDER"))
}

#[test]
fn a_value_comes_back_only_under_its_name_and_host() {
    let url = "URL=pg://u:hunter2hunter2@db:1/a\n";
    let with =
        |from: &'static str, to: &'static str| edited(url, move |view, _| view.replace(from, to));
    assert_eq!(with("db:1/a", "db:2/b").as_deref(), Ok("URL=pg://u:hunter2hunter2@db:2/b\n"));
    assert_eq!(with("URL", "# URL").as_deref(), Ok("# URL=pg://u:hunter2hunter2@db:1/a\n"));
    assert_eq!(with("@db", "@other").as_deref(), Ok("URL=pg://u:PLACEHOLDER@other:1/a\n"));
    assert_eq!(with("URL", "VITE_URL").as_deref(), Ok("VITE_URL=pg://u:PLACEHOLDER@db:1/a\n"));
}

#[test]
fn a_value_keeps_the_quotes_that_it_needs() {
    let stored = edited("KEY='a b #c $d efgh'\n", |_, placeholder| format!("KEY={placeholder}\n"));
    assert_eq!(stored.as_deref(), Ok("KEY='a b #c $d efgh'\n"));
}

#[test]
fn an_edit_that_would_show_or_lose_a_value_is_refused() {
    let text = "KEY=0123456789-abcdefghij-xyz\n";
    for form in ["KEY=./@", "KEY=${@}", "KEY=http://h/a/../b@x", "KEY=\"@", "KEY=@\nloose text"] {
        let stored = edited(text, |_, placeholder| form.replacen('@', placeholder, 1));
        assert!(stored.is_err(), "{form}: {stored:?}");
    }
    assert!(edited(text, |view, _| view[..10].into()).is_err());
}

#[test]
fn a_placeholder_keeps_the_form_and_depends_on_the_key() {
    let text =
        b"A=sk_live_0123456789abcdefghijKL\nPIN=123456\nB=123e4567-e89b-12d3-a456-426614174000\n";
    let [one, again, other] =
        [1, 1, 2].map(|key| mask(&mut Vault::new(&[key; 32]), kind(".env", true), text).1);
    assert!(one == again && one != other);
    assert!(one[0].placeholder.starts_with(b"sk_live_masked"));
    assert!(one[1].placeholder.iter().all(u8::is_ascii_digit));
    assert!(one[2].placeholder.split_str("-").map(<[u8]>::len).eq([8, 4, 4, 4, 12]));
}

#[test]
fn scrubbing_knows_the_usual_encodings() {
    use base64::prelude::*;
    let (_, secrets) =
        mask(&mut Vault::new(&[1; 32]), kind(".env", true), b"A='p@ss w0rd/long+enough'");
    let scrubber = Replacer::new(secrets[0].scrubbing_pairs()).expect("a few texts");
    for before in ["", "u:", "user"] {
        let scrubbed = scrubber
            .replace(BASE64_STANDARD.encode(format!("{before}p@ss w0rd/long+enough\n")).as_bytes());
        assert!(!BASE64_STANDARD.decode(scrubbed).expect("still base64").contains_str("w0rd"));
    }
    for text in [
        "p%40ss%20w0rd%2Flong%2Benough",
        "p%40ss+w0rd%2Flong%2Benough",
        "p%40ss%20w0rd/long%2Benough",
    ] {
        assert!(!scrubber.replace(text.as_bytes()).contains_str("w0rd"), "{text}");
    }
    assert_eq!(
        redact(b"curl https://u:pw12@h ghp_0123456789"),
        b"curl https://u:****@h ghp_**********"
    );
}

/// Files in which `@` stands for a secret that may hold the characters given.
const TEMPLATES: &[(&str, &str, &str)] = &[
    (".env", "A=@\nexport B=@ # c\n#OLD=@\n", "!%*+/=#$"),
    (".env", "A=\"@\n@\"\nB='@'\nURL=pg://u:@\x40h/d", "!%*+="),
    (".env", "A=\"@\"\nB='@'\n", " #$:{}<>é"),
    (".npmrc", "a=b\n//h.test/:_authToken=@\n[s]\npassword: @\n", "!%*+/=#;"),
    (".netrc", "machine h login u password @\ndefault password \"@\"\n", "!%*+/=#"),
    ("a.json", "{\"a\": [\"@\", {\"b\": \"@\"}]}\n", " '#$:{}<>é"),
    ("a.yml", "a: @\nb:\n  - \"@\"\n  - c: |\n      @\n      @\nd: '@'\n", "!%*+/=é"),
    ("a.toml", "a = \"@\"\n[t]\nb = ['@']\n", " #$:{}<>é"),
    ("a.tfvars", "a = \"@\"\nb = <<E\n@\nE\n", "#:=<>é"),
    ("a.xml", "<a b=\"@\">\n<c>@</c><d><![CDATA[@]]></d></a>\n", "#$:=é"),
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(16), cases: 400, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_secret_survives_and_writing_back_gives_the_same_bytes(
        (file, template, marks) in proptest::sample::select(TEMPLATES),
        values in proptest::collection::vec(("[g-z]{5}[A-Z0-9]{3}", proptest::collection::vec(0..20usize, 0..6), "[a-zA-Z0-9]{1,30}"), 5),
        is_from_windows: bool,
    ) {
        let marks: Vec<_> = marks.chars().collect();
        let values = values.iter().map(|(start, picks, end)| {
            format!("{start}{}{end}", picks.iter().map(|pick| marks[pick % marks.len()]).collect::<String>())
        });
        let values: Vec<_> = values.collect();
        let mut text = template.replace("@\x40", "@\0");
        values.iter().for_each(|value| text = text.replacen('@', value, 1));
        let mut text = text.replace('\0', "@");
        if is_from_windows {
            text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        }
        let (mut vault, kind) = (Vault::new(&[3; 32]), kind(file, file != ".npmrc"));
        let (view, present) = mask(&mut vault, kind, text.as_bytes());
        prop_assert_eq!(view.len(), text.len());
        prop_assert!(!values.iter().any(|value| view.contains_str(&value[..8])), "{}", view.as_bstr());
        prop_assert!(mask(&mut vault, kind, &view).0 == view, "masked twice");
        for present in [&present[..], &[]] {
            let stored = vault.restore(kind, &view, present, true).map(|it| it.text.to_str_lossy().into_owned());
            prop_assert_eq!(stored, Ok(text.clone()));
        }
    }

    #[test]
    fn a_damaged_file_is_refused_or_comes_back_whole(
        (file, template, _) in proptest::sample::select(TEMPLATES),
        damage in proptest::collection::vec((0..200usize, proptest::sample::select(&b"\"'\\\n\r#=:<>[]{}@/ -|\xff"[..])), 1..5),
    ) {
        let mut text = template.replace('@', "hunter2Hunter2").into_bytes();
        damage.into_iter().for_each(|(at, byte)| text.insert(at % text.len(), byte));
        let (mut vault, kind) = (Vault::new(&[3; 32]), kind(file, true));
        if kind.find(&text).is_ok() {
            let (view, present) = mask(&mut vault, kind, &text);
            let stored = vault.restore(kind, &view, &present, true).map(|it| it.text);
            prop_assert!(stored.as_ref().map_or(true, |it| *it == text), "{:?}", text.as_bstr());
        }
    }
}

/// A pack with one whole object and a delta on it, under a table with the ids `[1; 20]` and `[2; 20]`.
struct Packed([Vec<u8>; 2]);

impl Packed {
    fn new() -> Self {
        let deflate = |data: &[u8]| {
            let mut compressed = Vec::new();
            let mut encoder = flate2::bufread::ZlibEncoder::new(data, Default::default());
            std::io::copy(&mut encoder, &mut compressed).expect("it is in memory");
            compressed
        };
        let whole = [&[0x34][..], &deflate(b"A=1\n")].concat();
        let delta = [&[0x67, whole.len() as u8][..], &deflate(b"\x04\x04\x90\x02\x022\n")].concat();
        let counts = (0..256).flat_map(|byte: u32| byte.min(2).to_be_bytes()).collect::<Vec<_>>();
        let offsets = [0, whole.len() as u32].map(u32::to_be_bytes).concat();
        let table =
            [b"\xfftOc\0\0\0\x02", &counts[..], &[1; 20], &[2; 20], &[0; 8], &offsets].concat();
        Self([table, [whole, delta].concat()])
    }
}

impl ObjectFolder for Packed {
    fn read(&self, path: &[u8], offset: u64, length: usize) -> Option<Vec<u8>> {
        let file =
            &self.0[[&b"pack/p.idx"[..], b"pack/p.pack"].iter().position(|it| *it == path)?];
        Some(file.get(offset as usize..)?.iter().copied().take(length).collect())
    }

    fn names_of_packs(&self) -> Vec<Vec<u8>> {
        vec![b"p.idx".into()]
    }
}

#[test]
fn a_damaged_pack_gives_an_object_that_it_holds_or_none() {
    assert_eq!(read_object(&Packed::new(), &[2; 20]).as_deref(), Some(&b"A=2\n"[..]));
    let mut packed = Packed::new();
    for file in 0..2 {
        for at in 0..packed.0[file].len() {
            for damage in [0, 1, 0x70, 0x7f, 0x80, 0xff] {
                let byte = std::mem::replace(&mut packed.0[file][at], damage);
                let object = read_object(&packed, &[2; 20]);
                assert!(
                    object.is_none_or(|it| it == b"A=1\n" || it == b"A=2\n"),
                    "{file} {at} {damage}"
                );
                packed.0[file][at] = byte;
            }
        }
    }
}
