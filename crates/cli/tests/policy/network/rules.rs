//! What the proxy lets through, and how its refusals are asked about and recorded.

use serde_json::Value;

use super::{BY_NAME, World, assert_explains, assert_prints};
use crate::support::Scratch;
use crate::support::tools::lacks;

#[test]
fn each_request_on_a_connection_is_judged() {
    if lacks(&["python3"]) {
        return;
    }
    let world = World::new(BY_NAME);
    let ran = world.python(
        "kept = proxy()
print(*(get(f'{name}.test', connection=kept)[0] for name in ['good', 'good', 'also', 'bad']))",
    );
    assert_eq!(ran.stdout, "200 200 200 403\n", "{ran:?}");
    assert_eq!((world.server.heads().len(), world.server.connections()), (3, 2));
}

#[test]
fn a_host_is_judged_whatever_its_spelling() {
    if lacks(&["python3"]) {
        return;
    }
    let world = World::new("allow = ['*.test', '127.0.0.1:PORT']\ndeny = ['bad.test']");
    let ran =
        world.python("print(*(get(name)[0] for name in ['GOOD.test.', 'BAD.Test', 'bad.test.']))");
    assert_eq!(ran.stdout, "200 403 403\n", "{ran:?}");

    world.set_rules("default = 'allow'\ndeny = ['127.0.0.1']");
    let spellings = "'2130706433 0x7f.1 0177.0.0.01 127.1. 0 [::ffff:7f00:1] a.localhost'.split()";
    let ran = world.python(&format!("print({{get(host)[0] for host in {spellings}}} - {{502}})"));
    assert_eq!((&*ran.stdout, world.server.connections()), ("{403}\n", 1), "{ran:?}");
}

#[test]
fn the_server_is_told_the_host_that_was_judged() {
    if lacks(&["python3"]) {
        return;
    }
    let world = World::new(BY_NAME);
    world.python(
        "ask('GET http://good.test:PORT?a#b HTTP/1.1\\nHost: bad.test\\nProxy-Connection: x\\nA: b\\n\\n')",
    );
    assert_eq!(world.server.heads(), ["GET /?a HTTP/1.1\nHost: good.test:PORT\nA: b\n\n"]);
}

#[test]
fn a_name_for_a_private_address_needs_a_rule_for_the_address() {
    if lacks(&["python3"]) {
        return;
    }
    let world = World::new("allow = ['good.test']");
    let ran = world.python("print(*get('good.test'))");
    assert_explains(&ran, &["127.0.0.1:PORT", "good.test resolves to this private address"]);
    assert_eq!(ran.stdout.trim_end(), format!("403 {}", ran.stderr.trim_end()));
    assert_eq!(world.server.connections(), 0);
}

#[test]
fn a_script_cannot_choose_the_resolver_or_the_upstream_proxy() {
    if lacks(&["curl"]) {
        return;
    }
    let world = World::new("allow = ['other.test', '127.0.0.1:PORT']");
    let ran = world.run(
        "ours=$http_proxy; export BELAY_HOSTS=other.test=127.0.0.1 http_proxy=http://127.0.0.1:PORT
         curl -s -x $ours other.test:PORT/page",
    );
    assert_prints(&ran, "belay: cannot reach other.test:PORT: the name does not resolve\n");
}

#[test]
fn an_ask_can_be_approved_for_one_retry_or_for_good() {
    if lacks(&["curl"]) {
        return;
    }
    let world = World::new("allow = ['127.0.0.1:PORT']");
    let fetch = || world.run("curl -fs good.test:PORT/page");
    for (flags, fetches) in [(&[][..], ["served\n", ""]), (&["--always"], ["served\n"; 2])] {
        let stderr = fetch().stderr;
        let id = stderr.split_whitespace().last().unwrap();
        assert_eq!(world.scratch.belay(&[&["approve", id], flags].concat()).status, 0, "{stderr}");
        assert_eq!([fetch().stdout, fetch().stdout], fetches);
    }
    let saved = world.with_port("network.allow \"good.test:PORT\"");
    assert!(world.scratch.belay(&["policy"]).stdout.contains(&saved));
}

#[test]
fn the_approver_is_asked_once_for_a_command_and_the_audit_log_shows_it() {
    if lacks(&["curl"]) {
        return;
    }
    let world = World::new("allow = ['127.0.0.1:PORT']\ndeny = ['bad.test']");
    let scratch = &world.scratch;
    scratch.file("../asks", "").file("../audit", "");
    scratch
        .bash("printf '#!/bin/sh\\ncat >> ../asks; echo once' > ../approver; chmod +x ../approver");
    let mut belay = world.belay();
    belay.args(["--approver", "../approver", "--audit", "../audit", "--json"]);
    let ran = world.run_in(&mut belay, "curl -fs {good,good,bad}.test:PORT/page");
    let result: Value = ran.stdout.parse().unwrap();
    assert_eq!(result["stdout"], "served\nserved\n");
    assert_eq!(result["refusals"][0]["subject"], "bad.test:PORT");

    let lines =
        |file| scratch.read(file).lines().map(|line| line.parse().unwrap()).collect::<Vec<Value>>();
    let [ask] = &lines("../asks")[..] else { panic!("{}", scratch.read("../asks")) };
    assert_eq!(ask["subject"], world.with_port("good.test:PORT"));
    assert!(ask["command"].as_str().unwrap().starts_with("curl"));
    let connections = lines("../audit").into_iter().filter(|line| line["action"] == "connect");
    let logged: Vec<_> =
        connections.map(|line| format!("{} {}", line["subject"], line["outcome"])).collect();
    let expected = "good.test:PORT once, 127.0.0.1:PORT allowed, good.test:PORT approved, \
                    127.0.0.1:PORT allowed, bad.test:PORT denied";
    assert_eq!(logged.join(", ").replace('"', ""), world.with_port(expected));
}

#[test]
fn a_refusal_names_the_group_that_would_allow_it() {
    if lacks(&["curl"]) {
        return;
    }
    let world = World::new("");
    assert_explains(&world.run("curl -s https://pypi.org"), &["pypi.org:443", "\"@pypi\""]);
    // It is allowed now, and the test's resolver does not know it.
    world.set_rules("allow = ['@pypi']");
    let ran = world.run("curl -s http://pypi.org:443");
    assert_prints(&ran, "belay: cannot reach pypi.org:443: the name does not resolve\n");
}

#[test]
fn init_offers_a_line_that_opens_the_package_hosts() {
    let scratch = Scratch::new();
    scratch.folder(".");
    assert!(scratch.belay(&["init"]).stdout.contains("@pypi"));
    assert!(!scratch.belay(&["policy"]).stdout.contains("pypi.org"));
    scratch
        .file("belay.toml", scratch.read("belay.toml").replace("# allow = [\"@", "allow = [\"@"));
    scratch.belay(&["trust"]);
    let listed = scratch.belay(&["policy"]).stdout;
    assert!(
        listed.contains("files.pythonhosted.org:443") && listed.contains("registry.npmjs.org:443")
    );
}
