//! Real clients fetch through an allowed name, and are refused by another.

use super::{BY_NAME, World, assert_explains};
use crate::support::kernel::each_kernel;
use crate::support::tools::lacks;

/// In `script`, `HOST` is the name. `prepare` runs outside belay, in the served folder.
fn fetches(tools: &[&str], prepare: &str, script: &str) {
    if lacks(tools) {
        return;
    }
    each_kernel(|kernel| {
        let world = World::on(kernel, BY_NAME);
        let prepared =
            world.scratch.bash(&format!("set -e; cd ../site\n{}", world.with_port(prepare)));
        assert_eq!(prepared.status, 0, "{prepared:?}");

        let refused = world.run(&script.replace("HOST", "bad.test"));
        assert_explains(&refused, &["connect to bad.test:PORT", "network.default = ask"]);
        assert!(refused.status != 0 && !refused.stderr.contains("UDP"), "{kernel:?}: {refused:?}");
        assert_eq!(world.server.connections(), 0, "{kernel:?}");

        let ran = world.run(&script.replace("HOST", "good.test"));
        assert_eq!((&*ran.stdout, ran.status), ("served\n", 0), "{kernel:?}: {ran:?}");
        assert!(!ran.stderr.contains("belay:"), "{kernel:?}: {ran:?}");
    });
}

#[test]
fn curl() {
    fetches(&["curl"], "", "curl -fsS http://HOST:PORT/page");
}

#[test]
fn curl_through_a_tunnel() {
    fetches(&["curl"], "", "curl -fsS --proxytunnel http://HOST:PORT/page");
}

#[test]
fn git_clone() {
    let prepare =
        "git init -q; git add page; git -c user.name=a -c user.email=a@example.com commit -qm a
                   git clone -q --bare . repo.git; git -C repo.git update-server-info";
    fetches(&["git"], prepare, "git clone -q http://HOST:PORT/repo.git && cat repo/page");
}

/// Makes an index with the wheel `thing`.
pub const WHEEL: &str = r#"mkdir simple thing-1.dist-info; cd thing-1.dist-info; : > RECORD
        printf 'Metadata-Version: 2.1\nName: thing\nVersion: 1\n' > METADATA
        printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > WHEEL
        cd ..; echo 'print("served")' > thing.py; wheel=thing-1-py3-none-any.whl
        python3 -m zipfile -c $wheel thing.py thing-1.dist-info
        echo "<!DOCTYPE html><a href='/$wheel'>$wheel</a>" > simple/thing"#;

#[test]
fn pip_install() {
    let script = "python3 -m pip install -q --disable-pip-version-check --retries 0 --target lib \
                  --trusted-host HOST --index-url http://HOST:PORT/simple thing && python3 lib/thing.py";
    fetches(&["python3-pip"], WHEEL, script);
}

/// Makes a registry with the package `thing`.
pub const NPM_PACKAGE: &str = r#"mkdir package; cp page package; echo '{"name": "thing", "version": "1.0.0"}' > package/package.json
        tar czf thing.tgz package
        echo '{"name": "thing", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "thing",
          "version": "1.0.0", "dist": {"tarball": "http://good.test:PORT/thing.tgz"}}}}' > thing"#;

#[test]
fn npm_install() {
    let script = "echo {} > package.json; npm install -s --no-audit --no-update-notifier \
                  --registry http://HOST:PORT thing && cat node_modules/thing/page";
    fetches(&["npm"], NPM_PACKAGE, script);
}

#[test]
fn maven() {
    let prepare = "mkdir -p a/parent/1; echo '<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId>
        <artifactId>parent</artifactId><version>1</version><packaging>pom</packaging></project>' > a/parent/1/parent-1.pom";
    let script = "echo '<project><modelVersion>4.0.0</modelVersion><artifactId>a</artifactId><parent>
        <groupId>a</groupId><artifactId>parent</artifactId><version>1</version></parent></project>' > pom.xml
        echo '<settings><mirrors><mirror><id>HOST</id><mirrorOf>*</mirrorOf><url>http://HOST:PORT</url>
        </mirror></mirrors></settings>' > settings.xml; MAVEN_OPTS+=\" -Duser.home=$HOME\"
        mvn -q -B -s settings.xml -gs settings.xml -Dmaven.repo.local=repository validate >&2 && echo served";
    fetches(&["mvn"], prepare, script);
}

#[test]
fn https_is_carried_and_not_opened() {
    if lacks(&["curl", "openssl", "python3"]) {
        return;
    }
    let world = World::new("allow = ['good.test']");
    world.scratch.bash(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert \
         -subj /CN=good.test -addext subjectAltName=DNS:good.test",
    );
    let ran = world.python(
        "import http.server, ssl, subprocess
server = http.server.HTTPServer(('127.0.0.1', 0), http.server.SimpleHTTPRequestHandler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER); context.load_cert_chain('cert', 'key')
server.socket = context.wrap_socket(server.socket, server_side=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
subprocess.run(['curl', '-fsS', '--cacert', 'cert', f'https://good.test:{server.server_port}/cert'])",
    );
    assert_eq!(ran.stdout, world.scratch.read("cert"), "{ran:?}");
}
