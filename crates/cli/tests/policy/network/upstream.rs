//! The user's own proxy, played by the test's server.

use std::process::Command;

use super::{World, assert_explains, assert_prints};
use crate::support::tools::lacks;

/// `me:open sesame`
const AUTHORIZATION: &str = "Proxy-Authorization: Basic bWU6b3BlbiBzZXNhbWU=\n";

fn behind_proxy(world: &World) -> Command {
    let url = world.with_port("http://me:open%20sesame@127.0.0.1:PORT");
    let mut belay = world.belay();
    let names = ["http_proxy", "HTTPS_PROXY", "ALL_PROXY", "npm_config_proxy", "SOME_COPY"];
    belay.envs(names.map(|name| (name, &url))).env("NO_PROXY", "good.test");
    belay.env("MAVEN_OPTS", "-Xmx1g -Dhttps.proxyPassword=sesame");
    belay
}

#[test]
fn allowed_requests_go_through_it_with_its_login() {
    if lacks(&["curl"]) {
        return;
    }
    let world = World::new("allow = ['far.test']");
    let script = "curl() { command curl -fs -HUser-Agent: -HAccept: \"$@\"; }
                  curl FAR.test./page; curl -ip far.test:443/page | grep -c private; curl -p bad.test:443
                  curl -X TRACE far.test/page";
    let ran = world.run_in(&mut behind_proxy(&world), script);
    assert_eq!(ran.stdout, "served\n0\n", "{ran:?}");
    assert_explains(&ran, &["bad.test:443"]);
    let expected = [
        format!("GET http://far.test/page HTTP/1.1\nHost: far.test\n{AUTHORIZATION}\n"),
        format!("CONNECT far.test:443 HTTP/1.1\nHost: far.test:443\n{AUTHORIZATION}\n"),
        "GET /page HTTP/1.1\nHost: far.test:443\n\n".into(),
    ];
    assert_eq!(world.server.heads(), expected);
}

#[test]
fn its_exceptions_are_reached_directly_and_judged_by_address() {
    if lacks(&["python3"]) {
        return;
    }
    let world = World::new("allow = ['good.test']");
    let fetch = || world.python_in(&mut behind_proxy(&world), "print(get('good.test')[0])");
    assert_explains(&fetch(), &["good.test resolves to this private address"]);
    world.set_rules(super::BY_NAME);
    assert_prints(&fetch(), "200\n");
    assert_eq!(world.server.heads(), ["GET /page HTTP/1.1\nHost: good.test:PORT\n\n"]);
}

#[test]
fn it_is_not_blamed_for_the_407_of_a_server() {
    if lacks(&["python3"]) {
        return;
    }
    let world = World::new("allow = ['good.test', 'far.test', '127.0.0.1']");
    let program = r"print(*get('good.test', '/locked'))
print(*get('far.test', '/passed-on'))
print(*ask('GET /locked HTTP/1.1\n\n', tunnel('far.test')))";
    let ran = world.python_in(&mut behind_proxy(&world), program);
    assert_prints(&ran, &"407 the origin's\n".repeat(3));
}

#[test]
fn programs_never_see_its_password() {
    if lacks(&["python3"]) {
        return;
    }
    for rules in ["allow = ['locked.test']", "default = 'allow'"] {
        let world = World::new(rules);
        let variables = world.run_in(&mut behind_proxy(&world), "set; /usr/bin/env").stdout;
        assert!(!variables.contains("sesame") && variables.contains("-Xmx1g"), "{variables}");
        let program = r"print(*get('locked.test'), *ask('CONNECT locked.test:PORT HTTP/1.1\n\n'))";
        let reply = "502 belay: cannot reach locked.test:PORT: the upstream proxy wants a login, or another one (407)\n";
        assert_prints(
            &world.python_in(&mut behind_proxy(&world), program),
            &format!("{reply} {reply}\n"),
        );
    }
}
