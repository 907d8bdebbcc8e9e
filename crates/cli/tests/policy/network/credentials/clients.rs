//! Real clients log in with a placeholder. They are given no setting for belay's authority.

use super::{BOUND, PASSWORD, Site, TOKEN};

/// In `script`, `HOST` is the name. `prepare` runs outside belay, in the served folder.
fn logs_in(tools: &[&str], prepare: &str, script: &str) {
    let Some(site) = Site::new(tools, BOUND) else { return };
    let prepared = site.scratch.bash(&format!("set -e; cd ../site\n{}", site.with_ports(prepare)));
    assert_eq!(prepared.status, 0, "{prepared:?}");
    // Only so that the tools trust the test's server where they meet it themselves.
    let names = ["CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"];
    let mut belay = site.belay();
    belay.envs(names.map(|name| (name, site.scratch.path("../ca.pem"))));
    let refused = site.run_in(&mut belay, &script.replace("HOST", "also.test"));
    let heard = site.heard().concat();
    assert!(refused.status != 0 && heard.contains("$API_"), "{refused:?} {heard}");
    assert!(!heard.replace("$API_TOKEN", "").contains("TOKEN"), "{heard}");
    assert!(!heard.replace("$API_PASSWORD", "").contains("PASSWORD"), "{heard}");

    let ran = site.run(&script.replace("HOST", "good.test"));
    assert_eq!((&*ran.stdout, ran.status), ("served\n", 0), "{ran:?}");
    assert!(
        !ran.stderr.contains("belay: may not") && !site.heard().concat().contains("$API_"),
        "{ran:?}"
    );
}

#[test]
fn curl() {
    let script = r#"curl -fsS -u "me:$API_PASSWORD" https://HOST:TLS/page &&
                    [ "$(get https://HOST:TLS/echo)" = "$API_TOKEN" ]"#;
    logs_in(&[], "", script);
}

const REPOSITORY: &str =
    "git init -q; git add page; git -c user.name=a -c user.email=a@example.com commit -qm a
     git clone -q --bare . repo.git; git -C repo.git update-server-info";

#[test]
fn git_clone() {
    let script = "git clone -q https://me:$API_PASSWORD@HOST:TLS/repo.git && cat repo/page";
    logs_in(&["git"], REPOSITORY, script);
}

#[test]
fn pip_install() {
    let script = "python3 -m pip install -q --no-input --retries 0 --target lib \
                  --index-url https://me:$API_TOKEN@HOST:TLS/simple thing && python3 lib/thing.py";
    logs_in(&["python3-pip"], super::super::clients::WHEEL, script);
}

fn npm_package() -> String {
    super::super::clients::NPM_PACKAGE.replace("http://good.test:PORT", "https://good.test:TLS")
}

#[test]
fn npm_install() {
    let script = "echo {} > package.json; npm install -s --no-audit --registry https://HOST:TLS \
                  --//HOST:TLS/:_authToken=$API_TOKEN thing && cat node_modules/thing/page";
    logs_in(&["npm"], &npm_package(), script);
}

#[test]
fn python_requests() {
    let script = r#"python3 -c 'import os, requests
session = requests.Session(); session.auth = "me", os.environ["API_PASSWORD"]
page = session.get("https://HOST:TLS/page"); page.raise_for_status()
assert session.get("https://HOST:TLS/gzip").text == "me:" + session.auth[1] + "\n"
print(page.text, end="")'"#;
    logs_in(&["python3-requests"], "", script);
}

#[test]
fn node_fetch() {
    // Only a recent Node heeds the proxy, such as the one that the agents are installed with.
    let agents = std::env::var("BELAY_AGENTS").unwrap_or_else(|_| "/opt/belay-agents".into());
    let node = format!("{agents}/node/bin/node");
    let program = r#"const how = {headers: {authorization: process.env.API_TOKEN}}
        const [page, echo] = await Promise.all(["page", "gzip"].map(it => fetch("https://HOST:TLS/" + it, how)))
        if (!page.ok || await echo.text() != process.env.API_TOKEN + "\n") process.exit(1)
        process.stdout.write(await page.text())"#;
    logs_in(&[&node], "", &format!("{node} --input-type=module -e '{program}'"));
}

/// Runs `script` with no binding: it must ask, fail with no login, and work once that is approved.
fn asks_first(site: &Site, script: &str, name: &str) {
    let ran = site.run(script);
    let line = format!("belay: may not send {name} to https://good.test:TLS");
    assert!(ran.status != 0 && ran.stderr.contains(&line), "{ran:?}");
    assert!(site.heard().iter().all(|request| request.split(' ').count() == 2));
    let (_, rest) = ran.stderr.split_once(&line).unwrap();
    let id = rest.lines().next().unwrap().rsplit(' ').next().unwrap();
    assert_eq!(site.scratch.belay(&["approve", id]).status, 0);
    let ran = site.run(script);
    assert_eq!((&*ran.stdout, ran.status), ("served\n", 0), "{ran:?}");
}

#[test]
fn the_login_of_a_registry_asks_for_that_registry() {
    // The second is the same token, in base64.
    let encoded = "c2tfbGl2ZV80ZUMzOUhxTHlqV0Rhcmp0VDF6ZHA3ZGM=";
    for (name, value) in [("_authToken", TOKEN), ("_password", encoded)] {
        let Some(site) = Site::new(&["npm"], "") else { return };
        site.scratch.bash(&format!("cd ../site\n{}", site.with_ports(&npm_package())));
        let settings = format!("//good.test:TLS/:username=me\n//good.test:TLS/:{name}={value}\n");
        site.scratch.file("../home/.npmrc", site.with_ports(&settings)).file("package.json", "{}");
        let script = "npm install -s --no-audit --registry https://good.test:TLS thing &&
                      cat node_modules/thing/page";
        asks_first(&site, script, name);
    }
}

#[test]
fn the_login_of_a_remote_asks_for_that_remote() {
    let Some(site) = Site::new(&["git"], "") else { return };
    let escaped: String = PASSWORD.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let remote =
        format!("git init -q; git remote add origin https://me:{escaped}@good.test:TLS/repo.git");
    site.scratch.bash(&site.with_ports(&format!("{remote}; cd ../site\n{REPOSITORY}")));
    asks_first(&site, "git fetch -q origin HEAD && git show FETCH_HEAD:page", "remote.url");
}
