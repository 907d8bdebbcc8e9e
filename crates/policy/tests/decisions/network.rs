//! Hosts, addresses and sockets. Nothing here is dialled or looked up.

use super::*;

#[test]
fn addresses() {
    let rules = policy(
        r#"[network]
        allow = ["*.example.com:443", "Files.test", "127.0.0.1:5432", "10.1.0.0/16", "[::1]:80", "unix:/run/db/*"]
        deny = ["bad.example.com", "10.1.2.3", "203.0.113.0/24"]"#,
    );
    let ip = |text: &str| text.parse().expect("an address");
    let host = |name, port| Address::Host { name, port };
    let dial = |text, port| Address::Ip { address: ip(text), port };
    let resolved = |text| Address::Resolved { address: ip(text), port: 443 };
    let allowed = [
        host("a.b.example.com", 443),
        host("files.TEST.", 1),
        dial("127.0.0.1", 5432),
        dial("10.1.9.9", 1),
        dial("::1", 80),
        Address::Unix(b"/run/db/s"),
        resolved("198.51.100.7"),
        resolved("10.1.0.1"),
    ];
    let asked = [
        host("example.com", 443),
        host("a.example.com", 80),
        host("notexample.com", 443),
        dial("127.0.0.1", 1),
        dial("198.51.100.7", 443),
        Address::Unix(b"/run/x"),
        resolved("169.254.0.9"),
        resolved("::ffff:192.168.0.1"),
        resolved("fd00::1"),
    ];
    let denied = [
        host("BAD.example.com.", 443),
        dial("::ffff:10.1.2.3", 1),
        host("10.1.2.3", 1),
        resolved("203.0.113.9"),
    ];
    for (effect, addresses) in
        [(Effect::Allow, &allowed[..]), (Effect::Ask, &asked), (Effect::Deny, &denied)]
    {
        addresses.iter().for_each(|&address| {
            assert_eq!(rules.decide_address(address).effect, effect, "{address:?}")
        });
    }
}

fn effect_on(rules: &Policy, target: &str) -> Effect {
    let (name, port) = target.rsplit_once(':').expect("a port");
    rules.decide_address(Address::Host { name, port: port.parse().expect("a port") }).effect
}

#[test]
fn a_host_has_one_spelling() {
    for (plain, spellings) in [
        ("a.test", "A.Test a.test."),
        (
            "10.0.0.1",
            "10.1 10.0.1 167772161 0xA.0.0.1 012.0.0.01 0x0a000001 10.0.0.1. [::ffff:a00:1]",
        ),
        ("127.0.0.1", "0 0.0.0.0 ::ffff:0.0.0.0"),
        ("::1", "[::] [0:0::1]"),
        ("1.a", "1.a"),
    ] {
        for spelling in spellings.split(' ') {
            assert_eq!(Host::parse(spelling).map(|host| host.to_string()).as_deref(), Some(plain));
        }
    }
    let bad = "|.|a..b|a.test..|a b|a/b|a@b|é.test|%61.test|1.2.3.4.5|256.1|1.2.3.256|1.16777216|08|0x|a.1|+1.1|[a]|[1.2.3.4]|[fe80::1%1]";
    bad.split('|').for_each(|text| assert_eq!(Host::parse(text), None, "{text}"));
}

#[test]
fn only_a_public_address_passes_on_the_strength_of_its_name() {
    let rules = policy("network.allow = ['*']");
    let effect = |text: &str| {
        let address = text.parse().expect("an address");
        rules.decide_address(Address::Resolved { address, port: 443 }).effect
    };
    let private = "0.0.0.0 10.0.0.1 100.64.0.1 127.0.0.2 169.254.1.1 172.16.0.1 172.31.0.1 192.168.0.1 \
                   198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::a00:1 64:ff9b::a00:1 \
                   2002:a00:1:: fc00::1 fe80::1 fec0::1 ff02::1";
    private.split(' ').for_each(|text| assert_eq!(effect(text), Effect::Ask, "{text}"));
    for public in ["203.0.113.1", "::ffff:203.0.113.1", "64:ff9b::cb00:7101", "2001:db8::1"] {
        assert_eq!(effect(public), Effect::Allow, "{public}");
    }
}

#[test]
fn a_range_holds_addresses_of_its_own_family() {
    let rules = policy(
        "[network]\ndefault = 'allow'\ndeny = ['::/0', '::ffff:10.0.0.0/104', '192.0.2.0/25:80']",
    );
    for denied in ["[2001:db8::1]:1", "10.9.9.9:1", "0xa.1:1", "192.0.2.127:80"] {
        assert_eq!(effect_on(&rules, denied), Effect::Deny, "{denied}");
    }
    for allowed in ["[::ffff:192.0.2.1]:1", "192.0.2.128:80", "a.test:1"] {
        assert_eq!(effect_on(&rules, allowed), Effect::Allow, "{allowed}");
    }
    assert!(rules.is_network_open() && !policy("network.allow = ['*:443']").is_network_open());
}

#[test]
fn a_group_stands_for_its_hosts() {
    let rules =
        policy("[network]\nallow = ['@pypi', '@npm', '!repo.yarnpkg.com']\ndeny = ['@github']");
    let targets =
        "pypi.org:443 registry.npmjs.org:443 pypi.org:80 repo.yarnpkg.com:443 github.com:443";
    let effects: Vec<_> =
        targets.split(' ').map(|target| effect_on(&rules, target).name()).collect();
    assert_eq!(effects, ["allow", "allow", "ask", "ask", "deny"]);
    let unknown = Layer::parse("policy", b"network.allow = ['@pip']").expect_err("no such group");
    assert!(unknown.to_string().contains("the groups are @pypi"));
}

#[test]
fn every_group_is_valid_and_is_offered() {
    let manual = include_str!("../../../../docs/network.md");
    let schema = include_str!("../../../../docs/belay.schema.json");
    for group in Group::all() {
        let rules = policy(&format!("network.allow = ['{}']", group.name));
        assert!(!group.hosts.is_empty());
        group.hosts.iter().for_each(|host| assert_eq!(effect_on(&rules, host), Effect::Allow));
        assert!([starter_policy(), manual, schema].iter().all(|text| text.contains(&group.name)));
    }
}

#[test]
fn a_socket_that_leads_out_of_belay_asks_even_on_an_open_network() {
    let effect = |network: &str, path: &str| {
        let rules = policy(&format!("[network]\n{network}"));
        rules.decide_address(Address::Unix(path.as_bytes())).effect
    };
    for path in ["/run/docker.sock", "/run/user/1000/bus", "/tmp/tmux-1000/default"] {
        assert_eq!(effect("default = 'allow'", path), Effect::Ask);
        assert_eq!(
            effect(&format!("default = 'allow'\nask = ['!unix:{path}']"), path),
            Effect::Allow
        );
        assert_eq!(effect(&format!("allow = ['unix:{path}']"), path), Effect::Allow);
        assert_eq!(effect("default = 'deny'", path), Effect::Deny);
    }
    assert_eq!(effect("default = 'allow'", "/run/postgresql/.s.PGSQL.5432"), Effect::Allow);
}

#[test]
fn a_rule_for_hosts_is_none_for_unix_sockets() {
    let rules = policy("network.allow = ['*', 'unix:@app-*']");
    let effects =
        [Address::Abstract(b"app-1"), Address::Abstract(b"bus"), Address::Unix(b"/run/app-1")]
            .map(|address| rules.decide_address(address).effect);
    assert_eq!(effects, [Effect::Allow, Effect::Ask, Effect::Ask]);
    let open = policy("[network]\ndefault = 'allow'\nask = ['unix:/run']");
    assert_eq!(open.decide_address(Address::Unix(b"/run/user/1/bus")).effect, Effect::Ask);
    assert_ne!(Grant::address("unix:/run/A", None), Grant::address("unix:/run/a", None));
}
