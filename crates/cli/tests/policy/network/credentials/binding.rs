//! Who gets a value, and who only its placeholder.

use super::{BOUND, CERTIFICATES, PASSWORD, Site, TOKEN, without_ids};

const ISSUER: &str = "-o /dev/null -w '%{certs}' | sed -n 's/^Issuer:CN = //p' | head -1";

#[test]
fn only_a_bound_host_is_opened() {
    let Some(site) = Site::new(&[], BOUND) else { return };
    let script =
        format!("for name in good also; do get https://$name.test:TLS/echo {ISSUER}; done");
    site.prints(&script, "belay for one session\nca\n");
    assert_eq!(site.heard(), ["good.test:TLS /echo TOKEN", "also.test:TLS /echo $API_TOKEN"]);
}

#[test]
fn a_redirect_a_forged_host_and_a_look_alike_get_the_placeholder() {
    let Some(site) = Site::new(&[], BOUND) else { return };
    let script = "get --location-trusted https://good.test:TLS/away?$API_TOKEN
                  get -H Host:also.test https://good.test:TLS/echo
                  get --request-target https://also.test/echo https://good.test:TLS
                  get -H Host:good.test https://also.test:TLS/echo
                  get --connect-to ::also.test https://good.test:TLS/echo
                  get https://good.test.also.test:TLS/echo";
    site.prints(script, &"$API_TOKEN\n".repeat(6));
    let expected = [
        "good.test:TLS /away?TOKEN TOKEN",
        "also.test:TLS /echo?$API_TOKEN $API_TOKEN",
        "also.test /echo $API_TOKEN",
        "good.test:TLS https://also.test/echo $API_TOKEN",
        "good.test /echo $API_TOKEN",
        "good.test:TLS /echo $API_TOKEN",
        "good.test.also.test:TLS /echo $API_TOKEN",
    ];
    assert_eq!(site.heard(), expected);
}

#[test]
fn plain_http_gets_a_value_only_if_the_binding_says_so() {
    let Some(site) = Site::new(&[], "") else { return };
    for (hosts, login) in [
        ("'good.test', 'good.test:PLAIN', 'http://good.test'", "$API_TOKEN"),
        ("'http://good.test:PLAIN'", "TOKEN"),
    ] {
        site.bind(&format!("API_TOKEN = [{hosts}]"));
        let script =
            "get http://good.test:PLAIN/echo; get --proxytunnel http://good.test:PLAIN/echo";
        site.prints(script, "$API_TOKEN\n$API_TOKEN\n");
        assert_eq!(site.heard(), vec![format!("good.test:PLAIN /echo {login}"); 2]);
    }
}

#[test]
fn a_host_on_this_machine_can_be_bound_but_not_a_server_of_the_script() {
    let free = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let bindings = format!("API_TOKEN = ['localhost:TLS', 'http://localhost:{free}']");
    let Some(site) = Site::new(&[], &bindings) else { return };
    site.prints("get https://localhost:TLS/echo", "$API_TOKEN\n");
    assert_eq!(site.heard(), ["localhost:TLS /echo TOKEN"]);
    let script = r#"python3 -c 'import os, socket, urllib.request, threading
server = socket.create_server(("127.0.0.1", FREE))
def serve():
    client = server.accept()[0]
    print(client.recv(999).split()[1].decode()); client.send(b"HTTP/1.1 204 OK\r\n\r\n")
threading.Thread(target=serve).start()
urllib.request.urlopen("http://localhost:FREE/" + os.environ["API_TOKEN"])'"#;
    site.prints(&script.replace("FREE", &free.to_string()), "/$API_TOKEN\n");
}

#[test]
fn a_server_that_the_user_would_not_trust_gets_nothing() {
    let Some(site) = Site::new(&[], "API_TOKEN = ['*.test']") else { return };
    let ran = site.run("get -k https://unlisted.test:TLS/echo");
    assert!(ran.stdout.contains("not valid for name \"unlisted.test\""), "{ran:?}");
    let script = "SSL_CERT_FILE=../ca.pem get -k https://good.test:TLS/echo";
    let ran = site.run_in(site.belay().env_remove("SSL_CERT_FILE"), script);
    assert!(ran.stdout.contains("no authority that the user trusts"), "{ran:?}");
    assert_eq!(site.heard(), [""; 0]);

    site.scratch.file("../home/.gitconfig", "\u{feff}[http]\r\n\tsslCAInfo = ~/../ca.pem\r\n");
    let ran =
        site.run_in(site.belay().env_remove("SSL_CERT_FILE"), "get https://good.test:TLS/page");
    assert_eq!(ran.stdout, "served\n", "{ran:?}");
}

#[test]
fn a_certificate_that_signs_itself_is_good_if_the_user_trusts_it() {
    let script = format!(
        "{CERTIFICATES}\nnew -keyout server.key -out server.pem -subj /CN=server -addext $names"
    );
    let Some(site) = Site::with_certificates(&[], "API_TOKEN = ['*.test']", &script) else {
        return;
    };
    site.prints("get https://good.test:TLS/page -o /dev/null -w %{http_code}", "502");
    site.scratch.bash("cp ../server.pem ../ca.pem");
    site.prints(
        "get https://{good,unlisted}.test:TLS/page -w '%{http_code}\n' | grep -x ...",
        "200\n502\n",
    );
}

#[test]
fn a_usual_pair_asks_and_goes_on_without_the_credential() {
    let Some(site) = Site::new(&[], "") else { return };
    let run = |options: &[&str], script: &str| {
        let url = site.with_ports(&format!("https://me:{TOKEN}@good.test:TLS/simple"));
        let script = format!("login=${{PIP_INDEX_URL#*//}}; login=${{login%@*}}; {script}");
        site.run_in(site.belay().env("PIP_INDEX_URL", url).args(options), &script)
    };
    let ran = run(
        &[],
        "curl -sS https://good.test:TLS/echo; curl -sSu $login https://also.test:TLS/page",
    );
    assert_eq!((&*ran.stdout, &*ran.stderr), ("\nwho?\n", ""));
    site.heard();

    let script = "curl -sSu $login https://good.test:TLS/page";
    let ran = run(&["--audit", "../audit"], script);
    let line = "belay: may not send PIP_INDEX_URL to https://good.test:TLS: the first use of a \
                credential asks first, so the request went without it. To allow it, the user can \
                run: belay approve ID\n";
    assert_eq!((&*ran.stdout, &*without_ids(&ran.stderr)), ("who?\n", line));
    assert_eq!(site.heard(), ["good.test:TLS /page"]);

    site.scratch
        .file("../approver", "#!/bin/sh\ncat > ../asked; echo always")
        .bash("chmod +x ../approver");
    assert_eq!(
        run(&["--approver", "../approver", "--audit", "../audit"], script).stdout,
        "served\n"
    );
    assert_eq!(run(&[], script).stdout, "served\n");
    site.heard();
    run(&[], "to=https://good.test:TLS/echo; curl -su $login -d $login $to; curl -sd $login $to");
    let heard = site.heard();
    assert!(heard[0].contains(" me:TOKEN me:") && !heard[0].ends_with(":TOKEN"), "{heard:?}");
    assert_eq!(heard[1], "good.test:TLS /echo me:TOKEN");
    let records = site.scratch.bash("cat ../audit ../asked; find ../home -name 'approvals.json' -o -path '*/asks/*' | xargs cat").stdout;
    assert!(records.contains(r#""action":"send""#) && records.contains("credential"), "{records}");
    assert!(!records.contains(TOKEN) && !records.contains(PASSWORD), "{records}");

    site.bind("PIP_INDEX_URL = ['!good.test']");
    let ran = run(&[], &format!("{script} {ISSUER}"));
    assert_eq!((&*ran.stdout, &*ran.stderr), ("ca\n", ""));
}

#[test]
fn a_request_with_no_credential_does_not_use_its_approval_up() {
    let Some(site) = Site::new(&[], "") else { return };
    let url = site.with_ports(&format!("https://me:{TOKEN}@good.test:TLS/simple"));
    let run = |script| site.run_in(site.belay().env("PIP_INDEX_URL", &url), script);
    let log_in = "login=${PIP_INDEX_URL#*//}; curl -sSu ${login%@*} https://good.test:TLS/page";
    let refused = run(log_in);
    let id = refused.stderr.split_whitespace().last().unwrap();
    assert_eq!(site.scratch.belay(&["approve", id]).status, 0);
    assert_eq!(run("curl -sS https://good.test:TLS/page").stdout, "who?\n");
    assert_eq!([1, 2].map(|_| run(log_in).stdout), ["served\n", "who?\n"]);
}

#[test]
fn a_usual_pair_asks_on_an_open_network_too() {
    let Some(site) = Site::new(&[], "") else { return };
    site.scratch.file(
        "../policy",
        "network.default = 'allow'\nnetwork.allow = ['127.0.0.1']\nread.allow = ['../ca.pem']",
    );
    let url = site.with_ports(&format!("https://me:{TOKEN}@good.test:TLS/page"));
    // Without the proxy, this keeps curl from looking the name up.
    let script = "curl -sS --resolve good.test:TLS:127.0.0.1 $PIP_INDEX_URL";
    let ran = site.run_in(site.belay().env("PIP_INDEX_URL", url), script);
    assert!(ran.stdout == "who?\n" && ran.stderr.contains("may not send PIP_INDEX_URL"), "{ran:?}");
}

#[test]
fn tls_is_opened_behind_the_users_own_proxy_too() {
    let Some(site) = Site::new(&[], BOUND) else { return };
    let upstream = site.with_ports("http://127.0.0.1:PLAIN");
    let ran = site.run_in(site.belay().env("https_proxy", upstream), "get https://good.test/echo");
    assert_eq!(ran.stdout, "$API_TOKEN\n", "{ran:?}");
    assert_eq!(site.heard(), ["CONNECT good.test:443", "good.test /echo TOKEN"]);
}

#[test]
fn what_an_agent_sends_itself_is_never_opened() {
    let Some(site) = Site::new(&[], BOUND) else { return };
    site.run("");
    let mut belay = site.scratch.command(site.scratch.binary());
    belay.envs(site.belay().get_envs().filter_map(|(name, value)| Some((name, value?))));
    let login = format!("Authorization: {}", site.scratch.read("token").trim());
    belay.args(["run", "--policy", "../policy", "--", "curl", "-sSH", &login]);
    let ran = site.scratch.run(belay.arg(site.with_ports("https://good.test:TLS/echo")));
    assert_eq!(site.heard(), ["good.test:TLS /echo $API_TOKEN"], "{ran:?}");
}

#[test]
fn bundles_change_only_for_clients_and_only_when_a_secret_has_a_host() {
    let Some(site) = Site::new(&[], BOUND) else { return };
    let script = r#"python3 -c 'import os
print(open("../ca.pem").read().count("BEGIN"), "NODE_EXTRA_CA_CERTS" in os.environ)'
        grep -c BEGIN ../ca.pem; /bin/cp ../ca.pem copy; grep -c BEGIN copy"#;
    site.prints(script, "2 True\n1\n1\n");
    site.bind("");
    site.prints(script, "1 False\n1\n1\n");
}
