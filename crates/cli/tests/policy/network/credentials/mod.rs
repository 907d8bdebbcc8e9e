//! Secrets at the proxy, tried on a TLS server that the tests start on loopback.

mod binding;
mod clients;
mod messages;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use crate::support::tools::{PATH, lacks};
use crate::support::{Ran, Scratch, without_ids};

const TOKEN: &str = "sk_live_4eC39HqLyjWDarjtT1zdp7dc";
/// Each way of escaping it changes its length.
const PASSWORD: &str = "p@ss/w\"rd &+9Zq7x";
const HOSTS: &str = "good.test=127.0.0.1,also.test=127.0.0.1,good.test.also.test=127.0.0.1,\
                     unlisted.test=127.0.0.1";
const BOUND: &str = "API_TOKEN = ['good.test']\nAPI_PASSWORD = ['good.test']";

const CERTIFICATES: &str = "
    new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \"$@\"; }
    names=subjectAltName=DNS:good.test,DNS:also.test,DNS:good.test.also.test,DNS:localhost
    new -keyout ca.key -out ca.pem -subj /CN=ca -addext keyUsage=keyCertSign
    new -keyout server.key -out server.pem -subj /CN=server -addext $names \
        -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE";

/// A workspace with two secrets in belay's environment, and a server outside belay.
struct Site {
    scratch: Scratch,
    server: Child,
    /// What `:TLS` and `:PLAIN` stand for, in rules, scripts and output.
    ports: [(&'static str, String); 2],
}

impl Site {
    /// `bindings` is the `[secrets.hosts]` table. `None` if one of the tools is missing.
    fn new(tools: &[&str], bindings: &str) -> Option<Self> {
        Self::with_certificates(tools, bindings, CERTIFICATES)
    }

    fn with_certificates(tools: &[&str], bindings: &str, script: &str) -> Option<Self> {
        if lacks(&["curl", "openssl", "python3"]) || lacks(tools) {
            return None;
        }
        let scratch = Scratch::new();
        scratch.file("../site/page", "served\n").file("../server.py", include_str!("server.py"));
        let made = scratch.file("../heard", "").bash(&format!("set -e; cd ..\n{script}"));
        assert_eq!(made.status, 0, "{made:?}");
        let mut server = scratch.command("python3");
        server.arg("server.py").current_dir(scratch.path("../"));
        server.envs([("TOKEN", TOKEN), ("PASSWORD", PASSWORD)]);
        let mut server = server.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (tls, plain) = line.split_once(' ').unwrap();
        let ports = [(":TLS", format!(":{tls}")), (":PLAIN", format!(":{plain}"))];
        let site = Self { scratch, server, ports };
        site.bind(bindings);
        Some(site)
    }

    fn bind(&self, bindings: &str) {
        let policy = format!(
            "read.allow = ['../ca.pem']\nnetwork.allow = ['*.test', '127.0.0.1']\n\
             [secrets.hosts]\n{bindings}"
        );
        self.scratch.file("../policy", self.with_ports(&policy));
    }

    fn with_ports(&self, text: &str) -> String {
        self.ports.iter().fold(text.into(), |text, (name, port)| text.replace(name, port))
    }

    fn without_ports(&self, text: &str) -> String {
        self.ports.iter().fold(text.into(), |text, (name, port)| text.replace(port, name))
    }

    fn belay(&self) -> Command {
        let mut belay = self.scratch.command(self.scratch.binary());
        belay.envs([("BELAY_HOSTS", HOSTS), ("PATH", PATH)]);
        belay.envs([("API_TOKEN", TOKEN), ("API_PASSWORD", PASSWORD)]);
        belay.env("SSL_CERT_FILE", self.scratch.path("../ca.pem"));
        belay.args(["--policy", "../policy", "--timeout", "5m"]);
        belay
    }

    fn run(&self, script: &str) -> Ran {
        self.run_in(&mut self.belay(), script)
    }

    /// In the output a placeholder reads as its variable, and no value may be there.
    fn run_in(&self, belay: &mut Command, script: &str) -> Ran {
        let prelude = "get() { curl -sS -H \"Authorization: $API_TOKEN\" \"$@\"; }
                       { echo \"$API_TOKEN\" > token; echo \"$API_PASSWORD\" > password; } 2> /dev/null\n";
        let ran =
            self.scratch.run(belay.args(["-c", &self.with_ports(&format!("{prelude}{script}"))]));
        let all = format!("{}{}", ran.stdout, ran.stderr);
        assert!(!all.contains(&TOKEN[12..]) && !all.contains(&PASSWORD[12..]), "{ran:?}");
        Ran { stdout: self.plain(&ran.stdout), stderr: self.plain(&ran.stderr), status: ran.status }
    }

    fn plain(&self, text: &str) -> String {
        let text = text.replace(self.scratch.read("token").trim(), "$API_TOKEN");
        self.without_ports(&text.replace(self.scratch.read("password").trim(), "$API_PASSWORD"))
    }

    #[track_caller]
    fn prints(&self, script: &str, stdout: &str) {
        let ran = self.run(script);
        assert_eq!((&*ran.stdout, &*without_ids(&ran.stderr), ran.status), (stdout, "", 0));
    }

    /// The host, target, login and body of each request since the last call. A value reads as the name
    /// of its constant.
    fn heard(&self) -> Vec<String> {
        let text = self.plain(&self.scratch.read("../heard"));
        self.scratch.file("../heard", "");
        let text = text.replace(TOKEN, "TOKEN").replace(PASSWORD, "PASSWORD");
        text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        let _ = self.server.wait();
    }
}
