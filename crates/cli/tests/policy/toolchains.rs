//! Ordinary work succeeds under the default policy, with no set-up and nothing refused.

use std::path::Path;
use std::process::Command;

use crate::support::Scratch;
use crate::support::kernel::each_kernel;
use crate::support::tools::{PATH, lacks};

const IDENTITY: &str = "[user]\nname = A\nemail = a@example.com\n[init]\ndefaultBranch = main\n";

fn works(prepare: impl Fn(&Scratch), script: &str, expected: &str) {
    each_kernel(|kernel| {
        let scratch = Scratch::new();
        scratch.file("../home/.gitconfig", IDENTITY);
        prepare(&scratch);
        let mut belay = kernel.belay(&scratch);
        belay.env("PATH", format!("{}:{PATH}", scratch.path("../tools/bin").display()));
        let ran = scratch.run(belay.args(["-c", &format!("set -e\n{script}")]));
        assert_eq!((&*ran.stdout, ran.status), (expected, 0), "{kernel:?}: {ran:?}");
        assert!(!ran.stderr.contains("belay:"), "{kernel:?}: {ran:?}");
    });
}

#[test]
fn git() {
    let script = "
        git init -q fresh; cd fresh
        commit() { echo $1 > $1; git add -A; git commit -qm $1; }
        commit a; git switch -qc topic; commit b; git switch -q main; commit c
        git rebase -q main topic
        echo more >> a; git stash -q; git gc -q; git stash pop -q
        git clone -q . ../copy; git -c protocol.file.allow=always submodule -q add ../copy module
        git log --format=%s; git diff --name-only";
    works(|_| {}, script, "b\nc\na\na\n");
}

#[test]
fn git_from_a_subfolder_a_worktree_and_a_submodule() {
    let scratch = Scratch::new();
    scratch
        .file("../home/.gitconfig", IDENTITY)
        .file("sub/a", "a")
        .file("../policy", "[read]\ndeny = ['.env']");
    scratch.bash(
        "git init -q; git add -A; git commit -qm first; git worktree add -q ../linked
         git -c protocol.file.allow=always submodule -q add ./ module; git commit -qm module",
    );
    for folder in ["sub", "../linked/sub", "module/sub"] {
        let mut belay = scratch.command(scratch.binary());
        belay.current_dir(scratch.path(folder)).arg("--policy").arg(scratch.path("../policy"));
        let ran = scratch
            .run(belay.args(["-c", "echo b >> a && git commit -qam x && git status --porcelain"]));
        assert_eq!((&*ran.stdout, &*ran.stderr, ran.status), ("", "", 0), "{folder}");
    }
}

#[test]
fn a_forged_worktree_link_opens_nothing() {
    let scratch = Scratch::new();
    scratch.bash("git init -q ../victim; mkdir -p ../victim/.git/worktrees/x; echo /elsewhere/.git > ../victim/.git/worktrees/x/gitdir");
    scratch.file(".git", "gitdir: ../victim/.git/worktrees/x\n");
    assert_eq!(scratch.script("echo x >> ../victim/.git/config").status, 1);
}

#[test]
fn python_in_a_virtual_environment() {
    if lacks(&["python3-pip", "python3-setuptools", "python3-wheel", "python3-pytest"]) {
        return;
    }
    let prepare = |scratch: &Scratch| {
        scratch.file(
            "pkg/setup.py",
            "import setuptools; setuptools.setup(name='pkg', py_modules=['pkg'])",
        );
        scratch.file("pkg/pkg.py", "ANSWER = 42");
        scratch.file("test_pkg.py", "import pkg\ndef test_answer(): assert pkg.ANSWER == 42");
    };
    let script = "
        python3 -m venv --system-site-packages --without-pip .venv; source .venv/bin/activate
        python -m pip install -q --no-index --no-build-isolation ./pkg
        mv pkg source; python -m pytest -q test_pkg.py | grep -o '1 passed'; deactivate";
    works(prepare, script, "1 passed\n");
}

#[test]
fn python_with_processes_terminals_and_a_server() {
    let program = "
import asyncio, http.server, multiprocessing, os, sqlite3, tempfile, threading, urllib.request
multiprocessing.Lock()
os.close(os.open(os.ttyname(os.openpty()[1]), os.O_RDWR))
with multiprocessing.Pool(2) as pool, multiprocessing.Manager() as manager:
    print(manager.list(pool.map(abs, [-1, -2])))
tempfile.TemporaryFile().write(b'a')
sqlite3.connect('data').executescript('pragma journal_mode = wal; create table t(a)')
asyncio.run(asyncio.sleep(0))
server = http.server.HTTPServer(('', 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(urllib.request.urlopen(f'http://localhost:{server.server_port}').status)";
    works(|scratch| _ = scratch.file("work.py", program), "python3 work.py", "[1, 2]\n200\n");
}

#[test]
fn a_socket_in_tmp_belongs_to_its_server_before_it_listens() {
    let program = "
import os, socket
name = f'/tmp/socket-{os.urandom(8).hex()}'
socket.socket(socket.AF_UNIX).bind(name)
os.chmod(name, 0o600); os.unlink(name); print('gone')";
    works(|scratch| _ = scratch.file("serve.py", program), "python3 serve.py", "gone\n");
}

#[test]
fn an_npm_script() {
    if lacks(&["npm"]) {
        return;
    }
    let prepare = |scratch: &Scratch| {
        scratch.file(
            "package.json",
            r#"{"scripts": {"test": "node test.js"}, "dependencies": {"lib": "file:lib"}}"#,
        );
        scratch.file("lib/package.json", r#"{"name": "lib", "version": "1.0.0"}"#);
        scratch.file("lib/index.js", "module.exports = 'served'");
        scratch.file("../home/.npmrc", "# a token could be here").file("../package.json", "{}");
        scratch.file(
            "test.js",
            "require('fs').writeFileSync(require('os').tmpdir() + '/from-node', '');
             const server = require('http').createServer((_, reply) => reply.end(require('lib')));
             server.listen(0, () => require('http').get({port: server.address().port}, reply =>
               reply.on('data', data => { console.log(`${data}`); process.exit(); })));",
        );
    };
    works(prepare, "npm install -s --offline --no-audit; npm test -s", "served\n");
}

#[test]
fn make_gcc_tar_and_patch() {
    if lacks(&["make", "gcc", "patch"]) {
        return;
    }
    let prepare = |scratch: &Scratch| {
        scratch
            .file("a.c", "#include <stdio.h>\nint main() { puts(\"old\"); }\n")
            .file("Makefile", "a: a.o\n");
    };
    let script = "
        sed s/old/new/ a.c > b.c; diff -u a.c b.c > change || patch -s a.c change
        make -s -j2; folder=$(/usr/bin/mktemp -d); tar czf $folder/a.tgz a
        mkdir out; tar xf $folder/a.tgz -C out; rm -r $folder; out/a";
    works(prepare, script, "new\n");
}

#[test]
fn cargo() {
    let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output().unwrap().stdout;
    let sysroot = Path::new(str::from_utf8(&sysroot).unwrap().trim()).to_owned();
    let prepare = |scratch: &Scratch| {
        // The toolchain may be in a home folder that the unprivileged user cannot enter.
        let copy = r#"mkdir "$1" && cd "$0" && { cp -al bin lib "$1" 2>/dev/null || cp -af bin lib "$1"; }"#;
        let copied = Command::new("sh")
            .args(["-c", copy])
            .arg(&sysroot)
            .arg(scratch.path("../tools"))
            .status();
        assert!(copied.unwrap().success());
        scratch
            .file("../home/.cargo/config.toml", LOCAL_REGISTRY)
            .file("../home/.cargo/credentials.toml", "")
            .file("answer-1.0.0/Cargo.toml", "[package]\nname = 'answer'\nversion = '1.0.0'")
            .file("answer-1.0.0/src/lib.rs", "pub const IT: u8 = 42;");
        assert_eq!(scratch.bash(PUBLISH).stderr, "");
    };
    let script = r#"
        cargo init -q --name hello; echo 'answer = "1"' >> Cargo.toml
        echo 'fn main() { println!("{}", answer::IT); }' > src/main.rs
        cargo run -q --offline; ls ~/.cargo/registry/src/*"#;
    works(prepare, script, "42\nanswer-1.0.0\n");
}

/// A crate from here is unpacked into the cache in the home folder, as a downloaded one is.
const LOCAL_REGISTRY: &str =
    "[source]\ncrates-io.replace-with = 'local'\nlocal.local-registry = '.cargo/local'";
const PUBLISH: &str = r#"
    local=~/.cargo/local; mkdir -p $local/index/an/sw
    tar czf $local/answer-1.0.0.crate answer-1.0.0; rm -r answer-1.0.0
    read sum _ < <(sha256sum $local/answer-1.0.0.crate)
    echo '{"name":"answer","vers":"1.0.0","deps":[],"features":{},"cksum":"'$sum'"}' > $local/index/an/sw/answer"#;

#[test]
fn uv() {
    if lacks(&["uv"]) {
        return;
    }
    let prepare = |scratch: &Scratch| {
        scratch.file(
            "pyproject.toml",
            "[project]\nname = 'a'\nversion = '1'\nrequires-python = '>=3'",
        );
    };
    let script = "uv run -q --offline python -c 'import sys; print(sys.prefix)'; uv lock -q --offline --check";
    works(prepare, script, "@TOP@/work/.venv\n");
}

#[test]
fn go() {
    if lacks(&["go"]) {
        return;
    }
    let prepare = |scratch: &Scratch| {
        scratch
            .file("go.mod", "module a\ngo 1.18\n")
            .file("a.go", "package main\nfunc main() { println(42) }");
    };
    works(prepare, "go build; ./a 2>&1; go run . 2>&1", "42\n42\n");
}

#[test]
fn maven() {
    if lacks(&["mvn"]) {
        return;
    }
    let pom = "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId>\
               <artifactId>a</artifactId><version>1</version></project>";
    works(
        |scratch| _ = scratch.file("pom.xml", pom),
        "MAVEN_OPTS=-Duser.home=$HOME mvn -q -o -B validate > /dev/null; echo valid",
        "valid\n",
    );
}
